//! Where everything goes on the page.

use crate::canvas::{AXIS, Canvas, FONT_SIZE, GRID, Pixel, TITLE_SIZE, Text, paint};
use crate::shape::{Bars, Bins, MAX_CATEGORIES, Points, Shape, extent};
use crate::ticks::{Scale, Tick};
use crate::{Chart, label};
use dabble_core::text::rounded;

const WIDTH: i32 = 800;
const MARGIN: i32 = 24;
const PLOT_HEIGHT: i32 = 340;
const LINE_HEIGHT: i32 = 16;
/// Between a label and what it labels.
const GAP: i32 = 8;
const MAX_LABEL_WIDTH: i32 = 260;
const MAX_TICK_WIDTH: i32 = 140;
const MAX_BAR_WIDTH: f64 = 72.0;

pub fn draw(chart: &Chart) -> String {
    let header = Header::new(chart);
    match &chart.shape {
        Shape::Bars(bars) => {
            upright_bars(&header, bars).unwrap_or_else(|| level_bars(&header, bars))
        }
        Shape::Points(points) => plot_points(&header, points),
        Shape::Bins(bins) => histogram(&header, bins),
    }
}

/// None where the labels would not fit side by side.
fn upright_bars(header: &Header, bars: &Bars) -> Option<String> {
    let y = value_axis(bars);
    let mut frame = Frame::upright(header, y, (-0.5, bars.labels.len() as f64 - 0.5));
    let slot = f64::from(frame.right - frame.left) / bars.labels.len() as f64;
    let fits = |room: f64| {
        bars.labels
            .iter()
            .all(|label| f64::from(width(label) + GAP) <= room)
    };
    if !fits(slot) && !bars.in_sequence {
        return None;
    }
    frame.label_x(&Scale::Labels(bars.labels.clone()), &[]);
    let series = bars.values[0].len() as f64;
    let thickness = (slot * 0.76 / series).min(MAX_BAR_WIDTH);
    let value_room = if series > 1.0 { thickness } else { slot - 4.0 };
    let show_values = bars
        .values
        .iter()
        .flatten()
        .flatten()
        .all(|&value| f64::from(width(&rounded(value))) <= value_room);
    if show_values {
        frame.make_room_for_values(bars);
    }
    Some(frame.paint(|canvas| {
        for (place, index, value) in each_bar(bars) {
            let start =
                f64::from(frame.x(place as f64)) + (index as f64 - series / 2.0) * thickness;
            let left = start.round() as i32;
            let end = frame.y(value);
            let right =
                left + thickness.round() as i32 - i32::from(series > 1.0 && thickness > 4.0);
            if value != 0.0 {
                canvas.bar((left, frame.y(0.0)), (right, end), index);
            }
            if show_values {
                let y = if value < 0.0 {
                    end + GAP + 2
                } else {
                    end - GAP - 1
                };
                canvas.text(&rounded(value), ((left + right) / 2, y), Text::Centred);
            }
        }
    }))
}

