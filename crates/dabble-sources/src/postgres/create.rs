//! CREATE and COMMENT.

use dabble_core::sql::{ident, literal};
use dabble_core::{Error, Result};

use super::catalog::{Column, Domain, ForeignKey, Key, Sequence, Table, View};
use super::interpreter::Session;
use super::needs_postgres;
use super::tokens::{Name, Token, Tokens};
use super::types::{self, PgType};

/// Words that end a column's DEFAULT.
const COLUMN_CLAUSES: &[&str] = &[
    "constraint",
    "not",
    "null",
    "check",
    "default",
    "generated",
    "unique",
    "primary",
    "references",
    "collate",
];

impl Session<'_, '_> {
    pub fn create(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        tokens.words("or replace");
        tokens.any_word(&["global", "local"]);
        let is_temporary = tokens.any_word(&["temporary", "temp"]).is_some();
        tokens.any_word(&["unlogged", "materialized", "recursive", "constraint"]);
        let kinds = [
            "table",
            "foreign table",
            "view",
            "domain",
            "type",
            "sequence",
            "function",
            "procedure",
            "unique index",
            "trigger",
            "rule",
        ];
        let Some(kind) = tokens.any_word(&kinds) else {
            return Ok(());
        };
        tokens.word("concurrently");
        let if_absent = tokens.words("if not exists");
        let name = if kind == "unique index" && tokens.is_word("on") {
            Name::from(Vec::new())
        } else {
            tokens.qualified()?
        };
        let key = self.catalog.key(&name);
        match kind {
            "table" if self.catalog.names.contains_key(&key) && if_absent => {}
            "table" if self.catalog.names.contains_key(&key) => {
                return Err(Error::new(format!("it creates {key} a second time")).hint(
                    "if these are dumps of two databases, name each as a source of its own.",
                ));
            }
            "table" => {
                let index = self.catalog.add(Table {
                    is_temporary,
                    ..Table::new(key)
                });
                self.has_changes = true;
                self.table_body(index, tokens)?;
            }
            "foreign table" => self.catalog.note(format!(
                "foreign table {key} is left out: its rows are on another server"
            )),
            "view" => self.view(key, is_temporary, tokens)?,
            "domain" => {
                tokens.word("as");
                let mut holder = Table::new(key.clone());
                let column = self.column_after_name(&mut holder, String::new(), tokens)?;
                self.catalog.domains.insert(
                    key,
                    Domain {
                        kind: column.kind,
                        default: column.default,
                    },
                );
            }
            "type" if tokens.words("as enum") => {
                tokens.expect("(")?;
                let mut values = Vec::new();
                while let Some(value) = tokens.string() {
                    values.push(value.into_owned());
                    tokens.symbol(",");
                }
                self.catalog.enums.insert(key, values);
            }
            "sequence" => {
                _ = self
                    .catalog
                    .sequences
                    .entry(key)
                    .or_insert(sequence(Sequence::default(), tokens)?)
            }
            "function" | "procedure" => _ = self.catalog.functions.insert(name.name),
            "unique index" => {
                tokens.word("on");
                tokens.word("only");
                let table = self.catalog.table(&tokens.qualified()?);
                tokens.skip_until(|tokens| tokens.is_symbol("("))?;
                let Some(table) = table.map(|table| &mut self.catalog.tables[table]) else {
                    return Ok(());
                };
                let columns = tokens
                    .name_list()
                    .ok()
                    .filter(|columns| table.positions(columns).is_ok());
                tokens.skip_until(|tokens| tokens.is_word("where"))?;
                match columns.filter(|_| !tokens.is_word("where")) {
                    Some(columns) => table.unique_keys.push(columns),
                    None => table.has_computed_index = true,
                }
            }
            "trigger" | "rule" => self.trigger(name.name, kind, tokens)?,
            _ => {}
        }
        Ok(())
    }

    fn table_body(&mut self, index: usize, tokens: &mut Tokens<'_>) -> Result<()> {
        let key = self.catalog.tables[index].key.clone();
        let mut table = std::mem::replace(&mut self.catalog.tables[index], Table::new(key));
        let mut parents = Vec::new();
        if tokens.words("partition of") {
            parents.push(tokens.qualified()?);
            table.is_partition = true;
        } else if !tokens.symbol("(") {
            let is_query = tokens.is_word("as") || tokens.is_word("of");
            return Err(if is_query {
                needs_postgres("this CREATE TABLE")
            } else {
                tokens.unexpected("`(`")
            });
        } else {
            while !tokens.symbol(")") {
                self.table_element(&mut table, tokens)?;
                if !tokens.is_symbol(")") {
                    tokens.expect(",")?;
                }
            }
        }
        while !tokens.at_end() {
            if tokens.word("as") {
                return Err(needs_postgres("CREATE TABLE ... AS"));
            } else if tokens.word("inherits") {
                while tokens.symbol("(") || tokens.symbol(",") {
                    parents.push(tokens.qualified()?);
                }
            }
            tokens.skip()?;
        }
        // Inherited columns come first; one that is declared again keeps its place and takes the new default.
        let own = std::mem::take(&mut table.columns);
        for parent in parents {
            table.parents.push(self.catalog.target(&parent)?);
        }
        let inherited = table
            .parents
            .iter()
            .flat_map(|parent| self.catalog.tables[*parent].live_columns());
        for column in inherited
            .map(|(_, column)| Column {
                backfill: None,
                ..column.clone()
            })
            .chain(own)
            .collect::<Vec<_>>()
        {
            match table.position(&column.name) {
                Some(position) if column.default.is_some() => {
                    table.columns[position].default = column.default
                }
                Some(_) => {}
                None => table.columns.push(column),
            }
        }
        self.catalog.tables[index] = table;
        Ok(())
    }

