//! Generated columns and views, whose values a dump leaves out: DuckDB computes them where it can.

use std::collections::BTreeMap;

use dabble_core::sql::{ident, literal};
use dabble_core::text::{shorten, some_of};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::guard::check_select;
use dabble_store::load::{Declared, Loader, StagedTable, TablePath};
use dabble_store::{db, limits};

use super::catalog::{Key, Table, View};
use super::tokens::{Token, Tokens};
use super::types::{self, PgType};

#[derive(Default)]
pub(super) struct Derived {
    /// Each table's key, and its name in SQL.
    tables: Vec<(Key, String)>,
    generated: Vec<Generated>,
    views: Vec<(Key, TablePath, View, Declared)>,
}

struct Generated {
    table: String,
    column: String,
    kind: PgType,
    expression: String,
}

impl Derived {
    pub fn add_table(&mut self, table: &Table, staged: &StagedTable) {
        self.tables.push((table.key.clone(), staged.sql()));
        self.generated
            .extend(table.live_columns().filter_map(|(_, column)| {
                let expression = column.generated.clone()?;
                let kind = column.kind.clone();
                Some(Generated {
                    table: staged.sql(),
                    column: staged.column(&column.name).to_owned(),
                    kind,
                    expression,
                })
            }));
    }

    pub fn add_view(&mut self, key: &Key, path: TablePath, view: &View, declared: Declared) {
        self.views.push((key.clone(), path, view.clone(), declared));
    }

    pub fn evaluate(self, loader: &mut Loader<'_>) -> Result<()> {
        if self.generated.is_empty() && self.views.is_empty() {
            return Ok(());
        }
        loader
            .execute("SET SESSION integer_division = true; SET default_null_order = 'postgres'")?;
        for generated in &self.generated {
            generated.fill(loader)?;
        }
        self.evaluate_views(loader)?;
        loader.execute("RESET default_null_order")
    }

    fn evaluate_views(self, loader: &mut Loader<'_>) -> Result<()> {
        let mut mirror = Mirror::default();
        for (key, table) in self.tables.iter().filter(|_| !self.views.is_empty()) {
            mirror.add(key, table, loader)?;
        }
        let mut waiting = self.views;
        let mut computed = Vec::new();
        // A view may stand before one that it reads, so those that miss a table get another turn.
        loop {
            let before = computed.len();
            let mut failed = Vec::new();
            for (key, path, view, declared) in waiting {
                match mirror.compute(&key, path.clone(), &view, loader) {
                    Ok(()) => {
                        loader.newest().declared = declared;
                        computed.push(path.join("."));
                    }
                    Err(error) if error.message.contains("Table with name") => {
                        failed.push((error, (key, path, view, declared)))
                    }
                    Err(error) => loader.skip_view(&path, error)?,
                }
            }
            if computed.len() == before {
                failed
                    .into_iter()
                    .try_for_each(|(error, (_, path, ..))| loader.skip_view(&path, error))?;
                break;
            }
            waiting = failed.into_iter().map(|(_, view)| view).collect();
        }
        if !computed.is_empty() {
            let names = some_of(&computed, 10);
            loader
                .note(format!("these views were computed by DuckDB, which may round or sort unlike Postgres: {names}"));
        }
        Ok(())
    }
}

impl Generated {
    fn fill(&self, loader: &mut Loader<'_>) -> Result<()> {
        let Self { table, column, .. } = self;
        let filled = translate(&self.expression).and_then(|expression| {
            let select = format!("SELECT {expression} FROM {table}");
            check_select(loader.db(), &select)?;
            let kind = match self.kind {
                PgType::Numeric(None) => loader
                    .db()
                    .query_row(&format!("DESCRIBE {select}"), [], |row| row.get(1))
                    .map_err(db::error)?,
                _ => self.kind.column_type().to_string(),
            };
            let alter = format!(
                "ALTER TABLE {table} ALTER {} TYPE {kind} USING CAST({expression} AS {kind})",
                ident(column)
            );
            loader.supervised(Some(limits::VIEW_TIME), || {
                loader.db().execute_batch(&alter)
            })
        });
        let note = match filled {
            Ok(()) => format!("generated column {column} was computed by DuckDB"),
            Err(error) if matches!(error.kind, ErrorKind::Cancelled | ErrorKind::DiskFull) => {
                return Err(error);
            }
            Err(error) => {
                loader.execute(&format!("ALTER TABLE {table} DROP {}", ident(column)))?;
                let cause = shorten(error.message.lines().next().unwrap_or_default(), 120);
                format!(
                    "generated column {column} is left out, unless the dump is restored: {cause}"
                )
            }
        };
        loader
            .tables()
            .iter_mut()
            .filter(|staged| staged.sql() == *table)
            .for_each(|staged| staged.notes.push(note.clone()));
        Ok(())
    }
}

