//! The values under a column's keys and in its lists, in words.

use dabble_core::text::{some_of, thousands};
use dabble_sandbox::as_text;

use super::{ColumnProfile, Inner};
use crate::focus::Focus;
use crate::{displayed, quoted};

/// What an overview shows: paths of a column, and values of a path. One that the question names gets all its values.
const PATHS: usize = 12;
/// The further paths that are only named.
const NAMED_PATHS: usize = 10;
const VALUES: usize = 5;
const VALUE_CHARACTERS: usize = 40;

/// A fact for each set of paths that hold the same.
pub(super) fn describe_inner(
    profile: &ColumnProfile,
    focus: &Focus,
    at_length: bool,
) -> Vec<String> {
    if profile.separator.is_some() {
        // The example of a whole list shows items of one pattern already.
        let items = profile
            .inner
            .iter()
            .filter(|inner| at_length || pattern(inner).is_none());
        return items
            .map(|inner| format!("items {}", values(inner, true)))
            .collect();
    }
    let is_named = |inner: &Inner| {
        let mut texts =
            std::iter::once(&inner.path).chain(inner.values.iter().filter(|value| is_short(value)));
        texts.any(|text| !focus.shared_with(text).is_empty())
    };
    let mut paths: Vec<_> = profile
        .inner
        .iter()
        .map(|inner| (is_named(inner), inner))
        .collect();
    paths.sort_by_key(|(is_named, _)| !is_named);
    let shown = if at_length {
        paths.len()
    } else {
        paths.len().min(PATHS)
    };

    let mut groups = Vec::<(String, String, Vec<String>)>::new();
    for (is_named, inner) in &paths[..shown] {
        let said = values(inner, at_length || *is_named);
        let kind = pattern(inner).unwrap_or_else(|| said.clone());
        let path = displayed(&inner.path, 80);
        match groups.iter_mut().find(|(known, ..)| *known == kind) {
            Some((_, _, paths)) => paths.push(path),
            None => groups.push((kind, said, vec![path])),
        }
    }
    let mut facts: Vec<_> = groups
        .iter()
        .map(|(_, said, paths)| format!("{} {said}", paths.join(", ")))
        .collect();
    let others: Vec<_> = paths[shown..]
        .iter()
        .map(|(_, inner)| displayed(&inner.path, 80))
        .collect();
    if !others.is_empty() {
        facts.push(format!("also {}", some_of(&others, NAMED_PATHS)));
    }
    facts
}

fn values(inner: &Inner, at_length: bool) -> String {
    let Some(first) = inner.values.first() else {
        return "= null".to_owned();
    };
    let about = if inner.sampled { "~" } else { "" };
    if let Some((min, max)) = as_text(&inner.min).zip(as_text(&inner.max)) {
        return format!("{about}{min} to {max}");
    }
    let long: Vec<_> = inner
        .values
        .iter()
        .filter(|value| !is_short(value))
        .collect();
    if pattern(inner).is_some() || long.len() * 3 > inner.values.len() {
        let example = long.first().copied().unwrap_or(first);
        return format!("like {}", quoted(example, VALUE_CHARACTERS));
    }
    let listed = inner
        .values
        .iter()
        .take(if at_length { usize::MAX } else { VALUES });
    let mut listed: Vec<_> = listed
        .map(|value| quoted(value, VALUE_CHARACTERS))
        .collect();
    match inner.distinct - listed.len() as u64 {
        0 => {
            // In one order, so that paths with the same values share a fact.
            listed.sort();
            format!("= {about}{}", listed.join(", "))
        }
        more => format!(
            "= {} and {about}{} more",
            listed.join(", "),
            thousands(more)
        ),
    }
}

fn is_short(value: &str) -> bool {
    value.chars().count() <= VALUE_CHARACTERS
}

/// The spelling that many values share but for their digits, such as that of a time or a code.
fn pattern(inner: &Inner) -> Option<String> {
    let pattern = |value: &String| value.replace(|c: char| c.is_ascii_digit(), "");
    let first = pattern(inner.values.first()?);
    let is_many = inner.distinct > VALUES as u64 && inner.min.is_null();
    (is_many && inner.values.iter().all(|value| pattern(value) == first)).then_some(first)
}
