//! The grammar. Conditions may stand anywhere in a question, so a first pass takes them out:
//!
//! ```text
//! condition  age over 30 | from France | in Q1 2024 | refunded | without any orders | at least 3 orders
//! ```
//!
//! Each tag that is left must then belong to one of these phrases:
//!
//! ```text
//! output     names of singers | average loan amount | how many [distinct] cities | orders per customer on average
//! grouping   by region | for each customer | monthly
//! contrast   share of | refund rate | growth
//! ranking    with the highest price | the most orders | top 5 ... by price | the most common city
//! ordering   sorted by age | in descending order of age
//! ```

mod comparisons;
mod conditions;
mod measures;
mod outputs;
mod ranking;
mod scope;
mod shares;
mod times;
mod values;

pub(crate) use times::main_time;

use crate::Decline;
use crate::decline::Cause;
use crate::query::{Field, Term, Way};
use crate::reading::{Contrast, Reading, Topic};
use crate::schema::Schema;
use crate::tags::{Kind, Tag};
use crate::vocabulary::Keyword;
use crate::words::is_among;

struct Parser<'a> {
    schema: &'a Schema,
    tags: &'a [Tag],
    at: usize,
    reading: Reading,
    /// Whether a column here would be an output.
    wants_output: bool,
    last: Phrase,
    /// A "top" that waits for its "by", and where it stands.
    top: Option<(Way, &'a Tag)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phrase {
    None,
    /// An output, or a table that says whose it is.
    Output,
    And,
    Other,
}

/// `Ok(None)` where a rule does not apply; an `Err` declines the question.
type Parsed<T> = Result<Option<T>, Decline>;

/// A follow-up has the topic of the question before it, and need not ask for anything itself.
pub(crate) fn parse(
    tags: &[Tag],
    schema: &Schema,
    earlier: Option<&Topic>,
) -> Result<Reading, Decline> {
    parse_on(
        scope::topic(tags, schema, earlier),
        tags,
        schema,
        earlier.is_some(),
    )
}

/// Whoever asks why something dropped in June means the last June that the data has.
pub(crate) fn parse_as_latest(tags: &[Tag], schema: &Schema) -> Result<Reading, Decline> {
    parse_on(
        Topic {
            means_latest: true,
            ..scope::topic(tags, schema, None)
        },
        tags,
        schema,
        false,
    )
}

fn parse_on(
    topic: Topic,
    tags: &[Tag],
    schema: &Schema,
    is_follow_up: bool,
) -> Result<Reading, Decline> {
    let opening = tags
        .first()
        .and_then(|tag| tag.glue.first())
        .map_or("", String::as_str);
    if is_among(opening, "is are was were do does did has have had where") {
        return Err(Decline::because(
            "it answers questions that ask how many, what or which",
        ));
    }
    let is_request = |tag: &&Tag| matches!(tag.word(), Some(Keyword::Show | Keyword::List));
    let asks_who = tags
        .iter()
        .find(|tag| !is_request(tag))
        .is_some_and(|tag| tag.follows("who"));
    let opening = if asks_who { "who" } else { opening };
    let reading = Reading {
        topic,
        ..Reading::default()
    };
    let mut first = Parser::new(tags, schema, reading);
    let rest = first.take_conditions()?;
    let mut parser = Parser::new(&rest, schema, first.reading);
    parser.wants_output = opening != "who" || rest.iter().any(|tag| tag.follows("are is 's"));
    parser.phrases()?;
    if !is_follow_up {
        parser.default_output(opening)?;
    }
    parser.rank_by_default(is_follow_up)?;
    Ok(parser.reading)
}

impl<'a> Parser<'a> {
    fn new(tags: &'a [Tag], schema: &'a Schema, reading: Reading) -> Self {
        Self {
            schema,
            tags,
            at: 0,
            reading,
            wants_output: true,
            last: Phrase::None,
            top: None,
        }
    }

    fn phrases(&mut self) -> Result<(), Decline> {
        let rules = [
            Self::ordering,
            Self::ranking,
            Self::grouping,
            Self::link,
            Self::output,
            Self::owner,
        ];
        while let Some(tag) = self.tags.get(self.at) {
            // "which" asks only at the start of a sentence or after "and"; elsewhere it starts a clause.
            let starts_anew = matches!(self.last, Phrase::None | Phrase::And) || tag.follows(". ?");
            self.wants_output |=
                starts_anew && tag.follows("which") && self.reading.outputs.is_empty();
            let applied = rules
                .into_iter()
                .find_map(|rule| self.attempt(rule).transpose());
            applied.unwrap_or_else(|| Err(Decline::misplaced(&tag.text)))?;
        }
        Ok(())
    }

