//! Sends the requests for the labels that the cache lacks, several at a time, while the run's budget lasts.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use dabble_core::{Error, Result, stop_if_cancelled};

use super::Labels;
use super::batch::{Item, Labeller};
use super::cache::Cache;
use crate::Turn;

/// Requests in flight at once, and the rows of each. A large job takes more of both, to end within the run's time.
const PACE: (usize, usize) = (4, 20);
const LARGE_PACE: (usize, usize) = (8, 50);
const LARGE_ROWS: usize = 2_000;
/// Rows that a reply skipped or got wrong are asked for once more, in batches of this size.
const RETRY_ROWS: usize = 5;

pub(super) struct Done {
    pub labels: Labels,
    /// How many of the rows the cache had.
    pub cached: usize,
    /// What stopped the work, or ended a reply early.
    pub failure: Option<Error>,
}

struct Queue<'a> {
    batches: Vec<Vec<&'a Item>>,
    /// The estimate for the requests that have been sent, and that the turn has yet to count.
    tokens_in_flight: u64,
    done: Done,
}

pub(super) fn label(
    labeller: &Labeller<'_>,
    items: &[Item],
    cache: &Cache,
    turn: &Turn,
) -> Result<Done> {
    let labels = cache.read();
    let cached = items
        .iter()
        .filter(|item| labels.contains_key(&item.key))
        .count();
    let mut done = Done {
        labels,
        cached,
        failure: None,
    };
    let (workers, rows) = if items.len() - cached > LARGE_ROWS {
        LARGE_PACE
    } else {
        PACE
    };
    for rows in [rows, RETRY_ROWS] {
        let wanted = items
            .iter()
            .filter(|item| !done.labels.contains_key(&item.key));
        let wanted: BTreeMap<_, _> = wanted.map(|item| (&item.key, item)).collect();
        let queue = Mutex::new(Queue {
            batches: labeller.batches(wanted.into_values(), rows),
            tokens_in_flight: 0,
            done,
        });
        std::thread::scope(|scope| {
            for _ in 0..workers {
                scope.spawn(|| work(&queue, labeller, cache, turn));
            }
        });
        done = queue
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .done;
    }
    stop_if_cancelled(&turn.cancel)?;
    done.failure = done.failure.or_else(|| labeller.early_ending());
    Ok(done)
}

fn work(queue: &Mutex<Queue<'_>>, labeller: &Labeller<'_>, cache: &Cache, turn: &Turn) {
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        let Some((batch, tokens)) = lock().next(labeller, turn) else {
            return;
        };
        let found = labeller.label(&batch, turn);
        let mut queue = lock();
        queue.tokens_in_flight -= tokens;
        match found.and_then(|found| cache.append(&found).map(|()| found)) {
            Ok(found) => queue.done.labels.extend(found),
            Err(error) => queue.done.failure = Some(error),
        }
    }
}

impl<'a> Queue<'a> {
    /// The next batch and its estimate, unless the work has failed or the budget cannot spare it.
    fn next(&mut self, labeller: &Labeller<'_>, turn: &Turn) -> Option<(Vec<&'a Item>, u64)> {
        let batch = self.batches.pop().filter(|_| self.done.failure.is_none())?;
        let tokens = labeller.estimated_tokens(&batch);
        self.done.failure = turn.check_spare(self.tokens_in_flight + tokens).err();
        self.done.failure.is_none().then(|| {
            self.tokens_in_flight += tokens;
            (batch, tokens)
        })
    }
}
