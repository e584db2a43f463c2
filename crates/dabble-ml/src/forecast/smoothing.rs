//! Exponential smoothing of a level, a trend and a season: the method of Holt and Winters. No maintained crate has it
//! with a season. A value of NaN is a gap, which changes nothing.

use crate::summary::mean;

/// Where the search for the weights of the level and of the trend starts.
const LEVEL_WEIGHTS: [f64; 4] = [0.02, 0.2, 0.5, 0.9];
const TREND_WEIGHTS: [f64; 2] = [0.0, 0.15];
/// A season that drifts is read from this many at the start, and has at least this weight.
const FIRST_SEASONS: usize = 3;
const DRIFT_WEIGHT: f64 = 0.5;
const MAX_TREND_WEIGHT: f64 = 0.6;
const DAMPING: [f64; 2] = [0.85, 0.98];
const FIRST_STRIDE: f64 = 0.12;
const LAST_STRIDE: f64 = 0.005;
/// The first trend may be read from this many periods.
const OPENING: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trend {
    None,
    /// Half the slope of the whole history: the theta method.
    Half,
    Damped,
    Straight,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Season {
    /// In periods. It is 1 where there is no season.
    pub length: usize,
    /// Whether the season's swings, and the errors, grow with the level.
    pub multiplies: bool,
}

/// A forecast of each period, with the standard deviation of its error.
#[derive(Clone, Debug)]
pub(super) struct Path {
    pub means: Vec<f64>,
    pub spreads: Vec<f64>,
}

/// How much of an error goes into each part of the state, and how much of the trend lasts a period.
#[derive(Clone, Copy)]
struct Weights([f64; 4]);

#[derive(Clone)]
struct State {
    level: f64,
    slope: f64,
    /// One for each period of the season, counted from the first value.
    swings: Vec<f64>,
}

/// A history that is ready to be smoothed.
pub(super) struct Smoother<'a> {
    values: &'a [f64],
    season: Season,
    /// Over all of the history, and at its start.
    swings: Vec<f64>,
    first_swings: Vec<f64>,
    /// The values without their season.
    adjusted: Vec<f64>,
    /// What each error is measured against.
    scales: Vec<f64>,
}

pub(super) struct Fitted<'a> {
    smoother: &'a Smoother<'a>,
    trend: Trend,
    weights: Weights,
    last: State,
    /// The sum of the squared errors, one period ahead.
    loss: f64,
}

impl Season {
    fn apply(self, level: f64, swing: f64) -> f64 {
        if self.multiplies {
            level * swing
        } else {
            level + swing
        }
    }

    fn remove(self, value: f64, part: f64) -> f64 {
        if self.multiplies {
            value / part
        } else {
            value - part
        }
    }
}

impl<'a> Smoother<'a> {
    /// There must be more values than the season has periods, and all above zero if it multiplies.
    pub fn new(values: &'a [f64], season: Season) -> Self {
        let curve = moving_average(&bridged(values), season.length);
        let swings = swings_of(values, &curve, season);
        let first = &values[..values.len().min(FIRST_SEASONS * season.length)];
        let cycle = || swings.iter().cycle();
        let scale = |(level, swing): (&f64, &f64)| {
            if season.multiplies {
                level * swing
            } else {
                1.0
            }
        };
        Self {
            values,
            season,
            adjusted: values
                .iter()
                .zip(cycle())
                .map(|(value, swing)| season.remove(*value, *swing))
                .collect(),
            scales: curve.iter().zip(cycle()).map(scale).collect(),
            first_swings: swings_of(first, &curve, season),
            swings,
        }
    }

