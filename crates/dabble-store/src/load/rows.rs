//! Where a reader writes a table's rows.
//!
//! Types are guessed from the first rows and checked against all the others. When a later value proves the
//! guess wrong, the rest is only surveyed, and the table is read a second time with the right types.

use std::sync::mpsc::{Receiver, SyncSender};

use dabble_core::value::{Cell, Scalar};
use dabble_core::{Error, Result};

use super::Job;
use super::typing::{ColumnType, Evidence};
use crate::limits;

/// DuckDB takes this many rows at a time.
const BATCH_ROWS: usize = 2048;
const BATCH_CELLS: usize = 1 << 18;
const BATCH_BYTES: usize = 4 << 20;
/// Batches that the guess is made from.
const SAMPLE_BATCHES: usize = 8;

pub struct RowWriter<'a> {
    job: &'a Job<'a>,
    label: &'a str,
    columns: Vec<ColumnState>,
    batch: Batch,
    rows: u64,
    stage: Stage,
    recycled: Receiver<Batch>,
}

pub(super) struct ColumnState {
    pub name: String,
    pub declared: Option<ColumnType>,
    pub evidence: Evidence,
    /// Values whose invalid UTF-8 was replaced.
    pub repaired: u64,
}

enum Stage {
    Sampling(Vec<Batch>, SyncSender<Message>),
    Guessed(Schema, SyncSender<Message>),
    Known(SyncSender<Message>),
    GuessFailed,
}

/// The columns' names in the source, and their types.
pub(super) type Schema = Vec<(String, ColumnType)>;

pub(super) enum Message {
    Schema(Schema),
    Rows(Batch),
}

/// Rows by column. A column's slots may stop short; the rest are NULL.
#[derive(Default)]
pub(super) struct Batch {
    pub rows: usize,
    pub columns: Vec<Vec<Slot>>,
    pub items: Vec<Slot>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Null,
    Text(Span),
    Blob(Span),
    Value(Scalar),
    Spelled(Scalar, Span),
    List { items: Span, spelling: Span },
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn of<T>(self, all: &[T]) -> &[T] {
        &all[self.start as usize..self.end as usize]
    }
}

