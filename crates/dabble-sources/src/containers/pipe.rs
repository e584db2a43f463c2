//! Standard input and other pipes, which can be read only once.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dabble_core::{At, Error, ErrorKind, Result};
use dabble_store::{DatasetKind, LoadOptions, Store};

use super::spool::{Spool, Spooled, Spooler};
use crate::Source;
use crate::kind::NamedReader;
use crate::tree::names;

/// What this process has read from each pipe.
#[derive(Debug, Clone, Default)]
pub(crate) struct Pipes(Arc<Mutex<BTreeMap<String, Spool>>>);

impl Pipes {
    /// Does nothing for a source that is no pipe, or that has been read.
    pub fn read(&self, source: &Source, store: &Store, options: &LoadOptions) -> Result<()> {
        let key = source.with_absolute_path().location;
        if !is_pipe(source) || self.spools().contains_key(&key) {
            return Ok(());
        }
        let spool = save(source, store, options).reading(&shown(source))?;
        self.spools().insert(key, spool);
        Ok(())
    }

    /// `None` for a source that is no pipe.
    pub fn reader(&self, source: &Source) -> Result<Option<NamedReader>> {
        let Some(spool) = self
            .spools()
            .get(&source.with_absolute_path().location)
            .cloned()
        else {
            return if is_pipe(source) {
                Err(Error::new(
                    "it is a pipe, which is read only by the command that it is given to",
                )
                .hint("pipe the data in again, or save it to a file."))
            } else {
                Ok(None)
            };
        };
        Ok(Some(NamedReader {
            name: names::stem(&spool.file),
            reader: Box::new(Spooled {
                spool,
                shown: shown(source),
                kind: DatasetKind::Upload,
                options: source.options.clone(),
                options_mark: '?',
                notes: Vec::new(),
            }),
        }))
    }

    fn spools(&self) -> MutexGuard<'_, BTreeMap<String, Spool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_pipe(source: &Source) -> bool {
    let kind = Path::new(&source.location)
        .metadata()
        .map(|file| file.file_type());
    source.is_stdin() || kind.is_ok_and(|kind| kind.is_fifo())
}

fn shown(source: &Source) -> PathBuf {
    if source.is_stdin() {
        "standard input"
    } else {
        &source.location
    }
    .into()
}

/// A shell's `<(...)` has only a number.
fn file_name(source: &Source) -> &str {
    match source.location.rsplit('/').next() {
        _ if source.is_stdin() => "stdin",
        Some(name) if name.parse::<u32>().is_err() => name,
        _ => "pipe",
    }
}

fn save(source: &Source, store: &Store, options: &LoadOptions) -> Result<Spool> {
    let stream: Box<dyn Read> = if !source.is_stdin() {
        Box::new(File::open(&source.location)?)
    } else if io::stdin().is_terminal() {
        return Err(Error::of(ErrorKind::Usage, "it is a terminal")
            .hint("pipe the data in, or name a file."));
    } else {
        Box::new(io::stdin())
    };
    let mut stream = BufReader::with_capacity(1 << 16, stream);
    let mut spooler = Spooler::new(store.work_dir()?, file_name(source), options)?;
    while let chunk @ [_, ..] = stream.fill_buf()? {
        spooler.write(chunk)?;
        let length = chunk.len();
        stream.consume(length);
    }
    Ok(spooler.finish())
}
