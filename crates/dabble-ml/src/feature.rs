//! Turning a column into the numbers that trees split on. One feature fills one or more slots of a row.

use std::borrow::Cow;
use std::collections::HashMap;

use dabble_core::Error;
use dabble_core::value::calendar::DateTime;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::select::{Candidate, Kind};
use crate::table::{Table, Text, Values};
use crate::target::Target;
use crate::words::some_of;

/// This many of the commonest categories get a yes-or-no slot each.
const MAX_FLAGS: usize = 12;
const MAX_LEVELS: usize = 20_000;
/// With many classes, a category's target means are kept for the commonest few.
const MAX_MEANS: usize = 10;
/// A category's mean counts the overall mean as this many rows.
const SMOOTHING: f64 = 10.0;
const FOLDS: usize = 5;
/// The time itself, month, day of the month, weekday and hour.
const TIME_SLOTS: usize = 5;
/// forust closes its last bin with f64::MAX, and no value may reach that.
const MAX_NUMBER: f64 = 1e300;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub name: String,
    pub encoding: Encoding,
    /// The least and the greatest number or time that the model knows. Those of the first release have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    Number,
    Boolean,
    Time,
    Category(Categories),
}

/// Flags for the commonest levels and, if there are more levels than flags, the target's mean for each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Categories {
    /// Commonest first.
    levels: Vec<Option<String>>,
    flags: usize,
    means: Vec<Means>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Means {
    by_level: Vec<f64>,
    unseen: f64,
}

/// A feature, bound to a column of some table.
pub(crate) enum Reader<'a> {
    Number(&'a Values),
    Time(&'a Values),
    Category {
        categories: &'a Categories,
        text: Cow<'a, Text>,
        level_of_code: Vec<Option<usize>>,
    },
}

impl Feature {
    pub fn fit(column: &Candidate, target: &Target, rows: &[usize]) -> Self {
        let encoding = match column.kind {
            Kind::Number => Encoding::Number,
            Kind::Boolean => Encoding::Boolean,
            Kind::Time => Encoding::Time,
            Kind::Category => {
                Encoding::Category(Categories::fit(&column.values.as_text(), target, rows))
            }
        };
        Self {
            name: column.name.to_owned(),
            encoding,
            range: None,
        }
    }

    pub fn slots(&self) -> usize {
        match &self.encoding {
            Encoding::Number | Encoding::Boolean => 1,
            Encoding::Time => TIME_SLOTS,
            Encoding::Category(categories) => categories.flags + categories.means.len(),
        }
    }

    pub fn is_sound(&self) -> bool {
        let Encoding::Category(Categories {
            levels,
            flags,
            means,
        }) = &self.encoding
        else {
            return true;
        };
        (1..=levels.len()).contains(flags)
            && means
                .iter()
                .all(|means| means.by_level.len() == levels.len())
    }

    pub fn reader<'a>(&'a self, values: &'a Values) -> Result<Reader<'a>, Error> {
        // A column of nothing but NULLs may come with any type.
        let empty = || (0..values.len()).all(|row| values.is_missing(row));
        let wanted = match &self.encoding {
            Encoding::Category(categories) => {
                let text = values.as_text();
                let index: HashMap<_, _> = categories
                    .levels
                    .iter()
                    .map(Option::as_deref)
                    .zip(0..)
                    .collect();
                let level_of_code = text
                    .levels
                    .iter()
                    .map(|level| index.get(&level.as_deref()).copied())
                    .collect();
                return Ok(Reader::Category {
                    categories,
                    text,
                    level_of_code,
                });
            }
            Encoding::Time if matches!(values, Values::Times(_)) || empty() => {
                return Ok(Reader::Time(values));
            }
            Encoding::Time => "dates",
            _ if matches!(values, Values::Numbers(_) | Values::Booleans(_)) || empty() => {
                return Ok(Reader::Number(values));
            }
            Encoding::Number => "numbers",
            Encoding::Boolean => "booleans",
        };
        let message = format!(
            "column {:?} holds {}, but held {wanted} in training",
            self.name,
            values.kind_in_words()
        );
        Err(Error::new(message).hint("cast it to the type that it had then."))
    }
}

pub(crate) fn readers<'a>(
    features: &'a [Feature],
    table: &'a Table,
) -> Result<Vec<Reader<'a>>, Error> {
    let absent: Vec<_> = features
        .iter()
        .filter(|feature| table.find(&feature.name).is_none())
        .collect();
    if !absent.is_empty() {
        let noun = if absent.len() == 1 {
            "column"
        } else {
            "columns"
        };
        let names = some_of(absent.iter().map(|feature| format!("{:?}", feature.name)));
        let hint = "give it every column that the model was trained on; NULL will do for an unknown value.";
        return Err(Error::new(format!("the table lacks the {noun} {names}")).hint(hint));
    }
    let columns = features
        .iter()
        .filter_map(|feature| table.find(&feature.name));
    features
        .iter()
        .zip(columns)
        .map(|(feature, index)| feature.reader(&table.columns[index].1))
        .collect()
}

pub(crate) fn encode(readers: &[Reader], row: usize) -> Vec<f64> {
    let mut slots = Vec::with_capacity(readers.len());
    readers
        .iter()
        .for_each(|reader| reader.push_slots(row, &mut slots));
    slots
}

