//! Timestamps with a zone. Parquet stores them in UTC, and only Arrow's note in the footer has the zone.

use dabble_core::Result;
use dabble_core::sql::ident;
use dabble_core::written::WrittenDate;
use dabble_store::load::Loader;
use duckdb::arrow::datatypes::{DataType, Schema};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Corrections;

/// DuckDB has no `year`, `date_trunc` or the like for this type, which is pandas 2's default.
const WITH_NANOSECONDS: &str = "TIMESTAMPTZ_NS";
/// More changes of a zone's offset than this bring no new one.
const TRANSITIONS: usize = 500;

/// Reads such columns as microseconds, where that loses nothing. `stored` is the query for the file's rows.
pub(super) fn correct(
    columns: &[(String, String)],
    stored: &str,
    loader: &Loader<'_>,
    corrections: &mut Corrections,
    notes: &mut Vec<String>,
) -> Result<()> {
    for (name, _) in columns.iter().filter(|(_, kind)| kind == WITH_NANOSECONDS) {
        let column = ident(name);
        if super::has_row(
            loader,
            stored,
            &format!("{column}::TIMESTAMPTZ::{WITH_NANOSECONDS} <> {column}"),
        )? {
            notes.push(format!(
                "column {name} has nanoseconds, and must be cast to TIMESTAMPTZ for date functions"
            ));
        } else {
            corrections
                .replaced
                .push(format!("file.{column}::TIMESTAMPTZ AS {column}"));
        }
    }
    Ok(())
}

/// For each column in another zone than UTC, the offsets that the zone has had from its first time to its last.
pub(super) fn offsets(
    schema: &Schema,
    stored: &str,
    loader: &Loader<'_>,
) -> Vec<(String, Vec<i32>)> {
    let zoned = schema
        .fields()
        .iter()
        .filter_map(|field| match field.data_type() {
            DataType::Timestamp(_, Some(zone)) if &**zone != "UTC" => Some((field.name(), zone)),
            _ => None,
        });
    let of_column = |name: &str, zone: &str| {
        if let Some(fixed) =
            WrittenDate::parse(&format!("2000-01-01T00:00:00{zone}")).and_then(|date| date.offset())
        {
            return Some(vec![fixed]);
        }
        let zone = TimeZone::get(zone).ok()?;
        let span = format!(
            "SELECT epoch_ms(min({0})::TIMESTAMPTZ), epoch_ms(max({0})::TIMESTAMPTZ) {stored}",
            ident(name)
        );
        let (first, last) = loader
            .supervised(None, || {
                loader.db().query_row(&span, [], |row| row.try_into())
            })
            .ok()?;
        let (first, last) = (
            Timestamp::from_millisecond(first).ok()?,
            Timestamp::from_millisecond(last).ok()?,
        );
        let changes = zone
            .following(first)
            .take(TRANSITIONS)
            .take_while(|change| change.timestamp() <= last);
        let mut offsets = Vec::from_iter(changes.map(|change| change.offset().seconds()));
        offsets.push(zone.to_offset(first).seconds());
        offsets.sort_unstable();
        offsets.dedup();
        Some(offsets)
    };
    zoned
        .filter_map(|(name, zone)| Some((name.clone(), of_column(name, zone)?)))
        .collect()
}
