//! The run record: a run's events as JSON Lines under `runs/`, written as they happen.

mod keep;
mod past;
mod read;
mod replay;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use dabble_core::text::shorten;
use dabble_core::{At, Result, create_private};
pub use keep::{Candidate, Keeping, Kept, keep, keep_query};
pub use past::{Past, PastStep};
pub use read::{Summary, list, read};
pub use replay::{Replayed, Verdict, replay};
use serde_json::Value;

use crate::{Event, Home};

/// A longer cell is recorded by its start.
const CELL_CHARACTERS: usize = 10_000;

pub(crate) struct Recorder {
    pub run: String,
    path: PathBuf,
    file: File,
}

pub fn path_of(home: &Home, run: &str) -> PathBuf {
    folder(home).join(format!("{run}.jsonl"))
}

fn folder(home: &Home) -> PathBuf {
    home.path().join("runs")
}

impl Recorder {
    /// The ID sorts by time.
    pub fn create(home: &Home, now: jiff::Timestamp) -> Result<Self> {
        create_private(&folder(home))?;
        // The part of the second, so that runs within one second sort too.
        let mut tick = now.subsec_microsecond() / 16;
        loop {
            let run = format!("{}-{tick:04x}", now.strftime("%Y%m%d-%H%M%S"));
            let path = path_of(home, &run);
            match File::create_new(&path) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => tick += 1,
                file => {
                    return Ok(Self {
                        run,
                        file: file.writing(&path)?,
                        path,
                    });
                }
            }
        }
    }

    pub fn write(&mut self, event: &Event) -> Result<()> {
        let mut json = serde_json::to_value(event)?;
        json.pointer_mut("/data/rows").map(shorten_cells);
        self.file
            .write_all(format!("{json}\n").as_bytes())
            .writing(&self.path)
    }
}

fn shorten_cells(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > CELL_CHARACTERS => {
            *text = shorten(text, CELL_CHARACTERS)
        }
        Value::Array(items) => items.iter_mut().for_each(shorten_cells),
        Value::Object(fields) => fields.values_mut().for_each(shorten_cells),
        _ => {}
    }
}
