//! From the `DATA` that a user names to the readers that load it, with a module for each kind of source.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

mod connections;
mod dab;
mod detect;
mod duckdb;
mod encoding;
mod fields;
mod file_kinds;
mod files;
mod form;
mod kind;
mod live;
mod local;
mod mongo;
mod options;
mod permits;
mod pkdd;
mod postgres;
mod resolve;
mod s3;
mod secrets;
mod server_kinds;
mod sources;
mod spec;
mod sqlite;
mod tree;
mod trino;
mod unpack;

pub use connections::Connections;
pub use form::{FilledForm, Form};
use options::Options;
pub use permits::Permits;
pub use secrets::hide_secrets;
pub use sources::Sources;
pub use spec::Source;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
