//! Tests of a number between groups.

use dabble_core::Result;
use dabble_core::text::rounded;
use statrs::distribution::{ContinuousCDF, FisherSnedecor, Normal};

use super::effect::{Effect, Z, noncentrality, t_margin, t_p_value};
use super::sample::{Categories, Sample, X, Y};
use super::{Group, Tested};
use crate::Finding;
use crate::summary::{mean, median, ranks, variance};

/// Up to this many rows in the smaller group, and with no ties, scipy counts the ways that ranks can fall.
const MAX_EXACT_ROWS: usize = 8;
/// Of the largest variance to the smallest, beyond which ANOVA's p-value drifts.
const MAX_VARIANCE_RATIO: f64 = 4.0;
/// Cochran's rule: a mean is about normal from this many rows for each unit of squared skewness.
const ROWS_PER_SKEW: f64 = 25.0;
const FEW_ROWS: usize = 5;

struct Values {
    name: String,
    values: Vec<f64>,
    n: f64,
    mean: f64,
    variance: f64,
}

impl Values {
    fn split(sample: &Sample<'_>, groups: Categories) -> Result<Vec<Self>> {
        let mut all = vec![Vec::new(); groups.names.len()];
        for (group, value) in groups.of_row.into_iter().zip(sample.numbers(Y)?) {
            all[group].push(value);
        }
        let group = |(name, values): (String, Vec<f64>)| Self {
            name,
            n: values.len() as f64,
            mean: mean(values.iter().copied()),
            variance: if values.len() > 1 {
                variance(&values)
            } else {
                0.0
            },
            values,
        };
        Ok(groups.names.into_iter().zip(all).map(group).collect())
    }

    fn two(sample: &Sample<'_>, finding: &mut Finding) -> Result<[Self; 2]> {
        let mut groups = Self::split(sample, sample.two_categories(X, "anova")?)?;
        if let Some(group) = groups.iter().find(|group| group.values.len() < 2) {
            return Err(sample.too_few(&format!("the group {:?}", group.name), 1, 2));
        }
        warn_of_small(&groups, finding);
        Ok([groups.remove(0), groups.remove(0)])
    }

    fn median(&self) -> f64 {
        median(self.values.iter().copied())
    }

    fn summary(&self) -> Group {
        Group {
            name: self.name.clone(),
            n: self.values.len() as u64,
            mean: Some(self.mean),
            median: Some(self.median()),
        }
    }

    /// The sum of the squared distances from its mean.
    fn squares(&self) -> f64 {
        self.variance * (self.n - 1.0)
    }
}

pub(super) fn welch_t(sample: &Sample<'_>, finding: &mut Finding) -> Result<Tested> {
    let groups = Values::two(sample, finding)?;
    let [a, b] = &groups;
    let [a_error, b_error] = [a, b].map(|group| group.variance / group.n);
    let error = (a_error + b_error).sqrt();
    if error == 0.0 {
        return Err(sample.never_varies(&format!("within each group, {}", sample.name(Y))));
    }
    let a_share = a_error / (a_error + b_error);
    let freedom = 1.0 / (a_share.powi(2) / (a.n - 1.0) + (1.0 - a_share).powi(2) / (b.n - 1.0));
    let difference = Effect::around(
        "difference of means",
        a.mean - b.mean,
        t_margin(freedom) * error,
    );
    let statistic = difference.value / error;
    let d = difference.value / ((a.squares() + b.squares()) / (a.n + b.n - 2.0)).sqrt();
    let d_error = (1.0 / a.n + 1.0 / b.n + d * d / (2.0 * (a.n + b.n))).sqrt();

    finding.sentence = format!(
        "The mean of {} is {} for {} and {} for {}, a difference of {} ({})",
        sample.name(Y),
        rounded(a.mean),
        a.name,
        rounded(b.mean),
        b.name,
        rounded(difference.value),
        difference.interval(rounded)
    );
    finding.assume("each group's mean is about normally distributed; their spreads may differ");
    warn_of_skew(&groups, sample, finding);
    Ok(Tested {
        statistic,
        p_value: t_p_value(statistic, freedom),
        n: sample.len() as u64,
        effect: Effect::around("Cohen's d", d, Z * d_error),
        difference: Some(difference),
        groups: groups.iter().map(Values::summary).collect(),
    })
}

