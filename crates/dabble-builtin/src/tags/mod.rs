//! Accounts for every word of a question: as a keyword, a table, a column, a value, or glue.

mod settle;
mod verbs;

use std::ops::Range;

use dabble_catalog::Role;
pub(crate) use settle::settle;

use crate::fiscal;
use crate::periods::{self, Period};
use crate::schema::{ColumnId, Fit, Meanings, Schema, TableId};
use crate::values::{LONGEST_VALUE, Values, other_forms};
use crate::vocabulary::{Keyword, is_glue, is_light_verb, is_trade_verb, keyword};
use crate::words::{self, Token, is_among};

/// In words.
const LONGEST_NAME: usize = 9;
const LONGEST_FORM: usize = 3;

#[derive(Debug, Clone)]
pub(crate) struct Tag {
    pub kind: Kind,
    /// As written, without any quotes.
    pub text: String,
    /// Its place in the question, in bytes.
    pub span: Range<usize>,
    /// The glue between this and the tag before.
    pub glue: Vec<String>,
    /// All that the words can name.
    pub meanings: Meanings,
    /// Where the words are stored as a value, and how they are spelled there.
    pub values: Vec<(ColumnId, String)>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Kind {
    Word(Keyword),
    Table(TableId),
    Column,
    /// What happened on one of a row's dates: "hired", "shipped".
    Event,
    /// A quotation is one even if no column holds it.
    Value,
    Number(String),
    Period(Period),
    Unknown,
    /// Stands where a condition has been taken out.
    Condition,
}

pub(crate) struct Tagger<'a> {
    pub question: &'a str,
    pub schema: &'a Schema,
    pub values: &'a Values,
    /// Counted from 1970.
    pub today: i32,
}

impl Tagger<'_> {
    pub fn tags(&self, tokens: &[Token]) -> Vec<Tag> {
        let mut tags = Vec::new();
        let mut glue = Vec::new();
        let mut rest = tokens;
        while !rest.is_empty() {
            let (kind, length) = self.longest(rest, tokens[..tokens.len() - rest.len()].last());
            let (run, after) = rest.split_at(length);
            rest = after;
            let Some(kind) = kind else {
                glue.extend(run.iter().map(|token| token.word.clone()));
                continue;
            };
            let meanings = self.named(run).unwrap_or_default();
            let found = [
                self.values.matching(self.question, run),
                meanings.codes.clone(),
                self.forms(run),
            ];
            tags.push(Tag {
                kind,
                text: if length == 1 {
                    run[0].text.clone()
                } else {
                    self.text(run).to_owned()
                },
                span: run[0].span.start..run[length - 1].span.end,
                glue: std::mem::take(&mut glue),
                meanings,
                values: found
                    .into_iter()
                    .find(|found| !found.is_empty())
                    .unwrap_or_default(),
            });
        }
        tags
    }

    /// The longest reading of the first tokens. No kind means glue. Among equals the one pushed last wins, so from the
    /// weakest they are: another form of a value, a value, a name, a keyword, a metric, a bare month, a value with a capital or in
    /// quotes, a number, a period.
    fn longest(&self, tokens: &[Token], previous: Option<&Token>) -> (Option<Kind>, usize) {
        let first = &tokens[0];
        let runs = |longest: usize| {
            (1..=tokens.len().min(longest))
                .rev()
                .map(|length| &tokens[..length])
        };
        let value =
            runs(LONGEST_VALUE).map(|run| (self.values.matching(self.question, run), run.len()));
        let value = value
            .into_iter()
            .find(|(found, _)| !found.is_empty())
            .or(first.is_quoted.then_some((Vec::new(), 1)));
        let name = runs(LONGEST_NAME).find_map(|run| Some((self.named(run)?, run.len())));

        let is_word = !is_glue(&first.word) && !is_light_verb(&first.word);
        let mut readings = vec![(is_word.then_some(Kind::Unknown), 1)];
        readings.extend(
            runs(LONGEST_FORM)
                .find(|run| !self.forms(run).is_empty())
                .map(|run| (Some(Kind::Value), run.len())),
        );
        readings.extend(
            value
                .as_ref()
                .map(|(_, length)| (Some(Kind::Value), *length)),
        );
        if let Some((meanings, length)) = &name {
            // A category's value beats a part of a name. Any word may be the title of some row.
            let is_category = |(found, same): &(Vec<(ColumnId, String)>, usize)| {
                same == length
                    && found
                        .iter()
                        .any(|(id, _)| !self.schema.grain(*id).values.is_empty())
            };
            let is_value = !meanings.is_exact()
                && (value.as_ref().is_some_and(is_category)
                    || (meanings.tables.is_empty() && !meanings.codes.is_empty()));
            readings.push((
                Some(if is_value { Kind::Value } else { Kind::Column }),
                *length,
            ));
        }
        let words: Vec<_> = tokens
            .iter()
            .take_while(|token| !token.is_quoted)
            .map(|token| token.word.as_str())
            .collect();
        // "fee per order by channel" and "quantity ordered by month" sort nothing.
        let is_noun = first.word.starts_with("order")
            && previous.is_some_and(|word| {
                is_among(
                    &word.word,
                    "per each an largest biggest smallest average quantity units",
                )
            });
        readings.extend(keyword(&words).filter(|_| !is_noun).map(
            |(keyword, length)| match keyword {
                // "after 2013 or before 2008"
                Some(Keyword::OrBeyond(_))
                    if length > 1 && words::number(&tokens[length..]).is_some() =>
                {
                    (
                        Some(Kind::Word(if first.word == "or" {
                            Keyword::Or
                        } else {
                            Keyword::And
                        })),
                        1,
                    )
                }
                _ => (keyword.map(Kind::Word), length),
            },
        ));
        // A capital marks a value, unless it is how a column is spelled.
        let is_name = |length| {
            name.as_ref()
                .is_some_and(|(meanings, same)| *same == length && meanings.is_exact())
        };
        let marked =
            value.filter(|(_, length)| first.is_quoted || (first.is_proper && !is_name(*length)));
        let is_metric = |(meanings, _): &&(Meanings, usize)| {
            meanings
                .columns
                .iter()
                .any(|(id, _)| self.schema.metric(*id).is_some())
        };
        readings.extend(
            name.iter()
                .filter(is_metric)
                .map(|(_, length)| (Some(Kind::Column), *length)),
        );
        let fiscal = self
            .schema
            .fiscal_year
            .and_then(|year| fiscal::period(tokens, self.today, year));
        let period = fiscal.or_else(|| periods::period(tokens, self.today));
        readings.extend(period.map(|(period, length)| (Some(Kind::Period(period)), length)));
        readings.extend(marked.map(|(_, length)| (Some(Kind::Value), length)));
        readings.extend(
            words::number(tokens).map(|(number, length)| (Some(Kind::Number(number)), length)),
        );
        readings.extend(
            period
                .filter(|(period, _)| !period.lacks_year)
                .map(|(period, length)| (Some(Kind::Period(period)), length)),
        );
        readings
            .into_iter()
            .max_by_key(|(_, length)| *length)
            .unwrap_or((None, 1))
    }

    fn text(&self, run: &[Token]) -> &str {
        &self.question[run[0].span.start..run[run.len() - 1].span.end]
    }

    fn forms(&self, run: &[Token]) -> Vec<(ColumnId, String)> {
        let is_verb =
            matches!(run, [only] if is_light_verb(&only.word) || is_trade_verb(&only.word));
        if is_verb || !is_phrase(run) {
            Vec::new()
        } else {
            other_forms(self.text(run), self.schema)
        }
    }

    /// What a run of words names as a whole.
    fn named(&self, run: &[Token]) -> Option<Meanings> {
        let mut meanings = self
            .schema
            .meanings(self.text(Some(run).filter(|run| is_phrase(run))?))?;
        if let [only] = run
            && (is_light_verb(&only.word) || is_trade_verb(&only.word))
        {
            meanings.columns.retain(|(_, fit)| *fit <= Fit::Part);
            meanings.tables.retain(|(_, fit)| *fit <= Fit::Part);
            return Some(meanings).filter(|meanings| *meanings != Meanings::default());
        }
        // "singer names" is better read as a table and its column, even where a column is called singer_name.
        let is_compound = run.len() > 1 && !run[run.len() - 1].word.starts_with("number");
        let owners = self
            .schema
            .meanings(&run[0].word)
            .filter(|_| is_compound)
            .unwrap_or_default()
            .tables;
        let is_owned = |(id, fit): &(ColumnId, Fit)| {
            *fit == Fit::Qualified && owners.contains(&(id.table, Fit::Whole))
        };
        (!meanings.tables.is_empty() || !meanings.columns.iter().any(is_owned)).then_some(meanings)
    }
}

