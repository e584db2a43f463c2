//! Follows a script statement by statement. Nothing in it is ever executed.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use dabble_core::Result;
use dabble_core::text::shorten;
use dabble_store::load::{Job, PIECE_BYTES};
use encoding_rs::{Encoding, UTF_8};

use super::catalog::{Catalog, SYSTEM_DATABASES, Segment, Table};
use super::insert::{self, Insert};
use super::lexer::{Tokens, code_opening};
use super::script::{Script, Statement};
use super::settings::{self, Variables};
use super::{alter, create, needs_mysql};
use crate::sql::ScriptFile;

/// Statements that change no row and nothing that dabble keeps.
const HARMLESS: &str = "analyze change check checksum deallocate desc describe do explain flush grant install optimize \
                        release repair reset revoke savepoint select show stop";
/// Between two statements whose rows make one segment: a semicolon and a line's end.
const GAP_BYTES: u64 = 3;

/// The run of one script.
struct Session<'a> {
    catalog: &'a mut Catalog,
    file: Arc<ScriptFile>,
    variables: Variables,
    /// The INSERTs since the last other statement, with their tables, by what stands before their rows.
    inserts: HashMap<Vec<u8>, (usize, Arc<Insert>)>,
    /// What the script has started and will want to end, if it is whole.
    has_locks: bool,
    is_in_transaction: bool,
    /// Whether a ROLLBACK would have anything to undo.
    has_changes: bool,
}

/// `encoding` overrules what the script declares.
pub(super) fn run(
    file: ScriptFile,
    encoding: Option<&'static Encoding>,
    catalog: &mut Catalog,
    job: &Job<'_>,
) -> Result<()> {
    let mut script = Script::new(File::open(&file.file)?);
    let label = file.label();
    let mut session = Session {
        catalog,
        variables: Variables::new(file.is_utf8.then_some(UTF_8).or(encoding)),
        file: Arc::new(file),
        inserts: HashMap::new(),
        has_locks: false,
        is_in_transaction: false,
        has_changes: false,
    };
    let mut statement = Statement::default();
    let mut reported = 0;
    while script.next(session.variables.settings.quoting, &mut statement)? {
        if let Some(database) = script.database.take() {
            session.catalog.database = database;
        }
        session
            .follow(&statement)
            .map_err(|error| error.at(session.file.place(statement.line)))?;
        if script.lines.offset - reported > PIECE_BYTES as u64 {
            job.report(&label, 0, script.lines.offset - reported)?;
            reported = script.lines.offset;
        }
    }
    session.catalog.is_from_dump |= script.has_header;
    if session.is_in_transaction {
        return Err(script
            .lines
            .cut_short("before the COMMIT of its transaction"));
    } else if session.has_locks && !script.has_header {
        let text = format!("{label} ends before its UNLOCK TABLES, so it may have been cut short");
        session.catalog.warnings.push(text);
    }
    Ok(())
}

