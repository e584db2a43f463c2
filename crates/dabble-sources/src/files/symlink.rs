//! Gives a file a name that DuckDB reads as it is.

use std::path::Path;

use dabble_core::sql::literal;
use dabble_core::{At, Result};

/// Links `file` as `name`, and returns that for SQL. DuckDB would take a file's own name for a pattern, and
/// guess its compression from it.
pub(super) fn symlink_for_duckdb(file: &Path, name: &Path) -> Result<String> {
    std::os::unix::fs::symlink(std::path::absolute(file)?, name).writing(name)?;
    Ok(literal(&glob::Pattern::escape(&name.to_string_lossy())))
}
