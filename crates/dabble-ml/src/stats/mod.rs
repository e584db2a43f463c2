//! Whether a difference or a relation could be chance. Statistics and p-values follow scipy's defaults, but that
//! the chi-square test has no continuity correction. The distributions are statrs's.

mod counts;
mod effect;
mod groups;
mod pairs;
mod sample;

use dabble_core::Result;
use dabble_core::text::rounded;
pub use effect::Effect;
pub(crate) use effect::t_margin;
use sample::Sample;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Finding, Table};

/// A p-value below this is called significant.
const LEVEL: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    WelchT,
    MannWhitney,
    Anova,
    ChiSquare,
    Fisher,
    PairedT,
    Pearson,
    Spearman,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tested {
    pub statistic: f64,
    /// Two-sided.
    pub p_value: f64,
    /// The cases that were used.
    pub n: u64,
    /// How large the difference or the relation is, on a scale that has no unit.
    pub effect: Effect,
    /// The first group's mean or share less the second's, or x less y.
    pub difference: Option<Effect>,
    /// In the order that signs refer to.
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub n: u64,
    pub mean: Option<f64>,
    pub median: Option<f64>,
}

impl Test {
    pub fn x_is_category(self) -> bool {
        !matches!(self, Self::PairedT | Self::Pearson | Self::Spearman)
    }

    pub fn y_is_category(self) -> bool {
        matches!(self, Self::ChiSquare | Self::Fisher)
    }

    fn name(self) -> &'static str {
        match self {
            Self::WelchT => "Welch's t-test",
            Self::MannWhitney => "the Mann-Whitney test",
            Self::Anova => "one-way ANOVA",
            Self::ChiSquare => "the chi-square test",
            Self::Fisher => "Fisher's exact test",
            Self::PairedT => "the paired t-test",
            Self::Pearson => "Pearson's test",
            Self::Spearman => "Spearman's test",
        }
    }

    /// The table's columns are x and y. Where both are categories, a third may say how many cases each row stands for.
    pub fn run(self, table: &Table) -> Result<(Tested, Finding)> {
        let mut finding = Finding::default();
        finding.assume("each row is a case of its own, which has no bearing on the others");
        let sample = Sample::complete(self, table, &mut finding)?;
        let run = match self {
            Self::WelchT => groups::welch_t,
            Self::MannWhitney => groups::mann_whitney,
            Self::Anova => groups::anova,
            Self::ChiSquare => counts::chi_square,
            Self::Fisher => counts::fisher,
            Self::PairedT => pairs::paired_t,
            Self::Pearson => pairs::pearson,
            Self::Spearman => pairs::spearman,
        };
        let tested = run(&sample, &mut finding)?;
        finding.assume("this is the only test; of many, one in twenty is significant by chance");
        finding.sentence = format!("{}. {}", finding.sentence, self.verdict(&tested));
        Ok((tested, finding))
    }

    fn verdict(self, tested: &Tested) -> String {
        let p = if tested.p_value < 0.0001 {
            "p < 0.0001".to_owned()
        } else {
            format!("p = {}", rounded(tested.p_value))
        };
        let evidence = format!(
            "{p}, by {} on {} cases",
            self.name(),
            rounded(tested.n as f64)
        );
        if tested.p_value < LEVEL {
            format!("That is significant at the 5% level ({evidence}).")
        } else {
            format!("That is not significant at the 5% level: it could be chance ({evidence}).")
        }
    }
}
