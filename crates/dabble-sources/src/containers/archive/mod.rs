//! zip and tar archives, which are read as the folders that they unpack to.

mod tar;
mod target;
mod zip;

use std::fs;
use std::path::{Path, PathBuf};

use dabble_core::{At, Error, Note, Result, create_private};
use dabble_store::DatasetKind;
use dabble_store::load::{Identity, Input, Job, Loader, Members, Reader};

pub(crate) use self::tar::is_tar;
use self::target::Target;
pub(crate) use self::zip::is_zip_of_files;
use super::instead_of;
use crate::tree::{self, Scope, disk, names};
use crate::{Options, unpack};

/// One archive, or all those of a folder or a glob.
pub(crate) struct Archives {
    source_path: PathBuf,
    files: Vec<PathBuf>,
    options: Options,
}

impl Archives {
    pub fn new(source_path: &Path, files: Vec<PathBuf>, options: &Options) -> Self {
        Self {
            source_path: source_path.to_owned(),
            files,
            options: options.clone(),
        }
    }

    /// Where in `folder` an archive's members go. Each of several has a subfolder of its name.
    fn place(&self, file: &Path, folder: &Path) -> PathBuf {
        if self.files.len() == 1 {
            return folder.to_owned();
        }
        let whole = folder.join(disk::relative(file, disk::root_of(&self.source_path)));
        Some(whole.with_file_name(names::stem(file)))
            .filter(|short| !short.exists())
            .unwrap_or(whole)
    }
}

impl Reader for Archives {
    fn identity(&self) -> Identity {
        Identity::of("archives").with("options", self.options.identity())
    }

    fn path(&self) -> &Path {
        &self.source_path
    }

    fn files(&self) -> Vec<PathBuf> {
        self.files.clone()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Upload
    }

    fn unpack(&self, input: &Input, job: &Job<'_>) -> Result<Option<Members>> {
        let folder = job.temp_path();
        let mut target = Target::new(&self.files, job);
        let mut rewordings = Vec::new();
        for file in &self.files {
            let whole = job.temp_path();
            extract(file, &whole, &mut target).reading(file)?;
            let place = self.place(file, &folder);
            create_private(place.parent().unwrap_or(&folder))?;
            fs::rename(innermost(whole)?, &place).writing(&place)?;
            rewordings.push(instead_of(&place.join(""), &file.join("")));
        }
        let path = match disk::scope_of(&self.source_path) {
            Scope::Glob => folder.join("**/*"),
            Scope::File | Scope::Folder => folder.clone(),
        };
        rewordings.insert(0, instead_of(&folder.join("**/*"), &self.source_path));
        rewordings.push(instead_of(&folder, &self.source_path));
        let mut members = super::members(input, &path, &self.options, &rewordings)?;
        if !target.links.is_empty() {
            let text = format!(
                "links in an archive are not followed: {}",
                tree::listed(&target.links)
            );
            members.notes.push(Note::new(&input.alias, text));
        }
        Ok(Some(members))
    }

    fn read(&self, _: &mut Loader<'_>) -> Result<()> {
        Err(Error::new("it is an archive").hint("unpack it, or name it as a source of its own."))
    }
}

fn extract(file: &Path, folder: &Path, target: &mut Target<'_>) -> Result<()> {
    create_private(folder)?;
    if is_tar(&unpack::head(file, tar::BLOCK_BYTES)?) {
        tar::extract(file, folder, target)
    } else {
        zip::extract(file, folder, target)
    }
}

/// Most archives wrap their files in a folder, whose name says nothing of any one table.
fn innermost(mut folder: PathBuf) -> Result<PathBuf> {
    loop {
        let entries = folder.read_dir()?.map(|entry| Ok(entry?.path()));
        let mut entries = entries.collect::<Result<Vec<_>>>()?;
        let name = |path: &Path| {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        entries.retain(|path| name(path) == names::DELTA_LOG || !names::is_ignored(&name(path)));
        let is_wrapper = |path: &Path| {
            path.is_dir()
                && name(path) != names::DELTA_LOG
                && names::partition(&name(path)).is_none()
        };
        match &entries[..] {
            [only] if is_wrapper(only) => folder.clone_from(only),
            _ => return Ok(folder),
        }
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the archive is cut short or damaged ({cause})"))
        .hint("copy or download it again.")
}
