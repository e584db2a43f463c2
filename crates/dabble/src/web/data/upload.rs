//! A visitor's own data, which lasts: a project, and beside it the name that they gave it.

use std::path::{Path, PathBuf};

use dabble_agent::Home;
use dabble_core::text::{one_line, shorten, visible};
use dabble_core::{At, Error, Result, create_private, read_versioned, write_json};
use dabble_project::Project;
use dabble_sources::Source;
use serde::{Deserialize, Serialize};

use super::placing;
use crate::web::visitor::Visitor;
use crate::web::{is_id, secret};

pub const PROJECT_FOLDER: &str = "project";
const VERSION: u32 = 1;
const FILE: &str = "upload.json";
const NAME_CHARACTERS: usize = 80;

#[derive(Clone)]
pub struct Upload {
    pub id: String,
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct About {
    version: u32,
    name: String,
}

impl Upload {
    /// It need not exist yet.
    pub fn at(visitor: &Visitor, id: &str) -> Self {
        Self {
            id: id.to_owned(),
            folder: visitor.uploads().join(id),
        }
    }

    /// Makes one by moving `file` into it, under the name `name`. It is not loaded.
    pub fn of_file(
        file: &Path,
        name: &Path,
        alias: Option<&str>,
        options: Option<&str>,
        visitor: &Visitor,
    ) -> Result<Self> {
        let upload = Self::at(visitor, &secret()?);
        let project = upload.project();
        let make = || {
            create_private(&project)?;
            std::fs::rename(file, project.join(name)).writing(name)?;
            let options = options
                .map(|options| format!("?{options}"))
                .unwrap_or_default();
            Project::start(&project, alias, &format!("{}{options}", name.display()))?;
            upload.set_name(&placing::name_for(&[name.to_owned()]), visitor)
        };
        make().inspect_err(|_| _ = std::fs::remove_dir_all(&upload.folder))?;
        Ok(upload)
    }

    pub fn find(visitor: &Visitor, id: &str) -> Result<Self> {
        let found = Some(Self::at(visitor, id)).filter(|upload| is_id(id) && upload.exists());
        found.ok_or_else(|| Error::new("its uploaded files have been deleted"))
    }

    pub fn all(visitor: &Visitor) -> Vec<Self> {
        let folders = visitor.uploads().read_dir().into_iter().flatten().flatten();
        folders
            .filter_map(|folder| Self::find(visitor, folder.file_name().to_str()?).ok())
            .collect()
    }

    /// The one that a path is in.
    pub fn around(path: &Path, visitor: &Visitor) -> Option<Self> {
        let id = path.strip_prefix(visitor.uploads()).ok()?.iter().next()?;
        Some(Self::at(visitor, id.to_str()?))
    }

    /// The same, with the path from its project on. `None` for a path beside the project.
    pub fn holding<'a>(path: &'a Path, visitor: &Visitor) -> Option<(Self, &'a Path)> {
        let upload = Self::around(path, visitor)?;
        let below = path.strip_prefix(upload.project()).ok()?;
        Some((upload, below))
    }

    pub fn of(source: &Source, visitor: &Visitor) -> Option<Self> {
        Self::around(source.whole_path()?, visitor)
    }

    pub fn exists(&self) -> bool {
        self.folder.join(FILE).is_file()
    }

    pub fn project(&self) -> PathBuf {
        self.folder.join(PROJECT_FOLDER)
    }

    pub fn source(&self) -> Source {
        Source::path(self.project())
    }

    /// Relative to its project.
    pub fn files(&self) -> Vec<PathBuf> {
        let project = self.project();
        self.source()
            .files()
            .iter()
            .filter_map(|file| Some(file.strip_prefix(&project).ok()?.to_owned()))
            .collect()
    }

    pub fn name(&self) -> Result<String> {
        Ok(read_versioned::<About>(&self.folder.join(FILE), VERSION)?
            .map(|about| about.name)
            .unwrap_or_default())
    }

    /// A name that another upload has gets a number.
    pub fn set_name(&self, wanted: &str, visitor: &Visitor) -> Result<()> {
        let wanted = shorten(&visible(&one_line(wanted), &[]), NAME_CHARACTERS);
        if wanted.is_empty() {
            return Err(Error::new("the name is empty").hint("type one."));
        }
        let others = Self::all(visitor)
            .into_iter()
            .filter(|other| other.id != self.id);
        let taken = Vec::from_iter(others.flat_map(|other| other.name()));
        let mut names = std::iter::once(wanted.clone())
            .chain((2..).map(|number| format!("{wanted} ({number})")));
        let name = names.find(|name| !taken.contains(name)).unwrap_or_default();
        write_json(
            &self.folder.join(FILE),
            &About {
                version: VERSION,
                name,
            },
        )
    }

    /// With what the store has loaded from it.
    pub fn delete(&self, home: &Home) -> Result<()> {
        std::fs::remove_dir_all(&self.folder).writing(&self.folder)?;
        home.store.discard_copies_of(&self.project());
        Ok(())
    }
}