pub(super) fn mann_whitney(sample: &Sample<'_>, finding: &mut Finding) -> Result<Tested> {
    let groups = Values::two(sample, finding)?;
    let [a, b] = &groups;
    let all = [&a.values[..], &b.values].concat();
    let joint = ranks(&all);
    // Ties shrink the ranks' variance by just the usual correction.
    let spread = (a.n * b.n / (a.n + b.n) * variance(&joint)).sqrt();
    if spread == 0.0 {
        return Err(sample.never_varies(sample.name(Y)));
    }
    let (a_ranks, b_ranks) = joint.split_at(a.values.len());
    let statistic = a_ranks.iter().sum::<f64>() - a.n * (a.n + 1.0) / 2.0;
    let pairs = a.n * b.n;
    let smaller = a.values.len().min(b.values.len());
    let tail = if smaller <= MAX_EXACT_ROWS && !has_ties(all) {
        chance_of_at_most(
            statistic.min(pairs - statistic) as usize,
            smaller,
            sample.len() - smaller,
        )
    } else {
        Normal::standard().sf(((statistic - pairs / 2.0).abs() - 0.5) / spread)
    };

    // DeLong's variance, from the share of the other group that each value exceeds.
    let error_from = |group: &Values, joint: &[f64], other: &Values| {
        let own = ranks(&group.values);
        let shares = joint
            .iter()
            .zip(own)
            .map(|(joint, own)| (joint - own) / other.n);
        variance(&Vec::from_iter(shares)) / group.n
    };
    let error = 2.0 * (error_from(a, a_ranks, b) + error_from(b, b_ranks, a)).sqrt();
    let delta = 2.0 * statistic / pairs - 1.0;
    let effect = if delta.abs() < 1.0 {
        Effect::correlation("Cliff's delta", delta, error / (1.0 - delta * delta))
    } else {
        // Groups that do not overlap give no variance, so Cliff's bound stands in.
        let near = delta * (smaller as f64 - Z * Z) / (smaller as f64 + Z * Z);
        Effect::new("Cliff's delta", delta, [near.min(delta), near.max(delta)])
    };

    finding.sentence = format!(
        "The median of {} is {} for {} and {} for {}. A row of {} has the higher value in {:.1}% of \
         all pairs, a tie counting as half",
        sample.name(Y),
        rounded(a.median()),
        a.name,
        rounded(b.median()),
        b.name,
        a.name,
        100.0 * statistic / pairs
    );
    finding.assume("only the order of the values counts, so this says nothing of means or totals");
    Ok(Tested {
        statistic,
        p_value: (2.0 * tail).min(1.0),
        n: sample.len() as u64,
        effect,
        difference: None,
        groups: groups.iter().map(Values::summary).collect(),
    })
}

fn has_ties(mut values: Vec<f64>) -> bool {
    values.sort_unstable_by(f64::total_cmp);
    values.windows(2).any(|pair| pair[0] == pair[1])
}

/// The chance of a U up to `most`. The ways to reach each U are the coefficients of a Gaussian binomial.
fn chance_of_at_most(most: usize, smaller: usize, larger: usize) -> f64 {
    let mut ways = vec![0.0; most + 1];
    ways[0] = 1.0;
    let mut all = 1.0;
    for size in 1..=smaller {
        for u in (larger + size..=most).rev() {
            ways[u] -= ways[u - larger - size];
        }
        for u in size..=most {
            ways[u] += ways[u - size];
        }
        all *= (larger + size) as f64 / size as f64;
    }
    ways.iter().sum::<f64>() / all
}

