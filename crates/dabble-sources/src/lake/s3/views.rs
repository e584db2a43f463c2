//! Tables that stay in the bucket, as views over its Parquet objects.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use dabble_core::sql::{ident, literal};
use dabble_core::text::{bytes, count, shorten};
use dabble_core::{Column, Error, ErrorKind, NextStep, Result};
use dabble_store::Link;
use dabble_store::db::{self, describe, interruptible};
use dabble_store::load::{self, Loader, StagedTable, TablePath};
use duckdb::Connection;

use super::InPlace;
use super::httpfs::{access_through, grant};
use crate::Options;
use crate::files::constants::{self, Constant};
use crate::files::{Notes, PathValues, Settings};
use crate::lake::Lake;
use crate::lake::bucket::Bucket;
use crate::lake::selection::{Branch, Member};
use crate::tree::names::{NULL_PARTITIONS, extension};
use crate::tree::{Entry, Grouping, Piece, Shape, Storage};

/// Reading footers is all waiting, so it takes more threads than there are cores.
const THREADS: usize = 16;

impl InPlace {
    /// Adds a view for each table that DuckDB can read in place, and returns the branches that have to be copied.
    pub(in crate::lake) fn add_views<'a>(
        &self,
        lake: &'a Lake,
        bucket: &Bucket<'_>,
        loader: &mut Loader<'_>,
    ) -> Result<Vec<&'a Branch>> {
        let job = loader.job();
        let root = format!("{}/{}", lake.service.bucket_url(), lake.selection.root);
        let scope = format!("{}/", root.trim_end_matches('/'));
        let mut access = access_through(&self.httpfs);
        grant(
            &mut access,
            &scope,
            &self.settings,
            self.settings.keys(job.cancel())?,
        );
        let db = access.open(load::MEMORY_BYTES / 2, &job.temp_path())?;
        db.execute_batch(&format!("SET threads = {THREADS}"))
            .map_err(db::error)?;

        let mut to_copy = Vec::new();
        for branch in &lake.selection.branches {
            job.report(&branch.members[0].object.key, 0, 0)?;
            if !is_plain_parquet(branch, bucket)? {
                to_copy.push(branch);
                continue;
            }
            let (views, _) = interruptible(&db, job.cancel(), None, || views_of(lake, branch, &db));
            let Some(views) = views.map_err(|error| explain(access.conceal(error)))? else {
                to_copy.push(branch);
                continue;
            };
            for view in views {
                let link = Link::Lake {
                    address: lake.address.to_string(),
                    region: self.settings.region().to_owned(),
                    scope: scope.clone(),
                    select: view.select,
                };
                view.notes.attach_to(loader.add_table(StagedTable::linked(
                    view.path,
                    link,
                    view.columns,
                    view.rows,
                )));
            }
        }
        Ok(to_copy)
    }
}

fn is_plain_parquet(branch: &Branch, bucket: &Bucket<'_>) -> Result<bool> {
    // DuckDB would take a wildcard in a key for a glob, and what follows a `?` for another host to go to.
    if !branch.may_be_parquet()
        || branch
            .objects()
            .any(|object| object.key.contains(['*', '?', '[']))
    {
        return Ok(false);
    }
    let unnamed = branch
        .objects()
        .find(|object| extension(&object.key).is_empty());
    unnamed.map_or(Ok(true), |object| bucket.starts_with(object, b"PAR1"))
}

struct View {
    path: TablePath,
    select: String,
    columns: Vec<Column>,
    rows: u64,
    notes: Notes,
}

/// An object, and what its footer and its key say.
struct Examined<'a> {
    member: &'a Member,
    url: String,
    /// A hash of its columns' names and types.
    layout: &'a str,
    columns: &'a [Column],
    partitions: PathValues,
}

impl Entry for Examined<'_> {
    fn relative(&self) -> &Path {
        self.member.relative()
    }
}

impl Piece for Examined<'_> {
    fn shape(&self) -> Shape {
        Shape::new(
            Storage::Parquet,
            None,
            self.columns.iter().map(|column| &column.name),
        )
    }
}

/// `None` if DuckDB cannot read the partitions of one of the branch's tables.
fn views_of(lake: &Lake, branch: &Branch, db: &Connection) -> Result<Option<Vec<View>>> {
    let settings = Settings::new(&Options::default())?;
    let urls: Vec<_> = branch
        .objects()
        .map(|object| format!("{}/{}", lake.service.bucket_url(), object.key))
        .collect();
    let layouts = layouts(db, &urls)?;
    let mut columns = HashMap::new();
    for (url, layout) in &layouts {
        if !columns.contains_key(layout) {
            let select = format!(
                "FROM read_parquet({}, hive_partitioning = false)",
                literal(url)
            );
            columns.insert(layout, describe(db, &select)?);
        }
    }

    let mut objects = Vec::new();
    for (member, url) in branch.members.iter().zip(urls) {
        let Some(layout) = layouts.get(&url) else {
            return Ok(None);
        };
        let partitions = constants::of_path(Path::new(&member.object.key), &settings);
        objects.push(Examined {
            member,
            url,
            layout,
            columns: &columns[layout],
            partitions,
        });
    }
    let grouping = Grouping {
        scope: lake.selection.scope,
        combine: None,
        in_object_store: true,
    };
    let tables = grouping.tables(objects);
    if !tables
        .iter()
        .all(|(_, objects)| have_plain_partitions(objects))
    {
        return Ok(None);
    }
    let views = tables
        .into_iter()
        .map(|(path, objects)| view(db, path, &objects, &settings));
    views.collect::<Result<_>>().map(Some)
}

