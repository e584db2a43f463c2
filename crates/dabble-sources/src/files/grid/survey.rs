//! What a table's rows have shown: what the columns hold, and which rows were no data.

use dabble_core::text::count;
use dabble_store::load::Merge;

use super::Grid;
use super::aside::Rejected;
use crate::files::values::ColumnStats;

#[derive(Default)]
pub(super) struct Survey {
    pub columns: Vec<ColumnSurvey>,
    pub files: Vec<Findings>,
    pub rejected_rows: Vec<Rejected>,
}

#[derive(Default, Clone)]
pub(super) struct ColumnSurvey {
    pub stats: ColumnStats,
    pub is_filled: bool,
    pub was_trimmed: bool,
}

/// What was found in one file.
#[derive(Default)]
pub(super) struct Findings {
    /// Its place among the table's files.
    pub file: usize,
    pub rows: u64,
    pub short: Occurrences,
    pub stray_quotes: Occurrences,
    pub swallowing_quotes: Occurrences,
    pub comments: Occurrences,
    pub headers: Occurrences,
    pub gaps: Occurrences,
    pub dash_rows: Occurrences,
    /// The note on the footer that was left out.
    pub footer: Option<String>,
}

/// How often something was seen, and where first.
#[derive(Default, Clone, Copy)]
pub(super) struct Occurrences {
    times: u64,
    line: u64,
}

impl Occurrences {
    pub fn add(&mut self, line: u64) {
        self.merge(Self { times: 1, line });
    }

    fn merge(&mut self, later: Self) {
        self.line = if self.times == 0 {
            later.line
        } else {
            self.line
        };
        self.times += later.times;
    }
}

impl Survey {
    pub fn merge_columns(&mut self, later: Vec<ColumnSurvey>) {
        self.columns
            .resize_with(self.columns.len().max(later.len()), Default::default);
        for (column, later) in self.columns.iter_mut().zip(later) {
            column.stats.merge(later.stats);
            column.is_filled |= later.is_filled;
            column.was_trimmed |= later.was_trimmed;
        }
    }
}

impl Merge for Survey {
    fn merge(&mut self, later: Self) {
        self.merge_columns(later.columns);
        for findings in later.files {
            match self.files.last_mut() {
                Some(last) if last.file == findings.file => last.merge(findings),
                _ => self.files.push(findings),
            }
        }
        self.rejected_rows.extend(later.rejected_rows);
    }
}

impl Findings {
    fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        self.short.merge(later.short);
        self.stray_quotes.merge(later.stray_quotes);
        self.swallowing_quotes.merge(later.swallowing_quotes);
        self.comments.merge(later.comments);
        self.headers.merge(later.headers);
        self.gaps.merge(later.gaps);
        self.dash_rows.merge(later.dash_rows);
        self.footer = later.footer;
    }

    pub fn notes(&self, grid: &Grid) -> Vec<String> {
        let kinds = [
            (self.short, "short row", "filled up with NULL"),
            (
                self.stray_quotes,
                "row",
                "with quotes that do not enclose a whole value, kept as text (`?quote=`, `?escape=`)",
            ),
            (
                self.swallowing_quotes,
                "row",
                "with a quoted value that seems to hold other rows (`?quote=none` reads those)",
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
        let note = |(seen, noun, fate): (Occurrences, &str, &str)| {
            (seen.times > 0).then(|| {
                format!(
                    "from {}, {} {fate}",
                    grid.dialect.place(seen.line),
                    count(seen.times, noun)
                )
            })
        };
        kinds
            .into_iter()
            .filter_map(note)
            .chain(self.footer.clone())
            .collect()
    }
}
