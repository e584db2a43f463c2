//! Files whose names differ only by a number or a month, as monthly exports do. They may be parts of one table, or
//! snapshots that must not be added up, so only their owner joins them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dabble_core::Result;
use dabble_core::text::numbered_if_taken;
use dabble_core::value::calendar::month_named;
use dabble_sources::{OptionChanges, Source, holds_data};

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
        let is_joined = source.options_of(Path::new("")).contains_key("combine");
        // The files of a subfolder are one table already, if they have the same columns.
        let is_at_top =
            |file: &PathBuf| [Some(&**file), file.parent()].contains(&source.whole_path());
        for file in source
            .files()
            .into_iter()
            .filter(|file| !is_joined && is_at_top(file))
        {
            if let Some(name) = name_of(&file) {
                all.entry((file.parent().map(Path::to_owned), name))
                    .or_default()
                    .push(file);
            }
        }
    }
    all.into_values()
        .filter(|files| files.len() > 1 && holds_data(&files[0]))
        .collect()
}

/// Moves the series that `member` is of into a folder, which is read as one table.
pub fn join(attempt: &mut Attempt<'_>, member: &Path) -> Result<()> {
    let visitor = attempt.visitor;
    let connections = visitor.home().sources.connections();
    let upload = Upload::around(member, visitor).ok_or_else(out_of_date)?;
    let files = apart(&upload, visitor)
        .into_iter()
        .find(|files| files.iter().any(|file| file == member))
        .ok_or_else(out_of_date)?;
    let parent = member.parent().ok_or_else(out_of_date)?;
    let series = name_of(member).unwrap_or_default();
    let stem = series
        .split(GAP)
        .next()
        .map(str::trim)
        .filter(|stem| !stem.is_empty())
        .unwrap_or("parts");
    let name = numbered_if_taken(stem, |name| parent.join(name).exists());
    let moved = |file: &Path| {
        parent
            .join(&name)
            .join(file.file_name().unwrap_or_default())
    };

    // The choices that were made for each file go with it.
    let mut choices = Vec::new();
    let change = attempt.change(&upload.project())?;
    change.project()?.change_sources(connections, |source| {
        for (file, member) in Vec::from_iter(
            files
                .iter()
                .filter_map(|file| Some((file, source.member_at(file)?))),
        ) {
            choices.push((moved(file), source.options_of(&member)));
            source.forget_member(&member);
        }
        files.iter().all(|file| source.whole_path() != Some(file))
    })?;
    files
        .iter()
        .try_for_each(|file| change.put(file, &moved(file)))?;
    let folder = parent.join(&name);
    if !change.project()?.names_source_of(&folder, connections)? {
        change.project()?.add_source(
            &folder
                .strip_prefix(upload.project())
                .unwrap_or(&folder)
                .to_string_lossy(),
            connections,
        )?;
        choices.push((
            folder,
            OptionChanges::from([("combine".to_owned(), Some("true".to_owned()))]),
        ));
    }
    change
        .project()?
        .change_sources(connections, |source: &mut Source| {
            for (path, options) in &choices {
                source
                    .member_at(path)
                    .inspect(|member| source.change_options(member, options));
            }
            true
        })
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
