//! The cache key of a dataset: a hash of everything that it was made from.

use crate::LoadOptions;
use crate::in_place::state_of;
use crate::load::{Identity, Input, Plan};

/// Raise this whenever a reader would load the same source differently.
const READERS_VERSION: u32 = 9;

pub(super) struct Fingerprint {
    pub key: String,
    /// The state of each input's files.
    files: Vec<Identity>,
}

impl Fingerprint {
    pub fn of(plan: &Plan, options: &LoadOptions) -> Self {
        let files: Vec<_> = plan.inputs.iter().map(files_of).collect();
        let notes = plan
            .notes
            .iter()
            .map(|note| Identity::of("note").with(&note.about, &note.text));
        let can_be_in_place = plan
            .inputs
            .iter()
            .any(|input| input.reader.can_read_in_place());
        let whole = Identity::of("dataset")
            .with("readers", READERS_VERSION.to_string())
            .with("name", &plan.name)
            .with("description", &plan.description)
            .with("restore", options.restore.to_string())
            .with("strict", options.strict.to_string())
            .with(
                "in place",
                (can_be_in_place && !options.copy_files).to_string(),
            )
            .with_each("note", notes)
            .with_each("owner", &options.live.owner)
            .with_each("origin", &plan.origin)
            .with_each("input", plan.inputs.iter().map(identity_of))
            .with_each("files", &files);
        Self {
            key: whole.digest(),
            files,
        }
    }

    /// The input whose files changed since this was taken, in a way that its reader could have seen.
    pub fn changed_input<'a>(&self, plan: &'a Plan) -> Option<&'a Input> {
        let mut inputs = plan.inputs.iter().zip(&self.files);
        inputs
            .find(|(input, before)| !input.reader.reads_snapshot() && files_of(input) != **before)
            .map(|(input, _)| input)
    }
}

fn identity_of(input: &Input) -> Identity {
    Identity::of("input")
        .with("alias", &input.alias)
        .with("alias given", input.alias_given.to_string())
        .with("keeps names", input.no_table_prefix.to_string())
        .with_path("path", input.reader.path())
        .with("reader", input.reader.identity())
}

fn files_of(input: &Input) -> Identity {
    input
        .reader
        .files()
        .into_iter()
        .fold(Identity::of("files"), |identity, path| {
            let state = state_of(&path);
            identity
                .with_path("path", &std::path::absolute(&path).unwrap_or(path))
                .with_each("state", state)
        })
}
