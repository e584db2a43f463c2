//! Charts from plain values, as SVG, as PNG and as text. This crate is internal to dabble, and its API may change in any
//! release.
//!
//! [`Chart::new`] decides once what is shown (`rows`, then `shape`), and notes what it had to leave out or merge.
//! `svg` and `terminal` only draw that. Text from the data is cleaned on the way in, by `label`.

mod axis;
mod canvas;
mod label;
mod plot;
mod png;
mod rows;
mod series;
mod shape;
mod svg;
mod terminal;
mod ticks;

use axis::Axis;
pub use axis::Format;
use dabble_core::Error;
pub use plot::{Column, Kind, Plot, Stack, Style, WIDTHS, X};
pub use png::{Png, Zoom, png};
pub use shape::Binning;
pub use svg::{Mark, Picture};

#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    x_title: String,
    /// That of a histogram whose values have a format.
    x: Option<Axis>,
    y: Axis,
    /// That of a line over bars.
    line: Option<Axis>,
    legend: Option<Column<Vec<String>>>,
    shape: shape::Shape,
    is_horizontal: bool,
    width: Option<u32>,
    height: Option<u32>,
    notes: Vec<String>,
}

impl Chart {
    pub fn new(plot: &Plot) -> Result<Self, Error> {
        plot.check()?;
        let style = &plot.style;
        let mut notes = Vec::new();
        let rows = rows::Rows::read(plot, &mut notes)?;
        let shape = shape::Shape::new(plot, &rows, &mut notes)?;
        let titled = |given: &Option<String>, name: &str| {
            given
                .as_deref()
                .map_or_else(|| label::in_words(name), label::clean)
        };
        let x_title = titled(&style.x_title, &plot.x.name);
        let y_name = plot
            .y
            .as_ref()
            .filter(|_| plot.kind != Kind::Histogram)
            .map_or("count", |y| &y.name);
        let mut y = Axis::new(
            titled(&style.y_title, y_name),
            style.format.clone(),
            style.log_y,
            plot.y.as_ref().map_or(&[], |y| &y.values),
        );
        let has_formatted_bins = plot.kind == Kind::Histogram
            && style.format != Format::Plain
            && matches!(plot.x.values, X::Numbers(_));
        let x = has_formatted_bins
            .then(|| Axis::new(x_title.clone(), style.format.clone(), style.log_x, &[]));
        if plot.kind == Kind::Histogram {
            y.format = Format::Plain;
        } else if style.stack == Some(Stack::Shares) {
            y.format = Format::Share;
            y.title = titled(
                &style.y_title,
                &format!("Share of {}", label::within_sentence(&y.title)),
            );
        }
        let line = plot.line.as_ref().map(|line| {
            Axis::new(
                label::in_words(&line.name),
                style.line_format.clone(),
                false,
                &line.values,
            )
        });
        let legend = plot
            .series
            .as_ref()
            .map(|series| Column::new(label::in_words(&series.name), rows.series));
        let subject = label::within_sentence(&x_title);
        let title = match (&style.title, plot.kind, &line, &legend) {
            (Some(title), ..) => title.clone(),
            (_, Kind::Histogram, ..) => format!("Distribution of {subject}"),
            (_, _, Some(line), _) => format!(
                "{} and {} by {subject}",
                y.title,
                label::within_sentence(&line.title)
            ),
            (_, Kind::Heatmap, _, Some(rows)) => format!(
                "{} by {subject} and {}",
                y.title,
                label::within_sentence(&rows.name)
            ),
            _ => format!("{} by {subject}", y.title),
        };
        Ok(Self {
            title: label::clean(&title),
            x_title,
            x,
            y,
            line,
            legend,
            shape,
            is_horizontal: style.is_horizontal,
            width: style.width,
            height: style.height,
            notes,
        })
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn picture(&self) -> Picture {
        svg::draw(self)
    }

    pub fn svg(&self) -> String {
        self.picture().svg
    }

    /// Whether its labels need more height than was asked for.
    pub fn is_too_tall(&self) -> bool {
        self.height.is_some() && self.picture().has_grown
    }

    /// Lines of at most `width` terminal columns (taken to be from 30 to 120), without colour.
    pub fn text(&self, width: usize) -> String {
        terminal::draw(self, width.clamp(30, 120))
    }

    /// Where the chart differs from the rows that it was given.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}
