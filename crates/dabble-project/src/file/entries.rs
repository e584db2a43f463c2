//! The entries of `dabble.toml` as JSON, for a form to show and to change one at a time.

use dabble_core::text::fingerprint;
use dabble_core::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use toml_edit::{ArrayOfTables, Item, Table, TableLike, Value};

use super::Project;
use crate::toml_text::set_value;

/// One step of the way to an entry.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Key {
    Name(String),
    /// From 0. One past the last adds an entry.
    Place(usize),
}

impl Project {
    pub fn entries(&self) -> Result<Json> {
        toml::from_str::<toml::Table>(&self.text)
            .map(|table| serde_json::json!(table))
            .map_err(|error| Error::new(error.message()))
    }

    /// Changes with the text, so that a form can tell whether it shows the latest.
    pub fn edition(&self) -> String {
        fingerprint(&self.text, 16)
    }

    /// Sets each entry, all or none. An object sets its own keys and leaves others, and null removes.
    pub fn set(&self, changes: &[(Vec<Key>, Json)]) -> Result<()> {
        self.edit(|document| {
            changes
                .iter()
                .try_for_each(|(at, value)| set(document.as_item_mut(), at, value))
        })
    }
}

fn set(item: &mut Item, at: &[Key], value: &Json) -> Option<()> {
    match at {
        [] => set_fields(item.as_table_like_mut()?, value.as_object()?),
        [Key::Name(name)] if !value.is_object() => {
            set_field(item.as_table_like_mut()?, name, value)
        }
        [Key::Name(name), Key::Place(place)] => {
            let list = if value.is_object() {
                ArrayOfTables::new().into()
            } else {
                toml_edit::Array::new().into()
            };
            set_in_list(
                item.as_table_like_mut()?.entry(name).or_insert(list),
                *place,
                value,
            )
        }
        [Key::Name(name), rest @ ..] => {
            let mut table = Table::new();
            // A heading with no keys of its own is not written.
            table.set_implicit(true);
            let new = if item.is_inline_table() {
                table.into_inline_table().into()
            } else {
                table.into()
            };
            let outer = item.as_table_like_mut()?;
            set(outer.entry(name).or_insert(new), rest, value)?;
            // An entry that says nothing would still have to name a table or a column that exists.
            if outer
                .get(name)
                .and_then(Item::as_table_like)
                .is_some_and(TableLike::is_empty)
            {
                outer.remove(name);
            }
            Some(())
        }
        [Key::Place(_), ..] => None,
    }
}

fn set_in_list(list: &mut Item, place: usize, value: &Json) -> Option<()> {
    match (list, value) {
        (Item::ArrayOfTables(tables), Json::Null) => {
            (place < tables.len()).then(|| _ = tables.remove(place))
        }
        (Item::ArrayOfTables(tables), value) => {
            if place == tables.len() {
                tables.push(Table::new());
            }
            set_fields(tables.get_mut(place)?, value.as_object()?)
        }
        (Item::Value(Value::Array(items)), Json::Null) => {
            (place < items.len()).then(|| _ = items.remove(place))
        }
        (Item::Value(Value::Array(items)), Json::Object(fields)) => {
            if place == items.len() {
                items.push(toml_edit::InlineTable::new());
            }
            set_fields(items.get_mut(place)?.as_inline_table_mut()?, fields)
        }
        (Item::Value(Value::Array(items)), value) if place < items.len() => {
            to_toml(value).map(|value| _ = items.replace(place, value))
        }
        (Item::Value(Value::Array(items)), value) => to_toml(value).map(|value| items.push(value)),
        _ => None,
    }
}

fn set_fields(table: &mut dyn TableLike, fields: &Map<String, Json>) -> Option<()> {
    fields
        .iter()
        .try_for_each(|(name, value)| set_field(table, name, value))
}

fn set_field(table: &mut dyn TableLike, name: &str, value: &Json) -> Option<()> {
    match value {
        Json::Null => _ = table.remove(name),
        value => set_value(table, name, to_toml(value)?),
    }
    Some(())
}

/// A form has only text, and lists of it.
fn to_toml(value: &Json) -> Option<Value> {
    match value {
        Json::String(text) => Some(text.into()),
        Json::Array(items) => items.iter().map(to_toml).collect(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::edit::edited;
    use super::*;

    fn changed(text: &str, changes: Json) -> String {
        let changes: Vec<(Vec<Key>, Json)> = serde_json::from_str(&changes.to_string()).unwrap();
        let change = |file: &mut toml_edit::DocumentMut| {
            changes
                .iter()
                .try_for_each(|(at, value)| set(file.as_item_mut(), at, value))
        };
        edited(text, change).unwrap().0
    }

    #[test]
    fn an_entry_changes_and_the_comments_and_its_other_keys_stay() {
        let before = "version = 1\n\n# Agreed.\n[metrics.a]\ntable = 't'\nsql = 'x' # Net.\nwhere = 'y'\nexpect = 3\n";
        let after = changed(
            before,
            json!([[["metrics", "a"], {"sql": "z", "where": null}]]),
        );
        assert_eq!(
            after,
            before.replace("'x'", "\"z\"").replace("where = 'y'\n", "")
        );
    }

    #[test]
    fn an_entry_that_is_left_with_no_keys_goes() {
        let before = "version = 1\n[tables.t.columns.c]\ndescription = 'C'\n";
        assert_eq!(
            changed(
                before,
                json!([[["tables", "t", "columns", "c"], {"description": null}]])
            ),
            "version = 1\n"
        );
    }

    #[test]
    fn entries_are_added_and_removed_in_any_layout() {
        for before in [
            "version = 1\n[sources]\na = 'a.csv'\n",
            "version = 1\nnotes = []\njoins = []\ntables = { t = { columns = {} } }\n",
            "version = 1\n[tables.t]\ncolumns.b = { description = 'B' }\n",
        ] {
            let added = changed(
                before,
                json!([
                    [["tables", "t", "columns", "a \"b\""], {"synonyms": ["c"]}],
                    [["joins", 0], {"left": "t.a", "right": "u.b"}],
                    [["notes", 0], "One."],
                    [["notes", 1], "Two."],
                    [["fiscal_year_starts"], "04-01"],
                ]),
            );
            let after: toml::Table = changed(&added, json!([[["notes", 0], null]]))
                .parse()
                .unwrap();
            let after = json!(after);
            assert_eq!(
                after["tables"]["t"]["columns"]["a \"b\""],
                json!({"synonyms": ["c"]})
            );
            assert_eq!(after["joins"], json!([{"left": "t.a", "right": "u.b"}]));
            assert_eq!(
                [&after["notes"], &after["fiscal_year_starts"]],
                [&json!(["Two."]), &json!("04-01")]
            );
        }
    }
}
