//! Trained models by name: a session's own, and those saved under `models/` for every session.
//!
//! A file is one line of JSON on how the table was read, and then the engine's own saved form.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dabble_core::files::stems;
use dabble_core::text::{some_of, unknown};
use dabble_core::{At, Column, DataType, Error, Result, check_name, write_atomically};
use dabble_ml::Model;
use serde::{Deserialize, Serialize};

use super::frame::{self, Field};
use crate::Context;

pub(crate) const VERSION: u32 = 1;
const EXTENSION: &str = ".model";

pub(crate) struct Trained {
    pub name: String,
    pub about: About,
    pub model: Model,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct About {
    pub version: u32,
    /// The table that it was trained on.
    pub table: String,
    pub prediction_type: DataType,
    /// The columns that held text, other than dates.
    pub text: Vec<String>,
    /// The columns that held dates, each with the format for a table that has them as text.
    pub dates: BTreeMap<String, String>,
}

/// The name as it is stored.
pub(crate) fn name(name: &str) -> Result<String> {
    check_name(name, "a model").map(|()| name.to_lowercase())
}

impl Trained {
    /// The session's model of this name, or else the saved one.
    pub fn find(context: &Context, wanted: &str) -> Result<Self> {
        let name = name(wanted)?;
        let folders = [context.session_folder("models")?, saved_folder(context)];
        let Some(path) = folders
            .iter()
            .map(|folder| path_of(folder, &name))
            .find(|path| path.exists())
        else {
            let names = Vec::from_iter(folders.iter().flat_map(|folder| stems(folder, EXTENSION)));
            let error = unknown("model", wanted, names.iter().map(String::as_str));
            let hint =
                "train_model makes one. It lasts for the session, or for good with \"save\": true.";
            return Err(if names.is_empty() {
                error.hint(hint)
            } else {
                error
            });
        };
        Self::from_bytes(name, &std::fs::read(&path).reading(&path)?).reading(&path)
    }

    pub fn keep_in_session(&self, context: &Context) -> Result<()> {
        self.write(&path_of(&context.session_folder("models")?, &self.name))
    }

    /// Returns the file, and whether it replaced one.
    pub fn save(&self, context: &Context) -> Result<(PathBuf, bool)> {
        let path = path_of(&saved_folder(context), &self.name);
        let replaces = path.exists();
        self.write(&path).map(|()| (path, replaces))
    }

    /// Reasons to distrust it, each under its name.
    pub fn warnings(&self) -> Vec<String> {
        self.model
            .report()
            .warnings
            .iter()
            .map(|warning| format!("model {}: {warning}", self.name))
            .collect()
    }

    /// A maker of empty fields for the columns that the model needs, out of those of `table`.
    pub fn fields<'a>(
        &'a self,
        table: &str,
        columns: &'a [Column],
    ) -> Result<impl Fn() -> Vec<Field> + use<'a>> {
        let find = |name: &str| {
            columns
                .iter()
                .position(|column| column.name.eq_ignore_ascii_case(name))
        };
        let absent: Vec<_> = self
            .model
            .columns()
            .filter(|name| find(name).is_none())
            .collect();
        if !absent.is_empty() {
            let noun = if absent.len() == 1 {
                "column"
            } else {
                "columns"
            };
            let message = format!(
                "{table} lacks the {noun} {}, which {} needs",
                some_of(&absent, 20),
                self.name
            );
            return Err(Error::new(message)
                .hint("add what is missing with run_sql; NULL will do for an unknown value."));
        }
        let found: Vec<_> = self
            .model
            .columns()
            .filter_map(|name| Some((name, find(name)?)))
            .collect();
        let field = move |&(name, index): &(&str, usize)| {
            let was_text = self.about.text.iter().any(|text| text == name);
            let mut field = if was_text {
                Field::text(columns, index)
            } else {
                Field::of(columns, index)
            };
            name.clone_into(&mut field.name);
            field
        };
        Ok(move || found.iter().map(field).collect())
    }

    /// The filled fields, read as they were in training.
    pub fn table(&self, mut fields: Vec<Field>) -> Result<dabble_ml::Table> {
        for field in &mut fields {
            self.about
                .dates
                .get(&field.name)
                .map_or(Ok(()), |format| field.read_dates(format))?;
        }
        frame::table(fields)
    }

    fn write(&self, path: &Path) -> Result<()> {
        let about = serde_json::to_vec(&self.about)?;
        write_atomically(
            path,
            &[about, b"\n".to_vec(), self.model.to_bytes()].concat(),
        )
    }

    fn from_bytes(name: String, bytes: &[u8]) -> Result<Self> {
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let first: serde_json::Value =
            serde_json::from_slice(parts.next().unwrap_or_default()).unwrap_or_default();
        if first["version"]
            .as_u64()
            .is_some_and(|version| version > VERSION.into())
        {
            return Err(Error::new("a newer dabble wrote it")
                .hint("upgrade dabble, or train the model again."));
        }
        // The type goes into SQL, and the file may have come from anyone.
        let is_plain = |data_type: &DataType| {
            data_type.is_number() || matches!(data_type, DataType::Boolean | DataType::Varchar)
        };
        let about = serde_json::from_value::<About>(first)
            .ok()
            .filter(|about| is_plain(&about.prediction_type));
        let about = about.ok_or_else(|| {
            Error::new("it is damaged, or not a model").hint("train the model again.")
        })?;
        Ok(Self {
            name,
            about,
            model: Model::from_bytes(parts.next().unwrap_or_default())?,
        })
    }
}

fn saved_folder(context: &Context) -> PathBuf {
    context.home().path().join("models")
}

fn path_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{EXTENSION}"))
}
