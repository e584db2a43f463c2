//! Sources, the store and the query sandbox. Internal to dabble: the `dabble` crate is the only stable API.

mod dataset;
mod db;
mod error;
mod limits;
mod live;
mod load;
pub mod sandbox;
mod source;
pub mod sql;
mod store;
pub mod text;
mod value;
pub mod watchdog;

pub use dataset::{Column, DatasetHandle, DatasetKind, ForeignKey, Link, Note, Table};
pub use error::{At, Error, ErrorKind, Result};
pub use live::{Connections, LiveOptions, Permits, hide_secrets};
pub use load::{LoadOptions, OnProgress, Progress};
pub use source::Source;
pub use store::{
    Entry, Pruned, Store, WorkDir, check_name, create_private, read_versioned, write_atomically, write_json,
};
pub use tokio_util::sync::CancellationToken;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
