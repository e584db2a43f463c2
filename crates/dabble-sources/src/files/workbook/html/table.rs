//! Copies one HTML table, cell by cell, as a sheet is copied.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use calamine::Dimensions;
use dabble_core::text::shorten;
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::limits;
use dabble_store::load::Job;
use html5ever::tokenizer::{Tag, TagKind};

use super::page::attribute;
use crate::files::grid::quote;
use crate::files::workbook::copy::SheetCopy;

/// The most that a browser lets a cell span.
const SPANNED_ROWS: u32 = 65_534;
const SPANNED_COLUMNS: u32 = 1000;
/// A longer caption is a sentence, and makes no name.
const NAME_CHARACTERS: usize = 60;

pub(super) struct Table<'a> {
    number: usize,
    name: Option<String>,
    path: PathBuf,
    copy: SheetCopy<'a>,
    pub holds_tables: bool,
    /// The rows that have been started.
    rows: u32,
    is_in_row: bool,
    /// For each of the first rows, as long as they have only `th` cells: how many.
    headings: Vec<u32>,
    has_data: bool,
    next_column: u32,
    /// For each column, the first row that no cell above covers.
    free_from: Vec<u32>,
    open: Option<Element>,
    text: String,
    /// What the open cell holds if it has no text.
    stand_in: Option<String>,
    /// Whether a line has ended since the last text.
    is_broken: bool,
    is_abridged: bool,
    notes: BTreeSet<&'static str>,
}

enum Element {
    Caption,
    Cell(Dimensions),
}

pub(super) struct Copied {
    /// Its place on the page, from 1.
    pub number: usize,
    pub name: String,
    pub path: PathBuf,
    pub width: usize,
    pub notes: Vec<String>,
    /// The rows that are marked as its header, below any title.
    pub header: Range<usize>,
    /// Whether it shows only some of its rows or columns.
    pub is_abridged: bool,
    rows: u32,
    holds_tables: bool,
}

impl Copied {
    pub fn is_layout(&self) -> bool {
        self.rows < 2 || (self.holds_tables && self.width < 3)
    }
}

impl<'a> Table<'a> {
    pub fn new(number: usize, id: Option<&str>, job: &'a Job<'a>) -> Result<Self> {
        let (path, out) = job.temp_file()?;
        Ok(Self {
            number,
            name: id.map(str::to_owned),
            path,
            copy: SheetCopy::new(out, "", Vec::new(), Vec::new(), job),
            holds_tables: false,
            rows: 0,
            is_in_row: false,
            headings: Vec::new(),
            has_data: false,
            next_column: 0,
            free_from: Vec::new(),
            open: None,
            text: String::new(),
            stand_in: None,
            is_broken: false,
            is_abridged: false,
            notes: BTreeSet::new(),
        })
    }

    pub fn text(&mut self, text: &str) {
        if self.open.is_none() {
            return;
        }
        if !text.trim().is_empty() && std::mem::take(&mut self.is_broken) {
            // Two numbers on two lines must not pass for one with a space between its thousands.
            let digits = text
                .trim_start()
                .bytes()
                .take_while(u8::is_ascii_digit)
                .count();
            self.text.truncate(self.text.trim_end().len());
            let would_fuse = digits == 3 && self.text.ends_with(|c: char| c.is_ascii_digit());
            self.text.push_str(if would_fuse { "; " } else { " " });
        }
        self.text.push_str(text);
    }

    pub fn break_line(&mut self) {
        self.is_broken = true;
    }

    /// What a form's field holds, or what an image stands for.
    pub fn stand_in(&mut self, text: Option<&str>) {
        self.stand_in = self
            .stand_in
            .take()
            .or(text.filter(|_| self.open.is_some()).map(str::to_owned));
    }

    pub fn note(&mut self, text: &'static str) {
        self.notes.insert(text);
    }

    /// A tag of the table's own structure. Each ends the cell before it, whose end tag may be left out.
    pub fn part(&mut self, tag: &Tag) -> Result<()> {
        self.close()?;
        match (&*tag.name, tag.kind) {
            ("td" | "th", TagKind::StartTag) => self.start_cell(tag)?,
            ("td" | "th", TagKind::EndTag) => {}
            ("caption", TagKind::StartTag) => self.open = Some(Element::Caption),
            ("tr", TagKind::StartTag) => self.start_row(),
            _ => self.is_in_row = false,
        }
        Ok(())
    }

    fn start_row(&mut self) {
        self.rows += 1;
        self.is_in_row = true;
        self.next_column = 0;
    }

    fn start_cell(&mut self, tag: &Tag) -> Result<()> {
        if !self.is_in_row {
            self.start_row();
        }
        let row = self.rows - 1;
        if !self.has_data {
            self.has_data = &*tag.name == "td";
            self.headings
                .resize(row as usize + usize::from(!self.has_data), 0);
            self.headings
                .get_mut(row as usize)
                .into_iter()
                .for_each(|cells| *cells += 1);
        }
        let covered = self.free_from.iter().skip(self.next_column as usize);
        let column = self.next_column + covered.take_while(|free| **free > row).count() as u32;
        let span = |name, most: u32| {
            let written = attribute(tag, name).and_then(|text| text.trim().parse::<u32>().ok());
            written.unwrap_or(1).clamp(1, most)
        };
        let next_row = row + span("rowspan", SPANNED_ROWS);
        self.next_column = column + span("colspan", SPANNED_COLUMNS);
        let columns = column as usize..self.next_column as usize;
        if columns.end > limits::TEXT_COLUMNS {
            let message = format!(
                "table {} has over {} columns",
                self.number,
                limits::TEXT_COLUMNS
            );
            return Err(Error::of(ErrorKind::Limit, message).hint("export fewer of them."));
        }
        self.free_from
            .resize(self.free_from.len().max(columns.end), 0);
        self.free_from[columns].fill(next_row);
        let area = Dimensions::new((row, column), (next_row - 1, self.next_column - 1));
        self.open = Some(Element::Cell(area));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let Some(element) = self.open.take() else {
            return Ok(());
        };
        // A browser shows any run of white space as one space. A cell with only a no-break space is meant as empty.
        let stand_in = self.stand_in.take().filter(|_| self.text.trim().is_empty());
        let words: Vec<_> = stand_in
            .as_ref()
            .unwrap_or(&self.text)
            .split_ascii_whitespace()
            .collect();
        let text = words.join(" ");
        let text = text.trim().trim_end_matches('^');
        match element {
            _ if text.is_empty() => {}
            Element::Caption => self.name = Some(shorten(text, NAME_CHARACTERS)),
            Element::Cell(area) => {
                // So pandas and Polars mark the rows and the columns that a notebook leaves out.
                self.is_abridged |=
                    ["...", "…"].contains(&text) && (area.start.0 == 0 || area.start.1 == 0);
                let mut field = Vec::new();
                quote(text, &mut field);
                self.copy.put(area.start, field)?;
                if area.start != area.end {
                    self.copy.merge(area);
                }
            }
        }
        self.text.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Copied> {
        self.close()?;
        let mut notes = Vec::from_iter(self.notes.iter().map(|&note| note.to_owned()));
        let titles = self.headings.iter().take_while(|cells| **cells < 2).count();
        Ok(Copied {
            header: if self.has_data {
                titles..self.headings.len()
            } else {
                0..0
            },
            width: self.copy.finish(&mut notes)?,
            number: self.number,
            name: self
                .name
                .unwrap_or_else(|| format!("table {}", self.number)),
            path: self.path,
            notes,
            is_abridged: self.is_abridged,
            rows: self.rows,
            holds_tables: self.holds_tables,
        })
    }
}
