//! Decides which column a word means. Where two fit equally, the question is declined.

use super::{Parsed, Parser};
use crate::Decline;
use crate::schema::{ColumnId, Fit, Schema, TableId};
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, Quality};

/// For a question that names no table: those that hold the most of its columns and values, and those best.
pub(super) fn holding_most(tags: &[Tag], schema: &Schema) -> Vec<TableId> {
    let score = |table: TableId| {
        let worth = |tag: &Tag| match &tag.kind {
            Kind::Column => tag
                .meanings
                .columns
                .iter()
                .filter(|(id, _)| id.table == table)
                .map(|(_, fit)| 10 - *fit as usize)
                .max(),
            Kind::Value(found) => found.iter().any(|(id, _)| id.table == table).then_some(8),
            _ => None,
        };
        tags.iter().filter_map(worth).sum::<usize>()
    };
    let best = (0..schema.tables.len()).map(score).max();
    (0..schema.tables.len())
        .filter(|table| Some(score(*table)) == best)
        .collect()
}

impl Parser<'_> {
    /// `[table] column`. An output belongs to the table named after it, anything else to the one named before.
    pub fn column(&mut self) -> Parsed<ColumnId> {
        self.attempt(|parser| {
            let owner = parser.take(|kind| {
                if let Kind::Table(table) = kind {
                    Some(*table)
                } else {
                    None
                }
            });
            let next = if owner.is_some() {
                parser.peek_adjacent()
            } else {
                parser.peek()
            };
            if next != Some(&Kind::Column) {
                return Ok(None);
            }
            let tag = &parser.tags[parser.at];
            let near = owner.or_else(|| parser.nearest_table());
            parser.at += 1;
            parser
                .choose(&tag.text, &tag.meanings.columns, near)
                .map(Some)
        })
    }

    pub(super) fn nearest_table(&self) -> Option<TableId> {
        let table = |tag: &Tag| {
            if let Kind::Table(table) = tag.kind {
                Some(table)
            } else {
                None
            }
        };
        let mut listed = self.tags[self.at..].iter().skip_while(|tag| {
            matches!(
                tag.kind,
                Kind::Column
                    | Kind::Word(
                        Keyword::And | Keyword::Aggregate(_) | Keyword::Extreme(..) | Keyword::Each
                    )
            )
        });
        let after = listed
            .next()
            .filter(|tag| tag.glue.iter().any(|word| word == "of" || word == "for"))
            .and_then(table);
        // After "and", the last table named may no longer be the one spoken of.
        let before = self.tags[..self.at]
            .iter()
            .rev()
            .take_while(|tag| tag.kind != Kind::Word(Keyword::And))
            .find_map(table);
        let subject = self
            .reading
            .outputs
            .first()
            .filter(|first| self.wants_output && !first.is_aggregate());
        after.or(subject.map(|first| first.table())).or(before)
    }

    /// The best fit in the nearest table, else in the tables named, else anywhere.
    pub(super) fn choose(
        &self,
        text: &str,
        candidates: &[(ColumnId, Fit)],
        near: Option<TableId>,
    ) -> Result<ColumnId, Decline> {
        let distance = |&(id, fit): &(ColumnId, Fit)| {
            let is_exact = fit <= Fit::Unqualified;
            let place = match (Some(id.table) == near, self.scope.contains(&id.table)) {
                (true, _) if is_exact => 0,
                (_, true) if is_exact => 1,
                (true, _) if fit == Fit::Part => 2,
                (_, true) if fit == Fit::Part => 3,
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
        match chosen[..] {
            [column] => Ok(column),
            [] => Err(Decline::because(format!(
                "it finds no column for \"{text}\""
            ))),
            _ => Err(Decline::ambiguous(
                text,
                chosen.iter().map(|id| self.schema.full_name(*id)),
            )),
        }
    }

    /// The column that an adjective such as "cheapest" speaks of, among those of the tables named.
    pub(super) fn measuring(&self, quality: Quality) -> Result<ColumnId, Decline> {
        let named = quality
            .nouns()
            .iter()
            .filter_map(|noun| self.schema.meanings(noun))
            .flat_map(|meanings| meanings.columns);
        let mut candidates: Vec<_> = named.filter(|(_, fit)| *fit < Fit::Loose).collect();
        if quality == Quality::Time {
            let all = self
                .scope
                .iter()
                .flat_map(|table| self.schema.columns(*table));
            candidates.extend(
                all.filter(|id| self.schema.is_date(*id))
                    .map(|id| (id, Fit::Whole)),
            );
            // Of several dates, a name does not tell which is meant.
            candidates.iter_mut().for_each(|(_, fit)| *fit = Fit::Whole);
            candidates.sort();
        }
        candidates.retain(|(id, _)| self.scope.contains(&id.table));
        self.choose(
            &format!("the {}", quality.nouns()[0]),
            &candidates,
            self.nearest_table(),
        )
    }

    /// The table whose rows "how many" counts, when no noun says.
    pub(super) fn subject(&self) -> Result<TableId, Decline> {
        match (&self.scope[..], self.reading.mentioned.first()) {
            (&[table], _) | (_, Some(&table)) => Ok(table),
            (several, _) => Err(Decline::ambiguous(
                "the rows",
                several
                    .iter()
                    .map(|table| self.schema.tables[*table].name.clone()),
            )),
        }
    }
}
