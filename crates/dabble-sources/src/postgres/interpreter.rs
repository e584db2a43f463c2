//! Follows a script statement by statement. Nothing in it is ever executed.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use dabble_core::text::shorten;
use dabble_core::{Error, Result};
use dabble_store::load::Job;

use super::catalog::Catalog;
use super::expression::Evaluator;
use super::script::{Item, Script};
use super::tokens::{Token, Tokens};
use super::{dates, needs_postgres};
use crate::sql::ScriptFile;

/// Statements that change no row and nothing that dabble keeps.
const HARMLESS: &[&str] = &[
    "grant",
    "revoke",
    "analyze",
    "analyse",
    "vacuum",
    "reindex",
    "cluster",
    "checkpoint",
    "lock",
    "security",
    "show",
    "reassign",
    "refresh",
    "savepoint",
    "release",
    "discard",
    "listen",
    "unlisten",
    "notify",
    "load",
    "deallocate",
    "prepare",
];

pub(super) struct Interpreter<'j> {
    job: &'j Job<'j>,
    catalog: Catalog,
    spool: Spool,
}

/// Holds the rows that had to be evaluated, in COPY's text format.
pub(super) struct Spool {
    path: PathBuf,
    file: BufWriter<File>,
    length: u64,
}

/// The run of one script.
pub(super) struct Session<'i, 'j> {
    job: &'j Job<'j>,
    pub catalog: &'i mut Catalog,
    pub spool: &'i mut Spool,
    pub script: Arc<ScriptFile>,
    pub style: dates::Style,
    now: jiff::Timestamp,
    /// The line that an error belongs to.
    pub line: u64,
    /// The statement has read further lines, and its errors name their own.
    pub reads_on: bool,
    /// Whether a ROLLBACK would have anything to undo.
    pub has_changes: bool,
    has_quit: bool,
}

impl<'j> Interpreter<'j> {
    pub fn new(job: &'j Job<'j>) -> Result<Self> {
        let (path, file) = job.temp_file()?;
        Ok(Self {
            job,
            catalog: Catalog::default(),
            spool: Spool {
                path,
                file,
                length: 0,
            },
        })
    }

    pub fn run(&mut self, file: ScriptFile) -> Result<()> {
        let mut script = Script::open(&file)?;
        if let skipped @ 1.. = script.skip_terminal_output()? {
            let lines = dabble_core::text::count(skipped, "line");
            self.catalog
                .note(format!("skipped {lines} above the dump's opening comment"));
        }
        self.catalog.search_path = Catalog::default().search_path;
        let mut session = Session {
            job: self.job,
            catalog: &mut self.catalog,
            spool: &mut self.spool,
            script: Arc::new(file),
            style: dates::Style::default(),
            now: jiff::Timestamp::now(),
            line: 0,
            reads_on: false,
            has_changes: false,
            has_quit: false,
        };
        session.run(&mut script)
    }

    /// Returns what the scripts created, and the spool file.
    pub fn finish(mut self) -> Result<(Catalog, PathBuf)> {
        self.spool.file.flush()?;
        super::extensions::join_hypertables(&mut self.catalog)?;
        Ok((self.catalog, self.spool.path))
    }
}

impl Spool {
    pub fn append(&mut self, rows: &[u8]) -> Result<Range<u64>> {
        self.file.write_all(rows)?;
        self.length += rows.len() as u64;
        Ok(self.length - rows.len() as u64..self.length)
    }
}

impl Session<'_, '_> {
    fn run(&mut self, script: &mut Script) -> Result<()> {
        let label = self.script.label();
        let mut reported = 0;
        while !self.has_quit
            && let Some((item, line)) = script.next()?
        {
            (self.line, self.reads_on) = (line, false);
            let followed = match &item {
                Item::Statement(text) => {
                    self.statement(&mut Tokens::new(text, script.backslashes), script)
                }
                Item::Command(text) => self.command(text, script),
            };
            followed.map_err(|error| {
                if self.reads_on {
                    error
                } else {
                    error.at(self.script.place(self.line))
                }
            })?;
            if script.lines.offset - reported > 1 << 20 {
                self.job.report(&label, 0, script.lines.offset - reported)?;
                reported = script.lines.offset;
            }
        }
        self.flush_all()
    }

