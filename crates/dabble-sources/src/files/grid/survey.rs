//! Walks the rows of a table's files: which are data, which are footer, and what the columns hold.

use std::collections::VecDeque;

use dabble_core::text::count;
use dabble_core::{Error, Result};
use dabble_store::load::Job;

use super::aside::Rejected;
use super::records::Record;
use super::summaries::labels_a_total;
use super::{Columns, Grid, is_named_comment};
use crate::files::settings::Settings;
use crate::files::values::{ColumnStats, Origin, ValueKind};

/// The most rows that a guessed footer may have.
const FOOTER_ROWS: usize = 100;
const PROGRESS_BYTES: u64 = 1 << 20;
/// A first cell of more words than these is a phrase, or a sentence, rather than a value.
const PHRASE_WORDS: usize = 2;
const SENTENCE_WORDS: usize = 5;

pub(super) struct Survey {
    pub column_stats: Vec<ColumnStats>,
    pub filled: Vec<bool>,
    pub trimmed: Vec<u64>,
    pub rows: u64,
    pub longest_row: usize,
    /// Something was seen that DuckDB's reader would take differently.
    pub irregular: bool,
    pub rejected_rows: Vec<Rejected>,
}

/// What the survey of one file found.
#[derive(Default)]
pub(super) struct Findings {
    /// The line at which the footer starts.
    pub footer_line: Option<u64>,
    pub notes: Vec<String>,
    pub reached_end: bool,
}

/// What a row below the header is.
#[derive(PartialEq)]
pub(super) enum Role {
    Data,
    Blank,
    Comment,
    Header,
    Summary,
    TooLong,
}

pub(super) fn role(grid: &Grid, record: &Record) -> Role {
    let settings = &grid.settings;
    let width = grid.layout.names.len();
    let is_remark =
        || settings.comment.is_none() && width > 1 && record.len() == 1 && !grid.dialect.sheet;
    let repeats = |header: &Record| {
        record.get(0).trim_start_matches('\u{feff}') == header.get(0)
            && header.filled() > 1
            && record.values().skip(1).eq(header.values().skip(1))
    };
    if record.is_blank() {
        Role::Blank
    } else if is_named_comment(record, settings) || (is_remark() && record.get(0).starts_with('#'))
    {
        Role::Comment
    } else if grid.summaries.kind_at(record.line).is_some() {
        Role::Summary
    } else if record.len() > width {
        Role::TooLong
    } else if grid.layout.header.as_ref().is_some_and(repeats) {
        Role::Header
    } else {
        Role::Data
    }
}

/// How often something was seen, and where first.
#[derive(Default, Clone, Copy)]
struct Seen {
    times: u64,
    line: u64,
}

impl Seen {
    fn add(&mut self, line: u64) {
        self.line = if self.times == 0 { line } else { self.line };
        self.times += 1;
    }
}

#[derive(Default)]
struct Anomalies {
    short: Seen,
    stray_quotes: Seen,
    comments: Seen,
    headers: Seen,
    gaps: Seen,
    dash_rows: Seen,
}

/// A row that may turn out to be part of the footer.
struct FooterCandidate {
    record: Record,
    after_blank: bool,
    /// Its text, if it has too many fields.
    too_long: Option<String>,
}

impl Survey {
    pub fn new(width: usize) -> Self {
        Self {
            column_stats: vec![ColumnStats::default(); width],
            filled: vec![false; width],
            trimmed: vec![0; width],
            rows: 0,
            longest_row: 0,
            irregular: false,
            rejected_rows: Vec::new(),
        }
    }

