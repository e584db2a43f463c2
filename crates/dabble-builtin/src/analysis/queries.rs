//! From a reading to the rows that an analysis needs.

use std::ops::Range;

use dabble_catalog::Role;

use super::{Analysis, Duplicates, Request};
use crate::decline::Cause;
use crate::periods::Unit;
use crate::query::{Comparison, Field, Function, Measure, Query, Term, Test, Way};
use crate::reading::{Contrast, Reading};
use crate::schema::{ColumnId, Schema, TableId};
use crate::sql::Cases;
use crate::tags::{self, Tag};
use crate::{Decline, grammar, resolve, shape};

const USUAL_HORIZON: (u32, Unit) = (3, Unit::Month);
/// Of the columns that a change is split by, and of the values of each.
const MAX_SEGMENT_COLUMNS: usize = 16;
const MAX_SEGMENTS: u64 = 2_000;

/// An analysis, all but the names of its columns.
pub(crate) struct Prepared {
    /// The plain question that it rests on, which is checked as any other is.
    pub reading: Reading,
    /// Its dimensions come first among the columns, and then its measure.
    pub query: Query,
    pub cases: Cases,
    kind: Kind,
}

enum Kind {
    Forecast {
        periods: u32,
        unit: Unit,
        gaps_are_zero: bool,
    },
    Change {
        names: [String; 2],
        is_average: bool,
        way: Option<Way>,
    },
    Test(&'static str),
}

pub(crate) fn prepare(
    request: Request,
    reading: Reading,
    schema: &Schema,
) -> Result<Prepared, Decline> {
    let is_growth = matches!(
        (request, reading.contrast),
        (Request::Why(_), Some(Contrast::Growth(_)))
    );
    if reading.rank.is_some() || (reading.contrast.is_some() && !is_growth) {
        return Err(Decline::because(
            "it analyses a total, a count or an average, and no ranking, share or growth",
        ));
    }
    match request {
        Request::Forecast(horizon) => forecast(reading, horizon, schema),
        Request::Why(way) => change(reading, way, schema),
        _ => test(reading, request, schema),
    }
}

impl Prepared {
    /// `columns` are those of its SQL.
    pub fn analysis(&self, columns: &[String]) -> Analysis {
        let first = columns[0].clone();
        let last = columns[columns.len() - 1].clone();
        match self.kind {
            Kind::Forecast {
                periods,
                unit,
                gaps_are_zero,
            } => Analysis::Forecast {
                time: first,
                value: last,
                series: (columns.len() > 2).then(|| columns[1].clone()),
                step: unit.name(),
                periods,
                gaps_are_zero,
            },
            Kind::Change {
                ref names,
                is_average,
                way,
            } => Analysis::Change {
                period: first,
                before: names[0].clone(),
                after: names[1].clone(),
                value: last,
                is_average,
                is_said_to_fall: way.map(|way| way == Way::Down),
            },
            Kind::Test(test) => Analysis::Test {
                test,
                x: first,
                y: last,
            },
        }
    }

