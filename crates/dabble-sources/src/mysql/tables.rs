//! Loads the tables that scripts have created.

use dabble_core::sql::ident;
use dabble_core::text::{count, some_of};
use dabble_core::{Affects, Result};
use dabble_store::load::Loader;

use super::catalog::{Catalog, Table};
use super::insert::OnRepeat;
use super::needs_mysql;
use super::rows::{self, Found};
use super::types::MyType;
use super::views::Derived;
use crate::sql::keys::{self, Kept};

pub(super) fn load(catalog: Catalog, loader: &mut Loader<'_>) -> Result<()> {
    catalog.notes.iter().for_each(|note| loader.note(note));
    catalog
        .warnings
        .iter()
        .for_each(|warning| loader.warn(warning));
    let tables: Vec<_> = catalog
        .tables
        .iter()
        .filter(|table| !table.is_temporary)
        .collect();
    let with_database = tables
        .iter()
        .any(|table| table.database != tables[0].database);
    let now = jiff::Timestamp::now().as_second() * 1_000_000;
    let mut derived = Derived::new(with_database);
    for &table in &tables {
        if table.view.is_some() {
            derived.add_view(table);
            continue;
        }
        let mut add = |in_order| {
            let added = loader.add_pieces(table.path(with_database), |pieces| {
                rows::split(table, now, in_order, pieces)
            })?;
            if added.found.needs_order {
                loader.drop_newest()?;
            }
            Result::<Found>::Ok(added.found)
        };
        let found = match add(false)? {
            found if found.needs_order => add(true)?,
            found => found,
        };
        drop_repeats(table, &found, loader)?;
        if !catalog.is_from_dump {
            warn_of_repeats(table, loader)?;
        }
        found.seen.apply(&table.columns, loader)?;
        let staged = loader.newest();
        staged.declared = table.declared(with_database);
        if table.is_undefined() {
            let text =
                "the dump has its rows but does not create it, so its types come from its values";
            staged.notes.push(text.to_owned());
        }
        staged
            .warnings
            .extend(warning_of_triggers(table, &tables).map(|text| (Affects::Table, text)));
        derived.add_table(table, &found.uncomputed, staged);
    }
    if tables.iter().any(|table| has_moments_in_no_zone(table)) {
        loader.note("it sets no time zone, so its TIMESTAMP values are taken as UTC");
    }
    loader.after_file_access_disabled(move |loader| derived.evaluate(loader));
    Ok(())
}

fn has_moments_in_no_zone(table: &Table) -> bool {
    table
        .columns
        .iter()
        .any(|column| matches!(column.kind, MyType::Timestamp(_)))
        && table
            .segments
            .iter()
            .any(|segment| segment.insert.settings.zone.is_none())
}

/// A dump creates its triggers after its rows. In another script, they may change the new row or other tables.
fn warning_of_triggers(table: &Table, all: &[&Table]) -> Option<String> {
    let mut names = Vec::new();
    for other in all.iter().filter(|other| other.database == table.database) {
        for trigger in other.triggers.iter().filter(|trigger| trigger.has_fired) {
            let is_target = trigger
                .targets
                .iter()
                .any(|target| target.eq_ignore_ascii_case(&table.name));
            if is_target || (trigger.sets_row && other.name == table.name) {
                names.push(&trigger.name);
            }
        }
    }
    (!names.is_empty()).then(|| format!("its rows are as the script gives them; in MySQL, the trigger {} would have changed them", some_of(&names, 3)))
}

/// A server's dump has none, but someone's own script may.
fn warn_of_repeats(table: &Table, loader: &mut Loader<'_>) -> Result<()> {
    let staged = loader.newest();
    let key = table
        .primary_key
        .iter()
        .filter_map(|name| Some(&table.columns[table.position(name).ok()?].name));
    let key: Vec<_> = key.map(|name| ident(staged.column(name))).collect();
    let sql = format!(
        "SELECT EXISTS (SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1)",
        staged.sql(),
        key.join(", ")
    );
    if !key.is_empty()
        && loader.supervised(None, || loader.db().query_row(&sql, [], |row| row.get(0)))?
    {
        let text =
            "some rows have the same primary key. MySQL would refuse them, and here all are kept";
        loader
            .newest()
            .warnings
            .push((Affects::Table, text.to_owned()));
    }
    Ok(())
}

/// INSERT IGNORE and REPLACE, applied to the table that was loaded last: the first or the last row of each key stays.
fn drop_repeats(table: &Table, found: &Found, loader: &mut Loader<'_>) -> Result<()> {
    let ways: Vec<_> = found
        .on_repeat
        .iter()
        .filter(|way| **way != OnRepeat::Fail)
        .collect();
    let kept = if ways == [&OnRepeat::Replace] {
        Kept::Last
    } else {
        Kept::First
    };
    let mut keys_with_repeats = 0;
    for key in table
        .unique_keys
        .iter()
        .filter(|key| !key.is_empty() && !ways.is_empty())
    {
        let staged = loader.newest();
        let compared = |name: &String| {
            let column = &table.columns[table.position(name).ok()?];
            let collation = if table.ignores_case(column) {
                " COLLATE NOCASE.NOACCENT"
            } else {
                ""
            };
            Some(format!(
                "({}{collation})",
                ident(staged.column(&column.name))
            ))
        };
        let Some(columns) = key.iter().map(compared).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let dropped = keys::delete_repeats(&columns, kept, loader)?;
        if dropped > 0 {
            keys_with_repeats += 1;
            loader.newest().notes.push(format!(
                "{} with the key of another left out, as the script says",
                count(dropped, "row")
            ));
        }
    }
    // Which row stays would then depend on how they interleave.
    let is_plain =
        keys_with_repeats == 1 && matches!(ways[..], [OnRepeat::Ignore | OnRepeat::Replace]);
    if keys_with_repeats > 0 && !is_plain {
        return Err(needs_mysql(format_args!(
            "what becomes of the rows of {} that repeat a key",
            table.name
        )));
    }
    Ok(())
}
