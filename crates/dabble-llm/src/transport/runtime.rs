//! The runtime that all providers share, and the channel from a request back to its caller.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use dabble_core::Error;
use dabble_net::Runtime;

/// Each request is polled by a thread of its own, so a single worker is enough to drive sockets and timers.
static RUNTIME: LazyLock<Result<Runtime, Error>> = LazyLock::new(|| Runtime::with_workers(1));

/// What a request reports before it ends.
pub(crate) enum Update {
    /// More of the reply's text.
    Text(String),
    /// Why the request starts again. The text so far is void.
    Notice(String),
}

pub(crate) struct Updates(Sender<Update>);

impl Updates {
    /// The receiver's iterator ends when the request does.
    pub(crate) fn channel() -> (Self, Receiver<Update>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), receiver)
    }

    pub(crate) fn text(&self, text: &str) {
        if !text.is_empty() {
            _ = self.0.send(Update::Text(text.to_owned()));
        }
    }

    pub(crate) fn notice(&self, line: String) {
        _ = self.0.send(Update::Notice(line));
    }
}

/// Runs `future` on another thread, and `meanwhile` on this one, which may belong to another runtime.
pub(crate) fn run_on_thread<T: Send>(
    future: impl Future<Output = T> + Send,
    meanwhile: impl FnOnce(),
) -> Result<T, Error> {
    let runtime = RUNTIME.as_ref().map_err(Error::clone)?;
    Ok(runtime.block_on_beside(future, meanwhile))
}

/// Ends at the deadline, or never.
pub(crate) async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        // A timer rounds up, which would let a request out after its deadline.
        Some(deadline) if deadline <= Instant::now() => {}
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}
