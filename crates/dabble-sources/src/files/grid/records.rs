//! Finds where rows and fields begin and end.

use std::fs::File;
use std::io::{Empty, Read};
use std::ops::Range;
use std::path::Path;

use dabble_core::text::{bytes, thousands};
use dabble_core::{Error, Result};
use dabble_store::limits;

use crate::files::values::Origin;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
    /// A backslash makes the separator, quote or line end after it an ordinary character.
    pub backslash: bool,
    pub trim: bool,
    /// The file is our copy of a sheet: rows are counted, not lines, and only text is quoted.
    pub sheet: bool,
    /// The number of its first line, which is not 1 in a copy of part of a file.
    pub first_line: u64,
}

impl Dialect {
    pub const STANDARD: Self = Self {
        separator: b',',
        quote: Some(b'"'),
        backslash: false,
        trim: true,
        sheet: false,
        first_line: 1,
    };

    /// `line 12`, or `row 12` of a sheet.
    pub fn place(self, line: u64) -> String {
        format!("{} {}", self.unit(), thousands(line))
    }

    pub fn origin(self, record: &Record, field: usize) -> Origin {
        match record.fields.get(field) {
            Some(field) if self.sheet && field.quoted => Origin::TextCell,
            Some(_) if self.sheet => Origin::ValueCell,
            _ => Origin::Text,
        }
    }

    /// A column's text and its origin, from a field of `record` or from a constant.
    pub fn cell<'a>(self, record: &'a Record, source: Result<usize, &'a str>) -> (&'a str, Origin) {
        match source {
            Ok(field) => (record.get(field), self.origin(record, field)),
            Err(constant) => (constant, Origin::Text),
        }
    }

    pub fn unit(self) -> &'static str {
        if self.sheet { "row" } else { "line" }
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    /// Where it starts, from 1.
    pub line: u64,
    text: String,
    fields: Vec<Field>,
    /// Its length in the file.
    pub bytes: usize,
    /// Fields that start with a quote but do not end with its partner, and are taken as they stand.
    pub stray_quotes: u64,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Field {
    start: usize,
    end: usize,
    pub quoted: bool,
    pub trimmed: bool,
}

