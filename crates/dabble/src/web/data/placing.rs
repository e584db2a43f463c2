//! Where in an upload's project the files of a drop belong.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dabble_core::text::shorten;
use dabble_core::words::is_among;
use dabble_core::{Error, ErrorKind, Result};
use dabble_project::FILE_NAME;
use dabble_sources::DAB_CONFIG;

use super::series;

const MAX_FOLDERS: usize = 16;
const NAME_BYTES: usize = 240;
const COPY_MARKS: &str = "copy corrected fixed final new revised updated";
/// Several files load as a folder would, so that a schema and its data make one database.
const LOOSE_FILES: &str = "data";

/// For the first files of an upload. They are a whole project, or else one file or folder in it.
pub fn first(names: &[PathBuf]) -> Vec<PathBuf> {
    let wrapped = || {
        names
            .iter()
            .map(|name| Path::new(LOOSE_FILES).join(name))
            .collect()
    };
    as_project(names).unwrap_or_else(|| {
        if only_top(names).is_some() {
            names.to_vec()
        } else {
            wrapped()
        }
    })
}

/// For later ones. Each takes the place of the one file that has its name, in whichever folder that is. Failing that,
/// next month's file goes beside last month's.
pub fn later(names: &[PathBuf], present: &[PathBuf]) -> Vec<PathBuf> {
    let by = |key: fn(&Path) -> Option<String>| {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        present
            .iter()
            .for_each(|file| files.entry(key(file)).or_default().push(file));
        files.remove(&None);
        move |name: &Path| {
            Vec::from_iter(
                files
                    .get(&key(name))
                    .into_iter()
                    .flatten()
                    .copied()
                    .filter(|file| is_near(file, name)),
            )
        }
    };
    let namesakes = by(|file| Some(file.file_name()?.to_string_lossy().into_owned()));
    let originals = by(without_marks_of_a_copy);
    let kin = by(series::name_of);
    let namesake = |name: &PathBuf| only(namesakes(name).into_iter().cloned());
    let taken = BTreeSet::from_iter(names.iter().filter_map(namesake));
    let place = |name: &PathBuf| {
        let original =
            || only(originals(name).into_iter().cloned()).filter(|file| !taken.contains(file));
        let beside = || {
            only(
                kin(name)
                    .into_iter()
                    .filter_map(|file| Some(file.with_file_name(name.file_name()?))),
            )
        };
        let itself = namesakes(name).contains(&name).then(|| name.clone());
        itself
            .or_else(|| namesake(name))
            .or_else(original)
            .or_else(beside)
            .unwrap_or_else(|| name.clone())
    };
    as_project(names).unwrap_or_else(|| names.iter().map(place).collect())
}

/// Whether a file is in the folders that were dropped around `name`. A series may have been moved one further down.
fn is_near(file: &Path, name: &Path) -> bool {
    let depth = if series::name_of(name).is_some() {
        2
    } else {
        1
    };
    let mut folders = file.ancestors().skip(1).take(depth);
    folders.any(|folder| {
        name.parent()
            .is_some_and(|dropped| folder.ends_with(dropped))
    })
}

/// A file's name in lower case, without the " (1)" of a second download or a remark such as " (corrected)".
fn without_marks_of_a_copy(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let marked = name
        .rsplit_once('(')
        .and_then(|(start, rest)| Some((start, rest.split_once(')')?)));
    let is_mark = |mark: &str| mark.parse::<u8>().is_ok() || is_among(mark, COPY_MARKS);
    Some(match marked {
        Some((start, (mark, end))) if is_mark(mark) => format!("{}{end}", start.trim_end()),
        _ => name,
    })
}

/// The path, if all of them are that one.
fn only(mut paths: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    paths
        .next()
        .filter(|first| paths.all(|other| other == *first))
}

/// What to call a new upload.
pub fn name_for(names: &[PathBuf]) -> String {
    let stem = |name: &PathBuf| {
        let top = top(name).to_string_lossy();
        let is_file = name.iter().count() == 1;
        top.split('.')
            .next()
            .filter(|_| is_file)
            .unwrap_or(&top)
            .to_owned()
    };
    let mut stems = Vec::from_iter(names.iter().map(stem));
    stems.dedup();
    match &stems[..] {
        [first, rest @ ..] if rest.len() > 1 => format!("{first} and {} more", rest.len()),
        few => few.join(" and "),
    }
}