/// By URL.
fn layouts(db: &Connection, urls: &[String]) -> Result<HashMap<String, String>> {
    let query = format!(
        "SELECT file_name, sum(hash(name, type, converted_type, logical_type, scale, precision, num_children))::VARCHAR \
         FROM parquet_schema({}) GROUP BY file_name",
        list(urls.iter())
    );
    let read = || {
        db.prepare(&query)?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()
    };
    read().map_err(db::error)
}

/// DuckDB needs the same keys in every path, and does not decode their names.
fn have_plain_partitions(objects: &[Examined<'_>]) -> bool {
    let keys = |object: &Examined<'_>| {
        Vec::from_iter(object.partitions.iter().map(|(key, _)| key.clone()))
    };
    let first = keys(&objects[0]);
    let is_spelled_out = |key: &String| objects[0].url.contains(&format!("/{key}="));
    first.iter().all(is_spelled_out) && objects.iter().all(|object| keys(object) == first)
}

fn view(
    db: &Connection,
    path: TablePath,
    objects: &[Examined<'_>],
    settings: &Settings,
) -> Result<View> {
    let mut notes = Notes::default();
    let size = objects.iter().map(|object| object.member.object.size).sum();
    notes.add(format!(
        "is read in place from S3: {}, {}",
        count(objects.len() as u64, "object"),
        bytes(size)
    ));
    // Matching columns by name costs every query a look at every footer, so it is done only where needed.
    let differ = objects
        .iter()
        .any(|object| object.layout != objects[0].layout);
    if differ {
        notes.add("its objects differ in their columns: these are matched by name, widened to one type, and NULL where missing".to_owned());
    }

    let mut hive_types = Vec::new();
    let mut excluded = Vec::new();
    let mut added = String::new();
    for partition in constants::typed(objects.iter().map(|object| &object.partitions), settings) {
        let name = ident(partition.name);
        let mut stored = objects.iter().flat_map(|object| object.columns);
        if let Some(column) = stored.find(|column| column.name.eq_ignore_ascii_case(partition.name))
        {
            hive_types.push(format!(
                "{name}: {}",
                literal(&column.data_type.to_string())
            ));
            continue;
        }
        hive_types.push(format!("{name}: 'VARCHAR'"));
        added += &format!(", {} AS {name}", converted(&partition));
        excluded.push(name);
        partition.explain(&mut notes);
    }
    let partitioning = match hive_types.join(", ").as_str() {
        "" => "hive_partitioning = false".to_owned(),
        types => format!("hive_partitioning = true, hive_types = {{{types}}}"),
    };
    let urls = list(objects.iter().map(|object| &object.url));
    let mut select = format!("FROM read_parquet({urls}, union_by_name = {differ}, {partitioning})");
    let rows = db
        .query_row(&format!("SELECT count(*) {select}"), [], |row| row.get(0))
        .map_err(db::error)?;
    if !excluded.is_empty() {
        select = format!("SELECT * EXCLUDE ({}){added} {select}", excluded.join(", "));
    }
    Ok(View {
        path,
        columns: describe(db, &select)?,
        select,
        rows,
        notes,
    })
}

/// SQL that turns a partition's text into the value that a copy would have. DuckDB's own guess would make a number of
/// `zip=01234`.
fn converted(partition: &Constant<'_>) -> String {
    let name = ident(partition.name);
    let mut cases: String = NULL_PARTITIONS
        .iter()
        .map(|null| format!(" WHEN {} THEN NULL", literal(null)))
        .collect();
    for text in BTreeSet::from_iter(&partition.values) {
        let value = partition.sql_for(text);
        if value != literal(text) {
            cases += &format!(" WHEN {} THEN {value}", literal(text));
        }
    }
    format!(
        "CAST(CASE {name}{cases} ELSE {name} END AS {})",
        partition.data_type()
    )
}

fn list<'a>(urls: impl Iterator<Item = &'a String>) -> String {
    let literals: Vec<_> = urls.map(|url| literal(url)).collect();
    format!("[{}]", literals.join(", "))
}

fn explain(error: Error) -> Error {
    match error.kind {
        ErrorKind::Sql => Error::new(shorten(error.message.lines().next().unwrap_or_default(), 400))
            .hint("check that the object is whole, and that the key may read it; or load a copy of the objects.").next_step(NextStep::Copy),
        _ => error,
    }
}