impl Record {
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    /// Empty past the end.
    pub fn get(&self, index: usize) -> &str {
        self.fields
            .get(index)
            .map_or("", |field| &self.text[field.start..field.end])
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.fields
            .iter()
            .map(|field| &self.text[field.start..field.end])
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Whether it is empty, or only dashes, as under the header of a Markdown table.
    pub fn is_blank(&self) -> bool {
        let is_rule = || {
            self.values()
                .flat_map(str::bytes)
                .all(|byte| b"-+: ".contains(&byte))
                && self.values().collect::<String>().matches("---").count() > 1
        };
        self.values().all(|value| value.trim_start().is_empty()) || is_rule()
    }

    /// The number of fields up to the last one that has a value.
    pub fn extent(&self) -> usize {
        self.values()
            .rposition(|value| !value.is_empty())
            .map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> usize {
        self.values().filter(|value| !value.is_empty()).count()
    }

    /// Whether a space follows each separator, as it does the commas of a sentence.
    pub fn is_prose(&self) -> bool {
        self.fields()[1..].iter().all(|field| field.trimmed)
    }

    /// In our copy of a sheet, an empty pair of quotes stands where the cell on the left is merged over this one.
    pub fn continues_merge(&self, index: usize) -> bool {
        self.get(index).is_empty() && self.fields.get(index).is_some_and(|field| field.quoted)
    }

    /// Its fields in one line, for messages.
    pub fn shown(&self) -> String {
        let values: Vec<_> = self
            .values()
            .filter(|value| !value.is_empty())
            .take(20)
            .collect();
        format!("{:?}", dabble_core::text::shorten(&values.join(" | "), 60))
    }
}

/// The records of UTF-8 text, one at a time.
pub(super) struct Records<R> {
    input: R,
    dialect: Dialect,
    buffer: Vec<u8>,
    /// Where in the input the buffer starts.
    start: u64,
    at: usize,
    ended: bool,
    line: u64,
}

/// The buffer ends inside the record.
struct Incomplete;

impl Records<File> {
    pub fn open(path: &Path, dialect: Dialect) -> Result<Self> {
        Self::new(File::open(path)?, dialect)
    }
}

impl<R: Read> Records<R> {
    pub fn new(input: R, dialect: Dialect) -> Result<Self> {
        let mut records = Self {
            input,
            dialect,
            buffer: Vec::new(),
            start: 0,
            at: 0,
            ended: false,
            line: dialect.first_line,
        };
        records.refill()?;
        while records.buffer[records.at..].starts_with("\u{feff}".as_bytes()) {
            records.at += 3;
        }
        Ok(records)
    }

    /// Passes over whole lines, whatever quotes they hold, until `line` is the next.
    pub fn skip_to(&mut self, line: u64) -> Result<()> {
        let dialect = self.dialect;
        if !dialect.sheet {
            self.dialect = Dialect {
                quote: None,
                backslash: false,
                ..dialect
            };
        }
        let mut record = Record::default();
        while self.line < line && self.next(&mut record)? {}
        self.dialect = dialect;
        Ok(())
    }

    pub fn next(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            let rest = &self.buffer[self.at..];
            if rest.is_empty() && self.ended {
                return Ok(false);
            } else if let Some(bytes) = split_unquoted(rest, self.dialect, record) {
                (record.line, record.bytes) = (self.line, bytes);
                self.at += bytes;
                self.line += 1;
                return Ok(true);
            }
            let mut text = std::mem::take(&mut record.text).into_bytes();
            text.clear();
            let mut splitter = Splitter {
                dialect: self.dialect,
                input: rest,
                ended: self.ended,
                at: 0,
                text,
                lines: 1,
            };
            if splitter.record(record).is_ok() {
                record.text = String::from_utf8(splitter.text)
                    .map_err(|_| dabble_store::load::source_changed_error())?;
                (record.line, record.bytes) = (self.line, splitter.at);
                self.at += splitter.at;
                self.line += if self.dialect.sheet {
                    1
                } else {
                    splitter.lines
                };
                return Ok(true);
            }
            let hint = "the file may be cut short; if its quotes are ordinary characters, add `?quote=none` to the path.";
            if self.ended {
                return Err(Error::new("a quote opens and is never closed")
                    .at(self.dialect.place(self.line))
                    .hint(hint));
            } else if rest.len() > limits::TEXT_ROW_BYTES {
                let limit = bytes(limits::TEXT_ROW_BYTES as u64);
                let error = Error::new(format!(
                    "a row is longer than the limit of {limit}, or a quote is never closed"
                ));
                return Err(error.at(self.dialect.place(self.line)).hint(hint));
            }
            self.refill()?;
        }
    }

    /// Where the next record starts.
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn offset(&self) -> u64 {
        self.start + self.at as u64
    }

    /// So many of the next bytes, or all that are left.
    pub fn look_ahead(&mut self, bytes: usize) -> Result<&[u8]> {
        self.read_more(bytes.saturating_sub(self.buffer.len() - self.at))?;
        Ok(&self.buffer[..bytes.min(self.buffer.len())])
    }

    /// Takes out the next records, which were looked at, and have so many `bytes` and `lines`.
    pub fn split_off(&mut self, bytes: usize, lines: u64) -> Records<Empty> {
        let rest = self.buffer.split_off(self.at + bytes);
        let piece = Records {
            input: std::io::empty(),
            dialect: self.dialect,
            buffer: std::mem::replace(&mut self.buffer, rest),
            start: self.start,
            at: std::mem::take(&mut self.at),
            ended: true,
            line: self.line,
        };
        self.start += piece.buffer.len() as u64;
        self.line += lines;
        piece
    }

    /// The record that was just read, as the file has it.
    pub fn source_of(&self, record: &Record) -> String {
        String::from_utf8_lossy(&self.buffer[self.at - record.bytes..self.at])
            .trim_end_matches(['\r', '\n'])
            .to_owned()
    }

    fn refill(&mut self) -> Result<()> {
        self.read_more((self.buffer.len() - self.at).clamp(1 << 16, limits::TEXT_ROW_BYTES / 8))
    }

    fn read_more(&mut self, bytes: usize) -> Result<()> {
        self.buffer.drain(..self.at);
        self.start += std::mem::take(&mut self.at) as u64;
        self.buffer.reserve(bytes);
        let mut more = (&mut self.input).take(bytes as u64);
        self.ended |= more.read_to_end(&mut self.buffer)? < bytes;
        Ok(())
    }
}

/// Most lines have no quote, and are split without a look at each byte. Returns the length of such a line.
#[inline]
fn split_unquoted(input: &[u8], dialect: Dialect, record: &mut Record) -> Option<usize> {
    if dialect.backslash || dialect.separator == b' ' {
        return None;
    }
    let end = memchr::memchr3(b'\n', b'\r', dialect.quote.unwrap_or(b'\n'), input)?;
    let line_end = match input[end..] {
        [b'\n', ..] => 1,
        [b'\r', b'\n', ..] => 2,
        _ => return None,
    };
    let line = &input[..end];
    record.text.clear();
    record.text.push_str(simdutf8::basic::from_utf8(line).ok()?);
    record.fields.clear();
    record.stray_quotes = 0;
    let mut start = 0;
    for end in memchr::memchr_iter(dialect.separator, line).chain([end]) {
        record
            .fields
            .push(Field::new(line, start..end, false, dialect));
        start = end + 1;
    }
    Some(end + line_end)
}

impl Field {
    #[inline]
    fn new(text: &[u8], whole: Range<usize>, quoted: bool, dialect: Dialect) -> Self {
        let Range { mut start, mut end } = whole;
        if dialect.trim && (!quoted || dialect.sheet) {
            let is_space = |byte: &&u8| **byte == b' ';
            start += text[start..end].iter().take_while(is_space).count();
            end -= text[start..end].iter().rev().take_while(is_space).count();
        }
        Self {
            start,
            end,
            quoted,
            trimmed: end - start < whole.len(),
        }
    }
}

struct Splitter<'a> {
    dialect: Dialect,
    input: &'a [u8],
    ended: bool,
    at: usize,
    text: Vec<u8>,
    lines: u64,
}

