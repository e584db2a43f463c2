//! Decodes the rows that scripts give a table.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use dabble_core::text::count;
use dabble_core::{At, Error, Result};
use dabble_store::load::{Merge, PIECE_BYTES, Pieces, RowWriter};

use super::catalog::{Column, Expression, Segment, Table};
use super::decode::{Decoder, Seen};
use super::insert::{Insert, OnRepeat};
use super::needs_mysql;
use super::settings::Settings;
use super::values::{Cursor, Value};

/// What the rows have shown.
#[derive(Default)]
pub(super) struct Found {
    pub seen: Seen,
    pub on_repeat: BTreeSet<OnRepeat>,
    /// The generated columns that some row has no value for, by their places.
    pub uncomputed: BTreeSet<usize>,
    /// Whether a row takes its id from those before it, which pieces that are read at once do not know.
    pub needs_order: bool,
}

/// Where a value of an INSERT goes. `column` is as it was then.
struct Target<'a> {
    column: &'a Column,
    /// `None` if it has been dropped since.
    place: Option<usize>,
}

struct Writer<'a, 'o, 'r> {
    table: &'a Table,
    out: &'o mut RowWriter<'r>,
    decoder: Decoder<'a>,
    found: Found,
    /// What AUTO_INCREMENT gives next, if all earlier rows have come through here.
    next_id: Option<i64>,
}

impl Merge for Found {
    fn merge(&mut self, later: Self) {
        self.seen.merge(later.seen);
        self.on_repeat.extend(later.on_repeat);
        self.uncomputed.extend(later.uncomputed);
        self.needs_order |= later.needs_order;
    }
}

/// `now` is in microseconds. Unless `in_order`, the rows are decoded on all cores.
pub(super) fn split<'env>(
    table: &'env Table,
    now: i64,
    in_order: bool,
    pieces: &Pieces<'_, 'env, Found>,
) -> Result<()> {
    let mut rest = &table.segments[..];
    if in_order || rest.is_empty() {
        return pieces.run(|out| write(table, rest, now, Some(1), out));
    }
    while !rest.is_empty() {
        let mut bytes = 0;
        let has_room = |segment: &&Segment| {
            let before = bytes;
            bytes += segment.range.end - segment.range.start;
            before < PIECE_BYTES as u64 / 2
        };
        let (piece, later) = rest.split_at(rest.iter().take_while(has_room).count());
        pieces.spawn(move |out| write(table, piece, now, None, out))?;
        rest = later;
    }
    Ok(())
}

fn write(
    table: &Table,
    segments: &[Segment],
    now: i64,
    next_id: Option<i64>,
    out: &mut RowWriter<'_>,
) -> Result<Found> {
    for column in &table.columns {
        out.column(&column.name, column.kind.column_type());
    }
    let mut writer = Writer {
        table,
        out,
        decoder: Decoder {
            now,
            ..Decoder::default()
        },
        found: Found::default(),
        next_id,
    };
    let mut bytes = Vec::new();
    for of_script in segments.chunk_by(|a, b| Arc::ptr_eq(&a.insert.script, &b.insert.script)) {
        let script = &of_script[0].insert.script;
        let file = File::open(&script.file).reading(&script.shown)?;
        for segment in of_script {
            bytes.resize((segment.range.end - segment.range.start) as usize, 0);
            file.read_exact_at(&mut bytes, segment.range.start)
                .reading(&script.shown)?;
            let mut cursor = Cursor::new(&bytes, &segment.insert.settings);
            writer
                .statements(&segment.insert, &mut cursor)
                .map_err(|error| {
                    let lines =
                        memchr::memchr_iter(b'\n', &bytes[..bytes.len() - cursor.rest.len()])
                            .count();
                    error
                        .at(script.place(segment.line + lines as u64))
                        .reading(&script.shown)
                })?;
        }
    }
    Ok(Found {
        seen: writer.decoder.seen,
        ..writer.found
    })
}

impl<'a> Writer<'a, '_, '_> {
    fn statements(&mut self, insert: &'a Insert, cursor: &mut Cursor<'_>) -> Result<()> {
        let mut places: HashMap<_, _> = self
            .table
            .columns
            .iter()
            .enumerate()
            .map(|(at, column)| (column.id, at))
            .collect();
        let mut target = |column: &'a Column| Target {
            column,
            place: places.remove(&column.id),
        };
        let given: Vec<_> = insert.given.iter().map(&mut target).collect();
        let omitted: Vec<_> = insert.omitted.iter().map(&mut target).collect();
        let newer: Vec<_> = places.into_values().collect();
        self.decoder.zone = insert.settings.zone.as_ref();
        self.next_id = self.next_id.map(|next| next.max(insert.least_id));
        self.found.on_repeat.insert(insert.on_repeat);

