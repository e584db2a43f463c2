//! Decides which files make which table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dabble_core::Result;
use dabble_core::text::percent_decoded;
use dabble_store::load::TablePath;

use super::part::{Notes, Part, Shape};
use super::settings::Settings;
use super::values::{Habits, Reading, Tally};
use crate::members::{is_part, stem};

pub(super) type Tables = Vec<(TablePath, Vec<Part>)>;

/// Each part is a table, named by its sheet if it has one.
pub(super) fn of_file(parts: Vec<Part>) -> Tables {
    parts
        .into_iter()
        .map(|part| (part.name.iter().cloned().collect(), vec![part]))
        .collect()
}

/// Files of one shape are a table. Of several shapes, each is named after its first file.
pub(super) fn of_glob(parts: Vec<Part>, combine: Option<bool>) -> Tables {
    if combine == Some(false) {
        return parts
            .into_iter()
            .map(|part| (path_of(&part), vec![part]))
            .collect();
    }
    let groups = by_shape(parts, combine == Some(true));
    let mut names: Vec<_> = groups.iter().map(|group| &group[0].name).collect();
    names.sort();
    names.dedup();
    let name_suffices = names.len() == groups.len();
    let path = |first: &Part| {
        if name_suffices {
            first.name.iter().cloned().collect()
        } else {
            path_of(first)
        }
    };
    groups
        .into_iter()
        .map(|group| (path(&group[0]), group))
        .collect()
}

/// Each file is a table, and so is each folder that is partitioned, or a subfolder whose files have one shape.
pub(super) fn of_folder(parts: Vec<Part>, combine: Option<bool>) -> Tables {
    let is_written_in_parts = parts
        .iter()
        .all(|part| is_part(&part.relative.to_string_lossy()));
    if combine.is_some() || is_written_in_parts {
        return of_glob(parts, combine);
    }
    let mut tables = Vec::new();
    place(parts, 0, &mut tables);
    tables
}

/// Places the parts of one folder, which is `depth` levels down.
fn place(parts: Vec<Part>, depth: usize, tables: &mut Tables) {
    let (mut partitioned, mut subfolders) = (Vec::new(), BTreeMap::<String, Vec<Part>>::new());
    let Some(first) = parts.first() else { return };
    let folder: TablePath = folders(&first.relative).take(depth).collect();
    let shape = first.shape();
    let is_uniform = || {
        parts
            .iter()
            .map(Part::shape)
            .all(|other| shape.same_format(&other) && shape.same_columns(&other))
    };
    let is_leaf = || {
        parts.iter().all(|part| {
            folders(&part.relative)
                .nth(depth)
                .is_none_or(|name| name.contains(|c: char| c == '=' || c.is_ascii_digit()))
        })
    };
    if depth > 0 && is_leaf() && is_uniform() {
        tables.push((
            folder.into_iter().chain(first.name.clone()).collect(),
            parts,
        ));
        return;
    }
    for part in parts {
        let subfolder = folders(&part.relative).nth(depth);
        match subfolder {
            None => tables.push((path_of(&part), vec![part])),
            Some(name) if partition(&name).is_some() => partitioned.push(part),
            Some(name) => subfolders.entry(name).or_default().push(part),
        }
    }
    for group in by_shape(partitioned, true) {
        tables.push((
            folder
                .iter()
                .cloned()
                .chain(group[0].name.clone())
                .collect(),
            group,
        ));
    }
    subfolders
        .into_values()
        .for_each(|parts| place(parts, depth + 1, tables));
}

fn by_shape(parts: Vec<Part>, any_columns: bool) -> Vec<Vec<Part>> {
    let mut groups: Vec<(Shape, Vec<Part>)> = Vec::new();
    for part in parts {
        let shape = part.shape();
        match groups.iter_mut().find(|(other, _)| {
            other.same_format(&shape) && (any_columns || other.same_columns(&shape))
        }) {
            Some((_, group)) => group.push(part),
            None => groups.push((shape, vec![part])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

fn path_of(part: &Part) -> TablePath {
    folders(&part.relative)
        .chain([stem(&part.relative)])
        .chain(part.name.clone())
        .collect()
}

fn folders(relative: &Path) -> impl Iterator<Item = String> {
    relative
        .parent()
        .into_iter()
        .flatten()
        .map(|name| name.to_string_lossy().into_owned())
}

/// The columns that `key=value` folders give a file, and the one for its name if that was asked for.
pub(super) fn constants(relative: &Path, settings: &Settings) -> Vec<(String, String)> {
    let mut constants: Vec<(String, String)> = Vec::new();
    let name = settings
        .filename
        .then(|| ("filename".to_owned(), relative.display().to_string()));
    for (key, value) in folders(relative)
        .filter_map(|folder| partition(&folder))
        .chain(name)
    {
        constants.retain(|(other, _)| !other.eq_ignore_ascii_case(&key));
        constants.push((key, value));
    }
    constants
}

fn partition(folder: &str) -> Option<(String, String)> {
    let (key, value) = folder.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let is_null = ["__HIVE_DEFAULT_PARTITION__", "NULL"].contains(&value);
    Some((
        percent_decoded(key),
        if is_null {
            String::new()
        } else {
            percent_decoded(value)
        },
    ))
}

/// A column that comes from the files' paths.
pub(super) struct Constant<'a> {
    pub name: &'a str,
    pub reading: Reading,
    /// One for each part; empty for NULL.
    pub values: Vec<&'a str>,
}

impl Constant<'_> {
    pub fn explain(&self, notes: &mut Notes) {
        self.reading
            .notes
            .iter()
            .for_each(|note| notes.add_on_column(self.name, note));
    }
}

/// Types the columns that come from paths, as those of a CSV file would be.
pub(super) fn typed_constants<'a>(
    parts: &[&'a Part],
    settings: &Settings,
) -> Result<Vec<Constant<'a>>> {
    let mut constants: Vec<Constant<'_>> = Vec::new();
    for (name, _) in parts.iter().flat_map(|part| &part.constants) {
        if constants.iter().any(|known| known.name == name) {
            continue;
        }
        let value = |part: &&'a Part| {
            part.constants
                .iter()
                .find(|(key, _)| key == name)
                .map_or("", |(_, value)| value)
        };
        let values: Vec<&str> = parts.iter().map(value).collect();
        let mut tally = Tally::default();
        values
            .iter()
            .filter(|value| !value.is_empty())
            .for_each(|value| tally.add(value, false, settings));
        let reading = tally.decide(name, Habits::of([].iter(), Some(b',')), settings)?;
        constants.push(Constant {
            name,
            reading,
            values,
        });
    }
    Ok(constants)
}

pub(super) fn relative(file: &Path, folder: &Path) -> PathBuf {
    let below = file
        .strip_prefix(folder)
        .ok()
        .or_else(|| (folder == Path::new(".")).then_some(file));
    let below = below.filter(|below| !below.as_os_str().is_empty());
    below.map_or_else(
        || file.file_name().unwrap_or_default().into(),
        Path::to_owned,
    )
}
