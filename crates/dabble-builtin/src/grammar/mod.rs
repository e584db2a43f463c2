//! The grammar. A question is a run of phrases, and each tag must belong to one:
//!
//! ```text
//! output     names of singers | average loan amount | how many [distinct] cities
//! condition  age over 30 | from France | in 2014 | without any orders | at least 3 orders
//! grouping   by region | for each customer | per month
//! ranking    with the highest price | the most orders | top 5 ... by price | the most common city
//! ordering   sorted by age | in descending order of age
//! ```

mod conditions;
mod outputs;
mod ranking;
mod scope;

use super::Decline;
use super::reading::{Reading, Term};
use super::schema::{Schema, TableId};
use super::tags::{Kind, Tag};
use super::vocabulary::{Keyword, Way, keyword};

pub(super) struct Parser<'a> {
    schema: &'a Schema,
    tags: &'a [Tag],
    at: usize,
    reading: Reading,
    /// The tables whose columns are meant before any others.
    scope: Vec<TableId>,
    /// Whether a column here would be an output.
    wants_output: bool,
    last: Phrase,
    /// The "and" or "or" since the last phrase.
    conjunction: Option<Keyword>,
    /// A "not" that waits for its condition.
    negated: bool,
    /// A "top" that waits for its "by".
    top: Option<Way>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phrase {
    None,
    Output,
    /// A table that only says whose columns are meant.
    Owner,
    Condition,
    Other,
}

/// `Ok(None)` where a rule does not apply; an `Err` declines the question.
type Parsed<T> = Result<Option<T>, Decline>;

pub(super) fn parse(tags: &[Tag], schema: &Schema) -> Result<Reading, Decline> {
    let mut parser = Parser::new(tags, schema);
    let opening = tags.first().and_then(|tag| tag.glue.first());
    if opening.is_some_and(|word| word == "who") && parser.reading.mentioned.is_empty() {
        parser.ask_who()?;
    } else if opening.is_some_and(|word| {
        "is are was were do does did has have had where when who"
            .split(' ')
            .any(|aux| aux == word)
    }) {
        return Err(Decline::because(
            "it answers questions that ask how many, what or which",
        ));
    }
    let rules = [
        Parser::link,
        Parser::ordering,
        Parser::ranking,
        Parser::grouping,
        Parser::condition,
        Parser::output,
        Parser::owner,
    ];
    while let Some(tag) = tags.get(parser.at) {
        // "which" asks only at the start of a sentence or after "and"; elsewhere it starts a clause.
        let starts_anew = parser.last == Phrase::None
            || parser.conjunction.is_some()
            || tag.glue.iter().any(|word| ".?".contains(word));
        parser.wants_output |= starts_anew
            && tag.glue.iter().any(|word| word == "which")
            && parser.reading.outputs.is_empty();
        let start = parser.at;
        let mut applied = rules.iter().map(|rule| {
            parser.at = start;
            rule(&mut parser)
        });
        applied
            .find_map(Result::transpose)
            .unwrap_or_else(|| Err(Decline::misplaced(&tag.text)))?;
    }
    parser.finish()
}

impl<'a> Parser<'a> {
    pub fn new(tags: &'a [Tag], schema: &'a Schema) -> Self {
        let mut mentioned = Vec::new();
        for tag in tags {
            if let Kind::Table(table) = tag.kind
                && !mentioned.contains(&table)
            {
                mentioned.push(table);
            }
        }
        Self {
            schema,
            tags,
            at: 0,
            scope: if mentioned.is_empty() {
                scope::holding_most(tags, schema)
            } else {
                mentioned.clone()
            },
            reading: Reading {
                mentioned,
                ..Reading::default()
            },
            wants_output: true,
            last: Phrase::None,
            conjunction: None,
            negated: false,
            top: None,
        }
    }

    /// "Who has the highest salary?" asks for the names in the one table that it speaks of.
    fn ask_who(&mut self) -> Result<(), Decline> {
        let schema = self.schema;
        match self.scope[..] {
            [table]
                if schema
                    .label(table)
                    .iter()
                    .any(|id| schema.is_called(*id, &["name"])) =>
            {
                self.reading.mentioned.push(table);
                self.reading.outputs.push(Term::Things(table));
                self.ended(Phrase::Other).map(drop)
            }
            _ => Err(Decline::because(
                "it cannot tell whom \"who\" asks for; say \"which customer\" or the like",
            )),
        }
    }

