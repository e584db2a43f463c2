//! Writes Postgres's SQL again for DuckDB. Where the two would give different results for the same words, it makes them
//! agree, or else fails.

use std::collections::{HashMap, HashSet};

use dabble_core::sql::{ident, literal};
use dabble_core::{Error, Result};

use crate::postgres::catalog::{Catalog, Key};
use crate::postgres::tokens::{Name, Token, Tokens};
use crate::postgres::types::{self, PgType};

/// Postgres's own meanings of functions that DuckDB also has.
pub(super) const MACROS: &str = "
    CREATE OR REPLACE TEMP MACRO pg_substring
        (s, first) AS substr(s, greatest(first, 1) + 0 * first),
        (s, first, n) AS substr(s, greatest(first, 1), greatest(first + n - greatest(first, 1), 0) + 0 * (first + n));
    CREATE OR REPLACE TEMP MACRO pg_array_length(a, dimension) AS nullif(array_length(a, dimension), 0);
    CREATE OR REPLACE TEMP MACRO pg_date_part(part, t) AS CASE
        WHEN lower(part) LIKE 'sec%' THEN date_part('microseconds', t) / 1e6
        ELSE date_part('microseconds', t) / 1e3 END;";

/// DuckDB has these names too, with other meanings.
const FALSE_FRIENDS: [&str; 6] = [
    "to_hex",
    "format",
    "regexp_matches",
    "current_database",
    "current_setting",
    "version",
];

/// A column that is stored as text, and that Postgres compares otherwise.
#[derive(Clone, PartialEq)]
pub(super) struct UnlikeText {
    column: String,
    kind: String,
}

impl UnlikeText {
    /// The same type under another name.
    pub fn renamed(&self, column: &str) -> Self {
        Self::new(column.to_owned(), &self.kind)
    }

    fn is(&self, piece: &str) -> bool {
        piece == self.column || piece == ident(&self.column)
    }

    pub fn new(column: String, kind: &str) -> Self {
        Self {
            column,
            kind: kind.to_owned(),
        }
    }
}

pub(super) struct Translator {
    enums: HashMap<Key, Vec<String>>,
    domains: HashMap<Key, PgType>,
    /// The functions that the dump defines.
    functions: HashSet<String>,
}

/// What an open bracket belongs to.
enum Bracket {
    /// With the place of the word CAST.
    Cast(usize),
    /// A call of one of the macros, in which FROM and FOR part the arguments. With whether a FROM has come.
    Call(bool),
    Other,
}

impl Translator {
    pub fn new(catalog: &Catalog) -> Self {
        let domains = catalog.domains.iter();
        Self {
            enums: catalog.enums.clone(),
            domains: domains
                .map(|(key, domain)| (key.clone(), domain.kind.clone()))
                .collect(),
            functions: catalog.functions.clone(),
        }
    }

    /// It may list the `unlike_text` among its columns, and do nothing else with them. Any new names that it gives them are added.
    pub fn query(&self, sql: &str, unlike_text: &mut Vec<UnlikeText>) -> Result<String> {
        let pieces = self.pieces(sql)?;
        let list_end = pieces.iter().position(|piece| piece == "from").unwrap_or(0);
        let merges_rows = ["distinct", "group", "union", "intersect", "except"]
            .iter()
            .any(|word| pieces.contains(&word.to_string()));
        let is_listed = |at: usize| {
            let open = |bracket: &str| {
                pieces[..at]
                    .iter()
                    .filter(|piece| *piece == bracket)
                    .count()
            };
            let before = if at > 2 && pieces[at - 1] == "." {
                at - 3
            } else {
                at.saturating_sub(1)
            };
            !merges_rows
                && at < list_end
                && open("(") == open(")")
                && ["select", ","].contains(&pieces[before].as_str())
                && ["from", ",", "as"].contains(&pieces[at + 1].as_str())
        };
        check_uses(&pieces, unlike_text, is_listed)?;
        for renaming in pieces[..list_end]
            .windows(3)
            .filter(|three| three[1] == "as")
        {
            let renamed = unlike_text.iter().find(|odd| odd.is(&renaming[0]));
            unlike_text.extend(renamed.map(|odd| odd.renamed(renaming[2].trim_matches('"'))));
        }
        Ok(pieces.join(" "))
    }

