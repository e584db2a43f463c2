//! Writes what readers give it into DuckDB files, and keeps those as datasets. It knows no format and no server.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

mod copied;
mod dataset;
pub mod db;
pub mod guard;
mod in_place;
pub mod limits;
pub mod load;
mod remotes;
mod store;

pub use dataset::{DatasetHandle, DatasetKind, Link, SYNTHETIC};
pub use in_place::{FileInPlace, allow_paths};
pub use load::{LiveOptions, LoadOptions, OnProgress, Progress};
pub use remotes::{LakeAccess, Remotes};
pub use store::{Entry, Pruned, RESULT_PREFIX, Store, write_through_duckdb};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