    /// How the question was read, given how its plain question was.
    pub fn sentence(&self, plain: &str) -> String {
        match self.kind {
            Kind::Forecast { .. } => format!("a forecast from {plain}"),
            Kind::Change { .. } => format!("the segments behind {plain}"),
            Kind::Test(_) => format!("a test on the single rows behind {plain}"),
        }
    }
}

fn forecast(
    mut reading: Reading,
    horizon: Option<(u32, Unit)>,
    schema: &Schema,
) -> Result<Prepared, Decline> {
    let stated = reading.groups.iter().find_map(|group| match group {
        Field::Part(unit, time) => Some((*unit, *time)),
        _ => None,
    });
    let (periods, unit) = horizon
        .or(stated.map(|(unit, _)| (USUAL_HORIZON.0, unit)))
        .unwrap_or(USUAL_HORIZON);
    if let Some((other, _)) = stated.filter(|(other, _)| *other != unit) {
        return Err(Decline::because(format!(
            "it forecasts by the {} only some {0}s ahead, as in \"the next 6 {0}s\"",
            other.name()
        )));
    }
    let time = stated
        .map(|(_, time)| time)
        .or(reading.topic.time)
        .or(grammar::main_time(&reading.topic, schema));
    let time = time.filter(|time| schema.is_date(*time));
    let time = time.ok_or_else(|| Decline::because("it needs one column of dates to forecast along; name it, as in \"by month of order date\""))?;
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
    let kind = Kind::Forecast {
        periods,
        unit,
        gaps_are_zero: counts_events && !is_a_list_of_periods,
    };
    Ok(Prepared {
        reading,
        query,
        cases: Cases::Periods,
        kind,
    })
}

fn change(mut reading: Reading, way: Option<Way>, schema: &Schema) -> Result<Prepared, Decline> {
    let unclear = || {
        Decline::because(
            "it explains one total, count or average in one period, as in \"why did revenue drop in June 2025\"",
        )
    };
    let named = std::mem::take(&mut reading.groups);
    reading.contrast = reading.contrast.or(Some(Contrast::Growth(None)));
    if !reading
        .conditions
        .iter()
        .any(|condition| matches!(condition.test, Test::During(_)))
    {
        return Err(unclear());
    }
    let mut query = resolve::resolve(&reading, schema)?;
    let (
        Some(Comparison::Change {
            time,
            before,
            after,
        }),
        &[measure],
    ) = (query.comparison.take(), &query.measures[..])
    else {
        return Err(unclear());
    };
    if !matches!(
        measure,
        Measure::Count(_) | Measure::Of(Function::Sum | Function::Average, _)
    ) {
        return Err(unclear());
    }
    query.dimensions = vec![Field::Column(time)];
    // A period among the groups is only how "June against May" was read.
    let named = Vec::from_iter(
        named
            .into_iter()
            .filter(|group| !matches!(group, Field::Part(..))),
    );
    let segments = if named.is_empty() {
        segment_columns(measure.table(), schema)
    } else {
        named
    };
    for field in segments {
        query.dimensions.push(field);
        // A parent that can be reached in two ways is left out.
        if shape::shape(&query, schema).is_err() {
            query.dimensions.pop();
        }
    }
    query.keys = Some(query.dimensions.clone());
    let kind = Kind::Change {
        names: [before, after].map(|period| period.to_string()),
        is_average: matches!(measure, Measure::Of(Function::Average, _)),
        way,
    };
    Ok(Prepared {
        reading,
        query,
        cases: Cases::Rows(Some((time, [before, after]))),
        kind,
    })
}

/// Whoever asks why something dropped in June means the last June that the data has.
pub(crate) fn take_latest_year(tags: &mut [Tag], schema: &Schema) {
    let Err(Decline {
        cause: Cause::Ambiguous(span, wordings),
        ..
    }) = grammar::parse(tags, schema, None)
    else {
        return;
    };
    // The wordings each end in a year, the latest first.
    let year = wordings
        .first()
        .and_then(|wording| wording.rsplit(' ').next()?.parse().ok());
    for tag in tags.iter_mut().filter(|tag| tag.span == span) {
        if let Some(period) = tag
            .period()
            .zip(year)
            .and_then(|(period, year)| period.in_year(year))
        {
            tag.kind = tags::Kind::Period(period);
        }
    }
}

/// The categories of a table, of its parents and of theirs.
fn segment_columns(table: TableId, schema: &Schema) -> Vec<Field> {
    let mut tables = vec![table];
    tables.extend(schema.joins.parents(table));
    for parent in Vec::from_iter(
        tables[1..]
            .iter()
            .flat_map(|parent| schema.joins.parents(*parent)),
    ) {
        tables.extend((!tables.contains(&parent)).then_some(parent));
    }
    let is_category = |id: &ColumnId| {
        let is_attribute = !schema.is_called(
            *id,
            "email phone fax address url password note comment description",
        );
        let splits =
            (2..=MAX_SEGMENTS).contains(&schema.grain(*id).distinct) || schema.grain(*id).has_nulls;
        matches!(schema.role(*id), Role::Dimension | Role::Flag)
            && schema.formula(*id).is_none()
            && schema.grain(*id).distinct <= MAX_SEGMENTS
            && splits
            && is_attribute
    };
    let columns = tables.into_iter().flat_map(|table| schema.columns(table));
    columns
        .filter(is_category)
        .take(MAX_SEGMENT_COLUMNS)
        .map(Field::Column)
        .collect()
}

fn test(mut reading: Reading, request: Request, schema: &Schema) -> Result<Prepared, Decline> {
    let unclear = || {
        Decline::because(
            "it tests one number between the values of one column, as in \"is the difference in amount between France and Spain significant\"",
        )
    };
    // "converted" was read as a condition, and is what is compared.
    if let Some(at) = reading
        .conditions
        .iter()
        .position(|condition| condition.test == Test::Yes)
        && reading
            .outputs
            .iter()
            .all(|output| compared(*output, schema).is_none())
    {
        reading.outputs.push(reading.conditions.remove(at).term);
    }
    let group = compared_groups(&reading)
        .map(|(id, named)| (id, named.unwrap_or(schema.grain(id).distinct)));
    let ys = Vec::from_iter(
        reading
            .outputs
            .iter()
            .filter_map(|output| compared(*output, schema))
            .filter(|y| group.is_none_or(|(x, _)| x != *y)),
    );
    let is_median = reading
        .outputs
        .iter()
        .any(|output| matches!(output, Term::Measure(Measure::Of(Function::Median, _))));
    let (name, x, y) = match (group, &ys[..]) {
        _ if reading
            .groups
            .iter()
            .any(|field| group.is_none_or(|(x, _)| *field != Field::Column(x))) =>
        {
            return Err(unclear());
        }
        (Some((x, _)), &[y]) if !schema.is_measure(y) => ("chi_square", x, y),
        (Some((x, 2)), &[y]) => (if is_median { "mann_whitney" } else { "welch_t" }, x, y),
        (Some((x, _)), &[y]) if !is_median => ("anova", x, y),
        (None, &[x, y]) if schema.is_measure(x) && schema.is_measure(y) && x.table == y.table => (
            if request == Request::Relation {
                "pearson"
            } else {
                "paired_t"
            },
            x,
            y,
        ),
        (None, &[x, y])
            if request == Request::Relation && !schema.is_measure(x) && !schema.is_measure(y) =>
        {
            ("chi_square", x, y)
        }
        _ => return Err(unclear()),
    };
    let average = |id| {
        Term::Measure(Measure::Of(
            if is_median {
                Function::Median
            } else {
                Function::Average
            },
            id,
        ))
    };
    (reading.groups, reading.outputs) = match name {
        "chi_square" => {
            let lowest = if schema.joins.descends(x.table, y.table) {
                x.table
            } else {
                y.table
            };
            (
                vec![Field::Column(x), Field::Column(y)],
                vec![Term::Measure(Measure::Count(lowest))],
            )
        }
        _ if group.is_some() => (vec![Field::Column(x)], vec![average(y)]),
        _ => (Vec::new(), vec![average(x), average(y)]),
    };
    let query = resolve::resolve(&reading, schema)?;
    let cases = if name == "chi_square" {
        Cases::Categories
    } else {
        Cases::Rows(None)
    };
    Ok(Prepared {
        reading,
        query,
        cases,
        kind: Kind::Test(name),
    })
}

/// The column whose values in single rows a term is about.
fn compared(term: Term, schema: &Schema) -> Option<ColumnId> {
    let id = match term {
        Term::Field(Field::Column(id)) | Term::Measure(Measure::Of(_, id)) => id,
        _ => return None,
    };
    matches!(
        schema.role(id),
        Role::Measure(_) | Role::Flag | Role::Dimension
    )
    .then_some(id)
}

/// For "is the difference between A and B significant", which does not say in what: each number that could be meant.
/// `span` is the word "difference".
pub(crate) fn needs_subject(
    reading: &Reading,
    span: Range<usize>,
    schema: &Schema,
) -> Option<Decline> {
    let (group, _) = compared_groups(reading)?;
    let mut named = reading
        .outputs
        .iter()
        .filter_map(|output| compared(*output, schema));
    if named.any(|id| id != group)
        || reading
            .conditions
            .iter()
            .any(|condition| condition.test == Test::Yes)
    {
        return None;
    }
    let is_related = |id: &ColumnId| {
        *id != group && (id.table == group.table || schema.joins.descends(id.table, group.table))
    };
    let is_figure = |id: &ColumnId| matches!(schema.role(*id), Role::Measure(_) | Role::Flag);
    let meanings = schema.every_column().filter(is_related).filter(is_figure);
    let meanings = Vec::from_iter(meanings.map(|id| {
        (
            schema.words(id),
            format!("difference in {}", schema.wording(id)),
        )
    }));
    (!meanings.is_empty()).then(|| Decline::ambiguous("difference", span, meanings))
}

/// The column whose values are compared, and how many of them are named, if any are.
fn compared_groups(reading: &Reading) -> Option<(ColumnId, Option<u64>)> {
    let among = reading
        .conditions
        .iter()
        .find_map(|condition| match &condition.test {
            Test::Among(values) | Test::Numbers(values)
                if values.len() > 1 && !condition.negated =>
            {
                Some((condition.term.column()?, Some(values.len() as u64)))
            }
            _ => None,
        });
    among.or_else(|| {
        reading
            .groups
            .iter()
            .find_map(|group| Some((Term::Field(*group).column()?, None)))
    })
}

pub(crate) fn duplicates(
    reading: Option<&Reading>,
    schema: &Schema,
) -> Result<Duplicates, Decline> {
    let tables = match reading {
        None => schema.stored_tables().collect(),
        Some(Reading {
            outputs,
            conditions,
            groups,
            ..
        }) => match outputs[..] {
            [Term::Field(Field::Things(table) | Field::Everything(table))]
                if conditions.is_empty() && groups.is_empty() =>
            {
                vec![table]
            }
            _ => Vec::new(),
        },
    };
    match tables[..] {
        [table] if schema.host(table).is_none() => Ok(Duplicates {
            table: schema.tables[table].name.clone(),
            key: schema
                .key(table)
                .filter(|key| schema.role(*key) == Role::Identifier)
                .map(|key| schema.column(key).name.clone()),
        }),
        _ => Err(Decline::because(
            "it looks for duplicates in one whole table, as in \"find duplicate customers\"",
        )),
    }
}
