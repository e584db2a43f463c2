//! A change as parts that add up to it, and in words.

use dabble_core::text::{MISSING, OTHERS, rounded, shorten};
use dabble_ml::Finding;
use dabble_ml::change::{Causes, Change, Grouping, Measure, Segment, Standout};
use serde::{Deserialize, Serialize};

use super::super::analysis::round_like;

/// The other segments make one part together.
const MAX_DRIVERS: usize = 10;
const MAX_OTHER_VIEWS: usize = 3;
/// A segment stands out if it moved by this share of the change more or less than its due.
const STANDS_OUT: f64 = 0.2;
/// Of the periods' figures. The digits after these are the noise of adding up.
const SIGNIFICANT_DIGITS: i32 = 12;

#[derive(Serialize, Deserialize)]
pub(crate) struct ChangeData {
    before: f64,
    after: f64,
    pub change: f64,
    #[serde(flatten)]
    causes: Causes,
    /// The segments of one grouping, the strongest first, and then the rest as one. Their changes add up to `change`.
    pub(super) drivers: Vec<Driver>,
    /// What stands out by other columns. These share rows with the drivers.
    other_views: Vec<Driver>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Driver {
    /// Those of a pair are joined with " & ".
    column: String,
    value: String,
    /// The same, one by one. Empty for the rest.
    segment: Vec<Condition>,
    pub change: f64,
    pub before: Option<f64>,
    pub after: Option<f64>,
    #[serde(flatten)]
    pub causes: Causes,
}

#[derive(Serialize, Deserialize)]
struct Condition {
    column: String,
    value: Option<String>,
}

/// What the compared things are called.
pub(super) struct Words<'a> {
    pub value: &'a str,
    pub periods: [&'a str; 2],
}

impl ChangeData {
    pub(super) fn of(
        groupings: &[Grouping],
        measure: Measure,
        words: &Words<'_>,
        finding: &mut Finding,
    ) -> Self {
        let standouts = Change::of(measure, &groupings[0]).standouts(groupings);
        let grouping = standouts
            .first()
            .map_or(&groupings[0], |best| best.grouping);
        let change = Change::of(measure, grouping);
        let strength = |segment: &Segment| change.causes([segment]).total().abs();
        let mut segments = Vec::from_iter(&grouping.segments);
        segments.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        let shown = if segments.len() > MAX_DRIVERS + 1 {
            MAX_DRIVERS
        } else {
            segments.len()
        };
        let (strongest, rest) = segments.split_at(shown);
        let parts = strongest
            .chunks(1)
            .chain((!rest.is_empty()).then_some(rest));

        let stands_out = |one: &&Standout<'_>| one.excess.abs() >= STANDS_OUT * change.size().abs();
        let is_elsewhere = |one: &&Standout<'_>| matches!(&one.grouping.columns[..], [column] if !grouping.columns.contains(column));
        let alone = |one: &Standout<'_>| Driver::of(&change, one.grouping, &[one.segment]);
        let [before, after] = change.ends().map(|end| tidied(end, &change));
        let data = Self {
            before,
            after,
            change: tidied(change.size(), &change),
            causes: Driver::of(&change, grouping, &segments).causes,
            drivers: parts
                .map(|part| Driver::of(&change, grouping, part))
                .collect(),
            other_views: standouts
                .iter()
                .filter(|one| one.is_beyond_chance)
                .filter(stands_out)
                .filter(is_elsewhere)
                .take(MAX_OTHER_VIEWS)
                .map(alone)
                .collect(),
        };
        let lead = standouts
            .first()
            .filter(stands_out)
            .map(|one| (one, alone(one)));
        finding.sentence = [
            data.whole(measure, words),
            data.lead(lead),
            data.by_cause(&change, grouping),
        ]
        .join(" ");
        data
    }

