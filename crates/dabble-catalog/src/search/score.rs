//! Scores each table by the question's words, weighted by their rarity as in BM25, then by the company that it keeps.

use std::collections::HashMap;

use dabble_core::text::some_of;

use super::Ranked;
use super::index::{Index, Place, Posting};
use crate::words;

pub(super) const MAX_WORDS: usize = 200;
/// A word that is only a part of a name, as `language` is of `countrylanguage`.
const PARTIAL: f64 = 0.6;
/// How much of its group's score a table gets: a question is mostly about one database.
const GROUP: f64 = 1.5;
/// How much a table gets of the scores of the two best tables that it joins.
const NEIGHBOUR: f64 = 0.15;

/// A word or phrase of the question, and for each table that has it, its weight there and its best place.
struct Term {
    said: String,
    hits: HashMap<usize, (f64, Place)>,
}

pub(super) fn rank(index: &Index, question: &str, limit: usize) -> Vec<Ranked> {
    let terms = terms(index, question);
    let mut own = vec![0.0; index.entries.len()];
    let mut of_group = vec![0.0; index.groups];
    let units = index
        .entries
        .iter()
        .filter(|entry| entry.family.is_none())
        .count();
    for term in &terms {
        let mut best_in_group = HashMap::<usize, f64>::new();
        let mut holders: Vec<_> = term
            .hits
            .keys()
            .map(|&at| index.entries[at].family.unwrap_or(at))
            .collect();
        holders.sort_unstable();
        holders.dedup();
        for (&at, (weight, _)) in &term.hits {
            own[at] += weight * rarity(holders.len(), units);
            let best = best_in_group.entry(index.entries[at].group).or_default();
            *best = best.max(*weight);
        }
        for (&group, weight) in &best_in_group {
            of_group[group] += weight * rarity(best_in_group.len(), index.groups);
        }
    }

    // What all members of a family score is the family's; only a member that scores more is listed too.
    let mut shared = HashMap::<usize, f64>::new();
    for (family, score) in index
        .entries
        .iter()
        .zip(&own)
        .filter_map(|(entry, score)| Some((entry.family?, *score)))
    {
        shared
            .entry(family)
            .and_modify(|least| *least = least.min(score))
            .or_insert(score);
    }
    shared
        .iter()
        .for_each(|(&family, least)| own[family] = own[family].max(*least));

    let best_neighbours = |at: usize| {
        let mut neighbours: Vec<_> = index.entries[at]
            .neighbours
            .iter()
            .copied()
            .filter(|&other| own[other] > 0.0)
            .collect();
        neighbours.sort_by(|a, b| own[*b].total_cmp(&own[*a]));
        neighbours.truncate(2);
        neighbours
    };
    let mut scored: Vec<_> = (0..own.len())
        .filter(|&at| {
            index.entries[at]
                .family
                .is_none_or(|family| own[at] > shared[&family])
        })
        .map(|at| {
            let company: f64 = best_neighbours(at).iter().map(|&other| own[other]).sum();
            (
                own[at] + GROUP * of_group[index.entries[at].group] + NEIGHBOUR * company,
                at,
            )
        })
        .filter(|(score, _)| *score > 0.0)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let ranked = |&(_, at): &(f64, usize)| Ranked {
        name: index.entries[at].name.clone(),
        why: why(index, &terms, at, &best_neighbours(at)),
        own_score: own[at],
        words: terms
            .iter()
            .filter(|term| term.hits.get(&at).is_some_and(|(weight, _)| *weight >= 1.0))
            .map(|term| term.said.clone())
            .collect(),
    };
    scored.iter().take(limit).map(ranked).collect()
}

fn terms(index: &Index, question: &str) -> Vec<Term> {
    let mut said = words::split(question);
    said.truncate(MAX_WORDS);
    let stems: Vec<_> = said.iter().map(|word| words::stem(word)).collect();
    let mut terms = Vec::new();
    for (at, (word, stem)) in said.iter().zip(&stems).enumerate() {
        if words::is_filler(word) || stems[..at].contains(stem) {
            continue;
        }
        let is_number = word.chars().all(char::is_numeric);
        let glued = |from: usize| {
            said.get(from..from + 2)
                .map(|pair| words::stem(&pair.concat()))
        };
        let glued = [glued(at), at.checked_sub(1).and_then(glued)];
        let mut term = Term {
            said: word.clone(),
            hits: HashMap::new(),
        };
        for (known, postings) in &index.postings {
            let strength = if known == stem || glued.iter().flatten().any(|glued| glued == known) {
                1.0
            } else if !is_number && is_part(stem, word, known) {
                PARTIAL
            } else {
                continue;
            };
            // A number in a question is mostly a quantity, and in a prefix mostly a serial.
            for posting in postings
                .iter()
                .filter(|posting| !is_number || posting.place != Place::Prefix)
            {
                term.hit(index, *posting, strength, &stems);
            }
        }
        terms.push(term);
    }

    for (phrase, places) in index.cells.phrases_of(question) {
        let known = terms
            .iter()
            .position(|term| term.said == phrase)
            .unwrap_or_else(|| {
                terms.push(Term {
                    said: phrase,
                    hits: HashMap::new(),
                });
                terms.len() - 1
            });
        for (entry, column) in places.into_iter().filter(|(entry, column)| {
            index
                .entries
                .get(*entry)
                .is_some_and(|entry| *column < entry.columns.len())
        }) {
            terms[known].hit(
                index,
                Posting {
                    entry,
                    place: Place::Value(column),
                },
                1.0,
                &stems,
            );
        }
    }
    terms
}

