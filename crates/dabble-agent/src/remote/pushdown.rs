//! Splits a query on remote tables in two. The server joins, filters and adds up, in the plain SQL that all of them read
//! alike. DuckDB does the rest on the few rows that this leaves, so that it divides, ranks and sorts as it always does.

use dabble_core::sql::literal;
use dabble_core::value::calendar::take_date;
use dabble_core::{Column, DataType, Table};
use dabble_sandbox::tree::{Comparison, Expr, ExprKind, TableRef, Tree};
use dabble_store::DatasetHandle;

use super::{engine_and_name, is_mysql, quoted};

const AGGREGATES: [&str; 6] = ["count_star", "count", "sum", "avg", "min", "max"];

pub(crate) struct Pushdown {
    /// For the server.
    pub sql: String,
    /// The rest, which reads that result.
    pub rest: Tree,
}

/// Writes SQL for one server. Each method gives `None` for what it cannot write.
#[derive(Clone, Copy)]
struct Writer<'a> {
    dataset: &'a DatasetHandle,
    engine: &'a str,
    /// Samples of the tables that the query reads.
    tables: &'a [&'a Table],
    /// A join keeps to the server's own comparisons, since its indexes do.
    is_in_join: bool,
}

impl Pushdown {
    /// `None` unless `tables`, which are all that the query reads, are on one server. Its result is saved as `saved_as`.
    pub fn of(
        query: &Tree,
        tables: &[&Table],
        dataset: &DatasetHandle,
        saved_as: &str,
    ) -> Option<Self> {
        let addresses: Option<Vec<_>> = tables
            .iter()
            .map(|table| Some(dataset.link(&table.name)?.address()))
            .collect();
        let root = query.root();
        if !addresses?.windows(2).all(|pair| pair[0] == pair[1]) || root.with_nested().len() > 1 {
            return None;
        }
        let writer = Writer {
            dataset,
            engine: engine_and_name(dataset, tables.first()?).0,
            tables,
            is_in_join: false,
        };
        let outer = root
            .items()
            .into_iter()
            .chain(root.having())
            .chain(root.qualify())
            .chain(root.order_by());
        let nested: Vec<_> = outer.flat_map(Expr::with_nested).collect();
        let aggregates = distinct(
            nested
                .iter()
                .copied()
                .filter(|inner| !inner.is_window() && inner.calls_any(&AGGREGATES)),
        );
        let keys = root.group_by();
        let is_stored = |inner: &Expr<'_>| {
            inner
                .column_name()
                .is_some_and(|name| tables.iter().any(|table| table.column(name).is_some()))
        };
        let parts = if keys.is_empty() && aggregates.is_empty() {
            distinct(nested.iter().copied().filter(is_stored))
        } else {
            [keys.clone(), aggregates].concat()
        };
        if parts.is_empty()
            || root
                .items()
                .iter()
                .any(|item| matches!(item.kind(), ExprKind::Star))
        {
            return None;
        }

        let parts: Vec<_> = parts
            .into_iter()
            .zip(1..)
            .map(|(part, n)| (part, format!("part_{n}")))
            .collect();
        let items: Option<Vec<_>> = parts
            .iter()
            .map(|(part, name)| Some(format!("{} AS {name}", writer.value(*part)?)))
            .collect();
        let mut sql = format!(
            "SELECT {}\nFROM {}",
            items?.join(", "),
            writer.source(root.from()?)?
        );
        if let Some(condition) = root.where_clause() {
            sql += &format!("\nWHERE {}", writer.value(condition)?);
        }
        if !keys.is_empty() {
            sql += &format!(
                "\nGROUP BY {}",
                Vec::from_iter((1..=keys.len()).map(|n| n.to_string())).join(", ")
            );
        }
        Some(Self {
            sql,
            rest: query.finishing(&parts, saved_as),
        })
    }
}

