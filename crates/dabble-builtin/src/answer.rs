//! A result in a sentence, with its numbers as people write them. The table has every row and every digit.

use dabble_core::text::{shorten, thousands};
use dabble_core::value::calendar::{format_date, take_date};
use dabble_sandbox::{Rows, as_text};
use serde_json::Value;

use crate::Decline;
use crate::periods::{Period, Unit};
use crate::query::{Comparison, Field, Measure, Term, Test, Way};
use crate::sentence::listed;
use crate::sql::{Shown, Writer};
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

impl Writer<'_> {
    pub fn answer(&self) -> Result<Answer, Decline> {
        let plain = Self {
            is_plain: true,
            ..*self
        };
        let query = self.shape.query;

        let form = match (query.comparison, &query.measures[..], &query.dimensions[..]) {
            _ if let Some(counted) = query.counts => Form::Count(self.field_words(counted)),
            _ if let Some(ranking) = &query.ranking => {
                let figure = match (query.comparison, ranking.term) {
                    (Some(Comparison::Change { .. }), _) => "growth".to_owned(),
                    (Some(_), _) => "share".to_owned(),
                    (None, Term::Measure(measure)) => self.measure_words(measure),
                    (None, Term::Field(field)) => self.field_words(field),
                };
                let within = listed(ranking.within.iter().map(|field| self.field_words(*field)));
                if within.is_empty() {
                    Form::Ranking {
                        way: ranking.way,
                        figure,
                        places: ranking.places,
                    }
                } else {
                    let end = if ranking.way == Way::Down {
                        "highest"
                    } else {
                        "lowest"
                    };
                    Form::Leaders(format!("the {end} {figure} in each {within}"))
                }
            }
            (Some(Comparison::Share), [measure], []) => Form::Share(format!(
                "{}{}",
                self.measure_words(*measure)
                    .trim_start_matches("number of ")
                    .trim_start_matches("total "),
                plain.conditions(true)
            )),
            (Some(Comparison::Change { before, after, .. }), _, []) => Form::Change(before, after),
            (Some(Comparison::Growth { lag, .. }), _, [_]) => Form::Growth(lag),
            (None, [Measure::Count(table)], []) => Form::Count(self.schema.noun(*table)),
            (None, [Measure::Distinct(field)], []) => {
                Form::Count(format!("different {}", self.field_words(*field)))
            }
            (_, [_, ..], [_, ..]) => Form::Groups,
            _ => Form::List,
        };
        let noun = match query.dimensions[..] {
            [field]
                if query.distinct || query.keys.is_some() || matches!(field, Field::Things(_)) =>
            {
                self.field_words(field)
            }
            _ if query.keys.is_some() => "group".to_owned(),
            _ => self.schema.noun(self.shape.root),
        };
        Ok(Answer {
            form,
            columns: self
                .outputs()?
                .into_iter()
                .map(|output| output.shown)
                .collect(),
            noun,
            conditions: plain.conditions(false),
            if_empty: self.missed_period().unwrap_or_default(),
        })
    }

    /// "last month" finds nothing in an old export.
    fn missed_period(&self) -> Option<String> {
        self.shape.query.filters.iter().find_map(|filter| {
            let id = filter.term.column()?;
            let (first, last) = self.schema.days_of(id)?;
            let is_outside = match &filter.test {
                Test::During(periods) => periods
                    .iter()
                    .any(|period| period.first > last || period.last < first),
                Test::Since(day) => *day > last,
                Test::Until(day) => *day < first,
                _ => false,
            };
            is_outside.then(|| {
                format!(
                    " The dates in {} run from {} to {}.",
                    self.schema.full_name(id),
                    format_date(first),
                    format_date(last)
                )
            })
        })
    }

    /// What a reader should know beside the answer.
    pub fn caveats(&self) -> Vec<String> {
        let tested = self
            .shape
            .filters
            .iter()
            .filter(|filter| filter.is_part && filter.test != Test::Missing)
            .filter_map(|filter| filter.term.column());
        let unknown = tested
            .filter(|id| self.schema.grain(*id).has_nulls && self.schema.grain(*id).distinct > 0);
        let unknown = unknown.map(|id| {
            format!(
                "some rows have no {}, and the whole includes them",
                self.schema.full_name(id)
            )
        });
        unknown.chain(self.partial_period()).collect()
    }

    /// A growth misleads if the data stops well before the end of a period, or starts well after its start.
    fn partial_period(&self) -> Option<String> {
        let (time, periods) = match self.shape.query.comparison? {
            Comparison::Change {
                time,
                before,
                after,
            } => (time, vec![before, after]),
            Comparison::Growth { time, unit, .. } => {
                let (first, last) = self.schema.days_of(time)?;
                let is_shown = |period: &Period| {
                    let keeps = |test: &Test| !matches!(test, Test::During(all) if all.iter().all(|one| one.last < period.first || one.first > period.last));
                    self.shape
                        .query
                        .filters
                        .iter()
                        .all(|filter| keeps(&filter.test))
                };
                (
                    time,
                    [first, last]
                        .into_iter()
                        .filter_map(|day| Period::around(day, unit))
                        .filter(is_shown)
                        .collect(),
                )
            }
            Comparison::Share | Comparison::ShareOfTotal => return None,
        };
        let (first, last) = self.schema.days_of(time)?;
        let last = if self.schema.grain(time).is_monthly {
            Period::around(last, Unit::Month)?.last
        } else {
            last
        };
        let is_partial = |period: &&Period| {
            (first - period.first).max(period.last - last) * 15
                > (period.last - period.first).max(60)
        };
        let partial = periods.iter().rfind(is_partial)?;
        Some(format!(
            "{} runs from {} to {}, so {partial} may be incomplete",
            self.schema.full_name(time),
            format_date(first),
            format_date(last)
        ))
    }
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
            return Some(format!(
                "Across {groups}, the {} is {} for each",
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

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

fn movement(growth: &Value) -> String {
    match growth.as_f64().unwrap_or_default() {
        0.0 => "did not change".to_owned(),
        growth => format!(
            "{} by {}",
            if growth > 0.0 { "rose" } else { "fell" },
            percent(growth.abs())
        ),
    }
}

/// Never rounded to 0% or 100% unless it is that.
fn percent(value: f64) -> String {
    let is_near = |end: f64| value != end && (value - end).abs() < 0.05;
    if is_near(0.0) || is_near(100.0) {
        format!("{}%", (value * 1e4).round() / 1e4)
    } else {
        format!("{}%", (value * 10.0).round() / 10.0)
    }
}

/// With thousands marks, and two decimals; or three significant digits where it is less than 1.
fn number(cell: &Value) -> String {
    let value = cell.as_f64().unwrap_or_default();
    let sign = if value < 0.0 { "-" } else { "" };
    match cell.as_i64() {
        Some(whole) => format!("{sign}{}", thousands(whole.unsigned_abs())),
        None if value.abs() >= 1e15 => cell.to_string(),
        None if value.abs() < 1.0 => format!("{value:.2e}")
            .parse::<f64>()
            .unwrap_or(value)
            .to_string(),
        None => {
            let cents = (value.abs() * 100.0).round() as u64;
            let fraction = if value.fract() == 0.0 {
                String::new()
            } else {
                format!(".{:02}", cents % 100)
            };
            format!("{sign}{}{fraction}", thousands(cents / 100))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_are_written_for_people() {
        let written = [
            json!(1_299_375.699_999_999_7),
            json!(-12_000),
            json!(0.1 + 0.2),
            json!(0.000_123_45),
            json!(2500.0),
        ]
        .map(|cell| number(&cell));
        assert_eq!(
            written,
            ["1,299,375.70", "-12,000", "0.3", "0.000123", "2,500"]
        );
        assert_eq!(
            [12.345, 0.004, 99.99, 100.0].map(percent),
            ["12.3%", "0.004%", "99.99%", "100%"]
        );
    }
}
