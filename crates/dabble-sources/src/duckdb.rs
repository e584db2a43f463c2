//! DuckDB files.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use dabble_core::sql::{ident, literal, path_literal};
use dabble_core::text::{fingerprint, thousands};
use dabble_core::{Error, ErrorKind, Result, threads};
use dabble_store::load::{
    CATALOG, Declared, DeclaredKey, Identity, Loader, Reader, StagedTable, TablePath, names,
};
use dabble_store::{DatasetKind, db, limits};
use duckdb::types::Value;

use crate::kind::FileKind;
use crate::unpack;

/// Tables copied in one transaction: a commit is slow, and an open one holds its tables in memory.
const TABLES_PER_COMMIT: usize = 100;
/// Starting a query costs more than a count does, but planning a union takes the square of its length.
const TABLES_PER_COUNT: usize = 25;

/// Whether a row of `duckdb_tables()` is of a table with a generated column.
const HAS_GENERATED: &str = "contains(sql, ' GENERATED ALWAYS AS')";

/// A checksum comes first, and the magic is followed by a small version number.
pub(super) const FILE: FileKind = FileKind {
    plural: "DuckDB files",
    matches_header: |head| head.get(8..12) == Some(b"DUCK") && head.get(14..20) == Some(&[0; 6]),
    open: |path, options| {
        options.accept_only(&[], "a DuckDB file")?;
        Ok(Box::new(DuckDbFile::new(path)))
    },
};

pub(super) struct DuckDbFile {
    path: PathBuf,
}

/// A table or view of the attached source.
struct Relation {
    path: TablePath,
    sql: String,
    declared: Declared,
    /// It is a view, or has a generated column. Either may call the source's own macros.
    is_computed: bool,
}

impl DuckDbFile {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
        }
    }

    fn wal(&self) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(".wal");
        name.into()
    }

    /// Attaches the file, once per load however often it is named, and returns its catalog's name.
    fn attach(&self, loader: &Loader<'_>) -> Result<String> {
        let file = unpack::decompressed(&self.path, loader.job())?.canonicalize()?;
        let catalog = format!(
            "source_{}",
            fingerprint(file.as_os_str().as_encoded_bytes(), 16)
        );
        let attach = format!(
            "ATTACH IF NOT EXISTS {} AS {} (READ_ONLY)",
            path_literal(&file),
            ident(&catalog)
        );
        loader
            .execute(&attach)
            .map_err(|error| explain(error, &file))?;
        Ok(catalog)
    }

    fn computed_and_stored(
        &self,
        loader: &mut Loader<'_>,
        catalog: &str,
    ) -> Result<(Vec<Relation>, Vec<Relation>)> {
        let mine = format!("database_name = {}", literal(catalog));
        let path = |schema: String, name: String| names::path_in(None, &schema, &name);
        let mut relations = Vec::new();
        let mut index = HashMap::new();
        let listing = format!(
            "SELECT schema_name, table_name, false, comment, {HAS_GENERATED} FROM duckdb_tables() WHERE {mine} UNION ALL \
             SELECT schema_name, view_name, true, comment, true FROM duckdb_views() WHERE {mine} AND NOT internal ORDER BY 1, 2"
        );
        each_row(loader, &listing, |schema, name, row| {
            let sql = format!("{}.{}.{}", ident(catalog), ident(&schema), ident(&name));
            index.insert((schema.clone(), name.clone()), relations.len());
            let declared = Declared {
                description: row.get(3)?,
                is_view: row.get(2)?,
                ..Declared::default()
            };
            relations.push(Relation {
                path: path(schema, name),
                sql,
                is_computed: row.get(4)?,
                declared,
            });
            Ok(())
        })?;
        let comments = format!(
            "SELECT schema_name, table_name, 'COMMENT', [column_name], comment, [] FROM duckdb_columns() \
             WHERE {mine} AND comment IS NOT NULL"
        );
        let keys = format!(
            "SELECT schema_name, table_name, constraint_type, constraint_column_names, referenced_table, \
             referenced_column_names FROM duckdb_constraints() WHERE {mine} AND constraint_type LIKE '% KEY'"
        );
        let mut add_detail = |schema: String, name: String, row: &duckdb::Row<'_>| {
            let Some(&at) = index.get(&(schema.clone(), name)) else {
                return Ok(());
            };
            let declared = &mut relations[at].declared;
            let columns = strings(row.get(3)?);
            match row.get::<_, String>(2)?.as_str() {
                "COMMENT" => declared
                    .column_descriptions
                    .push((columns.concat(), row.get(4)?)),

                "PRIMARY KEY" => declared.primary_key = columns,
                _ => {
                    let table = path(schema, row.get(4)?);
                    let references = strings(row.get(5)?);
                    declared.foreign_keys.push(DeclaredKey {
                        columns,
                        table,
                        references,
                    });
                }
            }
            Ok(())
        };
        each_row(loader, &comments, &mut add_detail)?;
        if each_row(loader, &keys, add_detail).is_err() {
            loader.note("its keys are not known, since DuckDB cannot list them beside a constraint that calls a macro".to_owned());
        }
        Ok(relations
            .into_iter()
            .partition(|relation| relation.is_computed))
    }
}