    /// Reads the file to its end, or about `max_bytes` of it.
    pub fn read(
        &mut self,
        grid: &Grid,
        columns: &Columns,
        max_bytes: u64,
        job: &Job<'_>,
    ) -> Result<Findings> {
        let mut records = grid.rows()?;
        let mut record = Record::default();
        let mut anomalies = Anomalies::default();
        let mut held = VecDeque::new();
        let mut after_blank = false;
        let rows_before = self.rows;
        let mut bytes = 0;
        let mut reported = 0;
        while records.next(&mut record)? {
            bytes += record.bytes as u64;
            self.longest_row = self.longest_row.max(record.bytes);
            if bytes > max_bytes {
                return Ok(Findings::default());
            }
            if bytes - reported > PROGRESS_BYTES {
                job.report(&grid.label, 0, bytes - reported)?;
                reported = bytes;
            }
            let role = role(grid, &record);
            let is_blank = matches!(
                role,
                Role::Blank | Role::Comment | Role::Header | Role::Summary
            );
            match role {
                Role::Blank if record.filled() > 1 && self.rows > rows_before => {
                    anomalies.dash_rows.add(record.line)
                }
                Role::Blank => {
                    self.irregular |=
                        record.bytes > "\r\n".len() || record.len() > 1 || columns.fields.len() == 1
                }
                Role::Comment => anomalies.comments.add(record.line),
                Role::Header => anomalies.headers.add(record.line),
                Role::Summary => self.irregular = true,
                Role::Data | Role::TooLong => {
                    let too_long = (role == Role::TooLong).then(|| records.source_of(&record));
                    let hold_back = self.rows_to_hold_back(grid, &record);
                    held.push_back(FooterCandidate {
                        record: std::mem::take(&mut record),
                        after_blank,
                        too_long,
                    });
                    while held.len() > hold_back
                        && let Some(row) = held.pop_front()
                    {
                        record = self.record_data_row(row, grid, columns, &mut anomalies)?;
                    }
                }
            }
            after_blank = is_blank;
        }
        // Now that all the data has been seen, the rows that were held back can be judged against it.
        while grid.settings.footer.is_none()
            && held
                .front()
                .is_some_and(|row| !self.starts_footer(row, grid, columns))
            && let Some(row) = held.pop_front()
        {
            self.record_data_row(row, grid, columns, &mut anomalies)?;
        }

        if self.rows > rows_before {
            for (column, value) in &columns.constants {
                self.add(*column, value, Origin::Text, &grid.settings);
            }
        }
        let mut notes = anomalies.notes(grid);
        self.irregular |= !notes.is_empty() || !held.is_empty();
        if let Some(first) = held.front().filter(|_| grid.settings.footer.is_none()) {
            let rows = count(held.len() as u64, "footer row");
            let place = grid.dialect.place(first.record.line);
            notes.push(format!(
                "left out {rows} from {place}, {} (`?footer=0` keeps all)",
                first.record.shown()
            ));
        }
        Ok(Findings {
            footer_line: held.front().map(|row| row.record.line),
            notes,
            reached_end: true,
        })
    }

    /// How many rows, up to and including `record`, may still turn out to be the footer.
    fn rows_to_hold_back(&self, grid: &Grid, record: &Record) -> usize {
        match grid.settings.footer {
            Some(rows) => rows,
            None if !grid.settings.is_all_data && may_be_footer(grid, record) => FOOTER_ROWS,
            None => 0,
        }
    }

    /// Counts a row as data, and returns its buffer for reuse.
    fn record_data_row(
        &mut self,
        row: FooterCandidate,
        grid: &Grid,
        columns: &Columns,
        anomalies: &mut Anomalies,
    ) -> Result<Record> {
        let FooterCandidate {
            record,
            after_blank,
            too_long,
        } = row;
        let width = columns.fields.len();
        if let Some(text) = too_long {
            if !grid.settings.set_aside {
                let expected = if grid.layout.header.is_some() {
                    "the header has"
                } else {
                    "the rows before it have"
                };
                let place = grid.dialect.place(record.line);
                return Err(Error::new(format!("{place} has {} fields, but {expected} {width}", record.len())).hint(
                    "mend that line, or add `?bad_rows=aside` to the path to load such rows into a table of their own. \
                     If the whole file is misread, set `sep`, `quote`, `escape` or `skip`.",
                ));
            }
            self.rejected_rows.push(Rejected {
                file: grid.label.clone(),
                line: record.line,
                text,
            });
            self.irregular = true;
            return Ok(record);
        }
        for (seen, applies) in [
            (
                &mut anomalies.short,
                record.len() < grid.layout.needed && !grid.dialect.sheet,
            ),
            (&mut anomalies.stray_quotes, record.stray_quotes > 0),
            (&mut anomalies.gaps, after_blank && width == 1),
        ] {
            if applies {
                seen.add(record.line);
            }
        }
        self.irregular |= record.len() != width || record.has_padded_quote;
        for (index, (field, column)) in record.fields().iter().zip(&columns.fields).enumerate() {
            self.irregular |= field.trimmed;
            self.trimmed[*column] += u64::from(field.trimmed);
            let origin = grid.dialect.origin(&record, index);
            self.add(*column, record.get(index), origin, &grid.settings);
        }
        self.rows += 1;
        Ok(record)
    }

