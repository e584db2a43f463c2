//! Accounts for every word of a question: as a keyword, a table, a column, a value, or glue.

use crate::Decline;
use crate::schema::{ColumnId, Fit, Meanings, Schema, TableId};
use crate::values::{LONGEST_VALUE, Values};
use crate::vocabulary::{Keyword, is_glue, is_light_verb, keyword};
use crate::words::{self, Period, Token};

/// In words.
const LONGEST_NAME: usize = 6;

#[derive(Debug, Clone)]
pub(crate) struct Tag {
    pub kind: Kind,
    /// As written.
    pub text: String,
    /// The glue between this and the tag before.
    pub glue: Vec<String>,
    /// What else the words can name.
    pub meanings: Meanings,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Kind {
    Word(Keyword),
    Table(TableId),
    /// The candidates are in [`Tag::meanings`].
    Column,
    /// Where it is stored, and how it is spelled there. Empty for a quotation that is no whole value.
    Value(Vec<(ColumnId, String)>),
    Number(String),
    Period(Period),
    Unknown,
}

pub(crate) fn tags(question: &str, tokens: &[Token], schema: &Schema, values: &Values) -> Vec<Tag> {
    let mut tags = Vec::<Tag>::new();
    let mut glue = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let (kind, length, meanings) = longest(question, &tokens[at..], schema, values);
        let run = &tokens[at..at + length];
        match kind {
            None => glue.extend(run.iter().map(|token| token.word.clone())),
            Some(kind) => {
                let text = if length == 1 {
                    run[0].text.clone()
                } else {
                    question[run[0].span.0..run[length - 1].span.1].to_owned()
                };
                tags.push(Tag {
                    kind,
                    text,
                    glue: std::mem::take(&mut glue),
                    meanings,
                });
            }
        }
        at += length;
    }
    tags
}

/// The longest reading of the first tokens; among equals, the one pushed last. No kind means glue.
fn longest(
    question: &str,
    tokens: &[Token],
    schema: &Schema,
    values: &Values,
) -> (Option<Kind>, usize, Meanings) {
    let first = &tokens[0];
    let mut runs = (1..=tokens.len().min(LONGEST_VALUE))
        .rev()
        .map(|length| (values.matching(question, &tokens[..length]), length));
    let value = runs.find(|(found, _)| !found.is_empty());
    let value = value
        .or(first.is_quoted.then_some((Vec::new(), 1)))
        .map(|(found, length)| (Some(Kind::Value(found)), length));
    let name = (1..=tokens.len().min(LONGEST_NAME))
        .rev()
        .find_map(|length| Some((named(question, &tokens[..length], schema)?, length)));

    let mut readings = vec![(
        (!is_glue(&first.word) && !is_light_verb(&first.word)).then_some(Kind::Unknown),
        1,
    )];
    readings.extend(value.clone());
    if let Some((meanings, length)) = &name {
        let is_code = meanings.tables.is_empty()
            && meanings
                .columns
                .iter()
                .all(|(_, fit)| *fit > Fit::Unqualified);
        let kind = if is_code && !meanings.codes.is_empty() {
            Kind::Value(meanings.codes.clone())
        } else {
            Kind::Column
        };
        readings.push((Some(kind), *length));
    }
    let words: Vec<_> = tokens
        .iter()
        .take_while(|token| !token.is_quoted)
        .map(|token| token.word.as_str())
        .collect();
    readings.extend(keyword(&words).map(|(keyword, length)| match keyword {
        // "after 2013 or before 2008"
        Some(Keyword::OrBeyond(_)) if words::number(&tokens[length..]).is_some() => {
            (Some(Kind::Word(Keyword::Or)), 1)
        }
        _ => (keyword.map(Kind::Word), length),
    }));
    // A capital marks a value, unless it is how a column is spelled.
    let is_name = |length| {
        name.as_ref()
            .is_some_and(|(meanings, same)| *same == length && meanings.is_exact())
    };
    readings.extend(
        value.filter(|(_, length)| first.is_quoted || (first.is_proper && !is_name(*length))),
    );
    readings
        .extend(words::number(tokens).map(|(number, length)| (Some(Kind::Number(number)), length)));
    readings
        .extend(words::period(tokens).map(|(period, length)| (Some(Kind::Period(period)), length)));

    let (kind, length) = readings
        .into_iter()
        .max_by_key(|(_, length)| *length)
        .unwrap_or((None, 1));
    (
        kind,
        length,
        name.filter(|(_, same)| *same == length)
            .map(|(meanings, _)| meanings)
            .unwrap_or_default(),
    )
}

