//! One table as text: in full, or on one line.

use std::fmt::Write;

use dabble_core::text::{count, shorten, some_of, thousands, unknown};
use dabble_core::{Column, Result, Table, sql};

use crate::focus::Focus;
use crate::profile::describe_column;
use crate::{Catalog, TableProfile, displayed};

/// The columns that a table shown on one line lists. One with more is wide.
pub const BRIEF_COLUMNS: usize = 40;
/// The names that are given of the columns which are not described.
const OTHER_COLUMNS: usize = 30;

impl Catalog<'_> {
    /// The places of the columns that `words` name, with those of the table's keys and its first few.
    pub fn columns_named(&self, table: &Table, words: &str) -> Result<Vec<usize>> {
        let focus = Focus::on(words);
        if table.columns.len() > BRIEF_COLUMNS && !focus.names_a_column_of(table) {
            return Err(unknown(
                "column",
                words,
                table.columns.iter().map(|column| column.name.as_str()),
            ));
        }
        Ok(focus.columns(table, BRIEF_COLUMNS))
    }

    /// The columns at these places, at length.
    pub fn describe_columns(&self, table: &Table, places: &[usize]) -> Result<String> {
        self.describe_chosen(table, places, &Focus::default(), true)
    }

    /// The columns at these places, and then the names of some others.
    pub(super) fn describe_chosen(
        &self,
        table: &Table,
        chosen: &[usize],
        focus: &Focus,
        at_length: bool,
    ) -> Result<String> {
        let (narrow, profile) = self.profile_columns(table, chosen)?;
        let mut text = self.describe_for(&narrow, &profile, focus, at_length);
        let others = table
            .columns
            .iter()
            .enumerate()
            .filter(|(at, _)| !chosen.contains(at));
        let others: Vec<_> = others.map(|(_, column)| sql::name(&column.name)).collect();
        if !others.is_empty() {
            _ = writeln!(
                text,
                "  Other columns (inspect_data's `columns` searches them): {}",
                displayed(&some_of(&others, OTHER_COLUMNS), usize::MAX)
            );
        }
        Ok(text)
    }

    /// A table with a line for each column. `at_length` shows more values and keys.
    pub fn describe(&self, table: &Table, profile: &TableProfile, at_length: bool) -> String {
        self.describe_for(table, profile, &Focus::default(), at_length)
    }

    fn describe_for(
        &self,
        table: &Table,
        profile: &TableProfile,
        focus: &Focus,
        at_length: bool,
    ) -> String {
        let mut text = self.heading(table);
        let read = thousands(profile.rows_read);
        if profile.is_from_start {
            _ = write!(
                text,
                "; ~ is of its first {read} rows only, which may be unlike the rest"
            );
        } else if profile.rows_read < table.rows {
            _ = write!(text, "; ~ marks an estimate from a sample of {read}");
        }
        text.push('\n');
        for (column, measured) in table.columns.iter().zip(&profile.columns) {
            let mut facts = keys(table, column);
            facts.extend(
                Some(describe_column(
                    column, measured, table.rows, focus, at_length,
                ))
                .filter(|facts| !facts.is_empty()),
            );
            facts.extend(
                column
                    .description
                    .iter()
                    .map(|said| displayed(said, if at_length { 1000 } else { 400 })),
            );
            facts.extend(synonyms(&column.synonyms));
            let colon = if facts.is_empty() { "" } else { ": " };
            _ = writeln!(text, "  {}{colon}{}", typed(column), facts.join("; "));
        }
        text
    }

    /// A table on one line.
    pub fn brief(&self, table: &Table) -> String {
        self.brief_for(table, &Focus::default())
    }

    /// The same, with the columns of a wide table that `question` names.
    pub fn brief_for_question(&self, table: &Table, question: &str) -> String {
        self.brief_for(table, &Focus::on(question))
    }

    pub(super) fn brief_for(&self, table: &Table, focus: &Focus) -> String {
        let chosen = focus.columns(table, BRIEF_COLUMNS);
        let columns: Vec<_> = chosen
            .iter()
            .map(|&at| &table.columns[at])
            .map(|column| {
                [vec![typed(column)], keys(table, column)]
                    .concat()
                    .join(" ")
            })
            .collect();
        let rest = match table.columns.len() - chosen.len() {
            0 => String::new(),
            rest => format!(" and {} more", thousands(rest as u64)),
        };
        format!("{}: {}{rest}", self.heading(table), columns.join(", "))
    }

    fn heading(&self, table: &Table) -> String {
        let mut text = format!("{} ({})", sql::name(&table.name), count(table.rows, "row"));
        // A short name leaves out the folders, which may be all that tells last year's file from this year's.
        if let Some(folders) = self.folders_of(table) {
            _ = write!(text, " in {}/", displayed(&folders, 200));
        }
        if let Some(family) = self.family(&table.name) {
            let names: Vec<_> = family
                .members
                .iter()
                .map(|member| member.table.as_str())
                .collect();
            _ = write!(
                text,
                " is a family of {} with the same columns ({}), as one table whose column {} names each; \
                 for one member, its own table is quicker",
                count(names.len() as u64, "table"),
                some_of(&names, if names.len() > 12 { 3 } else { 12 }),
                family.member_column(),
            );
            if !family.uneven.is_empty() {
                _ = write!(
                    text,
                    "; members differ in having, or in the type of, {}",
                    some_of(&family.uneven, 5)
                );
            }
        }
        if let Some(said) = &table.description {
            _ = write!(text, ", {}", displayed(said.trim_end_matches('.'), 400));
        }
        let avoid = table
            .avoid
            .as_ref()
            .map(|reason| format!("avoid it: {}", displayed(reason, 400)));
        text.extend(
            synonyms(&table.synonyms)
                .into_iter()
                .chain(avoid)
                .map(|said| format!("; {said}")),
        );
        text
    }
}

fn synonyms(words: &[String]) -> Option<String> {
    (!words.is_empty()).then(|| displayed(&format!("also called {}", words.join(", ")), 200))
}

fn typed(column: &Column) -> String {
    displayed(
        &format!(
            "{} {}",
            sql::name(&column.name),
            shorten(&column.data_type.to_string(), 200)
        ),
        usize::MAX,
    )
}

fn keys(table: &Table, column: &Column) -> Vec<String> {
    let primary = table.primary_key.contains(&column.name).then(|| {
        if table.primary_key.len() > 1 {
            "in the primary key"
        } else {
            "primary key"
        }
        .to_owned()
    });
    let foreign = table.foreign_keys.iter().filter_map(|key| {
        let parent = key
            .references
            .get(key.columns.iter().position(|name| *name == column.name)?)?;
        Some(displayed(
            &format!("references {}.{}", sql::name(&key.table), sql::name(parent)),
            usize::MAX,
        ))
    });
    primary.into_iter().chain(foreign).collect()
}
