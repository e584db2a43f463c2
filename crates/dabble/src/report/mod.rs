//! A report with its figures, which `fill` computes, and which is written as a page, as Markdown or as a workbook.

mod compose;
mod fill;
mod html;
mod markdown;
mod workbook;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use dabble_agent::tools::{Drawing, Finding, Query};
use dabble_core::files::extension;
use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_sandbox::Rows;
use dabble_store::DatasetHandle;
pub use fill::{about, fill};

/// `None` is NULL.
pub type Params = BTreeMap<String, Option<String>>;

/// A report with all its figures.
pub struct Filled {
    /// Markdown.
    source: String,
    /// Each with the stretch of the source whose place it takes, in order.
    parts: Vec<(Range<usize>, Content)>,
    /// Which data it is of, and of when.
    about: String,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Format {
    Html,
    Markdown,
    Workbook,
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
    /// None if it is not wanted, or if a table below has it.
    sql: Option<&'a str>,
    warnings: &'a [String],
}

enum Body<'a> {
    Table(&'a Rows),
    Chart(&'a Drawing),
    Remark(&'static str),
}

impl Content {
    fn warnings_mut(&mut self) -> Option<&mut Vec<String>> {
        match self {
            Self::Table { query, .. } => Some(&mut query.warnings),
            Self::Chart { warnings, .. } => Some(warnings),
            Self::Nothing | Self::Text(_) => None,
        }
    }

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
            sql: Some(&**sql).filter(|sql| !sql.is_empty()),
            warnings,
        })
    }
}

impl Format {
    pub fn of(out: &Path) -> Result<Self> {
        match extension(out).as_str() {
            "html" | "htm" => Ok(Self::Html),
            "md" | "markdown" => Ok(Self::Markdown),
            "xlsx" => Ok(Self::Workbook),
            _ => Err(Error::of(
                ErrorKind::Usage,
                format!("the name {} does not tell the format", out.display()),
            )
            .hint("end it in .html, .md or .xlsx. A browser prints the page as a PDF.")),
        }
    }
}

impl Filled {
    /// `name` is its title if it has no heading, and `folder` is for work files. Returns what the format could not hold.
    pub fn write(
        &self,
        format: Format,
        name: &str,
        file: &Path,
        folder: &Path,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>> {
        let text = match format {
            Format::Html => html::write(self, name),
            Format::Markdown => markdown::write(self),
            Format::Workbook => return workbook::write(self, file, folder, cancel),
        };
        Ok(std::fs::write(file, text).map(|()| Vec::new())?)
    }

    fn contents(&self) -> impl Iterator<Item = &Content> {
        self.parts.iter().map(|(_, content)| content)
    }

    /// Has `reword` put each warning in other words.
    pub fn reword_warnings(&mut self, reword: impl Fn(&str) -> String) {
        let of_parts = self
            .parts
            .iter_mut()
            .filter_map(|(_, content)| content.warnings_mut());
        for warning in of_parts.flatten().chain(&mut self.warnings) {
            *warning = reword(warning);
        }
    }

    /// A warning of the load bears on many figures, so it stands once, above them all.
    pub fn lift_load_warnings(&mut self, dataset: &DatasetHandle) {
        let notes = Vec::from_iter(dataset.notes().iter().map(ToString::to_string));
        let of_parts = self
            .parts
            .iter_mut()
            .filter_map(|(_, content)| content.warnings_mut());
        for warning in
            of_parts.flat_map(|warnings| warnings.extract_if(.., |warning| notes.contains(warning)))
        {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    pub fn all_warnings(&self) -> Vec<&String> {
        let figures = self.contents().filter_map(Content::figure);
        let of_parts = figures.flat_map(|figure| figure.warnings);
        self.warnings.iter().chain(of_parts).collect()
    }

    /// The source with its values, and with what `block` writes for each table and chart that is shown.
    fn text(&self, mut block: impl FnMut(Figure<'_>) -> String) -> String {
        let source = &self.source;
        let mut text = String::new();
        let mut done = 0;
        for (span, content) in &self.parts {
            text += &source[done..span.start];
            done = span.end;
            if let Content::Text(value) = content {
                text += &crate::output::markdown::escape(value);
            } else if let Some(figure) = content.figure() {
                // In a list or a quotation, every line needs the indent of the first.
                let before = &source[..span.start];
                let line = before.rsplit('\n').next().unwrap_or_default();
                let indent = line.replace(|c| c != '>', " ");
                text += &block(figure).replace('\n', &format!("\n{indent}"));
            }
        }
        text + &source[done..]
    }
}
