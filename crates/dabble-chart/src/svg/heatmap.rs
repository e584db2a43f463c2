//! A grid of colours, with a row for each series.

use super::frame::XLabels;
use super::page::Page;
use super::{GAP, LINE_HEIGHT, MARGIN, fit, place, widest, width};
use crate::canvas::{Canvas, FONT_SIZE, PALETTE, RGBColor, Text};
use crate::shape::{Bars, extent};

/// That of the least value, or of zero where values lie on both sides of it. A cell with no value stays white.
const PALEST: RGBColor = RGBColor(0xe9, 0xef, 0xf4);
const ABOVE: RGBColor = RGBColor(0x00, 0x4a, 0x80);
const BELOW: RGBColor = PALETTE[5];
const ROW_HEIGHTS: (i32, i32) = (LINE_HEIGHT, 44);
const USUAL_HEIGHT: i32 = 340;
const KEY_WIDTH: i32 = 96;

pub fn draw(page: &Page<'_>, bars: &Bars) -> String {
    let chart = page.chart;
    let series = chart.legend.as_ref().expect("a heatmap has series");
    let names = Vec::from_iter(
        series
            .values
            .iter()
            .map(|name| fit(name, page.label_room() * 2 / 3)),
    );
    let heading = fit(&series.name, page.label_room() * 2 / 3);
    let sides = (
        MARGIN + widest(names.iter().chain([&heading])) + GAP,
        page.width - MARGIN,
    );
    let labels = XLabels::of_slots(&bars.labels, bars.in_sequence, sides, page.width);
    let count = names.len() as i32;
    let top = page.top + LINE_HEIGHT + GAP;
    let natural = (USUAL_HEIGHT / count).clamp(ROW_HEIGHTS.0, ROW_HEIGHTS.1) * count;
    let above = top - page.top;
    let row_height =
        ((page.body_height(natural + above, labels.height()) - above) / count).max(FONT_SIZE);
    let bottom = top + row_height * count;
    let x = |at: f64| place(at, (-0.5, bars.labels.len() as f64 - 0.5), sides);
    let range = extent(bars.tips());
    let has_values = widest(bars.tips().map(|value| chart.y.write(value))) + 4 <= x(0.5) - x(-0.5)
        && row_height >= LINE_HEIGHT;

    page.paint(bottom + labels.height(), |canvas| {
        draw_key(canvas, page, range);
        canvas.text(&heading, (sides.0 - GAP, top - GAP - 2), Text::Heading);
        for (name, row) in names.iter().zip(0..) {
            canvas.text(
                name,
                (sides.0 - GAP, top + row_height * row + row_height / 2),
                Text::Ending,
            );
        }
        for cell in bars.pieces() {
            let at = cell.place as f64;
            let upper = top + row_height * cell.series as i32;
            let colour = colour(cell.value, range);
            let from = (x(at - 0.5), upper);
            let to = (x(at + 0.5) - 1, upper + row_height - 1);
            canvas.fill(from, to, colour);
            page.mark(
                [from, to],
                &bars.labels[cell.place],
                cell.series,
                cell.value,
            );
            if has_values {
                canvas.text(
                    &chart.y.write(cell.value),
                    (x(at), upper + row_height / 2),
                    Text::On(colour),
                );
            }
        }
        labels.draw(canvas, &chart.x_title, x, sides, bottom, page.width);
    })
}

/// The colours from the least value to the greatest, at the upper right.
fn draw_key(canvas: &Canvas, page: &Page<'_>, (low, high): (f64, f64)) {
    const STEP: i32 = 4;
    let [least, most] = [low, high].map(|value| fit(&page.chart.y.write(value), page.width / 5));
    let y = page.top - GAP;
    let end = page.width - MARGIN - width(&most) - GAP;
    let start = end - KEY_WIDTH;
    for x in (start..end).step_by(STEP as usize) {
        let share = f64::from(x - start) / f64::from(KEY_WIDTH - STEP);
        canvas.fill(
            (x, y - 5),
            (x + STEP + 1, y + 5),
            colour(low + share * (high - low), (low, high)),
        );
    }
    canvas.text(&most, (end + GAP, y), Text::Starting);
    let title = fit(
        &page.chart.y.title,
        start - MARGIN - width(&least) - 3 * GAP,
    );
    canvas.text(&format!("{title}: {least}"), (start - GAP, y), Text::Ending);
}

fn colour(value: f64, (low, high): (f64, f64)) -> RGBColor {
    let (full, share) = if low < 0.0 {
        (
            if value < 0.0 { BELOW } else { ABOVE },
            value.abs() / high.max(-low),
        )
    } else {
        (ABOVE, (value - low) / (high - low).max(f64::MIN_POSITIVE))
    };
    let mix = |pale: u8, full: u8| {
        (f64::from(pale) + share * (f64::from(full) - f64::from(pale))).round() as u8
    };
    RGBColor(
        mix(PALEST.0, full.0),
        mix(PALEST.1, full.1),
        mix(PALEST.2, full.2),
    )
}
