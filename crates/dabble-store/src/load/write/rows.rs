//! Where a reader writes the rows of one piece of a table.

use dabble_core::Result;
use dabble_core::value::Cell;

use super::batch::{Batch, Spares};
use super::columns::Seen;
use crate::limits;
use crate::load::{ColumnType, Job};

pub struct RowWriter<'a> {
    job: &'a Job<'a>,
    label: &'a str,
    spares: &'a Spares,
    send: &'a (dyn Fn(Rows) -> Result<()> + Sync),
    /// How many columns it has, sent ones included.
    width: usize,
    next: Rows,
}

/// A batch, with what it adds to the knowledge of its piece's columns.
#[derive(Default)]
pub(super) struct Rows {
    pub batch: Batch,
    /// The names and declared types of the columns that were added since the last batch.
    pub added: Vec<(String, Option<ColumnType>)>,
    /// What the values of this batch show, by column.
    pub seen: Vec<Seen>,
}

impl<'a> RowWriter<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        label: &'a str,
        spares: &'a Spares,
        send: &'a (dyn Fn(Rows) -> Result<()> + Sync),
    ) -> Self {
        Self {
            job,
            label,
            spares,
            send,
            width: 0,
            next: Rows {
                batch: spares.take(),
                ..Rows::default()
            },
        }
    }

    /// Adds a column, at any time, and returns its index. The columns of a table's pieces are matched by name.
    pub fn column(&mut self, name: &str, declared: Option<ColumnType>) -> usize {
        self.next.added.push((name.to_owned(), declared));
        self.next.seen.push(Seen::default());
        self.width += 1;
        self.width - 1
    }

    /// Whether the current row has a value for the column yet.
    pub fn is_set(&self, column: usize) -> bool {
        let batch = &self.next.batch;
        batch
            .columns
            .get(column)
            .is_some_and(|slots| slots.len() > batch.rows)
    }

    /// Sets a column of the current row, at most once. Columns that are not set are NULL.
    ///
    /// This, and what makes the cell, is always inlined. A cell that passes through memory is written in small parts and
    /// read in large ones, which stalls the processor for longer than decoding it took.
    #[inline(always)]
    pub fn set(&mut self, column: usize, cell: Cell<'_>) {
        self.next.seen[column].evidence.add(cell);
        self.next.batch.set(column, cell);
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
        self.next.seen[column].repaired += 1;
    }

    pub fn set_list(&mut self, column: usize, items: &[Cell<'_>], spelling: &str) {
        let evidence = self.next.seen[column].evidence.add_list();
        items.iter().for_each(|item| evidence.add(*item));
        self.next.batch.set_list(column, items, spelling);
    }

    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        self.next.batch.rows += 1;
        if !self.next.batch.is_full(self.width) {
            return Ok(());
        }
        let empty = Rows {
            batch: self.spares.take(),
            added: Vec::new(),
            seen: vec![Seen::default(); self.width],
        };
        let full = std::mem::replace(&mut self.next, empty);
        self.pass_on(full)
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let last = std::mem::take(&mut self.next);
        self.pass_on(last)
    }

    fn pass_on(&self, rows: Rows) -> Result<()> {
        let bytes = rows.batch.bytes.len();
        if bytes > 3 * limits::VALUE_BYTES {
            return Err(limits::too_large("a row"));
        }
        self.job.make_room_for_bytes(bytes)?;
        self.job
            .report(self.label, rows.batch.rows as u64, bytes as u64)?;
        (self.send)(rows)
    }
}
