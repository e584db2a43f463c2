//! What a run of either tier is given, and what it reports meanwhile.

use std::collections::BTreeMap;
use std::path::Path;

use dabble_agent::{Home, Llm};
use dabble_core::{CancellationToken, Error};
use dabble_store::DatasetHandle;

use crate::setup::{Setup, stamp};
use crate::{Run, Trial};

/// What a run of either tier needs.
pub struct Bench<'a> {
    pub home: &'a Home,
    pub llm: Llm,
    /// What the program was built from.
    pub commit: &'a str,
    pub iterations: u32,
    pub jobs: usize,
    /// Start a new run even if a stopped one could be resumed.
    pub fresh: bool,
    pub cancel: &'a CancellationToken,
    pub on_progress: &'a (dyn Fn(Progress<'_>) + Sync),
}

pub enum Progress<'a> {
    Resumed(&'a Run),
    /// The latest run is unfinished, but differs in these parts or, with none, is still going on.
    NotResumed {
        folder: &'a Path,
        differences: &'a [&'a str],
    },
    Bound {
        name: &'a str,
        dataset: &'a DatasetHandle,
    },
    NotLoaded {
        name: &'a str,
        error: &'a Error,
    },
    /// All the trials of one task.
    Judged(&'a [Trial]),
}

impl Bench<'_> {
    pub const MAX_ITERATIONS: u32 = 1_000;

    /// The parts of the setup that both tiers have.
    pub(crate) fn setup(&self) -> Setup {
        let config = &self.home.config;
        // Two builds from one commit with uncommitted changes may be different programs.
        let is_exact = self.commit.chars().all(|c| c.is_ascii_hexdigit());
        let program = std::env::current_exe()
            .ok()
            .filter(|_| !is_exact)
            .and_then(|path| stamp(&path));
        Setup::default()
            .with("build", (self.commit, program))
            .with("model server", server_variables(self.llm.name()))
            .with("settings", (&config.limits, &config.model))
            .with("effort", self.llm.effort())
            .with("iterations", self.iterations)
    }
}

/// One model name can mean another model on another server.
fn server_variables(planner: &str) -> BTreeMap<String, String> {
    let provider = planner.split(':').next().unwrap_or_default().to_uppercase();
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .filter(|(name, _)| {
            name.contains(&provider)
                && ["_URL", "_HOST", "_ENDPOINT"]
                    .iter()
                    .any(|end| name.ends_with(end))
        })
        .collect()
}
