//! Finds which runs of a question's words are values in the data, with one query.

use std::collections::BTreeSet;

use dabble_core::sql::{literal, name};

use crate::schema::{ColumnId, Schema, TableId};
use crate::vocabulary::is_glue;
use crate::words::{Token, singular};

/// In words.
pub(crate) const LONGEST_VALUE: usize = 8;

/// The stored values that the question spells, case aside.
#[derive(Default)]
pub(crate) struct Values(Vec<(ColumnId, String)>);

impl Values {
    /// `None` if there is nothing to look for, or nowhere to look.
    pub fn query(
        question: &str,
        tokens: &[Token],
        schema: &Schema,
        tables: &[TableId],
    ) -> Option<String> {
        let runs = (0..tokens.len()).flat_map(|start| {
            (start + 1..=tokens.len())
                .take(LONGEST_VALUE)
                .map(move |end| &tokens[start..end])
        });
        let phrases: BTreeSet<_> = runs.flat_map(|run| spellings(question, run)).collect();
        let longest = phrases.iter().map(String::len).max()? + 16;
        let select = |&table: &TableId| {
            let columns = schema
                .columns(table)
                .filter(|id| schema.column(*id).is_text());
            let cells: Vec<_> = columns
                .map(|id| {
                    format!(
                        "{}::VARCHAR AS \"{}\"",
                        name(&schema.column(id).name),
                        id.index
                    )
                })
                .collect();
            let from = format!(
                "(SELECT {} FROM {})",
                cells.join(", "),
                name(&schema.tables[table].name)
            );
            (!cells.is_empty()).then(|| {
                format!("SELECT {table} AS t, name, value FROM (UNPIVOT {from} ON COLUMNS(*))")
            })
        };
        let selects: Vec<_> = tables.iter().filter_map(select).collect();
        let list = phrases
            .iter()
            .map(|phrase| literal(phrase))
            .collect::<Vec<_>>()
            .join(", ");
        (!selects.is_empty()).then(|| {
            format!(
                "-- Which words of the question are values?\nSELECT list(DISTINCT [t::VARCHAR, name, value]) AS found FROM ({}) \
                 WHERE strlen(value) <= {longest} AND lower(trim(value)) IN ({list})",
                selects.join(" UNION ALL "),
            )
        })
    }

    /// From the result of that query.
    pub fn read(found: Vec<Vec<String>>) -> Self {
        let found = found.into_iter().filter_map(|found| {
            let [table, index, value] = found.try_into().ok()?;
            Some((
                ColumnId {
                    table: table.parse().ok()?,
                    index: index.parse().ok()?,
                },
                value,
            ))
        });
        Self(BTreeSet::from_iter(found).into_iter().collect())
    }

    pub fn matching(&self, question: &str, run: &[Token]) -> Vec<(ColumnId, String)> {
        let spelled = |phrase: String| {
            Vec::from_iter(
                self.0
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
            let start = question[first.span.0..last.span.0].to_lowercase();
            vec![
                format!("{start}{}", last.text.to_lowercase()),
                format!("{start}{}", singular(&last.word)),
            ]
        }
        [] => Vec::new(),
    }
}
