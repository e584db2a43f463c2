//! Reads a server's catalog into the one that a dump's statements would build.

use std::collections::HashMap;

use dabble_core::Result;
use dabble_core::text::some_of;
use dabble_store::load::Loader;

use super::session::{Session, field};
use crate::live::Filter;
use crate::postgres::catalog::{Catalog, Column, Domain, ForeignKey, Key, Table};
use crate::postgres::tokens::{Name, Tokens};
use crate::postgres::types::{self, PgType};

const DOMAINS: &str = "SELECT n.nspname::text, t.typname::text, format_type(t.typbasetype, t.typtypmod)
    FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.typtype = 'd' ORDER BY t.oid";

const ENUMS: &str = "SELECT n.nspname::text, t.typname::text, array_agg(e.enumlabel::text ORDER BY e.enumsortorder)
    FROM pg_enum e JOIN pg_type t ON t.oid = e.enumtypid JOIN pg_namespace n ON n.oid = t.typnamespace GROUP BY 1, 2";

const RELATIONS: &str = "
    SELECT c.oid, n.nspname::text AS schema, c.relname::text AS name, format('%I.%I', n.nspname, c.relname) AS sql,
           c.relkind::text AS kind, c.relispartition, obj_description(c.oid, 'pg_class') AS comment,
           ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid) AS parents,
           has_schema_privilege(n.oid, 'USAGE') AS is_reachable,
           c.relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'SELECT') AS is_lockable,
           c.relrowsecurity AND row_security_active(c.oid) AS has_row_security,
           greatest(c.reltuples, 0)::int8 AS estimate, greatest(c.relpages, 0)::int8 * 8192 AS bytes
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
      AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e' AND classid = 'pg_class'::regclass)
    ORDER BY c.oid";

const COLUMNS: &str = "
    SELECT attrelid, attname::text AS name, format_type(atttypid, atttypmod) AS type,
           col_description(attrelid, attnum) AS comment, has_column_privilege(attrelid, attnum, 'SELECT') AS is_readable
    FROM pg_attribute WHERE attrelid = ANY($1) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum";

const KEYS: &str = "
    SELECT conrelid, confrelid,
           ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY k(number, place)
                 JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place) AS columns,
           ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k(number, place)
                 JOIN pg_attribute ON attrelid = confrelid AND attnum = number ORDER BY place) AS targets
    FROM pg_constraint WHERE contype IN ('p', 'f') AND conrelid = ANY($1) ORDER BY conname";

pub(super) struct Listing {
    /// Every table and view, partitions too. Only the chosen ones have their columns.
    pub catalog: Catalog,
    /// The chosen ones.
    pub relations: Vec<Relation>,
    /// By a table's place in the catalog: its size when the server last looked.
    sizes: Vec<u64>,
}

pub(super) struct Relation {
    /// Its place in the catalog.
    pub index: usize,
    pub oid: u32,
    /// Its name in SQL.
    pub sql: String,
    /// `pg_class.relkind`.
    pub kind: String,
    is_reachable: bool,
    pub is_lockable: bool,
    pub has_row_security: bool,
    pub estimated_rows: u64,
    /// Postgres's names for the types of the readable columns.
    pub type_names: Vec<String>,
    pub forbidden_columns: Vec<String>,
}

impl Listing {
    pub fn of(
        session: &Session,
        database: &str,
        schema: Option<&str>,
        filter: &Filter,
    ) -> Result<Self> {
        // With no search path, every name that the server spells has its schema.
        session.execute("SET LOCAL search_path = ''")?;
        let catalog = Catalog {
            database: database.to_owned(),
            ..Catalog::default()
        };
        let mut listing = Self {
            catalog,
            relations: Vec::new(),
            sizes: Vec::new(),
        };
        listing.read_enums(session)?;
        listing.read_domains(session)?;
        let places = listing.read_relations(session)?;
        let tables = &listing.catalog.tables;
        listing.relations.retain(|relation| {
            let table = &tables[relation.index];
            !table.is_partition && schema.is_none_or(|schema| schema == table.key.schema)
        });
        let mut chosen: Vec<_> = listing
            .relations
            .drain(..)
            .map(|relation| (&tables[relation.index].key, relation))
            .collect();
        filter.apply(&mut chosen, |(key, _)| (&key.schema, &key.name))?;
        listing.relations = chosen.into_iter().map(|(_, relation)| relation).collect();
        listing.read_columns(session)?;
        listing.read_keys(session, &places)?;
        // A view may call a function that counts on the usual one.
        session.execute("SET LOCAL search_path TO DEFAULT")?;
        Ok(listing)
    }

    fn read_enums(&mut self, session: &Session) -> Result<()> {
        for row in session.query(ENUMS, &[])? {
            let key = self.catalog.key(&Name {
                schema: Some(field(&row, 0)?),
                name: field(&row, 1)?,
            });
            self.catalog.enums.insert(key, field(&row, 2)?);
        }
        Ok(())
    }