    pub fn evaluator(&mut self) -> Evaluator<'_> {
        Evaluator {
            catalog: self.catalog,
            style: &self.style,
            now: self.now,
        }
    }

    fn statement(&mut self, tokens: &mut Tokens<'_>, script: &mut Script) -> Result<()> {
        if tokens.at_end() {
            return Ok(());
        }
        let verb = tokens
            .name()
            .map_err(|_| tokens.unexpected("a statement"))?;
        match verb.as_str() {
            "insert" => self.insert(tokens, self.line),
            "copy" => self.copy(tokens, script),
            "create" => self.create(tokens),
            "alter" => self.alter(tokens),
            "drop" => self.drop(tokens),
            "comment" => self.comment(tokens),
            "truncate" | "delete" | "update" => self.change_rows(&verb, tokens),
            "select" => self.select(tokens),
            "set" | "reset" => self.set(tokens),
            "begin" | "start" | "commit" | "end" => {
                self.has_changes = false;
                Ok(())
            }
            "rollback" | "abort" if self.has_changes => Err(needs_postgres("a ROLLBACK")),
            "rollback" | "abort" => Ok(()),
            "do" => Err(needs_postgres("a DO block")),
            "pragma" | "use" | "go" | "unlock" => Err(Error::new(format!(
                "{} is not Postgres's SQL",
                verb.to_uppercase()
            ))
            .hint(
                "for MySQL, add `?dialect=mysql`; for SQLite, load the database file; for others, export CSV or Parquet.",
            )),
            _ if HARMLESS.contains(&verb.as_str()) => Ok(()),
            _ => {
                Err(needs_postgres(format_args!("a statement that starts with {}", shorten(&verb.to_uppercase(), 40))))
            }
        }
    }

    fn command(&mut self, text: &str, script: &mut Script) -> Result<()> {
        match Command::parse(text)? {
            Command::Connect(database) => {
                (self.catalog.database, self.catalog.search_path) =
                    (database, Catalog::default().search_path);
            }
            Command::Copy(statement) => self.copy(&mut Tokens::new(statement, false), script)?,
            Command::Encoding(name) => script.set_encoding(name)?,
            Command::Shell => self.catalog.note(format!(
                "the shell command at {} was not run",
                self.script.place(self.line)
            )),
            Command::Quit => self.has_quit = true,
            Command::Harmless => {}
        }
        Ok(())
    }

    /// TRUNCATE, and a DELETE of everything, can be followed. So can any change to no rows.
    fn change_rows(&mut self, verb: &str, tokens: &mut Tokens<'_>) -> Result<()> {
        let refusal = || needs_postgres(format_args!("this {}", verb.to_uppercase()));
        tokens.any_word(&["from", "table"]);
        let only = tokens.word("only");
        let mut names = vec![tokens.qualified()?];
        while tokens.symbol(",") {
            names.push(tokens.qualified()?);
        }
        // Old versions of pg_dump switch triggers off this way.
        let is_system = names[0].name.starts_with("pg_") && self.catalog.table(&names[0]).is_none();
        if names[0].schema.as_deref() == Some("pg_catalog") || is_system {
            return Ok(());
        }
        let tables = names
            .iter()
            .map(|name| self.catalog.target(name))
            .collect::<Result<Vec<_>>>()?;
        let restarts =
            tokens.any_word(&["restart identity", "continue identity"]) == Some("restart identity");
        tokens.any_word(&["cascade", "restrict"]);
        if !tables.iter().any(|table| self.catalog.has_rows(*table)) {
            return Ok(());
        }
        let catalog = &*self.catalog;
        let is_referenced = (0..catalog.tables.len())
            .filter(|other| !tables.contains(other))
            .any(|other| {
                let mut parents = catalog.tables[other]
                    .foreign_keys
                    .iter()
                    .filter_map(|key| catalog.table(&key.table));
                catalog.tables[other].has_own_rows()
                    && parents.any(|parent| tables.contains(&parent))
            });
        if verb == "update" || !tokens.at_end() || is_referenced || restarts || only {
            return Err(refusal());
        }
        for table in tables {
            self.check_detachable(table)?;
            for member in self.catalog.family(table) {
                self.catalog.tables[member].segments.clear();
                self.catalog.tables[member].pending.clear();
            }
        }
        self.has_changes = true;
        Ok(())
    }

    /// A SELECT matters only through what it calls.
    fn select(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let expression = tokens.rest();
        let mut ahead = tokens.clone();
        match ahead.qualified().map(|function| function.name).as_deref() {
            Ok("set_config") if ahead.symbol("(") => {
                let name = ahead.string().unwrap_or_default();
                ahead.symbol(",");
                return self.configure(&name, &ahead.string().unwrap_or_default());
            }
            Ok("setval" | "nextval") => {
                if self.evaluator().evaluate(expression).is_err() {
                    // Only rows that draw from the sequence later are affected, and those will now be refused.
                    let named = |name: &str| {
                        expression.contains(name.trim_end_matches("_seq"))
                            || expression.contains("pg_get_serial")
                    };
                    self.catalog.sequences.retain(|key, _| !named(&key.name));
                }
                return Ok(());
            }
            Ok("addgeometrycolumn") if ahead.symbol("(") => {
                self.flush_all()?;
                return super::extensions::add_geometry_column(self.catalog, &mut ahead);
            }
            Ok("lo_create" | "lo_open" | "lowrite" | "lo_close" | "lo_unlink") => {
                self.catalog
                    .note("its large objects are left out; columns keep their ids");
                return Ok(());
            }
            _ => {}
        }
        while !tokens.at_end() {
            let Ok(name) = tokens.name() else {
                tokens.take();
                continue;
            };
            if name == "into" || (tokens.is_symbol("(") && self.catalog.functions.contains(&name)) {
                return Err(needs_postgres(format_args!(
                    "a SELECT with {name}, which may change data,"
                )));
            }
        }
        Ok(())
    }

    fn set(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        tokens.any_word(&["session", "local"]);
        let name = match tokens.any_word(&["time zone", "schema"]) {
            Some("schema") => "search_path".to_owned(),
            Some(_) => "timezone".to_owned(),
            None => tokens.name()?,
        };
        _ = tokens.word("to") || tokens.symbol("=");
        match tokens.clone().take() {
            Token::String(value) if !tokens.rest().trim_end().trim_matches('\'').contains('\'') => {
                self.configure(&name, &value)
            }
            _ => self.configure(&name, &tokens.rest().trim_end().replace('\'', "\"")),
        }
    }

    fn configure(&mut self, name: &str, value: &str) -> Result<()> {
        match name.to_ascii_lowercase().as_str() {
            "search_path" => {
                let mut tokens = Tokens::new(value, false);
                let schemas =
                    std::iter::from_fn(|| tokens.name().ok().inspect(|_| _ = tokens.symbol(",")));
                self.catalog.search_path = schemas
                    .filter(|schema| !["$user", "pg_catalog", "default"].contains(&&**schema))
                    .collect();
            }
            "timezone" => {
                self.flush_all()?;
                self.style.zone = dates::zone_named(if value.is_empty() {
                    "default"
                } else {
                    value.trim_matches('"')
                });
            }
            "datestyle" => {
                self.flush_all()?;
                self.style.day_first = ["dmy", "euro", "german"]
                    .iter()
                    .any(|word| value.to_ascii_lowercase().contains(word));
            }
            _ => {}
        }
        Ok(())
    }
}

