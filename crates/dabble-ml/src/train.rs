//! From a table to a model, step by step.

use dabble_core::Error;
use fastrand::Rng;
use rayon::prelude::*;

use crate::boost::{Booster, SMALL_TABLE, Settings};
use crate::explain::ROWS_TO_EXPLAIN;
use crate::feature::{Feature, readers};
use crate::forest::Forest;
use crate::model::{LeftOut, Model, Report};
use crate::select::{Candidate, judge};
use crate::split::{HoldOut, Split, Splitter, sample};
use crate::table::{Table, Values};
use crate::target::{Classes, Target, Task};
use crate::words::{rows_in_words, some_of};
use crate::{CancellationToken, leak, metrics};

const MIN_ROWS: usize = 10;
const FEW_ROWS: usize = 200;
const RARE_CLASS_ROWS: usize = 20;
const MAX_FEATURES: usize = 2_000;
/// Rows times classes: each pair has a score in memory, and costs time in every round.
const MAX_SCORES: usize = 10_000_000;
const HOLD_OUT_SHARE: f64 = 0.2;
const VALIDATION_SHARE: f64 = 0.2;
const MAX_VALIDATION_ROWS: f64 = 20_000.0;

#[derive(Clone, Debug)]
pub struct Options {
    /// None decides from the target's values.
    pub task: Option<Task>,
    pub hold_out: HoldOut,
    /// Columns not to learn from.
    pub exclude: Vec<String>,
    /// Columns to learn from even if they look like identifiers.
    pub keep: Vec<String>,
    pub seed: u64,
    /// A larger table is sampled down to this.
    pub max_rows: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            task: None,
            hold_out: HoldOut::Random,
            exclude: Vec::new(),
            keep: Vec::new(),
            seed: 0,
            max_rows: 1_000_000,
        }
    }
}

/// Learns to predict the column `target` from the others. The model is the one that its metrics describe: it never
/// sees the held-out rows.
pub fn train(
    table: &Table,
    target: &str,
    options: &Options,
    cancel: &CancellationToken,
) -> Result<Model, Error> {
    let (name, values) = &table.columns[table.require(target, "to predict")?];
    let splitter = Splitter::new(&options.hold_out, table)?;
    let mut notes = Vec::new();
    let mut rows: Vec<usize> = (0..table.rows())
        .filter(|&row| !values.is_missing(row))
        .collect();
    let rows_without_target = table.rows() - rows.len();
    if rows_without_target > 0 {
        notes.push(format!(
            "left out {} without a value of {name:?}",
            rows_in_words(rows_without_target)
        ));
    }
    require_rows(&rows, name)?;
    if let (Splitter::Time(times), HoldOut::Time(column)) = (splitter, &options.hold_out) {
        let before = rows.len();
        rows.retain(|&row| !times.is_missing(row));
        if rows.len() < before {
            notes.push(format!(
                "left out {} without a value of {column:?}",
                rows_in_words(before - rows.len())
            ));
        }
        require_rows(&rows, column)?;
    }
    let target = Target::read(name, values, &rows, options.task)?;
    if let (None, Values::Numbers(_), count @ 3..) = (options.task, values, target.class_count()) {
        notes
            .push(format!("took the {count} values of {name:?} as classes; ask for regression if they are quantities"));
    }

    let mut run = Run {
        table,
        name,
        target: &target,
        options,
        splitter,
        cancel,
        rng: Rng::with_seed(options.seed),
        notes,
    };
    let rows = run.sample_down(rows);
    let Split {
        kept: training,
        aside: held_out,
    } = run.hold_out(&rows)?;
    let (columns, left_out) = run.choose_columns(&training)?;
    let mut warnings = run.warnings(&columns, &rows);
    let (mut features, forests) = run.fit_with_early_stopping(&columns, &training)?;
    // Rows that were held out at random are like the others, and the latest ones are not.
    let known = if matches!(splitter, Splitter::Time(_)) {
        &training
    } else {
        &rows
    };
    features
        .iter_mut()
        .for_each(|feature| feature.note_range(table, known));

    let classes = target.classes.clone();
    let report = Report {
        target: name.clone(),
        task: if classes.is_some() {
            Task::Classification
        } else {
            Task::Regression
        },
        classes: classes
            .iter()
            .flat_map(|classes| (0..classes.count()).map(|class| classes.label(class)))
            .collect(),
        training_rows: training.len(),
        held_out_rows: held_out.len(),
        rows_without_target,
        rounds: forests[0].trees.len(),
        metrics: Vec::new(),
        left_out,
        warnings: Vec::new(),
        notes: run.notes,
    };
    let mut model = Model {
        report,
        importances: Vec::new(),
        classes,
        features,
        forests,
    };
    let readers = readers(&model.features, table)?;
    let scores = held_out
        .par_iter()
        .map(|&row| model.scores(&readers, row))
        .collect();
    model.report.metrics = metrics::measure(&target, &training, &held_out, scores);
    warnings
        .extend(doubt_about(&model.report.metrics, target.varies_in(&held_out)).map(str::to_owned));
    model.report.warnings = warnings;
    model.importances =
        model.weigh_features(table, &sample(&rows, ROWS_TO_EXPLAIN, &mut run.rng), cancel)?;
    Ok(model)
}

