//! Where a provider is, the credentials that go there, and the HTTP client that takes them.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url, redirect};
use serde_json::Value;

use super::Fault;
use super::fault::root_cause;
use super::secrets::Secrets;
use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MOST_REDIRECTS: usize = 5;

/// What errors need to know about a provider.
pub(crate) struct Service {
    pub name: &'static str,
    pub url_variable: &'static str,
    pub key_variable: &'static str,
}

/// Displays as `openai at https://host/v1`, without credentials.
pub(crate) struct Endpoint {
    pub service: &'static Service,
    pub client: Client,
    pub headers: Vec<(&'static str, String)>,
    pub secrets: Secrets,
    base: Url,
}

impl Endpoint {
    pub(crate) fn new(service: &'static Service, base: &str) -> Result<Self, Error> {
        // The value stays out of the message: there is no telling which part of a broken URL is a password.
        let bad_url = || {
            let message = format!("{} is not an http:// or https:// URL", service.url_variable);
            Error::config(
                message,
                "write it as http://HOST:PORT/PATH, with any special character in a password percent-encoded",
            )
        };
        let mut base = Url::parse(base).map_err(|_| bad_url())?;
        // A password of digits and a slash reads as a port and a path.
        let is_misread = base.port().is_some() && base.username().is_empty() && base.path().contains('@');
        if !matches!(base.scheme(), "http" | "https") || is_misread {
            return Err(bad_url());
        }
        let secrets = Secrets::default();
        for (name, value) in base.query_pairs() {
            if ["key", "token", "secret", "pass", "sig", "auth", "code"]
                .iter()
                .any(|word| name.to_lowercase().contains(word))
            {
                secrets.remember(&value);
            }
        }
        let headers = take_login(&mut base, &secrets).map(|login| ("authorization", login)).into_iter().collect();
        Ok(Self { service, client: build_client(&base)?, headers, secrets, base })
    }

    /// Sends `prefix` and `key` in `header` from now on, unless a login in the URL has taken that header.
    pub(crate) fn add_key(&mut self, header: &'static str, prefix: &str, key: &str) -> Result<(), Error> {
        if !key.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            let message = format!(
                "the key for {} holds a line break or another character that cannot be sent",
                self.service.name
            );
            return Err(Error::config(message, format!("copy the key into {} again", self.service.key_variable)));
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
            let Service { name, key_variable, url_variable } = self.service;
            let hint = format!("set {key_variable}, or point {url_variable} at a server that needs no key");
            return Err(Error::config(format!("{name} needs a key, and {key_variable} is not set"), hint));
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
        self.headers
            .iter()
            .fold(self.client.request(method, url), |request, (name, value)| request.header(*name, value))
    }

    /// Sends a request and reads the JSON of a successful response.
    pub(crate) async fn fetch(request: RequestBuilder) -> Result<Value, Fault> {
        let response = request.send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.text().await?;
        if status.is_success() {
            Fault::json_or_garbled(body)
        } else {
            Err(Fault::from_response(status, &headers, body))
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Some gateways take the key as a part of the path too.
        let path = self.secrets.hide(self.base_path());
        write!(f, "{} at {}{path}", self.service.name, self.base.origin().ascii_serialization())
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
    let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
    let encoded = STANDARD.encode(format!("{user}:{password}"));
    // A user without a password is a token.
    secrets.remember(if password.is_empty() { &user } else { &password });
    secrets.remember(&encoded);
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(format!("Basic {encoded}"))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn build_client(base: &Url) -> Result<Client, Error> {
    // This fails only when the process already has a provider, and that one will do.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative is a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("dabble/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirects_within(base));
    if is_loopback(base) {
        builder = builder.no_proxy();
    }
    if base.scheme() == "http" {
        // Plain HTTP must work on a machine that has no root certificates to load.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        let hint = "install the system's root certificates, or name a file of them in SSL_CERT_FILE";
        Error::config(format!("cannot set up HTTPS: {}", root_cause(&error)), hint)
    })
}

/// Keys travel in custom headers and in bodies, which reqwest would carry to another host. Redirects other than 307
/// and 308 drop the body, so they are of no use either.
fn redirects_within(base: &Url) -> redirect::Policy {
    let origin = base.origin();
    redirect::Policy::custom(move |attempt| {
        let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        if keeps_body && attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}