fn level_bars(header: &Header, bars: &Bars) -> String {
    let series = bars.values[0].len() as i32;
    let thickness = if series == 1 && bars.labels.len() <= 15 {
        22
    } else {
        14
    };
    let slot = series * thickness + GAP;
    let labels: Vec<String> = bars
        .labels
        .iter()
        .map(|label| fit(label, MAX_LABEL_WIDTH))
        .collect();
    let heading = fit(&header.chart.x_title, MAX_LABEL_WIDTH);
    let left = MARGIN
        + labels
            .iter()
            .map(|label| width(label))
            .max()
            .unwrap_or(0)
            .max(width(&heading))
        + GAP;
    let room = |negative: bool| {
        let values = each_bar(bars)
            .map(|bar| bar.2)
            .filter(|value| (*value < 0.0) == negative);
        values
            .map(|value| width(&rounded(value)) + GAP)
            .max()
            .unwrap_or(GAP * i32::from(!negative))
    };
    let top = header.height + LINE_HEIGHT;
    let right = WIDTH - MARGIN;
    let bottom = top + slot * labels.len() as i32;
    let (low, high) = extent(each_bar(bars).map(|bar| bar.2).chain([0.0]));
    let range = if low == high {
        (0.0, 1.0)
    } else {
        Scale::Numbers.widen(low, high)
    };
    let pixels = (left + room(true), right - room(false));
    let x = |value: f64| place(value, range, pixels);
    let ticks = fitting_ticks(
        &Scale::of_numbers(each_bar(bars).map(|bar| bar.2)),
        range,
        pixels,
        &[],
    );

    paint((WIDTH, bottom + 3 * LINE_HEIGHT + MARGIN), |canvas| {
        header.draw(canvas);
        canvas.text(&heading, (left - GAP, top - GAP - 4), Text::Heading);
        for tick in &ticks {
            canvas.rule((x(tick.at), top), (x(tick.at), bottom), GRID);
            canvas.text(
                &tick.label,
                (x(tick.at), bottom + LINE_HEIGHT - 2),
                Text::Centred,
            );
        }
        let title_at = ((left + right) / 2, bottom + 2 * LINE_HEIGHT + GAP);
        canvas.text(
            &fit(&header.chart.y_title, right - left),
            title_at,
            Text::AxisTitle,
        );
        let middle = |place: usize| top + slot * place as i32 + slot / 2;
        for (place, label) in labels.iter().enumerate() {
            canvas.text(label, (left - GAP, middle(place)), Text::Ending);
        }
        for (place, index, value) in each_bar(bars) {
            let y = middle(place) - series * thickness / 2 + index as i32 * thickness;
            canvas.bar(
                (x(0.0), y),
                (x(value), y + thickness - i32::from(series > 1)),
                index,
            );
            let (offset, how) = if value < 0.0 {
                (-5, Text::Ending)
            } else {
                (5, Text::Starting)
            };
            canvas.text(&rounded(value), (x(value) + offset, y + thickness / 2), how);
        }
        canvas.rule((x(0.0), top), (x(0.0), bottom), AXIS);
    })
}

fn plot_points(header: &Header, points: &Points) -> String {
    let (low, high) = extent(points.drawn().map(|point| point.1));
    let y = Scale::of_numbers(points.drawn().map(|point| point.1)).ticks(low, high, 8);
    let (low, high) = extent(points.drawn().map(|point| point.0));
    let (low, high) = points.scale.widen(low, high);
    let padding = if matches!(points.scale, Scale::Labels(_)) {
        ((high - low) * 0.02).max(0.5)
    } else {
        (high - low) * 0.02
    };
    let mut frame = Frame::upright(header, y, (low - padding, high + padding));
    frame.label_x(&points.scale, &[]);
    let pixel = |point: &(f64, f64)| (frame.x(point.0), frame.y(point.1));
    frame.paint(|canvas| {
        if points.joined {
            for (index, series) in points.series.iter().enumerate() {
                for run in series
                    .split(|point| point.1.is_nan())
                    .filter(|run| !run.is_empty())
                {
                    canvas.line(
                        run.iter().map(pixel).collect(),
                        index,
                        if series.len() > 500 { 1 } else { 2 },
                    );
                    if run.len() == 1 || series.len() <= 30 {
                        run.iter()
                            .for_each(|point| canvas.dot(pixel(point), index, 3, 1.0));
                    }
                }
            }
            return;
        }
        let (radius, opacity) = match points.drawn().count() {
            ..=100 => (4, 0.85),
            101..=1_000 => (3, 0.65),
            _ => (2, 0.45),
        };
        // The smallest series goes on top, where it is not buried.
        let mut order: Vec<_> = points.series.iter().enumerate().collect();
        order.sort_by_key(|(_, series)| std::cmp::Reverse(series.len()));
        for (index, series) in order {
            series
                .iter()
                .for_each(|point| canvas.dot(pixel(point), index, radius, opacity));
        }
    })
}

/// Series are stacked.
fn histogram(header: &Header, bins: &Bins) -> String {
    let tallest = extent(bins.counts.iter().map(|counts| counts.iter().sum())).1;
    let edge = |index: usize| bins.edges[index].at - if bins.single_values { 0.5 } else { 0.0 };
    let mut frame = Frame::upright(
        header,
        Scale::WholeNumbers.ticks(0.0, tallest, 7),
        (edge(0), edge(bins.counts.len())),
    );
    frame.label_x(&bins.scale, &bins.edges);
    frame.paint(|canvas| {
        for (bin, counts) in bins.counts.iter().enumerate() {
            let mut below = 0.0;
            for (index, count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
                // However tall the others are, a bin that is not empty must show.
                let top = frame.y(below + count).min(frame.bottom - 2);
                canvas.bar(
                    (frame.x(edge(bin)) + 1, frame.y(below)),
                    (frame.x(edge(bin + 1)), top),
                    index,
                );
                below += count;
            }
        }
    })
}

