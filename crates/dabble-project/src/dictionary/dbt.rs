//! dbt's properties files, such as `schema.yml`. No Jinja in them is evaluated.

use dabble_core::{Error, Result};
use serde_norway::Value;

use super::Entry;

const KINDS: [&str; 4] = ["models", "seeds", "snapshots", "sources"];

/// Whether some YAML file beside the data is meant as one, even if it is damaged.
pub(super) fn is_schema(text: &str) -> bool {
    let lists_tables = |line: &str| {
        line.split_once(':')
            .is_some_and(|(key, _)| KINDS.contains(&key))
    };
    text.lines().any(lists_tables) && text.contains("- name:")
}

pub(super) fn entries(text: &str) -> Result<Vec<Entry>> {
    let file: Value = serde_norway::from_str(text)
        .map_err(|error| Error::new(format!("it is not valid YAML ({error})")))?;
    let tables = KINDS
        .into_iter()
        .flat_map(|kind| list(&file[kind]))
        .flat_map(|item| match item.get("tables") {
            Some(tables) => list(tables),
            None => std::slice::from_ref(item),
        });
    let mut entries = Vec::new();
    for table in tables {
        let names = [
            &table["identifier"],
            &table["config"]["alias"],
            &table["name"],
        ];
        let Some(name) = names.into_iter().find_map(Value::as_str) else {
            continue;
        };
        let entry = |item: &Value, column: Option<&str>| Entry {
            table: Some(name.to_owned()),
            column: column.map(str::to_owned),
            description: item["description"]
                .as_str()
                .filter(|text| !text.contains("{{"))
                .unwrap_or_default()
                .to_owned(),
            references: reference(item),
        };
        entries.push(entry(table, None));
        let columns = list(&table["columns"]).iter();
        entries.extend(
            columns.filter_map(|column| Some(entry(column, Some(column["name"].as_str()?)))),
        );
    }
    Ok(entries)
}

/// From a `relationships` test, or a `foreign_key` constraint.
fn reference(column: &Value) -> Option<(String, String)> {
    let tests = list(&column["tests"])
        .iter()
        .chain(list(&column["data_tests"]));
    let tests = tests
        .map(|test| &test["relationships"])
        .map(|test| test.get("arguments").unwrap_or(test));
    let tested = tests.map(|test| (&test["to"], &test["field"]));
    let constrained = list(&column["constraints"])
        .iter()
        .map(|rule| (&rule["to"], &rule["to_columns"][0]));
    tested.chain(constrained).find_map(|(to, field)| {
        // The last name in `ref('customers')` or `source('shop', 'customers')`.
        let to = to.as_str()?;
        let table = to
            .split(['\'', '"'])
            .skip(1)
            .step_by(2)
            .last()
            .unwrap_or(to);
        Some((table.to_owned(), field.as_str()?.to_owned()))
    })
}

fn list(value: &Value) -> &[Value] {
    value.as_sequence().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_declare_a_key_is_read() {
        let text = r#"
models:
  - name: orders
    description: "{{ doc('orders') }}"
    columns:
      - { name: a, description: First., tests: [unique, { relationships: { to: ref('x'), field: id } }] }
      - name: b
        data_tests:
          - relationships:
              arguments: { to: 'source("raw", "y")', field: key }
sources:
  - name: raw
    tables:
      - name: lines
        identifier: order_lines
        columns:
          - { name: c, constraints: [{ type: not_null }, { type: foreign_key, to: ref('z'), to_columns: [no] }] }
"#;
        assert!(
            is_schema(text) && !is_schema("name: shop\nmodels:\n  shop:\n    +materialized: view")
        );
        let shown = entries(text).unwrap().into_iter().map(|entry| {
            let (table, column) = entry.references.unwrap_or_default();
            format!(
                "{}.{} {}>{table}.{column}",
                entry.table.unwrap(),
                entry.column.unwrap_or_default(),
                entry.description
            )
        });
        assert_eq!(
            Vec::from_iter(shown),
            [
                "orders. >.",
                "orders.a First.>x.id",
                "orders.b >y.key",
                "order_lines. >.",
                "order_lines.c >z.no"
            ]
        );
    }
}
