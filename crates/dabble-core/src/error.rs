use std::path::Path;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure as a user reads it: the cause and the place, then the way out.
#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_step: Option<Box<NextStep>>,
    /// Whether the message already names its file.
    #[serde(skip)]
    placed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    Failed,
    /// The request itself is malformed.
    Usage,
    Cancelled,
    /// DuckDB could not parse, bind or run a query.
    Sql,
    /// The sandbox does not allow a query.
    Refused,
    /// A query or a request ran into a limit of time, memory or size, such as a model's window.
    Limit,
    /// A stored file is of a format that a later dabble wrote.
    Newer,
    /// The disk is full; whatever was being read is not to blame.
    DiskFull,
    /// The reader of our output has seen enough, as `head` does.
    ClosedPipe,
    /// A run used up its steps, tokens or time.
    Budget,
    /// A model's provider cannot be reached, or stays busy for longer than the retries last.
    Outage,
    /// A provider or a server refuses the key or the login.
    Auth,
    /// A model's setting is missing or wrong: an address, a variable, a model that the provider lacks.
    Config,
    /// The account at a model's provider has no credit left.
    Quota,
    /// What a request to the server names is not there.
    NotFound,
    /// The server does not allow this caller that.
    Forbidden,
    /// A request to the server rests on something that has changed since.
    Conflict,
}

/// What a hint advises, for the client to name its own flag or command for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum NextStep {
    /// Fetch objects, instead of reading them in place.
    Copy,
    /// Run a dump in a throwaway server.
    Restore,
    /// Load the sources again, and save them under the name.
    SaveAgain {
        name: String,
        sources: Vec<String>,
    },
    ForgetDataset {
        name: String,
    },
    ListDatasets,
    EmptyCache,
    WriteResultToFile,
    CheckInstallation,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Failed, message)
    }

    pub fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            next_step: None,
            placed: false,
        }
    }

    pub fn cancelled() -> Self {
        Self::of(ErrorKind::Cancelled, "stopped")
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    #[must_use]
    pub fn next_step(mut self, step: NextStep) -> Self {
        self.next_step = Some(Box::new(step));
        self
    }

    /// Keeps [`Self::reading`] and [`Self::at`] from adding a place, for a cause that is clear without one.
    #[must_use]
    pub fn needing_no_place(mut self) -> Self {
        self.placed = true;
        self
    }

    /// Of the kind `to`, if it was of the kind `from`.
    #[must_use]
    pub fn recast(mut self, from: ErrorKind, to: ErrorKind) -> Self {
        self.kind = if self.kind == from { to } else { self.kind };
        self
    }

    /// Names the file that was being read, unless an inner call has named a closer one.
    #[must_use]
    pub fn reading(self, path: &Path) -> Self {
        self.placed("read", path)
    }

    #[must_use]
    pub fn writing(self, path: &Path) -> Self {
        self.placed("write", path)
    }

    fn placed(mut self, verb: &str, path: &Path) -> Self {
        if !self.placed && !matches!(self.kind, ErrorKind::Cancelled | ErrorKind::DiskFull) {
            self.message = format!("cannot {verb} {}: {}", path.display(), self.message);
            self.placed = true;
        }
        // A pipe that has a name is not our output.
        self.recast(ErrorKind::ClosedPipe, ErrorKind::Failed)
    }

    /// Puts a place within a file, such as "line 12", before the cause.
    #[must_use]
    pub fn at(mut self, place: impl std::fmt::Display) -> Self {
        if !self.placed && !matches!(self.kind, ErrorKind::Cancelled | ErrorKind::DiskFull) {
            self.message = format!("{place}: {}", self.message);
        }
        self
    }

    pub fn disk_full() -> Self {
        Self::of(ErrorKind::DiskFull, "the disk is full")
            .hint("free some space, empty dabble's cache, or point DABBLE_HOME at a larger disk.")
            .next_step(NextStep::EmptyCache)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{
            BrokenPipe, FileTooLarge, NotFound, PermissionDenied, QuotaExceeded, StorageFull,
        };
        match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => Self::disk_full(),
            BrokenPipe => Self::of(ErrorKind::ClosedPipe, error.to_string()),
            NotFound => Self::new("there is no such file or folder").hint("check the path."),
            PermissionDenied => {
                Self::new("permission denied").hint("check who may use the file and its folder.")
            }
            _ => Self::new(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        std::io::Error::from(error).into()
    }
}

/// Names the file on any failure that converts to an [`Error`].
pub trait At<T> {
    fn reading(self, path: &Path) -> Result<T>;
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().reading(path))
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().writing(path))
    }
}

/// Blanks secrets out of what a server or a driver said. A very short one would also blank ordinary words.
pub fn conceal<S: AsRef<str>>(mut error: Error, secrets: impl IntoIterator<Item = S>) -> Error {
    for secret in secrets
        .into_iter()
        .filter(|secret| secret.as_ref().len() >= 6)
    {
        error.message = error.message.replace(secret.as_ref(), "[hidden]");
    }
    error
}

pub fn stop_if_cancelled(cancel: &CancellationToken) -> Result<()> {
    if cancel.is_cancelled() {
        Err(Error::cancelled())
    } else {
        Ok(())
    }
}
