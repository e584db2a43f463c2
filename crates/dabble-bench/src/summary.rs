//! From trials to a score.

use std::collections::BTreeMap;

use dabble_llm::Usage;
use serde::Serialize;

use crate::tier::is_scored;
use crate::{Tier, Trial, Verdict};

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub pass_at_1: f64,
    /// At 95%.
    pub interval: [f64; 2],
    pub passed: u64,
    pub runs: u64,
    pub verdicts: BTreeMap<Verdict, u64>,
    pub groups: Vec<Group>,
    /// This and the next two are sums over all runs.
    pub steps: u64,
    pub usage: Usage,
    pub millis: u64,
}

/// A DAB dataset, or a level of difficulty.
#[derive(Debug, Clone, Serialize)]
pub struct Group {
    pub name: String,
    /// Whether it counts towards the tier's Pass@1.
    pub scored: bool,
    pub queries: u64,
    pub passed: u64,
    pub runs: u64,
    pub pass_at_1: f64,
}

impl Summary {
    /// `trials` are in order, and as many for each task.
    pub(crate) fn of(tier: Tier, trials: &[Trial]) -> Self {
        let is_ranked = |trial: &Trial| tier == Tier::Dab && is_scored(&trial.task.group);
        let all_count = !trials.iter().any(is_ranked);
        let groups: Vec<_> = trials
            .chunk_by(|a, b| a.task.group == b.task.group)
            .map(|trials| Group::of(trials, all_count || is_ranked(&trials[0])))
            .collect();

        // DAB weighs each dataset the same, and PKDD-Curated each question.
        let weight = |group: &Group| {
            if tier == Tier::Dab {
                1.0
            } else {
                group.queries as f64
            }
        };
        let sum = |term: &dyn Fn(&Group) -> f64| {
            groups
                .iter()
                .filter(|group| group.scored)
                .map(term)
                .sum::<f64>()
        };
        let total = sum(&weight).max(1.0);
        let pass_at_1 = sum(&|group| weight(group) * group.pass_at_1) / total;
        // Kish's effective size of a weighted sample. The runs of one query are too alike to count as more than one.
        let effective_queries =
            1.0 / sum(&|group| (weight(group) / total).powi(2) / group.queries as f64);

        let mut verdicts = BTreeMap::new();
        let mut usage = Usage::default();
        for trial in trials {
            *verdicts.entry(trial.verdict).or_default() += 1;
            usage += trial.usage;
        }
        Self {
            pass_at_1,
            interval: wilson(pass_at_1, effective_queries),
            passed: passes(trials),
            runs: trials.len() as u64,
            verdicts,
            groups,
            steps: trials.iter().map(|trial| u64::from(trial.steps)).sum(),
            usage,
            millis: trials.iter().map(|trial| trial.millis).sum(),
        }
    }

    /// The runs in which the planner had its turn.
    pub fn attempted(&self) -> u64 {
        self.verdicts
            .iter()
            .filter(|(verdict, _)| verdict.was_attempted())
            .map(|(_, count)| count)
            .sum()
    }
}

impl Group {
    fn of(trials: &[Trial], scored: bool) -> Self {
        let passed = passes(trials);
        let runs = trials.len() as u64;
        let queries = trials.chunk_by(|a, b| a.task == b.task).count() as u64;
        Self {
            name: trials[0].task.group.clone(),
            scored,
            queries,
            passed,
            runs,
            pass_at_1: passed as f64 / runs as f64,
        }
    }
}

fn passes(trials: &[Trial]) -> u64 {
    trials
        .iter()
        .filter(|trial| trial.verdict == Verdict::Passed)
        .count() as u64
}

/// Wilson's interval, which unlike a bootstrap keeps its width when every answer passes or every one fails.
fn wilson(share: f64, size: f64) -> [f64; 2] {
    let spread = Z * Z / size;
    let reach = (spread * share * (1.0 - share) + spread * spread / 4.0).sqrt();
    [-reach, reach].map(|offset| ((share + spread / 2.0 + offset) / (1.0 + spread)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TaskId;

    /// Each query is a word with a letter for each run: `y` passed.
    fn summary(tier: Tier, groups: &[(&str, &str)]) -> Summary {
        let mut trials = Vec::new();
        for (group, queries) in groups {
            for (runs, query) in queries.split(' ').zip(1..) {
                let task = TaskId {
                    group: (*group).to_owned(),
                    query,
                };
                let verdict = |letter| {
                    if letter == 'y' {
                        Verdict::Passed
                    } else {
                        Verdict::NotRun
                    }
                };
                trials.extend(
                    runs.chars()
                        .zip(0..)
                        .map(|(letter, run)| Trial::new(&task, run, verdict(letter), "")),
                );
            }
        }
        Summary::of(tier, &trials)
    }

    fn figures(summary: &Summary) -> String {
        format!(
            "{:.4} {:.4} {:.4}",
            summary.pass_at_1, summary.interval[0], summary.interval[1]
        )
    }

    #[test]
    fn dab_weighs_scored_datasets_alike_and_pkdd_questions() {
        let groups = [
            ("yelp", "yy"),
            ("patents", "yn nn nn nn"),
            ("cve", "yy yy yy"),
        ];
        assert_eq!(summary(Tier::Dab, &groups).pass_at_1, (1.0 + 0.125) / 2.0);
        assert_eq!(summary(Tier::Pkdd, &groups).pass_at_1, 9.0 / 16.0);
        assert_eq!(
            summary(Tier::Dab, &[("mine", "y n"), ("cve", "y")]).pass_at_1,
            0.75
        );
    }

    #[test]
    fn the_interval_is_wilsons_on_the_effective_number_of_queries() {
        assert_eq!(
            figures(&summary(
                Tier::Pkdd,
                &[("a", "y y y y y y"), ("b", "y y n n")]
            )),
            "0.8000 0.4902 0.9433"
        );
        assert_eq!(
            figures(&summary(Tier::Dab, &[("yelp", "n n n n n n n n n n")])),
            "0.0000 0.0000 0.2775"
        );
        // Datasets of 1 and 3 queries tell as much as 3 queries do, however often each is run.
        assert_eq!(
            figures(&summary(Tier::Dab, &[("a", "yy"), ("b", "yy yy yy")])),
            "1.0000 0.4385 1.0000"
        );
    }
}
