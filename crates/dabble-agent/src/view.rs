//! Results as a model reads them: capped, and always saying what was cut and how to get it.

use dabble_core::text::{count, shorten, thousands, visible};
use dabble_core::{Error, sql};
use dabble_llm::Model;
use dabble_sandbox::{Rows, as_text, for_reading};
use serde_json::Value;

/// The most rows that a model sees of one query.
pub(crate) const ROWS: usize = 100;
pub(crate) const SAMPLE_ROWS: usize = 5;
/// A cell gets at least this many characters, and more where the others leave room.
const CELL_CHARACTERS: usize = 200;
/// The most text of one tool call.
pub(crate) const MAX_BYTES: usize = 12_000;
/// The same for an outside planner, which is sent the data as well.
pub(crate) const OUTSIDE_BYTES: usize = 9_000;
const MIN_BYTES: usize = 1_500;

/// The part of a result that a model is shown.
#[derive(Default)]
pub(crate) struct Excerpt {
    pub text: String,
    /// How many of the first columns it has.
    pub columns: usize,
    /// A cell that is cut becomes text.
    pub rows: Vec<Vec<Value>>,
    /// What was left out, as the text says it.
    pub cuts: Vec<String>,
}

/// About a tenth of the model's window.
pub(crate) fn bytes_for(model: &dyn Model) -> usize {
    (model.context_tokens() / 10)
        .saturating_mul(3)
        .clamp(MIN_BYTES, MAX_BYTES)
}

/// At most `most` of the first rows.
pub(crate) fn rows(result: &Rows, most: usize, bytes: usize) -> Excerpt {
    let header = result.columns.iter().map(|column| {
        visible(
            &format!(
                "{} {}",
                sql::name(&shorten(&column.name, 100)),
                shorten(&column.data_type.to_string(), 100)
            ),
            &[],
        )
    });
    let header: Vec<_> = header.collect();
    let header = &header[..fitting(&header, bytes / 3).max(1).min(header.len())];
    let readable = |row: &Vec<Value>| {
        let cells = row.iter().zip(&result.columns).take(header.len());
        cells
            .map(|(value, column)| for_reading(value, column).into_owned())
            .collect()
    };
    let candidates: Vec<Vec<Value>> = result.rows.iter().take(most).map(readable).collect();
    let heading = header.join(" | ");
    let room = bytes.saturating_sub(heading.len() + 400);
    // A sixth, since a character may take four bytes: the first row always fits.
    let narrowest = CELL_CHARACTERS.min(bytes / 6 / header.len().max(1)).max(8);
    let width = widest_fitting(&candidates, narrowest, room);

    let mut rows: Vec<_> = candidates
        .iter()
        .map(|row| shortened_row(row, width))
        .collect();
    let mut lines: Vec<_> = rows.iter().map(|row| line(row)).collect();
    lines.truncate(fitting(&lines, room).max(1));
    rows.truncate(lines.len());
    let pairs = rows
        .iter()
        .zip(&candidates)
        .flat_map(|(shown, whole)| shown.iter().zip(whole));
    let cut_cells = pairs.filter(|(shown, whole)| shown != whole).count();

    let mut cuts = Vec::new();
    if (lines.len() as u64) < result.total {
        cuts.push(format!(
            "Cut: only the first {} of {} are shown. Aggregate or filter in SQL, or page with ORDER BY and OFFSET {0}.",
            lines.len(),
            count(result.total, "row"),
        ));
    }
    if header.len() < result.columns.len() {
        let all = count(result.columns.len() as u64, "column");
        cuts.push(format!(
            "Cut: only the first {} of {all} are shown. Select the others by name.",
            header.len()
        ));
    }
    if cut_cells > 0 {
        let cells = count(cut_cells as u64, "cell");
        cuts.push(format!(
            "Cut: {cells} at {width} characters, marked …. Select fewer rows, or read on with substr(column, {width})."
        ));
    }
    let text = [
        vec![count(result.total, "row"), heading],
        lines,
        cuts.clone(),
    ]
    .concat()
    .join("\n");
    Excerpt {
        text,
        columns: header.len(),
        rows,
        cuts,
    }
}

/// The first few rows, to show what a table looks like.
pub(crate) fn sample(result: &Rows, bytes: usize) -> Excerpt {
    let first: Vec<_> = result.rows.iter().take(SAMPLE_ROWS).cloned().collect();
    let first = Rows {
        columns: result.columns.clone(),
        total: first.len() as u64,
        rows: first,
    };
    let mut excerpt = rows(&first, SAMPLE_ROWS, bytes);
    excerpt.text.insert_str(0, "Sample of ");
    excerpt
}

