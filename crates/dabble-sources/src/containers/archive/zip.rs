//! zip files, unless they are workbooks or documents.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use dabble_core::{Error, Result};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::damaged;
use super::target::{Target, relative_path};
use crate::tree::names;

/// How one starts that has members, and one that has none.
const MAGIC: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
const METHODS: [CompressionMethod; 3] = [
    CompressionMethod::STORE,
    CompressionMethod::DEFLATE,
    CompressionMethod::DEFLATE64,
];
/// Office and OpenDocument files have one of these.
const OFFICE_PARTS: [&str; 3] = ["[Content_Types].xml", "xl/workbook.xml", "mimetype"];

pub(crate) fn is_zip_of_files(path: &Path, head: &[u8]) -> bool {
    MAGIC.iter().any(|magic| head.starts_with(magic))
        && match open(path) {
            Ok(zip) => OFFICE_PARTS
                .iter()
                .all(|part| zip.index_for_name(part).is_none()),
            Err(_) => names::extension(path) == "zip",
        }
}

pub(super) fn extract(file: &Path, folder: &Path, target: &mut Target<'_>) -> Result<()> {
    let mut zip = open(file)?;
    if zip.has_duplicate_names() {
        return Err(Error::new("two of its members have the same name")
            .hint("unpack it, keep the right one, and load the folder."));
    }
    let mut members = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index).map_err(explain)?;
        // macOS writes UTF-8 without saying so.
        let name = match str::from_utf8(entry.name_raw()) {
            Ok(name) => name.into(),
            Err(_) => entry.name().map_err(explain)?,
        };
        let path = relative_path(&name)?;
        if entry.is_symlink() {
            target.links.push(path);
        } else if entry.encrypted() {
            return Err(Error::new("the archive is protected by a password")
                .hint("unpack it, and load what is inside."));
        } else if !METHODS.contains(&entry.compression()) {
            return Err(unsupported(entry.compression()));
        } else if !entry.is_dir() {
            target.announce(entry.size())?;
            members.push((index, path, entry.size()));
        }
    }
    for (index, path, size) in members {
        let content = zip.by_index(index).map_err(explain);
        content
            .and_then(|content| target.write(&folder.join(&path), size, content))
            .map_err(|error| error.at(format_args!("member {}", path.display())))?;
    }
    Ok(())
}

fn open(file: &Path) -> Result<ZipArchive<BufReader<File>>> {
    ZipArchive::new(BufReader::new(File::open(file)?)).map_err(explain)
}

fn explain(error: ZipError) -> Error {
    match error {
        ZipError::UnsupportedArchive(why) => unsupported(why),
        _ => damaged(error),
    }
}

fn unsupported(way: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "it is packed in a way that dabble does not read ({way})"
    ))
    .hint("unpack it, and load what is inside.")
}
