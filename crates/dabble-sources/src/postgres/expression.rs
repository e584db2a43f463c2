//! Evaluates the expressions that stand in INSERTs and defaults. Whatever else needs a restore.

use std::borrow::Cow;

use base64::Engine;
use dabble_core::text::shorten;
use dabble_core::value::{Cell, Decimal, Scalar};
use dabble_core::{Error, Result};
use dabble_store::limits;

use super::catalog::Catalog;
use super::tokens::{Token, Tokens};
use super::types::{self, PgType};
use super::{array, dates, needs_postgres};

/// A value, as the text that its type would read.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Datum<'a> {
    Null,
    Text(Cow<'a, str>),
    /// Differs from text in that an integer column rounds it.
    Number(Cow<'a, str>),
    Array(String),
}

pub(super) struct Evaluator<'c> {
    pub catalog: &'c mut Catalog,
    pub style: &'c dates::Style,
    pub now: jiff::Timestamp,
}

impl<'a> Datum<'a> {
    /// The text to store in a column of this type.
    pub fn assigned(self, kind: &PgType) -> Option<Cow<'a, str>> {
        match self {
            Self::Number(text) if kind.is_integer() && text.contains(['.', 'e', 'E']) => Some(
                Decimal::parse(&text).map_or(text, |number| number.round(0).to_string().into()),
            ),
            Self::Number(text) if matches!(kind, PgType::Text(_)) => {
                Some(Decimal::parse(&text).map_or(text, |number| number.to_string().into()))
            }
            Self::Null => None,
            Self::Text(text) | Self::Number(text) => Some(text),
            Self::Array(text) => Some(text.into()),
        }
    }

    fn text(self) -> Option<Cow<'a, str>> {
        self.assigned(&PgType::Text(None))
    }

    fn owned_text(text: impl Into<String>) -> Self {
        Self::Text(text.into().into())
    }

    fn number(number: impl ToString) -> Self {
        Self::Number(number.to_string().into())
    }
}