fn require_rows(rows: &[usize], column: &str) -> Result<(), Error> {
    let message = match rows.len() {
        0 => format!("no row has a value of {column:?}"),
        count @ ..MIN_ROWS => format!("{column:?} has a value in only {}", rows_in_words(count)),
        _ => return Ok(()),
    };
    Err(Error::new(message).hint(format!(
        "training needs at least {MIN_ROWS} such rows, and does better with hundreds."
    )))
}

fn doubt_about(metrics: &[metrics::Metric], held_out_rows_vary: bool) -> Option<&'static str> {
    if !held_out_rows_vary {
        return Some("the held-out rows all have the same target, so the metrics say little");
    }
    let loss = metrics
        .iter()
        .find(|metric| metric.name == "log_loss" || metric.name == "rmse")?;
    (loss.model > 0.99 * loss.baseline)
        .then_some("the model does no better than the baseline on the held-out rows; do not rely on its predictions or explanations")
}

struct Run<'a> {
    table: &'a Table,
    /// Of the target.
    name: &'a str,
    target: &'a Target,
    options: &'a Options,
    splitter: Splitter<'a>,
    cancel: &'a CancellationToken,
    rng: Rng,
    notes: Vec<String>,
}

impl<'a> Run<'a> {
    fn sample_down(&mut self, rows: Vec<usize>) -> Vec<usize> {
        let limit = self
            .options
            .max_rows
            .clamp(MIN_ROWS, MAX_SCORES / self.target.outputs());
        if rows.len() <= limit {
            return rows;
        }
        let kept = Splitter::Random
            .split(
                &rows,
                1.0 - limit as f64 / rows.len() as f64,
                self.target,
                &mut self.rng,
            )
            .kept;
        self.notes.push(format!(
            "used a random sample of {}, out of {}",
            rows_in_words(kept.len()),
            rows_in_words(rows.len())
        ));
        kept
    }

    fn hold_out(&mut self, rows: &[usize]) -> Result<Split, Error> {
        let split = self
            .splitter
            .split(rows, HOLD_OUT_SHARE, self.target, &mut self.rng);
        let held_out = rows_in_words(split.aside.len());
        if split.aside.is_empty() {
            return Err(match &self.options.hold_out {
                HoldOut::Random => Error::new(format!(
                    "no class of {:?} has enough rows to hold one out",
                    self.name
                ))
                .hint("bring more rows, or merge classes."),
                HoldOut::Time(column) | HoldOut::Group(column) => Error::new(format!(
                    "cannot hold rows out by {column:?}: it is the same in every row"
                ))
                .hint("choose another column, or hold rows out at random."),
            });
        }
        if !self.target.varies_in(&split.kept) {
            let message = format!(
                "with {held_out} held out, the target {:?} is the same in all the rest",
                self.name
            );
            return Err(Error::new(message)
                .hint("bring more rows with other outcomes, or hold rows out in another way."));
        }
        self.notes.push(match &self.options.hold_out {
            HoldOut::Random if self.target.classes.is_some() => {
                format!("held out {held_out} at random, the same share of each class")
            }
            HoldOut::Random => format!("held out {held_out} at random"),
            HoldOut::Time(column) => format!("held out the latest {held_out} by {column:?}"),
            HoldOut::Group(column) => format!("held out {held_out} in whole groups of {column:?}"),
        });
        Ok(split)
    }

