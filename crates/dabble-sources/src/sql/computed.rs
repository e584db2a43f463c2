//! Generated columns, which a dump leaves for its server to compute. DuckDB does so where it can.

use dabble_core::sql::ident;
use dabble_core::text::shorten;
use dabble_core::{ErrorKind, Result};
use dabble_store::limits;
use dabble_store::load::Loader;

/// A column's value in DuckDB's SQL, which the guard has passed.
pub(crate) struct Formula {
    pub expression: String,
    pub data_type: String,
}

/// Fills a column of `table`, as SQL names it, or else drops it. Either way it is noted. `unless` is the way to keep it.
pub(crate) fn fill(
    table: &str,
    column: &str,
    formula: Result<Formula>,
    unless: &str,
    loader: &mut Loader<'_>,
) -> Result<()> {
    let name = ident(column);
    let filled = formula.and_then(|Formula { expression, data_type }| {
        let alter = format!("ALTER TABLE {table} ALTER {name} TYPE {data_type} USING CAST({expression} AS {data_type})");
        loader.supervised(Some(limits::VIEW_TIME), || loader.db().execute_batch(&alter))
    });
    let note = match filled {
        Ok(()) => format!("generated column {column} was computed by DuckDB"),
        Err(error) if matches!(error.kind, ErrorKind::Cancelled | ErrorKind::DiskFull) => {
            return Err(error);
        }
        Err(error) => {
            loader.execute(&format!("ALTER TABLE {table} DROP {name}"))?;
            let cause = shorten(error.message.lines().next().unwrap_or_default(), 120);
            format!("generated column {column} is left out, unless {unless}: {cause}")
        }
    };
    if let Some(staged) = loader
        .tables()
        .iter_mut()
        .find(|staged| staged.sql() == table)
    {
        staged.notes.push(note);
    }
    Ok(())
}
