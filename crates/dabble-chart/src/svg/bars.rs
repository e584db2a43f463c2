//! Bars: upright, on their side, under a line, and in a histogram.

use super::frame::{Frame, fit_side_by_side, fitting_ticks};
use super::page::Page;
use super::{GAP, LINE_HEIGHT, MARGIN, fit, place, widest, width};
use crate::axis::Axis;
use crate::canvas::{AXIS, Canvas, FONT_SIZE, GRID, PALETTE, PAPER, Pixel, Text};
use crate::shape::{Bars, Bins, Layout, Piece, extent};
use crate::ticks::Tick;

const MAX_BAR_WIDTH: f64 = 72.0;
/// Of a label's room, what its bars take.
const FILL: f64 = 0.76;
/// A line in the bars' format shares their axis if its peak is within this factor of theirs.
const SHARED_AXIS_FACTOR: f64 = 3.0;

pub fn draw(page: &Page<'_>, bars: &Bars) -> String {
    let chart = page.chart;
    let line = || bars.line.iter().copied().filter(|value| !value.is_nan());
    let peak = |values: &mut dyn Iterator<Item = f64>| {
        values.fold(0.0, |peak: f64, value| peak.max(value.abs()))
    };
    let is_comparable =
        (peak(&mut line()) / peak(&mut bars.tips())).ln().abs() <= SHARED_AXIS_FACTOR.ln();
    let own_axis = chart.line.as_ref().filter(|axis| {
        line().next().is_some()
            && (chart.y.is_log || axis.format != chart.y.format || !is_comparable)
    });
    let ticks = chart.y.ticks_for_bars(
        bars.tips().chain(line().filter(|_| own_axis.is_none())),
        page.tick_steps(),
    );
    let line_axis = own_axis.map(|axis| LineAxis::new(axis, line(), &ticks));
    let right_ticks = line_axis.as_ref().map(LineAxis::ticks).unwrap_or_default();
    let mut frame = Frame::new(
        page,
        ticks,
        right_ticks,
        (-0.5, bars.labels.len() as f64 - 0.5),
    );
    let slot = f64::from(frame.right - frame.left) / bars.labels.len() as f64;
    let needs_room =
        !fit_side_by_side(&bars.labels, slot) && !bars.in_sequence && chart.line.is_none();
    if chart.is_horizontal || needs_room {
        return level(page, bars);
    }
    frame.label_bars(&bars.labels, bars.in_sequence);
    upright(page, bars, frame, line_axis)
}

fn upright(
    page: &Page<'_>,
    bars: &Bars,
    mut frame: Frame<'_>,
    line_axis: Option<LineAxis>,
) -> String {
    let axis = &page.chart.y;
    let slot = f64::from(frame.right - frame.left) / bars.labels.len() as f64;
    let abreast = bars.abreast() as f64;
    let thickness = (slot * FILL / abreast).min(MAX_BAR_WIDTH);
    let captions = Vec::from_iter(captions(bars, axis));
    let room = if abreast > 1.0 { thickness } else { slot - 4.0 };
    // A line would run through them.
    let has_captions = bars.line.is_empty()
        && f64::from(widest(captions.iter().map(|caption| &caption.1))) <= room;
    let lowest = extent(bars.tips()).0;
    // Above the highest bar, the header leaves room.
    if has_captions && lowest < 0.0 {
        let share = f64::from(LINE_HEIGHT + GAP) / f64::from(frame.bottom() - page.top);
        frame.y_range.0 = frame
            .y_range
            .0
            .min(lowest - (frame.y_range.1 - frame.y_range.0) * share);
    }
    let y = |value: f64| frame.y(axis.position(value).max(frame.y_range.0));
    let sides = |piece: &Piece| {
        let nth = if bars.layout == Layout::Stacked {
            0.0
        } else {
            piece.series as f64
        };
        let left = (f64::from(frame.x(piece.place as f64)) + (nth - abreast / 2.0) * thickness)
            .round() as i32;
        (
            left,
            left + thickness.round() as i32 - i32::from(abreast > 1.0 && thickness > 4.0),
        )
    };
    frame.paint(|canvas| {
        for piece in bars.pieces() {
            let (left, right) = sides(&piece);
            let from = (left, y(piece.ends[0]));
            let to = (right, y(piece.ends[1]));
            page.mark(
                [from, to],
                &bars.labels[piece.place],
                piece.series,
                piece.value,
            );
            if piece.value != 0.0 {
                draw_piece(canvas, page, bars, &piece, from, to);
            }
        }
        for (piece, caption) in captions.iter().filter(|_| has_captions) {
            let (left, right) = sides(piece);
            let offset = if piece.ends[1] < 0.0 {
                GAP + 2
            } else {
                -GAP - 1
            };
            canvas.text(
                caption,
                (left.midpoint(right), y(piece.ends[1]) + offset),
                Text::Centred,
            );
        }
        let position = |value: f64| {
            line_axis
                .as_ref()
                .map_or(value, |axis| axis.position(value))
        };
        let points = Vec::from_iter(
            bars.line
                .iter()
                .zip(0..)
                .map(|(value, at)| (frame.x(f64::from(at)), position(*value))),
        );
        let valued = points.iter().zip(&bars.line).zip(&bars.labels);
        for ((point, value), label) in valued.filter(|((_, value), _)| !value.is_nan()) {
            if let Some(line) = &page.chart.line {
                let at = (point.0, frame.y(point.1));
                page.mark_as(
                    [at; 2],
                    format!("{label}, {}", line.title),
                    line.write_exactly(*value),
                );
            }
        }
        for run in points
            .split(|point| point.1.is_nan())
            .filter(|run| !run.is_empty())
        {
            let pixels = Vec::from_iter(run.iter().map(|(x, position)| (*x, frame.y(*position))));
            canvas.line(pixels.clone(), PAPER, 4);
            pixels
                .iter()
                .filter(|_| slot > 12.0 || run.len() == 1)
                .for_each(|pixel| canvas.dot(*pixel, page.line_colour(), 4, 1.0));
            canvas.line(pixels, page.line_colour(), 2);
        }
    })
}

