//! Phrases for notes and errors.

use dabble_core::text;

/// The first few items, and how many more there are.
pub(crate) fn some_of(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 12;
    let items: Vec<String> = items.into_iter().collect();
    if items.is_empty() {
        "none".into()
    } else {
        text::some_of(&items, SHOWN)
    }
}

/// "1 row", "1,200 rows".
pub(crate) fn rows_in_words(count: usize) -> String {
    text::count(count as u64, "row")
}
