//! Hands what the columns have shown from each piece of a table to the next, since a footer is judged by all rows above it.

use std::sync::mpsc::{self, Receiver, Sender};

use dabble_core::{Error, Result};

use super::survey::Survey;

#[derive(Default)]
pub(super) struct Relay {
    last: Option<Receiver<Survey>>,
}

/// One piece's part in it.
pub(super) struct Leg {
    from: Option<Receiver<Survey>>,
    to: Sender<Survey>,
}

impl Relay {
    pub fn next_leg(&mut self) -> Leg {
        let (to, next) = mpsc::channel();
        Leg {
            from: self.last.replace(next),
            to,
        }
    }
}

impl Leg {
    /// Waits for the pieces above, and then has `finish` complete this one's survey.
    pub fn run(self, finish: impl FnOnce(&Survey) -> Result<Survey>) -> Result<Survey> {
        let above = self.from.map_or(Ok(Survey::default()), |from| from.recv());
        // A piece above has failed, and its error is the one that is reported.
        let mut above = above.map_err(|_| Error::cancelled())?;
        let own = finish(&above)?;
        above.merge_columns(own.columns.clone());
        _ = self.to.send(above);
        Ok(own)
    }
}