fn level(page: &Page<'_>, bars: &Bars) -> String {
    let axis = &page.chart.y;
    let count = bars.labels.len() as i32;
    let abreast = bars.abreast() as i32;
    let natural = abreast * if abreast == 1 && count <= 15 { 22 } else { 14 } + GAP;
    let top = page.top + LINE_HEIGHT;
    let below = 3 * LINE_HEIGHT + MARGIN;
    let height = page.body_height(natural * count + LINE_HEIGHT, below) - LINE_HEIGHT;
    // Every bar keeps its label, even if the page must be taller than was asked.
    let slot = (height / count).max(FONT_SIZE).max(2 * abreast);
    let thickness = ((slot - GAP.min(slot / 4)) / abreast).min(MAX_BAR_WIDTH as i32 / 2);
    let bottom = top + slot * count;

    let labels = Vec::from_iter(
        bars.labels
            .iter()
            .map(|label| fit(label, page.label_room())),
    );
    let heading = fit(&page.chart.x_title, page.label_room());
    let left = MARGIN + widest(labels.iter().chain([&heading])) + GAP;
    let right = page.width - MARGIN;
    let mut captions = Vec::from_iter(captions(bars, axis));
    if (abreast > 1 && thickness < FONT_SIZE)
        || 4 * widest(captions.iter().map(|caption| &caption.1)) > right - left
    {
        captions.clear();
    }
    let room = |is_negative: bool| {
        let widths = captions
            .iter()
            .filter(|(piece, _)| (piece.ends[1] < 0.0) == is_negative)
            .map(|(_, caption)| width(caption) + GAP);
        widths.max().unwrap_or(GAP * i32::from(!is_negative))
    };
    let range = axis.range_for_bars(bars.tips());
    let pixels = (left + room(true), right - room(false));
    let x = |value: f64| place(axis.position(value).max(range.0), range, pixels);
    let ticks = fitting_ticks(
        |steps| axis.ticks_between(bars.tips(), range, steps),
        0,
        range,
        pixels,
        page.width,
        &[],
    );
    let middle = |place: usize| top + slot * place as i32 + slot / 2;
    let upper = |piece: &Piece| {
        middle(piece.place) - abreast * thickness / 2
            + i32::from(abreast > 1) * piece.series as i32 * thickness
    };

    page.paint(bottom + below, |canvas| {
        canvas.text(&heading, (left - GAP, top - GAP - 4), Text::Heading);
        for tick in &ticks {
            let x = place(tick.at, range, pixels);
            canvas.fill((x, top), (x, bottom), GRID);
            canvas.text(&tick.label, (x, bottom + LINE_HEIGHT - 2), Text::Centred);
        }
        canvas.text(
            &fit(&axis.full_title(), right - left),
            (left.midpoint(right), bottom + 2 * LINE_HEIGHT + GAP),
            Text::AxisTitle,
        );
        for (place, label) in labels.iter().enumerate() {
            canvas.text(label, (left - GAP, middle(place)), Text::Ending);
        }
        for piece in bars.pieces() {
            let lower = upper(&piece) + thickness - i32::from(abreast > 1);
            let from = (x(piece.ends[0]), upper(&piece));
            let to = (x(piece.ends[1]), lower);
            page.mark(
                [from, to],
                &bars.labels[piece.place],
                piece.series,
                piece.value,
            );
            draw_piece(canvas, page, bars, &piece, from, to);
        }
        for (piece, caption) in &captions {
            let (offset, how) = if piece.ends[1] < 0.0 {
                (-5, Text::Ending)
            } else {
                (5, Text::Starting)
            };
            canvas.text(
                caption,
                (x(piece.ends[1]) + offset, upper(piece) + thickness / 2),
                how,
            );
        }
        canvas.fill((x(0.0), top), (x(0.0), bottom), AXIS);
    })
}

