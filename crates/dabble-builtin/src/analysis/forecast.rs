//! "Forecast revenue for the next 3 months": a figure for each period of the past.

use super::{Analysis, Prepared};
use crate::periods::Unit;
use crate::query::{Field, Function, Measure, Test};
use crate::reading::Reading;
use crate::schema::{ColumnId, Schema};
use crate::sql::Cases;
use crate::{Decline, grammar, resolve};

const USUAL_PERIODS: u32 = 3;
/// With fewer years or quarters than this in the data, it forecasts their months.
const ENOUGH_PERIODS: f64 = 8.0;

pub(super) fn prepare(
    mut reading: Reading,
    horizon: Option<(u32, Unit)>,
    schema: &Schema,
) -> Result<Prepared, Decline> {
    if horizon.is_none()
        && reading
            .conditions
            .iter()
            .any(|condition| matches!(condition.test, Test::During(_)))
    {
        return Err(Decline::because(
            "it forecasts some periods ahead, as in \"for the next 6 months\", and no named period",
        ));
    }
    let stated = reading.groups.iter().find_map(|group| match group {
        Field::Part(unit, time) => Some((*unit, *time)),
        _ => None,
    });
    let time = stated
        .map(|(_, time)| time)
        .or(reading.topic.time)
        .or(grammar::main_time(&reading.topic, schema));
    let time = time.filter(|time| schema.is_date(*time));
    let time = time.ok_or_else(|| {
        Decline::because(
            "it needs one column of dates to forecast along; \
        name it, as in \"by month of order date\"",
        )
    })?;
    let (periods, unit) = steps(horizon, stated.map(|(unit, _)| unit), time, schema);
    schema.check_detail(time, unit)?;
    reading
        .groups
        .retain(|group| !matches!(group, Field::Part(..)));
    reading.groups.insert(0, Field::Part(unit, time));
    let query = resolve::resolve(&reading, schema)?;
    let (&[measure], [_] | [_, _]) = (&query.measures[..], &query.dimensions[..]) else {
        return Err(Decline::because(
            "it forecasts one figure, for all rows or by one thing, as in \"forecast revenue by country\"",
        ));
    };
    // A month with no order had no revenue. One that a table of months lacks is unknown.
    let counts_events = match measure {
        Measure::Of(Function::Sum, id) => !schema.has_stocks(id.table),
        measure => matches!(measure, Measure::Count(_) | Measure::Distinct(_)),
    };
    let is_a_list_of_periods =
        schema.grain(time).is_monthly || schema.key(time.table) == Some(time);
    let analysis = Analysis::Forecast {
        step: unit.name(),
        periods,
        gaps_are_zero: counts_events && !is_a_list_of_periods,
    };
    Ok(Prepared {
        analysis,
        reading,
        query,
        cases: Cases::Periods,
    })
}

/// How many of which period reach the horizon.
fn steps(
    horizon: Option<(u32, Unit)>,
    stated: Option<Unit>,
    time: ColumnId,
    schema: &Schema,
) -> (u32, Unit) {
    let Some((count, ahead)) = horizon else {
        return (USUAL_PERIODS, stated.unwrap_or(Unit::Month));
    };
    let is_short = schema
        .days_of(time)
        .is_some_and(|(first, last)| f64::from(last - first) < ENOUGH_PERIODS * days_in(ahead));
    let unit = stated.unwrap_or(if is_short {
        ahead.min(Unit::Month)
    } else {
        ahead
    });
    (
        (f64::from(count) * days_in(ahead) / days_in(unit))
            .round()
            .max(1.0) as u32,
        unit,
    )
}

fn days_in(unit: Unit) -> f64 {
    const YEAR: f64 = 365.25;
    [1.0, 7.0, YEAR / 12.0, YEAR / 4.0, YEAR][unit as usize]
}
