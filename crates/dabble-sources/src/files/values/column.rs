//! Tries each number and date format on all of a column's values, and picks the one that parses them all.

use dabble_core::text::shorten;
use dabble_core::value::{Cell, Scalar};
use dabble_core::written::{Mark, Order, WrittenDate, WrittenNumber};
use dabble_core::{Error, Result};
use dabble_store::load::{ColumnType, Evidence};

use super::{ColumnParser, boolean, known_mark, means_missing};
use crate::files::settings::Settings;

/// What a column's values have been so far.
#[derive(Debug, Clone, Default)]
pub(in crate::files) struct ColumnStats {
    /// By `Mark`.
    numbers: [Candidate; 2],
    /// By `Order`.
    moments: [Candidate; 3],
    kinds: [u64; 3],
    misfits: u64,
    first_misfit: Option<String>,
    /// The first value that has two readings.
    doubtful: Option<String>,
    /// The first value that is not written as programs write it.
    unusual: Option<String>,
    missing: Vec<String>,
    units: Vec<&'static str>,
    /// The shortest and the longest value.
    lengths: Option<(usize, usize)>,
    has_code: bool,
    has_short_year: bool,
    needs_order: bool,
    has_undotted_date: bool,
}

const NUMBER: usize = 0;
const MOMENT: usize = 1;
const BOOLEAN: usize = 2;

#[derive(Debug, Clone, Default)]
struct Candidate {
    refuted: bool,
    evidence: Evidence,
    grouped: bool,
    sum: f64,
}

/// What the rest of a table shows, for the columns whose own values leave a choice.
#[derive(Debug, Clone, Copy)]
pub(in crate::files) struct TableConventions {
    separator: Option<u8>,
    mark: Option<Mark>,
    order: Option<Order>,
}

impl TableConventions {
    pub fn of<'a>(
        column_stats: impl Iterator<Item = &'a ColumnStats> + Clone,
        separator: Option<u8>,
    ) -> Self {
        fn agreed<T: PartialEq>(mut shown: impl Iterator<Item = Vec<T>>) -> Option<T> {
            let mut proven = shown
                .by_ref()
                .filter(|choices| choices.len() == 1)
                .flatten();
            proven
                .next()
                .filter(|first| proven.all(|other| other == *first))
        }
        let of_kind = |kind| {
            column_stats
                .clone()
                .filter(move |stats| stats.only_kind() == Some(kind))
        };
        // In a comma-separated file, "1,2" may be a list; it proves nothing.
        let marks = of_kind(NUMBER)
            .map(ColumnStats::marks)
            .filter(|marks| separator != Some(b',') || marks != &[Mark::Comma]);
        Self {
            separator,
            mark: agreed(marks),
            order: agreed(of_kind(MOMENT).map(ColumnStats::orders)),
        }
    }
}

impl ColumnStats {
    /// `text` is not empty. `is_sheet_value` marks a spreadsheet's own number or date. `settings` are its file's.
    pub fn add(&mut self, text: &str, is_sheet_value: bool, settings: &Settings) {
        if self.is_mostly_text() {
            return;
        }
        let text = text.trim();
        if text.is_empty() || (settings.nulls.is_none() && means_missing(text)) {
            if !self.missing.iter().any(|seen| seen == text) {
                self.missing.push(text.to_owned());
            }
            return;
        }
        let plain = if let Some(plain) = self
            .add_moment(text, settings)
            .or_else(|| self.add_number(text, known_mark(settings, is_sheet_value)))
        {
            plain
        } else if boolean(text).is_some() {
            self.kinds[BOOLEAN] += 1;
            true
        } else {
            self.misfits += 1;
            self.first_misfit.get_or_insert_with(|| shorten(text, 40));
            return;
        };
        if !plain && self.unusual.is_none() {
            self.unusual = Some(text.to_owned());
        }
        let (shortest, longest) = self.lengths.unwrap_or((text.len(), text.len()));
        self.lengths = Some((shortest.min(text.len()), longest.max(text.len())));
    }

    /// Says whether the value is plain, if it is a number.
    fn add_number(&mut self, text: &str, known: Option<Mark>) -> Option<bool> {
        let number = WrittenNumber::parse(text)?;
        let point = number.value(known.unwrap_or(Mark::Point));
        let comma = if known.is_some() || number.is_unmarked() {
            point
        } else {
            number.value(Mark::Comma)
        };
        if point.or(comma).is_none() && !number.has_a_reading() {
            return None;
        }
        for (mark, value) in Mark::BOTH.into_iter().zip([point, comma]) {
            let candidate = &mut self.numbers[mark as usize];
            candidate.add(value);
            candidate.grouped |= known.is_none() && number.is_grouped(mark);
        }
        if point != comma && self.doubtful.is_none() {
            self.doubtful = Some(text.to_owned());
        }
        if !self.units.contains(&number.unit) {
            self.units.push(number.unit);
        }
        self.has_code |= number.is_code;
        self.kinds[NUMBER] += 1;
        Some(number.plain && point.is_some())
    }

    fn add_moment(&mut self, text: &str, settings: &Settings) -> Option<bool> {
        let moment = WrittenDate::parse(text).filter(|_| !settings.dates_as_text)?;
        let readings = if moment.needs_order() {
            Order::ALL.map(|order| moment.value(order))
        } else {
            [moment.value(Order::Dmy); 3]
        };
        readings.iter().flatten().next()?;
        let values = settings
            .dates
            .map_or(readings, |known| [readings[known as usize]; 3]);
        let needs_order = moment.needs_order() && settings.dates.is_none();
        self.moments
            .iter_mut()
            .zip(values)
            .for_each(|(candidate, value)| candidate.add(value));
        if values[0] != values[1] && self.doubtful.is_none() {
            self.doubtful = Some(text.to_owned());
        }
        self.has_short_year |= moment.has_short_year();
        self.needs_order |= needs_order;
        self.has_undotted_date |= needs_order && !moment.is_dotted();
        self.kinds[MOMENT] += 1;
        Some(moment.plain)
    }

