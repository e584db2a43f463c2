//! Finds a text file's encoding, and gives readers UTF-8.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use dabble_core::text::{count, thousands};
use dabble_core::{Error, Result};
use dabble_store::load::Job;
use encoding_rs::{Encoding, MACINTOSH, UTF_8, WINDOWS_1252};

use crate::unpack;

pub(crate) const HEAD_BYTES: u64 = 4096;
const CHUNK_BYTES: u64 = 1 << 18;

/// The file itself if it is plain UTF-8, or else a copy that is. Every byte is checked.
pub(super) fn utf8(
    path: &Path,
    piece: unpack::Piece,
    named: Option<&'static Encoding>,
    job: &Job<'_>,
    notes: &mut Vec<String>,
) -> Result<PathBuf> {
    let plain = unpack::decompressed_within(path, Some(piece), job)?;
    let head = unpack::head(&plain, HEAD_BYTES)?;
    let is_marked = Encoding::for_bom(&head).is_some();
    let known = from_bom_or_option(&head, named);
    if !is_marked && named.is_none() {
        notes.extend(known.map(guessed));
    }
    if let Some(encoding) = known.filter(|encoding| *encoding != UTF_8) {
        return transcode(&plain, encoding, job);
    }
    let Some(offset) = first_invalid(&plain, job)? else {
        return Ok(plain);
    };
    if named == Some(UTF_8) {
        return repair(&plain, job, notes);
    }

    let sample = non_ascii_lines(&plain, offset)?;
    let mut valid = 0;
    let mut invalid = 0;
    for chunk in sample.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += chunk.invalid().len();
    }
    if is_marked || valid > 2 * invalid {
        return Err(Error::new(format!("it is UTF-8, but line {} is not", thousands(line_at(&plain, offset)?))).hint(
            "add `?encoding=utf-8` to replace the invalid bytes, or name another encoding, such as windows-1252.",
        ));
    }
    let encoding = guess(&sample);
    notes.push(guessed(encoding));
    transcode(&plain, encoding, job)
}

/// The encoding that a byte order mark gives, or else the `named` one, or else UTF-16 if the bytes show it.
pub(crate) fn from_bom_or_option(
    head: &[u8],
    named: Option<&'static Encoding>,
) -> Option<&'static Encoding> {
    let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding);
    marked.or(named).or_else(|| unmarked_utf16(head))
}

/// The start of a file as text, good enough to tell what the file is.
pub(crate) fn decode_head(head: &[u8]) -> Cow<'_, str> {
    from_bom_or_option(head, None)
        .unwrap_or(UTF_8)
        .decode(head)
        .0
}

/// The start of a file as text to show, in the encoding that is `named` or else guessed. `None` if it is no text.
pub fn head_as_text(head: &[u8], named: Option<&str>) -> Option<String> {
    let named = named.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    // Its end may cut through a character.
    let is_utf8 = str::from_utf8(head)
        .err()
        .is_none_or(|error| error.error_len().is_none());
    let encoding = from_bom_or_option(head, named)
        .unwrap_or_else(|| if is_utf8 { UTF_8 } else { guess(head) });
    Some(encoding.decode(head).0.into_owned()).filter(|text| !text.contains('\0'))
}

/// UTF-16 with no byte order mark shows as a zero in every other byte of mostly Latin text.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let zeros = |offset: usize| {
        head.iter()
            .skip(offset)
            .step_by(2)
            .filter(|byte| **byte == 0)
            .count()
    };
    match (zeros(0), zeros(1)) {
        (even, odd) if odd * 4 > head.len() && even * 20 < odd => Some(encoding_rs::UTF_16LE),
        (even, odd) if even * 4 > head.len() && odd * 20 < even => Some(encoding_rs::UTF_16BE),
        _ => None,
    }
}

/// A UTF-8 copy of a text file. A byte order mark overrules `encoding`.
pub(crate) fn transcode(
    path: &Path,
    encoding: &'static Encoding,
    job: &Job<'_>,
) -> Result<PathBuf> {
    let (copy, mut out) = job.temp_file()?;
    let mut decoder = encoding.new_decoder();
    let mut file = File::open(path)?;
    let mut input = vec![0; 1 << 16];
    let mut output = vec![0; 1 << 18];
    let mut line = 1;
    loop {
        let length = file.read(&mut input)?;
        // The output buffer holds the worst case, so one call takes all of the input.
        let (result, _, written) =
            decoder.decode_to_utf8_without_replacement(&input[..length], &mut output, length == 0);
        line += memchr::memchr_iter(b'\n', &output[..written]).count() as u64;
        if result != encoding_rs::DecoderResult::InputEmpty {
            return Err(Error::new(format!(
                "line {} is not valid {}",
                thousands(line),
                decoder.encoding().name()
            ))
            .hint("name the file's encoding after its path, as in `?encoding=windows-1252`."));
        }
        out.write_all(&output[..written])?;
        job.report("", 0, 0)?;
        if length == 0 {
            out.flush()?;
            return Ok(copy);
        }
    }
}

