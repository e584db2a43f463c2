//! Reads the rows of a table or view. A large table is read in ranges, over several connections.

use dabble_core::sql::{ident, literal};
use dabble_core::text::thousands;
use dabble_core::value::{Cell, Scalar, calendar};
use dabble_core::{Error, Result};
use dabble_store::limits;
use dabble_store::load::{ColumnType, Pieces, RowWriter};
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::{failure, query_string_pairs};
use crate::pool::Pool;

const PIECE_ROWS: u64 = 1 << 14;
/// A column of one of these names hides the row's number.
const ROW_NUMBER_NAMES: [&str; 3] = ["rowid", "_rowid_", "oid"];

pub(super) struct Scan {
    table: String,
    columns: Vec<(String, Option<ColumnType>)>,
}

impl Scan {
    pub fn of(db: &Connection, name: &str) -> Result<Self> {
        let table = ident(name);
        // It explains a missing table or module better than the list of columns does.
        db.prepare(&format!("SELECT * FROM {table}"))
            .map_err(failure)?;
        // The statement's own list of columns panics on a name that is not UTF-8.
        let list = format!(
            "SELECT name, type FROM pragma_table_xinfo({}) WHERE hidden <> 1",
            literal(name)
        );
        let columns = query_string_pairs(db, &list)?.into_iter();
        let columns = columns.map(|(name, declared)| (name, type_from_declaration(&declared)));
        Ok(Self {
            table,
            columns: columns.collect(),
        })
    }

    /// Only a stored table may be given `helpers`.
    pub fn split<'env>(
        &'env self,
        db: &Connection,
        helpers: Option<&'env Pool<Connection>>,
        pieces: &Pieces<'_, 'env>,
    ) -> Result<()> {
        let is_free = |name: &&str| {
            !self
                .columns
                .iter()
                .any(|(column, _)| column.eq_ignore_ascii_case(name))
        };
        let mut rest = String::new();
        let mut rows_before = 0;
        if let Some(helpers) = helpers
            && let Some(id) = ROW_NUMBER_NAMES.into_iter().find(is_free)
        {
            let from = |first: i64| format!("WHERE {id} >= {first} ORDER BY {id}");
            let mut first = i64::MIN;
            // This fails at the end, in a table without row numbers, and at damage, which the last piece then explains.
            while let next = format!(
                "SELECT {id} FROM {} {} LIMIT 1 OFFSET {PIECE_ROWS}",
                self.table,
                from(first)
            ) && let Ok(next) = db.query_row(&next, [], |row| row.get(0))
                && next > first
            {
                let range = format!("{} LIMIT {PIECE_ROWS}", from(first));
                let helper = helpers.take();
                pieces.spawn(move |out| self.write(&helper, &range, rows_before, out))?;
                first = next;
                rest = from(first);
                rows_before += PIECE_ROWS;
            }
        }
        pieces.run(|out| self.write(db, &rest, rows_before, out))
    }

    fn write(
        &self,
        db: &Connection,
        range: &str,
        rows_before: u64,
        out: &mut RowWriter<'_>,
    ) -> Result<()> {
        let mut select = db
            .prepare(&format!("SELECT * FROM {} {range}", self.table))
            .map_err(failure)?;
        let mut holds_dates = Vec::new();
        for (name, declared) in &self.columns {
            holds_dates.push(matches!(
                declared,
                Some(ColumnType::Date | ColumnType::Timestamp)
            ));
            out.column(name, declared.clone());
        }
        let mut rows = select.raw_query();
        let mut number = rows_before;
        while let Some(row) = rows.next().map_err(|error| after_row(error, number))? {
            for (column, &dates) in holds_dates.iter().enumerate() {
                match row.get_ref(column).map_err(failure)? {
                    ValueRef::Null => {}
                    ValueRef::Integer(value) => out.set(column, Cell::Value(Scalar::Int(value))),
                    ValueRef::Real(value) => out.set(column, Cell::Value(Scalar::Float(value))),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes)
                        if bytes.len() > limits::VALUE_BYTES =>
                    {
                        return Err(limits::too_large(&format!(
                            "a value in row {}",
                            thousands(number + 1)
                        )));
                    }
                    ValueRef::Blob(bytes) => out.set(column, Cell::Blob(bytes)),
                    ValueRef::Text([]) => out.set(column, Cell::Blank("")),
                    ValueRef::Text(bytes) => match dates.then(|| as_date(bytes)).flatten() {
                        Some(date) => out.set(column, date),
                        None => out.set_lossy(column, bytes),
                    },
                }
            }
            out.end_row()?;
            number += 1;
        }
        Ok(())
    }
}

fn after_row(error: rusqlite::Error, number: u64) -> Error {
    let error = failure(error);
    if number == 0 {
        error
    } else {
        error.at(format_args!("after row {}", thousands(number)))
    }
}

fn as_date(bytes: &[u8]) -> Option<Cell<'_>> {
    let text = str::from_utf8(bytes).ok()?;
    Some(Cell::Spelled(calendar::parse_iso(text)?, text))
}

/// SQLite's own rules of affinity, and dates, which it stores as text.
fn type_from_declaration(declared: &str) -> Option<ColumnType> {
    let declared = declared.to_ascii_uppercase();
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    if has(&["INT", "BOOL"]) {
        Some(ColumnType::BigInt)
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        None
    } else if has(&["BLOB"]) {
        Some(ColumnType::Blob)
    } else if has(&["REAL", "FLOA", "DOUB", "NUM", "DEC"]) {
        Some(ColumnType::Double)
    } else if has(&["DATETIME", "TIMESTAMP"]) {
        Some(ColumnType::Timestamp)
    } else if has(&["DATE"]) {
        Some(ColumnType::Date)
    } else {
        None
    }
}
