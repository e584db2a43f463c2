//! What the connectors share: addresses, and the way onto the network.

mod address;
mod filter;
pub(crate) mod ini;
pub(crate) mod net;
pub(crate) mod select;

pub(crate) use address::{Address, Login, is_in_scheme};
use dabble_core::{Error, ErrorKind};
pub(crate) use filter::Filter;

/// The way out for a server that is too large to copy.
pub(crate) const COPY_LESS: &str =
    "choose tables with `?tables=a,b`, or leave them on the server with `?remote=true`.";

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The error for an address, or a form, that is not written as it has to be.
pub(crate) fn usage(message: &str, hint: &str) -> Error {
    Error::of(ErrorKind::Usage, message).hint(hint)
}
