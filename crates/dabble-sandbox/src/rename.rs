//! Puts other names in place of the tables that a query names.

use dabble_core::text::mentions;
use dabble_core::{CancellationToken, Result, sql};
use dabble_store::guard::{self, TableReference};

use crate::Sandbox;

impl Sandbox {
    /// `query`, reading the table that `stored_name` gives for each name that it knows. Columns, CTEs and strings that
    /// are spelled alike stay as they are, and so does the layout.
    pub fn rename_tables<'a>(
        &self,
        query: &str,
        stored_name: impl Fn(&str) -> Result<Option<&'a str>>,
        cancel: &CancellationToken,
    ) -> Result<String> {
        let mut references = guard::check_tree(&self.parse(query, cancel)?.0)?.references;
        references.sort_by_key(|reference| std::cmp::Reverse(reference.at));
        references.dedup_by_key(|reference| reference.at);
        let mut renamed = Vec::new();
        for reference in &references {
            if let Some((stored, span)) = stored_name(&reference.name)?.zip(span(query, reference))
            {
                renamed.push((reference, span, stored));
            }
        }
        let mut rest = query.to_owned();
        for (_, span, _) in &renamed {
            rest.replace_range(span.clone(), " ");
        }
        let mut query = query.to_owned();
        for (reference, span, stored) in renamed {
            let mut name = sql::name(stored);
            // The old name may qualify a column.
            if !reference.has_alias && mentions(&rest, &reference.name) {
                name = format!("{name} AS {}", sql::name(&reference.name));
            }
            query.replace_range(span, &name);
        }
        Ok(query)
    }
}

/// Where the name is written, bare or in quotes. DESCRIBE and its like keep no position, and end with the name.
fn span(query: &str, reference: &TableReference) -> Option<std::ops::Range<usize>> {
    let end = sql::without_semicolon(query).len();
    [sql::ident(&reference.name), reference.name.clone()]
        .iter()
        .find_map(|spelling| {
            let start = match reference.at.filter(|at| *at < query.len()) {
                Some(at) => at,
                None => end.checked_sub(spelling.len())?,
            };
            let span = start..start + spelling.len();
            query
                .get(span.clone())?
                .eq_ignore_ascii_case(spelling)
                .then_some(span)
        })
}
