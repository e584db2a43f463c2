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

/// Puts the command into the hint, for JSON, which has no other place for it.
pub fn hint_with_command(hint: Option<String>, step: Option<&NextStep>) -> Option<String> {
    let Some(step) = step else { return hint };
    Some(format!(
        "{} Try `{}`.",
        hint.unwrap_or_default(),
        command_for(step)
    ))
}

pub fn with_command(mut error: Error) -> Error {
    error.hint = hint_with_command(error.hint, error.next_step.take().as_deref());
    error
}
