//! COPY: its options, and its rows. Every row of a dump is in its text format by the time that it is decoded.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use dabble_core::{Error, Result};
use dabble_store::load::PIECE_BYTES;

use super::tokens::{Name, Token, Tokens};
use super::{dates, needs_postgres};
use crate::sql::{ScriptFile, wrong_encoding};

/// A run of one table's rows.
pub(super) struct Segment {
    pub script: Arc<ScriptFile>,
    pub place: Place,
    pub range: Range<u64>,
    /// The position in the table of each field.
    pub columns: Vec<usize>,
    pub format: Format,
    pub style: dates::Style,
}

/// Some whole rows of a segment.
pub(super) struct Block {
    pub bytes: Vec<u8>,
    /// That of the first.
    line: u64,
}

pub(super) enum Place {
    /// In the script itself, from this line on.
    Script(u64),
    /// In the spool file, where a first field holds the row's line in the script.
    Spool,
}

#[derive(Debug, Clone)]
pub(super) struct Format {
    pub delimiter: u8,
    pub null: String,
}

pub(super) struct Statement {
    pub table: Name,
    pub columns: Vec<String>,
    pub format: Format,
    pub csv: Option<Csv>,
    pub has_header: bool,
}

pub(super) struct Csv {
    quote: char,
    escape: char,
}

impl Default for Format {
    fn default() -> Self {
        Self {
            delimiter: b'\t',
            null: "\\N".to_owned(),
        }
    }
}

/// Reads what follows the word COPY. `None` for a COPY that only writes data out.
pub(super) fn parse(tokens: &mut Tokens<'_>) -> Result<Option<Statement>> {
    if tokens.is_symbol("(") {
        return Ok(None);
    }
    let table = tokens.qualified()?;
    let columns = tokens.name_list()?;
    if tokens.word("to") {
        return Ok(None);
    } else if !tokens.words("from stdin") {
        return Err(Error::new(format!(
            "the rows of {} are in another file, which dabble does not open",
            table.name
        ))
        .hint("load that file as a second source, or dump the database with pg_dump."));
    }
    let mut delimiter = None;
    let mut null = None;
    let mut quote = None;
    let mut escape = None;
    let mut is_csv = false;
    let mut has_header = false;
    while !tokens.at_end() {
        if ["(", ")", ","].iter().any(|symbol| tokens.symbol(symbol)) {
            continue;
        }
        let option = tokens.name()?;
        tokens.word("as");
        let mut character = || {
            let text = tokens.string().filter(|text| text.len() == 1);
            text.map(|text| text.as_bytes()[0])
                .ok_or_else(|| needs_postgres(format_args!("this {option} of a COPY")))
        };
        match option.as_str() {
            "delimiter" | "delimiters" => delimiter = Some(character()?),
            "quote" => quote = Some(character()?.into()),
            "escape" => escape = Some(character()?.into()),
            "null" => null = tokens.string(),
            "csv" => is_csv = true,
            "format" => match tokens.take() {
                Token::Word(format) if format.eq_ignore_ascii_case("csv") => is_csv = true,
                Token::String(format) if format == "csv" => is_csv = true,
                Token::Word(format) if format.eq_ignore_ascii_case("text") => {}
                Token::String(format) if format == "text" => {}
                _ => return Err(needs_postgres("a COPY in this format")),
            },
            "header" => has_header = switch(tokens),
            "freeze" => _ = switch(tokens),
            "encoding"
                if tokens
                    .string()
                    .is_some_and(|name| name.replace('-', "").eq_ignore_ascii_case("utf8")) => {}
            "with" | "using" => {}
            _ => {
                return Err(needs_postgres(format_args!(
                    "a COPY with {}",
                    option.to_uppercase()
                )));
            }
        }
    }
    let format = Format {
        delimiter: delimiter.unwrap_or(if is_csv { b',' } else { b'\t' }),
        null: null.map_or(if is_csv { "" } else { "\\N" }.to_owned(), Into::into),
    };
    let quote = quote.unwrap_or('"');
    let csv = is_csv.then_some(Csv {
        quote,
        escape: escape.unwrap_or(quote),
    });
    Ok(Some(Statement {
        table,
        columns,
        format,
        csv,
        has_header,
    }))
}

