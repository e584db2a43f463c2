//! Sends a SELECT to the server that a dataset's remote tables are on, and keeps the result as a scratch table.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use dabble_core::text::{some_of, unknown};
use dabble_core::watchdog::supervise;
use dabble_core::{CancellationToken, Error, Result, Table, WorkDir};
use dabble_store::load::Loaded;
use dabble_store::{DatasetHandle, Link, LiveOptions, LoadOptions, Progress, load};

use crate::limits::{too_much_disk, too_slow};
use crate::protocol::RemoteTable;
use crate::{Sandbox, scratch};

impl Sandbox {
    /// `on` is the alias of a remote source, or the name of one of its tables. Returns the notes on conversions.
    pub fn save_remote(
        &self,
        name: &str,
        on: &str,
        sql: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>> {
        self.check_scratch_name(name)?;
        let loaded = self.fetch(
            name,
            on,
            sql,
            &self.setup.scratch,
            self.options.time,
            cancel,
        )?;
        Ok(loaded.notes.into_iter().map(|note| note.text).collect())
    }

    /// The same into another `folder` of scratch tables, under any name, and with a time limit of its own.
    pub fn fetch(
        &self,
        name: &str,
        on: &str,
        sql: &str,
        folder: &Path,
        time: Duration,
        cancel: &CancellationToken,
    ) -> Result<Loaded> {
        let address = self.address_of(on)?;
        let plan = self.remotes.query_plan(address, sql, name)?;

        let stop = cancel.child_token();
        let outgrown = Arc::new(AtomicBool::new(false));
        let cap = self.options.spill_bytes;
        let stopper = stop.clone();
        let flag = outgrown.clone();
        let watch_size = move |progress: Progress<'_>| {
            // A row of numbers alone reports no bytes.
            if progress.bytes.max(progress.rows * 8) > cap {
                flag.store(true, Relaxed);
                stopper.cancel();
            }
        };
        let live = LiveOptions {
            copy_bytes: u64::MAX,
            ..LiveOptions::default()
        };
        let options = LoadOptions {
            cancel: stop.clone(),
            on_progress: Some(Arc::new(watch_size)),
            live,
            ..LoadOptions::default()
        };
        let staged = WorkDir::create(self.work.path(), "saving-")?;
        let file = staged.path().join("table.duckdb");
        let build = || load::build(&plan, &options, &file, staged.path(), None);
        let loaded = match supervise(cancel, Some(time), || stop.cancel(), build) {
            (Ok(loaded), _) => loaded,
            (Err(_), true) => return Err(too_slow(time)),
            (Err(_), _) if outgrown.load(Relaxed) => return Err(too_much_disk(cap)),
            (Err(error), _) => return Err(error),
        };
        scratch::publish(&file, folder, name)?;
        Ok(loaded)
    }

    /// The first of `stem_1`, `stem_2` and so on that no table has.
    pub fn unused_name(&self, stem: &str) -> String {
        let scratch = scratch::names(&self.setup.scratch);
        (1..)
            .map(|n| format!("{stem}_{n}"))
            .find(|name| !scratch.contains(name) && !self.is_name_taken(name))
            .unwrap_or_default()
    }

    fn address_of(&self, on: &str) -> Result<&str> {
        let tables = self.dataset.remote_tables();
        let matching = |by_source: bool| {
            let named = tables.iter().filter(|table| {
                if by_source {
                    &table.source
                } else {
                    &table.name
                }
                .eq_ignore_ascii_case(on)
            });
            named
                .filter_map(|table| self.dataset.link(&table.name))
                .map(Link::address)
                .collect::<BTreeSet<_>>()
        };
        let addresses = Some(matching(true))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| matching(false));
        match Vec::from_iter(addresses).as_slice() {
            [address] => Ok(address),
            [] if tables.is_empty() => Err(Error::new("the dataset has no remote source")
                .hint("leave `on` out: its tables are queried here.")),
            [] => Err(unknown(
                "remote source",
                on,
                tables
                    .iter()
                    .map(|table| &*table.source)
                    .collect::<BTreeSet<_>>(),
            )),
            several => Err(Error::new(format!(
                "{on} stands for several servers: {}",
                some_of(several, 3)
            ))
            .hint("set `on` to the name of one of the remote tables.")),
        }
    }
}

pub(super) fn tables(dataset: &DatasetHandle) -> Vec<RemoteTable> {
    let remote = |table: &Table| match dataset.link(&table.name)? {
        Link::Remote { name, .. } => Some(RemoteTable {
            name: table.name.clone(),
            name_on_server: name.clone(),
            source: table.source.clone(),
        }),
        Link::Lake { .. } => None,
    };
    dataset.remote_tables().iter().filter_map(remote).collect()
}