    /// The words between phrases.
    fn link(&mut self) -> Parsed<()> {
        let Some(keyword) = self.word() else {
            return Ok(None);
        };
        match keyword {
            // "the size of their dog" asks for no dog.
            Keyword::Show => {
                self.wants_output |= self.tags[self.at - 1]
                    .glue
                    .last()
                    .is_none_or(|word| word != "of")
            }
            Keyword::And => {
                self.wants_output |= matches!(self.last, Phrase::Output | Phrase::Owner);
                self.conjunction = Some(keyword);
            }
            Keyword::Or if self.last == Phrase::Condition => self.conjunction = Some(keyword),
            Keyword::Not if !self.negated => self.negated = true,
            Keyword::Distinct if self.wants_output => self.reading.distinct = true,
            Keyword::Rows if self.last != Phrase::None || self.reading.limit.is_some() => {}
            _ => return Ok(None),
        }
        Ok(Some(()))
    }

    /// A table that is no output: "of singers", or "with orders", which keeps only the rows that have some.
    fn owner(&mut self) -> Parsed<()> {
        let Some(&Kind::Table(_)) = self.next() else {
            return Ok(None);
        };
        let owns_next = self.peek_adjacent() == Some(&Kind::Column);
        if !owns_next {
            self.ended(if matches!(self.last, Phrase::Output | Phrase::Owner) {
                Phrase::Owner
            } else {
                Phrase::Other
            })?;
        }
        Ok(Some(()))
    }

    fn ended(&mut self, phrase: Phrase) -> Parsed<()> {
        if self.negated {
            return Err(Decline::misplaced("not"));
        } else if self.conjunction == Some(Keyword::Or) && phrase != Phrase::Condition {
            return Err(Decline::misplaced("or"));
        }
        self.wants_output &= self.reading.outputs.is_empty();
        (self.last, self.conjunction) = (phrase, None);
        Ok(Some(()))
    }

    fn finish(mut self) -> Result<Reading, Decline> {
        self.ended(Phrase::Other)?;
        if self.top.is_some() {
            return Err(Decline::because(
                "it needs to know by what to rank, as in \"top 5 ... by price\"",
            ));
        }
        let reading = &mut self.reading;
        match (&reading.outputs[..], reading.mentioned.first()) {
            ([], None) => {
                return Err(Decline::because(
                    "the question names no table and no column to show",
                ));
            }
            ([], Some(&table)) => reading.outputs.push(Term::Things(table)),
            _ => {}
        }
        // In "average salary by region", the column may itself be called the average salary.
        if let ([Term::Column(id)], [_, ..]) = (&reading.outputs[..], &reading.groups[..])
            && let Some(tag) = self
                .tags
                .iter()
                .find(|tag| tag.meanings.columns.iter().any(|(named, _)| named == id))
            && let [first, _, ..] = tag.text.to_lowercase().split(' ').collect::<Vec<_>>()[..]
            && let Some((Some(Keyword::Aggregate(function)), _)) = keyword(&[first])
        {
            reading.outputs = vec![Term::Aggregate(function, *id)];
        }
        // "Which country ...? List its name." shows the name once.
        let shown = reading.outputs.clone();
        let is_named = |table| {
            self.schema
                .label(table)
                .first()
                .is_some_and(|label| shown.contains(&Term::Column(*label)))
        };
        reading
            .outputs
            .retain(|term| !matches!(term, Term::Things(table) if is_named(*table)));
        Ok(self.reading)
    }

    fn peek(&self) -> Option<&'a Kind> {
        self.tags.get(self.at).map(|tag| &tag.kind)
    }

    /// The next tag, if nothing but a possessive stands before it.
    fn peek_adjacent(&self) -> Option<&'a Kind> {
        self.peek()
            .filter(|_| self.glue().iter().all(|word| word == "'s" || word == "'"))
    }

    /// The glue before the next tag.
    fn glue(&self) -> &'a [String] {
        self.tags.get(self.at).map_or(&[], |tag| &tag.glue)
    }

    fn follows(&self, words: &[&str]) -> bool {
        self.glue()
            .iter()
            .any(|word| words.contains(&word.as_str()))
    }

    fn next(&mut self) -> Option<&'a Kind> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn word(&mut self) -> Option<Keyword> {
        self.take(|kind| {
            if let Kind::Word(keyword) = kind {
                Some(*keyword)
            } else {
                None
            }
        })
    }

    fn skip(&mut self, keyword: Keyword) -> bool {
        self.take(|kind| (*kind == Kind::Word(keyword)).then_some(()))
            .is_some()
    }

    fn number(&mut self) -> Option<&'a str> {
        self.take(|kind| {
            if let Kind::Number(number) = kind {
                Some(number.as_str())
            } else {
                None
            }
        })
    }

    /// Moves past the next tag if `read` makes something of it.
    fn take<T>(&mut self, read: impl FnOnce(&'a Kind) -> Option<T>) -> Option<T> {
        self.peek().and_then(read).inspect(|_| self.at += 1)
    }

    /// Runs a rule, and goes back if it does not apply.
    fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let start = self.at;
        rule(self).inspect(|parsed| self.at = if parsed.is_some() { self.at } else { start })
    }
}
