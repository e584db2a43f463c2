//! Writes to the terminal. Whatever came from data or from a model is made harmless on the way.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use dabble_core::text::visible;
use dabble_core::{Error, Result};
use serde_json::Value;

use crate::output::advice;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

/// A line of standard output.
pub fn print(style: Style, text: &str) -> Result<()> {
    Ok(writeln!(
        anstream::stdout(),
        "{style}{}{style:#}",
        escape_controls(text)
    )?)
}

pub fn print_json(value: &Value) -> Result<()> {
    Ok(writeln!(
        std::io::stdout(),
        "{}",
        crate::output::json_text(value)
    )?)
}

/// A line on what is going on. Like the functions below, it goes to standard error.
pub fn status(text: &str) {
    _ = writeln!(anstream::stderr(), "{DIM}{}{DIM:#}", escape_controls(text));
}

pub fn note(text: &str) {
    labelled(AnsiColor::Cyan, "note", text);
}

pub fn warning(text: &str) {
    labelled(AnsiColor::Yellow, "warning", text);
}

pub fn hint(text: &str) {
    labelled(AnsiColor::Cyan, " hint", text);
}

pub fn error(error: &Error) {
    labelled(AnsiColor::Red, "error", &error.message);
    error.hint.as_deref().map(hint);
    if let Some(step) = &error.next_step {
        suggest(&advice::command_for(step));
    }
}

/// A flag or a command for what the line before advised.
pub fn suggest(command: &str) {
    labelled(AnsiColor::Cyan, "  try", command);
}

fn labelled(color: AnsiColor, label: &str, text: &str) {
    let style = color.on_default().bold();
    _ = writeln!(
        anstream::stderr(),
        "{style}{label}:{style:#} {}",
        escape_controls(text)
    );
}

pub fn escape_controls(text: &str) -> String {
    visible(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// The width of standard output, if it is a terminal.
pub fn width() -> Option<usize> {
    let stdout = std::io::stdout();
    stdout
        .is_terminal()
        .then(|| terminal_size::terminal_size_of(stdout).map_or(80, |(width, _)| width.0.into()))
}