impl Evaluator<'_> {
    /// Evaluates the whole of `sql`.
    pub fn evaluate<'a>(&mut self, sql: &'a str) -> Result<Datum<'a>> {
        let mut tokens = Tokens::new(sql, false);
        let value = self.expression(&mut tokens)?;
        if tokens.at_end() {
            Ok(value)
        } else {
            Err(unknown(sql))
        }
    }

    /// Evaluates up to the next comma or closing bracket.
    pub fn expression<'a>(&mut self, tokens: &mut Tokens<'a>) -> Result<Datum<'a>> {
        self.nested(tokens, 0)
    }

    fn nested<'a>(&mut self, tokens: &mut Tokens<'a>, depth: usize) -> Result<Datum<'a>> {
        let source = tokens.rest();
        let mut value = self.operand(tokens, depth)?;
        loop {
            value = match *tokens.peek() {
                Token::End | Token::Symbol("," | ")" | "]") => return Ok(value),
                Token::Word(_) if tokens.is_word("as") => return Ok(value),
                Token::Symbol(operator @ ("||" | "+" | "-")) => {
                    tokens.take();
                    binary(operator, value, self.operand(tokens, depth)?)
                        .ok_or_else(|| unknown(source))?
                }
                _ => return Err(unknown(source)),
            };
        }
    }

    fn operand<'a>(&mut self, tokens: &mut Tokens<'a>, depth: usize) -> Result<Datum<'a>> {
        // Far below the limit on values: this recursion has large frames, and no dump nests its casts so.
        if depth > limits::NESTING / 4 {
            return Err(needs_postgres("an expression nested this deeply"));
        }
        let source = tokens.rest();
        let mut value = match tokens.peek() {
            Token::Word(_) => self.named(tokens, depth + 1)?,
            _ => match tokens.take() {
                Token::String(text) => Datum::Text(text),
                Token::Number(digits) if digits.parse::<f64>().is_ok() => {
                    Datum::Number(digits.into())
                }
                Token::Symbol(sign @ ("-" | "+")) => match self.operand(tokens, depth + 1)? {
                    Datum::Number(digits) if sign == "+" => Datum::Number(digits),
                    Datum::Number(digits) => Datum::number(
                        digits
                            .strip_prefix('-')
                            .map_or(format!("-{digits}"), Into::into),
                    ),
                    _ => return Err(unknown(source)),
                },
                Token::Symbol("(") => {
                    let inner = self.nested(tokens, depth + 1)?;
                    tokens.expect(")")?;
                    inner
                }
                Token::Symbol("[") => self.array(tokens, depth + 1)?,
                Token::Invalid(why) => return Err(Error::new(format!("there is {why}"))),
                _ => return Err(unknown(source)),
            },
        };
        while tokens.symbol("::") {
            value = self.cast(value, &self.kind(tokens)?)?;
        }
        Ok(value)
    }

    fn named<'a>(&mut self, tokens: &mut Tokens<'a>, depth: usize) -> Result<Datum<'a>> {
        if tokens.word("null") {
            return Ok(Datum::Null);
        } else if let Some(truth) = tokens.any_word(&["true", "false"]) {
            return Ok(Datum::Text(truth.into()));
        } else if tokens.word("array") {
            tokens.expect("[")?;
            return self.array(tokens, depth);
        } else if tokens.word("cast") {
            tokens.expect("(")?;
            let value = self.nested(tokens, depth)?;
            tokens.word("as");
            let kind = self.kind(tokens)?;
            tokens.expect(")")?;
            return self.cast(value, &kind);
        }
        // `DATE '2020-01-01'`
        let source = tokens.rest();
        let mut ahead = tokens.clone();
        if let (Ok(kind), Some(text)) = (self.kind(&mut ahead), ahead.string()) {
            *tokens = ahead;
            return self.cast(Datum::Text(text), &kind);
        }
        let function = tokens.qualified()?.name;
        let arguments = if tokens.symbol("(") {
            self.list(tokens, ")", depth)?
        } else {
            Vec::new()
        };
        let arguments: Option<Vec<_>> = arguments.into_iter().map(Datum::text).collect();
        let Some(arguments) = arguments else {
            return Err(unknown(source));
        };
        self.call(
            &function,
            &arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
        )
        .ok_or_else(|| unknown(source))
    }

    fn list<'a>(
        &mut self,
        tokens: &mut Tokens<'a>,
        close: &str,
        depth: usize,
    ) -> Result<Vec<Datum<'a>>> {
        let mut items = Vec::new();
        while !tokens.symbol(close) {
            if !items.is_empty() {
                tokens.expect(",")?;
            }
            items.push(self.nested(tokens, depth)?);
        }
        Ok(items)
    }

    fn array<'a>(&mut self, tokens: &mut Tokens<'a>, depth: usize) -> Result<Datum<'a>> {
        let spell = |item: Datum<'_>| match item {
            Datum::Array(text) => text,
            Datum::Number(digits) => digits.into_owned(),
            other => array::quote(other.text().as_deref()),
        };
        let items: Vec<_> = self
            .list(tokens, "]", depth)?
            .into_iter()
            .map(spell)
            .collect();
        Ok(Datum::Array(format!("{{{}}}", items.join(","))))
    }

    fn kind(&self, tokens: &mut Tokens<'_>) -> Result<PgType> {
        Ok(types::parse(tokens, |name| self.catalog.own_type(name))?.kind)
    }

    /// Applies what a cast does beyond naming a type: it rounds, cuts and drops a time of day.
    fn cast<'a>(&mut self, value: Datum<'a>, kind: &PgType) -> Result<Datum<'a>> {
        let value = match value {
            Datum::Text(truth) if kind.is_integer() && (truth == "true" || truth == "false") => {
                Datum::number(u8::from(truth == "true"))
            }
            Datum::Number(digits) if *kind == PgType::Boolean => {
                Datum::owned_text((digits != "0").to_string())
            }
            other => other,
        };
        let Some(text) = value.assigned(kind) else {
            return Ok(Datum::Null);
        };
        Ok(
            match (kind, types::cell(kind, &text, self.style, &mut Vec::new())?) {
                (PgType::Array(_), _) => Datum::Array(text.into_owned()),
                (PgType::Text(Some(length)) | PgType::Padded(Some(length)), Cell::Text(text)) => {
                    Datum::owned_text(text.chars().take(*length).collect::<String>())
                }
                (_, Cell::Value(scalar) | Cell::Spelled(scalar, _)) => match scalar {
                    Scalar::Int(_) | Scalar::Float(_) | Scalar::Decimal(_) => {
                        Datum::number(scalar.spell())
                    }
                    // Years outside 1 to 9999 are spelled in a way that Postgres's types do not read.
                    _ if scalar.spell().starts_with(['+', '-']) => Datum::Text(text),
                    _ => Datum::owned_text(scalar.spell()),
                },
                _ => Datum::Text(text),
            },
        )
    }

    fn call(&mut self, function: &str, arguments: &[&str]) -> Option<Datum<'static>> {
        let standard = base64::engine::general_purpose::STANDARD;
        Some(match (function, arguments) {
            ("nextval" | "currval" | "setval", [name, settings @ ..]) => {
                Datum::number(self.sequence(function, name, settings)?)
            }
            ("pg_get_serial_sequence", [table, column]) => {
                let table = &self.catalog.tables[self
                    .catalog
                    .table(&Tokens::new(table, false).qualified().ok()?)?];
                Datum::owned_text(
                    table.columns[table.position(column)?]
                        .default
                        .as_ref()?
                        .split('\'')
                        .nth(1)?,
                )
            }
            ("now" | "transaction_timestamp" | "statement_timestamp" | "clock_timestamp", [])
            | ("current_timestamp" | "localtimestamp" | "current_date", [] | [_]) => {
                self.catalog
                    .note("values such as now() are the time of this load, in UTC");
                let now = Scalar::TimestampTz(self.now.as_microsecond()).spell();
                Datum::owned_text(if function == "current_date" {
                    &now[..10]
                } else {
                    &now
                })
            }
            ("gen_random_uuid" | "uuid_generate_v4" | "uuidv4", []) => {
                self.catalog
                    .note("random UUIDs were drawn during this load");
                Datum::owned_text(uuid::Uuid::new_v4())
            }
            ("chr", [code]) => Datum::owned_text(char::from_u32(code.parse().ok()?)?),
            ("lower", [text]) => Datum::owned_text(text.to_lowercase()),
            ("upper", [text]) if !text.contains('ß') => Datum::owned_text(text.to_uppercase()),
            ("concat", parts) => Datum::owned_text(parts.concat()),
            ("replace", [text, from, to]) if !from.is_empty() => {
                Datum::owned_text(text.replace(from, to))
            }
            ("decode", [digits, "hex"]) => Datum::owned_text(format!("\\x{digits}")),
            ("decode", [text, "base64"]) => Datum::owned_text(format!(
                "\\x{}",
                hex::encode(standard.decode(text.replace(['\n', '\r'], "")).ok()?)
            )),
            ("to_date" | "to_timestamp", [text, layout]) => {
                let layout = layout.to_ascii_uppercase().replace(['/', '.'], "-");
                let (date, time) = layout.split_once(' ').unwrap_or((&layout, "HH24:MI:SS"));
                let day_first = match (date, time) {
                    (
                        "YYYY-MM-DD" | "MM-DD-YYYY" | "DD-MON-YYYY" | "YYYYMMDD",
                        "HH24:MI:SS" | "HH24:MI",
                    ) => false,
                    ("DD-MM-YYYY", "HH24:MI:SS" | "HH24:MI") => true,
                    _ => return None,
                };
                let kind = if function == "to_date" {
                    PgType::Date
                } else {
                    PgType::Timestamp(6)
                };
                Datum::owned_text(
                    dates::moment(
                        &kind,
                        text,
                        &dates::Style {
                            day_first,
                            ..self.style.clone()
                        },
                    )?
                    .spell(),
                )
            }
            _ => return None,
        })
    }

    fn sequence(&mut self, function: &str, name: &str, settings: &[&str]) -> Option<i64> {
        let key = self.catalog.find(
            &self.catalog.sequences,
            &Tokens::new(name, false).qualified().ok()?,
        )?;
        let sequence = self.catalog.sequences.get_mut(&key)?;
        match (function, settings) {
            ("nextval", []) => sequence.last = Some(sequence.next),
            ("setval", [value] | [value, "true" | "t"]) => {
                sequence.last = Some(value.parse().ok()?)
            }
            ("setval", [value, _]) => {
                sequence.next = value.parse().ok()?;
                return Some(sequence.next);
            }
            _ => return sequence.last,
        }
        sequence.next = sequence.last?.saturating_add(sequence.step);
        sequence.last
    }
}

fn binary<'a>(operator: &str, left: Datum<'a>, right: Datum<'a>) -> Option<Datum<'a>> {
    Some(match (operator, left, right) {
        (_, Datum::Array(_), _) | (_, _, Datum::Array(_)) => return None,
        (_, Datum::Null, _) | (_, _, Datum::Null) => Datum::Null,
        ("||", left, right) => Datum::Text(left.text()? + right.text()?),
        (_, Datum::Number(left), Datum::Number(right)) => {
            let left = Decimal::parse(&left)?;
            let right = Decimal::parse(&right)?;
            let scale = left.scale.max(right.scale);
            let sign = if operator == "-" { -1 } else { 1 };
            Datum::number(Decimal {
                unscaled: left
                    .at_scale(scale)?
                    .checked_add(sign * right.at_scale(scale)?)?,
                scale,
            })
        }
        _ => return None,
    })
}

fn unknown(source: &str) -> Error {
    let mut tokens = Tokens::new(source, false);
    let expression = tokens.skip_until(|_| false).unwrap_or(source);
    needs_postgres(format_args!("`{}`", shorten(expression.trim(), 60)))
}
