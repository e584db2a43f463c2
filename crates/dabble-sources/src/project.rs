//! The sources of a project. It may come from a stranger, so each is inside its folder, or is the user's own connection.

use std::path::{Component, Path, PathBuf};

use dabble_core::files::is_name;
use dabble_core::text::{nearest, shorten};
use dabble_core::{Error, ErrorKind, Result};

use crate::spec::{NO_ALIAS, is_alias, split_options};
use crate::tree::{Scope, disk, names};
use crate::{Connections, Options, Source, dab};

const ELSEWHERE: &str =
    "keep the data in the project's folder, or name a connection of your own config.toml.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProjectFolder {
    /// Whole, and with no link in it.
    pub path: PathBuf,
    /// What its dataset is called.
    pub name: String,
}

impl ProjectFolder {
    pub fn new(path: &Path, name: &str) -> Self {
        Self {
            path: path.to_owned(),
            name: name.to_owned(),
        }
    }

    /// The source that `alias = "data"` stands for.
    pub fn source(&self, alias: &str, data: &str, connections: &Connections) -> Result<Source> {
        if !is_alias(alias) {
            return Err(Error::new(format!("{alias:?} cannot be an alias"))
                .hint("use letters, digits and `_`, and start with a letter."));
        }
        let mut source =
            if !self.path_to(data)?.exists() && connections.names().any(|name| name == data) {
                Source::named(data)
            } else {
                self.files_source(data, connections)?
            };
        source.no_table_prefix = alias == NO_ALIAS;
        source.alias = (alias != NO_ALIAS).then(|| alias.to_owned());
        source.project = Some(self.clone());
        Ok(source)
    }

    fn files_source(&self, data: &str, connections: &Connections) -> Result<Source> {
        let (written, options) = if self.path_to(data)?.exists() {
            (data, Options::default())
        } else {
            split_options(data)
        };
        let path = self.as_pattern(&self.path_to(written)?);
        self.check_source(&path, written, connections)?;
        Ok(Source {
            options,
            ..Source::path(path)
        })
    }

    /// The files of a file, folder or glob inside it.
    pub fn matching(&self, written: &str) -> Result<Vec<PathBuf>> {
        let path = self.as_pattern(&self.path_to(written)?);
        self.check_inside(disk::root_of(&self.path_to(written)?))?;
        let files = disk::files_at(&path);
        files.iter().try_for_each(|file| self.check_inside(file))?;
        Ok(files)
    }

    /// All its files, also those that are links to elsewhere.
    pub fn files(&self) -> Vec<PathBuf> {
        disk::files_at(&self.path)
    }

    /// Refuses a path that leads outside, through `..` or through a link. One that leads nowhere reads nothing.
    pub fn check_inside(&self, path: &Path) -> Result<()> {
        if path
            .canonicalize()
            .map_or(true, |real| real.starts_with(&self.path))
        {
            return Ok(());
        }
        let shown = path.strip_prefix(&self.path).unwrap_or(path).display();
        Err(Error::of(
            ErrorKind::Refused,
            format!("{shown} leads outside the project's folder"),
        )
        .hint(ELSEWHERE))
    }

    /// Refuses whatever is not a relative path that stays inside. A URL is not repeated, since it may hold a password.
    fn path_to(&self, written: &str) -> Result<PathBuf> {
        let refuse = |what: &str| {
            Err(Error::of(ErrorKind::Refused, format!("a project cannot {what}")).hint(ELSEWHERE))
        };
        let written = written.replace('\\', "/");
        let mut parts = Path::new(&written).components();
        if written.contains("://") {
            refuse("name a host")
        } else if written.contains("${") {
            refuse("read the environment")
        } else if written.starts_with("~/")
            || !parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            refuse(&format!(
                "name {}, which is outside its folder",
                shorten(&written, 200)
            ))
        } else {
            Ok(self.path.join(written).components().collect())
        }
    }

    /// A glob's wildcards are its own, and not those in the folder's name.
    fn as_pattern(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(&self.path) {
            Ok(below) if !path.exists() && below.to_string_lossy().contains(names::WILDCARDS) => {
                Path::new(&glob::Pattern::escape(&self.path.to_string_lossy())).join(below)
            }
            _ => path.to_owned(),
        }
    }

    fn check_source(&self, path: &Path, written: &str, connections: &Connections) -> Result<()> {
        self.check_inside(path)?;
        // A dump's table of contents may name any file in its folder, hidden ones too.
        if path.join("toc.dat").exists() {
            path.read_dir()?
                .try_for_each(|entry| self.check_inside(&entry?.path()))?;
        }
        if let Some(config) = dab::config_at(path) {
            self.check_inside(&config)?;
            dab::paths_in(&config)?.iter().try_for_each(|listed| {
                self.check_inside(listed)?;
                disk::files_at(listed)
                    .iter()
                    .try_for_each(|file| self.check_inside(file))
            })
        } else if path.exists() || disk::scope_of(path) == Scope::Glob {
            disk::files_at(path)
                .iter()
                .try_for_each(|file| self.check_inside(file))
        } else {
            Err(self.no_such_source(written, connections))
        }
    }

    fn no_such_source(&self, written: &str, connections: &Connections) -> Error {
        let files = self.files();
        let below = files
            .iter()
            .flat_map(|file| file.ancestors())
            .filter_map(|path| path.strip_prefix(&self.path).ok()?.to_str());
        let hint = match nearest(written, below.chain(connections.names()), 1).first() {
            Some(near) => format!("did you mean {near}?"),
            None if is_name(written) && !written.contains('.') => {
                format!(
                    "if it is a connection, add `{written} = \"URL or path\"` under [connections] in your config.toml."
                )
            }
            None => "a path starts at the project's folder.".to_owned(),
        };
        Error::new(format!(
            "there is no file, folder or connection called {}",
            shorten(written, 200)
        ))
        .hint(hint)
    }
}
