//! CREATE, and the definitions of columns and keys that ALTER TABLE has too.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use dabble_core::{Error, Result};

use super::catalog::{Catalog, Column, Expression, ForeignKey, Table, Trigger, View};
use super::lexer::{Quoting, Tokens};
use super::needs_mysql;
use super::types::MyType;
use crate::sql::tokens::Token;

/// What may start a part of a table's definition that is no column.
const NO_COLUMNS: [&str; 11] = [
    "constraint",
    "primary",
    "unique",
    "foreign",
    "key",
    "index",
    "fulltext",
    "spatial",
    "check",
    "period for",
    "vector key",
];

/// `tokens` are those after the word CREATE.
pub(super) fn create(
    catalog: &mut Catalog,
    tokens: &mut Tokens<'_>,
    quoting: Quoting,
) -> Result<()> {
    const OTHERS: [&str; 10] = [
        "database",
        "schema",
        "procedure",
        "function",
        "event",
        "user",
        "role",
        "sequence",
        "index",
        "package",
    ];
    let replaces = tokens.words("or replace");
    let is_temporary = tokens.word("temporary");
    // ALGORITHM, DEFINER and the like come first.
    while !tokens.at_end() && tokens.any_word(&OTHERS).is_none() {
        if tokens.word("table") {
            return create_table(catalog, tokens, quoting, replaces, is_temporary);
        } else if tokens.word("view") {
            return create_view(catalog, tokens, quoting);
        } else if tokens.word("trigger") {
            return create_trigger(catalog, tokens);
        } else if tokens.words("unique index") {
            tokens.skip_until(|tokens| tokens.is_word("on"))?;
            tokens.take();
            let table = catalog.target(&tokens.qualified()?)?;
            catalog.tables[table].unique_keys.push(key_columns(tokens)?);
            break;
        } else if tokens.take() == Token::Symbol("=") {
            // A user may have any name.
            tokens.take();
        }
    }
    Ok(())
}

fn create_table(
    catalog: &mut Catalog,
    tokens: &mut Tokens<'_>,
    quoting: Quoting,
    replaces: bool,
    is_temporary: bool,
) -> Result<()> {
    let may_exist = tokens.words("if not exists");
    let name = tokens.qualified()?;
    match catalog.find_exactly(&name) {
        Some(_) if may_exist => return Ok(()),
        Some(older) if replaces => _ = catalog.tables.remove(older),
        Some(_) => {
            return Err(Error::new(format!("table {} is created twice", name.name))
                .hint("if the scripts are of different databases or days, load each as a source of its own."));
        }
        None => {}
    }
    let mut table = Table {
        is_temporary,
        ..catalog.new_table(name)
    };
    let has_list = tokens.symbol("(");
    if tokens.word("like") {
        let model = &catalog.tables[catalog.target(&tokens.qualified()?)?];
        table.columns.clone_from(&model.columns);
        table.primary_key.clone_from(&model.primary_key);
        table.unique_keys.clone_from(&model.unique_keys);
        table.minds_case = model.minds_case;
    } else if has_list && !tokens.is_word("select") {
        loop {
            if !table.add_key(tokens)? {
                let column = table.column(tokens, quoting)?;
                table.columns.push(column);
            }
            if !tokens.symbol(",") {
                break tokens.expect(")")?;
            }
        }
    }
    while !tokens.at_end() {
        if tokens.any_word(&["select", "as"]).is_some() {
            return Err(needs_mysql("CREATE TABLE ... SELECT"));
        }
        table.option(tokens)?;
    }
    catalog.tables.push(table);
    Ok(())
}

pub(super) fn create_view(
    catalog: &mut Catalog,
    tokens: &mut Tokens<'_>,
    quoting: Quoting,
) -> Result<()> {
    tokens.words("if not exists");
    let name = tokens.qualified()?;
    let column_names = tokens.name_list()?;
    if !tokens.word("as") {
        return Err(tokens.unexpected("AS"));
    }
    if let Some(older) = catalog.find_exactly(&name) {
        catalog.tables.remove(older);
    }
    let select = Expression {
        text: tokens.rest().to_owned(),
        quoting,
    };
    catalog.tables.push(Table {
        view: Some(View {
            column_names,
            select,
        }),
        ..catalog.new_table(name)
    });
    Ok(())
}

fn create_trigger(catalog: &mut Catalog, tokens: &mut Tokens<'_>) -> Result<()> {
    tokens.words("if not exists");
    let name = tokens.qualified()?.name;
    let sets_row = tokens.any_word(&["before", "after"]) == Some("before");
    if !tokens.words("insert on") {
        return Ok(());
    }
    let table = catalog.find(&tokens.qualified()?);
    let mut targets = Vec::new();
    while !tokens.at_end() {
        match tokens.any_word(&["into", "update", "delete from"]) {
            Some(_) => targets.extend(tokens.qualified().map(|target| target.name)),
            None => _ = tokens.take(),
        }
    }
    if let Some(table) = table {
        catalog.tables[table].triggers.push(Trigger {
            name,
            targets,
            sets_row,
            has_fired: false,
        });
    }
    Ok(())
}

