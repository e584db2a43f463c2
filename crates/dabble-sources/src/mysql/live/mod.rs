//! A running MySQL or MariaDB, whose tables are copied in one snapshot.

mod describe;
mod guard;
mod remote;
mod session;
mod settings;

use std::path::Path;

use dabble_core::text::some_of;
use dabble_core::{CancellationToken, ErrorKind, Result};
use dabble_store::load::{Identity, Loader, LoginCheck, Reader, RowWriter, TablePath};
use dabble_store::{DatasetKind, limits};
use encoding_rs::UTF_8;

use self::describe::{Listing, Relation};
use self::remote::Query;
use self::session::Session;
use self::settings::Settings;
use super::catalog::Column;
use super::decode::{Decoder, Seen};
use super::values::Value;
use crate::kind::{Field, NamedReader, ServerKind};
use crate::live::{Address, COPY_LESS, Filter, Login};

/// The size of a copy is checked after each so many rows.
const CHECKED_ROWS: u64 = 256;

pub(crate) const SERVER: ServerKind = ServerKind {
    name: "MySQL",
    schemes: &["mysql", "mariadb", "mysql+", "mariadb+"],
    login: Login::Password,
    secret_variables: &[("MYSQL_PWD", "password")],
    can_be_anonymous: false,
    fields: &[
        Field::new("host", "Host", "localhost:3306"),
        Field::new("path", "Database", "shop"),
        Field::USER,
        Field::PASSWORD,
        Field::TABLES,
    ],
    tls_option: Some(("ssl-mode", "required")),
    open: |address, _, _| {
        let server = Server::new(address)?;
        Ok(NamedReader {
            name: server
                .settings
                .database
                .clone()
                .unwrap_or_else(|| "mysql".to_owned()),
            reader: Box::new(server),
        })
    },
    query: Some(|address, sql| {
        Ok(Box::new(Query {
            server: Server::new(address)?,
            sql: sql.to_owned(),
        }))
    }),
};

struct Server {
    address: Address,
    settings: Settings,
}

impl Server {
    fn new(address: &Address) -> Result<Self> {
        Ok(Self {
            address: address.clone(),
            settings: Settings::of(address)?,
        })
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
        let mut session = Session::open(&self.settings, &options.cancel)?;
        let listing = Listing::of(&mut session, self.settings.database.as_deref(), &filter)?;
        listing.notes.iter().for_each(|note| loader.note(note));
        if self.address.switch("remote")? == Some(true) {
            return remote::link(&self.address, session.engine(), &listing, loader);
        }
        options.live.check_size(
            listing
                .relations
                .iter()
                .map(|relation| relation.bytes)
                .sum(),
            COPY_LESS,
        )?;
        let mut bytes = 0;
        for relation in &listing.relations {
            let path = relation.table.path(listing.with_database);
            let hurries = relation.is_view && !filter.is_listed();
            if hurries {
                session.limit_time(Some(limits::VIEW_TIME))?;
            }
            match copy(
                &mut session,
                &relation.select(),
                &relation.table.columns,
                path.clone(),
                &mut bytes,
                loader,
            ) {
                Ok(()) => relation.declare(listing.with_database, loader.newest()),
                Err(error) if relation.is_view && error.kind == ErrorKind::Sql => {
                    loader.skip_view(&path, error)?
                }
                Err(error) => {
                    return Err(error
                        .recast(ErrorKind::Sql, ErrorKind::Failed)
                        .at(format_args!("table {}", path.join("."))));
                }
            }
            if hurries {
                session.limit_time(None)?;
            }
        }
        note_unisolated(&listing.relations, loader);
        Ok(())
    }
}

/// Adds the table that `select` gives. `bytes` counts what has been copied from the server.
fn copy(
    session: &mut Session,
    select: &str,
    columns: &[Column],
    path: TablePath,
    bytes: &mut u64,
    loader: &mut Loader<'_>,
) -> Result<()> {
    let live = &loader.job().options.live;
    let before = *bytes;
    let mut write = |out: &mut RowWriter<'_>| -> Result<Seen> {
        for column in columns {
            out.column(&column.name, column.kind.column_type());
        }
        let mut decoder = Decoder::default();
        let mut rows = 0;
        *bytes = before;
        session.each_row(select, |values| {
            for (index, (column, value)) in columns.iter().zip(values).enumerate() {
                let Some(value) = value else { continue };
                *bytes += value.len() as u64;
                let written = decoder.write(&column.kind, Value::Text(value, UTF_8), out, index);
                written.map_err(|error| error.at(format_args!("column {}", column.name)))?;
            }
            rows += 1;
            if rows % CHECKED_ROWS == 0 {
                live.check_size(*bytes, COPY_LESS)?;
            }
            out.end_row()
        })?;
        Ok(decoder.seen)
    };
    let added = loader.add_pieces(path, |pieces| pieces.run(&mut write))?;
    added.found.apply(columns, loader)
}

fn note_unisolated(relations: &[Relation], loader: &mut Loader<'_>) {
    let unisolated = relations.iter().filter(|relation| !relation.is_in_snapshot);
    let names: Vec<_> = unisolated.map(|relation| &relation.table.name).collect();
    if !names.is_empty() {
        loader.note(format!(
            "the engines of these tables keep no snapshot, so writes during the copy may be in them: {}",
            some_of(&names, 10)
        ));
    }
}
