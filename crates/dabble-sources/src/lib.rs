//! From the `DATA` that a user names to the readers that load it, with a module for each kind of source.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

// The helpers that only the drivers call stay in a build without them.
#![cfg_attr(
    not(all(
        feature = "delta",
        feature = "mongodb",
        feature = "mysql",
        feature = "postgres",
        feature = "s3",
        feature = "sqlite"
    )),
    allow(unused)
)]

mod connections;
mod containers;
mod dab;
mod detect;
mod duckdb;
mod encoding;
mod fields;
mod file_kinds;
mod file_options;
mod files;
mod form;
mod kind;
#[cfg(feature = "s3")]
mod lake;
mod live;
mod local;
mod members;
mod mongo;
mod mysql;
mod options;
mod parts;
mod permits;
mod pkdd;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod pool;
mod postgres;
mod project;
mod resolve;
mod saved;
mod secrets;
mod server_kinds;
mod sources;
mod spec;
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
mod tree;
mod trino;
mod unpack;

pub use connections::Connections;
pub use dab::CONFIG as DAB_CONFIG;
pub use encoding::head_as_text;
pub use file_kinds::readable_files;
pub use file_options::{FILE_OPTIONS, FileOption, Offer, offers_in};
pub use form::{FilledForm, Form};
pub use local::{holds_data, holds_tables, reader_of};
pub use members::OptionChanges;
use options::Options;
pub use parts::{Folder, Part};
pub use permits::Permits;
pub use project::ProjectFolder;
pub use secrets::hide_secrets;
pub use server_kinds::{server_names, server_schemes};
pub use sources::Sources;
pub use spec::{NO_ALIAS, Source};
pub use tree::names::is_generic as is_generic_folder;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
