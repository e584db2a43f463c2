//! What the connectors share: addresses and their secrets, and the way onto the network.

mod address;
mod filter;
pub(crate) mod ini;
pub(crate) mod net;
pub(crate) mod secrets;
pub(crate) mod select;

pub(crate) use address::{Address, Service};
pub(crate) use filter::Filter;
pub use secrets::hide_secrets;

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
