//! The part of an unfinished reply that a person should see.

use crate::{text_tools, think};

/// Nobody reads more than this while it is written, and each piece costs a pass over all the text.
const MAX_BYTES: usize = 50_000;
/// No tag that hides text is longer.
const LONGEST_TAG_BYTES: usize = 32;

pub(crate) struct Draft<'a> {
    written: String,
    shown: String,
    on_change: &'a mut dyn FnMut(&str),
}

impl<'a> Draft<'a> {
    pub(crate) fn new(on_change: &'a mut dyn FnMut(&str)) -> Self {
        Self {
            written: String::new(),
            shown: String::new(),
            on_change,
        }
    }

    pub(crate) fn extend(&mut self, piece: &str) {
        let room = MAX_BYTES.saturating_sub(self.written.len());
        if room > 0 {
            self.written
                .push_str(&piece[..piece.ceil_char_boundary(room)]);
            self.show();
        }
    }

    pub(crate) fn clear(&mut self) {
        self.written.clear();
        self.show();
    }

    fn show(&mut self) {
        let text = think::strip(before_unfinished_tag(&self.written));
        let text = text_tools::before_calls(&text).trim_end();
        if text != self.shown {
            text.clone_into(&mut self.shown);
            (self.on_change)(text);
        }
    }
}

/// Holds back an ending such as `<thi`, `[TOOL_` or a fence, until it is clear what it opens.
fn before_unfinished_tag(text: &str) -> &str {
    let is_unfinished =
        |rest: &str| rest.len() <= LONGEST_TAG_BYTES && !rest.contains([' ', '\n', '>', ']', '=']);
    let openings = text.rmatch_indices(['<', '[', '`']).map(|(at, _)| at);
    openings
        .take_while(|at| is_unfinished(&text[*at..]))
        .last()
        .map_or(text, |at| &text[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each draft of a text that arrives a character at a time.
    fn drafts(text: &str) -> Vec<String> {
        let mut seen = Vec::new();
        let mut on_change = |shown: &str| seen.push(shown.to_owned());
        let mut draft = Draft::new(&mut on_change);
        text.chars()
            .for_each(|c| draft.extend(c.encode_utf8(&mut [0; 4])));
        seen
    }

    #[test]
    fn reasoning_and_written_calls_never_show() {
        for text in [
            "<think>Hm.</think>\nLet me look.",
            "Let me look.\n<tool_call>\n{\"name\": \"run_sql\"}\n</tool_call>",
            "Let me look.\n```json\n{\"name\": \"run_sql\", \"arguments\": {}}\n```",
            "Let me look.\n{\"name\": \"run_sql\", \"arguments\": {}}",
            "Let me look. <function=run_sql><parameter=sql>SELECT 1</parameter></function>",
            "Let me look.[TOOL_CALLS][{\"name\": \"run_sql\"}]",
        ] {
            let seen = drafts(text);
            assert!(
                seen.iter().all(|shown| "Let me look.".starts_with(shown)),
                "{seen:?}"
            );
            assert_eq!(seen.last().unwrap(), "Let me look.");
        }
    }

    #[test]
    fn ordinary_text_only_grows() {
        let text = "Größe <5 in [north], or `a < b` in 東京.\n- done";
        let seen = drafts(text);
        assert!(
            seen.windows(2).all(|pair| pair[1].starts_with(&pair[0])),
            "{seen:?}"
        );
        assert_eq!(seen.last().unwrap(), text);
    }
}
