//! Ranks short texts by the words of a question, with BM25.

use std::collections::{BTreeSet, HashMap};

use dabble_catalog::SearchTerms;

/// BM25's usual constants: how soon repeats stop counting, and how much length counts against a text.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

#[derive(Default)]
pub(crate) struct Ranking {
    /// For each term, the texts that have it, and how often.
    postings: HashMap<String, Vec<(usize, f64)>>,
    lengths: Vec<f64>,
}

impl Ranking {
    pub fn of(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut ranking = Self::default();
        let mut terms = SearchTerms::default();
        for (at, text) in texts.into_iter().enumerate() {
            let terms = terms.of(text.as_ref());
            ranking.lengths.push(terms.len() as f64);
            for term in terms {
                let holders = ranking.postings.entry(term).or_default();
                match holders.last_mut() {
                    Some((last, times)) if *last == at => *times += 1.0,
                    _ => holders.push((at, 1.0)),
                }
            }
        }
        ranking
    }

    /// The places of the best texts. One that scores less than `share` of the best is left out.
    pub fn best(&self, question: &str, most: usize, share: f64) -> Vec<usize> {
        let texts = self.lengths.len() as f64;
        let usual_length = self.lengths.iter().sum::<f64>() / texts;
        let mut scores = HashMap::<usize, f64>::new();
        let terms = BTreeSet::from_iter(SearchTerms::default().of(question));
        for holders in terms.iter().filter_map(|term| self.postings.get(term)) {
            let holding = holders.len() as f64;
            let rarity = ((texts - holding + 0.5) / (holding + 0.5)).ln_1p();
            for &(at, times) in holders {
                let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * self.lengths[at] / usual_length;
                *scores.entry(at).or_default() += rarity * times / (times + SATURATION * length);
            }
        }
        let mut ranked = Vec::from_iter(scores);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let least = ranked.first().map_or(0.0, |(_, best)| best * share);
        let good = ranked.into_iter().filter(|(_, score)| *score >= least);
        good.take(most).map(|(at, _)| at).collect()
    }
}
