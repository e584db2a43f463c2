//! Shapley contributions, by forust's TreeSHAP. A column's contribution is the sum over its slots.

use std::collections::BTreeMap;

use dabble_core::{Error, stop_if_cancelled};
use forust_ml::Matrix;
use forust_ml::gradientbooster::ContributionsMethod;
use serde::Serialize;

use crate::CancellationToken;
use crate::feature::{Encoding, Reader, encode, readers};
use crate::forest::{largest, probabilities};
use crate::model::{Importance, Model};
use crate::summary::mean;
use crate::table::{Table, Values};
use crate::words::rows_in_words;

/// Overall importance is averaged over this many rows.
pub(crate) const ROWS_TO_EXPLAIN: usize = 200;
/// A direction is put into words when contributions follow the column's rank at least this closely.
const MIN_CORRELATION: f64 = 0.6;
const MIN_ROWS_FOR_A_DIRECTION: usize = 3;

/// One row's prediction, taken apart: `base` and the contributions add up to `score`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// The predicted class, which positive contributions speak for. None for regression.
    pub class: Option<String>,
    pub probability: Option<f64>,
    /// The predicted number; with two classes, the log-odds of `class`; with more, its score before the softmax.
    pub score: f64,
    /// The score when nothing is known of the row.
    pub base: f64,
    /// Largest first, whatever the sign.
    pub features: Vec<Contribution>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contribution {
    pub name: String,
    /// The row's value in this column.
    pub value: Option<String>,
    pub contribution: f64,
}

impl Model {
    /// Explains the prediction for one row of `table`, counted from 0.
    pub fn explain_row(&self, table: &Table, row: usize) -> Result<Explanation, Error> {
        let readers = readers(&self.features, table)?;
        if row >= table.rows() {
            let message = format!(
                "there is no such row to explain: the table has {}",
                rows_in_words(table.rows())
            );
            return Err(Error::new(message).hint("choose a row that is in the table."));
        }
        let scores = self.scores(&readers, row);
        let chances = probabilities(scores.clone());
        let class = largest(&chances);
        let output = if scores.len() > 1 { class } else { 0 };
        let sign = if self.classes.is_some() && scores.len() == 1 && class == 0 {
            -1.0
        } else {
            1.0
        };

        let shapley = self.shapley(&readers, &[row], output);
        let features = self
            .features
            .iter()
            .zip(&shapley)
            .map(|(feature, contributions)| Contribution {
                name: feature.name.clone(),
                value: table
                    .find(&feature.name)
                    .and_then(|index| table.columns[index].1.display(row)),
                contribution: sign * contributions[0] + 0.0,
            });
        let mut features: Vec<Contribution> = features.collect();
        features.sort_by(|a, b| b.contribution.abs().total_cmp(&a.contribution.abs()));
        Ok(Explanation {
            class: self.classes.as_ref().map(|classes| classes.label(class)),
            probability: self.classes.as_ref().map(|_| chances[class]),
            score: sign * scores[output],
            base: sign * shapley[self.features.len()][0],
            features,
        })
    }

