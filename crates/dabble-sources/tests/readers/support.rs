//! A folder for a test's files, with a store of its own to load them into.

use std::path::PathBuf;
use std::sync::Arc;

use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_sandbox::{Extras, Isolation, Rows, Sandbox, SandboxOptions};
use dabble_sources::{Connections, Source, Sources};
use dabble_store::{DatasetHandle, LiveOptions, LoadOptions, Store};
use dabble_testing::Files;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Workspace {
    folder: TempDir,
    store: Store,
    sources: Sources,
}

impl Files for Workspace {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// `data` is one source, or several with ` + ` between them. Paths start in the test's folder.
impl Workspace {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(&folder.path().join(".home"), u64::MAX);
        let sources = Sources::new(store.clone(), Connections::default());
        Self {
            folder,
            store,
            sources,
        }
    }

    pub fn try_load(&self, data: &str) -> Result<DatasetHandle> {
        let sources = data.split(" + ").map(|text| self.source(text));
        // A copy needs no extension, so nothing is downloaded.
        let live = LiveOptions {
            copy: true,
            ..LiveOptions::default()
        };
        let options = LoadOptions {
            live,
            ..LoadOptions::default()
        };
        self.sources
            .load(&sources.collect::<Result<Vec<_>>>()?, &options)
    }

    fn source(&self, text: &str) -> Result<Source> {
        if text.contains("://") {
            return text.parse();
        }
        let is_alias = |(alias, _): &(&str, &str)| alias.chars().all(char::is_alphanumeric);
        match text.split_once('=').filter(is_alias) {
            Some((alias, path)) => format!("{alias}={}", self.path(path).display()).parse(),
            None => self.path(text).display().to_string().parse(),
        }
    }

    /// The tables, as JSON.
    #[track_caller]
    pub fn load(&self, data: &str) -> Value {
        json!({"tables": self.try_load(data).unwrap().tables()})
    }

    /// A load's notes, a line each.
    #[track_caller]
    pub fn notes(&self, data: &str) -> String {
        let dataset = self.try_load(data).unwrap();
        dataset
            .notes()
            .iter()
            .map(|note| format!("{note}\n"))
            .collect()
    }

    #[track_caller]
    pub fn sandbox(&self, data: &str) -> Sandbox {
        let dataset = self.try_load(data).unwrap();
        std::fs::create_dir_all(self.path(".scratch")).unwrap();
        let options = SandboxOptions::new(Isolation::None);
        let remotes = Arc::new(self.sources.clone());
        Sandbox::new(
            dataset,
            &self.path(".scratch"),
            Extras::default(),
            options,
            &self.store,
            remotes,
        )
        .unwrap()
    }

    #[track_caller]
    pub fn query(&self, data: &str, sql: &str) -> Rows {
        self.sandbox(data)
            .query(sql, None, &CancellationToken::new())
            .unwrap()
    }

    /// A query's rows, as an array of arrays.
    #[track_caller]
    pub fn rows(&self, data: &str, sql: &str) -> Value {
        json!(self.query(data, sql).rows)
    }

    /// Checks that the source is at fault, and that the message or the hint holds each of `words`.
    #[track_caller]
    pub fn fails(&self, data: &str, words: &[&str]) -> Error {
        let error = self.error_with(data, words);
        assert_ne!(error.kind, ErrorKind::Usage, "{error:?}");
        error
    }

    /// The same for a fault in how the source was named.
    #[track_caller]
    pub fn is_misused(&self, data: &str, words: &[&str]) {
        assert_eq!(self.error_with(data, words).kind, ErrorKind::Usage);
    }

    #[track_caller]
    fn error_with(&self, data: &str, words: &[&str]) -> Error {
        let error = self.try_load(data).map(drop).unwrap_err();
        let said = format!("{error} {}", error.hint.as_deref().unwrap_or_default());
        for word in words {
            assert!(said.contains(word), "{word:?} is not in {said}");
        }
        error
    }
}
