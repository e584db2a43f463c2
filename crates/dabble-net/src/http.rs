//! How every HTTP client is set up.

use std::net::IpAddr;

use dabble_core::{Error, Result};
use reqwest::{Client, ClientBuilder, Url, redirect};
use rustls::crypto::CryptoProvider;

use crate::root_cause;

/// A client for `server` that follows no redirect. `customize` adds timeouts, and whatever else the caller needs.
pub fn client(
    server: &Url,
    customize: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client> {
    install_crypto();
    let mut builder = Client::builder()
        .user_agent(concat!("dabble/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none());
    if is_loopback(server) {
        builder = builder.no_proxy();
    }
    if server.scheme() == "http" {
        // Plain HTTP must work on a machine that has no root certificates to load.
        builder = builder.tls_certs_only([]);
    }
    customize(builder).build().map_err(|error| {
        Error::new(format!("cannot set up HTTPS: {}", root_cause(&error))).hint(
            "install the system's root certificates, or name a file of them in SSL_CERT_FILE.",
        )
    })
}

/// To be called before a driver sets up TLS by itself. With more than one provider linked in, rustls would panic.
pub fn install_crypto() {
    // This fails only when the process already has a provider, and that one will do.
    _ = crypto().install_default();
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but a build without the feature `delta` has no other"
)]
pub fn crypto() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub fn is_loopback(server: &Url) -> bool {
    let host = server.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}
