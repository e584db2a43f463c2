//! Chooses a file's separator from the body of its table, since a title may hold any.

use dabble_core::{Error, Result};

use super::dialect::{HEAD_ROWS, Head, usual_length};
use super::records::{Dialect, Record};
use crate::files::values::ValueKind;

const CANDIDATES: &[u8] = b"\t;,|\x01\x1f";
/// This many rows of one length, one after the other, start a table.
const RUN_ROWS: usize = 3;

/// How well a separator explains the rows.
struct Score {
    separator: u8,
    points: f64,
    /// The line from which the rows are of one length.
    run_start: u64,
}

pub(super) fn choose(head: &Head<'_>, base: Dialect, notes: &mut Vec<String>) -> Result<u8> {
    let present = CANDIDATES
        .iter()
        .copied()
        .filter(|byte| head.text.as_bytes().contains(byte));
    let splits: Vec<_> = present
        .map(|separator| {
            (
                separator,
                head.rows(Dialect { separator, ..base }, HEAD_ROWS).0,
            )
        })
        .collect();
    let blocks = splits.iter().filter_map(|(_, rows)| largest_block(rows));
    let body_line = blocks
        .max_by_key(|(cells, _)| *cells)
        .map_or(0, |(_, line)| line);
    let mut scores: Vec<_> = splits
        .into_iter()
        .filter_map(|(separator, mut rows)| {
            rows.retain(|row| row.line >= body_line);
            score(separator, rows)
        })
        .collect();
    // The true separator also splits the header, where a decimal comma splits only the rows below it.
    let earliest = scores.iter().map(|score| score.run_start).min();
    for score in scores
        .iter_mut()
        .filter(|score| Some(score.run_start) == earliest)
    {
        score.points += 0.3;
    }
    scores.sort_by(|a, b| b.points.total_cmp(&a.points));

    let (separator, close_call) = match &scores[..] {
        [best, second, ..] => (best.separator, best.points - second.points < 0.01),
        [only] => (only.separator, false),
        [] if has_aligned_numbers(head, base) => (b' ', true),
        [] if is_aligned(head.text) => {
            return Err(Error::new("its columns are lined up with spaces, as in a shell's output, which dabble does not read")
                .hint("have the program write CSV or JSON. `?sep=space` reads it if no value has a space, and `?sep=tab` keeps each line whole."));
        }
        [] => return Ok(for_one_column(head, base, notes)),
    };
    if close_call {
        notes.push(format!(
            "its separator is taken to be {:?} (`?sep=` names another)",
            char::from(separator)
        ));
    }
    Ok(separator)
}

/// Of the blocks between empty lines that are plainly tables, the one with the most cells: their number, and its first line.
fn largest_block(rows: &[Record]) -> Option<(usize, u64)> {
    let is_next = |a: &Record, b: &Record| {
        let breaks: usize = a.values().map(|value| value.matches('\n').count()).sum();
        b.line <= a.line + breaks as u64 + 1
    };
    let size = |block: &[Record]| {
        let length = usual_length(block.iter())?;
        let even = block.iter().filter(|row| row.len() == length).count();
        let is_table = even > 1 && even * 2 > block.len() && (length > 2 || has_numbers(block));
        is_table.then(|| (even * length, block[0].line))
    };
    rows.chunk_by(is_next)
        .filter_map(size)
        .rev()
        .max_by_key(|(cells, _)| *cells)
}

/// `None` if the separator more likely stands inside the values of one column.
fn score(separator: u8, mut rows: Vec<Record>) -> Option<Score> {
    if rows.iter().any(|row| !row.get(0).starts_with('#')) {
        rows.retain(|row| !row.get(0).starts_with('#') || row.len() > 1);
    }
    let length = usual_length(rows.iter())?;
    let share = |test: &dyn Fn(&Record) -> bool| {
        rows.iter().filter(|row| test(row)).count() as f64 / rows.len() as f64
    };
    let is_one_number = |row: &Record| {
        ValueKind::of(&row.values().collect::<Vec<_>>().join(",")) == ValueKind::Number
    };
    let is_column_of_numbers =
        separator == b',' && rows.len() > 2 && rows[1..].iter().all(is_one_number);
    if rows[0].len() == 1
        && (is_column_of_numbers
            || share(&|row| row.len() > 1) < 0.5
            || share(&Record::is_prose) == 1.0 && !has_numbers(&rows))
    {
        return None;
    }
    if share(&Record::is_prose) > 0.9
        && share(&|row| row.len() == length) < 0.6
        && !has_numbers(&rows)
    {
        return None;
    }
    let values = || rows.iter().take(20).flat_map(Record::values);
    let typed: usize = values()
        .filter(|value| ValueKind::of(value).is_typed())
        .map(str::len)
        .sum();
    let typed = typed as f64 / values().map(str::len).sum::<usize>().max(1) as f64;
    let starts_run = |index: &usize| {
        rows[*index..]
            .iter()
            .take(RUN_ROWS)
            .all(|row| row.len() == length)
    };
    let run = (0..rows.len()).find(starts_run);
    // A header may be shorter than rows that end in a separator.
    let run = run.map(|run| run - usize::from(run > 0 && rows[run - 1].len() > 1));
    Some(Score {
        separator,
        points: share(&|row| row.len() == length) - share(&|row| row.stray_quotes > 0) / 2.0
            + typed / 2.0,
        run_start: run.map_or(u64::MAX, |run| rows[run].line),
    })
}

fn has_numbers(rows: &[Record]) -> bool {
    let has_number = |row: &&Record| {
        row.values()
            .any(|value| ValueKind::of(value) == ValueKind::Number)
    };
    rows.iter().filter(has_number).count() * 2 >= rows.len()
}

/// Columns of numbers with only spaces between them.
fn has_aligned_numbers(head: &Head<'_>, base: Dialect) -> bool {
    let (rows, _) = head.rows(
        Dialect {
            separator: b' ',
            ..base
        },
        HEAD_ROWS,
    );
    let numbers = |row: &Record| {
        row.values()
            .filter(|value| ValueKind::of(value) == ValueKind::Number)
            .count()
    };
    rows.len() > 2
        && rows.iter().all(|row| row.len() == rows[0].len())
        && rows[1..].iter().all(|row| {
            numbers(row) >= 2
                && ValueKind::of(&row.values().collect::<Vec<_>>().join(" ")) == ValueKind::Text
        })
}

/// Whether most lines have several spaces between their words.
fn is_aligned(text: &str) -> bool {
    let lines: Vec<_> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .take(HEAD_ROWS)
        .collect();
    let padded = lines
        .iter()
        .filter(|line| line.contains("  ") && !line.starts_with('"'))
        .count();
    padded > 1 && padded * 3 >= lines.len() * 2
}

/// A separator that leaves each line of a one-column file whole.
fn for_one_column(head: &Head<'_>, base: Dialect, notes: &mut Vec<String>) -> u8 {
    let splits = |separator: u8| {
        let (rows, _) = head.rows(Dialect { separator, ..base }, usize::MAX);
        rows.iter().any(|row| row.len() > 1)
    };
    let separator = b",\t\x1f"
        .iter()
        .copied()
        .find(|separator| !splits(*separator))
        .unwrap_or(b',');
    if separator != b',' {
        notes.push("it is read as one column, commas and all (`?sep=comma` splits it)".to_owned());
    }
    separator
}
