//! The columns that a model is asked to fill, and the check of what it puts in them.

use dabble_core::{Column, DataType, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub(super) struct Field {
    pub name: String,
    /// text (the default), integer, number, boolean, date or list.
    #[serde(default, rename = "type")]
    kind: String,
    /// The only values allowed.
    #[serde(default, alias = "choices", alias = "enum")]
    values: Vec<String>,
    #[serde(default)]
    description: String,
}

/// A list of fields or of names, or an object from names to types or to lists of values.
#[derive(Deserialize)]
pub(super) struct Fields(Value);

impl Fields {
    pub fn checked(self, input: &[Column]) -> Result<Vec<Field>> {
        let spelled: Vec<Value> = match self.0 {
            Value::Array(items) => {
                items.into_iter().map(|item| if item.is_string() { json!({"name": item}) } else { item }).collect()
            }
            Value::Object(pairs) => (pairs.into_iter())
                .map(|(name, rule)| json!({"name": name, if rule.is_array() { "values" } else { "type" }: rule}))
                .collect(),
            _ => Vec::new(),
        };
        let wrong = |why: String| {
            Error::new(why).hint(r#"write `columns` as in [{"name": "city", "type": "text"}]."#)
        };
        let mut fields: Vec<Field> = serde_json::from_value(spelled.into())
            .map_err(|error| wrong(format!("wrong columns: {error}")))?;
        let mut taken: Vec<_> = input
            .iter()
            .map(|column| column.name.to_lowercase())
            .collect();
        for field in &mut fields {
            field.kind = match field.kind.to_lowercase().as_str() {
                "" | "text" | "string" | "varchar" => "text",
                "integer" | "int" | "bigint" => "integer",
                "number" | "double" | "float" => "number",
                "boolean" | "bool" => "boolean",
                "date" => "date",
                "list" | "array" | "text[]" | "varchar[]" => "list",
                other => {
                    return Err(wrong(format!(
                        "the type {other:?} is not text, integer, number, boolean, date or list"
                    )));
                }
            }
            .to_owned();
            if field.name.is_empty() || taken.contains(&field.name.to_lowercase()) {
                return Err(wrong(format!(
                    "a new column needs a name of its own, and {:?} is none",
                    field.name
                )));
            }
            taken.push(field.name.to_lowercase());
        }
        if fields.is_empty() {
            Err(wrong("there is no column to fill".to_owned()))
        } else {
            Ok(fields)
        }
    }
}

impl Field {
    pub fn column(&self) -> Column {
        let data_type = match self.kind.as_str() {
            "integer" => DataType::BigInt,
            "number" => DataType::Double,
            "boolean" => DataType::Boolean,
            "date" => DataType::Date,
            "list" => "VARCHAR[]".into(),
            _ => DataType::Varchar,
        };
        Column::new(&self.name, data_type)
    }

    /// The line that tells the model about it.
    pub fn line(&self) -> String {
        let rule = match self.kind.as_str() {
            "list" if self.values.is_empty() => {
                "a JSON list of text, which may be empty".to_owned()
            }
            "list" => format!(
                "a JSON list of any of {}, which may be empty",
                json!(self.values)
            ),
            _ if !self.values.is_empty() => format!("one of {}", json!(self.values)),
            "date" => "a date as YYYY-MM-DD".to_owned(),
            kind => kind.to_owned(),
        };
        format!("- {} ({rule}) {}", json!(self.name), self.description)
            .trim_end()
            .to_owned()
    }

    /// This field of a model's object. `None` if it is missing or does not fit the type.
    pub fn read(&self, labels: &Map<String, Value>) -> Option<Value> {
        match labels.get(&self.name)? {
            Value::Null => Some(Value::Null),
            Value::Array(items) if self.kind == "list" => {
                let mut list = Vec::new();
                for item in items {
                    let item = self.read_one(item)?;
                    if !list.contains(&item) {
                        list.push(item);
                    }
                }
                Some(list.into())
            }
            one if self.kind == "list" => Some(json!([self.read_one(one)?])),
            one => self.read_one(one),
        }
    }

    /// Whether its values are labels, whose counts say something, and not amounts or dates.
    pub fn is_countable(&self) -> bool {
        ["text", "list", "boolean"].contains(&self.kind.as_str()) || !self.values.is_empty()
    }

    fn read_one(&self, value: &Value) -> Option<Value> {
        let text = dabble_sandbox::as_text(value)?;
        let text = text.trim();
        if !self.values.is_empty() && ["text", "list"].contains(&self.kind.as_str()) {
            return self
                .values
                .iter()
                .find(|value| value.to_lowercase() == text.to_lowercase())
                .map(|value| json!(value));
        }
        match self.kind.as_str() {
            "integer" => text
                .strip_suffix(".0")
                .unwrap_or(text)
                .parse::<i64>()
                .ok()
                .map(Value::from),
            "number" => text
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite())
                .map(Value::from),
            "boolean" => text.to_lowercase().parse::<bool>().ok().map(Value::from),
            "date" => text
                .parse::<jiff::civil::Date>()
                .ok()
                .map(|date| date.to_string().into()),
            _ => Some(text.into()),
        }
    }
}
