//! Why the built-in planner gives no answer.

use dabble_core::text::some_of;

use crate::schema::{Schema, TableId};

#[derive(Debug, Clone)]
pub struct Decline {
    /// Follows "The built-in planner cannot answer this: ".
    pub reason: String,
    /// Whether a join that nobody declared might help.
    pub(crate) lacks_join: bool,
}

impl Decline {
    pub fn because(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            lacks_join: false,
        }
    }

    pub(crate) fn unknown_words(words: &[String]) -> Self {
        if words.iter().any(|word| word == "/") {
            return Self::because(
                "it does not divide, and reads dates only in forms such as 2024-03-01 or March 2024",
            );
        }
        let quoted: Vec<_> = words.iter().map(|word| format!("\"{word}\"")).collect();
        Self::because(format!(
            "it finds no table, column or value for {}",
            some_of(&quoted, 6)
        ))
    }

    pub(crate) fn ambiguous(words: &str, meanings: impl IntoIterator<Item = String>) -> Self {
        Self::because(format!(
            "\"{words}\" could mean any of {}",
            some_of(&Vec::from_iter(meanings), 5)
        ))
    }

    pub(crate) fn misplaced(words: &str) -> Self {
        Self::because(format!(
            "it cannot tell what \"{words}\" does in the question"
        ))
    }

    pub(crate) fn unjoined(schema: &Schema, tables: &[TableId]) -> Self {
        let names = Vec::from_iter(std::collections::BTreeSet::from_iter(
            tables.iter().map(|table| &schema.tables[*table].name),
        ));
        Self {
            lacks_join: true,
            ..Self::because(format!(
                "it finds no sure way to join {}",
                some_of(&names, 5)
            ))
        }
    }
}
