//! A sheet that explains its workbook. It is still read as tables, but those would lose its sentences' order.

use std::path::Path;

use dabble_core::knowledge::{Document, DocumentContent};
use dabble_core::words::{is_among, split_name};

/// Of a sheet's name, without its spaces.
const NAMES: &str = "readme readmefirst about notes instructions info information documentation definitions glossary \
    legend methodology cover";
/// A larger sheet called "Notes" is data.
const MAX_BYTES: u64 = 64 << 10;

/// `copy` has the sheet as comma-separated lines.
pub(super) fn of_sheet(workbook: &str, sheet: &str, copy: &Path) -> Option<Document> {
    let name = split_name(sheet).concat();
    if !is_among(name.trim_matches(|c: char| c.is_ascii_digit()), NAMES)
        || copy.metadata().ok()?.len() > MAX_BYTES
    {
        return None;
    }
    let copy = std::fs::read_to_string(copy).ok()?;
    let mut text = String::new();
    // Every other piece is inside quotes, and an empty one between two of those is a doubled quote.
    for (piece, at) in copy.split('"').zip(0..) {
        match piece {
            "" if at % 2 == 0 && at > 0 => text.push('"'),
            _ if at % 2 == 1 => text += piece,
            _ => text += &piece.replace(',', "\t"),
        }
    }
    let lines = text
        .lines()
        .map(|line| Vec::from_iter(line.split('\t').filter(|cell| !cell.is_empty())).join(" | "));
    Some(Document {
        name: format!("{workbook}, sheet {sheet}"),
        content: DocumentContent::Text(lines.collect::<Vec<_>>().join("\n")),
    })
}
