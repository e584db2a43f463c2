//! Joins the rows of a header into one name for each column.

use super::head::Row;
use crate::files::values::ValueKind;

/// A group's name stands over the columns of its block. `data` is the first row below the header.
pub(super) fn join(rows: &[Row], data: Option<&Row>, is_sheet: bool, width: usize) -> Vec<String> {
    let mut names = vec![Vec::new(); width];
    for (level, row) in rows.iter().enumerate() {
        let mut usual_block = Vec::new();
        for start in (0..width).filter(|column| !cell(row, *column).is_empty()) {
            let header = Header { rows, level, data };
            let end = match header.merged_end(start).filter(|_| is_sheet) {
                Some(end) => end,
                None => header.guessed_end(start, &usual_block, width),
            };
            usual_block = header.names_below(start..end);
            let has_own_name = |column: &usize| {
                rows[level..]
                    .iter()
                    .any(|row| !cell(row, *column).is_empty())
            };
            for column in (start..end.min(width)).filter(has_own_name) {
                names[column].push(cell(row, start));
            }
        }
    }
    // Above the names of an index, pandas writes those of the header's levels.
    if let [.., upper, last] = rows
        && last.record.extent() == last.filled
        && last.filled + 1 < upper.record.extent()
        && data.is_some_and(|data| {
            (last.filled..upper.record.extent()).all(|column| data.kind(column) != ValueKind::Text)
        })
    {
        for (name, own) in names.iter_mut().zip(last.record.values().take(last.filled)) {
            *name = vec![own];
        }
    }
    let join = |mut parts: Vec<&str>| {
        parts.dedup();
        let lines: Vec<_> = parts
            .into_iter()
            .flat_map(str::lines)
            .map(str::trim)
            .collect();
        lines.join(" ")
    };
    names.into_iter().map(join).collect()
}

/// A header, seen from one of its rows.
struct Header<'a> {
    rows: &'a [Row],
    level: usize,
    data: Option<&'a Row>,
}

impl<'a> Header<'a> {
    /// Where the row merges cells at all, its merges are its blocks.
    fn merged_end(&self, start: usize) -> Option<usize> {
        let record = &self.rows[self.level].record;
        let has_merges = (0..record.len()).any(|column| record.continues_merge(column));
        (start + 1..)
            .find(|column| !record.continues_merge(*column))
            .filter(|_| has_merges)
    }

    /// A block ends at the next name of its level or above, at a column with no name, once it has repeated the block
    /// before it, or where text follows numbers.
    fn guessed_end(&self, start: usize, previous: &[&str], width: usize) -> usize {
        let (above, below) = self.rows.split_at(self.level + 1);
        let kind = |column| self.data.map_or(ValueKind::Empty, |row| row.kind(column));
        let ends_at = |column: &usize| {
            let length = column - start;
            above.iter().any(|row| !cell(row, *column).is_empty())
                || below.iter().all(|row| cell(row, *column).is_empty())
                || (length > 1
                    && length == previous.len()
                    && self.names_below(start..*column) == previous)
                || (length > 1
                    && kind(*column) == ValueKind::Text
                    && (start..*column).all(|column| kind(column) == ValueKind::Number))
        };
        (start + 1..width).find(ends_at).unwrap_or(width)
    }

    fn names_below(&self, columns: std::ops::Range<usize>) -> Vec<&'a str> {
        let below = self.rows.get(self.level + 1);
        columns
            .filter_map(|column| Some(cell(below?, column)))
            .collect()
    }
}

fn cell(row: &Row, column: usize) -> &str {
    row.record.get(column).trim()
}
