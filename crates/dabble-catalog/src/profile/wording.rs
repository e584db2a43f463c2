//! A column's profile in words.

use dabble_core::text::{some_of, thousands};
use dabble_core::{Column, DataType};
use dabble_sandbox::as_text;

use super::inner_wording::describe_inner;
use super::{ColumnProfile, Shape, ShapeKind};
use crate::focus::Focus;
use crate::{displayed, percent, quoted, share};

/// What a profile says of a column of `rows` rows, on one line.
pub(crate) fn describe_column(
    column: &Column,
    profile: &ColumnProfile,
    rows: u64,
    focus: &Focus,
    at_length: bool,
) -> String {
    if profile.distinct == 0 {
        let is_certain = profile.nulls == rows && !profile.range_sampled;
        return if rows == 0 {
            ""
        } else if is_certain {
            "always NULL"
        } else {
            "NULL in the sample"
        }
        .to_owned();
    }
    let about = if profile.sampled { "~" } else { "" };
    let width = if at_length { 100 } else { 40 };
    let mut facts = Vec::new();
    for (missing, what) in [(profile.nulls, "NULL"), (profile.blanks, "blank")] {
        facts.extend((missing > 0).then(|| format!("{} {what}", percent(share(missing, rows)))));
    }
    facts.push(if profile.unique && rows > 1 {
        format!("{about}unique")
    } else {
        // Tables that were not read may hold any number of other values.
        let about = if profile.range_sampled {
            "at least ~"
        } else {
            about
        };
        format!("{about}{} distinct", thousands(profile.distinct))
    });
    let range = as_text(&profile.min).zip(as_text(&profile.max));
    facts.extend(range.iter().map(|(min, max)| {
        format!(
            "{}{min} to {max}",
            if profile.range_sampled { "~" } else { "" }
        )
    }));
    let shapes = shapes(profile, width);

    let lists_all = profile.frequent.len() as u64 == profile.distinct;
    let is_short = profile
        .frequent
        .iter()
        .all(|frequent| frequent.value.len() <= 2 * width);
    let is_prose = profile.share_of(&[ShapeKind::Prose]) > 0.5;
    let listed = if !is_short || is_prose || (!at_length && !profile.inner.is_empty()) {
        0
    } else if at_length && !lists_all && profile.distinct > rows / 2 {
        3
    } else if at_length {
        usize::MAX
    } else if range.is_some() {
        0
    } else if lists_all && (shapes.is_none() || profile.share_of(&[ShapeKind::Number]) >= 0.3) {
        usize::MAX
    } else if shapes.is_none() {
        3
    } else {
        0
    };
    let spelled = profile
        .frequent
        .iter()
        .filter(|frequent| lists_all || !frequent.value.is_empty())
        .take(listed)
        .map(|frequent| {
            let is_bare = column.is_number() || column.data_type == DataType::Boolean;
            let value = if is_bare {
                frequent.value.clone()
            } else {
                quoted(&frequent.value, width)
            };
            if at_length && !profile.unique {
                format!("{value} ({about}{})", thousands(frequent.count))
            } else {
                value
            }
        });
    let spelled = spelled.collect::<Vec<_>>();
    if !spelled.is_empty() {
        let are_all = lists_all && !profile.sampled && spelled.len() == profile.frequent.len();
        facts.push(format!(
            "{} {}",
            if are_all { "values" } else { "most often" },
            spelled.join(", ")
        ));
    } else if let (None, Some(shape)) = (&shapes, profile.shapes.first()) {
        facts.push(format!("like {}", quoted(&shape.example, width)));
    }
    facts.extend(shapes);
    facts.extend(describe_inner(profile, focus, at_length));
    if !profile.keys.is_empty() && profile.inner.is_empty() {
        let keys: Vec<_> = profile.keys.iter().map(|key| displayed(key, 40)).collect();
        facts.push(format!(
            "keys {}",
            some_of(&keys, if at_length { usize::MAX } else { 12 })
        ));
    }
    facts.join("; ")
}

/// `None` for ordinary text.
fn shapes(profile: &ColumnProfile, width: usize) -> Option<String> {
    let is_mostly = |kinds: &[ShapeKind]| profile.share_of(kinds) >= 0.3;
    let dates = profile
        .shapes
        .iter()
        .filter(|shape| shape.kind == ShapeKind::Date)
        .count();
    let advice = if let Some(separator) = &profile.separator {
        let example = example_of(profile, ShapeKind::List, 3 * width / 2);
        return Some(format!(
            "lists (use string_split on {}) like {example}",
            quoted(separator, width)
        ));
    } else if is_mostly(&[ShapeKind::Date]) {
        let order = profile
            .day_first
            .map(|first| format!(" with day_first := {first}"))
            .unwrap_or_default();
        let spellings = if dates > 1 {
            format!(" in {dates} formats")
        } else {
            String::new()
        };
        format!("dates as text{spellings} (use parse_timestamp{order})")
    } else if is_mostly(&[ShapeKind::Number, ShapeKind::FormattedNumber]) {
        if profile.share_of(&[ShapeKind::FormattedNumber]) > 0.0 {
            "numbers as text (use parse_number)".to_owned()
        } else {
            "numbers as text".to_owned()
        }
    } else if profile.share_of(&[ShapeKind::PythonLiteral]) >= 0.05 {
        "Python literals (use python_json)".to_owned()
    } else if profile.holds_python {
        "JSON, some of whose strings are Python literals (use python_json on those)".to_owned()
    } else if is_mostly(&[ShapeKind::Json]) {
        "JSON".to_owned()
    } else if is_mostly(&[ShapeKind::Prose]) {
        return Some(format!(
            "prose like {}",
            example_of(profile, ShapeKind::Prose, 3 * width)
        ));
    } else if profile
        .shapes
        .first()
        .is_some_and(|shape| shape.kind == ShapeKind::Key && shape.share >= 0.3)
    {
        "keys".to_owned()
    } else {
        return None;
    };
    // The values under the keys say more than the start of one object would. In a list of lists, places matter too.
    let has_tuples = profile
        .inner
        .iter()
        .any(|inner| inner.path.contains("[*][*]"));
    if !profile.inner.is_empty() && profile.shapes.len() == 1 && !has_tuples {
        return Some(advice);
    }
    let example = |shape: &Shape| {
        let is_nested = matches!(shape.kind, ShapeKind::Json | ShapeKind::PythonLiteral);
        let example = if is_nested {
            displayed(&shape.example, 2 * width)
        } else {
            quoted(&shape.example, width)
        };
        if profile.shapes.len() > 1 {
            format!("{example} ({})", percent(shape.share))
        } else {
            example
        }
    };
    Some(format!(
        "{advice} like {}",
        profile
            .shapes
            .iter()
            .take(width / 8)
            .map(example)
            .collect::<Vec<_>>()
            .join(", ")
    ))
}

fn example_of(profile: &ColumnProfile, kind: ShapeKind, width: usize) -> String {
    profile
        .shapes
        .iter()
        .find(|shape| shape.kind == kind)
        .map(|shape| quoted(&shape.example, width))
        .unwrap_or_default()
}