/// The title, and under it the legend, in as many rows as it takes.
struct Header<'a> {
    chart: &'a Chart,
    /// The legend's title has no series.
    legend: Vec<(Option<usize>, String, Pixel)>,
    height: i32,
}

impl<'a> Header<'a> {
    const SWATCH: i32 = 10;

    fn new(chart: &'a Chart) -> Self {
        let mut legend = Vec::new();
        let mut x = MARGIN;
        let mut y = MARGIN + GAP;
        if let Some(series) = &chart.legend {
            y += LINE_HEIGHT + GAP + 4;
            let names = series
                .values
                .iter()
                .enumerate()
                .map(|(index, name)| (Some(index), fit(name, MAX_LABEL_WIDTH)));
            for (index, text) in [(None, fit(&series.name, MAX_LABEL_WIDTH) + ":")]
                .into_iter()
                .chain(names)
            {
                let length = width(&text) + index.map_or(0, |_| Self::SWATCH + GAP);
                if x + length > WIDTH - MARGIN {
                    (x, y) = (MARGIN, y + LINE_HEIGHT + 4);
                }
                legend.push((index, text, (x, y)));
                x += length + GAP + 4;
            }
        }
        Self {
            chart,
            legend,
            height: y + LINE_HEIGHT + GAP + 4,
        }
    }

    fn draw(&self, canvas: &Canvas) {
        // Bold letters are an eighth wider.
        let title = label::shorten(&self.chart.title, (WIDTH - 2 * MARGIN) as usize, |text| {
            label::pixels(text, TITLE_SIZE + 2) as usize
        });
        canvas.text(&title, (MARGIN, MARGIN + GAP), Text::Title);
        for (index, text, (x, y)) in &self.legend {
            if let Some(index) = index {
                canvas.bar(
                    (*x, y - Self::SWATCH / 2),
                    (x + Self::SWATCH, y + Self::SWATCH / 2),
                    *index,
                );
            }
            canvas.text(
                text,
                (x + index.map_or(0, |_| Self::SWATCH + 5), *y),
                Text::Starting,
            );
        }
    }
}

/// Axes with the values running upwards.
struct Frame<'a> {
    header: &'a Header<'a>,
    left: i32,
    right: i32,
    bottom: i32,
    x_range: (f64, f64),
    y_range: (f64, f64),
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
}

impl<'a> Frame<'a> {
    fn upright(header: &'a Header, y_ticks: Vec<Tick>, x_range: (f64, f64)) -> Self {
        let left = MARGIN
            + LINE_HEIGHT
            + GAP
            + y_ticks
                .iter()
                .map(|tick| width(&tick.label))
                .max()
                .unwrap_or(0)
            + GAP;
        let y_range = extent(y_ticks.iter().map(|tick| tick.at));
        let right = WIDTH - MARGIN - GAP;
        let bottom = header.height + PLOT_HEIGHT;
        Self {
            header,
            left,
            right,
            bottom,
            x_range,
            y_range,
            x_ticks: Vec::new(),
            y_ticks,
        }
    }

    fn label_x(&mut self, scale: &Scale, edges: &[Tick]) {
        self.x_ticks = fitting_ticks(scale, self.x_range, (self.left, self.right), edges);
    }

    /// Under the lowest bar. Above the highest, the header leaves room.
    fn make_room_for_values(&mut self, bars: &Bars) {
        let lowest = extent(each_bar(bars).map(|bar| bar.2)).0;
        if lowest < 0.0 {
            self.y_range.0 = self
                .y_range
                .0
                .min(lowest - (self.y_range.1 - self.y_range.0) * 0.07);
        }
    }

    fn x(&self, value: f64) -> i32 {
        place(value, self.x_range, (self.left, self.right))
    }

    fn y(&self, value: f64) -> i32 {
        place(value, self.y_range, (self.bottom, self.header.height))
    }

