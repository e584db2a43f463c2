//! The async runtime and the HTTP client that providers, connectors and servers share.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

pub mod http;
mod runtime;

pub use runtime::Runtime;

/// The innermost cause, since the layers around it only say that a request failed.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    let cause = error.to_string();
    match cause.split_once(" (os error") {
        Some((words, _)) => words.to_owned(),
        None => cause,
    }
}
