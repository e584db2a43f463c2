//! Starts a project: which sources it names, and the first `dabble.toml`.

mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dabble_core::files::read_text;
use dabble_core::text::numbered_if_taken;
use dabble_core::{Error, ErrorKind, Result};
use dabble_sources::{
    Connections, DAB_CONFIG, NO_ALIAS, ProjectFolder, Source, holds_data, is_generic_folder,
};
use dabble_store::load::names::sanitize;

use crate::documents::is_prose;

/// A project that has yet to be written.
pub struct Draft {
    pub folder: ProjectFolder,
    /// Each alias, with a path inside the folder or a connection's name.
    sources: Vec<(String, String)>,
    /// The user's own, and those that this adds.
    pub connections: Connections,
    pub new_connections: Vec<String>,
}

impl Draft {
    /// `data` is what `-d` names. With none, it is what the folder holds.
    pub fn new(folder: &Path, data: &[String], connections: &Connections) -> Result<Self> {
        let name = sanitize(&folder.file_name().unwrap_or_default().to_string_lossy());
        let mut draft = Self {
            folder: ProjectFolder::new(
                folder,
                &dabble_core::text::shorten(&name, 25).replace('…', ""),
            ),
            sources: Vec::new(),
            connections: connections.clone(),
            new_connections: Vec::new(),
        };
        if data.is_empty() {
            draft.add_own_files();
        }
        for text in data {
            draft.add_given(text)?;
        }
        if draft.sources.is_empty() {
            return Err(Error::of(
                ErrorKind::Usage,
                format!("{} holds no data", folder.display()),
            )
            .hint("put the files there, or name the data with -d."));
        }
        Ok(draft)
    }

    pub fn sources(&self) -> Result<Vec<Source>> {
        let sources = self.sources.iter();
        sources
            .map(|(alias, data)| self.folder.source(alias, data, &self.connections))
            .collect()
    }

    /// Each file and folder is a source of its own, so that a report that is written here later is not taken for data.
    fn add_own_files(&mut self) {
        let root = self.folder.path.clone();
        if root.join(DAB_CONFIG).is_file() {
            return self.add(NO_ALIAS, DAB_CONFIG);
        }
        let mut series = BTreeMap::<String, Vec<String>>::new();
        for file in self.folder.files().into_iter().filter(|file| is_data(file)) {
            let mut parts = file
                .strip_prefix(&root)
                .unwrap_or(&file)
                .iter()
                .map(|part| part.to_string_lossy());
            let mut top = parts.next().unwrap_or_default().into_owned();
            let mut folder = String::new();
            // A folder such as `data` only holds the sources, unless they are a dump.
            if is_generic_folder(&top)
                && !root.join(&top).join("toc.dat").exists()
                && let Some(inner) = parts.next()
            {
                folder = format!("{top}/");
                top = inner.into_owned();
            }
            let pattern = if parts.next().is_some() {
                top.clone()
            } else {
                series_of(&top)
            };
            let (pattern, top) = (format!("{folder}{pattern}"), format!("{folder}{top}"));
            let names = series.entry(pattern).or_default();
            names.extend(Some(top).filter(|top| !names.contains(top)));
        }
        // These files make sense only as a whole folder.
        let is_of_a_dump =
            |name: &String| name == "toc.dat" || name.contains(".bson") || name.ends_with(".asc");
        if series.values().flatten().any(is_of_a_dump) {
            return self.add(NO_ALIAS, ".");
        }
        for (pattern, names) in series {
            let data = if let [only] = &names[..] {
                only
            } else {
                &pattern
            };
            self.add(&self.alias_for(&Source::path(root.join(data))), data);
        }
    }

    fn add_given(&mut self, text: &str) -> Result<()> {
        let source: Source = text.parse()?;
        let alias = self.alias_for(&source);
        let unaliased = source.unaliased();
        if self.connections.text_of(source.location()).is_some()
            && !Path::new(source.location()).exists()
        {
            self.add(&alias, source.location());
        } else if source.location().contains("://") {
            // The source has lost its password, and the text has it still.
            let url = text
                .split_once('=')
                .filter(|(alias, _)| !alias.contains(':'))
                .map_or(text, |(_, url)| url);
            self.add_connection(&alias, url);
        } else {
            let path = real_path(Path::new(source.location()));
            let options = unaliased.to_string().split_off(source.location().len());
            let inside = path.strip_prefix(&self.folder.path).map(|below| {
                let below = below.to_string_lossy();
                format!("{}{options}", if below.is_empty() { "." } else { &below })
            });
            match inside.map(|data| {
                self.folder
                    .source(&alias, &data, &self.connections)
                    .map(|_| data)
            }) {
                Ok(Ok(data)) => self.add(&alias, &data),
                Ok(Err(error)) if error.kind != ErrorKind::Refused => return Err(error),
                _ => self.add_connection(&alias, &format!("{}{options}", path.display())),
            }
        }
        Ok(())
    }

    /// A folder such as `data` says nothing about its tables.
    fn alias_for(&self, source: &Source) -> String {
        let path = real_path(Path::new(source.location()));
        let name = source.name();
        let is_plain = path == self.folder.path || (path.is_dir() && is_generic_folder(&name));
        if is_plain
            && source.unaliased() == *source
            && self.sources.iter().all(|(alias, _)| alias != NO_ALIAS)
        {
            NO_ALIAS.to_owned()
        } else if name.starts_with(char::is_alphabetic) {
            name
        } else {
            format!("data_{name}")
        }
    }

    fn add(&mut self, alias: &str, data: &str) {
        let alias = numbered_if_taken(alias, |name| {
            self.sources.iter().any(|(taken, _)| taken == name)
        });
        self.sources.push((alias, data.to_owned()));
    }

    /// Connections are shared by all of a user's projects, so one that is there already is never changed.
    fn add_connection(&mut self, alias: &str, text: &str) {
        let wanted = if alias == NO_ALIAS {
            &self.folder.name
        } else {
            alias
        };
        let name = numbered_if_taken(wanted, |name| {
            self.folder.path.join(name).exists()
                || self
                    .connections
                    .text_of(name)
                    .is_some_and(|known| known != text)
        });
        if self.connections.text_of(&name).is_none() {
            self.connections.insert(&name, text);
            self.new_connections.push(name.clone());
        }
        self.add(alias, &name);
    }
}

/// Whether a file is one to load, and no document.
pub(crate) fn is_data(file: &Path) -> bool {
    let is_text = file.extension().is_some_and(|extension| extension == "txt");
    holds_data(file) && !(is_text && read_text(file).is_ok_and(|text| is_prose(&text)))
}

/// Whole and without links, as far as it exists. A glob does not.
fn real_path(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = whole
        .ancestors()
        .find_map(|start| Some((start.canonicalize().ok()?, whole.strip_prefix(start).ok()?)));
    real.map_or(whole.clone(), |(start, rest)| {
        start.join(rest).components().collect()
    })
}

/// The glob for a file and its kin: `sales-*.csv` for `sales-2025-01.csv`. A folder's SQL scripts are one database.
fn series_of(name: &str) -> String {
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    match stem.find(|c: char| c.is_ascii_digit()) {
        _ if extension == "sql" => "*.sql".to_owned(),
        Some(at)
            if !extension.is_empty() && !stem[at..].contains(char::is_alphabetic) && at > 0 =>
        {
            format!("{}[0-9]*.{extension}", &stem[..at])
        }
        _ => name.to_owned(),
    }
}
