//! Stops work that cannot watch the clock itself.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::CancellationToken;

pub const POLL: Duration = Duration::from_millis(20);

/// Runs `work`, and keeps calling `interrupt` from the moment `cancel` fires or `limit` has passed.
/// Also returns whether the limit passed.
pub fn supervise<T>(
    cancel: &CancellationToken,
    limit: Option<Duration>,
    interrupt: impl Fn() + Send,
    work: impl FnOnce() -> T,
) -> (T, bool) {
    let started = Instant::now();
    let (done, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            let mut timed_out = false;
            while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                timed_out = limit.is_some_and(|limit| started.elapsed() > limit);
                if timed_out || cancel.is_cancelled() {
                    interrupt();
                }
            }
            timed_out
        });
        let result = work();
        drop(done);
        (result, watcher.join().unwrap_or(false))
    })
}