impl Term {
    fn hit(
        &mut self,
        index: &Index,
        Posting { entry, place }: Posting,
        strength: f64,
        question: &[String],
    ) {
        let title = &index.entries[entry].title;
        let weight = strength
            * match place {
                // A name counts for more, the more of it the question has.
                Place::Name => {
                    1.2 + 0.8 * title.iter().filter(|word| question.contains(word)).count() as f64
                        / title.len().max(1) as f64
                }
                Place::Column(_) | Place::Value(_) => 1.0,
                Place::Prefix => 0.7,
                Place::Description => 0.5,
            };
        let best = self.hits.entry(entry).or_insert((weight, place));
        let order = |place: Place| {
            if let Place::Column(at) | Place::Value(at) = place {
                at
            } else {
                0
            }
        };
        if weight > best.0 || (weight == best.0 && order(place) < order(best.1)) {
            *best = (weight, place);
        }
    }
}

/// Whether a word of the question starts or ends a glued name, or a name is a shortened word.
fn is_part(stem: &str, word: &str, known: &str) -> bool {
    let is_inside = |part: &str| {
        part.len() >= 4
            && known.len() >= part.len() + 2
            && (known.starts_with(part) || known.ends_with(part))
    };
    is_inside(stem) || is_inside(word) || (known.len() >= 4 && stem.starts_with(known))
}

fn rarity(holders: usize, all: usize) -> f64 {
    (1.0 + (all.saturating_sub(holders) as f64 + 0.5) / (holders as f64 + 0.5)).ln()
}

fn why(index: &Index, terms: &[Term], at: usize, neighbours: &[usize]) -> String {
    let entry = &index.entries[at];
    let mut reasons = [
        ("name has", Vec::new()),
        ("columns", Vec::new()),
        ("values", Vec::new()),
        ("description has", Vec::new()),
    ];
    for term in terms {
        let (kind, reason) = match term.hits.get(&at).map(|(_, place)| *place) {
            Some(Place::Name | Place::Prefix) => (0, term.said.clone()),
            Some(Place::Column(column)) => (1, entry.columns[column].clone()),
            Some(Place::Value(column)) => {
                (2, format!("'{}' in {}", term.said, entry.columns[column]))
            }
            Some(Place::Description) => (3, term.said.clone()),
            None => continue,
        };
        if !reasons[kind].1.contains(&reason) {
            reasons[kind].1.push(reason);
        }
    }
    let joined = (
        "joins",
        neighbours
            .iter()
            .map(|&other| index.entries[other].name.clone())
            .collect(),
    );
    let reasons = reasons
        .into_iter()
        .chain([joined])
        .filter(|(_, found)| !found.is_empty());
    let reasons: Vec<_> = reasons
        .map(|(kind, found)| format!("{kind} {}", some_of(&found, 5)))
        .collect();
    if reasons.is_empty() {
        "it belongs with tables that match".to_owned()
    } else {
        reasons.join("; ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::family::Families;
    use crate::search::cells::Cells;
    use crate::table;

    fn ranked(tables: &[dabble_core::Table], question: &str) -> Vec<String> {
        let index = Index::new(
            tables,
            &Families::among(tables),
            "- wage: the yearly salary",
            &[],
            &|_| None,
            Cells::default(),
        );
        rank(&index, question, 10)
            .into_iter()
            .map(|ranked| ranked.name)
            .collect()
    }

    #[test]
    fn the_table_between_two_that_match_comes_next() {
        let tables = [
            table("rooms", &["id"]),
            table("authors", &["id", "surname"]),
            table("wrote", &["author_id", "book_id"]),
            table("books", &["id", "title"]),
        ];
        assert_eq!(
            ranked(&tables, "Which surname has the most titles?"),
            ["authors", "books", "wrote", "rooms"]
        );
        assert!(ranked(&tables, "weather").is_empty());
    }

    #[test]
    fn glued_names_and_descriptions_count() {
        let tables = [
            table("a", &["x"]),
            table("ordernotes", &["y"]),
            table("staff", &["wage"]),
        ];
        assert_eq!(
            [
                &ranked(&tables, "order notes")[0],
                &ranked(&tables, "salaries")[0]
            ],
            ["ordernotes", "staff"]
        );
    }

    #[test]
    fn a_family_stands_for_the_members_that_are_not_named() {
        let tables =
            ["px_ab", "px_cd", "px_ef", "px_gh"].map(|name| table(name, &["day", "open", "close"]));
        assert_eq!(ranked(&tables, "close of CD"), ["px_cd", "px_all"]);
    }
}
