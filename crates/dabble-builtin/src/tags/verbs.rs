//! What a question's verbs do. One may name a date ("hired"), an amount ("how much did we earn"), or nothing at all.

use super::settle::wants_amount;
use super::{Kind, Tag};
use crate::Decline;
use crate::schema::{Fit, Meanings, Schema, TableId};
use crate::vocabulary::{Keyword, is_light_verb, is_trade_verb};
use crate::words::is_among;

const EARNING: &str = "make made earn earned sell sold bill billed invoiced charge charged brought bring take took collect collected";
const SPENDING: &str = "pay paid buy bought";

pub(super) fn settle(tags: &mut Vec<Tag>, schema: &Schema) -> Result<(), Decline> {
    name_amount(tags, schema);
    let mut at = 0;
    while at < tags.len() {
        if let Some(events) = newness(tags, at, schema) {
            tags[at].meanings = events;
            tags[at].kind = Kind::Column;
        }
        if is_event(tags, at, schema)? {
            tags[at].kind = Kind::Event;
        } else if is_idle(tags, at, schema) {
            let Tag { mut glue, text, .. } = tags.remove(at);
            glue.push(text.to_lowercase());
            tags.get_mut(at).map(|next| next.glue.splice(0..0, glue));
            continue;
        }
        add_noun(tags, at, schema);
        at += 1;
    }
    Ok(())
}

fn tables(tags: &[Tag]) -> impl Iterator<Item = TableId> {
    tags.iter().filter_map(Tag::table)
}

fn speaks_of_time(tags: &[Tag]) -> bool {
    tags.iter().any(|tag| {
        tag.period().is_some()
            || matches!(
                tag.word(),
                Some(Keyword::DatePart(_) | Keyword::Periodic(_) | Keyword::Growth(_))
            )
    })
}

/// "How much did we earn?" asks for money, which its verb or its table has to name.
fn name_amount(tags: &mut [Tag], schema: &Schema) -> Option<()> {
    let at = tags.iter().position(|tag| tag.is(Keyword::HowMuch))?;
    if tags
        .iter()
        .any(|tag| tag.kind == Kind::Column && tag.may_measure(schema))
    {
        return None;
    }
    let says = |verbs: &str| {
        tags.iter()
            .any(|tag| tag.follows(verbs) || is_among(&tag.text.to_lowercase(), verbs))
    };
    let called = |word: &str| {
        schema
            .meanings(word)
            .map(|meanings| meanings.columns)
            .filter(|columns| columns.iter().any(|(id, _)| schema.is_measure(*id)))
    };
    let of_table = tables(tags)
        .map(|table| schema.money(table))
        .find(|money| !money.is_empty());
    let columns = says("pay paid").then(|| called("paid")).flatten();
    let columns =
        columns.or(of_table.map(|money| money.into_iter().map(|id| (id, Fit::Whole)).collect()));
    let columns = columns.or_else(|| {
        called(if says(SPENDING) { "spend" } else { "revenue" })
            .filter(|_| says(SPENDING) || says(EARNING))
    })?;
    tags[at].kind = Kind::Column;
    tags[at].meanings = Meanings {
        columns,
        ..Meanings::default()
    };
    Some(())
}

/// "new tickets in March" are those whose own date is then.
fn newness(tags: &[Tag], at: usize, schema: &Schema) -> Option<Meanings> {
    let is_new = tags[at].kind == Kind::Unknown
        && tags[at].text.eq_ignore_ascii_case("new")
        && speaks_of_time(tags);
    let events = schema.main_times(tags.get(at + 1).filter(|_| is_new)?.table()?);
    (!events.is_empty()).then(|| Meanings {
        events,
        ..Meanings::default()
    })
}

