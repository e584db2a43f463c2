//! Changes a TOML file that people write, and keeps its comments and its layout.

use toml_edit::{DocumentMut, Item, TableLike, Value};

/// `None` if the text is no TOML, or `change` gives up.
pub fn edit_toml(
    text: &str,
    change: impl FnOnce(&mut DocumentMut) -> Option<()>,
) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    change(&mut document)?;
    // The crate writes every line end as LF.
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(
        document
            .to_string()
            .lines()
            .flat_map(|line| [line, line_end])
            .collect(),
    )
}

/// Keeps the comments around a value that is there.
pub fn set_value(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(key, value.into()),
    }
}
