//! Finds the line that a byte of a file is on.

use std::path::{Path, PathBuf};

use dabble_core::knowledge::Line;

#[derive(Debug)]
pub(crate) struct Lines {
    file: PathBuf,
    /// The byte at which each line ends.
    ends: Vec<usize>,
}

impl Lines {
    pub fn of(file: &Path, text: &str) -> Self {
        Self {
            file: file.to_owned(),
            ends: text.match_indices('\n').map(|(at, _)| at).collect(),
        }
    }

    pub fn at(&self, byte: usize) -> Line {
        Line {
            file: self.file.clone(),
            number: self.ends.partition_point(|end| *end < byte) + 1,
        }
    }
}
