//! Inputs beyond those that a model learnt from. Trees cannot extend a trend: they answer as at the nearest end.

use dabble_core::text::rounded;
use dabble_core::value::calendar::format_for_people;

use crate::feature::{Encoding, Feature};
use crate::table::Table;

/// A value is far outside if it lies this share of the range beyond it.
const FAR: f64 = 0.25;

/// The rows whose value in one column is outside its range in training.
#[derive(Clone, Debug, PartialEq)]
pub struct Outside {
    pub column: String,
    /// In words.
    pub range: String,
    pub rows: usize,
    pub is_far: bool,
}

impl Feature {
    pub(crate) fn note_range(&mut self, table: &Table, rows: &[usize]) {
        let is_ordered = matches!(self.encoding, Encoding::Number | Encoding::Time);
        let Some(at) = table.find(&self.name).filter(|_| is_ordered) else {
            return;
        };
        let known = rows
            .iter()
            .map(|row| table.columns[at].1.key(*row))
            .filter(|key| !key.is_nan());
        self.range = known
            .map(|key| [key; 2])
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    }

    pub(crate) fn outside(&self, table: &Table) -> Option<Outside> {
        let [low, high] = self.range?;
        let values = &table.columns[table.find(&self.name)?].1;
        let distances = (0..table.rows())
            .map(|row| values.key(row))
            .map(|key| (low - key).max(key - high));
        let beyond = Vec::from_iter(distances.filter(|distance| *distance > 0.0));
        let write = |end: f64| {
            if matches!(self.encoding, Encoding::Time) {
                format_for_people(end as i64)
            } else {
                rounded(end)
            }
        };
        (!beyond.is_empty()).then(|| Outside {
            column: self.name.clone(),
            range: format!("{} to {}", write(low), write(high)),
            rows: beyond.len(),
            is_far: beyond.iter().any(|distance| *distance > FAR * (high - low)),
        })
    }
}