    /// The words between phrases, and those that colour the whole question.
    fn link(&mut self) -> Parsed<()> {
        let Some(tag) = self.next() else {
            return Ok(None);
        };
        let is_before_amount = self.is_amount_at(self.at);
        let reading = &mut self.reading;
        match tag.kind {
            Kind::Condition => {}
            Kind::Word(Keyword::Show) => self.wants_output = true,
            // "the size of their dog" asks for no dog.
            Kind::Word(Keyword::Their) => {
                self.wants_output |= !tag.follows("of on for in to from at")
            }
            Kind::Word(Keyword::List) => (reading.lists, self.wants_output) = (true, true),
            Kind::Word(Keyword::Versus) if self.last == Phrase::Output && is_before_amount => {
                self.wants_output = true
            }
            Kind::Word(Keyword::And) => {
                self.wants_output |= self.last == Phrase::Output;
                self.last = Phrase::And;
            }
            Kind::Word(Keyword::Includes | Keyword::Holds("contains")) => reading.includes = true,
            Kind::Word(Keyword::Distinct) if self.wants_output => reading.distinct = true,
            Kind::Word(Keyword::Rows) if self.last != Phrase::None || reading.limit.is_some() => {}
            Kind::Word(Keyword::Share) => _ = reading.contrast.get_or_insert(Contrast::Share),
            Kind::Word(Keyword::Rate)
                if reading.conditions.iter().any(|condition| condition.is_part) =>
            {
                reading.contrast = Some(Contrast::Share);
                // "the refund rate of gold customers" is a share of their orders, not of them.
                self.wants_output = false;
            }
            Kind::Word(Keyword::Growth(lag) | Keyword::Previous(lag)) => {
                let said = reading.contrast.and_then(|contrast| {
                    if let Contrast::Growth(lag) = contrast {
                        lag
                    } else {
                        None
                    }
                });
                reading.contrast = Some(Contrast::Growth(lag.or(said)));
            }
            // "2025 against the year before"
            Kind::Word(Keyword::Versus | Keyword::Compare(_, None))
                if matches!(
                    self.tags.get(self.at).and_then(Tag::word),
                    Some(Keyword::Previous(_))
                ) => {}
            _ => return Ok(None),
        }
        Ok(Some(()))
    }

    /// A table that is no output: "of singers", or "with orders", which keeps only the rows that have some.
    fn owner(&mut self) -> Parsed<()> {
        if self.take(Tag::table).is_none() {
            return Ok(None);
        } else if self.peek_adjacent() == Some(&Kind::Column) {
            return Ok(Some(()));
        }
        self.ended(if self.last == Phrase::Output {
            Phrase::Output
        } else {
            Phrase::Other
        })
    }

    fn ended(&mut self, phrase: Phrase) -> Parsed<()> {
        self.wants_output &= self.reading.outputs.is_empty();
        self.last = phrase;
        Ok(Some(()))
    }

    /// What a question asks for where it names nothing to show, or only "who" or "when".
    fn default_output(&mut self, opening: &str) -> Result<(), Decline> {
        let schema = self.schema;
        let shows_field = self.reading.outputs.iter().any(|term| {
            term.column().is_none_or(|id| !schema.is_measure(id)) && term.field().is_some()
        });
        let output = match opening {
            "when" => {
                let time = self.time(&self.tags[0], true)?;
                self.reading
                    .outputs
                    .retain(|term| !matches!(term, Term::Field(Field::Things(_))));
                Field::Column(time)
            }
            "who" if !shows_field => {
                let is_named = |table: &usize| {
                    schema
                        .label(*table)
                        .iter()
                        .any(|id| schema.is_called(*id, "name"))
                };
                let table = self.subject().ok().filter(is_named);
                let table = table.ok_or_else(|| {
                    Decline::because(
                        "it cannot tell whom \"who\" asks for; say \"which customer\" or the like",
                    )
                })?;
                self.reading.topic.mentioned.push(table);
                self.reading.topic.nouns.push(table);
                Field::Things(table)
            }
            _ if !self.reading.outputs.is_empty() => return Ok(()),
            _ => {
                let part = self
                    .reading
                    .conditions
                    .iter()
                    .find(|condition| condition.is_part);
                let table = part.map(|part| part.term.table()).or(self
                    .reading
                    .topic
                    .nouns
                    .first()
                    .copied());
                Field::Things(table.ok_or_else(|| {
                    Decline::of(
                        Cause::NoSubject,
                        "the question names no table and no column to show",
                    )
                })?)
            }
        };
        self.reading.outputs.insert(0, Term::Field(output));
        Ok(())
    }

    fn peek(&self) -> Option<&'a Tag> {
        self.tags.get(self.at)
    }

    /// The next tag's kind, if nothing but a possessive stands before it.
    fn peek_adjacent(&self) -> Option<&'a Kind> {
        self.peek()
            .filter(|tag| tag.is_adjacent())
            .map(|tag| &tag.kind)
    }

    /// The tag that was last moved past.
    fn previous(&self) -> Option<&'a Tag> {
        self.tags.get(self.at.checked_sub(1)?)
    }

    /// Whether the glue before the next tag has one of these words.
    fn follows(&self, words: &str) -> bool {
        self.peek().is_some_and(|tag| tag.follows(words))
    }

    fn next(&mut self) -> Option<&'a Tag> {
        self.take(Some)
    }

    fn skip(&mut self, keyword: Keyword) -> bool {
        self.take(|tag| tag.is(keyword).then_some(())).is_some()
    }

    /// Moves past the next tag if `read` makes something of it.
    fn take<T>(&mut self, read: impl FnOnce(&'a Tag) -> Option<T>) -> Option<T> {
        self.peek().and_then(read).inspect(|_| self.at += 1)
    }

    /// Runs a rule, and goes back to the same tag if it does not apply. What it added to the reading stays.
    fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let start = self.at;
        rule(self).inspect(|parsed| self.at = if parsed.is_some() { self.at } else { start })
    }
}
