//! Delta tables on this machine. `delta_kernel` replays the log, and gives the rows that a version holds.

mod confined;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dabble_core::text::{percent_decoded, shorten};
use dabble_core::{Error, Result, panics};
use dabble_store::load::Loader;
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::engine::arrow_data::EngineDataArrowExt;
use delta_kernel::scan::Scan;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::{Engine, KernelError, KernelResult, Snapshot};
use duckdb::arrow::datatypes::Schema;
use reqwest::Url;

use super::parquet::Parquet;
use super::part::FileTable;
use super::{arrow, parquet};
use crate::tree::names;

/// One version of a table.
struct Table {
    root: Url,
    engine: Arc<dyn Engine>,
    scan: Scan,
}

/// `version` is `None` for the latest.
pub(super) fn open(
    folder: &Path,
    version: Option<u64>,
    loader: &Loader<'_>,
) -> Result<FileTable<Parquet>> {
    let table = Table::open(folder, version)?;
    let explain = |error| explain(error, &table.root);
    let schema: Schema = (&**table.scan.logical_schema())
        .try_into_arrow()
        .map_err(damaged)?;
    let copy = panics::caught(|| {
        let batches = table.scan.execute(table.engine.clone()).map_err(explain)?;
        let batches = batches.map(|data| data.try_into_record_batch().map_err(explain));
        arrow::to_parquet(&schema, batches, folder, loader.job())
    });
    let copy = copy.unwrap_or_else(|| Err(damaged("its files do not fit its log")))?;
    let mut copied = parquet::open(&copy, loader)?;
    let version = table.scan.snapshot().version();
    copied
        .notes
        .push(format!("it is version {version} of a Delta table"));
    Ok(copied)
}

/// The Parquet files that a version reads, below the table's folder. Only its log need be there.
pub(crate) fn data_files(folder: &Path, version: Option<u64>) -> Result<Vec<PathBuf>> {
    let table = Table::open(folder, version)?;
    let list = || -> KernelResult<_> {
        let add = |paths: &mut Vec<String>, file: ScanFile| paths.push(file.path);
        let mut batches = table.scan.scan_metadata(&*table.engine)?;
        batches.try_fold(Vec::new(), |paths, batch| {
            batch?.visit_scan_files(paths, add)
        })
    };
    let paths = list().map_err(|error| explain(error, &table.root))?;
    Ok(paths
        .iter()
        .map(|path| percent_decoded(path).into())
        .collect())
}

impl Table {
    fn open(folder: &Path, version: Option<u64>) -> Result<Self> {
        check_log(folder, version)?;
        let root = Url::from_directory_path(folder.canonicalize()?)
            .map_err(|()| damaged("its path is no URL"))?;
        let engine = confined::engine(&root);
        let builder = Snapshot::builder_for(&root);
        let builder = version
            .into_iter()
            .fold(builder, |builder, version| builder.at_version(version));
        let scan = builder
            .build(&*engine)
            .and_then(|snapshot| snapshot.scan_builder().build());
        let scan = scan.map_err(|error| explain(error, &root))?;
        Ok(Self { root, engine, scan })
    }
}

/// The kernel takes an empty commit for one that changed nothing, and a version that has expired for damage.
fn check_log(folder: &Path, wanted: Option<u64>) -> Result<()> {
    let mut versions = BTreeSet::new();
    for entry in folder
        .join(names::DELTA_LOG)
        .read_dir()
        .into_iter()
        .flatten()
    {
        let entry = entry?;
        let name = PathBuf::from(entry.file_name());
        let Some(version) = names::delta_version(&name) else {
            continue;
        };
        if names::extension(&name) == "json"
            && entry.metadata()?.len() == 0
            && wanted.is_none_or(|wanted| wanted >= version)
        {
            return Err(damaged(format_args!(
                "the commit of version {version} is empty"
            )));
        }
        versions.insert(version);
    }
    let lacks =
        |wanted, hint| Err(Error::new(format!("its log has no version {wanted}")).hint(hint));
    match (wanted, versions.first(), versions.last()) {
        (Some(wanted), Some(oldest), _) if wanted < *oldest => {
            lacks(wanted, format!("the oldest is {oldest}."))
        }
        (Some(wanted), _, Some(latest)) if wanted > *latest => {
            lacks(wanted, format!("the latest is {latest}."))
        }
        _ => Ok(()),
    }
}

fn explain(error: KernelError, root: &Url) -> Error {
    let relative = |text: &str| {
        text.replace(root.as_str(), "")
            .replace(root.path(), "")
            .replace(&root.path()[1..], "")
    };
    match error {
        KernelError::Backtraced { source, .. } => explain(*source, root),
        KernelError::Unsupported(what) => {
            Error::new(format!("the Delta table needs what dabble lacks: {}", relative(&what)))
                .hint("query it through Trino, or write a copy of it as Parquet.")
        }
        KernelError::MissingVersion(version) => Error::new(format!("its log does not have version {version}"))
            .hint("name a version that it keeps; if you named none, copy the whole of `_delta_log` again."),
        KernelError::FileNotFound(file) => {
            Error::new(format!("its log names a file that is missing: {}", percent_decoded(&relative(&file))))
                .hint("VACUUM removes the files of old versions; for the latest, copy the whole table again.")
        }
        other => damaged(shorten(&relative(&other.to_string()), 300)),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "the Delta table is incomplete or damaged ({cause})"
    ))
    .hint("copy its folder again, with all of `_delta_log`.")
}
