//! One connection, in one read-only snapshot. Only locking the whole server would let a second one share it.

use std::time::Duration;

use dabble_core::text::shorten;
use dabble_core::{CancellationToken, Error, ErrorKind, Result, conceal};
use dabble_store::limits;
use dabble_store::load::LoginCheck;
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, DriverError, Error as Failure, IoError, QueryResult, Value};

use super::settings::{Settings, TlsMode};
use crate::live::net::{self, Net};

/// Values are spelled as in a dump, quotes are standard SQL's, and no setting of the server's cuts a result short.
const SNAPSHOT: &str = "SET NAMES utf8mb4; \
    SET time_zone = '+00:00', sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,ONLY_FULL_GROUP_BY', \
        sql_select_limit = 18446744073709551615, group_concat_max_len = 16777216, net_write_timeout = 3600, \
        lock_wait_timeout = 30; \
    SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; \
    START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";

const BAD_LOGIN: [u16; 3] = [1044, 1045, 1698];
const UNKNOWN_DATABASE: u16 = 1049;
const TABLE_CHANGED: u16 = 1412;
const NEEDS_TLS: u16 = 3159;
/// The server shuts down, or has ended the connection.
const ENDED: [u16; 3] = [1053, 1927, 4031];

/// How the server sends values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Protocol {
    Text,
    Binary,
}

pub(super) struct Session {
    // It is dropped before its runtime, which then closes its socket.
    connection: Conn,
    net: Net,
    settings: Settings,
    is_mariadb: bool,
}

impl Session {
    pub fn open(settings: &Settings, cancel: &CancellationToken) -> Result<Self> {
        let net = Net::new(cancel)?;
        let connection = net.run(async {
            match tokio::time::timeout(net::CONNECT_TIME, connect(settings)).await {
                Ok(connected) => connected.map_err(|error| explain_login(error, settings)),
                Err(_) => Err(net::unreachable(settings.server(), "it does not answer")),
            }
        })?;
        let mut session = Self {
            connection,
            net,
            settings: settings.clone(),
            is_mariadb: false,
        };
        session.is_mariadb = session
            .texts("SELECT version()")?
            .concat()
            .concat()
            .contains("MariaDB");
        session.limit_time(None)?;
        session.execute(SNAPSHOT)?;
        Ok(session)
    }

    pub fn check_login(settings: &Settings, cancel: &CancellationToken) -> LoginCheck {
        let login = async {
            Ok(
                match tokio::time::timeout(limits::LOGIN_CHECK_TIME, connect(settings)).await {
                    Ok(Ok(connection)) => {
                        _ = connection.disconnect().await;
                        LoginCheck::Passed
                    }
                    Ok(Err(Failure::Server(said))) if BAD_LOGIN.contains(&said.code) => {
                        LoginCheck::Refused(explain_login(Failure::Server(said), settings))
                    }
                    _ => LoginCheck::Unanswered,
                },
            )
        };
        Net::new(cancel)
            .and_then(|net| net.run(login))
            .unwrap_or(LoginCheck::Unanswered)
    }

