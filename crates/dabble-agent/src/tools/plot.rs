use std::path::PathBuf;

use dabble_chart::{Chart, X};
use dabble_core::text::{count, fingerprint, thousands};
use dabble_core::{Column, DataType, Error, Result, write_atomically};
use dabble_ml::Values;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arguments::{given, position};
use super::query_output::QueryData;
use super::{Artifacts, Drawing, Output, Query, Tool};
use crate::modelling::frame::{self, Field};
use crate::view::{self, Excerpt, labelled};
use crate::{Context, Turn};

const MAX_ROWS: u64 = 5_000_000;
/// Fits a terminal of 80 columns.
const TEXT_WIDTH: usize = 76;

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
    /// A column whose values each get a colour.
    series: Option<String>,
    /// Left out, the columns' names make one.
    title: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Bar,
    Line,
    Scatter,
    Histogram,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ChartData {
    #[serde(flatten)]
    query: QueryData,
    title: String,
    path: String,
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
        let query = Query::run(context, &self.sql, None, turn)?;
        if query.rows.total > MAX_ROWS {
            let rows = count(query.rows.total, "row");
            let most = thousands(MAX_ROWS);
            return Err(Error::new(format!(
                "the query gives {rows}, and a chart takes up to {most}"
            ))
            .hint("aggregate in SQL, or take some rows with USING SAMPLE."));
        }
        let mut notes = Vec::new();
        let plot = self.read(&query, &mut notes, turn)?;
        let chart = Chart::new(&plot)?;
        let svg = chart.svg();
        let text = chart.text(TEXT_WIDTH);
        let path = write(context, chart.title(), &svg)?.display().to_string();

        let cuts = chart
            .notes()
            .iter()
            .map(|note| format!("chart {:?}: {note}", chart.title()));
        let warnings: Vec<_> = query.warnings.iter().cloned().chain(cuts).collect();
        let mut lines = vec![format!(
            "{text}Drew {} to {path}",
            count(query.rows.total, "row")
        )];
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

impl Plot {
    fn read(
        &self,
        query: &Query,
        notes: &mut Vec<String>,
        turn: &Turn,
    ) -> Result<dabble_chart::Plot> {
        let columns = &query.rows.columns;
        let x = position(columns, &self.x)?;
        // As doubles, two long identifiers may be one bar.
        let is_long = |row: &Vec<Value>| {
            row[x]
                .as_f64()
                .is_some_and(|number| number.abs() >= 2f64.powi(53))
        };
        let are_labels = self.kind == Kind::Bar
            && columns[x].is_integer()
            && query.rows.rows.iter().any(is_long);
        let is_scaled = (columns[x].is_number() && !are_labels) || columns[x].is_moment();
        let mut fields = vec![if is_scaled {
            Field::of(columns, x)
        } else {
            Field::text(columns, x)
        }];
        // What is given as a histogram's y is as a rule "count", which the query need not have.
        let y = given(&self.y).filter(|y| {
            self.kind != Kind::Histogram
                || position(columns, y).is_ok_and(|y| columns[y].is_number())
        });
        fields.extend(y.map(|y| heights(columns, y)).transpose()?);
        fields.extend(
            given(&self.series)
                .map(|name| position(columns, name))
                .transpose()?
                .map(|at| Field::text(columns, at)),
        );
        frame::read(
            query.result.sandbox(),
            &query.result.select(),
            &mut fields,
            &turn.cancel,
        )?;
        fields[0].find_dates(notes)?;

        let kind = match self.kind {
            Kind::Bar => dabble_chart::Kind::Bar,
            Kind::Line => dabble_chart::Kind::Line,
            Kind::Scatter => dabble_chart::Kind::Scatter,
            Kind::Histogram => dabble_chart::Kind::Histogram,
        };
        let x = axis(fields.remove(0));
        let title = given(&self.title).map(str::to_owned);
        let mut plot = dabble_chart::Plot {
            kind,
            title,
            x,
            y: None,
            series: None,
        };
        for dabble_chart::Column { name, values } in fields.into_iter().map(axis) {
            match values {
                X::Numbers(values) => plot.y = Some(dabble_chart::Column { name, values }),
                X::Text(values) => plot.series = Some(dabble_chart::Column { name, values }),
                X::Times(_) => unreachable!("y is read as numbers, and the series as text"),
            }
        }
        Ok(plot)
    }
}

fn heights(columns: &[Column], y: &str) -> Result<Field> {
    let index = position(columns, y)?;
    let Column {
        name, data_type, ..
    } = &columns[index];
    if columns[index].is_number() || *data_type == DataType::Boolean {
        return Ok(Field::of(columns, index));
    }
    Err(Error::new(format!(
        "y must be a column of numbers, and {name} is {data_type}"
    ))
    .hint(
        "cast it to a number. Categories and dates go on x, even for bars that lie on their side.",
    ))
}

fn axis(field: Field) -> dabble_chart::Column<X> {
    let values = match field.values {
        Values::Numbers(numbers) => X::Numbers(numbers),
        Values::Booleans(flags) => X::Numbers(
            flags
                .into_iter()
                .map(|flag| flag.map_or(f64::NAN, f64::from))
                .collect(),
        ),
        Values::Times(times) => X::Times(times),
        Values::Text(text) => X::Text(text.iter().map(|cell| cell.map(str::to_owned)).collect()),
    };
    dabble_chart::Column {
        name: field.name,
        values,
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
