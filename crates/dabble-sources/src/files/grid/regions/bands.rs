//! Tables that stand one below the other. A new one starts at a header that follows an empty row or a title.

use std::collections::VecDeque;

use dabble_core::Result;

use super::crop::Area;
use super::{Cut, Text, Title, filled};
use crate::files::grid::head::is_year;
use crate::files::grid::records::Record;
use crate::files::grid::survey::starts_as_remark;
use crate::files::values::ValueKind;

/// The rows below a header that show what its columns hold.
const BODY_ROWS: usize = 12;

struct Line {
    record: Record,
    after_blank: bool,
    /// It is a comment, or has one cell or only texts that stand apart, as the titles of tables side by side do.
    is_title: bool,
}

/// A table, as far as it is known from its first rows.
struct Band {
    start: u64,
    title: Option<Title>,
    header: Vec<String>,
    /// By column: whether it holds numbers, dates or booleans.
    is_typed: Vec<bool>,
}

#[derive(Default)]
struct Search {
    bands: Vec<Band>,
    /// The titles that stand nearest above the next row.
    titles: Vec<Title>,
    /// Whether those follow a table with no empty row between.
    titles_touch_table: bool,
    /// Whether the last row was a title.
    after_title: bool,
}

/// Also returns, by column, whether any row has a value in it.
pub(super) fn find(text: &Text, max_bytes: u64) -> Result<(Vec<Cut>, Vec<bool>)> {
    let mut search = Search::default();
    let mut window = VecDeque::new();
    let mut columns = Vec::new();
    text.each_row(max_bytes, |record, after_blank| {
        columns.resize(columns.len().max(record.len()), false);
        filled(record, 0..usize::MAX).for_each(|column| columns[column] = true);
        window.push_back(Line {
            is_title: is_title(record),
            record: std::mem::take(record),
            after_blank,
        });
        if window.len() > BODY_ROWS
            && let Some(line) = window.pop_front()
        {
            search.visit(&line, &window);
            *record = line.record;
        }
    })?;
    while let Some(line) = window.pop_front() {
        search.visit(&line, &window);
    }

    let ends = search
        .bands
        .iter()
        .skip(1)
        .map(|band| band.start)
        .chain([u64::MAX]);
    let cuts = search
        .bands
        .iter()
        .zip(ends)
        .enumerate()
        .map(|(index, (band, end))| Cut {
            area: Area {
                // What stands above the first table is its preamble.
                lines: if index == 0 { 0 } else { band.start }..end,
                ..Area::ALL
            },
            title: band.title.clone(),
        });
    Ok((cuts.collect(), columns))
}

impl Search {
    fn visit(&mut self, line: &Line, below: &VecDeque<Line>) {
        let follows_title = std::mem::replace(&mut self.after_title, line.is_title);
        // Text between a table and an empty row is that table's footnote.
        if line.after_blank && (self.titles_touch_table || line.is_title) {
            self.titles.clear();
            self.titles_touch_table = false;
        }
        if line.is_title {
            self.titles_touch_table |= !line.after_blank && !follows_title;
            let mut values = line.record.values().filter(|value| !value.is_empty());
            let text = values.next().filter(|_| values.next().is_none());
            if self.titles.len() < BODY_ROWS {
                self.titles.push(Title {
                    line: line.record.line,
                    text: text.unwrap_or_default().to_owned(),
                });
            }
            return;
        }
        let titles = std::mem::take(&mut self.titles);
        let touches_table = std::mem::take(&mut self.titles_touch_table);
        if (line.after_blank || follows_title)
            && let Some(band) = self.band_at(line, below, &titles, touches_table)
        {
            self.bands.push(band);
        }
    }

