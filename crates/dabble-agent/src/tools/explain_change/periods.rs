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
        let ranges = names.map(|name| dates::period(name).filter(|_| column.is_moment()));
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
            None if column.is_moment() => format!(
                "{subject} = TRY_CAST({} AS TIMESTAMPTZ)",
                literal(names[at])
            ),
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
