//! What a server says of its tables, in the terms of a dump's catalog.

use std::collections::HashMap;

use dabble_core::Result;
use dabble_core::sql::{ident, literal};
use dabble_core::text::some_of;
use dabble_store::load::StagedTable;

use super::rows::Select;
use super::session::{Protocol, Session};
use crate::live::Filter;
use crate::mysql::catalog::{Column, ForeignKey, SYSTEM_DATABASES, Table};
use crate::mysql::lexer::Tokens;
use crate::mysql::types::MyType;
use crate::sql::tokens::Name;

/// The engines that keep no older versions of their rows.
const WITHOUT_SNAPSHOT: [&str; 6] = ["MyISAM", "MRG_MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE"];

pub(super) struct Listing {
    pub relations: Vec<Relation>,
    /// Whether they are in several databases, whose names then belong in theirs.
    pub with_database: bool,
    pub notes: Vec<String>,
}

pub(super) struct Relation {
    /// With the columns that the user may read.
    pub table: Table,
    /// Of each of those, as the server writes it.
    pub type_names: Vec<String>,
    has_forbidden_columns: bool,
    pub is_view: bool,
    pub is_in_snapshot: bool,
    /// These two are the server's estimates.
    pub rows: u64,
    pub bytes: u64,
}

impl Listing {
    /// With no `database`, all but the server's own.
    pub fn of(session: &mut Session, database: Option<&str>, filter: &Filter) -> Result<Self> {
        let chosen = match database {
            Some(name) => format!("table_schema = {}", literal(name)),
            None => format!(
                "table_schema NOT IN ({})",
                SYSTEM_DATABASES.map(literal).join(", ")
            ),
        };
        let tables = session.texts(&format!(
            "SELECT table_schema, table_name, table_type, engine, table_rows, data_length, table_comment \
             FROM information_schema.tables WHERE {chosen} AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')"
        ))?;
        let mut relations: Vec<_> = tables.into_iter().filter_map(Relation::new).collect();
        relations.sort_by(|a, b| a.key().cmp(&b.key()));
        filter.apply(&mut relations, Relation::key)?;

        let columns = session.texts(&format!(
            "SELECT table_schema, table_name, column_name, column_type, column_comment, privileges \
             FROM information_schema.columns WHERE {chosen} ORDER BY ordinal_position"
        ))?;
        let keys = session.texts(&format!(
            "SELECT table_schema, table_name, constraint_name, column_name, referenced_table_schema, \
                 referenced_table_name, referenced_column_name, ordinal_position \
             FROM information_schema.key_column_usage WHERE {chosen} ORDER BY constraint_name, ordinal_position"
        ))?;
        let mut columns = by_table(&columns);
        let mut keys = by_table(&keys);
        for relation in &mut relations {
            let (database, name) = relation.key();
            let key = [database.to_owned(), name.to_owned()];
            columns
                .remove(&key[..])
                .unwrap_or_default()
                .into_iter()
                .try_for_each(|row| relation.add_column(row))?;
            keys.remove(&key[..])
                .unwrap_or_default()
                .into_iter()
                .for_each(|row| relation.add_key_column(row));
            // The server does not list such columns, and only refuses a query for them.
            relation.has_forbidden_columns = session
                .columns(&format!("SELECT * FROM {}", relation.name()))
                .is_err();
        }

        let unreadable = relations.extract_if(.., |relation| relation.table.columns.is_empty());
        let names: Vec<_> = unreadable.map(|relation| relation.table.name).collect();
        let note = format!(
            "left out, as this user may not read them, or as they are broken views: {}",
            some_of(&names, 10)
        );
        Ok(Self {
            with_database: relations
                .iter()
                .any(|relation| relation.table.database != relations[0].table.database),
            relations,
            notes: Vec::from_iter((!names.is_empty()).then_some(note)),
        })
    }
}

/// The rest of each row, by its first two values.
fn by_table(rows: &[Vec<String>]) -> HashMap<&[String], Vec<&[String]>> {
    let mut tables = HashMap::<_, Vec<_>>::new();
    for (table, rest) in rows.iter().filter_map(|row| row.split_at_checked(2)) {
        tables.entry(table).or_default().push(rest);
    }
    tables
}

impl Relation {
    fn new(row: Vec<String>) -> Option<Self> {
        let [database, name, kind, engine, rows, bytes, comment] = row.try_into().ok()?;
        let is_view = kind.contains("VIEW");
        Some(Self {
            table: Table {
                database,
                name,
                comment: Some(comment).filter(|text| !text.is_empty() && !is_view),
                ..Table::default()
            },
            type_names: Vec::new(),
            has_forbidden_columns: false,
            is_view,
            is_in_snapshot: !WITHOUT_SNAPSHOT.contains(&&*engine),
            rows: rows.parse().unwrap_or(0),
            bytes: bytes.parse().unwrap_or(0),
        })
    }

    fn key(&self) -> (&str, &str) {
        (&self.table.database, &self.table.name)
    }

    fn add_column(&mut self, row: &[String]) -> Result<()> {
        let [name, type_name, comment, privileges] = row else {
            return Ok(());
        };
        if !privileges.contains("select") {
            return Ok(());
        }
        let kind = MyType::parse(&mut Tokens::new(type_name))?;
        self.table.columns.push(Column {
            comment: Some(comment.clone()).filter(|text| !text.is_empty()),
            ..Column::new(self.table.columns.len(), name.clone(), kind)
        });
        self.type_names.push(type_name.clone());
        Ok(())
    }

    fn add_key_column(&mut self, row: &[String]) {
        let table = &mut self.table;
        match row {
            [key, column, ..] if key == "PRIMARY" => table.primary_key.push(column.clone()),
            [_, column, database, parent, referenced, position] if !parent.is_empty() => {
                if position == "1" {
                    table.foreign_keys.push(ForeignKey {
                        columns: Vec::new(),
                        table: Name {
                            schema: Some(database.clone()),
                            name: parent.clone(),
                        },
                        references: Vec::new(),
                    });
                }
                if let Some(key) = table.foreign_keys.last_mut() {
                    key.columns.push(column.clone());
                    key.references.push(referenced.clone());
                }
            }
            _ => {}
        }
    }

    /// A view may send other types than it lists, so its values come as text.
    pub fn select(&self) -> Select<'_> {
        let protocol = if self.is_view {
            Protocol::Text
        } else {
            Protocol::Binary
        };
        Select::all_of(&self.name(), &self.table.columns, protocol)
    }

    fn name(&self) -> String {
        format!(
            "{}.{}",
            ident(&self.table.database),
            ident(&self.table.name)
        )
    }

    pub fn declare(&self, with_database: bool, staged: &mut StagedTable) {
        staged.declared = self.table.declared(with_database);
        staged.declared.is_view = self.is_view;
        if self.has_forbidden_columns {
            staged
                .notes
                .push("columns that this user may not read are left out".to_owned());
        }
    }
}
