//! SQLite's dumps. SQLite itself runs one into a temporary database, and may open no other file while it does.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use dabble_core::text::{shorten, thousands};
use dabble_core::{Error, Result, stop_if_cancelled};
use dabble_store::load::{Identity, Job, Loader, Reader};
use dabble_store::{DatasetKind, limits};
use encoding_rs::Encoding;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, ErrorCode};

use super::{failure, read_tables};
use crate::kind::FileKind;
use crate::{encoding, unpack};

/// A dump's database is about as large as the dump. One that computes its rows is stopped at this multiple.
const MAX_GROWTH: u64 = 20;
const MIN_ROOM_BYTES: u64 = 256 << 20;
const PAGE_BYTES: u64 = 4096;
/// SQLite's instructions between two looks at Ctrl-C.
const STEPS_BETWEEN_CHECKS: i32 = 100_000;

pub(crate) const SCRIPT: FileKind = FileKind {
    plural: super::FILE.plural,
    matches_header: is_sqlite_script,
    open: |path, options| {
        options.accept_only(&["encoding"], "a SQLite dump")?;
        Ok(Box::new(Script {
            path: path.to_owned(),
            encoding: options.encoding()?,
        }))
    },
};

/// `.dump` and D1 start with a PRAGMA. Python's `iterdump` and DB Browser start as a Postgres script could, and are told
/// by how they write the rest.
fn is_sqlite_script(head: &[u8]) -> bool {
    const SIGNS: [&str; 3] = ["\"\tINTEGER", "AUTOINCREMENT", "sqlite_sequence"];
    const POSTGRES_SIGNS: [&str; 11] = [
        "serial",
        "[]",
        "jsonb",
        "bytea",
        "timestamptz",
        "::",
        "public.",
        ",true",
        ",false",
        ",'t'",
        ",'f'",
    ];
    let text = encoding::decode_head(head);
    let mut lines = text.lines().map(str::trim);
    let first = lines
        .find(|line| !line.is_empty() && !line.starts_with("--"))
        .unwrap_or_default();
    if first != "BEGIN TRANSACTION;" {
        return first.starts_with("PRAGMA ") && first.ends_with(';');
    }
    let lowercase = text.to_lowercase();
    let looks_like_postgres = POSTGRES_SIGNS.iter().any(|sign| has_sign(&lowercase, sign));
    SIGNS.iter().any(|sign| text.contains(sign))
        || (text.contains("\" VALUES(") && !looks_like_postgres)
}

/// Whether the text has `sign`, and not as the start of a longer word such as `serial_number`.
fn has_sign(text: &str, sign: &str) -> bool {
    let is_word = sign.ends_with(char::is_alphabetic);
    let goes_on =
        |at: usize| text[at + sign.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_');
    text.match_indices(sign)
        .any(|(at, _)| !(is_word && goes_on(at)))
}

struct Script {
    path: PathBuf,
    encoding: Option<&'static Encoding>,
}

impl Reader for Script {
    fn identity(&self) -> Identity {
        Identity::of("sqlite dump").with_each("encoding", self.encoding.map(Encoding::name))
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Attached
    }

    fn path(&self) -> &Path {
        &self.path
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let job = loader.job();
        let mut notes = Vec::new();
        let script = encoding::utf8(
            &self.path,
            unpack::Piece::Value,
            self.encoding,
            job,
            &mut notes,
        )?;
        notes.into_iter().for_each(|note| loader.note(note));
        let database = job.temp_path();
        run(
            &script,
            &confined(&database, script.metadata()?.len(), job).map_err(failure)?,
            job,
        )?;
        // Opened again, since a dump adds its virtual tables by writing to the schema.
        read_tables(super::open(&database, job)?, loader)
    }
}

/// A new database on which a script can touch nothing else.
fn confined(file: &Path, script_bytes: u64, job: &Job<'_>) -> rusqlite::Result<Connection> {
    let mut db = Connection::open(file)?;
    let pages = (script_bytes * MAX_GROWTH).max(MIN_ROOM_BYTES) / PAGE_BYTES;
    db.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES}; PRAGMA max_page_count = {pages}; PRAGMA journal_mode = MEMORY; \
         PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF"
    ))?;
    db.authorizer(Some(|context: AuthContext<'_>| match context.action {
        // VACUUM INTO attaches its file too.
        AuthAction::Attach { .. } => Authorization::Deny,
        AuthAction::Pragma { pragma_name, .. }
            if !pragma_name.eq_ignore_ascii_case("writable_schema") =>
        {
            Authorization::Ignore
        }
        _ => Authorization::Allow,
    }))?;
    let cancel = job.cancel().clone();
    db.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || cancel.is_cancelled()))?;
    Ok(db)
}

