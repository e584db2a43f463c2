//! A query's rows as the plain columns that models and charts take.

use dabble_core::text::shorten;
use dabble_core::{CancellationToken, Column, DataType, Error, Result};
use dabble_ml::{Text, Values};
use dabble_sandbox::{Cells, Sandbox, Wanted};

use super::dates::{self, Found};

/// One column that is being read.
pub(crate) struct Field {
    pub name: String,
    wanted: Wanted,
    pub values: Values,
}

impl Field {
    /// The column as what its type says.
    pub fn of(columns: &[Column], index: usize) -> Self {
        let column = &columns[index];
        let values = match column.data_type {
            DataType::Boolean => Values::Booleans(Vec::new()),
            _ if column.is_moment() => Values::Times(Vec::new()),
            _ if column.is_number() || column.is_duration() => Values::Numbers(Vec::new()),
            _ => return Self::text(columns, index),
        };
        Self {
            name: column.name.clone(),
            wanted: Wanted::Number(index),
            values,
        }
    }

    pub fn text(columns: &[Column], index: usize) -> Self {
        Self {
            name: columns[index].name.clone(),
            wanted: Wanted::Text(index),
            values: Values::Text(Text::default()),
        }
    }

    /// A column that must hold numbers, or booleans, which count as 0 and 1. `role` is what the tool calls it.
    pub fn numbers(columns: &[Column], index: usize, role: &str) -> Result<Self> {
        let column = &columns[index];
        if !(column.is_number() || column.is_duration() || column.data_type == DataType::Boolean) {
            let message = format!(
                "{role} must be a column of numbers, and {} is {}",
                column.name, column.data_type
            );
            return Err(Error::new(message)
                .hint("cast it to a number, or read its text with parse_number."));
        }
        Ok(Self {
            name: column.name.clone(),
            wanted: Wanted::Number(index),
            values: Values::Numbers(Vec::new()),
        })
    }

    /// Turns text that is all dates into dates, and returns their format. Either finding leaves a note.
    pub fn find_dates(&mut self, notes: &mut Vec<String>) -> Result<Option<String>> {
        let Values::Text(text) = &self.values else {
            return Ok(None);
        };
        match dates::detect(text.levels()) {
            Found::Nothing => {}
            Found::Ambiguous => notes.push(format!(
                "{:?} stays text, since its dates could be day first or month first; strptime can say which",
                self.name
            )),
            Found::Format(format) => {
                let order = dates::order_in_words(format);
notes.push(format!("read the text of {:?} as dates{order}", self.name));
                return self.read_dates(format).map(|()| Some(format.to_owned()));
            }
        }
        Ok(None)
    }

    /// Turns text in this format, or in ISO 8601, into dates.
    pub fn read_dates(&mut self, format: &str) -> Result<()> {
        let Values::Text(text) = &self.values else {
            return Ok(());
        };
        let read = |text: &str| {
            dates::parse(text, format).ok_or_else(|| {
                Error::new(format!(
                    "{:?} holds {:?}, which is no date ({format})",
                    self.name,
                    shorten(text, 60)
                ))
                .hint("make the column a date with try_strptime or TRY_CAST.")
            })
        };
        let times = text.iter().map(|cell| {
            cell.filter(|text| !text.trim().is_empty())
                .map(read)
                .transpose()
        });
        self.values = Values::Times(times.collect::<Result<_>>()?);
        Ok(())
    }

    /// Returns the number of rows added.
    fn extend(&mut self, cells: Cells) -> usize {
        match (&mut self.values, &cells) {
            (Values::Numbers(all), Cells::Numbers(new)) => all.extend_from_slice(new),
            (Values::Booleans(all), Cells::Numbers(new)) => {
                all.extend(new.iter().map(|n| known(*n).map(|n| n != 0.0)))
            }
            (Values::Times(all), Cells::Numbers(new)) => {
                all.extend(new.iter().map(|n| known(*n).map(|n| n as i64)))
            }
            (Values::Text(all), Cells::Text(new)) => {
                new.iter().for_each(|cell| all.push(cell.as_deref()))
            }
            _ => unreachable!("a field asks for the cells that it holds"),
        }
        cells.rows()
    }
}

fn known(number: f64) -> Option<f64> {
    number.is_finite().then_some(number)
}

/// Fills the fields with all the rows of a query, and returns their number.
pub(crate) fn read(
    sandbox: &Sandbox,
    sql: &str,
    fields: &mut [Field],
    cancel: &CancellationToken,
) -> Result<usize> {
    let wanted = Vec::from_iter(fields.iter().map(|field| field.wanted));
    let mut rows = 0;
    sandbox.stream_columns(sql, &wanted, cancel, &mut |chunk| {
        rows += fill(fields, chunk);
        Ok(())
    })?;
    Ok(rows)
}

/// Hands `take` the rows of a query in batches, each in the `fresh` fields, so that memory stays bounded. The last
/// batch may be empty.
pub(crate) fn read_batches(
    sandbox: &Sandbox,
    sql: &str,
    fresh: impl Fn() -> Vec<Field>,
    cancel: &CancellationToken,
    mut take: impl FnMut(Vec<Field>) -> Result<()>,
) -> Result<()> {
    const BATCH_ROWS: usize = 16_384;
    let mut fields = fresh();
    let mut rows = 0;
    let wanted = Vec::from_iter(fields.iter().map(|field| field.wanted));
    sandbox.stream_columns(sql, &wanted, cancel, &mut |chunk| {
        rows += fill(&mut fields, chunk);
        if rows < BATCH_ROWS {
            return Ok(());
        }
        rows = 0;
        take(std::mem::replace(&mut fields, fresh()))
    })?;
    take(fields)
}

fn fill(fields: &mut [Field], chunk: Vec<Cells>) -> usize {
    fields
        .iter_mut()
        .zip(chunk)
        .fold(0, |_, (field, cells)| field.extend(cells))
}

pub(crate) fn table(fields: Vec<Field>) -> Result<dabble_ml::Table> {
    dabble_ml::Table::new(fields.into_iter().map(|field| (field.name, field.values)))
}
