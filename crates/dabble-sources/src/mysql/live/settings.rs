//! Connection parameters, taken as the `mysql` client takes them: the URL, `~/.my.cnf`, then its variables.

use std::path::PathBuf;
use std::time::Duration;

use dabble_core::{At, Result};
use dabble_store::limits;
use dabble_store::load::Identity;
use mysql_async::{ClientIdentity, OptsBuilder, SslOpts};

use crate::Options;
use crate::live::{Address, Filter, ini, usage, variable};

const OPTIONS: [&str; 12] = [
    "host", "port", "socket", "user", "password", "remote", "sample", "ssl", "ssl_mode", "ssl_ca",
    "ssl_cert", "ssl_key",
];
/// The other names that drivers have for them, in lower case.
const SYNONYMS: [(&str, &str); 5] = [
    ("sslmode", "ssl_mode"),
    ("sslca", "ssl_ca"),
    ("unix_socket", "socket"),
    ("usessl", "ssl"),
    ("tls", "ssl"),
];
/// What people's URLs have for other drivers, and dabble settles itself.
const IGNORED: &str = "allowpublickeyretrieval autoreconnect characterencoding charset collation connection_limit loc \
                       parsetime reconnect servertimezone useunicode zerodatetimebehavior";
/// Finds a dead peer within a few minutes.
const KEEPALIVE: Duration = Duration::from_secs(20);

/// It has no `Debug`, as it holds a password.
#[derive(Clone)]
pub(super) struct Settings {
    pub host: String,
    pub port: u16,
    socket: Option<String>,
    user: String,
    pub password: Option<String>,
    /// `None` for all that the user may see.
    pub database: Option<String>,
    pub mode: TlsMode,
    tls: SslOpts,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum TlsMode {
    Disabled,
    Preferred,
    Required,
    Verified,
}

impl Settings {
    pub fn of(address: &Address) -> Result<Self> {
        let given = options(address.options());
        given.accept_only(&[&OPTIONS[..], &Filter::OPTIONS].concat(), "MySQL")?;
        let file = ini::section(
            variable("HOME").map(|home| PathBuf::from(home).join(".my.cnf")),
            "client",
        );
        let stored = options(
            file.iter()
                .flatten()
                .map(|(name, value)| (&**name, value.trim_matches(['"', '\'']))),
        );
        let get = |name| given.get(name).or(stored.get(name)).map(str::to_owned);

        let mut hosts = address.hosts_and_ports();
        let (host, port) = hosts.next().unwrap_or_default();
        if hosts.next().is_some() {
            return Err(usage("it names several hosts", "name one."));
        }
        let host = Some(host).filter(|host| !host.is_empty());
        let port = port
            .map(|port| port.to_string())
            .or(get("port"))
            .or(variable("MYSQL_TCP_PORT"));
        let port = port.map_or(Ok(3306), |port| port.parse());
        let mode = match (get("ssl_mode"), given.get("ssl")) {
            (Some(mode), _) => TlsMode::named(&mode)?,
            (None, Some("false" | "0")) => TlsMode::Disabled,
            _ if get("ssl_ca").is_some() => TlsMode::Verified,
            (None, Some(_)) => TlsMode::Required,
            (None, None) => TlsMode::Preferred,
        };
        let pem = |name| {
            get(name)
                .map(|file| std::fs::read(&file).reading(file.as_ref()))
                .transpose()
        };
        let roots = Vec::from_iter(pem("ssl_ca")?.map(Into::into));
        let identity = pem("ssl_cert")?.zip(pem("ssl_key")?);
        let tls = SslOpts::default()
            .with_danger_accept_invalid_certs(mode != TlsMode::Verified)
            .with_disable_built_in_roots(!roots.is_empty())
            .with_root_certs(roots)
            .with_client_identity(
                identity.map(|(chain, key)| ClientIdentity::new(chain.into(), key.into())),
            );
        Ok(Self {
            // A socket in the file is for when no host is named.
            socket: given
                .get("socket")
                .map(str::to_owned)
                .or(get("socket").filter(|_| host.is_none())),
            host: host
                .or(get("host"))
                .or(variable("MYSQL_HOST"))
                .unwrap_or_else(|| "localhost".to_owned()),
            port: port.map_err(|_| usage("the port is no number", "write one such as 3306."))?,
            user: address
                .user()
                .map(str::to_owned)
                .or(get("user"))
                .or(variable("USER"))
                .unwrap_or_else(|| "root".to_owned()),
            password: get("password").or(variable("MYSQL_PWD")),
            database: address.segments().pop(),
            mode,
            tls,
        })
    }

    /// Which server is read, and as whom. The environment may say so where the address does not.
    pub fn identity(&self) -> Identity {
        Identity::of("mysql")
            .with("server", self.server())
            .with("user", &self.user)
    }

    pub fn server(&self) -> String {
        self.socket
            .clone()
            .unwrap_or_else(|| format!("{}:{}", self.host, self.port))
    }

    pub fn driver(&self) -> OptsBuilder {
        let encrypts = self.mode != TlsMode::Disabled && self.socket.is_none();
        OptsBuilder::default()
            .ip_or_hostname(&self.host)
            .tcp_port(self.port)
            .socket(self.socket.as_ref())
            .prefer_socket(false)
            .user(Some(&self.user))
            .pass(self.password.as_ref())
            .db_name(self.database.as_ref())
            .ssl_opts(encrypts.then(|| self.tls.clone()))
            .tcp_keepalive(Some(KEEPALIVE))
            .max_allowed_packet(Some(2 * limits::VALUE_BYTES))
    }
}

impl TlsMode {
    /// The driver checks the host's name whenever it checks the chain.
    fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().replace('-', "_").as_str() {
            "disabled" | "disable" => Ok(Self::Disabled),
            "preferred" | "prefer" => Ok(Self::Preferred),
            "required" | "require" => Ok(Self::Required),
            "verify_ca" | "verify_identity" | "verify_full" => Ok(Self::Verified),
            _ => Err(usage(
                &format!("there is no ssl-mode {name:?}"),
                "the modes are disabled, preferred, required, verify_ca and verify_identity.",
            )),
        }
    }
}

/// Under the names in `OPTIONS`.
fn options<'a>(written: impl Iterator<Item = (&'a str, &'a str)>) -> Options {
    let known = |(name, value): (&str, &str)| {
        let name = name.to_ascii_lowercase().replace('-', "_");
        let own = SYNONYMS
            .iter()
            .find(|(other, _)| *other == name)
            .map_or(&*name, |(_, own)| own);
        IGNORED
            .split(' ')
            .all(|ignored| ignored != name)
            .then(|| (own.to_owned(), value.to_owned()))
    };
    written.filter_map(known).collect()
}