    /// A column, a constraint or a LIKE.
    pub fn table_element(&mut self, table: &mut Table, tokens: &mut Tokens<'_>) -> Result<()> {
        if tokens.word("constraint") {
            tokens.name()?;
        }
        let mut ahead = tokens.clone();
        let is_exclusion =
            ahead.word("exclude") && (ahead.is_word("using") || ahead.is_symbol("("));
        match tokens.any_word(&[
            "primary key",
            "unique",
            "foreign key",
            "check",
            "not null",
            "like",
        ]) {
            Some("like") => {
                let model = &self.catalog.tables[self.catalog.target(&tokens.qualified()?)?];
                let including = tokens.skip_until(|_| false)?.to_ascii_lowercase();
                let has = |part: &str| {
                    ["all", part]
                        .iter()
                        .any(|part| including.contains(&format!("including {part}")))
                };
                table
                    .columns
                    .extend(model.live_columns().map(|(_, column)| Column {
                        default: column.default.clone().filter(|_| has("defaults")),
                        generated: column.generated.clone().filter(|_| has("generated")),
                        ..Column::new(column.name.clone(), column.kind.clone())
                    }));
            }
            Some("check" | "not null") => {}
            Some(kind) => {
                tokens.any_word(&["nulls not distinct", "nulls distinct"]);
                let columns = tokens.name_list()?;
                tokens.word("references");
                self.key(table, kind, columns, tokens)?;
            }
            None if is_exclusion => {}
            None => {
                let name = tokens.name()?;
                let column = self.column_after_name(table, name, tokens)?;
                table.columns.push(column);
            }
        }
        tokens.skip_until(|_| false).map(|_| ())
    }

    fn key(
        &self,
        table: &mut Table,
        kind: &str,
        columns: Vec<String>,
        tokens: &mut Tokens<'_>,
    ) -> Result<()> {
        match kind {
            "primary key" | "unique" => {
                table.unique_keys.push(columns.clone());
                if kind == "primary key" {
                    table.primary_key = columns;
                }
            }
            _ => {
                // Resolved now: the search path may be another by the end.
                let name = tokens.qualified()?;
                let schema = self
                    .catalog
                    .find(&self.catalog.names, &name)
                    .map(|key| key.schema)
                    .or(name.schema);
                let parent = Name {
                    schema,
                    name: name.name,
                };
                table.foreign_keys.push(ForeignKey {
                    columns,
                    table: parent,
                    references: tokens.name_list()?,
                });
            }
        }
        Ok(())
    }

    pub fn column_type(&self, tokens: &mut Tokens<'_>) -> Result<types::Written> {
        types::parse(tokens, |name| self.catalog.own_type(name))
    }

    fn column_after_name(
        &mut self,
        table: &mut Table,
        name: String,
        tokens: &mut Tokens<'_>,
    ) -> Result<Column> {
        let written = self.column_type(tokens)?;
        let mut column = Column::new(name, written.kind);
        if !matches!(column.kind, PgType::Array(_)) {
            column.default = self
                .catalog
                .domain(&written.name)
                .and_then(|domain| domain.default.clone());
        }
        if column.kind.is_integer() && written.name.name.contains("serial") {
            column.default = Some(self.own_sequence(&table.key, &column.name, Sequence::default()));
        }
        while !matches!(tokens.peek(), Token::End | Token::Symbol("," | ")")) {
            match tokens.any_word(&[
                "set default",
                "default",
                "generated",
                "primary key",
                "unique",
                "references",
                "constraint",
            ]) {
                Some("default") => column.default = Some(default_expression(tokens)?),
                Some("generated") => self.generated(&table.key, &mut column, tokens)?,
                Some("constraint") => _ = tokens.name()?,
                Some("set default") => {}
                Some(kind) => self.key(table, kind, vec![column.name.clone()], tokens)?,
                None => tokens.skip()?,
            }
        }
        Ok(column)
    }

