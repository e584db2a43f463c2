//! Tells what a file is from its content.

mod foreign;

use std::path::Path;

use dabble_core::{Error, Result};

use crate::kind::FileKind;
use crate::sql::Dialect;
use crate::tree::names;
use crate::{Options, containers, encoding, file_kinds, files, unpack};

#[derive(Debug, Clone, Copy)]
pub(super) enum Format {
    Database(&'static FileKind),
    /// The scripts of a folder make one database.
    Script(Dialect),
    Json,
    Parquet,
    /// Arrow's file and stream formats, which Feather is too.
    Arrow,
    /// A folder, and never the format of a file.
    Delta,
    Workbook,
    Html,
    Archive,
    /// Text that is nothing else: CSV, TSV and the like.
    Delimited,
    Empty,
}

impl Format {
    /// Whether files of this format hold plain tables, which `files/` reads.
    pub fn is_table_file(self) -> bool {
        !matches!(
            self,
            Self::Database(_) | Self::Script(_) | Self::Archive | Self::Empty
        )
    }

    /// Whether DuckDB is given it as Parquet.
    pub fn is_columnar(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::Delta)
    }
}

const HEAD_BYTES: u64 = 1 << 16;
/// A zip file, as xlsx and ods are, and the container of xls.
const WORKBOOK_MAGIC: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];
/// A page under such a name is a failed download, though it may be laid out with tables.
const NEVER_HTML: [&str; 8] = ["csv", "tsv", "json", "jsonl", "parquet", "sql", "zip", "gz"];

/// `options` are those for this file.
pub(super) fn detect(path: &Path, options: &Options) -> Result<Format> {
    if !path.metadata()?.is_file() {
        return Err(Error::new("it is not a regular file").hint("name a file, a folder or a pipe."));
    }
    let head = unpack::head(path, HEAD_BYTES)?;
    unpack::reject_git_lfs_pointer(&head)?;
    // Text may start with these letters too.
    let is_parquet = head.starts_with(b"PAR1") && head.iter().any(|&byte| byte < b'\t');
    if head.is_empty() {
        Ok(Format::Empty)
    } else if is_parquet {
        Ok(Format::Parquet)
    } else if containers::is_zip_of_files(path, &head) {
        Ok(Format::Archive)
    } else if WORKBOOK_MAGIC.iter().any(|magic| head.starts_with(magic)) {
        Ok(Format::Workbook)
    } else if files::is_arrow(&head) {
        Ok(Format::Arrow)
    } else if let Some(refusal) = foreign::by_magic(&head) {
        Err(refusal)
    } else if let Some(kind) = file_kinds::ALL
        .iter()
        .find(|kind| (kind.matches_header)(&head))
    {
        Ok(Format::Database(kind))
    } else if containers::is_tar(&head) {
        Ok(Format::Archive)
    } else {
        detect_text(&head, &names::extension(path), options)
    }
}

fn detect_text(head: &[u8], extension: &str, options: &Options) -> Result<Format> {
    let text = encoding::decode_head(head);
    let script = Dialect::of(&text);
    // MySQL writes binary values as they are.
    if let Ok(Some(Dialect::MySql)) = script {
        return Ok(Format::Script(Dialect::MySql));
    }
    // Hive separates fields with byte 1, and a NUL or two may pad the values of a small file.
    let controls = text.bytes().filter(|byte| *byte < 9 && *byte != 1).count();
    if controls * 100 > text.len() + 200 * usize::from(text.ends_with('\n')) {
        return Err(
            Error::new("it is in no format that dabble knows").hint(format!(
                "{} An encrypted or damaged file looks like none of them.",
                file_kinds::supported_formats_hint()
            )),
        );
    }
    if text.trim().is_empty() && head.len() < HEAD_BYTES as usize {
        Ok(Format::Empty)
    } else if looks_like_json(&text) {
        Ok(Format::Json)
    } else if options.get("sep").is_some() && !matches!(script, Ok(Some(_))) {
        Ok(Format::Delimited)
    } else if let Some(dialect) = script? {
        Ok(Format::Script(dialect))
    } else if files::is_html(&text) && !NEVER_HTML.contains(&extension) {
        Ok(Format::Html)
    } else {
        foreign::by_text(&text, extension).map_or(Ok(Format::Delimited), Err)
    }
}

/// Whether the text starts as JSON does; a header such as `[id],[name]` does not.
fn looks_like_json(text: &str) -> bool {
    let mut text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\x1e');
    // Robo 3T numbers its documents in comments.
    while ["//", "```", "/* 1 "]
        .iter()
        .any(|start| text.starts_with(start))
    {
        text = text
            .split_once('\n')
            .map_or("", |(_, rest)| rest.trim_start());
    }
    let inner = text.get(1..).unwrap_or_default().trim_start();
    match text.chars().next() {
        // JavaScript's and Python's own notations are better refused as JSON than split at their commas.
        Some('{') => {
            inner.starts_with(['"', '\'', '}'])
                || inner
                    .split([',', '}'])
                    .next()
                    .is_some_and(|first| first.contains(':'))
        }
        Some('[') if inner.starts_with(['{', '[']) => true,
        Some('[') => {
            let mut values = serde_json::Deserializer::from_str(text)
                .into_iter::<serde::de::IgnoredAny>()
                .take(2);
            values.all(|value| value.map_or_else(|error| error.is_eof(), |_| true))
        }
        _ => false,
    }
}
