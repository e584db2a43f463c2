//! The URL of a server or an object store. No way of printing one shows its secrets.

use std::fmt;
use std::path::Path;

use dabble_core::text::percent_decoded;
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::Link;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::Options;

const IN_USER: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const IN_OPTION: &AsciiSet = &CONTROLS
    .add(b'%')
    .add(b'&')
    .add(b' ')
    .add(b'#')
    .add(b'@')
    .add(b'?')
    .add(b'=');

/// Stands in a web address for the value of a parameter that may be a secret.
const REDACTED: &str = "REDACTED";
/// A `code`, or a user with no password, of so many characters is a token.
const TOKEN_LENGTH: usize = 20;
/// The option that holds such a user.
const SECRET_USER: &str = "secret_user";
/// The option that holds a redacted path and query as they were written.
const SECRET_PATH: &str = "secret_path";

/// `scheme://[user[:password]@]hosts[/path][?name=value&...]`. Its `Display` parses back, less the secrets.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Address {
    scheme: String,
    user: Option<String>,
    hosts: String,
    /// As written, without the slash before it.
    path: String,
    /// Decoded. A password is here too, wherever it was written.
    options: Vec<(String, String)>,
    shown: String,
}

/// What stands before the `@` of a URL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Login {
    /// A user and a password, at a server.
    Password,
    /// An access key and its secret, at a bucket. The key is a secret too.
    Keys,
    /// An account and its key, at a bucket.
    Account,
    /// A user and a password, in a URL whose path and query belong to a web server.
    Web,
}

impl Address {
    /// `None` for text that is no URL. `login_of` is `None` for a scheme that we do not know.
    pub fn parse(text: &str, login_of: impl Fn(&str) -> Option<Login>) -> Option<Result<Self>> {
        let (scheme, rest) = text
            .strip_prefix("jdbc:")
            .unwrap_or(text)
            .split_once("://")?;
        let is_scheme = scheme.len() > 1 && scheme.chars().all(|c| is_in_scheme(c) || c == '_');
        let scheme = scheme.to_ascii_lowercase();
        is_scheme.then(|| Self::from_parts(&scheme, rest, login_of(&scheme)))
    }

