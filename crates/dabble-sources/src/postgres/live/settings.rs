//! Connection parameters, taken as libpq takes them: the URL, a service file, `PG*` variables, the password file.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use dabble_core::{Error, ErrorKind, Result};
use dabble_store::load::Identity;
use tokio_postgres::Config;

use crate::live::{Address, Filter, ini, net, variable};

/// The parameters that the driver takes as they are, and their variables.
const DRIVER: [(&str, &str); 12] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
];
const OURS: [(&str, &str); 7] = [
    ("gssencmode", "PGGSSENCMODE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
];
/// What libpq, JDBC or a pooler's URL may have, and dabble settles itself.
const IGNORED: &str = "ApplicationName client_encoding connection_limit fallback_application_name gssdelegation gsslib \
    keepalives keepalives_count keepalives_idle keepalives_interval krbsrvname load_balance_hosts pgbouncer pool_timeout \
    sslcompression sslsni supa tcp_user_timeout uselibpqcompat";
/// Finds a dead peer within a minute.
const KEEPALIVE: &str = "keepalives_idle=20 keepalives_interval=5 keepalives_retries=4";

#[derive(Default)]
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    /// Which database is read, and as whom. The environment and a service file may say so where the address does not.
    pub fn identity(&self) -> Identity {
        let names = ["host", "hostaddr", "port", "dbname", "user", "options"];
        names
            .into_iter()
            .fold(Identity::of("postgres"), |identity, name| {
                identity.with_each(name, self.get(name))
            })
    }

    pub fn of(address: &Address) -> Result<Self> {
        let parameters = || DRIVER.into_iter().chain(OURS);
        let known: Vec<_> = parameters()
            .map(|(name, _)| name)
            .chain(Filter::OPTIONS)
            .chain(["schema", "remote", "sample", "ssl"])
            .collect();
        address
            .other_options(&Vec::from_iter(IGNORED.split(' ')))
            .accept_only(&known, "Postgres")?;
        let mut settings = Self::default();
        for (name, _) in parameters() {
            settings.or(name, address.option(name));
        }
        settings.or(
            "sslmode",
            address
                .switch("ssl")?
                .map(|is_on| if is_on { "require" } else { "disable" }),
        );
        let (hosts, ports): (Vec<_>, Vec<_>) = address.hosts_and_ports().unzip();
        settings.or("host", Some(&hosts.join(",")));
        if ports.iter().any(Option::is_some) {
            let ports: Vec<_> = ports
                .iter()
                .map(|port| port.unwrap_or(5432).to_string())
                .collect();
            settings.or("port", Some(&ports.join(",")));
        }
        settings.or("user", address.user());
        settings.or("dbname", Some(&address.segments().join("/")));

        if let Some(service) = settings
            .get("service")
            .map(str::to_owned)
            .or(variable("PGSERVICE"))
        {
            let file = ini::user_file("PGSERVICEFILE", ".pg_service.conf");
            let section = ini::section(file, &service).ok_or_else(|| {
                Error::new(format!("there is no service called {service}"))
                    .hint("add it to ~/.pg_service.conf.")
            })?;
            section
                .iter()
                .for_each(|(name, value)| settings.or(name, Some(value)));
        }
        parameters().for_each(|(name, from)| settings.or(name, variable(from).as_deref()));
        settings.or("port", Some("5432"));
        settings.or("host", Some(&settings.default_host()));
        settings.or(
            "user",
            variable("USER")
                .or(variable("LOGNAME"))
                .as_deref()
                .or(Some("postgres")),
        );
        settings.or("dbname", settings.0.get("user").cloned().as_deref());
        settings.or("application_name", Some("dabble"));
        settings.or(
            "connect_timeout",
            Some(&net::CONNECT_TIME.as_secs().to_string()),
        );
        settings.or("password", settings.stored_password().as_deref());
        Ok(settings)
    }

    fn or(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            self.0
                .entry(name.to_owned())
                .or_insert_with(|| value.to_owned());
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn server(&self) -> String {
        format!(
            "{}:{}",
            self.get("host").unwrap_or_default(),
            self.get("port").unwrap_or_default()
        )
    }

    fn default_host(&self) -> String {
        let socket = format!(".s.PGSQL.{}", self.get("port").unwrap_or_default());
        let local = ["/var/run/postgresql", "/tmp"]
            .into_iter()
            .find(|folder| std::path::Path::new(folder).join(&socket).exists());
        self.get("hostaddr")
            .or(local)
            .unwrap_or("localhost")
            .to_owned()
    }

    /// Like libpq, this passes over a file that others can read.
    fn stored_password(&self) -> Option<String> {
        let file = self
            .get("passfile")
            .map(Into::into)
            .or_else(|| ini::user_file("PGPASSFILE", ".pgpass"))?;
        let is_private = file.metadata().ok()?.permissions().mode() & 0o077 == 0;
        let text = std::fs::read_to_string(file).ok().filter(|_| is_private)?;
        let first = |name| {
            self.get(name)
                .unwrap_or_default()
                .split(',')
                .next()
                .unwrap_or_default()
        };
        let host = if first("host").starts_with('/') {
            "localhost"
        } else {
            first("host")
        };
        password_in(
            &text,
            [host, first("port"), self.get("dbname")?, self.get("user")?],
        )
    }

    /// The driver tells servers apart only by whether they take writes. A standby never does.
    fn for_driver(&self, name: &str) -> Option<&str> {
        Some(match (name, self.get(name)?) {
            ("target_session_attrs", "primary") => "read-write",
            ("target_session_attrs", "standby") => "read-only",
            ("target_session_attrs", "prefer-standby") => "any",
            (_, value) => value,
        })
    }

    pub fn config(&self) -> Result<Config> {
        let usage = |why: String| Error::of(ErrorKind::Usage, why);
        let mode = match self.get("sslmode").unwrap_or("prefer") {
            _ if self.get("host").is_some_and(|host| host.starts_with('/')) => "disable",
            "prefer" if self.get("sslrootcert") == Some("system") => "require",
            "disable" => "disable",
            "allow" | "prefer" => "prefer",
            "require" | "verify-ca" | "verify-full" => "require",
            other => {
                return Err(usage(format!("there is no sslmode {other:?}")).hint(
                    "the modes are disable, allow, prefer, require, verify-ca and verify-full.",
                ));
            }
        };
        if self.get("gssencmode") == Some("require") {
            return Err(
                usage("dabble has no GSSAPI encryption".to_owned()).hint("use `sslmode` instead.")
            );
        }
        let quoted = |(name, _): &(&str, &str)| {
            Some(format!(
                " {name}='{}'",
                self.for_driver(name)?
                    .replace('\\', "\\\\")
                    .replace('\'', "\\'")
            ))
        };
        let text = format!(
            "{KEEPALIVE} sslmode={mode}{}",
            DRIVER.iter().filter_map(quoted).collect::<String>()
        );
        text.parse().map_err(|error| {
            usage(dabble_net::root_cause(&error)).hint("check the URL and the PG* variables.")
        })
    }
}

/// The password on the first `host:port:database:user:password` line that fits.
fn password_in(text: &str, wanted: [&str; 4]) -> Option<String> {
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .find_map(|line| {
            let mut fields = vec![String::new()];
            let mut characters = line.chars();
            while let Some(c) = characters.next() {
                match c {
                    ':' => fields.push(String::new()),
                    '\\' => fields.last_mut()?.extend(characters.next()),
                    _ => fields.last_mut()?.push(c),
                }
            }
            let fits = fields
                .iter()
                .zip(wanted)
                .all(|(field, wanted)| field == "*" || field == wanted);
            fields.into_iter().nth(4).filter(|_| fits)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_fitting_line_gives_the_password() {
        let text =
            "# db:*:*:*:no\ndb:5432:hr:ann:other\ndb:*:shop\n*:5432:*:ann:a\\:b\\\\c\n*:*:*:*:last";
        assert_eq!(
            password_in(text, ["db", "5432", "shop", "ann"]).as_deref(),
            Some("a:b\\c")
        );
    }
}
