//! The column to predict: which task it makes, and its classes.

use dabble_core::Error;
use serde::{Deserialize, Serialize};

use crate::table::Values;
use crate::words::rows_in_words;

const MAX_CLASSES: usize = 100;
/// Whole numbers are classes when they take at most this many values, each several times over.
const MAX_NUMERIC_CLASSES: usize = 10;
const ROWS_PER_NUMERIC_CLASS: usize = 5;
/// Squares of larger numbers, summed, come near the end of f64.
const MAX_MAGNITUDE: f64 = 1e100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Classification,
    Regression,
}

/// In the target's own type. Of two classes, the second is the positive one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Classes {
    Booleans,
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

pub(crate) struct Target {
    /// None for regression.
    pub classes: Option<Classes>,
    /// For each row of the table, its number or the index of its class.
    pub y: Vec<f64>,
}

impl Target {
    /// `rows` are those that have a value.
    pub fn read(
        name: &str,
        values: &Values,
        rows: &[usize],
        task: Option<Task>,
    ) -> Result<Self, Error> {
        let mut distinct = values.sorted_keys(rows);
        distinct.dedup();
        if distinct.len() == 1 {
            let value = values.display(rows[0]).unwrap_or_default();
            let message = format!(
                "the target {name:?} is {value:?} in every row that has it, so there is nothing to learn"
            );
            return Err(Error::new(message)
                .hint("train on rows with different outcomes; if NULL is one, give it a value."));
        }
        let keys = (0..values.len()).map(|row| values.key(row));
        let task = task.unwrap_or_else(|| detect(values, &distinct, rows.len()));
        let classes = match (values, task) {
            (Values::Times(_), _) => {
                let hint = "predict a number instead, such as the days between two dates.";
                return Err(Error::new(format!("the target {name:?} holds dates")).hint(hint));
            }
            (Values::Text(_), Task::Regression) => {
                let message =
                    format!("regression needs numbers, and the target {name:?} holds text");
                return Err(
                    Error::new(message).hint("cast it to a number, or ask for classification.")
                );
            }
            (_, Task::Regression) if distinct.iter().any(|value| value.abs() > MAX_MAGNITUDE) => {
                let message = format!("the target {name:?} holds numbers beyond {MAX_MAGNITUDE:e}");
                return Err(
                    Error::new(message).hint("leave those rows out, or predict the logarithm.")
                );
            }
            (_, Task::Regression) => {
                return Ok(Self {
                    classes: None,
                    y: keys.collect(),
                });
            }
            _ if distinct.len() > MAX_CLASSES => {
                let count = distinct.len();
                let rows = rows_in_words(rows.len());
                let message = format!(
                    "the target {name:?} has {count} classes in {rows}; the limit is {MAX_CLASSES}"
                );
                return Err(Error::new(message)
                    .hint("merge the rare classes or, if these are quantities, cast them to numbers for regression."));
            }
            (Values::Booleans(_), _) => Classes::Booleans,
            (Values::Numbers(_), _) => Classes::Numbers(distinct.clone()),
            (Values::Text(text), _) => {
                let label = |key: &f64| text.levels[*key as usize].as_deref().unwrap_or_default();
                distinct.sort_by_key(label);
                // Words have no "yes" side, and the rarer outcome is the one that people ask about.
                if distinct.len() == 2
                    && 2 * keys.clone().filter(|key| *key == distinct[0]).count() < rows.len()
                {
                    distinct.reverse();
                }
                Classes::Text(distinct.iter().map(|key| label(key).to_owned()).collect())
            }
        };
        let y = keys.map(|key| {
            distinct
                .iter()
                .position(|class| *class == key)
                .map_or(f64::NAN, |class| class as f64)
        });
        Ok(Self {
            classes: Some(classes),
            y: y.collect(),
        })
    }

    /// Zero for regression.
    pub fn class_count(&self) -> usize {
        self.classes.as_ref().map_or(0, Classes::count)
    }

    /// How many scores a model gives each row.
    pub fn outputs(&self) -> usize {
        outputs(self.classes.as_ref())
    }

    /// What one of those scores aims at: the number itself, or whether the row is of that score's class.
    pub fn aim(&self, row: usize, output: usize) -> f64 {
        match self.class_count() {
            0 | 2 => self.y[row],
            _ => f64::from(self.y[row] as usize == output),
        }
    }

    pub fn mean_aim(&self, rows: &[usize], output: usize) -> f64 {
        rows.iter().map(|&row| self.aim(row, output)).sum::<f64>() / rows.len() as f64
    }

    /// Empty for regression.
    pub fn rows_per_class(&self, rows: &[usize]) -> Vec<usize> {
        let mut counts = vec![0; self.class_count()];
        if self.classes.is_some() {
            rows.iter()
                .for_each(|&row| counts[self.y[row] as usize] += 1);
        }
        counts
    }

    pub fn varies_in(&self, rows: &[usize]) -> bool {
        rows.iter().any(|&row| self.y[row] != self.y[rows[0]])
    }
}

fn detect(values: &Values, distinct: &[f64], rows: usize) -> Task {
    let few_whole_numbers = distinct.len()
        <= MAX_NUMERIC_CLASSES.min(rows / ROWS_PER_NUMERIC_CLASS)
        && distinct.iter().all(|value| value.fract() == 0.0);
    match values {
        Values::Numbers(_) if distinct.len() > 2 && !few_whole_numbers => Task::Regression,
        _ => Task::Classification,
    }
}

pub(crate) fn outputs(classes: Option<&Classes>) -> usize {
    classes
        .map(Classes::count)
        .filter(|count| *count > 2)
        .unwrap_or(1)
}

impl Classes {
    pub fn count(&self) -> usize {
        match self {
            Self::Booleans => 2,
            Self::Numbers(classes) => classes.len(),
            Self::Text(classes) => classes.len(),
        }
    }

    pub fn column(&self, indexes: impl Iterator<Item = usize>) -> Values {
        match self {
            Self::Booleans => Values::Booleans(indexes.map(|index| Some(index == 1)).collect()),
            Self::Numbers(classes) => {
                Values::Numbers(indexes.map(|index| classes[index]).collect())
            }
            Self::Text(classes) => {
                Values::Text(indexes.map(|index| Some(&classes[index])).collect())
            }
        }
    }

    pub fn label(&self, index: usize) -> String {
        self.column([index].into_iter())
            .display(0)
            .unwrap_or_default()
    }
}