    fn add(&mut self, column: usize, value: &str, origin: Origin, settings: &Settings) {
        if !super::is_null(value, settings) {
            self.filled[column] = true;
            self.column_stats[column].add(value, origin, settings);
        }
    }

    /// Whether one of the last rows is no data, judged by all the rows above it.
    fn starts_footer(&self, row: &FooterCandidate, grid: &Grid, columns: &Columns) -> bool {
        let record = &row.record;
        let cells = || {
            record
                .values()
                .zip(&columns.fields)
                .map(|(value, column)| (value, &self.column_stats[*column]))
        };
        let Some((label, stats)) = cells().find(|(value, _)| !value.is_empty()) else {
            return true;
        };
        // Each of these signs alone could be a row of data with gaps.
        let words = label.split_whitespace().count();
        let signs = [
            record.len() == 1 && !grid.dialect.sheet,
            stats.is_typed(),
            words > PHRASE_WORDS
                || (words > 1 && stats.is_typed())
                || !label.starts_with(char::is_alphanumeric),
            words > SENTENCE_WORDS && self.column_stats.iter().any(ColumnStats::is_typed),
        ];
        row.after_blank
            || starts_as_remark(label)
            || labels_a_total(label)
            || signs.into_iter().filter(|sign| *sign).count() > 1
    }
}

impl Anomalies {
    fn notes(&self, grid: &Grid) -> Vec<String> {
        let kinds = [
            (self.short, "short row", "filled up with NULL"),
            (
                self.stray_quotes,
                "row",
                "with quotes that do not enclose a whole value, kept as text (`?quote=`, `?escape=`)",
            ),
            (
                self.comments,
                "comment",
                "skipped (`?comment=none` keeps them)",
            ),
            (
                self.headers,
                "repeated header",
                "skipped (`?header=0` keeps them)",
            ),
            (self.dash_rows, "row", "of nothing but dashes skipped"),
            (self.gaps, "gap", "of empty rows skipped"),
        ];
        let note = |(seen, noun, fate): (Seen, &str, &str)| {
            (seen.times > 0).then(|| {
                format!(
                    "from {}, {} {fate}",
                    grid.dialect.place(seen.line),
                    count(seen.times, noun)
                )
            })
        };
        kinds.into_iter().filter_map(note).collect()
    }
}

/// Whether the row is a remark, by its look alone.
pub(super) fn may_be_footer(grid: &Grid, record: &Record) -> bool {
    let Some(first) = record.values().position(|value| !value.is_empty()) else {
        return true;
    };
    let label = record.get(first);
    let names = &grid.layout.names;
    if names.len() == 1 {
        return label.starts_with("```");
    }
    let starts_row = names.iter().take(first).all(String::is_empty);
    let is_alone =
        starts_row && record.extent() == first + 1 && ValueKind::of(label) == ValueKind::Text;
    let is_unlike_data = || {
        record.len() != names.len()
            || (record.filled() < names.len().max(3)
                && !record.values().any(|value| ValueKind::of(value).is_typed()))
    };
    is_alone || (starts_as_remark(label) && is_unlike_data())
}

pub(super) fn starts_as_remark(text: &str) -> bool {
    const STARTS: [&str; 9] = [
        "# ", "##", "* ", "©", "source:", "sources:", "note:", "notes:", "quelle:",
    ];
    STARTS.iter().any(|start| {
        text.get(..start.len())
            .is_some_and(|text| text.eq_ignore_ascii_case(start))
    })
}
