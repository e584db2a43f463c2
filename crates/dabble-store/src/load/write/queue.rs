//! A channel between two threads that is bounded by the bytes in it, since batches differ much in size.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use dabble_core::{Error, Result};

use super::lock;

/// Either end. Dropping one closes the queue.
pub(super) struct Queue<T>(Arc<Shared<T>>);

struct Shared<T> {
    max_bytes: usize,
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    items: VecDeque<(T, usize)>,
    bytes: usize,
    is_closed: bool,
}

impl<T> Queue<T> {
    pub fn pair(max_bytes: usize) -> (Self, Self) {
        let shared = Arc::new(Shared {
            max_bytes,
            state: Mutex::new(State {
                items: VecDeque::new(),
                bytes: 0,
                is_closed: false,
            }),
            changed: Condvar::new(),
        });
        (Self(shared.clone()), Self(shared))
    }

    /// Waits while the queue is full. If the other end has given up, its error is the one to report.
    pub fn send(&self, item: T, bytes: usize) -> Result<()> {
        let mut state = self.wait_while(|state| state.bytes > self.0.max_bytes);
        if state.is_closed {
            return Err(Error::cancelled());
        }
        state.items.push_back((item, bytes));
        state.bytes += bytes;
        drop(state);
        self.0.changed.notify_one();
        Ok(())
    }

    /// `None` once the queue is closed and empty.
    pub fn receive(&self) -> Option<T> {
        let mut state = self.wait_while(|state| state.items.is_empty());
        let (item, bytes) = state.items.pop_front()?;
        state.bytes -= bytes;
        drop(state);
        self.0.changed.notify_one();
        Some(item)
    }

    fn wait_while(&self, blocked: impl Fn(&State<T>) -> bool) -> MutexGuard<'_, State<T>> {
        self.0
            .changed
            .wait_while(lock(&self.0.state), |state| {
                !state.is_closed && blocked(state)
            })
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Drop for Queue<T> {
    fn drop(&mut self) {
        lock(&self.0.state).is_closed = true;
        self.0.changed.notify_one();
    }
}
