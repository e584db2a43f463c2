//! A trained model, and its predictions.

use dabble_core::{Error, stop_if_cancelled};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::CancellationToken;
use crate::feature::{Feature, Reader, encode, readers};
use crate::forest::{Forest, largest, probabilities};
use crate::metrics::Metric;
use crate::range::Outside;
use crate::table::{Table, Values};
use crate::target::{Classes, Task};

#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) report: Report,
    pub(crate) importances: Vec<Importance>,
    pub(crate) classes: Option<Classes>,
    pub(crate) features: Vec<Feature>,
    pub(crate) forests: Vec<Forest>,
}

/// What training did and found. It is saved with the model, so a new field needs a serde default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub target: String,
    pub task: Task,
    /// Empty for regression. Of two, the second is the one that F1 and the directions are about.
    pub classes: Vec<String>,
    pub training_rows: usize,
    pub held_out_rows: usize,
    pub rows_without_target: usize,
    /// Boosting rounds kept.
    pub rounds: usize,
    pub metrics: Vec<Metric>,
    /// Columns that were found unfit to learn from.
    pub left_out: Vec<LeftOut>,
    /// Reasons to distrust the model or its metrics.
    pub warnings: Vec<String>,
    /// What was decided on the user's behalf.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub column: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    /// One a row: classes of the target's own kind, or numbers.
    pub values: Values,
    /// Of each predicted class. None for regression.
    pub probabilities: Option<Vec<f64>>,
    /// For each row, those of all classes, in the report's order.
    pub of_each_class: Vec<Vec<f64>>,
    pub outside: Vec<Outside>,
    /// The columns that held categories which the model does not know, and in how many rows.
    pub unseen: Vec<(String, usize)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Importance {
    pub name: String,
    /// The mean size of the column's contribution, in the units of an explanation's score.
    pub contribution: f64,
    /// Such as "higher values raise the prediction", where the effect goes one way.
    pub direction: Option<String>,
}

impl Model {
    /// `table` needs the [`columns`](Self::columns), in any order; others are ignored.
    pub fn predict(&self, table: &Table, cancel: &CancellationToken) -> Result<Predictions, Error> {
        let readers = readers(&self.features, table)?;
        let rows = (0..table.rows()).into_par_iter().map(|row| {
            // Asking the token takes a lock.
            if row % 256 == 0 {
                stop_if_cancelled(cancel)?;
            }
            let scores = self.scores(&readers, row);
            if self.classes.is_none() {
                return Ok(((0, scores[0]), Vec::new()));
            }
            let chances = probabilities(scores);
            let class = largest(&chances);
            Ok(((class, chances[class]), chances))
        });
        let ((indexes, numbers), of_each_class): ((Vec<usize>, Vec<f64>), Vec<_>) =
            rows.collect::<Result<_, Error>>()?;

        let unseen =
            self.features
                .iter()
                .zip(&readers)
                .filter_map(|(Feature { name, .. }, reader)| {
                    let rows = (0..table.rows())
                        .filter(|&row| reader.is_unseen(row))
                        .count();
                    (rows > 0).then(|| (name.clone(), rows))
                });
        let (values, probabilities) = match &self.classes {
            Some(classes) => (classes.column(indexes.into_iter()), Some(numbers)),
            None => (Values::Numbers(numbers), None),
        };
        Ok(Predictions {
            values,
            probabilities,
            of_each_class,
            outside: self
                .features
                .iter()
                .filter_map(|feature| feature.outside(table))
                .collect(),
            unseen: unseen.collect(),
        })
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    /// What drives the model overall, most important first. Measured in training, so it needs no table.
    pub fn importances(&self) -> &[Importance] {
        &self.importances
    }

    /// The columns that predictions are made from.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.features.iter().map(|feature| feature.name.as_str())
    }

    pub(crate) fn scores(&self, readers: &[Reader], row: usize) -> Vec<f64> {
        let slots = encode(readers, row);
        self.forests
            .iter()
            .map(|forest| forest.score(&slots))
            .collect()
    }
}