impl Splitter<'_> {
    fn record(&mut self, record: &mut Record) -> Result<(), Incomplete> {
        record.fields.clear();
        record.stray_quotes = 0;
        loop {
            let from = self.at;
            let start = self.text.len();
            let lines = self.lines;
            self.skip_spaces()?;
            let opens = self.dialect.quote.is_some() && self.peek(0)? == self.dialect.quote;

            let quoted = opens && self.quoted()?;
            if !quoted {
                record.stray_quotes += u64::from(opens);
                self.text.truncate(start);
                self.lines = lines;
                self.at = if self.dialect.separator == b' ' && !opens {
                    self.at
                } else {
                    from
                };
                self.bare()?;
            }
            record.fields.push(Field::new(
                &self.text,
                start..self.text.len(),
                quoted,
                self.dialect,
            ));
            if self.dialect.separator == b' ' {
                self.skip_spaces()?;
                if !matches!(self.peek(0)?, None | Some(b'\r' | b'\n')) {
                    continue;
                }
            }
            let Some(end) = self.peek(0)? else {
                return Ok(());
            };
            self.at += if end == b'\r' && self.peek(1)? == Some(b'\n') {
                2
            } else {
                1
            };
            if end != self.dialect.separator {
                return Ok(());
            }
        }
    }

    /// `None` at the end of the file.
    #[inline]
    fn peek(&self, ahead: usize) -> Result<Option<u8>, Incomplete> {
        match self.input.get(self.at + ahead) {
            None if !self.ended => Err(Incomplete),
            byte => Ok(byte.copied()),
        }
    }

    fn skip_spaces(&mut self) -> Result<(), Incomplete> {
        while self.peek(0)? == Some(b' ') {
            self.at += 1;
        }
        Ok(())
    }

    /// Copies up to `stop`, a line end, or a backslash that may escape.
    #[inline]
    fn copy_until(&mut self, stop: u8) {
        let rest = &self.input[self.at..];
        let length = if self.dialect.backslash {
            let stops = [stop, b'\n', b'\r', b'\\'];
            rest.iter().position(|byte| stops.contains(byte))
        } else {
            memchr::memchr3(stop, b'\n', b'\r', rest)
        };
        let length = length.unwrap_or(rest.len());
        self.text.extend_from_slice(&rest[..length]);
        self.at += length;
    }

    fn bare(&mut self) -> Result<(), Incomplete> {
        loop {
            self.copy_until(self.dialect.separator);
            if !self.dialect.backslash || self.peek(0)? != Some(b'\\') {
                return Ok(());
            }
            self.escaped()?;
        }
    }

    /// Says whether the field was quoted from end to end.
    fn quoted(&mut self) -> Result<bool, Incomplete> {
        let quote = self.input[self.at];
        self.at += 1;
        loop {
            self.copy_until(quote);
            match self.peek(0)?.ok_or(Incomplete)? {
                b'\\' => self.escaped()?,
                byte if byte != quote => self.take()?,
                _ if self.peek(1)? == Some(quote) => {
                    self.at += 1;
                    self.take()?;
                }
                _ => {
                    self.at += 1;
                    if self.dialect.separator != b' ' {
                        self.skip_spaces()?;
                    }
                    return Ok(self.peek(0)?.is_none_or(|next| {
                        [self.dialect.separator, b'\r', b'\n'].contains(&next)
                    }));
                }
            }
        }
    }

    fn escaped(&mut self) -> Result<(), Incomplete> {
        let special = |byte| {
            [self.dialect.separator, b'\\', b'\n'].contains(&byte)
                || Some(byte) == self.dialect.quote
        };
        self.at += usize::from(self.peek(1)?.is_some_and(special));
        self.take()
    }

    fn take(&mut self) -> Result<(), Incomplete> {
        let byte = self.input[self.at];
        self.lines += u64::from(byte == b'\n' || (byte == b'\r' && self.peek(1)? != Some(b'\n')));
        self.text.push(byte);
        self.at += 1;
        Ok(())
    }
}