    fn choose_columns(&self, rows: &[usize]) -> Result<(Vec<Candidate<'a>>, Vec<LeftOut>), Error> {
        let table = self.table;
        let find_all = |names: &[String], role| {
            names
                .iter()
                .map(|name| table.require(name, role))
                .collect::<Result<Vec<_>, _>>()
        };
        let keep = find_all(&self.options.keep, "to keep")?;
        let mut excluded = find_all(&self.options.exclude, "to exclude")?;
        excluded.extend(table.find(self.name));
        if let HoldOut::Group(column) = &self.options.hold_out {
            excluded.extend(table.find(column));
        }
        let offered: Vec<usize> = (0..table.columns.len())
            .filter(|index| !excluded.contains(index))
            .collect();
        if offered.len() > MAX_FEATURES {
            let message = format!(
                "there are {} columns to learn from; the limit is {MAX_FEATURES}",
                offered.len()
            );
            return Err(Error::new(message).hint("select fewer columns."));
        }
        let (columns, left_out): (Vec<_>, Vec<_>) = offered.par_iter().partition_map(|index| {
            let (name, values) = &table.columns[*index];
            match judge(name, values, rows, keep.contains(index)) {
                Ok(column) => rayon::iter::Either::Left(column),
                Err(reason) => rayon::iter::Either::Right(LeftOut {
                    column: name.clone(),
                    reason: reason.into(),
                }),
            }
        });
        if columns.is_empty() {
            let reasons = some_of(
                left_out
                    .iter()
                    .map(|LeftOut { column, reason }| format!("{column:?} ({reason})")),
            );
            let reasons = if left_out.is_empty() {
                String::new()
            } else {
                format!("; left out: {reasons}")
            };
            let message = format!(
                "there is no column to predict {:?} from{reasons}",
                self.name
            );
            return Err(Error::new(message).hint(
                "add columns that describe each row, such as amounts, categories or dates.",
            ));
        }
        Ok((columns, left_out))
    }

    fn warnings(&mut self, columns: &[Candidate], rows: &[usize]) -> Vec<String> {
        let name = self.name;
        let target = self.target;
        let shuffled = sample(rows, leak::ROWS_TO_CHECK, &mut self.rng);
        let leaks = columns
            .par_iter()
            .filter(|column| leak::gives_away(column, target, &shuffled));
        let leaks = leaks.map(|Candidate { name: column, .. }| {
            format!("{column:?} alone all but gives {name:?} away; exclude it unless it is known before the outcome is")
        });
        let mut warnings: Vec<String> = leaks.collect();
        if rows.len() < FEW_ROWS {
            warnings.push(format!(
                "only {} to learn from and test on, so the metrics are rough",
                rows_in_words(rows.len())
            ));
        }
        let describe = |classes: &Classes| -> Vec<String> {
            let rare = target.rows_per_class(rows).into_iter().enumerate();
            let rare = rare.filter(|&(_, count)| {
                count < RARE_CLASS_ROWS || count * 100 * classes.count() < rows.len() * 2
            });
            rare.map(|(class, count)| {
                format!("{:?} ({})", classes.label(class), rows_in_words(count))
            })
            .collect()
        };
        if let Some(rare) = target
            .classes
            .as_ref()
            .map(describe)
            .filter(|rare| !rare.is_empty())
        {
            warnings.push(format!(
                "rare classes are hard to learn, and accuracy hides their errors: {}",
                some_of(rare)
            ));
        }
        warnings
    }

    /// Finds the number of rounds on a part of the training rows, set aside as the hold-out was.
    fn fit_with_early_stopping(
        &mut self,
        columns: &[Candidate],
        rows: &[usize],
    ) -> Result<(Vec<Feature>, Vec<Forest>), Error> {
        let mut settings = Settings::for_rows(rows.len());
        let share = VALIDATION_SHARE.min(MAX_VALIDATION_ROWS / rows.len() as f64);
        let mut split = self.splitter.split(rows, share, self.target, &mut self.rng);
        let usable = self.target.varies_in(&split.kept) && self.target.varies_in(&split.aside);
        if !usable || split.aside.len() > split.kept.len() {
            split = Splitter::Random.split(rows, share, self.target, &mut self.rng);
        }
        let fitted = self.fit(columns, &split.kept, &split.aside, settings)?;
        // A large table can spare its validation rows, unless they are its latest.
        if rows.len() > SMALL_TABLE && !matches!(self.splitter, Splitter::Time(_)) {
            return Ok(fitted);
        }
        settings.max_rounds = fitted.1[0].trees.len();
        self.fit(columns, rows, &[], settings)
    }

    fn fit(
        &mut self,
        columns: &[Candidate],
        rows: &[usize],
        validation: &[usize],
        settings: Settings,
    ) -> Result<(Vec<Feature>, Vec<Forest>), Error> {
        let target = self.target;
        let cancel = self.cancel;
        let features: Vec<Feature> = columns
            .par_iter()
            .map(|column| Feature::fit(column, target, rows))
            .collect();
        let booster = Booster {
            readers: &readers(&features, self.table)?,
            target,
            rows,
            settings,
            cancel,
        };
        // From inside the pool, each round's parallel steps start without waking it.
        let forests = rayon::scope(|_| booster.run(validation, &mut self.rng))?;
        Ok((features, forests))
    }
}
