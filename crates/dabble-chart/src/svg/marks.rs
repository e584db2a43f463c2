//! Where each value is drawn, so that a page can tell it to someone who points there.

use super::page::Page;
use crate::canvas::Pixel;

/// A bar, a point, a cell or a slice.
#[derive(Clone, Debug)]
pub struct Mark {
    /// Left, top, right and bottom, as shares of the chart's width and height.
    pub area: [f64; 4],
    /// Its place on the x axis, and its series.
    pub label: String,
    /// With all its digits.
    pub value: String,
}

impl Page<'_> {
    /// Notes a value of `series` that lies between two corners. Only for use while the page is painted.
    pub fn mark(&self, corners: [Pixel; 2], x: &str, series: usize, value: f64) {
        let names = self.chart.legend.iter();
        let name = names.filter_map(|legend| legend.values.get(series)).next();
        let label = name.map_or_else(|| x.to_owned(), |name| format!("{x}, {name}"));
        self.mark_as(corners, label, self.chart.y.write_exactly(value));
    }

    pub fn mark_as(&self, [from, to]: [Pixel; 2], label: String, value: String) {
        let across = |x: i32| f64::from(x) / f64::from(self.width);
        let down = |y: i32| f64::from(y) / f64::from(self.painted_height.get());
        let area = [
            across(from.0.min(to.0)),
            down(from.1.min(to.1)),
            across(from.0.max(to.0)),
            down(from.1.max(to.1)),
        ];
        self.marks.borrow_mut().push(Mark { area, label, value });
    }
}
