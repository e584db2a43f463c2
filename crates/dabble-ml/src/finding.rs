//! What an analysis says in words.

use dabble_core::text::capitalised;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The result, in plain words.
    pub sentence: String,
    /// What it takes for granted, and cannot check.
    pub assumptions: Vec<String>,
    /// Reasons to distrust it that the data shows.
    pub warnings: Vec<String>,
}

impl Finding {
    pub fn assume(&mut self, assumption: impl Into<String>) {
        self.assumptions.push(assumption.into());
    }

    /// All the assumptions, as running text.
    pub fn assumed(&self) -> String {
        let sentences = self
            .assumptions
            .iter()
            .map(|assumption| format!(" {}.", capitalised(assumption)));
        format!("Assumed:{}", String::from_iter(sentences))
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }
}
