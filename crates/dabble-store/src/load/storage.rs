//! How a database file is laid out. DuckDB fixes that when it is attached, and its defaults suit neither many tiny
//! tables nor a very wide one.

use super::{MEMORY_BYTES, Plan};
use crate::limits;

/// The widths of table that a layout may be made for. A load starts with the first, and again with a later one when it
/// meets a wider table.
const WIDTHS: [usize; 6] = [256, 1024, 2048, 4096, 8192, 16_384];
/// DuckDB holds a whole row group in memory, so a wide table's has about this many cells.
const GROUP_CELLS: usize = 8 << 20;
const VECTOR_ROWS: usize = 2048;
/// Half of DuckDB's default, so that less is left for one core to write at a table's end. Queries are as fast.
const USUAL_GROUP_ROWS: usize = 61_440;
/// DuckDB counts this much for the vectors of each column, though a table of few rows never touches most of it.
const COLUMN_BYTES: u64 = 128 << 10;
/// A batch of rows past this size has a large value.
const LARGE_BYTES: usize = 64 << 20;
/// Sources up to this size, and this much more for each file, are small.
const SMALL_BYTES: u64 = 2 << 20;
const SMALL_BYTES_PER_FILE: u64 = 16 << 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Storage {
    /// The most columns that a table may have.
    columns: usize,
    /// Each table takes at least a block. Small blocks compress worse, and are slower to read.
    small_blocks: bool,
    /// DuckDB holds a value several times over while it writes it.
    large_values: bool,
}

impl Storage {
    pub(super) fn for_plan(plan: &Plan) -> Self {
        let files: Vec<_> = plan
            .inputs
            .iter()
            .flat_map(|input| input.reader.files())
            .collect();
        let bytes: u64 = files
            .iter()
            .flat_map(|file| file.metadata())
            .map(|file| file.len())
            .sum();
        let has_sizes = plan
            .inputs
            .iter()
            .all(|input| !input.reader.files().is_empty());
        Self {
            small_blocks: has_sizes
                && bytes <= SMALL_BYTES + SMALL_BYTES_PER_FILE * files.len() as u64,
            ..Self::for_columns(0)
        }
    }

    pub fn for_columns(columns: usize) -> Self {
        Self {
            columns: WIDTHS
                .into_iter()
                .find(|width| columns <= *width)
                .unwrap_or(columns),
            small_blocks: false,
            large_values: false,
        }
    }

    /// This layout, or the next that holds such a table.
    pub(super) fn grown_for(self, columns: usize, batch_bytes: usize) -> Self {
        let wider = if columns <= self.columns {
            self
        } else {
            Self::for_columns(columns)
        };
        Self {
            large_values: self.large_values || batch_bytes > LARGE_BYTES,
            ..wider
        }
    }

    pub(super) fn is_wide(self) -> bool {
        self.columns > WIDTHS[0]
    }

    pub(super) fn group_rows(self) -> usize {
        if self.is_wide() {
            (GROUP_CELLS / self.columns / VECTOR_ROWS).max(1) * VECTOR_ROWS
        } else {
            USUAL_GROUP_ROWS
        }
    }

    /// For the ATTACH or COPY of a file that is exported, after a comma.
    pub fn export_options(self) -> String {
        if self.is_wide() {
            self.load_options(true)
        } else {
            String::new()
        }
    }

    /// The same for a dataset. One that `exists` has its blocks already.
    pub(super) fn load_options(self, exists: bool) -> String {
        let has_small_blocks = self.small_blocks && !exists && !self.is_wide();
        let blocks = if has_small_blocks {
            ", BLOCK_SIZE 16384"
        } else {
            ""
        };
        format!(", ROW_GROUP_SIZE {}{blocks}", self.group_rows())
    }

    /// SQL that readies a connection for such tables.
    pub fn settings(self) -> String {
        self.memory_for_one_thread()
            .map_or_else(String::new, |memory| {
                format!("SET threads = 1; SET memory_limit = '{memory}B';")
            })
    }

    /// What DuckDB needs, if that is so much that only one thread may write. Each would have vectors of its own.
    pub(super) fn memory_for_one_thread(self) -> Option<u64> {
        let for_columns = MEMORY_BYTES.max(MEMORY_BYTES / 2 + self.columns as u64 * COLUMN_BYTES);
        if self.large_values {
            Some(for_columns + 4 * limits::VALUE_BYTES as u64)
        } else {
            (self.columns > WIDTHS[1]).then_some(for_columns)
        }
    }
}
