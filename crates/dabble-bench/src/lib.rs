//! The benchmarks and their scoreboard. Internal to dabble: the `dabble` crate is the only stable API.

mod bench;
mod board;
mod compare;
pub mod dab;
mod journal;
pub mod pkdd;
pub mod project;
mod run;
mod runner;
mod setup;
mod solver;
mod summary;
mod tier;
mod trial;

pub use bench::{Bench, Progress};
pub use board::{Board, Row, Score, board};
pub use run::{Header, Run};
pub use summary::{Group, Summary};
pub use tier::Tier;
pub use trial::{TaskId, Trial, Verdict};
