//! The zip file that an xlsx, xlsb or ods workbook is. The library that reads its cells checks no checksum.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use dabble_core::{Error, Result};
use dabble_store::limits;
use dabble_store::load::Job;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::damaged;

pub(super) struct Package(ZipArchive<BufReader<File>>);

impl Package {
    /// Checks that the parts which are held in memory fit there. The zip library reads none past its stated size.
    pub fn open(path: &Path) -> Result<Self> {
        let archive = ZipArchive::new(BufReader::new(File::open(path)?));
        let mut package = archive.map(Self).map_err(|_| no_workbook())?;
        for (index, name) in package.parts(is_in_memory) {
            if package.0.by_index(index).map_err(damaged)?.size() >= limits::VALUE_BYTES as u64 {
                return Err(limits::too_large(&format!("its part {name}")));
            }
        }
        Ok(package)
    }

    /// Their places, and their names in lower case.
    fn parts(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(usize, String)> {
        let names = self
            .0
            .file_names()
            .map(|name| name.unwrap_or_default().to_lowercase());
        names
            .enumerate()
            .filter(|(_, name)| is_wanted(name))
            .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.index_of(name).is_some()
    }

    /// Programs differ in case and in slashes.
    fn index_of(&self, name: &str) -> Option<usize> {
        let is_it = |other: &str| other.replace('\\', "/").eq_ignore_ascii_case(name);
        let exact = self.0.index_for_name(name);
        exact.or_else(|| {
            self.0
                .file_names()
                .position(|other| other.is_ok_and(|other| is_it(&other)))
        })
    }

    /// Checks the parts that values depend on, and that [`Self::each_event`] will not read to their ends.
    pub fn verify(&mut self, job: &Job<'_>) -> Result<()> {
        let is_binary_sheet = |name: &str| name.contains("worksheets") && name.ends_with(".bin");
        for (index, _) in self.parts(|name| is_in_memory(name) || is_binary_sheet(name)) {
            let mut part = self.0.by_index(index).map_err(damaged)?;
            io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
            job.report("", 0, 0)?;
        }
        Ok(())
    }

    /// Whether a part has any of `words`, which is much quicker to find out than its events are. If it has none, its
    /// checksum has been checked.
    pub fn mentions(&mut self, name: &str, words: &[&str], job: &Job<'_>) -> Result<bool> {
        const CHUNK_BYTES: u64 = 1 << 18;
        let Some(index) = self.index_of(name) else {
            return Ok(false);
        };
        let mut part = self.0.by_index(index).map_err(damaged)?;
        let overlap = words.iter().map(|word| word.len()).max().unwrap_or(0);
        let mut text = Vec::new();
        while (&mut part)
            .take(CHUNK_BYTES)
            .read_to_end(&mut text)
            .map_err(damaged)?
            > 0
        {
            // A chunk with no tag is inside a very long cell, which only the events hold to a limit.
            let has = |word: &&str| memchr::memmem::find(&text, word.as_bytes()).is_some();
            if words.iter().any(has) || !has(&"<") {
                return Ok(true);
            }
            text.drain(..text.len().saturating_sub(overlap));
            job.report("", 0, 0)?;
        }
        Ok(false)
    }

    /// Reads an XML part to its end, where its checksum is checked. A part that is missing has no events.
    pub fn each_event(
        &mut self,
        name: &str,
        job: &Job<'_>,
        mut visit: impl FnMut(&Event<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(index) = self.index_of(name) else {
            return Ok(());
        };
        let part = self.0.by_index(index).map_err(damaged)?;
        // The limit is renewed for each event, so that no one text takes all memory.
        let limit = limits::TEXT_ROW_BYTES as u64;
        let mut reader =
            quick_xml::Reader::from_reader(BufReader::with_capacity(1 << 16, part).take(limit));
        reader.config_mut().check_end_names = false;
        let mut buffer = Vec::new();
        for events in 0u64.. {
            buffer.clear();
            let event = reader.read_event_into(&mut buffer);
            if reader.get_ref().limit() == 0 {
                return Err(damaged(format!(
                    "a cell has over {}",
                    dabble_core::text::bytes(limit)
                )));
            }
            reader.get_mut().set_limit(limit);
            match event.map_err(damaged)? {
                Event::Eof => break,
                event => visit(&event)?,
            }
            if events.is_multiple_of(1 << 16) {
                job.report("", 0, 0)?;
            }
        }
        Ok(())
    }

    /// The same for the tags that open an element, with their names less any prefix.
    pub fn each_element(
        &mut self,
        name: &str,
        job: &Job<'_>,
        mut visit: impl FnMut(&str, &BytesStart<'_>),
    ) -> Result<()> {
        self.each_event(name, job, |event| {
            if let Event::Start(tag) | Event::Empty(tag) = event {
                visit(tag.local_name().as_ref(), tag);
            }
            Ok(())
        })
    }
}

fn is_in_memory(part: &str) -> bool {
    let is_shared = ["sharedstrings", "styles", "workbook"]
        .iter()
        .any(|name| part.contains(name));
    is_shared && !part.contains("worksheets") && (part.ends_with(".xml") || part.ends_with(".bin"))
}

/// By its name less any prefix.
pub(super) fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let mut attributes = tag.attributes();
    let found = attributes
        .with_checks(false)
        .flatten()
        .find(|found| found.key.local_name().as_ref() == name)?;
    Some(
        found
            .normalized_value(XmlVersion::Implicit1_0)
            .ok()?
            .into_owned(),
    )
}

pub(super) fn no_workbook() -> Error {
    Error::new(
        "it is a zip archive that is no workbook, or a workbook that is cut short or damaged",
    )
    .hint("unpack an archive, and load what is inside; copy or save a workbook again.")
}
