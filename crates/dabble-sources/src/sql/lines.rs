//! A script's lines, as bytes, with their place in the file.

use std::io::{BufRead, BufReader, Read};

use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use dabble_store::limits;

pub(crate) struct Lines<R> {
    reader: BufReader<R>,
    /// The line that was read last, with its end.
    pub current: Vec<u8>,
    pub number: u64,
    /// Where the next one starts.
    pub offset: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(stream: R) -> Self {
        Self {
            reader: BufReader::with_capacity(1 << 18, stream),
            current: Vec::new(),
            number: 0,
            offset: 0,
        }
    }

    /// Reads a line, and says whether there was one.
    pub fn advance(&mut self) -> Result<bool> {
        self.current.clear();
        let mut limited = self.reader.by_ref().take(limits::VALUE_BYTES as u64 + 1);
        let length = limited.read_until(b'\n', &mut self.current)?;
        self.number += u64::from(length > 0);
        self.offset += length as u64;
        if length > limits::VALUE_BYTES {
            return Err(limits::too_large(&format!(
                "line {}",
                thousands(self.number)
            )));
        }
        Ok(length > 0)
    }

    /// Some of what is still to come.
    pub fn ahead(&mut self) -> Result<&[u8]> {
        Ok(self.reader.fill_buf()?)
    }

    /// Passes over so many bytes of [`Self::ahead`], which must be whole lines.
    pub fn skip(&mut self, length: usize) {
        self.number += memchr::memchr_iter(b'\n', &self.reader.buffer()[..length]).count() as u64;
        self.offset += length as u64;
        self.reader.consume(length);
    }

    pub fn cut_short(&self, place: &str) -> Error {
        Error::new(format!(
            "it ends at line {}, {place}",
            thousands(self.number)
        ))
        .hint("the dump was cut short; copy or dump it again.")
    }

    pub fn cut_inside_statement(&self, first_line: u64) -> Error {
        self.cut_short(&format!(
            "inside the statement that starts at line {}",
            thousands(first_line)
        ))
    }
}

pub(crate) fn check_statement_length(length: usize, first_line: u64) -> Result<()> {
    if length <= limits::VALUE_BYTES {
        return Ok(());
    }
    Err(limits::too_large(&format!(
        "the statement at line {}",
        thousands(first_line)
    )))
}
