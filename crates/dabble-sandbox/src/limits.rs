//! What is said of a query that ran into a limit.

use std::time::Duration;

use dabble_core::text::bytes;
use dabble_core::{Error, ErrorKind};

pub(super) fn too_slow(limit: Duration) -> Error {
    Error::of(ErrorKind::Limit, format!("the query ran past the time limit of {} s, and was stopped", limit.as_secs_f64()))
        .hint("filter or aggregate sooner, and check that every join has its condition. The limit is `query_seconds` under [limits] in config.toml.")
}

pub(super) fn too_large(limit: u64) -> Error {
    Error::of(
        ErrorKind::Limit,
        format!("the query needed more than the memory limit of {}, and was stopped", bytes(limit)),
    )
    .hint("select fewer rows or smaller values. The limit is `memory_mb` under [limits] in config.toml.")
}

pub(super) fn too_much_disk(cap: u64) -> Error {
    Error::of(
        ErrorKind::Limit,
        format!(
            "the query needed more than {} of disk, and was stopped",
            bytes(cap)
        ),
    )
    .hint("filter or aggregate sooner. The limit is `spill_mb` under [limits] in config.toml.")
}
