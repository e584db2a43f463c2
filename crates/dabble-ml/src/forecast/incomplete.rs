//! A last period that has only a part of its rows.

use dabble_core::text::rounded;
use dabble_core::value::calendar::format_for_people;

use super::history::Coverage;
use super::{Forecaster, MIN_PERIODS, backtest, season, smoothing};
use crate::Finding;

/// A last value that falls this far short is taken for incomplete. Less will do in a period that has not ended.
const COLLAPSE: Shortfall = Shortfall {
    share: 0.75,
    margins: 1.4,
};
const LAG: Shortfall = Shortfall {
    share: 0.95,
    margins: 0.5,
};

/// A value is below this share of its forecast, and this many half-widths of the band below it.
struct Shortfall {
    share: f64,
    margins: f64,
}

impl Forecaster<'_> {
    /// A part of a period would pass for a fall, and pull every later period down.
    pub(super) fn drop_incomplete(&self, values: &mut Vec<f64>, finding: &mut Finding) {
        let Some((&last, before)) = values
            .split_last()
            .filter(|(last, _)| !last.is_nan() && !self.options.keep_last)
        else {
            return;
        };
        let timeline = self.timeline();
        let name = timeline.name(0);
        let share_over = timeline.share_of(0, self.options.now as f64);
        let is_running = timeline.has_moments() && (0.0..1.0).contains(&share_over);
        let reason = match self.history.last {
            Coverage::Partial(ended) => format!(
                "is incomplete: its rows stop on {}",
                format_for_people(ended as i64)
            ),
            coverage => {
                let Some(expected) =
                    self.missed(before, last, if is_running { LAG } else { COLLAPSE })
                else {
                    return;
                };
                let shortfall = format!(
                    "it has {}, where about {} was to be expected",
                    rounded(last),
                    rounded(expected)
                );
                if coverage == Coverage::Whole {
                    return finding.warn(format!(
                        "the last period, {name}, is unusually low: {shortfall}"
                    ));
                }
                format!("looks incomplete: {shortfall}")
            }
        };
        finding.warn(format!(
            "the last period, {name}, {reason}. It is left out (`keep_last` keeps it)"
        ));
        values.pop();
    }

    /// The forecast of the value after `before`, if `last` falls that far short of it.
    fn missed(
        &self,
        before: &[f64],
        last: f64,
        Shortfall { share, margins }: Shortfall,
    ) -> Option<f64> {
        let known = before.iter().filter(|value| !value.is_nan()).count();
        if known < MIN_PERIODS || last < 0.0 || before.iter().any(|value| *value < 0.0) {
            return None;
        }
        let before = smoothing::bridged(before);
        let chosen = backtest::choose(
            &before,
            season::find(&before, &self.timeline().seasons()),
            1,
        );
        let expected = chosen.means[0];
        (last < share * expected && last < expected - margins * chosen.margins[0])
            .then_some(expected)
    }
}
