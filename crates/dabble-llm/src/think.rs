//! Removes the reasoning that some models write into their answer.

const TAGS: [(&str, &str); 3] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
];

/// The answer without its `<think>` blocks. A tag in the middle of a line is quoted data, and stays.
pub(crate) fn strip(text: &str) -> String {
    let mut rest = after_unopened_block(text);
    let mut answer = String::new();
    while !rest.is_empty() {
        let line = rest.trim_start_matches([' ', '\t']);
        if let Some((_, close)) = TAGS.iter().find(|(open, _)| line.starts_with(open)) {
            // A block that never closes was cut short, and no answer follows it.
            rest = line.split_once(close).map_or("", |(_, after)| after);
        } else {
            let (line, after) = rest.split_at(rest.find('\n').map_or(rest.len(), |end| end + 1));
            answer.push_str(line);
            rest = after;
        }
    }
    answer.trim().to_owned()
}

/// Some chat templates put the opening tag in the prompt, so the reply holds only the closing one.
fn after_unopened_block(text: &str) -> &str {
    match text.split_once("</think>") {
        Some((before, after))
            if !before.contains("<think>")
                && (before.ends_with('\n') || after.starts_with('\n')) =>
        {
            after
        }
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn reasoning_goes_and_quoted_tags_stay() {
        for (text, answer) in [
            ("<think>a\nb</think>\n\nFive.", "Five."),
            ("<think>a</think><thinking>b</thinking>Five.", "Five."),
            ("One.\n<think>a</think>Two.", "One.\nTwo."),
            ("let me see\n</think>\nFive.", "Five."),
            ("<think>and then", ""),
            (
                "Three rows hold <think> and </think>.",
                "Three rows hold <think> and </think>.",
            ),
            ("The value is \"</think>\".", "The value is \"</think>\"."),
        ] {
            assert_eq!(super::strip(text), answer, "{text:?}");
        }
    }
}
