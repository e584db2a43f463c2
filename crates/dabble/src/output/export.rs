//! Sends a query's rows to a file, which is replaced whole or not at all, or to a stream.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use dabble_agent::Home;
use dabble_core::files::extension;
use dabble_core::text::thousands;
use dabble_core::{At, CancellationToken, Error, ErrorKind, Result, WorkDir, stop_if_cancelled};
use dabble_sandbox::Sandbox;
use dabble_store::DatasetHandle;

use super::xlsx::Xlsx;
use super::{Format, TextWriter, table};

/// An aligned table is laid out in memory.
const TABLE_ROWS: u64 = 100_000;

pub struct Export<'a> {
    pub home: &'a Home,
    pub sandbox: &'a Sandbox,
    pub select: &'a str,
    pub format: Format,
    pub escape_formulas: bool,
    pub cancel: &'a CancellationToken,
}

pub struct Written {
    pub rows: u64,
    /// What the format could not hold as it was.
    pub notes: Vec<String>,
}

impl Format {
    pub fn of_file(path: &Path) -> Result<Self> {
        Ok(match extension(path).as_str() {
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::Jsonl,
            "md" | "markdown" => Self::Markdown,
            "parquet" => Self::Parquet,
            "xlsx" => Self::Xlsx,
            _ => {
                return Err(Error::of(
                    ErrorKind::Usage,
                    format!("the name {} does not tell the format", path.display()),
                )
                .hint("end it in .csv, .tsv, .json, .jsonl, .md, .parquet or .xlsx."));
            }
        })
    }
}

/// Refuses a file that could not be written, before the work of computing its rows.
pub fn check_destination(home: &Home, dataset: &DatasetHandle, out: &Path) -> Result<()> {
    if is_stream(out) {
        Ok(())
    } else {
        prepare(home, dataset, out).map(drop)
    }
}

/// Renaming over a pipe or a device would replace it, rather than write to it.
fn is_stream(out: &Path) -> bool {
    let is_ours = ["/dev/stdout", "/dev/stderr", "/dev/fd"]
        .iter()
        .any(|stream| out.starts_with(stream));
    is_ours
        || out
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Returns the file to replace, and a folder beside it to write in.
fn prepare(home: &Home, dataset: &DatasetHandle, out: &Path) -> Result<(PathBuf, WorkDir)> {
    home.sources.check_not_a_source(dataset, out)?;
    let target = replaceable(out).writing(out)?;
    let beside =
        WorkDir::create(target.parent().unwrap_or(&target), ".dabble-out-").writing(out)?;
    Ok((target, beside))
}

/// Replaces `out` in one step, once `write` has made the new file. That gets its path, and a folder for its own use.
pub fn replace_file<T>(
    home: &Home,
    dataset: &DatasetHandle,
    out: &Path,
    cancel: &CancellationToken,
    write: impl FnOnce(&Path, &Path) -> Result<T>,
) -> Result<T> {
    let (target, beside) = prepare(home, dataset, out)?;
    let staged = beside.path().join("staged");
    let written = write(&staged, beside.path()).map_err(|error| match error.kind {
        ErrorKind::DiskFull => Error::new("the disk is full")
            .hint("free some space, there or in DABBLE_HOME.")
            .writing(out),
        _ => error,
    })?;
    stop_if_cancelled(cancel)?;
    let publish = || {
        File::open(&staged)?.sync_data()?;
        target.metadata().map_or(Ok(()), |old| {
            fs::set_permissions(&staged, old.permissions())
        })?;
        fs::rename(&staged, &target)
    };
    publish().writing(out).map(|()| written)
}

impl<'a> Export<'a> {
    pub fn new(
        home: &'a Home,
        sandbox: &'a Sandbox,
        select: &'a str,
        format: Format,
        cancel: &'a CancellationToken,
    ) -> Self {
        Self {
            home,
            sandbox,
            select,
            format,
            escape_formulas: false,
            cancel,
        }
    }

    pub fn write_file(&self, out: &Path) -> Result<Written> {
        if is_stream(out) {
            let stream = File::options().append(true).open(out).writing(out)?;
            return self.write_stream(&stream, stream.is_terminal());
        }
        replace_file(
            self.home,
            self.sandbox.dataset(),
            out,
            self.cancel,
            |file, folder| self.stage(file, folder),
        )
    }

    pub fn write_stream(&self, mut out: impl Write, is_terminal: bool) -> Result<Written> {
        if !matches!(self.format, Format::Parquet | Format::Xlsx) {
            return self.write_text(out, is_terminal);
        }
        if is_terminal {
            return Err(Error::of(
                ErrorKind::Usage,
                "Parquet and xlsx are binary, and not for a terminal",
            )
            .hint("name a file with --out."));
        }
        let work = self.home.store.work_dir()?;
        let staged = work.path().join("staged");
        let written = self.stage(&staged, work.path())?;
        io::copy(&mut File::open(&staged)?, &mut out)?;
        out.flush()?;
        Ok(written)
    }

    /// Writes a new file in `folder`, which is ours.
    fn stage(&self, file: &Path, folder: &Path) -> Result<Written> {
        match self.format {
            Format::Parquet => {
                let (rows, notes) = self
                    .sandbox
                    .export_parquet(self.select, file, self.cancel)?;
                Ok(Written { rows, notes })
            }
            Format::Xlsx => {
                let mut workbook = Xlsx::new(folder)?;
                let rows = self
                    .sandbox
                    .stream(self.select, None, self.cancel, &mut workbook)?;
                let mut out = BufWriter::new(File::create(file)?);
                let notes = workbook.finish(&mut out)?;
                out.flush()?;
                Ok(Written { rows, notes })
            }
            _ => self.write_text(File::create(file)?, false),
        }
    }

    fn write_text(&self, out: impl Write, is_terminal: bool) -> Result<Written> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let rows = if self.format == Format::Table {
            let result = self
                .sandbox
                .query(self.select, Some(TABLE_ROWS), self.cancel)?;
            if result.is_cut() {
                let message = format!(
                    "an aligned table holds at most {} rows",
                    thousands(TABLE_ROWS)
                );
                return Err(Error::of(ErrorKind::Limit, message).hint("choose another --format."));
            }
            writeln!(out, "{}", table::render(&result, usize::MAX, None, ""))?;
            result.total
        } else {
            let mut writer = TextWriter::new(&mut out, self.format, is_terminal)
                .escape_formulas(self.escape_formulas);
            let rows = self
                .sandbox
                .stream(self.select, None, self.cancel, &mut writer)?;
            writer.finish()?;
            rows
        };
        out.flush()?;
        Ok(Written {
            rows,
            notes: Vec::new(),
        })
    }
}

/// The whole path of the file to make or replace: behind any link, and in a folder that exists.
fn replaceable(out: &Path) -> Result<PathBuf> {
    if out.is_dir() || out.to_string_lossy().ends_with('/') {
        return Err(Error::new("it is a folder").hint("name a file."));
    }
    let target = out.canonicalize().or_else(|_| std::path::absolute(out))?;
    if target
        .metadata()
        .is_ok_and(|old| old.permissions().readonly())
    {
        return Err(Error::new("it is read-only").hint("name another file."));
    }
    match target.parent() {
        Some(folder) if folder.is_dir() => Ok(target),
        _ => {
            Err(Error::new("its folder does not exist").hint("make the folder, or check the path."))
        }
    }
}
