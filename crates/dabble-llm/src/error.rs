//! The one error type.

/// Why there is no reply. Neither the message nor the hint ever holds a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause and the place.
    pub message: String,
    /// The way out.
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The name is not `PROVIDER:MODEL` for a provider of ours.
    Misnamed,
    /// A setting is missing or wrong: an address, a variable, a model that the server lacks.
    Config,
    /// The server refused the credentials.
    Auth,
    /// An outage, a rate limit or a timeout that outlasted the retries.
    Unavailable,
    /// The account's credit or quota is used up, so no request will succeed for now.
    Quota,
    /// The request does not fit the model's window. A shorter one may succeed.
    ContextOverflow,
    /// The server refused this request for another reason, or its reply is of no use.
    Rejected,
    Cancelled,
    /// The request's deadline passed, or would have during the next wait.
    Deadline,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn config(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message).with_hint(hint)
    }
}
