//! A restore: runs scripts in a throwaway Postgres, and copies the result from there.
//!
//! The statements go over the wire as an ordinary user, not through psql, so a dump can run no program and
//! open no file.

mod server;

use std::io::Write;

use dabble_core::sql::ident;
use dabble_core::text::count;
use dabble_core::watchdog::supervise;
use dabble_core::{At, Error, Result};
use dabble_store::load::{Job, Loader};
use postgres::Client;

use self::server::Server;
use super::interpreter::Command;
use super::script::{Item, Script};
use super::tokens::Tokens;
use super::{copy, live};
use crate::postgres::failure::failure;
use crate::sql::ScriptFile;

/// Statements about the server and its users, which a private server has no use for.
const SKIPPED: &[&str] = &[
    "grant",
    "revoke",
    "create role",
    "create user",
    "create group",
    "alter role",
    "alter user",
    "drop role",
    "drop user",
    "alter default privileges",
    "set role",
    "set session authorization",
    "create database",
    "alter database",
    "drop database",
    "create tablespace",
    "set default_tablespace",
    "set client_encoding",
    "set names",
    "comment on extension",
    "comment on database",
    "comment on schema",
    "create subscription",
    "create publication",
    "set default_with_oids",
];

/// Statements whose failure would leave rows missing or wrong.
const ESSENTIAL: &[&str] = &[
    "insert",
    "update",
    "delete",
    "merge",
    "truncate",
    "with",
    "do",
    "call",
    "select",
    "execute",
    "commit",
    "end",
    "create table",
    "create unlogged table",
    "alter table",
];

/// Loads what the scripts leave in Postgres.
pub(super) fn run(scripts: &[ScriptFile], loader: &mut Loader<'_>) -> Result<()> {
    let job = loader.job();
    let server = Server::start(job.cancel())?;
    let (restored, _) = supervise(
        job.cancel(),
        None,
        || server.halt(),
        || {
            let mut restore = Restore {
                server: &server,
                job,
                databases: Vec::new(),
                current: String::new(),
                failures: Vec::new(),
            };
            for script in scripts {
                restore.script(script).reading(&script.shown)?;
            }
            if let Some(first) = restore.failures.first() {
                let failures = count(restore.failures.len() as u64, "statement");
                loader.note(format!(
                    "Postgres refused {failures} that bring no rows; the first at {first}"
                ));
            }
            let databases = restore.databases.iter().enumerate();
            let databases =
                databases.map(|(index, name)| (name.as_str(), server.config(&database(index))));
            live::copy_databases(&databases.collect::<Vec<_>>(), loader)
        },
    );
    restored.map_err(|error| {
        if job.cancel().is_cancelled() {
            Error::cancelled()
        } else {
            error
        }
    })
}

fn database(index: usize) -> String {
    format!("restored_{index}")
}

struct Restore<'a> {
    server: &'a Server,
    job: &'a Job<'a>,
    /// The databases that the scripts have connected to, by their own names.
    databases: Vec<String>,
    current: String,
    failures: Vec<String>,
}

impl Restore<'_> {
    fn script(&mut self, file: &ScriptFile) -> Result<()> {
        let mut script = Script::open(file)?;
        let mut client = self.connect()?;
        while let Some((item, line)) = script.next()? {
            self.job.report("restoring", 0, 0)?;
            let placed = |error: Error| error.at(file.place(line));
            let statement = match &item {
                Item::Statement(text) => text.clone(),
                Item::Command(text) => match Command::parse(text).map_err(placed)? {
                    Command::Copy(rest) => format!("COPY {rest}"),
                    Command::Connect(name) => {
                        self.current = name;
                        client = self.connect()?;
                        continue;
                    }
                    Command::Encoding(name) => script.set_encoding(name).map(|()| String::new())?,
                    Command::Quit => break,
                    Command::Shell | Command::Harmless => continue,
                },
            };
            let mut tokens = Tokens::new(&statement, script.backslashes);
            if tokens.word("copy") {
                copy_rows(&statement, &mut tokens, &mut script, &mut client).map_err(placed)?;
            } else if !is_skipped(tokens.clone())
                && let Err(error) = client.batch_execute(&statement)
            {
                let is_lost = client.is_closed();
                let error = placed(failure(error));
                if is_lost
                    || (tokens.clone().any_word(ESSENTIAL).is_some()
                        && !drops_something(tokens.clone()))
                {
                    return Err(error
                        .hint("correct the statement, or install the extension that it needs."));
                } else if !drops_something(tokens) {
                    self.failures.push(error.message);
                }
            }
        }
        Ok(())
    }

    fn connect(&mut self) -> Result<Client> {
        let known = self.databases.iter().position(|name| *name == self.current);
        let name = database(known.unwrap_or(self.databases.len()));
        if known.is_none() {
            self.server.create_database(&ident(&name))?;
            self.databases.push(self.current.clone());
        }
        self.server.connect(&name)
    }
}

fn copy_rows(
    statement: &str,
    tokens: &mut Tokens<'_>,
    script: &mut Script,
    client: &mut Client,
) -> Result<()> {
    if !has_words(tokens.clone(), "from stdin") {
        return copy::parse(tokens).map(drop);
    }
    let table = tokens.qualified()?.name;
    let mut rows = client.copy_in(statement).map_err(failure)?;
    while let Some(row) = script.row(&table)? {
        if rows.write_all(row.as_bytes()).is_err() {
            break;
        }
    }
    rows.finish().map_err(failure)?;
    Ok(())
}

fn is_skipped(mut tokens: Tokens<'_>) -> bool {
    tokens.any_word(SKIPPED).is_some()
        || (tokens.word("alter")
            && (has_words(tokens.clone(), "owner to") || has_words(tokens, "trigger all")))
}

/// `pg_dump --clean` drops what an empty database does not have.
fn drops_something(tokens: Tokens<'_>) -> bool {
    tokens.is_word("drop")
        || has_words(tokens.clone(), "drop constraint")
        || has_words(tokens, "drop default")
}

fn has_words(mut tokens: Tokens<'_>, words: &str) -> bool {
    while !tokens.words(words) {
        if tokens.skip().is_err() {
            return false;
        }
    }
    true
}