    fn from_parts(scheme: &str, rest: &str, kind: Option<Login>) -> Result<Self> {
        let malformed = |why: &str| {
            Error::of(ErrorKind::Usage, format!("the {scheme}:// address {why}")).hint(format!(
                "write {scheme}://user:password@host:port/name?option=value, with any / ? & @ or % in a password \
                 percent-encoded."
            ))
        };
        let (login, rest) = split_login(rest, kind);
        let is_web = kind == Some(Login::Web);
        let query_start = query_start(rest).filter(|_| !is_web);
        let (place, query) = rest.split_at(query_start.unwrap_or(rest.len()));
        let path_start = place.find(|c| c == '/' || is_web && "?#".contains(c));
        let (hosts, path) = place.split_at(path_start.unwrap_or(place.len()));
        let path = path.strip_prefix('/').unwrap_or(path);
        if !hosts.split(',').all(is_host) {
            return Err(malformed("has no valid host and port"));
        }
        let pairs = query
            .get(1..)
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.is_empty());
        let pairs = pairs.map(|pair| {
            pair.split_once('=')
                .map(|(name, value)| (name.to_owned(), percent_decoded(value)))
        });
        let mut options = pairs
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| malformed("has an option with no value"))?;

        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let mut user = Some(percent_decoded(user)).filter(|user| !user.is_empty());
        let has_keys = kind == Some(Login::Keys);
        options.extend(
            user.take_if(|_| has_keys)
                .map(|key| ("access_key_id".to_owned(), key)),
        );
        let token =
            user.take_if(|user| is_web && password.is_empty() && user.len() >= TOKEN_LENGTH);
        options.extend(token.map(|token| (SECRET_USER.to_owned(), token)));
        if !password.is_empty() {
            options.push((
                if has_keys {
                    "secret_access_key"
                } else {
                    "password"
                }
                .to_owned(),
                percent_decoded(password),
            ));
        }
        let scheme = scheme.to_owned();
        let hosts = hosts.to_owned();
        let written = path;
        let path = if is_web {
            redact_query(path)
        } else {
            path.to_owned()
        };
        if path != written {
            options.push((SECRET_PATH.to_owned(), written.to_owned()));
        }
        let mut address = Self {
            scheme,
            user,
            hosts,
            path,
            options,
            shown: String::new(),
        };
        address.shown = address.spell(None, |name| !is_secret(name));
        Ok(address)
    }

    /// The URL with `password`, and the options that `keep` picks.
    pub fn spell(&self, password: Option<&str>, keep: impl Fn(&str) -> bool) -> String {
        let password =
            password.map(|password| format!(":{}", utf8_percent_encode(password, IN_USER)));
        let login = self.user.as_ref().map(|user| {
            format!(
                "{}{}@",
                utf8_percent_encode(user, IN_USER),
                password.unwrap_or_default()
            )
        });
        let kept = self.options().filter(|(name, _)| keep(name));
        let query: Vec<_> = kept
            .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, IN_OPTION)))
            .collect();
        let slash = if self.path.is_empty() && query.is_empty() {
            ""
        } else {
            "/"
        };
        let mark = if query.is_empty() { "" } else { "?" };
        let Self {
            scheme,
            hosts,
            path,
            ..
        } = self;
        format!(
            "{scheme}://{}{hosts}{slash}{path}{mark}{}",
            login.unwrap_or_default(),
            query.join("&")
        )
    }

    pub fn scheme(&self) -> &str {
        &self.scheme
    }

    pub fn user(&self) -> Option<&str> {
        self.user
            .as_deref()
            .or(self.option("user"))
            .or(self.option(SECRET_USER))
    }

    /// One `host[:port]` or several, as written.
    pub fn hosts(&self) -> &str {
        &self.hosts
    }

    /// The decoded hosts, each with its port if it has one.
    pub fn hosts_and_ports(&self) -> impl Iterator<Item = (String, Option<u16>)> {
        self.hosts.split(',').map(split_port).map(|(host, port)| {
            (
                percent_decoded(host.trim_matches(['[', ']'])),
                port.and_then(|port| port.parse().ok()),
            )
        })
    }

    /// As written: an object's key is never decoded.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// A web address as it was written, but for its login.
    pub fn web_url(&self) -> Result<String> {
        let path = self.option(SECRET_PATH).unwrap_or(&self.path);
        if path.contains(&format!("={REDACTED}")) {
            return Err(
                Error::new("a part of its query may be a secret, and was not kept").hint(
                    "give the whole URL again, or name it under [connections] in config.toml.",
                ),
            );
        }
        Ok(format!("{}://{}/{path}", self.scheme, self.hosts))
    }

    /// The decoded parts of the path.
    pub fn segments(&self) -> Vec<String> {
        self.path
            .split('/')
            .filter(|segment| !segment.is_empty())
            .map(percent_decoded)
            .collect()
    }

    pub fn options(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.options
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options()
            .rev()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value)
    }

    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        match self.option(name) {
            None => Ok(None),
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            Some(_) => Err(Error::of(
                ErrorKind::Usage,
                format!("`{name}` is neither true nor false"),
            )
            .hint(format!("write `{name}=true` or `{name}=false`."))),
        }
    }

    /// The options apart from `taken`.
    pub fn other_options(&self, taken: &[&str]) -> Options {
        self.options
            .iter()
            .filter(|(name, _)| !taken.contains(&name.as_str()))
            .cloned()
            .collect()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.options()
            .filter(|(name, _)| is_secret(name))
            .map(|(_, value)| value)
    }

    /// Adds a secret option that was given elsewhere, unless the URL has its own.
    pub fn add_secret(&mut self, name: &str, value: &str) {
        if is_secret(name) && self.option(name).is_none() {
            self.options.push((name.to_owned(), value.to_owned()));
        }
    }

    /// The link to a table that stays on its server, under `name`.
    pub fn link(&self, engine: &str, name: String) -> Result<Link> {
        Ok(Link::Remote {
            address: self.to_string(),
            engine: engine.to_owned(),
            name,
            is_unsampled: self.switch("sample")? == Some(false),
        })
    }

    /// For errors, which name their place as a path.
    pub fn as_path(&self) -> &Path {
        Path::new(&self.shown)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.shown, f)
    }
}