impl<'a> RowWriter<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        label: &'a str,
        types_known: bool,
        sender: SyncSender<Message>,
        recycled: Receiver<Batch>,
    ) -> Self {
        let stage = if types_known {
            Stage::Known(sender)
        } else {
            Stage::Sampling(Vec::new(), sender)
        };
        Self {
            job,
            label,
            columns: Vec::new(),
            batch: Batch::default(),
            rows: 0,
            stage,
            recycled,
        }
    }

    /// Adds a column, at any time, and returns its index.
    pub fn column(&mut self, name: &str, declared: Option<ColumnType>) -> usize {
        self.columns.push(ColumnState {
            name: name.to_owned(),
            declared,
            evidence: Evidence::default(),
            repaired: 0,
        });
        self.columns.len() - 1
    }

    /// Whether the current row has a value for the column yet.
    pub fn is_set(&self, column: usize) -> bool {
        self.batch
            .columns
            .get(column)
            .is_some_and(|slots| slots.len() > self.batch.rows)
    }

    /// Sets a column of the current row, at most once. Columns that are not set are NULL.
    #[inline]
    pub fn set(&mut self, column: usize, cell: Cell<'_>) {
        self.columns[column].evidence.add(cell);
        let slot = self.batch.store(cell);
        self.batch.put(column, slot);
    }

    /// Sets text that should be UTF-8, replacing and counting what is not.
    #[inline]
    pub fn set_lossy(&mut self, column: usize, bytes: &[u8]) {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => self.set(column, Cell::Text(text)),
            Err(_) => {
                self.count_repair(column);
                self.set(column, Cell::Text(&String::from_utf8_lossy(bytes)));
            }
        }
    }

    pub fn count_repair(&mut self, column: usize) {
        self.columns[column].repaired += 1;
    }

    pub fn set_list(&mut self, column: usize, items: &[Cell<'_>], spelling: &str) {
        let evidence = self.columns[column].evidence.add_list();
        let start = self.batch.items.len() as u32;
        for item in items {
            evidence.add(*item);
            let slot = self.batch.store(*item);
            self.batch.items.push(slot);
        }
        let items = Span {
            start,
            end: self.batch.items.len() as u32,
        };
        let spelling = self.batch.push_bytes(spelling.as_bytes());
        self.batch.put(column, Slot::List { items, spelling });
    }

    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        self.batch.rows += 1;
        let batch = &self.batch;
        if batch.rows == BATCH_ROWS
            || batch.bytes.len() > BATCH_BYTES
            || batch.rows * self.columns.len() + batch.items.len() > BATCH_CELLS
        {
            self.flush(false)?;
        }
        Ok(())
    }

    /// Returns the columns, and the number of rows unless a wrong guess of types stopped the writing.
    pub(super) fn finish(mut self) -> Result<(Vec<ColumnState>, Option<u64>)> {
        self.flush(true)?;
        Ok((
            self.columns,
            (!matches!(self.stage, Stage::GuessFailed)).then_some(self.rows),
        ))
    }

    fn flush(&mut self, last: bool) -> Result<()> {
        if self.batch.bytes.len() > 3 * limits::VALUE_BYTES {
            return Err(limits::too_large("a row"));
        }
        self.job.make_room_for_bytes(self.batch.bytes.len())?;
        self.rows += self.batch.rows as u64;
        self.job.report(
            self.label,
            self.batch.rows as u64,
            self.batch.bytes.len() as u64,
        )?;
        let mut next = self.recycled.try_recv().unwrap_or_default();
        next.clear();
        let batch = std::mem::replace(&mut self.batch, next);
        // A failed send means that DuckDB gave up; its error is the one reported.
        let send = |sender: &SyncSender<Message>, message| {
            sender.send(message).map_err(|_| Error::cancelled())
        };
        self.stage = match std::mem::replace(&mut self.stage, Stage::GuessFailed) {
            Stage::Sampling(mut sample, sender) => {
                sample.push(batch);
                if (sample.len() < SAMPLE_BATCHES || self.columns.is_empty()) && !last {
                    Stage::Sampling(sample, sender)
                } else {
                    let types = schema_of(&self.columns);
                    send(&sender, Message::Schema(types.clone()))?;
                    sample
                        .into_iter()
                        .try_for_each(|batch| send(&sender, Message::Rows(batch)))?;
                    Stage::Guessed(types, sender)
                }
            }
            Stage::Guessed(types, sender) if types == schema_of(&self.columns) => {
                send(&sender, Message::Rows(batch))?;
                Stage::Guessed(types, sender)
            }
            Stage::Known(sender) => {
                send(&sender, Message::Rows(batch))?;
                Stage::Known(sender)
            }
            Stage::Guessed(..) | Stage::GuessFailed => Stage::GuessFailed,
        };
        Ok(())
    }
}

pub(super) fn schema_of(columns: &[ColumnState]) -> Schema {
    columns
        .iter()
        .map(|column| {
            (
                column.name.clone(),
                column.evidence.decide(column.declared.as_ref()),
            )
        })
        .collect()
}

impl Batch {
    #[inline]
    fn store(&mut self, cell: Cell<'_>) -> Slot {
        match cell {
            Cell::Null => Slot::Null,
            Cell::Blank(text) | Cell::Text(text) | Cell::Json(text) => {
                Slot::Text(self.push_bytes(text.as_bytes()))
            }
            Cell::Blob(bytes) => Slot::Blob(self.push_bytes(bytes)),
            Cell::Value(scalar) => Slot::Value(scalar),
            Cell::Spelled(scalar, text) => Slot::Spelled(scalar, self.push_bytes(text.as_bytes())),
        }
    }

    #[inline]
    fn push_bytes(&mut self, bytes: &[u8]) -> Span {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        Span {
            start,
            end: self.bytes.len() as u32,
        }
    }

    #[inline]
    fn put(&mut self, column: usize, slot: Slot) {
        if self.columns.len() <= column {
            self.columns.resize_with(column + 1, Vec::new);
        }
        let slots = &mut self.columns[column];
        if slots.len() != self.rows {
            slots.resize(self.rows, Slot::Null);
        }
        slots.push(slot);
    }

    fn clear(&mut self) {
        self.rows = 0;
        self.columns.iter_mut().for_each(Vec::clear);
        self.items.clear();
        self.bytes.clear();
        self.bytes.shrink_to(2 * BATCH_BYTES);
    }
}