    pub fn fit(&self, trend: Trend) -> Fitted<'_> {
        self.fit_from(trend, &self.swings, 0.0)
    }

    /// The same, for a season whose shape keeps changing.
    pub fn fit_drifting(&self, trend: Trend) -> Fitted<'_> {
        self.fit_from(trend, &self.first_swings, DRIFT_WEIGHT)
    }

    /// Finds the weights with the least error: on a coarse grid, and then by ever shorter strides.
    fn fit_from(&self, trend: Trend, swings: &[f64], least_of_season: f64) -> Fitted<'_> {
        let learns_trend = matches!(trend, Trend::Damped | Trend::Straight);
        let bounds = [
            [0.0, 1.0],
            [0.0, if learns_trend { MAX_TREND_WEIGHT } else { 0.0 }],
            if self.season.length > 1 {
                [least_of_season, 1.0]
            } else {
                [0.0; 2]
            },
            if trend == Trend::Damped {
                DAMPING
            } else {
                [1.0, 1.0]
            },
        ];
        let within = |weights: [f64; 4]| {
            Weights(std::array::from_fn(|at| {
                weights[at].clamp(bounds[at][0], bounds[at][1])
            }))
        };
        let starts = self.starts(trend, swings);
        let grid = LEVEL_WEIGHTS
            .iter()
            .flat_map(|level| TREND_WEIGHTS.map(|trend| within([*level, trend, 0.0, 0.95])));
        let tried = grid.flat_map(|weights| {
            starts
                .iter()
                .map(move |start| (self.run(trend, weights, start), start))
        });
        let (mut best, start) = tried
            .min_by(|a, b| a.0.loss.total_cmp(&b.0.loss))
            .expect("the grid is not empty");
        let mut stride = FIRST_STRIDE;
        while stride > LAST_STRIDE {
            let before = best.loss;
            for (at, way) in (0..4).flat_map(|at| [(at, stride), (at, -stride)]) {
                let mut weights = best.weights.0;
                weights[at] += way;
                let weights = within(weights);
                if weights.0 != best.weights.0 {
                    let moved = self.run(trend, weights, start);
                    best = if moved.loss < best.loss { moved } else { best };
                }
            }
            if best.loss >= before {
                stride /= 2.0;
            }
        }
        best
    }

    /// The states that the history may have begun in: on the line through all of it, or through its opening.
    fn starts(&self, trend: Trend, swings: &[f64]) -> Vec<State> {
        let opening = &self.adjusted[..OPENING.max(self.season.length).min(self.adjusted.len())];
        let (level, slope) = line(&self.adjusted);
        let (first_level, first_slope) = line(opening);
        let first = self.adjusted[0];
        let lines = match trend {
            Trend::None => vec![
                (level + slope * self.values.len() as f64 / 2.0, 0.0),
                (first_level, 0.0),
                (first, 0.0),
            ],
            Trend::Half => vec![
                (first_level, slope / 2.0),
                (first - slope / 2.0, slope / 2.0),
            ],
            Trend::Damped | Trend::Straight => vec![
                (level, slope),
                (first_level, first_slope),
                (first - slope, slope),
            ],
        };
        lines
            .into_iter()
            .map(|(level, slope)| State {
                level,
                slope,
                swings: swings.to_vec(),
            })
            .collect()
    }

    fn run(&self, trend: Trend, weights: Weights, start: &State) -> Fitted<'_> {
        let Weights([of_level, of_trend, of_season, damping]) = weights;
        let mut state = start.clone();
        let mut loss = 0.0;
        for ((value, scale), place) in self
            .values
            .iter()
            .zip(&self.scales)
            .zip((0..self.season.length).cycle())
        {
            state.slope *= damping;
            state.level += state.slope;
            if value.is_nan() {
                continue;
            }
            let swing = &mut state.swings[place];
            let error = value - self.season.apply(state.level, *swing);
            loss += (error / scale).powi(2);
            let [in_level, in_swing] = if self.season.multiplies {
                [error / *swing, error / state.level]
            } else {
                [error; 2]
            };
            state.level += of_level * in_level;
            state.slope += of_level * of_trend * in_level;
            *swing += (1.0 - of_level) * of_season * in_swing;
        }
        Fitted {
            smoother: self,
            trend,
            weights,
            last: state,
            loss: if loss.is_nan() { f64::INFINITY } else { loss },
        }
    }

    fn known(&self) -> f64 {
        self.values.iter().filter(|value| !value.is_nan()).count() as f64
    }
}

