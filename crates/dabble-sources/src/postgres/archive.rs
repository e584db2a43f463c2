//! pg_dump's custom, tar and directory archives, written out as the plain script that they stand for.
//!
//! The `libpgdump` crate is not used: it trusts the counts in a damaged file and aborts on them, refuses names
//! that are not UTF-8, and finds no rows in an archive that was written to a pipe.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use dabble_core::text::thousands;
use dabble_core::{At, Error, Result};
use dabble_store::limits;
use dabble_store::load::Job;

use super::Form;
use crate::unpack::{self, Compression};

const OLDEST: (u8, u8) = (1, 10);
const NEWEST: (u8, u8) = (1, 16);

struct Entry {
    id: i64,
    name: String,
    definition: Vec<u8>,
    /// The COPY that introduces its rows; empty if they are INSERTs.
    copy: Vec<u8>,
    has_rows: bool,
    /// Its file, in a directory or a tar.
    member: String,
}

struct Archive {
    stream: BufReader<File>,
    version: (u8, u8),
    int_size: usize,
    offset_size: usize,
    /// pg_dump's number for the method.
    compression: u8,
}

pub(super) fn to_script(path: &Path, form: Form, job: &Job<'_>) -> Result<PathBuf> {
    let file = if matches!(form, Form::Directory) {
        path.join("toc.dat")
    } else {
        unpack::decompressed(path, job)?
    };
    let members = if matches!(form, Form::Tar) {
        tar_members(&file)?
    } else {
        HashMap::new()
    };
    let mut archive = Archive::open(&file, members.get("toc.dat").map_or(0, |(start, _)| *start))?;
    let entries = archive
        .entries(matches!(form, Form::Custom))
        .map_err(|error| archive.damaged(&error))?;
    let blocks = match form {
        Form::Custom => archive.blocks().map_err(|error| archive.damaged(&error))?,
        _ => HashMap::new(),
    };

    let (script, mut out) = job.temp_file()?;
    for entry in entries {
        out.write_all(&entry.definition)?;
        out.write_all(b"\n")?;
        if !entry.has_rows {
            continue;
        }
        out.write_all(&entry.copy)?;
        let length = thousands(file.metadata()?.len());
        let missing = || {
            Error::new(format!(
                "it ends at byte {length}, before the rows of {}",
                entry.name
            ))
            .hint("the archive was cut short; copy or dump it again.")
        };
        let mut rows = Tail {
            out: &mut out,
            last: Vec::new(),
        };
        match form {
            Form::Custom => {
                archive
                    .stream
                    .seek(SeekFrom::Start(*blocks.get(&entry.id).ok_or_else(missing)?))?;
                let copied = unpack::copy_with_progress(
                    &mut archive.block()?,
                    &mut rows,
                    Path::new(&entry.name),
                    job,
                );
                copied.map_err(|error| error.at(format_args!("the rows of {}", entry.name)))?;
            }
            Form::Tar => {
                let &(start, size) = members.get(&entry.member).ok_or_else(missing)?;
                archive.stream.seek(SeekFrom::Start(start))?;
                if unpack::copy_with_progress(
                    &mut archive.stream.by_ref().take(size),
                    &mut rows,
                    Path::new(&entry.name),
                    job,
                )? < size
                {
                    return Err(missing());
                }
            }
            _ => {
                let name = Path::new(&entry.member)
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy();
                let files =
                    ["", ".gz", ".zst", ".lz4"].map(|suffix| path.join(format!("{name}{suffix}")));
                let member = files
                    .iter()
                    .find(|file| file.is_file())
                    .unwrap_or(&files[0]);
                unpack::copy_with_progress(
                    &mut unpack::open(member).reading(member)?,
                    &mut rows,
                    Path::new(&entry.name),
                    job,
                )
                .reading(member)?;
                if !entry.copy.is_empty() && !rows.ends_copy() {
                    let error = Error::new(format!(
                        "it ends at byte {}, inside the rows of {}",
                        thousands(member.metadata()?.len()),
                        entry.name
                    ));
                    return Err(error
                        .hint("the file was cut short; copy or dump it again.")
                        .reading(member));
                }
            }
        }
        // Some versions leave the end mark out of a tar's members.
        if !entry.copy.is_empty() && !rows.ends_copy() {
            out.write_all(b"\\.\n")?;
        }
    }
    out.flush()?;
    Ok(script)
}

