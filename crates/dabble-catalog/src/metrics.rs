//! A project's metrics: as SQL that fits into a larger query, and as they are recognised in one.

use dabble_core::knowledge::Metric;
use dabble_core::{Error, Result, sql};
use dabble_sandbox::tree::{Expr, ExprKind, Tree};

use crate::checks::scope::is_aggregate;
use crate::{Catalog, words};

/// Stands for a condition until that is known.
const CONDITION: &str = "dabble_condition";

#[derive(Debug, Clone)]
pub struct MetricSql {
    /// Over all the rows that a query keeps. It can stand inside arithmetic as it is.
    pub value: String,
    /// Its own condition on rows, which `value` leaves to the query.
    pub filter: Option<String>,
    /// Whether its values for several groups add up to its value for all.
    pub adds_up: bool,
    /// `None` if it has an aggregate that is not known as one.
    filtered: Option<String>,
}

impl MetricSql {
    /// Its value over only those rows that meet a condition.
    pub fn over(&self, condition: &str) -> Option<String> {
        Some(self.filtered.as_ref()?.replace(CONDITION, condition))
    }
}

impl Catalog<'_> {
    /// With `is_qualified`, each column has its table's name, as a join needs. Fails on a metric that cannot run.
    pub fn metric_sql(&self, metric: &Metric, is_qualified: bool) -> Result<MetricSql> {
        self.prepare(metric, is_qualified)
            .map_err(|error| metric.blame(error))
    }

    fn prepare(&self, metric: &Metric, is_qualified: bool) -> Result<MetricSql> {
        let tree = self.sandbox.parse(&metric.select(), self.cancel)?;
        let root = tree.root();
        let not_one_figure = || {
            Error::new("it is not one figure for all the rows").hint(
                "write one aggregate in `sql`, such as sum(amount), and one condition in `where`.",
            )
        };
        let is_plain = !root.is_grouped()
            && root.limit().is_none()
            && root.having().is_none()
            && root.from().is_some_and(|from| from.name().is_some());
        let (&[value], true) = (&root.items()[..], is_plain) else {
            return Err(not_one_figure());
        };
        let table = self.table(&metric.table)?;
        let prepared = |expression| {
            Tree::qualified(expression, &table.name, |name| {
                is_qualified && table.column(name).is_some()
            })
        };
        let text = |tree: &Tree| {
            let select = self.sandbox.unparse(tree, self.cancel)?;
            Ok::<_, Error>(
                select
                    .trim_start_matches("SELECT ")
                    .replace("count_star()", "count(*)"),
            )
        };
        let filter = root
            .where_clause()
            .map(|filter| text(&prepared(filter)))
            .transpose()?;
        let tree = prepared(value);
        let value = tree.root().items()[0];

        // On no rows, an aggregate gives one row and anything else gives none.
        let conditions = filter
            .iter()
            .map(|filter| format!(" AND {filter}"))
            .collect::<String>();
        let trial = format!(
            "SELECT {} FROM {} WHERE false{conditions}",
            text(&tree)?,
            sql::ident(&table.name)
        );
        if self.sandbox.query(&trial, None, self.cancel)?.total != 1 {
            return Err(not_one_figure());
        }
        let condition = self
            .sandbox
            .parse(&format!("SELECT {CONDITION}"), self.cancel)?;
        let filtered = aggregates(value)
            .map(|calls| text(&Tree::filtered(value, &calls, condition.root().items()[0])));
        Ok(MetricSql {
            value: text(&tree)?,
            filter,
            adds_up: adds_up(value),
            filtered: filtered.transpose()?,
        })
    }

    /// The metrics that a question names: those that its queries follow, and a warning for each that they compute in
    /// another way.
    pub fn metrics_named(&self, question: &str, queries: &[&str]) -> (Vec<&Metric>, Vec<String>) {
        let all = self.dataset().knowledge().metrics.iter();
        let named: Vec<_> = all.filter(|metric| is_named_in(metric, question)).collect();
        // "net revenue" does not name the metric `revenue` too.
        let is_part_of_another = |metric: &Metric| {
            let mut others = named.iter().filter(|other| other.name != metric.name);
            others.any(|other| other.names().any(|name| is_named_in(metric, name)))
        };
        let meant = named
            .iter()
            .copied()
            .filter(|metric| !is_part_of_another(metric));
        let (followed, mut others): (Vec<_>, Vec<_>) =
            meant.partition(|metric| self.follow_metric(queries, metric));
        let aggregates = |sql: &&str| {
            self.sandbox
                .parse(sql, self.cancel)
                .is_ok_and(|tree| tree.expressions().into_iter().any(is_aggregate))
        };
        // A metric with its table's name, such as `orders`, may be named only to speak of the rows.
        others
            .retain(|metric| !is_named_in(metric, &metric.table) && queries.iter().any(aggregates));
        let warning = |metric: &&Metric| {
            format!(
                "the project defines {} as {}, and the query does not seem to follow that",
                metric.name,
                metric.formula()
            )
        };
        (followed, others.iter().map(warning).collect())
    }

    /// Whether some queries, taken together, have all of a metric: its table, its aggregates, its constants and its
    /// conditions. They may arrange them in any way.
    pub fn follow_metric(&self, queries: &[&str], metric: &Metric) -> bool {
        let parse = |sql: &str| self.sandbox.parse(sql, self.cancel).ok();
        let (Some(own), Some(trees)) = (
            parse(&metric.select()),
            queries
                .iter()
                .map(|sql| parse(sql))
                .collect::<Option<Vec<_>>>(),
        ) else {
            return false;
        };
        let found: Vec<_> = trees.iter().flat_map(Tree::expressions).collect();
        let value = own.root().items().into_iter().flat_map(Expr::with_nested);
        let conditions = own
            .root()
            .where_clause()
            .map_or(Vec::new(), Expr::conjuncts);
        let is_there = |part: Expr<'_>| match part
            .literal()
            .and_then(|text| text.parse::<f64>().ok())
        {
            Some(number) if number != 0.0 => found
                .iter()
                .any(|other| other.literal().and_then(|text| text.parse().ok()) == Some(number)),
            _ if is_aggregate(part) => found.iter().any(|other| is_same_aggregate(part, *other)),
            _ if matches!(part.kind(), ExprKind::Compare(..) | ExprKind::In { .. }) => {
                found.iter().any(|other| other.reads_like(part))
            }
            _ => true,
        };
        queries
            .iter()
            .any(|sql| dabble_core::text::mentions(sql, &metric.table))
            && value.into_iter().all(is_there)
            && conditions
                .iter()
                .all(|condition| found.iter().any(|other| other.reads_like(*condition)))
    }
}

