//! What a question wants shown, and what it wants it for each of.

use super::{Parsed, Parser, Phrase};
use crate::Decline;
use crate::reading::Term;
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, Quality, Way};

impl Parser<'_> {
    pub(super) fn output(&mut self) -> Parsed<()> {
        let asks_anew =
            self.tags[self.at].text.eq_ignore_ascii_case("how many") || self.follows(&["with"]);
        let terms = match self.count()? {
            Some(count) if self.wants_output || asks_anew => vec![count],
            None if self.wants_output => match self.aggregates()? {
                Some(aggregates) => aggregates,
                None => Vec::from_iter(self.plain_output()?),
            },
            _ => Vec::new(),
        };
        if terms.is_empty() {
            return Ok(None);
        }
        for term in terms {
            if !self.reading.outputs.contains(&term) {
                self.reading.outputs.push(term);
            }
        }
        self.ended(Phrase::Output)
    }

    fn plain_output(&mut self) -> Parsed<Term> {
        if self.skip(Keyword::Everything) || self.skip(Keyword::Rows) {
            return Ok(Some(Term::Everything(self.subject()?)));
        }
        // "names" of people who have a first and a last one.
        if self.tags[self.at].text.to_lowercase().trim_end_matches('s') == "name"
            && let Some(table) = self
                .nearest_table()
                .filter(|table| self.schema.label(*table).len() > 1)
        {
            self.at += 1;
            return Ok(Some(Term::Things(table)));
        }
        let is_bare = self.glue().is_empty();
        let term = self.attribute()?;
        // "the average price and weight" asks for two averages.
        Ok(match (self.reading.outputs.last(), term) {
            (Some(&Term::Aggregate(function, _)), Some(Term::Column(id)))
                if is_bare
                    && self.last == Phrase::Output
                    && self.schema.is_measure(id)
                    && !self.schema.is_called(id, &["year"]) =>
            {
                Some(Term::Aggregate(function, id))
            }
            _ => term,
        })
    }

    /// A column, a part of a date, or a table's rows.
    pub fn attribute(&mut self) -> Parsed<Term> {
        if let Some(id) = self.column()? {
            let is_part = |kind: &Kind| {
                if let Kind::Word(Keyword::DatePart(part)) = kind {
                    Some(*part)
                } else {
                    None
                }
            };
            let part = (self.schema.is_date(id) && self.peek_adjacent().is_some())
                .then(|| self.take(is_part))
                .flatten();
            return Ok(Some(
                part.map_or(Term::Column(id), |part| Term::Part(part, id)),
            ));
        }
        self.attempt(|parser| match parser.next() {
            Some(Kind::Table(table)) => Ok(Some(Term::Things(*table))),
            Some(Kind::Word(Keyword::DatePart(part))) => {
                let named = parser.attempt(|parser| {
                    Ok(parser.column()?.filter(|id| parser.schema.is_date(*id)))
                })?;
                Ok(Some(Term::Part(
                    part,
                    named.map_or_else(|| parser.measuring(Quality::Time), Ok)?,
                )))
            }
            _ => Ok(None),
        })
    }

    /// `how many [distinct] (table | column | rows)`. Values before the noun, as in "how many gold cards", are left for
    /// later.
    pub(super) fn count(&mut self) -> Parsed<Term> {
        self.attempt(|parser| {
            if !parser.skip(Keyword::Count) {
                return Ok(None);
            }
            let is_distinct = parser.skip(Keyword::Distinct);
            // In "remote employees" the column only describes what is counted.
            if let [
                Tag {
                    kind: Kind::Column, ..
                },
                Tag {
                    kind: Kind::Table(table),
                    glue,
                    ..
                },
                ..,
            ] = &parser.tags[parser.at..]
                && glue.is_empty()
                && !parser.tags[parser.at].text.ends_with('s')
            {
                return Ok(Some(Term::Count(*table)));
            }
            let modifiers = parser.tags[parser.at..]
                .iter()
                .take_while(|tag| matches!(tag.kind, Kind::Value(_) | Kind::Number(_)))
                .count();
            match parser.tags.get(parser.at + modifiers) {
                Some(noun)
                    if modifiers > 0
                        && noun.glue.is_empty()
                        && let Kind::Table(table) = noun.kind =>
                {
                    return Ok(Some(Term::Count(table)));
                }
                _ if modifiers > 0 => return Ok(None),
                _ => {}
            }
            if parser.skip(Keyword::Rows) {
                return Ok(Some(Term::Count(parser.subject()?)));
            }
            if parser.peek_adjacent().is_none() && !parser.follows(&["the", "all"])
                || matches!(parser.peek(), Some(Kind::Word(_)))
            {
                return parser.counted_before();
            }
            match parser.attribute()? {
                Some(Term::Things(table)) => Ok(Some(parser.count_of_things(table, is_distinct))),
                // So it does in "how many users churned".
                Some(Term::Column(id))
                    if !is_distinct
                        && (parser.schema.is_flag(id)
                            || parser.tags[parser.at - 1].text.ends_with("ed")) =>
                {
                    parser.at -= 1;
                    Ok(Some(Term::Count(id.table)))
                }
                Some(Term::Column(id)) if is_distinct || !parser.schema.is_measure(id) => {
                    Ok(Some(Term::CountDistinct(id)))
                }
                Some(Term::Column(id)) => Err(Decline::because(format!(
                    "\"how many\" of {} could be its total, or the number of its distinct values",
                    parser.schema.full_name(id)
                ))),
                _ => Ok(None),
            }
        })
    }

    /// Rows that have no key may repeat, so distinct ones are told apart by their names.
    fn count_of_things(&self, table: usize, is_distinct: bool) -> Term {
        match self.schema.label(table)[..] {
            [label] if is_distinct && self.schema.key(table).is_none() => {
                Term::CountDistinct(label)
            }
            _ => Term::Count(table),
        }
    }

    /// A bare "how many" or "the count" speaks of what was counted before.
    fn counted_before(&self) -> Parsed<Term> {
        let earlier = self
            .reading
            .outputs
            .iter()
            .copied()
            .chain(self.reading.rank.map(|rank| rank.term));
        let counted = earlier.chain(
            self.reading
                .related
                .iter()
                .map(|related| Term::Count(related.table)),
        );
        let only = (self.scope.len() == 1).then(|| Term::Count(self.scope[0]));
        Ok(counted
            .into_iter()
            .find(|term| matches!(term, Term::Count(_) | Term::CountDistinct(_)))
            .or(only))
    }

    /// `average [, minimum and maximum] column`.
    fn aggregates(&mut self) -> Parsed<Vec<Term>> {
        self.attempt(|parser| {
            let mut functions = Vec::from_iter(parser.function());
            while !functions.is_empty()
                && let Some(next) = parser.attempt(|parser| {
                    Ok(parser
                        .skip(Keyword::And)
                        .then(|| parser.function())
                        .flatten())
                })?
            {
                functions.push(next);
            }
            let column = if functions.is_empty() {
                None
            } else {
                parser.column()?
            };
            Ok(column.map(|id| {
                functions
                    .iter()
                    .map(|function| Term::Aggregate(function, id))
                    .collect()
            }))
        })
    }

    pub(super) fn function(&mut self) -> Option<&'static str> {
        self.take(|kind| match kind {
            Kind::Word(Keyword::Aggregate(function)) => Some(*function),
            Kind::Word(Keyword::Extreme(way, None | Some(Quality::Time | Quality::Length))) => {
                Some(if *way == Way::Down { "max" } else { "min" })
            }
            _ => None,
        })
    }

    /// What rows can be compared, ranked or sorted by: a count, an aggregate or a column.
    pub fn measure(&mut self) -> Parsed<Term> {
        if let Some(count) = self.count()? {
            return Ok(Some(count));
        }
        self.attempt(|parser| {
            let function = parser.function();
            Ok(parser.column()?.map(|id| {
                function.map_or(Term::Column(id), |function| Term::Aggregate(function, id))
            }))
        })
    }

    /// `(by | each) attribute [and attribute]`.
    pub(super) fn grouping(&mut self) -> Parsed<()> {
        let Some(keyword @ (Keyword::By | Keyword::Each)) = self.word() else {
            return Ok(None);
        };
        // "albums by Queen", "songs by singers over 30": here "by" only links.
        let is_plural = self
            .tags
            .get(self.at)
            .is_some_and(|tag| tag.text.ends_with('s'))
            && self.at + 1 < self.tags.len();
        let names_value = self.tags[self.at..].iter().take(2).any(|tag| {
            matches!(tag.kind, Kind::Value(_)) && tag.glue.iter().all(|word| word == "the")
        });
        let names_things = matches!(self.peek(), Some(Kind::Table(_)))
            && (is_plural || self.follows(&["the", "a", "an"]));
        let names_one = self.follows(&["the"])
            && self.tags.get(self.at + 1).is_some_and(|next| {
                next.glue
                    .first()
                    .is_some_and(|word| ["with", "whose", "that"].contains(&word.as_str()))
            });
        let goes_on = matches!(
            self.peek(),
            Some(Kind::Word(
                Keyword::Each | Keyword::Compare(..) | Keyword::Extreme(_, Some(_))
            ))
        );
        if keyword == Keyword::By && (names_value || names_things || goes_on || names_one) {
            return Ok(Some(()));
        }
        // "List each owner's name" asks for the names.
        if self.at > 1
            && self.tags[self.at - 2].kind == Kind::Word(Keyword::Show)
            && self.reading.outputs.is_empty()
        {
            return Ok(Some(()));
        }
        self.skip(Keyword::Distinct);
        let Some(term) = self.attribute()? else {
            return Ok(None);
        };
        self.reading.groups.push(term);
        let is_first = self.reading.outputs.is_empty();
        while !is_first && let Some(term) = self.attempt(|parser| parser.further_group())? {
            self.reading.groups.push(term);
        }
        self.ended(Phrase::Other)
    }

    fn further_group(&mut self) -> Parsed<Term> {
        if !self.skip(Keyword::And) || !self.glue().is_empty() {
            return Ok(None);
        }
        self.skip(Keyword::By);
        let term = self.attribute()?;
        let starts_condition = matches!(
            self.peek_adjacent(),
            Some(Kind::Word(Keyword::Compare(..)) | Kind::Value(_) | Kind::Number(_))
        );
        Ok(term.filter(|_| !starts_condition))
    }
}