    pub fn expression(&self, sql: &str, unlike_text: &[UnlikeText]) -> Result<String> {
        let pieces = self.pieces(sql)?;
        check_uses(&pieces, unlike_text, |_| false)?;
        Ok(pieces.join(" "))
    }

    /// The type in DuckDB's SQL.
    pub fn type_name(&self, kind: &PgType) -> String {
        match kind {
            // DuckDB's bare NUMERIC keeps three decimals.
            PgType::Numeric(None) => "DECIMAL(38, 10)".to_owned(),
            PgType::Enum(key) if self.enums.get(key).is_some_and(|values| !values.is_empty()) => {
                let values: Vec<_> = self.enums[key].iter().map(|value| literal(value)).collect();
                format!("ENUM({})", values.join(", "))
            }
            PgType::Array(item) if matches!(**item, PgType::Enum(_)) => self.type_name(item) + "[]",
            kind => kind.column_type().to_string(),
        }
    }

    fn own_type(&self, name: &Name) -> Option<PgType> {
        let is_named = |key: &&Key| {
            key.name == name.name
                && name
                    .schema
                    .as_ref()
                    .is_none_or(|schema| *schema == key.schema)
        };
        let base = self
            .domains
            .keys()
            .find(is_named)
            .map(|key| self.domains[key].clone());
        base.or_else(|| self.enums.keys().find(is_named).cloned().map(PgType::Enum))
    }

    /// The tokens, with strings quoted anew and casts in DuckDB's types.
    fn pieces(&self, sql: &str) -> Result<Vec<String>> {
        let mut tokens = Tokens::new(sql, false);
        let mut pieces: Vec<String> = Vec::new();
        let mut brackets = Vec::new();
        loop {
            let piece = match tokens.take() {
                Token::End => break,
                Token::Invalid(_) | Token::Symbol(";") => {
                    return Err(Error::new("its SQL is not valid"));
                }
                Token::Word(word) => word.to_ascii_lowercase(),
                Token::Quoted(name) => ident(&name),
                Token::String(text) => literal(&text),
                Token::Number(text) | Token::Symbol(text) => text.to_owned(),
            };
            match (piece.as_str(), brackets.last_mut()) {
                ("(", _) => brackets.push(self.open_bracket(&mut pieces, &mut tokens)?),
                (")", _) => _ = brackets.pop(),
                ("from" | "for", Some(Bracket::Call(has_from))) => {
                    // `SUBSTRING(s FOR 2)` starts at 1.
                    let comma = if piece == "for" && !*has_from {
                        ", 1 ,"
                    } else {
                        ","
                    };
                    *has_from = true;
                    pieces.extend(comma.split(' ').map(str::to_owned));
                    continue;
                }
                (part, Some(Bracket::Call(_)))
                    if pieces.ends_with(&["pg_date_part", "("].map(str::to_owned)) =>
                {
                    pieces.push(literal(part.trim_matches('\'')));
                    continue;
                }
                ("::", _) => {
                    let start = operand_start(&pieces);
                    pieces.push(piece);
                    self.cast(&mut pieces, start, false, &mut tokens)?;
                    continue;
                }
                ("as", Some(&mut Bracket::Cast(start))) => {
                    brackets.pop();
                    pieces.push(piece);
                    self.cast(&mut pieces, start, true, &mut tokens)?;
                    continue;
                }
                (
                    "similar" | "current_user" | "session_user" | "current_role" | "current_schema",
                    _,
                ) => {
                    return Err(differs(&piece));
                }
                _ => {}
            }
            pieces.push(piece);
        }
        self.cast_enum_literals(&mut pieces)?;
        escape_patterns(pieces)
    }

