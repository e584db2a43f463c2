//! Changes to a project's files, which are undone unless they are kept, even after a crash.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dabble_core::files::{is_at, replace_text};
use dabble_core::{At, Error, Result, create_private};
use dabble_project::{FILE_NAME, Project};
use serde::{Deserialize, Serialize};

/// Holds what is replaced or removed. It is hidden in the project, since a file moves only within its disk.
const ASIDE: &str = ".dabble-change";
/// In that folder: a line for each step, written before the step is taken. Its lock keeps two changes apart.
const JOURNAL: &str = "journal";

pub struct Change {
    pub folder: PathBuf,
    journal: File,
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
enum Step {
    /// `dabble.toml` had this text, which may now be edited.
    Began(String),
    Moved {
        from: PathBuf,
        to: PathBuf,
    },
    MadeFolder(PathBuf),
}

/// Undoes the change that a killed server left, if there is one. The journal names paths, so this is only for uploads,
/// in which no stranger can put a hidden file.
pub fn undo_abandoned(folder: &Path) {
    let path = folder.join(ASIDE).join(JOURNAL);
    let Some(journal) = File::open(&path)
        .ok()
        .filter(|journal| journal.try_lock().is_ok() && is_at(journal, &path))
    else {
        return;
    };
    let lines = fs::read_to_string(&path).unwrap_or_default();
    let steps = lines.lines().flat_map(serde_json::from_str).collect();
    drop(Change {
        folder: folder.to_owned(),
        journal,
        steps,
    });
}

impl Change {
    pub fn begin(folder: &Path) -> Result<Self> {
        let path = folder.join(ASIDE).join(JOURNAL);
        create_private(&folder.join(ASIDE))?;
        // A stranger's project could otherwise have any file overwritten.
        if path.ancestors().take(2).any(Path::is_symlink) {
            return Err(Error::new("it is a link").hint("remove it.").writing(&path));
        }
        let journal = File::options()
            .create(true)
            .append(true)
            .open(&path)
            .writing(&path)?;
        let journal = Some(journal)
            .filter(|journal| journal.try_lock().is_ok() && is_at(journal, &path))
            .ok_or_else(|| {
                Error::new("that data is being changed in another tab")
                    .hint("try again when that has ended.")
            })?;
        let mut change = Self {
            folder: folder.to_owned(),
            journal,
            steps: Vec::new(),
        };
        if let Ok(text) = fs::read_to_string(folder.join(FILE_NAME)) {
            change.note(Step::Began(text))?;
        }
        Ok(change)
    }

    /// As it is now. Any edit to its `dabble.toml` is part of the change.
    pub fn project(&self) -> Result<Project> {
        Project::open(&self.folder)
    }

    pub fn moves_files(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step, Step::Moved { .. }))
    }

    /// Moves a file in, in place of any at that path.
    pub fn put(&mut self, file: &Path, path: &Path) -> Result<()> {
        let missing = Vec::from_iter(
            path.ancestors()
                .skip(1)
                .take_while(|folder| !folder.exists()),
        );
        for folder in missing.into_iter().rev() {
            self.note(Step::MadeFolder(self.own(folder)))?;
            fs::create_dir(folder).writing(folder)?;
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
        let staged = self.place_aside().with_extension("new");
        File::create_new(&staged)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .writing(path)?;
        self.put(&staged, path)
    }

    /// A file, or a folder with all that it holds.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        self.rename(path, &self.place_aside())
    }

    /// Touches `dabble.toml`, which tells other conversations to load the project again.
    pub fn keep(mut self) -> Result<()> {
        self.journal.set_len(0).writing(&self.folder)?;
        self.steps.clear();
        let file = self.folder.join(FILE_NAME);
        File::open(&file)
            .and_then(|file| file.set_modified(SystemTime::now()))
            .writing(&file)
    }

    fn place_aside(&self) -> PathBuf {
        self.folder.join(ASIDE).join(self.steps.len().to_string())
    }

    fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.note(Step::Moved {
            from: self.own(from),
            to: self.own(to),
        })?;
        fs::rename(from, to).writing(to)
    }

    /// Relative to the project if it is in there, since the whole home may move.
    fn own(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.folder).unwrap_or(path).to_owned()
    }

    fn note(&mut self, step: Step) -> Result<()> {
        writeln!(self.journal, "{}", serde_json::to_string(&step)?).writing(&self.folder)?;
        self.steps.push(step);
        Ok(())
    }

    /// The last step may not have been taken.
    fn undo(&self, step: &Step) -> Result<()> {
        let file = self.folder.join(FILE_NAME);
        match step {
            Step::Began(text) if fs::read_to_string(&file).ok().as_ref() != Some(text) => {
                replace_text(&file, text)?
            }
            Step::Began(_) => {}
            Step::Moved { from, to } => move_back(&self.folder.join(from), &self.folder.join(to))?,
            Step::MadeFolder(folder) => _ = fs::remove_dir(self.folder.join(folder)),
        }
        Ok(())
    }
}

fn move_back(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.exists() || !to.exists() {
        Ok(())
    } else if from.parent().is_some_and(Path::exists) {
        fs::rename(to, from)
    } else {
        // After a crash, the batch that it came from is gone.
        fs::remove_file(to)
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        // If a step cannot be undone, what was set aside stays.
        if self
            .steps
            .iter()
            .rev()
            .try_for_each(|step| self.undo(step))
            .is_ok()
        {
            _ = fs::remove_dir_all(self.folder.join(ASIDE));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_a_crash_cut_short_is_undone() {
        let [project, batch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let own = |name: &str| project.path().join(name);
        for (file, text) in [
            (own(FILE_NAME), "old"),
            (own("a.csv"), "old"),
            (batch.path().join("0"), "new"),
            (batch.path().join("1"), "new"),
        ] {
            fs::write(file, text).unwrap();
        }
        let mut change = Change::begin(project.path()).unwrap();
        change.put(&batch.path().join("0"), &own("a.csv")).unwrap();
        change
            .put(&batch.path().join("1"), &own("more/b.csv"))
            .unwrap();
        fs::write(own(FILE_NAME), "new").unwrap();
        undo_abandoned(project.path());
        assert!(
            own("more/b.csv").exists() && Change::begin(project.path()).is_err(),
            "it is still going on"
        );

        change.journal.unlock().unwrap();
        std::mem::forget(change);
        drop(batch);
        undo_abandoned(project.path());
        assert_eq!(
            [FILE_NAME, "a.csv"].map(|name| fs::read_to_string(own(name)).unwrap()),
            ["old", "old"]
        );
        assert_eq!(project.path().read_dir().unwrap().count(), 2);
    }
}
