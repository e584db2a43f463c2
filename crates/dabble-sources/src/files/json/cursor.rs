//! Walks a JSON file of any size, cutting out one value at a time within the limits on nesting and size.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::path::Path;

use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use dabble_store::limits;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Position {
    pub offset: u64,
    pub line: u64,
}

impl Position {
    pub const START: Self = Self { offset: 0, line: 1 };

    /// Where the `text` that starts here ends.
    pub fn after(self, text: &[u8]) -> Self {
        Self {
            offset: self.offset + text.len() as u64,
            line: self.line + memchr::memchr_iter(b'\n', text).count() as u64,
        }
    }

    pub fn locate_error(self, error: Error) -> Error {
        error.at(format!("line {}", thousands(self.line)))
    }
}

pub(super) struct Cursor {
    input: BufReader<Take<File>>,
    pub at: Position,
}

impl Cursor {
    pub fn open(path: &Path, at: Position) -> Result<Self> {
        Self::open_until(path, at, u64::MAX)
    }

    /// Takes the file to stop at the offset `end`.
    pub fn open_until(path: &Path, at: Position, end: u64) -> Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(at.offset))?;
        let mut cursor = Self {
            input: BufReader::with_capacity(1 << 16, file.take(end - at.offset)),
            at,
        };
        if cursor.input.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
            cursor.advance(3);
        }
        Ok(cursor)
    }

    pub fn bytes_since(&self, earlier: Position) -> u64 {
        self.at.offset - earlier.offset
    }

    /// Passes over all bytes before the offset `end`, whatever they are.
    pub fn skip_to(&mut self, end: u64) -> Result<()> {
        while self.at.offset < end {
            let chunk = self.input.fill_buf()?;
            if chunk.is_empty() {
                return Err(dabble_store::load::source_changed_error());
            }
            let length = (chunk.len() as u64).min(end - self.at.offset) as usize;
            self.at = self.at.after(&chunk[..length]);
            self.input.consume(length);
        }
        Ok(())
    }

    /// The next byte that is not space, a comment line or a code fence.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.input.fill_buf()?.first().copied() {
                Some(byte @ (b' ' | b'\t' | b'\r' | b'\n' | 0x1e)) => {
                    self.at.line += u64::from(byte == b'\n');
                    self.advance(1);
                }
                Some(b'/' | b'`')
                    if matches!(
                        self.input.buffer(),
                        [b'/', b'/', ..] | [b'`', b'`', ..] | [_]
                    ) =>
                {
                    self.at.offset += self.input.skip_until(b'\n')? as u64;
                    self.at.line += 1;
                }
                next => return Ok(next),
            }
        }
    }

    /// Passes over `byte` if it is next.
    pub fn eat(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(byte);
        self.advance(is_next.into());
        Ok(is_next)
    }

    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte)? {
            return Ok(());
        }
        Err(match self.peek()? {
            None => self.cut_short(),
            Some(_) => self
                .at
                .locate_error(invalid(&format!("expected `{}`", char::from(byte)))),
        })
    }

    /// Moves to the next item of an array or object, or past `close`. Says whether there is an item.
    pub fn next_item(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if !is_first && self.peek()? != Some(close) {
            self.expect(b',')?;
        }
        Ok(!self.eat(close)?)
    }

    /// Passes over a value, and copies it to `out` if there is one. Only its brackets and quotes are checked.
    pub fn value(&mut self, mut out: Option<&mut Vec<u8>>) -> Result<()> {
        let first = self.peek()?.ok_or_else(|| self.cut_short())?;
        if b",:]}".contains(&first) {
            return Err(self.at.locate_error(invalid("expected a value")));
        }
        let start = self.at;
        let mut extent = Extent {
            is_word: !b"\"[{".contains(&first),
            ..Extent::default()
        };
        loop {
            let chunk = self.input.fill_buf()?;
            if chunk.is_empty() {
                return if extent.is_word {
                    Ok(())
                } else {
                    Err(start.locate_error(cut_short()))
                };
            }
            let end = extent
                .end_in(chunk)
                .map_err(|error| start.locate_error(error))?;
            let taken = &chunk[..end.unwrap_or(chunk.len())];
            if let Some(out) = &mut out {
                if out.len() + taken.len() > limits::VALUE_BYTES {
                    return Err(start.locate_error(limits::too_large("a record")));
                }
                out.extend_from_slice(taken);
            }
            self.at.line += memchr::memchr_iter(b'\n', taken).count() as u64;
            let length = taken.len();
            self.advance(length);
            if end.is_some() {
                return Ok(());
            }
        }
    }

    fn advance(&mut self, length: usize) {
        self.input.consume(length);
        self.at.offset += length as u64;
    }

    fn cut_short(&self) -> Error {
        self.at.locate_error(cut_short())
    }
}

fn cut_short() -> Error {
    Error::new("the JSON ends before a bracket or quote is closed")
        .hint("the file is cut short; copy or export it again.")
}

pub(super) fn invalid(cause: &str) -> Error {
    Error::new(format!("invalid JSON: {cause}")).hint("mend that place, or export the file again.")
}

/// Follows a value across the chunks that it comes in.
#[derive(Default)]
struct Extent {
    /// A number, or a word such as `true`.
    is_word: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Extent {
    fn end_in(&mut self, chunk: &[u8]) -> Result<Option<usize>> {
        if self.is_word {
            return Ok(chunk
                .iter()
                .position(|byte| b",:]}".contains(byte) || byte.is_ascii_whitespace()));
        }
        for (index, &byte) in chunk.iter().enumerate() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = self.in_string,
                // No string holds a line end, so a quote is missing. The parser will say so.
                b'\n' if self.in_string => return Ok(Some(index + 1)),
                b'[' | b'{' if !self.in_string => {
                    self.depth += 1;
                    if self.depth > limits::NESTING {
                        return Err(limits::too_deep());
                    }
                }
                b']' | b'}' if !self.in_string => self.depth -= 1,
                _ => continue,
            }
            if self.depth == 0 && !self.in_string {
                return Ok(Some(index + 1));
            }
        }
        Ok(None)
    }
}
