//! What went wrong with one attempt, as it came off the wire.

use dabble_core::Error;
use dabble_net::root_cause;

use super::ServerError;

/// Its text is the server's own and may hold a credential, so it has no `Debug`.
pub(crate) enum Fault {
    /// The server said that it failed.
    Server(ServerError),
    /// A redirect that was not followed, with the origin it names.
    Redirected(Option<String>),
    Unreachable(String),
    /// The connection broke, or the reply stops before its end.
    BrokeOff(String),
    /// A body that is no reply.
    Garbled(String),
    /// The provider could not make sense of what its own model wrote, for this reason.
    Malformed(String),
    /// Nothing arrived for as long as the timeout.
    Silent,
    /// The body is past the limit on its size.
    TooLarge,
    /// Already understood, and not worth another attempt.
    Final(Error),
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        if error.is_connect() || error.is_builder() {
            Self::Unreachable(root_cause(&error))
        } else if error.is_timeout() {
            Self::Silent
        } else {
            Self::BrokeOff(root_cause(&error))
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}
