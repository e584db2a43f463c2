//! The flag or the command for what an error advises.

use dabble_core::{Error, NextStep};

pub fn command_for(step: &NextStep) -> String {
    match step {
        NextStep::Copy => "--copy".to_owned(),
        NextStep::Restore => "--restore".to_owned(),
        NextStep::SaveAgain { name, sources } => {
            format!("dabble load {} --refresh --name {name}", sources.join(" "))
        }
        NextStep::ForgetDataset { name } => format!("dabble datasets rm {name}"),
        NextStep::ListDatasets => "dabble datasets".to_owned(),
        NextStep::EmptyCache => "dabble datasets prune".to_owned(),
        NextStep::WriteResultToFile => "dabble sql --out FILE".to_owned(),
        NextStep::CheckInstallation => "dabble doctor".to_owned(),
    }
}

/// Puts the command into the hint, for JSON and the page, which have no other place for it.
pub fn with_command(mut error: Error) -> Error {
    let Some(step) = error.next_step.take() else {
        return error;
    };
    let hint = error.hint.take().unwrap_or_default();
    error.hint(format!("{hint} Try `{}`.", command_for(&step)))
}