    /// So much of it is text that looking at more values is wasted.
    fn is_mostly_text(&self) -> bool {
        self.misfits > 20 && self.misfits > self.kinds.iter().sum()
    }

    fn only_kind(&self) -> Option<usize> {
        let all: u64 = self.kinds.iter().sum();
        self.kinds
            .iter()
            .position(|count| *count == all)
            .filter(|_| all > 0 && self.misfits == 0 && !self.has_code)
    }

    /// Whether every value so far is a number, or every one a date, or a boolean.
    pub fn is_typed(&self) -> bool {
        self.only_kind().is_some()
    }

    pub fn has_numbers(&self) -> bool {
        self.only_kind() == Some(NUMBER)
    }

    /// Whether `text` is the sum of the values so far, give or take the rounding of a report.
    pub fn sums_to(&self, text: &str) -> bool {
        let Some(number) = WrittenNumber::parse(text.trim()) else {
            return false;
        };
        Mark::BOTH
            .into_iter()
            .zip(&self.numbers)
            .any(|(mark, candidate)| {
                let near =
                    |value| (as_float(value) - candidate.sum).abs() <= candidate.sum.abs() / 500.0;
                self.has_numbers() && !candidate.refuted && number.value(mark).is_some_and(near)
            })
    }

    fn marks(&self) -> Vec<Mark> {
        Mark::BOTH
            .into_iter()
            .filter(|mark| !self.numbers[*mark as usize].refuted)
            .collect()
    }

    /// The orders of day and month that fit all values. An unlikely order is dropped if a likelier one fits.
    fn orders(&self) -> Vec<Order> {
        let mut orders: Vec<_> = Order::ALL
            .into_iter()
            .filter(|order| !self.moments[*order as usize].refuted)
            .collect();
        if self.needs_order && !self.has_undotted_date {
            orders.retain(|order| *order != Order::Mdy);
        }
        if orders.len() > 1 {
            orders.retain(|order| *order != Order::Ymd);
        }
        orders
    }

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
        } else {
            reading.plain = self.unusual.is_none() && reading.mark == Mark::Point;
            reading.missing = self.missing.clone();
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

    fn why_not_typed(&self) -> Option<String> {
        let kinds = self
            .kinds
            .iter()
            .zip(["numbers", "dates", "booleans"])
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
        let units: Vec<_> = self
            .units
            .iter()
            .copied()
            .filter(|unit| !unit.is_empty())
            .collect();
        if units.len() > 1 || (units == ["%"] && self.units.len() > 1) {
            return Ok(Some(format!("not all of its numbers are in {}", units[0])));
        }
        let example = self
            .doubtful
            .as_ref()
            .or(self.unusual.as_ref())
            .map_or("", String::as_str);
        let mut marks = self.marks();
        marks.retain(|mark| settings.decimal.is_none_or(|named| named == *mark));
        let commas_separate = conventions.separator == Some(b',');
        let mark = match (&marks[..], conventions.mark) {
            ([], _) => {
                return Ok(Some(
                    "no one decimal mark fits all of its numbers (`?decimal=`)".to_owned(),
                ));
            }
            ([Mark::Comma], Some(Mark::Point)) if commas_separate && settings.decimal.is_none() => {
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
        let candidate = &self.numbers[mark as usize];
        reading.data_type = candidate.evidence.decide(None);
        reading.mark = mark;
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
            && candidate.grouped
            && !example.contains(',')
            && settings.decimal.is_none()
        {
            reading.data_type = ColumnType::Text;
            return Ok(Some(format!(
                "values such as {example:?} look like codes (`?decimal=` reads numbers)"
            )));
        }

        let reinterpreted = candidate.grouped || (mark == Mark::Comma && self.doubtful.is_some());
        let example = if mark == Mark::Point {
            self.unusual.as_deref().unwrap_or(example)
        } else {
            example
        };
        let shown = reading
            .value(example)
            .map(Scalar::spell)
            .unwrap_or_default();
        if let [unit] = units[..] {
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
        } else if self.may_be_serial_dates(name, candidate) {
            reading.notes.push(
                "may hold a spreadsheet's day numbers, which count from 1899-12-30".to_owned(),
            );
        }
        Ok(None)
    }

    fn may_be_serial_dates(&self, name: &str, candidate: &Candidate) -> bool {
        let mean = candidate.sum / self.kinds[NUMBER] as f64;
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
        reading.order = match (&orders[..], &self.doubtful, conventions.order) {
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
        reading.data_type = self.moments[reading.order as usize].evidence.decide(None);
        let order = self.needs_order.then(|| reading.order.words());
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

impl Candidate {
    fn add(&mut self, value: Option<Scalar>) {
        match value {
            Some(value) if !self.refuted => {
                self.evidence.add(Cell::Spelled(value, ""));
                self.sum += as_float(value);
            }
            _ => self.refuted = true,
        }
    }
}

fn as_float(value: Scalar) -> f64 {
    match value {
        Scalar::Int(value) => value as f64,
        Scalar::Float(value) => value,
        Scalar::Decimal(value) => value.to_f64(),
        _ => 0.0,
    }
}
