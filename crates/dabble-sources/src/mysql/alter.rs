//! The statements that change a table or take it away.

use dabble_core::Result;

use super::catalog::{Catalog, Column, Table};
use super::create::{create_view, expression};
use super::lexer::{Quoting, Tokens};
use super::needs_mysql;
use crate::sql::tokens::{Name, Token};

/// `tokens` are those after the word ALTER.
pub(super) fn alter(
    catalog: &mut Catalog,
    tokens: &mut Tokens<'_>,
    quoting: Quoting,
) -> Result<()> {
    tokens.any_word(&["online", "ignore"]);
    if !tokens.word("table") {
        tokens.skip_until(|tokens| tokens.is_word("view"))?;
        return if tokens.word("view") {
            create_view(catalog, tokens, quoting)
        } else {
            Ok(())
        };
    }
    tokens.words("if exists");
    // A dump of rows alone switches off the keys of tables that it does not create.
    let Some(index) = catalog.find(&tokens.qualified()?) else {
        return Ok(());
    };
    while !tokens.at_end() {
        if tokens.any_word(&["rename to", "rename as"]).is_some() || is_bare_rename(tokens) {
            rename(catalog, index, tokens.qualified()?);
        } else {
            catalog.tables[index].change(tokens, quoting)?;
        }
        tokens.symbol(",");
    }
    Ok(())
}

fn is_bare_rename(tokens: &mut Tokens<'_>) -> bool {
    let is_of_part = tokens
        .clone()
        .any_word(&["rename column", "rename index", "rename key"])
        .is_some();
    !is_of_part && tokens.word("rename")
}

/// `tokens` are those after the word RENAME.
pub(super) fn rename_tables(catalog: &mut Catalog, tokens: &mut Tokens<'_>) -> Result<()> {
    while tokens.any_word(&["table", "tables"]).is_some() || tokens.symbol(",") {
        let index = catalog.target(&tokens.qualified()?)?;
        tokens.word("to");
        rename(catalog, index, tokens.qualified()?);
    }
    Ok(())
}

fn rename(catalog: &mut Catalog, index: usize, name: Name) {
    let Table {
        database,
        name: older,
        ..
    } = catalog.tables[index].clone();
    let neighbours = catalog
        .tables
        .iter_mut()
        .filter(|table| table.database == database);
    for key in neighbours
        .flat_map(|table| &mut table.foreign_keys)
        .filter(|key| key.table.name == older)
    {
        key.table = name.clone();
    }
    let renamed = catalog.new_table(name);
    catalog.tables[index].database = renamed.database;
    catalog.tables[index].name = renamed.name;
}

/// `tokens` are those after the word DROP. Returns the tables that are gone.
pub(super) fn drop(catalog: &mut Catalog, tokens: &mut Tokens<'_>) -> Result<Vec<Table>> {
    tokens.word("temporary");
    let kind = tokens.any_word(&["table", "tables", "view", "database", "schema", "trigger"]);
    tokens.words("if exists");
    let mut dropped = Vec::new();
    while let Some(kind) = kind {
        let name = tokens.qualified()?;
        match kind {
            "database" | "schema" => dropped.extend(
                catalog
                    .tables
                    .extract_if(.., |table| table.database == name.name),
            ),
            "trigger" => catalog.tables.iter_mut().for_each(|table| {
                table
                    .triggers
                    .retain(|own| own.has_fired || own.name != name.name)
            }),
            _ => {
                let is_of_kind =
                    |index: &usize| catalog.tables[*index].view.is_some() == (kind == "view");
                dropped.extend(
                    catalog
                        .find_exactly(&name)
                        .filter(is_of_kind)
                        .map(|index| catalog.tables.remove(index)),
                );
            }
        }
        if !tokens.symbol(",") {
            break;
        }
    }
    Ok(dropped)
}

