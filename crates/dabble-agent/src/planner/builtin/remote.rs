//! Plans a question on samples of remote tables, and then has their servers give what the plan needs.

use std::cell::RefCell;

use dabble_builtin::{Data, Decline, Earlier, Plan, Statement};
use dabble_core::text::{mentions, some_of, thousands};
use dabble_core::{CancellationToken, ErrorKind, Result, Table};
use serde_json::json;

use super::{Attempt, Planned, Stop};
use crate::Context;
use crate::remote::{self, Pushdown, SAMPLE_ROWS, Sampled};
use crate::tools::RunSql;

/// The most rows that are fetched for one question, from one table or one query.
const MOST_ROWS: u64 = 1_000_000;

/// Starts the names of the scratch tables that hold them.
const FETCHED: &str = "fetched_";

/// A query for a server, whose result becomes a scratch table.
#[derive(Clone)]
pub(super) struct Fetch {
    on: String,
    sql: String,
    save_as: String,
}

/// Servers are left alone if the local tables answer a question whose words touch no remote one.
pub(super) fn plan(
    context: &Context,
    question: &str,
    earlier: &[Earlier<'_>],
    cancel: &CancellationToken,
) -> Result<Result<Planned, Decline>> {
    let local = plan_locally(context, question, earlier, cancel)?.map(Planned::local);
    let is_touched = !context
        .catalog(cancel)
        .relevant_remote_tables(question, 1)
        .is_empty();
    Ok(match local {
        Some(local) if !is_touched => Ok(local),
        _ => plan_on_samples(context, question, earlier, cancel)?
            .or_else(|decline| local.ok_or(decline)),
    })
}

pub(super) fn reads_a_fetch(sql: &str) -> bool {
    sql.contains(&format!(" {FETCHED}"))
}

/// What was fetched for one question is no table for another, as it may be filtered or cut short.
fn plan_locally(
    context: &Context,
    question: &str,
    earlier: &[Earlier<'_>],
    cancel: &CancellationToken,
) -> Result<Option<Plan>> {
    let scratch = context.sandbox().scratch_tables(cancel)?;
    if context.dataset().tables().is_empty()
        && scratch.iter().all(|table| table.name.starts_with(FETCHED))
    {
        return Ok(None);
    }
    let plan = dabble_builtin::plan(question, earlier, context.for_builtin(cancel))?;
    Ok(plan.ok().filter(|plan| match plan {
        // Such a list would lack the remote tables.
        Plan::Query(statement) if statement.sql.contains("information_schema.tables") => false,
        _ => {
            plan.statement()
                .is_none_or(|statement| !reads_a_fetch(&statement.sql))
                && plan.table().is_none_or(|table| !table.starts_with(FETCHED))
        }
    }))
}

fn plan_on_samples(
    context: &Context,
    question: &str,
    earlier: &[Earlier<'_>],
    cancel: &CancellationToken,
) -> Result<Result<Planned, Decline>> {
    let said: Vec<_> = earlier
        .iter()
        .map(|one| one.question)
        .chain([question])
        .collect();
    let tables = remote::by_relevance(&context.catalog(cancel), context.dataset(), &said.join(" "));
    let sampled = Sampled::of(context, &tables, cancel)?;
    if sampled.sandbox.dataset().tables().is_empty() {
        return Ok(Err(Decline::because(
            "the tables are remote, and it has no sample of any",
        )));
    }
    let data = Data {
        catalog: sampled.catalog(cancel),
        sandbox: &sampled.sandbox,
        ..context.for_builtin(cancel)
    };
    let mut plan = match dabble_builtin::plan(question, earlier, data)? {
        Ok(plan) => plan,
        Err(mut decline) => {
            if sampled.has_gaps
                || sampled
                    .samples
                    .iter()
                    .any(|sample| sampled.is_partial(&sample.name))
            {
                decline.reason += " (of remote tables, it sees only a sample)";
            }
            return Ok(Err(decline));
        }
    };
    if plan
        .table()
        .is_some_and(|table| context.dataset().remote_table(table).is_some())
    {
        return Ok(Err(Decline::because(
            "it trains no model on a remote table, and matches none of its rows",
        )));
    }
    let fetches = plan.statement_mut().map_or(Ok(Vec::new()), |statement| {
        fetches_for(statement, context, &sampled, cancel)
    })?;
    Ok(Ok(Planned { fetches, plan }))
}

/// What the statement needs from servers. It is changed to read that.
fn fetches_for(
    statement: &mut Statement,
    context: &Context,
    sampled: &Sampled,
    cancel: &CancellationToken,
) -> Result<Vec<Fetch>> {
    let sandbox = context.sandbox();
    let read = RefCell::new(Vec::<&Table>::new());
    let note = |name: &str| {
        read.borrow_mut()
            .extend(sampled.sandbox.dataset().table(name));
        Ok(None)
    };
    sandbox.rename_tables(&statement.sql, note, cancel)?;
    let mut read = read.into_inner();
    read.sort_by_key(|table| &table.name);
    read.dedup_by_key(|table| &table.name);

    let tree = sandbox.parse(&statement.sql, cancel)?;
    let large: Vec<_> = read
        .iter()
        .map(|table| &table.name)
        .filter(|name| sampled.is_partial(name))
        .collect();
    if !large.is_empty() {
        statement.warnings.push(format!(
            "the figures are of all rows, but the question was read against only the first {} of {}",
            thousands(SAMPLE_ROWS),
            some_of(&large, 3)
        ));
        let save_as = sandbox.unused_name(&format!("{FETCHED}rows"));
        if let Some(Pushdown { sql, rest }) =
            Pushdown::of(&tree, &read, context.dataset(), &save_as)
        {
            statement.sql = sandbox.unparse(&rest, cancel)?;
            let sql = format!("{sql}\nLIMIT {}", MOST_ROWS + 1);
            return Ok(vec![Fetch {
                on: read[0].name.clone(),
                sql,
                save_as,
            }]);
        }
    }

    let copy = |table: &Table| {
        let is_read = |column: &&dabble_core::Column| {
            mentions(&statement.sql, &column.name)
                || tree.may_read_column(&column.name)
                || column.name == table.columns[0].name
        };
        Fetch {
            on: table.name.clone(),
            sql: remote::select(
                context.dataset(),
                table,
                table.columns.iter().filter(is_read),
                MOST_ROWS + 1,
            ),
            save_as: sandbox.unused_name(&format!("{FETCHED}{}", table.name.to_lowercase())),
        }
    };
    let fetches: Vec<_> = read
        .iter()
        .filter_map(|table| context.dataset().remote_table(&table.name))
        .map(copy)
        .collect();
    let saved_as = |name: &str| {
        let fetch = fetches
            .iter()
            .find(|fetch| fetch.on.eq_ignore_ascii_case(name));
        Ok(fetch.map(|fetch| fetch.save_as.as_str()))
    };
    statement.sql = sandbox.rename_tables(&statement.sql, saved_as, cancel)?;
    Ok(fetches)
}

impl Attempt<'_> {
    pub(super) fn fetch(&self, Fetch { on, sql, save_as }: &Fetch) -> Result<(), Stop> {
        let decline = |reason: String| Err(Stop::Decline(Decline::because(reason)));
        let step = match self.call::<RunSql>(json!({"sql": sql, "on": on, "save_as": save_as})) {
            Err(Stop::Failed(error))
                if matches!(error.kind, ErrorKind::Sql | ErrorKind::Refused) =>
            {
                return decline(format!(
                    "the server does not take its query ({})",
                    error.message
                ));
            }
            called => called?.0,
        };
        match self.steps[step as usize - 1].query() {
            Some(query) if query.rows.total > MOST_ROWS => decline(format!(
                "it would need over {} rows of the remote table {on}",
                thousands(MOST_ROWS)
            )),
            _ => Ok(()),
        }
    }
}
