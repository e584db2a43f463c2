//! What is asked.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub struct Question {
    pub text: String,
    /// What the asker knows about the data, beyond its description.
    pub background: String,
    /// The conversation so far.
    pub earlier: Vec<Exchange>,
    /// Whether the asker gets only the answer's text, which must then hold every value.
    pub stands_alone: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exchange {
    pub question: String,
    pub answer: String,
    pub sql: Option<String>,
}