    fn read_domains(&mut self, session: &Session) -> Result<()> {
        for row in session.query(DOMAINS, &[])? {
            let key = self.catalog.key(&Name {
                schema: Some(field(&row, 0)?),
                name: field(&row, 1)?,
            });
            let kind = kind_of(field(&row, 2)?, &self.catalog);
            self.catalog.domains.insert(
                key,
                Domain {
                    kind,
                    default: None,
                },
            );
        }
        Ok(())
    }

    /// Returns each relation's place in the catalog, by its id.
    fn read_relations(&mut self, session: &Session) -> Result<HashMap<u32, usize>> {
        let rows = session.query(RELATIONS, &[])?;
        let places = rows
            .iter()
            .zip(0..)
            .map(|(row, index)| Ok((field(row, "oid")?, index)));
        let places = places.collect::<Result<HashMap<u32, usize>>>()?;
        for row in &rows {
            let name = Name {
                schema: Some(field(row, "schema")?),
                name: field(row, "name")?,
            };
            let mut table = Table::new(self.catalog.key(&name));
            (table.is_partition, table.comment) =
                (field(row, "relispartition")?, field(row, "comment")?);
            table.parents = field::<Vec<u32>>(row, "parents")?
                .iter()
                .filter_map(|id| places.get(id).copied())
                .collect();
            self.sizes.push(field::<i64>(row, "bytes")? as u64);
            self.relations.push(Relation {
                index: self.catalog.add(table),
                oid: field(row, "oid")?,
                sql: field(row, "sql")?,
                kind: field(row, "kind")?,
                is_reachable: field(row, "is_reachable")?,
                is_lockable: field(row, "is_lockable")?,
                has_row_security: field(row, "has_row_security")?,
                estimated_rows: field::<i64>(row, "estimate")? as u64,
                type_names: Vec::new(),
                forbidden_columns: Vec::new(),
            });
        }
        Ok(places)
    }

    fn ids(&self) -> Vec<u32> {
        self.relations.iter().map(|relation| relation.oid).collect()
    }

    fn read_columns(&mut self, session: &Session) -> Result<()> {
        let ids = self.ids();
        for row in session.query(COLUMNS, &[&ids])? {
            let Ok(at) = ids.binary_search(&field(&row, "attrelid")?) else {
                continue;
            };
            let relation = &mut self.relations[at];
            let name = field(&row, "name")?;
            let type_name = field(&row, "type")?;
            if relation.is_reachable && field::<Option<bool>>(&row, "is_readable")? == Some(true) {
                let column = Column::new(name, kind_of(type_name, &self.catalog));
                self.catalog.tables[relation.index].columns.push(Column {
                    comment: field(&row, "comment")?,
                    ..column
                });
                relation.type_names.push(type_name.to_owned());
            } else {
                relation.forbidden_columns.push(name);
            }
        }
        Ok(())
    }

    fn read_keys(&mut self, session: &Session, places: &HashMap<u32, usize>) -> Result<()> {
        let tables = &mut self.catalog.tables;
        for row in session.query(
            KEYS,
            &[&self
                .relations
                .iter()
                .map(|relation| relation.oid)
                .collect::<Vec<_>>()],
        )? {
            let Some(&own) = places.get(&field(&row, "conrelid")?) else {
                continue;
            };
            let (columns, parent): (_, u32) = (field(&row, "columns")?, field(&row, "confrelid")?);
            if parent == 0 {
                tables[own].primary_key = columns;
            } else if let Some(Key { schema, name, .. }) = places
                .get(&parent)
                .map(|parent| tables[*parent].key.clone())
            {
                let table = Name {
                    schema: Some(schema),
                    name,
                };
                tables[own].foreign_keys.push(ForeignKey {
                    columns,
                    table,
                    references: field(&row, "targets")?,
                });
            }
        }
        Ok(())
    }

    /// The chosen relations that have a column to read. The others become notes.
    pub fn readable(&self, loader: &mut Loader<'_>) -> Vec<&Relation> {
        let (readable, others): (Vec<_>, Vec<_>) = self
            .relations
            .iter()
            .partition(|relation| !relation.type_names.is_empty());
        let (bare, forbidden): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|relation| relation.forbidden_columns.is_empty());
        let name = |relation: &Relation| self.catalog.tables[relation.index].key.to_string();
        bare.into_iter().for_each(|relation| {
            loader.note(format!(
                "table {} is left out: it has no columns",
                name(relation)
            ))
        });
        if !forbidden.is_empty() {
            let names: Vec<_> = forbidden.into_iter().map(name).collect();
            loader.note(format!(
                "left out, as this user may not read them: {}",
                some_of(&names, 20)
            ));
        }
        readable
    }

    /// Roughly what a copy would take.
    pub fn bytes(&self) -> u64 {
        let readable = self
            .relations
            .iter()
            .filter(|relation| !relation.type_names.is_empty());
        readable
            .flat_map(|relation| self.catalog.family(relation.index))
            .map(|index| self.sizes[index])
            .sum()
    }
}

/// The type that `format_type` spelled.
pub(super) fn kind_of(type_name: &str, catalog: &Catalog) -> PgType {
    let written = types::parse(&mut Tokens::new(type_name, false), |name| {
        catalog.own_type(name)
    });
    written.map_or(PgType::Text(None), |written| written.kind)
}
