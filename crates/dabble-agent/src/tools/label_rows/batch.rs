//! One request for the labels of several rows. Replies are matched to rows by key, never by position.

use std::sync::OnceLock;

use dabble_core::text::{fingerprint, shorten};
use dabble_core::{Error, Result};
use dabble_llm::{Message, Model, Request, estimate_tokens};
use serde_json::{Map, Value, json};

use super::Labels;
use super::field::Field;
use crate::{Turn, prompt};

/// For a row's key, sent and returned, and for each of its labels.
const KEY_TOKENS: usize = 25;
const FIELD_TOKENS: usize = 12;

pub(super) struct Labeller<'a> {
    model: &'a dyn Model,
    system: String,
    fields: &'a [Field],
    batch_bytes: usize,
    /// Why a reply ended early. Its whole labels still count, and the other rows are asked for again.
    early_ending: OnceLock<Error>,
}

/// A row as the model sees it. Equal rows have equal keys, and are asked for once.
pub(super) struct Item {
    pub key: String,
    row: Value,
    pub is_shortened: bool,
}

impl<'a> Labeller<'a> {
    pub fn new(
        model: &'a dyn Model,
        instruction: &str,
        fields: &'a [Field],
        batch_bytes: usize,
    ) -> Self {
        let lines: Vec<_> = fields.iter().map(Field::line).collect();
        let system = format!(
            "{}\nFields:\n{}\n\nInstruction: {instruction}",
            prompt::LABEL_ROWS,
            lines.join("\n")
        );
        Self {
            model,
            system,
            fields,
            batch_bytes,
            early_ending: OnceLock::new(),
        }
    }

    /// Everything but the row that a label depends on.
    pub fn task(&self) -> String {
        format!("{}\n{}", self.model.name(), self.system)
    }

    pub fn early_ending(&self) -> Option<Error> {
        self.early_ending.get().cloned()
    }

    pub fn item(&self, names: &[&str], row: &[Value]) -> Item {
        let whole: Map<_, _> = names
            .iter()
            .map(|name| (*name).to_owned())
            .zip(row.iter().cloned())
            .collect();
        let long = row
            .iter()
            .filter(|cell| cell.to_string().len() > 200)
            .count()
            .max(1);
        let mut shown = whole.clone();
        for cell in shown.values_mut() {
            let text = dabble_sandbox::as_text(cell).unwrap_or_default();
            let short = shorten(&text, self.batch_bytes / long);
            *cell = if short == text {
                cell.take()
            } else {
                short.into()
            };
        }
        let is_shortened = shown != whole;
        let row = Value::Object(shown);
        Item {
            key: fingerprint(row.to_string(), 32),
            row,
            is_shortened,
        }
    }

    pub fn batches<'i>(
        &self,
        items: impl Iterator<Item = &'i Item>,
        max_rows: usize,
    ) -> Vec<Vec<&'i Item>> {
        let mut batches = Vec::<Vec<&Item>>::new();
        let mut bytes = 0;
        for item in items {
            let size = item.row.to_string().len();
            bytes += size;
            match batches.last_mut() {
                Some(batch) if batch.len() < max_rows && bytes <= self.batch_bytes => {
                    batch.push(item)
                }
                _ => {
                    batches.push(vec![item]);
                    bytes = size;
                }
            }
        }
        batches
    }

    /// About what a request for these rows and its reply will take.
    pub fn estimated_tokens(&self, batch: &[&Item]) -> u64 {
        let per_row = KEY_TOKENS + FIELD_TOKENS * self.fields.len();
        let rows = batch
            .iter()
            .map(|item| estimate_tokens(&item.row.to_string()) + per_row);
        (estimate_tokens(&self.system) + rows.sum::<usize>()) as u64
    }

    /// The rows that the reply labels once, and validly.
    pub fn label(&self, batch: &[&Item], turn: &Turn) -> Result<Labels> {
        // Not a running number, which a model could produce without looking at the row.
        let short_key = |item: &Item| item.key[..8].to_owned();
        let lines: Vec<_> = batch
            .iter()
            .map(|item| json!({"_key": short_key(item), "row": item.row}).to_string())
            .collect();
        let messages = [Message::User(lines.join("\n"))];
        let reply = turn.complete(
            self.model,
            Request {
                system: &self.system,
                messages: &messages,
                ..Request::default()
            },
        )?;
        if let Err(error) = reply.ending.check(self.model.name()) {
            _ = self.early_ending.set(
                Error::new(error.message).hint("ask for less of each row, or use another model."),
            );
        }
        let objects = keyed_objects(&reply.text);
        let labels = batch.iter().filter_map(|item| {
            let mut replies = objects
                .iter()
                .filter(|object| object["_key"] == short_key(item));
            let object = replies
                .next()
                .filter(|first| replies.all(|other| other == *first))?;
            Some((
                item.key.clone(),
                self.fields
                    .iter()
                    .map(|field| field.read(object))
                    .collect::<Option<_>>()?,
            ))
        });
        Ok(labels.collect())
    }
}

/// The objects with a `_key`, however they are wrapped, and even if the reply was cut.
fn keyed_objects(text: &str) -> Vec<Map<String, Value>> {
    let object_at = |start: usize| {
        serde_json::Deserializer::from_str(&text[start..])
            .into_iter::<Map<_, _>>()
            .next()?
            .ok()
    };
    text.match_indices('{')
        .filter_map(|(start, _)| object_at(start))
        .filter(|object| object.contains_key("_key"))
        .collect()
}
