//! Text that lists several items, as in `red|green`.

use std::collections::HashSet;

use super::inner::{ITEMS, Inner, Tally};
use super::shape::{ShapeKind, classify};

/// In the order tried: items between bars may hold commas.
const SEPARATORS: [&str; 5] = ["|", "; ", ";", ", ", ","];
const ITEM_WORDS: usize = 4;

/// What is between the items, if a fair part of the values are lists. `others` are the values that have no other shape.
pub(super) fn separator(others: &[&str], all: usize) -> Option<&'static str> {
    SEPARATORS.into_iter().find(|separator| {
        let lists = others.iter().filter(|value| value.contains(separator));
        let lists: Vec<Vec<_>> = lists
            .map(|value| items(value, separator).collect())
            .collect();
        !lists.is_empty()
            && lists.len() * 10 >= all * 3
            && (are_of_one_type(&lists) || are_tags(&lists))
    })
}

/// The items of all the values, as those of one JSON list would be told.
pub(super) fn inner(values: &[(&str, u64)], separator: &str, sampled: bool) -> Vec<Inner> {
    let mut tally = Tally::default();
    for (value, count) in values {
        items(value, separator).for_each(|item| tally.add(ITEMS, &item.into(), *count, 0));
    }
    tally.finish(sampled)
}

/// A long value was cut, so its last item is left out.
fn items<'a>(value: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    let is_cut = value.len() > super::measure::LONGEST_CHARS;
    let whole = value
        .rsplit_once(separator)
        .filter(|_| is_cut)
        .map_or(value, |(whole, _)| whole);
    whole
        .split(separator)
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

fn are_of_one_type(lists: &[Vec<&str>]) -> bool {
    let some = lists
        .iter()
        .take(100)
        .flat_map(|items| items.iter().take(5));
    let kinds: Vec<_> = some.map(|item| classify(item).0).collect();
    [ShapeKind::Date, ShapeKind::Number, ShapeKind::Key]
        .iter()
        .any(|wanted| kinds.iter().filter(|kind| *kind == wanted).count() * 10 > kinds.len() * 9)
}

/// Tags are short, they recur, and they have no fixed place. The parts of `Leeds, UK` and `Lee, Ann` have one.
fn are_tags(lists: &[Vec<&str>]) -> bool {
    let all: Vec<_> = lists.iter().flatten().collect();
    let distinct: HashSet<_> = all.iter().collect();
    let first: HashSet<_> = lists.iter().filter_map(|items| items.first()).collect();
    let later: HashSet<_> = lists
        .iter()
        .flat_map(|items| items.iter().skip(1))
        .collect();
    let short = all
        .iter()
        .filter(|item| item.split(' ').count() <= ITEM_WORDS);
    short.count() * 20 >= all.len() * 19
        && distinct.len() * 2 <= all.len()
        && first.intersection(&later).count() * 3 >= first.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_told_from_names_and_addresses() {
        let of = |values: &[&str]| separator(values, values.len());
        assert_eq!(
            of(&["2014-02-08 21:31:01, 2014-07-19 15:25:37"]),
            Some(", ")
        );
        assert_eq!(of(&["2017,2018,2019"]), Some(","));
        assert_eq!(
            of(&["Action|Drama", "Drama|War", "Action|Drama|War", "War"]),
            Some("|")
        );
        assert_eq!(
            of(&["Leeds, UK", "York, UK", "Leeds, US", "York, US"]),
            None
        );
        assert_eq!(of(&["It was late, and cold", "Good, but slow"]), None);
    }
}
