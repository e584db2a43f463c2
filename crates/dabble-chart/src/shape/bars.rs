//! A value for each label and series, as bars, a heatmap and a pie have.

use std::collections::{HashMap, HashSet};

use dabble_core::Error;
use dabble_core::text::OTHERS;
use dabble_core::value::calendar::DateTime;

use super::{Shape, points, stacked};
use crate::rows::{Row, Rows, are_periods, usable_on};
use crate::series::{MAX_SERIES, largest, largest_note};
use crate::ticks::{self, Scale, time};
use crate::{Kind, Plot, Stack, label};

/// Of bars that each need their label.
pub const MAX_CATEGORIES: usize = 40;
/// Of all series together, unless they are stacked.
const MAX_BARS: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    SideBySide,
    Stacked,
    Heatmap,
    Pie,
}

#[derive(Clone, Debug)]
pub struct Bars {
    pub layout: Layout,
    pub labels: Vec<String>,
    /// For each label, each series' value.
    pub values: Vec<Vec<Option<f64>>>,
    /// For each label, if there is a line. NaN is a gap.
    pub line: Vec<f64>,
    /// The labels are rising numbers or dates, so a reader can do without some of them.
    pub in_sequence: bool,
}

/// The rows of one x.
#[derive(Clone)]
pub struct Group {
    pub x: f64,
    /// Of each series.
    pub values: Vec<Option<f64>>,
    line: f64,
    /// The sum of its rows without their signs, before any become shares.
    size: f64,
}

/// A bar, or a piece of a stack.
#[derive(Clone, Copy)]
pub struct Piece {
    /// That of its label.
    pub place: usize,
    pub series: usize,
    pub value: f64,
    /// The values at its two ends.
    pub ends: [f64; 2],
}

impl Bars {
    pub fn pieces(&self) -> impl Iterator<Item = Piece> + Clone {
        self.values
            .iter()
            .enumerate()
            .flat_map(move |(place, values)| {
                values.iter().zip(stacked(values)).enumerate().filter_map(
                    move |(series, (value, in_stack))| {
                        let value = (*value)?;
                        let ends = if self.layout == Layout::Stacked {
                            in_stack
                        } else {
                            [0.0, value]
                        };
                        Some(Piece {
                            place,
                            series,
                            value,
                            ends,
                        })
                    },
                )
            })
    }

    /// The values that the bars reach to.
    pub fn tips(&self) -> impl Iterator<Item = f64> + Clone {
        self.pieces().map(|piece| piece.ends[1])
    }

    /// How many bars stand beside each other at one label.
    pub fn abreast(&self) -> usize {
        if self.layout == Layout::Stacked {
            1
        } else {
            self.values[0].len()
        }
    }
}

/// In the order of their first rows.
pub fn groups(
    plot: &Plot,
    Rows {
        series,
        rows,
        has_others,
        ..
    }: &Rows,
    notes: &mut Vec<String>,
) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut places = HashMap::new();
    let mut has_repeats = false;
    let mut unsettled_lines = HashSet::new();
    for row in rows {
        let place = *places.entry(row.x.to_bits()).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group {
                x: row.x,
                values: vec![None; series.len()],
                line: f64::NAN,
                size: 0.0,
            });
        }
        let group = &mut groups[place];
        has_repeats |=
            group.values[row.series].is_some() && !(*has_others && row.series + 1 == series.len());
        *group.values[row.series].get_or_insert(0.0) += row.y;
        group.size += row.y.abs();
        let line = plot
            .line
            .as_ref()
            .map_or(f64::NAN, |line| usable_on(line.values[row.at], false));
        if !line.is_nan() && !group.line.is_nan() && line != group.line {
            unsettled_lines.insert(place);
        }
        group.line = group.line.max(line);
    }
    if has_repeats {
        notes.push("rows with the same x are added up".into());
    }
    if !unsettled_lines.is_empty() {
        notes.push(
            "the line needs one value for each x, and is left out where it has several".into(),
        );
        unsettled_lines
            .into_iter()
            .for_each(|place| groups[place].line = f64::NAN);
    }
    if plot.style.stack == Some(Stack::Shares) {
        for group in &mut groups {
            let whole = group.size.max(f64::MIN_POSITIVE);
            group
                .values
                .iter_mut()
                .flatten()
                .for_each(|value| *value /= whole);
        }
    }
    groups
}

