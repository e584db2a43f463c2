//! What the readers of Postgres's and MySQL's scripts share: lines, the ends of statements, and tokens. Each brings the
//! rules of its own dialect.

pub(crate) mod computed;
mod dialect;
pub(crate) mod keys;
mod lines;
pub(crate) mod splitter;
pub(crate) mod tokens;
pub(crate) mod views;

use std::path::{Path, PathBuf};

use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use dabble_store::load::Job;
pub(crate) use dialect::Dialect;
use encoding_rs::Encoding;
pub(crate) use lines::{Lines, check_statement_length};

use crate::{encoding, tree, unpack};

#[derive(Debug, Clone)]
pub(crate) struct ScriptFile {
    pub file: PathBuf,
    /// The file that the user named.
    pub shown: PathBuf,
    /// Whether `shown` has the same lines, which an archive has not.
    pub is_original: bool,
    /// Whether it is UTF-8 whatever it declares.
    pub is_utf8: bool,
}

impl ScriptFile {
    /// Unless its encoding is `named` or evident, the script's own statements say how its lines are read.
    pub fn open(path: &Path, named: Option<&'static Encoding>, job: &Job<'_>) -> Result<Self> {
        let plain = unpack::decompressed(path, job)?;
        let head = unpack::head(&plain, encoding::HEAD_BYTES)?;
        let (file, is_utf8) = match encoding::from_bom_or_option(&head, named) {
            Some(other) if other != encoding_rs::UTF_8 => {
                (encoding::transcode(&plain, other, job)?, true)
            }
            _ => (plain, named.is_some()),
        };
        Ok(Self {
            file,
            shown: path.to_owned(),
            is_original: true,
            is_utf8,
        })
    }

    pub fn place(&self, line: u64) -> String {
        format!(
            "line {}{}",
            thousands(line),
            if self.is_original { "" } else { " of its SQL" }
        )
    }

    /// What progress shows.
    pub fn label(&self) -> String {
        self.shown
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }
}

pub(crate) fn wrong_encoding() -> Error {
    Error::new("the text is not valid in the dump's encoding")
        .hint("name the real encoding after the path, as in `dump.sql?encoding=windows-1252`.")
}

pub(crate) fn creates_no_table() -> Error {
    Error::new("it is an SQL script that creates no table")
        .hint("load the data that its queries are about, or a dump of it.")
}

/// Numbered files run by number. Among others, those that create things run first.
pub(crate) fn running_order(file: &Path) -> (u64, bool) {
    let digits: String = tree::names::stem(file)
        .trim_start_matches(['V', 'v'])
        .chars()
        .take_while(char::is_ascii_digit)
        .collect();
    let head = lowercase_head(file);
    let creates = ["table", "type", "schema", "domain"]
        .iter()
        .any(|thing| head.contains(&format!("create {thing} ")));
    (digits.parse().unwrap_or(u64::MAX), !creates)
}

/// Enough of a script to tell what it does.
pub(crate) fn lowercase_head(file: &Path) -> String {
    String::from_utf8_lossy(&unpack::head(file, 1 << 20).unwrap_or_default()).to_ascii_lowercase()
}
