//! A report with its figures, which `fill` computes, and which is written as a page, as Markdown or as a workbook.

mod cells;
mod fill;
pub mod html;
pub mod markdown;
pub mod workbook;

use std::collections::BTreeMap;

use dabble_agent::tools::{Drawing, Finding, Query};
use dabble_project::report::Template;
use dabble_sandbox::Rows;
pub use fill::fill;

/// `None` is NULL.
pub type Params = BTreeMap<String, Option<String>>;

/// A report with all its figures.
pub struct Filled<'a> {
    template: &'a Template,
    /// One for each of the template's parts.
    contents: Vec<Content>,
    /// Which data it is of, and of when.
    about: String,
    pub warnings: Vec<String>,
}

enum Content {
    Nothing,
    Text(String),
    Table {
        name: String,
        query: Query,
        /// What an analysis says of the table.
        finding: Option<Finding>,
        is_hidden: bool,
    },
    /// With no drawing if there were no rows.
    Chart {
        drawing: Option<Drawing>,
        sql: String,
        warnings: Vec<String>,
    },
}

/// A table or a chart, as every format shows it.
struct Figure<'a> {
    body: Body<'a>,
    finding: Option<&'a Finding>,
    sql: &'a str,
    warnings: &'a [String],
}

enum Body<'a> {
    Table(&'a Rows),
    Chart(&'a Drawing),
    Remark(&'static str),
}

impl Content {
    fn figure(&self) -> Option<Figure<'_>> {
        let (body, sql, warnings) = match self {
            Self::Table {
                query,
                is_hidden: false,
                ..
            } => (Body::Table(&query.rows), &query.sql, &query.warnings),
            Self::Chart {
                drawing,
                sql,
                warnings,
            } => {
                let body = drawing
                    .as_ref()
                    .map_or(Body::Remark("No rows to draw."), Body::Chart);
                (body, sql, warnings)
            }
            _ => return None,
        };
        let finding = if let Self::Table { finding, .. } = self {
            finding.as_ref()
        } else {
            None
        };
        Some(Figure {
            body,
            finding,
            sql,
            warnings,
        })
    }
}

impl Filled<'_> {
    pub fn all_warnings(&self) -> Vec<&String> {
        let figures = self.contents.iter().filter_map(Content::figure);
        let of_parts = figures.flat_map(|figure| figure.warnings);
        self.warnings.iter().chain(of_parts).collect()
    }

    /// The template's text with its values, and with what `block` writes for each table and chart that is shown.
    fn text(&self, mut block: impl FnMut(Figure<'_>) -> String) -> String {
        let source = &self.template.text;
        let mut text = String::new();
        let mut done = 0;
        for (part, content) in self.template.parts.iter().zip(&self.contents) {
            text += &source[done..part.span.start];
            done = part.span.end;
            if let Content::Text(value) = content {
                text += &crate::output::markdown::escape(value);
            } else if let Some(figure) = content.figure() {
                // In a list or a quotation, every line needs the indent of the first.
                let before = &source[..part.span.start];
                let line = before.rsplit('\n').next().unwrap_or_default();
                let indent = line.replace(|c| c != '>', " ");
                text += &block(figure).replace('\n', &format!("\n{indent}"));
            }
        }
        text + &source[done..]
    }
}
