//! A query's rows as a value for each period of each series.

use std::collections::BTreeMap;

use dabble_core::text::{count, some_of, thousands};
use dabble_core::value::calendar::{format_for_people, in_range};
use dabble_core::{Error, Result};

use super::timeline::Timeline;
use super::{MIN_PERIODS, Options};
use crate::words::rows_in_words;
use crate::{Finding, Table, Values};

/// Older periods say little more.
const MAX_PERIODS: i64 = 5_000;
const MAX_SERIES: usize = 1_000;
/// Squares of larger numbers could overflow.
const MAX_NUMBER: f64 = 1e100;
/// A period's rows are cut short if they stop this share of it sooner than those of nearly all others.
const SHORTFALL: f64 = 0.05;
const GAPS_NAMED: usize = 5;

pub(super) struct History {
    pub timeline: Timeline,
    pub series: Vec<Series>,
    pub last: Coverage,
}

pub(super) struct Series {
    pub name: Option<String>,
    /// Up to the timeline's last period. NaN is a gap.
    pub values: Vec<f64>,
}

/// What the times of a period's rows show of it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coverage {
    Whole,
    /// They stop at this moment.
    Partial(f64),
    Unknown,
}

struct Row<'a> {
    time: f64,
    value: f64,
    series: Option<&'a str>,
}

impl History {
    pub fn read(table: &Table, options: &Options, finding: &mut Finding) -> Result<Self> {
        let are_moments = matches!(table.columns[0].1, Values::Times(_));
        let rows = usable_rows(table, finding)?;
        let start = |time: f64| options.step.map_or(time, |unit| unit.start_of(time));
        let mut times = Vec::from_iter(rows.iter().map(|row| start(row.time)));
        times.sort_unstable_by(f64::total_cmp);
        times.dedup();
        let timeline = timeline(&times, are_moments, &table.columns[0].0, options)?;
        let period = |time: f64| timeline.period(start(time));

        let mut first = period(times[0]);
        if first <= -MAX_PERIODS {
            first = 1 - MAX_PERIODS;
            finding.assume(format!(
                "the last {} periods are enough to learn from",
                thousands(MAX_PERIODS as u64)
            ));
        }
        let own = rows.iter().map(|row| (period(row.time), [row.time; 2]));
        let behind = options
            .spans
            .iter()
            .filter(|_| are_moments)
            .map(|span| (timeline.period_holding(span[0]), *span));
        let mut spans: BTreeMap<i64, [f64; 2]> = BTreeMap::new();
        for (period, span) in own.filter(|_| options.spans.is_empty()).chain(behind) {
            let [first, last] = spans.entry(period).or_insert(span);
            *first = first.min(span[0]);
            *last = last.max(span[1]);
        }
        if let Some(began) = late_start(&timeline, &spans, first) {
            finding.assume(format!(
                "the first period, {}, is only a part, as its rows start on {}; it is left out",
                timeline.name(first),
                format_for_people(began as i64)
            ));
            first += 1;
        }

        let mut sums: BTreeMap<Option<&str>, Vec<f64>> = BTreeMap::new();
        let mut added = 0;
        for row in rows.iter().filter(|row| period(row.time) >= first) {
            let values = sums
                .entry(row.series)
                .or_insert_with(|| vec![f64::NAN; (1 - first) as usize]);
            let sum = &mut values[(period(row.time) - first) as usize];
            added += u64::from(!sum.is_nan());
            *sum = if sum.is_nan() {
                row.value
            } else {
                *sum + row.value
            };
            if sums.len() > MAX_SERIES {
                return Err(Error::new(format!(
                    "there are more than {} series",
                    thousands(MAX_SERIES as u64)
                ))
                .hint("keep the largest with WHERE, or forecast groups of them."));
            }
        }
        let summed = format!("the rows of one {} are added up", timeline.step_in_words());
        if added > 0 && options.step.is_some() {
            finding.assume(summed);
        } else if added > 0 {
            finding.warn(format!(
                "{summed}; for a price or a level, take their average in SQL, and \
                for several series, name `series`"
            ));
        }
        let series = |(name, mut values): (Option<&str>, Vec<f64>)| {
            values.drain(..values.iter().take_while(|value| value.is_nan()).count());
            Series {
                name: name.map(str::to_owned),
                values,
            }
        };
        Ok(Self {
            timeline,
            series: sums.into_iter().map(series).collect(),
            last: last_coverage(&timeline, &spans),
        })
    }
}

