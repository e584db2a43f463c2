//! Converts a folder of the published `.asc` files to the layout.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use dabble_core::text::{count, shorten, some_of, thousands};
use dabble_core::value::{Cell, Decimal, Scalar, calendar};
use dabble_core::{At, Error, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{ColumnType, Identity, Loader, Reader, RowWriter};

use super::layout::{Field, Holds, Layout, TABLES};
use crate::tree::names::stem;
use crate::unpack;

/// The published lines are under 200 bytes.
const LINE_BYTES: u64 = 4096;

pub(crate) struct Original {
    folder: PathBuf,
    /// One for each of `TABLES`.
    files: Vec<PathBuf>,
    others: Vec<String>,
}

/// What became of one column's values, for the notes.
#[derive(Clone, Copy, Default)]
struct Nulls {
    unknown: u64,
    blank: u64,
}

impl Original {
    pub const DESCRIPTION: &str = "A Czech bank, 1993 to 1998: accounts, clients, cards, loans, standing orders, \
        transactions and districts. The financial data of the PKDD'99 Discovery Challenge, by Petr Berka and Marta \
        Sochorova.";

    /// The reader for a folder that holds the files; an error if it holds most of them, but not all.
    pub fn at(folder: &Path) -> Result<Option<Self>> {
        let Ok(entries) = folder.read_dir() else {
            return Ok(None);
        };
        let mut others: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        others.sort();
        let mut files = Vec::new();
        let mut missing = Vec::new();
        for table in &TABLES {
            let is_it = |path: &PathBuf| {
                stem(path).eq_ignore_ascii_case(table.name)
                    && name_of(path).to_lowercase().contains(".asc")
            };
            match others.iter().position(is_it) {
                Some(index) => files.push(others.remove(index)),
                None => missing.push(format!("{}.asc", table.name)),
            }
        }
        if missing.len() >= files.len() {
            return Ok(None);
        }
        if !missing.is_empty() {
            return Err(Error::new(format!("it holds the PKDD'99 files, but not {}", missing.join(", ")))
                .hint("add what is missing, or load the others unconverted with a glob such as 'FOLDER/*.asc'."));
        }
        let others = others
            .iter()
            .map(|path| name_of(path))
            .filter(|name| !name.starts_with('.'))
            .collect();
        Ok(Some(Self {
            folder: folder.to_owned(),
            files,
            others,
        }))
    }
}

fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

impl Reader for Original {
    fn identity(&self) -> Identity {
        Identity::of("pkdd files").with_each("left out", &self.others)
    }

    fn path(&self) -> &Path {
        &self.folder
    }

    fn files(&self) -> Vec<PathBuf> {
        self.files.clone()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Upload
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        for (table, file) in TABLES.iter().zip(&self.files) {
            let mut nulls = Vec::new();
            let scan =
                |rows: &mut RowWriter<'_>| convert(table, file, rows).map(|found| nulls = found);
            let staged = loader
                .add_rows(vec![table.name.to_owned()], scan)
                .reading(file)?;
            staged.declared = table.declared("");
            staged.notes.extend(notes(table, staged.rows, &nulls));
        }
        loader.note(
            "these are the PKDD'99 files; dates written as YYMMDD are read as dates of the 1900s",
        );
        if !self.others.is_empty() {
            loader.note(format!(
                "the rest of the folder is left out: {}",
                some_of(&self.others, 5)
            ));
        }
        Ok(())
    }
}

fn notes(table: &Layout, rows: u64, nulls: &[Nulls]) -> Vec<String> {
    let mut notes = match table.name {
        "client" => vec![
            "gender and birth_date come from birth_number, where a woman's month has 50 added"
                .to_owned(),
        ],
        "district" => vec!["column A1 is called district_id".to_owned()],
        _ => Vec::new(),
    };
    for (Field(name, ..), nulls) in table.fields.iter().zip(nulls) {
        let found = [(nulls.unknown, "`?` value"), (nulls.blank, "blank value")]
            .into_iter()
            .filter(|(n, _)| *n > 0);
        notes.extend(
            found.map(|(n, what)| format!("column {name} has {} read as NULL", count(n, what))),
        );
    }
    if rows != table.rows as u64 {
        notes.push(format!(
            "it has {}; the published file has {}",
            count(rows, "row"),
            thousands(table.rows as u64)
        ));
    }
    notes
}

fn convert(table: &Layout, file: &Path, rows: &mut RowWriter<'_>) -> Result<Vec<Nulls>> {
    for Field(name, holds, ..) in table.fields {
        rows.column(name, Some(holds.column_type()));
    }
    let header = published_header(table);
    let mut nulls = vec![Nulls::default(); table.fields.len()];
    let mut input = BufReader::new(unpack::open(file)?);
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        let ended = input
            .by_ref()
            .take(LINE_BYTES)
            .read_until(b'\n', &mut bytes)?
            == 0;
        let converted = match fields_of(&bytes) {
            Ok(fields) if number == 1 => check_header(&fields, &header),
            _ if ended => break,
            // DOS ends a file with ^Z.
            Ok(fields) if matches!(fields[..], [""] | ["\x1a"]) => Ok(()),
            Ok(fields) if fields.len() == header.len() => {
                convert_row(table, &fields, rows, &mut nulls)
            }
            Ok(fields) => Err(bad(format!(
                "it has {}, not {}",
                count(fields.len() as u64, "field"),
                header.len()
            ))),
            Err(error) => Err(error),
        };
        converted.map_err(|error| error.at(format_args!("line {}", thousands(number))))?;
    }
    Ok(nulls)
}

