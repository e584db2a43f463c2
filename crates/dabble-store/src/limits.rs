//! What a source may hold. `docs/sources.md` states these to users.

use std::time::Duration;

use dabble_core::Error;
use dabble_core::text::bytes;

/// One value, row, document or statement.
pub const VALUE_BYTES: usize = 512 << 20;
/// Documents, arrays or brackets inside one another. MongoDB itself stops at 200.
pub const NESTING: usize = 256;
/// The top-level keys of a collection that become columns.
pub const KEY_COLUMNS: usize = 1_000;
/// One row of a CSV file or a sheet.
pub const TEXT_ROW_BYTES: usize = 64 << 20;
/// The columns of a CSV file or a sheet. Excel itself stops here.
pub const TEXT_COLUMNS: usize = 16_384;
/// The cells that an ods or xls workbook spans, empty ones included. These formats are held in memory.
pub const SHEET_CELLS: usize = 10_000_000;
/// Evaluating one view of a source.
pub const VIEW_TIME: Duration = Duration::from_secs(60);
/// In one folder, glob or prefix.
pub const FILES: usize = 200_000;
/// Archives inside one another, with a download or a pipe around them.
pub const CONTAINERS: usize = 3;
/// How many times its own size an archive may expand to, once that is past `FREE_EXPANSION_BYTES`.
pub const EXPANSION: u64 = 500;
pub const FREE_EXPANSION_BYTES: u64 = 1 << 30;
/// Asking a server whether a login still holds, before its copy is used.
pub const LOGIN_CHECK_TIME: Duration = Duration::from_secs(2);
/// The text of one query.
pub const SQL_BYTES: usize = 1 << 20;

pub fn too_large(what: &str) -> Error {
    Error::new(format!(
        "{what} is larger than the limit of {}",
        bytes(VALUE_BYTES as u64)
    ))
    .hint("the file is probably damaged; if it is not, leave that value out of the export.")
}

pub fn too_deep() -> Error {
    Error::new(format!(
        "a value is nested deeper than the limit of {NESTING} levels"
    ))
    .hint("the file is probably damaged; if it is not, flatten that value before the export.")
}
