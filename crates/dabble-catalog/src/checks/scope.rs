//! One SELECT of a query, with what it takes to ask new questions about its tables.

use std::cell::OnceCell;

use dabble_core::sql::ident;
use dabble_core::text::shorten;
use dabble_core::{Column, Table};
use dabble_sandbox::tree::{Cte, Expr, ExprKind, Join, Select, TableRef, Tree};

use crate::Catalog;
use crate::budget::Budget;

/// Those whose result changes when a row is there twice.
pub(super) const TOTALS: [&str; 5] = ["sum", "avg", "mean", "fsum", "median"];
pub(super) const COUNTS: [&str; 4] = ["count", "count_star", "count_if", "countif"];
const OTHER_AGGREGATES: [&str; 16] = [
    "min",
    "max",
    "any_value",
    "first",
    "last",
    "arg_min",
    "arg_max",
    "min_by",
    "max_by",
    "list",
    "string_agg",
    "mode",
    "stddev",
    "stddev_samp",
    "quantile_cont",
    "quantile_disc",
];

pub(super) struct Scope<'a> {
    pub catalog: Catalog<'a>,
    pub budget: Budget<'a>,
    pub node: Select<'a>,
    pub sources: Vec<Source<'a>>,
    pub joins: Vec<Join<'a>>,
    /// The CTEs that it sees, its own among them.
    ctes: Vec<Cte<'a>>,
}

/// A table, CTE or subquery after FROM.
pub(super) struct Source<'a> {
    pub node: TableRef<'a>,
    pub alias: &'a str,
    /// The dataset's table or family, if it is one.
    pub table: Option<&'a Table>,
    /// Whether it is a table of any sort, rather than something that the query has picked out.
    pub is_stored: bool,
    columns: OnceCell<Vec<Column>>,
}

impl<'a> Scope<'a> {
    /// Every query node of a tree.
    pub fn all(catalog: Catalog<'a>, budget: Budget<'a>, root: Select<'a>) -> Vec<Self> {
        let scope = |(node, ctes): (Select<'a>, _)| {
            let mut scope = Self {
                catalog,
                budget,
                node,
                sources: Vec::new(),
                joins: Vec::new(),
                ctes,
            };
            if let Some(from) = node.from() {
                scope.add_sources(from);
            }
            scope
        };
        root.with_nested().into_iter().map(scope).collect()
    }

    fn add_sources(&mut self, node: TableRef<'a>) {
        if let Some(join) = node.as_join() {
            self.add_sources(join.left());
            self.add_sources(join.right());
            self.joins.push(join);
            return;
        }
        let stored = node.name().filter(|_| {
            self.cte_of(node).is_none()
                && node.schema() != "information_schema"
                && !node.renames_columns()
        });
        self.sources.push(Source {
            node,
            alias: node.alias(),
            table: stored.and_then(|name| self.catalog.lasting(name)),
            is_stored: stored.is_some(),
            columns: OnceCell::new(),
        });
    }

    fn cte_of(&self, table: TableRef<'_>) -> Option<Cte<'a>> {
        let name = table.name()?;
        self.ctes.iter().copied().rfind(|cte| cte.is_called(name))
    }

    /// The expressions of the select list, GROUP BY, WHERE, HAVING, QUALIFY, ON and ORDER BY.
    pub fn expressions(&self) -> Vec<Expr<'a>> {
        let node = self.node;
        let mut all = node.items();
        all.extend(node.group_by());
        all.extend(
            [node.where_clause(), node.having(), node.qualify()]
                .into_iter()
                .flatten(),
        );
        all.extend(self.joins.iter().filter_map(|join| join.condition()));
        all.extend(node.order_by());
        all
    }

