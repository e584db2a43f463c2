//! The table function through which DuckDB pulls a reader's rows, in their order.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::c_char;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use dabble_core::value::calendar::{DAY_MICROS, INFINITE_DATE, INFINITE_TIMESTAMP};
use dabble_core::value::{Decimal, Scalar};
use duckdb::core::{DataChunkHandle, FlatVector, Inserter, LogicalTypeHandle, LogicalTypeId};
use duckdb::vtab::{BindInfo, InitInfo, TableFunctionInfo, VTab};
use duckdb::{Connection, ffi};

use super::batch::{Batch, Slot, Spares};
use super::columns::Schema;
use super::lock;
use super::queue::Queue;
use crate::load::ColumnType;

const FUNCTION: &str = "dabble_feed";

/// SQL can pass a table function a number but no channel, so feeds wait here under their number.
static FEEDS: Mutex<BTreeMap<i64, Arc<Feed>>> = Mutex::new(BTreeMap::new());

struct Feed {
    types: Schema,
    batches: Mutex<Option<Queue<Batch>>>,
    /// The batch that the last chunk's strings point into.
    lent: Mutex<Option<Batch>>,
    spares: Spares,
}

pub fn register(db: &Connection) -> duckdb::Result<()> {
    db.register_table_function::<Feed>(FUNCTION)
}

/// Keeps a feed open to SQL while it lives.
pub(super) struct FeedRegistration(i64);

impl FeedRegistration {
    /// The names in `types` must be distinct.
    pub fn new(types: Schema, batches: Queue<Batch>, spares: Spares) -> Self {
        static NEXT: AtomicI64 = AtomicI64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        lock(&FEEDS).insert(
            number,
            Arc::new(Feed {
                types,
                batches: Mutex::new(Some(batches)),
                lent: Mutex::new(None),
                spares,
            }),
        );
        Self(number)
    }

    /// The table expression that reads the feed.
    pub fn sql(&self) -> String {
        format!("{FUNCTION}({})", self.0)
    }
}

impl Drop for FeedRegistration {
    fn drop(&mut self) {
        // DuckDB may hold on to the feed after a failure, so the channel is closed here to unblock the reader.
        if let Some(feed) = lock(&FEEDS).remove(&self.0) {
            lock(&feed.batches).take();
        }
    }
}

impl VTab for Feed {
    type InitData = ();
    type BindData = Arc<Feed>;

    fn parameters() -> Option<Vec<LogicalTypeHandle>> {
        Some(vec![LogicalTypeId::Bigint.into()])
    }

    fn bind(bind: &BindInfo) -> Result<Arc<Feed>, Box<dyn Error>> {
        let feed = lock(&FEEDS)
            .get(&bind.get_parameter(0).to_int64())
            .cloned()
            .ok_or("no such feed")?;
        for (name, column_type) in &feed.types {
            bind.add_result_column(name, logical(column_type));
        }
        Ok(feed)
    }

    fn init(init: &InitInfo) -> Result<(), Box<dyn Error>> {
        init.set_max_threads(1);
        Ok(())
    }

    fn func(
        info: &TableFunctionInfo<Self>,
        output: &mut DataChunkHandle,
    ) -> Result<(), Box<dyn Error>> {
        let feed = info.get_bind_data();
        let mut lent = lock(&feed.lent);
        if let Some(written) = lent.take() {
            feed.spares.give(written);
        }
        let Some(batch) = lock(&feed.batches).as_ref().and_then(Queue::receive) else {
            output.set_len(0);
            return Ok(());
        };
        for (index, (_, column_type)) in feed.types.iter().enumerate() {
            let slots = batch.columns.get(index).map_or(&[][..], Vec::as_slice);
            match column_type {
                ColumnType::List(item_type) => fill_lists(output, index, item_type, slots, &batch)?,
                ColumnType::Text | ColumnType::Json => {
                    fill_text(&mut output.flat_vector(index), slots, &batch)
                }
                _ => fill(
                    &mut output.flat_vector(index),
                    column_type,
                    slots,
                    batch.rows,
                    &batch.bytes,
                )?,
            }
        }
        output.set_len(batch.rows);
        *lent = Some(batch);
        Ok(())
    }
}

