//! Adds up the rows of both periods by each column, and by the pairs of those that matter most.

use std::collections::BTreeMap;

use dabble_catalog::{Additivity, Grain, Role};
use dabble_core::sql::ident;
use dabble_core::text::{some_of, thousands};

use dabble_core::{Column, DataType, Error, Result};
use dabble_ml::Finding;
use dabble_ml::change::{Change, Grouping, Measure, Segment, Totals};
use dabble_sandbox::{Cells, Wanted};

use super::super::input::Input;
use super::periods::Periods;
use crate::{Context, Turn};

const MAX_COLUMNS: usize = 30;
/// Of one column, and of a pair.
const MAX_SEGMENTS: u64 = 100_000;
const MAX_PAIR_SEGMENTS: usize = 20_000;
/// A column of numbers with no more values than this may be a code.
const FEW_VALUES: u64 = 50;
/// The rows times the pairs that they are added up by. It decides how many columns are paired.
const PAIR_WORK: f64 = 6e7;
const PAIRED_COLUMNS: std::ops::RangeInclusive<usize> = 4..=12;
/// A column whose values in both periods have less than this share of the rows names the period, or the row.
const MIN_COMMON_SHARE: f64 = 0.1;

pub(super) struct Compared<'a> {
    pub context: &'a Context,
    pub turn: &'a Turn,
    pub input: &'a Input,
    pub grain: &'a Grain,
    pub periods: &'a Periods<'a>,
    /// The places of two columns.
    pub period: usize,
    pub value: usize,
}

