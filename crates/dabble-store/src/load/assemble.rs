//! The last step of a load: final names, and the description of what was loaded.

use std::collections::HashMap;
use std::fmt::Write;

use dabble_core::sql::{ident, literal};
use dabble_core::{Column, ForeignKey, Note, Result, Table};
use duckdb::Connection;

use super::{CATALOG, Loaded, Loader, StagedTable, names};
use crate::db;
use crate::load::{Input, Plan};

pub(super) fn finish(db: &Connection, plan: &Plan, loaders: Vec<Loader<'_>>) -> Result<Loaded> {
    let mut notes = plan.notes.clone();
    let mut drafts = Vec::new();
    for (source, loader) in loaders.into_iter().enumerate() {
        let about = &plan.inputs[source].alias;
        let empty = loader
            .tables
            .is_empty()
            .then(|| "it holds no tables".to_owned());
        notes.extend(loader.notes.into_iter().chain(empty).map(|text| Note {
            about: about.clone(),
            text,
        }));
        drafts.extend(loader.tables.into_iter().map(|staged| (source, staged)));
    }

    let is_only_source = plan.inputs.len() == 1;
    let spelled: Vec<_> = drafts
        .iter()
        .map(|(source, staged)| {
            raw_table_name(&plan.inputs[*source], staged, is_only_source) + staged.suffix
        })
        .collect();
    let wanted: Vec<_> = spelled.iter().map(|name| names::sanitize(name)).collect();
    let names = names::distinct(&wanted, |index| wanted[index] == spelled[index]);

    let mut columns = stored_columns(db).map_err(db::error)?;
    let mut tables = Vec::new();
    for (((source, staged), name), wanted) in drafts.iter().zip(&names).zip(&wanted) {
        let input = &plan.inputs[*source];
        let collision = (name != wanted).then(|| {
            let original = if staged.path.is_empty() {
                input.display_path().display().to_string()
            } else {
                staged.path.join(".")
            };
            format!(
                "this is {original} of {}; another table has the name {wanted}",
                input.alias
            )
        });
        notes.extend(collision.iter().chain(&staged.notes).map(|text| Note {
            about: name.clone(),
            text: text.clone(),
        }));
        let own = staged
            .link
            .as_ref()
            .map(|(_, columns)| columns.clone())
            .or_else(|| columns.remove(&staged.stored));
        tables.push(describe(staged, name, input, own.unwrap_or_default()));
    }
    resolve_foreign_keys(&drafts, &mut tables);
    rename(db, &drafts, &names)?;
    let links = drafts
        .into_iter()
        .zip(names)
        .filter_map(|((_, staged), name)| Some((name, staged.link?.0)));
    Ok((tables, notes, links.collect()))
}

fn raw_table_name(input: &Input, staged: &StagedTable, is_only_source: bool) -> String {
    if (is_only_source || input.no_table_prefix) && !input.alias_given && !staged.path.is_empty() {
        return staged.path.join("_");
    }
    std::iter::once(&input.alias)
        .chain(&staged.path)
        .map(|part| part.to_lowercase())
        .collect::<Vec<_>>()
        .join("_")
}

fn stored_columns(db: &Connection) -> duckdb::Result<HashMap<String, Vec<Column>>> {
    let mut query = db.prepare(&format!(
        "SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE database_name = {} \
         ORDER BY column_index",
        literal(CATALOG)
    ))?;
    let mut columns: HashMap<String, Vec<Column>> = HashMap::new();
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let column = Column {
            name: row.get(1)?,
            data_type: row.get::<_, String>(2)?.into(),
            description: None,
        };
        columns.entry(row.get(0)?).or_default().push(column);
    }
    Ok(columns)
}

fn describe(staged: &StagedTable, name: &str, input: &Input, mut columns: Vec<Column>) -> Table {
    for (original, description) in &staged.declared.column_descriptions {
        if let Some(column) = columns
            .iter_mut()
            .find(|column| column.name == staged.column(original))
        {
            column.description = Some(description.clone());
        }
    }
    let mut table = Table {
        name: name.to_owned(),
        source: input.alias.clone(),
        rows: staged.rows,
        columns,
        description: staged.declared.description.clone(),
        ..Table::default()
    };
    table.primary_key =
        resolve_columns(&staged.declared.primary_key, staged, &table).unwrap_or_default();
    table
}

/// The columns under their stored names, if the table has them all.
fn resolve_columns(
    originals: &[String],
    staged: &StagedTable,
    table: &Table,
) -> Option<Vec<String>> {
    originals
        .iter()
        .map(|original| Some(table.column(staged.column(original))?.name.clone()))
        .collect()
}

fn resolve_foreign_keys(drafts: &[(usize, StagedTable)], tables: &mut [Table]) {
    let by_path: HashMap<_, _> = drafts
        .iter()
        .enumerate()
        .map(|(index, (source, staged))| ((*source, &staged.path), index))
        .collect();
    for (index, (source, staged)) in drafts.iter().enumerate() {
        for key in &staged.declared.foreign_keys {
            let linked = by_path.get(&(*source, &key.table)).and_then(|&parent| {
                let references = match key.references.as_slice() {
                    [] => tables[parent].primary_key.clone(),
                    named => resolve_columns(named, &drafts[parent].1, &tables[parent])?,
                };
                let columns = resolve_columns(&key.columns, staged, &tables[index])?;
                let table = tables[parent].name.clone();
                (columns.len() == references.len()).then_some(ForeignKey {
                    columns,
                    table,
                    references,
                })
            });
            if let Some(key) = linked.filter(|key| !tables[index].foreign_keys.contains(key)) {
                tables[index].foreign_keys.push(key);
            }
        }
    }
}

fn rename(db: &Connection, drafts: &[(usize, StagedTable)], names: &[String]) -> Result<()> {
    let taken: std::collections::HashSet<_> =
        names.iter().map(|name| name.to_lowercase()).collect();
    let mut temp_renames = String::new();
    let mut final_renames = String::new();
    let moves =
        |staged: &StagedTable, name: &String| staged.link.is_none() && staged.stored != *name;
    for (index, ((_, staged), name)) in drafts
        .iter()
        .zip(names)
        .enumerate()
        .filter(|(_, ((_, d), n))| moves(d, n))
    {
        let mut from = staged.sql();
        // A table of a copied DuckDB file may have the name that another is about to get.
        if taken.contains(&staged.stored.to_lowercase()) {
            let parked = ident(&format!("dabble parked #{index}"));
            _ = writeln!(temp_renames, "ALTER TABLE {from} RENAME TO {parked};");
            from = format!("{CATALOG}.main.{parked}");
        }
        _ = writeln!(
            final_renames,
            "ALTER TABLE {from} RENAME TO {};",
            ident(name)
        );
    }
    db.execute_batch(&format!("BEGIN; {temp_renames} {final_renames} COMMIT;"))
        .map_err(db::error)
}
