//! Finds a file's records: one after the other, or in runs that can be read at once.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::atomic::Ordering::Relaxed;

use dabble_core::Result;
use dabble_store::load::{PIECE_BYTES, source_changed_error};

use super::Json;
use super::cursor::{Cursor, Position};
use super::locate::Form;
use super::record::{self, Members};

const RUN_BYTES: u64 = PIECE_BYTES as u64;
/// How far past that size a line that starts a record is looked for.
const PROBE_BYTES: u64 = 1 << 14;
/// A longer run has a very large record, and is not held in memory twice.
const HELD_BYTES: u64 = 4 * RUN_BYTES;

/// Whole records, with nothing but commas, space and comments between them.
#[derive(Clone, Copy)]
pub(super) struct Run {
    start: Position,
    end: u64,
}

/// What a visit to the records is told.
enum Step {
    /// The cursor stands before one, and must be moved past it.
    Record,
    EndOfArray,
}

impl Json {
    /// Gives `take` each record's text and fields, for as long as it returns true.
    pub(super) fn each_record(
        &self,
        mut take: impl FnMut(&str, &Members<'_>) -> Result<bool>,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        self.visit(|cursor, step| match step {
            Step::Record => self.read_one(cursor, &mut bytes, &mut take),
            Step::EndOfArray => Ok(true),
        })
    }

    pub(super) fn split(&self, mut take: impl FnMut(Run) -> Result<()>) -> Result<()> {
        let mut pending: Option<Run> = None;
        let visited = self.visit(|cursor, step| {
            let Step::Record = step else {
                return pending.take().map_or(Ok(()), &mut take).map(|()| true);
            };
            cursor.peek()?;
            let start = pending.map_or(cursor.at, |run| run.start);
            let known_end = match pending {
                None if self.form == Form::Sequence => self.end_of_lines(start)?,
                _ => None,
            };
            match known_end {
                Some(end) => cursor.skip_to(end)?,
                None => cursor.value(None)?,
            }
            pending = Some(Run {
                start,
                end: cursor.at.offset,
            });
            let full = pending.take_if(|run| run.end - start.offset >= RUN_BYTES);
            full.map_or(Ok(()), &mut take).map(|()| true)
        });
        // A fault in these records comes before the one that ended the visit.
        pending.map_or(Ok(()), take).and(visited)
    }

    /// Gives `take` the fields of each record of a run.
    pub(super) fn each_in(
        &self,
        run: Run,
        mut take: impl FnMut(&Members<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut at = run.start;
        if run.end - at.offset <= HELD_BYTES {
            let bytes = self.bytes(at.offset, run.end - at.offset)?;
            let text = simdutf8::basic::from_utf8(&bytes).map_err(|_| source_changed_error())?;
            let position = |rest: &str| run.start.after(&bytes[..bytes.len() - rest.len()]);
            let mut rest = text;
            while let Some((members, after)) = record::leading_object(rest) {
                take(&members).map_err(|error| position(rest).locate_error(error))?;
                rest = after.trim_ascii_start();
                rest = rest.strip_prefix(',').map_or(rest, str::trim_ascii_start);
            }
            if rest.is_empty() {
                return Ok(());
            }
            at = position(rest);
        }
        // The cursor is slower, but takes any record, and explains any fault.
        let mut cursor = Cursor::open_until(&self.path, at, run.end)?;
        let mut bytes = Vec::new();
        while cursor.peek()?.is_some() {
            self.read_one(&mut cursor, &mut bytes, |_, members| {
                take(members).map(|()| true)
            })?;
            cursor.eat(b',')?;
        }
        Ok(())
    }

    /// Goes on for as long as `step` returns true.
    fn visit(&self, mut step: impl FnMut(&mut Cursor, Step) -> Result<bool>) -> Result<()> {
        let start = if let Form::Inner(at) = self.form {
            at
        } else {
            Position::START
        };
        let mut cursor = Cursor::open(&self.path, start)?;
        let mut is_header = self.starts_with_header;
        let mut step = |cursor: &mut Cursor, next: Step| match next {
            Step::Record if std::mem::take(&mut is_header) => cursor.value(None).map(|()| true),
            _ => step(cursor, next),
        };
        while cursor.peek()?.is_some() {
            if self.form == Form::Sequence {
                if !step(&mut cursor, Step::Record)? {
                    break;
                }
                cursor.eat(b',')?;
                continue;
            }
            cursor.expect(b'[')?;
            let mut is_first = true;
            while cursor.next_item(std::mem::take(&mut is_first), b']')? {
                if !step(&mut cursor, Step::Record)? {
                    return Ok(());
                }
            }
            if !step(&mut cursor, Step::EndOfArray)? || self.form != Form::Arrays {
                break;
            }
        }
        Ok(())
    }

    fn read_one(
        &self,
        cursor: &mut Cursor,
        bytes: &mut Vec<u8>,
        take: impl FnOnce(&str, &Members<'_>) -> Result<bool>,
    ) -> Result<bool> {
        bytes.clear();
        cursor.peek()?;
        let start = cursor.at;
        cursor.value(Some(bytes))?;
        let text = simdutf8::basic::from_utf8(bytes).map_err(|_| source_changed_error())?;
        let taken = match record::members(text, &self.header) {
            Ok(members) => take(text, &members),
            Err(error) => {
                let mended = record::without_python_words(text)
                    .ok_or_else(|| record::placed(&error, start))?;
                let members = record::members(&mended, &self.header)
                    .map_err(|error| record::placed(&error, start))?;
                self.has_nan.fetch_or(text.contains("NaN"), Relaxed);
                self.has_infinity
                    .fetch_or(text.contains("Infinity"), Relaxed);
                take(&mended, &members)
            }
        };
        taken.map_err(|error| start.locate_error(error))
    }

    /// The end of a run of JSON Lines, without a look at its records. Inside a value, a comma would stand between one
    /// object's end and the next one's start.
    fn end_of_lines(&self, start: Position) -> Result<Option<u64>> {
        let from = start.offset + RUN_BYTES;
        let length = self.path.metadata()?.len();
        if length <= from {
            return Ok(Some(length));
        }
        let probe = self.bytes(from, PROBE_BYTES)?;
        let mut line_ends = memchr::memmem::find_iter(&probe, b"\n{");
        let end = line_ends.find(|at| probe[..*at].trim_ascii_end().ends_with(b"}"));
        Ok(end.map(|at| from + at as u64))
    }

    fn bytes(&self, offset: u64, most: u64) -> Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::with_capacity(most as usize);
        file.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
