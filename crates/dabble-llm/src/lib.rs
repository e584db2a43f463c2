//! Language models behind one synchronous trait, [`Model`]. This crate is internal to dabble, and its API may change
//! in any release.
//!
//! A request passes through three layers:
//!
//! 1. `client` picks native tool calls or `text_tools`, and shows a reply's `draft` while it is written;
//! 2. `transport` owns streams, timeouts, retries, cancellation and the wording of errors;
//! 3. one of the `providers` makes a single attempt in its wire format.
//!
//! Nothing here knows about data, or about what a tool does.

mod calls;
mod client;
mod connect;
mod draft;
mod model;
mod options;
mod providers;
mod reply;
#[cfg(feature = "testing")]
pub mod testing;
mod text_tools;
mod think;
mod tokens;
mod transport;

pub use connect::{ProviderInfo, address_of, connect, connect_with_env, list_models, offers};
pub use dabble_core::CancellationToken;
pub use model::{Message, Model, Request, ToolSpec};
pub use options::{Api, Effort, Login, OnNotice, Options};
pub use reply::{Ending, Reply, ToolCall, Usage};
pub use tokens::estimate_tokens;
