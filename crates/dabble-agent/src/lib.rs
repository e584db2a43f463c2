//! The loop, its tools and its planners. Internal to dabble: the `dabble` crate is the only stable API.

mod config;
mod context;
mod event;
mod figures;
mod findings;
mod home;
mod llm;
mod modelling;
pub mod notes;
pub mod outside;
mod overview;
mod planner;
mod prompt;
mod question;
pub mod record;
mod remote;
mod run;
mod session;
pub mod tools;
mod turn;
mod view;

pub use config::{Budget, Choice, Config, provider};
pub use context::Context;
pub use event::{Chart, DatasetRef, Draft, Event, Outcome, QuerySummary, Report};
pub use home::Home;
pub use llm::Llm;
pub use planner::examples;
pub use question::{Exchange, Question};
pub use run::{Answer, ask};
pub use turn::{Turn, from_model};
