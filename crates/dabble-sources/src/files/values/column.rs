//! Tries each number and date format on all of a column's values.

use dabble_core::text::shorten;
use dabble_core::value::{Cell, Scalar};
use dabble_core::written::{
    Mark, Order, WrittenDate, WrittenNumber, duration_micros, simple_moment,
};

use super::candidates::Candidates;
use super::spelling::CodeSigns;
use super::{
    ColumnParser, Format, Origin, boolean, duration, known_mark, means_missing, number_value,
};
use crate::files::settings::Settings;

/// What a column's values have been so far.
#[derive(Debug, Clone, Default)]
pub(in crate::files) struct ColumnStats {
    /// By `Mark`.
    pub(super) numbers: Candidates<2>,
    /// By `Mark`: whether a number then has marks for thousands.
    pub(super) is_grouped: [bool; 2],
    /// By `Order`.
    pub(super) moments: Candidates<3>,
    pub(super) kinds: [u64; 4],
    /// The times of day among the dates. Beside a duration, they are durations too.
    pub(super) clock_times: u64,
    pub(super) code_signs: CodeSigns,
    pub(super) misfits: u64,
    pub(super) first_misfit: Option<String>,
    /// The first value that has two readings.
    pub(super) doubtful: Option<String>,
    /// The first value that is not written as programs write it.
    pub(super) unusual: Option<String>,
    pub(super) missing: Vec<String>,
    pub(super) units: Vec<&'static str>,
    pub(super) has_bare_number: bool,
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

/// A number, date, duration or boolean.
struct Typed {
    /// `None` if no format fits both it and the values before it.
    value: Option<Scalar>,
    plain: bool,
}

impl Typed {
    fn plain(value: Scalar) -> Self {
        Self {
            value: Some(value),
            plain: true,
        }
    }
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

    /// For a column that has yet to show its own.
    pub fn likely_format(self) -> Format {
        let by_separator = (self.separator == Some(b';')).then_some(Mark::Comma);
        Format {
            mark: self.mark.or(by_separator).unwrap_or(Format::USUAL.mark),
            order: self.order.unwrap_or(Format::USUAL.order),
        }
    }
}

impl ColumnStats {
    /// `text` is not empty. `settings` are those of its file.
    pub fn add(&mut self, text: &str, origin: Origin, settings: &Settings) {
        self.read(text, origin, settings, Format::USUAL);
    }

