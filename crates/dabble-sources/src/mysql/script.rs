//! Cuts a script into statements, as the `mysql` client would.

use std::io::Read;

use dabble_core::text::thousands;
use dabble_core::{Error, Result};

use super::lexer::{Quoting, code_opening, is_line_comment};
use crate::sql::splitter::{Inside, Step};
use crate::sql::tokens::Lexer;
use crate::sql::{Lines, check_statement_length};

/// The first line of a dump, and the last.
const HEADERS: [&str; 2] = ["-- MySQL dump ", "-- MariaDB dump "];
const FOOTER: &str = "-- Dump completed";
/// With `2>&1`, the programs' own messages stand between the statements.
const MESSAGES: [&str; 3] = ["mysqldump: ", "mariadb-dump: ", "Warning: "];
/// What a terminal or an editor may leave at the start of a line.
const PREFIXES: [&str; 2] = ["\u{feff}", "Enter password: "];

pub(super) struct Script<R> {
    pub lines: Lines<R>,
    /// How much of the current line is used up.
    used: usize,
    delimiter: Vec<u8>,
    /// What mysqldump's header says was dumped.
    pub database: Option<String>,
    pub has_header: bool,
    awaits_footer: bool,
}

#[derive(Default)]
pub(super) struct Statement {
    /// As the file has it, without its delimiter.
    pub bytes: Vec<u8>,
    pub offset: u64,
    pub line: u64,
    /// Whether the delimiter is the usual one.
    pub follows_semicolon: bool,
    /// Whether the file ends before its delimiter.
    pub is_unfinished: bool,
}

/// Whether a program that dumps MySQL has left its mark at the start.
pub(crate) fn has_dump_header(head: &str) -> bool {
    let is_comment = |line: &&str| {
        line.is_empty()
            || ["--", "#", "/*"]
                .iter()
                .chain(&MESSAGES)
                .any(|start| line.starts_with(start))
    };
    let lines = head
        .lines()
        .map(|line| without_prefix(line.as_bytes()).trim_ascii());
    let mut comments = lines.flat_map(str::from_utf8).take_while(is_comment);
    comments.any(|line| {
        HEADERS.iter().any(|header| line.starts_with(header))
            || line.contains("phpMyAdmin SQL Dump")
            || (line.ends_with(';') && code_opening(line.as_bytes()).is_some())
    })
}

fn without_prefix(line: &[u8]) -> &[u8] {
    PREFIXES.iter().fold(line, |line, prefix| {
        line.strip_prefix(prefix.as_bytes()).unwrap_or(line)
    })
}

impl<R: Read> Script<R> {
    pub fn new(stream: R) -> Self {
        Self {
            lines: Lines::new(stream),
            used: 0,
            delimiter: b";".to_vec(),
            database: None,
            has_header: false,
            awaits_footer: false,
        }
    }

    /// Reads the next statement into `statement`, and says whether there was one.
    pub fn next(&mut self, quoting: Quoting, statement: &mut Statement) -> Result<bool> {
        statement.bytes.clear();
        let mut inside = Inside::Code;
        loop {
            if self.used == self.lines.current.len() {
                self.used = 0;
                if !self.lines.advance()? {
                    return self.finish(&inside, statement);
                }
            }
            if statement.bytes.is_empty() && !self.find_start(statement)? {
                continue;
            }
            let rest = &self.lines.current[self.used..];
            let end = inside.scan(rest, |code| step(code, &self.delimiter, quoting));
            statement
                .bytes
                .extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            self.used += end.map_or(rest.len(), |end| end + self.delimiter.len());
            check_statement_length(statement.bytes.len(), statement.line)?;
            if end.is_some() {
                return Ok(true);
            } else if inside == Inside::Code && is_blank(&statement.bytes) {
                // A command to the client may follow a comment.
                statement.bytes.clear();
            }
        }
    }

