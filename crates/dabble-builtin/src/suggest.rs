//! What to offer with a decline: the nearest names, and close questions that the planner has checked it can answer.

use std::collections::BTreeSet;
use std::ops::Range;

use dabble_catalog::Role;
use dabble_core::text::nearest;

use crate::decline::{Cause, Stop};
use crate::planner::{Planner, replaced};
use crate::schema::{Schema, TableId};
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, is_glue};
use crate::words::{is_among, tokens};
use crate::{Decline, examples};

const MAX_SUGGESTIONS: usize = 3;
/// Each try runs a query.
const MAX_TRIES: usize = 10;

pub(crate) fn with_suggestions(
    mut decline: Decline,
    question: &str,
    planner: &Planner<'_>,
) -> Result<Decline, Stop> {
    let schema = planner.schema;
    let tags = match planner.unsettled_tags(question) {
        Err(Stop::Decline(_)) => Vec::new(),
        tags => tags?,
    };
    let tables = tables_of(&tags, schema);
    let mut candidates = std::mem::take(&mut decline.suggestions);
    let has_rivals = !candidates.is_empty();
    if let Cause::Unknown(spans) = &decline.cause {
        let span = first_run(question, spans);
        let near = nearest_names(&question[span.clone()], schema);
        if !near.is_empty() {
            decline.reason += &format!(
                "; the nearest {} {}",
                if near.len() == 1 {
                    "name is"
                } else {
                    "names are"
                },
                near.join(", ")
            );
        }
        let words = near
            .into_iter()
            .chain(stand_ins(&span, &tags, &tables, schema));
        candidates.extend(
            words
                .map(|words| replaced(question, &span, &words))
                .take(MAX_TRIES / 2),
        );
        candidates.push(without(question, spans));
    }
    if !has_rivals {
        candidates.extend(
            tables
                .iter()
                .take(2)
                .flat_map(|table| examples::about(schema, *table)),
        );
    }
    // With every word left out, it would pass for a follow-up that changes nothing.
    candidates.retain(|candidate| candidate.contains(char::is_alphanumeric));
    for candidate in candidates.into_iter().take(MAX_TRIES) {
        if decline.suggestions.len() < MAX_SUGGESTIONS
            && !decline.suggestions.contains(&candidate)
            && planner.can_answer(&candidate)?
        {
            decline.suggestions.push(candidate);
        }
    }
    Ok(decline)
}

/// The first unknown word, with those right after it.
fn first_run(question: &str, spans: &[Range<usize>]) -> Range<usize> {
    let adjacent = spans
        .windows(2)
        .take_while(|pair| question[pair[0].end..pair[1].start].trim().is_empty())
        .count();
    spans[0].start..spans[adjacent].end
}

/// The question with its unknown words left out, and the words that lead up to each.
fn without(question: &str, spans: &[Range<usize>]) -> String {
    let mut rest = question.to_owned();
    for span in spans.iter().rev() {
        let before = tokens(&question[..span.start]);
        let leading = before
            .iter()
            .rev()
            .take_while(|token| is_glue(&token.word) || is_among(&token.word, "by per and"));
        let start = leading.last().map_or(span.start, |token| token.span.start);
        rest.replace_range(start..span.end, &" ".repeat(span.end - start));
    }
    replaced(&rest, &(0..0), "")
}

/// The tables that the known words touch, or else all.
fn tables_of(tags: &[Tag], schema: &Schema) -> Vec<TableId> {
    let named = tags
        .iter()
        .flat_map(|tag| tag.meanings.tables.iter().min_by_key(|(_, fit)| *fit))
        .map(|(table, _)| *table);
    let holding = tags
        .iter()
        .flat_map(|tag| tag.meanings.columns.iter().min_by_key(|(_, fit)| *fit))
        .map(|(id, _)| id.table);
    let mut tables: Vec<_> = named
        .chain(holding)
        .flat_map(|table| [Some(table), schema.host(table)])
        .flatten()
        .collect();
    let mut seen = BTreeSet::new();
    tables.retain(|table| seen.insert(*table));
    if tables.is_empty() {
        examples::richest_tables(schema)
    } else {
        tables
    }
}

