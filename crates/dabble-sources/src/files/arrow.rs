//! Arrow's IPC formats, which Feather is one of. Batches are handed to DuckDB as Parquet, so that both get the same types.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_ipc::reader::{FileReader, StreamReader};
use dabble_core::{Error, Result, panics};
use dabble_store::load::{Job, Loader};
use duckdb::arrow::compute::{CastOptions, cast_with_options};
use duckdb::arrow::datatypes::{DataType, FieldRef, IntervalUnit, Schema, TimeUnit};
use duckdb::arrow::record_batch::{RecordBatch, RecordBatchReader};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::parquet::Parquet;
use super::part::FileTable;
use crate::unpack;

const FILE_MAGIC: &[u8] = b"ARROW1\0\0";
const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
/// A row group is held in memory until it is written.
const GROUP_BYTES: usize = 32 << 20;
/// DuckDB gives each row group to one core.
const GROUP_ROWS: usize = 122_880;

/// A stream has no magic number. It starts with a mark, and the length of its schema, which is padded to 8 bytes.
pub(crate) fn is_arrow(head: &[u8]) -> bool {
    head.starts_with(FILE_MAGIC)
        || matches!(head, [0xff, 0xff, 0xff, 0xff, low, _, _, 0, _, 0, 0, 0, ..] if low % 8 == 0)
}

pub(super) fn open(file: &Path, loader: &Loader<'_>) -> Result<FileTable<Parquet>> {
    let job = loader.job();
    let plain = unpack::decompressed(file, job)?;
    let is_stream = unpack::head(&plain, FILE_MAGIC.len() as u64)? != FILE_MAGIC;
    // Arrow trusts the lengths in a file.
    let copy = panics::caught(|| {
        let input = BufReader::new(File::open(&plain)?);
        let batches: Box<dyn RecordBatchReader> = if is_stream {
            Box::new(StreamReader::try_new(input, None).map_err(damaged)?)
        } else {
            Box::new(FileReader::try_new(input, None).map_err(damaged)?)
        };
        to_parquet(
            &batches.schema(),
            batches.map(|batch| batch.map_err(damaged)),
            file,
            job,
        )
    });
    let copy = copy.unwrap_or_else(|| Err(damaged("its parts do not fit together")))?;
    let mut table = super::parquet::open(&copy, loader)?;
    if is_stream && last_bytes(&plain)? != END_OF_STREAM {
        table
            .notes
            .push("the stream has no closing mark, so it may have been cut short".to_owned());
    }
    Ok(table)
}

/// Writes the batches to a temporary file. `from` is the name that progress shows.
pub(super) fn to_parquet(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    from: &Path,
    job: &Job<'_>,
) -> Result<PathBuf> {
    if schema.fields().is_empty() {
        return Err(Error::new("it has no columns"));
    }
    let fields = schema.fields().iter().map(|field| {
        writable(field).map_err(|error| error.at(format_args!("column {}", field.name())))
    });
    let written = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
    let pandas = schema.metadata().get("pandas");
    let properties = WriterProperties::builder()
        .set_compression(Compression::LZ4_RAW)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_key_value_metadata(
            pandas.map(|frame| vec![KeyValue::new("pandas".to_owned(), frame.clone())]),
        )
        .build();
    let (path, out) = job.temp_file()?;
    let mut writer =
        ArrowWriter::try_new(out, written.clone(), Some(properties)).map_err(unwritten)?;
    let label = from.file_name().unwrap_or_default().to_string_lossy();
    let exactly = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    for batch in batches {
        let batch = batch?;
        let pairs = batch.columns().iter().zip(written.fields());
        let columns =
            pairs.map(|(column, field)| cast_with_options(column, field.data_type(), &exactly));
        let converted = columns
            .collect::<Result<_, _>>()
            .and_then(|columns| RecordBatch::try_new(written.clone(), columns));
        writer
            .write(&converted.map_err(damaged)?)
            .map_err(unwritten)?;
        if writer.memory_size() > GROUP_BYTES {
            writer.flush().map_err(unwritten)?;
        }
        job.report(&label, 0, batch.get_array_memory_size() as u64)?;
    }
    writer.close().map_err(unwritten)?;
    Ok(path)
}

/// The field with a type that Parquet has too. It would store the others as bare numbers, or not at all.
fn writable(field: &FieldRef) -> Result<FieldRef> {
    let of_type =
        |data_type: &DataType| Arc::new(field.as_ref().clone().with_data_type(data_type.clone()));
    let data_type = match field.data_type() {
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Date32,
        DataType::Dictionary(_, values) => return writable(&of_type(values)),
        DataType::RunEndEncoded(_, values) => return writable(&of_type(values.data_type())),
        DataType::List(item) | DataType::ListView(item) => DataType::List(writable(item)?),
        DataType::LargeList(item) | DataType::LargeListView(item) => {
            DataType::LargeList(writable(item)?)
        }
        DataType::FixedSizeList(item, length) => DataType::FixedSizeList(writable(item)?, *length),
        DataType::Map(entries, is_sorted) => DataType::Map(writable(entries)?, *is_sorted),
        DataType::Struct(fields) if !fields.is_empty() => {
            DataType::Struct(fields.iter().map(writable).collect::<Result<_>>()?)
        }
        kind @ (DataType::Struct(_)
        | DataType::Union(..)
        | DataType::Interval(IntervalUnit::MonthDayNano)) => {
            return Err(
                Error::new(format!("dabble does not read Arrow's type {kind}"))
                    .hint("leave the column out, or convert it to text, before the export."),
            );
        }
        other => other.clone(),
    };
    Ok(of_type(&data_type))
}

fn last_bytes(path: &Path) -> Result<[u8; 8]> {
    let mut last = [0; 8];
    let mut file = File::open(path)?;
    file.seek(SeekFrom::End(-8))?;
    file.read_exact(&mut last)?;
    Ok(last)
}

fn unwritten(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast::<std::io::Error>()
            .map_or_else(damaged, |cause| (*cause).into()),
        other => damaged(other),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "the Arrow data is cut short or damaged, or of a type that dabble does not read ({cause})"
    ))
    .hint("copy it again, or export it as Parquet.")
}