/// Whether a run could be a name: it starts and ends with a word of its own, and crosses no comma.
fn is_phrase(run: &[Token]) -> bool {
    let is_word = |token: &Token| {
        token.word.contains(char::is_alphanumeric) && !is_glue(&token.word) && token.word != "and"
    };
    run.first().is_some_and(is_word)
        && run.last().is_some_and(is_word)
        && !run
            .iter()
            .any(|token| token.is_quoted || ",.?()".contains(&token.word))
}

impl Tag {
    pub fn word(&self) -> Option<Keyword> {
        match self.kind {
            Kind::Word(keyword) => Some(keyword),
            _ => None,
        }
    }

    pub fn is(&self, keyword: Keyword) -> bool {
        self.word() == Some(keyword)
    }

    pub fn table(&self) -> Option<TableId> {
        match self.kind {
            Kind::Table(table) => Some(table),
            _ => None,
        }
    }

    pub fn is_noun(&self) -> bool {
        matches!(self.kind, Kind::Table(_) | Kind::Column)
    }

    /// The period that it names, as a number such as 2024 may.
    pub fn period(&self) -> Option<Period> {
        match &self.kind {
            Kind::Period(period) => Some(*period),
            Kind::Number(number) if *number == self.text => Period::year(number),
            _ => None,
        }
    }

    pub fn is_plural(&self) -> bool {
        let last = self
            .text
            .rsplit([' ', '-'])
            .next()
            .unwrap_or_default()
            .to_lowercase();
        last == "people" || (last.ends_with('s') && words::singular(&last) != last)
    }

    /// Whether its glue has one of these words, which have spaces between them.
    pub fn follows(&self, words: &str) -> bool {
        self.glue.iter().any(|word| is_among(word, words))
    }

    /// Whether nothing but a possessive stands before it.
    pub fn is_adjacent(&self) -> bool {
        self.glue.iter().all(|word| is_among(word, "'s ' ’ ("))
    }

    /// Whether it says what kind of row is meant: a value, an event, or a column of yes and no.
    pub fn is_adjective(&self, schema: &Schema) -> bool {
        let is_flag = self.kind == Kind::Column
            && !self.meanings.columns.is_empty()
            && self
                .meanings
                .columns
                .iter()
                .all(|(id, _)| schema.role(*id) == Role::Flag);
        is_flag || matches!(self.kind, Kind::Value | Kind::Event)
    }

    /// Whether it can be an amount.
    pub fn may_measure(&self, schema: &Schema) -> bool {
        self.meanings
            .columns
            .iter()
            .any(|(id, _)| schema.is_measure(*id))
    }
}
