mod columns;
mod histogram;
mod style;

use std::path::PathBuf;

use dabble_chart::{Chart, Zoom};
use dabble_core::text::{count, fingerprint, thousands};
use dabble_core::{CancellationToken, Error, Result, write_atomically};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use style::{Kind, Log, Stack};

use super::arguments::parse;
use super::query_output::QueryData;
use super::{Artifacts, Drawing, Output, Query, Tool};
use crate::session::Session;
use crate::view::{self, Excerpt, labelled};
use crate::{Context, Home, Llm, Turn};

const MAX_ROWS: u64 = 5_000_000;
/// Fits a terminal of 80 columns.
const TEXT_WIDTH: usize = 76;
/// Of a PNG with no size of its own, so that it is sharp on a fine screen.
const PNG_ZOOM: f32 = 2.0;

/// Draws a chart from a query, and shows it to the user. Aggregate and order in SQL; a histogram takes the raw values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Plot {
    /// One SELECT.
    sql: String,
    /// The kind of chart.
    kind: Kind,
    /// The column of categories, dates or numbers.
    x: String,
    /// The column of numbers. A histogram needs none.
    y: Option<String>,
    /// A column whose values each get a colour, or a heatmap's rows.
    series: Option<String>,
    /// Left out, the columns' names make one.
    title: Option<String>,
    /// The title of the x axis.
    x_title: Option<String>,
    /// The title of the y axis.
    y_title: Option<String>,
    /// Stacks the series of bars or areas.
    stack: Option<Stack>,
    /// Lays bars on their side.
    #[serde(default)]
    horizontal: bool,
    /// A column to draw as a line over bars.
    line: Option<String>,
    /// With `high`, the columns of a band around a line, such as a forecast's.
    low: Option<String>,
    /// The upper edge of the band.
    high: Option<String>,
    /// Of y: a currency such as $ or CHF, percent (12 is 12%), or share (0.12 is 12%).
    format: Option<String>,
    /// The format of `line`.
    line_format: Option<String>,
    /// The axes with a log scale.
    log: Option<Log>,
    /// In pixels.
    width: Option<u32>,
    /// In pixels.
    height: Option<u32>,
    /// Also writes a PNG.
    #[serde(default)]
    png: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ChartData {
    #[serde(flatten)]
    query: QueryData,
    title: String,
    path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    png_path: Option<String>,
    /// The chart in characters.
    text: String,
    svg: String,
    notes: Vec<String>,
}

impl Tool for Plot {
    type Data = ChartData;

    const NAME: &'static str = "plot";
    const HAS_EFFECTS: bool = true;

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<ChartData>> {
        let mut notes = Vec::new();
        let (query, rows, chart) = self.chart(
            context,
            || Query::run(context, &self.sql, None, turn),
            &mut notes,
            turn,
        )?;
        let svg = chart.svg();
        let text = chart.text(TEXT_WIDTH);
        let path = write(context, chart.title(), &svg)?;
        let mut cuts = chart.notes().to_vec();
        cuts.extend(
            chart
                .is_too_tall()
                .then(|| "it is taller than asked, to have room for every label".to_owned()),
        );
        let png_path = self
            .png
            .then(|| self.write_png(&svg, path.with_extension("png"), &mut cuts))
            .transpose()?;
        let path = path.display().to_string();

        let cuts = cuts
            .iter()
            .map(|note| format!("chart {:?}: {note}", chart.title()));
        let warnings: Vec<_> = query.warnings.iter().cloned().chain(cuts).collect();
        let files = Vec::from_iter(std::iter::once(&path).chain(&png_path).map(String::as_str))
            .join(" and ");
        let mut lines = vec![format!("{text}Drew {} to {files}", count(rows, "row"))];
        lines.extend(labelled("Warning", &warnings).chain(labelled("Note", &notes)));
        // The chart stands for the rows, and its file has the drawing.
        let no_rows = Excerpt {
            columns: query.rows.columns.len(),
            ..Excerpt::default()
        };
        let mut output = query
            .into_output(context, view::ROWS)
            .showing_rows(no_rows)
            .showing("svg", "")
            .showing("warnings", &warnings);
        output.text = lines.join("\n");
        output.data.warnings = warnings;
        Ok(output.map(|query| ChartData {
            query,
            title: chart.title().to_owned(),
            path,
            png_path,
            text,
            svg,
            notes,
        }))
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        let data = ChartData::deserialize(data)?;
        Ok(Artifacts {
            chart: Some(Drawing {
                title: data.title,
                path: data.path,
                text: data.text,
                svg: data.svg,
            }),
            ..data.query.into_artifacts()
        })
    }
}

/// The chart that these arguments of `plot` make of a query that has been run. No file is written.
pub fn redraw(
    home: &Home,
    query: &Query,
    arguments: Value,
    cancel: &CancellationToken,
) -> Result<Chart> {
    let plot = Plot {
        sql: query.result.select(),
        ..parse(Plot::NAME, arguments)?
    };
    let context = Context::around(
        home,
        query.result.sandbox().clone(),
        Llm::BUILTIN,
        Session::temporary(home)?,
    );
    let turn = Turn::new(home.config.budget(), cancel.clone());
    let (.., chart) = plot.chart(&context, || Ok(query.clone()), &mut Vec::new(), &turn)?;
    Ok(chart)
}

impl Plot {
    /// Also returns the query to show, and the number of rows drawn. A histogram counts in SQL, and calls no `run`.
    fn chart(
        &self,
        context: &Context,
        run: impl FnOnce() -> Result<Query>,
        notes: &mut Vec<String>,
        turn: &Turn,
    ) -> Result<(Query, u64, Chart)> {
        let style = self.style()?;
        let (query, rows, plot) = if self.kind == Kind::Histogram {
            self.count_bins(context, style.log_x, notes, turn)?
        } else {
            let query = run()?;
            let rows = query.rows.total;
            if rows > MAX_ROWS {
                let message = format!(
                    "the query gives {}, and a chart takes up to {}",
                    count(rows, "row"),
                    thousands(MAX_ROWS)
                );
                return Err(Error::new(message)
                    .hint("aggregate in SQL, or take some rows with USING SAMPLE."));
            }
            let plot = self.read(&query, notes, turn)?;
            (query, rows, plot)
        };
        Ok((
            query,
            rows,
            Chart::new(&dabble_chart::Plot { style, ..plot })?,
        ))
    }

    /// Returns the path.
    fn write_png(&self, svg: &str, path: PathBuf, warnings: &mut Vec<String>) -> Result<String> {
        let has_size = self.width.or(self.height).is_some();
        let png = dabble_chart::png(svg, Zoom::Times(if has_size { 1.0 } else { PNG_ZOOM }))?;
        if !png.missing.is_empty() {
            warnings.push(format!(
                "no font here has {:.20}, so the PNG shows boxes; install one, or use the SVG",
                png.missing
            ));
        }
        write_atomically(&path, &png.bytes)?;
        Ok(path.display().to_string())
    }
}

/// The name comes from the title and the content, so the same chart is kept once, and none replaces another.
fn write(context: &Context, title: &str, svg: &str) -> Result<PathBuf> {
    let words = title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(6);
    let stem: String = words
        .map(|word| format!("{:.20}-", word.to_lowercase()))
        .collect();
    let path = context
        .home()
        .path()
        .join("charts")
        .join(format!("{stem}{}.svg", fingerprint(svg, 12)));
    write_atomically(&path, svg.as_bytes()).map(|()| path)
}
