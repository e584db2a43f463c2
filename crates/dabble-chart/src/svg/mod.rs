//! Where everything goes on the page.

mod bars;
mod frame;
mod heatmap;
mod marks;
mod page;
mod pie;
mod points;

pub use marks::Mark;
use page::Page;

use crate::canvas::FONT_SIZE;
use crate::shape::{Layout, Shape};
use crate::{Chart, label};

const MARGIN: i32 = 24;
const LINE_HEIGHT: i32 = 16;
/// Between a label and what it labels.
const GAP: i32 = 8;

pub struct Picture {
    /// A whole document, with its own white background and no script, style sheet or outside reference.
    pub svg: String,
    pub marks: Vec<Mark>,
    /// Whether its labels needed more height than was asked for.
    pub has_grown: bool,
}

pub fn draw(chart: &Chart) -> Picture {
    let page = Page::new(chart);
    let svg = match &chart.shape {
        Shape::Bars(bars) => match bars.layout {
            Layout::Heatmap => heatmap::draw(&page, bars),
            Layout::Pie => pie::draw(&page, bars),
            Layout::SideBySide | Layout::Stacked => bars::draw(&page, bars),
        },
        Shape::Points(points) => points::draw(&page, points),
        Shape::Bins(bins) => bars::histogram(&page, bins),
    };
    Picture {
        svg,
        marks: page.marks.take(),
        has_grown: page.has_grown.get(),
    }
}

fn place(value: f64, range: (f64, f64), pixels: (i32, i32)) -> i32 {
    pixels.0
        + ((value - range.0) / (range.1 - range.0) * f64::from(pixels.1 - pixels.0)).round() as i32
}

fn width(text: &str) -> i32 {
    label::pixels(text, FONT_SIZE)
}

fn widest<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> i32 {
    texts
        .into_iter()
        .map(|text| width(text.as_ref()))
        .max()
        .unwrap_or(0)
}

fn fit(text: &str, room: i32) -> String {
    label::shorten(text, room.max(0) as usize, |text| width(text) as usize)
}
