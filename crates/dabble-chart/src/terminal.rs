//! The chart in characters.

use unicode_width::UnicodeWidthStr;

use crate::rows::MAX_SERIES;
use crate::shape::{Bars, Bins, Points, Shape, extent};
use crate::ticks::Scale;
use crate::{Chart, label};
use dabble_core::text::rounded;

const MAX_BAR_LINES: usize = 30;
const MAX_BIN_LINES: usize = 20;
const MARKS: [char; MAX_SERIES] = ['•', 'o', '+', 'x', '*', '#', '@', '%'];
const FILLS: [char; MAX_SERIES] = ['█', '░', '▓', '▒', '#', '=', '+', ':'];
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// A line of a bar chart: its label, and the series and value of each piece of its bar.
type BarLine = (String, Vec<(usize, f64)>);

pub fn draw(chart: &Chart, width: usize) -> String {
    let (body, symbols) = match &chart.shape {
        Shape::Bars(bars) => (
            draw_bars(bar_lines(bars), chart.legend.is_none(), width),
            FILLS,
        ),
        Shape::Bins(bins) => (
            draw_bars(bin_lines(bins), chart.legend.is_none(), width),
            FILLS,
        ),
        Shape::Points(points) => (draw_points(points, width), MARKS),
    };
    let mut lines = vec![chart.title.clone()];
    lines.extend(body);
    let mut legend: Vec<String> = Vec::new();
    for (name, symbol) in chart
        .legend
        .iter()
        .flat_map(|legend| &legend.values)
        .zip(symbols)
    {
        match legend.last_mut() {
            Some(line) if line.width() + name.width() + 5 <= width => {
                *line += &format!("   {symbol} {name}")
            }
            _ => legend.push(format!("{symbol} {name}")),
        }
    }
    lines
        .iter()
        .chain(&legend)
        .map(|line| fit(line.trim_end(), width) + "\n")
        .collect()
}

fn bar_lines(bars: &Bars) -> Vec<BarLine> {
    let groups = bars
        .labels
        .iter()
        .zip(&bars.values)
        .flat_map(|(label, values)| {
            let present = values
                .iter()
                .enumerate()
                .filter_map(|(series, value)| Some((series, (*value)?)));
            present.enumerate().map(|(nth, piece)| {
                (
                    if nth == 0 {
                        label.clone()
                    } else {
                        String::new()
                    },
                    vec![piece],
                )
            })
        });
    groups.collect()
}

/// Neighbouring bins share a line where there are too many.
fn bin_lines(bins: &Bins) -> Vec<BarLine> {
    let merged = if bins.single_values {
        1
    } else {
        bins.counts.len().div_ceil(MAX_BIN_LINES)
    };
    let lines = bins
        .counts
        .chunks(merged)
        .enumerate()
        .map(|(line, counts)| {
            let from = &bins.edges[line * merged];
            let to = &bins.edges[line * merged + counts.len()];
            let label = match bins.scale {
                _ if bins.single_values => from.label.clone(),
                Scale::Dates | Scale::Times => format!("from {} {}", from.label, from.context)
                    .trim_end()
                    .to_owned(),
                _ => format!("{} to <{}", from.label, to.label),
            };
            // The last bin also holds a value that is exactly its upper edge.
            let is_closed =
                bins.scale == Scale::Numbers && (line + 1) * merged >= bins.counts.len();
            let pieces = (0..counts[0].len())
                .map(|series| (series, counts.iter().map(|bin| bin[series]).sum()));
            (
                if is_closed {
                    label.replace('<', "")
                } else {
                    label
                },
                pieces.collect(),
            )
        });
    lines.collect()
}

