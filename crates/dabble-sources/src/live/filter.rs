//! The options `tables` and `exclude`, which choose among a source's tables.

use dabble_core::text::{nearest, some_of};
use dabble_core::{Error, ErrorKind, Result};
use glob::{MatchOptions, Pattern};

use super::Address;

/// Patterns such as `orders`, `log_*` and `sales.*`, held against a table's name and against `schema.name`.
#[derive(Default)]
pub(crate) struct Filter {
    wanted: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl Filter {
    pub const OPTIONS: [&str; 2] = ["tables", "exclude"];

    pub fn of(address: &Address) -> Result<Self> {
        let patterns = |option: &str| {
            let bad = |error: glob::PatternError| {
                Error::of(
                    ErrorKind::Usage,
                    format!("`{option}` has a bad pattern: {}", error.msg),
                )
                .hint("list names with commas between; `*` stands for any text.")
            };
            let listed = address
                .option(option)
                .unwrap_or_default()
                .split(',')
                .map(str::trim);
            listed
                .filter(|pattern| !pattern.is_empty())
                .map(|text| Pattern::new(text).map_err(bad))
                .collect::<Result<_>>()
        };
        Ok(Self {
            wanted: patterns("tables")?,
            excluded: patterns("exclude")?,
        })
    }

    /// Keeps the chosen tables. `name_of` gives a table's schema, which may be empty, and its name.
    pub fn apply<T>(
        &self,
        tables: &mut Vec<T>,
        name_of: impl Fn(&T) -> (&str, &str),
    ) -> Result<()> {
        let is_unmatched =
            |pattern: &&Pattern| !tables.iter().any(|table| matches(pattern, name_of(table)));
        if let Some(pattern) = self.wanted.iter().find(is_unmatched) {
            let names: Vec<_> = tables.iter().map(|table| name_of(table).1).collect();
            let hint = match nearest(pattern.as_str(), names.iter().copied(), 3).as_slice() {
                _ if names.is_empty() => "it shows no tables at all to this user.".to_owned(),
                [] => format!("it has {}.", some_of(&names, 20)),
                near => format!("the nearest are {}.", near.join(", ")),
            };
            return Err(Error::new(format!("it has no table that matches {pattern}")).hint(hint));
        }
        let any = |patterns: &[Pattern], table: &T| {
            patterns
                .iter()
                .any(|pattern| matches(pattern, name_of(table)))
        };
        tables.retain(|table| {
            (self.wanted.is_empty() || any(&self.wanted, table)) && !any(&self.excluded, table)
        });
        Ok(())
    }

    /// Whether the user listed the tables, and so wants each of them however long it takes.
    pub fn is_listed(&self) -> bool {
        !self.wanted.is_empty()
    }
}

fn matches(pattern: &Pattern, (schema, name): (&str, &str)) -> bool {
    let options = MatchOptions {
        case_sensitive: false,
        ..MatchOptions::new()
    };
    pattern.matches_with(name, options)
        || (pattern.as_str().contains('.')
            && pattern.matches_with(&format!("{schema}.{name}"), options))
}
