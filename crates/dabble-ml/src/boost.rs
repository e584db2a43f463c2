//! The boosting loop. forust bins the values and grows each tree; its own loop has no way to be cancelled and no loss
//! for more than two classes, so this one is ours.

use dabble_core::{Error, stop_if_cancelled};
use fastrand::Rng;
use forust_ml::Matrix;
use forust_ml::binning::{TiledBins, bin_matrix};
use forust_ml::data::JaggedMatrix;
use forust_ml::gradientbooster::GrowPolicy;
use forust_ml::sampler::SampleMethod;
use forust_ml::splitter::MissingImputerSplitter;
use rayon::prelude::*;

use crate::CancellationToken;
use crate::feature::{Reader, encode};
use crate::forest::{Forest, Node, Tree, probabilities, squash};
use crate::metrics::surprise;
use crate::split::sample;
use crate::target::Target;

/// Up to this many rows, small steps are affordable, and trees must differ more so as not to fit noise.
pub(crate) const SMALL_TABLE: usize = 20_000;
/// A round counts as progress when it lowers the validation loss by this share of the first loss.
const MIN_PROGRESS: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub max_rounds: usize,
    /// Stop after this many rounds without progress.
    patience: usize,
    learning_rate: f32,
    depth: usize,
    bins: u16,
    /// Each tree sees this share of the slots.
    slot_share: f64,
}

impl Settings {
    pub fn for_rows(rows: usize) -> Self {
        match rows {
            0..=2_000 => Self {
                max_rounds: 500,
                patience: 30,
                learning_rate: 0.06,
                depth: 4,
                bins: 64,
                slot_share: 0.5,
            },
            2_001..=SMALL_TABLE => Self {
                max_rounds: 500,
                patience: 20,
                learning_rate: 0.08,
                depth: 6,
                bins: 255,
                slot_share: 0.8,
            },
            _ => Self {
                max_rounds: 60,
                patience: 10,
                learning_rate: 0.3,
                depth: 6,
                bins: 128,
                slot_share: 1.0,
            },
        }
    }
}

pub(crate) struct Booster<'a> {
    pub readers: &'a [Reader<'a>],
    pub target: &'a Target,
    pub rows: &'a [usize],
    pub settings: Settings,
    pub cancel: &'a CancellationToken,
}

/// The training rows as bin numbers, slot after slot. Bin 0 is for missing values.
struct Binned {
    bins: Vec<u16>,
    cuts: JaggedMatrix<f64>,
    has_missing: Vec<bool>,
}

/// What every tree of a run is grown from.
struct Grower<'a> {
    binned: &'a Binned,
    matrix: Matrix<'a, u16>,
    tiles: Option<TiledBins>,
    splitter: MissingImputerSplitter,
    depth: usize,
}