/// What a run of words names as a whole.
fn named(question: &str, run: &[Token], schema: &Schema) -> Option<Meanings> {
    let first = run.first()?;
    let last = run.last()?;
    let is_word = |token: &Token| {
        token.word.contains(char::is_alphanumeric) && !is_glue(&token.word) && token.word != "and"
    };
    if !is_word(first)
        || !is_word(last)
        || run
            .iter()
            .any(|token| token.is_quoted || ",.?".contains(&token.word))
    {
        return None;
    }
    let meanings = schema.meanings(&question[first.span.0..last.span.1])?;
    // "singer names" is better read as a table and its column, even where a column is called singer_name.
    let owners = schema
        .meanings(&first.word)
        .filter(|_| run.len() > 1 && !last.word.starts_with("number"))
        .unwrap_or_default()
        .tables;
    let is_owned = |(id, fit): &(ColumnId, Fit)| {
        *fit == Fit::Qualified && owners.contains(&(id.table, Fit::Whole))
    };
    (!meanings.tables.is_empty() || !meanings.columns.iter().any(is_owned)).then_some(meanings)
}

impl Meanings {
    fn is_exact(&self) -> bool {
        self.tables.iter().any(|(_, fit)| *fit == Fit::Whole)
            || self.columns.iter().any(|(_, fit)| *fit <= Fit::Unqualified)
    }
}

/// Decides from their neighbours whether words that could be either name a keyword, a table or a column.
pub(crate) fn settle(tags: &mut Vec<Tag>, schema: &Schema) -> Result<(), Decline> {
    let named: Vec<_> = tags
        .iter()
        .flat_map(|tag| &tag.meanings.tables)
        .map(|(table, _)| *table)
        .collect();
    // That teachers teach, and owners own, says no more than the tables' names do.
    while let Some(at) = tags.iter().position(|tag| {
        tag.kind == Kind::Unknown
            && named
                .iter()
                .any(|table| schema.is_verb_of(*table, &tag.text))
    }) {
        let glue = tags.remove(at).glue;
        tags.get_mut(at).map(|next| next.glue.splice(0..0, glue));
    }
    let unknown: Vec<_> = tags
        .iter()
        .filter(|tag| tag.kind == Kind::Unknown)
        .map(|tag| tag.text.clone())
        .collect();
    if !unknown.is_empty() {
        return Err(Decline::unknown_words(&unknown));
    }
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
        if let Kind::Word(keyword) = tag.kind
            && !(names_a_column(keyword, tag, after)
                && (is_at_hand
                    || matches!(keyword, Keyword::DatePart(_)) && tag.meanings.is_exact()))
        {
            continue;
        }
        if matches!(tag.kind, Kind::Word(_) | Kind::Column) {
            tag.kind =
                table_named(tag, before.last(), after, schema)?.map_or(Kind::Column, Kind::Table);
        }
    }
    // In "product categories" the first noun only qualifies the second.
    let is_table = |tag: &Tag| matches!(tag.kind, Kind::Table(_));
    while let Some(at) = tags.windows(2).position(|pair| {
        pair.iter().all(is_table) && pair[1].glue.is_empty() && !pair[0].text.ends_with('s')
    }) {
        tags[at].glue = tags.remove(at).glue;
    }
    Ok(())
}

/// "the total of invoices" names a column called total; "the total price" does not.
fn names_a_column(keyword: Keyword, tag: &Tag, after: &[Tag]) -> bool {
    let next = after.first().map(|next| &next.kind);
    let owner_and_column = matches!(after, [Tag { kind: Kind::Table(_), .. }, Tag { kind: Kind::Column, glue, .. }, ..] if glue.is_empty());
    let is_function = |tag: &Tag| {
        matches!(
            tag.kind,
            Kind::Word(Keyword::Aggregate(_) | Keyword::Extreme(..))
        )
    };
    match keyword {
        _ if next == Some(&Kind::Word(Keyword::And))
            && is_function(tag)
            && after.get(1).is_some_and(is_function) =>
        {
            false
        }
        Keyword::DatePart(part) => {
            tag.meanings.is_exact() || (part == "year" && !tag.meanings.columns.is_empty())
        }
        Keyword::Aggregate(_) | Keyword::Extreme(_, None) => {
            tag.meanings.is_exact() && next != Some(&Kind::Column) && !owner_and_column
        }
        Keyword::Count => {
            tag.meanings.is_exact()
                && !tag.text.contains(' ')
                && !matches!(next, Some(Kind::Column | Kind::Table(_)))
        }
        Keyword::Rows => tag.meanings.is_exact(),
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
    let is_measure = exact().any(|id| schema.is_measure(id));
    let is_namesake =
        exact().any(|id| tables.contains(&(id.table, best)) && tag.text.ends_with('s'));
    let owns_next = after
        .first()
        .is_some_and(|next| next.kind == Kind::Column && next.glue.is_empty());
    let is_measured = matches!(
        before.map(|tag| &tag.kind),
        Some(Kind::Word(
            Keyword::Aggregate(_) | Keyword::Extreme(_, None)
        ))
    );
    if (is_measure && is_measured && !owns_next)
        || (best > Fit::Whole && exact().next().is_some() && !is_namesake)
    {
        return Ok(None);
    }
    match tables
        .iter()
        .filter(|(_, fit)| *fit == best)
        .map(|(table, _)| *table)
        .collect::<Vec<_>>()[..]
    {
        [table] => Ok(Some(table)),
        ref several => Err(Decline::ambiguous(
            &tag.text,
            several
                .iter()
                .map(|table| schema.tables[*table].name.clone()),
        )),
    }
}
