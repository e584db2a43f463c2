//! Charts from plain values, as SVG and as text. This crate is internal to dabble, and its API may change in any
//! release.
//!
//! [`Chart::new`] decides once what is shown (`rows`, then `shape`), and notes what it had to leave out or merge.
//! `svg` and `terminal` only draw that. Text from the data is cleaned on the way in, by `label`.

mod canvas;
mod label;
mod rows;
mod shape;
mod svg;
mod terminal;
mod ticks;

use dabble_core::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bar,
    Line,
    Scatter,
    /// Counts the values of x, and needs no y.
    Histogram,
}

#[derive(Clone, Debug)]
pub enum X {
    Text(Vec<Option<String>>),
    /// NaN is a missing value.
    Numbers(Vec<f64>),
    /// Dates and timestamps, in microseconds since 1970.
    Times(Vec<Option<i64>>),
}

/// The name is the title of the axis or the legend.
#[derive(Clone, Debug)]
pub struct Column<T> {
    pub name: String,
    pub values: T,
}

/// What to plot: columns of equal length.
#[derive(Clone, Debug)]
pub struct Plot {
    pub kind: Kind,
    /// None makes one from the columns' names.
    pub title: Option<String>,
    pub x: Column<X>,
    /// NaN is a missing value.
    pub y: Option<Column<Vec<f64>>>,
    pub series: Option<Column<Vec<Option<String>>>>,
}

#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    x_title: String,
    y_title: String,
    legend: Option<Column<Vec<String>>>,
    shape: shape::Shape,
    notes: Vec<String>,
}

impl Chart {
    pub fn new(plot: &Plot) -> Result<Self, Error> {
        let mut notes = Vec::new();
        let rows = rows::Rows::read(plot, &mut notes)?;
        let shape = shape::Shape::new(plot.kind, &rows, &mut notes);
        let x_title = label::clean(&plot.x.name);
        let (y_title, title) = match &plot.y {
            Some(y) if plot.kind != Kind::Histogram => {
                (label::clean(&y.name), format!("{} by {x_title}", y.name))
            }
            _ => ("count".into(), format!("Distribution of {x_title}")),
        };
        let legend = plot
            .series
            .as_ref()
            .map(|series| Column::new(label::clean(&series.name), rows.series));
        let title = label::clean(plot.title.as_ref().unwrap_or(&title));
        Ok(Self {
            title,
            x_title,
            y_title,
            legend,
            shape,
            notes,
        })
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// A whole document, with its own white background and no script, style sheet or outside reference.
    pub fn svg(&self) -> String {
        svg::draw(self)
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

impl<T> Column<T> {
    pub fn new(name: impl Into<String>, values: T) -> Self {
        Self {
            name: name.into(),
            values,
        }
    }
}