fn nearest_names(words: &str, schema: &Schema) -> Vec<String> {
    let tables = (0..schema.tables.len()).map(|table| schema.nouns(table));
    let columns = schema
        .every_column()
        .filter(|id| schema.formula(*id).is_none())
        .map(|id| schema.words(id));
    let names: Vec<_> = tables
        .chain(columns)
        .chain(schema.category_values().map(|(_, value)| value.to_owned()))
        .collect();
    let mut near = nearest(words, names.iter().map(String::as_str), MAX_SUGGESTIONS);
    // Half of a short word's letters agree with many others by chance.
    near.retain(|name| {
        let [name, words] = [*name, words].map(str::to_lowercase);
        name.starts_with(&words)
            || name.contains(&format!(" {words}"))
            || words.contains(&name)
            || name
                .chars()
                .zip(words.chars())
                .take_while(|(a, b)| a == b)
                .count()
                >= 4
    });
    near.into_iter().map(str::to_owned).collect()
}

/// Known words that can play the part of the unknown ones: a state for a verb, a category after "by", or else an amount.
fn stand_ins(
    span: &Range<usize>,
    tags: &[Tag],
    tables: &[TableId],
    schema: &Schema,
) -> Vec<String> {
    let Some(at) = tags.iter().position(|tag| tag.span.start == span.start) else {
        return Vec::new();
    };
    let before = at.checked_sub(1).and_then(|before| tags[before].word());
    let below = (0..schema.tables.len()).filter(|table| {
        tables
            .iter()
            .any(|named| schema.joins.descends(*table, *named))
    });
    let below = below.filter(|table| !tables.contains(table));
    let columns: Vec<_> = tables
        .iter()
        .copied()
        .chain(below.filter(|_| !tags[at].follows("which")))
        .flat_map(|table| schema.columns(table))
        .collect();
    if tags[at].text.ends_with("ed") {
        let states = schema
            .category_values()
            .filter(|(id, value)| tables.contains(&id.table) && value.ends_with("ed"));
        let is_said = |value: &str| tags.iter().any(|tag| tag.text.eq_ignore_ascii_case(value));
        states
            .filter(|(_, value)| !is_said(value))
            .map(|(_, value)| value.to_owned())
            .collect()
    } else if tags.get(at + 1).is_some_and(|next| next.is_noun())
        || (at > 0 && !matches!(tags[at - 1].kind, Kind::Word(_)) && !tags[at].follows("the our"))
    {
        Vec::new()
    } else if before == Some(Keyword::Count) {
        tables.iter().map(|table| schema.nouns(*table)).collect()
    } else if matches!(before, Some(Keyword::By | Keyword::Each))
        && !tags
            .iter()
            .any(|tag| matches!(tag.word(), Some(Keyword::Top(_))))
        || tags[at].follows("which")
    {
        let categories = columns
            .into_iter()
            .filter(|id| schema.role(*id) == Role::Dimension && examples::is_category(schema, *id));
        categories.map(|id| schema.words(id)).collect()
    } else {
        let mut amounts: Vec<_> = columns
            .into_iter()
            .filter(|id| schema.is_measure(*id) && examples::is_worth_showing(schema, *id))
            .collect();
        amounts.sort_by_key(|id| (!schema.money(id.table).contains(id), !schema.adds_up(*id)));
        let is_revenue = |id| {
            schema
                .meanings("revenue")
                .is_some_and(|meanings| meanings.has_column(id))
        };
        let called = |id| {
            if is_revenue(id) && schema.formula(id).is_none() {
                "revenue".to_owned()
            } else {
                schema.words(id)
            }
        };
        amounts.into_iter().take(2).map(called).collect()
    }
}
