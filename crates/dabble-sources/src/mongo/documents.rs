//! Cuts a stream into BSON documents.

use std::io::{Empty, Read};

use bson::RawDocument;
use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use dabble_store::limits;

const CHUNK: usize = 1 << 18;
/// The length of a document without fields.
const EMPTY_BYTES: usize = 5;

pub(super) struct Documents<R> {
    stream: R,
    buffer: Vec<u8>,
    /// The unread part of the buffer.
    unread: std::ops::Range<usize>,
    offset: u64,
}

/// A plausible length, then an element's type and a printable key.
pub(crate) fn looks_like_bson(head: &[u8]) -> bool {
    let Some((length, rest)) = head.split_first_chunk::<4>() else {
        return false;
    };
    let length = u32::from_le_bytes(*length) as usize;
    let key_ends = || {
        rest[1..]
            .iter()
            .find(|byte| **byte < b' ')
            .is_none_or(|byte| *byte == 0)
    };
    match rest.first() {
        Some(0) => length == EMPTY_BYTES,
        // The last byte of a length under 128 MiB is none that text has.
        Some(0x01..=0x13 | 0x7f | 0xff) => {
            (7..1 << 27).contains(&length) && key_ends() && rest.get(1..3) != Some(&[0, b'\n'])
        }
        _ => false,
    }
}

impl<R: Read> Documents<R> {
    pub fn new(stream: R) -> Self {
        Self {
            stream,
            buffer: Vec::new(),
            unread: 0..0,
            offset: 0,
        }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The next document, or `None` at the end.
    pub fn next(&mut self) -> Result<Option<&RawDocument>> {
        let start = self.offset;
        let Some(length) = self.peek_word()?.map(|word| word as usize) else {
            return Ok(None);
        };
        if length < EMPTY_BYTES || length > i32::MAX as usize {
            return Err(in_document(damaged("its length is impossible"), start));
        } else if length > limits::VALUE_BYTES {
            return Err(in_document(limits::too_large("it"), start));
        } else if !self.fill(length)? {
            return Err(self.cut_short());
        }
        let from = self.unread.start;
        self.skip(length);
        RawDocument::from_bytes(&self.buffer[from..from + length])
            .map(Some)
            .map_err(|e| in_document(damaged(e), start))
    }

    /// Takes out the next document, and those after it that end within `bytes`.
    pub fn split_off(&mut self, bytes: usize) -> Result<Option<Documents<Empty>>> {
        let offset = self.offset;
        let Some(first) = self.next()? else {
            return Ok(None);
        };
        let mut buffer = Vec::with_capacity(bytes);
        buffer.extend_from_slice(first.as_bytes());
        self.fill(bytes)?;
        let unread = &self.buffer[self.unread.clone()];
        let room = unread.len().min(bytes.saturating_sub(buffer.len()));
        let mut end = 0;
        // A damaged length is left for `next` to explain.
        while let Some(length) = unread[end..]
            .first_chunk()
            .map(|word| u32::from_le_bytes(*word) as usize)
            && (EMPTY_BYTES..=room - end).contains(&length)
        {
            end += length;
        }
        buffer.extend_from_slice(&unread[..end]);
        self.skip(end);
        Ok(Some(Documents {
            stream: std::io::empty(),
            unread: 0..buffer.len(),
            buffer,
            offset,
        }))
    }

    /// The next four bytes as a number, or `None` at the end.
    pub fn peek_word(&mut self) -> Result<Option<u32>> {
        if !self.fill(4)? && !self.unread.is_empty() {
            return Err(self.cut_short());
        }
        Ok(self.buffer[self.unread.clone()]
            .first_chunk()
            .map(|word| u32::from_le_bytes(*word)))
    }

    /// Passes over bytes that were peeked at.
    pub fn skip(&mut self, length: usize) {
        self.unread.start += length;
        self.offset += length as u64;
    }

    pub fn cut_short(&self) -> Error {
        let end = thousands(self.offset + self.unread.len() as u64);
        Error::new(format!(
            "it ends at byte {end}, inside what starts at byte {}",
            thousands(self.offset)
        ))
        .hint("the dump was cut short; copy or dump it again.")
    }

    /// Whether `wanted` bytes could be buffered.
    fn fill(&mut self, wanted: usize) -> Result<bool> {
        while self.unread.len() < wanted {
            if self.unread.start > 0 {
                self.buffer.copy_within(self.unread.clone(), 0);
                self.unread = 0..self.unread.len();
            }
            // Grows with what arrives, not with what a damaged length promises.
            if self.buffer.len() < self.unread.end + CHUNK / 2 {
                self.buffer.resize(self.unread.end + CHUNK, 0);
            }
            match self.stream.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => return Ok(false),
                Ok(length) => self.unread.end += length,
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                Err(error) => return Err(crate::unpack::damaged(&error, self.offset)),
            }
        }
        Ok(true)
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("it is damaged ({cause})")).hint("copy or dump it again.")
}

pub(super) fn in_document(error: Error, start: u64) -> Error {
    error.at(format_args!("the document at byte {}", thousands(start)))
}
