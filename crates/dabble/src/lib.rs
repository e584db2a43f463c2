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

use std::fmt;
use std::path::{Path, PathBuf};

use dabble_agent::{Context, Home, Question};
use dabble_core::CancellationToken;
use dabble_sandbox::Isolation;
use dabble_sources::Source;
use dabble_store::LoadOptions;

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
    if std::env::args_os().nth(1).is_some_and(|argument| argument == dabble_sandbox::WORKER_ARGUMENT) {
        dabble_sandbox::run_worker();
    }
}

/// Says what a [`Session`] is opened on.
#[derive(Debug, Clone)]
#[must_use]
pub struct Builder {
    worker: Worker,
    home: Option<PathBuf>,
    planner: Option<String>,
    data: Vec<Result<Source, dabble_core::Error>>,
}

/// A conversation about one dataset.
pub struct Session {
    context: Context,
    question: Question,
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

/// Shows as the cause and the place; [`Error::hint`] is the way out.
#[derive(Debug, Clone)]
pub struct Error(dabble_core::Error);

impl Builder {
    pub fn new(worker: Worker) -> Self {
        Self { worker, home: None, planner: None, data: Vec::new() }
    }

    /// Where state is kept, in place of `DABBLE_HOME`.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self { home: Some(folder.into()), ..self }
    }

    /// What `--llm` takes.
    pub fn planner(self, name: &str) -> Self {
        Self { planner: Some(name.to_owned()), ..self }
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
        self.context().map(|context| Session { context, question: Question::default() }).map_err(Error)
    }

    fn context(self) -> dabble_core::Result<Context> {
        let isolation = match self.worker {
            Worker::Program(program) => Isolation::Worker(program),
            Worker::InProcess => Isolation::None,
        };
        let home = Home::open(&self.home.map_or_else(Home::default_path, Ok)?, isolation)?;
        let llm = home.llm(self.planner.as_deref(), None, None)?;
        let dataset = match self.data.into_iter().collect::<Result<Vec<_>, _>>()?.as_slice() {
            [] => home.load(&[], &LoadOptions::default())?,
            sources => home.load_sources(sources, &LoadOptions::default())?,
        };
        Context::new(&home, dataset, llm)
    }
}

impl Session {
    /// Blocks until the run ends. A later question may follow up on this one.
    pub fn ask(&mut self, question: &str) -> Result<Answer, Error> {
        let cancel = CancellationToken::new();
        self.question.text = question.to_owned();
        let answer = dabble_agent::ask(&mut self.context, &self.question, &cancel, &mut |_| {}).map_err(Error)?;
        let outcome = match answer.report.outcome {
            dabble_agent::Outcome::Answered => Outcome::Answered,
            dabble_agent::Outcome::Declined => Outcome::Declined,
            dabble_agent::Outcome::Budget => Outcome::Budget,
            _ => return Err(Error(answer.report.error())),
        };
        let result = answer.all_rows(&cancel).map_err(Error)?.map(table);
        self.question.earlier.push(answer.exchange(question));
        let report = answer.report;
        let queries = report.queries.into_iter().map(|query| query.sql).collect();
        Ok(Answer { outcome, text: report.answer, result, queries, warnings: report.warnings })
    }

    /// Runs one SELECT in the sandbox.
    pub fn sql(&self, select: &str) -> Result<Table, Error> {
        self.context.sandbox().query(select, None, &CancellationToken::new()).map(table).map_err(Error)
    }

    /// What the load converted, guessed or left out.
    pub fn notes(&self) -> Vec<String> {
        self.context.dataset().notes().iter().map(ToString::to_string).collect()
    }
}

fn table(rows: dabble_sandbox::Rows) -> Table {
    Table { columns: rows.columns.into_iter().map(|column| column.name).collect(), rows: rows.rows }
}

impl Error {
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
