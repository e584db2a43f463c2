//! The files in which AWS keeps profiles and libpq keeps services.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dabble_core::files::read_text;

use super::variable;

/// The file that an environment variable names, or else the one under the user's home.
pub(crate) fn user_file(named_by: &str, below_home: &str) -> Option<PathBuf> {
    variable(named_by)
        .map(PathBuf::from)
        .or_else(|| Some(PathBuf::from(variable("HOME")?).join(below_home)))
}

/// The `name = value` lines under `[header]`. `None` if there is no such file or section.
pub(crate) fn section(file: Option<PathBuf>, header: &str) -> Option<BTreeMap<String, String>> {
    let text = read_text(&file?).ok()?;
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with(['#', ';']));
    lines.find(|line| {
        line.strip_prefix('[')
            .and_then(|line| line.split(']').next())
            .map(str::trim)
            == Some(header)
    })?;
    let pairs = lines
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| line.split_once('='));
    Some(
        pairs
            .map(|(name, value)| (name.trim().to_lowercase(), value.trim().to_owned()))
            .collect(),
    )
}
