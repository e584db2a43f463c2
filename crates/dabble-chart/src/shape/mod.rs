//! What each kind of chart makes of its rows: bars, points or bins, few enough to read.

mod bars;
mod bins;
mod points;

pub use bars::{Bars, Layout, MAX_CATEGORIES, Piece};
pub use bins::{Binning, Bins};
use dabble_core::Error;
pub use points::{Band, Points};

use crate::rows::Rows;
use crate::{Kind, Plot};

#[derive(Clone, Debug)]
pub enum Shape {
    Bars(Bars),
    Points(Points),
    Bins(Bins),
}

impl Shape {
    pub fn new(plot: &Plot, rows: &Rows, notes: &mut Vec<String>) -> Result<Self, Error> {
        Ok(match plot.kind {
            Kind::Bar | Kind::Heatmap | Kind::Pie => bars::bars(plot, rows, notes)?,
            Kind::Line => Self::Points(points::lines(plot, rows, notes)),
            Kind::Area => Self::Points(points::areas(rows, bars::groups(plot, rows, notes), notes)),
            Kind::Scatter => Self::Points(points::scatter(rows, notes)),
            Kind::Histogram => Self::Bins(bins::bins(plot, rows)),
        })
    }
}

/// The smallest and the largest.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values
        .into_iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        })
}

/// Where each value starts and ends in a stack. Those below zero are stacked downwards.
pub fn stacked(values: &[Option<f64>]) -> impl Iterator<Item = [f64; 2]> + Clone {
    values.iter().scan([0.0; 2], |ends, value| {
        let value = value.unwrap_or(0.0);
        let end = &mut ends[usize::from(value < 0.0)];
        let start = std::mem::replace(end, *end + value);
        Some([start, *end])
    })
}