pub fn bars(plot: &Plot, rows: &Rows, notes: &mut Vec<String>) -> Result<Shape, Error> {
    let layout = match plot.kind {
        Kind::Heatmap => Layout::Heatmap,
        Kind::Pie => Layout::Pie,
        _ if plot.style.stack.is_some() => Layout::Stacked,
        _ => Layout::SideBySide,
    };
    let mut groups = groups(plot, rows, notes);
    if layout == Layout::Pie {
        return pie(&rows.scale, groups, notes).map(Shape::Bars);
    }
    // Rows in the order of their values are a ranking. Other numbers and dates belong in their own order.
    let is_text = matches!(&rows.scale, Scale::Labels(labels) if !are_periods(labels));
    let is_ranking = rows.rows.len() > 3
        && layout != Layout::Heatmap
        && (rows.rows.is_sorted_by(|a, b| a.y >= b.y) || rows.rows.is_sorted_by(|a, b| a.y <= b.y));
    if !is_text && !is_ranking {
        groups.sort_by(|a, b| a.x.total_cmp(&b.x));
    }
    let in_sequence = !is_text && groups.is_sorted_by(|a, b| a.x < b.x);
    let abreast = if layout == Layout::SideBySide {
        rows.series.len()
    } else {
        1
    };
    let limit = (MAX_BARS / abreast).min(if in_sequence {
        MAX_BARS
    } else {
        MAX_CATEGORIES
    });
    if groups.len() > limit && in_sequence {
        return too_many(plot, layout, rows, groups, notes);
    } else if groups.len() > limit {
        notes.push(largest_note(limit, groups.len(), "categories", false));
        let sizes = groups.iter().map(|group| group.size);
        groups = largest(sizes.enumerate().collect(), limit)
            .into_iter()
            .map(|index| groups[index].clone())
            .collect();
    }
    Ok(Shape::Bars(Bars {
        layout,
        labels: labels(&rows.scale, &groups),
        line: groups
            .iter()
            .map(|group| group.line)
            .filter(|_| plot.line.is_some())
            .collect(),
        values: groups.into_iter().map(|group| group.values).collect(),
        in_sequence,
    }))
}

/// What a long sequence becomes.
fn too_many(
    plot: &Plot,
    layout: Layout,
    rows: &Rows,
    groups: Vec<Group>,
    notes: &mut Vec<String>,
) -> Result<Shape, Error> {
    let too_many = format!("{} values of x are too many", label::count(groups.len()));
    if layout == Layout::Heatmap || plot.line.is_some() {
        return Err(Error::new(format!("{too_many} for this kind of chart"))
            .hint("group them into longer periods or ranges."));
    } else if layout == Layout::Stacked {
        notes.push(format!("{too_many} for bars, so these are areas"));
        return Ok(Shape::Points(points::areas(rows, groups, notes)));
    }
    notes.push(format!("{too_many} for bars, so this is a line"));
    let sums = groups.iter().flat_map(|group| {
        group.values.iter().enumerate().filter_map(|(series, y)| {
            Some(Row {
                x: group.x,
                y: (*y)?,
                series,
                at: 0,
            })
        })
    });
    let sums = Rows {
        scale: rows.scale.clone(),
        series: rows.series.clone(),
        has_others: rows.has_others,
        rows: sums.collect(),
    };
    Ok(Shape::Points(points::lines(plot, &sums, notes)))
}

/// The largest slice comes first.
fn pie(scale: &Scale, mut groups: Vec<Group>, notes: &mut Vec<String>) -> Result<Bars, Error> {
    if groups.iter().all(|group| group.size == 0.0) {
        return Err(Error::new("every value is zero, so there are no shares")
            .hint("plot the values as bars."));
    }
    groups.sort_by(|a, b| b.size.total_cmp(&a.size));
    let count = groups.len();
    let others = groups.split_off(if count > MAX_SERIES {
        MAX_SERIES - 1
    } else {
        count
    });
    let mut labels = labels(scale, &groups);
    let mut values = Vec::from_iter(groups.into_iter().map(|group| group.values));
    if !others.is_empty() {
        notes.push(largest_note(labels.len(), count, "categories", true));
        labels.push(OTHERS.to_owned());
        values.push(vec![Some(others.iter().map(|group| group.size).sum())]);
    }
    Ok(Bars {
        layout: Layout::Pie,
        labels,
        values,
        line: Vec::new(),
        in_sequence: false,
    })
}

fn labels(scale: &Scale, groups: &[Group]) -> Vec<String> {
    let all_dates = |test: fn(DateTime) -> bool| {
        *scale == Scale::Dates && groups.len() > 1 && groups.iter().all(|group| test(time(group.x)))
    };
    let are_months = all_dates(|at| at.day == 1);
    let are_years = are_months && all_dates(|at| at.month == 1);
    let write = |x: f64| {
        if are_years {
            ticks::year(time(x))
        } else if are_months {
            ticks::month_and_year(time(x))
        } else {
            scale.write(x)
        }
    };
    groups.iter().map(|group| write(group.x)).collect()
}