    fn band_at(
        &self,
        line: &Line,
        below: &VecDeque<Line>,
        titles: &[Title],
        touches_table: bool,
    ) -> Option<Band> {
        let header = &line.record;
        let is_name = |value: &str| !ValueKind::of(value).is_typed() || is_year(value);
        let is_first = self.bands.is_empty();
        let is_named = header.values().all(is_name);
        if !is_named && !(is_first && header.filled() > 2) {
            return None;
        }
        let body = body(below);
        let kinds = |column| body.iter().map(move |row| ValueKind::of(row.get(column)));
        let is_typed: Vec<_> = (0..header.len())
            .map(|column| {
                let texts = kinds(column)
                    .filter(|kind| *kind == ValueKind::Text)
                    .count();
                kinds(column).filter(|kind| kind.is_typed()).count() > texts
            })
            .collect();
        let band = Band {
            start: titles.first().map_or(header.line, |title| title.line),
            title: best_title(titles),
            header: header
                .values()
                .take(header.extent())
                .map(str::to_owned)
                .collect(),
            is_typed,
        };
        let Some(above) = self.bands.last() else {
            return (!body.is_empty() && !are_details(header, &body)).then_some(band);
        };

        let texts_in = |is_typed: &[bool]| {
            let is_text = |column: &usize| ValueKind::of(header.get(*column)) == ValueKind::Text;
            let typed = (0..is_typed.len()).filter(|column| is_typed[*column]);
            typed.filter(is_text).count()
        };
        let names_years = header.values().filter(|value| is_year(value)).count() > 1
            && !body.iter().any(|row| row.values().skip(1).any(is_year));
        let typed_columns = band.is_typed.iter().filter(|is_typed| **is_typed).count();
        let has_other_columns = band.header.len() != above.header.len();
        let names_typed_columns = texts_in(&band.is_typed) * 2 > typed_columns || names_years;
        let is_header = if touches_table && !has_other_columns && typed_columns < 2 {
            // This may be a row with one value, and then a row with a word for a number.
            band.header.last() == above.header.last()
        } else if typed_columns > 0 {
            names_typed_columns
        } else {
            texts_in(&above.is_typed) > 0
                || (band.title.is_some() && has_other_columns)
                || band.header == above.header
        };
        let title_of = |band: &Band| band.title.as_ref().map(|title| title.text.clone());
        let goes_on = band.header == above.header
            && (band.title.is_none() || title_of(&band) == title_of(above));
        (is_header && !goes_on && !body.is_empty() && !header.get(0).ends_with(':')).then_some(band)
    }
}

fn is_title(record: &Record) -> bool {
    let mut previous = None;
    let stand_apart =
        filled(record, 0..usize::MAX).all(|column| previous.replace(column + 1) != Some(column));
    let is_text = |value: &str| !ValueKind::of(value).is_typed();
    let is_comment = record.get(0).starts_with("# ");
    is_comment || (stand_apart && (record.filled() == 1 || record.values().all(is_text)))
}

/// The rows up to the next empty one or title. An empty row or the title of a section may come first.
fn body(below: &VecDeque<Line>) -> Vec<&Record> {
    let mut rows = below.iter().skip_while(|line| line.is_title);
    let first = rows.next();
    let rest = rows.take_while(|line| !line.after_blank && !line.is_title);
    first
        .into_iter()
        .chain(rest)
        .map(|line| &line.record)
        .collect()
}

/// Whether the rows are the details of an export, such as `Account: 123` and `Period: 2024-01-31`.
fn are_details(first: &Record, body: &[&Record]) -> bool {
    let rows = || [first].into_iter().chain(body.iter().copied());
    let key = |row: &Record| filled(row, 0..usize::MAX).next().unwrap_or(0);
    let is_key =
        |row: &Record| row.get(key(row)).ends_with(':') || row.get(key(row)).starts_with('#');
    let kind = |row: &Record| ValueKind::of(row.get(key(first) + 1));
    let kinds: Vec<_> = body
        .iter()
        .map(|row| kind(row))
        .filter(|kind| !matches!(kind, ValueKind::Empty | ValueKind::Missing))
        .collect();
    let is_mixed = kinds.iter().any(|kind| *kind != kinds[0]);
    let is_short_text =
        body.len() < BODY_ROWS / 2 && kinds.iter().all(|kind| *kind == ValueKind::Text);
    let are_pairs = rows().all(|row| row.filled() <= 2);
    rows().filter(|row| is_key(row)).count() > 1
        || (are_pairs && body.len() < BODY_ROWS && (is_mixed || is_short_text))
}

/// The last that is no remark, such as `(in thousands)` or `Source: the tills`.
fn best_title(titles: &[Title]) -> Option<Title> {
    let is_remark = |text: &str| {
        text.starts_with(['(', '[']) || starts_as_remark(text.trim_start_matches(['#', ' ']))
    };
    let is_name =
        |title: &&Title| title.text.contains(char::is_alphanumeric) && !is_remark(&title.text);
    titles.iter().rfind(is_name).cloned()
}
