//! A span of time that several optional queries share.

use std::time::{Duration, Instant};

use dabble_core::{Result, stop_if_cancelled};
use dabble_sandbox::Rows;

use crate::Catalog;

#[derive(Clone, Copy)]
pub(crate) struct Budget<'a> {
    catalog: Catalog<'a>,
    ends: Instant,
}

impl<'a> Budget<'a> {
    pub fn new(catalog: Catalog<'a>, time: Duration) -> Self {
        Self {
            catalog,
            ends: Instant::now() + time,
        }
    }

    /// A part of this budget, so that one slow query leaves time for the others.
    pub fn at_most(self, time: Duration) -> Self {
        Self {
            ends: self.ends.min(Instant::now() + time),
            ..self
        }
    }

    pub fn half(self) -> Self {
        self.at_most(self.ends.saturating_duration_since(Instant::now()) / 2)
    }

    pub fn is_spent(&self) -> bool {
        Instant::now() >= self.ends || self.catalog.cancel.is_cancelled()
    }

    /// `None` if the query failed or the time ran out.
    pub fn rows(&self, sql: &str) -> Option<Rows> {
        if self.is_spent() {
            return None;
        }
        let left = self.ends.saturating_duration_since(Instant::now());
        self.catalog
            .sandbox
            .probe(sql, left, self.catalog.cancel)
            .ok()
    }

    /// The cells of a query's first row.
    pub fn row<const N: usize>(&self, sql: &str) -> Option<[serde_json::Value; N]> {
        self.rows(sql)?.rows.into_iter().next()?.try_into().ok()
    }

    /// Work that was cut short by the user must not pass for a result.
    pub fn finish(self) -> Result<()> {
        stop_if_cancelled(self.catalog.cancel)
    }
}
