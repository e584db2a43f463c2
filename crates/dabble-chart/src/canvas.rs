//! Marks and text in the chart's style, drawn by plotters, which also escapes the text.
//!
//! Its own axes and legend are not used: without font files it cannot measure text, and its legend covers data.

use std::cell::RefCell;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
pub use plotters::prelude::RGBColor;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::series::MAX_SERIES;

pub type Pixel = (i32, i32);

pub const FONT_SIZE: i32 = 12;
pub const TITLE_SIZE: i32 = 16;
pub const GRID: RGBColor = RGBColor(0xe8, 0xea, 0xed);
pub const AXIS: RGBColor = RGBColor(0x9a, 0xa0, 0xa6);
pub const PAPER: RGBColor = WHITE;
pub const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
const SOFT_INK: RGBColor = RGBColor(0x57, 0x60, 0x6a);

const FONT: &str =
    "Helvetica Neue, Helvetica, Arial, Liberation Sans, Noto Sans, DejaVu Sans, sans-serif";
/// Okabe and Ito's colours, with grey for their yellow, which is lost on white.
pub const PALETTE: [RGBColor; MAX_SERIES] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x22, 0x22, 0x22),
    RGBColor(0x99, 0x99, 0x99),
];

pub struct Canvas<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
    /// The curves, as SVG. plotters has only straight lines between whole pixels.
    curves: RefCell<String>,
}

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
    /// Upwards, to end at its place.
    UprightEnding,
    /// On a mark of this colour.
    On(RGBColor),
}

/// What is drawn in `size` is stretched to the size `shown`.
pub fn paint(size: Pixel, shown: (u32, u32), draw: impl FnOnce(&Canvas)) -> String {
    let mut svg = String::new();
    let area =
        SVGBackend::with_string(&mut svg, (size.0 as u32, size.1 as u32)).into_drawing_area();
    let canvas = Canvas {
        area,
        curves: RefCell::default(),
    };
    sure(canvas.area.fill(&WHITE));
    draw(&canvas);
    sure(canvas.area.present());
    let curves = canvas.curves.take();
    drop(canvas);
    // They go right after the background, and so under all text.
    svg = svg.replacen("/>\n", &format!("/>\n{curves}"), 1);
    let attributes = |(width, height): (u32, u32)| format!(r#"width="{width}" height="{height}""#);
    svg.replacen(
        &attributes((size.0 as u32, size.1 as u32)),
        &attributes(shown),
        1,
    )
}

pub fn on_circle(centre: Pixel, radius: f64, turn: f64) -> (f64, f64) {
    let (sine, cosine) = (turn * std::f64::consts::TAU).sin_cos();
    (
        f64::from(centre.0) + radius * sine,
        f64::from(centre.1) - radius * cosine,
    )
}

fn is_dark(RGBColor(red, green, blue): RGBColor) -> bool {
    0.3 * f64::from(red) + 0.59 * f64::from(green) + 0.11 * f64::from(blue) < 130.0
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
            Text::UprightEnding => (
                font(FONT_SIZE).transform(FontTransform::Rotate270),
                SOFT_INK,
                HPos::Right,
            ),
            Text::On(colour) => (
                font(FONT_SIZE),
                if is_dark(colour) { WHITE } else { BLACK },
                HPos::Center,
            ),
        };
        if !text.is_empty() {
            sure(self.area.draw_text(
                text,
                &font.color(&colour).pos(Pos::new(anchor, VPos::Center)),
                at,
            ));
        }
    }

    pub fn bar(&self, from: Pixel, to: Pixel, series: usize) {
        self.fill(from, to, PALETTE[series]);
    }

    pub fn line(&self, points: Vec<Pixel>, colour: RGBColor, width: u32) {
        sure(
            self.area
                .draw(&PathElement::new(points, colour.stroke_width(width))),
        );
    }

    pub fn dashed_line(&self, points: Vec<Pixel>, colour: RGBColor) {
        sure(self.area.draw(&DashedPathElement::new(
            points,
            6,
            4,
            colour.stroke_width(2),
        )));
    }

    pub fn area(&self, outline: Vec<Pixel>, colour: RGBColor, opacity: f64) {
        sure(
            self.area
                .draw(&Polygon::new(outline, colour.mix(opacity).filled())),
        );
    }

    /// A slice of a ring, between two shares of a turn from the top.
    pub fn arc(&self, centre: Pixel, radii: [f64; 2], turns: [f64; 2], colour: RGBColor) {
        let corner = |radius: f64, turn: f64| {
            let (x, y) = on_circle(centre, radius, turn);
            format!("{x:.2} {y:.2}")
        };
        // In two halves, since one arc cannot be a whole circle.
        let edge = |radius: f64, [from, to]: [f64; 2]| {
            let arc = |end: f64| {
                format!(
                    " A{radius:.2} {radius:.2} 0 0 {} {}",
                    u8::from(to > from),
                    corner(radius, end)
                )
            };
            corner(radius, from) + &arc(from.midpoint(to)) + &arc(to)
        };
        let outline = format!(
            "M{} L{} Z",
            edge(radii[1], turns),
            edge(radii[0], [turns[1], turns[0]])
        );
        let RGBColor(red, green, blue) = colour;
        *self.curves.borrow_mut() +=
            &format!("<path d=\"{outline}\" fill=\"#{red:02X}{green:02X}{blue:02X}\"/>\n");
    }

    pub fn dot(&self, at: Pixel, colour: RGBColor, radius: i32, opacity: f64) {
        sure(
            self.area
                .draw(&Circle::new(at, radius, colour.mix(opacity).filled())),
        );
    }

    /// A box of at least one pixel, so that a level or upright line stays sharp.
    pub fn fill(&self, from: Pixel, to: Pixel, colour: RGBColor) {
        let corner = (from.0.min(to.0), from.1.min(to.1));
        let opposite = (
            from.0.max(to.0).max(corner.0 + 1),
            from.1.max(to.1).max(corner.1 + 1),
        );
        sure(
            self.area
                .draw(&Rectangle::new([corner, opposite], colour.filled())),
        );
    }
}
