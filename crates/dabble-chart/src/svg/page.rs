//! The page's size, and what stands above the marks: the title, the notes, and the legend in as many rows as it takes.

use std::cell::{Cell, RefCell};

use dabble_core::text::capitalised;

use super::{GAP, LINE_HEIGHT, MARGIN, Mark, fit, width};
use crate::canvas::{Canvas, PALETTE, Pixel, RGBColor, TITLE_SIZE, Text, paint};
use crate::shape::{Layout, Shape};
use crate::{Chart, label};

const WIDTH: u32 = 800;
/// A wider page is drawn this wide and enlarged, so that its text can be read on a slide.
const MAX_DRAWN_WIDTH: u32 = 900;
/// No page is enlarged so far that less than this is left of its height.
const MIN_DRAWN_HEIGHT: u32 = 400;
const HEADING_STEP: i32 = 21;
const SWATCH: i32 = 10;
/// What is left for the marks, however much the rest needs.
const MIN_BODY_HEIGHT: i32 = 60;

pub struct Page<'a> {
    pub chart: &'a Chart,
    pub width: i32,
    /// Where the marks may start.
    pub top: i32,
    height: Option<i32>,
    zoom: f64,
    /// Whether it was painted taller than asked.
    pub has_grown: Cell<bool>,
    pub painted_height: Cell<i32>,
    pub marks: RefCell<Vec<Mark>>,
    /// The lines of the title and of the notes, each at its y.
    headings: Vec<(String, Text, i32)>,
    legend: Vec<(Key, String, Pixel)>,
}

/// What stands before a name in the legend.
#[derive(Clone, Copy)]
enum Key {
    Nothing,
    Swatch(RGBColor),
    Line(RGBColor),
}

impl<'a> Page<'a> {
    pub fn new(chart: &'a Chart) -> Self {
        let full_width = chart.width.unwrap_or(WIDTH);
        let most = chart.height.map_or(f64::INFINITY, |height| {
            f64::from(height) / f64::from(MIN_DRAWN_HEIGHT)
        });
        let zoom = (f64::from(full_width) / f64::from(MAX_DRAWN_WIDTH))
            .min(most)
            .max(1.0);
        let drawn = |size: u32| (f64::from(size) / zoom).round() as i32;
        let mut page = Self {
            chart,
            width: drawn(full_width),
            top: 0,
            height: chart.height.map(drawn),
            zoom,
            has_grown: Cell::new(false),
            painted_height: Cell::new(0),
            marks: RefCell::default(),
            headings: Vec::new(),
            legend: Vec::new(),
        };
        let mut y = page.add_headings();
        let mut x = page.width;
        let mut step = LINE_HEIGHT + GAP + 4;
        for (key, name) in page.keys() {
            let text = fit(&name, page.label_room());
            let length = width(&text)
                + if matches!(key, Key::Nothing) {
                    0
                } else {
                    SWATCH + GAP
                };
            if x + length > page.width - MARGIN {
                x = MARGIN;
                y += std::mem::replace(&mut step, LINE_HEIGHT + 4);
            }
            page.legend.push((key, text, (x, y)));
            x += length + GAP + 4;
        }
        page.top = y + LINE_HEIGHT + GAP + 4;
        page
    }

    /// Returns the y of the last line. On a slide, a chart is seen without its warnings, so its notes are among them.
    fn add_headings(&mut self) -> i32 {
        let room = (self.width - 2 * MARGIN) as usize;
        // Bold letters are an eighth wider.
        let title = label::on_two_lines(&self.chart.title, room, |text| {
            label::pixels(text, TITLE_SIZE + 2) as usize
        });
        let notes = self
            .chart
            .notes
            .iter()
            .map(|note| capitalised(&label::clean(note)));
        let notes =
            notes.flat_map(|note| label::on_two_lines(&note, room, |text| width(text) as usize));
        let lines = title
            .into_iter()
            .map(|line| (line, Text::Title))
            .chain(notes.map(|line| (line, Text::Starting)));
        let mut y = MARGIN + GAP - HEADING_STEP;
        for (line, how) in lines {
            y += HEADING_STEP;
            self.headings.push((line, how, y));
        }
        y
    }

    fn keys(&self) -> Vec<(Key, String)> {
        let chart = self.chart;
        let mut keys = Vec::new();
        match &chart.legend {
            _ if matches!(&chart.shape, Shape::Bars(bars) if bars.layout == Layout::Heatmap) => {}
            Some(series) => {
                keys.push((Key::Nothing, format!("{}:", series.name)));
                keys.extend(
                    PALETTE
                        .iter()
                        .zip(&series.values)
                        .map(|(colour, name)| (Key::Swatch(*colour), name.clone())),
                );
            }
            None => keys.extend(
                chart
                    .line
                    .iter()
                    .map(|_| (Key::Swatch(PALETTE[0]), chart.y.title.clone())),
            ),
        }
        keys.extend(
            chart
                .line
                .iter()
                .map(|line| (Key::Line(self.line_colour()), line.title.clone())),
        );
        keys
    }

    /// One that no bar under it has.
    pub fn line_colour(&self) -> RGBColor {
        if self.chart.legend.is_some() {
            crate::canvas::INK
        } else {
            PALETTE[5]
        }
    }

    /// Into how many steps an upright axis is divided, at most.
    pub fn tick_steps(&self) -> usize {
        self.height
            .map_or(7, |height| ((height - self.top) / 50).clamp(3, 7) as usize)
    }

    /// The most that one label may take.
    pub fn label_room(&self) -> i32 {
        self.width * 2 / 5
    }

    /// How tall the marks are, with `below` pixels under them: as `natural`, unless the page's height was given.
    pub fn body_height(&self, natural: i32, below: i32) -> i32 {
        self.height.map_or(natural, |height| {
            (height - self.top - below).max(MIN_BODY_HEIGHT)
        })
    }

    /// `end` is where the page ends if no height was given, or if that is too little.
    pub fn paint(&self, end: i32, marks: impl FnOnce(&Canvas)) -> String {
        let height = self.height.unwrap_or(end).max(end);
        self.painted_height.set(height);
        self.has_grown
            .set(self.height.is_some_and(|asked| height > asked));
        let enlarged = |size: i32| (f64::from(size) * self.zoom).round() as u32;
        let shown_height = self
            .chart
            .height
            .filter(|_| self.height == Some(height))
            .unwrap_or(enlarged(height));
        paint(
            (self.width, height),
            (self.chart.width.unwrap_or(WIDTH), shown_height),
            |canvas| {
                self.draw_header(canvas);
                marks(canvas);
            },
        )
    }

    fn draw_header(&self, canvas: &Canvas) {
        self.headings
            .iter()
            .for_each(|(text, how, y)| canvas.text(text, (MARGIN, *y), *how));
        for &(key, ref text, (x, y)) in &self.legend {
            match key {
                Key::Nothing => {}
                Key::Swatch(colour) => {
                    canvas.fill((x, y - SWATCH / 2), (x + SWATCH, y + SWATCH / 2), colour)
                }
                Key::Line(colour) => canvas.fill((x - 1, y - 1), (x + SWATCH + 1, y + 1), colour),
            }
            let indent = if matches!(key, Key::Nothing) {
                0
            } else {
                SWATCH + 5
            };
            canvas.text(text, (x + indent, y), Text::Starting);
        }
    }
}
