//! A result in a sentence, with its numbers as people write them. The table has every row and every digit.

mod form;
mod numbers;

use dabble_core::text::{capitalised, shorten, thousands};
use dabble_core::value::calendar::take_date;
use dabble_sandbox::{Rows, as_text};
use numbers::{movement, number, percent};
use serde_json::Value;

use crate::periods::{Period, Unit};
use crate::query::Way;
use crate::sentence::listed;
use crate::sql::Shown;
use crate::words::plural;

/// The most names that a sentence lists.
const MAX_NAMES: usize = 5;
/// The most cells of one row that it spells out.
const MAX_CELLS: usize = 6;

/// How to say a query's result, once there is one.
#[derive(Debug, Clone, Default)]
pub struct Answer {
    form: Form,
    columns: Vec<Shown>,
    /// What one row of the result is.
    noun: String,
    /// The conditions, in words that start with a space.
    conditions: String,
    /// Why a period may have no rows.
    if_empty: String,
}

#[derive(Debug, Clone, Default)]
enum Form {
    #[default]
    List,
    /// Of things that have this name.
    Count(String),
    Groups,
    Ranking {
        way: Way,
        figure: String,
        places: u64,
    },
    /// Of each group, in this respect.
    Leaders(String),
    /// Of what, and under which conditions.
    Share(String),
    Change(Period, Period),
    Growth(Unit),
}

impl Answer {
    /// For a plain list of things with this name.
    pub(crate) fn list_of(noun: &str) -> Self {
        Self {
            noun: noun.to_owned(),
            columns: vec![Shown::Label(noun.to_owned(), None)],
            ..Self::default()
        }
    }

    pub(crate) fn count_of(noun: &str) -> Self {
        Self {
            form: Form::Count(noun.to_owned()),
            ..Self::default()
        }
    }

    pub fn in_words(&self, result: &Rows) -> String {
        let conditions = &self.conditions;
        let Some(first) = result
            .rows
            .first()
            .filter(|row| result.total > 1 || !row.iter().all(Value::is_null))
        else {
            let nothing = if result.total == 0 {
                "Nothing matches"
            } else {
                "There is no value"
            };
            return format!("{nothing}{conditions}.{}", self.if_empty);
        };
        let cell = |at: usize| self.cell(first, at);
        let last = first.len() - 1;
        let sentence = match &self.form {
            // A `*` has no name for each of its columns.
            _ if !self.columns.is_empty()
                && self.columns.len() != first.len()
                && !matches!(self.form, Form::Count(_)) =>
            {
                self.list(result)
            }
            Form::Count(noun) if first[0] == 1 => format!("There is 1 {noun}{conditions}"),
            Form::Count(noun) => format!(
                "There are {} {}{conditions}",
                number(&first[0]),
                plural(noun)
            ),
            Form::Share(_) | Form::Change(..) if first[last].is_null() => {
                format!("There is nothing to compare with{conditions}")
            }
            Form::Share(part) => format!(
                "The share of {part} is {}: {} of {}{conditions}",
                cell(2),
                cell(0),
                cell(1)
            ),
            Form::Change(before, after) => {
                format!(
                    "The {}{conditions} {}, from {} in {before} to {} in {after}",
                    self.name(0),
                    movement(&first[last]),
                    cell(0),
                    cell(1)
                )
            }
            Form::Growth(lag)
                if let Some(latest) = result
                    .rows
                    .last()
                    .filter(|row| !result.is_cut() && !row[last].is_null()) =>
            {
                format!(
                    "In {}, the {} {} on the {} before, to {}",
                    self.cell(latest, 0),
                    self.name(1),
                    movement(&latest[last]),
                    lag.name(),
                    self.cell(latest, 1)
                )
            }
            Form::Ranking {
                way,
                figure,
                places,
            } if !self.label(first).is_empty() => self.ranking(result, *way, figure, *places),
            Form::Leaders(respect) => format!(
                "These {} have {respect}{conditions}",
                thousands(result.total)
            ),
            Form::Groups
                if result.total > 1
                    && let Some(extremes) = self.extremes(result) =>
            {
                extremes
            }
            _ => self.list(result),
        };
        format!("{sentence}.{}", self.if_empty)
    }

    fn ranking(&self, result: &Rows, way: Way, figure: &str, places: u64) -> String {
        let first = &result.rows[0];
        let at = self.columns.len() - 1;
        let is_date = first[at]
            .as_str()
            .is_some_and(|text| take_date(text).is_some())
            && self.name(at) == figure
            && at > 0;
        let end = [["lowest", "highest"], ["earliest", "latest"]][usize::from(is_date)]
            [usize::from(way == Way::Down)];
        let is_shown = is_date
            || matches!(&self.columns[at], Shown::Percent)
            || matches!(&self.columns[at], Shown::Figure(name) if name == figure);
        if !is_shown {
            return self.list(result);
        }
        let label = |row: &Vec<Value>| self.label(&row[..at]);
        let leaders: Vec<_> = result
            .rows
            .iter()
            .filter(|row| row[at] == first[at])
            .collect();
        let who = match leaders.len() {
            1 => format!("{} has", label(first)),
            ..=MAX_NAMES => format!("{} share", listed(leaders.iter().map(|row| label(row)))),
            many => format!(
                "{many}{} {} share",
                if result.is_cut() { " or more" } else { "" },
                plural(&self.noun)
            ),
        };
        let next = result
            .rows
            .get(leaders.len())
            .filter(|_| places > 1)
            .map(|row| format!(", followed by {} with {}", label(row), self.cell(row, at)));
        let best = match figure.strip_prefix("number of ") {
            Some(things) => format!(
                "{} {things}",
                if way == Way::Down { "most" } else { "fewest" }
            ),
            None => format!("{end} {figure}"),
        };
        format!(
            "{who} the {best}{}: {}{}",
            self.conditions,
            self.cell(first, at),
            next.unwrap_or_default()
        )
    }