pub fn top(name: &Path) -> &Path {
    name.iter().next().map_or(name, Path::new)
}

fn only_top(names: &[PathBuf]) -> Option<&Path> {
    Some(top(names.first()?)).filter(|first| names.iter().all(|name| top(name) == *first))
}

/// Without the folder around them, if they are a project.
fn as_project(names: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let mut roots = std::iter::once(Path::new("")).chain(only_top(names));
    let root = roots.find(|root| names.contains(&root.join(FILE_NAME)))?;
    names
        .iter()
        .map(|name| Some(name.strip_prefix(root).ok()?.to_owned()))
        .collect()
}

/// A relative path that stays below its folder, and holds nothing that a reader could take for a pattern.
pub fn safe_path(name: &str) -> Result<PathBuf> {
    let parts: Vec<_> = name.split(['/', '\\']).collect();
    let is_odd = |part: &&str| part.is_empty() || part.starts_with('.') || part.len() > NAME_BYTES;
    if parts.len() > MAX_FOLDERS || parts.iter().any(is_odd) {
        return Err(Error::of(
            ErrorKind::Usage,
            format!("{:?} cannot be the name of a file here", shorten(name, 80)),
        )
        .hint(format!(
            "use a name of up to {NAME_BYTES} bytes that does not start with a dot."
        )));
    }
    let plain = |c: char| {
        if c.is_control() || "*?[]{}:$%`\"".contains(c) {
            '_'
        } else {
            c
        }
    };
    let path: PathBuf = parts
        .iter()
        .map(|part| part.chars().map(plain).collect::<String>())
        .collect();
    // It names files by their paths, which could be any on the server.
    if path
        .iter()
        .any(|part| part.to_string_lossy().to_uppercase() == DAB_CONFIG.to_uppercase())
    {
        return Err(Error::of(
            ErrorKind::Forbidden,
            format!("a {DAB_CONFIG} cannot be uploaded"),
        )
        .hint("upload the databases that it lists."));
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(names: &str) -> Vec<PathBuf> {
        names.split_whitespace().map(PathBuf::from).collect()
    }

    #[test]
    fn a_first_drop_is_one_source_or_a_project() {
        for (dropped, placed, name) in [
            ("a.csv.gz", "a.csv.gz", "a"),
            ("v1.2/a.csv v1.2/b/c.csv", "v1.2/a.csv v1.2/b/c.csv", "v1.2"),
            ("a.csv b/c.csv", "data/a.csv data/b/c.csv", "a and b"),
            ("p/dabble.toml p/a.csv", "dabble.toml a.csv", "p"),
        ] {
            assert_eq!(
                (first(&paths(dropped)), &*name_for(&paths(dropped))),
                (paths(placed), name)
            );
        }
    }

    #[test]
    fn the_next_file_of_a_series_joins_the_others() {
        let present =
            paths("x/months/sales-2024-01.csv x/costs_March.csv x/a/log1.csv x/b/log2.csv");
        assert_eq!(
            later(
                &paths("Sales-2025-11.csv costs_apr.csv log3.csv sales.csv"),
                &present
            ),
            paths("x/months/Sales-2025-11.csv x/costs_apr.csv log3.csv sales.csv")
        );
    }

    #[test]
    fn a_second_download_replaces_the_first_and_a_folder_finds_its_combined_series() {
        let present = paths("x/s/s-01.csv x/s/s-02.csv x/o.csv");
        for (dropped, placed) in [
            ("S-02(1).csv o(corrected).csv", "x/s/s-02.csv x/o.csv"),
            ("o(north).csv", "o(north).csv"),
            ("x/o.csv x/o(1).csv", "x/o.csv x/o(1).csv"),
            (
                "x/s-01.csv x/s-03.csv y/s-04.csv",
                "x/s/s-01.csv x/s/s-03.csv y/s-04.csv",
            ),
        ] {
            assert_eq!(later(&paths(dropped), &present), paths(placed));
        }
    }

    #[test]
    fn a_later_file_replaces_only_the_one_that_has_its_name() {
        let present = paths("x/orders.csv x/2024/costs.csv x/2025/costs.csv");
        assert_eq!(
            later(
                &paths("orders.csv costs.csv 2025/costs.csv 2026/orders.csv"),
                &present
            ),
            paths("x/orders.csv costs.csv x/2025/costs.csv 2026/orders.csv")
        );
    }
}
