//! A query that a tool ran for the planner: shared by `run_sql` and the other tools that return rows.

use std::fmt;
use std::time::Instant;

use dabble_catalog::{Checked, Tie};
use dabble_core::text::mentions;
use dabble_core::{CancellationToken, Result, sql};
use dabble_sandbox::{Rows, StoredResult};

use crate::{Context, Turn, remote};

#[derive(Clone)]
pub struct Query {
    pub sql: String,
    /// The remote source that ran it. Its rows are then always saved.
    pub on: Option<String>,
    pub save_as: Option<String>,
    /// The first rows.
    pub rows: Rows,
    pub warnings: Vec<String>,
    /// The tie at its LIMIT, which is among the warnings.
    pub(crate) tie: Option<Tie>,
    /// All the rows.
    pub result: StoredResult,
}

impl Query {
    pub fn run(context: &Context, sql: &str, save_as: Option<&str>, turn: &Turn) -> Result<Self> {
        let sandbox = context.sandbox().clone();
        let catalog = context.catalog(&turn.cancel);
        let sql = catalog.with_stored_names(sql.trim())?;
        let save_as = save_as.map(str::to_lowercase);
        // The checks are skipped if `save_as` overwrites a table that the query read: they would see the new rows.
        let replaces_its_input = save_as.as_ref().is_some_and(|name| {
            let table = context.table(name, &turn.cancel);
            mentions(&sql, name) && table.is_ok_and(|table| table.name.eq_ignore_ascii_case(name))
        });
        let started = Instant::now();
        let (result, rows) = match &save_as {
            Some(name) => {
                sandbox.save(name, &sql, &turn.cancel)?;
                sandbox.store_table(name, &turn.cancel)?
            }
            None => sandbox.run_and_store(&sql, &turn.cancel)?,
        };
        let Checked { warnings, tie } = if replaces_its_input {
            Checked {
                warnings: catalog.standing_warnings(&sql),
                tie: None,
            }
        } else {
            catalog.check(&sql, &rows, started.elapsed())
        };
        Ok(Self {
            sql,
            on: None,
            save_as,
            rows,
            warnings,
            tie,
            result,
        })
    }

    /// A query that has been run, and whose checks found nothing or were not made.
    pub fn of_result(sql: &str, (result, rows): (StoredResult, Rows)) -> Self {
        Self {
            sql: sql.to_owned(),
            on: None,
            save_as: None,
            rows,
            warnings: Vec::new(),
            tie: None,
            result,
        }
    }

    /// Shows a scratch table that a tool has just made.
    pub fn of_table(context: &Context, name: &str, turn: &Turn) -> Result<Self> {
        let stored = context.sandbox().store_table(name, &turn.cancel)?;
        Ok(Self::of_result(
            &format!("SELECT * FROM {}", sql::name(name)),
            stored,
        ))
    }

    /// Has a remote source run the query. With no `save_as`, the rows land in `remote_1`, `remote_2` and so on.
    pub fn run_on(
        context: &Context,
        on: &str,
        sql: &str,
        save_as: Option<&str>,
        turn: &Turn,
    ) -> Result<Self> {
        let sandbox = context.sandbox().clone();
        let sql = sql.trim().to_owned();
        let name = save_as.map_or_else(|| sandbox.unused_name("remote"), str::to_lowercase);
        let mut warnings = sandbox.save_remote(&name, on, &sql, &turn.cancel)?;
        let (result, rows) = sandbox.store_table(&name, &turn.cancel)?;
        warnings.extend(remote::check(context, on, &sql, &rows, &turn.cancel).unwrap_or_default());
        Ok(Self {
            sql,
            on: Some(on.to_owned()),
            save_as: Some(name),
            rows,
            warnings,
            tie: None,
            result,
        })
    }

    /// Fails if they do not fit in memory.
    pub fn all_rows(&self, cancel: &CancellationToken) -> Result<Rows> {
        if self.rows.is_cut() {
            self.result
                .sandbox()
                .query(&self.result.select(), None, cancel)
        } else {
            Ok(self.rows.clone())
        }
    }

    /// The last query, and then the earlier ones whose scratch tables it builds on.
    pub(crate) fn dependencies<'a>(queries: &[&'a Self]) -> Vec<&'a Self> {
        let mut needed = Vec::from_iter(queries.last().copied());
        for query in queries.iter().rev().skip(1) {
            let is_read = |name: &String| {
                needed[1..]
                    .iter()
                    .all(|later| later.save_as != query.save_as)
                    && needed.iter().any(|later| mentions(&later.sql, name))
            };
            if query.save_as.as_ref().is_some_and(is_read) {
                needed.push(query);
            }
        }
        needed
    }

    /// The warnings on the last query and on its dependencies.
    pub(crate) fn warnings_with_dependencies(queries: &[&Self]) -> Vec<String> {
        let needed = Self::dependencies(queries);
        let Some((last, earlier)) = needed.split_first() else {
            return Vec::new();
        };
        let mut warnings = last.warnings.clone();
        for query in earlier {
            let name = query.save_as.as_deref().unwrap_or_default();
            let own = query
                .warnings
                .iter()
                .filter(|warning| !last.warnings.contains(warning));
            warnings.extend(own.map(|warning| format!("in {name}: {warning}")));
        }
        warnings
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Query").field(&self.sql).finish()
    }
}
