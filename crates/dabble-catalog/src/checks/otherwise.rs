//! What the query would give if a hazard were mended. One that changes nothing is not worth a warning.

use dabble_core::Table;
use dabble_core::sql::ident;
use dabble_core::text::{count, shorten};
use dabble_sandbox::as_text;
use dabble_sandbox::tree::{Expr, Tree};
use serde_json::Value;

use super::Query;

/// A result with more cells is not spelled out.
const MAX_CELLS: usize = 4;

pub(super) enum Otherwise {
    Same,
    /// In words, where it is short enough.
    Differs(Option<String>),
    /// The result is too large to compare, or the time ran out.
    Unknown,
}

impl Otherwise {
    /// The end of a warning, such as "; without them it gives 130". `None` if there is nothing to warn of.
    pub fn ending(self, lead: &str) -> Option<String> {
        match self {
            Self::Same => None,
            Self::Differs(Some(result)) => Some(format!("; {lead} the query gives {result}")),
            Self::Differs(None) | Self::Unknown => Some(String::new()),
        }
    }
}

impl Query<'_> {
    /// With the SQL `new` in place of one of its expressions.
    pub fn with_expression(&self, old: Expr<'_>, new: &str) -> Otherwise {
        let changed = || {
            let new = self
                .catalog
                .sandbox
                .parse(&format!("SELECT {new}"), self.catalog.cancel)
                .ok()?;
            self.unparse(&self.root.replacing(old, *new.root().items().first()?))
        };
        self.compare(changed())
    }

    /// With a table's rows replaced by `SELECT {items} FROM table WHERE {condition}`.
    pub fn with_table(&self, table: &Table, items: &str, condition: &str) -> Otherwise {
        let name = ident(&table.name);
        let whole = self.unparse(&self.root.to_tree());
        self.compare(whole.map(|whole| {
            format!("WITH {name} AS (SELECT {items} FROM {name} WHERE {condition}) FROM ({whole})")
        }))
    }

    fn unparse(&self, tree: &Tree) -> Option<String> {
        self.catalog.sandbox.unparse(tree, self.catalog.cancel).ok()
    }

    fn compare(&self, sql: Option<String>) -> Otherwise {
        const MAX_ROWS: u64 = 1_001;
        let sql = sql.filter(|_| !self.result.is_cut());
        let Some(other) =
            sql.and_then(|sql| self.budget.rows(&format!("FROM ({sql}) LIMIT {MAX_ROWS}")))
        else {
            return Otherwise::Unknown;
        };
        if other.agrees_with(self.result) {
            return Otherwise::Same;
        }
        Otherwise::Differs(match &other.rows[..] {
            [row] if row.len() <= MAX_CELLS => Some(in_words(row)),
            _ if other.total != self.result.total && other.total < MAX_ROWS => {
                Some(count(other.total, "row"))
            }
            _ => None,
        })
    }
}

/// A row's cells, as a warning shows them.
pub(super) fn in_words(row: &[Value]) -> String {
    let cell = |cell: &Value| match cell.as_f64().filter(|_| !cell.is_i64()) {
        Some(number) if (0.01..1e11).contains(&number.abs()) => {
            ((number * 1e4).round() / 1e4).to_string()
        }
        _ => shorten(&as_text(cell).unwrap_or_else(|| "NULL".to_owned()), 40),
    };
    row.iter().map(cell).collect::<Vec<_>>().join(", ")
}
