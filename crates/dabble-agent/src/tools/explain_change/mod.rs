//! `periods` picks the rows to compare, `survey` checks them, `totals` adds them up by segment in DuckDB, and `parts`
//! says what that shows.

mod parts;
mod periods;
mod survey;
mod totals;

use dabble_catalog::{Additivity, Grain, Role};
use dabble_core::{Column, DataType, Result, Table};
use dabble_ml::Finding;
use dabble_ml::change::Measure;
use parts::{ChangeData, Words};
use periods::Periods;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use totals::Compared;

use super::analysis::{self, Analysis, AnalysisData, cell};
use super::arguments::{given, position};
use super::input::Input;
use super::{Artifacts, Output, Tool};
use crate::modelling::frame::Field;
use crate::{Context, Turn, view};

/// Finds the segments that account for a change between two periods, and tells mix from rate.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExplainChange {
    /// One SELECT of single rows, with every column that might matter.
    sql: String,
    /// The column of dates, or of the periods' names.
    period: String,
    /// A value of it. For dates, such as 2024, 2024-Q2 or 2024-06.
    #[serde(deserialize_with = "as_text")]
    before: String,
    /// The later period, written like `before`.
    #[serde(deserialize_with = "as_text")]
    after: String,
    /// The column of numbers.
    value: String,
    /// Left out, the sum.
    measure: Option<Measure>,
    /// A name for the scratch table of the parts.
    save_as: Option<String>,
}

/// A year comes as a number, and a flag as a boolean.
fn as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(dabble_sandbox::as_text(&Value::deserialize(deserializer)?).unwrap_or_default())
}

impl Tool for ExplainChange {
    type Data = AnalysisData<ChangeData>;

    const NAME: &'static str = "explain_change";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Self::Data>> {
        let table = analysis::table_name(context, given(&self.save_as), Self::NAME)?;
        let input = Input::of(context, &self.sql, turn)?;
        let columns = input.columns();
        let period = position(columns, &self.period)?;
        let value = position(columns, &self.value)?;
        let name = Field::numbers(columns, value, "value")?.name;
        let grain = Grain::declared(&Table {
            columns: columns.to_vec(),
            ..Table::default()
        });

        let mut finding = Finding::default();
        finding.assume("this shows where the change happened, and not what caused it");
        let measure = self.measure.unwrap_or(Measure::Sum);
        if self.measure.is_none()
            && grain.columns[value].role == Role::Measure(Additivity::Averages)
        {
            finding.warn(format!(
                "{name} is added up, though it looks like a rate or a level; set \
                `measure` to average if so"
            ));
        }
        let periods = Periods::new(&columns[period], [&self.before, &self.after])?;
        let compared = Compared {
            context,
            turn,
            input: &input,
            grain: &grain,
            periods: &periods,
            period,
            value,
        };
        let groupings = compared.groupings(measure, &mut finding)?;
        let found = ChangeData::of(
            &groupings,
            measure,
            &Words {
                value: &name,
                periods: periods.names,
            },
            &mut finding,
        );
        save(context, &table, &found, measure, turn)?;
        Analysis {
            table,
            tool: Self::NAME,
            details: found.details(),
            input,
            finding,
            shown_rows: view::ROWS,
            found,
        }
        .into_output(context, turn)
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        analysis::artifacts(data)
    }
}

fn save(
    context: &Context,
    table: &str,
    found: &ChangeData,
    measure: Measure,
    turn: &Turn,
) -> Result<u64> {
    let figures = ["before", "after", "change", "mix", "rate", "volume"];
    // An average has no volume.
    let count = figures.len() - usize::from(measure == Measure::Average);
    let mut columns = vec![Column::new("segment", DataType::Varchar)];
    columns.extend(
        figures[..count]
            .iter()
            .map(|name| Column::new(*name, DataType::Double)),
    );
    let rows = found.drivers.iter().map(|driver| {
        let causes = driver.causes;
        let figures = [
            driver.before,
            driver.after,
            Some(driver.change),
            Some(causes.mix),
            Some(causes.rate),
            Some(causes.volume),
        ];
        let figures = figures[..count]
            .iter()
            .map(|figure| figure.map_or(Value::Null, cell));
        Ok(std::iter::once(driver.label().into())
            .chain(figures)
            .collect())
    });
    context
        .sandbox()
        .save_rows(table, None, &columns, rows, &turn.cancel)
}
