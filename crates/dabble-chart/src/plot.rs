//! What a caller asks to have drawn.

use std::ops::RangeInclusive;

use dabble_core::Error;

use crate::{Binning, Format};

/// In pixels.
pub const WIDTHS: RangeInclusive<u32> = 400..=4_000;
const HEIGHTS: RangeInclusive<u32> = 250..=4_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bar,
    Line,
    /// Its series are always stacked.
    Area,
    Scatter,
    /// Counts the values of x. If there is a y, it says how many each row stands for.
    Histogram,
    /// A row for each series, and a colour for y.
    Heatmap,
    Pie,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stack {
    Values,
    /// Each stack is the whole.
    Shares,
}

#[derive(Clone, Debug)]
pub enum X {
    Text(Vec<Option<String>>),
    /// NaN is a missing value.
    Numbers(Vec<f64>),
    /// Dates and timestamps, in microseconds since 1970.
    Times(Vec<Option<i64>>),
}

/// The name makes the title of the axis or the legend.
#[derive(Clone, Debug)]
pub struct Column<T> {
    pub name: String,
    pub values: T,
}

/// Columns of equal length. In those of numbers, NaN is a missing value.
#[derive(Clone, Debug)]
pub struct Plot {
    pub kind: Kind,
    pub x: Column<X>,
    pub y: Option<Column<Vec<f64>>>,
    pub series: Option<Column<Vec<Option<String>>>>,
    /// Drawn over bars.
    pub line: Option<Column<Vec<f64>>>,
    /// The low and the high end of a band around a line.
    pub band: Option<[Vec<f64>; 2]>,
    /// Of a histogram whose rows have been counted by these bins already.
    pub binning: Option<Binning>,
    pub style: Style,
}

/// A title that is `None` is made from the columns' names.
#[derive(Clone, Debug, Default)]
pub struct Style {
    pub title: Option<String>,
    pub x_title: Option<String>,
    pub y_title: Option<String>,
    pub stack: Option<Stack>,
    /// Bars also lie on their side where their labels need it.
    pub is_horizontal: bool,
    pub format: Format,
    pub line_format: Format,
    pub log_x: bool,
    pub log_y: bool,
    pub width: Option<u32>,
    pub height: Option<u32>,
}

impl<T> Column<T> {
    pub fn new(name: impl Into<String>, values: T) -> Self {
        Self {
            name: name.into(),
            values,
        }
    }
}

impl Plot {
    pub fn new(kind: Kind, x: Column<X>) -> Self {
        Self {
            kind,
            x,
            y: None,
            series: None,
            line: None,
            band: None,
            binning: None,
            style: Style::default(),
        }
    }

    /// Whether the parts add up to a whole, so that none may be left out.
    pub(crate) fn shows_totals(&self) -> bool {
        self.style.stack.is_some() || matches!(self.kind, Kind::Area | Kind::Histogram | Kind::Pie)
    }

    /// Refuses what this kind of chart would otherwise ignore.
    pub(crate) fn check(&self) -> Result<(), Error> {
        use Kind::*;
        let Self { kind, style, .. } = self;
        let is_plain_bar = *kind == Bar && style.stack.is_none();
        let options = [
            (
                style.stack.is_some(),
                matches!(kind, Bar | Area),
                "`stack` is for bars and areas",
            ),
            (
                style.is_horizontal,
                *kind == Bar && self.line.is_none(),
                "`horizontal` is for bars with no line",
            ),
            (self.line.is_some(), *kind == Bar, "`line` is for bars"),
            (
                style.line_format != Format::Plain,
                self.line.is_some(),
                "`line_format` needs `line`",
            ),
            (
                matches!(style.format, Format::Money(_)),
                style.stack != Some(Stack::Shares),
                "shares are in percent, and take no currency",
            ),
            (
                self.band.is_some(),
                *kind == Line,
                "`low` and `high` are for a line",
            ),
            (self.series.is_some(), *kind != Pie, "a pie has no series"),
            (
                style.log_y,
                is_plain_bar || matches!(kind, Line | Scatter),
                "a log scale on y is for lines, points, and bars that are not stacked",
            ),
            (
                style.log_x,
                matches!(kind, Line | Scatter | Histogram)
                    && matches!(self.x.values, X::Numbers(_)),
                "a log scale on x is for lines, points and histograms of numbers",
            ),
        ];
        if let Some((.., rule)) = options
            .iter()
            .find(|(is_given, applies, _)| *is_given && !applies)
        {
            return Err(Error::new(*rule).hint("leave it out, or choose another kind."));
        }
        if *kind != Histogram && self.y.is_none() {
            return Err(Error::new("this kind of chart needs a y column")
                .hint("name a column of numbers as y."));
        }
        if *kind == Heatmap && self.series.is_none() {
            return Err(Error::new("a heatmap needs a series")
                .hint("x names its columns, `series` its rows, and y the numbers."));
        }
        for (name, size, limits) in [
            ("width", style.width, WIDTHS),
            ("height", style.height, HEIGHTS),
        ] {
            if size.is_some_and(|size| !limits.contains(&size)) {
                return Err(Error::new(format!(
                    "the {name} must be from {} to {} pixels",
                    limits.start(),
                    limits.end()
                ))
                .hint("a slide is 1280 by 720."));
            }
        }
        Ok(())
    }
}
