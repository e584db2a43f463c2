//! JSON, JSON Lines and mongoexport's Extended JSON. Files are streamed, a record at a time.

mod cursor;
mod locate;
mod pages;
mod rearrange;
mod record;
mod runs;
mod shell;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use dabble_core::Result;
use dabble_core::value::{Cell, calendar};
use dabble_store::limits;
use dabble_store::load::{ColumnType, Job, Loader, TablePath};
use locate::Form;
use record::Members;
use runs::Run;

use super::constants::{self, Constant};
use super::part::{FileTable, Notes, Part};
use super::settings::Settings;
use super::values::{ColumnParser, ColumnStats, Origin, TableConventions, means_missing};
use crate::fields::{self, Fields, Records};

/// The records that show whether any strings are dates in a spelling other than ISO's.
const SAMPLE_RECORDS: u64 = 2_000;

pub(super) struct Json {
    path: PathBuf,
    form: Form,
    /// Those of its first record.
    pub keys: Vec<String>,
    /// The names of the items of rows that are arrays.
    header: Vec<String>,
    /// Whether those names are its first record.
    starts_with_header: bool,
    /// It comes from mongoexport, so a string is a string whatever it looks like.
    extended: bool,
    has_nan: AtomicBool,
    has_infinity: AtomicBool,
}

pub(super) fn open(
    path: &Path,
    settings: &Settings,
    job: &Job<'_>,
) -> Result<Vec<FileTable<Json>>> {
    let mut found = Vec::new();
    let translated = shell::translated(path, job)?;
    for located in locate::locate(translated.as_deref().unwrap_or(path), settings, job)? {
        let mut notes = Vec::from_iter(located.note);
        let path = located.path;
        let form = located.form;
        let mut json = Json {
            path,
            form,
            keys: Vec::new(),
            header: located.columns,
            starts_with_header: false,
            extended: false,
            has_nan: false.into(),
            has_infinity: false.into(),
        };
        let mut keys = Vec::new();
        let mut header = Vec::new();
        let mut extended = false;
        json.each_record(|text, members| {
            keys = members.iter().map(|(key, _)| key.to_string()).collect();
            let is_marked = record::is_extended(text) && !json.has_infinity.load(Relaxed);
            extended = is_marked || keys.first().is_some_and(|key| key == "_id");
            header = serde_json::from_str(text)
                .ok()
                .filter(|_| settings.header != Some(0) && json.header.is_empty())
                .unwrap_or_default();
            Ok(false)
        })?;
        if !header.is_empty() && settings.header.is_none() {
            notes.push("its first array is taken as the header (`?header=0` overrules)".to_owned());
        }
        if !header.is_empty() {
            json.header = header;
            json.starts_with_header = true;
        }
        json.keys = keys;
        json.extended = extended;
        found.push(FileTable {
            name: located.name,
            content: json,
            notes,
        });
    }
    Ok(found)
}

pub(super) fn load(
    loader: &mut Loader<'_>,
    path: &TablePath,
    files: &[(&Part, &Json)],
    settings: &Settings,
) -> Result<()> {
    let constants = constants::typed(files.iter().map(|(part, _)| &part.constants), settings);
    let mut table = Table {
        files,
        constants,
        strings: HashMap::default(),
        settings,
        rows: files.iter().map(|_| AtomicU64::new(0)).collect(),
    };
    let mut notes = Notes::default();
    table
        .constants
        .iter()
        .for_each(|constant| constant.explain(&mut notes));
    let mut strings = table.read_strings(SAMPLE_RECORDS, loader.job());
    if strings.as_ref().map_or(true, |strings| {
        strings
            .iter()
            .any(|(_, r)| (is_moment(r) && !r.plain) || r.warning.is_some())
    }) {
        strings = table.read_strings(u64::MAX, loader.job());
    }
    for (key, reading) in strings? {
        if reading.is_number() && reading.plain {
            notes.add_on_column(&key, "has numbers in quotes, which stay text");
        } else if reading.warning.is_some() {
            notes.add_reading(&key, &reading);
        } else if is_moment(&reading) {
            notes.add_offsets(&key, &reading.offsets);
            reading
                .notes
                .iter()
                .filter(|note| note.starts_with("is read"))
                .for_each(|note| notes.add_on_column(&key, note));
        }
        table.strings.insert(key, reading);
    }
    let placeholder = if files[0].1.extended { "_id" } else { "value" };
    let staged = fields::load(loader, path.clone(), &table, placeholder)?;
    if files.iter().any(|(_, json)| json.has_nan.load(Relaxed)) {
        notes.add("NaN, which JSON does not allow, is read as NULL".to_owned());
    }
    let rows = files.iter().zip(table.rows);
    staged.files = rows
        .map(|((part, _), rows)| (part.label(), rows.into_inner()))
        .collect();
    notes.attach_to(staged);
    Ok(())
}