impl Reader for DuckDbFile {
    fn identity(&self) -> Identity {
        Identity::of("duckdb")
    }

    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        vec![self.path.clone(), self.wal()]
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Attached
    }

    fn may_be_left_out(&self) -> bool {
        true
    }

    fn has_native_duckdb_types(&self) -> bool {
        true
    }

    /// A view or an index is dropped from the copy, and a constraint does nothing there, since nobody writes to it.
    fn copy_as_database(
        &self,
        database: &Path,
        keeps_names: bool,
        loader: &mut Loader<'_>,
    ) -> Result<bool> {
        if self.wal().exists() || unpack::Compression::of(&self.path)?.is_some() {
            return Ok(false);
        }
        let catalog = self.attach(loader)?;
        if !is_inert(loader, &catalog)? {
            return Ok(false);
        }
        let (views, tables) = self.computed_and_stored(loader, &catalog)?;
        // DuckDB can neither rename a table that a foreign key refers to, nor drop the key.
        let has_foreign_keys = tables
            .iter()
            .any(|table| !table.declared.foreign_keys.is_empty());
        let is_plain = |relation: &Relation| {
            relation
                .path
                .iter()
                .all(|name| names::sanitize(name) == *name)
        };
        if has_foreign_keys && !(keeps_names && tables.iter().chain(&views).all(is_plain)) {
            return Ok(false);
        }
        let block_size = format!(
            "SELECT block_size FROM pragma_database_size() WHERE database_name = {}",
            literal(&catalog)
        );
        let block_size = loader.supervised(None, || {
            loader.db().query_row(&block_size, [], |row| row.get(0))
        })?;
        let copy = || -> Result<_> {
            let bytes = std::io::copy(&mut File::open(&self.path)?, &mut File::create(database)?)?;
            Ok((bytes, has_right_checksums(&self.path, block_size)?))
        };
        let (copied, counts) = threads::both(copy, || count_rows(loader, &tables));
        let (bytes, is_whole) = copied?;
        // The block may be an unused one. Reading the tables tells, since DuckDB then checks those that they use.
        if !is_whole {
            std::fs::remove_file(database)?;
            return Ok(false);
        }
        let counts = counts.map_err(|error| explain(error, &self.path))?;
        loader.job().report("", counts.iter().sum(), bytes)?;
        for (relation, rows) in tables.into_iter().zip(counts) {
            let stored = relation.path.concat();
            loader
                .add_table(StagedTable::new(relation.path, stored, rows))
                .declare(relation.declared);
        }
        loader.after_file_access_disabled(move |loader| {
            drop_views_and_indexes(loader)?;
            read_computed(loader, &catalog, views)
        });
        Ok(true)
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let catalog = self.attach(loader)?;
        let widest = format!(
            "SELECT coalesce(max(column_index), 0) FROM duckdb_columns() WHERE database_name = {}",
            literal(&catalog)
        );
        let widest = loader.supervised(None, || {
            loader.db().query_row(&widest, [], |row| row.get(0))
        })?;
        loader.job().make_room_for(widest)?;
        let (computed, tables) = self.computed_and_stored(loader, &catalog)?;
        for group in tables.chunks(TABLES_PER_COMMIT) {
            loader.execute("BEGIN")?;
            for table in group {
                let added =
                    loader.add_query(table.path.clone(), &format!("FROM {}", table.sql), None);
                added
                    .map_err(|error| explain(error, &self.path))?
                    .declare(table.declared.clone());
            }
            loader.execute("COMMIT")?;
        }
        loader.after_file_access_disabled(move |loader| read_computed(loader, &catalog, computed));
        Ok(())
    }
}

fn read_computed(loader: &mut Loader<'_>, catalog: &str, relations: Vec<Relation>) -> Result<()> {
    loader.execute(&format!("USE {}", ident(catalog)))?;
    for Relation {
        path,
        sql,
        declared,
        ..
    } in relations
    {
        let limit = declared.is_view.then_some(limits::VIEW_TIME);
        match loader.add_query(path.clone(), &format!("FROM {sql}"), limit) {
            Ok(staged) => staged.declare(declared),
            Err(error) if declared.is_view => loader.skip_view(&path, error)?,
            Err(error) => return Err(error.at(format_args!("table {}", path.join(".")))),
        }
    }
    Ok(())
}

/// Those that came along with a copied file. An index would keep its table from being renamed.
fn drop_views_and_indexes(loader: &Loader<'_>) -> Result<()> {
    let mine = format!("database_name = {}", literal(CATALOG));
    let listing = format!(
        "SELECT 'VIEW', view_name FROM duckdb_views() WHERE {mine} AND NOT internal UNION ALL \
         SELECT 'INDEX', index_name FROM duckdb_indexes() WHERE {mine}"
    );
    let mut drops = String::new();
    each_row(loader, &listing, |kind, name, _| {
        drops += &format!("DROP {kind} {CATALOG}.main.{};", ident(&name));
        Ok(())
    })?;
    loader.execute(&drops)
}

