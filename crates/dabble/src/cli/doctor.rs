//! Each check does the real thing on a small scale, and none needs another to have passed.

use std::path::Path;
use std::time::{Duration, Instant};

use clap::Args;
use dabble_agent::{Config, Conversation, Home, Llm};
use dabble_core::text::{bytes, count};
use dabble_core::{At, CancellationToken, Error, Result, WorkDir};
use dabble_llm::{Message, Model, Request};
use dabble_sandbox::{Isolation, as_text};
use dabble_sources::Source;
use dabble_store::LoadOptions;
use serde_json::json;

use super::app::LlmArgs;
use super::terminal::{self, PLAIN};
use super::{COMMIT, Status};
use crate::output::advice::with_command;

/// Long enough for a local server to read its model from disk.
const MODEL_TIME: Duration = Duration::from_secs(60);

/// Check the DuckDB library, the store, Python and the chosen model, and say how to mend each
#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    llm: LlmArgs,
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

type Check<'a> = &'a dyn Fn() -> Result<String>;

impl Doctor {
    pub fn run(self) -> Result<Status> {
        let version = env!("CARGO_PKG_VERSION");
        if !self.json {
            terminal::print(PLAIN, &format!("dabble {version}, commit {COMMIT}"))?;
        }
        // Each has the word for its failure. Only DAB's validators need Python.
        let checks: [(&str, &str, Check<'_>); 5] = [
            ("library", "failed", &library),
            ("store", "failed", &store),
            ("config", "failed", &config),
            ("python", "warning", &dabble_bench::dab::python_version),
            ("model", "failed", &|| model(&self.llm)),
        ];
        let mut findings = Vec::new();
        let mut is_well = true;
        for (name, failure, check) in checks {
            let (status, detail, hint) = match check() {
                Ok(detail) => ("ok", detail, None),
                Err(error) => (failure, error.to_string(), with_command(error).hint),
            };
            is_well &= status != "failed";
            if !self.json {
                let hint = hint
                    .as_ref()
                    .map(|hint| format!("\n{:17}hint: {hint}", ""))
                    .unwrap_or_default();
                terminal::print(PLAIN, &format!("{status:8}{name:9}{detail}{hint}"))?;
            }
            findings.push(json!({"name": name, "status": status, "detail": detail, "hint": hint}));
        }
        if self.json {
            terminal::print_json(
                &json!({"ok": is_well, "version": version, "commit": COMMIT, "checks": findings}),
            )?;
        }
        Ok(if is_well {
            Status::Done
        } else {
            Status::Failed
        })
    }
}

/// Loads a file and queries it in a worker, away from the user's store.
fn library() -> Result<String> {
    let (_folder, home) = empty_home()?;
    let path = home.path().join("probe.csv");
    std::fs::write(&path, "n\n1\n").writing(&path)?;
    let query = || {
        let dataset = home
            .sources
            .load(&[Source::path(&path)], &LoadOptions::default())?;
        Conversation::new(&home, dataset, Llm::STUB)?
            .query("SELECT version() FROM probe", &CancellationToken::new())
    };
    let place = library_path()
        .map(|path| format!(" at {path}"))
        .unwrap_or_default();
    let mend =
        "install dabble again, and see that LD_LIBRARY_PATH leads to no other DuckDB library.";
    let rows = query().map_err(|error| {
        Error::new(format!("DuckDB{place} cannot run a query: {error}")).hint(mend)
    })?;
    let version = rows
        .rows
        .iter()
        .flatten()
        .find_map(as_text)
        .unwrap_or_default();
    if version.starts_with("v2.") {
        Ok(format!(
            "DuckDB {version}{place}; a query ran in the sandbox"
        ))
    } else {
        Err(Error::new(format!(
            "DuckDB{place} is {version}, and dabble needs version 2"
        ))
        .hint(mend))
    }
}

/// Linux tells which file it loaded.
fn library_path() -> Option<String> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let line = maps.lines().find(|line| line.ends_with("/libduckdb.so"))?;
    Some(line[line.find('/')?..].to_owned())
}

fn store() -> Result<String> {
    let path = Home::default_path()?;
    // This store evicts nothing, so a broken config file need not be read for its size.
    let store = dabble_store::Store::new(&path, u64::MAX);
    let write = || dabble_core::write_atomically(&store.work_dir()?.path().join("probe"), b"probe");
    write().map_err(|error| {
        error.hint("set DABBLE_HOME to a folder that you may write to, on a disk with room.")
    })?;
    for name in store.names() {
        let mend = format!("`dabble datasets rm {name}` forgets it; then load it again.");
        store.named(&name).map_err(|error| error.hint(&mend))?;
    }
    let entries = store.list()?;
    let datasets = count(entries.len() as u64, "dataset");
    let size = entries.iter().map(|entry| entry.bytes).sum();
    Ok(format!(
        "{} is writable, and holds {datasets} ({})",
        store.home().display(),
        bytes(size)
    ))
}

fn config() -> Result<String> {
    let path = Home::default_path()?.join("config.toml");
    if path.exists() {
        Config::read(&path).map(|_| format!("{} is valid", path.display()))
    } else {
        Ok(format!(
            "there is no {}, so the defaults hold",
            path.display()
        ))
    }
}

/// Sends each model one short request, with none of the user's data in it.
fn model(args: &LlmArgs) -> Result<String> {
    // The checks above have told of a home that cannot be opened.
    let mut home = Home::default_path()
        .and_then(|path| open(&path))
        .or_else(|_| empty_home().map(|(_, home)| home))?;
    home.config.model.retries = Some(0);
    let llm = home.llm(args.llm.as_deref(), args.effort, None)?;
    let planner = llm.model().map_or_else(
        || Ok(format!("{} needs no key and no network", llm.name())),
        try_model,
    )?;
    match llm.label_model() {
        Some(model) => Ok(format!("{planner}; for labels, {}", try_model(model?)?)),
        None => Ok(planner),
    }
}

fn try_model(model: &dyn Model) -> Result<String> {
    let started = Instant::now();
    let messages = [Message::User("Reply with one word: ready".to_owned())];
    let request = Request {
        messages: &messages,
        deadline: Some(started + MODEL_TIME),
        ..Request::default()
    };
    let replied = model
        .complete(&request, &CancellationToken::new())
        .and_then(|reply| reply.ending.check(model.name()));
    replied.map_err(|error| {
        Error::new(error.message).hint(error.hint.unwrap_or_else(|| "see docs/models.md.".into()))
    })?;
    Ok(format!(
        "{} answered in {:.1} s",
        model.name(),
        started.elapsed().as_secs_f64()
    ))
}

fn empty_home() -> Result<(WorkDir, Home)> {
    let folder = WorkDir::create(&std::env::temp_dir(), "dabble-doctor-")
        .map_err(|error| error.hint("set TMPDIR to a folder that you may write to."))?;
    open(folder.path()).map(|home| (folder, home))
}

fn open(path: &Path) -> Result<Home> {
    Home::open(path, Isolation::Worker(std::env::current_exe()?))
}