    /// Follows what is no SQL in the rest of the line, and says whether a statement starts there.
    fn find_start(&mut self, statement: &mut Statement) -> Result<bool> {
        let line = &self.lines.current;
        let rest = without_prefix(&line[self.used..]).trim_ascii_start();
        let starts = |text: &str| {
            rest.get(..text.len())
                .is_some_and(|own| own.eq_ignore_ascii_case(text.as_bytes()))
        };
        self.used = line.len();
        if starts("delimiter ") || starts("delimiter\t") {
            let word = rest
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty())
                .nth(1);
            self.delimiter = word.unwrap_or(b";").to_vec();
        } else if starts("source ") || starts("\\. ") {
            let place = format!("line {}", thousands(self.lines.number));
            return Err(Error::new(format!(
                "{place}: it includes another file, and commands to the client are never run"
            ))
            .hint("put the included files in a folder of their own, and load that folder."));
        } else if starts("--") {
            let comment = String::from_utf8_lossy(rest);
            let is_header = HEADERS.iter().any(|header| comment.starts_with(header));
            self.has_header |= is_header;
            self.awaits_footer = is_header || (self.awaits_footer && !comment.starts_with(FOOTER));
            if let Some((_, name)) = comment
                .split_once("Database: ")
                .filter(|_| starts("-- Host: "))
            {
                self.database = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
            }
        } else if !rest.is_empty() && !MESSAGES.into_iter().any(starts) {
            self.used -= rest.len();
            statement.offset = self.lines.offset - rest.len() as u64;
            statement.line = self.lines.number;
            statement.follows_semicolon = self.delimiter == b";";
            return Ok(true);
        }
        Ok(false)
    }

    fn finish(&mut self, inside: &Inside, statement: &mut Statement) -> Result<bool> {
        statement.is_unfinished = !statement.bytes.is_empty();
        if *inside != Inside::Code || (self.awaits_footer && statement.is_unfinished) {
            return Err(self.lines.cut_inside_statement(statement.line));
        } else if self.awaits_footer {
            return Err(self.lines.cut_short(&format!("before the dump's closing line `{FOOTER}`")).hint(
                "the dump was cut short; copy or dump it again. If you cut it yourself, end it with that line.",
            ));
        }
        Ok(statement.is_unfinished)
    }
}

/// An open versioned comment is the start of a statement.
fn is_blank(bytes: &[u8]) -> bool {
    Quoting::blank_length(bytes) == bytes.len() && code_opening(bytes).is_none()
}

#[inline]
fn step(code: &[u8], delimiter: &[u8], quoting: Quoting) -> Step {
    let is_plain = |byte: &&u8| {
        !matches!(byte, b'\'' | b'"' | b'`' | b'/' | b'-' | b'#') && **byte != delimiter[0]
    };
    match code {
        [first, ..] if is_plain(&first) => Step::Pass(code.iter().take_while(is_plain).count()),
        &[mark @ (b'\'' | b'"' | b'`'), ..] => {
            let backslashes = quoting.backslashes && quoting.is_string(mark);
            Step::Open(Inside::Quote { mark, backslashes }, 1)
        }
        _ if code.starts_with(delimiter) => Step::Stop,
        [b'/', b'*', ..] if code_opening(code).is_none() => Step::Open(
            Inside::Comment {
                depth: 1,
                nests: false,
            },
            2,
        ),
        _ if is_line_comment(code) => Step::Comment,
        _ => Step::Pass(1),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each statement with its line, after a check that it is where it says.
    fn split(text: &str) -> Vec<String> {
        let mut script = Script::new(text.as_bytes());
        let mut statement = Statement::default();
        let mut found = Vec::new();
        while script.next(Quoting::USUAL, &mut statement).unwrap() {
            assert!(text.as_bytes()[statement.offset as usize..].starts_with(&statement.bytes));
            found.push(format!(
                "{}:{}",
                statement.line,
                String::from_utf8_lossy(&statement.bytes).trim()
            ));
        }
        found
    }

    #[test]
    fn a_delimiter_ends_a_statement_only_in_code() {
        let script = "\u{feff}# a;\nA ';\n\\';' `;\\`; B /* ; /* */ -- ;\n5--1;\n/* c\n*/\nDELIMITER $$\nC; D$$\ndelimiter ;\nE";
        assert_eq!(
            split(script),
            [
                "2:A ';\n\\';' `;\\`",
                "3:B /* ; /* */ -- ;\n5--1",
                "8:C; D",
                "10:E"
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn quoted_text_never_splits_a_statement(texts in proptest::collection::vec("[a;'\"`#\\\\\n/*é -]{0,8}", 0..5)) {
            let quoted = |text: &String| format!("SELECT '{}';", text.replace('\\', "\\\\").replace('\'', "\\'"));
            prop_assert_eq!(split(&texts.iter().map(quoted).collect::<String>()).len(), texts.len());
        }
    }
}
