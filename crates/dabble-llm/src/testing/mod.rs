//! A scripted HTTP server on loopback, to stand in for a provider in tests.
//!
//! ```
//! use dabble_llm::testing::{Response, Server};
//! use dabble_llm::{CancellationToken, Message, Options, Request};
//!
//! let server = Server::scripted([Response::openai_text("Five.")]);
//! let model = server.connect_openai(&Options::default())?;
//! let messages = [Message::User("How many?".into())];
//! let reply = model.complete(&Request { messages: &messages, ..Request::default() }, &CancellationToken::new())?;
//!
//! assert_eq!(reply.text, "Five.");
//! assert_eq!(server.requests()[0].body["messages"][0]["content"], "How many?");
//! # Ok::<(), dabble_core::Error>(())
//! ```

mod response;
mod server;

pub use response::Response;
pub use server::{Received, Server};
