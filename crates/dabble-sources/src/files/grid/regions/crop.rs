//! Copies parts of a text out, each to a file of its own.

use std::io::Write;
use std::ops::Range;

use dabble_core::Result;
use dabble_store::load::Job;

use super::{Region, Text, filled};
use crate::files::grid::records::quote;
use crate::files::grid::records::{Dialect, Record, Records};

#[derive(Debug, Clone)]
pub(super) struct Area {
    pub lines: Range<u64>,
    pub columns: Range<usize>,
    /// The parts of it that are left empty.
    pub holes: Vec<Area>,
}

impl Area {
    pub const ALL: Self = Self {
        lines: 0..u64::MAX,
        columns: 0..usize::MAX,
        holes: Vec::new(),
    };

    pub fn without(mut self, line: Option<u64>) -> Self {
        self.holes.extend(line.map(|line| Self {
            lines: line..line + 1,
            ..Self::ALL
        }));
        self
    }

    fn holds(&self, line: u64, column: usize) -> bool {
        self.lines.contains(&line)
            && self.columns.contains(&column)
            && !self.holes.iter().any(|hole| hole.holds(line, column))
    }
}

/// Each copy starts at its first row that has a value.
pub(super) fn copy(text: &Text, areas: &[Area], job: &Job<'_>) -> Result<Vec<Region>> {
    const OPEN_FILES: usize = 100;
    let mut regions = Vec::new();
    for areas in areas.chunks(OPEN_FILES) {
        regions.extend(copy_at_once(text, areas, job)?);
    }
    Ok(regions)
}

fn copy_at_once(text: &Text, areas: &[Area], job: &Job<'_>) -> Result<Vec<Region>> {
    let dialect = Dialect {
        quote: Some(b'"'),
        backslash: false,
        ..text.dialect
    };
    let mut copies = Vec::new();
    for _ in areas {
        let (path, out) = job.temp_file()?;
        let text = Text {
            path,
            dialect,
            first_line: 0,
            width: 0,
        };
        copies.push((Region::of(text), out));
    }

    let mut records = Records::open(&text.path, text.dialect)?;
    records.skip_to(text.first_line)?;
    let mut record = Record::default();
    let mut row = Vec::new();
    while records.next(&mut record)? {
        for (area, (region, out)) in areas.iter().zip(&mut copies) {
            if !area.lines.contains(&record.line) {
                continue;
            }
            let cells = filled(&record, area.columns.clone())
                .filter(|column| area.holds(record.line, *column));
            let size = cells.count() as u64;
            if region.size == 0 {
                region.text.first_line = record.line;
                region.text.dialect.first_line = record.line;
            }
            region.size += size;
            row.clear();
            if size > 0 {
                let fields = record.len().min(area.columns.end) - area.columns.start;
                region.text.width = region.text.width.max(fields);
                write_fields(&record, area, dialect, &mut row);
            }
            // Line numbers stay true where a field of several lines is not copied.
            let written = if dialect.sheet {
                0
            } else {
                memchr::memchr_iter(b'\n', &row).count()
            };
            let lines = (records.line() - record.line) as usize;
            row.resize(row.len() + lines.saturating_sub(written).max(1), b'\n');
            if region.size > 0 {
                out.write_all(&row)?;
            }
        }
        if record.line.is_multiple_of(4096) {
            job.report("", 0, 0)?;
        }
    }
    copies
        .into_iter()
        .map(|(region, mut out)| Ok(out.flush().map(|()| region)?))
        .collect()
}

fn write_fields(record: &Record, area: &Area, dialect: Dialect, row: &mut Vec<u8>) {
    let fields = record.fields().iter().zip(record.values()).enumerate();
    for (column, (field, value)) in fields.take(area.columns.end).skip(area.columns.start) {
        let needs_quotes = value
            .bytes()
            .any(|byte| [dialect.separator, b'"', b'\r', b'\n'].contains(&byte));
        if area.holds(record.line, column) {
            if field.quoted || needs_quotes {
                quote(value, row);
            } else {
                row.extend_from_slice(value.as_bytes());
            }
        }
        row.push(dialect.separator);
    }
    row.pop();
}
