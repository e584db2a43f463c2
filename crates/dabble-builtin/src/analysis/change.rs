//! "Why did revenue drop in June": the rows of two periods, with all that they can be split by.

use dabble_catalog::Role;

use super::{Analysis, Prepared};
use crate::query::{Comparison, Field, Function, Measure, Test, Way};
use crate::reading::{Contrast, Reading};
use crate::schema::{ColumnId, Schema, TableId};
use crate::sql::Cases;
use crate::{Decline, resolve, shape};

/// The most columns that a change is split by, and the most values of each.
const MAX_COLUMNS: usize = 16;
const MAX_VALUES: u64 = 2_000;
const NO_CATEGORIES: &str = "email phone fax address url password note comment description";

pub(super) fn prepare(
    mut reading: Reading,
    way: Option<Way>,
    schema: &Schema,
) -> Result<Prepared, Decline> {
    let unclear = || {
        Decline::because(
            "it explains one total, count or average in one period, as in \"why did revenue drop in June 2025\"",
        )
    };
    let mut named = std::mem::take(&mut reading.groups);
    // A period among the groups is only how "June against May" was read.
    named.retain(|group| !matches!(group, Field::Part(..)));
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
    query.dimensions = [&[Field::Column(time)], &named[..]].concat();
    for field in categories(measure.table(), schema)
        .into_iter()
        .filter(|_| named.is_empty())
    {
        query.dimensions.push(field);
        // A parent that can be reached in two ways is left out.
        if shape::shape(&query, schema).is_err() {
            query.dimensions.pop();
        }
    }
    query.keys = Some(query.dimensions.clone());
    let analysis = Analysis::Change {
        before: before.to_string(),
        after: after.to_string(),
        is_average: matches!(measure, Measure::Of(Function::Average, _)),
        is_said_to_fall: way.map(|way| way == Way::Down),
    };
    Ok(Prepared {
        analysis,
        reading,
        query,
        cases: Cases::Rows(Some((time, [before, after]))),
    })
}

/// Those of a table, of its parents and of theirs.
fn categories(table: TableId, schema: &Schema) -> Vec<Field> {
    let parents = Vec::from_iter(schema.joins.parents(table));
    let mut tables = vec![table];
    for parent in parents.iter().copied().chain(
        parents
            .iter()
            .flat_map(|parent| schema.joins.parents(*parent)),
    ) {
        tables.extend((!tables.contains(&parent)).then_some(parent));
    }
    let is_category = |id: &ColumnId| {
        let grain = schema.grain(*id);
        matches!(grain.role, Role::Dimension | Role::Flag)
            && (grain.distinct > 1 || grain.has_nulls)
            && grain.distinct <= MAX_VALUES
            && schema.formula(*id).is_none()
            && !schema.is_called(*id, NO_CATEGORIES)
    };
    let columns = tables.into_iter().flat_map(|table| schema.columns(table));
    columns
        .filter(is_category)
        .take(MAX_COLUMNS)
        .map(Field::Column)
        .collect()
}