impl Reader<'_> {
    /// One column a slot. A row's target means come from other rows, or trees would read its answer from them.
    pub fn training_slots(&self, target: &Target, rows: &[usize], rng: &mut Rng) -> Vec<Vec<f64>> {
        let mut columns = Vec::new();
        let mut slots = Vec::new();
        for &row in rows {
            self.push_slots(row, &mut slots);
            columns.resize_with(slots.len(), || Vec::with_capacity(rows.len()));
            columns
                .iter_mut()
                .zip(slots.drain(..))
                .for_each(|(column, value)| column.push(value));
        }
        let Self::Category { categories, .. } = self else {
            return columns;
        };
        let folds: Vec<usize> = rows
            .iter()
            .map(|_| rng.u32(..FOLDS as u32) as usize)
            .collect();
        for (column, output) in columns[categories.flags..]
            .iter_mut()
            .zip(outputs_with_means(target, rows))
        {
            let overall = target.mean_aim(rows, output);
            let by_fold: [Means; FOLDS] = std::array::from_fn(|fold| {
                let others = rows.iter().zip(&folds).filter(|(_, other)| **other != fold);
                let aims = others.map(|(&row, _)| (self.level(row), target.aim(row, output)));
                Means::new(aims, categories.levels.len(), overall)
            });
            for ((value, &row), &fold) in column.iter_mut().zip(rows).zip(&folds) {
                *value = by_fold[fold].of(self.level(row));
            }
        }
        columns
    }

    /// Whether the row has a category that the model does not know, NULL among them.
    pub fn is_unseen(&self, row: usize) -> bool {
        matches!(self, Self::Category { .. }) && self.level(row).is_none()
    }

    fn level(&self, row: usize) -> Option<usize> {
        let Self::Category {
            text,
            level_of_code,
            ..
        } = self
        else {
            return None;
        };
        level_of_code[text.codes[row] as usize]
    }

    fn push_slots(&self, row: usize, slots: &mut Vec<f64>) {
        match self {
            Self::Number(values) => slots.push(values.key(row).clamp(-MAX_NUMBER, MAX_NUMBER)),
            Self::Time(values) => {
                let micros = values.key(row);
                slots.push(micros);
                if micros.is_nan() {
                    slots.extend([f64::NAN; TIME_SLOTS - 1]);
                } else {
                    let at = DateTime::from_micros(micros as i64);
                    slots.extend([at.month, at.day, at.weekday, at.hour].map(|part| part as f64));
                }
            }
            Self::Category { categories, .. } => {
                let level = self.level(row);
                slots.extend((0..categories.flags).map(|flag| f64::from(level == Some(flag))));
                slots.extend(categories.means.iter().map(|means| means.of(level)));
            }
        }
    }
}

impl Categories {
    fn fit(text: &Text, target: &Target, rows: &[usize]) -> Self {
        let mut counts = vec![0_usize; text.levels.len()];
        rows.iter()
            .for_each(|&row| counts[text.codes[row] as usize] += 1);
        let mut codes: Vec<usize> = (0..counts.len()).filter(|&code| counts[code] > 0).collect();
        codes.sort_by_key(|&code| (std::cmp::Reverse(counts[code]), &text.levels[code]));
        codes.truncate(MAX_LEVELS);

        let mut level_of_code = vec![None; counts.len()];
        codes
            .iter()
            .enumerate()
            .for_each(|(level, &code)| level_of_code[code] = Some(level));
        let outputs = if codes.len() > MAX_FLAGS {
            outputs_with_means(target, rows)
        } else {
            Vec::new()
        };
        let means = outputs.into_iter().map(|output| {
            let aims = rows.iter().map(|&row| {
                (
                    level_of_code[text.codes[row] as usize],
                    target.aim(row, output),
                )
            });
            Means::new(aims, codes.len(), target.mean_aim(rows, output))
        });
        Self {
            levels: codes
                .iter()
                .map(|&code| text.levels[code].as_deref().map(str::to_owned))
                .collect(),
            flags: codes.len().min(MAX_FLAGS),
            means: means.collect(),
        }
    }
}

fn outputs_with_means(target: &Target, rows: &[usize]) -> Vec<usize> {
    let counts = target.rows_per_class(rows);
    let mut outputs: Vec<usize> = (0..target.outputs()).collect();
    outputs.sort_by_key(|&output| std::cmp::Reverse(counts.get(output)));
    outputs.truncate(MAX_MEANS);
    outputs
}

impl Means {
    fn new(aims: impl Iterator<Item = (Option<usize>, f64)>, levels: usize, overall: f64) -> Self {
        let mut sums = vec![(overall * SMOOTHING, SMOOTHING); levels];
        for (level, aim) in aims {
            if let Some(level) = level {
                sums[level] = (sums[level].0 + aim, sums[level].1 + 1.0);
            }
        }
        Self {
            by_level: sums.into_iter().map(|(sum, count)| sum / count).collect(),
            unseen: overall,
        }
    }

    fn of(&self, level: Option<usize>) -> f64 {
        level.map_or(self.unseen, |level| self.by_level[level])
    }
}
