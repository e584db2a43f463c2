//! Tries each number and date format on all of a column's values.

use dabble_core::text::shorten;
use dabble_core::value::{Cell, Scalar};
use dabble_core::written::{Mark, Order, WrittenDate, WrittenNumber, duration_micros};
use dabble_store::load::Evidence;

use super::spelling::Spellings;
use super::{Origin, boolean, known_mark, means_missing};
use crate::files::settings::Settings;

/// What a column's values have been so far.
#[derive(Debug, Clone, Default)]
pub(in crate::files) struct ColumnStats {
    /// By `Mark`.
    pub(super) numbers: [Candidate; 2],
    /// By `Order`.
    pub(super) moments: [Candidate; 3],
    pub(super) kinds: [u64; 4],
    /// The times of day among the dates. Beside a duration, they are durations too.
    pub(super) clock_times: u64,
    pub(super) spellings: Spellings,
    pub(super) misfits: u64,
    pub(super) first_misfit: Option<String>,
    /// The first value that has two readings.
    pub(super) doubtful: Option<String>,
    /// The first value that is not written as programs write it.
    pub(super) unusual: Option<String>,
    pub(super) missing: Vec<String>,
    pub(super) units: Vec<&'static str>,
    /// The shortest and the longest value.
    pub(super) lengths: Option<(usize, usize)>,
    /// The offsets from UTC that its times are written with.
    pub(super) offsets: Vec<i32>,
    pub(super) has_code: bool,
    pub(super) has_short_year: bool,
    pub(super) needs_order: bool,
    pub(super) has_undotted_date: bool,
}

pub(super) const NUMBER: usize = 0;
pub(super) const MOMENT: usize = 1;
pub(super) const BOOLEAN: usize = 2;
pub(super) const DURATION: usize = 3;

#[derive(Debug, Clone, Default)]
pub(super) struct Candidate {
    pub(super) refuted: bool,
    pub(super) evidence: Evidence,
    pub(super) grouped: bool,
    pub(super) sum: f64,
}

/// What the rest of a table shows, for the columns whose own values leave a choice.
#[derive(Debug, Clone, Copy)]
pub(in crate::files) struct TableConventions {
    pub(super) separator: Option<u8>,
    pub(super) mark: Option<Mark>,
    pub(super) order: Option<Order>,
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
    /// `text` is not empty. `settings` are those of its file.
    pub fn add(&mut self, text: &str, origin: Origin, settings: &Settings) {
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
            .or_else(|| self.add_number(text, origin, settings))
        {
            plain
        } else if boolean(text).is_some() {
            self.kinds[BOOLEAN] += 1;
            true
        } else if duration_micros(text).is_some() && !settings.dates_as_text {
            self.kinds[DURATION] += 1;
            false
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
    fn add_number(&mut self, text: &str, origin: Origin, settings: &Settings) -> Option<bool> {
        let known = known_mark(settings, origin);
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
        self.spellings.add(text, origin);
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
        if let Some(offset) = moment.offset()
            && !self.offsets.contains(&offset)
        {
            self.offsets.push(offset);
        }
        self.has_short_year |= moment.has_short_year();
        self.needs_order |= needs_order;
        self.has_undotted_date |= needs_order && !moment.is_dotted();
        self.kinds[MOMENT] += 1;
        let is_clock_time =
            matches!(values[0], Some(Scalar::Time(_))) && duration_micros(text).is_some();
        self.clock_times += u64::from(is_clock_time);
        Some(moment.plain)
    }

    /// So much of it is text that looking at more values is wasted.
    fn is_mostly_text(&self) -> bool {
        self.misfits > 20 && self.misfits > self.kinds.iter().sum()
    }

    pub(super) fn only_kind(&self) -> Option<usize> {
        let all: u64 = self.kinds.iter().sum();
        let are_durations =
            self.kinds[DURATION] > 0 && self.kinds[DURATION] + self.clock_times == all;
        let kind = self.kinds.iter().position(|count| *count == all);
        kind.or(are_durations.then_some(DURATION))
            .filter(|_| all > 0 && self.misfits == 0 && !self.has_code)
    }

    /// Whether every value so far is a number, or every one a date, a duration or a boolean.
    pub fn is_typed(&self) -> bool {
        self.only_kind().is_some()
    }

    pub(super) fn marks(&self) -> Vec<Mark> {
        Mark::BOTH
            .into_iter()
            .filter(|mark| !self.numbers[*mark as usize].refuted)
            .collect()
    }

    /// The orders of day and month that fit all values. An unlikely order is dropped if a likelier one fits.
    pub(super) fn orders(&self) -> Vec<Order> {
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
