//! The two benchmarks, and what of DataAgentBench its leaderboard scores.

use serde::{Deserialize, Serialize};

/// The datasets that the leaderboard scores, and the number of their queries.
pub(crate) const SCORED: [&str; 12] = [
    "agnews",
    "bookreview",
    "crmarenapro",
    "DEPS_DEV_V1",
    "GITHUB_REPOS",
    "googlelocal",
    "music_brainz_20k",
    "PANCANCER_ATLAS",
    "PATENTS",
    "stockindex",
    "stockmarket",
    "yelp",
];
pub(crate) const SCORED_QUERIES: usize = 54;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Dab,
    Pkdd,
    /// A project's own checked questions. It is on no scoreboard.
    Project,
}

pub(crate) fn is_scored(dataset: &str) -> bool {
    SCORED
        .iter()
        .any(|scored| scored.eq_ignore_ascii_case(dataset))
}
