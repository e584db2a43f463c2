//! Joins with remote tables. They are found on samples, but a sample of a parent lacks most of its keys, so its server is
//! asked for those.

use std::time::{Duration, Instant};

use dabble_catalog::{Cardinality, Join, Joins};
use dabble_core::sql::{ident, literal, name};
use dabble_core::words::split_name;
use dabble_core::{CancellationToken, Column, Result, Table};
use dabble_sandbox::as_text;

use super::{Sampled, engine_and_name, quoted};
use crate::Context;

/// How many of a child's keys are looked for on the server, and for how long in all.
const KEYS: usize = 200;
const TIME: Duration = Duration::from_secs(10);
/// With fewer of them there, only a declared key is a join.
const LEAST_MATCH: f64 = 0.8;

/// A column that may refer to a sampled table.
struct Candidate<'a> {
    child: &'a Table,
    column: &'a Column,
    parent: &'a Table,
    key: &'a Column,
    is_declared: bool,
}

/// `named` are as `find_joins` takes them.
pub(crate) fn joins(
    context: &Context,
    named: &[String],
    cancel: &CancellationToken,
) -> Result<Joins> {
    let dataset = context.dataset();
    let mut remote: Vec<_> = dataset.remote_tables().iter().collect();
    let is_named = |table: &Table| {
        named
            .iter()
            .any(|name| name.trim().eq_ignore_ascii_case(&table.name))
    };
    remote.sort_by_key(|table| !is_named(table));
    let sampled = Sampled::of(context, &remote, cancel)?;
    let is_unsampled = |table: &&&Table| {
        sampled
            .samples
            .iter()
            .all(|sample| sample.name != table.name)
    };
    if let Some(table) = remote
        .iter()
        .filter(is_unsampled)
        .find(|table| is_named(table))
    {
        return Err(dabble_core::Error::new(format!(
            "there is no sample of the remote table {}",
            table.name
        ))
        .hint("inspect_data shows its declared keys."));
    }

    let mut found = sampled.catalog(cancel).joins(named)?;
    found.complete &= !sampled.has_gaps;
    found
        .joins
        .retain(|join| !sampled.is_partial(&join.right_table) || join.right_columns.len() > 1);
    for join in &mut found.joins {
        join.sampled |= sampled.is_partial(&join.left_table);
        join.match_rate = join
            .match_rate
            .filter(|_| !sampled.is_partial(&join.right_table));
    }
    let ends = Instant::now() + TIME;
    for candidate in candidates(&sampled) {
        let named_ends =
            usize::from(is_named(candidate.child)) + usize::from(is_named(candidate.parent));
        if named_ends < named.len().min(2) {
            continue;
        } else if Instant::now() > ends {
            found.complete = false;
            break;
        }
        found
            .joins
            .extend(candidate.measure(context, &sampled, cancel));
    }
    Ok(found)
}

fn candidates(sampled: &Sampled) -> Vec<Candidate<'_>> {
    let mut candidates = Vec::new();
    for parent in sampled
        .samples
        .iter()
        .filter(|sample| sampled.is_partial(&sample.name))
    {
        for child in sampled.sandbox.dataset().tables() {
            for column in &child.columns {
                let declared = child
                    .foreign_keys
                    .iter()
                    .find(|key| key.columns == [column.name.as_str()]);
                let key = match declared {
                    Some(key) if key.table == parent.name => {
                        key.references.first().and_then(|name| parent.column(name))
                    }
                    None if child.name != parent.name => key_named_by(column, parent),
                    _ => None,
                };
                candidates.extend(key.map(|key| Candidate {
                    child,
                    column,
                    parent,
                    key,
                    is_declared: declared.is_some(),
                }));
            }
        }
    }
    candidates
}

/// The parent's key, which is its first column unless it declares one, if `column` is named after it.
fn key_named_by<'a>(column: &Column, parent: &'a Table) -> Option<&'a Column> {
    let key = match &parent.primary_key[..] {
        [] => parent.columns.first()?,
        [name] => parent.column(name)?,
        _ => return None,
    };
    let letters = |name: &str| split_name(name).concat().to_lowercase();
    let own = letters(&column.name);
    let key_letters = letters(&key.name);
    let noun = split_name(&parent.name).pop()?.to_lowercase();
    let is_named = match own.strip_suffix(&key_letters)? {
        "" => key_letters != "id",
        before => {
            before.ends_with(noun.trim_end_matches("ies").trim_end_matches('s'))
                || noun.starts_with(before.trim_end_matches('y'))
        }
    };
    (is_named && column.is_text() == key.is_text()).then_some(key)
}

impl Candidate<'_> {
    fn measure(
        &self,
        context: &Context,
        sampled: &Sampled,
        cancel: &CancellationToken,
    ) -> Option<Join> {
        let (engine, on_server) = engine_and_name(context.dataset(), self.parent);
        let distinct = format!(
            "SELECT v FROM (SELECT DISTINCT {} AS v FROM {}) WHERE v IS NOT NULL ORDER BY hash(v) LIMIT {KEYS}",
            ident(&self.column.name),
            ident(&self.child.name)
        );
        let rows = sampled.sandbox.query(&distinct, None, cancel).ok()?.rows;
        let spelled = |cell: &serde_json::Value| {
            if cell.is_number() {
                Some(cell.to_string())
            } else {
                Some(literal(&as_text(cell)?))
            }
        };
        let values: Vec<_> = rows.iter().filter_map(|row| spelled(&row[0])).collect();
        let key = quoted(engine, &self.key.name);
        let sql = format!(
            "SELECT count(*) AS n, count(DISTINCT {key}) AS d FROM {on_server} WHERE {key} IN ({})",
            values.join(", ")
        );
        let counts = sampled
            .counts(context, &self.parent.name, &sql, cancel)
            .unwrap_or_default();
        let match_rate = counts.get(1).map(|keys| *keys as f64 / values.len() as f64);
        let repeats = counts.first() > counts.get(1);
        (self.is_declared || (!repeats && match_rate.is_some_and(|rate| rate >= LEAST_MATCH)))
            .then(|| self.join(match_rate, values.len()))
    }

    fn join(&self, match_rate: Option<f64>, keys: usize) -> Join {
        let Self {
            child,
            column,
            parent,
            key,
            is_declared,
        } = *self;
        let right_alias = (child.name == parent.name).then(|| "parent".to_owned());
        let right_name = right_alias.as_ref().unwrap_or(&parent.name);
        Join {
            left: format!("{}.{}", child.name, column.name),
            right: format!("{}.{}", parent.name, key.name),
            left_table: child.name.clone(),
            left_columns: vec![column.name.clone()],
            right_table: parent.name.clone(),
            right_columns: vec![key.name.clone()],
            on: format!(
                "{}.{} = {}.{}",
                name(&child.name),
                name(&column.name),
                name(right_name),
                name(&key.name)
            ),
            right_alias,
            match_rate,
            rows: Some(keys as u64),
            cardinality: Cardinality::ManyToOne,
            declared: is_declared,
            evidence: if is_declared {
                "declared"
            } else {
                "named after it, and its server has the keys"
            }
            .to_owned(),
            sampled: true,
        }
    }
}
