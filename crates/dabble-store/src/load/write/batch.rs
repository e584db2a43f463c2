//! Rows on their way from a reader to DuckDB, before their types are settled.

use std::sync::{Arc, Mutex};

use dabble_core::value::{Cell, Scalar};

use super::lock;

/// DuckDB takes this many rows at a time.
const MAX_ROWS: usize = 2048;
const MAX_CELLS: usize = 1 << 18;
const MAX_BYTES: usize = 4 << 20;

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

impl Batch {
    #[inline(always)]
    pub fn set(&mut self, column: usize, cell: Cell<'_>) {
        let slot = self.store(cell);
        self.put(column, slot);
    }

    pub fn set_list(&mut self, column: usize, items: &[Cell<'_>], spelling: &str) {
        let start = self.items.len() as u32;
        for item in items {
            let slot = self.store(*item);
            self.items.push(slot);
        }
        let items = Span {
            start,
            end: self.items.len() as u32,
        };
        let spelling = self.push_bytes(spelling.as_bytes());
        self.put(column, Slot::List { items, spelling });
    }

    #[inline]
    pub fn is_full(&self, columns: usize) -> bool {
        self.rows == MAX_ROWS
            || self.bytes.len() > MAX_BYTES
            || self.rows * columns + self.items.len() > MAX_CELLS
    }

    /// The memory that its rows take.
    pub fn size(&self) -> usize {
        let slots = self.items.len() + self.columns.iter().map(Vec::len).sum::<usize>();
        slots * size_of::<Slot>() + self.bytes.len()
    }

    /// Moves each column to the index that `places` gives it.
    pub fn arrange(&mut self, places: &[usize]) {
        if places.iter().copied().eq(0..places.len()) {
            return;
        }
        let width = places.iter().max().map_or(0, |last| last + 1);
        let own = std::mem::replace(&mut self.columns, vec![Vec::new(); width]);
        for (slots, place) in own.into_iter().zip(places) {
            self.columns[*place] = slots;
        }
    }

    /// Keeps the first `rows`, and moves the rest into the empty batch `rest`.
    pub fn split_into(&mut self, rows: usize, rest: &mut Self) {
        rest.rows = self.rows - rows;
        self.rows = rows;
        rest.columns.resize_with(self.columns.len(), Vec::new);
        for (slots, moved) in self.columns.iter_mut().zip(&mut rest.columns) {
            moved.extend(slots.drain(rows.min(slots.len())..));
        }
        rest.items.clone_from(&self.items);
        rest.bytes.clone_from(&self.bytes);
    }

    #[inline(always)]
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

    #[inline(always)]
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
}

/// Batches that were written. Using their memory again spares the page faults of new memory.
#[derive(Default, Clone)]
pub(super) struct Spares(Arc<Mutex<Vec<Batch>>>);

impl Spares {
    pub fn take(&self) -> Batch {
        lock(&self.0).pop().unwrap_or_default()
    }

    pub fn give(&self, mut batch: Batch) {
        // In a sparse table, every column of every batch would grow to its greatest length.
        if batch.columns.iter().map(Vec::capacity).sum::<usize>() > 2 * MAX_CELLS {
            return;
        }
        batch.rows = 0;
        batch.columns.iter_mut().for_each(Vec::clear);
        batch.items.clear();
        batch.bytes.clear();
        batch.bytes.shrink_to(2 * MAX_BYTES);
        lock(&self.0).push(batch);
    }
}
