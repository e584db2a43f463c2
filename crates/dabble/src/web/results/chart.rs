//! A figure's charts, drawn from the rows that it shows, at the width that the page has.

use dabble_agent::tools::{Query, redraw};
use dabble_chart::{Chart, Picture, WIDTHS, Zoom};
use dabble_core::{CancellationToken, Error, Result};
use serde::Deserialize;
use serde_json::json;

use crate::web::conversations::stored::{self, Place, out_of_date};
use crate::web::conversations::{Session, Visit};
use crate::web::download::offer;
use crate::web::reply::{Given, Reply};

/// So that a PNG is sharp on a slide.
const PNG_ZOOM: f32 = 2.0;

#[derive(Deserialize)]
pub struct Wanted {
    place: Place,
    /// Which of the figure's charts.
    chart: usize,
    width: u32,
}

#[derive(Deserialize)]
pub struct Download {
    chart: Wanted,
    is_png: bool,
}

pub async fn show(visit: Visit, Given(wanted): Given<Wanted>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let (title, Picture { svg, marks, .. }) = wanted.picture(session, cancel)?;
            let marks =
                Vec::from_iter(marks.iter().map(
                    |mark| json!({"area": mark.area, "label": mark.label, "value": mark.value}),
                ));
            Ok(json!({"title": title, "svg": svg, "marks": marks}))
        })
        .await
}

pub async fn download(visit: Visit, Given(wanted): Given<Download>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let (title, Picture { svg, .. }) = wanted.chart.picture(session, cancel)?;
            if !wanted.is_png {
                return Ok(offer(session, &title, "svg", |file, _| {
                    Ok(std::fs::write(file, svg).map(|()| Vec::new())?)
                })?);
            }
            let png = dabble_chart::png(&svg, Zoom::Times(PNG_ZOOM))?;
            let boxes = (!png.missing.is_empty()).then(|| {
                format!(
                    "the server has no font with {:.20}, so the PNG shows boxes; the SVG does not",
                    png.missing
                )
            });
            Ok(offer(session, &title, "png", |file, _| {
                Ok(std::fs::write(file, png.bytes).map(|()| Vec::from_iter(boxes))?)
            })?)
        })
        .await
}

/// With no `width`, it has that of a chart on its own.
pub fn draw(
    session: &Session,
    chart: &stored::Chart,
    query: &Query,
    width: Option<u32>,
    cancel: &CancellationToken,
) -> Result<Chart> {
    let mut arguments = chart.arguments.clone();
    arguments["width"] = json!(width.map(|width| width.clamp(*WIDTHS.start(), *WIDTHS.end())));
    arguments["height"].take();
    redraw(session.visitor.home(), query, arguments, cancel)
}

impl Wanted {
    /// With its title.
    fn picture(&self, session: &Session, cancel: &CancellationToken) -> Result<(String, Picture)> {
        let content = session.stored.read()?;
        let figure = content.figure(&self.place)?;
        let chart = figure.charts.get(self.chart).ok_or_else(out_of_date)?;
        let query = self
            .place
            .result
            .as_ref()
            .map(|result| session.result(result, cancel))
            .transpose()?;
        match query.map(|query| draw(session, chart, &query, Some(self.width), cancel)) {
            Some(Ok(chart)) => Ok((chart.title().to_owned(), chart.picture())),
            Some(Err(error)) if figure.edit.is_some() => {
                Err(error.at("the chart cannot follow your edit"))
            }
            // Its rows are gone, or were too many to keep. The record has it as it was drawn.
            _ => {
                let drawing = content
                    .turn(&self.place.turn)?
                    .past(session.visitor.home())
                    .and_then(|past| past.step(chart.step)?.artifacts.as_ref()?.chart.clone())
                    .ok_or_else(|| Error::new("the chart is no longer kept").hint("ask again."))?;
                Ok((
                    drawing.title,
                    Picture {
                        svg: drawing.svg,
                        marks: Vec::new(),
                        has_grown: false,
                    },
                ))
            }
        }
    }
}