pub(super) fn anova(sample: &Sample<'_>, finding: &mut Finding) -> Result<Tested> {
    let groups = Values::split(sample, sample.categories(X)?)?;
    if sample.len() == groups.len() {
        return Err(sample.too_few("each group", 1, 2));
    }
    let n = sample.len() as f64;
    let overall = mean(groups.iter().flat_map(|group| &group.values).copied());
    let between: f64 = groups
        .iter()
        .map(|group| group.n * (group.mean - overall).powi(2))
        .sum();
    let within: f64 = groups.iter().map(Values::squares).sum();
    if within == 0.0 {
        return Err(sample.never_varies(&format!("within each group, {}", sample.name(Y))));
    }
    let freedom_between = groups.len() as f64 - 1.0;
    let freedom_within = n - groups.len() as f64;
    let statistic = (between / freedom_between) / (within / freedom_within);
    let distribution =
        FisherSnedecor::new(freedom_between, freedom_within).expect("both are above zero");
    let bounds =
        noncentrality(statistic, freedom_between, freedom_within).map(|shift| shift / (shift + n));
    let effect = Effect::new("eta squared", between / (between + within), bounds);

    let mut by_mean = Vec::from_iter(&groups);
    by_mean.sort_by(|a, b| a.mean.total_cmp(&b.mean));
    let [lowest, highest] = [by_mean[0], by_mean[groups.len() - 1]];
    finding.sentence = format!(
        "The mean of {} runs from {} for {} to {} for {}. The {} groups account for {:.1}% of its variance",
        sample.name(Y),
        rounded(lowest.mean),
        lowest.name,
        rounded(highest.mean),
        highest.name,
        groups.len(),
        100.0 * effect.value
    );
    finding.assume(
        "the groups have about the same spread, and means that are about normally distributed",
    );
    finding.assume("the question is whether any group differs, and not which");
    warn_of_small(&groups, finding);
    warn_of_skew(&groups, sample, finding);
    warn_of_unequal_spreads(&groups, finding);
    Ok(Tested {
        statistic,
        p_value: distribution.sf(statistic),
        n: sample.len() as u64,
        effect,
        difference: None,
        groups: groups.iter().map(Values::summary).collect(),
    })
}

fn warn_of_small(groups: &[Values], finding: &mut Finding) {
    if let Some(group) = groups.iter().find(|group| group.values.len() < FEW_ROWS) {
        finding.warn(format!(
            "the group {:?} has a size of only {}, so a real difference is easily missed",
            group.name, group.n
        ));
    }
}

fn warn_of_skew(groups: &[Values], sample: &Sample<'_>, finding: &mut Finding) {
    let is_skewed = |group: &&Values| {
        let cubes = group
            .values
            .iter()
            .map(|value| ((value - group.mean) / group.variance.sqrt()).powi(3));
        let skewness = mean(cubes).abs();
        skewness > 1.0 && group.n < ROWS_PER_SKEW * skewness * skewness
    };
    if let Some(group) = groups.iter().find(is_skewed) {
        finding.warn(format!(
            "in the group {:?}, a few extreme values of {} sway the mean, so the p-value is rough; \
             mann_whitney compares ranks instead",
            group.name,
            sample.name(Y)
        ));
    }
}

fn warn_of_unequal_spreads(groups: &[Values], finding: &mut Finding) {
    let mut measured = Vec::from_iter(groups.iter().filter(|group| group.values.len() >= FEW_ROWS));
    measured.sort_by(|a, b| a.variance.total_cmp(&b.variance));
    if let [narrow, .., wide] = measured[..]
        && wide.variance > MAX_VARIANCE_RATIO * narrow.variance
    {
        finding.warn(format!(
            "the groups' spreads differ (standard deviation {} for {:?}, {} for {:?}), so the \
             p-value is rough; welch_t allows for that between two groups",
            rounded(narrow.variance.sqrt()),
            narrow.name,
            rounded(wide.variance.sqrt()),
            wide.name
        ));
    }
}
