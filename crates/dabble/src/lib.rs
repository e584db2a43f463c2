//! Ask questions in plain language across databases and files, and get the SQL behind each answer.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let orders = folder.path().join("orders.csv");
//! std::fs::write(&orders, "customer,amount\nAda,120\nBo,80\nAda,30\n")?;
//!
//! let mut session = dabble::Builder::new(dabble::Worker::InProcess)
//!     .home(folder.path().join("home"))
//!     .planner("builtin")
//!     .file(&orders)
//!     .open()?;
//! let answer = session.ask("What is the total amount of orders by customer?")?;
//!
//! assert_eq!(answer.outcome, dabble::Outcome::Answered);
//! assert_eq!(answer.result.unwrap().rows[0], [serde_json::json!("Ada"), serde_json::json!(150)]);
//! println!("{}\n{}", answer.text, answer.queries.join(";\n"));
//! # Ok(())
//! # }
//! ```
//!
//! This crate's API is the only one that dabble keeps stable. `docs/library.md` says how to link a program to it.

mod facade {
    pub mod error;
    pub mod event;
}

use std::path::{Path, PathBuf};

use dabble_agent::{Conversation, Home, Question};
use dabble_core::CancellationToken;
use dabble_project::documents;
use dabble_sandbox::Isolation;
use dabble_sources::Source;
use dabble_store::LoadOptions;

pub use crate::facade::error::{Error, ErrorKind};
pub use crate::facade::event::Event;

/// Where a planner's SQL runs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Worker {
    /// In a child process under a memory cap: the path of a `dabble` binary of this same version, or of a program
    /// that calls [`serve_if_worker`].
    Program(PathBuf),
    /// In this process. The same SQL is refused, but one huge value can exhaust its memory.
    InProcess,
}

/// Call this first in `main`, and [`Worker::Program`] can name your own program. In a worker it never returns.
pub fn serve_if_worker() {
    match std::env::args_os().nth(1) {
        Some(argument) if argument == dabble_sandbox::WORKER_ARGUMENT => {
            dabble_sandbox::run_worker()
        }
        Some(argument) if argument == documents::CONVERTER_ARGUMENT => documents::run_converter(),
        _ => {}
    }
}

/// Says what a [`Session`] is opened on.
#[derive(Debug, Clone)]
#[must_use]
pub struct Builder {
    worker: Worker,
    home: Option<PathBuf>,
    planner: Option<String>,
    name: Option<String>,
    data: Vec<Result<Source, dabble_core::Error>>,
}

/// A conversation about one dataset.
pub struct Session {
    conversation: Conversation,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answer {
    pub outcome: Outcome,
    /// The answer, or why there is none.
    pub text: String,
    pub result: Option<Table>,
    /// The SQL that ran, in order.
    pub queries: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    Answered,
    Declined,
    /// The run used up its steps, tokens or time.
    Budget,
}

/// All the rows of a query, with cells as in `dabble sql --format json`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<serde_json::Value>>,
}

/// What a tool returned.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ToolOutput {
    /// What a model would read.
    pub text: String,
    /// What `dabble tool --json` prints.
    pub data: serde_json::Value,
}

/// Stops a question or a call from another thread. Its clones are one switch, which stays thrown.
#[derive(Debug, Clone, Default)]
pub struct Stop(CancellationToken);

impl Stop {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn stop(&self) {
        self.0.cancel();
    }
}

impl Builder {
    pub fn new(worker: Worker) -> Self {
        Self {
            worker,
            home: None,
            planner: None,
            name: None,
            data: Vec::new(),
        }
    }