    pub(crate) fn weigh_features(
        &self,
        table: &Table,
        rows: &[usize],
        cancel: &CancellationToken,
    ) -> Result<Vec<Importance>, Error> {
        let readers = readers(&self.features, table)?;
        let by_output = (0..self.forests.len())
            .map(|output| stop_if_cancelled(cancel).map(|()| self.shapley(&readers, rows, output)));
        let by_output: Vec<_> = by_output.collect::<Result<_, _>>()?;
        let importances = self.features.iter().enumerate().map(|(index, feature)| {
            let sizes: Vec<f64> = by_output
                .iter()
                .map(|all| mean(all[index].iter().map(|value| value.abs())))
                .collect();
            // With many classes, the words are about the one that this column moves most.
            let output = largest(&sizes);
            let outcome = match &self.classes {
                None => "the prediction".to_owned(),
                Some(classes) => format!(
                    "the chance of {:?}",
                    classes.label(if sizes.len() > 1 { output } else { 1 })
                ),
            };
            let values = table.find(&feature.name).map(|at| &table.columns[at].1);
            let effects = &by_output[output][index];
            let direction =
                values.and_then(|values| match feature.encoding {
                    Encoding::Number => trend(values, rows, effects)
                        .map(|verb| format!("higher values {verb} {outcome}")),
                    Encoding::Time => trend(values, rows, effects)
                        .map(|verb| format!("later dates {verb} {outcome}")),
                    Encoding::Boolean => trend(values, rows, effects)
                        .map(|verb| format!("being true {verb}s {outcome}")),
                    Encoding::Category(_) => extremes(values, rows, effects).map(|(high, low)| {
                        format!("{high} raises {outcome} most, and {low} lowers it most")
                    }),
                });
            Importance {
                name: feature.name.clone(),
                contribution: mean(sizes),
                direction,
            }
        });
        let mut importances: Vec<Importance> = importances.collect();
        importances.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));
        Ok(importances)
    }

    /// For each feature, and last for the base, its contribution to each row's score.
    fn shapley(&self, readers: &[Reader], rows: &[usize], output: usize) -> Vec<Vec<f64>> {
        let forest = &self.forests[output];
        let encoded: Vec<Vec<f64>> = rows.iter().map(|&row| encode(readers, row)).collect();
        let slots = encoded[0].len();
        let by_slot: Vec<f64> = (0..slots)
            .flat_map(|slot| encoded.iter().map(move |row| row[slot]))
            .collect();
        let matrix = Matrix::new(&by_slot, rows.len(), slots);
        let values =
            forest
                .to_forust()
                .predict_contributions(&matrix, ContributionsMethod::Shapley, true);

        let mut next = 0;
        let mut take = |width: usize, offset: f64| {
            next += width;
            values
                .chunks(slots + 1)
                .map(|row| offset + forest.scale * row[next - width..next].iter().sum::<f64>())
                .collect()
        };
        let mut contributions: Vec<Vec<f64>> = self
            .features
            .iter()
            .map(|feature| take(feature.slots(), 0.0))
            .collect();
        contributions.push(take(1, forest.base));
        contributions
    }
}

/// Whether higher values "raise" or "lower" the score.
fn trend(values: &Values, rows: &[usize], effects: &[f64]) -> Option<&'static str> {
    let sorted = values.sorted_keys(rows);
    let rank = |row: usize| sorted.partition_point(|key| *key < values.key(row)) as f64;
    let points: Vec<(f64, f64)> = rows
        .iter()
        .zip(effects)
        .filter(|(row, _)| !values.is_missing(**row))
        .map(|(&row, &effect)| (rank(row), effect))
        .collect();
    let centre = (
        mean(points.iter().map(|point| point.0)),
        mean(points.iter().map(|point| point.1)),
    );
    let moment = |of: fn(f64, f64) -> f64| {
        mean(
            points
                .iter()
                .map(|point| of(point.0 - centre.0, point.1 - centre.1)),
        )
    };
    let correlation = moment(|x, y| x * y) / (moment(|x, _| x * x) * moment(|_, y| y * y)).sqrt();
    let verb = if correlation > 0.0 { "raise" } else { "lower" };
    (points.len() >= MIN_ROWS_FOR_A_DIRECTION
        && correlation.is_finite()
        && correlation.abs() >= MIN_CORRELATION)
        .then_some(verb)
}

/// The categories that raise and lower the score most.
fn extremes(values: &Values, rows: &[usize], effects: &[f64]) -> Option<(String, String)> {
    let mut by_level = BTreeMap::<Option<String>, Vec<f64>>::new();
    rows.iter().zip(effects).for_each(|(&row, &effect)| {
        by_level
            .entry(values.display(row))
            .or_default()
            .push(effect)
    });
    by_level.retain(|_, effects| effects.len() >= MIN_ROWS_FOR_A_DIRECTION);
    let mut levels: Vec<_> = by_level
        .into_iter()
        .map(|(level, effects)| (level, mean(effects)))
        .collect();
    levels.sort_by(|a, b| a.1.total_cmp(&b.1));
    let low = levels.first()?;
    let high = levels.last()?;
    let quote = |level: &Option<String>| {
        level
            .as_ref()
            .map_or("a missing value".into(), |level| format!("{level:?}"))
    };
    (low.1 < 0.0 && high.1 > 0.0).then(|| (quote(&high.0), quote(&low.0)))
}
