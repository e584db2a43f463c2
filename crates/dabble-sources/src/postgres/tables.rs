//! Loads the tables that a script has created.

use std::path::PathBuf;

use dabble_core::Original;
use dabble_core::Result;
use dabble_core::sql::ident;
use dabble_core::text::{count, some_of};

use dabble_store::load::{Declared, DeclaredKey, Loader, TablePath};

use super::catalog::{Catalog, Key, Table};
use super::types::PgType;
use super::{needs_postgres, rows, views};
use crate::sql::keys::{self, Kept};

pub(super) fn load((catalog, spool): (Catalog, PathBuf), loader: &mut Loader<'_>) -> Result<()> {
    catalog.notes.iter().for_each(|note| loader.note(note));
    let shown: Vec<usize> = (0..catalog.tables.len())
        .filter(|&index| {
            catalog.is_live(index)
                && !catalog.tables[index].is_partition
                && !catalog.tables[index].is_temporary
        })
        .collect();
    let database = |index: &usize| &catalog.tables[*index].key.database;
    let several_databases = shown
        .iter()
        .any(|index| database(index) != database(&shown[0]));
    let path = |key: &Key| key.path(several_databases);

    let is_data_only = shown
        .iter()
        .all(|index| catalog.tables[*index].is_undefined);
    let mut empty = Vec::new();
    let mut derived = views::Derived::new(&catalog);
    for index in shown {
        let table = &catalog.tables[index];
        let declared = declared(&catalog, index, &path);
        if let Some(view) = &table.view {
            derived.add_view(&table.key, path(&table.key), view, declared);
        } else if table.is_undefined && !table.has_own_rows() && !is_data_only {
            empty.push(table.key.to_string());
        } else if table.live_columns().next().is_none() {
            loader.note(format!(
                "table {} is left out: it has no columns",
                table.key
            ));
        } else {
            let family = catalog.family(index);
            loader.add_pieces(path(&table.key), |pieces| {
                rows::split(&catalog, &family, &spool, pieces)
            })?;
            let staged = loader.newest();
            staged.declared = declared;
            staged.notes.extend(notes(&catalog, &family));
            derived.add_table(table, staged);
            drop_conflicts(table, loader)?;
        }
    }
    if !empty.is_empty() {
        loader.note(format!(
            "left out, as the dump neither creates them nor has rows for them: {}",
            some_of(&empty, 5)
        ));
    }
    loader.after_file_access_disabled(move |loader| derived.evaluate(loader));
    Ok(())
}

pub(super) fn notes(catalog: &Catalog, family: &[usize]) -> Vec<String> {
    let members = || family.iter().map(|index| &catalog.tables[*index]);
    let mut notes = Vec::new();
    if catalog.tables[family[0]].is_undefined {
        notes.push(
            "the dump has its rows but does not create it, so its types come from its values"
                .to_owned(),
        );
    }
    for (is_partition, what) in [
        (true, "its partitions, which are no tables of their own"),
        (false, "the tables that inherit from it"),
    ] {
        let names: Vec<_> = members()
            .skip(1)
            .filter(|member| member.is_partition == is_partition)
            .map(|member| &member.key.name)
            .collect();
        notes.extend(
            (!names.is_empty())
                .then(|| format!("holds the rows of {what}: {}", some_of(&names, 3))),
        );
    }
    let is_padded = |kind: &PgType| matches!(kind, PgType::Padded(length) if *length != Some(1));
    let padded: Vec<_> = members()
        .take(1)
        .flat_map(Table::live_columns)
        .filter(|(_, c)| is_padded(&c.kind))
        .map(|(_, c)| &c.name)
        .collect();
    if !padded.is_empty() {
        notes.push(format!(
            "char(n) values lose the trailing spaces that Postgres ignores: {}",
            some_of(&padded, 5)
        ));
    }
    let triggers: Vec<_> = members()
        .filter(|member| member.fired_triggers)
        .flat_map(|member| &member.triggers)
        .collect();
    if !triggers.is_empty() {
        notes.push(format!(
            "its rows are as the dump gives them; {} did not run on them, but would if the dump were restored",
            some_of(&triggers, 3)
        ));
    }
    notes
}

pub(super) fn declared(
    catalog: &Catalog,
    index: usize,
    path: &dyn Fn(&Key) -> TablePath,
) -> Declared {
    let table = &catalog.tables[index];
    let comments = table
        .live_columns()
        .filter_map(|(_, column)| Some((column.name.clone(), catalog.description(column)?)));
    let enums = table.live_columns().filter_map(|(_, column)| {
        let values = catalog.enum_values(column)?;
        Some((column.name.clone(), Original::Enum(values.to_vec())))
    });
    // Older dumps declare a partitioned table's keys on its partitions.
    let holders = catalog
        .family(index)
        .into_iter()
        .filter(|member| *member == index || catalog.tables[*member].is_partition);
    let foreign_keys = holders
        .flat_map(|holder| &catalog.tables[holder].foreign_keys)
        .map(|key| {
            let schema = key
                .table
                .schema
                .clone()
                .unwrap_or_else(|| table.key.schema.clone());
            let parent = Key {
                database: table.key.database.clone(),
                schema,
                name: key.table.name.clone(),
            };
            DeclaredKey {
                columns: key.columns.clone(),
                table: path(&parent),
                references: key.references.clone(),
            }
        });
    Declared {
        description: table.comment.clone(),
        column_descriptions: comments
            .chain(
                table
                    .view
                    .iter()
                    .flat_map(|view| view.column_comments.clone()),
            )
            .collect(),
        originals: enums.collect(),
        primary_key: table.primary_key.clone(),
        foreign_keys: foreign_keys.collect(),
        is_view: table.view.is_some(),
    }
}

/// `ON CONFLICT DO NOTHING`, applied to the table that was loaded last: the first row of each key stays.
fn drop_conflicts(table: &Table, loader: &mut Loader<'_>) -> Result<()> {
    let mut keys_with_conflicts = 0;
    for key in &table.conflict_keys {
        let staged = loader.newest();
        let columns: Vec<_> = key
            .iter()
            .map(|column| ident(staged.column(column)))
            .collect();
        let dropped = keys::delete_repeats(&columns, Kept::First, loader)?;
        if dropped > 0 {
            keys_with_conflicts += 1;
            loader.newest().notes.push(format!(
                "ON CONFLICT DO NOTHING left out {}",
                count(dropped, "row")
            ));
        }
    }
    // Which row stays would then depend on how the conflicts interleave.
    if keys_with_conflicts > 1 {
        return Err(needs_postgres(format_args!(
            "ON CONFLICT on several keys of {}",
            table.key
        )));
    }
    Ok(())
}
