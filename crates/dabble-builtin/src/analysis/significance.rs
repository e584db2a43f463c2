//! "Is the difference between A and B significant": the two columns to test, and the test that suits them.

use std::ops::Range;

use dabble_catalog::Role;

use super::{Analysis, Prepared, Request, Test};
use crate::query::{self, Field, Function, Measure, Term};
use crate::reading::Reading;
use crate::schema::{ColumnId, Schema};
use crate::sql::Cases;
use crate::{Decline, resolve};

pub(super) fn prepare(
    mut reading: Reading,
    request: Request,
    schema: &Schema,
) -> Result<Prepared, Decline> {
    let mut functions = reading.outputs.iter().filter_map(|output| match output {
        Term::Measure(Measure::Of(function, _)) => Some(*function),
        _ => None,
    });
    let function = functions.next().unwrap_or(Function::Average);
    if !matches!(function, Function::Average | Function::Median) {
        return Err(Decline::because(format!(
            "it tests averages, medians and rates, and no {}",
            function.noun().trim_end()
        )));
    }
    // "converted" was read as a condition, and is what is compared.
    if let Some(at) = reading
        .conditions
        .iter()
        .position(|condition| condition.test == query::Test::Yes)
        && reading
            .outputs
            .iter()
            .all(|output| compared(*output, schema).is_none())
    {
        reading.outputs.push(reading.conditions.remove(at).term);
    }
    let (test, x, y) = choose(&reading, request, function, schema).ok_or_else(|| {
        Decline::because(
            "it tests one number between the values of one column, as in \"is the \
            difference in amount between France and Spain significant\"",
        )
    })?;
    let figure = |id| Term::Measure(Measure::Of(function, id));
    (reading.groups, reading.outputs) = match test {
        Test::ChiSquare => {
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
        Test::PairedT | Test::Pearson => (Vec::new(), vec![figure(x), figure(y)]),
        Test::WelchT | Test::MannWhitney | Test::Anova => (vec![Field::Column(x)], vec![figure(y)]),
    };
    Ok(Prepared {
        analysis: Analysis::Test(test),
        query: resolve::resolve(&reading, schema)?,
        reading,
        cases: if test == Test::ChiSquare {
            Cases::Categories
        } else {
            Cases::Rows(None)
        },
    })
}

/// The test, its x and its y.
fn choose(
    reading: &Reading,
    request: Request,
    function: Function,
    schema: &Schema,
) -> Option<(Test, ColumnId, ColumnId)> {
    let group = groups(reading, schema);
    let is_group = |id: ColumnId| group.is_some_and(|(x, _)| x == id);
    if !reading
        .groups
        .iter()
        .all(|field| matches!(field, Field::Column(id) if is_group(*id)))
    {
        return None;
    }
    let ys = Vec::from_iter(
        reading
            .outputs
            .iter()
            .filter_map(|output| compared(*output, schema))
            .filter(|y| !is_group(*y)),
    );
    let is_median = function == Function::Median;
    let is_relation = request == Request::Relation;
    Some(match (group, &ys[..]) {
        (Some((x, _)), &[y]) if !schema.is_measure(y) => (Test::ChiSquare, x, y),
        (Some((x, 2)), &[y]) => (
            if is_median {
                Test::MannWhitney
            } else {
                Test::WelchT
            },
            x,
            y,
        ),
        (Some((x, _)), &[y]) if !is_median => (Test::Anova, x, y),
        (None, &[x, y])
            if schema.is_measure(x) && schema.is_measure(y) && x.table == y.table && !is_median =>
        {
            (
                if is_relation {
                    Test::Pearson
                } else {
                    Test::PairedT
                },
                x,
                y,
            )
        }
        (None, &[x, y]) if is_relation && !schema.is_measure(x) && !schema.is_measure(y) => {
            (Test::ChiSquare, x, y)
        }
        _ => return None,
    })
}

/// For "is the difference between A and B significant", which does not say in what: each figure that could be meant.
/// `span` is the word "difference".
pub(crate) fn needs_subject(
    reading: &Reading,
    span: Range<usize>,
    schema: &Schema,
) -> Option<Decline> {
    let (group, _) = groups(reading, schema)?;
    let names_one = reading
        .outputs
        .iter()
        .any(|output| *output != Term::of(group));
    if names_one
        || reading
            .conditions
            .iter()
            .any(|condition| condition.test == query::Test::Yes)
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

/// The column whose values are compared, and how many of them there are.
fn groups(reading: &Reading, schema: &Schema) -> Option<(ColumnId, u64)> {
    let named = reading
        .conditions
        .iter()
        .find_map(|condition| match &condition.test {
            query::Test::Among(values) | query::Test::Numbers(values)
                if values.len() > 1 && !condition.negated =>
            {
                Some((condition.term.column()?, values.len() as u64))
            }
            _ => None,
        });
    let grouped = reading
        .groups
        .iter()
        .find_map(|group| Term::Field(*group).column());
    named.or(grouped.map(|id| (id, schema.grain(id).distinct)))
}

/// The column whose values in single rows a term is about.
fn compared(term: Term, schema: &Schema) -> Option<ColumnId> {
    let (Term::Field(Field::Column(id)) | Term::Measure(Measure::Of(_, id))) = term else {
        return None;
    };
    matches!(
        schema.role(id),
        Role::Measure(_) | Role::Flag | Role::Dimension
    )
    .then_some(id)
}
