//! Looks for the silent ways in which a query goes wrong. Each check runs a query of its own, and warns only if that
//! confirms the problem; one that fails or times out gives no warning.

mod conversions;
mod filters;
mod links;
mod loading;
mod lost_rows;
mod repeats;
mod scope;
mod text_order;
mod ties;

use std::time::Duration;

use dabble_core::text::visible;
use dabble_sandbox::Rows;
use scope::Scope;

use crate::Catalog;
use crate::budget::Budget;

/// The checks of one query get twice its own time, within these bounds.
const MIN_TIME: Duration = Duration::from_secs(1);
const MAX_TIME: Duration = Duration::from_secs(5);
const SMALL_ROWS: u64 = 100_000;
const MAX_WARNINGS: usize = 8;

type Check<'a> = &'a dyn Fn(&Scope<'_>) -> Vec<String>;

impl Catalog<'_> {
    /// A sentence for each thing that is suspect about a query that gave `result` in the time `took`.
    pub fn check(&self, sql: &str, result: &Rows, took: Duration) -> Vec<String> {
        let mut warnings = self.load_warnings(sql);
        warnings.extend(self.check_query(sql, result, took));
        warnings
    }

    fn check_query(&self, sql: &str, result: &Rows, took: Duration) -> Vec<String> {
        let Ok(tree) = self.sandbox.parse(sql, self.cancel) else {
            return Vec::new();
        };
        // On little data the checks are quick, and a busy machine should not cost a warning.
        let is_small = self
            .dataset()
            .tables()
            .iter()
            .map(|table| table.rows)
            .sum::<u64>()
            < SMALL_ROWS;
        let budget = Budget::new(
            *self,
            if is_small {
                MAX_TIME
            } else {
                (2 * took).clamp(MIN_TIME, MAX_TIME)
            },
        );
        let scopes = Scope::all(*self, budget, tree.root());
        let is_nothing =
            |row: &Vec<serde_json::Value>| row.iter().all(|cell| cell.is_null() || *cell == 0);
        let found_nothing = result.total <= 1 && result.rows.iter().all(is_nothing);
        let checks: [Check<'_>; 6] = [
            &|scope| filters::check(scope, found_nothing),
            &conversions::check,
            &|scope| repeats::check(scope, &scopes),
            &lost_rows::check,
            &|scope| {
                let total = (scope.node == tree.root()).then_some(result.total);
                Vec::from_iter(ties::check(scope, total))
            },
            &text_order::check,
        ];
        let mut warnings = Vec::new();
        for check in checks {
            for warning in scopes
                .iter()
                .take_while(|_| !budget.is_spent())
                .flat_map(check)
            {
                let warning = visible(&warning, &[]);
                if !warnings.contains(&warning) && warnings.len() < MAX_WARNINGS {
                    warnings.push(warning);
                }
            }
        }
        warnings
    }
}