/// Only full blocks come in eighths, so bars are `smooth` only when there is one series.
fn draw_bars(mut lines: Vec<BarLine>, smooth: bool, width: usize) -> Vec<String> {
    let hidden = lines.len().saturating_sub(MAX_BAR_LINES);
    lines.truncate(MAX_BAR_LINES);
    let totals: Vec<f64> = lines
        .iter()
        .map(|line| line.1.iter().map(|piece| piece.1).sum())
        .collect();
    let value_width = totals
        .iter()
        .map(|total| rounded(*total).len())
        .max()
        .unwrap_or(0);
    let room = width.saturating_sub(value_width + 3);
    let label_width = lines
        .iter()
        .map(|line| line.0.width())
        .max()
        .unwrap_or(0)
        .min(room / 2);
    let (low, high) = extent(totals.iter().copied().chain([0.0]));
    let cells = |value: f64| {
        if value == 0.0 {
            0.0
        } else {
            value.abs() / (high - low) * (room - label_width - 1) as f64
        }
    };
    let left_width = cells(low).ceil() as usize;

    let drawn = lines.iter().zip(totals).map(|((name, pieces), total)| {
        let mut bar = String::new();
        let mut reached = 0.0;
        for &(series, value) in pieces {
            reached += value;
            let length = if smooth && total > 0.0 {
                cells(reached).floor()
            } else {
                cells(reached).round()
            };
            bar.extend(std::iter::repeat_n(
                FILLS[series],
                (length as usize).saturating_sub(bar.width()),
            ));
        }
        if total > 0.0 && (smooth || bar.is_empty()) {
            bar +=
                EIGHTHS[((cells(total).fract() * 8.0) as usize).max(usize::from(bar.is_empty()))];
        }
        let (left, right) = if total < 0.0 {
            (bar.as_str(), "")
        } else {
            ("", bar.as_str())
        };
        let name = fit(name, label_width);
        format!(
            "{} {}│{right} {}",
            pad(&name, label_width),
            pad(left, left_width),
            rounded(total)
        )
    });
    drawn
        .chain((hidden > 0).then(|| format!("… and {hidden} more bars")))
        .collect()
}

fn draw_points(points: &Points, width: usize) -> Vec<String> {
    let (low, high) = extent(points.drawn().map(|point| point.1));
    let ticks = Scale::of_numbers(points.drawn().map(|point| point.1)).ticks(low, high, 5);
    let y_range = extent(ticks.iter().map(|tick| tick.at));
    let rows_per_tick = (12 / (ticks.len() - 1)).max(2);
    let height = rows_per_tick * (ticks.len() - 1) + 1;
    let margin = ticks
        .iter()
        .map(|tick| tick.label.len())
        .max()
        .unwrap_or(0)
        .min(width - 8);
    let columns = width - margin - 2;
    let (first, last) = extent(points.drawn().map(|point| point.0));
    let x_range = points.scale.widen(first, last);
    let cell = |(x, y): (f64, f64)| {
        let share =
            |value: f64, (low, high): (f64, f64)| ((value - low) / (high - low)).clamp(0.0, 1.0);
        (
            share(x, x_range) * (columns - 1) as f64,
            share(y, y_range) * (height - 1) as f64,
        )
    };

    let mut grid = vec![vec![' '; columns]; height];
    for (series, mark) in points.series.iter().zip(MARKS) {
        for run in series.split(|point| point.1.is_nan()) {
            for (index, &point) in run.iter().enumerate() {
                let from = cell(if points.joined {
                    run[index.saturating_sub(1)]
                } else {
                    point
                });
                let to = cell(point);
                let steps = (to.0 - from.0)
                    .abs()
                    .max((to.1 - from.1).abs())
                    .ceil()
                    .max(1.0);
                for share in (1..=steps as usize).map(|step| step as f64 / steps) {
                    let between =
                        |from: f64, to: f64| (from + (to - from) * share).round() as usize;
                    grid[between(from.1, to.1)][between(from.0, to.0)] = mark;
                }
            }
        }
    }
    let rows = grid.iter().enumerate().rev().map(|(row, cells)| {
        let (label, axis) = if row % rows_per_tick == 0 {
            (ticks[row / rows_per_tick].label.as_str(), '┤')
        } else {
            ("", '│')
        };
        format!(
            "{} {axis}{}",
            pad(&fit(label, margin), margin),
            String::from_iter(cells)
        )
    });
    let write = |x: f64| match points.scale {
        Scale::Numbers | Scale::WholeNumbers => rounded(x),
        _ => fit(&points.scale.write(x), columns / 2 - 1),
    };
    let start = write(first);
    let end = write(last);
    let ends = if first == last {
        pad(&start, (columns + start.width()) / 2)
    } else {
        format!(
            "{start} {}",
            pad(&end, columns.saturating_sub(start.width() + 1))
        )
    };
    let indent = " ".repeat(margin);
    rows.chain([
        format!("{indent} └{}", "─".repeat(columns)),
        format!("{indent}  {ends}"),
    ])
    .collect()
}

fn fit(text: &str, width: usize) -> String {
    label::shorten(text, width, |text| text.width())
}

/// Aligns to the right, by terminal columns rather than characters.
fn pad(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.width())) + text
}
