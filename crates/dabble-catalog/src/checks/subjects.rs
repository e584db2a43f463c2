//! One subject with several rows, which a statistical test would take for independent cases.

use dabble_core::sql::ident;
use dabble_core::text::{count, thousands};
use dabble_core::words::{is_among, split_name};
use dabble_sandbox::Rows;

use super::scope::Scope;

use crate::{Catalog, identified_noun, number};

/// Those who have a say in several rows, which are then alike.
const SUBJECTS: &str = "user customer cust client visitor patient subject participant respondent \
    student employee person member \
    account player device household email";
const MAX_SUBJECTS: usize = 8;

impl Catalog<'_> {
    /// A warning if one subject has several of a query's rows, even if the query does not select it.
    /// `group` is the column that the test compares by.
    pub fn repeated_subject(
        &self,
        sql: &str,
        result: &Rows,
        group: Option<&str>,
    ) -> Option<String> {
        self.examine(sql, result, |_, scope| warning(scope, result, group))
    }
}

fn warning(scope: &Scope<'_>, result: &Rows, group: Option<&str>) -> Option<String> {
    let mut node = scope.node.to_tree();
    let mut subjects = Vec::from_iter(
        result
            .columns
            .iter()
            .map(|column| (column.name.clone(), ident(&column.name))),
    );
    subjects.retain(|(name, _)| may_be_subject(name) && group != Some(name));
    for source in scope
        .sources
        .iter()
        .filter(|source| !scope.node.is_distinct() && !source.alias.is_empty())
    {
        for column in scope
            .columns_of(source)
            .iter()
            .filter(|column| may_be_subject(&column.name))
        {
            let alias = format!("dabble_subject_{}", subjects.len());
            let function = if scope.aggregates() { "min" } else { "" };
            node.add_items_of(&scope.parse(&format!(
                "SELECT {function}({}) AS {alias}",
                source.qualified(&column.name)
            ))?);
            let is_bare = identified_noun(&column.name).is_some_and(|noun| noun.is_empty());
            subjects.push((
                if is_bare {
                    format!("{}.{}", source.name(), column.name)
                } else {
                    column.name.clone()
                },
                alias,
            ));
        }
    }
    let rows = scope.variant(node)?;
    let by = group.map_or("NULL".to_owned(), ident);
    subjects.iter().take(MAX_SUBJECTS).find_map(|(name, subject)| {
            let [all, distinct, with_group, groups] = scope.budget.row(&format!(
                "SELECT count(*), count(DISTINCT {subject}), count(DISTINCT ({subject}, {by})), count(DISTINCT {by})
                 FROM ({rows}) WHERE {subject} IS NOT NULL"
            ))?.map(|cell| number(&cell));
            // Where each has one group, it was the subjects that were put into groups, whatever they are called.
            let is_assigned = group.is_some() && with_group == distinct;
            (distinct < all && distinct > groups && (is_person(name) || is_assigned)).then(|| {
                format!(
                    "there are several rows for one subject: {} have only {} values of {name}. They are not \
                     independent, so the p-value may be far too small; aggregate to one row for each",
                    count(all, "row"),
                    thousands(distinct)
                )
            })
        })
}

fn may_be_subject(name: &str) -> bool {
    identified_noun(name).is_some() || is_person(name)
}

/// As `user`, `customer_id` and `users.id`, but not `customer_type`.
fn is_person(name: &str) -> bool {
    let mut words = identified_noun(name).unwrap_or_else(|| split_name(name));
    words.pop_if(|word| word == "name");
    words
        .last()
        .is_some_and(|word| is_among(word.trim_end_matches('s'), SUBJECTS))
}
