//! A numbered list, and the line that picks from it.

use std::io::{IsTerminal, Write};

use dabble_core::{Error, ErrorKind, Result};

use crate::cli::terminal::{self, BOLD, PLAIN};

pub fn show(heading: &str, lines: &[&str]) -> Result<()> {
    terminal::print(BOLD, heading)?;
    let width = lines.len().to_string().len() + 2;
    lines
        .iter()
        .zip(1..)
        .try_for_each(|(line, number)| terminal::print(PLAIN, &format!("{number:width$}. {line}")))
}

/// One of `names`, by its number or itself, or another name that `is_allowed`. None at the end of the input.
pub fn ask(
    what: &str,
    names: &[&str],
    is_allowed: impl Fn(&str) -> bool,
) -> Result<Option<String>> {
    let is_typed = std::io::stdin().is_terminal();
    loop {
        if is_typed {
            _ = write!(
                std::io::stderr(),
                "{what} ({}): ",
                if names.is_empty() {
                    "a name"
                } else {
                    "a number or a name"
                }
            );
        }
        let Some(line) = std::io::stdin().lines().next().transpose()? else {
            return Ok(None);
        };
        let line = line.trim();
        let picked = match line.parse::<usize>() {
            Ok(number) => names.get(number.wrapping_sub(1)).copied(),
            Err(_) => Some(line)
                .filter(|line| names.contains(line) || !line.is_empty() && is_allowed(line)),
        };
        // The line is not repeated: someone may have pasted a key.
        let mistake = "that is none of the choices";
        match picked {
            Some(name) => return Ok(Some(name.to_owned())),
            None if is_typed => {
                terminal::status(&format!("{mistake}; Ctrl-C leaves without a change"))
            }
            None => {
                return Err(Error::of(ErrorKind::Usage, mistake)
                    .hint("give a number or a name from the list."));
            }
        }
    }
}
