//! A running MySQL or MariaDB, whose tables are copied in one snapshot.

mod describe;
mod guard;
mod remote;
mod rows;
mod session;
mod settings;

use std::path::Path;

use dabble_core::text::some_of;
use dabble_core::{CancellationToken, ErrorKind, Result};
use dabble_store::load::{Identity, Loader, LoginCheck, Reader};
use dabble_store::{DatasetKind, limits};

use self::describe::{Listing, Relation};
use self::remote::Query;
use self::session::Session;
use self::settings::Settings;
use crate::kind::{Field, NamedReader, ServerKind};
use crate::live::{Address, COPY_LESS, Filter, Login};

pub(crate) const SERVER: ServerKind = ServerKind {
    name: "MySQL",
    schemes: &["mysql", "mariadb", "mysql2", "mysql+", "mariadb+"],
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
            match relation
                .select()
                .copy(&mut session, path.clone(), &mut bytes, loader)
            {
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
