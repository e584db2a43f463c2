//! What PostGIS and TimescaleDB put in a dump.

use dabble_core::{Error, Result};

use super::catalog::{Catalog, Column, Table};
use super::tokens::{Name, Token, Tokens};
use super::types::PgType;

/// Follows PostGIS's `AddGeometryColumn([[database,] schema,] table, column, srid, ...)`, from after its bracket.
pub(super) fn add_geometry_column(catalog: &mut Catalog, arguments: &mut Tokens<'_>) -> Result<()> {
    let mut names = Vec::new();
    while let Token::String(name) = arguments.take()
        && name.parse::<i64>().is_err()
        && arguments.symbol(",")
    {
        names.push(name.to_string());
    }
    let (Some(column), Some(name)) = (names.pop(), names.pop()) else {
        return Err(super::needs_postgres("this AddGeometryColumn"));
    };
    let schema = names.pop().filter(|schema| !schema.is_empty());
    let index = catalog.target(&Name { schema, name })?;
    catalog.tables[index]
        .columns
        .push(Column::new(column, PgType::Text(None)));
    Ok(())
}

/// Leaves a hypertable whole: its chunks become its partitions, and TimescaleDB's own records are dropped.
pub(super) fn join_hypertables(catalog: &mut Catalog) -> Result<()> {
    for index in 0..catalog.tables.len() {
        let table = &mut catalog.tables[index];
        if !table.key.schema.starts_with("_timescaledb_") {
            continue;
        }
        if is_compressed(table) && table.has_own_rows() {
            return Err(Error::new(format!("{} holds a hypertable's rows in TimescaleDB's compressed form", table.key))
                .hint("connect to the server instead, or call decompress_chunk on each chunk before dumping."));
        }
        table.is_partition |= !table.parents.is_empty();
        if table.is_undefined || is_compressed(table) {
            catalog.names.remove(&table.key);
            catalog.note("TimescaleDB's own tables are left out");
        }
    }
    Ok(())
}

fn is_compressed(table: &Table) -> bool {
    table.position("_ts_meta_count").is_some()
        || table.key.name.starts_with("_compressed_hypertable")
}
