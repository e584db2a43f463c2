//! Copies the rows of a query. A table's come in binary, since printing numbers takes a server longer than reading them.

use dabble_core::Result;
use dabble_core::sql::ident;
use dabble_core::value::calendar::{DAY_MICROS, days_since_epoch};
use dabble_core::value::{Cell, Scalar};
use dabble_store::load::{Loader, RowWriter, TablePath};
use encoding_rs::UTF_8;
use mysql_async::Value as Sent;

use super::session::{Protocol, Session};
use crate::live::COPY_LESS;
use crate::mysql::catalog::Column;
use crate::mysql::dates::SECOND_MICROS;
use crate::mysql::decode::{Decoder, Seen};
use crate::mysql::types::MyType;
use crate::mysql::values::Value;

/// The size of a copy is checked after each so many rows.
const CHECKED_ROWS: u64 = 256;
/// What a number or a date counts for in that.
const BINARY_BYTES: usize = 8;

pub(super) struct Select<'a> {
    pub sql: String,
    pub protocol: Protocol,
    pub columns: &'a [Column],
}

impl<'a> Select<'a> {
    /// It names the columns, since `*` would pass over the invisible ones.
    pub fn all_of(relation: &str, columns: &'a [Column], protocol: Protocol) -> Self {
        let item = |column: &Column| match column.kind {
            // These are printed by the server, so that they are as in its dump.
            MyType::Float(_)
            | MyType::Double(Some(_))
            | MyType::Year
            | MyType::DateTime(_)
            | MyType::Time(_)
                if protocol == Protocol::Binary =>
            {
                format!("concat({})", ident(&column.name))
            }
            _ => ident(&column.name),
        };
        let items: Vec<_> = columns.iter().map(item).collect();
        Self {
            sql: format!("SELECT {} FROM {relation}", items.join(", ")),
            protocol,
            columns,
        }
    }

    /// Adds the table that it gives. `bytes` counts what has been copied from the server.
    pub fn copy(
        &self,
        session: &mut Session,
        path: TablePath,
        bytes: &mut u64,
        loader: &mut Loader<'_>,
    ) -> Result<()> {
        let live = &loader.job().options.live;
        let before = *bytes;
        let mut write_all = |out: &mut RowWriter<'_>| -> Result<Seen> {
            for column in self.columns {
                out.column(&column.name, column.kind.column_type());
            }
            let mut decoder = Decoder::default();
            let mut rows = 0;
            *bytes = before;
            session.each_row(&self.sql, self.protocol, |values| {
                for (index, (column, value)) in
                    self.columns.iter().zip(values.iter().flatten()).enumerate()
                {
                    *bytes += size_of(value) as u64;
                    write(&mut decoder, &column.kind, value, out, index)
                        .map_err(|error| error.at(format_args!("column {}", column.name)))?;
                }
                rows += 1;
                if rows % CHECKED_ROWS == 0 {
                    live.check_size(*bytes, COPY_LESS)?;
                }
                out.end_row()
            })?;
            Ok(decoder.seen)
        };
        let added = loader.add_pieces(path, |pieces| pieces.run(&mut write_all))?;
        added.found.apply(self.columns, loader)
    }
}

fn size_of(value: &Sent) -> usize {
    match value {
        Sent::NULL => 0,
        Sent::Bytes(bytes) => bytes.len(),
        _ => BINARY_BYTES,
    }
}

#[inline(always)]
fn write(
    decoder: &mut Decoder<'_>,
    kind: &MyType,
    value: &Sent,
    out: &mut RowWriter<'_>,
    column: usize,
) -> Result<()> {
    let scalar = match *value {
        Sent::NULL => return Ok(()),
        Sent::Bytes(ref text) => return decoder.write(kind, Value::Text(text, UTF_8), out, column),
        Sent::Int(number) => Some(Scalar::Int(number)),
        Sent::Double(number) => Some(Scalar::Float(number)),
        Sent::Date(year, month, day, hour, minute, second, micros) => {
            let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
            let time = seconds * SECOND_MICROS + i64::from(micros);
            days_since_epoch(year.into(), month.into(), day.into())
                .and_then(|days| decoder.moment(kind, i64::from(days) * DAY_MICROS + time, None))
        }
        Sent::UInt(_) | Sent::Float(_) | Sent::Time(..) => None,
    };
    match scalar {
        Some(scalar) => out.set(column, Cell::Value(scalar)),
        None => {
            let printed = value.as_sql(true).replace('\'', "");
            decoder.write(kind, Value::Text(printed.as_bytes(), UTF_8), out, column)?;
        }
    }
    Ok(())
}
