//! Cuts a script into statements, psql commands and COPY data, as psql would.

use std::fs::File;
use std::io::Read;
use std::ops::Range;

use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use encoding_rs::Encoding;

use super::tokens::{Token, Tokens, dollar_tag};
use crate::sql::splitter::{Inside, Step};
use crate::sql::tokens::is_word_byte;
use crate::sql::{Lines, ScriptFile, check_statement_length, wrong_encoding};

pub(super) enum Item {
    /// Without its semicolon.
    Statement(String),
    /// Without its backslash.
    Command(String),
}

pub(super) struct Script<R = File> {
    pub lines: Lines<R>,
    is_utf8: bool,
    charset: Charset,
    /// The current line, and how much of it is used up.
    line: String,
    used: usize,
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

/// What holds a semicolon back from ending the statement.
#[derive(Default)]
struct Nesting {
    brackets: usize,
    /// `BEGIN ATOMIC ... END` and the `CASE ... END` within it.
    blocks: usize,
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
            lines: Lines::new(stream),
            is_utf8,
            charset: Charset::Utf8,
            line: String::new(),
            used: 0,
            backslashes: false,
            awaits_footer: false,
        }
    }

    /// Passes over what a terminal or a login printed before the dump, and returns the number of its lines.
    pub fn skip_terminal_output(&mut self) -> Result<u64> {
        let lines = terminal_lines(&String::from_utf8_lossy(self.lines.ahead()?));
        for _ in 0..lines {
            self.lines.advance()?;
        }
        Ok(lines as u64)
    }

    /// The next item, and the line that it starts on.
    pub fn next(&mut self) -> Result<Option<(Item, u64)>> {
        let mut text = String::new();
        let mut inside = Inside::Code;
        let mut nesting = Nesting::default();
        let mut first_line = 0;
        loop {
            if self.used == self.line.len() && !self.next_line()? {
                return self.finish(
                    text,
                    inside != Inside::Code || nesting.brackets > 0,
                    first_line,
                );
            }
            let rest = &self.line[self.used..];
            if text.is_empty() && inside == Inside::Code {
                first_line = self.lines.number;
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
            let Some(end) =
                inside.scan(rest.as_bytes(), |code| nesting.step(code, self.backslashes))
            else {
                text.push_str(rest);
                self.used = self.line.len();
                check_statement_length(text.len(), first_line)?;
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
            return Ok(Some((Item::Command(command), self.lines.number)));
        }
    }

    fn finish(
        &mut self,
        text: String,
        is_open: bool,
        first_line: u64,
    ) -> Result<Option<(Item, u64)>> {
        if is_open {
            return Err(self.lines.cut_inside_statement(first_line));
        } else if self.awaits_footer {
            return Err(self.lines.cut_short(
                "before pg_dump's closing line `-- PostgreSQL database dump complete`",
            ));
        }
        Ok((!Tokens::new(&text, false).at_end()).then_some((Item::Statement(text), first_line)))
    }

    /// Whether the file's bytes are the text as it is read.
    pub fn is_verbatim(&self) -> bool {
        self.charset == Charset::Utf8
    }

    /// Passes over the rows of a COPY, and returns where they lie.
    pub fn skip_rows(&mut self, table: &str) -> Result<Range<u64>> {
        let start = self.lines.offset;
        let marks = memchr::memmem::Finder::new(b"\n\\.");
        loop {
            // Whole lines that cannot be the end mark are skipped in bulk.
            let ahead = self.lines.ahead()?;
            if !ahead.starts_with(b"\\") {
                let last = marks.find(ahead).or_else(|| memchr::memrchr(b'\n', ahead));
                self.lines.skip(last.map_or(0, |at| at + 1));
            }
            let end = self.lines.offset;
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
        if !self.lines.advance()? {
            return Err(self.lines.cut_short(&format!("inside the rows of {table}")));
        }
        Ok(!matches!(
            &self.lines.current[..],
            b"\\." | b"\\.\n" | b"\\.\r\n"
        ))
    }

    fn next_line(&mut self) -> Result<bool> {
        let found = self.lines.advance()?;
        self.line = self.decode()?;
        self.used = if self.lines.number == 1 && self.line.starts_with('\u{feff}') {
            3
        } else {
            0
        };
        Ok(found)
    }

    fn decode(&self) -> Result<String> {
        let decoded = match self.charset {
            Charset::Utf8 => simdutf8::basic::from_utf8(&self.lines.current)
                .ok()
                .map(Into::into),
            Charset::Latin1 => Some(encoding_rs::mem::decode_latin1(&self.lines.current)),
            Charset::Other(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(&self.lines.current)
            }
        };
        // A comment before `SET client_encoding` may be in any encoding.
        let comment = || {
            (self.line.is_empty() || self.used == self.line.len())
                && self.lines.current.starts_with(b"--")
        };
        let decoded =
            decoded.or_else(|| comment().then(|| String::from_utf8_lossy(&self.lines.current)));
        decoded.map(Into::into).ok_or_else(|| {
            wrong_encoding().at(format_args!("line {}", thousands(self.lines.number)))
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
                    thousands(self.lines.number)
                ))
                .hint("dump the database again with `pg_dump --encoding=UTF8`."));
            }
        };
        Ok(())
    }
}

impl Nesting {
    /// Stops at a semicolon that ends the statement, or a backslash that starts a command.
    fn step(&mut self, code: &[u8], backslashes: bool) -> Step {
        let quote =
            |mark, backslashes, length| Step::Open(Inside::Quote { mark, backslashes }, length);
        match code {
            [b';', ..] if self.brackets == 0 && self.blocks == 0 => Step::Stop,
            [b'\\', ..] => Step::Stop,
            [b'-', b'-', ..] => Step::Comment,
            [b'\'', ..] => quote(b'\'', backslashes, 1),
            [b'e' | b'E', b'\'', ..] => quote(b'\'', true, 2),
            [b'"', ..] => quote(b'"', false, 1),
            [b'/', b'*', ..] => Step::Open(
                Inside::Comment {
                    depth: 1,
                    nests: true,
                },
                2,
            ),
            [b'$', ..] if let Some(tag) = dollar_tag(code) => {
                Step::Open(Inside::Tagged(code[..tag].to_owned()), tag)
            }
            [first, ..] if is_word_byte(*first) => Step::Pass(self.take_word(code)),
            [b'(', ..] => {
                self.brackets += 1;
                Step::Pass(1)
            }
            [b')', ..] => {
                self.brackets = self.brackets.saturating_sub(1);
                Step::Pass(1)
            }
            _ => Step::Pass(1),
        }
    }

    /// Returns its length.
    fn take_word(&mut self, code: &[u8]) -> usize {
        let word = &code[..code.iter().take_while(|byte| is_word_byte(**byte)).count()];
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        let is_atomic = || Tokens::new(&String::from_utf8_lossy(code), false).words("begin atomic");
        if (is("begin") && is_atomic()) || (self.blocks > 0 && is("case")) {
            self.blocks += 1;
        } else if is("end") {
            self.blocks = self.blocks.saturating_sub(1);
        }
        word.len()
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
