//! Changes to a project's files, which are undone unless they are kept.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use dabble_core::files::replace_text;
use dabble_core::{At, Error, Result, WorkDir};
use dabble_project::{FILE_NAME, Project};

use crate::web::lock;

/// The projects that are being changed. Undoing one change would spoil another.
static BUSY: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub struct Change {
    pub folder: PathBuf,
    /// What `dabble.toml` said, if it was there.
    text: Option<String>,
    /// In the order in which they were done.
    steps: Vec<Step>,
    /// Holds what is replaced or removed. It is hidden in the project, since a file moves only within its disk.
    aside: Option<WorkDir>,
    is_kept: bool,
}

enum Step {
    Moved { from: PathBuf, to: PathBuf },
    MadeFolder(PathBuf),
}

impl Change {
    pub fn begin(folder: &Path) -> Result<Self> {
        if !lock(&BUSY).insert(folder.to_owned()) {
            return Err(Error::new("that data is being changed in another tab")
                .hint("try again when that has ended."));
        }
        let text = fs::read_to_string(folder.join(FILE_NAME)).ok();
        Ok(Self {
            folder: folder.to_owned(),
            text,
            steps: Vec::new(),
            aside: None,
            is_kept: false,
        })
    }

    /// As it is now. Any edit to its `dabble.toml` is part of the change.
    pub fn project(&self) -> Result<Project> {
        Project::open(&self.folder)
    }

    pub fn moves_files(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Moves a file in, in place of any at that path.
    pub fn put(&mut self, file: &Path, path: &Path) -> Result<()> {
        let missing = Vec::from_iter(
            path.ancestors()
                .skip(1)
                .take_while(|folder| !folder.exists()),
        );
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder).writing(folder)?;
            self.steps.push(Step::MadeFolder(folder.to_owned()));
        }
        if path.is_dir() {
            return Err(Error::new("a folder has that name")
                .hint("rename the file.")
                .writing(path));
        } else if path.exists() {
            self.remove(path)?;
        }
        self.rename(file, path)
    }

    pub fn write(&mut self, text: &str, path: &Path) -> Result<()> {
        let staged = self.place_aside()?.with_extension("new");
        fs::write(&staged, text).writing(path)?;
        self.put(&staged, path)
    }

    /// A file, or a folder with all that it holds.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        let aside = self.place_aside()?;
        self.rename(path, &aside)
    }

    /// Touches `dabble.toml`, which tells other conversations to load the project again.
    pub fn keep(mut self) -> Result<()> {
        self.is_kept = true;
        let file = self.folder.join(FILE_NAME);
        File::open(&file)
            .and_then(|file| file.set_modified(SystemTime::now()))
            .writing(&file)
    }

    fn place_aside(&mut self) -> Result<PathBuf> {
        let aside = match self.aside.take() {
            Some(aside) => aside,
            None => WorkDir::create(&self.folder, ".dabble-change-")?,
        };
        Ok(self
            .aside
            .insert(aside)
            .path()
            .join(self.steps.len().to_string()))
    }

    fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        fs::rename(from, to).writing(to)?;
        self.steps.push(Step::Moved {
            from: from.to_owned(),
            to: to.to_owned(),
        });
        Ok(())
    }

    fn undo(&self) {
        for step in self.steps.iter().rev() {
            _ = match step {
                Step::Moved { from, to } => fs::rename(to, from),
                Step::MadeFolder(folder) => fs::remove_dir(folder),
            };
        }
        let file = self.folder.join(FILE_NAME);
        match &self.text {
            Some(text) if fs::read_to_string(&file).ok().as_ref() != Some(text) => {
                _ = replace_text(&file, text)
            }
            _ => {}
        }
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        if !self.is_kept {
            self.undo();
        }
        lock(&BUSY).remove(&self.folder);
    }
}