pub(crate) fn is_in_scheme(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '+'
}

/// Errs towards secrecy, so that a misspelt `password` is hidden too.
fn is_secret(option: &str) -> bool {
    let option = option.to_ascii_lowercase();
    let names_file = option.ends_with("file") || option == "sslkey";
    let signs = [
        "pas",
        "pwd",
        "secret",
        "token",
        "key",
        "sig",
        "credential",
        "properties",
    ];
    !names_file && signs.iter().any(|sign| option.contains(sign))
}

/// A web server's parameters are any words, so only the end of a name counts: `api_key`, and not `keyword`.
fn is_secret_parameter(name: &str, value: &str) -> bool {
    const ENDINGS: &str = "appid auth authorization credential credentials jwt key keyid pass passwd password pwd secret sig signature token";
    let name = name.to_ascii_lowercase();

    ENDINGS.split(' ').any(|ending| name.ends_with(ending))
        || (name == "code" && value.len() >= TOKEN_LENGTH)
}

fn redact_query(path: &str) -> String {
    let (located, fragment) = path.split_at(path.find('#').unwrap_or(path.len()));
    let Some((place, query)) = located.split_once('?') else {
        return path.to_owned();
    };
    let redact = |pair: &str| match pair.split_once('=') {
        // Two bytes of a hash tell two addresses apart, and no more.
        Some((name, value)) if is_secret_parameter(name, value) && !value.starts_with(REDACTED) => {
            format!(
                "{name}={REDACTED}-{}",
                hex::encode(&Sha256::digest(value)[..2])
            )
        }
        _ => pair.to_owned(),
    };
    let pairs: Vec<_> = query.split('&').map(redact).collect();
    format!("{place}?{}{fragment}", pairs.join("&"))
}

/// People paste passwords with `/`, `?` and `@` in them, so the login ends at the last `@` that could end one.
fn split_login(text: &str, kind: Option<Login>) -> (&str, &str) {
    let ends: &[char] = if kind == Some(Login::Web) {
        &['/', '?', '#']
    } else {
        &['/', '?']
    };
    let first = text.split(ends).next().unwrap_or_default();
    let before_query = &text[..query_start(text).unwrap_or(text.len())];
    let has_host = first.split(',').all(is_host);
    // An option's value may hold an `@` too, but then no path or port follows it.
    let ends_login = |at: &usize| {
        let after = text[at + 1..].split('&').next().unwrap_or_default();
        !has_host
            && (!before_query.contains('@')
                || after.contains([':', '/']) && !text[..*at].contains("password="))
    };
    let end = match kind {
        // A bucket's name has no colon, and a key may well have an `@`.
        Some(Login::Keys | Login::Account) => text.find('@').filter(|_| first.contains([':', '@'])),
        Some(Login::Web) | None if has_host => None,
        Some(Login::Web) if first.contains('@') => first.rfind('@'),
        _ => text
            .rfind('@')
            .filter(ends_login)
            .or(before_query.rfind('@')),
    };
    end.map_or(("", text), |end| (&text[..end], &text[end + 1..]))
}

