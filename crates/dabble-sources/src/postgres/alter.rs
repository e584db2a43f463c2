//! ALTER and DROP.

use dabble_core::Result;

use super::catalog::{Key, Table};
use super::create::{default_expression, sequence};
use super::interpreter::Session;
use super::needs_postgres;
use super::tokens::{Name, Tokens};
use super::types::PgType;

impl Session<'_, '_> {
    pub fn alter(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let kind = tokens.any_word(&[
            "table",
            "view",
            "materialized view",
            "sequence",
            "schema",
            "type",
        ]);
        tokens.words("if exists");
        tokens.word("only");
        let (Some(kind), Ok(name)) = (kind, tokens.qualified()) else {
            return Ok(());
        };
        if kind == "schema" {
            return if tokens.is_word("rename") {
                Err(needs_postgres("the renaming of a schema"))
            } else {
                Ok(())
            };
        } else if kind == "type" {
            return self.alter_enum(&name, tokens);
        } else if kind == "sequence" {
            if let Some(key) = self.catalog.find(&self.catalog.sequences, &name) {
                let altered = sequence(self.catalog.sequences[&key], tokens)?;
                self.catalog.sequences.insert(key, altered);
            }
            return Ok(());
        }
        // pg_dump also says ALTER TABLE of sequences, and of tables that `--clean` is about to drop.
        let Some(table) = self.catalog.table(&name) else {
            return Ok(());
        };
        loop {
            self.action(table, tokens)?;
            tokens.skip_until(|_| false)?;
            if !tokens.symbol(",") {
                return Ok(());
            }
        }
    }

    fn alter_enum(&mut self, name: &Name, tokens: &mut Tokens<'_>) -> Result<()> {
        let is_renamed = tokens.words("rename value");
        if is_renamed && self.catalog.tables.iter().any(Table::has_own_rows) {
            return Err(needs_postgres("the renaming of an enum's value"));
        }
        let is_added = tokens.words("add value");
        tokens.words("if not exists");
        let first = tokens.string().filter(|_| is_renamed || is_added);
        let how = tokens.any_word(&["to", "before", "after"]);
        let second = tokens.string().unwrap_or_default();
        let key = self.catalog.find(&self.catalog.enums, name);
        let (Some(first), Some(values)) =
            (first, key.and_then(|key| self.catalog.enums.get_mut(&key)))
        else {
            return Ok(());
        };
        let place = |value: &str| values.iter().position(|known| known == value);
        match (place(&first), how, place(&second)) {
            (Some(old), Some("to"), _) => values[old] = second.into_owned(),
            (Some(_), ..) => {}
            (None, Some("before"), Some(at)) => values.insert(at, first.into_owned()),
            (None, Some("after"), Some(at)) => values.insert(at + 1, first.into_owned()),
            (None, ..) => values.push(first.into_owned()),
        }
        Ok(())
    }

