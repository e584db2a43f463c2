//! The one async runtime behind all providers, and the channel from a request back to its caller.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;
use std::{io, panic, thread};

use dabble_core::{Error, ErrorKind};
use tokio::runtime::{Builder, Runtime};

/// Each request is polled by a thread of its own, so a single worker is enough to drive sockets and timers.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("dabble-llm")
        .enable_all()
        .build()
});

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
pub(crate) fn run_beside<T: Send>(
    future: impl Future<Output = T> + Send,
    meanwhile: impl FnOnce(),
) -> Result<T, Error> {
    let no_thread = |error: &io::Error| {
        Error::of(
            ErrorKind::Outage,
            format!("cannot start the network thread: {error}"),
        )
    };
    let runtime = RUNTIME.as_ref().map_err(no_thread)?;
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .spawn_scoped(scope, || runtime.block_on(future))
            .map_err(|error| no_thread(&error))?;
        meanwhile();
        Ok(thread
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

/// Ends at the deadline, or never.
pub(crate) async fn reach(deadline: Option<Instant>) {
    match deadline {
        // A timer rounds up, which would let a request out after its deadline.
        Some(deadline) if deadline <= Instant::now() => {}
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}
