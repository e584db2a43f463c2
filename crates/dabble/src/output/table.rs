//! Aligned tables for the terminal.

use comfy_table::{
    CellAlignment, ContentArrangement, ContentLineStyle, LineStyle, Table, TableStyle,
};
use dabble_core::text::{count, shorten, thousands, visible};
use dabble_sandbox::{Rows, as_text, for_reading};

const STYLE: TableStyle = TableStyle::new()
    .top_border(LineStyle::new('╭', '─', '┬', '╮'))
    .header_lines(ContentLineStyle::new('│', '│', '│'))
    .header_separator(LineStyle::new('├', '─', '┼', '┤'))
    .content_lines(ContentLineStyle::new('│', '│', '│'))
    .bottom_border(LineStyle::new('╰', '─', '┴', '╯'));
/// On a terminal, when a result has more than one cell.
const CELL_CHARACTERS: usize = 200;
/// With less room than this for each column, a row is shown as a list.
const NARROWEST_COLUMN: usize = 12;

/// A result's first `most` rows. `width` is the terminal's, and `way_out` says how to get the rest.
pub fn render(result: &Rows, most: usize, width: Option<usize>, way_out: &str) -> String {
    let shown = &result.rows[..result.rows.len().min(most)];
    let longest = if width.is_some() && shown.len() * result.columns.len() > 1 {
        CELL_CHARACTERS
    } else {
        usize::MAX
    };
    let cell = |(cell, column)| {
        as_text(&for_reading(cell, column))
            .map_or_else(|| "NULL".to_owned(), |text| shorten(&text, longest))
    };
    let rows: Vec<Vec<_>> = shown
        .iter()
        .map(|row| row.iter().zip(&result.columns).map(cell).collect())
        .collect();
    let header: Vec<_> = result
        .columns
        .iter()
        .map(|column| (column.name.as_str(), column.is_number()))
        .collect();

    let natural = || {
        draw(&header, rows.clone(), None)
            .lines()
            .next()
            .map_or(0, |line| line.chars().count())
    };
    let mut text = match width {
        Some(width)
            if header.len() * NARROWEST_COLUMN > width && !rows.is_empty() && natural() > width =>
        {
            let record = |(row, number): (Vec<String>, usize)| {
                let fields = header
                    .iter()
                    .zip(row)
                    .map(|((name, _), cell)| vec![(*name).to_owned(), cell]);
                draw(
                    &[(&format!("row {number}"), false), ("", false)],
                    fields,
                    Some(width),
                )
            };
            rows.into_iter()
                .zip(1..)
                .map(record)
                .collect::<Vec<_>>()
                .join("\n")
        }
        _ => draw(&header, rows, width),
    };
    if (shown.len() as u64) < result.total {
        text += &format!(
            "\nThe first {} of {}; {way_out}.",
            thousands(shown.len() as u64),
            count(result.total, "row")
        );
    } else if shown.len() != 1 {
        text += &format!("\n{}", count(result.total, "row"));
    }
    text
}

/// A table of our own. A heading that starts with `>` is aligned right.
pub fn listing(
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    width: Option<usize>,
) -> String {
    let header: Vec<_> = header
        .iter()
        .map(|name| (name.trim_start_matches('>'), name.starts_with('>')))
        .collect();
    draw(&header, rows, width)
}

fn draw(
    header: &[(&str, bool)],
    rows: impl IntoIterator<Item = Vec<String>>,
    width: Option<usize>,
) -> String {
    let mut table = Table::new();
    table.load_style(STYLE);
    table.set_header(header.iter().map(|(name, _)| visible(name, &[])));
    table.add_rows(rows.into_iter().map(|row| {
        row.iter()
            .map(|cell| visible(cell, &[]))
            .collect::<Vec<_>>()
    }));
    for (column, _) in table
        .column_iter_mut()
        .zip(header)
        .filter(|(_, (_, is_right))| *is_right)
    {
        column.set_cell_alignment(CellAlignment::Right);
        // A number must not be wrapped.
        column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
    }
    if let Some(width) = width {
        table
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(width.min(u16::MAX.into()) as u16);
    }
    table.to_string()
}
