//! How well a model does on the held-out rows, beside a guess that ignores every feature.

use serde::{Deserialize, Serialize};

use crate::forest::{largest, probabilities};
use crate::summary::mean;
use crate::target::Target;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    /// `accuracy`, `auc`, `f1` and `log_loss` for two classes; `accuracy`, `macro_f1` and `log_loss` for more; `r2`,
    /// `rmse` and `mae` for regression. One that the held-out rows cannot define is left out.
    pub name: String,
    pub model: f64,
    /// Of always answering with the training rows' mean, or their classes' shares.
    pub baseline: f64,
}

type Scores = Vec<(&'static str, f64)>;

/// `scores` has the model's outputs for each row `held_out`.
pub(crate) fn measure(
    target: &Target,
    training: &[usize],
    held_out: &[usize],
    scores: Vec<Vec<f64>>,
) -> Vec<Metric> {
    let truth: Vec<f64> = held_out.iter().map(|&row| target.y[row]).collect();
    let (model, baseline) = if target.classes.is_some() {
        let truth: Vec<usize> = truth.iter().map(|&class| class as usize).collect();
        let shares: Vec<f64> = target
            .rows_per_class(training)
            .iter()
            .map(|&rows| rows as f64 / training.len() as f64)
            .collect();
        let predicted: Vec<Vec<f64>> = scores.into_iter().map(probabilities).collect();
        (
            classification(&truth, |at| &predicted[at]),
            classification(&truth, |_| &shares),
        )
    } else {
        let mean = target.mean_aim(training, 0);
        (
            regression(&truth, |at| scores[at][0]),
            regression(&truth, |_| mean),
        )
    };
    let metrics = model
        .into_iter()
        .zip(baseline)
        .map(|((name, model), (_, baseline))| Metric {
            name: name.into(),
            model,
            baseline,
        });
    metrics
        .filter(|metric| metric.model.is_finite() && metric.baseline.is_finite())
        .collect()
}

/// The log loss of one row, given the probability of its true class.
pub(crate) fn surprise(probability: f64) -> f64 {
    -probability.max(1e-15).ln()
}

fn regression(truth: &[f64], predicted: impl Fn(usize) -> f64) -> Scores {
    let errors = || {
        truth
            .iter()
            .enumerate()
            .map(|(at, value)| predicted(at) - value)
    };
    let centre = mean(truth.iter().copied());
    let varies = truth.iter().any(|value| *value != truth[0]);
    let variance = if varies {
        mean(truth.iter().map(|value| (value - centre).powi(2)))
    } else {
        f64::NAN
    };
    let squared = mean(errors().map(|error| error * error));
    vec![
        ("r2", 1.0 - squared / variance),
        ("rmse", squared.sqrt()),
        ("mae", mean(errors().map(f64::abs))),
    ]
}

fn classification<'a>(truth: &[usize], predicted: impl Fn(usize) -> &'a [f64]) -> Scores {
    let classes = predicted(0).len();
    let mut hits = vec![0.0; classes];
    let mut mentions = vec![0.0; classes];
    for (at, &class) in truth.iter().enumerate() {
        let guess = largest(predicted(at));
        hits[class] += f64::from(guess == class);
        mentions[class] += 1.0;
        mentions[guess] += 1.0;
    }
    let f1 = |class: usize| 2.0 * hits[class] / mentions[class];
    let mut scores = vec![("accuracy", hits.iter().sum::<f64>() / truth.len() as f64)];
    if classes == 2 {
        let ranked = truth
            .iter()
            .enumerate()
            .map(|(at, &class)| (predicted(at)[1], class == 1));
        scores.extend([("auc", auc(ranked.collect())), ("f1", f1(1))]);
    } else {
        scores.push((
            "macro_f1",
            mean((0..classes).map(f1).filter(|f1| !f1.is_nan())),
        ));
    }
    scores.push((
        "log_loss",
        mean(
            truth
                .iter()
                .enumerate()
                .map(|(at, &class)| surprise(predicted(at)[class])),
        ),
    ));
    scores
}

/// The chance that a positive row scores above a negative one, a tie counting half.
fn auc(mut rows: Vec<(f64, bool)>) -> f64 {
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut wins = 0.0;
    let mut negatives_below = 0.0;
    for tie in rows.chunk_by(|a, b| a.0 == b.0) {
        let positives = tie.iter().filter(|row| row.1).count() as f64;
        let negatives = tie.len() as f64 - positives;
        wins += positives * (negatives_below + negatives / 2.0);
        negatives_below += negatives;
    }
    wins / (negatives_below * (rows.len() as f64 - negatives_below))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(scores: Scores) -> Vec<String> {
        scores
            .iter()
            .map(|(name, value)| format!("{name} {value:.4}"))
            .collect()
    }

    #[test]
    fn two_classes() {
        let predicted = [[0.9, 0.1], [0.6, 0.4], [0.6, 0.4], [0.2, 0.8]];
        let scores = classification(&[0, 0, 1, 1], |at| &predicted[at]);
        assert_eq!(
            rounded(scores),
            [
                "accuracy 0.7500",
                "auc 0.8750",
                "f1 0.6667",
                "log_loss 0.4389"
            ]
        );
    }

    #[test]
    fn many_classes() {
        let predicted = [[0.5, 0.25, 0.25], [0.5, 0.25, 0.25], [0.25, 0.25, 0.5]];
        let scores = classification(&[0, 1, 2], |at| &predicted[at]);
        assert_eq!(
            rounded(scores),
            ["accuracy 0.6667", "macro_f1 0.5556", "log_loss 0.9242"]
        );
    }

    #[test]
    fn numbers() {
        let scores = regression(&[1.0, 2.0, 3.0, 6.0], |at| [1.0, 3.0, 3.0, 4.0][at]);
        assert_eq!(rounded(scores), ["r2 0.6429", "rmse 1.1180", "mae 0.7500"]);
    }
}
