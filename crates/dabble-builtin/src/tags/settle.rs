//! Decides from their neighbours whether words that could be several things name a keyword, a table or a column.

use std::ops::Range;

use dabble_core::text::some_of;

use super::{Kind, Tag, verbs};
use crate::Decline;
use crate::decline::Cause;
use crate::periods::Unit;
use crate::query::{Function, Operator};
use crate::schema::{ColumnId, Fit, Formula, Meanings, Schema, TableId};
use crate::vocabulary::{Keyword, Quality};
use crate::words::is_among;

pub(crate) fn settle(tags: &mut Vec<Tag>, schema: &Schema) -> Result<(), Decline> {
    let named: Vec<_> = tags
        .iter()
        .flat_map(|tag| &tag.meanings.tables)
        .map(|(table, _)| *table)
        .collect();
    for at in (0..tags.len()).rev() {
        let (before, rest) = tags.split_at_mut(at);
        let Some((tag, after)) = rest.split_first_mut() else {
            continue;
        };
        let is_at_hand = named.is_empty()
            || tag
                .meanings
                .columns
                .iter()
                .any(|(id, _)| named.contains(&id.table));
        let is_name = match tag.kind {
            Kind::Word(keyword @ Keyword::DatePart(_)) => {
                names_a_column(keyword, tag, after, schema)
                    && (is_at_hand || tag.meanings.is_exact())
            }
            Kind::Word(keyword) => names_a_column(keyword, tag, after, schema) && is_at_hand,
            // "total shipping" is an amount, even where a ticket's category is 'Shipping'.
            Kind::Value => {
                tag.may_measure(schema)
                    && before.last().is_some_and(wants_amount)
                    && !after
                        .first()
                        .is_some_and(|next| next.is_noun() && next.is_adjacent())
            }
            Kind::Column
                if !tag.values.is_empty()
                    && after.first().is_some_and(|next| next.is(Keyword::Rate)) =>
            {
                tag.kind = Kind::Value;
                false
            }
            Kind::Column => true,
            _ => false,
        };
        let is_summed = before
            .last()
            .is_some_and(|before| matches!(before.word(), Some(Keyword::Aggregate(_))))
            && tag.is_adjacent();
        if let [(table, Fit::Whole)] = tag.meanings.tables[..]
            && is_summed
            && !tag.may_measure(schema)
        {
            let amounts = schema.namesake_amounts(table, &tag.text);
            tag.meanings
                .columns
                .extend(amounts.into_iter().map(|id| (id, Fit::Whole)));
        }
        if is_name {
            tag.kind =
                table_named(tag, before.last(), after, schema)?.map_or(Kind::Column, Kind::Table);
        }
    }
    apply_discounts(tags, schema);
    // In "customers spent over 100" the customers own no column: they are the subject.
    for at in 1..tags.len().saturating_sub(1) {
        let is_compared = matches!(
            tags[at + 1].word(),
            Some(Keyword::Compare(..) | Keyword::Between | Keyword::Most(_) | Keyword::Extreme(..))
        );
        if is_compared
            && tags[at - 1].table().is_some()
            && tags[at - 1].is_plural()
            && tags[at].kind == Kind::Column
            && tags[at].glue.is_empty()
        {
            tags[at].glue.push("that".to_owned());
        }
    }
    verbs::settle(tags, schema)?;
    refuse_unknown(tags)?;
    // In "product categories" the first noun only qualifies the second.
    let is_compound = |pair: &[Tag]| {
        pair.iter().all(|tag| tag.table().is_some())
            && pair[1].glue.is_empty()
            && !pair[0].text.ends_with('s')
    };
    while let Some(at) = tags.windows(2).position(is_compound) {
        tags[at].glue = tags.remove(at).glue;
    }
    Ok(())
}

/// "after discounts" and "before discounts" choose between the two ways to compute revenue.
fn apply_discounts(tags: &mut Vec<Tag>, schema: &Schema) -> Option<()> {
    let (at, is_net) =
        tags.windows(2)
            .enumerate()
            .find_map(|(at, pair)| match pair[0].word()? {
                Keyword::Compare(operator, Some(Quality::Time))
                    if pair[1]
                        .meanings
                        .columns
                        .iter()
                        .any(|(id, _)| schema.is_called(*id, "discount")) =>
                {
                    Some((at, operator == Operator::Greater))
                }
                _ => None,
            })?;
    let is_wanted = |(id, _): &(ColumnId, Fit)| matches!(schema.formula(*id), Some(Formula::Sale { discount, .. }) if discount.is_some() == is_net);
    tags.iter_mut()
        .find(|tag| tag.meanings.columns.iter().any(is_wanted))?
        .meanings
        .columns
        .retain(is_wanted);
    tags.drain(at..at + 2);
    Some(())
}

fn refuse_unknown(tags: &[Tag]) -> Result<(), Decline> {
    let unknown: Vec<_> = tags
        .iter()
        .filter(|tag| tag.kind == Kind::Unknown)
        .collect();
    if unknown.is_empty() {
        return Ok(());
    } else if unknown.iter().any(|tag| tag.text == "/") {
        return Err(Decline::because(
            "it does not divide, and reads dates only in forms such as 2024-03-01 or March 2024",
        ));
    }
    let spans: Vec<Range<usize>> = unknown.iter().map(|tag| tag.span.clone()).collect();
    let quoted: Vec<_> = unknown
        .iter()
        .map(|tag| format!("\"{}\"", tag.text))
        .collect();
    Err(Decline::of(
        Cause::Unknown(spans),
        format!(
            "it finds no table, column or value for {}",
            some_of(&quoted, 6)
        ),
    ))
}