fn published_header(table: &Layout) -> Vec<&'static str> {
    let names = table
        .fields
        .iter()
        .filter_map(|field| match (table.name, field.0) {
            ("client", "gender") => None,
            ("client", "birth_date") => Some("birth_number"),
            ("district", "district_id") => Some("A1"),
            (_, name) => Some(name),
        });
    names.collect()
}

fn check_header(found: &[&str], wanted: &[&str]) -> Result<()> {
    let found = found.join(";");
    let wanted = wanted.join(";");
    if found.eq_ignore_ascii_case(&wanted) {
        return Ok(());
    }
    Err(Error::new(format!(
        "the header is {:?}, where PKDD'99 has {wanted:?}",
        shorten(&found, 120)
    ))
    .hint(
        "use the files as published, or load these unconverted with a glob such as 'FOLDER/*.asc'.",
    ))
}

/// No published value holds a `;` or a quote, so one that does is refused rather than guessed at.
fn fields_of(line: &[u8]) -> Result<Vec<&str>> {
    if line.len() as u64 == LINE_BYTES {
        return Err(bad(format!(
            "it is longer than {} bytes",
            thousands(LINE_BYTES)
        )));
    }
    let line = str::from_utf8(line).map_err(|_| bad("it is not UTF-8 or ASCII".to_owned()))?;
    let line = line.trim_ascii_end().trim_start_matches('\u{feff}');
    let fields = line.split(';').map(|field| match field.as_bytes() {
        [b'"', inner @ .., b'"'] if !inner.contains(&b'"') => Ok(&field[1..field.len() - 1]),
        bare if !bare.contains(&b'"') => Ok(field),
        _ => Err(bad(format!(
            "the quotes of {} do not pair up",
            shorten(field, 40)
        ))),
    });
    fields.collect()
}

fn convert_row(
    table: &Layout,
    fields: &[&str],
    rows: &mut RowWriter<'_>,
    nulls: &mut [Nulls],
) -> Result<()> {
    for (column, Field(name, holds, ..)) in table.fields.iter().enumerate() {
        // A client's second and third columns both come from the second field.
        let text = fields[column - usize::from(table.name == "client" && column > 1)];
        match text.trim_ascii() {
            "" | "?" if column == 0 => return Err(bad(format!("it has no {name}"))),
            "" => nulls[column].blank += 1,
            "?" => nulls[column].unknown += 1,
            text if matches!(*name, "gender" | "birth_date") => {
                let (gender, born) =
                    birth(text).ok_or_else(|| misfit("birth_number", text, "a birth number"))?;
                rows.set(
                    column,
                    if *name == "gender" {
                        Cell::Text(gender)
                    } else {
                        Cell::Value(born)
                    },
                );
            }
            _ if *holds == Holds::Text => rows.set(column, Cell::Text(text)),
            text => rows.set(
                column,
                Cell::Value(value(text, *holds).map_err(|what| misfit(name, text, what))?),
            ),
        }
    }
    rows.end_row()
}

/// The value, or what it should have been.
fn value(text: &str, holds: Holds) -> Result<Scalar, &'static str> {
    match holds.column_type() {
        ColumnType::Date => {
            date(text.strip_suffix(" 00:00:00").unwrap_or(text), 0).ok_or("a date as YYMMDD")
        }
        ColumnType::Decimal { width, scale } => Decimal::parse(text)
            .filter(|number| number.scale <= scale && number.whole_digits() <= width - scale)
            .map(Scalar::Decimal)
            .ok_or("a number in range with at most two decimals"),
        ColumnType::Integer => text
            .parse::<i32>()
            .map(|n| Scalar::Int(n.into()))
            .or(Err("a whole number in range")),
        _ => text
            .parse()
            .map(Scalar::Int)
            .or(Err("a whole number in range")),
    }
}

fn birth(number: &str) -> Option<(&'static str, Scalar)> {
    date(number, 0)
        .map(|born| ("M", born))
        .or_else(|| Some(("F", date(number, 50)?)))
}

fn date(text: &str, added_to_month: i64) -> Option<Scalar> {
    let (digits, "") = calendar::take_number(text, 6, 6)? else {
        return None;
    };
    calendar::days_since_epoch(
        1900 + digits / 10_000,
        digits / 100 % 100 - added_to_month,
        digits % 100,
    )
    .map(Scalar::Date)
}

fn misfit(column: &str, text: &str, wanted: &str) -> Error {
    bad(format!(
        "{column} is {:?}, which is not {wanted}",
        shorten(text, 40)
    ))
}

fn bad(cause: String) -> Error {
    Error::new(cause).hint("mend the line, or copy the file again.")
}