pub(in crate::files) fn quote(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    for part in text.split_inclusive('"') {
        out.extend_from_slice(part.as_bytes());
        out.extend(part.ends_with('"').then_some(b'"'));
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split(text: &str, dialect: Dialect) -> Result<Vec<Vec<String>>> {
        let mut records = Records::new(text.as_bytes(), dialect)?;
        let mut record = Record::default();
        let mut rows = vec![];
        while records.next(&mut record)? {
            rows.push(record.values().map(str::to_owned).collect());
        }
        Ok(rows)
    }

    #[test]
    fn a_record_may_span_buffers() {
        let long = "é\"\r\n".repeat(200_000);
        let text = format!("a,\"{}\"\r\nb,c", long.replace('"', "\"\""));
        assert!(split(&text, Dialect::STANDARD).unwrap() == [["a", &long], ["b", "c"]]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn quoted_rows_round_trip(
            rows in prop::collection::vec(prop::collection::vec("[aé ,\"\\\\\r\n]{0,6}", 1..4), 0..5),
            end in "\n|\r\n|\r",
        ) {
            let line = |row: &Vec<String>| row.iter().map(|v| dabble_core::sql::ident(v)).collect::<Vec<_>>().join(",") + &end;
            prop_assert_eq!(split(&rows.iter().map(line).collect::<String>(), Dialect::STANDARD).unwrap(), rows);
        }

        #[test]
        fn any_text_is_split_or_refused(text in "[aé ,\"\\\\\r\n]{0,30}", backslash: bool, separator in "[, \\\\]") {
            let dialect = Dialect { backslash, separator: separator.as_bytes()[0], ..Dialect::STANDARD };
            match split(&text, dialect) {
                Ok(rows) => prop_assert_eq!(rows.concat().concat().matches('é').count(), text.matches('é').count()),
                Err(error) => prop_assert!(error.message.contains("never closed")),
            }
        }
    }
}
