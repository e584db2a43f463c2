//! Sources that first have to become files on this machine: archives, downloads and pipes. What they hold is then read
//! as any file or folder is.

mod archive;
mod pipe;
mod spool;
mod web;

use std::path::Path;

pub(crate) use archive::{Archives, is_tar, is_zip_of_files};
use dabble_core::Result;
use dabble_store::load::{Input, Members};
pub(crate) use pipe::Pipes;
pub(crate) use web::WEB;

use crate::Options;
use crate::resolve::Naming;

/// The members of a container, once they are at `path`. In their messages, each of `rewordings` is replaced.
pub(crate) fn members(
    container: &Input,
    path: &Path,
    options: &Options,
    rewordings: &[(String, String)],
) -> Result<Members> {
    let found = Naming::from(container).members(path, options);
    let mut members = found.map_err(|mut error| {
        for (from, to) in rewordings {
            error.message = error.message.replace(from, to);
            error.hint = error.hint.map(|hint| hint.replace(from, to));
        }
        error
    })?;
    for input in &mut members.inputs {
        input.rewordings = rewordings.to_vec();
    }
    Ok(members)
}

/// Has messages name `shown` instead of its temporary `copy`.
pub(crate) fn instead_of(copy: &Path, shown: &Path) -> (String, String) {
    (copy.display().to_string(), shown.display().to_string())
}
