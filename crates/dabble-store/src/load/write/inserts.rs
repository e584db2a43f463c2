//! Writes row groups at once, each in a transaction of its own. They commit in order, which keeps the rows in order.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};
use std::thread::{Scope, ScopedJoinHandle};

use dabble_core::{Error, Result};
use duckdb::Connection;

use super::batch::{Batch, Spares};
use super::columns::Schema;
use super::feed::FeedRegistration;
use super::queue::Queue;
use crate::db;
use crate::load::Job;

/// How much of a row group may wait for its writer. Only when the rest of it waits can the next one start.
const QUEUED_BYTES: usize = 48 << 20;

/// DuckDB writes a row group before its commit only in a plan for several threads, which it makes only if the order is
/// free. A feed has one thread, so its order is kept all the same.
const ANY_ORDER: &str = "SET SESSION preserve_insertion_order = false";

pub(super) struct Inserts<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    job: &'scope Job<'scope>,
    /// As SQL names it.
    table: &'scope str,
    spares: &'scope Spares,
    /// The row group that is being filled, and the rows that it has room for.
    open: Option<(Queue<Batch>, usize)>,
    running: VecDeque<ScopedJoinHandle<'scope, Result<()>>>,
    /// Gets a message when the newest row group is committed.
    last_commit: Option<Receiver<()>>,
}

impl<'scope, 'env> Inserts<'scope, 'env> {
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        job: &'scope Job<'scope>,
        table: &'scope str,
        spares: &'scope Spares,
    ) -> Self {
        Self {
            scope,
            job,
            table,
            spares,
            open: None,
            running: VecDeque::new(),
            last_commit: None,
        }
    }

    /// The table must have this `schema`.
    pub fn add(&mut self, mut batch: Batch, schema: &Schema, db: &Connection) -> Result<()> {
        // An empty batch would end its feed.
        while batch.rows > 0 {
            let (queue, room) = match self.open.take() {
                Some(open) => open,
                None => (self.start(schema, db)?, self.job.storage.group_rows()),
            };
            let mut rest = Batch::default();
            if batch.rows > room {
                rest = self.spares.take();
                batch.split_into(room, &mut rest);
            }
            let room = room - batch.rows;
            let bytes = batch.size();
            if let Err(stopped) = queue.send(batch, bytes) {
                return self.finish().and(Err(stopped));
            }
            self.open = (room > 0).then_some((queue, room));
            batch = rest;
        }
        Ok(())
    }

    /// Waits until all rows are in the table.
    pub fn finish(&mut self) -> Result<()> {
        self.open = None;
        self.wait_until_running(0)
    }

    fn wait_until_running(&mut self, most: usize) -> Result<()> {
        while self.running.len() > most
            && let Some(oldest) = self.running.pop_front()
        {
            dabble_core::threads::join(oldest)?;
        }
        Ok(())
    }

    fn start(&mut self, schema: &Schema, db: &Connection) -> Result<Queue<Batch>> {
        self.wait_until_running(self.job.writers() - 1)?;
        let db = db.try_clone().map_err(db::error)?;
        let (ours, theirs) = Queue::pair(QUEUED_BYTES);
        let feed = FeedRegistration::new(schema.clone(), theirs, self.spares.clone());
        let insert = format!(
            "{ANY_ORDER}; BEGIN; INSERT INTO {} FROM {}",
            self.table,
            feed.sql()
        );
        let (committed, commit) = mpsc::channel();
        let previous = self.last_commit.replace(commit);
        self.running.push_back(self.scope.spawn(move || {
            db.execute_batch(&insert).map_err(db::error)?;
            drop(feed);
            if previous.is_some_and(|previous| previous.recv().is_err()) {
                return Err(Error::cancelled());
            }
            db.execute_batch("COMMIT").map_err(db::error)?;
            _ = committed.send(());
            Ok(())
        }));
        Ok(ours)
    }
}