/// A piece of a stack has its value inside, if there is room.
fn draw_piece(
    canvas: &Canvas,
    page: &Page<'_>,
    bars: &Bars,
    piece: &Piece,
    from: Pixel,
    to: Pixel,
) {
    canvas.bar(from, to, piece.series);
    let value = page.chart.y.write(piece.value);
    let fits = (from.0 - to.0).abs() >= width(&value) + 4 && (from.1 - to.1).abs() >= FONT_SIZE + 2;
    if fits && bars.layout == Layout::Stacked && bars.values[0].len() > 1 && bars.line.is_empty() {
        canvas.text(
            &value,
            (from.0.midpoint(to.0), from.1.midpoint(to.1)),
            Text::On(PALETTE[piece.series]),
        );
    }
}

/// What stands at the tips: each bar's value, or each stack's total. A stack that goes both ways has no tip for that.
fn captions(bars: &Bars, axis: &Axis) -> impl Iterator<Item = (Piece, String)> {
    let are_shares = bars
        .values
        .iter()
        .all(|values| (values.iter().flatten().sum::<f64>() - 1.0).abs() < 1e-9);
    let goes_both_ways = |values: &Vec<Option<f64>>| {
        let (low, high) = extent(values.iter().flatten().copied());
        low < 0.0 && high > 0.0
    };
    let has_totals = !are_shares && !bars.values.iter().any(goes_both_ways);
    let is_tip = move |piece: &Piece| {
        let is_last = bars.values[piece.place][piece.series + 1..]
            .iter()
            .all(Option::is_none);
        bars.layout != Layout::Stacked || (has_totals && is_last)
    };
    bars.pieces()
        .filter(is_tip)
        .map(|piece| (piece, axis.write(piece.ends[1])))
}

/// The axis of a line over bars, with its ticks on the bars' grid.
struct LineAxis {
    ticks: Vec<Tick>,
    /// The first and the last tick of the bars.
    onto: (f64, f64),
}

impl LineAxis {
    fn new(axis: &Axis, values: impl Iterator<Item = f64> + Clone, grid: &[Tick]) -> Self {
        let fitting = (1..grid.len())
            .rev()
            .map(|steps| axis.ticks_for_bars(values.clone(), steps));
        let ticks = fitting
            .clone()
            .find(|ticks| ticks.len() <= grid.len())
            .or(fitting.last())
            .unwrap_or_default();
        let step = ticks[1].at - ticks[0].at;
        let steps = grid.len().max(ticks.len()) - 1;
        Self {
            ticks: axis.ticks_between(
                values,
                (ticks[0].at, ticks[0].at + step * steps as f64),
                steps,
            ),
            onto: extent(grid.iter().map(|tick| tick.at)),
        }
    }

    fn position(&self, value: f64) -> f64 {
        let (low, high) = extent(self.ticks.iter().map(|tick| tick.at));
        self.onto.0 + (value - low) / (high - low) * (self.onto.1 - self.onto.0)
    }

    fn ticks(&self) -> Vec<Tick> {
        self.ticks
            .iter()
            .map(|tick| Tick {
                at: self.position(tick.at),
                ..tick.clone()
            })
            .collect()
    }
}

/// Series are stacked.
pub fn histogram(page: &Page<'_>, Bins { binning, counts }: &Bins) -> String {
    let totals = counts.iter().map(|counts| counts.iter().sum());
    let edge =
        |index: usize| binning.edges[index].at - if binning.single_values { 0.5 } else { 0.0 };
    let mut frame = Frame::new(
        page,
        page.chart.y.ticks_for_bars(totals, page.tick_steps()),
        Vec::new(),
        (edge(0), edge(counts.len())),
    );
    frame.label_x(&binning.scale, &binning.edges);
    frame.paint(|canvas| {
        for (bin, counts) in counts.iter().enumerate() {
            let mut below = 0.0;
            for (index, count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
                // However tall the others are, a bin that is not empty must show.
                let top = frame.y(below + count).min(frame.bottom() - 2);
                let from = (frame.x(edge(bin)) + 1, frame.y(below));
                let to = (frame.x(edge(bin + 1)), top);
                canvas.bar(from, to, index);
                page.mark([from, to], &binning.label(bin..bin + 1), index, *count);
                below += count;
            }
        }
    })
}
