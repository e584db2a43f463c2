//! Copies a large table in ranges of its pages, over several connections that share one snapshot.

use std::collections::HashMap;

use dabble_core::sql::literal;
use dabble_core::{Result, threads};
use dabble_store::load::Pieces;

use super::describe::Relation;
use super::scan::Scan;
use super::session::{Session, field};
use crate::pool::Pool;

/// About 4 MB, beside which the wait for each answer is short.
const RANGE_PAGES: i64 = 512;
/// More would be impolite to a server that others use.
const MAX_HELPERS: usize = 8;

/// Plain tables without children. Before version 14, Postgres would read all of a table for each range.
const LARGE_TABLES: &str = "
    SELECT oid, pages FROM (
        SELECT oid, pg_relation_size(oid) / current_setting('block_size')::int8 AS pages FROM pg_class
        WHERE oid = ANY($1) AND relkind = 'r' AND NOT relhassubclass AND relam = 2
          AND current_setting('server_version_num')::int >= 140000
          AND has_function_privilege('pg_export_snapshot()', 'EXECUTE')
    ) tables WHERE pages > 2 * $2::int8";

pub(super) struct Ranges {
    /// Of each large table, by its id.
    pages: HashMap<u32, i64>,
    /// `None` if no table needs them, or if the server lets none in.
    helpers: Option<Pool<Session>>,
}

impl Ranges {
    /// `session` must have locked the relations.
    pub fn of(session: &Session, relations: &[&Relation], threads: usize) -> Result<Self> {
        let locked = || relations.iter().filter(|relation| relation.is_lockable);
        let ids: Vec<_> = locked().map(|relation| relation.oid).collect();
        // A server that only speaks Postgres's protocol may fail here, and is read on one connection.
        session.execute("SAVEPOINT sizes")?;
        let rows = session
            .query(LARGE_TABLES, &[&ids, &RANGE_PAGES])
            .unwrap_or_default();
        session.execute("ROLLBACK TO SAVEPOINT sizes; RELEASE SAVEPOINT sizes")?;
        let pages = rows.iter().map(|row| Ok((field(row, 0)?, field(row, 1)?)));
        let pages = pages.collect::<Result<HashMap<u32, i64>>>()?;
        let large = locked().filter(|relation| pages.contains_key(&relation.oid));
        let large: Vec<_> = large.map(|relation| relation.sql.as_str()).collect();
        if large.is_empty() || threads < 2 {
            return Ok(Self {
                pages,
                helpers: None,
            });
        }
        let exported = session.query("SELECT pg_export_snapshot()", &[])?;
        let snapshot: &str = exported.first().map_or(Ok(""), |row| field(row, 0))?;
        // Waiting for a lock could mean waiting behind someone who waits for the first session.
        let join = format!(
            "SET TRANSACTION SNAPSHOT {}; SET LOCAL max_parallel_workers_per_gather = 0; \
             LOCK TABLE {} IN ACCESS SHARE MODE NOWAIT",
            literal(snapshot),
            large.join(", ")
        );
        let helper = |_| {
            let helper = session.sibling()?;
            helper.execute(&join).ok().map(|()| helper)
        };
        let helpers = threads::map(0..threads.min(MAX_HELPERS), MAX_HELPERS, helper);
        Ok(Self {
            pages,
            helpers: Pool::of(helpers.into_iter().flatten()),
        })
    }

    pub fn split<'env>(
        &'env self,
        relation: &Relation,
        scan: &'env Scan<'_>,
        session: &Session,
        pieces: &Pieces<'_, 'env>,
    ) -> Result<()> {
        let (Some(helpers), Some(&pages)) = (&self.helpers, self.pages.get(&relation.oid)) else {
            return pieces.run(|out| scan.write(session, "", out));
        };
        // Pages that were added since hold no row of the snapshot.
        (0..pages)
            .step_by(RANGE_PAGES as usize)
            .try_for_each(|first| {
                let filter = format!(
                    " WHERE ctid >= '({first},0)' AND ctid < '({},0)'",
                    first + RANGE_PAGES
                );
                let helper = helpers.take();
                pieces.spawn(move |out| scan.write(&helper, &filter, out))
            })
    }
}
