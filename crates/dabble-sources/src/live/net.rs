//! Runs the drivers, which are asynchronous, from code that is not.

use std::path::Path;
use std::time::Duration;

use dabble_core::{At, CancellationToken, Error, Result};
use dabble_net::{Runtime, root_cause};

pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long an HTTP server may say nothing.
const SILENCE_TIME: Duration = Duration::from_secs(60);
/// For a last word to a server, such as "cancel that query".
const PARTING_TIME: Duration = Duration::from_secs(2);

/// Drives one connection. It has no thread of its own: nothing happens between calls, or after it is dropped.
pub(crate) struct Net {
    runtime: Runtime,
    cancel: CancellationToken,
}

impl Net {
    pub fn new(cancel: &CancellationToken) -> Result<Self> {
        Ok(Self {
            runtime: Runtime::without_workers()?,
            cancel: cancel.clone(),
        })
    }

    pub fn cancel(&self) -> &CancellationToken {
        &self.cancel
    }

    /// Runs `work` until it ends or is cancelled.
    pub fn run<T: Send>(&self, work: impl Future<Output = Result<T>> + Send) -> Result<T> {
        self.runtime
            .block_on(self.cancel.run_until_cancelled(work))
            .unwrap_or_else(|| Err(Error::cancelled()))
    }

    /// Gives `work` a moment, even after a cancellation.
    pub fn run_briefly(&self, work: impl Future + Send) {
        self.runtime
            .block_on(async { _ = tokio::time::timeout(PARTING_TIME, work).await });
    }
}

/// A client for `server` that trusts the certificates in the file `roots` beside the system's.
pub(crate) fn http_client(server: &reqwest::Url, roots: Option<&str>) -> Result<reqwest::Client> {
    let certificates = match roots.filter(|_| server.scheme() == "https").map(Path::new) {
        Some(file) => read_certificates(file).reading(file)?,
        None => Vec::new(),
    };
    dabble_net::http::client(server, |builder| {
        builder
            .connect_timeout(CONNECT_TIME)
            .read_timeout(SILENCE_TIME)
            .tls_certs_merge(certificates)
            .http1_only()
            // An object that is stored compressed must arrive as it is stored.
            .no_gzip()
    })
}

fn read_certificates(file: &Path) -> Result<Vec<reqwest::Certificate>> {
    reqwest::Certificate::from_pem_bundle(&std::fs::read(file)?)
        .map_err(|error| Error::new(root_cause(&error)))
}

pub(crate) fn unreachable(server: impl std::fmt::Display, cause: &str) -> Error {
    Error::new(format!("cannot reach {server}: {cause}"))
        .hint("check the host and the port, and that the server runs and lets this machine in.")
}

pub(crate) fn dropped(cause: &str) -> Error {
    Error::new(format!("the connection was lost ({cause})"))
        .hint("try again once the server is back.")
}
