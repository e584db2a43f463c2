//! Fits a tool's result into what an outside planner takes. Some show their model the text, and some the data alone,
//! so each must tell of its own cuts.

use dabble_core::text::shorten;
use serde_json::{Map, Value};

use crate::tools::Output;

/// The text and the data together, as JSON. Clients take 25,000, and may add spaces.
const RESULT_BYTES: usize = 23_000;
/// The text may be sent twice, and must leave room for the data's keys.
const TEXT_BYTES: usize = 10_500;
/// JSON spells out what the text implies, so the same facts take up to this many times the room, and this much more.
const JSON_FACTOR: usize = 3;
const JSON_MARGIN_BYTES: usize = 2_000;
/// The first try at cutting the data keeps this many items of each list.
const MAX_ITEMS: usize = 256;
const CHARACTERS_PER_ITEM: usize = 40;
/// An object with more fields than this is a map, and may be cut like a list.
const RECORD_FIELDS: usize = 32;

/// The text, and the data with its `warnings` first.
pub fn fit(output: Output) -> (String, Value) {
    let text = fit_text(output.text.clone());
    let whole = as_shown(output, &text);
    let summary_bytes = whole.get("summary").map_or(0, |_| json_bytes(&text));
    let room = RESULT_BYTES - json_bytes(&text);
    let fair_share = JSON_FACTOR * text.len() + JSON_MARGIN_BYTES;
    if whole.to_string().len() <= room.min(fair_share + summary_bytes) {
        return (text, whole);
    }
    let mut items = MAX_ITEMS;
    loop {
        let mut data = cut(&whole, items);
        let warning = format!(
            "Cut: lists here stop at {items} items, and long text ends in …. Rely on `summary`."
        );
        data["warnings"]
            .as_array_mut()
            .into_iter()
            .for_each(|warnings| warnings.insert(0, warning.as_str().into()));
        if data["rows"] != whole["rows"] {
            data["truncated"] = true.into();
        }
        data["summary"] = text.as_str().into();
        if data.to_string().len() <= room.min(fair_share + json_bytes(&text)) || items == 0 {
            return (text, data);
        }
        items = items * 3 / 4;
    }
}

fn as_shown(output: Output, text: &str) -> Value {
    // A query names its cuts itself, since a line of its text may be a cell that only looks like one.
    let has_rows = output.as_shown.contains_key("rows");
    let mut data = Map::from_iter([("warnings".to_owned(), Value::Array(Vec::new()))]);
    if let Value::Object(fields) = output.data {
        data.extend(fields);
    }
    data.extend(output.as_shown);
    if let Some(warnings) = data["warnings"].as_array_mut().filter(|_| !has_rows) {
        warnings.extend(
            text.lines()
                .filter(|line| line.starts_with("Cut: "))
                .map(Value::from),
        );
    }
    if let Some(summary) = data.get_mut("summary") {
        *summary = text.into();
    }
    data.into()
}

/// Tools keep their own text short, so this is for the odd case. Warnings come last, so it is the middle that goes.
fn fit_text(text: String) -> String {
    let mut fitted = text.clone();
    let mut kept = TEXT_BYTES / 2;
    while json_bytes(&fitted) > TEXT_BYTES {
        kept = kept * 9 / 10;
        let start = &text[..text.floor_char_boundary(kept.min(text.len() / 2))];
        let end = &text[text.ceil_char_boundary(text.len() - start.len())..];
        fitted = format!(
            "{start}\nCut: the middle of this result, which is too long. Ask for less.\n{end}"
        );
    }
    fitted
}

/// With at most `items` in each list, and with text shortened in proportion.
fn cut(value: &Value, items: usize) -> Value {
    match value {
        Value::String(text) => shorten(text, (items + 1) * CHARACTERS_PER_ITEM).into(),
        Value::Array(list) => list
            .iter()
            .take(items)
            .map(|item| cut(item, items))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .take(items.max(RECORD_FIELDS))
            .map(|(name, field)| (name.clone(), cut(field, items)))
            .collect(),
        other => other.clone(),
    }
}

fn json_bytes(text: &str) -> usize {
    Value::from(text).to_string().len()
}
