//! Files whose names differ only by a number or a month, as monthly exports do. They may be parts of one table, or
//! snapshots that must not be added up, so only their owner combines them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dabble_core::Result;
use dabble_core::text::numbered_if_taken;
use dabble_core::value::calendar::month_named;
use dabble_sources::{OptionChanges, Source, holds_data, holds_tables};
use dabble_store::DatasetHandle;

use super::Attempt;
use super::attempt::expanded;
use super::upload::Upload;
use crate::web::conversations::stored::out_of_date;
use crate::web::visitor::Visitor;

const GAP: &str = "#";

/// What all the files of its series have, as in `sales # csv`. `None` if its name has no number or month.
pub fn name_of(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let spaced = name.replace(|c: char| c.is_ascii_digit(), &format!(" {GAP} "));
    let words = spaced
        .split(|c: char| !c.is_alphabetic() && c != '#')
        .filter(|word| !word.is_empty());
    let mut words = Vec::from_iter(words.map(|word| {
        if month_named(word).is_some() {
            GAP
        } else {
            word
        }
    }));
    words.dedup();
    words.contains(&GAP).then(|| words.join(" "))
}

/// The series whose files are each a table of their own.
pub fn apart(upload: &Upload, visitor: &Visitor) -> Vec<Vec<PathBuf>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for source in expanded(&[upload.source()], visitor) {
        let is_combined = source.options_of(Path::new("")).contains_key("combine");
        // The files of a subfolder are one table already, if they have the same columns.
        let is_at_top =
            |file: &PathBuf| [Some(&**file), file.parent()].contains(&source.whole_path());
        for file in source
            .files()
            .into_iter()
            .filter(|file| !is_combined && is_at_top(file))
        {
            if let Some(name) = name_of(&file) {
                all.entry((file.parent().map(Path::to_owned), name))
                    .or_default()
                    .push(file);
            }
        }
    }
    all.into_values()
        .filter(|files| files.len() > 1 && holds_tables(&files[0]))
        .collect()
}

/// Whether the tables that two of the files gave have most of their columns in common.
pub fn are_alike(files: &[PathBuf], dataset: &DatasetHandle) -> bool {
    let table_of = |file: &PathBuf| {
        let stem = Source::path(file).name();
        dataset
            .tables()
            .iter()
            .find(|table| table.name.to_lowercase().contains(&stem))
    };
    let tables = Vec::from_iter(files.iter().filter_map(table_of));
    tables.windows(2).any(|pair| {
        let shared = pair[0]
            .columns
            .iter()
            .filter(|column| pair[1].column(&column.name).is_some());
        pair[0].name != pair[1].name && 2 * shared.count() > pair[0].columns.len()
    })
}

/// Moves the series that `member` is of into a folder. That is a source of its own, whose files are combined by the
/// names of their columns, so the table holds together when a later month has one more.
pub fn combine(attempt: &mut Attempt<'_>, member: &Path) -> Result<()> {
    let visitor = attempt.visitor;
    let connections = visitor.home().sources.connections();
    let upload = Upload::around(member, visitor).ok_or_else(out_of_date)?;
    let mut all = apart(&upload, visitor).into_iter();
    let files = all
        .find(|files| files.iter().any(|file| file == member))
        .ok_or_else(out_of_date)?;
    let folder = folder_for(member);
    let moved = |file: &Path| folder.join(file.file_name().unwrap_or_default());
    let switch_on = |name: &str| OptionChanges::from([(name.to_owned(), Some("true".to_owned()))]);

    // The choices that were made for each file go with it.
    let mut choices = vec![(folder.clone(), switch_on("combine"))];
    let change = attempt.change(&upload.project())?;
    change.project()?.change_sources(connections, |source| {
        let own = Vec::from_iter(
            files
                .iter()
                .filter_map(|file| Some((file, source.member_at(file)?))),
        );
        for (file, member) in &own {
            choices.push((moved(file), source.options_of(member)));
            source.forget_member(member);
        }
        source
            .member_at(&folder)
            .inspect(|member| source.change_options(member, &switch_on("ignore")));
        own.is_empty()
            || source
                .files()
                .iter()
                .any(|file| !files.contains(file) && holds_data(file))
    })?;
    files
        .iter()
        .try_for_each(|file| change.put(file, &moved(file)))?;
    let below = folder.strip_prefix(upload.project()).unwrap_or(&folder);
    change
        .project()?
        .add_source(&below.to_string_lossy(), connections)?;
    change.project()?.change_sources(connections, |source| {
        if source.whole_path() == Some(&folder) {
            for (path, options) in &choices {
                source.change_options(path.strip_prefix(&folder).unwrap_or(path), options);
            }
        }
        true
    })
}

/// A new folder beside the file, named after its series.
fn folder_for(file: &Path) -> PathBuf {
    let series = name_of(file).unwrap_or_default();
    let stem = series
        .split(GAP)
        .next()
        .map(str::trim)
        .filter(|stem| !stem.is_empty());
    file.with_file_name(numbered_if_taken(stem.unwrap_or("parts"), |name| {
        file.with_file_name(name).exists()
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_months_are_all_that_may_differ() {
        let name = |file: &str| name_of(Path::new(file));
        assert_eq!(name("Sales 2024-01.csv").as_deref(), Some("sales # csv"));
        assert_eq!(name("x/sales_March2025.CSV"), name("sales-7.csv"));
        assert_ne!(name("sales north 1.csv"), name("sales south 1.csv"));
        assert_eq!(name("marketing.csv"), None);
    }
}
