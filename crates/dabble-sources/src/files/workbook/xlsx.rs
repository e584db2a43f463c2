//! The merges, hidden rows and defined tables of an xlsx sheet.

use std::collections::HashMap;

use calamine::Dimensions;
use dabble_core::Result;
use dabble_store::load::Job;
use quick_xml::events::BytesStart;

use super::package::{Package, attribute};
use super::{Structure, damaged};
use crate::files::grid::DefinedTable;

/// One part's link to another.
struct Relation {
    id: String,
    kind: String,
    part: String,
}

/// Those of the sheet that is `wanted`, or else of the visible ones. A fault is left for [`structure`] to report.
pub(super) fn structures(
    package: &mut Package,
    wanted: Option<&str>,
    job: &Job<'_>,
) -> Result<HashMap<String, Structure>> {
    let workbook = workbook_part(package, job)?;
    let mut names = Vec::new();
    package.each_element(&workbook, job, |name, tag| {
        let is_visible = attribute(tag, "state").is_none_or(|state| state == "visible");
        let is_wanted = |sheet: &String| wanted.map_or(is_visible, |wanted| wanted == sheet);
        names.extend(attribute(tag, "name").filter(|sheet| name == "sheet" && is_wanted(sheet)));
    })?;
    let named = |name: String| Some((name.clone(), structure(package, &name, job).ok()?));
    Ok(names.into_iter().map_while(named).collect())
}

pub(super) fn structure(package: &mut Package, sheet: &str, job: &Job<'_>) -> Result<Structure> {
    let part = part_of(package, sheet, job)?;
    let mut structure = Structure::default();
    if package.mentions(&part, &["mergeCell", "hidden"], job)? {
        add_merges_and_hidden_rows(package, &part, &mut structure, job)?;
    }
    for table in relations(package, &part, job)?
        .iter()
        .filter(|link| link.kind == "table")
    {
        package.each_element(&table.part, job, |name, tag| {
            if name == "table" {
                structure.tables.extend(defined_table(tag));
            }
        })?;
    }
    structure
        .tables
        .sort_by_key(|table| (table.lines.start, table.columns.start));
    Ok(structure)
}

pub(super) fn may_have_formulas(package: &mut Package, sheet: &str, job: &Job<'_>) -> Result<bool> {
    let part = part_of(package, sheet, job)?;
    package.mentions(&part, &["<f", ":f>", ":f "], job)
}

fn add_merges_and_hidden_rows(
    package: &mut Package,
    part: &str,
    structure: &mut Structure,
    job: &Job<'_>,
) -> Result<()> {
    let mut row = 0u32;
    package.each_element(part, job, |name, tag| match name {
        "row" => {
            let number = attribute(tag, "r").and_then(|number| number.parse().ok());
            row = number.unwrap_or(row.saturating_add(1));
            if tag.attributes_raw().contains("hidden")
                && matches!(attribute(tag, "hidden").as_deref(), Some("1" | "true"))
            {
                structure.hidden_rows.push(row.saturating_sub(1)..row);
            }
        }
        "mergeCell" => structure.merges.extend(range(tag)),
        _ => {}
    })
}

fn workbook_part(package: &mut Package, job: &Job<'_>) -> Result<String> {
    let main = relations(package, "", job)?
        .into_iter()
        .find(|link| link.kind == "officeDocument");
    Ok(main.map_or_else(|| "xl/workbook.xml".to_owned(), |link| link.part))
}

/// The name of the part that holds a sheet.
fn part_of(package: &mut Package, sheet: &str, job: &Job<'_>) -> Result<String> {
    let workbook = workbook_part(package, job)?;
    let mut id = None;
    package.each_element(&workbook, job, |name, tag| {
        if name == "sheet" && attribute(tag, "name").as_deref() == Some(sheet) {
            id = attribute(tag, "id");
        }
    })?;
    let mut links = relations(package, &workbook, job)?.into_iter();
    let link = links.find(|link| Some(&link.id) == id.as_ref());
    link.map(|link| link.part)
        .ok_or_else(|| damaged("the sheet has no part"))
}

fn relations(package: &mut Package, part: &str, job: &Job<'_>) -> Result<Vec<Relation>> {
    let (folder, file) = part.rsplit_once('/').unwrap_or(("", part));
    let mut relations = Vec::new();
    package.each_element(
        &resolve(folder, &format!("_rels/{file}.rels")),
        job,
        |_, tag| {
            if let [Some(id), Some(kind), Some(target)] =
                ["Id", "Type", "Target"].map(|name| attribute(tag, name))
            {
                relations.push(Relation {
                    id,
                    kind: kind.rsplit('/').next().unwrap_or_default().to_owned(),
                    part: resolve(folder, &target),
                });
            }
        },
    )?;
    Ok(relations)
}

fn resolve(folder: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut names = Vec::new();
    for name in start.split('/').chain(target.split('/')) {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            name => names.push(name),
        }
    }
    names.join("/")
}

fn defined_table(tag: &BytesStart<'_>) -> Option<DefinedTable> {
    let Dimensions { start, end } = range(tag)?;
    Some(DefinedTable {
        name: attribute(tag, "displayName").or_else(|| attribute(tag, "name"))?,
        lines: u64::from(start.0) + 1..u64::from(end.0) + 2,
        columns: start.1 as usize..end.1 as usize + 1,
        has_header: attribute(tag, "headerRowCount").is_none_or(|rows| rows != "0"),
        has_totals: attribute(tag, "totalsRowCount").is_some_and(|rows| rows != "0"),
    })
}

/// Reads `ref="A1:C5"`.
fn range(tag: &BytesStart<'_>) -> Option<Dimensions> {
    let text = attribute(tag, "ref")?.replace('$', "");
    let (start, end) = text.split_once(':').unwrap_or((&text, &text));
    Some(Dimensions {
        start: position(start)?,
        end: position(end)?,
    })
}

/// The row and the column of a cell such as `AB12`, counted from 0.
fn position(cell: &str) -> Option<(u32, u32)> {
    let (letters, digits) = cell.split_at(cell.find(|c: char| !c.is_ascii_uppercase())?);
    let column = letters.bytes().try_fold(0u32, |column, letter| {
        column
            .checked_mul(26)?
            .checked_add(u32::from(letter - b'A') + 1)
    })?;
    Some((
        digits.parse::<u32>().ok()?.checked_sub(1)?,
        column.checked_sub(1)?,
    ))
}
