//! The pass that finds the tables of a sheet or a file: stacked, side by side, or defined by the workbook.
//!
//! Where there are several, each is copied out with its line numbers, so that the later passes see one table.

mod bands;
mod crop;
mod defined;
mod header;
mod sides;

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use crop::Area;
use dabble_core::Result;
use dabble_core::text::{count, shorten};
use dabble_store::load::Job;
pub(in crate::files) use defined::DefinedTable;

use super::records::{Dialect, Record, Records};
use crate::files::settings::Settings;

/// More sections than this are the pages or groups of one table.
const MAX_TABLES: usize = 100;
/// Of a longer text file, only the start and the end are searched for a sign of a second table.
const SAMPLE_BYTES: u64 = 1 << 18;
const MAX_NAME_CHARS: usize = 60;

/// A file, our copy of a sheet, or a copy of part of either.
#[derive(Clone)]
pub(super) struct Text {
    pub path: PathBuf,
    pub dialect: Dialect,
    /// The first line that counts.
    pub first_line: u64,
    /// The number of columns, if it is of a sheet.
    pub width: usize,
}

/// The text of one table.
#[derive(Clone)]
pub(super) struct Region {
    pub text: Text,
    /// `None` for the table that goes by the name of its sheet or file.
    pub name: Option<String>,
    pub defined: Option<DefinedTable>,
    pub notes: Vec<String>,
    pub warning: Option<String>,
    title: Option<String>,
    /// Its cells that have a value.
    size: u64,
}

/// Where a text is to be cut, and the title found there.
struct Cut {
    area: Area,
    title: Option<Title>,
}

#[derive(Clone)]
struct Title {
    line: u64,
    text: String,
}

pub(super) fn split(
    text: Text,
    defined: &[DefinedTable],
    settings: &Settings,
    job: &Job<'_>,
) -> Result<Vec<Region>> {
    let is_laid_out = settings.skip.is_some()
        || settings.header.is_some()
        || settings.footer.is_some_and(|rows| rows > 0);
    if !settings.split.unwrap_or(!is_laid_out) {
        return Ok(vec![Region::of(text)]);
    }
    let mut regions = if !defined.is_empty() {
        defined::regions(&text, defined, job)?
    } else if may_hold_several(&text)? {
        divide(Region::of(text), job)?
    } else {
        return Ok(vec![Region::of(text)]);
    };
    if regions.len() > 1 {
        name(&mut regions);
    }
    Ok(regions)
}

fn may_hold_several(text: &Text) -> Result<bool> {
    if text.dialect.sheet || text.path.metadata()?.len() <= SAMPLE_BYTES {
        return Ok(true);
    }
    let is_empty = |line: &[u8]| {
        line.iter()
            .all(|byte| [b'\r', text.dialect.separator].contains(byte))
    };
    let ends_in_sections = super::tail(&text.path)?
        .trim_ascii()
        .split(|byte| *byte == b'\n')
        .any(is_empty);
    Ok(ends_in_sections || cuts(text, SAMPLE_BYTES)?.len() > 1)
}

/// Cuts at empty columns or between rows, and again within each part. Past the limit, it is left whole, with a warning.
fn divide(whole: Region, job: &Job<'_>) -> Result<Vec<Region>> {
    let mut regions = Vec::new();
    let mut pending = vec![whole.clone()];
    while let Some(mut region) = pending.pop() {
        let cuts = cuts(&region.text, u64::MAX)?;
        if cuts.len() < 2 {
            regions.push(region);
            continue;
        } else if regions.len() + pending.len() + cuts.len() > MAX_TABLES {
            let warning = format!(
                "it has over {MAX_TABLES} sections with headers of their own, and is read as one table"
            );
            return Ok(vec![Region {
                warning: Some(warning),
                ..whole
            }]);
        }
        let areas: Vec<_> = cuts
            .iter()
            .map(|cut| {
                cut.area
                    .clone()
                    .without(cut.title.as_ref().map(|title| title.line))
            })
            .collect();
        let parts = crop::copy(&region.text, &areas, job)?.into_iter().zip(cuts);
        let parts: Vec<_> = parts
            .map(|(part, cut)| Region {
                title: cut.title.map(|title| title.text).or(region.title.take()),
                ..part
            })
            .collect();
        pending.extend(parts.into_iter().rev());
    }
    Ok(regions)
}

fn cuts(text: &Text, max_bytes: u64) -> Result<Vec<Cut>> {
    let (bands, columns) = bands::find(text, max_bytes)?;
    let sides = sides::find(text, &columns, max_bytes)?;
    Ok(if sides.len() > 1 { sides } else { bands })
}

/// Titles name the tables if each has one of its own. Otherwise the largest keeps the name of the sheet or the file.
fn name(regions: &mut [Region]) {
    let titles: Vec<_> = regions
        .iter()
        .map(|region| region.title.as_deref().and_then(as_name))
        .collect();
    let mut seen = HashSet::new();
    let repeated: HashSet<_> = titles
        .iter()
        .flatten()
        .filter(|title| !seen.insert(title.to_lowercase()))
        .cloned()
        .collect();
    let titles: Vec<_> = titles
        .iter()
        .map(|title| title.clone().filter(|title| !repeated.contains(title)))
        .collect();
    let largest = (0..regions.len())
        .rev()
        .max_by_key(|index| regions[*index].size);
    let plain = largest.filter(|_| titles.contains(&None));
    let all = count(regions.len() as u64, "table");
    for (index, (region, title)) in regions.iter_mut().zip(titles).enumerate() {
        region.name =
            (Some(index) != plain).then(|| title.unwrap_or_else(|| format!("table {}", index + 1)));
        let place = region.text.dialect.place(region.text.first_line);
        let title = region
            .title
            .as_ref()
            .map(|title| format!(", titled {:?}", shorten(title, MAX_NAME_CHARS)));
        let title = title.unwrap_or_default();
        region.notes.insert(
            0,
            format!("it is one of {all}, from {place}{title} (`?split=false` reads them as one)"),
        );
    }
}

/// The first words of a title, without its punctuation.
fn as_name(title: &str) -> Option<String> {
    let mut name = String::new();
    for word in title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if name.chars().count() + word.chars().count() > MAX_NAME_CHARS {
            break;
        }
        name = format!("{name} {word}");
    }
    Some(name.trim().to_owned()).filter(|name| !name.is_empty())
}

impl Region {
    fn of(text: Text) -> Self {
        Self {
            text,
            name: None,
            defined: None,
            notes: Vec::new(),
            warning: None,
            title: None,
            size: 0,
        }
    }
}

impl Text {
    /// Visits the rows that are not blank, in about the first `max_bytes`. It stops at one that cannot be read, which a
    /// later pass reports.
    fn each_row(&self, max_bytes: u64, mut visit: impl FnMut(&mut Record, bool)) -> Result<()> {
        let mut records = Records::open(&self.path, self.dialect)?;
        records.skip_to(self.first_line)?;
        let mut record = Record::default();
        let mut bytes = 0;
        let mut after_blank = true;
        while bytes < max_bytes && records.next(&mut record).unwrap_or(false) {
            bytes += record.bytes as u64;
            let is_blank = record.is_blank();
            if !is_blank {
                visit(&mut record, after_blank);
            }
            after_blank = is_blank;
        }
        Ok(())
    }
}

/// The columns in a range in which a row has a value.
fn filled(record: &Record, columns: Range<usize>) -> impl Iterator<Item = usize> {
    (columns.start..columns.end.min(record.len())).filter(|column| !record.get(*column).is_empty())
}
