//! The two periods of a comparison, as conditions on a column.

use dabble_core::sql::{ident, literal};
use dabble_core::value::calendar::{DAY_MICROS, format_for_people};
use dabble_core::{Column, DataType, Error, Result};

use crate::modelling::dates;

pub(super) struct Periods<'a> {
    pub names: [&'a str; 2],
    pub conditions: [String; 2],
    /// Whether each is one day of a column of dates.
    pub are_days: bool,
}

impl<'a> Periods<'a> {
    pub fn new(column: &Column, names: [&'a str; 2]) -> Result<Self> {
        let ranges = names.map(|name| {
            let instant = || dates::parse(name, dates::ISO).map(|at| at..at + 1);
            dates::period(name)
                .or_else(instant)
                .filter(|_| column.is_moment())
        });
        let overlap = matches!(&ranges, [Some(a), Some(b)] if a.start < b.end && b.start < a.end);
        if overlap || names[0] == names[1] {
            return Err(Error::new(format!(
                "the periods {:?} and {:?} overlap",
                names[0], names[1]
            ))
            .hint("name two that share no row."));
        }
        let subject = ident(&column.name);
        let condition = |at: usize| match &ranges[at] {
            Some(range) => {
                let [start, end] =
                    [range.start, range.end].map(|moment| literal(&format_for_people(moment)));
                format!("({subject} >= {start} AND {subject} < {end})")
            }

            None if column.is_number() && column.data_type != DataType::Float => {
                format!("{subject} = TRY_CAST({} AS DOUBLE)", literal(names[at]))
            }
            None => format!("{subject}::VARCHAR = {}", literal(names[at])),
        };
        Ok(Self {
            names,
            conditions: [0, 1].map(condition),
            are_days: ranges.iter().all(|range| {
                range
                    .as_ref()
                    .is_some_and(|range| range.end - range.start == DAY_MICROS)
            }),
        })
    }
}

/// The most days in a row that a period has no rows for. `days` are sorted, and counted from 1970. Where its name gives
/// the period's ends, the days up to those count too.
pub(super) fn longest_gap(name: &str, days: &[i64]) -> i64 {
    let ends =
        dates::period(name).map(|period| [period.start / DAY_MICROS - 1, period.end / DAY_MICROS]);
    let ends = ends.filter(|[before, after]| days.iter().all(|day| before < day && day < after));
    let all = Vec::from_iter(
        ends.iter()
            .map(|ends| ends[0])
            .chain(days.iter().copied())
            .chain(ends.map(|ends| ends[1])),
    );
    all.windows(2)
        .map(|pair| pair[1] - pair[0] - 1)
        .max()
        .unwrap_or(0)
}
