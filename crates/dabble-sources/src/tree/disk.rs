//! Lists folders and globs on this machine.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use dabble_core::{At, Error, Result};

use super::{Entry, Scope, Tree, check_count, names};

pub(crate) struct File {
    pub path: PathBuf,
    relative: PathBuf,
}

impl Entry for File {
    fn relative(&self) -> &Path {
        &self.relative
    }
}

pub(crate) fn scope_of(path: &Path) -> Scope {
    if path.is_dir() {
        Scope::Folder
    } else if !path.exists() && path.to_string_lossy().contains(names::WILDCARDS) {
        Scope::Glob
    } else {
        Scope::File
    }
}

/// The folder itself, or the last one before a file's name or a glob's first wildcard.
pub(crate) fn root_of(path: &Path) -> &Path {
    path.ancestors()
        .find(|folder| folder.is_dir())
        .unwrap_or(Path::new("."))
}

pub(crate) fn relative(file: &Path, root: &Path) -> PathBuf {
    // What a glob finds in the current folder does not start with `./`.
    file.strip_prefix(root).unwrap_or(file).to_owned()
}

/// The tree of a folder or a glob.
pub(crate) fn tree(source_path: &Path) -> Result<Tree<File>> {
    let scope = scope_of(source_path);
    let paths = match scope {
        Scope::Glob => matching(source_path)?,
        Scope::File | Scope::Folder => list(source_path)?,
    };
    let root = root_of(source_path);
    let files = paths.into_iter().map(|path| File {
        relative: relative(&path, root),
        path,
    });
    Ok(Tree::new(files.collect(), scope, source_path))
}

/// The files below a folder, sorted, without hidden files and job markers.
pub(crate) fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = list(folder)?;
    files.retain(|file| !is_ignored(file) && !names::is_journal(file, Path::exists));
    Ok(files)
}

/// The files of a file, a folder or a glob, as far as they can be listed.
pub(crate) fn files_at(path: &Path) -> Vec<PathBuf> {
    match scope_of(path) {
        Scope::Folder => walk(path).unwrap_or_default(),
        Scope::Glob => matching(path).unwrap_or_default(),
        Scope::File => Vec::from_iter(path.exists().then(|| path.to_owned())),
    }
}

/// Lists ignored folders without entering them: `.git` is large, and `.hoodie` must be seen to detect a Hudi table.
fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut pending = vec![folder.to_owned()];
    let mut visited = HashSet::new();
    while let Some(folder) = pending.pop() {
        // A link may lead back to a folder above it.
        if !visited.insert(folder.canonicalize().reading(&folder)?) {
            continue;
        }
        for entry in folder.read_dir().reading(&folder)? {
            let path = entry.reading(&folder)?.path();
            if path.is_dir() && !is_ignored(&path) {
                pending.push(path);
            } else {
                files.push(path);
            }
        }
        check_count(files.len())?;
    }
    files.sort();
    Ok(files)
}

fn matching(pattern: &Path) -> Result<Vec<PathBuf>> {
    let matches = glob::glob(&pattern.to_string_lossy())
        .map_err(|error| Error::new(format!("bad glob: {}", error.msg)))?;
    let mut files = Vec::new();
    for found in matches {
        let path = found.map_err(|error| {
            let folder = error.path().to_owned();
            Error::from(std::io::Error::from(error)).reading(&folder)
        })?;
        if path.is_file() {
            files.push(path);
        }
        check_count(files.len())?;
    }
    if files.is_empty() {
        return Err(
            Error::new("no file matches").hint("check the pattern; `**/` reaches into subfolders.")
        );
    }
    Ok(files)
}

fn is_ignored(path: &Path) -> bool {
    names::is_ignored(&path.file_name().unwrap_or_default().to_string_lossy())
}