/// Whether what follows this tag is likely to be an amount.
pub(super) fn wants_amount(tag: &Tag) -> bool {
    matches!(
        tag.word(),
        Some(Keyword::Aggregate(_) | Keyword::Extreme(_, None) | Keyword::HowMuch)
    )
}

/// "the total of invoices" names a column called total; "the total price" does not.
fn names_a_column(keyword: Keyword, tag: &Tag, after: &[Tag], schema: &Schema) -> bool {
    let is_function = |tag: &Tag| {
        matches!(
            tag.word(),
            Some(Keyword::Aggregate(_) | Keyword::Extreme(..))
        )
    };
    if matches!(after, [and, other, ..] if and.is(Keyword::And) && is_function(tag) && is_function(other))
    {
        return false;
    }
    let is_exact = tag.meanings.is_exact();
    let next = after.first();
    match keyword {
        Keyword::DatePart(unit) => {
            let is_year = unit == Unit::Year
                && tag
                    .meanings
                    .columns
                    .iter()
                    .any(|(id, _)| schema.is_year(*id));
            is_exact || is_year
        }
        Keyword::Aggregate(_) | Keyword::Extreme(_, None) => {
            // "total Online revenue", "total invoice lines"
            let mut adjacent = after.iter().take_while(|next| next.is_adjacent());
            let has_noun = adjacent
                .find(|next| !matches!(next.kind, Kind::Value))
                .is_some_and(Tag::is_noun);
            let has_column = next
                .is_some_and(|next| next.kind == Kind::Column && !next.follows("for in from with"));
            let is_sum = keyword == Keyword::Aggregate(Function::Sum);
            let has_owner = matches!(after, [owner, column, ..] if owner.table().is_some() && column.kind == Kind::Column && column.glue.is_empty());
            (is_exact || (is_sum && !tag.meanings.columns.is_empty()))
                && !has_noun
                && !has_column
                && !has_owner
        }
        Keyword::Count => {
            is_exact
                && !tag.text.contains(' ')
                && !next.is_some_and(|next| next.is_noun() && next.is_adjacent())
        }
        Keyword::Share => is_exact && !next.is_some_and(|next| next.follows("of")),
        Keyword::Rate => !tag.meanings.columns.is_empty(),
        Keyword::Rows | Keyword::Growth(None) | Keyword::Rank | Keyword::List => is_exact,
        _ => false,
    }
}

fn table_named(
    tag: &Tag,
    before: Option<&Tag>,
    after: &[Tag],
    schema: &Schema,
) -> Result<Option<TableId>, Decline> {
    let Meanings {
        tables, columns, ..
    } = &tag.meanings;
    let Some(best) = tables.iter().map(|(_, fit)| *fit).min() else {
        return Ok(None);
    };
    let exact = || {
        columns
            .iter()
            .filter(|(_, fit)| *fit <= Fit::Unqualified)
            .map(|(id, _)| *id)
    };
    let is_namesake =
        exact().any(|id| tables.contains(&(id.table, best)) && tag.text.ends_with('s'));
    let owns_next = after
        .first()
        .is_some_and(|next| next.kind == Kind::Column && next.glue.is_empty());
    // A table that was only inferred, from a key such as rating_number, gives way to an amount called rating.
    let is_inferred = tables
        .iter()
        .all(|(table, _)| schema.host(*table).is_some());
    let is_measured = (before.is_some_and(wants_amount) || is_inferred)
        && exact().any(|id| schema.is_measure(id) && !schema.counts_rows(id));
    // "sales" are money, unless they are counted, listed, or said to have something.
    let is_counted = before.is_some_and(|before| {
        matches!(
            before.word(),
            Some(
                Keyword::Count
                    | Keyword::List
                    | Keyword::Each
                    | Keyword::Compare(..)
                    | Keyword::Extreme(_, Some(_))
            )
        ) || matches!(before.kind, Kind::Number(_))
    }) || (before.is_some_and(Tag::is_noun) && tag.follows("of in from"))
        || after.first().is_some_and(|next| next.is(Keyword::Count));
    let is_metric = columns
        .iter()
        .any(|(id, _)| schema.metric(*id).is_some() && !schema.counts_rows(*id));
    let is_money = (is_metric
        || is_among(&tag.text.to_lowercase(), "sales revenue spending spend"))
        && tag.may_measure(schema)
        && !is_counted;
    if ((is_measured || is_money) && !owns_next)
        || (best > Fit::Whole && exact().next().is_some() && !is_namesake)
    {
        return Ok(None);
    }
    let fitting: Vec<_> = tables
        .iter()
        .filter(|(_, fit)| *fit == best)
        .map(|(table, _)| *table)
        .collect();
    match fitting[..] {
        [table] => Ok(Some(table)),
        _ => {
            let names = fitting.iter().map(|table| &schema.tables[*table].name);
            Err(Decline::ambiguous(
                &tag.text,
                tag.span.clone(),
                names.map(|name| (name.clone(), name.clone())),
            ))
        }
    }
}