    /// What follows GENERATED: an identity, or an expression.
    pub fn generated(
        &mut self,
        table: &Key,
        column: &mut Column,
        tokens: &mut Tokens<'_>,
    ) -> Result<()> {
        tokens.any_word(&["always as", "by default as"]);
        if !tokens.word("identity") {
            let start = tokens.offset();
            tokens.skip()?;
            column.generated = Some(tokens.since(start).to_owned());
            return Ok(());
        }
        let mut options = Sequence::default();
        if tokens.symbol("(") {
            options = sequence(options, tokens)?;
            tokens.expect(")")?;
        }
        column.default = Some(self.own_sequence(table, &column.name, options));
        Ok(())
    }

    /// Creates the sequence behind a serial or identity column, and returns the column's default.
    fn own_sequence(&mut self, table: &Key, column: &str, sequence: Sequence) -> String {
        let mut name = format!("{}_{column}_seq", table.name);
        while name.len() > 63 {
            name.remove(0);
        }
        let default = format!(
            "nextval({})",
            literal(&format!("{}.{}", ident(&table.schema), ident(&name)))
        );
        self.catalog.sequences.insert(
            Key {
                name,
                ..table.clone()
            },
            sequence,
        );
        default
    }

    fn view(&mut self, key: Key, is_temporary: bool, tokens: &mut Tokens<'_>) -> Result<()> {
        let column_names = tokens.name_list()?;
        tokens.skip_until(|tokens| tokens.is_word("as"))?;
        tokens.word("as");
        let start = tokens.offset();
        let endings = [
            "with no data",
            "with data",
            "with check option",
            "with local check",
            "with cascaded check",
        ];
        while !tokens.at_end() && tokens.clone().any_word(&endings).is_none() {
            tokens.skip()?;
        }
        let view = View {
            select: tokens.since(start).to_owned(),
            column_names,
            column_comments: Vec::new(),
        };
        match self.catalog.names.get(&key) {
            Some(&index) if self.catalog.tables[index].view.is_none() => {
                Err(Error::new(format!("it creates {key} a second time")))
            }
            Some(&index) => {
                self.catalog.tables[index].view = Some(view);
                Ok(())
            }
            None => {
                self.catalog.add(Table {
                    view: Some(view),
                    is_temporary,
                    ..Table::new(key)
                });
                Ok(())
            }
        }
    }

    /// Remembers a trigger or rule that acts on INSERT.
    fn trigger(&mut self, name: String, kind: &str, tokens: &mut Tokens<'_>) -> Result<()> {
        let before_table = if kind == "rule" { "to" } else { "on" };
        let mut on_insert = false;
        while !tokens.word(before_table) {
            on_insert |= tokens.is_word("insert");
            tokens.skip()?;
        }
        if let Some(table) = self
            .catalog
            .table(&tokens.qualified()?)
            .filter(|_| on_insert)
        {
            self.catalog.tables[table].triggers.push(name);
        }
        Ok(())
    }

    pub fn comment(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let Some(kind) =
            tokens.any_word(&["on table", "on view", "on materialized view", "on column"])
        else {
            return Ok(());
        };
        let mut parts = tokens.dotted()?;
        let column = if kind == "on column" {
            parts.pop()
        } else {
            None
        };
        tokens.word("is");
        let text = tokens.string().map(String::from);
        let Some(index) = self.catalog.table(&Name::from(parts)) else {
            return Ok(());
        };
        let table = &mut self.catalog.tables[index];
        match (column, &mut table.view) {
            (None, _) => table.comment = text,
            (Some(column), Some(view)) => {
                view.column_comments.extend(text.map(|text| (column, text)))
            }
            (Some(column), None) => {
                _ = table
                    .position(&column)
                    .map(|position| table.columns[position].comment = text)
            }
        }
        Ok(())
    }
}

pub(super) fn default_expression(tokens: &mut Tokens<'_>) -> Result<String> {
    let start = tokens.offset();
    tokens.skip()?;
    tokens.skip_until(|tokens| COLUMN_CLAUSES.iter().any(|word| tokens.is_word(word)))?;
    Ok(tokens.since(start).to_owned())
}

/// Applies a sequence's options.
pub(super) fn sequence(mut sequence: Sequence, tokens: &mut Tokens<'_>) -> Result<Sequence> {
    let mut start = None;
    let mut least = None;
    while !matches!(tokens.peek(), Token::End | Token::Symbol("," | ")")) {
        let option = tokens.any_word(&["start", "restart", "increment", "no minvalue", "minvalue"]);
        tokens.any_word(&["with", "by"]);
        match option {
            Some("start") => start = Some(tokens.integer()?),
            Some("restart") => start = Some(tokens.clone().integer().unwrap_or(1)),
            Some("increment") => sequence.step = tokens.integer()?,
            Some("minvalue") => least = Some(tokens.integer()?),
            Some(_) => {}
            None => tokens.skip()?,
        }
    }
    let descending = (sequence.step < 0 && sequence.last.is_none()).then_some(-1);
    sequence.next = start
        .or(descending)
        .or(least.filter(|_| sequence.last.is_none()))
        .unwrap_or(sequence.next);
    Ok(sequence)
}