impl Table {
    /// Follows one part of an ALTER TABLE.
    fn change(&mut self, tokens: &mut Tokens<'_>, quoting: Quoting) -> Result<()> {
        const OF_PARTITIONS: [&str; 3] =
            ["drop partition", "truncate partition", "exchange partition"];
        const NO_COLUMNS: [&str; 8] = [
            "drop index",
            "drop key",
            "drop constraint",
            "drop check",
            "drop foreign key",
            "alter index",
            "add partition",
            "add system versioning",
        ];
        if tokens.any_word(&OF_PARTITIONS).is_some() && !self.segments.is_empty() {
            return Err(needs_mysql("a change to the rows of a partition"));
        } else if tokens.words("drop primary key") {
            let key = std::mem::take(&mut self.primary_key);
            self.unique_keys.retain(|other| *other != key);
        } else if tokens.any_word(&NO_COLUMNS).is_some() {
            tokens.skip_until(|_| false)?;
        } else if let Some(verb) =
            tokens.any_word(&["add", "modify", "change", "drop", "alter", "rename column"])
        {
            tokens.word("column");
            self.change_column(verb, tokens, quoting)?;
        }
        while !matches!(tokens.peek(), Token::End | Token::Symbol(",")) {
            self.option(tokens)?;
        }
        Ok(())
    }

    fn change_column(
        &mut self,
        verb: &str,
        tokens: &mut Tokens<'_>,
        quoting: Quoting,
    ) -> Result<()> {
        if verb == "add" {
            let is_list = tokens.symbol("(");
            loop {
                self.add(tokens, quoting)?;
                if !is_list || !tokens.symbol(",") {
                    return Ok(());
                }
            }
        }
        let name = if verb == "modify" {
            tokens.clone().name()?
        } else {
            tokens.name()?
        };
        let at = self.position(&name)?;
        match verb {
            "drop" => _ = self.columns.remove(at),
            "alter" if tokens.words("set default") => {
                self.columns[at].default = Some(expression(tokens, quoting)?)
            }
            "alter" if tokens.words("drop default") => self.columns[at].default = None,
            "alter" => self.columns[at].is_invisible = tokens.words("set invisible"),
            "rename column" => {
                tokens.word("to");
                self.rename_column(at, tokens.name()?);
            }
            _ => {
                let newer = self.column(tokens, quoting)?;
                if !self.segments.is_empty() && !newer.kind.holds(&self.columns[at].kind) {
                    return Err(needs_mysql(format_args!(
                        "a new type for the values of {name}"
                    )));
                }
                self.rename_column(at, newer.name.clone());
                let Column { id, backfill, .. } = self.columns.remove(at);
                self.place(
                    Column {
                        id,
                        backfill,
                        ..newer
                    },
                    at,
                    tokens,
                )?;
            }
        }
        Ok(())
    }

    fn add(&mut self, tokens: &mut Tokens<'_>, quoting: Quoting) -> Result<()> {
        if self.add_key(tokens)? {
            return Ok(());
        }
        let may_exist = tokens.words("if not exists");
        let mut column = self.column(tokens, quoting)?;
        if may_exist && self.position(&column.name).is_ok() {
            return Ok(());
        }
        let makes_up_values =
            column.is_auto_increment || (column.is_required && column.default.is_none());
        if !self.segments.is_empty() && makes_up_values && column.generated.is_none() {
            return Err(needs_mysql(format_args!(
                "what the older rows have in the new column {}",
                column.name
            )));
        }
        column.backfill.clone_from(&column.default);
        self.place(column, self.columns.len(), tokens)
    }

    /// Puts a column where FIRST or AFTER says, or else `at`.
    fn place(&mut self, column: Column, at: usize, tokens: &mut Tokens<'_>) -> Result<()> {
        let at = match tokens.any_word(&["first", "after"]) {
            Some("first") => 0,
            Some(_) => self.position(&tokens.name()?)? + 1,
            None => at,
        };
        self.columns.insert(at, column);
        Ok(())
    }

    fn rename_column(&mut self, at: usize, name: String) {
        let older = std::mem::replace(&mut self.columns[at].name, name.clone());
        let foreign = self.foreign_keys.iter_mut().map(|key| &mut key.columns);
        let keys = foreign
            .chain(&mut self.unique_keys)
            .chain([&mut self.primary_key]);
        for column in keys
            .flatten()
            .filter(|column| column.eq_ignore_ascii_case(&older))
        {
            column.clone_from(&name);
        }
    }
}
