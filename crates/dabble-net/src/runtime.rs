//! Runs async code from code that is not.

use std::time::Duration;
use std::{panic, thread};

use dabble_core::Result;
use tokio::runtime::{Builder, Handle};

/// Loads and tools run on a server's threads, and expect the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// Dropping it ends its tasks and closes their connections, without waiting for any.
pub struct Runtime {
    /// `None` only while it shuts down.
    tokio: Option<tokio::runtime::Runtime>,
}

impl Runtime {
    /// Its tasks run in the order that they were started, and only during [`Self::block_on`].
    pub fn without_workers() -> Result<Self> {
        Self::build(&mut Builder::new_current_thread())
    }

    /// Its tasks also run between calls.
    pub fn with_workers(count: usize) -> Result<Self> {
        Self::build(Builder::new_multi_thread().worker_threads(count))
    }

    fn build(builder: &mut Builder) -> Result<Self> {
        let tokio = builder
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;
        Ok(Self { tokio: Some(tokio) })
    }

    /// Unlike tokio's own, it may be called from a task of another runtime.
    pub fn block_on<T: Send>(&self, work: impl Future<Output = T> + Send) -> T {
        if Handle::try_current().is_ok() {
            return self.block_on_beside(work, || {});
        }
        self.tokio().block_on(work)
    }

    /// Runs `work` on a new thread, and `meanwhile` on this one.
    pub fn block_on_beside<T: Send>(
        &self,
        work: impl Future<Output = T> + Send,
        meanwhile: impl FnOnce(),
    ) -> T {
        thread::scope(|scope| {
            let worker = scope.spawn(|| self.tokio().block_on(work));
            meanwhile();
            worker
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }

    /// Gives blocking work up to `patience` to end.
    pub fn shut_down(mut self, patience: Duration) {
        if let Some(tokio) = self.tokio.take() {
            tokio.shutdown_timeout(patience);
        }
    }

    fn tokio(&self) -> &tokio::runtime::Runtime {
        self.tokio
            .as_ref()
            .expect("only shutting down takes the runtime")
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // A plain drop would wait for a name lookup that hangs, or for a read of standard input.
        if let Some(tokio) = self.tokio.take() {
            tokio.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_runtime_can_be_used_and_dropped_inside_another() {
        let inner = async {
            let runtime = Runtime::without_workers().unwrap();
            runtime.block_on(async { tokio::spawn(async { 7 }).await.unwrap() })
        };
        assert_eq!(Runtime::with_workers(1).unwrap().block_on(inner), 7);
    }
}
