//! A dictionary that is laid out as a table, with a row for each column.

use dabble_core::text::squeezed;
use dabble_core::words::is_among;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Entry;

/// Headings, as [`squeezed`] gives them. The first of each list is the likeliest.
const TABLE: &str = "table tablename sheet sheetname file filename entity model dataset";
const COLUMN: &str =
    "column columnname field fieldname variable variablename attribute attributename name";
const DESCRIPTION: &str = "description columndescription fielddescription definition businessdefinition meaning \
    explanation desc comment comments notes note label";
const VAGUE: &str = "name comment comments notes note label";
const REFERENCES: &str = "references reference referencedcolumn foreignkey fk joinsto joins refersto linksto relationship";
/// After these words, a `table.column` in a description is a key that the column refers to.
const POINTERS: &str = "references refers fk foreign joins links";

/// Which cell of a row holds what.
pub(super) struct Layout {
    table: Option<usize>,
    column: usize,
    description: usize,
    references: Option<usize>,
    /// Whether its headings are those of a dictionary, and not those of any table with names or comments.
    pub is_clear: bool,
}

impl Layout {
    pub fn of(headings: &[String]) -> Option<Self> {
        let headings: Vec<_> = headings.iter().map(|heading| squeezed(heading)).collect();
        let find = |names: &str| {
            let mut names = names.split_whitespace();
            names.find_map(|name| headings.iter().position(|heading| heading == name))
        };
        let (column, description) = (find(COLUMN)?, find(DESCRIPTION)?);
        Some(Self {
            is_clear: ![column, description]
                .iter()
                .any(|at| is_among(&headings[*at], VAGUE)),
            table: find(TABLE),
            column,
            description,
            references: find(REFERENCES),
        })
    }

    pub fn entries(&self, rows: impl Iterator<Item = Vec<String>>) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut table = None;
        for row in rows {
            let cell =
                |at: Option<usize>| Some(row.get(at?)?.trim()).filter(|cell| !cell.is_empty());
            // People name a table only on its first row.
            table = cell(self.table).map(str::to_owned).or(table);
            let mut entry = Entry {
                table: table.clone(),
                column: cell(Some(self.column)).map(str::to_owned),
                description: cell(Some(self.description)).unwrap_or_default().to_owned(),
                references: None,
            };
            entry.references = cell(self.references)
                .and_then(key_in)
                .or_else(|| pointed_key(&entry.description));
            if let (None, Some((table, column))) =
                (&entry.table, entry.column.as_deref().and_then(key_in))
            {
                (entry.table, entry.column) = (Some(table), Some(column));
            }
            if entry.column.is_some() || cell(self.table).is_some() {
                entries.push(entry);
            }
        }
        entries
    }
}

/// The entries of each table in a document. One with no column of tables is of the table that its heading names.
pub(super) fn in_markdown(text: &str, is_table: impl Fn(&str) -> bool) -> Vec<Vec<Entry>> {
    let mut grids = Vec::new();
    let mut heading = String::new();
    let mut rows = Vec::<Vec<String>>::new();
    let mut words = String::new();
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. } | Tag::TableCell) => words.clear(),
            Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => heading.clone_from(&words),
            Event::End(TagEnd::TableCell) => rows
                .last_mut()
                .into_iter()
                .for_each(|row| row.push(words.clone())),
            Event::End(TagEnd::Table) => {
                let mut rows = std::mem::take(&mut rows).into_iter();
                let Some(layout) = rows.next().and_then(|headings| Layout::of(&headings)) else {
                    continue;
                };
                let table = std::iter::once(&*heading)
                    .chain(heading.split_whitespace())
                    .find(|name| is_table(name));
                let mut entries = layout.entries(rows);
                for entry in entries.iter_mut().filter(|entry| entry.table.is_none()) {
                    entry.table = table.map(str::to_owned);
                }
                grids.push(entries);
            }
            _ => {}
        }
    }
    grids
}

fn pointed_key(description: &str) -> Option<(String, String)> {
    let mut words = description.split_whitespace();
    words.find(|word| is_among(&squeezed(word), POINTERS))?;
    words.find_map(key_in)
}

/// `customers.id` or `customers(id)`, perhaps after a schema.
fn key_in(text: &str) -> Option<(String, String)> {
    let text = text.trim_matches(|c: char| !c.is_alphanumeric() && c != '_');
    let (table, column) = text.rsplit_once(['.', '('])?;
    Some((
        table.split_whitespace().last()?.to_owned(),
        column.to_owned(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_named_by_a_cell_above_or_by_the_heading() {
        let text = "## The `orders` table\n\n| Field | Type | Meaning |\n|-|-|-|\n| `buyer` | int | FK to people(id). |\n\n\
            # All\n\n|Table|Column|Notes|References|\n|-|-|-|-|\n|a|x|One.|-> b.y|\n||z|Two.||\n\n|Price|Size|\n|-|-|\n|1|2|";
        let entries = in_markdown(text, |name| name == "orders")
            .into_iter()
            .flatten();
        let shown = entries.map(|entry| {
            format!(
                "{}.{}: {} {:?}",
                entry.table.unwrap(),
                entry.column.unwrap(),
                entry.description,
                entry.references
            )
        });
        assert_eq!(
            Vec::from_iter(shown),
            [
                r#"orders.buyer: FK to people(id). Some(("people", "id"))"#,
                r#"a.x: One. Some(("b", "y"))"#,
                "a.z: Two. None"
            ]
        );
    }
}
