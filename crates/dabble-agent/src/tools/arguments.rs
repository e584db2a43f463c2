//! A planner's arguments: their schema, and a reading of them that forgives what models often do.

use dabble_core::text::{shorten, unknown};
use dabble_core::{Column, Error, ErrorKind, Result};
use dabble_sources::hide_secrets;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) fn parse<T: DeserializeOwned + JsonSchema>(tool: &str, arguments: Value) -> Result<T> {
    let Value::Object(mut arguments) = arguments else {
        return Err(malformed(&arguments.to_string()));
    };
    // Models often fill an optional argument with null.
    arguments.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let schema = schema::<T>();
        let is_required = |name: &str| {
            schema["required"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(name)))
        };
        let fields = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, field)| {
                let optional = if is_required(name) { "" } else { ", optional" };
                let choices = field["enum"]
                    .as_array()
                    .map(|all| Vec::from_iter(all.iter().filter_map(Value::as_str)).join(" or "));
                let kind = choices
                    .as_deref()
                    .or(field["type"].as_str())
                    .unwrap_or("any");
                format!("{name} ({kind}{optional})")
            });
        Error::new(format!(
            "wrong arguments for {tool}: {}",
            shorten(&hide_secrets(&error.to_string()), 300)
        ))
        .hint(format!(
            "it takes {}.",
            fields.collect::<Vec<_>>().join(", ")
        ))
    })
}

/// The plain subset of JSON Schema that every provider takes.
pub(super) fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    simplify(&mut schema);
    schema
}

fn simplify(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else {
        return;
    };
    fields.retain(|key, _| {
        !["title", "format", "default", "additionalProperties"].contains(&key.as_str())
    });
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("type", kinds @ Value::Array(_)) => *kinds = kinds[0].take(),
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            ("items", items) => simplify(items),
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(simplify),
            _ => {}
        }
    }
}

pub fn malformed(arguments: &str) -> Error {
    Error::of(
        ErrorKind::Usage,
        format!(
            "the arguments are not a JSON object: {}",
            shorten(&hide_secrets(arguments), 200)
        ),
    )
    .hint(r#"write them as in {"sql": "SELECT 1"}."#)
}

/// The index of a column that a planner named, perhaps in SQL's quotes.
pub(super) fn position(columns: &[Column], name: &str) -> Result<usize> {
    let find = |name: &str| {
        columns
            .iter()
            .position(|column| column.name.eq_ignore_ascii_case(name))
    };
    let found = find(name).or_else(|| find(name.trim().trim_matches('"')));
    found.ok_or_else(|| {
        unknown(
            "column",
            name,
            columns.iter().map(|column| column.name.as_str()),
        )
    })
}

/// Models often fill an optional argument with nothing.
pub(super) fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}