fn is_moment(reading: &ColumnParser) -> bool {
    use ColumnType::{Date, Interval, Time, Timestamp, TimestampTz};
    matches!(
        reading.data_type,
        Date | Interval | Time | Timestamp | TimestampTz
    )
}

struct Table<'a> {
    files: &'a [(&'a Part, &'a Json)],
    constants: Vec<Constant<'a>>,
    /// What the strings under each key are.
    strings: foldhash::HashMap<String, ColumnParser>,
    settings: &'a Settings,
    /// The records that each file was found to have.
    rows: Vec<AtomicU64>,
}

impl Table<'_> {
    /// JSON has no type for dates, so they are told from the strings of the first `most` records.
    fn read_strings(&self, most: u64, job: &Job<'_>) -> Result<Vec<(String, ColumnParser)>> {
        let mut column_stats = Vec::<(String, ColumnStats)>::new();
        let mut places = HashMap::new();
        let mut records = 0;
        for (part, json) in self.files.iter().filter(|(_, json)| !json.extended) {
            let read = json.each_record(|_, members| {
                for (key, value) in members {
                    let Some(text) = record::string(value)? else {
                        continue;
                    };
                    if !places.contains_key(key.as_ref()) && places.len() < limits::KEY_COLUMNS {
                        places.insert(key.to_string(), column_stats.len());
                        column_stats.push((key.to_string(), ColumnStats::default()));
                    }
                    if let Some(&place) = places.get(key.as_ref()) {
                        column_stats[place]
                            .1
                            .add(&text, Origin::Text, &part.settings);
                    }
                }
                records += 1;
                job.report("", 0, 0).map(|()| records < most)
            });
            read.map_err(|error| part.locate_error(error))?;
            if records >= most {
                break;
            }
        }
        let conventions =
            TableConventions::of(column_stats.iter().map(|(_, stats)| stats), Some(b','));
        column_stats
            .into_iter()
            .map(|(key, stats)| Ok((key.clone(), stats.decide(&key, conventions, self.settings)?)))
            .collect()
    }

    #[inline(always)]
    fn string_cell<'t>(&self, key: &str, text: &'t str, file: &Settings) -> Cell<'t> {
        let reading = self.strings.get(key);
        let moment = match reading {
            _ if self.settings.keeps_as_text(key) => return Cell::Text(text),
            Some(reading) if reading.settled => None,
            Some(reading) if is_moment(reading) && !reading.plain => {
                reading.value_in(file, text, Origin::Text)
            }
            Some(reading) if reading.data_type == ColumnType::Time => reading.value(text),
            _ => calendar::parse_iso(text).filter(|_| !file.dates_as_text),
        };
        match moment {
            Some(moment) => Cell::Spelled(moment, text),
            None if text.is_empty() || (file.nulls.is_none() && means_missing(text)) => {
                Cell::Blank(text)
            }
            None => Cell::Text(text),
        }
    }

    fn write(&self, file: usize, members: &Members<'_>, out: &mut impl Fields) -> Result<()> {
        let (part, Json { extended, .. }) = self.files[file];
        let extended = *extended;
        for (key, json) in members {
            match record::string(json)? {
                Some(text)
                    if part
                        .settings
                        .nulls
                        .iter()
                        .flatten()
                        .any(|word| *word == text) =>
                {
                    out.field(key, Cell::Null)?
                }
                Some(text) if extended => out.field(key, Cell::Text(&text))?,
                Some(text) => out.field(key, self.string_cell(key, &text, &part.settings))?,
                None if *json != "null" && self.settings.keeps_as_text(key) => {
                    out.field(key, Cell::Text(json))?
                }
                None => record::with_cell(json, extended, |cell| out.field(key, cell))?,
            }
        }
        for Constant {
            name,
            reading,
            values,
        } in &self.constants
        {
            let cell = match reading.value(values[file]) {
                _ if members.iter().any(|(key, _)| key == name) => continue,
                Some(value) => Cell::Spelled(value, values[file]),
                None if values[file].is_empty() || reading.data_type != ColumnType::Text => {
                    Cell::Null
                }
                None => Cell::Text(values[file]),
            };
            out.field(name, cell)?;
        }
        out.end_record()
    }
}

impl Records for Table<'_> {
    /// With its file's place among the table's.
    type Piece = (usize, Run);

    fn split(&self, take: &mut dyn FnMut(Self::Piece) -> Result<()>) -> Result<()> {
        for (file, (part, json)) in self.files.iter().enumerate() {
            self.rows[file].store(0, Relaxed);
            json.split(|run| take((file, run)))
                .map_err(|error| part.locate_error(error))?;
        }
        Ok(())
    }

    fn read(&self, (file, run): Self::Piece, out: &mut impl Fields) -> Result<()> {
        let (part, json) = self.files[file];
        let mut rows = 0;
        let read = json.each_in(run, |members| {
            rows += 1;
            self.write(file, members, out)
        });
        self.rows[file].fetch_add(rows, Relaxed);
        read.map_err(|error| part.locate_error(error))
    }
}
