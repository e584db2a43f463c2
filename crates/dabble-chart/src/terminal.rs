//! The chart in characters.

use unicode_width::UnicodeWidthStr;

use crate::axis::Axis;
use crate::series::MAX_SERIES;
use crate::shape::{Bars, Bins, Layout, Points, Shape, extent};
use crate::ticks::{Scale, Tick};
use crate::{Chart, Format, label};
use dabble_core::text::rounded;

const MAX_BAR_LINES: usize = 30;
const MAX_BIN_LINES: usize = 20;
const MIN_BAR_ROOM: usize = 8;
const MARKS: [char; MAX_SERIES] = ['•', 'o', '+', 'x', '*', '#', '@', '%'];
const FILLS: [char; MAX_SERIES] = ['█', '░', '▓', '▒', '#', '=', '+', ':'];
const SHADES: [char; 5] = ['·', '░', '▒', '▓', '█'];
/// The edges of a band.
const EDGE: char = '·';
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// A line of a bar chart.
struct BarLine {
    label: String,
    /// The series and the value of each piece of its bar.
    pieces: Vec<(usize, f64)>,
    /// What stands after it.
    caption: String,
}

pub fn draw(chart: &Chart, width: usize) -> String {
    let is_smooth = chart.legend.is_none();
    let (body, symbols) = match &chart.shape {
        Shape::Bars(bars) if bars.layout == Layout::Heatmap => {
            (draw_heatmap(chart, bars, width), &[][..])
        }
        Shape::Bars(bars) => (
            draw_bars(bar_lines(chart, bars), is_smooth, width),
            &FILLS[..],
        ),
        Shape::Bins(bins) => (draw_bars(bin_lines(bins), is_smooth, width), &FILLS[..]),
        Shape::Points(points) => (draw_points(points, &chart.y, width), &MARKS[..]),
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

fn bar_lines(chart: &Chart, bars: &Bars) -> Vec<BarLine> {
    let whole: f64 = bars.tips().sum();
    let mut lines: Vec<BarLine> = Vec::new();
    let mut last = None;
    let mut pieces = Vec::from_iter(bars.pieces());
    pieces.sort_by_key(|piece| {
        (
            piece.place,
            bars.layout == Layout::Stacked && piece.value < 0.0,
        )
    });
    for piece in pieces {
        let is_first = last.replace(piece.place) != Some(piece.place);
        // The pieces of a stack share a line, but for those that go the other way.
        let is_stacked_on = |line: &&mut BarLine| {
            bars.layout == Layout::Stacked
                && !is_first
                && (line.pieces[0].1 < 0.0) == (piece.value < 0.0)
        };
        match lines.last_mut().filter(is_stacked_on) {
            Some(line) => line.pieces.push((piece.series, piece.value)),
            None => lines.push(BarLine {
                label: if is_first {
                    bars.labels[piece.place].clone()
                } else {
                    String::new()
                },
                pieces: vec![(piece.series, piece.value)],
                caption: String::new(),
            }),
        }
        let line = lines.last_mut().expect("the piece is on a line");
        let over = chart
            .line
            .as_ref()
            .zip(bars.line.get(piece.place))
            .filter(|(_, value)| !value.is_nan() && !line.label.is_empty());
        let aside = match over {
            Some((axis, value)) => format!(" ({})", axis.write(*value)),
            None if bars.layout == Layout::Pie => {
                format!(" ({})", Format::Share.write(piece.value / whole))
            }
            None => String::new(),
        };
        line.caption = chart.y.write(line.total()) + &aside;
    }
    lines
}

impl BarLine {
    fn total(&self) -> f64 {
        self.pieces.iter().map(|piece| piece.1).sum()
    }
}

/// A shade for each cell, with as many columns as fit.
fn draw_heatmap(chart: &Chart, bars: &Bars, width: usize) -> Vec<String> {
    let names = chart
        .legend
        .as_ref()
        .map_or(&[][..], |legend| &legend.values);
    let margin = names
        .iter()
        .map(|name| name.width())
        .max()
        .unwrap_or(0)
        .min(width / 3);
    let room = width - margin - 2;
    let shown = bars.labels.len().min(room);
    let cell_width = (room / shown).min(6);
    let (low, high) = extent(bars.tips());
    let shade = |value: f64| {
        SHADES
            [(((value - low) / (high - low) * SHADES.len() as f64) as usize).min(SHADES.len() - 1)]
    };
    let rows = names
        .iter()
        .enumerate()
        .take(MAX_BAR_LINES)
        .map(|(series, name)| {
            let cells = bars.values[..shown].iter().flat_map(|values| {
                std::iter::repeat_n(values[series].map_or(' ', shade), cell_width)
            });
            format!(
                "{} │{}",
                pad(&fit(name, margin), margin),
                String::from_iter(cells)
            )
        });
    let hidden = [
        (names.len().saturating_sub(MAX_BAR_LINES), "rows"),
        (bars.labels.len() - shown, "columns"),
    ];
    let [least, most] = [low, high].map(|value| chart.y.write(value));
    rows.chain([
        format!(
            "{}  {} to {}",
            " ".repeat(margin),
            bars.labels[0],
            bars.labels[shown - 1]
        ),
        format!("{least} {} {most}", String::from_iter(SHADES)),
    ])
    .chain(
        hidden
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, things)| format!("… and {count} more {things}")),
    )
    .collect()
}

