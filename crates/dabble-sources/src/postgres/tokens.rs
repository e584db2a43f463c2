//! Postgres's lexical rules.

use std::borrow::Cow;

use dabble_core::{Error, NextStep};

use crate::sql::splitter::closing_quote;
use crate::sql::tokens::{self, Lexer, is_word_byte, undouble};
pub(super) use crate::sql::tokens::{Name, Token};

pub(crate) type Tokens<'a> = tokens::Tokens<'a, Postgres>;

/// Postgres cuts longer names, so two spellings may mean one thing.
const NAME_BYTES: usize = 63;

#[derive(Clone, Copy)]
pub(crate) struct Postgres {
    /// Whether a backslash escapes in plain strings too (`standard_conforming_strings = off`).
    backslashes: bool,
}

/// The length of the `$tag$` that `bytes` starts with.
pub(super) fn dollar_tag(bytes: &[u8]) -> Option<usize> {
    let name = bytes[1..]
        .iter()
        .take_while(|byte| is_word_byte(**byte) && **byte != b'$')
        .count();
    (bytes.get(1 + name) == Some(&b'$') && !bytes[1].is_ascii_digit()).then_some(name + 2)
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, backslashes: bool) -> Self {
        Self::with(text, Postgres { backslashes })
    }
}

impl Lexer for Postgres {
    fn blank_length(bytes: &[u8]) -> usize {
        blank_length(bytes)
    }

    fn name(written: &str, is_quoted: bool) -> String {
        let name = &written[..written.floor_char_boundary(NAME_BYTES)];
        if is_quoted {
            name.to_owned()
        } else {
            name.to_ascii_lowercase()
        }
    }

    fn advise(error: Error, found: &Token<'_>) -> Error {
        match found {
            Token::Symbol("`" | "[") => error.hint("this is not Postgres's SQL. If it is MySQL's, add `?dialect=mysql`."),
            _ => error
                .hint("if Postgres takes this statement, have the dump restored in a throwaway server.")
                .next_step(NextStep::Restore),
        }
    }

    fn lex<'a>(self, text: &'a str) -> (Token<'a>, usize) {
        let bytes = text.as_bytes();
        let prefixed =
            |prefix: usize, (token, length): (Token<'a>, usize)| (token, prefix + length);
        match bytes {
            [] => (Token::End, 0),
            [b'\'', ..] => string(text, self.backslashes),
            [b'e' | b'E', b'\'', ..] => prefixed(1, string(&text[1..], true)),
            [b'n' | b'N' | b'b' | b'B', b'\'', ..] => {
                prefixed(1, string(&text[1..], self.backslashes))
            }
            [b'x' | b'X', b'\'', ..] => {
                prefixed(1, convert(string(&text[1..], false), hex_to_bits))
            }
            [b'u' | b'U', b'&', b'\'', ..] => {
                prefixed(2, convert(string(&text[2..], false), unicode_escapes))
            }
            [b'"', ..] => match closing_quote(&bytes[1..], b'"', false) {
                Some(length) => (Token::Quoted(undouble(&text[1..=length], "\"")), length + 2),
                None => (Token::Invalid("a name with no closing quote"), text.len()),
            },
            [b'$', ..] if let Some(tag) = dollar_tag(bytes) => match text[tag..].find(&text[..tag])
            {
                Some(length) => (
                    Token::String(text[tag..tag + length].into()),
                    length + 2 * tag,
                ),
                None => (
                    Token::Invalid("a dollar quote that does not close"),
                    text.len(),
                ),
            },
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let in_number = |(at, byte): &(usize, &u8)| match byte {
                    b'+' | b'-' => bytes[at - 1].eq_ignore_ascii_case(&b'e'),
                    _ => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'),
                };
                let length = bytes.iter().enumerate().take_while(in_number).count();
                (Token::Number(&text[..length]), length)
            }
            [first, ..] if is_word_byte(*first) => {
                let length = bytes.iter().take_while(|byte| is_word_byte(**byte)).count();
                (Token::Word(&text[..length]), length)
            }
            [b':', b':', ..] => (Token::Symbol("::"), 2),
            _ => {
                let length = operator_length(bytes);
                (Token::Symbol(&text[..length]), length)
            }
        }
    }
}

fn operator_length(bytes: &[u8]) -> usize {
    let opens_comment =
        |at: usize| bytes[at..].starts_with(b"--") || bytes[at..].starts_with(b"/*");
    let mut length = (0..bytes.len())
        .take_while(|&at| b"+-*/<>=~!@#%^&|?".contains(&bytes[at]) && !opens_comment(at))
        .count();
    // `=-1` is `=` and then `-1`.
    while length > 1 && matches!(bytes[length - 1], b'+' | b'-') {
        length -= 1;
    }
    length.max(1)
}