impl Compared<'_> {
    /// Those by one column come first. There is at least one.
    pub fn groupings(&self, measure: Measure, finding: &mut Finding) -> Result<Vec<Grouping>> {
        let candidates =
            Vec::from_iter((0..self.input.columns().len()).filter(|at| self.may_split(*at)));
        let surveys = self.survey(&candidates)?;
        self.check(&surveys, measure, finding)?;
        let has_few_values = |(at, column): &(usize, &usize)| {
            let most = if self.grain.columns[**column].role == Role::Measure(Additivity::Unknown) {
                FEW_VALUES
            } else {
                MAX_SEGMENTS
            };
            surveys.iter().all(|survey| survey.distinct[*at] <= most)
        };
        let mut usable = Vec::from_iter(
            candidates
                .iter()
                .enumerate()
                .filter(has_few_values)
                .map(|(_, column)| vec![self.column(*column)]),
        );
        usable.truncate(MAX_COLUMNS);
        let mut groupings = self.add_up(&usable)?;
        groupings.retain(is_comparable);
        self.note_unused(&groupings, finding)?;

        let rows = surveys.iter().map(|survey| survey.rows as f64).sum();
        let pairs = self.pairs(&groupings, measure, rows, finding);
        groupings.extend(self.add_up(&pairs)?);
        Ok(groupings)
    }

    pub fn column(&self, at: usize) -> &Column {
        &self.input.columns()[at]
    }

    fn may_split(&self, at: usize) -> bool {
        let column = self.column(at);
        let is_amount = matches!(self.grain.columns[at].role, Role::Measure(additivity) if additivity != Additivity::Unknown);
        let is_label = column.data_type.holds_text()
            || matches!(column.data_type, DataType::Boolean | DataType::Uuid);
        at != self.period && at != self.value && (is_label || (column.is_integer() && !is_amount))
    }

    /// The value as something that `sum` takes. It is NULL where it is no number, or so large that its square
    /// could overflow.
    pub fn amount(&self) -> String {
        let column = self.column(self.value);
        let name = ident(&column.name);
        match column.data_type {
            DataType::Boolean => format!("{name}::INTEGER"),
            _ if column.is_duration() => format!("epoch({name})"),
            _ if column.data_type.is_float() => {
                format!("CASE WHEN abs({name}::DOUBLE) < 1e100 THEN {name} END")
            }
            _ => name,
        }
    }

    pub fn rows(&self) -> String {
        let [before, after] = &self.periods.conditions;
        format!("FROM {} WHERE ({before} OR {after})", self.input.subquery())
    }

    fn note_unused(&self, groupings: &[Grouping], finding: &mut Finding) -> Result<()> {
        let is_used = |name: &&str| {
            groupings
                .iter()
                .any(|grouping| grouping.columns[0] == *name)
        };
        let others = self
            .input
            .columns()
            .iter()
            .enumerate()
            .filter(|(at, _)| ![self.period, self.value].contains(at));
        let unused = Vec::from_iter(
            others
                .map(|(_, column)| column.name.as_str())
                .filter(|name| !is_used(name)),
        );
        let why = format!(
            "amounts, dates, and columns with one value, over {} values, or other values in each period",
            thousands(MAX_SEGMENTS)
        );
        if groupings.is_empty() {
            return Err(
                Error::new("the query has no column to split the change by").hint(format!(
                    "select categories too, such as region and product. It cannot use {why}."
                )),
            );
        } else if !unused.is_empty() {
            finding.assume(format!(
                "no segment is made of {}: it leaves out {why}, and takes \
                {MAX_COLUMNS} columns at most",
                some_of(&unused, 8)
            ));
        }
        Ok(())
    }

    fn pairs(
        &self,
        singles: &[Grouping],
        measure: Measure,
        rows: f64,
        finding: &mut Finding,
    ) -> Vec<Vec<&Column>> {
        let standouts = Change::of(measure, &singles[0]).standouts(singles);
        let mut ranked = Vec::from_iter(singles);
        ranked.sort_by_key(|grouping| {
            standouts
                .iter()
                .position(|one| one.grouping.columns == grouping.columns)
                .unwrap_or(usize::MAX)
        });
        let affordable = ((2.0 * PAIR_WORK / rows).sqrt() as usize)
            .clamp(*PAIRED_COLUMNS.start(), *PAIRED_COLUMNS.end());
        if ranked.len() > affordable {
            ranked.truncate(affordable);
            finding.assume(format!(
                "a pair that matters is among the {affordable} columns that matter most alone"
            ));
        }
        let place = |grouping: &Grouping| {
            self.input
                .columns()
                .iter()
                .position(|column| column.name == grouping.columns[0])
        };
        let mut pairs = Vec::new();
        for (at, first) in ranked.iter().enumerate() {
            for second in ranked[at + 1..]
                .iter()
                .filter(|second| first.segments.len() * second.segments.len() <= MAX_PAIR_SEGMENTS)
            {
                let mut places = [place(first), place(second)];
                places.sort_unstable();
                pairs.push(
                    places
                        .into_iter()
                        .flatten()
                        .map(|at| self.column(at))
                        .collect(),
                );
            }
        }
        pairs
    }

    /// One grouping for each set of columns, from one pass over the rows.
    fn add_up(&self, sets: &[Vec<&Column>]) -> Result<Vec<Grouping>> {
        /// The columns of numbers that each row of the result starts with.
        const FIGURES: usize = 5;
        let all = Vec::from_iter(
            self.input
                .columns()
                .iter()
                .filter(|column| sets.iter().flatten().any(|used| used == column)),
        );
        if all.is_empty() {
            return Ok(Vec::new());
        }
        let list = |columns: &[&Column]| {
            Vec::from_iter(columns.iter().map(|column| ident(&column.name))).join(", ")
        };
        let sql = format!(
            "SELECT grouping({columns}), dabble_is_after, count(*), sum(dabble_amount), \
             sum(dabble_amount::DOUBLE * dabble_amount), {columns}
             FROM (SELECT {} AS dabble_is_after, {} AS dabble_amount, {columns} {}) WHERE dabble_amount IS NOT NULL
             GROUP BY dabble_is_after, GROUPING SETS ({})",
            self.periods.conditions[1], self.amount(), self.rows(),
            Vec::from_iter(sets.iter().map(|set| format!("({})", list(set)))).join(", "),
            columns = list(&all),
        );
        // `grouping` has a bit for each column that a row is not grouped by, the first column's highest.
        let bits_of = |set: &Vec<&Column>| {
            all.iter().fold(0, |bits, column| {
                bits << 1 | u64::from(!set.contains(column))
            })
        };
        let wanted = Vec::from_iter(
            (0..FIGURES)
                .map(Wanted::Number)
                .chain((FIGURES..FIGURES + all.len()).map(Wanted::Text)),
        );
        let mut found: BTreeMap<u64, BTreeMap<Vec<Option<String>>, [Totals; 2]>> = BTreeMap::new();
        self.context
            .sandbox()
            .stream_columns(&sql, &wanted, &self.turn.cancel, &mut |chunk| {
                let [
                    Cells::Numbers(bits),
                    Cells::Numbers(is_after),
                    Cells::Numbers(rows),
                    Cells::Numbers(sums),
                    Cells::Numbers(squares),
                    labels @ ..,
                ] = &chunk[..]
                else {
                    unreachable!("the figures come first");
                };
                for (row, bits) in bits.iter().map(|bits| *bits as u64).enumerate() {
                    let grouped = labels
                        .iter()
                        .enumerate()
                        .filter(|(at, _)| bits >> (labels.len() - 1 - at) & 1 == 0);
                    let values = grouped
                        .map(|(_, cells)| cells.text(row).map(str::to_owned))
                        .collect();
                    found.entry(bits).or_default().entry(values).or_default()
                        [is_after[row] as usize]
                        .add(Totals {
                            rows: rows[row],
                            sum: sums[row],
                            squares: squares[row],
                        });
                }
                Ok(())
            })?;
        let grouping = |set: &Vec<&Column>| {
            let segments = found.remove(&bits_of(set)).unwrap_or_default().into_iter();
            Grouping {
                columns: set.iter().map(|column| column.name.clone()).collect(),
                segments: segments
                    .map(|(values, [before, after])| Segment {
                        values,
                        before,
                        after,
                    })
                    .collect(),
            }
        };
        Ok(sets.iter().map(grouping).collect())
    }
}

fn is_comparable(grouping: &Grouping) -> bool {
    let rows = |segment: &Segment| segment.before.rows + segment.after.rows;
    let common = grouping
        .segments
        .iter()
        .filter(|segment| segment.before.rows > 0.0 && segment.after.rows > 0.0);
    let all: f64 = grouping.segments.iter().map(rows).sum();
    grouping.segments.len() > 1 && common.map(rows).sum::<f64>() >= MIN_COMMON_SHARE * all
}
