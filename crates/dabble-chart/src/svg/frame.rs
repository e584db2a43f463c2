//! Axes with the values running upwards.

use super::page::Page;
use super::{GAP, LINE_HEIGHT, MARGIN, fit, place, widest, width};
use crate::canvas::{AXIS, Canvas, GRID, Text};
use crate::shape::{MAX_CATEGORIES, extent};
use crate::ticks::{Scale, Tick};

const PLOT_HEIGHT: i32 = 340;
const MAX_TICK_WIDTH: i32 = 140;
const MAX_TURNED_WIDTH: i32 = 120;

pub struct Frame<'a> {
    page: &'a Page<'a>,
    pub left: i32,
    pub right: i32,
    x_range: (f64, f64),
    pub y_range: (f64, f64),
    x_labels: XLabels,
    x_title: String,
    y_ticks: Vec<Tick>,
    /// Those of a second axis, on the right. They are placed on the first one's scale.
    right_ticks: Vec<Tick>,
}

/// What stands under the marks.
#[derive(Default)]
pub struct XLabels {
    ticks: Vec<Tick>,
    /// Whether they run upwards, for lack of room.
    are_turned: bool,
}

impl<'a> Frame<'a> {
    pub fn new(
        page: &'a Page<'a>,
        y_ticks: Vec<Tick>,
        right_ticks: Vec<Tick>,
        x_range: (f64, f64),
    ) -> Self {
        let axis_width =
            |ticks: &[Tick]| LINE_HEIGHT + 2 * GAP + widest(ticks.iter().map(|tick| &tick.label));
        Self {
            page,
            left: MARGIN + axis_width(&y_ticks),
            right: page.width
                - MARGIN
                - if right_ticks.is_empty() {
                    GAP
                } else {
                    axis_width(&right_ticks)
                },
            x_range,
            y_range: extent(y_ticks.iter().map(|tick| tick.at)),
            x_labels: XLabels::default(),
            x_title: page.chart.x_title.clone(),
            y_ticks,
            right_ticks,
        }
    }

    /// With ticks that, if there are `edges`, stand on them.
    pub fn label_x(&mut self, scale: &Scale, edges: &[Tick]) {
        let sides = (self.left, self.right);
        self.x_labels = XLabels::of_scale(scale, self.x_range, sides, self.page.width, edges);
        if let Some(axis) = &self.page.chart.x {
            let with_steps =
                |steps| axis.ticks_between(edges.iter().map(|edge| edge.at), self.x_range, steps);
            self.x_labels.ticks =
                fitting_ticks(with_steps, 0, self.x_range, sides, self.page.width, edges);
        }
        if *scale == Scale::Log {
            self.x_title += " (log scale)";
        }
    }

    pub fn label_bars(&mut self, labels: &[String], in_sequence: bool) {
        self.x_labels = XLabels::of_slots(
            labels,
            in_sequence,
            (self.left, self.right),
            self.page.width,
        );
    }

    pub fn x(&self, value: f64) -> i32 {
        place(value, self.x_range, (self.left, self.right))
    }

    /// Of a position on the axis.
    pub fn y(&self, position: f64) -> i32 {
        place(position, self.y_range, (self.bottom(), self.page.top))
    }

    pub fn bottom(&self) -> i32 {
        self.page.top + self.page.body_height(PLOT_HEIGHT, self.x_labels.height())
    }

    pub fn paint(&self, marks: impl FnOnce(&Canvas)) -> String {
        let &Self {
            page, left, right, ..
        } = self;
        let bottom = self.bottom();
        page.paint(bottom + self.x_labels.height(), |canvas| {
            for tick in &self.y_ticks {
                let colour = if tick.at == 0.0 && !page.chart.y.is_log {
                    AXIS
                } else {
                    GRID
                };
                canvas.fill((left, self.y(tick.at)), (right, self.y(tick.at)), colour);
                canvas.text(&tick.label, (left - GAP, self.y(tick.at)), Text::Ending);
            }
            for tick in &self.right_ticks {
                canvas.text(&tick.label, (right + GAP, self.y(tick.at)), Text::Starting);
            }
            canvas.fill((left, bottom), (right, bottom), AXIS);
            self.x_labels.draw(
                canvas,
                &self.x_title,
                |at| self.x(at),
                (left, right),
                bottom,
                page.width,
            );
            let title = |text: &str, x: i32| {
                canvas.text(
                    &fit(text, bottom - page.top + 2 * MARGIN),
                    (x, page.top.midpoint(bottom)),
                    Text::UprightAxisTitle,
                )
            };
            title(&page.chart.y.full_title(), MARGIN + 4);
            if let Some(line) = page
                .chart
                .line
                .as_ref()
                .filter(|_| !self.right_ticks.is_empty())
            {
                title(&line.title, page.width - MARGIN - 4);
            }
            marks(canvas);
        })
    }
}