    fn paint(&self, marks: impl FnOnce(&Canvas)) -> String {
        let &Self {
            header,
            left,
            right,
            bottom,
            ..
        } = self;
        let has_context = self.x_ticks.iter().any(|tick| !tick.context.is_empty());
        let title_y = bottom + (2 + i32::from(has_context)) * LINE_HEIGHT + GAP + 2;
        paint((WIDTH, title_y + MARGIN), |canvas| {
            header.draw(canvas);
            for tick in &self.y_ticks {
                canvas.rule(
                    (left, self.y(tick.at)),
                    (right, self.y(tick.at)),
                    if tick.at == 0.0 { AXIS } else { GRID },
                );
                canvas.text(&tick.label, (left - GAP, self.y(tick.at)), Text::Ending);
            }
            canvas.rule((left, bottom), (right, bottom), AXIS);
            let mut context = "";
            for tick in &self.x_ticks {
                let x = self.x(tick.at);
                canvas.rule((x, bottom), (x, bottom + 5), AXIS);
                canvas.text(
                    &tick.label,
                    (on_page(x, &tick.label), bottom + LINE_HEIGHT),
                    Text::Centred,
                );
                if std::mem::replace(&mut context, &tick.context) != tick.context {
                    canvas.text(
                        context,
                        (on_page(x, context), bottom + 2 * LINE_HEIGHT),
                        Text::Centred,
                    );
                }
            }
            canvas.text(
                &fit(&header.chart.x_title, right - left),
                ((left + right) / 2, title_y),
                Text::AxisTitle,
            );
            let middle = (MARGIN + 4, bottom - PLOT_HEIGHT / 2);
            canvas.text(
                &fit(&header.chart.y_title, PLOT_HEIGHT),
                middle,
                Text::UprightAxisTitle,
            );
            marks(canvas);
        })
    }
}

/// From zero, since a bar's length is its value.
fn value_axis(bars: &Bars) -> Vec<Tick> {
    let (low, high) = extent(each_bar(bars).map(|bar| bar.2).chain([0.0]));
    Scale::of_numbers(each_bar(bars).map(|bar| bar.2)).ticks(
        low,
        if low == high { 1.0 } else { high },
        7,
    )
}

/// The most ticks whose labels stand apart and that, if there are `edges`, stand on them.
fn fitting_ticks(
    scale: &Scale,
    range: (f64, f64),
    pixels: (i32, i32),
    edges: &[Tick],
) -> Vec<Tick> {
    let labels = if let Scale::Labels(labels) = scale {
        labels.len()
    } else {
        0
    };
    let most = if labels > 0 { MAX_CATEGORIES } else { 13 };
    let room = MAX_TICK_WIDTH.max((pixels.1 - pixels.0) / labels.max(1) as i32);
    let slack = (range.1 - range.0) * 1e-9;
    let candidates = (1..=most).rev().map(|steps| {
        let mut ticks = scale.ticks(range.0, range.1, steps);
        ticks.retain(|tick| (range.0 - slack..=range.1 + slack).contains(&tick.at));
        ticks
            .iter_mut()
            .for_each(|tick| tick.label = fit(&tick.label, room));
        ticks
    });
    let span = |tick: &Tick| {
        let middle = on_page(place(tick.at, range, pixels), &tick.label);
        let half = width(&tick.label).max(width(&tick.context) - 20) / 2;
        (middle - half, middle + half)
    };
    let apart = |ticks: &Vec<Tick>| {
        // A label for every bar is worth a squeeze.
        let gap = if ticks.len() == labels {
            GAP / 2
        } else {
            3 * GAP
        };
        ticks
            .windows(2)
            .all(|pair| span(&pair[0]).1 + gap <= span(&pair[1]).0)
    };
    let on_edges = |ticks: &Vec<Tick>| {
        ticks.len() > 2
            && ticks
                .iter()
                .all(|tick| edges.iter().any(|edge| (edge.at - tick.at).abs() <= slack))
    };
    let mut fitting = candidates.filter(apart);
    fitting
        .clone()
        .find(on_edges)
        .or_else(|| fitting.next())
        .unwrap_or_default()
}

/// The place of its label, its series and its value.
fn each_bar(bars: &Bars) -> impl Iterator<Item = (usize, usize, f64)> {
    bars.values.iter().enumerate().flat_map(|(place, values)| {
        values
            .iter()
            .enumerate()
            .filter_map(move |(series, value)| Some((place, series, (*value)?)))
    })
}

fn place(value: f64, range: (f64, f64), pixels: (i32, i32)) -> i32 {
    pixels.0
        + ((value - range.0) / (range.1 - range.0) * f64::from(pixels.1 - pixels.0)).round() as i32
}

/// Moves centred text in from the edge.
fn on_page(x: i32, text: &str) -> i32 {
    x.min(WIDTH - width(text) / 2 - 4).max(width(text) / 2 + 4)
}

fn width(text: &str) -> i32 {
    label::pixels(text, FONT_SIZE)
}

fn fit(text: &str, room: i32) -> String {
    label::shorten(text, room as usize, |text| width(text) as usize)
}
