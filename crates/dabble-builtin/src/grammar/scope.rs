//! Decides which column a word means. Where two fit equally, the question is ambiguous.

use super::{Parsed, Parser};
use crate::Decline;
use crate::decline::Cause;
use crate::query::Function;
use crate::reading::Topic;
use crate::schema::{ColumnId, Fit, Schema, TableId};
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, Quality};

pub(super) fn topic(tags: &[Tag], schema: &Schema, earlier: Option<&Topic>) -> Topic {
    let mut topic = earlier.cloned().unwrap_or_default();
    let add = |tables: &mut Vec<TableId>, table| {
        tables.extend((!tables.contains(&table)).then_some(table))
    };
    for (at, tag) in tags.iter().enumerate() {
        let Some(table) = tag.table() else { continue };
        add(&mut topic.mentioned, table);
        if !tags
            .get(at + 1)
            .is_some_and(|next| next.kind == Kind::Column && next.is_adjacent())
        {
            add(&mut topic.nouns, table);
        }
    }
    if earlier.is_none() {
        topic.scope = if topic.mentioned.is_empty() {
            holding_most(tags, schema)
        } else {
            topic.mentioned.clone()
        };
    }
    for tag in tags {
        match tag.kind {
            Kind::Column => {
                let measures: Vec<_> = tag
                    .meanings
                    .columns
                    .iter()
                    .copied()
                    .filter(|(id, _)| schema.is_measure(*id))
                    .collect();
                for id in nearest(&measures, None, &topic.scope) {
                    add(&mut topic.measured, id.table);
                }
            }
            Kind::Value => tag
                .values
                .iter()
                .for_each(|(id, _)| add(&mut topic.filtered, id.table)),
            Kind::Event => {
                let events: Vec<_> = tag
                    .meanings
                    .events
                    .iter()
                    .map(|id| (*id, Fit::Whole))
                    .collect();
                if let [id] = nearest(&events, None, &topic.scope)[..] {
                    topic.time = Some(id);
                }
            }
            _ => {}
        }
    }
    let mut years = tags
        .iter()
        .filter_map(Tag::period)
        .filter(|period| !period.lacks_year);
    topic.year = years
        .next_back()
        .map(|period| period.first_year())
        .or(topic.year);
    topic
}

/// For a question that names no table: those that hold the most of its columns and values, and those best.
fn holding_most(tags: &[Tag], schema: &Schema) -> Vec<TableId> {
    let score = |table: TableId| {
        let worth = |tag: &Tag| match &tag.kind {
            Kind::Column => tag
                .meanings
                .columns
                .iter()
                .filter(|(id, _)| id.table == table)
                .map(|(_, fit)| 10 - *fit as usize)
                .max(),
            Kind::Value => tag
                .values
                .iter()
                .any(|(id, _)| id.table == table)
                .then_some(8),
            Kind::Event => tag
                .meanings
                .events
                .iter()
                .any(|id| id.table == table)
                .then_some(8),
            _ => None,
        };
        tags.iter().filter_map(worth).sum::<usize>()
    };
    let best = (0..schema.tables.len()).map(score).max();
    (0..schema.tables.len())
        .filter(|table| Some(score(*table)) == best)
        .collect()
}

/// The best fits in the `near` table, else in those of the `scope`, else anywhere.
fn nearest(
    candidates: &[(ColumnId, Fit)],
    near: Option<TableId>,
    scope: &[TableId],
) -> Vec<ColumnId> {
    let distance = |&(id, fit): &(ColumnId, Fit)| {
        let is_exact = fit <= Fit::Unqualified;
        let place = match (Some(id.table) == near, scope.contains(&id.table)) {
            (true, _) if is_exact => 0,
            (_, true) if is_exact => 1,
            (true, _) if fit < Fit::Loose => 2,
            (_, true) if fit < Fit::Loose => 3,
            _ if is_exact => 4,
            (true, _) | (_, true) => 5,
            _ => 6,
        };
        (place, fit)
    };
    let best = candidates.iter().map(distance).min();
    let mut chosen: Vec<_> = candidates
        .iter()
        .filter(|candidate| Some(distance(candidate)) == best)
        .map(|(id, _)| *id)
        .collect();
    chosen.dedup();
    chosen
}