/// In-memory catalogs in which the loaded tables go by their Postgres names.
#[derive(Default)]
struct Mirror(BTreeMap<String, String>);

impl Mirror {
    /// Makes the key's schema the current one.
    fn enter(&mut self, key: &Key, loader: &Loader<'_>) -> Result<()> {
        if !self.0.contains_key(&key.database) {
            let catalog = ident(&loader.job().table_name());
            loader.execute(&format!(
                "ATTACH ':memory:' AS {catalog}; CREATE SCHEMA {catalog}.public"
            ))?;
            self.0.insert(key.database.clone(), catalog);
        }
        let catalog = &self.0[&key.database];
        let schema = ident(&key.schema);
        let path = literal(&format!("{catalog}.{schema},{catalog}.public"));
        loader.execute(&format!(
            "CREATE SCHEMA IF NOT EXISTS {catalog}.{schema}; SET search_path = {path}"
        ))
    }

    fn add(&mut self, key: &Key, table: &str, loader: &Loader<'_>) -> Result<()> {
        self.enter(key, loader)?;
        // Names that differ only in case are one to DuckDB; a view that reads either must fail, not pick one.
        let name = ident(&key.name);
        loader.execute(&format!("CREATE VIEW {name} AS FROM {table}")).or_else(|_| {
            loader.execute(&format!("CREATE OR REPLACE VIEW {name} AS SELECT error('two tables differ only in case')"))
        })
    }

    fn compute(
        &mut self,
        key: &Key,
        path: TablePath,
        view: &View,
        loader: &mut Loader<'_>,
    ) -> Result<()> {
        self.enter(key, loader)?;
        let mut select = translate(&view.select)?;
        if !view.column_names.is_empty() {
            let names: Vec<_> = view.column_names.iter().map(|name| ident(name)).collect();
            select = format!("FROM ({select}) renamed({})", names.join(", "));
        }
        check_select(loader.db(), &select)?;
        let table = loader
            .add_query(path, &select, Some(limits::VIEW_TIME))?
            .sql();
        self.add(key, &table, loader)
    }
}

/// Writes Postgres's SQL again for DuckDB: with its strings quoted anew, and its casts in DuckDB's types.
fn translate(sql: &str) -> Result<String> {
    let mut tokens = Tokens::new(sql, false);
    let mut pieces = Vec::new();
    // For each open bracket, whether it belongs to a CAST.
    let mut brackets = Vec::new();
    loop {
        let follows_cast = pieces.last().is_some_and(|piece| piece == "cast");
        let token = tokens.take();
        let names_type = token == Token::Symbol("::")
            || (brackets.last() == Some(&true)
                && matches!(token, Token::Word(word) if word.eq_ignore_ascii_case("as")));
        match token {
            Token::Symbol("(") => brackets.push(follows_cast),
            Token::Symbol(")") => _ = brackets.pop(),
            _ => {}
        }
        pieces.push(match token {
            Token::End => return Ok(pieces.join(" ")),
            Token::Invalid(_) | Token::Symbol(";") => {
                return Err(Error::new("its SQL is not valid"));
            }
            Token::Word(word) => word.to_ascii_lowercase(),
            Token::Quoted(name) => ident(&name),
            Token::String(text) => literal(&text),
            Token::Number(text) | Token::Symbol(text) => text.to_owned(),
        });
        if names_type {
            pieces.push(match types::parse(&mut tokens, |_| None)?.kind {
                // DuckDB's bare NUMERIC keeps three decimals.
                PgType::Numeric(None) => "DECIMAL(38, 10)".to_owned(),
                kind => kind.column_type().to_string(),
            });
        }
    }
}
