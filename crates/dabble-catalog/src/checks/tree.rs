//! Reads DuckDB's parse tree.

use serde_json::Value;

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The name of a function or operator, in lower case.
pub(super) fn function(expression: &Value) -> String {
    if expression["class"] == "FUNCTION" {
        text(&expression["function_name"]).to_lowercase()
    } else {
        String::new()
    }
}

/// The expressions directly inside another, but not those of a subquery or a lambda, whose names mean other things.
pub(super) fn parts(expression: &Value) -> Vec<&Value> {
    fn collect<'a>(value: &'a Value, found: &mut Vec<&'a Value>) {
        match value {
            Value::Object(fields) if fields.contains_key("class") => found.push(value),
            Value::Object(fields) => fields.values().for_each(|inner| collect(inner, found)),
            Value::Array(items) => items.iter().for_each(|inner| collect(inner, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    let fields = expression
        .as_object()
        .into_iter()
        .flatten()
        .filter(|_| expression["class"] != "LAMBDA");
    fields
        .filter(|(name, _)| !["subquery", "type_expr"].contains(&name.as_str()))
        .for_each(|(_, value)| collect(value, &mut found));
    found
}

pub(super) fn arguments(call: &Value) -> Vec<&Value> {
    items(&call["arguments"])
        .iter()
        .map(|argument| &argument["expression"])
        .collect()
}

/// An expression and all those inside it.
pub(super) fn within(expression: &Value) -> Vec<&Value> {
    let mut found = vec![expression];
    let mut at = 0;
    while let Some(next) = found.get(at) {
        found.extend(parts(next));
        at += 1;
    }
    found
}

pub(super) fn columns(expression: &Value) -> Vec<&Value> {
    within(expression)
        .into_iter()
        .filter(|inner| inner["class"] == "COLUMN_REF")
        .collect()
}

/// The name of a column that has no table before it.
pub(super) fn bare_name(expression: &Value) -> Option<&str> {
    match items(&expression["column_names"]) {
        [name] => name.as_str(),
        _ => None,
    }
}

/// The conditions that AND connects.
pub(super) fn conjuncts(condition: &Value) -> Vec<&Value> {
    match condition {
        Value::Null => Vec::new(),
        _ if condition["type"] == "CONJUNCTION_AND" => items(&condition["children"])
            .iter()
            .flat_map(conjuncts)
            .collect(),
        _ => vec![condition],
    }
}

pub(super) fn string(expression: &Value) -> Option<&str> {
    (expression["literal"]["kind"] == "STRING").then(|| text(&expression["literal"]["text"]))
}

pub(super) fn integer(expression: &Value) -> Option<u64> {
    (expression["literal"]["kind"] == "INTEGER")
        .then(|| text(&expression["literal"]["text"]).parse().ok())?
}

pub(super) fn modifier<'a>(node: &'a Value, kind: &str) -> Option<&'a Value> {
    items(&node["modifiers"])
        .iter()
        .find(|modifier| modifier["type"] == kind)
}

/// The expressions of ORDER BY.
pub(super) fn orders(node: &Value) -> Vec<&Value> {
    modifier(node, "ORDER_MODIFIER")
        .map_or(&[][..], |by| items(&by["orders"]))
        .iter()
        .map(|order| &order["expression"])
        .collect()
}
