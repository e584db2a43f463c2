//! Copies the rows of a SELECT. They arrive as text, so that a server and its dump share one decoder, unless all columns
//! are of the common types, which the server sends much faster in binary.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use dabble_core::sql::ident;
use dabble_core::{Error, Result};
use dabble_store::LiveOptions;
use dabble_store::load::RowWriter;
use futures_util::TryStreamExt;

use super::describe::Relation;
use super::session::Session;
use super::{COPY_LESS, binary};
use crate::postgres::catalog::Table;
use crate::postgres::copy::Format;
use crate::postgres::failure::failure;
use crate::postgres::types::{Decoder, PgType};

/// The size of a copy is checked after each so many bytes.
const CHECKED_BYTES: usize = 1 << 16;

pub(super) struct Scan<'a> {
    select: String,
    columns: Vec<(&'a str, &'a PgType)>,
    is_binary: bool,
    needs_text: AtomicBool,
    live: &'a LiveOptions,
    /// The server has no estimate for a view, or for a table that was never analysed.
    bytes: AtomicU64,
}

impl<'a> Scan<'a> {
    pub fn of_query(
        select: String,
        columns: Vec<(&'a str, &'a PgType)>,
        live: &'a LiveOptions,
    ) -> Self {
        Self {
            select,
            columns,
            is_binary: false,
            needs_text: false.into(),
            live,
            bytes: 0.into(),
        }
    }

    pub fn of_table(table: &'a Table, relation: &Relation, live: &'a LiveOptions) -> Self {
        let columns: Vec<_> = table
            .columns
            .iter()
            .map(|column| (column.name.as_str(), &column.kind))
            .collect();
        let typed = columns.iter().zip(&relation.type_names);
        let in_binary: Option<Vec<_>> = typed
            .map(|((name, _), type_name)| binary::expression(name, type_name))
            .collect();
        let is_binary = in_binary.is_some();
        let values =
            in_binary.unwrap_or_else(|| columns.iter().map(|(name, _)| ident(name)).collect());
        let select = format!("SELECT {} FROM {}", values.join(", "), relation.sql);
        Self {
            is_binary,
            ..Self::of_query(select, columns, live)
        }
    }

    /// Turns to text, if the rows that were written lack a value for being binary. They must then be written again.
    pub fn turn_to_text(&mut self) -> bool {
        let needs_text = std::mem::take(self.needs_text.get_mut());
        self.is_binary &= !needs_text;
        needs_text
    }

    /// To be called before each pass over the rows.
    pub fn restart(&self) {
        self.bytes.store(0, Relaxed);
    }

    /// Writes rows as they arrive. `filter` is a WHERE clause, or empty.
    pub fn write(&self, session: &Session, filter: &str, out: &mut RowWriter<'_>) -> Result<()> {
        for (name, kind) in &self.columns {
            out.column(name, Some(kind.column_type()));
        }
        let options = if self.is_binary {
            " (FORMAT binary)"
        } else {
            ""
        };
        let copy = format!("COPY ({}{filter}) TO STDOUT{options}", self.select);
        let format = Format::default();
        let mut decoder = Decoder::default();
        let mut scratch = Vec::new();
        session.run(async {
            let mut rows = std::pin::pin!(session.client().copy_out(&copy).await.map_err(failure)?);
            let mut unchecked = 0;
            while let Some(row) = rows.try_next().await.map_err(failure)? {
                unchecked += row.len();
                if unchecked > CHECKED_BYTES {
                    self.count(std::mem::take(&mut unchecked))?;
                }
                if self.is_binary {
                    binary::write_row(&row, &self.columns, &mut decoder, out, &self.needs_text)?;
                    continue;
                }
                let row = utf8(&row)?;
                let row = row.strip_suffix('\n').unwrap_or(row);
                format.each_field(row, self.columns.len(), &mut scratch, |index, value| {
                    let (name, kind) = self.columns[index];
                    let written =
                        value.map_or(Ok(()), |text| decoder.write(kind, text, out, index));
                    written.map_err(|error| error.at(format_args!("column {name}")))
                })?;
                out.end_row()?;
            }
            self.count(unchecked)
        })
    }

    fn count(&self, bytes: usize) -> Result<()> {
        let before = self.bytes.fetch_add(bytes as u64, Relaxed);
        self.live.check_size(before + bytes as u64, COPY_LESS)
    }
}

pub(super) fn utf8(bytes: &[u8]) -> Result<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| Error::new("the server sent invalid UTF-8"))
}
