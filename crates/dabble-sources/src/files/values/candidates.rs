//! What a column's values are in each of several formats, until one is chosen.

use dabble_core::value::Scalar;
use dabble_store::load::Evidence;

#[derive(Debug, Clone)]
pub(super) struct Candidates<const N: usize> {
    /// Most values are the same in all formats, and are counted once, here.
    alike: Tally,
    each: [Candidate; N],
}

#[derive(Debug, Clone, Default)]
struct Candidate {
    tally: Tally,
    is_refuted: bool,
    /// A value was handed out that it reads otherwise.
    was_overruled: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Tally {
    pub evidence: Evidence,
    pub sum: f64,
}

impl<const N: usize> Default for Candidates<N> {
    fn default() -> Self {
        Self {
            alike: Tally::default(),
            each: std::array::from_fn(|_| Candidate::default()),
        }
    }
}

impl<const N: usize> Candidates<N> {
    #[inline(always)]
    pub fn add_alike(&mut self, value: Scalar) {
        self.alike.add(value);
    }

    /// Gives each format its reading of a value, and returns that of the likeliest one that still fits.
    #[inline(always)]
    pub fn add_each(&mut self, values: [Option<Scalar>; N], likely: usize) -> Option<Scalar> {
        for (candidate, value) in self.each.iter_mut().zip(values) {
            match value {
                Some(value) if !candidate.is_refuted => candidate.tally.add(value),
                _ => candidate.is_refuted = true,
            }
        }
        let mut formats = [likely].into_iter().chain(0..N);
        let chosen = values[formats.find(|format| self.fits(*format))?];
        for (candidate, value) in self.each.iter_mut().zip(values) {
            candidate.was_overruled = candidate.was_overruled || value != chosen;
        }
        chosen
    }

    /// Whether it reads all values so far.
    #[inline]
    pub fn fits(&self, format: usize) -> bool {
        !self.each[format].is_refuted
    }

    pub fn was_overruled(&self, format: usize) -> bool {
        self.each[format].was_overruled
    }

    pub fn tally(&self, format: usize) -> Tally {
        let mut tally = self.alike.clone();
        tally.merge(&self.each[format].tally);
        tally
    }

    pub fn merge(&mut self, later: &Self) {
        self.alike.merge(&later.alike);
        for (candidate, other) in self.each.iter_mut().zip(&later.each) {
            candidate.tally.merge(&other.tally);
            candidate.is_refuted |= other.is_refuted;
            candidate.was_overruled |= other.was_overruled;
        }
    }
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, value: Scalar) {
        self.evidence.add_written(value);
        self.sum += match value {
            Scalar::Int(value) => value as f64,
            Scalar::Float(value) => value,
            Scalar::Decimal(value) => value.to_f64(),
            _ => 0.0,
        };
    }

    fn merge(&mut self, later: &Self) {
        self.evidence.merge(&later.evidence);
        self.sum += later.sum;
    }
}