impl Session<'_> {
    fn follow(&mut self, statement: &Statement) -> Result<()> {
        let settings = self.variables.settings.clone();
        let is_system = SYSTEM_DATABASES.contains(&&*self.catalog.database);
        if !is_system && let Some(opening) = insert::opening(&statement.bytes, &settings)? {
            return self.insert(opening, statement);
        }
        self.inserts.clear();
        let decoded = settings::decode(&statement.bytes, settings.charset);
        // Comments and routines may be in any encoding.
        let text = decoded
            .clone()
            .unwrap_or_else(|_| String::from_utf8_lossy(&statement.bytes));
        let tokens = &mut Tokens::with(&text, settings.quoting);
        if tokens.at_end() {
            return Ok(());
        }
        let verb = tokens
            .name()
            .map_err(|_| tokens.unexpected("a statement"))?
            .to_ascii_lowercase();
        if tokens.is_word("table") {
            decoded?;
        }
        match verb.as_str() {
            "use" => self.catalog.database = tokens.name()?,
            "set" => self.variables.set(tokens)?,
            _ if is_system => self.catalog.note(format!(
                "the server's own database {} is left out",
                self.catalog.database
            )),
            "create" => create::create(self.catalog, tokens, settings.quoting)?,
            "alter" => alter::alter(self.catalog, tokens, settings.quoting)?,
            "rename" => alter::rename_tables(self.catalog, tokens)?,
            "drop" => alter::drop(self.catalog, tokens)?
                .iter()
                .for_each(|table| self.note_loss(table)),
            "truncate" | "delete" | "update" => self.change_rows(&verb, tokens)?,
            "lock" | "unlock" => self.has_locks = verb == "lock",
            "start" if !tokens.word("transaction") => {}
            "start" | "begin" | "commit" => {
                self.is_in_transaction = verb != "commit";
                self.has_changes = false;
            }
            "rollback" if self.has_changes => return Err(needs_mysql("a ROLLBACK")),
            "rollback" => self.is_in_transaction = false,
            // This is how a dump asks its server what it supports.
            "prepare" | "execute" if code_opening(&statement.bytes).is_some() => {}
            _ if HARMLESS.split(' ').any(|harmless| harmless == verb) => {}
            _ => {
                return Err(needs_mysql(format_args!(
                    "a statement that starts with {}",
                    shorten(&verb.to_uppercase(), 40)
                )));
            }
        }
        Ok(())
    }

    /// The columns of `INSERT ... SET` are not in its opening, so that is read each time.
    fn insert(&mut self, opening: &[u8], statement: &Statement) -> Result<()> {
        if !self.inserts.contains_key(opening) || self.inserts[opening].1.assigns {
            let (table, insert) = Insert::parse(
                &statement.bytes,
                opening.len(),
                &self.file,
                &self.variables.settings,
                self.catalog,
            )?;
            self.inserts
                .insert(opening.to_owned(), (table, Arc::new(insert)));
        }
        let (table, insert) = &self.inserts[opening];
        let table = &mut self.catalog.tables[*table];
        let range = statement.offset..statement.offset + statement.bytes.len() as u64;
        let continues = |last: &&mut Segment| {
            Arc::ptr_eq(&last.insert, insert)
                && statement.follows_semicolon
                && range.start - last.range.end <= GAP_BYTES
                && range.end - last.range.start <= PIECE_BYTES as u64
        };
        match table.segments.last_mut().filter(continues) {
            Some(last) => last.range.end = range.end,
            None => table.segments.push(Segment {
                insert: insert.clone(),
                range,
                line: statement.line,
            }),
        }
        table
            .triggers
            .iter_mut()
            .for_each(|trigger| trigger.has_fired = true);
        self.has_changes = true;
        if statement.is_unfinished {
            let text = format!(
                "the last INSERT of {} has no semicolon; check that it was not cut short",
                self.file.label()
            );
            self.catalog.note(text);
        }
        Ok(())
    }

    /// TRUNCATE, and a DELETE of everything, can be followed. So can any change to no rows.
    fn change_rows(&mut self, verb: &str, tokens: &mut Tokens<'_>) -> Result<()> {
        tokens.any_word(&["from", "table"]);
        let Some(index) = self.catalog.find(&tokens.qualified()?) else {
            return if tokens.at_end() {
                Ok(())
            } else {
                Err(needs_mysql(format_args!("this {}", verb.to_uppercase())))
            };
        };
        let is_alone = tokens.at_end() || tokens.is_word("where") || tokens.is_word("set");
        let table = &self.catalog.tables[index];
        if table.segments.is_empty() && is_alone {
            return Ok(());
        }
        // A DELETE may cascade, and does not take the ids back.
        let refers = |other: &Table| {
            !other.segments.is_empty()
                && other
                    .foreign_keys
                    .iter()
                    .any(|key| key.table.name == table.name)
        };
        let has_ids = table.columns.iter().any(|column| column.is_auto_increment);
        if !tokens.at_end()
            || (verb == "delete" && (has_ids || self.catalog.tables.iter().any(refers)))
        {
            return Err(needs_mysql(format_args!("this {}", verb.to_uppercase())));
        }
        self.note_loss(&table.clone());
        self.catalog.tables[index].segments.clear();
        self.catalog.tables[index].next_id = 1;
        self.has_changes = true;
        Ok(())
    }

    /// Two dumps in one folder may well have a table in common.
    fn note_loss(&mut self, table: &Table) {
        let of_other = table
            .segments
            .iter()
            .find(|segment| !Arc::ptr_eq(&segment.insert.script, &self.file));
        if let Some(segment) = of_other {
            let other = segment.insert.script.label();
            let own = self.file.label();
            self.catalog.warnings.push(format!(
                "{own} removes the rows that {other} gives {}",
                table.name
            ));
        }
    }
}
