//! A first look at each period's rows, for what would make the two unfit to compare.

use dabble_core::sql::ident;
use dabble_core::text::{count, rounded, shorten, thousands};
use dabble_core::value::calendar::DAY_MICROS;
use dabble_core::{Error, Result};
use dabble_ml::Finding;
use dabble_ml::change::Measure;
use dabble_sandbox::as_text;
use serde_json::Value;

use super::periods::longest_gap;
use super::totals::Compared;

/// The least share of the days that one period's rows span to the other's. February has 0.9 of January's.
const MIN_SPAN_RATIO: f64 = 0.85;
/// Rows come about daily if no gap is longer than a long weekend. A gap is then unusual if it is this much longer
/// than the other period's.
const DAILY_GAP: i64 = 4;
const UNUSUAL_GAP: i64 = 3;
const FEW_ROWS: u64 = 30;

/// The rows of one period.
#[derive(Default)]
pub(super) struct Survey {
    pub rows: u64,
    /// Roughly, for each column that might split it.
    pub distinct: Vec<u64>,
    with_value: u64,
    /// A value that is over half of the sum of all squares.
    extreme: Option<f64>,
    /// Those with rows, sorted, and counted from 1970.
    days: Vec<i64>,
}

impl Compared<'_> {
    pub fn survey(&self, candidates: &[usize]) -> Result<[Survey; 2]> {
        let period = Some(self.column(self.period));
        let date = period
            .into_iter()
            .chain(self.input.columns())
            .find(|column| column.is_moment());
        let days = date.map_or("NULL".to_owned(), |date| {
            format!(
                "list_sort(list(DISTINCT epoch_us({}::DATE) // {DAY_MICROS}))",
                ident(&date.name)
            )
        });
        let distinct = candidates
            .iter()
            .map(|at| format!(", approx_count_distinct({})", ident(&self.column(*at).name)));
        let amount = format!("({})::DOUBLE", self.amount());
        let sql = format!(
            "SELECT {}, count(*), count({amount}), max(abs({amount})), sum({amount} * {amount}), \
             {days}{} {} GROUP BY 1",
            self.periods.conditions[1],
            String::from_iter(distinct),
            self.rows()
        );
        let mut surveys = <[Survey; 2]>::default();
        for row in self
            .context
            .sandbox()
            .query(&sql, None, &self.turn.cancel)?
            .rows
        {
            let number = |cell: &Value| cell.as_u64().unwrap_or_default();
            let squares = row[4].as_f64().unwrap_or_default();
            surveys[usize::from(row[0] == true)] = Survey {
                rows: number(&row[1]),
                with_value: number(&row[2]),
                extreme: row[3]
                    .as_f64()
                    .filter(|largest| 2.0 * largest * largest > squares),
                days: row[5]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_i64)
                    .collect(),
                distinct: row[6..].iter().map(number).collect(),
            };
        }
        Ok(surveys)
    }

    pub fn check(
        &self,
        surveys: &[Survey; 2],
        measure: Measure,
        finding: &mut Finding,
    ) -> Result<()> {
        let value = &self.column(self.value).name;
        for (survey, name) in surveys.iter().zip(self.periods.names) {
            if survey.rows == 0 {
                return Err(self.no_rows(name)?);
            } else if survey.with_value == 0 {
                return Err(Error::new(format!(
                    "there is too little data: no row of {name} has a value of {value}"
                ))
                .hint("check the query's casts and joins."));
            } else if survey.with_value < survey.rows {
                finding.warn(format!(
                    "left out {} of the {} of {name}, where {value} is missing",
                    thousands(survey.rows - survey.with_value),
                    count(survey.rows, "row")
                ));
            }
            if let Some(extreme) = survey.extreme.filter(|_| survey.with_value >= FEW_ROWS) {
                finding.warn(format!(
                    "one row of {name} has a {value} as large as {}, which sways \
                    every segment that holds it",
                    rounded(extreme)
                ));
            }
        }
        if measure == Measure::Average && surveys.iter().any(|survey| survey.with_value < FEW_ROWS)
        {
            finding.warn(format!(
                "a period has fewer than {FEW_ROWS} rows. Each counts once in the \
                average, so rows that are averages already would mislead"
            ));
        }
        if self.periods.are_days {
            finding.assume(
                "each period is the rows dated that one day; a whole month is written as 2024-06",
            );
        }
        finding.warnings.extend(self.missing_days(surveys));
        Ok(())
    }

    fn missing_days(&self, surveys: &[Survey; 2]) -> Option<String> {
        let names = self.periods.names;
        let span =
            |at: usize| Some((surveys[at].days.last()? - surveys[at].days.first()? + 1) as u64);
        let spans = [span(0)?, span(1)?];
        if (spans[0].min(spans[1]) as f64) < MIN_SPAN_RATIO * spans[0].max(spans[1]) as f64 {
            let [before, after] = spans.map(|days| count(days, "day"));
            return Some(format!(
                "the rows of {} span {before} and those of {} span {after}, so one period may be incomplete",
                names[0], names[1]
            ));
        }
        let gaps = [0, 1].map(|at| longest_gap(names[at], &surveys[at].days));
        let at = (0..2)
            .find(|at| gaps[1 - at] <= DAILY_GAP && gaps[*at] >= gaps[1 - at] + UNUSUAL_GAP)?;
        Some(format!(
            "{} has no rows for {} in a row, so it may be incomplete",
            names[at],
            count(gaps[at] as u64, "day")
        ))
    }

    fn no_rows(&self, name: &str) -> Result<Error> {
        let period = &self.column(self.period).name;
        let sql = format!(
            "SELECT min({0}), max({0}) FROM {1}",
            ident(period),
            self.input.subquery()
        );
        let ends = self
            .context
            .sandbox()
            .query(&sql, None, &self.turn.cancel)?;
        let hint = match [0, 1].map(|at| as_text(&ends.rows[0][at]).map(|end| shorten(&end, 60))) {
            [Some(least), Some(most)] => format!("its values run from {least:?} to {most:?}."),
            _ => "the query gives none with a period at all; check its filters.".to_owned(),
        };
        Ok(Error::new(format!(
            "there is too little data: no row has {period} {name:?}"
        ))
        .hint(hint))
    }
}
