//! Loads a CSV file through DuckDB's reader with auto-detection off, and checks what it read.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use dabble_core::sql::{ident, literal};
use dabble_core::{ErrorKind, Result};
use dabble_store::load::{ColumnType, Job, Loader, TablePath};

use super::records::Dialect;
use crate::files::symlink::symlink_for_duckdb;
use crate::files::values::ColumnParser;

/// DuckDB's own default.
const ROW_BYTES: usize = 2_000_000;

pub(super) struct CsvScan<'a> {
    pub path: &'a Path,
    pub dialect: Dialect,
    pub has_header: bool,
    pub longest_row: usize,
    pub columns: Vec<(&'a str, &'a ColumnParser)>,
}

impl CsvScan<'_> {
    /// Loads a file that was surveyed whole. Says whether DuckDB found the same number of rows.
    pub fn load_surveyed(
        &self,
        loader: &mut Loader<'_>,
        table: &TablePath,
        rows: u64,
    ) -> Result<bool> {
        let values = self
            .columns
            .iter()
            .enumerate()
            .map(|(index, (_, reading))| cast(&format!("c{index}"), reading));
        let select = self.select(values, loader.job())?;
        if loader.add_query(table.clone(), &select, None)?.rows == rows {
            return Ok(true);
        }
        loader.drop_newest().map(|()| false)
    }

    /// Loads a file of which only the start was surveyed, having DuckDB check that each value is of the same
    /// sort. Says whether all were, and whether every row and field arrived.
    pub fn load_sampled(
        &self,
        loader: &mut Loader<'_>,
        table: &TablePath,
        header: &[String],
    ) -> Result<bool> {
        let job = loader.job();
        let fields = || (0..self.columns.len()).map(|index| format!("c{index}"));
        let mut is_data = format!(
            "coalesce({}) IS NOT NULL",
            fields().collect::<Vec<_>>().join(", ")
        );
        if let [_, second, ..] = header {
            is_data += &format!(" AND c1 IS DISTINCT FROM {}", literal(second));
        }
        let values =
            fields()
                .zip(&self.columns)
                .enumerate()
                .map(|(index, (field, (_, reading)))| {
                    let row = if index == 0 { is_data.as_str() } else { "true" };
                    let fits = format!(
                        "({field} IS NULL OR {}) AND {row}",
                        matches_sample_sql(&field, reading, self.dialect)
                    );
                    format!(
                        "CASE WHEN {fits} THEN {} ELSE error('unlike the sample') END",
                        cast(&field, reading)
                    )
                });
        let select = self.select(values, job)?;
        let (loaded, counted) = std::thread::scope(|scope| {
            let counter = scope.spawn(|| self.count_separators(job));
            let loaded = loader
                .add_query(table.clone(), &select, None)
                .map(|staged| staged.rows);
            (
                loaded,
                counter
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        let rows = loaded? + u64::from(self.has_header);
        if counted? == rows * (self.columns.len() as u64 - 1) {
            return Ok(true);
        }
        loader.drop_newest().map(|()| false)
    }

    fn select(&self, values: impl Iterator<Item = String>, job: &Job<'_>) -> Result<String> {
        let named: Vec<_> = values
            .zip(&self.columns)
            .map(|(value, (name, _))| format!("{value} AS {}", ident(name)))
            .collect();
        let fields: Vec<_> = (0..self.columns.len())
            .map(|index| format!("c{index}: 'VARCHAR'"))
            .collect();
        let character =
            |byte: Option<u8>| literal(&byte.map(char::from).map(String::from).unwrap_or_default());
        // Buffers are allocated whole, so a small file gets a small one.
        let size = usize::try_from(self.path.metadata()?.len()).unwrap_or(usize::MAX);
        let row_bytes = self.longest_row.max(ROW_BYTES).min(size) + 1024;
        Ok(format!(
            "SELECT {} FROM read_csv({}, columns = {{{}}}, header = {}, delim = {}, quote = {quote}, escape = {quote}, \
             auto_detect = false, strict_mode = true, compression = 'none', hive_partitioning = false, \
             max_line_size = {row_bytes}, buffer_size = {})",
            named.join(", "),
            symlink_for_duckdb(self.path, &job.temp_path())?,
            fields.join(", "),
            self.has_header,
            character(Some(self.dialect.separator)),
            row_bytes + (3 * row_bytes).min(4 * ROW_BYTES),
            quote = character(self.dialect.quote),
        ))
    }

    /// The separators outside quotes. DuckDB passes over surplus fields that are empty; this count does not.
    fn count_separators(&self, job: &Job<'_>) -> Result<u64> {
        let mut file = File::open(self.path)?;
        let mut chunk = vec![0; 1 << 18];
        let mut marks = 0;
        let mut inside = false;
        loop {
            let length = file.read(&mut chunk)?;
            if length == 0 {
                return Ok(marks);
            }
            let mut rest = &chunk[..length];
            while !rest.is_empty() {
                let quote = self
                    .dialect
                    .quote
                    .and_then(|quote| memchr::memchr(quote, rest));
                if !inside {
                    marks += memchr::memchr_iter(
                        self.dialect.separator,
                        &rest[..quote.unwrap_or(rest.len())],
                    )
                    .count() as u64;
                }
                inside ^= quote.is_some();
                rest = &rest[quote.map_or(rest.len(), |at| at + 1)..];
            }
            job.report("", 0, length as u64)?;
        }
    }
}

/// Turns DuckDB's refusal of a file into `false`, so that a more careful reading can follow.
pub(super) fn false_on_sql_error(loaded: Result<bool>) -> Result<bool> {
    loaded.or_else(|error| {
        if error.kind == ErrorKind::Sql {
            Ok(false)
        } else {
            Err(error)
        }
    })
}

fn is_missing(field: &str, reading: &ColumnParser) -> Option<String> {
    let words: Vec<_> = reading.missing.iter().map(|word| literal(word)).collect();
    (!words.is_empty()).then(|| format!("{field} IN ({})", words.join(", ")))
}

fn cast(field: &str, reading: &ColumnParser) -> String {
    let cast = format!("CAST({field} AS {})", reading.data_type);
    is_missing(field, reading).map_or(cast.clone(), |missing| {
        format!("CASE WHEN {missing} THEN NULL ELSE {cast} END")
    })
}

/// SQL that is true only for text that a survey would read as `cast` does, and that would leave the type as it is.
fn matches_sample_sql(field: &str, reading: &ColumnParser, dialect: Dialect) -> String {
    const DAY_AND_TIME: &str = r"[1-9]\d{3}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6})?";
    let matches = |pattern: &str| format!("regexp_full_match({field}, '{pattern}')");
    let round_trips = format!(
        "CAST(TRY_CAST({field} AS {}) AS VARCHAR) = {field}",
        reading.data_type
    );
    let fits = match reading.data_type {
        ColumnType::Text if !reading.settled => "false".to_owned(),
        ColumnType::Text if !dialect.trim => "true".to_owned(),
        ColumnType::Text => format!("NOT (prefix({field}, ' ') OR suffix({field}, ' '))"),
        ColumnType::BigInt => round_trips,
        ColumnType::Double if reading.may_hold_codes => {
            format!("{round_trips} OR {}", matches(r"0|[1-9]\d{0,14}"))
        }
        ColumnType::Double => format!(
            "CASE WHEN strlen({field}) <= 15 AND {} THEN true ELSE {round_trips} AND NOT contains({field}, 'n') END",
            matches(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d\d?)?"),
        ),
        ColumnType::Decimal { width, scale } if scale < width => {
            let fraction = if scale == 0 {
                String::new()
            } else {
                format!(r"(\.\d{{1,{scale}}})?")
            };
            matches(&format!(
                r"-?(0|[1-9]\d{{0,{}}}){fraction}",
                width - scale - 1
            ))
        }
        ColumnType::Boolean => {
            format!("{field} IN ('true', 'false', 'True', 'False', 'TRUE', 'FALSE')")
        }
        ColumnType::Date => format!("strlen({field}) = 10 AND {round_trips}"),
        ColumnType::Timestamp => matches(DAY_AND_TIME),
        ColumnType::TimestampTz => {
            matches(&format!(r"{DAY_AND_TIME}(Z|[-+](0\d|1[0-5])(:[0-5]\d)?)"))
        }
        ColumnType::Time => matches(r"\d\d:\d\d:\d\d(\.\d{1,6})?"),
        _ => "false".to_owned(),
    };
    is_missing(field, reading).map_or(fits.clone(), |missing| format!("{missing} OR {fits}"))
}
