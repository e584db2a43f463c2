//! Decimals of more than 38 digits, such as BigQuery's BIGNUMERIC, which DuckDB would round to a DOUBLE. They are read
//! here, and joined to the other columns by their place.

use std::fs::File;
use std::io::Write;

use dabble_core::sql::{ident, path_literal};
use dabble_core::value::Decimal;
use dabble_core::{Error, Result};
use dabble_store::load::{ColumnType, Job};
use duckdb::arrow::datatypes::i256;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::{Corrections, unreadable};

const BATCH_ROWS: usize = 8192;

/// `columns` are the names and types that DuckDB reads.
pub(super) fn correct(
    reader: &SerializedFileReader<File>,
    columns: &[(String, String)],
    corrections: &mut Corrections,
    notes: &mut Vec<String>,
    job: &Job<'_>,
) -> Result<()> {
    let schema = reader.metadata().file_metadata().schema_descr();
    for (index, column) in schema.columns().iter().enumerate() {
        if column.type_precision() <= Decimal::DIGITS.into() {
            continue;
        }
        let name = column.name();
        let is_plain = column.path().parts().len() == 1 && column.max_rep_level() == 0;
        if !is_plain || !columns.iter().any(|(own, _)| own == name) {
            notes.push(format!(
                "the decimals in {} are rounded to about 16 digits",
                column.path().string()
            ));
            continue;
        }

        let (path, mut out) = job.temp_file()?;
        let mut digits = Digits::default();
        let mut take = |bytes: Option<&[u8]>| {
            let text = bytes
                .map(|bytes| spell(bytes, column.type_scale()))
                .transpose()?;
            digits.add(text.as_deref().unwrap_or_default());
            // The first field keeps a NULL from being an empty line.
            Ok(writeln!(out, "0,{}", text.unwrap_or_default())?)
        };
        for group in 0..reader.num_row_groups() {
            match reader
                .get_row_group(group)
                .and_then(|group| group.get_column_reader(index))
                .map_err(unreadable)?
            {
                ColumnReader::FixedLenByteArrayColumnReader(values) => {
                    each_value(values, job, &mut take)?
                }
                ColumnReader::ByteArrayColumnReader(values) => each_value(values, job, &mut take)?,
                _ => return Err(unreadable("a long decimal is not stored as bytes")),
            }
        }
        out.flush()?;

        let data_type = digits.data_type();
        if data_type == ColumnType::Text {
            notes.push(format!(
                "column {name} is text: no numeric type holds all of its numbers exactly"
            ));
        }
        corrections.joins += &format!(
            " POSITIONAL JOIN read_csv({}, columns = {{place: 'INTEGER', value: '{data_type}'}}, header = false, \
             auto_detect = false, hive_partitioning = false) exact{index}",
            path_literal(&path)
        );
        corrections
            .replaced
            .push(format!("exact{index}.value AS {}", ident(name)));
    }
    Ok(())
}

fn each_value<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    job: &Job<'_>,
    take: &mut impl FnMut(Option<&[u8]>) -> Result<()>,
) -> Result<()> {
    loop {
        let mut levels = Vec::new();
        let mut values = Vec::new();
        let (rows, ..) = reader
            .read_records(BATCH_ROWS, Some(&mut levels), None, &mut values)
            .map_err(unreadable)?;
        if rows == 0 {
            return Ok(());
        }
        let mut values = values.iter();
        for row in 0..rows {
            // A column that cannot be NULL has no levels.
            let value = if levels.get(row) == Some(&0) {
                None
            } else {
                values.next()
            };
            take(value.map(AsBytes::as_bytes))?;
        }
        job.report("", 0, 0)?;
    }
}

/// From a big-endian integer, without zeros at the end of its fraction.
fn spell(bytes: &[u8], scale: i32) -> Result<String> {
    let is_negative = bytes.first().is_some_and(|byte| *byte >= 0x80);
    let mut padded = [if is_negative { 0xff } else { 0 }; 32];
    let start = padded.len().checked_sub(bytes.len());
    let (Some(start), Ok(scale @ ..=77)) = (start, usize::try_from(scale)) else {
        return Err(
            Error::new("it has decimals of more than 76 digits").hint("export them as text.")
        );
    };
    padded[start..].copy_from_slice(bytes);
    let number = i256::from_be_bytes(padded).to_string();
    let digits = format!("{:0>1$}", number.trim_start_matches('-'), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let sign = if is_negative { "-" } else { "" };
    let number = format!("{sign}{whole}.{}", fraction.trim_end_matches('0'));
    Ok(number.trim_end_matches('.').to_owned())
}

/// The most that the values have had, before the point and after it.
#[derive(Default)]
struct Digits {
    whole: usize,
    scale: usize,
}

impl Digits {
    fn add(&mut self, number: &str) {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        self.whole = self.whole.max(whole.trim_start_matches(['-', '0']).len());
        self.scale = self.scale.max(fraction.len());
    }

    /// With room for sums, but not the widest type, which could not hold the longer fractions of another file.
    fn data_type(&self) -> ColumnType {
        const USUAL_WHOLE: usize = 18;
        let most = usize::from(Decimal::DIGITS);
        if self.whole + self.scale > most {
            return ColumnType::Text;
        }
        ColumnType::Decimal {
            width: (self.whole.max(USUAL_WHOLE) + self.scale).min(most) as u8,
            scale: self.scale as u8,
        }
    }
}