/// The first `?` that a `name=` follows; any other is a glob's wildcard or part of a password.
fn query_start(text: &str) -> Option<usize> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    };
    let mut marks = text.match_indices('?').map(|(at, _)| at);
    marks.find(|at| {
        text[at + 1..]
            .split_once('=')
            .is_some_and(|(name, _)| is_name(name))
    })
}

fn split_port(host: &str) -> (&str, Option<&str>) {
    match host.rsplit_once(':') {
        Some((name, port)) if !host.ends_with(']') => (name, Some(port)),
        _ => (host, None),
    }
}

fn is_host(host: &str) -> bool {
    let (name, port) = split_port(host);
    let marks = if name.starts_with('[') {
        "[]:.%"
    } else {
        "-._%"
    };
    name.chars()
        .all(|c| c.is_alphanumeric() || marks.contains(c))
        && port.is_none_or(|port| port.parse::<u16>().is_ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::server_kinds;

    fn parsed(text: &str) -> Address {
        server_kinds::parse(text).unwrap().unwrap()
    }

    #[test]
    fn secrets_are_kept_but_not_shown() {
        for (text, shown, secrets) in [
            (
                "postgres://ann:p%40ss@db:5432/shop",
                "postgres://ann@db:5432/shop",
                &["p@ss"][..],
            ),
            (
                "postgres://ann:p/s?x=y@db/shop",
                "postgres://ann@db/shop",
                &["p/s?x=y"],
            ),
            (
                "postgres://ann:12/3@4@db/shop?sslmode=require",
                "postgres://ann@db/shop?sslmode=require",
                &["12/3@4"],
            ),
            (
                "postgres://db/shop?user=a@b&password=x@y",
                "postgres://db/shop?user=a%40b",
                &["x@y"],
            ),
            (
                "jdbc:postgresql://[::1]:1/shop?pasword=x",
                "postgresql://[::1]:1/shop",
                &["x"],
            ),
            (
                "mongodb://ann:pw@a:1,b:2/?replicaSet=rs",
                "mongodb://ann@a:1,b:2/?replicaSet=rs",
                &["pw"],
            ),
            (
                "s3://AKIA:se/cr+et@lake/a@b/part-?.parquet",
                "s3://lake/a@b/part-?.parquet",
                &["AKIA", "se/cr+et"],
            ),
            (
                "s3://lake/a@b:c?session_token=t&region=r",
                "s3://lake/a@b:c?region=r",
                &["t"],
            ),
            ("oracle://ann:pw@db/shop", "oracle://ann@db/shop", &["pw"]),
            (
                "https://ann:pw@cdn/a@1/b.csv?raw#sep=;",
                "https://ann@cdn/a@1/b.csv?raw#sep=;",
                &["pw"],
            ),
            (
                "https://cdn?x=a@b&sig=s%2B#key=k",
                "https://cdn/?x=a@b&sig=REDACTED-e984#key=k",
                &["?x=a@b&sig=s%2B#key=k"],
            ),
        ] {
            let address = parsed(text);
            assert_eq!(
                (address.to_string().as_str(), format!("{address:?}")),
                (shown, format!("{shown:?}"))
            );
            assert_eq!(address.secrets().collect::<Vec<_>>(), secrets, "{text}");
            assert_eq!(parsed(shown).to_string(), shown);
        }
    }

    #[test]
    fn a_path_is_no_address() {
        assert!(
            ["a.csv", "C://x", "data/s3://x"]
                .iter()
                .all(|text| server_kinds::parse(text).is_none())
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_part_of_an_unencoded_password_shows(password in "[Z/?@:#&=]{1,10}", scheme in "postgres|mongodb|trino") {
            let said = match server_kinds::parse(&format!("{scheme}://ann:{password}@db:1/shop?a=b")).unwrap() {
                Ok(address) => address.to_string(),
                Err(error) => format!("{error:?}"),
            };
            prop_assert!(!said.contains('Z'), "{}", said);
        }
    }
}
