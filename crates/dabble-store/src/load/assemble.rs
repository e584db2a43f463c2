//! The last step of a load: final names, and the description of what was loaded.

use std::collections::HashMap;
use std::fmt::Write;

use dabble_core::sql::{ident, literal};
use dabble_core::{Column, ForeignKey, Note, Result, Table};
use duckdb::Connection;

use super::{CATALOG, Draft, Loaded, Loader, names};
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
        drafts.extend(loader.tables.into_iter().map(|draft| (source, draft)));
    }

    let lone = plan.inputs.len() == 1;
    let spelled: Vec<_> = drafts
        .iter()
        .map(|(source, draft)| spelling(&plan.inputs[*source], draft, lone) + draft.suffix)
        .collect();
    let wanted: Vec<_> = spelled.iter().map(|name| names::plain(name)).collect();
    let names = names::distinct(&wanted, |index| wanted[index] == spelled[index]);

    let mut columns = stored_columns(db).map_err(db::error)?;
    let mut tables = Vec::new();
    for (((source, draft), name), wanted) in drafts.iter().zip(&names).zip(&wanted) {
        let input = &plan.inputs[*source];
        let collision = (name != wanted).then(|| {
            let original = if draft.path.is_empty() {
                input.shown().display().to_string()
            } else {
                draft.path.join(".")
            };
            format!(
                "this is {original} of {}; another table has the name {wanted}",
                input.alias
            )
        });
        notes.extend(collision.iter().chain(&draft.notes).map(|text| Note {
            about: name.clone(),
            text: text.clone(),
        }));
        let own = draft
            .link
            .as_ref()
            .map(|(_, columns)| columns.clone())
            .or_else(|| columns.remove(&draft.stored));
        tables.push(describe(draft, name, input, own.unwrap_or_default()));
    }
    link_keys(&drafts, &mut tables);
    rename(db, &drafts, &names)?;
    let links = drafts
        .into_iter()
        .zip(names)
        .filter_map(|((_, draft), name)| Some((name, draft.link?.0)));
    Ok((tables, notes, links.collect()))
}

fn spelling(input: &Input, draft: &Draft, lone: bool) -> String {
    if (lone || input.keeps_names) && !input.alias_given && !draft.path.is_empty() {
        return draft.path.join("_");
    }
    std::iter::once(&input.alias)
        .chain(&draft.path)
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

fn describe(draft: &Draft, name: &str, input: &Input, mut columns: Vec<Column>) -> Table {
    for (original, description) in &draft.declared.column_descriptions {
        if let Some(column) = columns
            .iter_mut()
            .find(|column| column.name == draft.column(original))
        {
            column.description = Some(description.clone());
        }
    }
    let mut table = Table {
        name: name.to_owned(),
        source: input.alias.clone(),
        rows: draft.rows,
        columns,
        description: draft.declared.description.clone(),
        ..Table::default()
    };
    table.primary_key = existing(&draft.declared.primary_key, draft, &table).unwrap_or_default();
    table
}

/// The columns under their stored names, if the table has them all.
fn existing(originals: &[String], draft: &Draft, table: &Table) -> Option<Vec<String>> {
    originals
        .iter()
        .map(|original| Some(table.column(draft.column(original))?.name.clone()))
        .collect()
}

fn link_keys(drafts: &[(usize, Draft)], tables: &mut [Table]) {
    let by_path: HashMap<_, _> = drafts
        .iter()
        .enumerate()
        .map(|(index, (source, draft))| ((*source, &draft.path), index))
        .collect();
    for (index, (source, draft)) in drafts.iter().enumerate() {
        for key in &draft.declared.foreign_keys {
            let linked = by_path.get(&(*source, &key.table)).and_then(|&parent| {
                let references = match key.references.as_slice() {
                    [] => tables[parent].primary_key.clone(),
                    named => existing(named, &drafts[parent].1, &tables[parent])?,
                };
                let columns = existing(&key.columns, draft, &tables[index])?;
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

fn rename(db: &Connection, drafts: &[(usize, Draft)], names: &[String]) -> Result<()> {
    let taken: std::collections::HashSet<_> =
        names.iter().map(|name| name.to_lowercase()).collect();
    let mut aside = String::new();
    let mut finally = String::new();
    let moves = |draft: &Draft, name: &String| draft.link.is_none() && draft.stored != *name;
    for (index, ((_, draft), name)) in drafts
        .iter()
        .zip(names)
        .enumerate()
        .filter(|(_, ((_, d), n))| moves(d, n))
    {
        let mut from = draft.sql();
        // An adopted table may sit under the name that another is about to get.
        if taken.contains(&draft.stored.to_lowercase()) {
            let parked = ident(&format!("dabble parked #{index}"));
            _ = writeln!(aside, "ALTER TABLE {from} RENAME TO {parked};");
            from = format!("{CATALOG}.main.{parked}");
        }
        _ = writeln!(finally, "ALTER TABLE {from} RENAME TO {};", ident(name));
    }
    db.execute_batch(&format!("BEGIN; {aside} {finally} COMMIT;"))
        .map_err(db::error)
}
