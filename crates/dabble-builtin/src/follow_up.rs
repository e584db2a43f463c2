//! A follow-up, such as "and by year?" or "only in Prague", changes the last reading.

use crate::query::{Condition, Field, Function, Measure, Operator, Term, Test};
use crate::reading::{Contrast, Rank, Reading, Topic};
use crate::schema::Schema;
use crate::tags::Tag;
use crate::vocabulary::Keyword;
use crate::words::{Token, is_among, tokens};
use crate::{Decline, grammar};

const OPENINGS: &str = "compared to|compared with|vs|versus|and|but|now|then|ok|okay|also|only|just|instead|what about|how about|same|the same|same thing|do the same|,|\
    break that down|break it down|split that|split it|show that|show it|make that|make it|limit it to|limit to|filter to";
const ENDINGS: &str = "instead only too please then";

/// How a question ties to the one before.
pub(crate) struct Tie {
    /// The question, with spaces in place of the words that tie it, so that the others stay where they are.
    pub rest: String,
    /// Whether it says that it follows on, by "and", "only" or the like.
    pub is_stated: bool,
    /// Whether it adds a grouping, as "also by" does, and does not replace one.
    adds: bool,
    /// Whether it sets a period against the one before, as "compared to 2023" does.
    compares: bool,
}

pub(crate) fn tie(question: &str) -> Tie {
    let tokens = tokens(question);
    let words: Vec<_> = tokens.iter().map(|token| token.word.as_str()).collect();
    let mut at = 0;
    while let Some(length) = OPENINGS
        .split('|')
        .map(|opening| Vec::from_iter(opening.split(' ')))
        .filter(|opening| words[at..].starts_with(opening))
        .map(|opening| opening.len())
        .max()
    {
        at += length;
    }
    let last = tokens[at..]
        .iter()
        .rfind(|token| token.word.contains(char::is_alphanumeric))
        .filter(|token| is_among(&token.word, ENDINGS) && !token.is_quoted);
    let mut rest = question.to_owned();
    for token in tokens[..at].iter().chain(last) {
        rest.replace_range(token.span.clone(), &" ".repeat(token.span.len()));
    }
    let said = || {
        words[..at]
            .iter()
            .copied()
            .chain(last.map(|token| &*token.word))
    };
    Tie {
        rest,
        is_stated: at > 0,
        adds: said().any(|word| is_among(word, "also too split break")),
        compares: said().any(|word| is_among(word, "compared vs versus")),
    }
}

impl Tie {
    /// Whether the question changes the one before, going by its words and their `tags`.
    pub fn follows_on(&self, tags: &[Tag]) -> bool {
        // "and how many customers are there?" starts anew all the same.
        let opens_anew = tags.len() > 1
            && tags[0].text.contains(' ')
            && tags.iter().any(|tag| tag.table().is_some());
        let asks_for_something =
            (0..tags.len()).any(|at| tags[at].is_noun() && !only_groups(tags, at));
        (self.is_stated && !opens_anew) || !asks_for_something || refers_back(&self.rest, tags)
    }
}

/// Whether the noun at this place only completes "by" or the like. "For each city, ..." opens a whole question.
fn only_groups(tags: &[Tag], at: usize) -> bool {
    let word = tags[..at]
        .iter()
        .rfind(|tag| !tag.is_noun() && !tag.is(Keyword::And))
        .and_then(Tag::word);
    let opens_with_each = tags[0].is(Keyword::Each) && tags.iter().any(|tag| tag.is(Keyword::And));
    matches!(word, Some(Keyword::By | Keyword::Each | Keyword::Sort)) && !opens_with_each
}

/// The last reading, with the changes that a follow-up's `tags` make.
pub(crate) fn read(
    earlier: &Reading,
    tags: &[Tag],
    tie: &Tie,
    schema: &Schema,
) -> Result<Reading, Decline> {
    if refers_back(&tie.rest, tags) {
        check_reference(earlier, tags)?;
    }
    let mut change = grammar::parse(tags, schema, Some(&topic(earlier, schema)))?;
    // "only with tea" picks things by their parts, though it does not name them again.
    change.includes |= tags.first().is_some_and(|tag| tag.follows("with"));
    apply(earlier, change, tie, schema)
}

