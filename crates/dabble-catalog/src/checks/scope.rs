//! One SELECT of a query, with what it takes to ask new questions about its tables.

use std::cell::OnceCell;

use dabble_core::sql::ident;
use dabble_core::text::shorten;
use dabble_core::{Column, Table};
use serde_json::{Value, json};

use super::tree::{self, items, text};
use crate::Catalog;
use crate::budget::Budget;

pub(super) struct Scope<'a> {
    pub catalog: Catalog<'a>,
    pub budget: Budget<'a>,
    pub node: &'a Value,
    pub sources: Vec<Source<'a>>,
    pub joins: Vec<&'a Value>,
    /// The CTEs that it sees, its own among them.
    ctes: Vec<&'a Value>,
}

/// A table, CTE or subquery after FROM.
pub(super) struct Source<'a> {
    pub node: &'a Value,
    pub alias: &'a str,
    /// The dataset's table or family, if it is one.
    pub table: Option<&'a Table>,
    /// Whether it is a table of any sort, rather than something that the query has picked out.
    pub is_stored: bool,
    columns: OnceCell<Vec<Column>>,
}

impl<'a> Scope<'a> {
    /// Every query node of a tree.
    pub fn all(catalog: Catalog<'a>, budget: Budget<'a>, tree: &'a Value) -> Vec<Self> {
        let (mut scopes, mut pending) = (Vec::new(), vec![(tree, Vec::<&Value>::new())]);
        while let Some((value, mut ctes)) = pending.pop() {
            if text(&value["type"]).ends_with("_NODE") {
                for cte in items(&value["cte_map"]["map"]) {
                    pending.push((&cte["value"], ctes.clone()));
                    ctes.push(cte);
                }
                // A recursive CTE's body reads rows that no other query can.
                if value["type"] == "RECURSIVE_CTE_NODE" {
                    continue;
                }
                let mut scope = Self {
                    catalog,
                    budget,
                    node: value,
                    sources: Vec::new(),
                    joins: Vec::new(),
                    ctes: ctes.clone(),
                };
                scope.add_sources(&value["from_table"]);
                scopes.push(scope);
            }
            let fields = value
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(name, _)| *name != "cte_map")
                .map(|(_, inner)| inner);
            pending.extend(
                fields
                    .chain(items(value))
                    .filter(|inner| inner.is_object() || inner.is_array())
                    .map(|inner| (inner, ctes.clone())),
            );
        }
        scopes
    }

    fn add_sources(&mut self, node: &'a Value) {
        match text(&node["type"]) {
            "" | "EMPTY" => {}
            "JOIN" => {
                self.add_sources(&node["left"]);
                self.add_sources(&node["right"]);
                self.joins.push(node);
            }
            kind => {
                let name = text(&node["table_name"]);
                let is_cte = self
                    .ctes
                    .iter()
                    .any(|cte| text(&cte["key"]).eq_ignore_ascii_case(name));
                let is_stored = kind == "BASE_TABLE"
                    && !is_cte
                    && node["schema_name"] != "information_schema"
                    && items(&node["column_name_alias"]).is_empty();
                let alias = Some(text(&node["alias"]))
                    .filter(|alias| !alias.is_empty())
                    .unwrap_or(name);
                let table = is_stored.then(|| self.catalog.lasting(name)).flatten();
                self.sources.push(Source {
                    node,
                    alias,
                    table,
                    is_stored,
                    columns: OnceCell::new(),
                });
            }
        }
    }

    /// The expressions of the select list, WHERE, ON, GROUP BY, HAVING, QUALIFY and ORDER BY.
    pub fn expressions(&self) -> Vec<&'a Value> {
        let lists = ["select_list", "group_expressions"]
            .into_iter()
            .flat_map(|list| items(&self.node[list]));
        let clauses = ["where_clause", "having", "qualify"]
            .into_iter()
            .map(|clause| &self.node[clause]);
        let conditions = self.joins.iter().map(|join| &join["condition"]);
        lists
            .chain(clauses)
            .chain(conditions)
            .chain(tree::orders(self.node))
            .filter(|found| !found.is_null())
            .collect()
    }

    /// The position of the source that a column comes from, and the column.
    pub fn resolve(&self, reference: &Value) -> Option<(usize, &Column)> {
        let (qualifier, name) = match items(&reference["column_names"]) {
            [name] => (None, text(name)),
            [qualifier, name] => (Some(text(qualifier)), text(name)),
            _ => return None,
        };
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
    pub fn body_of(&self, source: &Source<'a>) -> Option<&'a Value> {
        let name = text(&source.node["table_name"]);
        let cte = self
            .ctes
            .iter()
            .rfind(|cte| text(&cte["key"]).eq_ignore_ascii_case(name))
            .map(|cte| &cte["value"]);
        let holder = cte.unwrap_or(&source.node["subquery"]);
        let keeps_names = items(&source.node["column_name_alias"]).is_empty()
            && items(&holder["aliases"]).is_empty();
        [
            &holder["node"],
            &holder["query_node"],
            &holder["query"]["node"],
        ]
        .into_iter()
        .find(|node| node.is_object() && keeps_names)
    }

    /// The one source that all of an expression's columns come from.
    pub fn source_of(&self, expression: &Value) -> Option<usize> {
        let mut sources = tree::columns(expression)
            .into_iter()
            .map(|column| self.resolve(column).map(|(at, _)| at));
        let first = sources.next()??;
        sources.all(|other| other == Some(first)).then_some(first)
    }

    /// What a position or an alias in ORDER BY stands for.
    pub fn selected(&self, order: &'a Value) -> &'a Value {
        let list = items(&self.node["select_list"]);
        let by_position =
            tree::integer(order).and_then(|position| list.get((position as usize).checked_sub(1)?));
        let by_alias = || {
            list.iter().find(|item| {
                tree::bare_name(order)
                    .is_some_and(|name| text(&item["alias"]).eq_ignore_ascii_case(name))
            })
        };
        by_position.or_else(by_alias).unwrap_or(order)
    }

    pub fn sql(&self, expression: &Value) -> Option<String> {
        let mut bare = expression.clone();
        bare["alias"] = json!("");
        Some(
            self.unparse(&select(bare, no_table(), &[]))?
                .strip_prefix("SELECT ")?
                .to_owned(),
        )
    }

    /// An expression, short enough for a message.
    pub fn shown(&self, expression: &Value) -> String {
        match items(&expression["column_names"]) {
            [] => shorten(&self.sql(expression).unwrap_or_default(), 100),
            names => names.iter().map(text).collect::<Vec<_>>().join("."),
        }
    }

    /// A source or a join of sources, as it would stand after FROM.
    pub fn table_sql(&self, table: &Value) -> Option<String> {
        Some(
            self.unparse(&select(one(), table.clone(), &[]))?
                .strip_prefix("SELECT 1 FROM ")?
                .to_owned(),
        )
    }

    /// A SELECT of our own, with the CTEs that this one sees.
    pub fn query(&self, body: &str) -> Option<String> {
        if self.ctes.is_empty() {
            return Some(body.to_owned());
        }
        Some(format!(
            "{} {body}",
            self.unparse(&select(one(), no_table(), &self.ctes))?
                .strip_suffix("SELECT 1")?
        ))
    }

    /// A changed copy of this scope's node, as a query that stands alone.
    pub fn variant(&self, mut node: Value) -> Option<String> {
        node["cte_map"] = json!({ "map": self.ctes });
        self.unparse(&node)
    }

    pub fn parse(&self, sql: &str) -> Option<Value> {
        self.catalog.sandbox.parse(sql, self.catalog.cancel).ok()
    }

    fn unparse(&self, node: &Value) -> Option<String> {
        (!self.budget.is_spent())
            .then(|| self.catalog.sandbox.unparse(node, self.catalog.cancel).ok())?
    }
}

impl Source<'_> {
    /// What to call it in a message.
    pub fn name(&self) -> &str {
        [text(&self.node["table_name"]), self.alias, "a subquery"]
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or_default()
    }

    pub fn qualified(&self, column: &str) -> String {
        format!("{}.{}", ident(self.alias), ident(column))
    }
}

fn select(item: Value, from: Value, ctes: &[&Value]) -> Value {
    json!({
        "type": "SELECT_NODE", "modifiers": [], "cte_map": { "map": ctes }, "select_list": [item], "from_table": from,
        "where_clause": null, "group_expressions": [], "group_sets": [], "aggregate_handling": "STANDARD_HANDLING",
        "having": null, "sample": null, "qualify": null,
    })
}

fn one() -> Value {
    json!({ "class": "CONSTANT", "type": "VALUE_CONSTANT", "alias": "", "literal": { "kind": "INTEGER", "text": "1" } })
}

fn no_table() -> Value {
    json!({ "type": "EMPTY", "alias": "", "sample": null })
}
