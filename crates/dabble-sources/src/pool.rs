//! Connections that the pieces of a table take turns with.

use std::ops::Deref;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub(crate) struct Pool<T> {
    free: Mutex<Vec<T>>,
    returned: Condvar,
}

/// Goes back to its pool when it is dropped.
pub(crate) struct Lent<'a, T> {
    pool: &'a Pool<T>,
    /// One item, in a form that `drop` can take it out of.
    item: Vec<T>,
}

impl<T> Pool<T> {
    /// `None` without any item, since nobody could then be served.
    pub fn of(items: impl IntoIterator<Item = T>) -> Option<Self> {
        let free: Vec<_> = items.into_iter().collect();
        (!free.is_empty()).then(|| Self {
            free: Mutex::new(free),
            returned: Condvar::new(),
        })
    }

    /// Waits until one is free.
    pub fn take(&self) -> Lent<'_, T> {
        let free = self
            .returned
            .wait_while(self.lock(), |free| free.is_empty());
        let item = free.unwrap_or_else(PoisonError::into_inner).pop();
        Lent {
            pool: self,
            item: Vec::from_iter(item),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<T>> {
        self.free.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Deref for Lent<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item[0]
    }
}

impl<T> Drop for Lent<'_, T> {
    fn drop(&mut self) {
        self.pool.lock().append(&mut self.item);
        self.pool.returned.notify_one();
    }
}
