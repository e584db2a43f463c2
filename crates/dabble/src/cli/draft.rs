//! A model's text while it is written, on standard error. Standard output gets only a whole answer.

use std::io::{IsTerminal, Write};

use unicode_width::UnicodeWidthChar;

use super::terminal::{self, DIM};

const INDENT: &str = "   ";
/// Only the end of a long draft is shown, since lines that have scrolled away cannot be erased.
const MAX_LINES: usize = 12;

pub struct DraftView {
    /// A terminal's draft is erased when it ends. In a log, it stays.
    is_terminal: bool,
    text: String,
    /// How many lines of the terminal it takes. The cursor is below them.
    lines_drawn: usize,
}

impl DraftView {
    pub fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            is_terminal: std::io::stderr().is_terminal() && !is_dumb,
            text: String::new(),
            lines_drawn: 0,
        }
    }

    pub fn extend(&mut self, more: &str) {
        let more = terminal::escape_controls(more);
        if self.is_terminal {
            self.text += &more.replace('\t', " ");
            return self.draw();
        }
        let indent = if self.text.is_empty() { INDENT } else { "" };
        _ = write!(
            std::io::stderr(),
            "{indent}{}",
            more.replace('\n', &format!("\n{INDENT}"))
        );
        self.text += &more;
    }

    pub fn withdraw(&mut self) {
        if self.end().is_some() {
            terminal::status(&format!("{INDENT}(that text is withdrawn)"));
        }
    }

    /// Ends the draft. Returns its text if it was logged; on a terminal it is erased.
    pub fn end(&mut self) -> Option<String> {
        let text = Some(std::mem::take(&mut self.text)).filter(|text| !text.is_empty())?;
        if self.is_terminal {
            self.draw();
            return None;
        }
        _ = writeln!(std::io::stderr());
        Some(text)
    }

    fn draw(&mut self) {
        let size = terminal_size::terminal_size_of(std::io::stderr());
        let (width, height) = size.map_or((80, 24), |(width, height)| {
            (width.0.into(), usize::from(height.0))
        });
        let lines = wrapped(&self.text, usize::saturating_sub(width, INDENT.len() + 1));
        let lines = &lines[lines.len().saturating_sub(MAX_LINES.min(height / 2))..];

        let mut frame = match std::mem::replace(&mut self.lines_drawn, lines.len()) {
            0 => String::new(),
            up => format!("\r\x1b[{up}A\x1b[J"),
        };
        let style =
            if anstream::AutoStream::choice(&std::io::stderr()) == anstream::ColorChoice::Never {
                terminal::PLAIN
            } else {
                DIM
            };
        frame.extend(
            lines
                .iter()
                .map(|line| format!("{style}{INDENT}{line}{style:#}\n")),
        );
        _ = std::io::stderr().write_all(frame.as_bytes());
    }
}

/// Lines of at most `width` columns, so that the terminal wraps none of them and they can be counted.
fn wrapped(text: &str, width: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    for mut rest in text.lines() {
        loop {
            let mut columns = 0;
            let overflow = rest.char_indices().find(|(at, c)| {
                // A mark may widen the character before it into an emoji, so it counts as a column too.
                columns += c.width().unwrap_or(0).max(1);
                columns > width && *at > 0
            });
            let Some((overflow, _)) = overflow else { break };
            let (line, more) = rest.split_at(
                rest[..overflow]
                    .rfind(' ')
                    .map_or(overflow, |space| space + 1),
            );
            lines.push(line);
            rest = more;
        }
        lines.push(rest);
    }
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_break_at_spaces_and_count_wide_characters_twice() {
        assert_eq!(
            super::wrapped("one two three\n\n東京大阪京都", 8),
            ["one two ", "three", "", "東京大阪", "京都"]
        );
        assert_eq!(super::wrapped("ab", 0), ["a", "b"]);
    }
}
