//! Makes a source's URL from the connection form. Each field stays a value: none can add an option or name a file.

use dabble_core::{Error, ErrorKind, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// It has no `Debug`, since it holds a password.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Connection {
    service: Service,
    /// With its port; for S3, the bucket.
    host: String,
    /// The database, `catalog/schema`, or the prefix in a bucket.
    path: String,
    user: String,
    password: String,
    tls: bool,
    tables: String,
    auth_source: String,
    endpoint: String,
    region: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Service {
    #[default]
    Postgres,
    Mongodb,
    Trino,
    S3,
}

impl Connection {
    /// `is_local` lets an empty login fall back on the server's environment, and on passwords that it has seen.
    pub fn url(&self, is_local: bool) -> Result<String> {
        let usage = |message: &str, hint: &str| Err(Error::of(ErrorKind::Usage, message).hint(hint));
        let (host, path, user) = (self.host.trim(), self.path.trim().trim_start_matches('/'), self.user.trim());
        if host.is_empty() || !host.chars().all(|c| c.is_alphanumeric() || "-._:[],".contains(c)) {
            return match self.service {
                Service::S3 => usage("that is not a bucket's name", "give the name alone, without s3://."),
                _ => usage("that is not a host's name", "give a name and a port alone, as in db.example.com:5432."),
            };
        } else if self.service == Service::S3 && path.contains('?') {
            return usage("the prefix holds a question mark", "name the folder above it.");
        } else if user.is_empty() && !self.password.is_empty() {
            return usage("there is a secret, but no user or key that it belongs to", "fill in both.");
        } else if !is_local && self.password.is_empty() && !(self.service == Service::Mongodb && user.is_empty()) {
            return usage(
                "a server with a token does not lend its own logins",
                "fill in the whole login, or name the source under [connections] in the server's config.toml.",
            );
        }
        let flag = |value| if self.tls { value } else { "" };
        let (scheme, options) = match self.service {
            Service::Postgres => ("postgres", [("sslmode", flag("require")), ("", "")]),
            Service::Mongodb => ("mongodb", [("tls", flag("true")), ("authSource", &self.auth_source)]),
            Service::Trino => ("trino", [("tls", flag("true")), ("", "")]),
            Service::S3 => ("s3", [("endpoint", &*self.endpoint), ("region", &self.region)]),
        };
        let login = match (user, &*self.password) {
            ("", _) => String::new(),
            (user, "") => format!("{}@", encode(user)),
            (user, password) => format!("{}:{}@", encode(user), encode(password)),
        };
        // An object's key is taken as it is written.
        let path = match self.service {
            Service::S3 => path.to_owned(),
            _ => path.split('/').map(encode).collect::<Vec<_>>().join("/"),
        };
        let tables = self.tables.split(',').map(str::trim).collect::<Vec<_>>().join(",");
        let options = options.into_iter().chain([("tables", &*tables)]).filter(|(_, value)| !value.trim().is_empty());
        let query: Vec<_> = options.map(|(name, value)| format!("{name}={}", encode(value.trim()))).collect();
        Ok(format!("{scheme}://{login}{host}/{path}{}{}", if query.is_empty() { "" } else { "?" }, query.join("&")))
    }
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn url(form: Value, is_local: bool) -> Result<String> {
        serde_json::from_value::<Connection>(form).unwrap().url(is_local)
    }

    #[test]
    fn fields_stay_values() {
        let form = json!({"host": "db:1", "path": "a?passfile=/x", "user": "u@v", "password": "p/&", "tls": true});
        assert_eq!(url(form, false).unwrap(), "postgres://u%40v:p%2F%26@db:1/a%3Fpassfile%3D/x?sslmode=require");
        for host in ["", "/var/run/postgresql", "%2Ftmp", "db/?sslkey=x", "u:p@db"] {
            assert!(url(json!({"host": host}), true).is_err(), "{host}");
        }
        assert!(url(json!({"service": "s3", "host": "lake", "path": "p?profile=admin"}), true).is_err());
    }

    #[test]
    fn only_a_local_visitor_borrows_the_servers_logins() {
        for service in ["postgres", "mongodb", "trino", "s3"] {
            let form = json!({"service": service, "host": "db", "user": "ann"});
            assert!(url(form.clone(), true).is_ok() && url(form, false).is_err(), "{service}");
        }
    }
}