fn switch(tokens: &mut Tokens<'_>) -> bool {
    if matches!(tokens.peek(), Token::Number(_) | Token::String(_)) {
        return !matches!(
            tokens.take(),
            Token::Number("0") | Token::String(std::borrow::Cow::Borrowed("false" | "off"))
        );
    }
    !matches!(
        tokens.any_word(&["true", "on", "match", "false", "off"]),
        Some("false" | "off")
    )
}

impl Segment {
    /// Cuts it into blocks of whole rows.
    pub fn each_block(
        &self,
        spool: &Path,
        mut take: impl FnMut(Block) -> Result<()>,
    ) -> Result<()> {
        let (path, mut line) = match self.place {
            Place::Script(first_line) => (&*self.script.file, first_line),
            Place::Spool => (spool, 0),
        };
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(self.range.start))?;
        let mut rows = file.take(self.range.end - self.range.start);
        let mut bytes = Vec::new();
        loop {
            let known = bytes.len();
            let wanted = rows.limit().min(PIECE_BYTES as u64);
            bytes.reserve(wanted as usize);
            if rows.by_ref().take(wanted).read_to_end(&mut bytes)? == 0 {
                return if bytes.is_empty() && rows.limit() == 0 {
                    Ok(())
                } else {
                    Err(dabble_store::load::source_changed_error())
                };
            }
            if let Some(last) = memchr::memrchr(b'\n', &bytes[known..]) {
                let rest = bytes.split_off(known + last + 1);
                let lines = count_lines(&bytes);
                take(Block { bytes, line })?;
                (bytes, line) = (rest, line + lines);
            }
        }
    }

    /// Calls `visit` with each row. An error gets the line of the script that the row came from.
    pub fn each_row(&self, block: &Block, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let mut line = block.line;
        let placed = |error: Error, line| {
            error
                .at(self.script.place(line))
                .reading(&self.script.shown)
        };
        let text = simdutf8::compat::from_utf8(&block.bytes).map_err(|error| {
            placed(
                wrong_encoding(),
                line + count_lines(&block.bytes[..error.valid_up_to()]),
            )
        })?;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
            let mut row = text[start..end]
                .strip_suffix('\r')
                .unwrap_or(&text[start..end]);
            if let Place::Spool = self.place
                && let Some((number, fields)) = row.split_once(' ')
            {
                (line, row) = (number.parse().unwrap_or(0), fields);
            }
            visit(row).map_err(|error| placed(error, line))?;
            (start, line) = (end + 1, line + 1);
        }
        Ok(())
    }
}

fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

impl Format {
    /// Calls `visit` with the index and the value of each of a row's `expected` fields.
    #[inline]
    pub fn each_field(
        &self,
        row: &str,
        expected: usize,
        scratch: &mut Vec<u8>,
        mut visit: impl FnMut(usize, Option<&str>) -> Result<()>,
    ) -> Result<()> {
        let bytes = row.as_bytes();
        let mut start = 0;
        let mut found = 0;
        while start <= bytes.len() {
            let mut end = start;
            let mut has_escapes = false;
            loop {
                end = find_special(bytes, end, self.delimiter);
                if bytes.get(end) != Some(&b'\\') {
                    break;
                }
                (end, has_escapes) = ((end + 2).min(bytes.len()), true);
            }
            let raw = &row[start..end];
            if found < expected {
                if raw == self.null {
                    visit(found, None)?;
                } else if has_escapes {
                    visit(found, Some(unescape(raw, scratch)?))?;
                } else {
                    visit(found, Some(raw))?;
                }
            }
            (start, found) = (end + 1, found + 1);
        }
        if found == expected {
            Ok(())
        } else {
            Err(wrong_width(found, expected))
        }
    }
}

/// The next delimiter or backslash, or the end. Most fields are too short to be worth a vectorised search.
#[inline]
fn find_special(bytes: &[u8], from: usize, delimiter: u8) -> usize {
    let (near, far) = bytes[from..].split_at((bytes.len() - from).min(8));
    let found = near
        .iter()
        .position(|&byte| byte == delimiter || byte == b'\\');
    from + found
        .unwrap_or_else(|| near.len() + memchr::memchr2(delimiter, b'\\', far).unwrap_or(far.len()))
}

pub(super) fn wrong_width(found: usize, expected: usize) -> Error {
    Error::new(format!("the row has {found} values for {expected} columns")).hint(
        "the dump is damaged there, or an editor has changed its tabs; dump the database again.",
    )
}