/// Where each member starts, and its size.
fn tar_members(file: &Path) -> Result<HashMap<String, (u64, u64)>> {
    let mut tar = tar::Archive::new(File::open(file)?);
    // A cut tar lacks members, which is reported when they are wanted.
    let members = tar.entries_with_seek()?.map_while(Result::ok);
    Ok(members
        .map(|member| {
            (
                String::from_utf8_lossy(&member.path_bytes()).into_owned(),
                (member.raw_file_position(), member.size()),
            )
        })
        .collect())
}

impl Archive {
    fn open(file: &Path, start: u64) -> Result<Self> {
        let mut archive = Self {
            stream: BufReader::new(File::open(file)?),
            version: OLDEST,
            int_size: 4,
            offset_size: 8,
            compression: 0,
        };
        archive.stream.seek(SeekFrom::Start(start))?;
        let mut header = [0; 11];
        archive
            .stream
            .read_exact(&mut header)
            .map_err(|error| archive.damaged(&error))?;
        let [
            b'P',
            b'G',
            b'D',
            b'M',
            b'P',
            major,
            minor,
            _,
            int_size @ 1..=7,
            offset_size @ 1..=8,
            _,
        ] = header
        else {
            return Err(archive.damaged(&invalid("no pg_dump archive starts so")));
        };
        (archive.version, archive.int_size, archive.offset_size) =
            ((major, minor), int_size.into(), offset_size.into());
        if !(OLDEST..=NEWEST).contains(&archive.version) {
            return Err(Error::new(format!(
                "it has version {major}.{minor} of pg_dump's archive format, which dabble does not know"
            ))
            .hint("turn it into a script with `pg_restore -f dump.sql FILE`, and load that."));
        }
        Ok(archive)
    }

    fn entries(&mut self, has_offsets: bool) -> io::Result<Vec<Entry>> {
        self.compression = if self.version >= (1, 15) {
            self.byte()?
        } else {
            u8::from(self.int()? != 0)
        };
        // When it was made; then the database's name and two versions.
        (0..7).try_for_each(|_| self.int().map(drop))?;
        self.skip_strings(3)?;
        let mut entries = Vec::new();
        for _ in 0..self.int()? {
            let id = self.int()?;
            let has_dumper = self.int()? != 0;
            self.skip_strings(2)?;
            let name = self.text()?;
            let kind = self.text()?;
            if self.version >= (1, 11) {
                self.int()?;
            }
            let mut definition = self.string()?.unwrap_or_default();
            self.skip_strings(1)?;
            let copy = self.string()?.unwrap_or_default();
            let schema = self.text()?;
            self.skip_strings(1 + usize::from(self.version >= (1, 14)))?;
            if self.version >= (1, 16) {
                self.int()?;
            }
            self.skip_strings(2)?;
            while self.string()?.is_some() {}
            let member = if has_offsets {
                self.stream
                    .seek_relative(1 + self.offset_size as i64)
                    .map(|()| String::new())?
            } else {
                self.text()?
            };

            if kind.starts_with("BLOB") {
                definition = b"SELECT pg_catalog.lo_create(0);".to_vec();
            } else if kind.starts_with("DATABASE") {
                definition.clear();
            } else if !schema.is_empty() && self.version < (1, 13) {
                // Older archives leave names unqualified.
                definition.splice(
                    0..0,
                    format!("SET search_path = {};\n", dabble_core::sql::ident(&schema))
                        .into_bytes(),
                );
            }
            entries.push(Entry {
                id,
                name,
                definition,
                copy,
                has_rows: has_dumper && kind == "TABLE DATA",
                member,
            });
        }
        Ok(entries)
    }

