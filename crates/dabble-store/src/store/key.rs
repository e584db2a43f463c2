//! What a stored dataset is found by: everything that it was made from.

use std::os::unix::fs::MetadataExt;

use dabble_core::text::fingerprint;

use crate::LoadOptions;
use crate::load::{Input, Plan};

/// Raise this whenever a reader would load the same source differently.
const READERS_VERSION: u32 = 2;

pub(super) struct Fingerprint {
    pub key: String,
    /// The state of each input's files.
    files: Vec<String>,
}

impl Fingerprint {
    pub fn of(plan: &Plan, options: &LoadOptions) -> Self {
        let files: Vec<_> = plan.inputs.iter().map(files_of).collect();
        let Plan { name, description, inputs, notes } = plan;
        let all =
            format!("{READERS_VERSION} {name:?} {description:?} {inputs:?} {notes:?} {files:?} {}", options.restore);
        Self { key: fingerprint(all, 24), files }
    }

    /// The input whose files changed since this was taken, in a way that its reader could have seen.
    pub fn disturbed<'a>(&self, plan: &'a Plan) -> Option<&'a Input> {
        let mut inputs = plan.inputs.iter().zip(&self.files);
        inputs
            .find(|(input, before)| !input.reader.reads_snapshot() && files_of(input) != **before)
            .map(|(input, _)| input)
    }
}

fn files_of(input: &Input) -> String {
    let states = input.reader.files().into_iter().map(|path| {
        // The change time shows an edit that kept the size and put the modification time back.
        let state = path.metadata().ok().filter(|file| file.len() > 0);
        let state = state.map(|file| (file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()));
        (std::path::absolute(&path).unwrap_or(path), state)
    });
    format!("{:?}", states.collect::<Vec<_>>())
}