/// The greatest width at which all the rows fit in `bytes`. Short cells leave their room to the long ones.
fn widest_fitting(rows: &[Vec<Value>], narrowest: usize, bytes: usize) -> usize {
    let fits = |width: usize| {
        let totals = rows.iter().scan(0, |total, row| {
            *total += line(&shortened_row(row, width)).len() + 3;
            Some(*total)
        });
        totals.take_while(|total| *total <= bytes).count() == rows.len()
    };
    let widths: Vec<_> = (narrowest..=bytes).collect();
    narrowest
        + widths
            .partition_point(|width| fits(*width))
            .saturating_sub(1)
}

fn shortened_row(row: &[Value], width: usize) -> Vec<Value> {
    row.iter().map(|value| shortened(value, width)).collect()
}

fn line(row: &[Value]) -> String {
    row.iter().map(cell).collect::<Vec<_>>().join(" | ")
}

fn shortened(value: &Value, width: usize) -> Value {
    match as_text(value) {
        Some(text) if text.chars().nth(width).is_some() => shorten(&text, width).into(),
        _ => value.clone(),
    }
}

/// Text is bare, unless that would hide something about it.
fn cell(value: &Value) -> String {
    let text = as_text(value).unwrap_or_else(|| "NULL".to_owned());
    let misleads = ["", "NULL"].contains(&&*text)
        || text.trim() != text
        || text.contains('|')
        || text.starts_with('"');
    visible(
        &if value.is_string() && misleads {
            value.to_string()
        } else {
            text
        },
        &[],
    )
}

/// As many lines as fit, and what to do about the rest.
pub(crate) fn lines(mut lines: Vec<String>, bytes: usize, truncation_hint: &str) -> String {
    let all = lines.len();
    let has_long = lines.iter().any(|line| line.len() > bytes / 2);
    lines
        .iter_mut()
        .for_each(|line| *line = visible(&shorten(line, bytes / 2), &[]));
    lines.truncate(fitting(&lines, bytes).max(1));
    match all - lines.len() {
        0 if has_long => lines.push(format!("Cut: lines marked …; {truncation_hint}.")),
        0 => {}
        rest => lines.push(format!(
            "Cut: {} more lines; {truncation_hint}.",
            thousands(rest as u64)
        )),
    }
    lines.join("\n")
}

/// How many of the first parts fit.
pub(crate) fn fitting(parts: &[String], bytes: usize) -> usize {
    let totals = parts.iter().scan(0, |total, part| {
        *total += part.len() + 3;
        Some(*total)
    });
    totals.take_while(|total| *total <= bytes).count()
}

pub(crate) fn labelled<'a>(
    label: &'a str,
    lines: &'a [String],
) -> impl Iterator<Item = String> + 'a {
    lines.iter().map(move |line| format!("{label}: {line}"))
}

pub(crate) fn error(error: &Error) -> String {
    let hint = error
        .hint
        .as_ref()
        .map(|hint| format!("\nhint: {}", shorten(hint, 1_000)))
        .unwrap_or_default();
    format!("error: {}{hint}", shorten(&error.message, 1_500))
}

#[cfg(test)]
mod tests {
    use dabble_core::Column;
    use serde_json::json;

    use super::*;

    fn result(columns: usize, rows: usize, cell: &Value) -> Rows {
        let column = |n| Column::new(format!("c{n}"), "VARCHAR");
        Rows {
            columns: (0..columns).map(column).collect(),
            rows: vec![vec![cell.clone(); columns]; rows],
            total: rows as u64,
        }
    }

    #[test]
    fn every_cut_is_announced_and_the_cap_holds() {
        let long = json!("é".repeat(50_000));
        for (columns, count, cell, said) in [
            (1, 500, &json!("a"), "first 100 of 500 rows"),
            (3, 100, &long, "of 100 rows"),
            (1, 1, &long, "1 cell at"),
            (2_000, 2, &json!("a"), "of 2,000 columns"),
            (150, 2, &long, "cells at"),
        ] {
            let Excerpt { text, cuts, .. } = rows(&result(columns, count, cell), ROWS, 12_000);
            assert!(
                !cuts.is_empty() && text.contains(said) && text.len() < 13_000,
                "{said}: {}",
                text.len()
            );
        }
    }

    #[test]
    fn a_few_long_cells_arrive_whole_among_many_short_ones() {
        let mut table = result(3, 100, &json!("a"));
        table.rows[7][1] = json!("x".repeat(4_000));
        table.rows[90][2] = json!("y".repeat(4_000));
        let excerpt = rows(&table, ROWS, 12_000);
        assert_eq!((excerpt.rows, excerpt.cuts), (table.rows, Vec::new()));
    }

    #[test]
    fn text_that_would_mislead_is_quoted() {
        let shown = [
            json!(null),
            json!("NULL"),
            json!(""),
            json!("a "),
            json!("a|b"),
            json!("a\nb"),
        ]
        .map(|value| cell(&value));
        assert_eq!(
            shown,
            ["NULL", "\"NULL\"", "\"\"", "\"a \"", "\"a|b\"", "a\\nb"]
        );
    }
}
