//! A Postgres whose tables stay where they are, and the SELECTs that are sent to it.

use std::path::Path;

use dabble_core::sql::ident;
use dabble_core::{Column, Error, ErrorKind, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{Identity, Loader, Reader, RowWriter, StagedTable};

use super::describe::{Listing, kind_of};
use super::scan::Scan;
use super::session::{Session, field};
use super::settings::Settings;
use super::withheld;
use crate::live::Address;
use crate::live::select::blame_query;
use crate::live::select::{Select, Token, only_select, refused};
use crate::postgres::catalog::{Catalog, Key};
use crate::postgres::failure::failure;
use crate::postgres::tables;

/// A read-only transaction still lets a function end sessions, read files or call other servers, and Postgres
/// marks all such functions volatile. Its own tables, and the functions that read any table, hold passwords.
const FORBIDDEN: &str = "
    SELECT 'the function ' || proname FROM pg_catalog.pg_proc WHERE proname = ANY($1::text[]::name[])
       AND (provolatile = 'v' OR proname ~ '_to_xml|^current_setting$|^pg_show_|^pg_stat_get_|^crosstab|^connectby$')
       AND NOT (pronamespace = 'pg_catalog'::regnamespace AND proname IN
                ('random', 'random_normal', 'gen_random_uuid', 'clock_timestamp', 'bernoulli', 'system'))
    UNION ALL
    SELECT 'the system table ' || relname FROM pg_catalog.pg_class WHERE relname = ANY($2::text[]::name[])
       AND (relnamespace = 'pg_catalog'::regnamespace
            OR (relnamespace = 'information_schema'::regnamespace AND relname ~ '^_pg_|_options$'))";

const TYPE_NAMES: &str = "SELECT pg_catalog.format_type(id, size)
    FROM unnest($1::oid[], $2::int4[]) WITH ORDINALITY AS t(id, size, place) ORDER BY place";

/// Adds the listed tables to the dataset, without their rows.
pub(super) fn link(address: &Address, listing: &Listing, loader: &mut Loader<'_>) -> Result<()> {
    let path = |key: &Key| key.path(false);
    for relation in listing.readable(loader) {
        let table = &listing.catalog.tables[relation.index];
        let columns = table
            .columns
            .iter()
            .zip(&relation.type_names)
            .map(|(column, type_name)| Column::new(&column.name, type_name.as_str()));
        let link = address.link("Postgres", relation.sql.clone())?;
        let staged = loader.add_table(StagedTable::linked(
            path(&table.key),
            link,
            columns.collect(),
            relation.estimated_rows,
        ));
        staged.declared = tables::declared(&listing.catalog, relation.index, &path);
        staged.notes.extend(withheld(relation));
    }
    Ok(())
}

/// One SELECT, read as a source of one table.
pub(crate) struct Query {
    pub address: Address,
    pub sql: String,
}

impl Reader for Query {
    fn identity(&self) -> Identity {
        Identity::of("postgres query").with("sql", &self.sql)
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Connector
    }

    fn path(&self) -> &Path {
        self.address.as_path()
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        self.run(loader).map_err(blame_query)
    }
}

impl Query {
    fn run(&self, loader: &mut Loader<'_>) -> Result<()> {
        let select = Select::check(&self.sql)?;
        let session = Session::open(&Settings::of(&self.address)?, loader.job().cancel())?;
        check_names(&session, &select.tokens)?;
        if let Some(schema) = self.address.option("schema") {
            session.execute(&format!(
                "SET LOCAL search_path = {}, public",
                ident(schema)
            ))?;
        }
        // What prepares on its own cannot reach out of the brackets that COPY puts around it.
        let statement = session
            .run(async { session.client().prepare(&select.sql).await.map_err(failure) })
            .map_err(with_dialect_hint)?;
        let (ids, sizes): (Vec<_>, Vec<_>) = statement
            .columns()
            .iter()
            .map(|column| (column.type_().oid(), column.type_modifier()))
            .unzip();
        if ids.is_empty() {
            return Err(only_select());
        }
        let type_names = session.query(TYPE_NAMES, &[&ids, &sizes])?;
        let kinds = type_names
            .iter()
            .map(|row| Ok(kind_of(field(row, 0)?, &Catalog::default())));
        let kinds = kinds.collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> = statement
            .columns()
            .iter()
            .map(|column| column.name())
            .zip(&kinds)
            .collect();
        let scan = Scan::of_query(select.sql.clone(), columns, &loader.job().options.live);
        let added = loader.add_rows(Vec::new(), |out: &mut RowWriter<'_>| {
            scan.restart();
            scan.write(&session, "", out)
        });
        added.map(drop).map_err(with_dialect_hint)
    }
}

fn check_names(session: &Session, tokens: &[Token]) -> Result<()> {
    let mut called = Vec::new();
    let mut named = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let Token::Name(name) = token else { continue };
        // `(x).f` is another way to write `f(x)`.
        if tokens.get(at + 1) == Some(&Token::Symbol('('))
            || tokens[..at].last() == Some(&Token::Symbol('.'))
        {
            called.push(name);
        }
        named.push(name);
    }
    match session.query(FORBIDDEN, &[&called, &named])?.first() {
        Some(row) => Err(refused(
            format!(
                "{} is not allowed in a remote query",
                field::<&str>(row, 0)?
            ),
            "a remote query reads only the data, and calls no function that is marked VOLATILE.",
        )),
        None => Ok(()),
    }
}

fn with_dialect_hint(mut error: Error) -> Error {
    if error.kind == ErrorKind::Sql {
        error.hint.get_or_insert_with(|| {
            "write Postgres's dialect, with the tables' names on the server.".to_owned()
        });
    }
    error
}
