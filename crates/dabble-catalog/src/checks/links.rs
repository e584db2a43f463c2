//! The keys on which a SELECT joins its sources.

use serde_json::Value;

use super::scope::Scope;
use super::tree::{self, items, text};

const EQUAL: [&str; 2] = ["COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM"];

/// The equalities between two sources, each as the SQL of its two sides.
pub(super) struct Link {
    pub sources: [usize; 2],
    pub keys: Vec<[String; 2]>,
    /// The columns on each side.
    pub columns: [Vec<String>; 2],
    pub keeps_unmatched: bool,
}

pub(super) fn equalities(scope: &Scope<'_>) -> Vec<Link> {
    let mut links = Vec::<Link>::new();
    let mut add = |mut ends: [(usize, String, Vec<String>); 2], keeps_unmatched: bool| {
        ends.sort();
        let [(a, ours, our_columns), (b, theirs, their_columns)] = ends;
        match links.iter_mut().find(|link| link.sources == [a, b]) {
            Some(link) => {
                link.keys.push([ours, theirs]);
                link.columns
                    .iter_mut()
                    .zip([our_columns, their_columns])
                    .for_each(|(all, more)| all.extend(more));
            }
            None => links.push(Link {
                sources: [a, b],
                keys: vec![[ours, theirs]],
                columns: [our_columns, their_columns],
                keeps_unmatched,
            }),
        }
    };
    let end = |side: &Value| {
        let columns = tree::columns(side)
            .into_iter()
            .filter_map(|column| Some(scope.resolve(column)?.1.name.clone()));
        Some((scope.source_of(side)?, scope.sql(side)?, columns.collect()))
    };
    let conditions = scope
        .joins
        .iter()
        .filter(|join| join["ref_type"] != "ASOF")
        .map(|join| (&join["condition"], join["join_type"] != "INNER"));
    let filter = (scope.sources.len() > 1).then_some((&scope.node["where_clause"], false));
    for (condition, keeps_unmatched) in conditions
        .chain(filter.filter(|_| scope.joins.iter().any(|join| join["ref_type"] == "CROSS")))
    {
        for equal in tree::conjuncts(condition).into_iter().filter(|part| {
            EQUAL.contains(&text(&part["type"])) && part["right"]["class"] != "CONSTANT"
        }) {
            if let Some(ends) = end(&equal["left"])
                .zip(end(&equal["right"]))
                .filter(|(a, b)| a.0 != b.0)
            {
                add(ends.into(), keeps_unmatched);
            }
        }
    }
    for join in &scope.joins {
        let Some(right) = scope
            .sources
            .iter()
            .position(|source| std::ptr::eq(source.node, &join["right"]))
        else {
            continue;
        };
        let natural = if join["ref_type"] == "NATURAL" {
            scope.columns_of(&scope.sources[right])
        } else {
            &[]
        };
        for name in items(&join["using_columns"])
            .iter()
            .map(text)
            .chain(natural.iter().map(|column| &*column.name))
        {
            if let Some(left) =
                (0..right).find(|&at| scope.column_of(&scope.sources[at], name).is_some())
            {
                add(
                    [left, right]
                        .map(|at| (at, scope.sources[at].qualified(name), vec![name.to_owned()])),
                    join["join_type"] != "INNER",
                );
            }
        }
    }
    links
}
