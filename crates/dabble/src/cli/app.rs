//! What the commands share: the home, Ctrl-C, and the arguments that name data and a planner.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use dabble_agent::{Conversation, DatasetRef, Home, Llm, Turn};
use dabble_core::text::{count, thousands};
use dabble_core::{CancellationToken, Error, ErrorKind, Note, Result, Table};
use dabble_llm::Effort;
use dabble_project::documents::Library;
use dabble_project::{FILE_NAME, Project};
use dabble_sandbox::Isolation;
use dabble_sources::Source;
use dabble_store::{DatasetHandle, LiveOptions, LoadOptions};

use super::progress::ProgressLine;
use super::{Status, terminal};

/// More notes than this are left to `dabble inspect`.
const NOTES_SHOWN: usize = 20;

pub struct App {
    pub home: Home,
    /// Fires on Ctrl-C.
    pub cancel: CancellationToken,
    /// The signal handler's copy of `cancel`.
    handler_token: Arc<Mutex<CancellationToken>>,
}

#[derive(Args)]
pub struct DataArgs {
    /// [ALIAS=] and a file, folder, project, glob, URL, saved dataset, or - for standard input. Repeat it to join several [default: this folder's project, or pkdd]
    #[arg(short = 'd', long = "data", value_name = "DATA")]
    pub data: Vec<String>,
    #[command(flatten)]
    pub load_args: LoadArgs,
}

impl DataArgs {
    /// For a command that reads its requests from standard input.
    pub fn check_leaves_stdin(&self) -> Result<()> {
        let is_stdin = |data: &String| data.parse().is_ok_and(|source: Source| source.is_stdin());
        if self.data.iter().any(is_stdin) {
            return Err(Error::of(
                ErrorKind::Usage,
                "this command needs standard input for itself",
            )
            .hint(
                "write -d <(COMMAND), or save the data first with `dabble load - --name NAME`.",
            ));
        }
        Ok(())
    }
}

#[derive(Args, Default)]
pub struct LoadArgs {
    /// Run Postgres dumps through a throwaway Postgres server, found on PATH
    #[arg(long)]
    restore: bool,
    /// Fail on a folder's unreadable file or ambiguous column, instead of warning of it
    #[arg(long)]
    strict: bool,
    /// Copy S3 objects and large Parquet files, instead of reading them in place
    #[arg(long)]
    pub copy: bool,
    /// Whether the dataset will be saved, and must outlast its files.
    #[arg(skip)]
    pub is_saved: bool,
    /// Copy live databases and fetch URLs again, and list remote tables again, even if the cached copy has not expired
    #[arg(long)]
    refresh: bool,
}

#[derive(Args)]
pub struct LlmArgs {
    /// builtin, stub, lexsi or PROVIDER:MODEL [default: DABBLE_LLM, config.toml, builtin]
    #[arg(long, value_name = "LLM")]
    pub llm: Option<String>,
    /// How much the model reasons before it replies [default: config.toml, the model's own]
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = effort())]
    pub effort: Option<Effort>,
}

#[derive(Args)]
pub struct SessionArgs {
    /// Share the conversation, scratch tables, models and the current dataset with other commands that give this name
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
}

impl App {
    /// The first Ctrl-C cancels cleanly; a second exits at once.
    pub fn open() -> Result<Self> {
        let cancel = CancellationToken::new();
        let handler_token = Arc::new(Mutex::new(cancel.clone()));
        let signalled = handler_token.clone();
        _ = ctrlc::set_handler(move || {
            match signalled.lock().unwrap_or_else(PoisonError::into_inner) {
                cancel if cancel.is_cancelled() => std::process::exit(Status::Stopped as i32),
                cancel => cancel.cancel(),
            }
        });
        let mut home = Home::open(
            &Home::default_path()?,
            Isolation::Worker(std::env::current_exe()?),
        )?;
        if let Some(project) = current_project() {
            home.default_data = Source::path(project);
        }
        Ok(Self {
            home,
            cancel,
            handler_token,
        })
    }

    /// Installs a fresh token, so that a command can go on after Ctrl-C.
    pub fn reset_cancel(&mut self) {
        self.cancel = CancellationToken::new();
        *self
            .handler_token
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = self.cancel.clone();
    }

    pub fn llm(&self, args: &LlmArgs) -> Result<Llm> {
        let llm = self.home.llm(
            args.llm.as_deref(),
            args.effort,
            Some(Arc::new(terminal::note)),
        )?;
        if args.effort.is_some() && llm.model().is_none() {
            terminal::note(&format!(
                "--effort is for language models, and the planner is {}",
                llm.name()
            ));
        }
        Ok(llm)
    }

    /// With a `session`, the conversation that is stored under that name.
    pub fn conversation(
        &self,
        args: &DataArgs,
        llm: Llm,
        session: Option<&str>,
    ) -> Result<Conversation> {
        let load = || self.load(&args.data, &args.load_args);
        let options = self.load_options(&args.load_args);
        let mut conversation = match session {
            None => Conversation::new(&self.home, load()?, llm)?,
            Some(name) => {
                let given = (!args.data.is_empty()).then(load).transpose()?;
                Conversation::named(&self.home, name, given, llm, &options)?
            }
        };
        warn_of_displaced(conversation.displaced_at_start());
        conversation.policy().load_options = options;
        Ok(conversation)
    }

    /// For a replay.
    pub fn turn(&self) -> Turn {
        Turn::new(self.home.config.budget(), self.cancel.clone())
    }

