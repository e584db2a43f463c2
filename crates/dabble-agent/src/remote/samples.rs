//! The first rows of remote tables, and a sandbox in which they stand in for those tables. They last as long as the
//! conversation, and no answer is ever computed from them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use dabble_catalog::{Catalog, CatalogCache};
use dabble_core::{CancellationToken, Column, Result, Table, WorkDir, stop_if_cancelled};
use dabble_sandbox::Sandbox;
use dabble_store::Link;

use crate::Context;

pub(crate) const SAMPLE_ROWS: u64 = 10_000;
/// For all the samples that one call needs, and for any one of them.
const TIME: Duration = Duration::from_secs(10);
const TABLE_TIME: Duration = Duration::from_secs(5);
/// In one call.
const MOST_TABLES: usize = 30;

#[derive(Default)]
pub(crate) struct Samples(Mutex<Fetched>);

#[derive(Default)]
struct Fetched {
    folder: Option<WorkDir>,
    /// `None` for a table whose server gave no sample. It is not asked again.
    tables: BTreeMap<String, Option<Table>>,
}

/// The dataset, with samples in place of some remote tables.
pub(crate) struct Sampled {
    pub sandbox: Sandbox,
    cache: CatalogCache,
    pub samples: Vec<Table>,
    /// Whether a table that was wanted has none.
    pub has_gaps: bool,
    folder: PathBuf,
}

impl Sampled {
    /// Fetches what is missing, in the order given, until the time is up.
    pub fn of(context: &Context, tables: &[&Table], cancel: &CancellationToken) -> Result<Self> {
        let mut fetched = context
            .samples
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let work = fetched
            .folder
            .take()
            .map_or_else(|| context.home().store.work_dir(), Ok)?;
        let folder = fetched.folder.insert(work).path().to_owned();
        let ends = Instant::now() + TIME;
        let mut samples = Vec::new();
        for table in tables.iter().take(MOST_TABLES) {
            let left = ends.saturating_duration_since(Instant::now());
            let link = context.dataset().link(&table.name);
            let may_fetch = matches!(
                link,
                Some(Link::Remote {
                    is_unsampled: false,
                    ..
                })
            ) && !left.is_zero();
            if may_fetch && !fetched.tables.contains_key(&table.name) {
                let select =
                    super::select(context.dataset(), table, table.columns.iter(), SAMPLE_ROWS);
                let loaded = context.sandbox().fetch(
                    &table.name,
                    &table.name,
                    &select,
                    &folder,
                    left.min(TABLE_TIME),
                    cancel,
                );
                stop_if_cancelled(cancel)?;
                let sample = loaded.ok().and_then(|mut loaded| loaded.tables.pop());
                fetched.tables.insert(
                    table.name.clone(),
                    sample.map(|sample| described_as(table, sample)),
                );
            }
            samples.extend(fetched.tables.get(&table.name).cloned().flatten());
        }
        Ok(Self {
            sandbox: context.home().sandbox(
                context
                    .dataset()
                    .clone()
                    .with_samples(samples.clone(), SAMPLE_ROWS),
                &folder,
            )?,
            cache: CatalogCache::default(),
            has_gaps: samples.len() < tables.len(),
            samples,
            folder,
        })
    }

    pub fn catalog<'a>(&'a self, cancel: &'a CancellationToken) -> Catalog<'a> {
        Catalog::new(&self.sandbox, &self.cache, cancel)
    }

    pub fn is_partial(&self, table: &str) -> bool {
        self.sandbox.dataset().is_partial(table)
    }

    /// The one row of counts that a table's server gives for a query of ours, if it is quick.
    pub(super) fn counts(
        &self,
        context: &Context,
        on: &str,
        sql: &str,
        cancel: &CancellationToken,
    ) -> Option<Vec<u64>> {
        const NAME: &str = "dabble_counts";
        context
            .sandbox()
            .fetch(NAME, on, sql, &self.folder, TABLE_TIME, cancel)
            .ok()?;
        let rows = self
            .sandbox
            .query(&format!("FROM {NAME}"), Some(1), cancel)
            .ok()?;
        rows.rows
            .first()?
            .iter()
            .map(serde_json::Value::as_u64)
            .collect()
    }
}

/// The sample, with the keys and the descriptions of its table.
fn described_as(table: &Table, sample: Table) -> Table {
    let columns = table
        .columns
        .iter()
        .zip(sample.columns)
        .map(|(described, own)| Column {
            name: own.name,
            data_type: own.data_type,
            ..described.clone()
        });
    Table {
        rows: sample.rows,
        columns: columns.collect(),
        ..table.clone()
    }
}
