//! Decodes the pieces of a table at once, and hands their rows on in order.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::thread::Scope;

use dabble_core::{Error, Result};

use super::batch::Spares;
use super::queue::Queue;
use super::rows::{RowWriter, Rows};
use crate::load::Job;

/// The size of source that makes a good piece: worth a thread, and small enough to stay in a core's cache.
pub const PIECE_BYTES: usize = 1 << 20;
/// How far a piece may run ahead of those before it.
const QUEUED_BYTES: usize = 16 << 20;

/// What a reader learns from a piece, apart from its rows.
pub trait Merge: Default + Send {
    /// Adds what the next piece showed.
    fn merge(&mut self, later: Self);
}

impl Merge for () {
    fn merge(&mut self, (): Self) {}
}

pub(super) enum Message<T> {
    Rows(Rows),
    End(Result<T>),
    /// The name of the table's one column, if it has no other.
    Placeholder(String),
}

/// Takes a table's pieces, in the order of their rows. A failure is reported after those of earlier pieces.
pub struct Pieces<'scope, 'env, T = ()> {
    scope: &'scope Scope<'scope, 'env>,
    context: Context<'env>,
    order: Order<T>,
}

/// Its bound is what limits the number of threads.
type Order<T> = SyncSender<Queue<Message<T>>>;

#[derive(Clone)]
pub(super) struct Context<'a> {
    pub job: &'a Job<'a>,
    pub label: Arc<str>,
    pub spares: Spares,
}

impl<'env, T: Merge + 'env> Pieces<'_, 'env, T> {
    /// Returns when all of them are decoded.
    pub(super) fn make(
        context: Context<'env>,
        order: Order<T>,
        split: impl FnOnce(&Pieces<'_, 'env, T>) -> Result<()>,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            split(&Pieces {
                scope,
                context,
                order,
            })
        })
    }

    /// Has `decode` write the next rows on a thread of its own. Waits while all cores are busy.
    pub fn spawn(
        &self,
        decode: impl FnOnce(&mut RowWriter<'_>) -> Result<T> + Send + 'env,
    ) -> Result<()> {
        let queue = self.next_queue()?;
        let context = self.context.clone();
        self.scope.spawn(move || context.run(decode, &queue));
        Ok(())
    }

    /// The same on this thread, for a source that can only be read from start to end.
    pub fn run(&self, decode: impl FnOnce(&mut RowWriter<'_>) -> Result<T>) -> Result<()> {
        self.context.run(decode, &self.next_queue()?)
    }

    /// Gives the table a column of NULL, if none of the pieces so far had a column.
    pub fn add_placeholder(&self, name: &str) -> Result<()> {
        self.next_queue()?
            .send(Message::Placeholder(name.to_owned()), 0)
    }

    fn next_queue(&self) -> Result<Queue<Message<T>>> {
        let (ours, theirs) = Queue::pair(QUEUED_BYTES);
        self.order.send(theirs).map_err(|_| Error::cancelled())?;
        Ok(ours)
    }
}

impl Context<'_> {
    /// An error goes down the queue, and the one that is returned only says to stop.
    fn run<T: Send>(
        &self,
        decode: impl FnOnce(&mut RowWriter<'_>) -> Result<T>,
        queue: &Queue<Message<T>>,
    ) -> Result<()> {
        let send = |rows: Rows| {
            let bytes = rows.batch.size();
            queue.send(Message::Rows(rows), bytes)
        };
        let mut writer = RowWriter::new(self.job, &self.label, &self.spares, &send);
        let found = decode(&mut writer).and_then(|found| writer.finish().map(|()| found));
        let outcome = found.as_ref().map(|_| ()).map_err(|_| Error::cancelled());
        queue.send(Message::End(found), 0).and(outcome)
    }
}
