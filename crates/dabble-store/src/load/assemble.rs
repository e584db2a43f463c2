//! The last step of a load: final names, and the description of what was loaded.

use std::collections::HashMap;
use std::fmt::Write;

use dabble_core::sql::{ident, literal};
use dabble_core::{Affects, Column, Error, ForeignKey, Note, Result, Table};
use duckdb::Connection;

use super::companion::by_file_query;
use super::{CATALOG, Companion, Loaded, Loader, Place, StagedTable, names};
use crate::db;
use crate::load::{Input, Plan};

/// A table with the place of its source among the plan's inputs.
type Draft = (usize, StagedTable);

pub(super) fn finish(db: &Connection, plan: &Plan, loaders: Vec<Loader<'_>>) -> Result<Loaded> {
    let mut loaded = Loaded {
        notes: plan.notes.clone(),
        ..Loaded::default()
    };
    let mut drafts = Vec::new();
    for (source, loader) in loaders.into_iter().enumerate() {
        loaded
            .notes
            .extend(source_notes(&plan.inputs[source], &loader));
        loaded.readme_sheets.extend(loader.readme_sheets);
        for staged in loader.tables {
            let by_file = (staged.files.len() > 1).then(|| StagedTable {
                companion: Some(Companion::ByFile),
                ..StagedTable::new(staged.path.clone(), String::new(), staged.rows)
            });
            drafts.push((source, staged));
            drafts.extend(by_file.map(|view| (source, view)));
        }
    }

    let (wanted, names) = choose_names(plan, &drafts);
    check_projects_keep_names(plan, &drafts, &wanted)?;
    rename(db, &drafts, &names)?;
    add_by_file_views(db, &drafts, &names)?;
    let mut columns = stored_columns(db).map_err(db::error)?;
    let mut tables = Vec::new();
    for (index, (source, staged)) in drafts.iter().enumerate() {
        let input = &plan.inputs[*source];
        let name = &names[index];
        if let Some(companion) = staged.companion {
            let parent = &names[parent_of(&drafts, index)];
            loaded.notes.push(Note::new(parent, companion.note(name)));
        } else if *name != wanted[index] {
            let text = collision_note(input, staged, &wanted[index]);
            loaded.notes.push(Note::new(name, text));
            loaded
                .notes
                .extend(displacement(plan, &drafts, &names, index, &wanted[index]));
        }
        loaded.notes.extend(table_notes(name, input, staged));
        let own = match &staged.link {
            Some((_, columns)) => columns.clone(),
            None => columns.remove(name).unwrap_or_default(),
        };
        tables.push(describe(staged, name, input, own));
    }
    resolve_foreign_keys(&drafts, &mut tables);

    for ((_, staged), table) in drafts.into_iter().zip(tables) {
        let place = Place::of(&staged).map(|place| (table.name.clone(), place));
        loaded.places.extend(place);
        if !staged.in_place.is_empty() {
            loaded.in_place.insert(table.name.clone(), staged.in_place);
        }
        let link = staged.link.map(|(link, _)| (table.name.clone(), link));
        loaded.links.extend(link);
        if staged.companion.is_none_or(Companion::is_listed) {
            loaded.tables.push(table);
        } else {
            loaded.companions.push(Table {
                description: Some(Companion::MARK.to_owned()),
                ..table
            });
        }
    }
    // Where notes are cut short, the warnings must not be.
    loaded.notes.sort_by_key(|note| !note.is_warning());
    Ok(loaded)
}

fn source_notes(input: &Input, loader: &Loader<'_>) -> Vec<Note> {
    let alias = &input.alias;
    let warning = |text: &String| Note::warning(alias, input.reword(text), Affects::Source);
    let mut notes: Vec<_> = loader.warnings.iter().map(warning).collect();
    notes.extend(
        loader
            .notes
            .iter()
            .map(|text| Note::new(alias, input.reword(text))),
    );
    if loader.tables.is_empty() && loader.failure.is_none() {
        notes.push(Note::new(alias, "it holds no tables"));
    }
    notes
}

fn table_notes(name: &str, input: &Input, staged: &StagedTable) -> impl Iterator<Item = Note> {
    let warnings = staged.warnings.iter().map(move |(affects, text)| {
        let affects = match affects {
            Affects::Column(original) => Affects::Column(staged.column(original).to_owned()),
            other => other.clone(),
        };
        Note::warning(name, input.reword(text), affects)
    });
    warnings.chain(
        staged
            .notes
            .iter()
            .map(move |text| Note::new(name, input.reword(text))),
    )
}

/// A project's table takes its name even from a source that had it alone, so queries of that name change their meaning.
fn displacement(
    plan: &Plan,
    drafts: &[Draft],
    names: &[String],
    loser: usize,
    wanted: &str,
) -> Option<Note> {
    let winner = names
        .iter()
        .position(|name| name.eq_ignore_ascii_case(wanted))?;
    let input = |index: usize| &plan.inputs[drafts[index].0];
    (input(loser).projects.is_empty() && !input(winner).projects.is_empty()).then(|| {
        let text = format!(
            "{} has a table of this name too, which is called {} here",
            input(loser).alias,
            names[loser]
        );
        Note::warning(&names[winner], text, Affects::Table)
    })
}