    /// DuckDB compares an enum with a plain string as text.
    fn cast_enum_literals(&self, pieces: &mut [String]) -> Result<()> {
        for at in 0..pieces.len() {
            let near = |offset: isize| {
                at.checked_add_signed(offset)
                    .and_then(|at| pieces.get(at))
                    .map_or("", String::as_str)
            };
            let orders = |piece: &str| ["<", "<=", ">", ">=", "between"].contains(&piece);
            let is_ordered =
                orders(near(-1)) || orders(near(1)) || (near(-1) == "and" && near(-3) == "between");
            if !is_ordered || near(1) == "::" {
                continue;
            }
            let has_it =
                |values: &Vec<String>| values.iter().any(|value| literal(value) == pieces[at]);
            let enums: Vec<_> = self
                .enums
                .iter()
                .filter(|(_, values)| has_it(values))
                .collect();
            match enums[..] {
                [] => {}
                [(key, _)] => {
                    pieces[at] += &format!("::{}", self.type_name(&PgType::Enum(key.clone())))
                }
                _ => return Err(differs("a value of several enums")),
            }
        }
        Ok(())
    }

    /// Looks at the function that a bracket may belong to, which is the last piece.
    fn open_bracket(&self, pieces: &mut [String], tokens: &mut Tokens<'_>) -> Result<Bracket> {
        let Some((last, before)) = pieces.split_last_mut() else {
            return Ok(Bracket::Other);
        };
        let function = last.trim_matches('"').to_owned();
        let schema = match &*before {
            [.., schema, dot] if dot == "." && schema != "pg_catalog" => Some(schema),
            _ => None,
        };
        if schema.is_some() || self.functions.contains(&function) {
            return Err(Error::new(format!(
                "it calls {function}, a function of the database's own"
            )));
        }
        match function.as_str() {
            "cast" => return Ok(Bracket::Cast(before.len())),
            "substr" | "substring" => {
                "pg_substring".clone_into(last);
                return Ok(Bracket::Call(false));
            }
            "array_length" => "pg_array_length".clone_into(last),
            "extract" | "date_part" => {
                let part = match tokens.peek() {
                    Token::Word(part) => part.to_lowercase(),
                    Token::String(part) => part.to_lowercase(),
                    _ => return Err(differs("date_part")),
                };
                // DuckDB drops their fractions.
                if part.starts_with("sec") || part.starts_with("millis") {
                    "pg_date_part".clone_into(last);
                    return Ok(Bracket::Call(false));
                }
            }
            name if FALSE_FRIENDS.contains(&name) => return Err(differs(name)),
            _ => {}
        }
        Ok(Bracket::Other)
    }

    /// Adds the type that `tokens` name, and the closing bracket of a call of CAST. The cast's operand starts at `start`.
    fn cast(
        &self,
        pieces: &mut Vec<String>,
        start: usize,
        is_call: bool,
        tokens: &mut Tokens<'_>,
    ) -> Result<()> {
        let kind = types::parse(tokens, |name| self.own_type(name))?.kind;
        pieces.push(self.type_name(&kind));
        if is_call {
            tokens.expect(")")?;
            pieces.push(")".to_owned());
        }
        let (before, after) = match kind {
            PgType::UnlikeText(kind) => return Err(differs(&kind)),
            PgType::Time(..6) | PgType::Timestamp(..6) | PgType::TimestampTz(..6) => {
                return Err(differs("a cast that rounds a time"));
            }
            PgType::Text(Some(length)) => (vec!["left", "("], format!(", {length} )")),
            PgType::Padded(Some(length)) => {
                (vec!["rtrim", "(", "left", "("], format!(", {length} ) )"))
            }
            _ => return Ok(()),
        };
        pieces.splice(start..start, before.into_iter().map(str::to_owned));
        pieces.extend(after.split(' ').map(str::to_owned));
        Ok(())
    }
}

