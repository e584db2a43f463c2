use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use dabble_agent::record::Past;
use dabble_core::{At, Error, ErrorKind, Result};

use super::RunArgs;
use crate::cli::app::{App, LoadArgs};
use crate::cli::terminal::{self, PLAIN};
use crate::output::run;

/// Write a run as a self-contained page, as a SQL script, or as a Markdown file for `dabble report`
#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    run: RunArgs,
    /// What to write [default: as --out ends, or else html]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file, not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// In Markdown, also write the earlier runs of its conversation
    #[arg(long)]
    conversation: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Html,
    Sql,
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    /// Refuses an extension that promises another format than the file would have.
    fn of(out: Option<&Path>) -> Result<Self> {
        let extension = out.and_then(Path::extension).unwrap_or_default();
        match extension.to_string_lossy().to_lowercase().as_str() {
            "" | "html" | "htm" => Ok(Self::Html),
            "sql" => Ok(Self::Sql),
"md" | "markdown" => Ok(Self::Markdown),
            other => Err(Error::of(ErrorKind::Usage, format!("a run cannot be exported as .{other}"))
                .hint("end --out in .html, .sql or .md, or choose with --format. A browser prints the HTML report as a PDF.")),
        }
    }
}

impl Export {
    pub fn run(self, app: &App) -> Result<()> {
        let past = self.run.read(app)?;
        let out = self.out.as_deref().filter(|out| *out != Path::new("-"));
        let text = match self.format.map_or_else(|| Format::of(out), Ok)? {
            Format::Markdown => {
                let runs = if self.conversation {
                    past.with_earlier(&app.home)
                } else {
                    vec![past]
                };
                return write_template(&runs, out);
            }
            _ if self.conversation => {
                return Err(Error::of(
                    ErrorKind::Usage,
                    "a conversation is exported only as Markdown",
                )
                .hint("end --out in .md."));
            }
            Format::Html => run::html::report(&past),
            Format::Sql => run::script::script(&past, &|dataset| {
                let kept = app.home.store.open(&dataset.id).ok().flatten();
                kept.or_else(|| {
                    dataset
                        .load(&app.home, &app.load_options(&LoadArgs::default()))
                        .ok()
                })
            }),
        };
        out.map_or(Ok(()), |out| check_replaceable(out).writing(out))?;
        write(&text, out)
    }
}

/// People go on to edit a report's file, so one that is there is never replaced.
pub fn write_template(runs: &[Past], out: Option<&Path>) -> Result<()> {
    let (text, left_out) = run::report::template(runs);
    if left_out.len() == runs.len() {
        return Err(Error::new(format!(
            "there is no query to put in a report: {}",
            left_out.join("; ")
        )));
    }
    let is_taken = |out: &&Path| {
        out.is_file()
            && std::fs::read(out).is_ok_and(|old| !old.is_empty() && old != text.as_bytes())
    };
    if let Some(out) = out.filter(is_taken) {
        return Err(Error::new("it exists")
            .hint("name another file, or remove this one first.")
            .writing(out));
    }
    left_out
        .iter()
        .for_each(|why| terminal::warning(&format!("left out: {why}")));
    write(&text, out)
}

fn write(text: &str, out: Option<&Path>) -> Result<()> {
    match out {
        Some(out) => {
            std::fs::write(out, text).writing(out)?;
            terminal::status(&format!("Wrote {}", out.display()));
            Ok(())
        }
        None if std::io::stdout().is_terminal() => terminal::print(PLAIN, text.trim_end()),
        None => Ok(std::io::stdout().write_all(text.as_bytes())?),
    }
}

/// A dump ends in `.sql` too, and one slip would replace it.
fn check_replaceable(out: &Path) -> Result<()> {
    let mut start = Vec::new();
    if out.is_file() && !out.starts_with("/dev") {
        std::fs::File::open(out)?
            .take(200)
            .read_to_end(&mut start)?;
    }
    if start.is_empty() || String::from_utf8_lossy(&start).contains(run::MARK) {
        return Ok(());
    }
    Err(Error::new("it exists, and is no export of a run")
        .hint("name another file, or remove this one first."))
}
