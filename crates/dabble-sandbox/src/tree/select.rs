//! A query node, and what stands after its WITH and its FROM.

use serde_json::Value;

use super::{Expr, Tree, expressions, items, optional, text};

/// A SELECT, or a set operation such as UNION. Equal only to itself, not to another that reads the same.
#[derive(Debug, Clone, Copy)]
pub struct Select<'a>(pub(super) &'a Value);

/// What stands after FROM: a table, a subquery, a function, or a join of two such. Equal only to itself.
#[derive(Debug, Clone, Copy)]
pub struct TableRef<'a>(pub(super) &'a Value);

#[derive(Debug, Clone, Copy)]
pub struct Join<'a>(&'a Value);

#[derive(Debug, Clone, Copy)]
pub struct Cte<'a>(pub(super) &'a Value);

#[derive(Debug, Clone, Copy)]
pub struct Limit<'a>(pub(super) &'a Value);

impl<'a> Select<'a> {
    pub fn to_tree(self) -> Tree {
        Tree(self.0.clone())
    }

    /// A copy in which `new` stands for `old`, which is one of its own expressions at any depth.
    pub fn replacing(self, old: Expr<'_>, new: Expr<'_>) -> Tree {
        fn copy(value: &Value, old: &Value, new: &Value) -> Value {
            match value {
                _ if std::ptr::eq(value, old) => {
                    let mut new = new.clone();
                    new["alias"] = old["alias"].clone();
                    new
                }
                Value::Object(fields) => fields
                    .iter()
                    .map(|(name, inner)| (name.clone(), copy(inner, old, new)))
                    .collect(),
                Value::Array(items) => items.iter().map(|inner| copy(inner, old, new)).collect(),
                plain => plain.clone(),
            }
        }
        Tree(copy(self.0, old.0, new.0))
    }

    /// This node and all inside it, each with the CTEs that it sees. The body of a recursive CTE is left out, since it
    /// reads rows that no other query can.
    pub fn with_nested(self) -> Vec<(Self, Vec<Cte<'a>>)> {
        let mut found = Vec::new();
        let mut pending = vec![(self.0, Vec::new())];
        while let Some((value, mut ctes)) = pending.pop() {
            if text(&value["type"]).ends_with("_NODE") {
                for cte in items(&value["cte_map"]["map"]) {
                    pending.push((&cte["value"], ctes.clone()));
                    ctes.push(Cte(cte));
                }
                if value["type"] == "RECURSIVE_CTE_NODE" {
                    continue;
                }
                found.push((Self(value), ctes.clone()));
            }
            let fields = value.as_object().into_iter().flatten();
            let fields = fields.filter_map(|(name, inner)| (name != "cte_map").then_some(inner));
            for inner in fields.chain(items(value)) {
                if inner.is_object() || inner.is_array() {
                    pending.push((inner, ctes.clone()));
                }
            }
        }
        found
    }

    pub fn is_set_operation(self) -> bool {
        self.0["type"] != "SELECT_NODE"
    }

    /// The select list.
    pub fn items(self) -> Vec<Expr<'a>> {
        expressions(&self.0["select_list"])
    }

    pub fn from(self) -> Option<TableRef<'a>> {
        let table = &self.0["from_table"];
        (table.is_object() && table["type"] != "EMPTY").then_some(TableRef(table))
    }

    pub fn where_clause(self) -> Option<Expr<'a>> {
        optional(&self.0["where_clause"])
    }

    pub fn group_by(self) -> Vec<Expr<'a>> {
        expressions(&self.0["group_expressions"])
    }

    pub fn having(self) -> Option<Expr<'a>> {
        optional(&self.0["having"])
    }

    pub fn qualify(self) -> Option<Expr<'a>> {
        optional(&self.0["qualify"])
    }

    pub fn order_by(self) -> Vec<Expr<'a>> {
        let orders = self.modifier("ORDER_MODIFIER").into_iter();
        let orders = orders.flat_map(|by| items(&by["orders"]));
        orders.map(|order| Expr(&order["expression"])).collect()
    }

    pub fn limit(self) -> Option<Limit<'a>> {
        self.modifier("LIMIT_MODIFIER").map(Limit)
    }

    /// Whether it has GROUP BY, be it GROUP BY ALL.
    pub fn is_grouped(self) -> bool {
        !self.group_by().is_empty() || self.0["aggregate_handling"] == "FORCE_AGGREGATES"
    }

    pub fn is_distinct(self) -> bool {
        self.modifier("DISTINCT_MODIFIER").is_some()
    }

    fn modifier(self, kind: &str) -> Option<&'a Value> {
        let modifiers = items(&self.0["modifiers"]);
        modifiers.iter().find(|modifier| modifier["type"] == kind)
    }
}