fn unescape<'a>(raw: &str, out: &'a mut Vec<u8>) -> Result<&'a str> {
    out.clear();
    let mut rest = raw.as_bytes();
    while let Some(at) = memchr::memchr(b'\\', rest) {
        out.extend_from_slice(&rest[..at]);
        rest = take_escape(&rest[at + 1..], out);
    }
    out.extend_from_slice(rest);
    simdutf8::basic::from_utf8(out).map_err(|_| wrong_encoding())
}

/// Writes the byte that follows a backslash, and returns what comes after it.
pub(super) fn take_escape<'a>(after: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let number = |digits: &'a [u8], radix: u32, most: usize| {
        let values = digits
            .iter()
            .take(most)
            .map_while(|digit| char::from(*digit).to_digit(radix));
        let (value, length) = values.fold((0, 0), |(value, length), digit| {
            (value * radix + digit, length + 1)
        });
        (value as u8, &digits[length..])
    };
    let (byte, rest) = match after {
        [] => (b'\\', after),
        [b'0'..=b'7', ..] => number(after, 8, 3),
        [b'x', digit, ..] if digit.is_ascii_hexdigit() => number(&after[1..], 16, 2),
        [letter, rest @ ..] => (
            b"btnvfr"
                .iter()
                .position(|known| known == letter)
                .map_or(*letter, |at| 8 + at as u8),
            rest,
        ),
    };
    out.push(byte);
    rest
}

/// Appends one field in the default text format.
pub(super) fn write_field(value: Option<&str>, out: &mut Vec<u8>) {
    let Some(value) = value else {
        return out.extend_from_slice(b"\\N");
    };
    for piece in value
        .as_bytes()
        .split_inclusive(|byte| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r'))
    {
        let escape: &[u8] = match piece.last() {
            Some(b'\\') => b"\\\\",
            Some(b'\t') => b"\\t",
            Some(b'\n') => b"\\n",
            Some(b'\r') => b"\\r",
            _ => b"",
        };
        out.extend_from_slice(&piece[..piece.len() - escape.len() / 2]);
        out.extend_from_slice(escape);
    }
}

impl Csv {
    pub fn may_close(&self, line: &str) -> bool {
        line.contains(self.quote)
    }

    /// The fields of a record, or `None` if it ends inside quotes and so goes on in the next line.
    pub fn split(&self, record: &str, format: &Format) -> Option<Vec<Option<String>>> {
        let mut fields = Vec::new();
        let mut field = String::new();
        let mut in_quotes = false;
        let mut was_quoted = false;
        let mut characters = record
            .trim_end_matches(['\r', '\n'])
            .chars()
            .chain([format.delimiter.into()])
            .peekable();
        while let Some(c) = characters.next() {
            if in_quotes
                && c == self.escape
                && characters
                    .peek()
                    .is_some_and(|next| [self.quote, self.escape].contains(next))
            {
                field.extend(characters.next());
            } else if c == self.quote {
                (in_quotes, was_quoted) = (!in_quotes, true);
            } else if c == char::from(format.delimiter) && !in_quotes {
                fields.push(
                    Some(std::mem::take(&mut field))
                        .filter(|field| was_quoted || *field != format.null),
                );
                was_quoted = false;
            } else {
                field.push(c);
            }
        }
        (!in_quotes).then_some(fields)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fields(row: &str, expected: usize) -> Result<Vec<Option<String>>> {
        let mut fields = Vec::new();
        Format::default().each_field(row, expected, &mut Vec::new(), |_, field| {
            fields.push(field.map(str::to_owned));
            Ok(())
        })?;
        Ok(fields)
    }

    #[test]
    fn octal_and_hex_escapes() {
        assert_eq!(
            fields(r"\303\251\x41\q\v", 1).unwrap(),
            [Some("éAq\x0b".into())]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn rows_round_trip(values in proptest::collection::vec(proptest::option::of("[aN.\\\\\t\n\ré]{0,20}"), 1..5)) {
            let mut row = Vec::new();
            for value in &values {
                write_field(value.as_deref(), &mut row);
                row.push(b'\t');
            }
            row.pop();
            prop_assert_eq!(fields(str::from_utf8(&row).unwrap(), values.len()).unwrap(), values);
        }

        #[test]
        fn a_damaged_row_has_the_right_width_or_is_refused(row in "[x0N\\\\\té]{0,20}") {
            prop_assert!(fields(&row, 2).map_or(true, |fields| fields.len() == 2));
        }
    }
}
