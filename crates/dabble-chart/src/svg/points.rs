//! Lines with their bands, areas, and scattered points.

use super::frame::Frame;
use super::page::Page;
use crate::canvas::{Canvas, PALETTE, Pixel};
use crate::shape::{Band, Points, extent};
use crate::ticks::{Scale, Tick, time};

const AREA_OPACITY: f64 = 0.85;
const BAND_OPACITY: f64 = 0.18;
/// A line with more points has no dots, and one with many more is thin.
const MAX_DOTS: usize = 30;
const MAX_THICK_POINTS: usize = 500;

pub fn draw(page: &Page<'_>, points: &Points) -> String {
    let axis = &page.chart.y;
    let ticks = axis.ticks(points.drawn().map(|point| point.1), page.tick_steps() + 1);
    let (low, high) = extent(points.drawn().map(|point| point.0));
    let (low, high) = points.scale.widen(low, high);
    let padding = match points.scale {
        Scale::Labels(_) => ((high - low) * 0.02).max(0.5),
        _ if points.is_area => 0.0,
        _ => (high - low) * 0.02,
    };
    let mut frame = Frame::new(page, ticks, Vec::new(), (low - padding, high + padding));
    frame.label_x(&points.scale, &months(points));
    let pixel = |point: &(f64, f64)| (frame.x(point.0), frame.y(axis.position(point.1)));
    frame.paint(|canvas| {
        mark(page, points, &pixel);
        if !points.joined {
            return scatter(canvas, points, &pixel);
        }
        for ((index, line), bands) in points.series.iter().enumerate().cycle().zip(&points.bands) {
            // A band opens from the last point before it, as a forecast does from the last known value.
            let before = bands.first().and_then(|first| {
                line.iter()
                    .rfind(|point| point.0 < first.x && !point.1.is_nan())
            });
            let opening = before.map(|&(x, y)| Band { x, ends: [y; 2] });
            let edge = |end: usize| {
                opening
                    .iter()
                    .chain(bands)
                    .map(move |band| (band.x, band.ends[end]))
            };
            let outline = Vec::from_iter(edge(0).chain(edge(1).rev()).map(|point| pixel(&point)));
            match outline[..] {
                [] => {}
                [low, high] => canvas.line(vec![low, high], PALETTE[index], 4),
                _ => canvas.area(
                    outline,
                    PALETTE[index],
                    if points.is_area {
                        AREA_OPACITY
                    } else {
                        BAND_OPACITY
                    },
                ),
            }
            if !points.is_area {
                draw_line(
                    canvas,
                    line,
                    index,
                    before.map_or(f64::INFINITY, |point| point.0),
                    &pixel,
                );
            }
        }
    })
}

/// The places of the points, if each is the start of a month. Labels then name months, and no weeks between them.
fn months(points: &Points) -> Vec<Tick> {
    let places = || points.series.iter().flatten().map(|point| point.0);
    let is_monthly = points.scale == Scale::Dates && places().all(|x| time(x).day == 1);
    let tick = |at| Tick {
        at,
        label: String::new(),
        context: String::new(),
    };
    places().filter(|_| is_monthly).map(tick).collect()
}

fn mark(page: &Page<'_>, points: &Points, pixel: &dyn Fn(&(f64, f64)) -> Pixel) {
    for (series, line) in points.series.iter().enumerate() {
        // An area above zero comes first, and its part below zero after those of the other series.
        let sides = || {
            points
                .bands
                .iter()
                .skip(series)
                .step_by(points.series.len())
        };
        for (at, point) in line
            .iter()
            .enumerate()
            .filter(|(_, point)| !point.1.is_nan())
        {
            let height = |bands: &Vec<Band>| bands[at].ends[1] - bands[at].ends[0];
            let value = if points.is_area {
                sides().map(height).sum()
            } else {
                point.1
            };
            page.mark(
                [pixel(point); 2],
                &points.scale.write(point.0),
                series,
                value,
            );
        }
    }
}

/// It is dashed from `dashed_from` on.
fn draw_line(
    canvas: &Canvas,
    line: &[(f64, f64)],
    series: usize,
    dashed_from: f64,
    pixel: &dyn Fn(&(f64, f64)) -> Pixel,
) {
    let colour = PALETTE[series];
    for run in line
        .split(|point| point.1.is_nan())
        .filter(|run| !run.is_empty())
    {
        let part = |is_wanted: &dyn Fn(f64) -> bool| {
            Vec::from_iter(run.iter().filter(|point| is_wanted(point.0)).map(pixel))
        };
        canvas.line(
            part(&|x| x <= dashed_from),
            colour,
            if line.len() > MAX_THICK_POINTS { 1 } else { 2 },
        );
        canvas.dashed_line(part(&|x| x >= dashed_from), colour);
        if run.len() == 1 || line.len() <= MAX_DOTS {
            run.iter()
                .for_each(|point| canvas.dot(pixel(point), colour, 3, 1.0));
        }
    }
}

fn scatter(canvas: &Canvas, points: &Points, pixel: &dyn Fn(&(f64, f64)) -> Pixel) {
    let (radius, opacity) = match points.drawn().count() {
        ..=100 => (4, 0.85),
        101..=1_000 => (3, 0.65),
        _ => (2, 0.45),
    };
    // The smallest series goes on top, where it is not buried.
    let mut order: Vec<_> = points.series.iter().enumerate().collect();
    order.sort_by_key(|(_, series)| std::cmp::Reverse(series.len()));
    for (index, series) in order {
        series
            .iter()
            .for_each(|point| canvas.dot(pixel(point), PALETTE[index], radius, opacity));
    }
}