fn run(script: &Path, db: &Connection, job: &Job<'_>) -> Result<()> {
    let mut input = BufReader::new(File::open(script)?);
    let mut statement = String::new();
    let mut open = Open::Nothing;
    let mut line = 1;
    let mut piece = Vec::new();
    loop {
        piece.clear();
        (&mut input)
            .take(limits::VALUE_BYTES as u64)
            .read_until(b';', &mut piece)?;
        if piece.is_empty() {
            break;
        }
        open = open.after(&piece);
        statement += &String::from_utf8_lossy(&piece);
        if statement.len() >= limits::VALUE_BYTES {
            return Err(limits::too_large(&format!(
                "the statement at line {}",
                thousands(line)
            )));
        }
        if open != Open::Nothing || !piece.ends_with(b";") {
            continue;
        }
        let code = statement.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let lines_in = |text: &str| text.matches('\n').count() as u64;
        let first_line = line + lines_in(&statement) - lines_in(code);
        if execute(code, db, job)
            .map_err(|error| error.at(format!("line {}", thousands(first_line))))?
        {
            line += lines_in(&statement);
            job.report("", 0, statement.len() as u64)?;
            statement.clear();
        }
    }
    // What follows the last semicolon may be a comment, but no statement.
    let is_comment = |line: &str| line.trim().is_empty() || line.trim().starts_with("--");
    if !db.is_autocommit() || !statement.lines().all(is_comment) {
        return Err(Error::new(format!(
            "it ends after line {}, before its last statement or its COMMIT",
            thousands(line)
        ))
        .hint("the dump was cut short; copy or dump it again."));
    }
    Ok(())
}

/// Returns false for a statement that goes on after this semicolon, as a trigger does.
fn execute(statement: &str, db: &Connection, job: &Job<'_>) -> Result<bool> {
    if statement == "ROLLBACK;" {
        return Err(
            Error::new("it ends in ROLLBACK, as a dump of a damaged database does")
                .hint("dump it again, with `.recover` in place of `.dump`."),
        );
    }
    let Err(error) = db.execute_batch(statement) else {
        return Ok(true);
    };
    stop_if_cancelled(job.cancel())?;
    let said = error.to_string();
    if said.starts_with("incomplete input") {
        return Ok(false);
    }
    // The rest of the message repeats the statement.
    let cause = shorten(said.split(" in ").next().unwrap_or_default(), 200);
    let hint = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => {
            "its database must stay in proportion to its size. Load the database file instead."
        }
        Some(ErrorCode::AuthorizationForStatementDenied) => "a dump may open no other file.",
        _ => "load the database file instead, or dump it again with the sqlite3 shell's `.dump`.",
    };
    Err(Error::new(format!("SQLite cannot run this statement: {cause}")).hint(hint))
}

/// What the text so far leaves open. A semicolon inside any of these ends no statement.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Nothing,
    /// A string, a quoted name or a line comment, with the byte that closes it.
    Until(u8),
    BlockComment,
}

impl Open {
    fn after(mut self, mut text: &[u8]) -> Self {
        while !text.is_empty() {
            let (next, length) = match (self, text) {
                (Self::Nothing, [quote @ (b'\'' | b'"' | b'`'), ..]) => (Self::Until(*quote), 1),
                (Self::Nothing, [b'[', ..]) => (Self::Until(b']'), 1),
                (Self::Nothing, [b'-', b'-', ..]) => (Self::Until(b'\n'), 2),
                (Self::Nothing, [b'/', b'*', ..]) => (Self::BlockComment, 2),
                (Self::BlockComment, [b'*', b'/', ..]) => (Self::Nothing, 2),
                (Self::Until(close), [byte, ..]) if *byte == close => (Self::Nothing, 1),
                _ => (self, 1),
            };
            self = next;
            text = &text[length..];
        }
        self
    }
}