impl Parser<'_> {
    /// `[table] column`. An output belongs to the table named after it, anything else to the one named before.
    pub(super) fn column(&mut self) -> Parsed<ColumnId> {
        self.column_where(|_| true)
    }

    /// The same, of the word's meanings that `fits`.
    pub(super) fn column_where(&mut self, fits: impl Fn(ColumnId) -> bool) -> Parsed<ColumnId> {
        self.attempt(|parser| {
            let start = parser.peek().map_or(0, |tag| tag.span.start);
            let owner = parser.take(Tag::table);
            let near = owner.or_else(|| parser.nearest_table());
            let Some(tag) = parser.take(|tag| {
                Some(tag).filter(|tag| {
                    tag.kind == Kind::Column && (owner.is_none() || tag.is_adjacent())
                })
            }) else {
                return Ok(None);
            };
            let candidates: Vec<_> = tag
                .meanings
                .columns
                .iter()
                .copied()
                .filter(|(id, _)| fits(*id))
                .collect();
            if candidates.is_empty() {
                return Ok(None);
            }
            let id = parser.choose(tag, &candidates, near, str::to_owned)?;
            parser.reading.spans.push((id, start..tag.span.end));
            Ok(Some(id))
        })
    }

    /// Whether `[total] [table] amount` stands at this place.
    pub(super) fn is_amount_at(&self, at: usize) -> bool {
        let mut run = self.tags[at..].iter().take_while(|tag| tag.is_adjacent());
        let head =
            run.find(|tag| tag.table().is_none() && !tag.is(Keyword::Aggregate(Function::Sum)));
        head.is_some_and(|tag| tag.kind == Kind::Column && tag.may_measure(self.schema))
    }

    pub(super) fn nearest_table(&self) -> Option<TableId> {
        let is_listed = |tag: &&Tag| {
            tag.kind == Kind::Column
                || matches!(
                    tag.word(),
                    Some(
                        Keyword::And | Keyword::Aggregate(_) | Keyword::Extreme(..) | Keyword::Each
                    )
                )
        };
        let after = self.tags[self.at..].iter().find(|tag| !is_listed(tag));
        let after = after
            .filter(|tag| tag.follows("of for"))
            .and_then(Tag::table);
        // After "and", the last table named may no longer be the one spoken of.
        let before = self.tags[..self.at]
            .iter()
            .rev()
            .take_while(|tag| !tag.is(Keyword::And))
            .find_map(Tag::table);
        let subject = self
            .reading
            .outputs
            .first()
            .filter(|first| self.wants_output && first.field().is_some());
        after.or(subject.map(|first| first.table())).or(before)
    }

    /// `wording` makes a column's name into the words that would stand for `tag`, and mean only that column.
    pub(super) fn choose(
        &self,
        tag: &Tag,
        candidates: &[(ColumnId, Fit)],
        near: Option<TableId>,
        wording: impl Fn(&str) -> String,
    ) -> Result<ColumnId, Decline> {
        match nearest(candidates, near, &self.reading.topic.scope)[..] {
            [column] => Ok(column),
            [] => Err(Decline::because(format!(
                "it finds no column for \"{}\"",
                tag.text
            ))),
            ref several => Err(self.ambiguous(tag, several, wording)),
        }
    }

    pub(super) fn ambiguous(
        &self,
        tag: &Tag,
        columns: &[ColumnId],
        wording: impl Fn(&str) -> String,
    ) -> Decline {
        let schema = self.schema;
        let is_one_table = columns.iter().all(|id| id.table == columns[0].table);
        let words = |id| {
            if is_one_table {
                schema.wording(id)
            } else {
                schema.qualified_words(id)
            }
        };
        Decline::ambiguous(
            &tag.text,
            tag.span.clone(),
            columns
                .iter()
                .map(|id| (schema.full_name(*id), wording(&words(*id)))),
        )
    }

    /// The column that an adjective such as "cheapest" speaks of, among those of the tables named.
    pub(super) fn measuring(&self, quality: Quality, tag: &Tag) -> Result<ColumnId, Decline> {
        if quality == Quality::Time {
            return self.time(tag, false);
        }
        let schema = self.schema;
        let scope = &self.reading.topic.scope;
        let fitting = |noun: &&str| {
            let mut columns = schema.meanings(noun)?.columns;
            columns.retain(|(id, fit)| *fit < Fit::Synonym && scope.contains(&id.table));
            Some(columns).filter(|columns| !columns.is_empty())
        };
        let candidates = quality.nouns().iter().find_map(fitting).unwrap_or_default();
        match nearest(&candidates, self.nearest_table(), scope)[..] {
            [column] => Ok(column),
            [] => Err(Decline::because(format!(
                "it finds no {} for \"{}\"",
                quality.nouns()[0],
                tag.text
            ))),
            ref several => Err(Decline::could_mean(
                &tag.text,
                several.iter().map(|id| schema.full_name(*id)),
            )),
        }
    }

    /// The table whose rows are meant, when no noun says.
    pub(super) fn subject(&self) -> Result<TableId, Decline> {
        let topic = &self.reading.topic;
        match (&topic.scope[..], topic.mentioned.first()) {
            (&[table], _) | (_, Some(&table)) => Ok(table),
            _ => Err(Decline::of(
                Cause::NoSubject,
                "it cannot tell which table's rows are meant",
            )),
        }
    }
}
