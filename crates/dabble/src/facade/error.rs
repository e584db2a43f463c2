use std::fmt;

/// Shows as the cause and the place; [`Error::hint`] is the way out.
#[derive(Debug, Clone)]
pub struct Error(pub(crate) dabble_core::Error);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request itself is malformed.
    Usage,
    /// A query is wrong, or is not allowed.
    Query,
    /// A limit of time, memory or size was reached.
    Limit,
    /// The model's provider cannot be used.
    Provider,
    Stopped,
    Other,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        use dabble_core::ErrorKind as Inner;
        match self.0.kind {
            Inner::Usage => ErrorKind::Usage,
            Inner::Sql | Inner::Refused => ErrorKind::Query,
            Inner::Limit | Inner::Budget | Inner::DiskFull => ErrorKind::Limit,
            Inner::Outage | Inner::Auth | Inner::Config | Inner::Quota => ErrorKind::Provider,
            Inner::Cancelled => ErrorKind::Stopped,
            Inner::Failed
            | Inner::Newer
            | Inner::ClosedPipe
            | Inner::NotFound
            | Inner::Forbidden
            | Inner::Conflict => ErrorKind::Other,
        }
    }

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
