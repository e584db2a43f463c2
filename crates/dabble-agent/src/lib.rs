//! The loop, its tools and its planners. Internal to dabble: the `dabble` crate is the only stable API.

mod artifacts;
mod config;
mod context;
mod conversation;
mod event;
mod figures;
mod findings;
mod history;
mod home;
mod llm;
mod modelling;
pub mod notes;
pub mod outside;
mod overview;
mod planner;
mod policy;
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
pub use conversation::Conversation;
pub use event::{Chart, DatasetRef, Draft, Event, Outcome, QuerySummary, Report};
pub use history::{Exchange, History};
pub use home::Home;
pub use llm::Llm;
pub use policy::Policy;
pub use question::Question;
pub use run::Answer;
pub use turn::Turn;