        let mut buffer = Vec::new();
        while !cursor.rest.is_empty() {
            cursor.advance(insert.opening_length.min(cursor.rest.len()));
            loop {
                let is_empty = self.row(insert, &given, cursor, &mut buffer)?;
                for target in omitted
                    .iter()
                    .chain(if is_empty { &given[..] } else { &[] })
                {
                    self.set(target, Value::Default, insert)?;
                }
                for &place in &newer {
                    self.set_default(place, self.table.columns[place].backfill.as_ref())?;
                }
                self.out.end_row()?;
                if !cursor.symbol(b',') {
                    break;
                }
            }
            self.end_statement(cursor)?;
        }
        Ok(())
    }

    /// Says whether it is `()`, which leaves each column its default.
    #[inline]
    fn row(
        &mut self,
        insert: &Insert,
        given: &[Target<'_>],
        cursor: &mut Cursor<'_>,
        buffer: &mut Vec<u8>,
    ) -> Result<bool> {
        if !insert.assigns {
            let opens = cursor.symbol(b'(') || (cursor.word("row") && cursor.symbol(b'('));
            if !opens {
                return Err(cursor.unexpected("a row"));
            } else if cursor.symbol(b')') {
                return Ok(true);
            }
        }
        for (index, target) in given.iter().enumerate() {
            if index > 0 && !cursor.symbol(b',') {
                return Err(end_of_row(cursor, b')', "fewer", given.len()));
            }
            if insert.assigns {
                cursor.token();
                cursor.expect(b'=')?;
            }
            let written = cursor
                .value(buffer)
                .and_then(|value| self.set(target, value, insert));
            written.map_err(|error| error.at(format_args!("column {}", target.column.name)))?;
        }
        if !insert.assigns && !cursor.symbol(b')') {
            return Err(end_of_row(cursor, b',', "more", given.len()));
        }
        Ok(false)
    }

    fn end_statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        if cursor.word("on") || cursor.word("as") {
            self.found.on_repeat.insert(OnRepeat::Update);
            while !matches!(cursor.token(), b"" | b";") {}
        } else if !cursor.symbol(b';') && !cursor.rest.is_empty() {
            return Err(cursor.unexpected("a semicolon"));
        }
        cursor.rest = cursor.rest.trim_ascii_start();
        Ok(())
    }

    #[inline(always)]
    fn set(&mut self, target: &Target<'_>, value: Value<'_>, insert: &Insert) -> Result<()> {
        let Some(place) = target.place else {
            return Ok(());
        };
        if target.column.is_auto_increment && self.draw_id(place, value, insert)? {
            Ok(())
        } else if matches!(value, Value::Default) {
            self.set_default(place, target.column.default.as_ref())
        } else {
            self.decoder
                .write(&self.table.columns[place].kind, value, self.out, place)
        }
    }

    /// Sets the next id if `value` asks for it, and says whether it did.
    #[inline]
    fn draw_id(&mut self, place: usize, value: Value<'_>, insert: &Insert) -> Result<bool> {
        let digits = match value {
            Value::Null | Value::Default => None,
            Value::Number(b"0") | Value::Text(b"0", _) if !insert.settings.keeps_zero_id => None,
            Value::Number(digits) | Value::Text(digits, _) => Some(digits),
            _ => return Ok(false),
        };
        match (digits, &mut self.next_id) {
            (Some(_), None) => {}
            (None, None) => self.found.needs_order = true,
            (Some(digits), Some(next)) => {
                let id: i64 = String::from_utf8_lossy(digits).parse().unwrap_or(i64::MAX);
                *next = id.saturating_add(1).max(*next);
            }
            (None, Some(i64::MAX)) => return Err(needs_mysql("the next id")),
            (None, Some(next)) => {
                let id = next.to_string();
                *next += 1;
                self.decoder.write(
                    &self.table.columns[place].kind,
                    Value::Number(id.as_bytes()),
                    self.out,
                    place,
                )?;
            }
        }
        Ok(digits.is_none())
    }

    fn set_default(&mut self, place: usize, default: Option<&Expression>) -> Result<()> {
        let column = &self.table.columns[place];
        if column.generated.is_some() {
            self.found.uncomputed.insert(place);
        }
        let Some(Expression { text, quoting }) = default else {
            return Ok(());
        };
        let settings = Settings {
            quoting: *quoting,
            ..Settings::default()
        };
        let mut buffer = Vec::new();
        let value = Cursor::new(text.as_bytes(), &settings).value(&mut buffer);
        let written =
            value.and_then(|value| self.decoder.write(&column.kind, value, self.out, place));
        written.map_err(|error| error.at(format_args!("the default of {}", column.name)))
    }
}

/// The error where a row does not go on as its columns do. It has the wrong width if `symbol` is next.
fn end_of_row(cursor: &mut Cursor<'_>, symbol: u8, comparison: &str, width: usize) -> Error {
    if !cursor.symbol(symbol) {
        return cursor.unexpected("`,` or `)`");
    }
    Error::new(format!(
        "a row has {comparison} values than its {}",
        count(width as u64, "column")
    ))
    .hint("MySQL would refuse it too; correct the row.")
}