impl Booster<'_> {
    /// One forest an output, cut back to the round that did best on the `validation` rows, if there are any.
    pub fn run(&self, validation: &[usize], rng: &mut Rng) -> Result<Vec<Forest>, Error> {
        let binned = self.bin(rng)?;
        let grower = Grower::new(&binned, self);
        let mut forests: Vec<Forest> = (0..self.target.outputs())
            .map(|output| self.start(output))
            .collect();
        let mut scores: Vec<Vec<f64>> = forests
            .iter()
            .map(|forest| vec![forest.base; self.rows.len()])
            .collect();
        let mut checks: Vec<(Vec<f64>, Vec<f64>)> = validation
            .iter()
            .map(|&row| {
                (
                    encode(self.readers, row),
                    forests.iter().map(|forest| forest.base).collect(),
                )
            })
            .collect();
        let first_loss = self.loss(validation, &checks);
        let mut best_loss = first_loss;
        let mut best_rounds = 0;

        for round in 1..=self.settings.max_rounds {
            let slots: Vec<Vec<usize>> = forests
                .iter()
                .map(|_| self.draw_slots(binned.cuts.cols, rng))
                .collect();
            let predicted = self.predicted(&scores);
            forests
                .par_iter_mut()
                .zip(&mut scores)
                .enumerate()
                .try_for_each(|(output, (forest, scores))| {
                    stop_if_cancelled(self.cancel)?;
                    let (gradients, hessians) = self.derivatives(&predicted, output, forest.scale);
                    forest.trees.push(grower.grow(
                        &gradients,
                        &hessians,
                        &slots[output],
                        |at, leaf| {
                            scores[at] += forest.scale * leaf;
                        },
                    ));
                    Ok::<_, Error>(())
                })?;
            checks
                .par_iter_mut()
                .with_min_len(1024)
                .for_each(|(slots, scores)| {
                    for (score, forest) in scores.iter_mut().zip(&forests) {
                        *score += forest.scale * forest.trees[round - 1].value(slots);
                    }
                });
            let loss = self.loss(validation, &checks);
            if validation.is_empty() || loss < best_loss - MIN_PROGRESS * first_loss {
                (best_loss, best_rounds) = (loss, round);
            } else if round - best_rounds >= self.settings.patience {
                break;
            }
        }
        forests
            .iter_mut()
            .for_each(|forest| forest.trees.truncate(best_rounds.max(1)));
        Ok(forests)
    }

    /// A feature at a time, so that the whole table is never held as f64 slots.
    fn bin(&self, rng: &mut Rng) -> Result<Binned, Error> {
        let weights = vec![1.0; self.rows.len()];
        let seeds: Vec<u64> = self.readers.iter().map(|_| rng.u64(..)).collect();
        let features = self.readers.par_iter().zip(seeds).map(|(reader, seed)| {
            stop_if_cancelled(self.cancel)?;
            let bin = |values: Vec<f64>| {
                bin_matrix(
                    &Matrix::new(&values, values.len(), 1),
                    &weights,
                    self.settings.bins,
                    f64::NAN,
                    false,
                )
                .map_err(|error| {
                    Error::new(format!("cannot bin a feature: {error}"))
                        .hint("try with fewer columns.")
                })
            };
            reader
                .training_slots(self.target, self.rows, &mut Rng::with_seed(seed))
                .into_iter()
                .map(bin)
                .collect()
        });
        let features: Vec<Vec<_>> = features.collect::<Result<_, Error>>()?;
        let mut binned = Binned {
            bins: Vec::new(),
            cuts: JaggedMatrix::new(),
            has_missing: Vec::new(),
        };
        for slot in features.into_iter().flatten() {
            binned.has_missing.push(slot.binned_data.contains(&0));
            binned.bins.extend(slot.binned_data);
            binned.cuts.data.extend(slot.cuts.data);
            binned.cuts.ends.push(binned.cuts.data.len());
        }
        binned.cuts.cols = binned.cuts.ends.len();
        binned.cuts.n_records = binned.cuts.ends.iter().sum();
        Ok(binned)
    }

    /// A forest without trees, which predicts the mean or each class's share.
    fn start(&self, output: usize) -> Forest {
        let count = self.rows.len() as f64;
        let mean = self.target.mean_aim(self.rows, output);
        let share = mean.clamp(0.5 / count, 1.0 - 0.25 / count);
        let (base, scale) = match self.target.class_count() {
            0 => {
                let variance = self
                    .rows
                    .iter()
                    .map(|&row| (self.target.y[row] - mean).powi(2))
                    .sum::<f64>()
                    / count;
                (mean, if variance > 0.0 { variance.sqrt() } else { 1.0 })
            }
            2 => ((share / (1.0 - share)).ln(), 1.0),
            _ => (share.ln(), 1.0),
        };
        Forest {
            base,
            scale,
            trees: Vec::new(),
        }
    }

    fn draw_slots(&self, count: usize, rng: &mut Rng) -> Vec<usize> {
        // Among a handful, a tree that misses one misses every interaction with it.
        const AT_LEAST: usize = 5;
        let wanted = (count as f64 * self.settings.slot_share).ceil() as usize;
        let mut slots = sample(&Vec::from_iter(0..count), wanted.max(AT_LEAST), rng);
        slots.sort_unstable();
        slots
    }

    /// Row after row, each output's number or probability.
    fn predicted(&self, scores: &[Vec<f64>]) -> Vec<f64> {
        let mut predicted = vec![0.0; self.rows.len() * scores.len()];
        predicted
            .par_chunks_mut(scores.len())
            .with_min_len(4096)
            .enumerate()
            .for_each(|(at, row)| {
                row.iter_mut()
                    .zip(scores)
                    .for_each(|(value, scores)| *value = scores[at]);
                if self.target.classes.is_some() {
                    squash(row);
                }
            });
        predicted
    }

    /// Of squared error, or of log loss.
    fn derivatives(&self, predicted: &[f64], output: usize, scale: f64) -> (Vec<f32>, Vec<f32>) {
        let derive = |(&row, &value): (&usize, &f64)| {
            let hessian = if self.target.classes.is_some() {
                (value * (1.0 - value)).max(1e-6)
            } else {
                1.0
            };
            (
                ((value - self.target.aim(row, output)) / scale) as f32,
                hessian as f32,
            )
        };
        self.rows
            .iter()
            .zip(predicted[output..].iter().step_by(self.target.outputs()))
            .map(derive)
            .unzip()
    }

    fn loss(&self, rows: &[usize], checks: &[(Vec<f64>, Vec<f64>)]) -> f64 {
        let loss = |(&row, (_, scores)): (&usize, &(Vec<f64>, Vec<f64>))| match self.target.classes
        {
            Some(_) => surprise(probabilities(scores.clone())[self.target.y[row] as usize]),
            None => (scores[0] - self.target.y[row]).powi(2),
        };
        rows.iter().zip(checks).map(loss).sum()
    }
}

