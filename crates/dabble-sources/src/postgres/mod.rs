//! Postgres dumps, read with no server.
//!
//! Every form becomes a plain script. One pass over it builds a catalog that says where each table's rows
//! lie, in COPY's text format; the tables are then decoded from there.

mod alter;
mod archive;
mod array;
mod catalog;
mod copy;
mod create;
mod dates;
mod expression;
mod extensions;
#[cfg(feature = "postgres")]
mod failure;
mod insert;
mod interpreter;
#[cfg(feature = "postgres")]
mod live;
#[cfg(feature = "postgres")]
mod restore;
mod rows;
mod script;
mod tables;
pub(crate) mod tokens;
mod types;
mod views;

use std::path::{Path, PathBuf};

use dabble_core::{At, Error, NextStep, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{Identity, Job, Loader, Reader};
#[cfg(feature = "postgres")]
pub(super) use live::SERVER;

use self::interpreter::Interpreter;
use self::tokens::Tokens;
use crate::kind::{FileKind, Opened};
use crate::sql::{self, ScriptFile, lowercase_head, running_order};
use crate::{Options, tree};

pub(super) const CUSTOM_ARCHIVE: FileKind = FileKind {
    plural: "Postgres dumps",
    matches_header: |head| head.starts_with(b"PGDMP\x01"),
    open: |path, options| Dump::file(path, Form::Custom, options),
};

pub(super) const TAR_ARCHIVE: FileKind = FileKind {
    plural: "Postgres dumps",
    matches_header: |head| head.starts_with(b"toc.dat\0") && head.get(257..262) == Some(b"ustar"),
    open: |path, options| Dump::file(path, Form::Tar, options),
};

pub(super) struct Dump {
    path: PathBuf,
    parts: Vec<(PathBuf, Form)>,
    /// Overrules the encoding that the script declares.
    encoding: Option<&'static encoding_rs::Encoding>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Form {
    Script,
    Custom,
    Tar,
    Directory,
}

/// Whether the text begins, after any comments, as a SQL script does and a table's header does not.
pub(super) fn looks_like_script(head: &str) -> bool {
    const OPENINGS: [&str; 14] = [
        "set", "create", "drop", "alter", "insert", "copy", "begin", "start", "select", "comment",
        "truncate", "update", "delete", "do",
    ];
    if script::terminal_lines(head) > 0 {
        return true;
    }
    let mut tokens = Tokens::new(head, false);
    let is_command = tokens.symbol("\\") && tokens.name().is_ok();
    let ends_statement = head.lines().any(|line| {
        line.split("--")
            .next()
            .is_some_and(|code| code.trim_end().ends_with(';'))
    });
    let opens = OPENINGS.iter().any(|word| tokens.word(word));
    let goes_on = !tokens.symbol(",")
        && (!tokens.symbol(";")
            || tokens.at_end()
            || OPENINGS.iter().any(|word| tokens.word(word)));
    let is_clear = ["create table", "insert into", "-- postgresql database"]
        .iter()
        .any(|sign| head.to_ascii_lowercase().contains(sign));
    let is_all_comment =
        head.trim_start().starts_with(['-', '/']) && Tokens::new(head, false).at_end();
    (is_command || is_all_comment || (opens && goes_on)) && (ends_statement || is_clear)
}

impl Dump {
    pub fn file(path: &Path, form: Form, options: &Options) -> Opened {
        Ok(Box::new(Self::new(
            path,
            vec![(path.to_owned(), form)],
            options,
        )?))
    }

    pub fn new(path: &Path, mut parts: Vec<(PathBuf, Form)>, options: &Options) -> Result<Self> {
        options.accept_only(&["dialect", "encoding"], "a Postgres dump")?;
        if parts.len() > 1 {
            parts.sort_by_cached_key(|(file, _)| running_order(file));
        }
        Ok(Self {
            path: path.to_owned(),
            parts,
            encoding: options.encoding()?,
        })
    }

    fn script(&self, path: &Path, form: Form, job: &Job<'_>) -> Result<ScriptFile> {
        if matches!(form, Form::Script) {
            return ScriptFile::open(path, self.encoding, job);
        }
        Ok(ScriptFile {
            file: archive::to_script(path, form, job)?,
            shown: path.to_owned(),
            is_original: false,
            is_utf8: false,
        })
    }
}

impl Reader for Dump {
    fn identity(&self) -> Identity {
        Identity::of("postgres dump")
            .with_each("encoding", self.encoding.map(encoding_rs::Encoding::name))
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Attached
    }

    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        let members = |(path, form): &(PathBuf, Form)| match form {
            Form::Directory => tree::disk::walk(path).unwrap_or_default(),
            _ => vec![path.clone()],
        };
        self.parts.iter().flat_map(members).collect()
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let job = loader.job();
        let scripts = self
            .parts
            .iter()
            .map(|(path, form)| self.script(path, *form, job).reading(path));
        let scripts = scripts.collect::<Result<Vec<_>>>()?;
        if job.options.restore {
            #[cfg(feature = "postgres")]
            return restore::run(&scripts, loader);
            #[cfg(not(feature = "postgres"))]
            return Err(Error::new(
                "this build of dabble has no Postgres driver, which a restore needs",
            ));
        }
        self.interpret(scripts, loader)
            .map_err(|error| self.or_of_mysql(error))
    }
}

impl Dump {
    fn interpret(&self, scripts: Vec<ScriptFile>, loader: &mut Loader<'_>) -> Result<()> {
        let mut interpreter = Interpreter::new(loader.job())?;
        for script in scripts {
            let shown = script.shown.clone();
            interpreter.run(script).reading(&shown)?;
        }
        let (catalog, spool) = interpreter.finish()?;
        // The dump of an empty database says what it is.
        if catalog.tables.is_empty() && self.is_written_script() {
            return Err(sql::creates_no_table());
        }
        tables::load((catalog, spool), loader)
    }

    /// One script, which does not say that it is a dump.
    fn is_written_script(&self) -> bool {
        matches!(self.parts[..], [(_, Form::Script)])
            && self.path.is_file()
            && !lowercase_head(&self.path).contains("postgresql database")
    }

    /// Such a script may be MySQL's, and show it only in its strings.
    fn or_of_mysql(&self, mut error: Error) -> Error {
        if let Some(hint) = error.hint.as_mut().filter(|_| self.is_written_script()) {
            hint.insert_str(
                0,
                "if it is a script for MySQL, add `?dialect=mysql` to the path. Otherwise, ",
            );
        }
        error
    }
}

/// The error for a statement whose effect on the data only Postgres can work out.
fn needs_postgres(what: impl std::fmt::Display) -> Error {
    Error::new(format!("dabble cannot evaluate {what} without Postgres")).hint(
        "have the dump restored in a throwaway Postgres server, whose programs must be on PATH.").next_step(NextStep::Restore)
}
