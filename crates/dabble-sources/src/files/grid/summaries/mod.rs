//! The pass that finds rows of totals, subtotals, means and extremes, which would count twice in any sum.

mod judge;
mod label;
mod rows;
mod tally;

use std::collections::BTreeMap;

use dabble_core::text::count;
use dabble_core::{Affects, Result};
use dabble_store::load::Job;
use judge::judge;
pub(super) use label::Kind;
use label::{Label, Wording};
use rows::{Cue, Row, RowReader, next_data};
use tally::Tally;

use super::Grid;
use super::records::{Record, Records};
use crate::files::part::{Notes, Part};

/// The start of a table that shows what its columns hold. A longer table is read whole only if this or its end has a
/// sign of summaries.
const SAMPLE_BYTES: usize = 1 << 12;
/// Up to this size, the word `total` anywhere in it is such a sign.
const SEARCHED_BYTES: u64 = 1 << 20;

const MIN_ROWS: usize = 20;

#[derive(Debug, Default)]
pub(super) struct Summaries {
    /// By line.
    kinds: BTreeMap<u64, Kind>,
    /// The lines that stay as data, though they may be totals.
    doubtful: Vec<u64>,
    /// Too many rows look like summaries to check them.
    is_unchecked: bool,
}

impl Summaries {
    pub fn find(grid: &Grid, job: &Job<'_>) -> Result<Self> {
        let (sample, is_whole) = sample(grid)?;
        let mut best = Self::default();
        for reader in RowReader::all_for(grid, &sample) {
            let head = reader.rows(&sample);
            let found = if is_whole {
                Self::among(&head)
            } else {
                Self::in_long_table(grid, &reader, &head, job)?
            };
            if (found.kinds.len(), found.has_doubts()) > (best.kinds.len(), best.has_doubts()) {
                best = found;
            }
        }
        Ok(best)
    }

    fn among(rows: &[Row]) -> Self {
        let verdict = judge(rows);
        let kinds = rows.iter().zip(verdict.kinds);
        Self {
            kinds: kinds
                .filter_map(|(row, kind)| Some((row.line, kind?)))
                .collect(),
            doubtful: verdict
                .doubtful
                .into_iter()
                .map(|row| rows[row].line)
                .collect(),
            is_unchecked: false,
        }
    }

    fn in_long_table(
        grid: &Grid,
        reader: &RowReader<'_>,
        head: &[Row],
        job: &Job<'_>,
    ) -> Result<Self> {
        let in_head = Self::among(head);
        if in_head.kinds.is_empty()
            && !mentions_a_total(grid)?
            && !may_have_summaries(head, &reader.rows(&last_records(grid)?))
        {
            return Ok(Self::default());
        }
        let gaps_count = head
            .iter()
            .any(|row| matches!(row.cue, Cue::Gap(_)) && in_head.kinds.contains_key(&row.line));
        Ok(match reader.all_rows(gaps_count, job)? {
            Some(rows) => Self::among(&rows),
            None => Self {
                is_unchecked: true,
                ..Self::default()
            },
        })
    }

    /// Adds a row that the file itself calls its totals.
    pub fn declare(&mut self, line: u64) {
        self.kinds.entry(line).or_insert(Kind::Sum);
        self.doubtful.retain(|doubtful| *doubtful != line);
    }

    pub fn kind_at(&self, line: u64) -> Option<Kind> {
        self.kinds.get(&line).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    fn has_doubts(&self) -> bool {
        self.is_unchecked || !self.doubtful.is_empty()
    }

    /// `part` is one of a table's `parts`.
    pub fn explain(&self, grid: &Grid, part: &Part, parts: usize, notes: &mut Notes) {
        if let Some(first) = self.kinds.keys().next() {
            let rows = count(self.kinds.len() as u64, "row");
            let place = grid.dialect.place(*first);
            let note = format!(
                "from {place}, {rows} of totals or the like set aside (`?footer=0` keeps them as data)"
            );
            notes.add_for_file(part, parts, &[note]);
        }
        let file = if parts > 1 {
            format!("in {}: ", part.label())
        } else {
            String::new()
        };
        let doubt = match self.doubtful.iter().min() {
            Some(first) => format!(
                "from {}, {} kept as data may be totals",
                grid.dialect.place(*first),
                count(self.doubtful.len() as u64, "row")
            ),
            None if self.is_unchecked => "too many rows look like totals to check them".to_owned(),
            None => return,
        };
        let text = format!(
            "{file}{doubt}, which a sum would count twice (`?footer=0` says that they are data)"
        );
        notes.warn(Affects::Table, text);
    }
}

/// Whether a cell says that its row is a total, and nothing else.
pub(super) fn labels_a_total(text: &str) -> bool {
    Label::of(text).is_some_and(|label| label.kind == Kind::Sum && label.wording != Wording::Phrase)
}

/// The first rows, and whether they are all.
fn sample(grid: &Grid) -> Result<(Vec<Record>, bool)> {
    let mut records = grid.rows()?;
    let mut record = Record::default();
    let mut sample = Vec::new();
    let mut bytes = 0;
    while next_data(grid, &mut records, &mut record)? {
        if bytes > SAMPLE_BYTES && sample.len() >= MIN_ROWS {
            return Ok((sample, false));
        }
        bytes += record.bytes;
        sample.push(record.clone());
    }
    Ok((sample, true))
}

fn mentions_a_total(grid: &Grid) -> Result<bool> {
    if grid.path.metadata()?.len() > SEARCHED_BYTES {
        return Ok(false);
    }
    let mut text = std::fs::read(&grid.path)?;
    text.make_ascii_lowercase();
    let in_names = |name: &String| name.to_ascii_lowercase().matches("total").count();
    Ok(memchr::memmem::find_iter(&text, "total").count()
        > grid.layout.names.iter().map(in_names).sum())
}

/// As far as they can be read from the middle of a file, where a quote may be open.
fn last_records(grid: &Grid) -> Result<Vec<Record>> {
    let tail = super::tail(&grid.path)?;
    let mut line_ends = memchr::memrchr2_iter(b'\r', b'\n', &tail);
    let start = line_ends.nth(2 * MIN_ROWS).unwrap_or(0);
    let mut records = Records::new(&tail[start..], grid.dialect)?;
    let mut record = Record::default();
    let mut last = Vec::new();
    while let Ok(true) = next_data(grid, &mut records, &mut record) {
        last.push(record.clone());
    }
    Ok(last)
}

fn may_have_summaries(head: &[Row], tail: &[Row]) -> bool {
    let is_labelled = |row: &Row| {
        row.words == 1
            && row
                .label()
                .is_some_and(|label| label.wording != Wording::Phrase)
    };
    let stands_out = |(end, neighbours): (&Row, &[Row])| {
        let mut tally = Tally::default();
        neighbours.iter().for_each(|row| row.add_to(&mut tally));
        end.label().is_some()
            || (end.cue != Cue::None && end.words == 0)
            || tally.is_dwarfed_by(&end.figures)
    };
    let mut ends = head.split_first().into_iter().chain(tail.split_last());
    head.iter().chain(tail).any(is_labelled) || ends.any(stands_out)
}
