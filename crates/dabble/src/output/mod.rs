//! Rows, answers and runs as people and other programs read them.

pub mod advice;
pub mod answer;
pub mod board;
pub mod cells;
pub mod export;
pub mod html;
pub mod markdown;
pub mod run;
pub mod table;
mod text;
pub mod xlsx;

pub use text::{TextWriter, json_text};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Tsv,
    Json,
    Jsonl,
    Markdown,
    Parquet,
    Xlsx,
}

/// Whether a spreadsheet that is given this text might compute it.
fn is_formula_like(text: &str) -> bool {
    text.starts_with(['\t', '\r', '\n'])
        || text
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}
