//! The way to a result's rows after its query has run.

use std::sync::Arc;

use dabble_core::text::mentions;
use dabble_core::{Error, Result};

use crate::Sandbox;
use crate::scratch::{self, Edition};

/// A query on the dataset that it ran on, which a later switch does not change.
#[derive(Clone)]
pub struct RowSource {
    sandbox: Arc<Sandbox>,
    sql: String,
    scratch: Vec<(String, Option<Edition>)>,
}

impl RowSource {
    pub fn new(sandbox: Arc<Sandbox>, sql: String) -> Self {
        let folder = &sandbox.setup.scratch;
        let named = scratch::names(folder).into_iter().filter(|name| mentions(&sql, name));
        let scratch = named.map(|name| (name.clone(), scratch::edition(folder, &name))).collect();
        Self { sandbox, sql, scratch }
    }

    pub fn sandbox(&self) -> &Arc<Sandbox> {
        &self.sandbox
    }

    /// Fails once a scratch table that the query reads has been replaced, as it would then give other rows.
    pub fn sql(&self) -> Result<&str> {
        let folder = &self.sandbox.setup.scratch;
        match self.scratch.iter().find(|(name, edition)| scratch::edition(folder, name) != *edition) {
            Some((name, _)) => Err(Error::new(format!("the scratch table {name} has been replaced since this result"))
                .hint("ask the question again.")),
            None => Ok(&self.sql),
        }
    }
}
