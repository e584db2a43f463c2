//! A running Postgres, whose tables are copied in one snapshot.

mod binary;
mod describe;
mod ranges;
mod remote;
mod scan;
mod session;
mod settings;
mod tls;
mod verifier;

use std::path::Path;

use dabble_core::text::some_of;
use dabble_core::{CancellationToken, Result};
use dabble_store::load::{Identity, Loader, LoginCheck, Reader};
use dabble_store::{DatasetKind, limits};

use self::describe::{Listing, Relation};
use self::ranges::Ranges;
use self::remote::Query;
use self::scan::Scan;
use self::session::Session;
use self::settings::Settings;
use super::catalog::Key;
use super::tables;
use crate::kind::{Field, NamedReader, ServerKind};
use crate::live::{Address, COPY_LESS, Filter, Login};

pub(crate) const SERVER: ServerKind = ServerKind {
    name: "Postgres",
    schemes: &["postgres", "postgresql", "postgres+", "postgresql+"],
    login: Login::Password,
    secret_variables: &[("PGPASSWORD", "password")],
    can_be_anonymous: false,
    fields: &[
        Field::new("host", "Host", "localhost:5432"),
        Field::new("path", "Database", "shop"),
        Field::USER,
        Field::PASSWORD,
        Field::TABLES,
    ],
    tls_option: Some(("sslmode", "require")),
    open: |address, _, _| {
        let server = Server::new(address)?;
        Ok(NamedReader {
            name: server.database().to_owned(),
            reader: Box::new(server),
        })
    },
    query: Some(|address, sql| {
        Ok(Box::new(Query {
            address: address.clone(),
            sql: sql.to_owned(),
        }))
    }),
};

pub(crate) struct Server {
    address: Address,
    settings: Settings,
}

impl Server {
    pub fn new(address: &Address) -> Result<Self> {
        Ok(Self {
            address: address.clone(),
            settings: Settings::of(address)?,
        })
    }

    pub fn database(&self) -> &str {
        self.settings.get("dbname").unwrap_or_default()
    }
}

impl Reader for Server {
    fn identity(&self) -> Identity {
        self.settings.identity()
    }

    fn path(&self) -> &Path {
        self.address.as_path()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Connector
    }

    fn check_login(&self, cancel: &CancellationToken) -> LoginCheck {
        Session::check_login(&self.settings, cancel)
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let options = loader.job().options;
        let filter = Filter::of(&self.address)?;
        let session = Session::open(&self.settings, &options.cancel)?;
        let listing = Listing::of(&session, "", self.address.option("schema"), &filter)?;
        if self.address.switch("remote")? == Some(true) {
            return remote::link(&self.address, &listing, loader);
        }
        options.live.check_size(listing.bytes(), COPY_LESS)?;
        copy(&session, &listing, false, !filter.is_listed(), loader)
    }
}

/// Copies whole databases, each given by its name in table names and the way to it.
pub(super) fn copy_databases(
    databases: &[(&str, tokio_postgres::Config)],
    loader: &mut Loader<'_>,
) -> Result<()> {
    let mut described = Vec::new();
    for (name, config) in databases {
        let session = Session::open_plain(config, loader.job().cancel())?;
        let listing = Listing::of(&session, name, None, &Filter::default())?;
        described.extend((!listing.relations.is_empty()).then_some((session, listing)));
    }
    let several = described.len() > 1;
    described
        .iter()
        .try_for_each(|(session, listing)| copy(session, listing, several, true, loader))
}

fn copy(
    session: &Session,
    listing: &Listing,
    with_database: bool,
    hurry_views: bool,
    loader: &mut Loader<'_>,
) -> Result<()> {
    let catalog = &listing.catalog;
    let path = |key: &Key| key.path(with_database);
    let (foreign, own): (Vec<_>, Vec<_>) = listing
        .readable(loader)
        .into_iter()
        .partition(|r| r.kind == "f" && hurry_views);
    if !foreign.is_empty() {
        let names: Vec<_> = foreign
            .iter()
            .map(|relation| catalog.tables[relation.index].key.to_string())
            .collect();
        loader.note(format!(
            "foreign tables are left out unless `tables` lists them: {}",
            some_of(&names, 10)
        ));
    }
    // TRUNCATE would empty a table even for an older snapshot.
    let lockable = own
        .iter()
        .filter(|relation| relation.is_lockable)
        .map(|relation| relation.sql.as_str());
    let lockable = lockable.collect::<Vec<_>>().join(", ");
    if !lockable.is_empty() {
        session.execute(&format!("LOCK TABLE {lockable} IN ACCESS SHARE MODE"))?;
    }
    let ranges = Ranges::of(session, &own, loader.job().threads())?;
    for relation in own {
        let table = &catalog.tables[relation.index];
        let mut scan = Scan::of_table(table, relation, &loader.job().options.live);
        let is_view = matches!(relation.kind.as_str(), "v" | "m");
        if is_view {
            let patience = if hurry_views && relation.kind == "v" {
                limits::VIEW_TIME.as_millis()
            } else {
                0
            };
            session.execute(&format!(
                "SAVEPOINT trial; SET LOCAL statement_timeout = {patience}"
            ))?;
        }
        let copy = |loader: &mut Loader<'_>, scan: &Scan<'_>| {
            let added = loader.add_pieces(path(&table.key), |pieces| {
                scan.restart();
                ranges.split(relation, scan, session, pieces)
            });
            added.map(|_| ())
        };
        let mut added = copy(loader, &scan);
        if added.is_ok() && scan.turn_to_text() {
            added = loader.drop_newest().and_then(|()| copy(loader, &scan));
        }
        let added = added.map(|()| {
            let staged = loader.newest();
            staged.declared = tables::declared(catalog, relation.index, &path);
            staged.declared.is_view = is_view;
            staged
                .notes
                .extend(tables::notes(catalog, &catalog.family(relation.index)));
            staged.notes.extend(withheld(relation));
        });
        // A view's failure is only a note, unless it was the connection that failed.
        let is_recovered = is_view && session.execute("ROLLBACK TO trial; RELEASE trial").is_ok();
        match added {
            Err(error) if is_recovered => loader.skip_view(&path(&table.key), error)?,
            added => added.map_err(|error| error.at(format_args!("table {}", table.key)))?,
        }
    }
    Ok(())
}

/// What the server keeps from this user without saying so.
fn withheld(relation: &Relation) -> impl Iterator<Item = String> {
    let columns = &relation.forbidden_columns;
    let columns = (!columns.is_empty()).then(|| {
        format!(
            "columns that this user may not read are left out: {}",
            some_of(columns, 10)
        )
    });
    let rows = relation
        .has_row_security
        .then(|| "it has only the rows that row-level security shows this user".to_owned());
    columns.into_iter().chain(rows)
}
