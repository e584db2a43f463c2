//! Tables that stay in the bucket, as views over its Parquet objects.

use std::path::Path;

use dabble_core::sql::{ident, literal};
use dabble_core::text::{bytes, count, shorten};
use dabble_core::value::{Scalar, calendar};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::Link;
use dabble_store::db::{self, describe, interruptible};
use dabble_store::load::{self, Draft, Loader};

use super::Lake;
use super::bucket::{Bucket, Object};
use super::httpfs::{access_through, grant};
use super::layout::Group;
use crate::members::extension;

/// Reading footers is all waiting, so it takes more threads than there are cores.
const THREADS: usize = 16;

pub(super) fn is_possible(group: &Group, bucket: &Bucket<'_>) -> Result<bool> {
    let first = &group.objects[0];
    let names = |object| partitions(object).map(|(name, _)| name);
    // DuckDB would take a wildcard in a key for a glob, and what follows a `?` for another host to go to.
    let is_plain = |object| names(object).eq(names(first)) && !object.key.contains(['*', '?', '[']);
    let unnamed = group
        .objects
        .iter()
        .find(|object| extension(&object.key).is_empty());
    Ok(group.may_be_parquet()
        && group.objects.iter().all(is_plain)
        && unnamed.map_or(Ok(true), |object| bucket.starts_with(object, b"PAR1"))?)
}

pub(super) fn add(
    lake: &Lake,
    httpfs: &Path,
    bucket: &Bucket<'_>,
    groups: &[&Group],
    loader: &mut Loader<'_>,
) -> Result<()> {
    let (job, settings) = (loader.job(), &lake.settings);
    let scope = format!("s3://{}/{}", settings.bucket, lake.selection.root)
        .trim_end_matches('/')
        .to_owned()
        + "/";
    let mut access = access_through(httpfs);
    grant(&mut access, &scope, settings, bucket.keys()?);
    let db = access.open(load::MEMORY_BYTES / 2, &job.temp_path())?;
    db.execute_batch(&format!("SET threads = {THREADS}"))
        .map_err(db::error)?;
    for group in groups {
        job.report(&group.path.concat(), 0, 0)?;
        let urls: Vec<_> = group
            .objects
            .iter()
            .map(|object| literal(&format!("s3://{}/{}", settings.bucket, object.key)))
            .collect();
        let urls = format!("[{}]", urls.join(", "));
        let examine = || {
            // Matching columns by name costs every query a look at every footer, so it is done only where needed.
            let differ: bool = db.query_row(
                &format!(
                    "SELECT count(DISTINCT layout) > 1 FROM (SELECT sum(hash(name, type, converted_type, logical_type, \
                     scale, precision, num_children)) AS layout FROM parquet_schema({urls}) GROUP BY file_name)"
                ),
                [],
                |row| row.get(0),
            ).map_err(db::error)?;
            let select = format!(
                "FROM read_parquet({urls}, union_by_name = {differ}, {})",
                partitioning(&group.objects)
            );
            let rows = db
                .query_row(&format!("SELECT count(*) {select}"), [], |row| row.get(0))
                .map_err(db::error)?;
            Ok::<_, Error>((describe(&db, &select)?, select, rows, differ))
        };
        let (examined, _) = interruptible(&db, job.cancel(), None, examine);
        let (columns, select, rows, differ) =
            examined.map_err(|error| explain(access.conceal(error)))?;

        let (address, region) = (lake.address.to_string(), settings.region().to_owned());
        let link = Link::Lake {
            address,
            region,
            scope: scope.clone(),
            select,
        };
        let draft = loader.keep(Draft::linked(group.path.clone(), link, columns, rows));
        let (objects, size) = (
            count(group.objects.len() as u64, "object"),
            group.objects.iter().map(|object| object.size).sum(),
        );
        draft.notes.push(format!(
            "is read in place from S3: {objects}, {}",
            bytes(size)
        ));
        draft.notes.extend(differ.then(|| {
            "its objects differ in their columns: these are matched by name, widened to one type, and NULL where missing".to_owned()
        }));
    }
    Ok(())
}

fn explain(error: Error) -> Error {
    match error.kind {
        ErrorKind::Sql => Error::new(shorten(error.message.lines().next().unwrap_or_default(), 400))
            .hint("check that the object is whole, and that the key may read it; --copy fetches the objects instead."),
        _ => error,
    }
}

/// The `name=value` folders of a key.
fn partitions(object: &Object) -> impl Iterator<Item = (&str, &str)> {
    let folders = object.key.rsplit_once('/').unwrap_or_default().0;
    folders
        .split('/')
        .filter_map(|folder| folder.split_once('='))
        .filter(|(name, _)| !name.is_empty())
}

/// DuckDB's own guess would make a number of `zip=01234`.
fn partitioning(objects: &[Object]) -> String {
    let types: Vec<_> = partitions(&objects[0])
        .map(|(name, _)| {
            let values = || {
                let own = objects
                    .iter()
                    .flat_map(partitions)
                    .filter(|(other, _)| *other == name);
                own.map(|(_, value)| value)
                    .filter(|value| !["NULL", "__HIVE_DEFAULT_PARTITION__"].contains(value))
            };
            let data_type = match () {
                () if values().all(|value| {
                    value
                        .parse::<i64>()
                        .is_ok_and(|number| number.to_string() == value)
                }) =>
                {
                    "BIGINT"
                }
                () if values()
                    .all(|value| matches!(calendar::parse_iso(value), Some(Scalar::Date(_)))) =>
                {
                    "DATE"
                }
                () => "VARCHAR",
            };
            format!("{}: '{data_type}'", ident(name))
        })
        .collect();
    match types.is_empty() {
        true => "hive_partitioning = false".to_owned(),
        false => format!(
            "hive_partitioning = true, hive_types = {{{}}}",
            types.join(", ")
        ),
    }
}
