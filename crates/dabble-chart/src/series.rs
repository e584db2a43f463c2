//! Which series are shown, and in what order.

use dabble_core::text::OTHERS;

use crate::rows::{Row, are_periods};
use crate::{Kind, Plot, label};

/// As many as the palette can tell apart.
pub const MAX_SERIES: usize = 8;
/// Of a heatmap, which needs no palette.
const MAX_HEATMAP_ROWS: usize = 40;

/// Renumbers the rows' series in the order of their names, so that a series keeps its colour from chart to chart.
/// Also returns whether the last stands for several.
pub fn keep_largest_series(
    plot: &Plot,
    names: Vec<String>,
    rows: &mut Vec<Row>,
    notes: &mut Vec<String>,
) -> (Vec<String>, bool) {
    let mut sizes = vec![None; names.len()];
    for row in rows.iter().filter(|row| !row.y.is_nan()) {
        *sizes[row.series].get_or_insert(0.0) += row.y.abs();
    }
    let present: Vec<(usize, f64)> = sizes
        .into_iter()
        .enumerate()
        .filter_map(|(series, size)| Some((series, size?)))
        .collect();
    let most = if plot.kind == Kind::Heatmap {
        MAX_HEATMAP_ROWS
    } else {
        MAX_SERIES
    };
    let count = present.len();
    let has_others = count > most && plot.shows_totals();
    let mut kept = largest(present, most - usize::from(has_others));
    notes.extend((count > most).then(|| largest_note(kept.len(), count, "series", has_others)));
    let as_number = |series: usize| names[series].parse().unwrap_or(f64::INFINITY);
    // A heatmap's rows stay in the query's order, which may be that of the weekdays.
    let is_sorted = plot.kind != Kind::Heatmap
        || are_periods(&names)
        || kept.iter().all(|series| as_number(*series).is_finite());
    if is_sorted {
        kept.sort_by(|&a, &b| {
            as_number(a)
                .total_cmp(&as_number(b))
                .then_with(|| natural_order(&names[a]).cmp(&natural_order(&names[b])))
        });
    }
    rows.retain_mut(|row| {
        let place = kept.iter().position(|series| *series == row.series);
        place
            .or(has_others.then_some(kept.len()))
            .map(|place| row.series = place)
            .is_some()
    });
    let kept = kept.into_iter().map(|series| names[series].clone());
    (
        kept.chain(has_others.then(|| OTHERS.to_owned())).collect(),
        has_others,
    )
}

pub fn largest_note(shown: usize, all: usize, things: &str, has_others: bool) -> String {
    let rest = if has_others {
        ", and the others as one"
    } else {
        ""
    };
    format!(
        "shows the {shown} largest of {} {things}{rest}",
        label::count(all)
    )
}

/// The indexes with the `count` largest sizes, in rising order of index.
pub fn largest(mut sizes: Vec<(usize, f64)>, count: usize) -> Vec<usize> {
    sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut kept: Vec<usize> = sizes
        .into_iter()
        .take(count)
        .map(|(index, _)| index)
        .collect();
    kept.sort_unstable();
    kept
}

/// "Shop 2" comes before "Shop 10", and a label such as "(missing)" last.
fn natural_order(name: &str) -> (bool, &str, usize, &str) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (name.starts_with('('), stem, name.len(), name)
}