/// Where the operand that ends the pieces starts: a name, a constant, a bracket or a call, with any casts after it.
fn operand_start(pieces: &[String]) -> usize {
    const KEYWORDS: &str = "select where and or not on when then else case by having in is like ilike between distinct";
    let mut depth = 0usize;
    for (at, piece) in pieces.iter().enumerate().rev() {
        match piece.as_str() {
            ")" | "]" | "end" => depth += 1,
            "(" | "[" | "case" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let before = at
            .checked_sub(1)
            .map_or("", |before| pieces[before].as_str());
        let is_name = before.ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '"')
            && !KEYWORDS.split(' ').any(|word| word == before);
        let is_joint = |piece: &str| piece == "." || piece == "::";
        let goes_on =
            is_joint(piece) || is_joint(before) || piece == "[" || (piece == "(" && is_name);
        if depth == 0 && !goes_on {
            return at;
        }
    }
    0
}

/// In Postgres, a backslash in a LIKE pattern escapes unless another character is named. In DuckDB, nothing does.
fn escape_patterns(mut pieces: Vec<String>) -> Result<Vec<String>> {
    let any_backslash = pieces
        .iter()
        .any(|piece| piece.starts_with('\'') && piece.contains('\\'));
    for at in 0..pieces.len() {
        let operator = match pieces[at].as_str() {
            "~~" | "like" => "like",
            "~~*" | "ilike" => "ilike",
            "!~~" => "not like",
            "!~~*" => "not ilike",
            _ => continue,
        };
        match pattern_end(&pieces, at + 1) {
            Some(end) if pieces.get(end).is_some_and(|next| next == "escape") => {}
            Some(end) => {
                operator.clone_into(&mut pieces[at]);
                pieces[end - 1] += r" escape '\'";
            }
            None if any_backslash => return Err(differs("a backslash in LIKE ANY")),
            None => {}
        }
    }
    Ok(pieces)
}

/// The place after the pattern that starts at `start`. `None` for a list of patterns.
fn pattern_end(pieces: &[String], start: usize) -> Option<usize> {
    const ENDS: &str = ") ] , and or then else end when as from where group order having limit union intersect except \
                        escape is join left right inner full cross window";
    let mut depth = 0usize;
    let is_end = |piece: &String| {
        let ends = depth == 0 && ENDS.split(' ').any(|end| end == piece);
        match piece.as_str() {
            "(" | "[" | "case" => depth += 1,
            ")" | "]" | "end" => depth = depth.saturating_sub(1),
            _ => {}
        }
        ends
    };
    let length = pieces[start..]
        .iter()
        .position(is_end)
        .unwrap_or(pieces.len() - start);
    (length > 0 && !["any", "all", "some"].contains(&pieces[start].as_str()))
        .then_some(start + length)
}

/// Whether translated SQL divides, and has what is a whole number in DuckDB but may be none in Postgres.
pub(super) fn may_divide_otherwise(sql: &str) -> bool {
    sql.contains(" / ")
        && [" sum (", " extract (", " date_part ("]
            .iter()
            .any(|call| sql.contains(call))
}

fn check_uses(
    pieces: &[String],
    unlike_text: &[UnlikeText],
    is_allowed: impl Fn(usize) -> bool,
) -> Result<()> {
    for odd @ UnlikeText { column, kind } in unlike_text {
        let is_it = |at: &usize| odd.is(&pieces[*at]);
        if !(0..pieces.len()).filter(is_it).all(&is_allowed) {
            return Err(Error::new(format!(
                "it computes with {column}, which as {kind} compares unlike text"
            )));
        }
    }
    Ok(())
}

fn differs(what: &str) -> Error {
    Error::new(format!(
        "it uses {what}, which DuckDB would evaluate differently"
    ))
}