    fn action(&mut self, index: usize, tokens: &mut Tokens<'_>) -> Result<()> {
        const ACTIONS: &[&str] = &[
            "add",
            "drop constraint",
            "drop",
            "alter constraint",
            "alter",
            "rename constraint",
            "rename to",
            "rename",
            "set schema",
            "attach partition",
            "detach partition",
            "inherit",
            "no inherit",
            "disable trigger",
        ];
        let Some(action) = tokens
            .any_word(ACTIONS)
            .filter(|action| !action.ends_with("constraint"))
        else {
            return Ok(());
        };
        self.has_changes = true;
        tokens.word("column");
        let is_conditional = tokens.any_word(&["if not exists", "if exists"]).is_some();
        let key = self.catalog.tables[index].key.clone();
        match action {
            "add"
                if is_conditional
                    && tokens
                        .clone()
                        .name()
                        .is_ok_and(|name| self.catalog.tables[index].position(&name).is_some()) => {
            }
            "add" => self.add(index, tokens)?,
            "rename to" => self.relocate(
                index,
                Key {
                    name: tokens.name()?,
                    ..key
                },
            ),
            "set schema" => self.relocate(
                index,
                Key {
                    schema: tokens.name()?,
                    ..key
                },
            ),
            "disable trigger" => self.catalog.tables[index].triggers.clear(),
            "inherit" | "no inherit" | "attach partition" | "detach partition" => {
                let Some(other) = self.catalog.table(&tokens.qualified()?) else {
                    return Ok(());
                };
                let (child, parent) = if action.ends_with("inherit") {
                    (index, other)
                } else {
                    (other, index)
                };
                if action == "detach partition" {
                    self.check_detachable(child)?;
                }
                let child = &mut self.catalog.tables[child];
                child.parents.retain(|known| *known != parent);
                child
                    .parents
                    .extend(matches!(action, "inherit" | "attach partition").then_some(parent));
                child.is_partition = action == "attach partition";
            }
            _ => {
                let column = tokens.name()?;
                for member in self.catalog.family(index) {
                    if let Some(position) = self.catalog.tables[member].position(&column) {
                        self.change_column(member, position, action, &mut tokens.clone())?;
                    }
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, index: usize, tokens: &mut Tokens<'_>) -> Result<()> {
        let mut added = Table::new(self.catalog.tables[index].key.clone());
        self.table_element(&mut added, tokens)?;
        if let Some(mut column) = added.columns.pop() {
            if let Some(default) = column
                .default
                .as_ref()
                .filter(|_| self.catalog.has_rows(index))
            {
                if default.contains("nextval") || default.contains("uuid") {
                    return Err(needs_postgres(
                        "a new column whose default differs from row to row",
                    ));
                }
                column.backfill = self
                    .evaluator()
                    .evaluate(default)?
                    .assigned(&column.kind)
                    .map(Into::into);
            }
            for member in self.catalog.family(index) {
                self.flush(member)?;
                self.catalog.tables[member].columns.push(column.clone());
            }
        }
        let table = &mut self.catalog.tables[index];
        if !added.primary_key.is_empty() {
            table.primary_key = added.primary_key;
        }
        table.unique_keys.extend(added.unique_keys);
        table.foreign_keys.extend(added.foreign_keys);
        Ok(())
    }

    fn change_column(
        &mut self,
        index: usize,
        position: usize,
        action: &str,
        tokens: &mut Tokens<'_>,
    ) -> Result<()> {
        self.flush(index)?;
        let table = &self.catalog.tables[index];
        let key = table.key.clone();
        let has_rows = table.has_own_rows();
        let mut column = table.columns[position].clone();
        let changes = [
            "set default",
            "drop default",
            "drop identity",
            "add generated",
            "set data type",
            "type",
            "set expression",
            "drop expression",
            "restart",
        ];
        match (action, tokens.any_word(&changes)) {
            ("drop", _) => column.is_dropped = true,
            ("rename", _) => {
                tokens.word("to");
                let name = tokens.name()?;
                let table = &mut self.catalog.tables[index];
                let keyed = table
                    .foreign_keys
                    .iter_mut()
                    .map(|key| &mut key.columns)
                    .chain([&mut table.primary_key]);
                keyed
                    .chain(&mut table.unique_keys)
                    .flatten()
                    .filter(|old| **old == column.name)
                    .for_each(|old| old.clone_from(&name));
                column.name = name;
            }
            (_, Some("set default")) => column.default = Some(default_expression(tokens)?),
            (_, Some("drop default" | "drop identity")) => column.default = None,
            (_, Some("add generated")) => self.generated(&key, &mut column, tokens)?,
            (_, Some("set data type" | "type")) => {
                let kind = self.column_type(tokens)?.kind;
                let widens = matches!(
                    (&column.kind, &kind),
                    (
                        PgType::Text(_) | PgType::Enum(_) | PgType::UnlikeText(_),
                        PgType::Text(_) | PgType::Enum(_) | PgType::UnlikeText(_)
                    ) | (PgType::SmallInt | PgType::Integer, PgType::BigInt)
                );
                if has_rows && (!widens || tokens.is_word("using")) {
                    return Err(needs_postgres("a change of a column's type"));
                }
                column.kind = kind;
            }
            (_, Some(change)) => {
                return Err(needs_postgres(format_args!(
                    "a column's {}",
                    change.to_uppercase()
                )));
            }
            (_, None) => {}
        }
        self.catalog.tables[index].columns[position] = column;
        Ok(())
    }

    fn relocate(&mut self, index: usize, key: Key) {
        self.catalog.names.remove(&self.catalog.tables[index].key);
        self.catalog.names.insert(key.clone(), index);
        self.catalog.tables[index].key = key;
    }

    /// Rows inserted through a parent are not routed to its partitions, so we cannot tell which are this one's.
    pub fn check_detachable(&self, index: usize) -> Result<()> {
        let mut table = &self.catalog.tables[index];
        for _ in 0..self.catalog.tables.len() {
            let Some(&parent) = table.parents.first().filter(|_| table.is_partition) else {
                break;
            };
            table = &self.catalog.tables[parent];
            if table.has_own_rows() {
                return Err(needs_postgres("which rows belong to a partition"));
            }
        }
        Ok(())
    }

    pub fn drop(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let kinds = [
            "table",
            "view",
            "materialized view",
            "sequence",
            "schema",
            "database",
            "owned",
        ];
        let Some(kind) = tokens.any_word(&kinds) else {
            return Ok(());
        };
        if kind == "owned" {
            return if self.catalog.names.is_empty() {
                Ok(())
            } else {
                Err(needs_postgres("DROP OWNED"))
            };
        }
        tokens.words("if exists");
        loop {
            let name = tokens.qualified()?;
            let database = self.catalog.database.clone();
            match (kind, self.catalog.table(&name)) {
                ("database", _) => self
                    .catalog
                    .names
                    .retain(|key, _| key.database != name.name),
                ("schema", _) => self
                    .catalog
                    .names
                    .retain(|key, _| key.database != database || key.schema != name.name),
                ("sequence", _) => _ = self.catalog.sequences.remove(&self.catalog.key(&name)),
                (_, Some(table)) => {
                    self.check_detachable(table)?;
                    for member in self.catalog.family(table) {
                        self.catalog.names.remove(&self.catalog.tables[member].key);
                    }
                    self.has_changes = true;
                }
                (_, None) => {}
            }
            if !tokens.symbol(",") {
                return Ok(());
            }
        }
    }
}