    fn whole(&self, measure: Measure, Words { value, periods }: &Words<'_>) -> String {
        let figure = if measure == Measure::Sum {
            "total"
        } else {
            "average"
        };
        if self.change == 0.0 {
            return format!(
                "The {figure} of {value} is {} in both {} and {}.",
                rounded(self.after),
                periods[0],
                periods[1]
            );
        }
        let percent = if self.before > 0.0 {
            format!(" ({:.1}%)", 100.0 * self.change.abs() / self.before)
        } else {
            String::new()
        };
        format!(
            "The {figure} of {value} {} by {}{percent}, from {} in {} to {} in {}.",
            if self.change < 0.0 { "fell" } else { "rose" },
            rounded(self.change.abs()),
            rounded(self.before),
            periods[0],
            rounded(self.after),
            periods[1]
        )
    }

    fn lead(&self, lead: Option<(&Standout<'_>, Driver)>) -> String {
        let Some((standout, lead)) = lead else {
            return "No segment stands out: all moved much as the whole did.".to_owned();
        };
        let rest = round_like(
            self.change - lead.change,
            self.before.abs().max(self.after.abs()),
            SIGNIFICANT_DIGITS,
        );
        let aside = match [standout.segment.before.rows, standout.segment.after.rows] {
            [0.0, _] => " is new and",
            [_, 0.0] => " is gone and",
            _ => "",
        };
        let part = format!(
            "{}, which{aside} accounts for {}, while all else accounts for {}",
            lead.label(),
            signed(lead.change),
            signed(rest)
        );
        if standout.is_beyond_chance {
            format!("What stands out is {part}.")
        } else {
            format!("No segment stands out by more than chance would give. The nearest is {part}.")
        }
    }

    fn by_cause(&self, change: &Change, grouping: &Grouping) -> String {
        let Causes { volume, mix, rate } = self.causes;
        let volume = if change.measure == Measure::Sum {
            format!(
                "{} comes from the number of rows ({} to {}), ",
                signed(volume),
                rounded(change.before.rows),
                rounded(change.after.rows)
            )
        } else {
            String::new()
        };
        format!(
            "Of the change, {volume}{} comes from the mix of {}, and {} from the value for each row.",
            signed(mix),
            grouping.columns.join(" and "),
            signed(rate)
        )
    }

    pub(super) fn details(&self) -> Vec<String> {
        let view = |view: &Driver| {
            format!(
                "By another column, on partly the same rows: {} accounts for {}.",
                view.label(),
                signed(view.change)
            )
        };
        self.other_views.iter().map(view).collect()
    }
}

impl Driver {
    /// One segment, or the rest.
    fn of(change: &Change, grouping: &Grouping, segments: &[&Segment]) -> Self {
        let values = if let [only] = segments {
            &only.values[..]
        } else {
            &[]
        };
        let condition = |(column, value): (&String, &Option<String>)| Condition {
            column: column.clone(),
            value: value.clone(),
        };
        let segment = Vec::from_iter(grouping.columns.iter().zip(values).map(condition));
        let merged = Segment::merged(segments.iter().copied());
        let causes = change.causes(segments.iter().copied());
        let tidy = |figure| tidied(figure, change);
        Self {
            column: grouping.columns.join(" & "),
            value: if segment.is_empty() {
                OTHERS.to_owned()
            } else {
                Vec::from_iter(segment.iter().map(Condition::shown)).join(" & ")
            },
            segment,
            change: tidy(causes.total()),
            before: change.measure.of(merged.before).map(tidy),
            after: change.measure.of(merged.after).map(tidy),
            causes: Causes {
                volume: tidy(causes.volume),
                mix: tidy(causes.mix),
                rate: tidy(causes.rate),
            },
        }
    }

    pub fn label(&self) -> String {
        let conditions = self
            .segment
            .iter()
            .map(|one| format!("{} = {}", one.column, shorten(one.shown(), 60)));
        Some(Vec::from_iter(conditions).join(" and "))
            .filter(|label| !label.is_empty())
            .unwrap_or_else(|| OTHERS.to_owned())
    }
}

impl Condition {
    fn shown(&self) -> &str {
        self.value.as_deref().unwrap_or(MISSING)
    }
}

fn signed(figure: f64) -> String {
    format!("{}{}", if figure > 0.0 { "+" } else { "" }, rounded(figure))
}

fn tidied(figure: f64, change: &Change) -> f64 {
    let [before, after] = change.ends();
    round_like(figure, before.abs().max(after.abs()), SIGNIFICANT_DIGITS)
}
