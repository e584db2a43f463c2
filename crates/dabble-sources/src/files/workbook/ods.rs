//! The merges and hidden rows of an ods workbook, and its size. A few bytes can say that a cell comes a billion times,
//! and the library that reads the cells holds them all.

use std::collections::HashMap;

use calamine::Dimensions;
use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use dabble_store::limits;
use dabble_store::load::Job;
use quick_xml::events::{BytesStart, Event};

use super::Structure;
use super::package::{Package, attribute};

/// A text counts as one more cell for each so many bytes.
const CELL_BYTES: u64 = 256;

#[derive(Default)]
struct Walk {
    sheets: Vec<(String, Structure)>,
    /// The current row and cell, and how often each is repeated.
    row: u64,
    rows: u64,
    column: u64,
    columns: u64,
    /// The rows and columns of this sheet, up to its last value.
    height: u64,
    width: u64,
    /// The cells of the sheets before it, and what long texts count for.
    cells: u64,
}

/// By sheet.
pub(super) fn structures(
    package: &mut Package,
    job: &Job<'_>,
) -> Result<HashMap<String, Structure>> {
    let mut manifest_has_key = false;
    package.each_element("META-INF/manifest.xml", job, |name, _| {
        manifest_has_key |= name == "encryption-data"
    })?;
    if manifest_has_key {
        return Err(super::locked());
    }
    let mut walk = Walk::default();
    package.each_event("content.xml", job, |event| {
        match event {
            Event::Start(tag) | Event::Empty(tag) => walk.element(tag),
            Event::Text(text) => walk.text(text.len()),
            _ => {}
        }
        walk.check_size()
    })?;
    Ok(walk.sheets.into_iter().collect())
}

impl Walk {
    fn element(&mut self, tag: &BytesStart<'_>) {
        // Kept to 32 bits, so that sums of them cannot overflow.
        let number = |name| attribute(tag, name).map_or(1, |text| text.parse().unwrap_or(u32::MAX));
        match tag.local_name().as_ref() {
            "table" => {
                *self = Self {
                    sheets: std::mem::take(&mut self.sheets),
                    cells: self.size(),
                    ..Self::default()
                };
                self.sheets.push((
                    attribute(tag, "name").unwrap_or_default(),
                    Structure::default(),
                ));
            }
            "table-row" => {
                self.row += self.rows;
                self.rows = number("number-rows-repeated").into();
                self.column = 0;
                self.columns = 0;
                let is_hidden = attribute(tag, "visibility").is_some_and(|how| how != "visible");
                if let Some((_, sheet)) = self.sheets.last_mut().filter(|_| is_hidden) {
                    sheet
                        .hidden_rows
                        .push(narrow(self.row)..narrow(self.row + self.rows));
                }
            }
            "table-cell" | "covered-table-cell" => {
                self.column += self.columns;
                self.columns = number("number-columns-repeated").into();
                if ["value", "formula"]
                    .iter()
                    .any(|name| tag.attributes_raw().contains(name))
                {
                    self.height = self.row + self.rows;
                    self.width = self.width.max(self.column + self.columns);
                    self.text(tag.len());
                }
                let [rows, columns] = ["number-rows-spanned", "number-columns-spanned"]
                    .map(|name| u64::from(number(name).max(1)));
                if let Some((_, sheet)) = self.sheets.last_mut().filter(|_| rows > 1 || columns > 1)
                {
                    sheet.merges.push(Dimensions {
                        start: (narrow(self.row), narrow(self.column)),
                        end: (
                            narrow(self.row + rows - 1),
                            narrow(self.column + columns - 1),
                        ),
                    });
                }
            }
            _ => {}
        }
    }

    /// Only repeats count, since other text is no larger in memory than in the file.
    fn text(&mut self, bytes: usize) {
        let repeats = self.rows.saturating_mul(self.columns).saturating_sub(1);
        self.cells = self
            .cells
            .saturating_add(repeats.saturating_mul(bytes as u64 / CELL_BYTES));
    }

    fn size(&self) -> u64 {
        self.cells
            .saturating_add(self.height.saturating_mul(self.width))
    }

    fn check_size(&self) -> Result<()> {
        let limit = limits::SHEET_CELLS as u64;
        if self.size() <= limit {
            return Ok(());
        }
        let message = format!(
            "its sheets span more than the limit of {} cells",
            thousands(limit)
        );
        Err(Error::new(message).hint("save it as xlsx or CSV, which are read row by row."))
    }
}

fn narrow(number: u64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}