/// Whether a question has a metric's name or one of its synonyms.
pub fn is_named_in(metric: &Metric, question: &str) -> bool {
    let stems =
        |text: &str| Vec::from_iter(words::split(text).iter().map(|word| words::stem(word)));
    let asked = stems(question);
    let mut names = metric.names().map(stems).filter(|name| !name.is_empty());
    names.any(|name| asked.windows(name.len()).any(|run| run == name))
}

fn is_same_aggregate(wanted: Expr<'_>, other: Expr<'_>) -> bool {
    let reads =
        |call: Expr<'_>, column: Expr<'_>| call.columns().iter().any(|own| own.reads_like(column));
    other.function() == wanted.function()
        && other.is_distinct() == wanted.is_distinct()
        && wanted
            .arguments()
            .into_iter()
            .flat_map(Expr::columns)
            .all(|column| reads(other, column))
}

/// `None` if a column is outside all of those that are known.
fn aggregates(expression: Expr<'_>) -> Option<Vec<Expr<'_>>> {
    if is_aggregate(expression) {
        return Some(vec![expression]);
    } else if expression.column_name().is_some() {
        return None;
    }
    let inner: Option<Vec<_>> = expression.parts().into_iter().map(aggregates).collect();
    Some(inner?.concat())
}

/// Sums and plain counts do, and so do their sums, differences and multiples.
fn adds_up(expression: Expr<'_>) -> bool {
    let is_constant = |part: &Expr<'_>| matches!(part.kind(), ExprKind::Constant);
    let function = expression.function().unwrap_or_default();
    match (
        expression.kind(),
        function.as_str(),
        &expression.arguments()[..],
    ) {
        (ExprKind::Cast(inner, _), ..) => adds_up(inner),
        (ExprKind::Coalesce(parts), ..) => {
            adds_up(parts[0]) && parts[1..].iter().all(|part| part.as_integer() == Some(0))
        }
        (ExprKind::Function, "sum" | "count" | "count_star" | "count_if", _) => {
            !expression.is_distinct()
        }
        (_, "+" | "-", parts) => parts.iter().all(|part| adds_up(*part)),
        (_, "*" | "/" | "round", [total, constant]) if is_constant(constant) => adds_up(*total),
        (_, "*", [constant, total]) => is_constant(constant) && adds_up(*total),
        _ => false,
    }
}
