//! The tables of a web page, which many programs save as `.xls`. Each is read as a sheet.

mod page;
mod table;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use dabble_core::text::{count, some_of};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::load::{Job, Loader};
use encoding_rs::{Encoding, UTF_8};
use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, Tokenizer, TokenizerOpts};
use regex::bytes::Regex;

use self::page::Page;
use self::table::Copied;
use crate::files::grid::{self, Grid, Sheet};
use crate::files::part::{FileTable, Part};
use crate::{encoding, unpack};

const CHUNK_BYTES: u64 = 1 << 16;

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is-u)^(?:<\?.*?\?>\s*|<!--.*?-->\s*)*<(?:!doctype html|(?:html|head|meta|style|title|body|div|h\d|p|center|table)\b)")
        .expect("the pattern is tested")
});
static CHARSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)<meta[^>]*charset\s*=\s*["']?([\w-]+)"#).expect("the pattern is tested")
});

/// XML may call an element `table` too, but then has no `td` in it.
pub(crate) fn is_html(head: &str) -> bool {
    let head = head.trim_start();
    head.starts_with('<') && OPENING.is_match(head.as_bytes()) && {
        let head = head.to_ascii_lowercase();
        ["html", "<td", "<th"]
            .iter()
            .any(|sign| head.contains(sign))
    }
}

/// `notes` are for those on the whole file.
pub(in crate::files) fn open(
    file: &Path,
    part: &Part,
    loader: &mut Loader<'_>,
    notes: &mut Vec<String>,
) -> Result<Vec<FileTable<Grid>>> {
    let job = loader.job();
    let named = part.settings.encoding.or(declared_encoding(file)?);
    let text = encoding::utf8(file, unpack::Piece::Value, named, job, notes)?;
    let chosen = choose(tables_in(&text, job)?, part, loader)?;
    if chosen.iter().any(|table| table.is_abridged) {
        loader.warn(format!("{} has \"...\" in place of some rows or columns, as a notebook shows a large table. Export all of it.", part.label()));
    }
    let are_several = chosen.len() > 1;
    let mut tables = Vec::new();
    for copied in chosen {
        let mut part = part.clone();
        // A second row of names may well be years, which would pass for the only one.
        if copied.header.len() > 1 && part.settings.header.is_none() && part.settings.skip.is_none()
        {
            let settings = Arc::make_mut(&mut part.settings);
            settings.skip = Some(copied.header.start as u64);
            settings.header = Some(copied.header.len());
        }
        let sheet = Sheet {
            path: copied.path,
            width: copied.width,
            defined: Vec::new(),
        };
        let found = grid::of_sheet(sheet, &part, job)
            .map_err(|error| error.at(format!("in {:?}", copied.name)))?;
        for mut table in found {
            if are_several {
                let own = table.name.map(|own| format!(" {own}"));
                table.name = Some(format!("{}{}", copied.name, own.unwrap_or_default()));
            }
            table.notes.splice(..0, copied.notes.clone());
            tables.push(table);
        }
    }
    Ok(tables)
}

/// UTF-8 needs no declaring. Nor can UTF-16 be right, where the declaration could be read.
fn declared_encoding(file: &Path) -> Result<Option<&'static Encoding>> {
    let head = unpack::head(file, encoding::HEAD_BYTES)?;
    let label = CHARSET.captures(&head).and_then(|found| found.get(1));
    let declared = label.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    Ok(declared.filter(|encoding| encoding.output_encoding() != UTF_8))
}

fn tables_in(text: &Path, job: &Job<'_>) -> Result<Vec<Copied>> {
    let tokenizer = Tokenizer::new(Page::new(job), TokenizerOpts::default());
    let queue = BufferQueue::default();
    let mut file = BufReader::new(File::open(text)?);
    loop {
        // A chunk ends at a `>`, and so never inside a character.
        let mut chunk = Vec::new();
        file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        file.read_until(b'>', &mut chunk)?;
        if chunk.is_empty() {
            tokenizer.end();
            return tokenizer.sink.finish();
        }
        queue.push_back(String::from_utf8_lossy(&chunk).as_ref().into());
        while !matches!(tokenizer.feed(&queue), TokenizerResult::Done) {}
        job.report("", 0, chunk.len() as u64)?;
    }
}

/// The one that the option `sheet` names, or else all that are not just a part of the page's layout.
fn choose(mut tables: Vec<Copied>, part: &Part, loader: &mut Loader<'_>) -> Result<Vec<Copied>> {
    if tables.is_empty() {
        return Err(Error::new("it is an HTML page with no table").hint(
            "if a download gave a page, fetch the file itself. A table that a script draws is there once a browser saves the page.",
        ));
    }
    let names =
        |tables: &[Copied]| some_of(&Vec::from_iter(tables.iter().map(|table| &table.name)), 10);
    if let Some(wanted) = &part.settings.sheet {
        let hint = format!("its tables are {}.", names(&tables));
        tables.retain(|table| table.name.to_lowercase() == wanted.to_lowercase());
        if tables.is_empty() {
            return Err(
                Error::of(ErrorKind::Usage, format!("it has no table {wanted:?}")).hint(hint),
            );
        }
    } else if !tables.iter().all(Copied::is_layout) {
        let layout: Vec<_> = tables.extract_if(.., |table| table.is_layout()).collect();
        if !layout.is_empty() {
            loader.note(part.advice(&format!(
                "left out as the layout of {}: {}, {} (`?sheet=NAME` loads one)",
                part.label(),
                count(layout.len() as u64, "table"),
                names(&layout)
            )));
        }
    }
    Ok(tables)
}