    pub fn load_options(&self, args: &LoadArgs) -> LoadOptions {
        let live = LiveOptions {
            copy: args.copy,
            refresh: args.refresh,
            ..LiveOptions::default()
        };
        LoadOptions {
            restore: args.restore,
            strict: args.strict,
            copy_files: args.copy || args.is_saved,
            live,
            cancel: self.cancel.clone(),
            ..LoadOptions::default()
        }
    }

    /// Loads with a progress line, and prints the notes unless the dataset was cached.
    pub fn load(&self, data: &[String], args: &LoadArgs) -> Result<DatasetHandle> {
        self.load_without_notes(data, args).inspect(|dataset| {
            if !dataset.was_cached() {
                show_notes(dataset);
            }
        })
    }

    pub fn load_without_notes(&self, data: &[String], args: &LoadArgs) -> Result<DatasetHandle> {
        let started = Instant::now();
        let progress = ProgressLine::start();
        let dataset = self.home.load(
            data,
            &LoadOptions {
                on_progress: Some(progress.listener()),
                ..self.load_options(args)
            },
        );
        drop(progress);
        let dataset = dataset?;
        if !dataset.was_cached() {
            terminal::status(&format!(
                "Loaded {} in {:.1} s",
                summary(&dataset),
                started.elapsed().as_secs_f64()
            ));
        } else if let Some(age) = dataset.age_note() {
            show_age(age);
        }
        Ok(dataset)
    }
}

/// The project that the current folder is, or is in.
pub fn current_project() -> Option<PathBuf> {
    std::env::current_dir()
        .ok()?
        .ancestors()
        .find_map(Project::folder_at)
}

/// The project that `-d` names, or else the one that `dataset` was made from, or else the current one.
pub fn project_to_change(named: Option<&Path>, dataset: Option<&DatasetHandle>) -> Result<PathBuf> {
    let start = "`dabble init` starts one.";
    match (named, dataset.map_or(&[][..], DatasetHandle::projects)) {
        (Some(path), _) => Project::folder_at(path).ok_or_else(|| {
            Error::new(format!(
                "{} is no project: it has no {FILE_NAME}",
                path.display()
            ))
            .hint(start)
        }),
        (None, [project]) => Ok(project.clone()),
        (None, []) => current_project().ok_or_else(|| {
            Error::new("there is no project here")
                .hint(format!("name one with -d, or go to its folder. {start}"))
        }),
        (None, _) => Err(Error::new("the dataset has several projects").hint("name one with -d.")),
    }
}

/// A note on each document that cannot be read. It reads them all.
pub fn document_warnings(app: &App, dataset: &DatasetHandle) -> Result<Vec<Note>> {
    Ok(Library::read(dataset, &app.home.isolation, &app.cancel)?.warnings)
}

/// What `DATA` can be, for the end of a help text.
pub fn kinds_of_data() -> String {
    format!(
        "DATA:\n  Files: {}\n  URLs: {}",
        dabble_sources::readable_files(),
        dabble_sources::server_schemes()
    )
}

pub fn effort() -> impl TypedValueParser<Value = Effort> {
    let named = |name: String| {
        Effort::ALL
            .into_iter()
            .find(|effort| effort.name().eq_ignore_ascii_case(&name))
    };
    PossibleValuesParser::new(Effort::ALL.map(Effort::name))
        .try_map(move |name| named(name).ok_or("no such level"))
}

/// As in `shop: 3 tables, 1,200 rows`.
pub fn summary(dataset: &DatasetHandle) -> String {
    let rows = dataset.tables().iter().map(|table| table.rows).sum();
    let name = DatasetRef::of(dataset).label();
    let local = format!(
        "{}, {}",
        count(dataset.tables().len() as u64, "table"),
        count(rows, "row")
    );
    match dataset.remote_tables().len() as u64 {
        0 => format!("{name}: {local}"),
        remote if dataset.tables().is_empty() => {
            format!("{name}: {}", count(remote, "remote table"))
        }
        remote => format!("{name}: {local}, {}", count(remote, "remote table")),
    }
}

/// The local tables with their numbers of rows, then the dataset's remote ones.
pub fn tables_with_row_counts<'a>(
    local: impl IntoIterator<Item = &'a Table>,
    dataset: &'a DatasetHandle,
) -> impl Iterator<Item = (&'a Table, String)> {
    let local = local
        .into_iter()
        .map(|table| (table, thousands(table.rows)));
    local.chain(
        dataset
            .remote_tables()
            .iter()
            .map(|table| (table, "remote".to_owned())),
    )
}

pub fn warn_of_displaced(scratch_tables: &[String]) {
    for name in scratch_tables {
        terminal::warning(&format!(
            "the scratch table {name} is gone: the dataset has a table of that name"
        ));
    }
}

pub fn show_age(age: &Note) {
    terminal::note(&format!("{age}; --refresh renews it"));
}

pub fn show_notes(dataset: &DatasetHandle) {
    for note in dataset.notes().iter().take(NOTES_SHOWN) {
        let show = if note.is_warning() {
            terminal::warning
        } else {
            terminal::note
        };
        show(&note.to_string());
    }
    if dataset.is_synthetic() {
        terminal::suggest("dabble load FOLDER --name pkdd");
    }
    if let Some(rest @ 1..) = dataset.notes().len().checked_sub(NOTES_SHOWN) {
        terminal::note(&format!(
            "{} more; `dabble inspect` lists them all",
            count(rest as u64, "note")
        ));
    }
}
