//! What the other crates share: the one `Error`, names and quoting, values, words, the reading of people's dates and
//! numbers, and files that are written whole.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

mod data_type;
mod error;
pub mod files;
pub mod knowledge;
pub mod panics;
pub mod sql;
mod table;
pub mod text;
pub mod threads;
pub mod value;
pub mod watchdog;
pub mod words;
pub mod written;

pub use data_type::DataType;
pub use error::{At, Error, ErrorKind, NextStep, Result, conceal, stop_if_cancelled};
pub use files::{
    WorkDir, check_name, create_private, read_versioned, write_atomically, write_json,
};
pub use table::{Affects, Column, ForeignKey, Note, Original, Table};
pub use tokio_util::sync::CancellationToken;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
