//! Undoes compression, so that readers get a plain file that they can seek in.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use dabble_core::text::{bytes, thousands};
use dabble_core::{Error, Result};
use dabble_store::limits;
use dabble_store::load::Job;
use lz4_flex::frame::FrameDecoder;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Lz4,
}

impl Compression {
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let mut magic = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut magic)?;
        Ok(match magic[..] {
            [0x1f, 0x8b, 8, _] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Self::Zstd),
            [0x04, 0x22, 0x4d, 0x18] => Some(Self::Lz4),
            _ => None,
        })
    }

    pub fn decode<'a>(self, packed: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
        let packed = BufReader::with_capacity(1 << 16, packed);
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                // What `zstd --long` writes.
                decoder.window_log_max(28)?;
                Box::new(decoder)
            }
            Self::Lz4 => Box::new(Lz4Frames {
                decoder: FrameDecoder::new(InsideFrame(packed)),
                has_ended: false,
            }),
        })
    }
}

/// Left to itself, the decoder stops after the first frame, and takes a cut between two blocks for the end.
struct Lz4Frames<R: BufRead> {
    decoder: FrameDecoder<InsideFrame<R>>,
    has_ended: bool,
}

/// Input that is only read while a frame is unfinished, so that its end is an error.
struct InsideFrame<R>(R);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !buffer.is_empty() {
            match self.decoder.read(buffer)? {
                0 => self.has_ended = self.decoder.get_mut().0.fill_buf()?.is_empty(),
                length => return Ok(length),
            }
        }
        Ok(0)
    }
}

impl<R: Read> Read for InsideFrame<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("it ends inside a frame")),
            length => Ok(length),
        }
    }
}

/// A part of a text whose length has a limit.
#[derive(Debug, Clone, Copy)]
pub(super) enum Piece {
    Line,
    Value,
}

impl Piece {
    /// The length of the piece that is open after `chunk`, if it was `before` that.
    fn length_after(self, before: usize, chunk: &[u8]) -> Result<usize> {
        let (name, limit, end) = match self {
            Self::Line => (
                "a line",
                limits::TEXT_ROW_BYTES,
                memchr::memrchr2(b'\n', b'\r', chunk),
            ),
            Self::Value => (
                "a value",
                limits::VALUE_BYTES,
                memchr::memrchr2(b'"', b',', chunk),
            ),
        };
        let length = end.map_or(before + chunk.len(), |end| chunk.len() - end);
        if length <= limit {
            return Ok(length);
        }
        let message = format!("{name} is longer than the limit of {}", bytes(limit as u64));
        Err(Error::new(message).hint(
            "the file is probably damaged; if it is not, leave that value out of the export.",
        ))
    }
}

/// The file's content, decompressed as it is read.
pub(super) fn open(path: &Path) -> Result<Box<dyn Read>> {
    let file = File::open(path)?;
    match Compression::of(path)? {
        Some(compression) => compression.decode(file),
        None => Ok(Box::new(file)),
    }
}

/// The file itself, or a decompressed copy.
pub(super) fn decompressed(path: &Path, job: &Job<'_>) -> Result<PathBuf> {
    decompressed_within(path, None, job)
}

/// The same, for text that is refused as soon as one of its pieces is too long, before that fills the disk.
pub(super) fn decompressed_within(
    path: &Path,
    piece: Option<Piece>,
    job: &Job<'_>,
) -> Result<PathBuf> {
    if Compression::of(path)?.is_none() {
        return Ok(path.to_owned());
    }
    let (copy, mut out) = job.temp_file()?;
    let mut length = 0;
    each_chunk(&mut open(path)?, path, job, |chunk| {
        if let Some(piece) = piece {
            length = piece.length_after(length, chunk)?;
        }
        Ok(out.write_all(chunk)?)
    })?;
    out.flush()?;
    Ok(copy)
}

/// Copies a stream to its end, and returns its length. `from` is the name that progress shows.
pub(super) fn copy_with_progress(
    stream: &mut dyn Read,
    out: &mut dyn Write,
    from: &Path,
    job: &Job<'_>,
) -> Result<u64> {
    each_chunk(stream, from, job, |chunk| Ok(out.write_all(chunk)?))
}

fn each_chunk(
    stream: &mut dyn Read,
    from: &Path,
    job: &Job<'_>,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<u64> {
    let label = from.file_name().unwrap_or_default().to_string_lossy();
    let mut buffer = vec![0; 1 << 18];
    let mut total = 0;
    loop {
        let length = match stream.read(&mut buffer) {
            Ok(0) => return Ok(total),
            Ok(length) => length,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(damaged(&error, total)),
        };
        take(&buffer[..length])?;
        total += length as u64;
        job.report(&label, 0, length as u64)?;
    }
}

pub(super) fn damaged(error: &std::io::Error, unpacked: u64) -> Error {
    let at = thousands(unpacked);
    Error::new(format!(
        "its compressed data is cut short or damaged after byte {at} of the content ({error})"
    ))
    .hint("copy or export the file again.")
}

/// The first `most` bytes of the content. Damage further on is the reader's to report.
pub(super) fn head(path: &Path, most: u64) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    match open(path)?.take(most).read_to_end(&mut head) {
        Err(error) if head.is_empty() && Compression::of(path)?.is_some() => {
            Err(damaged(&error, 0))
        }
        Err(error) if head.is_empty() => Err(error.into()),
        _ => Ok(head),
    }
}

pub(crate) const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

pub(crate) fn reject_git_lfs_pointer(head: &[u8]) -> Result<()> {
    if head.starts_with(LFS_POINTER) {
        return Err(Error::new("it is a Git LFS pointer, not the data itself")
            .hint("run `git lfs pull` in its repository, or download the real file."));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lz4_is_read_to_its_last_frame_and_refused_when_cut() {
        let frame = |text: &str| {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(text.as_bytes()).unwrap();
            encoder.finish().unwrap()
        };
        let unpacked = |packed: &[u8]| io::read_to_string(Compression::Lz4.decode(packed).unwrap());
        let packed = [frame("a\n1\n"), frame(""), frame("2\n")].concat();
        assert_eq!(unpacked(&packed).unwrap(), "a\n1\n2\n");
        assert!((1..12).all(|cut| unpacked(&packed[..packed.len() - cut]).is_err()));
    }
}
