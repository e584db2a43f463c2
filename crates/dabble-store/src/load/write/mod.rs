//! Writes the rows that a reader decodes into a table, on all cores and in their order.
//!
//! ```text
//! reader ──▶ pieces ──▶ a RowWriter each ──batches──▶ TableWriter ──▶ Inserts ──▶ a feed each ──▶ DuckDB
//!            (one thread for each piece)              (in order)      (one thread for each row group)
//! ```

mod batch;
mod columns;
pub(super) mod feed;
mod inserts;
mod pieces;
mod queue;
mod rows;
mod table;

pub use columns::Schema;
pub use pieces::{Merge, PIECE_BYTES, Pieces};
pub use rows::RowWriter;
pub(super) use table::write_table;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
