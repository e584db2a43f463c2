//! Looks for the silent ways in which a query goes wrong. Each check runs a query of its own, and warns only if that
//! confirms the problem; one that fails or times out gives no warning.

mod averages;
mod conditions;
mod conversions;
mod filters;
mod flaws;
mod leaders;
mod lineage;
mod links;
mod loading;
mod lost_rows;
mod not_a_number;
mod offsets;
mod otherwise;
mod outer_joins;
mod repeats;
mod rules;
pub(crate) mod scope;
mod snapshots;
mod spans;
mod split_groups;
mod subjects;
mod text_order;
mod ties;

use std::time::Duration;

use dabble_core::text::visible;
use dabble_sandbox::Rows;
use dabble_sandbox::tree::Select;
use scope::Scope;
pub use ties::Tie;

use crate::Catalog;
use crate::budget::Budget;

/// The checks of one query get twice its own time, within these bounds.
const MIN_TIME: Duration = Duration::from_secs(1);
const MAX_TIME: Duration = Duration::from_secs(5);
const SMALL_ROWS: u64 = 100_000;
const MAX_WARNINGS: usize = 8;

type Check = for<'a> fn(&Query<'a>, &Scope<'a>) -> Vec<String>;

/// Those that need a table's grain come late, since its first use may take what time there is. The last costs as much as
/// the query itself.
const CHECKS: [Check; 15] = [
    not_a_number::check,
    filters::check,
    conversions::check,
    conditions::check,
    lost_rows::check,
    ties::check_nested,
    text_order::check,
    outer_joins::check,
    averages::check,
    leaders::check,
    offsets::check,
    repeats::check,
    snapshots::check,
    flaws::check,
    split_groups::check,
];

/// Those that warn of rows which are there, and so hold for a table if they hold for some of it.
const CHECKS_OF_SAMPLES: [Check; 3] = [conversions::check, text_order::check, repeats::check];

/// What the checks found.
#[derive(Debug, Clone, Default)]
pub struct Checked {
    /// A sentence for each thing that is suspect.
    pub warnings: Vec<String>,
    /// The tie at the result's own LIMIT, which is among the warnings.
    pub tie: Option<Tie>,
}

/// The query that is being checked.
struct Query<'a> {
    catalog: Catalog<'a>,
    budget: Budget<'a>,
    sql: &'a str,
    root: Select<'a>,
    /// Every SELECT in it.
    scopes: Vec<Scope<'a>>,
    result: &'a Rows,
}

impl<'a> Query<'a> {
    fn new(
        catalog: Catalog<'a>,
        budget: Budget<'a>,
        sql: &'a str,
        root: Select<'a>,
        result: &'a Rows,
    ) -> Self {
        let scopes = Scope::all(catalog, budget, root);
        Self {
            catalog,
            budget,
            sql,
            root,
            scopes,
            result,
        }
    }

    /// Adds what the checks find to `found`.
    fn run(&self, checks: &[Check], mut found: Vec<String>) -> Vec<String> {
        for check in checks {
            let scopes = self.scopes.iter().take_while(|_| !self.budget.is_spent());
            for warning in scopes.flat_map(|scope| check(self, scope)) {
                let warning = visible(&warning, &[]);
                if !found.contains(&warning) && found.len() < MAX_WARNINGS {
                    found.push(warning);
                }
            }
        }
        found
    }
}

impl Catalog<'_> {
    /// Checks a query that gave `result` in the time `took`.
    pub fn check(&self, sql: &str, result: &Rows, took: Duration) -> Checked {
        let mut warnings = self.standing_warnings(sql);
        let Ok(tree) = self.sandbox.parse(sql, self.cancel) else {
            return Checked {
                warnings,
                tie: None,
            };
        };
        let budget = Budget::new(*self, self.time_for_checks(took));
        let query = Query::new(*self, budget, sql, tree.root(), result);
        let tie = ties::at_result(&query);
        let found = Vec::from_iter(tie.as_ref().map(|tie| tie.warning.clone()));
        warnings.extend(query.run(&CHECKS, found));
        Checked { warnings, tie }
    }

    /// Checks a query whose tables hold only some of their rows.
    pub fn check_on_samples(&self, sql: &str, result: &Rows) -> Vec<String> {
        let mut warnings = self.standing_warnings(sql);
        if let Ok(tree) = self.sandbox.parse(sql, self.cancel) {
            let query = Query::new(
                *self,
                Budget::new(*self, MAX_TIME),
                sql,
                tree.root(),
                result,
            );
            let found = query.run(&CHECKS_OF_SAMPLES, Vec::new());
            warnings.extend(
                found
                    .iter()
                    .map(|warning| format!("in a sample of the rows, {warning}")),
            );
        }
        warnings
    }

    /// Lets `look` at a query and its outermost SELECT, for as long as the checks may take.
    fn examine<T>(
        &self,
        sql: &str,
        result: &Rows,
        look: impl for<'a> FnOnce(&Query<'a>, &Scope<'a>) -> Option<T>,
    ) -> Option<T> {
        let tree = self.sandbox.parse(sql, self.cancel).ok()?;
        let query = Query::new(
            *self,
            Budget::new(*self, MAX_TIME),
            sql,
            tree.root(),
            result,
        );
        look(
            &query,
            query.scopes.iter().find(|scope| scope.node == query.root)?,
        )
    }

    /// The warnings that need no look at the rows: a project's rules, and what the load left out.
    pub fn standing_warnings(&self, sql: &str) -> Vec<String> {
        [self.broken_rules(sql), self.load_warnings(sql)].concat()
    }

    fn time_for_checks(&self, took: Duration) -> Duration {
        let rows: u64 = self.dataset().tables().iter().map(|table| table.rows).sum();
        // On little data the checks are quick, and a busy machine should not cost a warning.
        if rows < SMALL_ROWS {
            MAX_TIME
        } else {
            (2 * took).clamp(MIN_TIME, MAX_TIME)
        }
    }
}