fn is_event(tags: &[Tag], at: usize, schema: &Schema) -> Result<bool, Decline> {
    let tag = &tags[at];
    let Meanings {
        events,
        columns,
        tables: named,
        ..
    } = &tag.meanings;
    let is_at_hand = tables(tags).next().is_none()
        || events
            .iter()
            .any(|id| tables(tags).any(|table| table == id.table));
    let is_table = named.iter().any(|(_, fit)| *fit <= Fit::Part);
    let may_be = matches!(tag.kind, Kind::Column | Kind::Value | Kind::Table(_))
        && !events.is_empty()
        && !is_table;
    // "received a treatment" is about the treatment, whenever the dog was received.
    let object = tags
        .get(at + 1)
        .filter(|next| {
            next.glue
                .iter()
                .all(|word| is_among(word, "a an any some the"))
        })
        .and_then(Tag::table);
    let is_transitive = object.is_some_and(|table| events.iter().all(|id| id.table != table));
    if !may_be
        || is_transitive
        || tag.follows("(")
        || (is_light_verb(&tag.text.to_lowercase()) && !is_at_hand)
    {
        return Ok(false);
    }
    let next = tags.get(at + 1).filter(|next| next.is_adjacent());
    if let Some(next) = next.filter(|next| next.follows("(")) {
        return Ok(events.iter().any(|id| next.meanings.has_column(*id)));
    }
    let is_verb = !next.is_some_and(Tag::is_noun)
        && !at
            .checked_sub(1)
            .is_some_and(|before| wants_amount(&tags[before]) || tags[before].is(Keyword::By));
    let is_dated = is_verb
        && (speaks_of_time(tags)
            || next.is_some_and(|next| matches!(next.word(), Some(Keyword::Compare(..)))));
    let close = || columns.iter().filter(|(_, fit)| *fit <= Fit::Part);
    if close().any(|(id, _)| schema.is_date(*id)) {
        return Ok(is_verb
            && tag.text.ends_with("ed")
            && at > 0
            && !tags[at - 1].is(Keyword::Show));
    } else if tag.kind != Kind::Value {
        return Ok(is_dated || close().next().is_none());
    } else if is_dated || !is_verb {
        return Ok(is_dated);
    }
    // An order that has been delivered was shipped, but its status no longer says so.
    let mut holders: Vec<_> = tag
        .values
        .iter()
        .map(|(id, _)| *id)
        .chain(events.iter().copied())
        .collect();
    holders.dedup();
    let meanings = holders.into_iter().map(|id| {
        (
            schema.full_name(id),
            format!("{} ({})", tag.text, schema.wording(id)),
        )
    });
    Err(Decline::ambiguous(&tag.text, tag.span.clone(), meanings))
}

/// "hires" are hired employees, and "refunds" refunded orders.
fn add_noun(tags: &mut Vec<Tag>, at: usize, schema: &Schema) -> Option<()> {
    let tag = Some(&tags[at]).filter(|tag| tag.is_adjective(schema))?;
    let has_noun = tags
        .get(at + 1)
        .is_some_and(|next| (next.is_noun() || next.is(Keyword::Rate)) && next.glue.is_empty());
    let is_picked = at > 0
        && matches!(
            tags[at - 1].word(),
            Some(Keyword::Extreme(..) | Keyword::Most(_))
        );
    let is_counted = at > 0 && matches!(tags[at - 1].kind, Kind::Number(_));
    let table = match tag.kind {
        Kind::Event => {
            tag.meanings
                .events
                .first()
                .filter(|_| tag.is_plural() || (is_picked && !tag.text.ends_with("ed")))?
                .table
        }
        Kind::Column => {
            tag.meanings
                .columns
                .first()
                .filter(|_| tag.is_plural() || is_counted)?
                .0
                .table
        }
        _ => {
            tag.values
                .iter()
                .find(|(id, _)| {
                    tag.is_plural() && schema.is_called(*id, "status state outcome result")
                })?
                .0
                .table
        }
    };
    let noun = Tag {
        kind: Kind::Table(table),
        glue: Vec::new(),
        meanings: Meanings::default(),
        values: Vec::new(),
        ..tag.clone()
    };
    (!has_noun).then(|| tags.insert(at + 1, noun))
}

/// Whether a verb says no more than the rest of the question does.
fn is_idle(tags: &[Tag], at: usize, schema: &Schema) -> bool {
    let tag = &tags[at];
    let word = tag.text.to_lowercase();
    if tag.kind == Kind::Column && tag.meanings.columns.is_empty() {
        return is_light_verb(&word) || is_trade_verb(&word);
    } else if tag.kind != Kind::Unknown {
        return false;
    }
    let is_active = tag.follows("we i you they");
    let has_object = tags.get(at + 1).is_some_and(|next| {
        next.is_noun()
            || next.period().is_some()
            || matches!(next.kind, Kind::Value | Kind::Number(_))
            || matches!(
                next.word(),
                Some(
                    Keyword::By
                        | Keyword::Each
                        | Keyword::Most(_)
                        | Keyword::Commonest(_)
                        | Keyword::Compare(..)
                )
            )
    });
    let has_amount = tags[..at]
        .iter()
        .any(|tag| tag.kind == Kind::Column && tag.may_measure(schema));
    // Whether a row was paid or shipped is a fact that it may lack, whenever it was.
    let is_claim = tag.follows("is are was were been")
        && tags.get(at + 1).is_none_or(|next| next.kind != Kind::Value)
        && is_among(&word, "paid shipped received collected");
    // That teachers teach, and owners own, says no more than the tables' names do.
    tables(tags).any(|table| schema.is_verb_of(table, &word))
        || (is_trade_verb(&word) && (has_amount || ((is_active || has_object) && !is_claim)))
}
