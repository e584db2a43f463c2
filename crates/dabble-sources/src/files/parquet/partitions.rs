//! SQL for the columns whose values depend on a row's file.

use std::collections::BTreeMap;

use dabble_core::sql::{ident, literal};

use super::ORIGIN;
use super::location::Location;
use crate::files::constants::Constant;

/// An item of a SELECT.
pub(super) fn column(constant: &Constant<'_>, files: &[&Location]) -> String {
    let values: Vec<_> = constant
        .values
        .iter()
        .map(|text| constant.sql_for(text))
        .collect();
    let value =
        from_folder(constant.name, files, &values).unwrap_or_else(|| from_list(files, &values));
    format!(
        "CAST({value} AS {}) AS {}",
        constant.data_type(),
        ident(constant.name)
    )
}

/// Takes it from the path, which stays quick however many files there are. `None` unless each path shows its value.
fn from_folder(key: &str, files: &[&Location], values: &[String]) -> Option<String> {
    let mut meanings = BTreeMap::new();
    for (file, value) in files.iter().zip(values) {
        if *meanings
            .entry(literal(file.folder_value(key)?))
            .or_insert(value)
            != value
        {
            return None;
        }
    }
    let written = format!(
        "regexp_extract({}, '(?s).*/' || regexp_escape({}) || '=([^/]*)', 1)",
        ident(ORIGIN),
        literal(key)
    );
    let exceptions: String = meanings
        .iter()
        .filter(|(written, value)| written != *value)
        .map(|(written, value)| format!("WHEN {written} THEN {value} "))
        .collect();
    Some(if exceptions.is_empty() {
        written
    } else {
        format!("CASE {written} {exceptions}ELSE {written} END")
    })
}

fn from_list(files: &[&Location], values: &[String]) -> String {
    let names: Vec<_> = files.iter().map(|file| file.name()).collect();
    format!(
        "[{}][list_position([{}], {})]",
        values.join(", "),
        names.join(", "),
        ident(ORIGIN)
    )
}