/// Each block starts with the checksum of the rest.
fn has_right_checksums(path: &Path, block_size: usize) -> Result<bool> {
    const HEADER_BYTES: u64 = 3 * 4096;
    let mut file = File::open(path)?;
    let blocks = file.metadata()?.len().saturating_sub(HEADER_BYTES) / block_size.max(8) as u64;
    file.seek(SeekFrom::Start(HEADER_BYTES))?;
    let mut block = vec![0; block_size];
    for _ in 0..blocks {
        file.read_exact(&mut block)?;
        let mut words = block
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word));
        let stored = words.next();
        let computed = words.fold(5381, |sum, word| {
            sum ^ word.wrapping_mul(0xbf58_476d_1ce4_e5b9)
        });
        if stored != Some(computed) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether nothing would come along with a copy that acts when its tables are read.
fn is_inert(loader: &Loader<'_>, catalog: &str) -> Result<bool> {
    let others = [
        "duckdb_schemas() WHERE schema_name <> 'main'",
        "duckdb_functions() WHERE NOT internal",
        "duckdb_types() WHERE NOT internal",
        "duckdb_triggers() WHERE true",
        &format!("duckdb_tables() WHERE {HAS_GENERATED}"),
    ]
    .map(|listing| {
        format!(
            "EXISTS (FROM {listing} AND database_name = {})",
            literal(catalog)
        )
    });
    let sql = format!("SELECT NOT ({})", others.join(" OR "));
    loader.supervised(None, || loader.db().query_row(&sql, [], |row| row.get(0)))
}

fn count_rows(loader: &Loader<'_>, tables: &[Relation]) -> Result<Vec<u64>> {
    let mut counts = Vec::new();
    for group in tables.chunks(TABLES_PER_COUNT) {
        let selects = group
            .iter()
            .enumerate()
            .map(|(at, table)| format!("SELECT {at}, count(*) FROM {}", table.sql));
        let sql = format!(
            "{} ORDER BY 1",
            selects.collect::<Vec<_>>().join(" UNION ALL ")
        );
        let count = || {
            loader
                .db()
                .prepare(&sql)?
                .query_map([], |row| row.get(1))?
                .collect::<Result<Vec<u64>, _>>()
        };
        counts.extend(loader.supervised(None, count)?);
    }
    Ok(counts)
}

/// Calls `visit` with each row, whose first two columns are text.
fn each_row(
    loader: &Loader<'_>,
    sql: &str,
    mut visit: impl FnMut(String, String, &duckdb::Row<'_>) -> duckdb::Result<()>,
) -> Result<()> {
    let mut query = loader.db().prepare(sql).map_err(db::error)?;
    let mut rows = query.query([]).map_err(db::error)?;
    while let Some(row) = rows.next().map_err(db::error)? {
        visit(
            row.get(0).map_err(db::error)?,
            row.get(1).map_err(db::error)?,
            row,
        )
        .map_err(db::error)?;
    }
    Ok(())
}

fn strings(list: Value) -> Vec<String> {
    let Value::List(items) = list else {
        return Vec::new();
    };
    items
        .into_iter()
        .filter_map(|item| {
            if let Value::Text(text) = item {
                Some(text)
            } else {
                None
            }
        })
        .collect()
}

fn explain(error: Error, file: &Path) -> Error {
    let said = error.message.lines().next().unwrap_or_default().to_owned();
    let version = unpack::head(file, 20)
        .ok()
        .and_then(|head| Some(u64::from_le_bytes(head.get(12..)?.try_into().ok()?)));
    if error.kind != ErrorKind::Sql {
        error
    } else if said.contains("lock") && said.contains("Could not set") {
        Error::new("another program has it open for writing").hint(
            "close that program or have it open the file read-only, or load a copy of the file.",
        )
    } else if version.is_some_and(|version| version < 64) {
        Error::new(
            "it was written by a DuckDB older than 0.9, whose files later versions cannot open",
        )
        .hint(
            "open it with the DuckDB that wrote it, run EXPORT DATABASE 'folder' (FORMAT parquet), \
                 and load the Parquet files in that folder.",
        )
    } else if said.contains("version") {
        Error::new(format!("it needs a newer DuckDB than dabble's ({said})")).hint(
            "copy it into a file attached with STORAGE_VERSION 'v1.5.0', or export it to Parquet.",
        )
    } else if said.contains("ncrypt") {
        Error::new("it is encrypted").hint("load a decrypted copy.")
    } else {
        let length = thousands(file.metadata().map_or(0, |file| file.len()));
        Error::new(format!("DuckDB cannot read its {length} bytes ({said})"))
            .hint("the file is probably cut short or damaged; copy it again.")
    }
}
