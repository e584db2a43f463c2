//! Makes a source's URL from a form. Each field stays a value: none can add an option or name a file.

use std::collections::BTreeMap;

use dabble_core::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::kind::{Field, ServerKind};
use crate::live::{Login, usage};
use crate::server_kinds;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// What to ask for, to connect to one kind of server.
#[derive(Serialize)]
pub struct Form {
    service: &'static str,
    name: &'static str,
    fields: &'static [Field],
    has_tls: bool,
}

/// It has no `Debug`, since it holds a password.
#[derive(Deserialize)]
pub struct FilledForm {
    service: Option<String>,
    #[serde(default)]
    tls: bool,
    #[serde(flatten)]
    values: BTreeMap<String, String>,
}

impl Form {
    pub fn all() -> Vec<Self> {
        let form = |kind: &&'static ServerKind| Self {
            service: kind.schemes[0],
            name: kind.name,
            fields: kind.fields,
            has_tls: kind.tls_option.is_some(),
        };
        server_kinds::ALL.iter().map(form).collect()
    }
}

impl FilledForm {
    /// `may_borrow_login` lets an empty login fall back on the environment, and on passwords that were seen before.
    pub fn url(&self, may_borrow_login: bool) -> Result<String> {
        let kind = self
            .service
            .as_deref()
            .map_or(Some(server_kinds::ALL[0]), server_kinds::by_scheme);
        let kind = kind
            .ok_or_else(|| usage("there is no such kind of server", "pick one from the list."))?;
        if kind.login == Login::Web {
            return self.web_url(kind, may_borrow_login);
        }
        let place = self.place(kind)?;
        let login = self.login(kind, may_borrow_login)?;
        Ok(format!(
            "{}://{login}{place}{}",
            kind.schemes[0],
            self.query(kind)
        ))
    }

    /// A guest could otherwise read whatever the server's own network shows it.
    fn web_url(&self, kind: &ServerKind, is_local: bool) -> Result<String> {
        if !is_local {
            return Err(usage(
                "a server with a token fetches no URL for its visitors",
                "download the file, and upload it.",
            ));
        }
        let url = self.value("host").trim();
        let (scheme, rest) = url.split_once("://").unwrap_or((kind.schemes[0], url));
        if !kind.schemes.contains(&scheme) {
            return Err(usage(
                "that is not the URL of a file",
                "give one that starts with https://.",
            ));
        }
        Ok(format!("{scheme}://{}{rest}", self.login(kind, true)?))
    }

    fn value(&self, field: &str) -> &str {
        self.values.get(field).map_or("", String::as_str)
    }

    /// `host/path`
    fn place(&self, kind: &ServerKind) -> Result<String> {
        let host = self.value("host").trim();
        let path = self.value("path").trim().trim_start_matches('/');
        // With no name, a driver would choose a socket of this machine.
        let is_host = host
            .split(',')
            .all(|one| !one.is_empty() && !one.starts_with(':'))
            && host
                .chars()
                .all(|c| c.is_alphanumeric() || "-._:[],".contains(c));
        match kind.login {
            Login::Keys | Login::Account if !is_host => Err(usage(
                "that is not a bucket's name",
                &format!("give the name alone, without {}://.", kind.schemes[0]),
            )),
            Login::Keys | Login::Account if path.contains('?') => Err(usage(
                "the prefix holds a question mark",
                "name the folder above it.",
            )),
            // An object's key is taken as it is written.
            Login::Keys | Login::Account => Ok(format!("{host}/{path}")),
            _ if !is_host => Err(usage(
                "that is not a host's name",
                "give a name and a port alone, as in db.example.com:5432.",
            )),
            _ => Ok(format!(
                "{host}/{}",
                path.split('/').map(encode).collect::<Vec<_>>().join("/")
            )),
        }
    }

    /// With its `@`.
    fn login(&self, kind: &ServerKind, may_borrow: bool) -> Result<String> {
        match (self.value("user").trim(), self.value("password")) {
            ("", "") if may_borrow || kind.can_be_anonymous => Ok(String::new()),
            (user, "") if may_borrow => Ok(format!("{}@", encode(user))),
            (_, "") => Err(usage(
                "a server with a token does not lend its own logins",
                "fill in the whole login, or name the source under [connections] in the server's config.toml.",
            )),
            ("", _) if kind.fields.iter().any(|field| field.name == "user") => Err(usage(
                "there is a secret, but no user or key that it belongs to",
                "fill in both.",
            )),
            (user, password) => Ok(format!("{}:{}@", encode(user), encode(password))),
        }
    }

    /// With its `?`. Only the options that the form asks for can be set.
    fn query(&self, kind: &ServerKind) -> String {
        let asked = kind
            .fields
            .iter()
            .filter_map(|field| Some((field.option?, self.value(field.name))));
        let filled = asked.filter(|(_, value)| !value.trim().is_empty());
        let spell = |(name, value): (&str, &str)| {
            format!(
                "{name}={}",
                encode(
                    &value
                        .split(',')
                        .map(str::trim)
                        .collect::<Vec<_>>()
                        .join(",")
                )
            )
        };
        let options: Vec<_> = kind
            .tls_option
            .filter(|_| self.tls)
            .into_iter()
            .chain(filled)
            .map(spell)
            .collect();
        if options.is_empty() {
            String::new()
        } else {
            format!("?{}", options.join("&"))
        }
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
        serde_json::from_value::<FilledForm>(form)
            .unwrap()
            .url(is_local)
    }

    #[test]
    fn fields_stay_values() {
        let form = json!({"host": "db:1", "path": "a?passfile=/x", "user": "u@v", "password": "p/&", "tls": true});
        assert_eq!(
            url(form, false).unwrap(),
            "postgres://u%40v:p%2F%26@db:1/a%3Fpassfile%3D/x?sslmode=require"
        );
        for host in [
            "",
            "/var/run/postgresql",
            "%2Ftmp",
            "db/?sslkey=x",
            "u:p@db",
        ] {
            assert!(url(json!({"host": host}), true).is_err(), "{host}");
        }
        assert!(
            url(
                json!({"service": "s3", "host": "lake", "path": "p?profile=admin"}),
                true
            )
            .is_err()
        );
    }

    #[test]
    fn a_field_that_the_form_lacks_sets_no_option() {
        let form = json!({"service": "mongodb", "host": "db", "auth_source": "admin", "tlsCAFile": "/x", "tables": "a, b"});
        assert_eq!(
            url(form, false).unwrap(),
            "mongodb://db/?tables=a%2Cb&authSource=admin"
        );
    }

    #[test]
    fn only_a_local_visitor_borrows_the_servers_logins() {
        for service in crate::server_kinds::ALL.iter().map(|kind| kind.schemes[0]) {
            let form = json!({"service": service, "host": "db", "user": "ann"});
            assert!(
                url(form.clone(), true).is_ok() && url(form, false).is_err(),
                "{service}"
            );
        }
    }
}
