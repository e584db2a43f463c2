//! Reads one statement token by token, by Postgres's lexical rules.

use std::borrow::Cow;

use dabble_core::text::shorten;
use dabble_core::{Error, NextStep, Result};
use dabble_store::limits;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token<'a> {
    /// A keyword or an unquoted name, as written.
    Word(&'a str),
    Quoted(Cow<'a, str>),
    String(Cow<'a, str>),
    Number(&'a str),
    Symbol(&'a str),
    /// Text that Postgres would not take either.
    Invalid(&'static str),
    End,
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    /// Whether a backslash escapes in plain strings too (`standard_conforming_strings = off`).
    backslashes: bool,
    current: Token<'a>,
    start: usize,
    end: usize,
}

/// A name with its schema, if one was written.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Name {
    pub schema: Option<String>,
    pub name: String,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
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
        let mut tokens = Self {
            text,
            backslashes,
            current: Token::End,
            start: 0,
            end: 0,
        };
        tokens.take();
        tokens
    }

    pub fn peek(&self) -> &Token<'a> {
        &self.current
    }

    pub fn take(&mut self) -> Token<'a> {
        self.start = self.end + blank_length(&self.text.as_bytes()[self.end..]);
        let (token, length) = self.lex(&self.text[self.start..]);
        self.end = self.start + length;
        std::mem::replace(&mut self.current, token)
    }

    pub fn at_end(&self) -> bool {
        self.current == Token::End
    }

    /// Where the current token starts.
    pub fn offset(&self) -> usize {
        self.start
    }

    pub fn is_word(&self, word: &str) -> bool {
        matches!(self.current, Token::Word(found) if found.eq_ignore_ascii_case(word))
    }

    /// Takes the keyword if it is next.
    pub fn word(&mut self, word: &str) -> bool {
        self.is_word(word) && self.take() != Token::End
    }

    /// Takes the space-separated keywords if they are all next.
    pub fn words(&mut self, words: &str) -> bool {
        let mut ahead = self.clone();
        let found = words.split(' ').all(|word| ahead.word(word));
        if found {
            *self = ahead;
        }
        found
    }

    pub fn any_word<'w>(&mut self, words: &[&'w str]) -> Option<&'w str> {
        words.iter().copied().find(|word| self.words(word))
    }

    pub fn is_symbol(&self, symbol: &str) -> bool {
        matches!(self.current, Token::Symbol(found) if found == symbol)
    }

    pub fn symbol(&mut self, symbol: &str) -> bool {
        self.is_symbol(symbol) && self.take() != Token::End
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.symbol(symbol) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{symbol}`")))
        }
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        let found = match self.current {
            Token::End => "the statement ends".to_owned(),
            Token::Invalid(why) => format!("there is {why}"),
            _ => format!(
                "there is `{}`",
                shorten(&self.text[self.start..self.end], 40)
            ),
        };
        let error = Error::new(format!("{wanted} should come next, but {found}"));
        match self.current {
            Token::Symbol("`" | "[") => {
                error.hint("this looks like SQL for MySQL, SQLite or SQL Server; dabble reads Postgres dumps.")
            }
            _ => error.hint("if Postgres takes this statement, have the dump restored in a throwaway server.").next_step(NextStep::Restore),
        }
    }

    /// An identifier, folded to lower case unless it is quoted.
    pub fn name(&mut self) -> Result<String> {
        let mut name = match &self.current {
            Token::Word(word) => word.to_ascii_lowercase(),
            Token::Quoted(name) => name.to_string(),
            _ => return Err(self.unexpected("a name")),
        };
        // Postgres cuts longer names, so two spellings may mean one thing.
        while name.len() > 63 {
            name.pop();
        }
        self.take();
        Ok(name)
    }

    pub fn dotted(&mut self) -> Result<Vec<String>> {
        let mut parts = vec![self.name()?];
        while self.symbol(".") {
            parts.push(self.name()?);
        }
        Ok(parts)
    }

    pub fn qualified(&mut self) -> Result<Name> {
        Ok(Name::from(self.dotted()?))
    }

    /// `(a, b, c)`, or nothing if no bracket is next.
    pub fn name_list(&mut self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if self.symbol("(") {
            while !self.symbol(")") {
                names.push(self.name()?);
                // What may follow a key's column, such as WITHOUT OVERLAPS.
                self.skip_until(|_| false)?;
                self.symbol(",");
            }
        }
        Ok(names)
    }

    pub fn string(&mut self) -> Option<Cow<'a, str>> {
        match matches!(self.current, Token::String(_)).then(|| self.take()) {
            Some(Token::String(text)) => Some(text),
            _ => None,
        }
    }

    pub fn integer(&mut self) -> Result<i64> {
        let sign = if self.symbol("-") { "-" } else { "" };
        let Token::Number(digits) = self.current else {
            return Err(self.unexpected("a whole number"));
        };
        let number = format!("{sign}{digits}")
            .parse()
            .map_err(|_| self.unexpected("a whole number"))?;
        self.take();
        Ok(number)
    }

    /// Skips one token, or one bracketed group.
    pub fn skip(&mut self) -> Result<()> {
        let mut depth = 0;
        loop {
            match self.current {
                Token::Symbol("(" | "[") if depth == limits::NESTING => {
                    return Err(limits::too_deep());
                }
                Token::Symbol("(" | "[") => depth += 1,
                Token::Symbol(")" | "]") if depth > 0 => depth -= 1,
                Token::End | Token::Invalid(_) => return Err(self.unexpected("more")),
                _ => {}
            }
            self.take();
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Skips to the next comma, closing bracket or `stop` outside brackets, and returns the text passed.
    pub fn skip_until(&mut self, stop: impl Fn(&Self) -> bool) -> Result<&'a str> {
        let from = self.start;
        while !matches!(self.current, Token::End | Token::Symbol("," | ")")) && !stop(self) {
            self.skip()?;
        }
        Ok(self.since(from))
    }

    /// The text from `offset` to the current token.
    pub fn since(&self, offset: usize) -> &'a str {
        &self.text[offset..self.start]
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.start..]
    }

    fn lex(&self, text: &'a str) -> (Token<'a>, usize) {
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
            [b'"', ..] => match closing_quote(bytes, b'"', false) {
                Some(end) => (Token::Quoted(undouble(&text[1..end], "\"")), end + 1),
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

impl From<Vec<String>> for Name {
    fn from(mut parts: Vec<String>) -> Self {
        Self {
            name: parts.pop().unwrap_or_default(),
            schema: parts.pop(),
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

fn closing_quote(bytes: &[u8], quote: u8, backslashes: bool) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(
            quote,
            if backslashes { b'\\' } else { quote },
            bytes.get(at..)?,
        )?;
        if bytes[at] == quote && bytes.get(at + 1) != Some(&quote) {
            return Some(at);
        }
        at += 2;
    }
}

fn undouble<'a>(text: &'a str, quote: &str) -> Cow<'a, str> {
    if text.contains(quote) {
        text.replace(&quote.repeat(2), quote).into()
    } else {
        text.into()
    }
}

fn string(text: &str, backslashes: bool) -> (Token<'_>, usize) {
    let mut whole = Cow::Borrowed("");
    let mut at = 0;
    loop {
        let Some(end) = closing_quote(&text.as_bytes()[at..], b'\'', backslashes) else {
            return (Token::Invalid("a string with no closing quote"), text.len());
        };
        let inner = &text[at + 1..at + end];
        at += end + 1;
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