    /// Finds each entry's block by walking over them all, since an archive written to a pipe lists no offsets.
    fn blocks(&mut self) -> io::Result<HashMap<i64, u64>> {
        let mut blocks = HashMap::new();
        let end = self.stream.get_ref().metadata()?.len();
        while self.stream.stream_position()? < end {
            let kind = self.byte()?;
            if kind == 0 {
                // pg_dump ends by writing its list of entries again. In a file opened for appending, that lands here.
                break;
            }
            let id = self.int()?;
            blocks.insert(id, self.stream.stream_position()?);
            match kind {
                1 => self.skip_chunks()?,
                3 => {
                    while self.int()? != 0 {
                        self.skip_chunks()?;
                    }
                }
                _ => return Err(invalid("a block is of no known kind")),
            }
        }
        Ok(blocks)
    }

    fn skip_chunks(&mut self) -> io::Result<()> {
        loop {
            match self.int()? {
                0 => return Ok(()),
                ..0 => return Err(invalid("a length is negative")),
                length => self.stream.seek_relative(length)?,
            }
        }
    }

    /// The content of the block at the current position.
    fn block(&mut self) -> Result<Box<dyn Read + '_>> {
        let compression = self.compression;
        let chunks = Chunks {
            archive: self,
            remaining: Some(0),
        };
        match compression {
            0 => Ok(Box::new(chunks)),
            1 => Ok(Box::new(flate2::read::ZlibDecoder::new(chunks))),
            2 => Compression::Lz4.decode(chunks),
            _ => Compression::Zstd.decode(chunks),
        }
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.stream.read_exact(&mut byte).map(|()| byte[0])
    }

    /// A sign, then the magnitude with its low byte first.
    fn int(&mut self) -> io::Result<i64> {
        let is_negative = self.byte()? != 0;
        let mut magnitude = [0; 8];
        self.stream.read_exact(&mut magnitude[..self.int_size])?;
        Ok(i64::from_le_bytes(magnitude) * if is_negative { -1 } else { 1 })
    }

    fn string(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Ok(length) = u64::try_from(self.int()?) else {
            return Ok(None);
        };
        if length > limits::VALUE_BYTES as u64 {
            return Err(invalid("a length is impossible"));
        }
        let mut bytes = Vec::new();
        let is_whole = self.stream.by_ref().take(length).read_to_end(&mut bytes)? as u64 == length;
        if is_whole {
            Ok(Some(bytes))
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    fn text(&mut self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.string()?.unwrap_or_default()).into_owned())
    }

    fn skip_strings(&mut self, count: usize) -> io::Result<()> {
        (0..count).try_for_each(|_| self.string().map(drop))
    }

    fn damaged(&mut self, error: &io::Error) -> Error {
        let end = self
            .stream
            .get_ref()
            .metadata()
            .map_or(0, |file| file.len());
        let at = thousands(self.stream.stream_position().unwrap_or(end).min(end));
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::new(format!("it ends too early, at byte {at}")),
            _ => Error::new(format!("it is damaged at byte {at} ({error})")),
        }
        .hint("the archive was cut short or changed; copy or dump it again.")
    }
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

/// A block's chunks as one stream.
struct Chunks<'a> {
    archive: &'a mut Archive,
    /// Of the current chunk; `None` after the last.
    remaining: Option<u64>,
}

impl Read for Chunks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.remaining == Some(0) {
            self.remaining = u64::try_from(self.archive.int()?)
                .ok()
                .filter(|length| *length > 0);
        }
        let Some(remaining) = &mut self.remaining else {
            return Ok(0);
        };
        let length = self.archive.stream.by_ref().take(*remaining).read(buffer)?;
        *remaining -= length as u64;
        Ok(length)
    }
}

/// Passes rows on, and remembers how they end.
struct Tail<'a, W> {
    out: &'a mut W,
    last: Vec<u8>,
}

impl<W> Tail<'_, W> {
    fn ends_copy(&self) -> bool {
        let last = self.last.trim_ascii_end();
        last == b"\\." || last.ends_with(b"\n\\.")
    }
}

impl<W: Write> Write for Tail<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.last
            .extend_from_slice(&bytes[bytes.len().saturating_sub(16)..]);
        self.last.drain(..self.last.len().saturating_sub(16));
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
