//! `mongodump --archive`: a list of collections, then their documents in interleaved runs.

use std::fs::OpenOptions;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use bson::RawDocument;
use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use dabble_store::load::Job;

use super::Collection;
use super::documents::{Documents, damaged, in_document};
use crate::unpack;

pub(crate) const MAGIC: [u8; 4] = [0x6d, 0xe2, 0x99, 0x81];
const TERMINATOR: u32 = u32::MAX;

/// Writes each collection's documents to a file of its own.
pub(super) fn split(path: &Path, job: &Job<'_>) -> Result<Vec<Collection>> {
    let mut stream = Documents::new(unpack::open(path)?);
    stream.peek_word()?;
    stream.skip(MAGIC.len());
    stream.next()?;

    // Beside each collection: whether its last run has been seen.
    let mut listed: Vec<(Collection, bool)> = Vec::new();
    while let Some(entry) = next_in_run(&mut stream)? {
        let (database, mut name) = namespace(entry)?;
        let kind = entry.get_str("type").unwrap_or_default();
        if kind == "timeseries" {
            name.insert_str(0, "system.buckets.");
        }
        let is_view = kind == "view"
            || entry
                .get_str("metadata")
                .is_ok_and(|json| json.contains("\"viewOn\""));
        let file = if is_view && kind != "timeseries" {
            None
        } else {
            Some(job.temp_file()?.0)
        };
        listed.push((
            Collection {
                database,
                name,
                file,
            },
            is_view,
        ));
    }

    loop {
        let start = stream.offset();
        let Some(header) = stream.next()? else { break };
        let (database, name) = namespace(header).map_err(|error| in_document(error, start))?;
        let known = listed
            .iter()
            .position(|(known, _)| known.database == database && known.name == name);
        let index = known.unwrap_or(listed.len());
        if known.is_none() {
            listed.push((
                Collection {
                    database,
                    name,
                    file: Some(job.temp_file()?.0),
                },
                false,
            ));
        }
        let (collection, ended) = &mut listed[index];
        *ended = header.get_bool("EOF").unwrap_or(false);
        let file = collection
            .file
            .as_ref()
            .map(|file| OpenOptions::new().append(true).open(file))
            .transpose()?;
        let mut out = file.map(BufWriter::new);
        while let Some(document) = next_in_run(&mut stream)? {
            out.as_mut()
                .map(|out| out.write_all(document.as_bytes()))
                .transpose()?;
        }
        out.as_mut().map(Write::flush).transpose()?;
        job.report(&collection.name, 0, stream.offset() - start)?;
    }

    if let Some((collection, _)) = listed.iter().find(|(_, ended)| !ended) {
        let end = thousands(stream.offset());
        return Err(Error::new(format!(
            "it ends at byte {end}, before the last documents of {}",
            collection.name
        ))
        .hint("the dump was cut short; copy or dump it again."));
    }
    Ok(listed
        .into_iter()
        .map(|(collection, _)| collection)
        .collect())
}

/// The next document, or `None` at the mark that ends a run.
fn next_in_run<R: Read>(stream: &mut Documents<R>) -> Result<Option<&RawDocument>> {
    match stream.peek_word()? {
        None => Err(stream.cut_short()),
        Some(TERMINATOR) => {
            stream.skip(4);
            Ok(None)
        }
        Some(_) => stream.next(),
    }
}

fn namespace(header: &RawDocument) -> Result<(String, String)> {
    Ok((
        header.get_str("db").map_err(damaged)?.to_owned(),
        header.get_str("collection").map_err(damaged)?.to_owned(),
    ))
}
