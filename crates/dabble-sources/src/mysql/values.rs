//! Reads the values of an INSERT, as bytes.

use dabble_core::text::shorten;
use dabble_core::{Error, Result};
use encoding_rs::{Encoding, UTF_8};

use super::lexer::{Quoting, number_length, word_length};
use super::settings::{self, Settings};
use super::{dates, needs_mysql};
use crate::sql::tokens::Lexer;

/// Calls inside one another, such as `CONVERT(UNHEX(...) USING ...)`.
const MOST_NESTED: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    Default,
    Number(&'a [u8]),
    /// A string, which a binary column takes as it is.
    Text(&'a [u8], &'static Encoding),
    /// `0x41` or `b'1'`, which a numeric column takes as a number.
    Bits(&'a [u8]),
    /// `NOW()` and the like, and whether it is only the day.
    Now {
        is_day: bool,
    },
}

/// What a value is, while its bytes are in a buffer.
#[derive(Clone, Copy)]
enum Kind {
    Whole(Value<'static>),
    Number,
    Text(&'static Encoding),
    Bits,
}

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    settings: &'a Settings,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], settings: &'a Settings) -> Self {
        Self {
            rest: bytes,
            settings,
        }
    }

    #[inline]
    pub fn skip_blanks(&mut self) {
        self.advance(Quoting::blank_length(self.rest));
    }

    #[inline]
    pub fn advance(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// Takes the symbol if it is next.
    #[inline]
    pub fn symbol(&mut self, symbol: u8) -> bool {
        if self.rest.first() != Some(&symbol) {
            self.skip_blanks();
        }
        self.rest.first() == Some(&symbol) && !self.advance(1).is_empty()
    }

    #[inline]
    pub fn expect(&mut self, symbol: u8) -> Result<()> {
        if self.symbol(symbol) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{}`", char::from(symbol))))
        }
    }

    /// Takes the keyword if it is next.
    pub fn word(&mut self, word: &str) -> bool {
        self.skip_blanks();
        self.rest[..word_length(self.rest)].eq_ignore_ascii_case(word.as_bytes())
            && !self.advance(word.len()).is_empty()
    }

    /// Takes a word, a quotation or a symbol. It is empty at the end.
    pub fn token(&mut self) -> &'a [u8] {
        self.skip_blanks();
        self.advance(match self.rest {
            [] => 0,
            [b'\'' | b'"' | b'`', ..] => self
                .settings
                .quoting
                .quoted_length(self.rest)
                .unwrap_or(self.rest.len()),
            _ => word_length(self.rest).max(1),
        })
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        match self.clone().token() {
            [] => Error::new(format!("{wanted} should come next, but the statement ends"))
                .hint("the dump may have been cut short; copy or dump it again."),
            found => Error::new(format!(
                "{wanted} should come next, but there is `{}`",
                shown(found)
            ))
            .hint(format!("if MySQL takes this statement, {}", super::RUN_IT)),
        }
    }

    /// Most values are read where they lie. The others are put together in `buffer`.
    #[inline(always)]
    pub fn value<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<Value<'b>>
    where
        'a: 'b,
    {
        if self.rest.first() == Some(&b' ') {
            self.advance(1);
        }
        let ends = |at: usize| matches!(self.rest.get(at), Some(b',' | b')'));
        match self.rest {
            [b'\'', text @ ..] => {
                let length = memchr::memchr2(b'\'', b'\\', text);
                if let Some(length) =
                    length.filter(|length| text[*length] == b'\'' && ends(length + 2))
                {
                    self.advance(length + 2);
                    return Ok(Value::Text(&text[..length], self.settings.charset));
                }
            }
            [first @ (b'0'..=b'9' | b'-'), ..] => {
                let sign = usize::from(*first == b'-');
                let length = sign + number_length(&self.rest[sign..]);
                if length > sign && ends(length) {
                    return Ok(Value::Number(self.advance(length)));
                }
            }
            [b'N', b'U', b'L', b'L', b',' | b')', ..] => {
                self.advance(4);
                return Ok(Value::Null);
            }
            _ => {}
        }
        buffer.clear();
        Ok(match self.expression(buffer, 0)? {
            Kind::Whole(value) => value,
            Kind::Number => Value::Number(buffer),
            Kind::Text(charset) => Value::Text(buffer, charset),
            Kind::Bits => Value::Bits(buffer),
        })
    }

    fn expression(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<Kind> {
        self.skip_blanks();
        let quoting = self.settings.quoting;
        match self.rest {
            _ if depth > MOST_NESTED => Err(needs_mysql("so deep an expression")),
            [mark, ..] if quoting.is_string(*mark) => {
                // Strings that follow each other are one.
                while self
                    .rest
                    .first()
                    .is_some_and(|mark| quoting.is_string(*mark))
                {
                    let length = quoting
                        .quoted_length(self.rest)
                        .ok_or_else(|| self.unexpected("a value"))?;
                    quoting.unescape(self.advance(length), out);
                    self.skip_blanks();
                }
                Ok(Kind::Text(self.settings.charset))
            }
            [b'(', ..] => {
                self.advance(1);
                let kind = self.expression(out, depth + 1)?;
                self.expect(b')').map(|()| kind)
            }
            [b'0', base @ (b'x' | b'b'), ..] => self.bits(*base, out),
            [base @ (b'x' | b'X' | b'b' | b'B'), b'\'', ..] => self.bits(*base, out),
            [b'-' | b'+' | b'.' | b'0'..=b'9', ..] => {
                out.extend(self.symbol(b'-').then_some(b'-'));
                self.symbol(b'+');
                self.skip_blanks();
                match self.advance(number_length(self.rest)) {
                    [] => return Err(self.unexpected("a number")),
                    digits => out.extend(digits),
                }
                Ok(Kind::Number)
            }
            [b'@', ..] => Err(needs_mysql("a variable")),
            _ if word_length(self.rest) > 0 => self.named(out, depth),
            _ => Err(self.unexpected("a value")),
        }
    }

    /// `0x41`, `x'41'`, `0b1` or `b'1'`.
    fn bits(&mut self, base: u8, out: &mut Vec<u8>) -> Result<Kind> {
        self.advance(2);
        let digits = self.advance(word_length(self.rest));
        if self.rest.first() == Some(&b'\'') {
            self.advance(1);
        }
        let bits = if base.eq_ignore_ascii_case(&b'x') {
            4
        } else {
            1
        };
        pack(digits, bits, out).map(|()| Kind::Bits)
    }

    /// A keyword, a string with its type or character set, or a call.
    fn named(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<Kind> {
        let name = String::from_utf8_lossy(self.token()).to_ascii_lowercase();
        let is_call = self.symbol(b'(');
        let refusal = || {
            needs_mysql(format_args!(
                "{}{}",
                shorten(&name.to_uppercase(), 40),
                if is_call { "()" } else { "" }
            ))
        };
        let kind = match (name.as_str(), is_call) {
            ("null", false) => Kind::Whole(Value::Null),
            ("default", false) => Kind::Whole(Value::Default),
            ("true", false) => Kind::Whole(Value::Number(b"1")),
            ("false", false) => Kind::Whole(Value::Number(b"0")),
            ("n" | "date" | "time" | "timestamp" | "binary", false) => {
                self.expression(out, depth + 1)?
            }
            (introducer, false) if let Some(charset) = introducer.strip_prefix('_') => {
                self.expression(out, depth + 1)?;
                Kind::Text(settings::charset(charset)?)
            }
            ("now" | "current_timestamp" | "localtime" | "localtimestamp" | "sysdate", _) => {
                self.advance(number_length(self.rest));
                Kind::Whole(Value::Now { is_day: false })
            }
            ("curdate" | "current_date", _) => Kind::Whole(Value::Now { is_day: true }),
            ("unhex", true) => {
                let mut digits = Vec::new();
                self.expression(&mut digits, depth + 1)?;
                pack(&digits, 4, out)?;
                Kind::Text(UTF_8)
            }
            ("convert", true) => match (
                self.expression(out, depth + 1)?,
                self.word("using"),
                self.token(),
            ) {
                (Kind::Bits, true, charset) => Kind::Text(settings::charset(&shown(charset))?),
                (kind, true, _) => kind,
                _ => return Err(refusal()),
            },
            ("str_to_date", true) => {
                let mut text = Vec::new();
                let mut format = Vec::new();
                self.expression(&mut text, depth + 1)?;
                self.expect(b',')?;
                self.expression(&mut format, depth + 1)?;
                let date = dates::by_format(
                    &String::from_utf8_lossy(&text),
                    &String::from_utf8_lossy(&format),
                );
                out.extend(date.ok_or_else(refusal)?.as_bytes());
                Kind::Text(UTF_8)
            }
            _ => return Err(refusal()),
        };
        if is_call {
            self.expect(b')')?;
        }
        Ok(kind)
    }
}

/// Appends the bytes that digits of so many `bits` each stand for. The first byte takes what is left over.
fn pack(digits: &[u8], bits: usize, out: &mut Vec<u8>) -> Result<()> {
    for group in digits.rchunks(8 / bits).rev() {
        let add =
            |byte: u32, digit: &u8| Some(byte << bits | char::from(*digit).to_digit(1 << bits)?);
        let byte = group.iter().try_fold(0, add).ok_or_else(|| {
            Error::new(format!("{} is no binary value", shown(digits)))
                .hint("the dump is damaged; dump it again.")
        })?;
        out.push(byte as u8);
    }
    Ok(())
}

/// For a message.
pub(super) fn shown(bytes: &[u8]) -> String {
    shorten(&String::from_utf8_lossy(&bytes[..bytes.len().min(200)]), 40)
}