fn distinct<'a>(expressions: impl Iterator<Item = Expr<'a>>) -> Vec<Expr<'a>> {
    expressions.fold(Vec::new(), |mut kept, next| {
        kept.extend(
            kept.iter()
                .all(|other| !next.reads_as(*other))
                .then_some(next),
        );
        kept
    })
}

impl Writer<'_> {
    fn source(&self, from: TableRef<'_>) -> Option<String> {
        let Some(join) = from.as_join() else {
            let table = self
                .tables
                .iter()
                .find(|table| from.name() == Some(&table.name))?;
            return Some(format!(
                "{} AS {}",
                engine_and_name(self.dataset, table).1,
                quoted(self.engine, from.alias())
            ));
        };
        let kind = match join.optional_side() {
            None if join.is_inner() && !join.is_asof() => "JOIN",
            Some(side) if side == join.right() => "LEFT JOIN",
            _ => return None,
        };
        let [left, right] = [join.left(), join.right()].map(|side| self.source(side));
        Some(format!(
            "{}\n{kind} {} ON {}",
            left?,
            right?,
            Self {
                is_in_join: true,
                ..*self
            }
            .value(join.condition()?)?
        ))
    }

    fn value(&self, expression: Expr<'_>) -> Option<String> {
        let only_part = || self.value(*expression.parts().first()?);
        Some(match expression.kind() {
            ExprKind::Column(_) => self.as_in_a_copy(expression)?,
            ExprKind::Constant => match (expression.as_string(), expression.literal()?) {
                (Some(text), _) => literal(text),
                (None, written) => written.to_owned(),
            },
            ExprKind::Cast(inner, kind) if kind.eq_ignore_ascii_case("date") => {
                format!("CAST({} AS DATE)", self.value(inner)?)
            }
            ExprKind::And(parts) => format!("({})", self.list(&parts, " AND ")?),
            ExprKind::Or(parts) => format!("({})", self.list(&parts, " OR ")?),
            ExprKind::Not(inner) => format!("(NOT {})", self.value(inner)?),
            ExprKind::IsNull => format!("({} IS NULL)", only_part()?),
            ExprKind::IsNotNull => format!("({} IS NOT NULL)", only_part()?),
            ExprKind::Coalesce(parts) => format!("coalesce({})", self.list(&parts, ", ")?),
            ExprKind::Compare(_, Comparison::Distinct | Comparison::NotDistinct, _)
                if is_mysql(self.engine) =>
            {
                return None;
            }
            ExprKind::Compare(left, how, right) => {
                format!(
                    "({} {} {})",
                    self.value(left)?,
                    how.operator(),
                    self.compared(right, left)?
                )
            }
            ExprKind::Between {
                subject,
                lower,
                upper,
            } => {
                format!(
                    "({} BETWEEN {} AND {})",
                    self.value(subject)?,
                    self.compared(lower, subject)?,
                    self.compared(upper, subject)?
                )
            }
            ExprKind::In {
                subject,
                values,
                is_negated,
            } => {
                let values: Option<Vec<_>> = values
                    .iter()
                    .map(|value| self.compared(*value, subject))
                    .collect();
                format!(
                    "({} {}IN ({}))",
                    self.value(subject)?,
                    if is_negated { "NOT " } else { "" },
                    values?.join(", ")
                )
            }
            ExprKind::Function if expression.calls_any(&AGGREGATES) => {
                self.aggregate(expression)?
            }
            ExprKind::Function => self.call(&expression.function()?, &expression.arguments())?,
            _ => return None,
        })
    }

    /// The column that an expression is, and its name on the server.
    fn column(&self, expression: Expr<'_>) -> Option<(&Column, String)> {
        let ExprKind::Column(names) = expression.kind() else {
            return None;
        };
        let named = self.tables.iter().filter(|table| names[0] == table.name);
        let column = named
            .chain(self.tables)
            .find_map(|table| table.column(names.last()?))?;
        let names: Vec<_> = names.iter().map(|name| quoted(self.engine, name)).collect();
        Some((column, names.join(".")))
    }

    /// MySQL compares text without its case and accents, and has a zero date. No server compares a float as DuckDB does.
    fn as_in_a_copy(&self, expression: Expr<'_>) -> Option<String> {
        let (column, name) = self.column(expression)?;
        let differs = is_mysql(self.engine) && !self.is_in_join;
        Some(match column.data_type {
            DataType::Float => return None,
            _ if differs && column.is_text() => {
                format!("(convert({name} USING utf8mb4) COLLATE utf8mb4_bin)")
            }
            _ if differs && column.is_moment() => format!("nullif({name}, 0)"),
            _ => name,
        })
    }

    fn list(&self, parts: &[Expr<'_>], separator: &str) -> Option<String> {
        let parts: Option<Vec<_>> = parts.iter().map(|part| self.value(*part)).collect();
        Some(parts?.join(separator))
    }

    /// Trino compares no date with text.
    fn compared(&self, value: Expr<'_>, subject: Expr<'_>) -> Option<String> {
        let is_moment = |name| {
            self.tables
                .iter()
                .any(|table| table.column(name).is_some_and(|column| column.is_moment()))
        };
        let is_date = matches!(subject.kind(), ExprKind::Cast(..))
            || subject.column_name().is_some_and(is_moment);
        match value.as_string() {
            Some(text) if is_date && matches!(take_date(text), Some((_, ""))) => {
                Some(format!("DATE {}", literal(text)))
            }
            _ => self.value(value),
        }
    }

    fn aggregate(&self, call: Expr<'_>) -> Option<String> {
        let mut value = match call.arguments()[..] {
            [] => None,
            [only] => Some(match self.column(only) {
                // Postgres would add these up in single precision.
                Some((column, name))
                    if column.data_type == DataType::Float && call.calls_any(&["sum", "avg"]) =>
                {
                    format!("{name} * 1e0")
                }
                _ => self.value(only)?,
            }),
            _ => return None,
        };
        if let Some(filter) = call.filter() {
            value = Some(format!(
                "CASE WHEN {} THEN {} END",
                self.value(filter)?,
                value.as_deref().unwrap_or("1")
            ));
        }
        let value = format!(
            "{}{}",
            if call.is_distinct() { "DISTINCT " } else { "" },
            value.as_deref().unwrap_or("*")
        );
        Some(match call.function()?.as_str() {
            // Their own averages keep few decimals.
            "avg" => format!("sum({value}) * 1e0 / nullif(count({value}), 0)"),
            "count_star" => format!("count({value})"),
            name => format!("{name}({value})"),
        })
    }

    fn call(&self, name: &str, arguments: &[Expr<'_>]) -> Option<String> {
        Some(match (name, arguments) {
            ("+" | "-" | "*", [_, _]) => {
                format!("({})", self.list(arguments, &format!(" {name} "))?)
            }
            // Postgres takes no enum for text.
            ("lower" | "trim", [text]) if !is_mysql(self.engine) => {
                format!("{name}(CAST({} AS varchar))", self.value(*text)?)
            }
            ("lower" | "trim", [text]) => format!("{name}({})", self.value(*text)?),
            ("year" | "month", [moment]) if is_mysql(self.engine) => {
                format!("{name}({})", self.value(*moment)?)
            }
            ("year" | "month", [moment]) => format!(
                "CAST(extract({name} FROM {}) AS INTEGER)",
                self.value(*moment)?
            ),
            ("date_trunc", [unit, moment]) if is_mysql(self.engine) => {
                let moment = self.value(*moment)?;
                match unit.as_string()? {
                    "month" => format!("date_format({moment}, '%Y-%m-01')"),
                    "quarter" => format!(
                        "makedate(year({moment}), 1) + INTERVAL quarter({moment}) - 1 QUARTER"
                    ),
                    "week" => format!("date({moment}) - INTERVAL weekday({moment}) DAY"),
                    _ => return None,
                }
            }
            ("date_trunc", [_, _]) => format!("date_trunc({})", self.list(arguments, ", ")?),
            _ => return None,
        })
    }
}