/// Whether a pronoun in the question can only stand for what the last answer was about.
fn refers_back(question: &str, tags: &[Tag]) -> bool {
    let nouns = tags.iter().filter(|tag| tag.is_noun()).count();
    let is_pronoun = |token: &Token| {
        !token.is_quoted
            && is_among(
                &token.word,
                "they them those these he she his her their its ones",
            )
    };
    let first_noun = tags
        .iter()
        .find(|tag| tag.is_noun())
        .map_or(usize::MAX, |tag| tag.span.start);
    let is_subject = |token: &Token| is_among(&token.word, "they he she") && nouns <= 1;
    tokens(question)
        .iter()
        .any(|token| is_pronoun(token) && (token.span.start < first_noun || is_subject(token)))
}

/// Such a pronoun stands for the rows that the last reading's conditions pick. Those that a ranking or a grouping gave
/// are beyond it, and so is what else they have.
fn check_reference(earlier: &Reading, tags: &[Tag]) -> Result<(), Decline> {
    let tests_totals = earlier
        .conditions
        .iter()
        .any(|condition| condition.term.measure().is_some())
        && earlier.topic.nouns.len() < 2;
    if earlier.rank.is_some()
        || !earlier.groups.is_empty()
        || earlier.contrast.is_some()
        || tests_totals
        || tags.iter().any(|tag| tag.table().is_some())
    {
        return Err(Decline::because(
            "it cannot tell whom the question refers to; name them",
        ));
    }
    Ok(())
}

/// What a follow-up to this reading is about.
fn topic(reading: &Reading, schema: &Schema) -> Topic {
    let terms = reading
        .outputs
        .iter()
        .copied()
        .chain(reading.rank.and_then(|rank| rank.term));
    let amount = terms.into_iter().find_map(|term| match term {
        Term::Measure(Measure::Of(_, id) | Measure::SumPer(id, _)) => Some(id),
        term => term.column().filter(|id| schema.is_measure(*id)),
    });
    let filtered = reading
        .conditions
        .iter()
        .find(|condition| condition.is_on_time())
        .and_then(|condition| condition.term.column());
    let grouped = reading.groups.iter().find_map(|group| {
        if let Field::Part(_, id) = group {
            Some(*id)
        } else {
            None
        }
    });
    Topic {
        amount,
        time: reading.topic.time.or(filtered).or(grouped),
        ..reading.topic.clone()
    }
}

/// `change` is the follow-up's own reading.
fn apply(
    earlier: &Reading,
    change: Reading,
    tie: &Tie,
    schema: &Schema,
) -> Result<Reading, Decline> {
    let mut reading = Reading {
        topic: change.topic,
        spans: change.spans,
        includes: earlier.includes || change.includes,
        lists: earlier.lists || change.lists,
        distinct: earlier.distinct || change.distinct,
        ..earlier.clone()
    };
    let mut groups = change.groups;
    let is_figure = |term: &Term| {
        term.field().is_none() || term.column().is_some_and(|id| schema.is_measure(id))
    };
    let (mut figures, fields): (Vec<_>, Vec<_>) =
        change.outputs.iter().partition(|term| is_figure(term));
    // After a ranking, "by quantity" ranks by it.
    let ranks_by = |group: &mut Field| reading.rank.is_some() && is_figure(&Term::Field(*group));
    figures.extend(groups.extract_if(.., ranks_by).map(Term::Field));
    if !figures.is_empty() {
        replace_figures(&mut reading, figures, &is_figure)?;
    }
    // "what about channel?" takes the place of what was grouped by or ranked.
    match (
        &fields[..],
        reading.outputs.iter().position(|term| !is_figure(term)),
    ) {
        ([], _) => {}
        (&[field], Some(at)) if reading.rank.is_some() => reading.outputs[at] = field,
        (&[Term::Field(field)], _)
            if !reading.groups.is_empty() && !matches!(field, Field::Things(_)) =>
        {
            groups.push(field)
        }
        (&[Term::Field(Field::Things(table))], None)
            if matches!(reading.outputs[..], [Term::Measure(Measure::Count(_))]) =>
        {
            reading.outputs = vec![Term::Measure(Measure::Count(table))];
        }
        _ => {
            return Err(Decline::because(
                "it cannot tell what that changes in the question before",
            ));
        }
    }
    if !groups.is_empty() {
        reading
            .groups
            .retain(|group| tie.adds && !groups.contains(group));
        reading.groups.extend(groups);
    }

    change_conditions(&mut reading, change.conditions, change.any_condition, tie)?;
    reading.excluded.extend(change.excluded);

    if let Some(rank) = change.rank {
        let term = rank.term.or(reading.rank.and_then(|rank| rank.term));
        reading.rank = Some(Rank {
            term,
            is_of_rows: reading.rank.is_some_and(|old| old.is_of_rows),
            ..rank
        });
        (reading.order, reading.direction) = (None, None);
    }
    if change.direction.is_some() {
        (reading.order, reading.direction) = (change.order, change.direction);
    }
    reading.limit = change.limit.or(reading.limit);
    reading.contrast = change.contrast.or(reading.contrast);
    if change
        .contrast
        .is_some_and(|contrast| contrast != Contrast::Share)
    {
        reading
            .conditions
            .iter_mut()
            .for_each(|condition| condition.is_part = false);
    }
    forget_unused_tables(&mut reading, earlier);
    Ok(reading)
}

