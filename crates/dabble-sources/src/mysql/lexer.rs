//! MySQL's lexical rules.

use std::borrow::Cow;

use dabble_core::Error;

use crate::sql::splitter::closing_quote;
use crate::sql::tokens::{self, Lexer, Token, is_word_byte, undouble};

pub(crate) type Tokens<'a> = tokens::Tokens<'a, Quoting>;

/// No server has such a version. MariaDB uses it to hide a command to its client.
const NO_VERSION: &[u8] = b"99999";

/// What `sql_mode` says of quotes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Quoting {
    /// Off with NO_BACKSLASH_ESCAPES.
    pub backslashes: bool,
    /// On with ANSI_QUOTES: double quotes are for names, and not for text.
    pub ansi: bool,
}

impl Quoting {
    pub const USUAL: Self = Self {
        backslashes: true,
        ansi: false,
    };

    pub fn is_string(self, mark: u8) -> bool {
        mark == b'\'' || (mark == b'"' && !self.ansi)
    }

    /// The length of the quotation that `bytes` start with, marks included.
    #[inline]
    pub fn quoted_length(self, bytes: &[u8]) -> Option<usize> {
        let mark = bytes[0];
        Some(closing_quote(&bytes[1..], mark, self.backslashes && self.is_string(mark))? + 2)
    }

    /// Appends what a string stands for. `quoted` has its marks.
    pub fn unescape(self, quoted: &[u8], out: &mut Vec<u8>) {
        let mark = quoted[0];
        let escape = if self.backslashes { b'\\' } else { mark };
        let mut rest = &quoted[1..quoted.len() - 1];
        while let Some(at) = memchr::memchr2(mark, escape, rest) {
            out.extend_from_slice(&rest[..at]);
            match rest[at + 1] {
                b'0' => out.push(0),
                b'b' => out.push(8),
                b'n' => out.push(b'\n'),
                b'r' => out.push(b'\r'),
                b't' => out.push(b'\t'),
                b'Z' => out.push(26),
                // These are for LIKE, and keep their backslash.
                wildcard @ (b'%' | b'_') => out.extend([b'\\', wildcard]),
                other => out.push(other),
            }
            rest = &rest[at + 2..];
        }
        out.extend_from_slice(rest);
    }
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::with(text, Quoting::USUAL)
    }
}

impl Lexer for Quoting {
    /// The marks around a versioned comment are blank, and what is between them is code.
    #[inline]
    fn blank_length(bytes: &[u8]) -> usize {
        let mut at = 0;
        loop {
            let rest = &bytes[at..];
            at += match rest {
                [byte, ..] if byte.is_ascii_whitespace() => 1,
                [b'/', b'*', after @ ..] => code_opening(rest)
                    .or_else(|| Some(memchr::memmem::find(after, b"*/")? + 4))
                    .unwrap_or(rest.len()),
                [b'*', b'/', after @ ..] if !after.starts_with(b"*") => 2,
                _ if is_line_comment(rest) => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                _ => return at,
            }
        }
    }

    fn lex(self, text: &str) -> (Token<'_>, usize) {
        let bytes = text.as_bytes();
        let number = number_length(bytes);
        let word = word_length(bytes);
        match bytes {
            [] => (Token::End, 0),
            [b'\'' | b'"' | b'`', ..] => match self.quoted_length(bytes) {
                None => (Token::Invalid("a quote that does not close"), text.len()),
                Some(length) if self.is_string(bytes[0]) => {
                    let mut string = Vec::new();
                    self.unescape(&bytes[..length], &mut string);
                    (
                        Token::String(Cow::Owned(String::from_utf8_lossy(&string).into_owned())),
                        length,
                    )
                }
                Some(length) => (
                    Token::Quoted(undouble(&text[1..length - 1], &text[..1])),
                    length,
                ),
            },
            // A name may start with a digit.
            _ if number > 0 && number >= word => (Token::Number(&text[..number]), number),
            _ if word > 0 => (Token::Word(&text[..word]), word),
            _ => {
                let operators = [
                    "<=>", "->>", "<=", ">=", "<>", "!=", "||", "&&", "<<", ">>", "->", ":=", "@@",
                ];
                let operator = operators
                    .into_iter()
                    .find(|operator| text.starts_with(operator));
                let length = operator.map_or(1, str::len);
                (Token::Symbol(&text[..length]), length)
            }
        }
    }

    fn name(written: &str, _: bool) -> String {
        written.to_owned()
    }

    fn advise(error: Error, found: &Token<'_>) -> Error {
        match found {
            Token::End | Token::Invalid(_) => {
                error.hint("the dump may have been cut short; copy or dump it again.")
            }
            _ => error.hint(format!("if MySQL takes this statement, {}", super::RUN_IT)),
        }
    }
}

/// The length of the `/*!40101` or `/*M!100616` that `bytes` start with, if a server would run what follows.
pub(super) fn code_opening(bytes: &[u8]) -> Option<usize> {
    let version = bytes
        .strip_prefix(b"/*!")
        .or_else(|| bytes.strip_prefix(b"/*M!"))?;
    let digits = version
        .iter()
        .take(6)
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    (!version.starts_with(NO_VERSION)).then_some(bytes.len() - version.len() + digits)
}

/// `5--3` is a subtraction.
#[inline]
pub(super) fn is_line_comment(bytes: &[u8]) -> bool {
    matches!(bytes, [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ', ..])
}

#[inline]
pub(super) fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| is_word_byte(**byte)).count()
}

/// Without a sign.
#[inline]
pub(super) fn number_length(bytes: &[u8]) -> usize {
    let digits = |from: usize| {
        bytes[from..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count()
    };
    let mut length = digits(0);
    if bytes.get(length) == Some(&b'.') && (length > 0 || digits(1) > 0) {
        length += 1 + digits(length + 1);
    }
    match bytes[length..] {
        [b'e' | b'E', b'0'..=b'9', ..] if length > 0 => length + 1 + digits(length + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if length > 0 => {
            length + 2 + digits(length + 2)
        }
        _ => length,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn all(text: &str) -> Vec<Token<'_>> {
        let mut tokens = Tokens::new(text);
        std::iter::from_fn(|| Some(tokens.take()).filter(|token| *token != Token::End))
            .take(99)
            .collect()
    }

    #[test]
    fn a_versioned_comment_is_code_and_others_are_not() {
        let text =
            "/*M!999999\\- x */ a /*!50705 `b``c`*/ # d\n-- e\n/* f */ 1st --2 'it''s\\n\\%\\q'";
        let expected = [
            Token::Word("a"),
            Token::Quoted("b`c".into()),
            Token::Word("1st"),
            Token::Symbol("-"),
            Token::Symbol("-"),
            Token::Number("2"),
            Token::String("it's\n\\%q".into()),
        ];
        assert_eq!(all(text), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_comes_to_an_end(text in "[eM!#`'\"\\\\\né;.01+/* -]{0,24}") {
            prop_assert!(all(&text).len() <= text.len());
        }
    }
}
