//! All that a score depends on. A stopped run is taken up only by a run with an equal setup.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::time::UNIX_EPOCH;

use dabble_core::text::fingerprint;
use serde::{Deserialize, Serialize};

use crate::Bench;

/// A digest for each part, so that a difference can be named and no address or path is stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setup(BTreeMap<String, String>);

impl Setup {
    /// The parts that both tiers have.
    pub fn of(bench: &Bench<'_>) -> Self {
        let config = &bench.home.config;
        // Two builds from one commit with uncommitted changes may be different programs.
        let is_exact = bench.commit.chars().all(|c| c.is_ascii_hexdigit());
        let program = std::env::current_exe().ok().filter(|_| !is_exact).and_then(|path| stamp(&path));
        Self::default()
            .with("build", (bench.commit, program))
            .with("model server", server_variables(bench.llm.name()))
            .with("settings", (&config.limits, &config.model))
            .with("effort", bench.llm.effort())
            .with("iterations", bench.iterations)
    }

    pub fn with(mut self, part: &str, value: impl Debug) -> Self {
        self.0.insert(part.to_owned(), fingerprint(format!("{value:?}"), 24));
        self
    }

    pub fn differences(&self, other: &Self) -> Vec<&str> {
        self.0.iter().filter(|(part, digest)| other.0.get(*part) != Some(digest)).map(|(part, _)| &**part).collect()
    }
}

/// A file's size and the time of its last change.
pub(crate) fn stamp(path: &Path) -> Option<(u64, u128)> {
    let found = path.metadata().ok()?;
    Some((found.len(), found.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()))
}

/// One model name can mean another model on another server.
fn server_variables(planner: &str) -> BTreeMap<String, String> {
    let provider = planner.split(':').next().unwrap_or_default().to_uppercase();
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .filter(|(name, _)| {
            name.contains(&provider) && ["_URL", "_HOST", "_ENDPOINT"].iter().any(|end| name.ends_with(end))
        })
        .collect()
}
