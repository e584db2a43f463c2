//! A fingerprint of all the rows of a result, taken as they pass, by which a later run can tell whether they changed.

use dabble_core::Result;
use duckdb::arrow::array::{Array, AsArray, StructArray};
use duckdb::arrow::datatypes::{DataType, Float32Type, Float64Type};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use crate::values;

/// Of a double's 52 bits of fraction, which leaves about nine digits. A sum's last bits vary with the threads' pace.
const NOISY_BITS: u32 = 22;

/// Run records keep these, so what is hashed must never change. In hexadecimal, since not every reader of JSON keeps
/// 64 bits.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    /// Of the rows, whatever their order.
    pub exact: String,
    /// The same, with floating-point numbers rounded.
    pub rounded: String,
    /// Of the rounded rows in their order.
    pub ordered: String,
}

#[derive(Default)]
pub(super) struct Digester {
    exact: u64,
    rounded: u64,
    ordered: u64,
}

impl Digester {
    pub fn add(&mut self, chunk: &StructArray) -> Result<()> {
        let (floats, others): (Vec<_>, Vec<_>) = chunk
            .columns()
            .iter()
            .partition(|column| column.data_type().is_floating());
        let mut exact = vec![0; chunk.len()];
        others
            .into_iter()
            .try_for_each(|column| mix_column(&mut exact, column))?;
        let mut rounded = exact.clone();
        for column in floats {
            mix_each(
                &mut exact,
                column,
                |row| Ok(bits(column, row).to_le_bytes()),
            )?;
            let round = |bits: u64| bits.wrapping_add(1 << (NOISY_BITS - 1)) >> NOISY_BITS;
            mix_each(&mut rounded, column, |row| {
                Ok(round(bits(column, row)).to_le_bytes())
            })?;
        }
        for (exact, rounded) in exact.into_iter().zip(rounded) {
            self.exact = self.exact.wrapping_add(exact);
            self.rounded = self.rounded.wrapping_add(rounded);
            self.ordered = XxHash64::oneshot(self.ordered, &rounded.to_le_bytes());
        }
        Ok(())
    }

    pub fn finish(self) -> Digest {
        let [exact, rounded, ordered] =
            [self.exact, self.rounded, self.ordered].map(|hash| format!("{hash:016x}"));
        Digest {
            exact,
            rounded,
            ordered,
        }
    }
}

fn mix_column(hashes: &mut [u64], column: &dyn Array) -> Result<()> {
    if let Some(text) = column.as_string_opt::<i32>() {
        mix_each(hashes, column, |row| Ok(text.value(row)))
    } else if let Some(width) = column.data_type().primitive_width() {
        let data = column.to_data();
        let bytes = &data.buffers()[0].as_slice()[data.offset() * width..];
        mix_each(hashes, column, |row| Ok(&bytes[row * width..][..width]))
    } else {
        mix_each(hashes, column, |row| {
            Ok(values::cell(column, row)?.to_string())
        })
    }
}

/// Each cell's hash is seeded with that of the cells to its left.
fn mix_each<B: AsRef<[u8]>>(
    hashes: &mut [u64],
    column: &dyn Array,
    bytes: impl Fn(usize) -> Result<B>,
) -> Result<()> {
    let nulls = column.nulls();
    for (row, hash) in hashes.iter_mut().enumerate() {
        *hash = if nulls.is_some_and(|nulls| nulls.is_null(row)) {
            XxHash64::oneshot(!*hash, &[])
        } else {
            XxHash64::oneshot(*hash, bytes(row)?.as_ref())
        };
    }
    Ok(())
}

/// The same for both zeros, and for every NaN.
fn bits(column: &dyn Array, row: usize) -> u64 {
    let number = match column.data_type() {
        DataType::Float32 => column.as_primitive::<Float32Type>().value(row).into(),
        _ => column.as_primitive::<Float64Type>().value(row),
    };
    if number.is_nan() {
        u64::MAX >> 1
    } else {
        (number + 0.0).to_bits()
    }
}