/// What a psql command means to us.
pub(super) enum Command<'a> {
    Connect(String),
    /// What follows the word COPY.
    Copy(&'a str),
    Encoding(&'a str),
    Shell,
    Quit,
    Harmless,
}

impl<'a> Command<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let (name, argument) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        let argument = argument.trim().trim_end_matches(';');
        Ok(
            match name.trim_end_matches(';').to_ascii_lowercase().as_str() {
                "c" | "connect" => {
                    let target = argument
                        .trim_start_matches("-reuse-previous=on")
                        .trim()
                        .trim_matches('"');
                    let target = target
                        .strip_prefix("dbname=")
                        .unwrap_or(target.split(' ').next().unwrap_or(target));
                    if matches!(target, "" | "-") {
                        Self::Harmless
                    } else {
                        Self::Connect(target.trim_matches('\'').to_owned())
                    }
                }
                "copy" => Self::Copy(argument),
                "encoding" if !argument.is_empty() => Self::Encoding(argument.trim_matches('\'')),
                shell if shell.starts_with('!') => Self::Shell,
                "restrict" | "unrestrict" | "set" | "unset" | "echo" | "qecho" | "warn"
                | "timing" | "pset" | "x" | "a" | "t" | "encoding" | "conninfo" | "l" | "o" => {
                    Self::Harmless
                }
                "q" | "quit" => Self::Quit,
                describe if describe.starts_with('d') => Self::Harmless,
                "i" | "ir" | "include" | "include_relative" => {
                    return Err(Error::new(format!(
                        "it includes another file ({}), and psql commands are never run",
                        shorten(argument, 60)
                    ))
                    .hint(
                        "put the included files in a folder of their own, and load that folder.",
                    ));
                }
                "." => {
                    return Err(Error::new("`\\.` stands outside a COPY")
                        .hint("the dump is damaged; dump the database again."));
                }
                other => {
                    return Err(Error::new(format!(
                        "the psql command \\{} decides what runs, and is never run",
                        shorten(other, 20)
                    ))
                    .hint("run the script with psql, then load what pg_dump writes."));
                }
            },
        )
    }
}
