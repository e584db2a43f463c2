//! The loop, its tools and its planners. Internal to dabble: the `dabble` crate is the only stable API.

mod config;
mod context;
mod event;
mod figures;
mod home;
mod llm;
mod modelling;
pub mod notes;
pub mod outside;
mod overview;
mod planner;
pub mod record;
mod remote;
mod run;
mod session;
pub mod tools;
mod turn;
mod view;

pub use config::{Budget, Choice, Config};
pub use context::Context;
pub use event::{Chart, DatasetRef, Draft, Event, Outcome, QuerySummary, Report};
pub use home::Home;
pub use llm::{Llm, provider};
pub use planner::examples;
pub use run::{Answer, Exchange, Question, ask};
pub use turn::{Turn, from_model};