    /// The same, and returns the value: in the `likely` format, unless the values so far refute that.
    #[inline(always)]
    pub fn read<'t>(
        &mut self,
        written: &'t str,
        origin: Origin,
        settings: &Settings,
        likely: Format,
    ) -> Cell<'t> {
        if self.is_mostly_text() {
            return Cell::Text(written);
        }
        if let Some(number) = WrittenNumber::simple(written) {
            let typed = self.add_number(&number, written, origin, settings, likely.mark);
            return self.cell(typed, written, written);
        } else if let Some(moment) = simple_moment(written).filter(|_| !settings.dates_as_text) {
            self.moments.add_alike(moment);
            self.kinds[MOMENT] += 1;
            return self.cell(Some(Typed::plain(moment)), written, written);
        }
        let text = written.trim();
        if text.is_empty() || (settings.nulls.is_none() && means_missing(text)) {
            if !self.missing.iter().any(|seen| seen == text) {
                self.missing.push(text.to_owned());
            }
            return Cell::Blank(written);
        }
        let typed = self.add_any(text, origin, settings, likely);
        self.cell(typed, text, written)
    }

    /// `text` is what was `written`, without the space around it.
    #[inline(always)]
    fn cell<'t>(&mut self, typed: Option<Typed>, text: &str, written: &'t str) -> Cell<'t> {
        let Some(Typed { value, plain }) = typed else {
            self.misfits += 1;
            self.first_misfit.get_or_insert_with(|| shorten(text, 40));
            return Cell::Text(written);
        };
        if !plain && self.unusual.is_none() {
            self.unusual = Some(text.to_owned());
        }
        self.add_lengths((text.len(), text.len()));
        match value {
            Some(value) if !self.has_code => Cell::Spelled(value, written),
            _ => Cell::Text(written),
        }
    }

    /// Whether `read` has returned what this reading would have.
    pub fn was_read_as(&self, reading: &ColumnParser) -> bool {
        !self.numbers.was_overruled(reading.format.mark as usize)
            && !self.moments.was_overruled(reading.format.order as usize)
    }

    fn add_any(
        &mut self,
        text: &str,
        origin: Origin,
        settings: &Settings,
        likely: Format,
    ) -> Option<Typed> {
        let typed = self.add_moment(text, settings, likely.order).or_else(|| {
            self.add_number(
                &WrittenNumber::parse(text)?,
                text,
                origin,
                settings,
                likely.mark,
            )
        });
        if typed.is_some() {
            return typed;
        } else if let Some(value) = boolean(text) {
            self.kinds[BOOLEAN] += 1;
            return Some(Typed::plain(Scalar::Bool(value)));
        }
        let micros = duration_micros(text).filter(|_| !settings.dates_as_text)?;
        self.kinds[DURATION] += 1;
        Some(Typed {
            value: Some(duration(micros)),
            plain: false,
        })
    }

    #[inline(always)]
    fn add_number(
        &mut self,
        number: &WrittenNumber<'_>,
        text: &str,
        origin: Origin,
        settings: &Settings,
        likely: Mark,
    ) -> Option<Typed> {
        let known = known_mark(settings, origin);
        let point = number_value(number, known.unwrap_or(Mark::Point));
        let value = match point {
            Some(value) if known.is_some() || number.is_unmarked() => {
                self.numbers.add_alike(value);
                point
            }
            _ => {
                let comma = number.value(Mark::Comma).filter(|_| known.is_none());
                if point.is_none() && comma.is_none() && !number.has_a_reading() {
                    return None;
                } else if self.doubtful.is_none() && point != comma {
                    self.doubtful = Some(text.to_owned());
                }
                self.numbers.add_each([point, comma], likely as usize)
            }
        };
        for (is_grouped, mark) in self.is_grouped.iter_mut().zip(Mark::BOTH) {
            *is_grouped |= known.is_none() && number.is_grouped(mark);
        }
        if number.unit.is_empty() {
            self.has_bare_number = true;
        } else {
            add_distinct(&mut self.units, [number.unit]);
        }
        self.code_signs.add(text, origin);
        self.has_code |= number.is_code;
        self.kinds[NUMBER] += 1;
        Some(Typed {
            value,
            plain: number.plain && point.is_some(),
        })
    }

    fn add_moment(&mut self, text: &str, settings: &Settings, likely: Order) -> Option<Typed> {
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
        if needs_order && self.doubtful.is_none() && values[0] != values[1] {
            self.doubtful = Some(text.to_owned());
        }
        add_distinct(&mut self.offsets, moment.offset());
        self.has_short_year |= moment.has_short_year();
        self.needs_order |= needs_order;
        self.has_undotted_date |= needs_order && !moment.is_dotted();
        self.kinds[MOMENT] += 1;
        let is_clock_time =
            matches!(values[0], Some(Scalar::Time(_))) && duration_micros(text).is_some();
        self.clock_times += u64::from(is_clock_time);
        Some(Typed {
            value: self.moments.add_each(values, likely as usize),
            plain: moment.plain,
        })
    }

    #[inline]
    fn add_lengths(&mut self, (short, long): (usize, usize)) {
        let (shortest, longest) = self.lengths.unwrap_or((short, long));
        self.lengths = Some((shortest.min(short), longest.max(long)));
    }

    /// Adds what the rows below these have shown.
    pub fn merge(&mut self, later: Self) {
        if self.is_mostly_text() {
            return;
        }
        self.numbers.merge(&later.numbers);
        self.moments.merge(&later.moments);
        for (is_grouped, later) in self.is_grouped.iter_mut().zip(later.is_grouped) {
            *is_grouped |= later;
        }
        for (count, more) in self.kinds.iter_mut().zip(later.kinds) {
            *count += more;
        }
        self.clock_times += later.clock_times;
        self.code_signs.merge(later.code_signs);
        self.misfits += later.misfits;
        self.first_misfit = self.first_misfit.take().or(later.first_misfit);
        self.doubtful = self.doubtful.take().or(later.doubtful);
        self.unusual = self.unusual.take().or(later.unusual);
        add_distinct(&mut self.missing, later.missing);
        add_distinct(&mut self.units, later.units);
        add_distinct(&mut self.offsets, later.offsets);
        if let Some(lengths) = later.lengths {
            self.add_lengths(lengths);
        }
        self.has_bare_number |= later.has_bare_number;
        self.has_code |= later.has_code;
        self.has_short_year |= later.has_short_year;
        self.needs_order |= later.needs_order;
        self.has_undotted_date |= later.has_undotted_date;
    }

    /// Whether it has had no value, but perhaps words for NULL.
    pub fn is_empty(&self) -> bool {
        self.misfits == 0 && self.kinds == [0; 4]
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
            .filter(|mark| self.numbers.fits(*mark as usize))
            .collect()
    }

    /// The orders of day and month that fit all values. An unlikely order is dropped if a likelier one fits.
    pub(super) fn orders(&self) -> Vec<Order> {
        let mut orders: Vec<_> = Order::ALL
            .into_iter()
            .filter(|order| self.moments.fits(*order as usize))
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

fn add_distinct<T: PartialEq>(known: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}
