//! Who may call the server, and what a browser may do with its replies.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use dabble_core::{Error, ErrorKind, Result};
use subtle::ConstantTimeEq;

use super::Server;
use super::reply::refuse;

const SHORTEST_TOKEN: usize = 16;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub enum Access {
    /// The visitor is at this machine, and may name its files.
    Local,
    /// The visitor holds this token, and is a guest: the server's files and logins are not theirs to name.
    Token(String),
    /// The visitor is the program that started the server. It holds this token, and may name the machine's files.
    Private(String),
}

impl Access {
    /// A token that is given counts on loopback too, where a proxy may be in front.
    pub fn at(address: IpAddr, token: Option<String>) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.~+/=".contains(c);
        match token.filter(|token| !token.is_empty()) {
            Some(token) if token.len() >= SHORTEST_TOKEN && token.chars().all(is_plain) => {
                Ok(Self::Token(token))
            }
            Some(_) => Err(Error::of(
                ErrorKind::Usage,
                "DABBLE_TOKEN is too short, or holds odd characters",
            )
            .hint(format!(
                "use {SHORTEST_TOKEN} or more letters, digits and -_.~+/=, or leave it unset."
            ))),
            None if address.is_loopback() => Ok(Self::Local),
            None => super::secret().map(Self::Token),
        }
    }

    pub fn private() -> Result<Self> {
        super::secret().map(Self::Private)
    }

    pub fn is_local(&self) -> bool {
        matches!(self, Self::Local | Self::Private(_))
    }

    fn token(&self) -> Option<&str> {
        match self {
            Self::Local => None,
            Self::Token(token) | Self::Private(token) => Some(token),
        }
    }

    /// A browser sends no fragment, so the token reaches no proxy's log.
    pub fn link(&self, address: SocketAddr) -> String {
        let place = if address.ip().is_unspecified() {
            format!("localhost:{}", address.port())
        } else {
            address.to_string()
        };
        match self.token() {
            None => format!("http://{place}/"),
            Some(token) => format!("http://{place}/#token={token}"),
        }
    }
}

/// Refuses what another site's page may have sent.
pub(super) async fn guard(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Response {
    let host = header(&request, "host").unwrap_or_default();
    let origin =
        header(&request, "origin").map(|origin| origin.split_once("://").map(|(_, host)| host));
    let is_link_to_page = request.method() == Method::GET && request.uri().path() == "/";
    let is_from_elsewhere = origin
        .is_some_and(|origin| !origin.is_some_and(|origin| origin.eq_ignore_ascii_case(host)))
        || header(&request, "sec-fetch-site")
            .is_some_and(|site| !["same-origin", "none"].contains(&site));

    // A site that points its own name at this machine passes the origin check, but it has no token.
    let mut response = if server.settings.access.is_local() && !names_loopback(host) {
        let error = Error::of(
            ErrorKind::Forbidden,
            "this server answers only as localhost",
        )
        .hint("open it at 127.0.0.1, or set DABBLE_TOKEN to serve it under another name.");
        refuse(StatusCode::FORBIDDEN, error).into_response()
    } else if is_from_elsewhere && !is_link_to_page {
        let error = Error::of(ErrorKind::Forbidden, "the request came from another site").hint(
            "use dabble's own page. A proxy in front has to pass the Host header on unchanged.",
        );
        refuse(StatusCode::FORBIDDEN, error).into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) async fn require_token(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Response {
    let given = header(&request, "authorization")
        .and_then(|value| value.strip_prefix("Bearer "))
        .unwrap_or_default();
    match server.settings.access.token() {
        Some(token) if !bool::from(token.as_bytes().ct_eq(given.as_bytes())) => {
            let error = Error::of(ErrorKind::Forbidden, "this server needs its token")
                .hint("ask whoever runs it for its link, which holds the token.");
            (
                [(WWW_AUTHENTICATE, "Bearer")],
                refuse(StatusCode::UNAUTHORIZED, error),
            )
                .into_response()
        }
        _ => next.run(request).await,
    }
}

/// A header that is not text counts as empty, and not as absent.
fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request
        .headers()
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

/// Any port will do, since an SSH tunnel changes it.
fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback())
    })
}
