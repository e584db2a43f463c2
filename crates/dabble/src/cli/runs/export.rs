use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use dabble_core::{At, Error, ErrorKind, Result};

use super::RunArgs;
use crate::cli::app::{App, LoadArgs};
use crate::cli::terminal::{self, PLAIN};
use crate::output::run;

/// Write a run as a self-contained HTML report, or as a SQL script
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
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Html,
    Sql,
}

impl Format {
    /// Refuses an extension that promises another format than the file would have.
    fn of(out: Option<&Path>) -> Result<Self> {
        let extension = out.and_then(Path::extension).unwrap_or_default();
        match extension.to_string_lossy().to_lowercase().as_str() {
            "" | "html" | "htm" => Ok(Self::Html),
            "sql" => Ok(Self::Sql),
            other => Err(Error::of(ErrorKind::Usage, format!("a run cannot be exported as .{other}"))
                .hint("end --out in .html or .sql, or choose with --format. A browser prints the HTML report as a PDF.")),
        }
    }
}

impl Export {
    pub fn run(self, app: &App) -> Result<()> {
        let past = self.run.read(app)?;
        let out = self.out.as_deref().filter(|out| *out != Path::new("-"));
        let text = match self.format.map_or_else(|| Format::of(out), Ok)? {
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
        match out {
            Some(out) => {
                check_replaceable(out)
                    .and_then(|()| Ok(std::fs::write(out, text)?))
                    .writing(out)?;
                terminal::status(&format!("Wrote {}", out.display()));
                Ok(())
            }
            None if std::io::stdout().is_terminal() => terminal::print(PLAIN, text.trim_end()),
            None => Ok(std::io::stdout().write_all(text.as_bytes())?),
        }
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
