//! Tables that stand one below the other. A new one starts at a header that follows an empty row or a title.

use std::collections::VecDeque;

use dabble_core::Result;

use super::crop::Area;
use super::header::Header;
use super::{Cut, Text, Title, filled};
use crate::files::grid::footer::starts_as_remark;
use crate::files::grid::records::Record;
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
    header: Header,
    /// Whether a row with data has followed its header.
    has_rows: bool,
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
            title: band.header.title.clone(),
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
        let header = (line.after_blank || follows_title)
            .then(|| Header::new(&line.record, &body(below), best_title(&titles)))
            .flatten();
        let starts_table = |header: &Header| match self.bands.last() {
            Some(above) => header.starts_table_below(&above.header, touches_table),
            None => !header.heads_details,
        };
        match header.filter(starts_table) {
            Some(header) => {
                // What had no rows was a title, or the upper row of this header.
                let upper = self.bands.pop_if(|above| !above.has_rows);
                let start = titles.first().map_or(line.record.line, |title| title.line);
                self.bands.push(Band {
                    start: upper.map_or(start, |upper| upper.start),
                    header,
                    has_rows: false,
                });
            }
            None => self
                .bands
                .last_mut()
                .into_iter()
                .for_each(|band| band.has_rows = true),
        }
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

/// The last that is no remark, such as `(in thousands)` or `Source: the tills`.
fn best_title(titles: &[Title]) -> Option<Title> {
    let is_remark = |text: &str| {
        text.starts_with(['(', '[']) || starts_as_remark(text.trim_start_matches(['#', ' ']))
    };
    let is_name =
        |title: &&Title| title.text.contains(char::is_alphanumeric) && !is_remark(&title.text);
    titles.iter().rfind(is_name).cloned()
}