impl Series {
    /// Such as "2 periods (Mar 2024, May 2024)". `None` if it has no gaps.
    pub fn gaps(&self, timeline: &Timeline) -> Option<String> {
        let periods = (1 - self.values.len() as i64..).zip(&self.values);
        let names = Vec::from_iter(
            periods
                .filter(|(_, value)| value.is_nan())
                .map(|(period, _)| timeline.name(period)),
        );
        (!names.is_empty()).then(|| {
            format!(
                "{} ({})",
                count(names.len() as u64, "period"),
                some_of(&names, GAPS_NAMED)
            )
        })
    }
}

fn usable_rows<'a>(table: &'a Table, finding: &mut Finding) -> Result<Vec<Row<'a>>> {
    let [(time_name, times), (value_name, values), ..] = &table.columns[..] else {
        unreachable!("a forecast is given times and values");
    };
    let is_time =
        |time: f64| !time.is_nan() && (!matches!(times, Values::Times(_)) || in_range(time as i64));
    let row = |at: usize| Row {
        time: times.key(at),
        value: values.key(at),
        series: match table.columns.get(2) {
            Some((_, Values::Text(names))) => names.get(at),
            _ => None,
        },
    };
    let rows = Vec::from_iter(
        (0..table.rows())
            .map(row)
            .filter(|row| is_time(row.time) && row.value.abs() < MAX_NUMBER),
    );
    if rows.len() < table.rows() {
        let left_out = thousands((table.rows() - rows.len()) as u64);
        finding.warn(format!(
            "left out {left_out} of {}, where {time_name} or {value_name} is missing",
            rows_in_words(table.rows())
        ));
    }
    Ok(rows)
}

fn timeline(times: &[f64], are_moments: bool, name: &str, options: &Options) -> Result<Timeline> {
    if times.len() < MIN_PERIODS {
        return Err(too_short(times.len()));
    }
    let timeline = match options.step {
        Some(_) if !are_moments => {
            return Err(
                Error::new(format!("`step` needs dates, and {name} holds numbers"))
                    .hint("leave it out, or make dates with make_date."),
            );
        }
        Some(unit) => Some(Timeline::of_unit(unit, times[times.len() - 1])),
        None => Timeline::find(times, are_moments),
    };
    let way_out = "set `step` to add the rows up by a longer period, such as week or month, or group them in SQL.";
    let timeline = timeline.ok_or_else(|| {
        Error::new(format!("the values of {name} are not evenly spaced")).hint(way_out)
    })?;
    let periods = 1 - timeline.period(times[0]);
    let is_meant = options.gaps_are_zero && options.step.is_some();
    if periods > 2 * times.len() as i64 && !is_meant {
        let message = format!(
            "most periods have no row: {name} has {} times among {} periods of one {}, from {} to {}",
            thousands(times.len() as u64),
            thousands(periods as u64),
            timeline.step_in_words(),
            timeline.name(1 - periods),
            timeline.name(0)
        );
        return Err(Error::new(message).hint(format!("filter out stray dates, or {way_out}")));
    }
    Ok(timeline)
}

pub(super) fn too_short(periods: usize) -> Error {
    let message = format!(
        "there is too little history: {}, and a forecast needs at least {MIN_PERIODS} whole ones",
        count(periods as u64, "period")
    );
    Error::new(message).hint("use a shorter period, such as weeks for months, or more of the past.")
}

/// When the first period's rows start, if that is later into it than is usual.
fn late_start(timeline: &Timeline, spans: &BTreeMap<i64, [f64; 2]>, first: i64) -> Option<f64> {
    let began = spans.get(&first)?[0];
    let others = spans
        .range(first + 1..)
        .map(|(period, span)| -timeline.share_of(*period, span[0]));
    (-timeline.share_of(first, began) < nearly_least(others)? - SHORTFALL).then_some(began)
}

fn last_coverage(timeline: &Timeline, spans: &BTreeMap<i64, [f64; 2]>) -> Coverage {
    let others = spans
        .range(..0)
        .map(|(period, span)| timeline.share_of(*period, span[1]));
    match (spans.get(&0), nearly_least(others)) {
        (Some(&[_, ended]), Some(usual)) if timeline.share_of(0, ended) < usual - SHORTFALL => {
            Coverage::Partial(ended)
        }
        (Some(_), Some(usual)) if usual > 0.5 => Coverage::Whole,
        _ => Coverage::Unknown,
    }
}

/// The least but for one in twenty.
fn nearly_least(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.get(sorted.len() / 20).copied()
}
