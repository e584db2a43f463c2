//! A typed view of DuckDB's parse tree, which arrives as the JSON of `json_serialize_sql`.
//!
//! The views borrow that JSON, so what they do not model survives when a changed tree is turned back into SQL.
//! The guard does not use them, since it has to see every field, also those that a later DuckDB adds.

mod expression;
mod select;

pub use expression::{Comparison, Expr, ExprKind};
pub use select::{Cte, Join, Limit, Select, TableRef};
use serde_json::{Value, json};

/// One SELECT, which can be changed and then given to [`crate::Sandbox::unparse`].
#[derive(Debug, Clone)]
pub struct Tree(pub(crate) Value);

impl Tree {
    /// `SELECT 1`.
    pub fn one() -> Self {
        let one = json!({
            "class": "CONSTANT", "type": "VALUE_CONSTANT", "alias": "",
            "literal": {"kind": "INTEGER", "text": "1"},
        });
        Self(json!({
            "type": "SELECT_NODE", "modifiers": [], "cte_map": {"map": []}, "select_list": [one],
            "from_table": {"type": "EMPTY", "alias": "", "sample": null},
            "where_clause": null, "group_expressions": [], "group_sets": [],
            "aggregate_handling": "STANDARD_HANDLING",
            "having": null, "sample": null, "qualify": null,
        }))
    }

    /// `SELECT expression`, without the expression's alias.
    pub fn of_expression(expression: Expr<'_>) -> Self {
        let mut tree = Self::one();
        tree.0["select_list"] = json!([]);
        tree.add_item(expression, "");
        tree
    }

    /// `SELECT 1 FROM table`.
    pub fn of_table(table: TableRef<'_>) -> Self {
        let mut tree = Self::one();
        tree.0["from_table"] = table.0.clone();
        tree
    }

    /// What is left to do of a SELECT once `table` holds its `parts` under their names, for each group or each row.
    #[must_use]
    pub fn finishing(&self, parts: &[(Expr<'_>, String)], table: &str) -> Self {
        fn replace(json: &mut Value, parts: &[(Expr<'_>, String)], is_item: bool) {
            let own = Expr(json);
            if let Some((_, name)) = parts
                .iter()
                .find(|(part, _)| json.is_object() && part.reads_as(own))
            {
                let kept = own
                    .column_name()
                    .filter(|_| is_item && own.alias().is_empty());
                let alias = kept.unwrap_or(own.alias());
                *json = json!({"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": alias, "column_names": [name]});
                return;
            }
            match json {
                Value::Array(items) => items
                    .iter_mut()
                    .for_each(|item| replace(item, parts, is_item)),
                Value::Object(fields) => {
                    fields
                        .iter_mut()
                        .for_each(|(key, field)| replace(field, parts, key == "select_list"));
                }
                _ => {}
            }
        }
        let mut node = self.0.clone();
        node["from_table"] =
            json!({"type": "BASE_TABLE", "alias": "", "sample": null, "table_name": table});
        node["where_clause"] = node["having"].take();
        node["group_expressions"] = json!([]);
        node["group_sets"] = json!([]);
        replace(&mut node, parts, false);
        Self(node)
    }

    pub fn root(&self) -> Select<'_> {
        Select(&self.0)
    }

    /// Whether a column of this name may be read anywhere in it: by name, by place or through a star.
    pub fn may_read_column(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let mut pending = vec![&self.0];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(word) if word.to_lowercase() == name => return true,
                Value::Object(_)
                    if ["STAR", "POSITIONAL_REFERENCE"].contains(&text(&value["class"])) =>
                {
                    return true;
                }
                Value::Object(fields) => pending.extend(fields.values()),
                Value::Array(items) => pending.extend(items),
                _ => {}
            }
        }
        false
    }

    /// The byte at which each `$name` starts, and its name.
    pub(crate) fn parameters(&self) -> Vec<(usize, &str)> {
        let parameters = self
            .expressions()
            .into_iter()
            .filter(|found| found.0["class"] == "PARAMETER");
        let at = |found: &Value| {
            found["query_location"]
                .as_u64()
                .map_or(usize::MAX, |at| at as usize)
        };
        parameters
            .map(|found| (at(found.0), text(&found.0["identifier"])))
            .collect()
    }

    /// Every expression in it, at any depth.
    pub fn expressions(&self) -> Vec<Expr<'_>> {
        let mut found = Vec::new();
        let mut pending = vec![&self.0];
        while let Some(value) = pending.pop() {
            found.extend(value.get("class").map(|_| Expr(value)));
            pending.extend(
                value
                    .as_object()
                    .into_iter()
                    .flat_map(|fields| fields.values()),
            );
            pending.extend(items(value));
        }
        found
    }

