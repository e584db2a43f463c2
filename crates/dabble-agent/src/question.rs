//! What is asked.

#[derive(Debug, Clone, Default)]
pub struct Question {
    pub text: String,
    /// What the asker knows about the data, beyond its description.
    pub background: String,
    /// Whether the asker gets only the answer's text, which must then hold every value.
    pub stands_alone: bool,
}

impl Question {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}
