//! tar files, compressed or not.

use std::io::Read;
use std::path::Path;

use dabble_core::{Error, Result};
use tar::{Archive, EntryType};

use super::damaged;
use super::target::{Target, make_way, relative_path};
use crate::unpack;

pub(super) const BLOCK_BYTES: u64 = 512;
/// More than any program pads an archive's end with.
const PADDING_BYTES: u64 = 16 << 20;

pub(crate) fn is_tar(head: &[u8]) -> bool {
    matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0"))
}

pub(super) fn extract(file: &Path, folder: &Path, target: &mut Target<'_>) -> Result<()> {
    let mut archive = Archive::new(unpack::open(file)?);
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let path = relative_path(&String::from_utf8_lossy(&entry.path_bytes()))?;
        let file = folder.join(&path);
        let size = entry.size();
        target.announce(size)?;
        match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => target
                .write(&file, size, entry)
                .map_err(|error| error.at(format_args!("member {}", path.display())))?,
            // This is how tar stores a second name of a file that it has already.
            EntryType::Link => {
                let original = entry.link_name_bytes().unwrap_or_default();
                let original = folder.join(relative_path(&String::from_utf8_lossy(&original))?);
                target.announce(original.metadata().map_err(damaged)?.len())?;
                if original != file {
                    make_way(&file)?;
                    std::fs::hard_link(original, file).map_err(damaged)?;
                }
            }
            EntryType::Symlink => target.links.push(path),
            _ => {}
        }
    }
    // An archive ends in two empty blocks, of which one has been read. The checksum of its compression follows.
    let mut rest = Vec::new();
    archive
        .into_inner()
        .take(PADDING_BYTES)
        .read_to_end(&mut rest)
        .map_err(damaged)?;
    if rest.len() < BLOCK_BYTES as usize {
        return Err(damaged("it lacks its closing blocks"));
    } else if rest.iter().any(|byte| *byte != 0) {
        return Err(
            Error::new("more follows the archive's end, as when two are joined")
                .hint("unpack it with `tar -xif`, and load the folder."),
        );
    }
    Ok(())
}