fn logical(column_type: &ColumnType) -> LogicalTypeHandle {
    match column_type {
        ColumnType::Boolean => LogicalTypeId::Boolean.into(),
        ColumnType::SmallInt => LogicalTypeId::Smallint.into(),
        ColumnType::Integer => LogicalTypeId::Integer.into(),
        ColumnType::BigInt => LogicalTypeId::Bigint.into(),
        ColumnType::Float => LogicalTypeId::Float.into(),
        ColumnType::Double => LogicalTypeId::Double.into(),
        ColumnType::Decimal { width, scale } => LogicalTypeHandle::decimal(*width, *scale),
        ColumnType::Date => LogicalTypeId::Date.into(),
        ColumnType::Time => LogicalTypeId::Time.into(),
        ColumnType::TimeTz => LogicalTypeId::TimeTZ.into(),
        ColumnType::Timestamp => LogicalTypeId::Timestamp.into(),
        ColumnType::TimestampTz => LogicalTypeId::TimestampTZ.into(),
        ColumnType::Interval => LogicalTypeId::Interval.into(),
        ColumnType::Uuid => LogicalTypeId::Uuid.into(),
        ColumnType::Text => LogicalTypeId::Varchar.into(),
        ColumnType::Blob => LogicalTypeId::Blob.into(),
        ColumnType::List(item) => LogicalTypeHandle::list(&logical(item)),
        ColumnType::Json => {
            // DuckDB's JSON type is VARCHAR with this alias. A cast would parse every value again.
            let mut json = LogicalTypeHandle::from(LogicalTypeId::Varchar);
            json.set_alias("JSON");
            json
        }
    }
}

/// Text is most of what a load writes, and was checked as it was read. DuckDB is spared checking and copying it: an
/// INSERT has stored a chunk before it asks for the next, and the batch lives until then.
fn fill_text(vector: &mut FlatVector<'_>, slots: &[Slot], batch: &Batch) {
    assert!(slots.len() <= vector.capacity());
    (slots.len()..batch.rows).for_each(|row| vector.set_null(row));
    // SAFETY: this is the physical type of a vector of strings.
    let strings = unsafe { vector.as_mut_ptr::<ffi::duckdb_string_t>() };
    for (row, slot) in slots.iter().enumerate() {
        match *slot {
            // SAFETY: the row is within the vector's capacity, and these slots' bytes came from a `&str`.
            Slot::Text(span) | Slot::Spelled(_, span) => unsafe {
                strings.add(row).write(borrowed(span.of(&batch.bytes)));
            },
            other => put_string(vector, row, other, &batch.bytes, true),
        }
    }
}

/// A string as DuckDB's C API lays it out: a short one inline, and a longer one as its first bytes and a pointer.
#[inline]
fn borrowed(text: &[u8]) -> ffi::duckdb_string_t {
    let length = text.len() as u32;
    let mut string = ffi::duckdb_string_t {
        value: ffi::duckdb_string_t__bindgen_ty_1 {
            inlined: ffi::duckdb_string_t__bindgen_ty_1__bindgen_ty_2 {
                length,
                inlined: [0; 12],
            },
        },
    };
    let mut inlined = [0; 12];
    if text.len() <= inlined.len() {
        inlined[..text.len()].copy_from_slice(text);
        string.value.inlined.inlined = inlined.map(|byte| byte as c_char);
    } else {
        string.value.pointer.prefix = [0, 1, 2, 3].map(|at| text[at] as c_char);
        string.value.pointer.ptr = text.as_ptr().cast_mut().cast();
    }
    string
}

fn fill_lists(
    output: &DataChunkHandle,
    index: usize,
    item_type: &ColumnType,
    slots: &[Slot],
    batch: &Batch,
) -> Result<(), Box<dyn Error>> {
    let mut lists = output.list_vector(index);
    let mut items = Vec::new();
    for row in 0..batch.rows {
        let start = items.len();
        match slots.get(row) {
            Some(Slot::List { items: span, .. }) => items.extend_from_slice(span.of(&batch.items)),
            _ => lists.set_null(row),
        }
        lists.set_entry(row, start, items.len() - start);
    }
    fill(
        &mut lists.child(items.len()),
        item_type,
        &items,
        items.len(),
        &batch.bytes,
    )?;
    Ok(lists.try_set_len(items.len())?)
}

