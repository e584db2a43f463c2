//! Runs the drivers, which are asynchronous, from code that is not.

use std::path::Path;
use std::time::Duration;

use dabble_core::{At, CancellationToken, Error, Result};
use tokio::runtime::{Builder, Handle, Runtime};

pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long an HTTP server may say nothing.
const SILENCE_TIME: Duration = Duration::from_secs(60);
/// For a last word to a server, such as "cancel that query".
const PARTING_TIME: Duration = Duration::from_secs(2);

/// Drives one connection. It has no thread of its own: nothing happens between calls, or after it is dropped.
pub(crate) struct Net {
    runtime: Option<Runtime>,
    cancel: CancellationToken,
}

impl Net {
    pub fn new(cancel: &CancellationToken) -> Result<Self> {
        Ok(Self {
            runtime: Some(Builder::new_current_thread().enable_all().build()?),
            cancel: cancel.clone(),
        })
    }

    /// Runs `work` until it ends or is cancelled.
    pub fn run<T: Send>(&self, work: impl Future<Output = Result<T>> + Send) -> Result<T> {
        self.block_on(self.cancel.run_until_cancelled(work))
            .flatten()
            .unwrap_or_else(|| Err(Error::cancelled()))
    }

    /// Gives `work` a moment, even after a cancellation.
    pub fn part(&self, work: impl Future + Send) {
        self.block_on(async { tokio::time::timeout(PARTING_TIME, work).await.is_ok() });
    }

    fn block_on<T: Send>(&self, work: impl Future<Output = T> + Send) -> Option<T> {
        let runtime = self.runtime.as_ref()?;
        if Handle::try_current().is_err() {
            return Some(runtime.block_on(work));
        }
        // Tokio panics when one runtime is entered from a task of another.
        let ended = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join());
        Some(ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

impl Drop for Net {
    fn drop(&mut self) {
        // A plain drop would wait for a name lookup that hangs.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but the alternative is a long C build"
)]
pub(crate) fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A client for `server` that follows no redirect, and trusts the certificates in `roots` beside the system's.
pub(crate) fn http_client(server: &reqwest::Url, roots: Option<&str>) -> Result<reqwest::Client> {
    // This fails only when the process already has a provider, and that one will do.
    _ = crypto().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("dabble/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIME)
        .read_timeout(SILENCE_TIME)
        .redirect(reqwest::redirect::Policy::none())
        .http1_only()
        // An object that is stored compressed must arrive as it is stored.
        .no_gzip();
    if is_loopback(server) {
        builder = builder.no_proxy();
    }
    if server.scheme() == "http" {
        // Plain HTTP must work on a machine that has no root certificates to load.
        builder = builder.tls_certs_only([]);
    } else if let Some(file) = roots.map(Path::new) {
        let certificates =
            reqwest::Certificate::from_pem_bundle(&std::fs::read(file).reading(file)?);
        builder = builder.tls_certs_merge(
            certificates
                .map_err(|error| Error::new(root_cause(&error)))
                .reading(file)?,
        );
    }
    builder
        .build()
        .map_err(|error| Error::new(format!("cannot set up TLS: {}", root_cause(&error))))
}

pub(crate) fn is_loopback(server: &reqwest::Url) -> bool {
    let host = server
        .host_str()
        .unwrap_or_default()
        .trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<std::net::IpAddr>()
            .is_ok_and(|ip| ip.is_loopback())
}

/// The innermost cause, which says more than the layers around it.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string();
    innermost
        .split(" (os error")
        .next()
        .unwrap_or_default()
        .to_owned()
}

pub(crate) fn unreachable(server: impl std::fmt::Display, cause: &str) -> Error {
    Error::new(format!("cannot reach {server}: {cause}"))
        .hint("check the host and the port, and that the server runs and lets this machine in.")
}

pub(crate) fn dropped(cause: &str) -> Error {
    Error::new(format!("the connection was lost ({cause})"))
        .hint("try again once the server is back.")
}