impl XLabels {
    fn of_scale(
        scale: &Scale,
        range: (f64, f64),
        pixels: (i32, i32),
        page_width: i32,
        edges: &[Tick],
    ) -> Self {
        let labels = if let Scale::Labels(labels) = scale {
            labels.len()
        } else {
            0
        };
        let ticks = fitting_ticks(
            |steps| scale.ticks(range.0, range.1, steps),
            labels,
            range,
            pixels,
            page_width,
            edges,
        );
        Self {
            ticks,
            are_turned: false,
        }
    }

    /// For labels at the places 0, 1, 2 and so on. Of a sequence some are left out, and others are turned.
    pub fn of_slots(
        labels: &[String],
        in_sequence: bool,
        pixels: (i32, i32),
        page_width: i32,
    ) -> Self {
        let slot = f64::from(pixels.1 - pixels.0) / labels.len() as f64;
        if in_sequence || fit_side_by_side(labels, slot) {
            return Self::of_scale(
                &Scale::Labels(labels.to_vec()),
                (-0.5, labels.len() as f64 - 0.5),
                pixels,
                page_width,
                &[],
            );
        }
        let shortened = Scale::Labels(
            labels
                .iter()
                .map(|label| fit(label, MAX_TURNED_WIDTH))
                .collect(),
        );
        let most = (pixels.1 - pixels.0) / (LINE_HEIGHT - 4);
        Self {
            ticks: shortened.ticks(0.0, labels.len() as f64, most.max(1) as usize),
            are_turned: true,
        }
    }

    /// With the axis's title and the page's margin.
    pub fn height(&self) -> i32 {
        let has_context = self.ticks.iter().any(|tick| !tick.context.is_empty());
        let labels = if self.are_turned {
            widest(self.ticks.iter().map(|tick| &tick.label)) + GAP
        } else {
            (1 + i32::from(has_context)) * LINE_HEIGHT
        };
        labels + LINE_HEIGHT + GAP + 2 + MARGIN
    }

    pub fn draw(
        &self,
        canvas: &Canvas,
        title: &str,
        x_of: impl Fn(f64) -> i32,
        (left, right): (i32, i32),
        bottom: i32,
        page_width: i32,
    ) {
        let mut context = "";
        for tick in &self.ticks {
            let x = x_of(tick.at);
            canvas.fill((x, bottom), (x, bottom + 5), AXIS);
            if self.are_turned {
                canvas.text(&tick.label, (x, bottom + GAP), Text::UprightEnding);
            } else {
                canvas.text(
                    &tick.label,
                    (on_page(x, &tick.label, page_width), bottom + LINE_HEIGHT),
                    Text::Centred,
                );
            }
            if std::mem::replace(&mut context, &tick.context) != tick.context {
                canvas.text(
                    context,
                    (on_page(x, context, page_width), bottom + 2 * LINE_HEIGHT),
                    Text::Centred,
                );
            }
        }
        canvas.text(
            &fit(title, right - left),
            (left.midpoint(right), bottom + self.height() - MARGIN),
            Text::AxisTitle,
        );
    }
}

pub fn fit_side_by_side(labels: &[String], slot: f64) -> bool {
    f64::from(widest(labels) + GAP) <= slot
}

/// The most ticks whose labels stand apart and that, if there are `edges`, stand on them. `with_steps` gives ticks in
/// about so many steps, and `labels` is their number if they are categories.
pub fn fitting_ticks(
    with_steps: impl Fn(usize) -> Vec<Tick>,
    labels: usize,
    range: (f64, f64),
    pixels: (i32, i32),
    page_width: i32,
    edges: &[Tick],
) -> Vec<Tick> {
    let most = if labels > 0 { MAX_CATEGORIES } else { 13 };
    let room = MAX_TICK_WIDTH.max((pixels.1 - pixels.0) / labels.max(1) as i32);
    let slack = (range.1 - range.0) * 1e-9;
    let candidates = (1..=most).rev().map(|steps| {
        let mut ticks = with_steps(steps);
        ticks.retain(|tick| (range.0 - slack..=range.1 + slack).contains(&tick.at));
        ticks
            .iter_mut()
            .for_each(|tick| tick.label = fit(&tick.label, room));
        ticks
    });
    let span = |tick: &Tick| {
        let middle = on_page(place(tick.at, range, pixels), &tick.label, page_width);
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
        ticks.len() >= edges.len().clamp(1, 3)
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

/// Moves centred text in from the edge.
fn on_page(x: i32, text: &str, page_width: i32) -> i32 {
    x.min(page_width - width(text) / 2 - 4)
        .max(width(text) / 2 + 4)
}
