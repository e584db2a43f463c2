//! Writes an archive's members: inside their folder, and within the limits.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use dabble_core::text::{bytes, shorten};
use dabble_core::{Error, ErrorKind, Result, create_private};
use dabble_store::limits;
use dabble_store::load::Job;

use super::damaged;
use crate::{tree, unpack};

pub(super) struct Target<'a> {
    job: &'a Job<'a>,
    packed_bytes: u64,
    /// What the members so far say that they hold.
    bytes: u64,
    members: usize,
    /// No link is ever made, so no member can be written or read through one.
    pub links: Vec<PathBuf>,
}

impl<'a> Target<'a> {
    pub fn new(archives: &[PathBuf], job: &'a Job<'a>) -> Self {
        let sizes = archives
            .iter()
            .flat_map(fs::metadata)
            .map(|file| file.len());
        Self {
            job,
            packed_bytes: sizes.sum(),
            bytes: 0,
            members: 0,
            links: Vec::new(),
        }
    }

    /// To be called for each member before it is written, and the sooner the better.
    pub fn announce(&mut self, size: u64) -> Result<()> {
        const WAY_OUT: &str = "unpack what you need of it, and load that.";
        self.members += 1;
        self.bytes = self.bytes.saturating_add(size);
        tree::check_count(self.members).map_err(|error| error.hint(WAY_OUT))?;
        let most = self.packed_bytes.saturating_mul(limits::EXPANSION);
        if self.bytes > most.max(limits::FREE_EXPANSION_BYTES) {
            let message = format!(
                "it expands to {} or more, over the limit of {} times its size",
                bytes(self.bytes),
                limits::EXPANSION
            );
            return Err(Error::of(ErrorKind::Limit, message).hint(WAY_OUT));
        }
        self.job.options.live.check_size(self.bytes, WAY_OUT)
    }

    /// Writes a member, which must have the `size` that was announced.
    pub fn write(&self, file: &Path, size: u64, content: impl Read) -> Result<()> {
        make_way(file)?;
        let mut content = content.take(size + 1);
        let written =
            unpack::copy_with_progress(&mut content, &mut File::create(file)?, file, self.job)?;
        if written != size {
            return Err(damaged("it does not have the size that the archive gives"));
        }
        Ok(())
    }
}

/// A later member of a name replaces an earlier one.
pub(super) fn make_way(file: &Path) -> Result<()> {
    _ = fs::remove_file(file);
    file.parent().map_or(Ok(()), create_private)
}

/// A member's path below its folder. Windows writes it with backslashes, and some tools from the root.
pub(super) fn relative_path(name: &str) -> Result<PathBuf> {
    let parts = name
        .split(['/', '\\'])
        .filter(|part| !["", "."].contains(part));
    if parts.clone().any(|part| part == "..") {
        let message = format!(
            "its member {:?} leads outside the archive",
            shorten(name, 80)
        );
        return Err(Error::of(ErrorKind::Refused, message)
            .hint("pack the files again, from a folder that holds them all."));
    }
    Ok(parts.collect())
}