fn change_conditions(
    reading: &mut Reading,
    mut conditions: Vec<Condition>,
    any_condition: bool,
    tie: &Tie,
) -> Result<(), Decline> {
    if (reading.any_condition || any_condition)
        && !reading.conditions.is_empty()
        && !conditions.is_empty()
    {
        return Err(Decline::because(
            "\"or\" together with other conditions can be read in two ways",
        ));
    }
    reading.any_condition |= any_condition;
    let mut is_compared = false;
    for new in &mut conditions {
        let Some(at) = reading.conditions.iter().position(|old| replaces(new, old)) else {
            continue;
        };
        let old = reading.conditions.remove(at);
        new.is_part |= old.is_part;
        match (&mut new.test, old.test) {
            (Test::During(new), Test::During(old)) if tie.adds || tie.compares => {
                new.extend(old);
                new.sort();
                is_compared = tie.compares;
            }
            (Test::Among(new), Test::Among(values)) if tie.adds && !old.negated => {
                new.extend(values)
            }
            _ => {}
        }
    }
    if tie.compares && !is_compared {
        return Err(Decline::because(
            "a follow-up can compare one period with another, and nothing else",
        ));
    } else if is_compared {
        reading.contrast = Some(Contrast::Growth(None));
    }
    reading.conditions.extend(conditions);
    Ok(())
}

/// "and in 2024?" replaces the year. "without France" narrows what is there, and so does a bound on its other side.
fn replaces(new: &Condition, old: &Condition) -> bool {
    let is_lower_bound = |test: &Test| match test {
        Test::Since(_) | Test::Compare(Operator::Greater | Operator::AtLeast, _) => Some(true),
        Test::Until(_) | Test::Compare(Operator::Less | Operator::AtMost, _) => Some(false),
        _ => None,
    };
    let are_opposite = is_lower_bound(&new.test)
        .zip(is_lower_bound(&old.test))
        .is_some_and(|(new, old)| new != old);
    new.term == old.term && !new.negated && new.is_on_time() == old.is_on_time() && !are_opposite
}

/// "and quantity?" keeps the function, so that it follows an average with an average.
fn replace_figures(
    reading: &mut Reading,
    figures: Vec<Term>,
    is_figure: &dyn Fn(&Term) -> bool,
) -> Result<(), Decline> {
    let ranked = reading.rank.and_then(|rank| rank.term).filter(is_figure);
    let old = reading.outputs.iter().copied().find(is_figure).or(ranked);
    let function = match old {
        Some(Term::Measure(Measure::Of(function, _))) if function != Function::Sum => {
            Some(function)
        }
        _ => None,
    };
    let with_function = |term: Term| {
        term.column().zip(function).map_or(term, |(id, function)| {
            Term::Measure(Measure::Of(function, id))
        })
    };
    let figures: Vec<_> = figures.into_iter().map(with_function).collect();
    reading.outputs.retain(|term| !is_figure(term));
    match (&mut reading.rank, ranked) {
        (Some(rank), Some(_)) => (rank.term, rank.is_stated) = (figures.first().copied(), true),
        (Some(Rank { term: Some(_), .. }), None) => {
            return Err(Decline::because(
                "it cannot tell what that changes in the question before",
            ));
        }
        // "list the gold customers", "how many?"
        _ if old.is_none() => reading.outputs = figures,
        _ => reading.outputs.extend(figures),
    }
    Ok(())
}

/// A table that was named only for an output or a group that is gone would still have to be joined.
fn forget_unused_tables(reading: &mut Reading, earlier: &Reading) {
    let used = |reading: &Reading| {
        let terms = reading
            .outputs
            .iter()
            .copied()
            .chain(reading.rank.and_then(|rank| rank.term));
        Vec::from_iter(
            terms
                .map(Term::table)
                .chain(reading.groups.iter().map(|group| group.table())),
        )
    };
    let (before, now) = (used(earlier), used(reading));
    let is_kept = |table: &usize| now.contains(table) || !before.contains(table);
    reading.topic.mentioned.retain(is_kept);
    reading.topic.nouns.retain(is_kept);
}
