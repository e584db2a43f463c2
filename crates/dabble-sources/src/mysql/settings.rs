//! The variables that change how a script's text and values are read.

use std::borrow::Cow;
use std::collections::HashMap;

use dabble_core::value::calendar::take_offset;
use dabble_core::{Error, Result};
use encoding_rs::{Encoding, UTF_8};
use jiff::tz::{Offset, TimeZone};

use super::lexer::{Quoting, Tokens};
use crate::sql::tokens::Token;
use crate::sql::wrong_encoding;

const CHARSET: &str = "character_set_client";
const MODE: &str = "sql_mode";
const ZONE: &str = "time_zone";

/// How the statements at one place in a script are read.
#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub charset: &'static Encoding,
    pub quoting: Quoting,
    /// `None` where the script leaves it to the server.
    pub zone: Option<TimeZone>,
    /// With NO_AUTO_VALUE_ON_ZERO, as in every dump, 0 is an id like any other.
    pub keeps_zero_id: bool,
}

/// The server's variables by name, and the script's own with their `@`.
pub(super) struct Variables {
    values: HashMap<String, String>,
    /// The encoding that holds whatever the script says.
    forced: Option<&'static Encoding>,
    pub settings: Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            charset: UTF_8,
            quoting: Quoting::USUAL,
            zone: None,
            keeps_zero_id: false,
        }
    }
}

impl Variables {
    pub fn new(forced: Option<&'static Encoding>) -> Self {
        Self {
            values: HashMap::new(),
            forced,
            settings: Settings {
                charset: forced.unwrap_or(UTF_8),
                ..Settings::default()
            },
        }
    }

    /// `tokens` are those after the word SET.
    pub fn set(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        loop {
            self.assign(tokens)?;
            tokens.skip_until(|_| false)?;
            if !tokens.symbol(",") {
                return Ok(());
            }
        }
    }

    /// An expression that is more than a value or a variable counts as the default.
    fn assign(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let name = match tokens.any_word(&["names", "character set", "charset"]) {
            Some(_) => CHARSET.to_owned(),
            None => match variable(tokens) {
                Some(name) if tokens.symbol("=") || tokens.symbol(":=") => name,
                _ => return Ok(()),
            },
        };
        let value = match tokens.peek() {
            Token::Symbol("@" | "@@") => {
                variable(tokens).and_then(|name| self.values.get(&name).cloned())
            }
            Token::Word(word) if word.eq_ignore_ascii_case("default") => None,
            Token::Word(word) | Token::Number(word) => Some((*word).to_owned()),
            Token::String(text) | Token::Quoted(text) => Some(text.clone().into_owned()),
            _ => None,
        };
        let value = value.unwrap_or_default();
        match name.as_str() {
            CHARSET => self.settings.charset = self.forced.map_or_else(|| charset(&value), Ok)?,
            ZONE => self.settings.zone = zone(&value)?,
            MODE => {
                let has = |mode: &str| {
                    value
                        .split(',')
                        .any(|own| own.trim().eq_ignore_ascii_case(mode))
                };
                self.settings.keeps_zero_id = has("NO_AUTO_VALUE_ON_ZERO");
                self.settings.quoting = Quoting {
                    backslashes: !has("NO_BACKSLASH_ESCAPES"),
                    ansi: has("ANSI_QUOTES") || has("ANSI"),
                };
            }
            _ => {}
        }
        self.values.insert(name, value);
        Ok(())
    }
}

/// A variable's name, in lower case. What is set for the whole server does not hold for the script.
fn variable(tokens: &mut Tokens<'_>) -> Option<String> {
    let own = if tokens.symbol("@") { "@" } else { "" };
    tokens.symbol("@@");
    let scope = tokens.any_word(&["session", "local", "global", "persist"]);
    tokens.symbol(".");
    let name = tokens.name().ok()?.to_ascii_lowercase();
    (!matches!(scope, Some("global" | "persist"))).then(|| format!("{own}{name}"))
}

/// In the others, a character's second byte may look like a backslash or a quote.
pub(super) fn is_safe_to_split(encoding: &'static Encoding) -> bool {
    encoding.is_single_byte()
        || [UTF_8, encoding_rs::EUC_JP, encoding_rs::EUC_KR].contains(&encoding)
}

pub(super) fn charset(name: &str) -> Result<&'static Encoding> {
    let name = name.to_ascii_lowercase();
    // MySQL's latin1 is Windows-1252, as it is for the crate.
    let label = match name.as_str() {
        "" | "binary" | "ascii" | "utf8mb3" | "utf8mb4" => "utf-8",
        "koi8r" => "koi8-r",
        "koi8u" => "koi8-u",
        "latin7" => "iso-8859-13",
        "macroman" => "macintosh",
        "tis620" => "tis-620",
        "ujis" | "eucjpms" => "euc-jp",
        "euckr" => "euc-kr",
        other => other,
    };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes());
    encoding.filter(|encoding| is_safe_to_split(encoding)).ok_or_else(|| {
        Error::new(format!("dabble cannot follow the character set {name}")).hint(
            "dump it again with `--default-character-set=utf8mb4`; or, if it has no binary values, name its encoding, as in `?encoding=shift_jis`.",
        )
    })
}

#[inline]
pub(super) fn decode<'a>(bytes: &'a [u8], charset: &'static Encoding) -> Result<Cow<'a, str>> {
    let text = if charset == UTF_8 {
        simdutf8::basic::from_utf8(bytes).ok().map(Cow::Borrowed)
    } else {
        charset.decode_without_bom_handling_and_without_replacement(bytes)
    };
    text.ok_or_else(wrong_encoding)
}

fn zone(name: &str) -> Result<Option<TimeZone>> {
    if name.is_empty() || name.eq_ignore_ascii_case("system") {
        return Ok(None);
    }
    let zone = match take_offset(name) {
        Some((seconds, "")) => Offset::from_seconds(seconds).map(TimeZone::fixed),
        _ => TimeZone::get(name),
    };
    zone.map(Some).map_err(|_| {
        Error::new(format!("there is no time zone called {name:?}"))
            .hint("write an offset, such as '+01:00'.")
    })
}