    /// Where state is kept, in place of `DABBLE_HOME`.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            home: Some(folder.into()),
            ..self
        }
    }

    /// What `--llm` takes.
    pub fn planner(self, name: &str) -> Self {
        Self {
            planner: Some(name.to_owned()),
            ..self
        }
    }

    /// What `--session` takes: the conversation is stored under this name, with its scratch tables, and resumed if it
    /// is there already.
    pub fn name(self, name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..self
        }
    }

    /// Adds a source, written as `-d` takes it. With none, the dataset is the bundled one.
    pub fn source(mut self, data: &str) -> Self {
        self.data.push(data.parse());
        self
    }

    /// Adds a file or a folder, whatever characters its path holds.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.data.push(Ok(Source::path(path)));
        self
    }

    /// Loads the sources, unless the store has them already.
    pub fn open(self) -> Result<Session, Error> {
        self.conversation()
            .map(|conversation| Session { conversation })
            .map_err(Error)
    }

    fn conversation(self) -> dabble_core::Result<Conversation> {
        let isolation = match self.worker {
            Worker::Program(program) => Isolation::Worker(program),
            Worker::InProcess => Isolation::None,
        };
        let home = Home::open(&self.home.map_or_else(Home::default_path, Ok)?, isolation)?;
        let llm = home.llm(self.planner.as_deref(), None, None)?;
        let options = LoadOptions::default();
        let sources = self.data.into_iter().collect::<Result<Vec<_>, _>>()?;
        let given = (!sources.is_empty())
            .then(|| home.load_sources(&sources, &options))
            .transpose()?;
        match self.name {
            Some(name) => Conversation::named(&home, &name, given, llm, &options),
            None => Conversation::new(
                &home,
                given.map_or_else(|| home.load(&[], &options), Ok)?,
                llm,
            ),
        }
    }
}

impl Session {
    /// Blocks until the run ends. A later question may follow up on this one.
    pub fn ask(&mut self, question: &str) -> Result<Answer, Error> {
        self.ask_with(question, &Stop::new(), |_| {})
    }

    /// [`Self::ask`], which tells `on_event` of its progress, and which `stop` can end.
    pub fn ask_with(
        &mut self,
        question: &str,
        stop: &Stop,
        mut on_event: impl FnMut(Event),
    ) -> Result<Answer, Error> {
        let cancel = &stop.0;
        let mut tell =
            |event: &dabble_agent::Event| Event::of(event).into_iter().for_each(&mut on_event);
        let answer = self
            .conversation
            .ask(&Question::new(question), cancel, &mut tell)
            .map_err(Error)?;
        let outcome = match answer.report.outcome {
            dabble_agent::Outcome::Answered => Outcome::Answered,
            dabble_agent::Outcome::Declined => Outcome::Declined,
            dabble_agent::Outcome::Budget => Outcome::Budget,
            _ => return Err(Error(answer.report.error())),
        };
        let result = answer.all_rows(cancel).map_err(Error)?.map(table);
        let report = answer.report;
        let queries = report.queries.into_iter().map(|query| query.sql).collect();
        Ok(Answer {
            outcome,
            text: report.answer,
            result,
            queries,
            warnings: report.warnings,
        })
    }

    /// Runs one SELECT in the sandbox.
    pub fn sql(&self, select: &str) -> Result<Table, Error> {
        self.conversation
            .context()
            .sandbox()
            .query(select, None, &CancellationToken::new())
            .map(table)
            .map_err(Error)
    }

    /// Calls a tool as `dabble tool` does, though `connect_datalake` reaches only what a planner's would.
    pub fn call(
        &mut self,
        tool: &str,
        arguments: serde_json::Value,
        stop: &Stop,
    ) -> Result<ToolOutput, Error> {
        let output = self
            .conversation
            .call(tool, arguments, &stop.0)
            .map_err(Error)?;
        Ok(ToolOutput {
            text: output.text,
            data: output.data,
        })
    }

    /// What the load converted, guessed or left out.
    pub fn notes(&self) -> Vec<String> {
        self.conversation
            .context()
            .dataset()
            .notes()
            .iter()
            .map(ToString::to_string)
            .collect()
    }
}

fn table(rows: dabble_sandbox::Rows) -> Table {
    Table {
        columns: rows.columns.into_iter().map(|column| column.name).collect(),
        rows: rows.rows,
    }
}
