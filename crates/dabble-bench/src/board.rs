//! The scoreboard, worked out from the stored runs alone.

use std::cmp::Reverse;

use dabble_agent::Home;
use serde::Serialize;

use crate::{Run, Summary, Tier, run};

/// As JSON, this is what `dabble bench board --format json` prints.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Board {
    /// The latest first.
    pub rows: Vec<Row>,
    /// Why stored runs were left out.
    pub unreadable: Vec<String>,
}

/// Each tier has a score for each variant that was run.
#[derive(Debug, Clone, Serialize)]
pub struct Row {
    pub planner: String,
    pub commit: String,
    pub dab: Vec<Score>,
    pub pkdd: Vec<Score>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Score {
    pub id: String,
    pub variant: String,
    pub started: String,
    pub queries: usize,
    pub iterations: u32,
    pub partial: bool,
    pub partial_because: Vec<String>,
    #[serde(flatten)]
    pub summary: Summary,
}

/// Of several runs of one kind, the fullest is shown, and of those the latest: never the one that scored best.
pub fn board(home: &Home) -> Board {
    let mut board = Board::default();
    let mut runs = Vec::new();
    for folder in run::folders(home) {
        match Run::read(&folder) {
            Ok(run) => runs.extend(run),
            Err(error) => board.unreadable.push(error.message),
        }
    }
    runs.sort_by_key(|run| Reverse(run.header.started.clone()));
    for run in runs {
        let header = &run.header;
        let score = Score::of(&run);
        if score.summary.attempted() == 0 || header.tier == Tier::Project {
            continue;
        }
        let found = board
            .rows
            .iter()
            .position(|row| row.planner == header.planner && row.commit == header.commit);
        let index = found.unwrap_or_else(|| {
            let planner = header.planner.clone();
            let commit = header.commit.clone();
            board.rows.push(Row {
                planner,
                commit,
                dab: Vec::new(),
                pkdd: Vec::new(),
            });
            board.rows.len() - 1
        });
        let row = &mut board.rows[index];
        let scores = if header.tier == Tier::Dab {
            &mut row.dab
        } else {
            &mut row.pkdd
        };
        match scores
            .iter_mut()
            .find(|shown| shown.variant == score.variant)
        {
            Some(shown) if score.fullness() > shown.fullness() => *shown = score,
            Some(_) => {}
            None => scores.push(score),
        }
    }
    board
}

impl Score {
    pub fn of(run: &Run) -> Self {
        let header = &run.header;
        let partial_because = run.partial();
        Self {
            id: run.id(),
            variant: header.variant.clone(),
            started: header.started.clone(),
            queries: header.tasks.len(),
            iterations: header.iterations,
            partial: !partial_because.is_empty(),
            partial_because,
            summary: run.summary(),
        }
    }

    fn fullness(&self) -> (bool, u64, u64) {
        let attempted = self.summary.attempted();
        (
            !self.partial,
            attempted / u64::from(self.iterations.max(1)),
            attempted,
        )
    }
}
