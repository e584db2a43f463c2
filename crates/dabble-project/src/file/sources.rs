//! Changes a project's `[sources]`.

use std::path::Path;

use dabble_core::files::read_text;
use dabble_core::text::numbered_if_taken;
use dabble_core::{Result, write_atomically};
use dabble_sources::{Connections, NO_ALIAS, Source};
use serde_json::Value;

use super::{FILE_NAME, Key, Project, VERSION};
use crate::report;

impl Project {
    /// Starts a project whose only source is `first`, a file or a folder inside it. With no alias, its tables get no prefix.
    pub fn start(folder: &Path, alias: Option<&str>, first: &str) -> Result<Self> {
        write_atomically(
            &folder.join(FILE_NAME),
            format!("version = {VERSION}\n").as_bytes(),
        )?;
        Self::open(folder)?.set_source(alias.unwrap_or(NO_ALIAS), first.into())?;
        Self::open(folder)
    }

    /// Makes a file or a folder inside it one more source.
    pub fn add_source(&self, path: &str, connections: &Connections) -> Result<()> {
        let sources = self.sources(connections)?;
        let name = Source::path(self.folder.path.join(path)).name();
        let name = if name.starts_with(char::is_alphabetic) {
            name
        } else {
            format!("data_{name}")
        };
        let alias = numbered_if_taken(&name, |alias| {
            sources.iter().any(|source| source.name() == alias)
        });
        self.set_source(&alias, path.into())
    }

    /// Keeps the options that `change` gives each source, and removes those for which it returns false.
    pub fn change_sources(
        &self,
        connections: &Connections,
        mut change: impl FnMut(&mut Source) -> bool,
    ) -> Result<()> {
        for ((alias, written), before) in self
            .written_sources()
            .into_iter()
            .zip(self.sources(connections)?)
        {
            let mut source = before.clone();
            if !change(&mut source) {
                self.set_source(alias, Value::Null)?;
            } else if source != before {
                self.set_source(alias, source.with_own_options(written).into())?;
            }
        }
        Ok(())
    }

    /// Has a model read this file too, if `docs` lists the ones that it reads and this is no report.
    pub fn list_document(&self, path: &str) -> Result<()> {
        let Some(listed) = &self.format.docs else {
            return Ok(());
        };
        let file = self.folder.path.join(path);
        let is_report = read_text(&file).is_ok_and(|text| report::is_report(&text));
        if is_report
            || listed
                .iter()
                .flat_map(|pattern| self.folder.matching(pattern.get_ref()))
                .flatten()
                .any(|known| known == file)
        {
            return Ok(());
        }
        self.set(&[(
            vec![Key::Name("docs".into()), Key::Place(listed.len())],
            path.into(),
        )])
    }

    /// The reverse, for a file that is gone.
    pub fn unlist_document(&self, path: &str) -> Result<()> {
        let place = self
            .format
            .docs
            .iter()
            .flatten()
            .position(|listed| listed.get_ref() == path);
        place.map_or(Ok(()), |place| {
            self.set(&[(
                vec![Key::Name("docs".into()), Key::Place(place)],
                Value::Null,
            )])
        })
    }

    /// Each alias with its path, in the order of [`Self::sources`].
    fn written_sources(&self) -> Vec<(&str, &str)> {
        let entries = super::in_order(&self.format.sources).into_iter();
        let written =
            Vec::from_iter(entries.map(|(alias, data)| (&**alias.get_ref(), &**data.get_ref())));
        if written.is_empty() {
            vec![(NO_ALIAS, ".")]
        } else {
            written
        }
    }

    fn set_source(&self, alias: &str, written: Value) -> Result<()> {
        self.set(&[(
            vec![Key::Name("sources".into()), Key::Name(alias.into())],
            written,
        )])
    }
}