impl<'a> Grower<'a> {
    fn new(binned: &'a Binned, booster: &Booster) -> Self {
        let rows = booster.rows.len() as f32;
        let classifies = booster.target.classes.is_some();
        let matrix = Matrix::new(&binned.bins, booster.rows.len(), binned.cuts.cols);
        let splitter = MissingImputerSplitter {
            l1: 0.0,
            l2: 1.0,
            // A rare class has tiny hessians, which would make its first steps huge.
            max_delta_step: if classifies { 5.0 } else { 0.0 },
            gamma: 0.0,
            // For regression this is a number of rows. For classes it stays above the rounding of f32 sums.
            min_leaf_weight: if classifies {
                (rows * 5e-6).max(0.3)
            } else {
                (rows / 30.0).clamp(1.0, 20.0)
            },
            learning_rate: booster.settings.learning_rate,
            allow_missing_splits: true,
            constraints_map: Default::default(),
        };
        let tiles =
            (matrix.rows > SMALL_TABLE).then(|| TiledBins::new(&matrix, &binned.cuts, true));
        Self {
            binned,
            matrix,
            tiles,
            splitter,
            depth: booster.settings.depth,
        }
    }

    /// Calls `reached` with each training row and the value of its leaf.
    fn grow(
        &self,
        gradients: &[f32],
        hessians: &[f32],
        slots: &[usize],
        mut reached: impl FnMut(usize, f64),
    ) -> Tree {
        let mut tree = forust_ml::tree::Tree::new();
        let placed = tree.fit_with_tiles(
            &self.matrix,
            self.matrix.index.clone(),
            slots,
            &self.binned.cuts,
            gradients,
            hessians,
            &self.splitter,
            usize::MAX,
            self.depth,
            self.tiles.is_some(),
            &SampleMethod::None,
            &GrowPolicy::DepthWise,
            self.tiles.as_ref(),
        );
        if let Some(placed) = placed {
            placed
                .leaves(&tree)
                .for_each(|(rows, leaf)| rows.iter().for_each(|&at| reached(at, leaf)));
        } else {
            let splits = forust_ml::tree::split_bins(&tree, &self.binned.cuts);
            for at in 0..self.matrix.rows {
                reached(
                    at,
                    tree.predict_row_from_bins(
                        |slot| *self.matrix.get(at, slot),
                        &splits,
                        0,
                        &f64::NAN,
                    ),
                );
            }
        }
        self.adopt(&tree)
    }

    fn adopt(&self, tree: &forust_ml::tree::Tree) -> Tree {
        let nodes = tree.nodes.iter().map(|node| {
            if node.is_leaf {
                return Node::Leaf {
                    value: node.weight_value,
                    cover: node.hessian_sum,
                };
            }
            let slot = node.split_feature;
            let left = node.left_child;
            // A split at the smallest value parts missing from present; a yet smaller value is present too.
            let at_smallest = node.split_value == self.binned.cuts.get_col(slot)[0];
            let missing_left = if self.binned.has_missing[slot] {
                node.missing_node == left
            } else {
                // Training met no missing value here, so one goes the way that most rows went.
                tree.nodes[left].hessian_sum > tree.nodes[node.right_child].hessian_sum
            };
            Node::Split {
                slot,
                below: if at_smallest {
                    f64::MIN
                } else {
                    node.split_value
                },
                left,
                missing_left,
            }
        });
        Tree(nodes.collect())
    }
}
