//! Cuts a file into pieces of whole records, much faster than it could be split into fields.

use std::fs::File;
use std::io::{Empty, Read, Seek, SeekFrom};

use dabble_core::Result;
use dabble_store::load::PIECE_BYTES;

use super::Grid;
use super::records::{Dialect, Records};

/// The last piece has at least this much text, so that it holds the whole footer.
const LAST_PIECE_BYTES: u64 = PIECE_BYTES as u64 / 2;

pub(super) struct Cutter {
    records: Records<File>,
    dialect: Dialect,
    /// No piece but the last starts after this offset.
    last_start: u64,
}

impl Cutter {
    pub fn new(grid: &Grid) -> Result<Self> {
        let dialect = grid.dialect;
        // In these, what a row is depends on its neighbours, or a quote's meaning on all that stands before it.
        let is_whole = grid.layout.names.len() == 1
            || grid.settings.footer.is_some_and(|rows| rows > 0)
            || dialect.backslash
            || dialect.separator == b' ';
        let end = if is_whole { 0 } else { end_of_text(grid)? };
        Ok(Self {
            records: grid.rows()?,
            dialect,
            last_start: end.saturating_sub(PIECE_BYTES as u64 + LAST_PIECE_BYTES),
        })
    }

    /// `None` when only the last piece is left.
    pub fn next(&mut self) -> Result<Option<Records<Empty>>> {
        if self.records.offset() >= self.last_start {
            return Ok(None);
        }
        let cut = last_cut(self.records.look_ahead(PIECE_BYTES)?, self.dialect);
        Ok(cut.map(|(bytes, lines)| self.records.split_off(bytes, lines)))
    }

    pub fn rest(self) -> Records<File> {
        self.records
    }
}

/// Where the empty rows start, of which a spreadsheet may write a million below the footer.
fn end_of_text(grid: &Grid) -> Result<u64> {
    const BLOCK_BYTES: u64 = 1 << 12;
    let is_text = |byte: &u8| *byte != grid.dialect.separator && !b"\" \t\r\n".contains(byte);
    let mut file = File::open(&grid.path)?;
    let mut end = file.metadata()?.len();
    while end > PIECE_BYTES as u64 {
        let mut block = [0; BLOCK_BYTES as usize];
        file.seek(SeekFrom::Start(end - BLOCK_BYTES))?;
        file.read_exact(&mut block)?;
        if block.iter().any(is_text) {
            break;
        }
        end -= BLOCK_BYTES;
    }
    Ok(end)
}

/// The bytes and the lines of as many records as are sure to end in `text`, which starts with one.
fn last_cut(text: &[u8], dialect: Dialect) -> Option<(usize, u64)> {
    // A line end is known to be whole only by the byte after it.
    let text = &text[..text.iter().rposition(|byte| !is_line_end(*byte))? + 1];
    let mut cut = None;
    let mut quoted_lines = 0;
    // A piece must reach as far as it takes to see that a quote in it is a stray one.
    let mut earliest = 0;
    let mut at = 0;
    loop {
        let opening = opening_quote(text, at, dialect);
        let bare = earliest.max(at)..opening.unwrap_or(text.len());
        if let Some(last) = text
            .get(bare.clone())
            .and_then(|bare| memchr::memrchr2(b'\r', b'\n', bare))
        {
            cut = Some((bare.start + last + 1, quoted_lines));
        }
        let Some((opening, after)) = opening.and_then(|at| Some((at, after_quotes(text, at)?)))
        else {
            break;
        };
        if ends_field(text[after], dialect) {
            if dialect.sheet {
                quoted_lines += line_ends(&text[opening..after]);
            }
            at = after;
        } else {
            earliest = earliest.max(after);
            at = opening + 1;
        }
    }
    cut.map(|(bytes, quoted_lines)| (bytes, line_ends(&text[..bytes]) - quoted_lines))
}

/// The next quote that starts a field.
#[inline]
fn opening_quote(text: &[u8], from: usize, dialect: Dialect) -> Option<usize> {
    let quotes = memchr::memchr_iter(dialect.quote?, &text[from..]);
    quotes.map(|at| from + at).find(|at| {
        let before = text[..*at].iter().rfind(|byte| **byte != b' ');
        before.is_none_or(|byte| ends_field(*byte, dialect))
    })
}

/// The first byte after the partner of the quote at `opening`, and after any spaces.
#[inline]
fn after_quotes(text: &[u8], opening: usize) -> Option<usize> {
    let quote = text[opening];
    let mut at = opening + 1;
    loop {
        at += memchr::memchr(quote, &text[at..])? + 1;
        if *text.get(at)? != quote {
            return Some(at + text[at..].iter().position(|byte| *byte != b' ')?);
        }
        at += 1;
    }
}

fn ends_field(byte: u8, dialect: Dialect) -> bool {
    byte == dialect.separator || is_line_end(byte)
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\r' || byte == b'\n'
}

fn line_ends(text: &[u8]) -> u64 {
    let lone_returns =
        memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::records::Record;
    use super::*;

    /// Each record's line and fields, and then any error.
    fn read(mut records: Records<impl Read>) -> Vec<String> {
        let mut record = Record::default();
        let mut read = Vec::new();
        loop {
            match records.next(&mut record) {
                Ok(true) => read.push(format!(
                    "{} {:?}",
                    record.line,
                    record.values().collect::<Vec<_>>()
                )),
                Ok(false) => return read,
                Err(error) => return [read, vec![error.to_string()]].concat(),
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, ..crate::seeded() })]

        #[test]
        fn a_cut_changes_no_record(text in "[a ,,\"\"\r\n\n]{0,40}", seen in 0..40usize, sheet: bool) {
            let dialect = Dialect { sheet, ..Dialect::STANDARD };
            let open = || Records::new(text.as_bytes(), dialect).unwrap();
            let mut rest = open();
            if let Some((bytes, lines)) = last_cut(rest.look_ahead(seen).unwrap(), dialect) {
                let first = read(rest.split_off(bytes, lines));
                prop_assert_eq!([first, read(rest)].concat(), read(open()));
            }
        }
    }

    #[test]
    fn the_cut_is_after_the_last_whole_record() {
        let text = b"a,\"b\nc\"\r\nd,e\n\"f\ng";
        assert_eq!(last_cut(text, Dialect::STANDARD), Some((13, 3)));
    }
}
