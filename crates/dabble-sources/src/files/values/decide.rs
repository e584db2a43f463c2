//! Picks the type and the format that fit all of a column's values.

use dabble_core::value::Scalar;
use dabble_core::written::Mark;
use dabble_core::{Error, Result};
use dabble_store::load::ColumnType;

use super::ColumnParser;
use super::column::{ColumnStats, DURATION, MOMENT, NUMBER, TableConventions};
use super::spelling::Meaning;
use crate::files::settings::Settings;

impl ColumnStats {
    /// Fails if the values have two readings, unless the table's `settings` are lenient.
    pub fn decide(
        &self,
        name: &str,
        conventions: TableConventions,
        settings: &Settings,
    ) -> Result<ColumnParser> {
        match self.choose(name, conventions, settings) {
            Err(ambiguous) if settings.lenient => {
                let way_out = ambiguous.hint.as_deref().unwrap_or_default();
                Ok(ColumnParser {
                    warning: Some(format!("{ambiguous}. It stays text. Hint: {way_out}")),
                    settled: false,
                    ..ColumnParser::TEXT
                })
            }
            chosen => chosen,
        }
    }

    fn choose(
        &self,
        name: &str,
        conventions: TableConventions,
        settings: &Settings,
    ) -> Result<ColumnParser> {
        let mut reading = ColumnParser {
            settled: self.misfits > 0 || self.has_code || settings.keeps_as_text(name),
            ..ColumnParser::TEXT
        };
        let why_text = match self.only_kind() {
            _ if settings.keeps_as_text(name) => None,
            Some(NUMBER) => self.decide_number(&mut reading, name, conventions, settings)?,
            Some(MOMENT)
                if self.clock_times == self.kinds[MOMENT]
                    && Meaning::of(name) == Meaning::Duration =>
            {
                reading.data_type = ColumnType::Interval;
                None
            }
            Some(DURATION) => {
                reading.data_type = ColumnType::Interval;
                None
            }
            Some(MOMENT) => self.decide_moment(&mut reading, name, conventions, settings)?,
            Some(_) => {
                reading.data_type = ColumnType::Boolean;
                None
            }
            None => self.why_not_typed(),
        };
        if reading.data_type == ColumnType::Text {
            reading.notes = why_text
                .map(|why| format!("is text: {why}"))
                .into_iter()
                .collect();
            // Files that disagree can each be given their own option.
            if settings.lenient && self.has_rival_formats() {
                reading.warning = reading
                    .notes
                    .pop()
                    .map(|why| format!("column {name} {why}"));
            }
        } else {
            reading.plain = self.unusual.is_none()
                && reading.format.mark == Mark::Point
                && reading.data_type != ColumnType::Interval;

            reading.offsets = self.offsets.clone();
            let words: Vec<_> = self
                .missing
                .iter()
                .filter(|word| !word.is_empty())
                .map(|w| format!("{w:?}"))
                .collect();
            if !words.is_empty() {
                reading.notes.push(format!(
                    "has {} read as NULL (`?null=` keeps it)",
                    words.join(" and ")
                ));
            }
        }
        Ok(reading)
    }

    fn has_rival_formats(&self) -> bool {
        match self.only_kind() {
            Some(NUMBER) => self.marks().is_empty(),
            Some(MOMENT) => self.orders().is_empty(),
            _ => false,
        }
    }

    fn why_not_typed(&self) -> Option<String> {
        let kinds = self
            .kinds
            .iter()
            .zip(["numbers", "dates", "booleans", "durations"])
            .filter(|(count, _)| **count > 0);
        let kinds = kinds
            .map(|(_, name)| name)
            .collect::<Vec<_>>()
            .join(" and ");
        match &self.first_misfit {
            _ if self.has_code || self.kinds.iter().sum::<u64>() < (2 * self.misfits).max(1) => {
                None
            }
            Some(misfit) => Some(format!(
                "it has {misfit:?} among its {kinds} (`?null=A,B` reads such words as NULL)"
            )),
            None => Some(format!("it mixes {kinds}")),
        }
    }

