//! Finds which runs of a question's words are values in the data, with one query.

use std::collections::BTreeSet;

use dabble_catalog::Role;
use dabble_core::sql::{literal, name};
use dabble_sandbox::Rows;

use crate::schema::{ColumnId, Schema};
use crate::vocabulary::{is_glue, synonyms};
use crate::words::{Token, root, singular, stems};

/// In words.
pub(crate) const LONGEST_VALUE: usize = 8;

/// The stored values that questions spell, case aside.
#[derive(Default)]
pub(crate) struct Values {
    found: BTreeSet<(ColumnId, String)>,
    /// The phrases that have been looked for.
    sought: BTreeSet<String>,
}

impl Values {
    /// `None` if there is nothing new to look for, or nowhere to look.
    pub fn query(&mut self, question: &str, tokens: &[Token], schema: &Schema) -> Option<String> {
        let runs = (0..tokens.len()).flat_map(|start| {
            (start + 1..=tokens.len())
                .take(LONGEST_VALUE)
                .map(move |end| &tokens[start..end])
        });
        let phrases = runs.flat_map(|run| spellings(question, run));
        let phrases: Vec<_> = phrases
            .filter(|phrase| self.sought.insert(phrase.clone()))
            .collect();
        let longest = phrases.iter().map(String::len).max()? + 16;
        let select = |table| {
            let texts = schema
                .stored_columns(table)
                .filter(|id| schema.column(*id).is_text() && schema.role(*id) != Role::Time);
            let cell = |id: ColumnId| {
                format!(
                    "{}::VARCHAR AS \"{}\"",
                    name(&schema.column(id).name),
                    id.index
                )
            };
            let cells: Vec<_> = texts.map(cell).collect();
            let from = format!(
                "(SELECT {} FROM {})",
                cells.join(", "),
                name(&schema.tables[table].name)
            );
            (!cells.is_empty()).then(|| {
                format!("SELECT {table} AS t, name, value FROM (UNPIVOT {from} ON COLUMNS(*))")
            })
        };
        let selects: Vec<_> = schema.stored_tables().filter_map(select).collect();
        let list = phrases
            .iter()
            .map(|phrase| literal(phrase))
            .collect::<Vec<_>>()
            .join(", ");
        (!selects.is_empty()).then(|| {
            format!(
                "SELECT DISTINCT t, name::INTEGER, value FROM ({}) \
                 WHERE strlen(value) <= {longest} AND lower(trim(value)) IN ({list})",
                selects.join(" UNION ALL "),
            )
        })
    }

    /// From the result of that query.
    pub fn add(&mut self, found: &Rows, schema: &Schema) {
        let found = found.rows.iter().filter_map(|row| {
            let [table, index] =
                [&row[0], &row[1]].map(|cell| cell.as_u64().map(|number| number as usize));
            Some((
                schema.home_of(ColumnId {
                    table: table?,
                    index: index?,
                }),
                row[2].as_str()?.to_owned(),
            ))
        });
        self.found.extend(found);
    }

    pub fn matching(&self, question: &str, run: &[Token]) -> Vec<(ColumnId, String)> {
        let spelled = |phrase: String| {
            Vec::from_iter(
                self.found
                    .iter()
                    .filter(|(_, value)| value.trim().to_lowercase() == phrase)
                    .cloned(),
            )
        };
        spellings(question, run)
            .into_iter()
            .map(spelled)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }
}

/// The values of categories that are other forms of these words: `refunded` for "refunds", `no_show` for "no shows".
pub(crate) fn other_forms(words: &str, schema: &Schema) -> Vec<(ColumnId, String)> {
    let form = |text: &str| Vec::from_iter(stems(text).iter().map(|word| root(word).to_owned()));
    let wanted = form(words);
    let others = synonyms(|known| form(known) == wanted).map(form);
    let wanted: Vec<_> = others.chain([wanted.clone()]).collect();
    let found = schema
        .category_values()
        .filter(|(_, value)| value.len() > 3 && wanted.contains(&form(value)));
    found.map(|(id, value)| (id, value.to_owned())).collect()
}

/// The run as it is written, then with its last word in the singular. Glue alone is no value, unless it is marked as
/// one.
fn spellings(question: &str, run: &[Token]) -> Vec<String> {
    match run {
        [quotation] if quotation.is_quoted => vec![quotation.text.to_lowercase()],
        _ if run.iter().any(|token| token.is_quoted) => Vec::new(),
        _ if run
            .iter()
            .all(|token| !token.is_proper && (is_glue(&token.word) || token.word == ",")) =>
        {
            Vec::new()
        }
        [first, .., last] | [first @ last] => {
            let start = question[first.span.start..last.span.start].to_lowercase();
            vec![
                format!("{start}{}", last.text.to_lowercase()),
                format!("{start}{}", singular(&last.word)),
            ]
        }
        [] => Vec::new(),
    }
}
