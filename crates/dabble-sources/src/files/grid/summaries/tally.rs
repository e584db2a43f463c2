//! The arithmetic of a run of rows, and how well another row's numbers agree with it.

use super::label::Kind;

/// Labelled totals are often sums of figures that were rounded afterwards.
const LABELLED_TOLERANCE: f64 = 0.002;

/// A number as it is shown.
#[derive(Debug, Clone, Copy)]
pub(super) struct Figure {
    pub value: f64,
    /// What its last digit is worth.
    pub unit: f64,
    /// Its digits, without the zeros at either end. The more there are, the less likely is a match by chance.
    pub digits: u32,
}

/// One for each column of numbers.
#[derive(Debug, Clone, Default)]
pub(super) struct Tally {
    pub rows: u64,
    columns: Vec<Column>,
}

#[derive(Debug, Clone, Copy)]
struct Column {
    count: u64,
    /// Of the figures that are not zero.
    terms: u64,
    sum: f64,
    min: f64,
    max: f64,
    /// The most by which rounding may have changed the sum.
    rounding: f64,
}

/// How a row's figures compare with one kind of summary of a tally.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Fit {
    /// The rows that it would sum up.
    pub rows: u64,
    /// The columns that agree, and those that do not. A rate or a year in a row of sums is neither.
    pub matches: u32,
    pub misses: u32,
    /// The digits of the matches that do more than repeat one figure.
    pub digits: u32,
}

impl Fit {
    /// Whether all columns agree, but for a key or two among very many.
    pub fn is_clean(self) -> bool {
        self.matches > 0 && self.misses * 10 <= self.matches
    }
}

impl Column {
    const EMPTY: Self = Self {
        count: 0,
        terms: 0,
        sum: 0.0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        rounding: 0.0,
    };

    fn of(figure: Figure) -> Self {
        Self {
            count: 1,
            terms: u64::from(figure.value != 0.0),
            sum: figure.value,
            min: figure.value,
            max: figure.value,
            // Whole numbers are taken to be exact.
            rounding: if figure.unit < 1.0 {
                figure.unit / 2.0
            } else {
                0.0
            },
        }
    }

    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.terms += other.terms;
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.rounding += other.rounding;
    }

    /// Row numbers from 0 have a fourth row that is the sum of the first three.
    fn is_continued_by(&self, figure: Figure) -> bool {
        self.count > 2
            && self.max - self.min + 1.0 == self.count as f64
            && figure.value == self.max + 1.0
    }

    fn agrees(&self, figure: Figure, kind: Kind, is_labelled: bool) -> bool {
        let count = self.count as f64;
        let (expected, rounding) = match kind {
            // Errors of rounding mostly cancel out.
            Kind::Sum => (self.sum, self.rounding / count.sqrt()),
            Kind::Mean => (self.sum / count, 0.0),
            Kind::Max => (self.max, 0.0),
            Kind::Min => (self.min, 0.0),
            Kind::Other => return figure.value == count,
        };
        let share = if is_labelled {
            LABELLED_TOLERANCE
        } else {
            1e-12
        };
        (figure.value - expected).abs() <= figure.unit / 2.0 + rounding + expected.abs() * share
    }
}

impl Tally {
    pub fn add(&mut self, figures: &[Option<Figure>]) {
        self.columns.resize(figures.len(), Column::EMPTY);
        for (column, figure) in self.columns.iter_mut().zip(figures) {
            column.merge(&figure.map_or(Column::EMPTY, Column::of));
        }
        self.rows += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        self.columns
            .resize(other.columns.len().max(self.columns.len()), Column::EMPTY);
        for (column, other) in self.columns.iter_mut().zip(&other.columns) {
            column.merge(other);
        }
        self.rows += other.rows;
    }

    pub fn fit(&self, figures: &[Option<Figure>], kind: Kind, is_labelled: bool) -> Fit {
        let mut fit = Fit {
            rows: self.rows,
            ..Fit::default()
        };
        for (column, figure) in self.columns.iter().zip(figures) {
            // Zeros agree with zeros in any table.
            let Some(figure) = figure.filter(|figure| figure.value != 0.0 || column.terms > 0)
            else {
                continue;
            };
            if column.agrees(figure, kind, is_labelled) {
                let is_evidence = match kind {
                    Kind::Sum => column.terms > 1 && !column.is_continued_by(figure),
                    _ => column.min < column.max,
                };
                fit.matches += 1;
                fit.digits += if is_evidence { figure.digits.max(1) } else { 0 };
            } else if kind != Kind::Sum || !(column.min..=column.max).contains(&figure.value) {
                fit.misses += 1;
            }
        }
        fit
    }

    /// Whether a figure is at least half of its whole column, as a total is even where subtotals count rows twice.
    pub fn is_dwarfed_by(&self, figures: &[Option<Figure>]) -> bool {
        self.columns.iter().zip(figures).any(|(column, figure)| {
            figure.is_some_and(|figure| {
                column.terms > 1
                    && 2.0 * figure.value.abs() >= column.sum.abs()
                    && !(column.min..=column.max).contains(&figure.value)
            })
        })
    }
}
