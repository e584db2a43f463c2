//! Setting rows aside: for the hold-out, for early stopping, and when sampling.

use std::collections::BTreeMap;

use dabble_core::Error;
use fastrand::Rng;

use crate::table::{Table, Values};
use crate::target::Target;

/// Which rows the model never sees, and is scored on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum HoldOut {
    /// At random, with the same share of every class.
    #[default]
    Random,
    /// The latest rows by this column of dates or numbers.
    Time(String),
    /// Whole groups of rows that share this column's value. The column is not a feature.
    Group(String),
}

#[derive(Clone, Copy)]
pub(crate) enum Splitter<'a> {
    Random,
    Time(&'a Values),
    Group(&'a Values),
}

/// Both sides are in the table's order.
pub(crate) struct Split {
    pub kept: Vec<usize>,
    pub aside: Vec<usize>,
}

impl<'a> Splitter<'a> {
    pub fn new(hold_out: &HoldOut, table: &'a Table) -> Result<Self, Error> {
        let column = |name| {
            table
                .require(name, "to hold rows out by")
                .map(|index| &table.columns[index].1)
        };
        match hold_out {
            HoldOut::Random => Ok(Self::Random),
            HoldOut::Group(name) => column(name).map(Self::Group),
            HoldOut::Time(name) => match column(name)? {
                values @ (Values::Times(_) | Values::Numbers(_)) => Ok(Self::Time(values)),
                values => {
                    let message =
                        format!("the time column {name:?} holds {}", values.kind_in_words());
                    Err(Error::new(message).hint("cast it to a date, a timestamp or a number."))
                }
            },
        }
    }

    /// Sets aside about `share` of the rows. A time or a group is never cut in two, so with only one, nothing is.
    pub fn split(self, rows: &[usize], share: f64, target: &Target, rng: &mut Rng) -> Split {
        let wanted = |count: usize| (count as f64 * share).round() as usize;
        let mut split = Split {
            kept: Vec::new(),
            aside: Vec::new(),
        };
        let mut fill_with_whole = |groups: &[Vec<usize>]| {
            let wanted = wanted(rows.len()).max(1);
            for (index, group) in groups.iter().enumerate() {
                let comes_closer =
                    split.aside.is_empty() || split.aside.len() + group.len() / 2 < wanted;
                let time_has_a_gap = matches!(self, Self::Time(_)) && !split.kept.is_empty();
                let is_last_to_keep = split.kept.is_empty() && index + 1 == groups.len();
                let side = if comes_closer && !time_has_a_gap && !is_last_to_keep {
                    &mut split.aside
                } else {
                    &mut split.kept
                };
                side.extend(group);
            }
        };
        match self {
            Self::Time(times) => {
                let mut latest_first = rows.to_vec();
                latest_first.sort_by(|&a, &b| times.key(b).total_cmp(&times.key(a)));
                let moments = latest_first.chunk_by(|&a, &b| times.key(a) == times.key(b));
                fill_with_whole(&moments.map(<[usize]>::to_vec).collect::<Vec<_>>());
            }
            Self::Group(values) => {
                let mut groups = group_by(rows, |row| values.key(row));
                rng.shuffle(&mut groups);
                // A group that holds most of the rows is for learning from.
                groups.sort_by_key(|group| 2 * group.len() > rows.len());
                fill_with_whole(&groups);
            }
            Self::Random => {
                for mut class in group_by(rows, |row| {
                    if target.classes.is_some() {
                        target.y[row]
                    } else {
                        0.0
                    }
                }) {
                    rng.shuffle(&mut class);
                    let (aside, kept) = class.split_at(wanted(class.len()).min(class.len() - 1));
                    split.aside.extend(aside);
                    split.kept.extend(kept);
                }
            }
        }
        split.kept.sort_unstable();
        split.aside.sort_unstable();
        split
    }
}

/// At most `count` of the rows, in random order.
pub(crate) fn sample(rows: &[usize], count: usize, rng: &mut Rng) -> Vec<usize> {
    let mut rows = rows.to_vec();
    rng.shuffle(&mut rows);
    rows.truncate(count);
    rows
}

fn group_by(rows: &[usize], key: impl Fn(usize) -> f64) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<u64, Vec<usize>>::new();
    for &row in rows {
        groups.entry(key(row).to_bits()).or_default().push(row);
    }
    groups.into_values().collect()
}
