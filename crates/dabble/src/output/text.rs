//! The text formats, written as the rows arrive.

use std::borrow::Cow;
use std::io::{self, Write};

use dabble_core::text::visible;
use dabble_core::{Column, Result};
use dabble_sandbox::{Sink, as_text, for_reading};
use serde_json::Value;

use super::{Format, is_formula_like};

pub struct TextWriter<W> {
    out: W,
    format: Format,
    /// Whether control characters have to be spelled out.
    is_terminal: bool,
    escapes_formulas: bool,
    columns: Vec<Column>,
    started: bool,
}

impl<W: Write> TextWriter<W> {
    /// Any format but CSV, TSV, JSON and JSON Lines is written as Markdown.
    pub fn new(out: W, format: Format, is_terminal: bool) -> Self {
        Self {
            out,
            format,
            is_terminal,
            escapes_formulas: false,
            columns: Vec::new(),
            started: false,
        }
    }

    /// In CSV and TSV, puts `'` before text that a spreadsheet would compute.
    pub fn escape_formulas(self, escapes_formulas: bool) -> Self {
        Self {
            escapes_formulas,
            ..self
        }
    }

    pub fn finish(mut self) -> Result<W> {
        let is_empty = !self.started;
        self.start()?;
        if self.format == Format::Json {
            self.out
                .write_all(if is_empty { b"]\n" } else { b"\n]\n" })?;
        }
        Ok(self.out)
    }

    /// Waits for the first row, so that a query that fails at once prints nothing.
    fn start(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.started, true) {
            return Ok(());
        }
        let names: Vec<Value> = self
            .columns
            .iter()
            .map(|column| column.name.as_str().into())
            .collect();
        match self.format {
            Format::Json => write!(self.out, "["),
            Format::Jsonl => Ok(()),
            Format::Csv | Format::Tsv => self.write_delimited(&names),
            _ => {
                let rules: String = self
                    .columns
                    .iter()
                    .map(|c| if c.is_number() { "---:|" } else { "---|" })
                    .collect();
                writeln!(self.out, "{}\n|{rules}", markdown_line(&names))
            }
        }
    }

    /// NULL is an empty field, and '' a quoted one.
    fn write_delimited(&mut self, row: &[Value]) -> io::Result<()> {
        let separator = if self.format == Format::Tsv {
            b'\t'
        } else {
            b','
        };
        for (index, cell) in row.iter().enumerate() {
            if index > 0 {
                self.out.write_all(&[separator])?;
            }
            match cell {
                Value::Null => {}
                Value::Number(number) => self.out.write_all(number.as_str().as_bytes())?,
                Value::String(text) => self.write_field(text.into(), separator)?,
                other => self.write_field(other.to_string().into(), separator)?,
            }
        }
        self.out.write_all(b"\n")
    }

    fn write_field(&mut self, mut text: Cow<'_, str>, separator: u8) -> io::Result<()> {
        if self.escapes_formulas && is_formula_like(&text) {
            text.to_mut().insert(0, '\'');
        }
        if self.is_terminal {
            text = visible(&text, &['\n', '\t']).into();
        }
        // A spreadsheet may split at another separator than ours, and find a formula after it.
        let splits = |byte| {
            byte == separator || (self.escapes_formulas && matches!(byte, b',' | b';' | b'\t'))
        };
        if text.is_empty()
            || text
                .bytes()
                .any(|byte| matches!(byte, b'"' | b'\n' | b'\r') || splits(byte))
        {
            write!(self.out, "\"{}\"", text.replace('"', "\"\""))
        } else {
            self.out.write_all(text.as_bytes())
        }
    }

    fn object(&self, row: Vec<Value>) -> String {
        json_text(
            &self
                .columns
                .iter()
                .map(|column| column.name.clone())
                .zip(row)
                .collect(),
        )
    }
}

impl<W: Write> Sink for TextWriter<W> {
    fn columns(&mut self, columns: Vec<Column>) -> Result<()> {
        self.columns = columns;
        Ok(())
    }

    fn rows(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        for row in rows {
            let separator = if self.started { "," } else { "" };
            self.start()?;
            match self.format {
                Format::Json => write!(self.out, "{separator}\n{}", self.object(row)),
                Format::Jsonl => writeln!(self.out, "{}", self.object(row)),
                Format::Csv | Format::Tsv => self.write_delimited(&row),
                _ => {
                    let cells = row.iter().zip(&self.columns);
                    let cells: Vec<_> = cells
                        .map(|(cell, column)| for_reading(cell, column).into_owned())
                        .collect();
                    writeln!(self.out, "{}", markdown_line(&cells))
                }
            }?;
        }
        Ok(())
    }
}

/// JSON that also escapes the control characters which its grammar would allow raw.
pub fn json_text(value: &Value) -> String {
    visible(&value.to_string(), &[])
}

fn markdown_line(row: &[Value]) -> String {
    let cells = row
        .iter()
        .map(|cell| markdown_cell(&as_text(cell).unwrap_or_default()));
    format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
}

/// Character references keep what a table would trim or break on, and are harmless on a terminal.
fn markdown_cell(text: &str) -> String {
    let mut cell = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let is_trimmed = c.is_whitespace() && (at == 0 || at + c.len_utf8() == text.len());
        match c {
            '\n' => cell += "<br>",
            '\\' | '|' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '~' => {
                cell.extend(['\\', c])
            }
            _ if is_trimmed || dabble_core::text::steers(c) => {
                cell += &format!("&#{};", u32::from(c))
            }
            _ => cell.push(c),
        }
    }
    cell
}
