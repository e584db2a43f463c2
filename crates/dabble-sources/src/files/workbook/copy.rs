//! Writes a sheet's cells, which come row by row, as lines.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;

use calamine::Dimensions;
use dabble_core::Result;
use dabble_core::text::count;
use dabble_store::load::Job;

use super::damaged;

/// Stands where the cell on the left is merged over this one.
const MERGED: &[u8] = b"\"\"";
/// A wider merge is a banner, and names no group of columns.
const MAX_MERGED_COLUMNS: u32 = 1000;

pub(super) struct SheetCopy<'a> {
    out: BufWriter<File>,
    job: &'a Job<'a>,
    name: &'a str,
    row: u32,
    cells: Vec<Vec<u8>>,
    width: usize,
    /// The merges that are still to come, the first one last.
    merges: Vec<Dimensions>,
    /// Those that reach into the next row, with their values.
    open: Vec<(Dimensions, Vec<u8>)>,
    filled: u64,
    hidden_rows: Vec<Range<u32>>,
    /// The hidden rows that had a value.
    hidden: u64,
    pub has_empty_cells: bool,
}

impl<'a> SheetCopy<'a> {
    /// Excel's own bounds.
    const ROWS: u32 = 1 << 20;
    const COLUMNS: u32 = 1 << 14;

    pub fn new(
        out: BufWriter<File>,
        name: &'a str,
        mut merges: Vec<Dimensions>,
        hidden_rows: Vec<Range<u32>>,
        job: &'a Job<'a>,
    ) -> Self {
        merges.sort_by_key(|merge| std::cmp::Reverse(merge.start));
        Self {
            out,
            job,
            name,
            row: 0,
            cells: Vec::new(),
            width: 0,
            merges,
            open: Vec::new(),
            filled: 0,
            hidden_rows,
            hidden: 0,
            has_empty_cells: false,
        }
    }

    /// Returns the number of columns.
    pub fn finish(mut self, notes: &mut Vec<String>) -> Result<usize> {
        self.end_row()?;
        self.out.flush()?;
        if self.filled > 0 {
            notes.push(format!(
                "a cell that is merged over several rows is repeated in each ({})",
                count(self.filled, "cell")
            ));
        }
        if self.hidden > 0 {
            let rows = count(self.hidden, "row");
            notes.push(format!(
                "it includes {rows} that the sheet hides or filters out"
            ));
        }
        Ok(self.width)
    }

    pub fn put(&mut self, (row, column): (u32, u32), field: Vec<u8>) -> Result<()> {
        if field.is_empty() {
            self.has_empty_cells = true;
            return Ok(());
        } else if row < self.row || row >= 16 * Self::ROWS || column >= Self::COLUMNS {
            return Err(damaged(format!(
                "a cell of row {} is out of place",
                u64::from(row) + 1
            )));
        }
        while self.row < row {
            self.end_row()?;
        }
        self.set(column as usize, field);
        Ok(())
    }

    /// For a format that gives a merge with its cell. That must have just been put.
    pub fn merge(&mut self, area: Dimensions) {
        self.merges.push(area);
    }

    fn set(&mut self, column: usize, field: Vec<u8>) {
        self.cells
            .resize(self.cells.len().max(column + 1), Vec::new());
        self.cells[column] = field;
    }

    /// Repeats a merged cell in the rows that it covers, and marks the columns.
    fn apply_merges(&mut self) {
        let row = self.row;
        self.open.retain(|(merge, _)| merge.end.0 >= row);
        for (merge, field) in self.open.clone() {
            self.set(merge.start.1 as usize, field);
            self.filled += 1;
        }
        while let Some(merge) = self.merges.pop_if(|merge| merge.start.0 <= row) {
            let field = self.cells.get(merge.start.1 as usize);
            let Some(field) = field.filter(|field| !field.is_empty() && merge.start.0 == row)
            else {
                continue;
            };
            self.open.push((merge, field.clone()));
            if merge.end.1 < Self::COLUMNS.min(merge.start.1 + MAX_MERGED_COLUMNS) {
                for column in merge.start.1 as usize + 1..=merge.end.1 as usize {
                    if self.cells.get(column).is_none_or(Vec::is_empty) {
                        self.set(column, MERGED.to_vec());
                    }
                }
            }
        }
    }

    fn end_row(&mut self) -> Result<()> {
        // A row that has nothing of its own stays empty.
        if !self.cells.is_empty() {
            self.apply_merges();
            let next = self
                .hidden_rows
                .partition_point(|rows| rows.end <= self.row);
            let is_hidden = self
                .hidden_rows
                .get(next)
                .is_some_and(|rows| rows.contains(&self.row));
            self.hidden += u64::from(is_hidden);
        }
        self.width = self.width.max(self.cells.len());
        self.out.write_all(&self.cells.join(&b','))?;
        self.out.write_all(b"\n")?;
        self.cells.clear();
        self.row += 1;
        if self.row.is_multiple_of(4096) {
            self.job.report(self.name, 0, 0)
        } else {
            Ok(())
        }
    }
}
