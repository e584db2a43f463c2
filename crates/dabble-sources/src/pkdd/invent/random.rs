//! Chance in whole numbers alone, so that every platform draws the same.

/// SplitMix64.
pub(super) struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// From `low` to `high`, both included.
    pub fn between(&mut self, low: i64, high: i64) -> i64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        low + ((bits ^ (bits >> 31)) % (high - low + 1) as u64) as i64
    }

    pub fn chance(&mut self, percent: i64) -> bool {
        self.between(0, 99) < percent
    }

    /// Most often near the middle.
    pub fn around(&mut self, low: i64, high: i64) -> i64 {
        (self.between(low, high) + self.between(low, high) + self.between(low, high)) / 3
    }

    /// Most often near `low`, with a long tail up to `high`.
    pub fn skewed(&mut self, low: i64, high: i64) -> i64 {
        low + self.between(0, high - low) * self.between(0, 1000) / 1000
    }

    /// A share of `amount`, from `low` to `high` percent.
    pub fn share(&mut self, amount: i64, low: i64, high: i64) -> i64 {
        amount * self.between(low * 10, high * 10) / 1000
    }

    /// An index, each as likely as its weight.
    pub fn weighted(&mut self, weights: &[i64]) -> usize {
        let mut left = self.between(0, weights.iter().sum::<i64>() - 1);
        let hit = weights.iter().position(|weight| {
            left -= weight;
            left < 0
        });
        hit.unwrap_or_default()
    }

    /// `count` of the candidates, in their order.
    pub fn choose<T>(&mut self, count: usize, candidates: impl Iterator<Item = T>) -> Vec<T> {
        let candidates: Vec<T> = candidates.collect();
        let mut left = candidates.len() as i64;
        let mut chosen = Vec::with_capacity(count);
        for candidate in candidates {
            if self.between(1, left) <= (count - chosen.len()) as i64 {
                chosen.push(candidate);
            }
            left -= 1;
        }
        chosen
    }
}