/// `vector` must have the type `logical(column_type)`.
fn fill(
    vector: &mut FlatVector<'_>,
    column_type: &ColumnType,
    slots: &[Slot],
    rows: usize,
    bytes: &[u8],
) -> Result<(), String> {
    (slots.len()..rows).for_each(|row| vector.set_null(row));
    let decimal = |scalar, scale| match scalar {
        Scalar::Float(0.0) => Some(0),
        Scalar::Int(value) => Decimal::from(value).at_scale(scale),
        Scalar::Decimal(value) => value.at_scale(scale),
        _ => None,
    };
    let as_i64 = |scalar| match scalar {
        Scalar::Int(n) | Scalar::Time(n) | Scalar::Timestamp(n) | Scalar::TimestampTz(n) => Some(n),
        Scalar::Date(days) if days.abs() == INFINITE_DATE => {
            Some(INFINITE_TIMESTAMP * i64::from(days.signum()))
        }
        Scalar::Date(days) => i64::from(days).checked_mul(DAY_MICROS),
        _ => None,
    };
    let float = |scalar| match scalar {
        Scalar::Int(value) => Some(value as f64),
        Scalar::Float(value) => Some(value),
        Scalar::Decimal(value) => Some(value.to_f64()),
        _ => None,
    };
    let huge = |value: i128| ffi::duckdb_hugeint {
        lower: value as u64,
        upper: (value >> 64) as i64,
    };
    // SAFETY: each arm writes the physical type that DuckDB's C API gives for that logical type.
    unsafe {
        match *column_type {
            ColumnType::Text | ColumnType::Json => fill_strings(vector, slots, bytes, true),
            ColumnType::Blob => fill_strings(vector, slots, bytes, false),
            ColumnType::Boolean => {
                write(vector, slots, |s| Some(u8::from(s == Scalar::Bool(true))))
            }
            ColumnType::SmallInt => write(vector, slots, |s| i16::try_from(as_i64(s)?).ok()),
            ColumnType::Integer => write(vector, slots, |s| i32::try_from(as_i64(s)?).ok()),
            ColumnType::BigInt
            | ColumnType::Time
            | ColumnType::Timestamp
            | ColumnType::TimestampTz => write(vector, slots, as_i64),
            ColumnType::Float => write(vector, slots, |s| Some(float(s)? as f32)),
            ColumnType::Double => write(vector, slots, float),
            ColumnType::Decimal { width: ..=4, scale } => {
                write(vector, slots, |s| i16::try_from(decimal(s, scale)?).ok())
            }
            ColumnType::Decimal { width: ..=9, scale } => {
                write(vector, slots, |s| i32::try_from(decimal(s, scale)?).ok())
            }
            ColumnType::Decimal {
                width: ..=18,
                scale,
            } => write(vector, slots, |s| i64::try_from(decimal(s, scale)?).ok()),
            ColumnType::Decimal { scale, .. } => {
                write(vector, slots, |s| decimal(s, scale).map(huge))
            }
            ColumnType::Date => write(vector, slots, |s| {
                if let Scalar::Date(days) = s {
                    Some(days)
                } else {
                    None
                }
            }),
            ColumnType::TimeTz => write(vector, slots, |s| match s {
                Scalar::TimeTz {
                    micros,
                    offset_seconds,
                } => Some(ffi::duckdb_create_time_tz(micros, offset_seconds)),
                _ => None,
            }),
            ColumnType::Interval => write(vector, slots, |s| match s {
                Scalar::Interval(i) => Some(ffi::duckdb_interval {
                    months: i.months,
                    days: i.days,
                    micros: i.micros,
                }),
                _ => None,
            }),
            // DuckDB flips the top bit, so that UUIDs sort as their text does.
            ColumnType::Uuid => write(vector, slots, |s| match s {
                Scalar::Uuid(bytes) => Some(huge(i128::from_be_bytes(bytes) ^ i128::MIN)),
                _ => None,
            }),
            ColumnType::List(_) => write(vector, slots, |_| None::<u8>),
        }
    }
}

/// Slots that hold no scalar are NULL: in a column that is not text, those are the blanks. A scalar that does not
/// convert is an error, so that no reader can have one wrapped or lost.
///
/// # Safety
/// `T` must be the vector's physical type.
unsafe fn write<T>(
    vector: &mut FlatVector<'_>,
    slots: &[Slot],
    convert: impl Fn(Scalar) -> Option<T>,
) -> Result<(), String> {
    assert!(slots.len() <= vector.capacity());
    // SAFETY: the caller vouches for the type.
    let values = unsafe { vector.as_mut_ptr::<T>() };
    for (row, slot) in slots.iter().enumerate() {
        let (Slot::Value(scalar) | Slot::Spelled(scalar, _)) = *slot else {
            vector.set_null(row);
            continue;
        };
        let value = convert(scalar)
            .ok_or_else(|| format!("{} does not fit the type of its column", scalar.spell()))?;
        // SAFETY: the row is within the vector's capacity.
        unsafe { values.add(row).write(value) };
    }
    Ok(())
}

fn fill_strings(
    vector: &mut FlatVector<'_>,
    slots: &[Slot],
    bytes: &[u8],
    is_text: bool,
) -> Result<(), String> {
    slots
        .iter()
        .enumerate()
        .for_each(|(row, slot)| put_string(vector, row, *slot, bytes, is_text));
    Ok(())
}

fn put_string(vector: &mut FlatVector<'_>, row: usize, slot: Slot, bytes: &[u8], is_text: bool) {
    match slot {
        Slot::Null => vector.set_null(row),
        Slot::Blob(span) if is_text && str::from_utf8(span.of(bytes)).is_err() => {
            vector.insert(row, &format!("\\x{}", hex::encode(span.of(bytes))));
        }
        Slot::Text(span)
        | Slot::Blob(span)
        | Slot::Spelled(_, span)
        | Slot::List { spelling: span, .. } => {
            vector.insert(row, span.of(bytes));
        }
        Slot::Value(scalar) => vector.insert(row, &scalar.spell()),
    }
}