    /// `SELECT expression`, with a table's name before each of its columns that `has_column` knows.
    pub fn qualified(expression: Expr<'_>, table: &str, has_column: impl Fn(&str) -> bool) -> Self {
        Self::changing(expression, &expression.columns(), |column| {
            if let [name] = items(&column["column_names"])
                && has_column(text(name))
            {
                column["column_names"] = json!([table, name]);
            }
        })
    }

    /// `SELECT expression`, where the aggregates `calls` take in only the rows that also meet `condition`.
    pub fn filtered(expression: Expr<'_>, calls: &[Expr<'_>], condition: Expr<'_>) -> Self {
        Self::changing(expression, calls, |call| {
            call["filter"] = match call["filter"].take() {
                Value::Null => condition.0.clone(),
                own => {
                    json!({"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "alias": "", "children": [own, condition.0]})
                }
            }
        })
    }

    fn changing(expression: Expr<'_>, parts: &[Expr<'_>], change: impl Fn(&mut Value)) -> Self {
        fn copy(value: &Value, parts: &[Expr<'_>], change: &dyn Fn(&mut Value)) -> Value {
            let mut copied = match value {
                Value::Object(fields) => fields
                    .iter()
                    .map(|(key, inner)| (key.clone(), copy(inner, parts, change)))
                    .collect(),
                Value::Array(items) => items
                    .iter()
                    .map(|inner| copy(inner, parts, change))
                    .collect(),
                other => other.clone(),
            };
            if parts.contains(&Expr(value)) {
                change(&mut copied);
            }
            copied
        }
        Self::of_expression(Expr(&copy(expression.0, parts, &change)))
    }

    #[must_use]
    pub fn with_ctes(mut self, ctes: &[Cte<'_>]) -> Self {
        self.0["cte_map"] = json!({"map": Vec::from_iter(ctes.iter().map(|cte| cte.0))});
        self
    }

    /// Adds to the select list. A UNION or the like has none, and stays as it is.
    pub fn add_item(&mut self, expression: Expr<'_>, alias: &str) {
        let mut item = expression.0.clone();
        item["alias"] = alias.into();
        if let Some(Value::Array(list)) = self.0.get_mut("select_list") {
            list.push(item);
        }
    }

    pub fn add_items_of(&mut self, other: &Self) {
        for item in other.root().items() {
            self.add_item(item, item.alias());
        }
    }

    /// Takes the select list and the GROUP BY of `other`, and drops all that may name the old ones.
    pub fn replace_output(&mut self, other: &Self) {
        for part in [
            "select_list",
            "group_expressions",
            "group_sets",
            "aggregate_handling",
            "having",
            "qualify",
            "modifiers",
        ] {
            self.0[part] = other.0[part].clone();
        }
    }

    pub fn replace_table(&mut self, old: TableRef<'_>, new: TableRef<'_>) {
        fn replace(table: &mut Value, old: &Value, new: &Value) {
            if table == old {
                table.clone_from(new);
            } else if table["type"] == "JOIN" {
                replace(&mut table["left"], old, new);
                replace(&mut table["right"], old, new);
            }
        }
        replace(&mut self.0["from_table"], old.0, new.0);
    }

    pub fn replace_limit(&mut self, new: Limit<'_>) {
        let modifiers = self.0["modifiers"].as_array_mut().into_iter().flatten();
        for modifier in modifiers.filter(|modifier| modifier["type"] == "LIMIT_MODIFIER") {
            modifier.clone_from(new.0);
        }
    }

    /// Removes DISTINCT, ORDER BY and LIMIT.
    pub fn remove_modifiers(&mut self) {
        self.0["modifiers"] = json!([]);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn expressions(list: &Value) -> Vec<Expr<'_>> {
    items(list).iter().map(Expr).collect()
}

fn optional(expression: &Value) -> Option<Expr<'_>> {
    expression.is_object().then_some(Expr(expression))
}