fn collision_note(input: &Input, staged: &StagedTable, wanted: &str) -> String {
    let original = if staged.path.is_empty() {
        input.reword(&input.display_path().to_string_lossy())
    } else {
        staged.path.join(".")
    };
    format!(
        "this is {original} of {}; another table has the name {wanted}",
        input.alias
    )
}

/// The name that each table would like, and the one that it gets.
fn choose_names(plan: &Plan, drafts: &[Draft]) -> (Vec<String>, Vec<String>) {
    let is_only_source = plan.inputs.len() == 1;
    let spelled: Vec<_> = drafts
        .iter()
        .map(|(source, staged)| {
            let suffix = staged.companion.map_or("", Companion::suffix);
            raw_table_name(&plan.inputs[*source], staged, is_only_source) + suffix
        })
        .collect();
    let wanted: Vec<_> = spelled.iter().map(|name| names::sanitize(name)).collect();
    let names = names::distinct(&wanted, |index| {
        let is_companion = drafts[index].1.companion.is_some();
        let is_of_project = !plan.inputs[drafts[index].0].projects.is_empty();
        (
            !is_of_project,
            is_companion,
            wanted[index] != spelled[index],
        )
    });
    (wanted, names)
}

/// One of the two would get a suffix, and its project's definitions would then read the other.
fn check_projects_keep_names(plan: &Plan, drafts: &[Draft], wanted: &[String]) -> Result<()> {
    let mut owners = HashMap::new();
    for ((source, _), name) in drafts.iter().zip(wanted) {
        let Some(project) = plan.inputs[*source].projects.first() else {
            continue;
        };
        if let Some(other) = owners
            .insert(name.to_lowercase(), project)
            .filter(|other| *other != project)
        {
            let (one, other) = (project.display(), other.display());
            return Err(Error::new(format!("two sources have a table called {name}: {other} and {one}"))
            .hint("use one at a time, or give one of them another alias, which a project has under [sources]."));
        }
    }
    Ok(())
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

/// The table that a companion accompanies.
fn parent_of(drafts: &[Draft], companion: usize) -> usize {
    let (source, staged) = &drafts[companion];
    let is_parent = |(other_source, other): &Draft| {
        other_source == source && other.path == staged.path && other.companion.is_none()
    };
    let before = drafts[..companion].iter().rposition(is_parent);
    before.unwrap_or(companion)
}

/// Each view's draft follows that of its table.
fn add_by_file_views(db: &Connection, drafts: &[Draft], names: &[String]) -> Result<()> {
    for (index, (_, staged)) in drafts.iter().enumerate() {
        if staged.files.len() < 2 {
            continue;
        }
        let table = &names[index];
        let lacks_rowid = !staged.in_place.is_empty()
            || db::describe(db, &format!("FROM {CATALOG}.main.{}", ident(table)))?
                .iter()
                .any(|column| column.name.eq_ignore_ascii_case("rowid"));
        db.execute_batch(&format!(
            "CREATE VIEW {CATALOG}.main.{} AS {}",
            ident(&names[index + 1]),
            by_file_query(table, lacks_rowid, &staged.files)
        ))
        .map_err(db::error)?;
    }
    Ok(())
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
        let column = Column::new(row.get::<_, String>(1)?, row.get::<_, String>(2)?);
        columns.entry(row.get(0)?).or_default().push(column);
    }
    Ok(columns)
}

fn describe(staged: &StagedTable, name: &str, input: &Input, mut columns: Vec<Column>) -> Table {
    let position = |columns: &[Column], declared: &str| {
        let name = staged.column(declared);
        columns.iter().position(|column| column.name == name)
    };
    for (declared, description) in &staged.declared.column_descriptions {
        if let Some(at) = position(&columns, declared) {
            columns[at].description = Some(description.clone());
        }
    }
    for (declared, original) in &staged.declared.originals {
        if let Some(at) = position(&columns, declared) {
            columns[at].original = Some(original.clone());
        }
    }
    let mut table = Table {
        name: name.to_owned(),
        source: input.alias.clone(),
        rows: staged.rows,
        columns,
        description: staged.declared.description.clone(),
        derived: staged.declared.is_view || staged.companion.is_some(),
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

fn resolve_foreign_keys(drafts: &[Draft], tables: &mut [Table]) {
    let by_path: HashMap<_, _> = drafts
        .iter()
        .enumerate()
        .filter(|(_, (_, staged))| staged.companion.is_none())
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

fn rename(db: &Connection, drafts: &[Draft], names: &[String]) -> Result<()> {
    let taken: std::collections::HashSet<_> =
        names.iter().map(|name| name.to_lowercase()).collect();
    let mut temp_renames = String::new();
    let mut final_renames = String::new();
    let moves =
        |staged: &StagedTable, name: &String| !staged.stored.is_empty() && staged.stored != *name;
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
            "ALTER {} {from} RENAME TO {};",
            staged.keyword(),
            ident(name)
        );
    }
    db.execute_batch(&format!("BEGIN; {temp_renames} {final_renames} COMMIT;"))
        .map_err(db::error)
}