    pub fn engine(&self) -> &'static str {
        if self.is_mariadb { "MariaDB" } else { "MySQL" }
    }

    /// For the statements from now on. A server that is too old for such a limit has none.
    pub fn limit_time(&mut self, limit: Option<Duration>) -> Result<()> {
        let limit = limit.unwrap_or_default();
        self.execute(&if self.is_mariadb {
            format!("/*M!100101 SET max_statement_time = {} */", limit.as_secs())
        } else {
            format!("/*!50708 SET max_execution_time = {} */", limit.as_millis())
        })
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.net
            .run(async { self.connection.query_drop(sql).await.map_err(explain) })
    }

    /// The rows of a query of ours. NULL is empty.
    pub fn texts(&mut self, sql: &str) -> Result<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        self.each_row(sql, Protocol::Text, |values| {
            rows.push(values.iter().map(text_of).collect());
            Ok(())
        })?;
        Ok(rows)
    }

    /// Those of a query's result, without running it. Only one statement can be prepared.
    pub fn columns(&mut self, sql: &str) -> Result<Vec<Column>> {
        self.net.run(async {
            Ok(self
                .connection
                .prep(sql)
                .await
                .map_err(explain)?
                .columns()
                .to_vec())
        })
    }

    /// Gives `take` each row's values as they arrive. If it is stopped here, it is stopped on the server too.
    pub fn each_row(
        &mut self,
        sql: &str,
        protocol: Protocol,
        take: impl FnMut(&[Option<Value>]) -> Result<()> + Send,
    ) -> Result<()> {
        let id = self.connection.id();
        let read = self.net.run(async {
            match protocol {
                Protocol::Text => {
                    take_rows(
                        self.connection.query_iter(sql).await.map_err(explain)?,
                        take,
                    )
                    .await
                }
                Protocol::Binary => {
                    take_rows(
                        self.connection.exec_iter(sql, ()).await.map_err(explain)?,
                        take,
                    )
                    .await
                }
            }
        });
        if read
            .as_ref()
            .is_err_and(|error| error.kind == ErrorKind::Cancelled)
        {
            let stop = async {
                connect(&self.settings)
                    .await?
                    .query_drop(format!("KILL QUERY {id}"))
                    .await
            };
            self.net.run_briefly(stop);
        }
        read
    }
}

async fn take_rows(
    mut result: QueryResult<'_, 'static, impl mysql_async::prelude::Protocol>,
    mut take: impl FnMut(&[Option<Value>]) -> Result<()>,
) -> Result<()> {
    while let Some(row) = result.next().await.map_err(explain)? {
        take(&row.unwrap_raw())?;
    }
    Ok(())
}

fn text_of(value: &Option<Value>) -> String {
    match value {
        Some(Value::Bytes(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
        _ => String::new(),
    }
}

/// An old server may have only such versions of TLS and such certificates as rustls refuses.
async fn connect(settings: &Settings) -> Result<Conn, Failure> {
    dabble_net::http::install_crypto();
    match Conn::new(settings.driver()).await {
        Err(error) if settings.mode == TlsMode::Preferred && is_of_tls(&error) => {
            Conn::new(settings.driver().ssl_opts(None)).await
        }
        connected => connected,
    }
}

fn is_of_tls(error: &Failure) -> bool {
    match error {
        Failure::Driver(DriverError::NoClientSslFlagFromServer) | Failure::Io(IoError::Tls(_)) => {
            true
        }
        // This is how a failed handshake comes.
        Failure::Io(IoError::Io(error)) => error.kind() == std::io::ErrorKind::InvalidData,
        _ => false,
    }
}

fn explain_login(error: Failure, settings: &Settings) -> Error {
    let server = settings.server();
    let explained = match &error {
        Failure::Server(said) => Error::new(format!("MySQL says: {}", shorten(&said.message, 300))).hint(match said.code {
            UNKNOWN_DATABASE => "the database's name is the URL's path, as in mysql://host/shop.",
            NEEDS_TLS => "leave `ssl-mode` out, or set it to required.",
            _ => "check the user and the database, and give the password in the URL, in MYSQL_PWD or in ~/.my.cnf.",
        }),
        Failure::Driver(DriverError::NoClientSslFlagFromServer) => {
            Error::new(format!("{server} does not speak TLS")).hint("leave `ssl-mode` out, if the network can be trusted.")
        }
        _ if is_of_tls(&error) => Error::new(format!("TLS with {server} failed: {}", dabble_net::root_cause(&error))).hint(
            "name the certificate that signed the server's with `ssl-ca=FILE`, and the host as that one does; `ssl-mode=required` checks neither.",
        ),
        _ => net::unreachable(server, &dabble_net::root_cause(&error)),
    };
    conceal(explained, &settings.password)
}

/// What the server holds against one statement is of the kind `Sql`.
fn explain(error: Failure) -> Error {
    match error {
        Failure::Server(said) if said.code == TABLE_CHANGED => {
            dabble_store::load::source_changed_error()
        }
        Failure::Server(said) if ENDED.contains(&said.code) => net::dropped(&said.message),
        Failure::Server(said) => Error::of(
            ErrorKind::Sql,
            format!("MySQL says: {}", shorten(&said.message, 1000)),
        ),
        other => net::dropped(&dabble_net::root_cause(&other)),
    }
}
