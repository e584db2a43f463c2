//! Reads one statement token by token.

use std::borrow::Cow;

use dabble_core::text::shorten;
use dabble_core::{Error, Result};
use dabble_store::limits;

/// The lexical rules of a dialect.
pub(crate) trait Lexer: Copy {
    /// The length of the white space and comments that `bytes` start with.
    fn blank_length(bytes: &[u8]) -> usize;

    /// The token that `text` starts with, and its length.
    fn lex(self, text: &str) -> (Token<'_>, usize);

    /// What an identifier means.
    fn name(written: &str, is_quoted: bool) -> String;

    /// Adds the way out to the error on a token that was not expected.
    fn advise(error: Error, found: &Token<'_>) -> Error;
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Token<'a> {
    /// A keyword or an unquoted name, as written.
    Word(&'a str),
    Quoted(Cow<'a, str>),
    String(Cow<'a, str>),
    Number(&'a str),
    Symbol(&'a str),
    /// Text that the server would not take either.
    Invalid(&'static str),
    End,
}

#[derive(Clone)]
pub(crate) struct Tokens<'a, L> {
    text: &'a str,
    lexer: L,
    current: Token<'a>,
    start: usize,
    end: usize,
}

/// A name with its schema, if one was written.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Name {
    pub schema: Option<String>,
    pub name: String,
}

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl<'a, L: Lexer> Tokens<'a, L> {
    pub fn with(text: &'a str, lexer: L) -> Self {
        let mut tokens = Self {
            text,
            lexer,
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
        self.start = self.end + L::blank_length(&self.text.as_bytes()[self.end..]);
        let (token, length) = self.lexer.lex(&self.text[self.start..]);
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
        L::advise(error, &self.current)
    }

    pub fn name(&mut self) -> Result<String> {
        let name = match &self.current {
            Token::Word(word) => L::name(word, false),
            Token::Quoted(name) => L::name(name, true),
            _ => return Err(self.unexpected("a name")),
        };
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
                // What may follow a key's column, such as a length or WITHOUT OVERLAPS.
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
}

impl From<Vec<String>> for Name {
    fn from(mut parts: Vec<String>) -> Self {
        Self {
            name: parts.pop().unwrap_or_default(),
            schema: parts.pop(),
        }
    }
}

pub(crate) fn undouble<'a>(text: &'a str, quote: &str) -> Cow<'a, str> {
    if text.contains(quote) {
        text.replace(&quote.repeat(2), quote).into()
    } else {
        text.into()
    }
}
