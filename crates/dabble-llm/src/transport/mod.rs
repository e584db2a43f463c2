//! What all providers share: the endpoint, the reading of streams and failures, and the retry loop.

mod diagnosis;
mod endpoint;
mod events;
mod fault;
mod retry;
mod runtime;
mod secrets;
mod server_error;

pub(crate) use diagnosis::{Failure, Remedy, quote};
pub(crate) use endpoint::{Endpoint, Service};
pub(crate) use events::Events;
pub(crate) use fault::Fault;
pub(crate) use retry::with_retries;
pub(crate) use runtime::{Update, Updates, run_on_thread, sleep_until};
pub(crate) use server_error::ServerError;