/// The length of the white space and comments that `bytes` starts with.
fn blank_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    let mut depth = 0usize;
    loop {
        at += match &bytes[at..] {
            [] => return at,
            [b'/', b'*', ..] => {
                depth += 1;
                2
            }
            [b'*', b'/', ..] if depth > 0 => {
                depth -= 1;
                2
            }
            [byte, ..] if depth > 0 || byte.is_ascii_whitespace() => 1,
            rest @ [b'-', b'-', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            _ => return at,
        }
    }
}

fn string(text: &str, backslashes: bool) -> (Token<'_>, usize) {
    let mut whole = Cow::Borrowed("");
    let mut at = 0;
    loop {
        let Some(length) = closing_quote(&text.as_bytes()[at + 1..], b'\'', backslashes) else {
            return (Token::Invalid("a string with no closing quote"), text.len());
        };
        let inner = &text[at + 1..=at + length];
        at += length + 2;
        whole += if backslashes && inner.contains('\\') {
            match unescape(inner) {
                Some(unescaped) => unescaped.into(),
                None => {
                    return (
                        Token::Invalid("a string whose escapes are not valid UTF-8"),
                        at,
                    );
                }
            }
        } else {
            undouble(inner, "'")
        };
        // Two strings with a line break between them are one.
        let gap = text[at..]
            .bytes()
            .take_while(u8::is_ascii_whitespace)
            .count();
        if !text[at + gap..].starts_with('\'') || !text[at..at + gap].contains('\n') {
            return (Token::String(whole), at);
        }
        at += gap;
    }
}

fn convert(
    lexed: (Token<'_>, usize),
    conversion: fn(&str) -> Option<String>,
) -> (Token<'_>, usize) {
    let (Token::String(text), length) = lexed else {
        return lexed;
    };
    (
        conversion(&text).map_or(Token::Invalid("a string with a bad escape"), |text| {
            Token::String(text.into())
        }),
        length,
    )
}

fn hex_to_bits(digits: &str) -> Option<String> {
    digits
        .chars()
        .map(|digit| Some(format!("{:04b}", digit.to_digit(16)?)))
        .collect()
}

/// `U&'\0041'` is `E'\u0041'`.
fn unicode_escapes(text: &str) -> Option<String> {
    let pieces = text.split("\\\\").map(|piece| {
        piece
            .replace("\\+", "\0")
            .replace('\\', "\\u")
            .replace('\0', "\\U00")
    });
    unescape(&pieces.collect::<Vec<_>>().join("\\\\").replace('\'', "''"))
}

fn unescape(text: &str) -> Option<String> {
    let mut out = Vec::new();
    let mut rest = text.as_bytes();
    let code = |digits: &[u8]| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    while let [first, after @ ..] = rest {
        rest = match (first, after) {
            (b'\\', [kind @ (b'u' | b'U'), after @ ..]) => {
                let (digits, mut after) =
                    after.split_at_checked(if *kind == b'u' { 4 } else { 8 })?;
                let mut point = code(digits)?;
                if let (0xd800..0xdc00, [b'\\', b'u', low @ ..]) = (point, after) {
                    point = 0x10000
                        + ((point - 0xd800) << 10)
                        + code(low.get(..4)?)?.checked_sub(0xdc00)?;
                    after = &low[4..];
                }
                out.extend_from_slice(char::from_u32(point)?.encode_utf8(&mut [0; 4]).as_bytes());
                after
            }
            (b'\\', _) => super::copy::take_escape(after, &mut out),
            (b'\'', [b'\'', after @ ..]) | (_, after) => {
                out.push(*first);
                after
            }
        };
    }
    String::from_utf8(out).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn only_string(sql: &str) -> String {
        let mut tokens = Tokens::new(sql, false);
        let text = tokens.string().unwrap().into_owned();
        assert!(tokens.at_end());
        text
    }

    #[test]
    fn every_kind_of_string() {
        assert_eq!(only_string(r"'it''s C:\dir'"), r"it's C:\dir");
        assert_eq!(
            only_string(r"E'a\n\'\303\251\x41\u00e9\ud83d\ude00'"),
            "a\n'éAé😀"
        );
        assert_eq!(only_string(r"U&'d\0061t\+000061 \\'"), r"data \");
        assert_eq!(only_string("/* a /* b */ */ $x$ $$ ' $x$ -- c"), " $$ ' ");
        assert_eq!(only_string("'a'\n  'b'"), "ab");
        assert_eq!(only_string("X'1F'"), "00011111");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn strings_round_trip(text in "[a'\"\\\\\n$é;-]{0,12}") {
            prop_assert_eq!(&only_string(&format!("'{}'", text.replace('\'', "''"))), &text);
            prop_assert_eq!(&only_string(&format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))), &text);
        }

        #[test]
        fn any_text_comes_to_an_end(text in "[eUux&'\"\\\\\n$é;.01+/* -]{0,24}", backslashes: bool) {
            let mut tokens = Tokens::new(&text, backslashes);
            let taken = std::iter::from_fn(|| Some(tokens.take()).filter(|token| *token != Token::End)).take(99).count();
            prop_assert!(taken <= text.len());
        }
    }
}