impl Fitted<'_> {
    /// The loss in the values' own units, so that seasons of either kind can be compared.
    pub fn squared_error(&self) -> f64 {
        self.loss * (2.0 * mean(self.smoother.scales.iter().map(|scale| scale.ln()))).exp()
    }

    /// What is left of the data once the season, the level and the trend have been read from it.
    pub fn freedom(&self) -> f64 {
        (self.smoother.known() - self.smoother.season.length as f64 - 2.0).max(1.0)
    }

    pub fn path(&self, periods: usize) -> Path {
        let Weights([of_level, of_trend, of_season, damping]) = self.weights;
        let Smoother { values, season, .. } = self.smoother;
        let variance = self.loss / self.freedom();
        let known = self.smoother.known();
        // In units of the variance: how far off the slope may be, as the drift of a walk and as that of a line.
        let slope_doubt = f64::from(self.trend != Trend::None)
            * (of_level.powi(2) / known + 12.0 / known.powi(3));
        let mut path = Path {
            means: Vec::new(),
            spreads: Vec::new(),
        };
        let mut reach = 0.0;
        let mut carried = 1.0;
        for ahead in 1..=periods {
            reach = damping * (reach + 1.0);
            let swing = self.last.swings[(values.len() + ahead - 1) % season.length];
            let mean = season.apply(self.last.level + reach * self.last.slope, swing);
            let scale = if season.multiplies {
                mean.abs().max((self.last.level * swing).abs())
            } else {
                1.0
            };
            path.means.push(mean);
            path.spreads
                .push(scale * (variance * (carried + slope_doubt * reach * reach)).sqrt());
            let returns = f64::from(ahead % season.length == 0) * (1.0 - of_level) * of_season;
            carried += (of_level * (1.0 + of_trend * reach) + returns).powi(2);
        }
        path
    }
}

/// How far each period of the season lies from the curve, on average.
fn swings_of(values: &[f64], curve: &[f64], season: Season) -> Vec<f64> {
    let swing = |place: usize| {
        let rests = (place..values.len())
            .step_by(season.length)
            .map(|at| season.remove(values[at], curve[at]));
        Some(mean(rests.filter(|rest| !rest.is_nan())))
            .filter(|swing| swing.is_finite())
            .unwrap_or(f64::from(season.multiplies))
    };
    let swings = Vec::from_iter((0..season.length).map(swing));
    let centre = mean(swings.iter().copied());
    swings
        .into_iter()
        .map(|swing| season.remove(swing, centre))
        .collect()
}

/// The least-squares line: its height one period before the first, and its slope.
fn line(values: &[f64]) -> (f64, f64) {
    let points = || {
        (1..)
            .map(f64::from)
            .zip(values.iter().copied())
            .filter(|point| !point.1.is_nan())
    };
    let x = mean(points().map(|point| point.0));
    let y = mean(points().map(|point| point.1));
    let squares: f64 = points().map(|point| (point.0 - x).powi(2)).sum();
    let slope = points()
        .map(|point| (point.0 - x) * (point.1 - y))
        .sum::<f64>()
        / squares.max(f64::MIN_POSITIVE);
    (y - slope * x, slope)
}

/// With a straight line across each gap. The first value must be known.
pub(super) fn bridged(values: &[f64]) -> Vec<f64> {
    let mut filled = values.to_vec();
    for at in 1..values.len() {
        if values[at].is_nan() {
            let next = values[at..]
                .iter()
                .zip(1..)
                .find(|(value, _)| !value.is_nan());
            filled[at] = filled[at - 1]
                + next.map_or(0.0, |(next, steps)| {
                    (next - filled[at - 1]) / f64::from(steps)
                });
        }
    }
    filled
}

/// Centred on each value. Near the ends, where the window does not fit, it goes on along the nearest season's slope.
fn moving_average(values: &[f64], length: usize) -> Vec<f64> {
    let half = length / 2;
    let inner = Vec::from_iter(values.windows(2 * half + 1).map(|window| {
        let surplus = if length.is_multiple_of(2) {
            window[0].midpoint(window[2 * half])
        } else {
            0.0
        };
        (window.iter().sum::<f64>() - surplus) / length as f64
    }));
    let reach = length.min(inner.len() - 1);
    let beyond = |end: usize, within: usize, steps: usize| {
        let extended =
            inner[end] + (inner[end] - inner[within]) * steps as f64 / reach.max(1) as f64;
        // A level above zero stays so.
        if inner[end] > 0.0 {
            extended.max(inner[end] / 2.0)
        } else {
            extended
        }
    };
    let last = inner.len() - 1;
    let before = (1..=half).rev().map(|steps| beyond(0, reach, steps));
    let after = (1..=half).map(|steps| beyond(last, last - reach, steps));
    before.chain(inner.iter().copied()).chain(after).collect()
}