impl Table {
    /// Reads a key or a constraint, and says whether one was next.
    pub fn add_key(&mut self, tokens: &mut Tokens<'_>) -> Result<bool> {
        let Some(mut kind) = tokens.any_word(&NO_COLUMNS) else {
            return Ok(false);
        };
        if kind == "constraint" {
            let kinds = ["primary", "unique", "foreign", "check"];
            let unnamed = tokens.any_word(&kinds);
            kind = unnamed
                .or_else(|| tokens.name().ok().and_then(|_| tokens.any_word(&kinds)))
                .unwrap_or_default();
        }
        match kind {
            "primary" => self.set_primary_key(key_columns(tokens)?),
            "unique" => self.unique_keys.push(key_columns(tokens)?),
            "foreign" => {
                let columns = key_columns(tokens)?;
                tokens.word("references");
                self.add_foreign_key(columns, tokens)?;
            }
            _ => {}
        }
        tokens.skip_until(|_| false)?;
        Ok(true)
    }

    /// Reads a column's definition, up to any FIRST or AFTER. The keys in it are added, and the column is not.
    pub fn column(&mut self, tokens: &mut Tokens<'_>, quoting: Quoting) -> Result<Column> {
        static IDS: AtomicUsize = AtomicUsize::new(0);
        let name = tokens.name()?;
        let is_serial = tokens.is_word("serial");
        let mut column = Column::new(
            IDS.fetch_add(1, Relaxed),
            name.clone(),
            MyType::parse(tokens)?,
        );
        column.is_auto_increment = is_serial;
        while !matches!(tokens.peek(), Token::End | Token::Symbol("," | ")"))
            && !tokens.is_word("first")
            && !tokens.is_word("after")
        {
            if tokens.word("default") {
                column.default = Some(expression(tokens, quoting)?);
            } else if tokens.word("as") {
                // MariaDB's columns for the history of a row are not dumped.
                column.generated = Some(expression(tokens, quoting)?);
            } else if tokens.word("comment") {
                column.comment = tokens
                    .string()
                    .map(Into::into)
                    .filter(|text: &String| !text.is_empty());
            } else if tokens.word("references") {
                self.add_foreign_key(vec![name.clone()], tokens)?;
            } else if tokens.any_word(&["unique key", "unique"]).is_some() {
                self.unique_keys.push(vec![name.clone()]);
            } else if tokens.any_word(&["primary key", "key"]).is_some() {
                self.set_primary_key(vec![name.clone()]);
            } else if tokens.word("collate") {
                column.minds_case = Some(minds_case(tokens));
            } else if tokens.word("binary") {
                column.minds_case = Some(true);
            } else if tokens
                .any_word(&["character set binary", "charset binary"])
                .is_some()
            {
                column.kind = MyType::Binary(0);
            } else if tokens.words("not null") {
                column.is_required = true;
            } else {
                column.is_auto_increment |= tokens.is_word("auto_increment");
                column.is_invisible |= tokens.is_word("invisible");
                tokens.skip()?;
            }
        }
        Ok(column)
    }

    /// Reads one option of the table, or else passes over something.
    pub fn option(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let Some(option) = tokens.any_word(&["comment", "auto_increment", "collate"]) else {
            return tokens.skip();
        };
        tokens.symbol("=");
        match option {
            "comment" => {
                self.comment = tokens
                    .string()
                    .map(Into::into)
                    .filter(|text: &String| !text.is_empty())
            }
            "collate" => self.minds_case = minds_case(tokens),
            // It matters only to rows that take their ids from it, and those cannot be so large.
            _ => self.next_id = tokens.integer().unwrap_or(i64::MAX),
        }
        Ok(())
    }

    fn set_primary_key(&mut self, columns: Vec<String>) {
        self.unique_keys.push(columns.clone());
        self.primary_key = columns;
    }

    fn add_foreign_key(&mut self, columns: Vec<String>, tokens: &mut Tokens<'_>) -> Result<()> {
        self.foreign_keys.push(ForeignKey {
            columns,
            table: tokens.qualified()?,
            references: tokens.name_list()?,
        });
        Ok(())
    }
}

/// The list that follows a key's name and method. It is empty for a key on an expression.
fn key_columns(tokens: &mut Tokens<'_>) -> Result<Vec<String>> {
    tokens.skip_until(|tokens| tokens.is_symbol("("))?;
    let names = tokens.clone().name_list().unwrap_or_default();
    tokens.skip()?;
    Ok(names)
}

/// One value, call or bracket, with any sign or prefix.
pub(super) fn expression(tokens: &mut Tokens<'_>, quoting: Quoting) -> Result<Expression> {
    let start = tokens.offset();
    _ = tokens.symbol("-") || tokens.symbol("+");
    let is_word = matches!(tokens.peek(), Token::Word(_));
    tokens.skip()?;
    if is_word && matches!(tokens.peek(), Token::Symbol("(") | Token::String(_)) {
        tokens.skip()?;
    }
    Ok(Expression {
        text: tokens.since(start).to_owned(),
        quoting,
    })
}

/// Reads the name of a collation.
fn minds_case(tokens: &mut Tokens<'_>) -> bool {
    let name = tokens
        .string()
        .map(Into::into)
        .or_else(|| tokens.name().ok());
    !name.is_some_and(|name: String| name.to_ascii_lowercase().ends_with("_ci"))
}
