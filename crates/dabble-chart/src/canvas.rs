//! Marks and text in the chart's style, drawn by plotters, which also escapes the text.
//!
//! Its own axes and legend are not used: without font files it cannot measure text, and its legend covers data.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::rows::MAX_SERIES;

pub type Pixel = (i32, i32);

pub const FONT_SIZE: i32 = 12;
pub const TITLE_SIZE: i32 = 16;
pub const GRID: RGBColor = RGBColor(0xe8, 0xea, 0xed);
pub const AXIS: RGBColor = RGBColor(0x9a, 0xa0, 0xa6);
const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
const SOFT_INK: RGBColor = RGBColor(0x57, 0x60, 0x6a);
const FONT: &str = "Helvetica Neue, Helvetica, Arial, Liberation Sans, DejaVu Sans, sans-serif";
/// Okabe and Ito's colours, with grey for their yellow, which is lost on white.
const PALETTE: [RGBColor; MAX_SERIES] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x22, 0x22, 0x22),
    RGBColor(0x99, 0x99, 0x99),
];

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

/// Text is centred on its y. Labels are soft, and titles dark.
#[derive(Clone, Copy)]
pub enum Text {
    Title,
    AxisTitle,
    UprightAxisTitle,
    /// Over a column of labels.
    Heading,
    Starting,
    Centred,
    Ending,
}

pub fn paint(size: Pixel, draw: impl FnOnce(&Canvas)) -> String {
    let mut svg = String::new();
    let canvas = Canvas(
        SVGBackend::with_string(&mut svg, (size.0 as u32, size.1 as u32)).into_drawing_area(),
    );
    sure(canvas.0.fill(&WHITE));
    draw(&canvas);
    sure(canvas.0.present());
    drop(canvas);
    svg
}

fn sure<E: std::fmt::Debug>(drawn: Result<(), E>) {
    drawn.expect("drawing into a string cannot fail");
}

impl Canvas<'_> {
    pub fn text(&self, text: &str, at: Pixel, how: Text) {
        // plotters divides sizes by this.
        const POINTS: f64 = 1.24;
        let font = |size: i32| (FONT, f64::from(size) * POINTS).into_font();
        let (font, colour, anchor) = match how {
            Text::Title => (font(TITLE_SIZE).style(FontStyle::Bold), INK, HPos::Left),
            Text::AxisTitle => (font(FONT_SIZE), INK, HPos::Center),
            Text::UprightAxisTitle => (
                font(FONT_SIZE).transform(FontTransform::Rotate270),
                INK,
                HPos::Center,
            ),
            Text::Heading => (font(FONT_SIZE).style(FontStyle::Bold), INK, HPos::Right),
            Text::Starting => (font(FONT_SIZE), SOFT_INK, HPos::Left),
            Text::Centred => (font(FONT_SIZE), SOFT_INK, HPos::Center),
            Text::Ending => (font(FONT_SIZE), SOFT_INK, HPos::Right),
        };
        if !text.is_empty() {
            sure(self.0.draw_text(
                text,
                &font.color(&colour).pos(Pos::new(anchor, VPos::Center)),
                at,
            ));
        }
    }

    /// A level or upright line, as a box one pixel thick, which stays sharp.
    pub fn rule(&self, from: Pixel, to: Pixel, colour: RGBColor) {
        self.fill(from, to, colour);
    }

    pub fn bar(&self, from: Pixel, to: Pixel, series: usize) {
        self.fill(from, to, PALETTE[series]);
    }

    pub fn line(&self, points: Vec<Pixel>, series: usize, width: u32) {
        sure(self.0.draw(&PathElement::new(
            points,
            PALETTE[series].stroke_width(width),
        )));
    }

    pub fn dot(&self, at: Pixel, series: usize, radius: i32, opacity: f64) {
        sure(self.0.draw(&Circle::new(
            at,
            radius,
            PALETTE[series].mix(opacity).filled(),
        )));
    }

    fn fill(&self, from: Pixel, to: Pixel, colour: RGBColor) {
        let corner = (from.0.min(to.0), from.1.min(to.1));
        let opposite = (
            from.0.max(to.0).max(corner.0 + 1),
            from.1.max(to.1).max(corner.1 + 1),
        );
        sure(
            self.0
                .draw(&Rectangle::new([corner, opposite], colour.filled())),
        );
    }
}
