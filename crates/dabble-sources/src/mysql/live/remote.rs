//! A MySQL whose tables stay where they are, and the SELECTs that are sent to it.

use std::path::Path;

use dabble_core::text::shorten;
use dabble_core::{ErrorKind, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{ColumnType, Identity, Loader, Reader, StagedTable};
use mysql_async::consts::{ColumnFlags, ColumnType as Wire};

use super::describe::Listing;
use super::rows::Select;
use super::session::{Protocol, Session};
use super::{Server, guard};
use crate::live::Address;
use crate::live::select::{blame_query, only_select};
use crate::mysql::catalog::Column;
use crate::mysql::types::MyType;

/// The number of the character set `binary`.
const BINARY: u16 = 63;

/// Adds the listed tables to the dataset, without their rows.
pub(super) fn link(
    address: &Address,
    engine: &str,
    listing: &Listing,
    loader: &mut Loader<'_>,
) -> Result<()> {
    let quoted = |name: &str| format!("`{}`", name.replace('`', "``"));
    for relation in &listing.relations {
        let table = &relation.table;
        let typed = table.columns.iter().zip(&relation.type_names);
        let columns = typed
            .map(|(column, type_name)| dabble_core::Column::new(&column.name, type_name.as_str()));
        let link = address.link(
            engine,
            format!("{}.{}", quoted(&table.database), quoted(&table.name)),
        )?;
        let staged = StagedTable::linked(
            table.path(listing.with_database),
            link,
            columns.collect(),
            relation.rows,
        );
        relation.declare(listing.with_database, loader.add_table(staged));
    }
    Ok(())
}

/// One SELECT, read as a source of one table.
pub(super) struct Query {
    pub server: Server,
    pub sql: String,
}

impl Reader for Query {
    fn identity(&self) -> Identity {
        Identity::of("mysql query").with("sql", &self.sql)
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Connector
    }

    fn path(&self) -> &Path {
        self.server.path()
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        self.run(loader).map_err(|error| match error.kind {
            ErrorKind::Sql if error.hint.is_none() => {
                blame_query(error.hint("write MySQL's dialect, with the tables' names on the server and text in 'single quotes'."))
            }
            _ => blame_query(error),
        })
    }
}

impl Query {
    fn run(&self, loader: &mut Loader<'_>) -> Result<()> {
        let sql = guard::check(&self.sql)?;
        let mut session = Session::open(&self.server.settings, loader.job().cancel())?;
        let column = |(id, wire): (usize, &mysql_async::Column)| {
            Column::new(id, wire.name_str().into_owned(), kind_of(wire))
        };
        let columns: Vec<_> = session
            .columns(&sql)?
            .iter()
            .enumerate()
            .map(column)
            .collect();
        if columns.is_empty() {
            return Err(only_select());
        }
        Select {
            sql,
            protocol: Protocol::Text,
            columns: &columns,
        }
        .copy(&mut session, Vec::new(), &mut 0, loader)?;
        // Where another server would fail, as on text that is no number, MySQL goes on and warns.
        for row in session.texts("SHOW WARNINGS LIMIT 3")? {
            if let [level, _, message] = &row[..]
                && level != "Note"
            {
                loader.note(format!("MySQL warns: {}", shorten(message, 200)));
            }
        }
        Ok(())
    }
}

fn kind_of(column: &mysql_async::Column) -> MyType {
    const DIGITS: u8 = 6;
    let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    match column.column_type() {
        Wire::MYSQL_TYPE_TINY => MyType::Integer(ColumnType::SmallInt),
        Wire::MYSQL_TYPE_SHORT | Wire::MYSQL_TYPE_INT24 => MyType::Integer(ColumnType::Integer),
        Wire::MYSQL_TYPE_LONG if !is_unsigned => MyType::Integer(ColumnType::Integer),
        Wire::MYSQL_TYPE_LONG | Wire::MYSQL_TYPE_LONGLONG => MyType::Integer(ColumnType::BigInt),
        Wire::MYSQL_TYPE_FLOAT => MyType::Float(None),
        Wire::MYSQL_TYPE_DOUBLE => MyType::Double(None),
        Wire::MYSQL_TYPE_DECIMAL | Wire::MYSQL_TYPE_NEWDECIMAL => MyType::Decimal {
            // Its length counts the sign and the point.
            width: (column.column_length() as u8)
                .saturating_sub(u8::from(!is_unsigned) + u8::from(column.decimals() > 0)),
            scale: column.decimals(),
        },
        // Only a stored column comes as its bits. What a function makes of it comes as digits.
        Wire::MYSQL_TYPE_BIT if column.org_name_ref().is_empty() => {
            MyType::Integer(ColumnType::BigInt)
        }
        Wire::MYSQL_TYPE_BIT => MyType::Bit(column.column_length() as u8),
        // What YEAR() gives may be 0, which is no short form of 2000.
        Wire::MYSQL_TYPE_YEAR if column.org_name_ref().is_empty() => {
            MyType::Integer(ColumnType::SmallInt)
        }
        Wire::MYSQL_TYPE_YEAR => MyType::Year,
        Wire::MYSQL_TYPE_DATE | Wire::MYSQL_TYPE_NEWDATE => MyType::Date,
        Wire::MYSQL_TYPE_DATETIME => MyType::DateTime(DIGITS),
        Wire::MYSQL_TYPE_TIMESTAMP => MyType::Timestamp(DIGITS),
        Wire::MYSQL_TYPE_TIME => MyType::Time(DIGITS),
        Wire::MYSQL_TYPE_JSON => MyType::Json,
        Wire::MYSQL_TYPE_GEOMETRY => MyType::Geometry,
        _ if column.character_set() == BINARY => MyType::Binary(0),
        _ => MyType::Text,
    }
}