    /// Fills in the reading, or says why the column stays text.
    fn decide_number(
        &self,
        reading: &mut ColumnParser,
        name: &str,
        conventions: TableConventions,
        settings: &Settings,
    ) -> Result<Option<String>> {
        let units = &self.units[..];
        if units.len() > 1 || (units == ["%"] && self.has_bare_number) {
            return Ok(Some(format!("not all of its numbers are in {}", units[0])));
        }
        let meaning = Meaning::of(name);
        let may_be_codes = units.is_empty() && settings.decimal.is_none();
        if let Some(code) = self.code_signs.code(meaning).filter(|_| may_be_codes) {
            reading.settled = matches!(meaning, Meaning::Version | Meaning::Code);
            return Ok(Some(format!(
                "values such as {code:?} are versions or codes (`?decimal=point` reads numbers)"
            )));
        }
        let example = self
            .doubtful
            .as_ref()
            .or(self.unusual.as_ref())
            .map_or("", String::as_str);
        let mut marks = self.marks();
        marks.retain(|mark| settings.decimal.is_none_or(|named| named == *mark));
        let commas_separate = conventions.separator == Some(b',');
        let may_be_lists = commas_separate && may_be_codes && !self.code_signs.are_amounts();
        let mark = match (&marks[..], conventions.mark) {
            ([], _) => {
                return Ok(Some(
                    "no one decimal mark fits all of its numbers (`?decimal=`)".to_owned(),
                ));
            }
            ([Mark::Comma], Some(Mark::Point)) if may_be_lists => {
                return Ok(Some(format!(
                    "other columns have decimal points, unlike {example:?} (`?decimal=comma`)"
                )));
            }
            (&[mark], _) => mark,
            _ if self.doubtful.is_none() => Mark::Point,
            (_, Some(mark)) => mark,
            _ if commas_separate || ["£", "$", "¥"].iter().any(|sign| units == [*sign]) => {
                Mark::Point
            }
            _ if conventions.separator != Some(b';') && self.unusual.is_none() => Mark::Point,
            _ => {
                return Err(Error::new(format!(
                    "column {name} is ambiguous: the mark in {example:?} may be a decimal mark or a thousands separator"
                ))
                .hint("add `?decimal=point` or `?decimal=comma` to the path, or `?text=COLUMN` to keep it as text."));
            }
        };
        let tally = self.numbers.tally(mark as usize);
        let is_grouped = self.is_grouped[mark as usize];
        reading.data_type = tally.evidence.decide(None);
        reading.format.mark = mark;
        if reading.data_type == ColumnType::Text {
            return Ok(Some(
                "no numeric type holds all of its numbers exactly".to_owned(),
            ));
        }
        // Telephone, tax and network numbers are grouped too, but all have one length.
        let one_length = self
            .lengths
            .is_some_and(|(shortest, longest)| shortest == longest && shortest >= 11);
        let is_whole = reading.data_type == ColumnType::BigInt && units.is_empty();
        if one_length
            && is_whole
            && is_grouped
            && !example.contains(',')
            && settings.decimal.is_none()
        {
            reading.data_type = ColumnType::Text;
            return Ok(Some(format!(
                "values such as {example:?} look like codes (`?decimal=` reads numbers)"
            )));
        }

        let reinterpreted = is_grouped || (mark == Mark::Comma && self.doubtful.is_some());
        let example = if mark == Mark::Point {
            self.unusual.as_deref().unwrap_or(example)
        } else {
            example
        };
        let shown = reading
            .value(example)
            .map(Scalar::spell)
            .unwrap_or_default();
        if let [unit] = units {
            let example = format!("{example:?} is {shown}");
            reading.notes.push(format!(
                "is in {unit}: {example} (`?text=COLUMN` keeps it as written)"
            ));
        } else if reinterpreted && settings.decimal.is_none() {
            let (what, other) =
                [("thousands marks", "comma"), ("decimal commas", "point")][mark as usize];
            reading.notes.push(format!(
                "is read with {what} (`?decimal={other}` overrules)"
            ));
        } else if !reinterpreted && (example.starts_with('(') || example.ends_with('-')) {
            reading.notes.push(format!(
                "has {example:?} read as {shown} (`?text=COLUMN` keeps it as written)"
            ));
        } else if let Some(value) = self
            .code_signs
            .merged()
            .filter(|_| may_be_codes && meaning != Meaning::Amount)
        {
            reading.notes.push(format!(
                "has {value} and {value}0, which are one number (`?text=COLUMN` keeps them apart)"
            ));
        } else if self.may_be_serial_dates(name, tally.sum) {
            reading.notes.push(
                "may hold a spreadsheet's day numbers, which count from 1899-12-30".to_owned(),
            );
        }
        Ok(None)
    }

    fn may_be_serial_dates(&self, name: &str, sum: f64) -> bool {
        let mean = sum / self.kinds[NUMBER] as f64;
        (30_000.0..55_000.0).contains(&mean)
            && self.lengths.is_some_and(|(shortest, _)| shortest >= 5)
            && name
                .to_lowercase()
                .split(|c: char| !c.is_alphabetic())
                .any(|word| ["date", "day"].contains(&word))
    }

    fn decide_moment(
        &self,
        reading: &mut ColumnParser,
        name: &str,
        conventions: TableConventions,
        settings: &Settings,
    ) -> Result<Option<String>> {
        let mut orders = self.orders();
        if let Some(named) = settings.dates.filter(|_| !orders.is_empty()) {
            orders = vec![named];
        }
        reading.format.order = match (&orders[..], &self.doubtful, conventions.order) {
            ([], ..) => {
                return Ok(Some(
                    "no one order of day and month fits all of its dates (`?dates=`)".to_owned(),
                ));
            }
            (&[order], ..) | (&[order, ..], None, _) => order,
            (.., Some(order)) if orders.contains(&order) => order,
            (_, Some(example), _) => {
                return Err(Error::new(format!(
                    "column {name} is ambiguous: the date {example:?} may have the day or the month first"
                ))
                .hint("add `?dates=dmy` or `?dates=mdy` to the path, or `?dates=text` to keep dates as written."));
            }
        };
        reading.data_type = self
            .moments
            .tally(reading.format.order as usize)
            .evidence
            .decide(None);
        if reading.data_type == ColumnType::Time && Meaning::of(name) == Meaning::Duration {
            reading.notes.push("is read as hours and minutes, though it may be minutes and seconds (`?text=COLUMN` keeps it as written)".to_owned());
        }
        let order = self.needs_order.then(|| reading.format.order.words());
        let century = self
            .has_short_year
            .then_some("two-digit years from 1969 to 2068");
        let guesses: Vec<_> = order.into_iter().chain(century).collect();
        if !guesses.is_empty() {
            reading.notes.push(format!(
                "is read as {} (`?dates=dmy|mdy|ymd|text` overrules)",
                guesses.join(", with ")
            ));
        }
        Ok(Some(
            "it mixes dates with a time zone, dates without one, or times of day".to_owned(),
        ))
    }
}
