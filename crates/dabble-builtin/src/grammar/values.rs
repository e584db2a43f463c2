//! Conditions that name a stored value: "in France", "status is paid", "the West region".

use super::{Parsed, Parser};
use crate::Decline;
use crate::query::{Condition, Field, Operator, Term, Test};
use crate::schema::{ColumnId, Fit, TableId};
use crate::tags::{Kind, Tag};
use crate::vocabulary::Keyword;

impl Parser<'_> {
    /// `[table] column [is] [not] values`. A value can tell which of several columns is meant.
    pub(super) fn on_column_value(&mut self) -> Parsed<Condition> {
        let is_operand = self.is_operand();
        let is_introduced = self.follows("in from with whose of for where have has")
            || self.previous().is_some_and(|tag| tag.is(Keyword::Or));
        let owner = self.take(|tag| tag.table().filter(|_| tag.meanings.columns.is_empty()));
        let Some(tag) = self
            .next()
            .filter(|tag| tag.is_noun() && (owner.is_none() || tag.is_adjacent()) && !is_operand)
        else {
            return Ok(None);
        };
        let negated =
            self.skip(Keyword::Not) || self.skip(Keyword::Compare(Operator::NotEqual, None));
        self.skip(Keyword::Compare(Operator::Equal, None));
        // "the country of France" asks for the country, and "in the country of France" does not.
        if self.follows("in of for from") && !is_introduced {
            return Ok(None);
        }
        let found = self.values(|id| tag.meanings.has_column(id), owner)?;
        Ok(found.map(|found| Condition { negated, ..found }))
    }

    /// `[by] [named] values [[table] column]`: the value finds its column.
    pub(super) fn on_a_value(&mut self) -> Parsed<Condition> {
        let before = self
            .previous()
            .and_then(Tag::table)
            .filter(|_| self.peek().is_some_and(|tag| tag.glue.is_empty()));
        let is_author = self.skip(Keyword::By);
        let is_named = self.skip(Keyword::Named);
        let listed = self.tags[self.at..]
            .iter()
            .take_while(|tag| tag.kind == Kind::Value || tag.is(Keyword::Or))
            .count();
        let mut after = self.tags[self.at + listed..]
            .iter()
            .filter(|tag| !tag.is(Keyword::Their));
        let noun = after
            .next()
            .filter(|tag| tag.is_adjacent() || self.tags[self.at + listed].follows("as"));
        // "by Online revenue" ranks.
        if listed == 0
            || (is_author
                && noun.is_some_and(|noun| {
                    noun.may_measure(self.schema) || (noun.table().is_some() && noun.is_plural())
                }))
        {
            return Ok(None);
        }
        let owner = noun.and_then(Tag::table);
        let column = if owner.is_some() {
            after.next().filter(|tag| tag.is_adjacent())
        } else {
            noun
        };
        if let Some(column) = column.filter(|tag| tag.kind == Kind::Column)
            && let Some(found) =
                self.attempt(|parser| parser.values(|id| column.meanings.has_column(id), owner))?
        {
            self.at += self.tags[self.at..]
                .iter()
                .position(|tag| std::ptr::eq(tag, column))
                .map_or(0, |skipped| skipped + 1);
            return Ok(Some(found));
        }
        let schema = self.schema;
        let is_name = |id| schema.names_a_row(id) || schema.is_called(id, "name");
        self.values(
            |id| !is_named || is_name(id),
            before.filter(|_| !is_author).or(owner),
        )
    }

    /// `value [(or | and | versus) value]`, all in one of the `allowed` columns. `beside` is a table named right next to
    /// them.
    fn values(
        &mut self,
        allowed: impl Fn(ColumnId) -> bool,
        beside: Option<TableId>,
    ) -> Parsed<Condition> {
        let near = beside.or_else(|| self.nearest_table());
        let Some(first) = self.take(|tag| (tag.kind == Kind::Value).then_some(tag)) else {
            return Ok(None);
        };
        if first.values.is_empty() {
            return Err(Decline::because(format!(
                "no column holds the value \"{}\"",
                first.text
            )));
        }
        let mut holders: Vec<_> = first
            .values
            .iter()
            .map(|(id, _)| *id)
            .filter(|id| {
                allowed(*id) && !self.is_chance(first, *id) && !self.is_other_end(first, *id)
            })
            .collect();
        let mut tags = vec![first];
        let mut links = Vec::new();
        while let [link, value, ..] = &self.tags[self.at..]
            && let Some(link @ (Keyword::Or | Keyword::And | Keyword::Versus)) = link.word()
            && holders
                .iter()
                .any(|id| value.kind == Kind::Value && holds(value, *id))
        {
            holders.retain(|id| holds(value, *id));
            tags.push(value);
            links.push(link);
            self.at += 2;
        }
        if holders.is_empty() {
            return Ok(None);
        }
        let id = self.holder(tags[tags.len() - 1], &holders, beside, near)?;
        let is_comparison = links.contains(&Keyword::Versus)
            || (!links.is_empty() && self.tags[0].text.eq_ignore_ascii_case("compare"));
        if is_comparison {
            self.reading.groups.push(Field::Column(id));
        } else if links.last() == Some(&Keyword::And) && self.may_have_several(id, first) {
            return Err(Decline::because(format!(
                "\"{} and {}\" could mean both, or either",
                first.text, tags[1].text
            )));
        } else if links == [Keyword::And]
            && self
                .tags
                .iter()
                .find(|tag| tag.is_noun())
                .is_some_and(|first| first.may_measure(self.schema))
        {
            self.refuse_both(&self.tags[self.at - 2], |tag| {
                tag.kind == Kind::Column && tag.meanings.has_column(id) && !tag.is_plural()
            })?;
        }
        let spellings = tags
            .iter()
            .flat_map(|tag| &tag.values)
            .filter(|(holder, _)| *holder == id);
        Ok(Some(Condition::new(
            Term::of(id),
            Test::Among(spellings.map(|(_, value)| value.clone()).collect()),
        )))
    }

    /// "to Paris" is no origin, and "from Paris" no destination.
    fn is_other_end(&self, tag: &Tag, id: ColumnId) -> bool {
        let is_called = |words| self.schema.is_called(id, words);
        (tag.follows("to into") && is_called("origin source from departure"))
            || (tag.follows("from") && is_called("destination dest to arrival"))
    }

    /// Among thousands of names, an everyday word is bound to be one. It counts only where the question points that way.
    fn is_chance(&self, tag: &Tag, id: ColumnId) -> bool {
        let is_plain_word =
            tag.text.chars().all(char::is_lowercase) && tag.text.len() == tag.span.len();
        let is_near =
            |table: &TableId| *table == id.table || self.schema.joins.descends(*table, id.table);
        is_plain_word
            && self.schema.grain(id).values.is_empty()
            && !self.reading.topic.scope.iter().any(is_near)
    }

    /// Which of the columns that hold a value is meant. A name is likeliest to be of the thing that it names.
    fn holder(
        &self,
        tag: &Tag,
        holders: &[ColumnId],
        beside: Option<TableId>,
        near: Option<TableId>,
    ) -> Result<ColumnId, Decline> {
        let schema = self.schema;
        let are_names = holders.iter().all(|id| schema.is_called(*id, "name"));
        let is_label = |id: ColumnId| {
            (are_names || beside == Some(id.table)) && schema.label(id.table).contains(&id)
        };
        let candidates: Vec<_> = holders
            .iter()
            .map(|id| {
                (
                    *id,
                    if is_label(*id) {
                        Fit::Qualified
                    } else {
                        Fit::Whole
                    },
                )
            })
            .collect();
        self.choose(tag, &candidates, near, |words| {
            format!("{} ({words})", tag.text)
        })
    }

    /// No row is in two places at once, but a thing may have rows of two kinds.
    fn may_have_several(&self, id: ColumnId, value: &Tag) -> bool {
        let schema = self.schema;
        let subject = self
            .tags
            .iter()
            .find(|tag| tag.is_noun())
            .filter(|tag| tag.span.start < value.span.start);
        match subject.map(|tag| (tag, tag.table())) {
            Some((_, Some(table))) => table != id.table && !schema.joins.descends(table, id.table),
            Some((tag, None)) => {
                !tag.may_measure(schema)
                    && !tag.meanings.has_column(id)
                    && tag.is_plural()
                    && !self.tags.iter().any(|tag| {
                        tag.table() == Some(id.table) && tag.span.start < value.span.start
                    })
            }
            None => false,
        }
    }
}

fn holds(tag: &Tag, column: ColumnId) -> bool {
    tag.values.iter().any(|(id, _)| *id == column)
}
