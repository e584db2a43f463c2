//! Where a provider is, the credentials that go there, and the HTTP client that takes them.

use std::fmt;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dabble_core::{Error, ErrorKind};
use percent_encoding::percent_decode_str;
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url, redirect};
use serde_json::{Map, Value};

use super::secrets::Secrets;
use super::{Events, Fault};
use crate::Options;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 5;

/// What errors need to know about a provider.
pub(crate) struct Service {
    pub name: &'static str,
    pub url_variable: &'static str,
    pub key_variable: &'static str,
    /// What to check after a 404.
    pub not_found_hint: &'static str,
}

/// Displays as `openai at https://host/v1`, without credentials.
pub(crate) struct Endpoint {
    pub service: &'static Service,
    pub headers: Vec<(&'static str, String)>,
    pub secrets: Secrets,
    pub base: Url,
    /// The longest silence.
    pub timeout: Duration,
    client: Client,
    extra_body: Map<String, Value>,
}

impl Endpoint {
    pub(crate) fn new(
        service: &'static Service,
        base: &str,
        options: &Options,
    ) -> Result<Self, Error> {
        // The value stays out of the message: there is no telling which part of a broken URL is a password.
        let bad_url = || {
            let message = format!("{} is not an http:// or https:// URL", service.url_variable);
            Error::of(ErrorKind::Config, message)
                .hint("write it as http://HOST:PORT/PATH, with any special character in a password percent-encoded")
        };
        let mut base = Url::parse(base).map_err(|_| bad_url())?;
        // A password of digits and a slash reads as a port and a path.
        let is_misread =
            base.port().is_some() && base.username().is_empty() && base.path().contains('@');
        if !matches!(base.scheme(), "http" | "https") || is_misread {
            return Err(bad_url());
        }
        let secrets = Secrets::default();
        base.query_pairs()
            .for_each(|(name, value)| secrets.remember_if_named_so(&name, &value));
        secrets.remember_fields(&options.extra_body);
        let headers = take_login(&mut base, &secrets)
            .map(|login| ("authorization", login))
            .into_iter()
            .collect();
        let client = build_client(&base, options.timeout)?;
        Ok(Self {
            service,
            headers,
            secrets,
            base,
            timeout: options.timeout,
            client,
            extra_body: options.extra_body.clone(),
        })
    }

    /// Sends `prefix` and `key` in `header` from now on, unless a login in the URL has taken that header.
    pub(crate) fn add_key(
        &mut self,
        header: &'static str,
        prefix: &str,
        key: &str,
    ) -> Result<(), Error> {
        if !key.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            let message = format!(
                "the key for {} holds a line break or another character that cannot be sent",
                self.service.name
            );
            return Err(Error::of(ErrorKind::Config, message).hint(format!(
                "copy the key into {} again",
                self.service.key_variable
            )));
        }
        self.secrets.remember(key);
        if !self.has_header(header) {
            self.headers.push((header, format!("{prefix}{key}")));
        }
        Ok(())
    }

    /// A provider's own host needs a key; a server that the user names may not.
    pub(crate) fn require_key_at(&self, host: &str) -> Result<(), Error> {
        if self.headers.is_empty() && self.base.host_str() == Some(host) {
            let Service {
                name,
                key_variable,
                url_variable,
                ..
            } = self.service;
            let hint = format!(
                "set {key_variable}, or point {url_variable} at a server that needs no key"
            );
            return Err(Error::of(
                ErrorKind::Config,
                format!("{name} needs a key, and {key_variable} is not set"),
            )
            .hint(hint));
        }
        Ok(())
    }

    pub(crate) fn has_header(&self, header: &str) -> bool {
        self.headers.iter().any(|(name, _)| *name == header)
    }

    /// The base URL's path, without a trailing slash.
    pub(crate) fn base_path(&self) -> &str {
        self.base.path().trim_end_matches('/')
    }

    /// `path` under the base URL, whose query is kept.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base_path()));
        url
    }

    pub(crate) fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.headers.iter().fold(
            self.client.request(method, url),
            |request, (name, value)| request.header(*name, value),
        )
    }

    /// The JSON document at `url`.
    pub(crate) async fn get(&self, url: Url) -> Result<Value, Fault> {
        Events::fetch(self.request(Method::GET, url)).await
    }

    /// A request for a reply, with the user's extra fields laid over `body`.
    pub(crate) fn post(&self, url: Url, mut body: Value) -> RequestBuilder {
        lay_over(&mut body, &self.extra_body);
        self.request(Method::POST, url).json(&body)
    }

    /// The base URL, without credentials.
    pub(crate) fn address(&self) -> String {
        // Some gateways take the key as a part of the path too.
        self.base.origin().ascii_serialization() + &self.secrets.hide(self.base_path())
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.service.name, self.address())
    }
}

/// Merges objects, so that one nested setting leaves its neighbours alone. Any other value replaces what is there.
fn lay_over(body: &mut Value, fields: &Map<String, Value>) {
    for (name, value) in fields {
        match value {
            Value::Object(inner) if body[name].is_object() => lay_over(&mut body[name], inner),
            _ => body[name] = value.clone(),
        }
    }
}

fn has_login(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// Moves `user:password@` out of the URL and into the value of an `Authorization` header.
fn take_login(url: &mut Url, secrets: &Secrets) -> Option<String> {
    if !has_login(url) {
        return None;
    }
    let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let user = decode(url.username());
    let password = decode(url.password().unwrap_or_default());
    let encoded = STANDARD.encode(format!("{user}:{password}"));
    // A user without a password is a token.
    secrets.remember(if password.is_empty() {
        &user
    } else {
        &password
    });
    secrets.remember(&encoded);
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(format!("Basic {encoded}"))
}

fn build_client(base: &Url, timeout: Duration) -> Result<Client, Error> {
    let client = dabble_net::http::client(base, |builder| {
        builder
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(timeout)
            .redirect(redirects_within(base))
    });
    client.map_err(|error| error.recast(ErrorKind::Failed, ErrorKind::Config))
}

/// Keys travel in custom headers and in bodies, which reqwest would carry to another host. Redirects other than 307
/// and 308 drop the body, so they are of no use either.
fn redirects_within(base: &Url) -> redirect::Policy {
    let origin = base.origin();
    redirect::Policy::custom(move |attempt| {
        let keeps_body = matches!(
            attempt.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        if keeps_body
            && attempt.url().origin() == origin
            && attempt.previous().len() <= MAX_REDIRECTS
        {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}
