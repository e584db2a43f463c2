//! Cuts a script into statements, psql commands and COPY data, as psql would.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::PathBuf;

use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use dabble_store::limits;
use encoding_rs::Encoding;

use super::tokens::{Token, Tokens, dollar_tag, is_word_byte};

#[derive(Debug, Clone)]
pub(super) struct ScriptFile {
    pub file: PathBuf,
    /// The file that the user named.
    pub shown: PathBuf,
    /// Whether `shown` has the same lines, which an archive has not.
    pub is_original: bool,
    /// Whether it is UTF-8 whatever it declares.
    pub is_utf8: bool,
}

impl ScriptFile {
    pub fn place(&self, line: u64) -> String {
        format!(
            "line {}{}",
            thousands(line),
            if self.is_original { "" } else { " of its SQL" }
        )
    }
}

pub(super) enum Item {
    /// Without its semicolon.
    Statement(String),
    /// Without its backslash.
    Command(String),
}

pub(super) struct Script<R = File> {
    reader: BufReader<R>,
    is_utf8: bool,
    charset: Charset,
    raw: Vec<u8>,
    /// The current line, and how much of it is used up.
    line: String,
    used: usize,
    pub line_number: u64,
    pub offset: u64,
    /// `standard_conforming_strings = off`.
    pub backslashes: bool,
    /// pg_dump's opening comment has been seen, but not yet its closing one.
    awaits_footer: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Charset {
    Utf8,
    /// The crate reads this label as Windows-1252, which Postgres does not.
    Latin1,
    Other(&'static Encoding),
}

/// What the text so far leaves open.
#[derive(Default)]
struct Open {
    inside: Inside,
    brackets: usize,
    /// `BEGIN ATOMIC ... END` and the `CASE ... END` within it.
    blocks: usize,
}

#[derive(Default, PartialEq)]
enum Inside {
    #[default]
    Code,
    Quote {
        mark: u8,
        backslashes: bool,
    },
    Dollar(String),
    Comment(usize),
}

/// The number of lines above pg_dump's opening comment, unless they are SQL too.
pub(super) fn terminal_lines(head: &str) -> usize {
    let lines: Vec<_> = head
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .collect();
    let is_opening = |line: &&str| {
        [
            "-- PostgreSQL database dump",
            "-- PostgreSQL database cluster dump",
        ]
        .contains(line)
    };
    let above = &lines[..lines.iter().position(is_opening).unwrap_or(0)];
    let is_sql = |line: &&str| {
        !line.starts_with("pg_dump: ") && (line.ends_with(';') || line.starts_with(['\\', '/']))
    };
    if above.iter().any(is_sql) {
        return 0;
    }
    let last_text = above
        .iter()
        .rposition(|line| !line.is_empty() && !line.starts_with("--"));
    last_text.map_or(0, |index| index + 1)
}

impl Script {
    pub fn open(script: &ScriptFile) -> Result<Self> {
        Ok(Self::new(File::open(&script.file)?, script.is_utf8))
    }
}

impl<R: Read> Script<R> {
    fn new(stream: R, is_utf8: bool) -> Self {
        Self {
            reader: BufReader::with_capacity(1 << 18, stream),
            is_utf8,
            charset: Charset::Utf8,
            raw: Vec::new(),
            line: String::new(),
            used: 0,
            line_number: 0,
            offset: 0,
            backslashes: false,
            awaits_footer: false,
        }
    }

    /// Passes over what a terminal or a login printed before the dump, and returns the number of its lines.
    pub fn skip_terminal_output(&mut self) -> Result<u64> {
        let lines = terminal_lines(&String::from_utf8_lossy(self.reader.fill_buf()?));
        for _ in 0..lines {
            self.read_raw()?;
        }
        Ok(lines as u64)
    }

    /// The next item, and the line that it starts on.
    pub fn next(&mut self) -> Result<Option<(Item, u64)>> {
        let mut text = String::new();
        let mut open = Open::default();
        let mut first_line = 0;
        loop {
            if self.used == self.line.len() && !self.next_line()? {
                return self.finish(text, &open, first_line);
            }
            let rest = &self.line[self.used..];
            if text.is_empty() && open.inside == Inside::Code {
                first_line = self.line_number;
                let code = rest.trim_start();
                // With `2>&1`, pg_dump's own messages stand between the statements.
                if code.is_empty() || code.starts_with("--") || code.starts_with("pg_dump: ") {
                    self.awaits_footer = code.starts_with("-- Dumped by pg_dump")
                        || (self.awaits_footer
                            && !code.starts_with("-- PostgreSQL database dump complete"));
                    self.used = self.line.len();
                    continue;
                }
            }
            let Some(end) = open.scan(rest, self.backslashes) else {
                text.push_str(rest);
                self.used = self.line.len();
                if text.len() > limits::VALUE_BYTES {
                    return Err(limits::too_large(&format!(
                        "the statement at line {}",
                        thousands(first_line)
                    )));
                }
                continue;
            };
            text.push_str(&rest[..end]);
            if rest.as_bytes()[end] == b';' {
                self.used += end + 1;
                // The line of the first word, not of a comment before it.
                first_line += text[..Tokens::new(&text, false).offset()]
                    .matches('\n')
                    .count() as u64;
                self.apply_setting(&text)?;
                return Ok(Some((Item::Statement(text), first_line)));
            }
            // A command in mid-statement, such as `\gexec`, acts on the statement: neither can be followed.
            let pending = if Tokens::new(&text, false).at_end() {
                ""
            } else {
                "g "
            };
            let command = format!("{pending}{}", rest[end + 1..].trim_end());
            self.used = self.line.len();
            return Ok(Some((Item::Command(command), self.line_number)));
        }
    }

    fn finish(
        &mut self,
        text: String,
        open: &Open,
        first_line: u64,
    ) -> Result<Option<(Item, u64)>> {
        if open.inside != Inside::Code || open.brackets > 0 {
            return Err(self.cut_short(&format!(
                "inside the statement that starts at line {}",
                thousands(first_line)
            )));
        } else if self.awaits_footer {
            return Err(self.cut_short(
                "before pg_dump's closing line `-- PostgreSQL database dump complete`",
            ));
        }
        Ok((!Tokens::new(&text, false).at_end()).then_some((Item::Statement(text), first_line)))
    }

    fn cut_short(&self, place: &str) -> Error {
        Error::new(format!(
            "it ends at line {}, {place}",
            thousands(self.line_number)
        ))
        .hint("the dump was cut short; copy or dump it again.")
    }

    /// Whether the file's bytes are the text as it is read.
    pub fn is_verbatim(&self) -> bool {
        self.charset == Charset::Utf8
    }

    /// Passes over the rows of a COPY, and returns where they lie.
    pub fn skip_rows(&mut self, table: &str) -> Result<Range<u64>> {
        let start = self.offset;
        let marks = memchr::memmem::Finder::new(b"\n\\.");
        loop {
            // Whole lines that cannot be the end mark are skipped in bulk.
            let buffer = self.reader.fill_buf()?;
            if !buffer.starts_with(b"\\") {
                let length = marks
                    .find(buffer)
                    .or_else(|| memchr::memrchr(b'\n', buffer))
                    .map_or(0, |at| at + 1);
                self.line_number += memchr::memchr_iter(b'\n', &buffer[..length]).count() as u64;
                self.offset += length as u64;
                self.reader.consume(length);
            }
            let end = self.offset;
            if !self.next_row(table)? {
                return Ok(start..end);
            }
        }
    }

    /// The next line of a COPY's rows, with its line end, or `None` after the last.
    pub fn row(&mut self, table: &str) -> Result<Option<String>> {
        if self.next_row(table)? {
            self.decode().map(Some)
        } else {
            Ok(None)
        }
    }

    fn next_row(&mut self, table: &str) -> Result<bool> {
        if !self.read_raw()? {
            return Err(self.cut_short(&format!("inside the rows of {table}")));
        }
        Ok(!matches!(&self.raw[..], b"\\." | b"\\.\n" | b"\\.\r\n"))
    }

    fn next_line(&mut self) -> Result<bool> {
        let found = self.read_raw()?;
        self.line = self.decode()?;
        self.used = if self.line_number == 1 && self.line.starts_with('\u{feff}') {
            3
        } else {
            0
        };
        Ok(found)
    }

    fn read_raw(&mut self) -> Result<bool> {
        self.raw.clear();
        let length = self
            .reader
            .by_ref()
            .take(limits::VALUE_BYTES as u64 + 1)
            .read_until(b'\n', &mut self.raw)?;
        self.line_number += u64::from(length > 0);
        self.offset += length as u64;
        if length > limits::VALUE_BYTES {
            return Err(limits::too_large(&format!(
                "line {}",
                thousands(self.line_number)
            )));
        }
        Ok(length > 0)
    }

    fn decode(&self) -> Result<String> {
        let decoded = match self.charset {
            Charset::Utf8 => simdutf8::basic::from_utf8(&self.raw).ok().map(Into::into),
            Charset::Latin1 => Some(encoding_rs::mem::decode_latin1(&self.raw)),
            Charset::Other(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(&self.raw)
            }
        };
        // A comment before `SET client_encoding` may be in any encoding.
        let comment = || {
            (self.line.is_empty() || self.used == self.line.len()) && self.raw.starts_with(b"--")
        };
        let decoded = decoded.or_else(|| comment().then(|| String::from_utf8_lossy(&self.raw)));
        decoded.map(Into::into).ok_or_else(|| {
            wrong_encoding().at(format_args!("line {}", thousands(self.line_number)))
        })
    }

    /// Follows the settings that change how the text after them is read.
    fn apply_setting(&mut self, statement: &str) -> Result<()> {
        let mut tokens = Tokens::new(statement, false);
        if !tokens.word("set") {
            return Ok(());
        }
        tokens.any_word(&["session", "local"]);
        let setting = tokens.any_word(&["client_encoding", "names", "standard_conforming_strings"]);
        _ = tokens.word("to") || tokens.symbol("=");
        let value = match tokens.take() {
            Token::Word(word) => word.to_ascii_lowercase(),
            Token::String(text) | Token::Quoted(text) => text.to_ascii_lowercase(),
            _ => return Ok(()),
        };
        match setting {
            Some("standard_conforming_strings") => {
                self.backslashes = matches!(value.as_str(), "off" | "false")
            }
            Some(_) => self.set_encoding(&value)?,
            None => {}
        }
        Ok(())
    }

    pub fn set_encoding(&mut self, name: &str) -> Result<()> {
        if self.is_utf8 {
            return Ok(());
        }
        let name = name.to_ascii_lowercase().replace(['_', '-'], "");
        let label = match name.as_str() {
            "unicode" | "sqlascii" | "default" => "utf-8",
            "latin7" => "iso-8859-13",
            "latin8" => "iso-8859-14",
            "latin9" => "iso-8859-15",
            "latin10" => "iso-8859-16",
            "win866" => "ibm866",
            "koi8r" => "koi8-r",
            "koi8u" => "koi8-u",
            "eucjp" => "euc-jp",
            "euckr" | "uhc" => "euc-kr",
            "euccn" => "gbk",
            other => &other.replace("windows", "win").replace("win", "windows-"),
        };
        self.charset = match Encoding::for_label_no_replacement(label.as_bytes()) {
            _ if name == "latin1" || name == "iso88591" => Charset::Latin1,
            Some(encoding) if encoding == encoding_rs::UTF_8 => Charset::Utf8,
            Some(encoding) if encoding.is_ascii_compatible() => Charset::Other(encoding),
            _ => {
                return Err(Error::new(format!(
                    "line {}: dabble cannot decode {name}",
                    thousands(self.line_number)
                ))
                .hint("dump the database again with `pg_dump --encoding=UTF8`."));
            }
        };
        Ok(())
    }
}

pub(super) fn wrong_encoding() -> Error {
    Error::new("the text is not valid in the dump's encoding")
        .hint("name the real encoding after the path, as in `dump.sql?encoding=windows-1252`.")
}

impl Open {
    /// Follows one line, and stops at a semicolon that ends the statement or a backslash that starts a command.
    fn scan(&mut self, line: &str, backslashes: bool) -> Option<usize> {
        let bytes = line.as_bytes();
        let mut at = 0;
        while let rest @ [first, ..] = bytes.get(at..)? {
            at += match &mut self.inside {
                Inside::Quote { mark, backslashes } => {
                    let found =
                        memchr::memchr2(*mark, if *backslashes { b'\\' } else { *mark }, rest)?;
                    let closes = rest[found] == *mark && rest.get(found + 1) != Some(mark);
                    if closes {
                        self.inside = Inside::Code;
                    }
                    found + if closes { 1 } else { 2 }
                }
                Inside::Dollar(tag) => {
                    let end = memchr::memmem::find(rest, tag.as_bytes())? + tag.len();
                    self.inside = Inside::Code;
                    end
                }
                Inside::Comment(depth) => match rest {
                    [b'/', b'*', ..] | [b'*', b'/', ..] => {
                        let depth = if *first == b'/' {
                            *depth + 1
                        } else {
                            *depth - 1
                        };
                        self.inside = if depth == 0 {
                            Inside::Code
                        } else {
                            Inside::Comment(depth)
                        };
                        2
                    }
                    _ => 1,
                },
                Inside::Code => match rest {
                    [b';', ..] if self.brackets == 0 && self.blocks == 0 => return Some(at),
                    [b'\\', ..] => return Some(at),
                    [b'-', b'-', ..] => return None,
                    _ => self.step_in_code(&line[at..], backslashes),
                },
            };
        }
        None
    }

    fn step_in_code(&mut self, rest: &str, backslashes: bool) -> usize {
        let (inside, length) = match rest.as_bytes() {
            [b'\'', ..] => (
                Inside::Quote {
                    mark: b'\'',
                    backslashes,
                },
                1,
            ),
            [b'e' | b'E', b'\'', ..] => (
                Inside::Quote {
                    mark: b'\'',
                    backslashes: true,
                },
                2,
            ),
            [b'"', ..] => (
                Inside::Quote {
                    mark: b'"',
                    backslashes: false,
                },
                1,
            ),
            [b'/', b'*', ..] => (Inside::Comment(1), 2),
            bytes @ [b'$', ..] if let Some(tag) = dollar_tag(bytes) => {
                (Inside::Dollar(rest[..tag].to_owned()), tag)
            }
            bytes @ [first, ..] if is_word_byte(*first) => {
                let word = &rest[..bytes.iter().take_while(|byte| is_word_byte(**byte)).count()];
                let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
                if (is("begin") && Tokens::new(rest, false).words("begin atomic"))
                    || (self.blocks > 0 && is("case"))
                {
                    self.blocks += 1;
                } else if is("end") {
                    self.blocks = self.blocks.saturating_sub(1);
                }
                return word.len();
            }
            bytes => {
                match bytes[0] {
                    b'(' => self.brackets += 1,
                    b')' => self.brackets = self.brackets.saturating_sub(1),
                    _ => {}
                }
                return 1;
            }
        };
        self.inside = inside;
        length
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split(text: &[u8]) -> Result<Vec<String>> {
        let mut script = Script::new(text, false);
        let spell = |(item, line)| match item {
            Item::Statement(text) => format!("{line}:{}", text.trim()),
            Item::Command(text) => format!("{line}:\\{text}"),
        };
        std::iter::from_fn(|| script.next().transpose())
            .map(|item| item.map(spell))
            .collect()
    }

    #[test]
    fn semicolons_end_statements_only_in_code() {
        let script = "-- a;\nSELECT ';\n', E'\\';'; SELECT $a$;$$;$a$ /* ; /* ; */ ; */;\n\\! rm ;\n\
                      CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; END;\nSELECT (1;2)";
        assert_eq!(
            split(script.as_bytes()).unwrap(),
            [
                "2:SELECT ';\n', E'\\';'",
                "3:SELECT $a$;$$;$a$ /* ; /* ; */ ; */",
                "4:\\! rm ;",
                "5:CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; END",
                "6:SELECT (1;2)"
            ]
        );
    }

    #[test]
    fn a_second_byte_that_looks_like_a_backslash_is_none() {
        let statements =
            split(b"SET client_encoding = 'SJIS';\nSELECT E'\x95\x5c';\nSELECT 2;").unwrap();
        assert_eq!(statements[1..], ["2:SELECT E'表'", "3:SELECT 2"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn quoted_text_never_splits_a_statement(texts in proptest::collection::vec("[a;'\\\\\n$(/*é-]{0,8}", 0..5)) {
            let script: String = texts.iter().map(|text| format!("SELECT '{}';", text.replace('\'', "''"))).collect();
            prop_assert_eq!(split(script.as_bytes()).unwrap().len(), texts.len());
        }
    }
}