impl<'a> TableRef<'a> {
    pub fn as_join(self) -> Option<Join<'a>> {
        (self.0["type"] == "JOIN").then_some(Join(self.0))
    }

    /// The name of a table or a CTE, without its schema.
    pub fn name(self) -> Option<&'a str> {
        (self.0["type"] == "BASE_TABLE").then(|| text(&self.0["table_name"]))
    }

    pub fn schema(self) -> &'a str {
        text(&self.0["schema_name"])
    }

    /// What the query calls it: its alias, or else its name. Empty if it has neither.
    pub fn alias(self) -> &'a str {
        match text(&self.0["alias"]) {
            "" => self.name().unwrap_or_default(),
            alias => alias,
        }
    }

    /// As `t(a, b)` does.
    pub fn renames_columns(self) -> bool {
        !items(&self.0["column_name_alias"]).is_empty()
    }

    pub fn subquery(self) -> Option<Select<'a>> {
        body(&self.0["subquery"])
    }
}

impl<'a> Join<'a> {
    pub fn left(self) -> TableRef<'a> {
        TableRef(&self.0["left"])
    }

    pub fn right(self) -> TableRef<'a> {
        TableRef(&self.0["right"])
    }

    /// What follows ON.
    pub fn condition(self) -> Option<Expr<'a>> {
        optional(&self.0["condition"])
    }

    /// The columns that follow USING.
    pub fn using(self) -> Vec<&'a str> {
        items(&self.0["using_columns"]).iter().map(text).collect()
    }

    pub fn is_inner(self) -> bool {
        self.0["join_type"] == "INNER"
    }

    /// The side of a LEFT or RIGHT join that may have no match.
    pub fn optional_side(self) -> Option<TableRef<'a>> {
        match text(&self.0["join_type"]) {
            "LEFT" => Some(self.right()),
            "RIGHT" => Some(self.left()),
            _ => None,
        }
    }

    /// Whether it is a SEMI or an ANTI join, which only picks rows of its left side.
    pub fn only_filters(self) -> bool {
        matches!(text(&self.0["join_type"]), "SEMI" | "ANTI")
    }

    /// A comma between two tables is one too.
    pub fn is_cross(self) -> bool {
        self.0["ref_type"] == "CROSS"
    }

    pub fn is_natural(self) -> bool {
        self.0["ref_type"] == "NATURAL"
    }

    pub fn is_asof(self) -> bool {
        self.0["ref_type"] == "ASOF"
    }
}

impl<'a> Cte<'a> {
    pub fn is_called(self, name: &str) -> bool {
        text(&self.0["key"]).eq_ignore_ascii_case(name)
    }

    /// As `WITH t(a, b) AS` does.
    pub fn renames_columns(self) -> bool {
        !items(&self.0["value"]["aliases"]).is_empty()
    }

    pub fn body(self) -> Option<Select<'a>> {
        body(&self.0["value"])
    }
}

impl Limit<'_> {
    /// None for a percentage, or for anything but a plain number.
    pub fn rows(self) -> Option<u64> {
        let rows = Expr(&self.0["limit"]).as_integer();
        rows.filter(|_| self.0["limit_type"] == "ROW_COUNT")
    }

    /// 0 if there is no OFFSET, and None if it is anything but a plain number.
    pub fn offset(self) -> Option<u64> {
        optional(&self.0["offset"]).map_or(Some(0), Expr::as_integer)
    }
}

/// The query inside a subquery or a CTE, which keep it under different names.
pub(super) fn body(holder: &Value) -> Option<Select<'_>> {
    let places = [
        &holder["node"],
        &holder["query_node"],
        &holder["query"]["node"],
    ];
    places.into_iter().find(|node| node.is_object()).map(Select)
}

impl PartialEq for Select<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl PartialEq for TableRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}
