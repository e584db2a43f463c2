use clap::{Args, ValueEnum};
use dabble_core::{Column, Result};
use dabble_sandbox::Sink;
use serde_json::{Value, json};

use crate::cli::Status;
use crate::cli::app::App;
use crate::cli::terminal::{self, PLAIN};
use crate::output::board::{HEADER, lines};
use crate::output::{Format, TextWriter, table};

/// Show the scores measured here, by planner and commit
#[derive(Args)]
pub struct Board {
    /// How to print the board
    #[arg(long, value_enum, default_value_t = Shape::Table)]
    format: Shape,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    Table,
    Markdown,
    Json,
}

impl Board {
    pub fn run(self, app: &App) -> Result<Status> {
        let board = dabble_bench::board(&app.home);
        board
            .unreadable
            .iter()
            .for_each(|why| terminal::warning(why));
        let lines = board.rows.iter().flat_map(lines);
        match if self.json { Shape::Json } else { self.format } {
            Shape::Json => terminal::print_json(&json!(board))?,
            _ if board.rows.is_empty() => {
                terminal::status("Nothing is measured yet. `dabble bench pkdd` is a start.")
            }
            Shape::Table => {
                terminal::print(PLAIN, &table::listing(&HEADER, lines, terminal::width()))?
            }
            Shape::Markdown => {
                let mut writer = TextWriter::new(std::io::stdout(), Format::Markdown, false);
                writer.columns(HEADER.map(|name| Column::new(name, "VARCHAR")).into())?;
                writer.rows(
                    lines
                        .map(|line| line.into_iter().map(Value::from).collect())
                        .collect(),
                )?;
                writer.finish()?;
            }
        }
        Ok(Status::Done)
    }
}