/// Neighbouring bins share a line where there are too many.
fn bin_lines(Bins { binning, counts }: &Bins) -> Vec<BarLine> {
    let merged = if binning.single_values {
        1
    } else {
        counts.len().div_ceil(MAX_BIN_LINES)
    };
    let lines = counts.chunks(merged).enumerate().map(|(line, bins)| {
        let first = line * merged;
        let label = binning.label(first..first + bins.len());
        BarLine {
            label,
            pieces: (0..bins[0].len())
                .map(|series| (series, bins.iter().map(|bin| bin[series]).sum()))
                .collect(),
            caption: rounded(bins.iter().flatten().sum()),
        }
    });
    lines.collect()
}

/// Only full blocks come in eighths, so bars are `smooth` only when there is one series.
fn draw_bars(mut lines: Vec<BarLine>, smooth: bool, width: usize) -> Vec<String> {
    let hidden = lines.len().saturating_sub(MAX_BAR_LINES);
    lines.truncate(MAX_BAR_LINES);
    let totals = Vec::from_iter(lines.iter().map(BarLine::total));
    lines
        .iter_mut()
        .for_each(|line| line.caption = fit(&line.caption, width - MIN_BAR_ROOM));
    let room = width
        - lines
            .iter()
            .map(|line| line.caption.width())
            .max()
            .unwrap_or(0)
        - 3;
    let label_width = lines
        .iter()
        .map(|line| line.label.width())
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

    let drawn = lines.iter().zip(totals).map(
        |(
            BarLine {
                label,
                pieces,
                caption,
            },
            total,
        )| {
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
                bar += EIGHTHS
                    [((cells(total).fract() * 8.0) as usize).max(usize::from(bar.is_empty()))];
            }
            let (left, right) = if total < 0.0 {
                (bar.as_str(), "")
            } else {
                ("", bar.as_str())
            };
            let name = fit(label, label_width);
            format!(
                "{} {}│{right} {caption}",
                pad(&name, label_width),
                pad(left, left_width)
            )
        },
    );
    drawn
        .chain((hidden > 0).then(|| format!("… and {hidden} more bars")))
        .collect()
}

fn draw_points(points: &Points, axis: &Axis, width: usize) -> Vec<String> {
    let ticks = axis.ticks(points.drawn().map(|point| point.1), 5);
    let y_range = extent(ticks.iter().map(|tick| tick.at));
    let rows_per_tick = (12 / (ticks.len() - 1)).max(2);
    let height = rows_per_tick * (ticks.len() - 1) + 1;
    let margin = ticks
        .iter()
        .map(|tick| tick.label.width())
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
            share(axis.position(y), y_range) * (height - 1) as f64,
        )
    };

    let mut grid = vec![vec![' '; columns]; height];
    for band in points.bands.iter().flatten().filter(|_| !points.is_area) {
        for (column, row) in band.ends.map(|end| cell((band.x, end))) {
            grid[row.round() as usize][column.round() as usize] = EDGE;
        }
    }
    let row_of = |tick: &Tick| {
        ((tick.at - y_range.0) / (y_range.1 - y_range.0) * (height - 1) as f64).round() as usize
    };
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
        let (label, axis) = ticks
            .iter()
            .find(|tick| row_of(tick) == row)
            .map_or(("", '│'), |tick| (&tick.label, '┤'));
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