    /// Of the last figure, which is the share or the growth where there is one.
    fn extremes(&self, result: &Rows) -> Option<String> {
        let at = self.columns.len() - 1;
        let valued = || {
            result
                .rows
                .iter()
                .filter_map(|row| Some((row[at].as_f64()?, row)))
                .filter(|_| !result.is_cut())
        };
        let (least, lowest) = valued().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let (most, highest) = valued().max_by(|a, b| a.0.total_cmp(&b.0))?;
        let groups = format!(
            "{} {}{}",
            thousands(result.total),
            plural(&self.noun),
            self.conditions
        );
        if least == most {
            let which = if valued().count() == result.rows.len() {
                ""
            } else {
                " that has one"
            };
            return Some(format!(
                "Across {groups}, the {} is {} for each{which}",
                self.name(at),
                self.cell(lowest, at)
            ));
        }
        let end = |value: f64, row: &Vec<Value>| match valued()
            .filter(|(other, _)| *other == value)
            .count()
        {
            1 => format!("{} ({})", self.cell(row, at), self.label(row)),
            several => format!("{} ({several} of them)", self.cell(row, at)),
        };
        Some(format!(
            "Across {groups}, the {} ranges from {} to {}",
            self.name(at),
            end(least, lowest),
            end(most, highest)
        ))
    }

    fn list(&self, result: &Rows) -> String {
        let conditions = &self.conditions;
        let first = &result.rows[0];
        let is_named = (0..self.columns.len()).all(|at| !self.name(at).is_empty())
            && self.columns.len() == first.len();
        if result.total == 1 && is_named && first.len() <= MAX_CELLS {
            let facts = listed(
                (0..first.len())
                    .map(|at| format!("the {} is {}", self.name(at), self.cell(first, at))),
            );
            let facts = if first.len() == 1 {
                format!(
                    "the {}{conditions} is {}",
                    self.name(0),
                    self.cell(first, 0)
                )
            } else {
                facts + conditions
            };
            return capitalised(&facts);
        }
        let things = if result.total == 1 {
            format!("is 1 {}", self.noun)
        } else {
            format!("are {} {}", thousands(result.total), plural(&self.noun))
        };
        let are_names = first.len() == 1 && result.total <= MAX_NAMES as u64;
        let names = are_names.then(|| {
            format!(
                ": {}",
                listed(result.rows.iter().map(|row| self.cell(row, 0)))
            )
        });
        format!("There {things}{conditions}{}", names.unwrap_or_default())
    }

    fn name(&self, at: usize) -> &str {
        match self.columns.get(at) {
            Some(Shown::Label(name, _) | Shown::Figure(name)) => name,
            Some(Shown::Percent) => "percentage",
            None => "",
        }
    }

    /// The cells that say which row this is.
    fn label(&self, row: &[Value]) -> String {
        let labels = (0..row.len().min(MAX_CELLS))
            .filter(|at| matches!(self.columns.get(*at), Some(Shown::Label(..))));
        let labels: Vec<_> = labels.map(|at| (at, self.cell(row, at))).collect();
        match &labels[..] {
            [(at, only)]
                if row[*at].is_number()
                    && !matches!(self.columns[*at], Shown::Label(_, Some(_))) =>
            {
                format!(
                    "{} {only}",
                    capitalised(self.name(*at).trim_end_matches(" id"))
                )
            }
            [(at, first), (_, last)] if self.name(*at).ends_with("first name") => {
                format!("{first} {last}")
            }
            _ => Vec::from_iter(labels.into_iter().map(|(_, label)| label)).join(", "),
        }
    }

    fn cell(&self, row: &[Value], at: usize) -> String {
        let cell = &row[at];
        let Some(text) = as_text(cell) else {
            return "no value".to_owned();
        };
        match self.columns.get(at) {
            Some(Shown::Percent) => percent(cell.as_f64().unwrap_or_default()),
            Some(Shown::Figure(_)) if cell.is_number() => number(cell),
            Some(Shown::Label(_, Some(unit @ (Unit::Month | Unit::Quarter))))
                if let Some(period) =
                    take_date(&text).and_then(|(day, _)| Period::around(day, *unit)) =>
            {
                period.to_string()
            }
            _ => shorten(text.strip_suffix("T00:00:00").unwrap_or(&text), 100),
        }
    }
}
