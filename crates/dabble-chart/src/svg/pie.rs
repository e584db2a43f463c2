//! Shares as a ring, with a table of them beside it.

use super::page::Page;
use super::{GAP, LINE_HEIGHT, MARGIN, fit, widest, width};
use crate::Format;
use crate::canvas::{PALETTE, Text, on_circle};
use crate::shape::Bars;

const DIAMETER: i32 = 300;
/// Of the radius.
const HOLE: f64 = 0.52;
const SWATCH: i32 = 12;

pub fn draw(page: &Page<'_>, bars: &Bars) -> String {
    let axis = &page.chart.y;
    let height = page
        .body_height(DIAMETER, MARGIN)
        .max(bars.labels.len() as i32 * LINE_HEIGHT);
    let radius = height.min((page.width - 2 * MARGIN) * 2 / 5) / 2;
    let centre = (MARGIN + radius, page.top + height / 2);
    let radii = [HOLE, 1.0].map(|share| share * f64::from(radius));
    let whole: f64 = bars.tips().sum();
    let values = Vec::from_iter(
        bars.tips()
            .map(|value| fit(&axis.write(value), page.width / 6)),
    );
    let shares = Vec::from_iter(bars.tips().map(|value| Format::Share.write(value / whole)));

    let left = centre.0 + radius + MARGIN + GAP;
    let figures = widest(&values) + widest(&shares) + 4 * GAP;
    let names = Vec::from_iter(
        bars.labels
            .iter()
            .map(|label| fit(label, page.width - MARGIN - left - SWATCH - GAP - figures)),
    );
    let right = (left + SWATCH + GAP + widest(&names) + figures).min(page.width - MARGIN);
    let row_height = (height / names.len() as i32).min(2 * LINE_HEIGHT);

    page.paint(page.top + height + MARGIN, |canvas| {
        let mut start = 0.0;
        for slice in bars.pieces() {
            let at = slice.place;
            let turns = [start, start + slice.value / whole];
            start = turns[1];
            canvas.arc(centre, radii, turns, PALETTE[at]);
            let middle = radii[0].midpoint(radii[1]);
            let room =
                (radii[1] - radii[0]).min((turns[1] - turns[0]) * std::f64::consts::TAU * middle);
            let (x, y) = on_circle(centre, middle, turns[0].midpoint(turns[1]));
            let inside = (x as i32, y as i32);
            page.mark([inside; 2], &bars.labels[at], slice.series, slice.value);
            if room >= f64::from(width(&shares[at]) + 4) {
                canvas.text(&shares[at], inside, Text::On(PALETTE[at]));
            }
            let y = centre.1 + row_height * (2 * at as i32 + 1 - names.len() as i32) / 2;
            canvas.bar((left, y - SWATCH / 2), (left + SWATCH, y + SWATCH / 2), at);
            canvas.text(&names[at], (left + SWATCH + GAP, y), Text::Starting);
            canvas.text(
                &values[at],
                (right - widest(&shares) - 2 * GAP, y),
                Text::Ending,
            );
            canvas.text(&shares[at], (right, y), Text::Ending);
        }
        let total = axis.write(whole);
        if f64::from(width(&total)) < 2.0 * radii[0] {
            canvas.text("Total", (centre.0, centre.1 - GAP), Text::Centred);
            canvas.text(&total, (centre.0, centre.1 + GAP), Text::AxisTitle);
        }
    })
}
