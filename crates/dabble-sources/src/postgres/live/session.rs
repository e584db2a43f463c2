//! One connection, in one read-only snapshot.

use std::fmt::Display;
use std::time::Duration;

use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_store::limits;
use dabble_store::load::LoginCheck;
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::row::RowIndex;
use tokio_postgres::types::{FromSql, ToSql};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;
use super::tls;
use crate::live::net::{self, Net};
use crate::postgres::failure::failure;

/// Values are spelled as pg_dump has them spelled, and a table's rows come in the same order each time.
const SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC; \
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL lc_monetary = 'C'; \
    SET LOCAL standard_conforming_strings = on; SET LOCAL synchronize_seqscans = off; \
    SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; \
    SET LOCAL lock_timeout = '30s'";

pub(super) struct Session {
    client: Client,
    // Declared after the client, whose drop is what lets the connection end politely.
    line: Line,
    tls: MakeRustlsConnect,
    config: Config,
}

struct Line {
    net: Net,
    connection: JoinHandle<()>,
}

impl Session {
    pub fn open(settings: &Settings, cancel: &CancellationToken) -> Result<Self> {
        let config = settings.config()?;
        let patience = config
            .get_connect_timeout()
            .copied()
            .unwrap_or(net::CONNECT_TIME);
        let patience = patience * config.get_hosts().len().max(1) as u32;
        Self::connect(&config, tls::connector(settings)?, patience, cancel)?
            .map_err(|error| match error {
                Some(error) => explain_login(&error, settings),
                None => net::unreachable(settings.server(), "it does not answer"),
            })?
            .begin()
    }

    /// For a server on a private socket.
    pub fn open_plain(config: &Config, cancel: &CancellationToken) -> Result<Self> {
        let connected = Self::connect(
            config,
            tls::connector(&Settings::default())?,
            net::CONNECT_TIME,
            cancel,
        )?;
        connected
            .map_err(|error| error.map_or_else(|| Error::new("Postgres does not answer"), failure))?
            .begin()
    }

    /// Another connection like this one, if the server allows it.
    pub fn sibling(&self) -> Option<Self> {
        let cancel = self.line.net.cancel();
        let connected = Self::connect(&self.config, self.tls.clone(), net::CONNECT_TIME, cancel);
        connected.ok()?.ok()?.begin().ok()
    }

    pub fn check_login(settings: &Settings, cancel: &CancellationToken) -> LoginCheck {
        let connect = || {
            Self::connect(
                &settings.config()?,
                tls::connector(settings)?,
                limits::LOGIN_CHECK_TIME,
                cancel,
            )
        };
        match connect() {
            Ok(Ok(_)) => LoginCheck::Passed,
            Ok(Err(Some(error)))
                if lacks_password(&error) || error.code().is_some_and(is_bad_login) =>
            {
                LoginCheck::Refused(explain_login(&error, settings))
            }
            _ => LoginCheck::Unanswered,
        }
    }

    /// The inner error is `None` for a server that did not answer in time.
    fn connect(
        config: &Config,
        tls: MakeRustlsConnect,
        patience: Duration,
        cancel: &CancellationToken,
    ) -> Result<Result<Self, Option<tokio_postgres::Error>>> {
        let net = Net::new(cancel)?;
        let connected = net.run(async {
            let connected = tokio::time::timeout(patience, config.connect(tls.clone())).await;
            let connected = connected
                .map_err(|_| None)
                .and_then(|connected| connected.map_err(Some));
            Ok(connected
                .map(|(client, connection)| (client, tokio::spawn(async { _ = connection.await }))))
        })?;
        Ok(connected.map(|(client, connection)| Self {
            client,
            line: Line { net, connection },
            tls,
            config: config.clone(),
        }))
    }

    fn begin(self) -> Result<Self> {
        self.execute(SNAPSHOT).map(|()| self)
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        self.run(async { self.client.batch_execute(sql).await.map_err(failure) })
    }

    pub fn query(&self, sql: &str, parameters: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>> {
        self.run(async { self.client.query(sql, parameters).await.map_err(failure) })
    }

    /// Runs work on the connection. If it is stopped here, it is stopped on the server too.
    pub fn run<T: Send>(&self, work: impl Future<Output = Result<T>> + Send) -> Result<T> {
        self.line.net.run(work).inspect_err(|error| {
            if error.kind == ErrorKind::Cancelled {
                self.line
                    .net
                    .run_briefly(self.client.cancel_token().cancel_query(self.tls.clone()));
            }
        })
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.net.run_briefly(&mut self.connection);
    }
}

fn is_bad_login(code: &SqlState) -> bool {
    [
        SqlState::INVALID_PASSWORD,
        SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
    ]
    .contains(code)
}

fn lacks_password(error: &tokio_postgres::Error) -> bool {
    dabble_net::root_cause(error) == "password missing"
}

fn explain_login(error: &tokio_postgres::Error, settings: &Settings) -> Error {
    const PASSWORD: &str = "give the right password in the URL, in PGPASSWORD or in ~/.pgpass.";
    let cause = dabble_net::root_cause(error);
    match error.as_db_error() {
        Some(said) => Error::new(format!("Postgres says: {}", said.message())).hint(match *said.code() {
            SqlState::INVALID_PASSWORD => PASSWORD,
            SqlState::INVALID_CATALOG_NAME => "the database's name is the URL's path, as in postgres://host/shop.",
            _ => "check the user's name and `sslmode`, or ask whoever runs the server.",
        }),
        None if lacks_password(error) => Error::new("the server wants a password").hint(PASSWORD),
        None if error.to_string().contains("TLS") => {
            Error::new(format!("TLS with {} failed: {cause}", settings.server()))
                .hint("check `sslmode`, and name the certificate that signed the server's with `sslrootcert=FILE`.")
        }
        None => net::unreachable(settings.server(), &cause),
    }
}

/// One value of a row, by its column's name or place.
pub(super) fn field<'a, T: FromSql<'a>>(
    row: &'a Row,
    column: impl RowIndex + Display,
) -> Result<T> {
    row.try_get(column).map_err(failure)
}