    /// Those, and all inside them.
    pub fn nested_expressions(&self) -> impl Iterator<Item = Expr<'a>> {
        self.expressions().into_iter().flat_map(Expr::with_nested)
    }

    /// Whether it has GROUP BY or an aggregate.
    pub fn aggregates(&self) -> bool {
        self.node.is_grouped() || self.nested_expressions().any(is_aggregate)
    }

    /// Whether each of its rows is one of those after its FROM.
    pub fn hands_on_rows(&self) -> bool {
        !self.aggregates() && !self.node.is_distinct()
    }

    /// What it groups by, with positions, aliases and ALL spelled out.
    pub fn group_keys(&self) -> Vec<Expr<'a>> {
        let stated = self.node.group_by();
        if !stated.is_empty() || !self.node.is_grouped() {
            return stated.into_iter().map(|key| self.selected(key)).collect();
        }
        let mut items = self.node.items();
        items.retain(|item| !item.with_nested().into_iter().any(is_aggregate));
        items
    }

    /// The conditions that AND connects in its WHERE.
    pub fn filters(&self) -> Vec<Expr<'a>> {
        self.node.where_clause().map_or(Vec::new(), Expr::conjuncts)
    }

    /// The conditions as one, which is true if there are none.
    pub fn all_of(&self, conditions: impl IntoIterator<Item = Expr<'a>>) -> Option<String> {
        let all = conditions.into_iter().map(|condition| self.sql(condition));
        let all: Vec<_> = all
            .chain([Some("true".to_owned())])
            .collect::<Option<_>>()?;
        Some(all.join(" AND "))
    }

    /// Whether an expression reads a column of the source at this position.
    pub fn reads(&self, expression: Expr<'_>, source: usize) -> bool {
        let mut columns = expression.columns().into_iter();
        columns.any(|column| self.resolve(column).is_some_and(|(at, _)| at == source))
    }

    /// The position of the source that a column comes from, and the column.
    pub fn resolve(&self, reference: Expr<'_>) -> Option<(usize, &Column)> {
        let ExprKind::Column(parts) = reference.kind() else {
            return None;
        };
        match parts[..] {
            [name] => self.find_column(None, name),
            [qualifier, name] => self.find_column(Some(qualifier), name),
            _ => None,
        }
    }

    pub fn find_column(&self, qualifier: Option<&str>, name: &str) -> Option<(usize, &Column)> {
        let sources = self.sources.iter().enumerate();
        let mut sources = sources.filter(|(_, source)| {
            qualifier.is_none_or(|alias| source.alias.eq_ignore_ascii_case(alias))
        });
        sources.find_map(|(at, source)| Some((at, self.column_of(source, name)?)))
    }

    pub fn column_of<'s>(&'s self, source: &'s Source<'a>, name: &str) -> Option<&'s Column> {
        self.columns_of(source)
            .iter()
            .find(|column| column.name.eq_ignore_ascii_case(name))
    }

    pub fn columns_of<'s>(&'s self, source: &'s Source<'a>) -> &'s [Column] {
        let described = || {
            self.budget.rows(&self.query(&format!(
                "SELECT * FROM {} LIMIT 0",
                self.table_sql(source.node)?
            ))?)
        };
        source.table.map_or_else(
            || {
                source
                    .columns
                    .get_or_init(|| described().unwrap_or_default().columns)
            },
            |table| &table.columns,
        )
    }

    /// The query node behind a subquery or a CTE, unless its columns are renamed on the way.
    pub fn body_of(&self, source: &Source<'a>) -> Option<Select<'a>> {
        match self.cte_of(source.node) {
            _ if source.node.renames_columns() => None,
            Some(cte) if cte.renames_columns() => None,
            Some(cte) => cte.body(),
            None => source.node.subquery(),
        }
    }

    /// The one source that all of an expression's columns come from.
    pub fn source_of(&self, expression: Expr<'_>) -> Option<usize> {
        let columns = expression.columns().into_iter();
        let mut sources = columns.map(|column| self.resolve(column).map(|(at, _)| at));
        let first = sources.next()??;
        sources.all(|other| other == Some(first)).then_some(first)
    }

    /// What a position or an alias in ORDER BY stands for.
    pub fn selected(&self, order: Expr<'a>) -> Expr<'a> {
        let items = self.node.items();
        let item = match order.kind() {
            ExprKind::Column(parts) if parts.len() == 1 => items
                .iter()
                .find(|item| item.alias().eq_ignore_ascii_case(parts[0])),
            _ => order
                .as_integer()
                .and_then(|position| items.get((position as usize).checked_sub(1)?)),
        };
        item.copied().unwrap_or(order)
    }

    pub fn sql(&self, expression: Expr<'_>) -> Option<String> {
        let select = self.unparse(&Tree::of_expression(expression))?;
        select.strip_prefix("SELECT ").map(str::to_owned)
    }

    /// An expression, short enough for a message.
    pub fn shown(&self, expression: Expr<'_>) -> String {
        match expression.kind() {
            ExprKind::Column(parts) => parts.join("."),
            _ => shorten(
                &self
                    .sql(expression)
                    .unwrap_or_default()
                    .replace("count_star()", "count(*)"),
                100,
            ),
        }
    }

    /// A source or a join of sources, as it would stand after FROM.
    pub fn table_sql(&self, table: TableRef<'_>) -> Option<String> {
        let select = self.unparse(&Tree::of_table(table))?;
        select.strip_prefix("SELECT 1 FROM ").map(str::to_owned)
    }

    /// A SELECT of our own, with the CTEs that this one sees.
    pub fn query(&self, body: &str) -> Option<String> {
        if self.ctes.is_empty() {
            return Some(body.to_owned());
        }
        let select = self.variant(Tree::one())?;
        Some(format!("{} {body}", select.strip_suffix("SELECT 1")?))
    }

    /// A changed copy of this scope's node, as a query that stands alone.
    pub fn variant(&self, tree: Tree) -> Option<String> {
        self.unparse(&tree.with_ctes(&self.ctes))
    }

    pub fn parse(&self, sql: &str) -> Option<Tree> {
        self.catalog.sandbox.parse(sql, self.catalog.cancel).ok()
    }

    fn unparse(&self, tree: &Tree) -> Option<String> {
        if self.budget.is_spent() {
            return None;
        }
        self.catalog.sandbox.unparse(tree, self.catalog.cancel).ok()
    }
}

pub(crate) fn is_aggregate(call: Expr<'_>) -> bool {
    !call.is_window()
        && [&TOTALS[..], &COUNTS, &OTHER_AGGREGATES]
            .iter()
            .any(|names| call.calls_any(names))
}

impl Source<'_> {
    /// What to call it in a message.
    pub fn name(&self) -> &str {
        [
            self.node.name().unwrap_or_default(),
            self.alias,
            "a subquery",
        ]
        .into_iter()
        .find(|name| !name.is_empty())
        .unwrap_or_default()
    }

    pub fn qualified(&self, column: &str) -> String {
        format!("{}.{}", ident(self.alias), ident(column))
    }
}