fn guessed(encoding: &'static Encoding) -> String {
    format!(
        "its encoding is taken to be {} (`?encoding=NAME` names another)",
        encoding.name()
    )
}

fn first_invalid(path: &Path, job: &Job<'_>) -> Result<Option<u64>> {
    let mut file = File::open(path)?;
    let mut chunk = Vec::new();
    let mut offset = 0;
    loop {
        let ended = (&mut file).take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0;
        let valid = match simdutf8::compat::from_utf8(&chunk) {
            Ok(_) if ended => return Ok(None),
            Ok(_) => chunk.len(),
            Err(error) if error.error_len().is_none() && !ended => error.valid_up_to(),
            Err(error) => return Ok(Some(offset + error.valid_up_to() as u64)),
        };
        chunk.drain(..valid);
        offset += valid as u64;
        job.report("", 0, 0)?;
    }
}

/// Lines that are not ASCII, from the file's start and from around its first invalid byte.
fn non_ascii_lines(path: &Path, invalid_at: u64) -> Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut text = Vec::new();
    let near = invalid_at.saturating_sub(CHUNK_BYTES);
    (&mut file)
        .take(near.min(CHUNK_BYTES))
        .read_to_end(&mut text)?;
    file.seek(SeekFrom::Start(near))?;
    file.take(4 * CHUNK_BYTES).read_to_end(&mut text)?;
    let lines = text.split_inclusive(|byte| b"\r\n".contains(byte));
    Ok(lines
        .filter(|line| !line.is_ascii())
        .flatten()
        .copied()
        .take(1 << 17)
        .collect())
}

fn guess(sample: &[u8]) -> &'static Encoding {
    if is_mac_roman(sample) {
        return MACINTOSH;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny)
}

/// Old Excel for Mac saves this, and the detector does not know it. Its small accented letters stand where
/// Windows has capitals and signs, which do not follow small letters in a word.
fn is_mac_roman(sample: &[u8]) -> bool {
    const MAC_ONLY: &[u8] = b"\x87\x88\x89\x8a\x8d\x8e\x8f\x90\x9f";
    let inside_words = sample
        .windows(4)
        .filter(|w| w[..2].iter().all(u8::is_ascii_lowercase) && w[3].is_ascii());
    let mut mac = 0;
    let mut windows = 0;
    for byte in inside_words
        .map(|window| window[2])
        .filter(|byte| !byte.is_ascii())
    {
        mac += usize::from(MAC_ONLY.contains(&byte));
        windows += usize::from(
            WINDOWS_1252
                .decode(&[byte])
                .0
                .chars()
                .all(char::is_lowercase),
        );
    }
    mac > windows && mac * 10 > sample.iter().filter(|byte| !byte.is_ascii()).count()
}

fn line_at(path: &Path, offset: u64) -> Result<u64> {
    let mut before = BufReader::new(File::open(path)?)
        .take(offset)
        .chain(&b" "[..]);
    let mut line = 0;
    while before.skip_until(b'\n')? > 0 {
        line += 1;
    }
    Ok(line)
}

fn repair(path: &Path, job: &Job<'_>, notes: &mut Vec<String>) -> Result<PathBuf> {
    let (copy, mut out) = job.temp_file()?;
    let mut repaired = 0;
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        let line = line?;
        let text = String::from_utf8_lossy(&line);
        repaired += u64::from(text.as_bytes() != line);
        writeln!(out, "{text}")?;
    }
    out.flush()?;
    notes.push(format!(
        "invalid UTF-8 was replaced in {}",
        count(repaired, "line")
    ));
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_shown_in_its_encoding_unless_it_is_no_text() {
        for (head, named, text) in [
            (&b"Stra\xdfe;K\xf6ln"[..], None, Some("Straße;Köln")),
            (b"\xc4\xe0", Some("windows-1251"), Some("Да")),
            (b"\xff\xfea\0b\0", None, Some("ab")),
            (b"K\xc3\xb6ln \xc3", None, Some("Köln \u{fffd}")),
            (b"PK\x03\x04\x14\0\0\0\x08abc", None, None),
        ] {
            assert_eq!(head_as_text(head, named).as_deref(), text);
        }
    }
}
