use dabble_core::text::rounded;
use dabble_core::{Column, DataType, Error, Result};
use dabble_ml::stats::{Test, Tested};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::analysis::{self, Analysis, AnalysisData, cell};
use super::arguments::{given, position};
use super::input::Input;
use super::{Artifacts, Output, Tool};
use crate::modelling::frame::Field;
use crate::{Context, Turn};

const GROUPS_SHOWN: usize = 12;

/// Tests whether a difference or a relation could be chance, and gives its size.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StatTest {
    /// One SELECT, with a row for each independent case.
    sql: String,
    /// welch_t, mann_whitney, anova: x is the group and y a number. chi_square, fisher: both are categories.
    /// Others: both are numbers.
    test: Test,
    /// A column.
    x: String,
    /// A column.
    y: String,
    /// For chi_square and fisher on totals: the column with each row's number of cases.
    count: Option<String>,
    /// A name for the scratch table of its figures.
    save_as: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TestData {
    test: Test,
    #[serde(flatten)]
    tested: Tested,
}

impl Tool for StatTest {
    type Data = AnalysisData<TestData>;

    const NAME: &'static str = "stat_test";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Self::Data>> {
        let table = analysis::table_name(context, given(&self.save_as), Self::NAME)?;
        let input = Input::of(context, &self.sql, turn)?;
        let test = self.test;
        let mut fields = self.fields(test, input.columns())?;
        input.read(context, &mut fields, turn)?;
        let group = test.x_is_category().then(|| fields[0].name.clone());
        let (tested, mut finding) = test.run(&analysis::table(fields)?)?;
        if given(&self.count).is_none() {
            let catalog = context.catalog(&turn.cancel);
            finding.warnings.extend(catalog.repeated_subject(
                &input.sql,
                &input.first,
                group.as_deref(),
            ));
        }
        save(context, &table, &tested, turn)?;
        Analysis {
            table,
            tool: Self::NAME,
            input,
            finding,
            details: details(&tested),
            shown_rows: 0,
            found: TestData { test, tested },
        }
        .into_output(context, turn)
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        analysis::artifacts(data)
    }
}

impl StatTest {
    fn fields(&self, test: Test, columns: &[Column]) -> Result<Vec<Field>> {
        let field = |name: &str, role: &str, is_category: bool| {
            let at = position(columns, name)?;
            if is_category {
                Ok(Field::text(columns, at))
            } else {
                Field::numbers(columns, at, role)
            }
        };
        let mut fields = vec![
            field(&self.x, "x", test.x_is_category())?,
            field(&self.y, "y", test.y_is_category())?,
        ];
        match given(&self.count) {
            Some(count) if test.y_is_category() => fields.push(field(count, "count", false)?),
            Some(_) => {
                return Err(Error::new("only chi_square and fisher take `count`")
                    .hint("give one row for each case."));
            }
            None => {}
        }
        Ok(fields)
    }
}

fn save(context: &Context, table: &str, tested: &Tested, turn: &Turn) -> Result<u64> {
    let number = |name: &str, value: f64| (Column::new(name, DataType::Double), cell(value));
    let Tested { effect, .. } = tested;
    let mut cells = vec![
        (Column::new("n", DataType::BigInt), tested.n.into()),
        number("statistic", tested.statistic),
        number("p_value", tested.p_value),
        (
            Column::new("effect_name", DataType::Varchar),
            effect.name.as_str().into(),
        ),
        number("effect", effect.value),
        number("effect_low", effect.low),
        number("effect_high", effect.high),
    ];
    cells.extend(
        tested
            .difference
            .iter()
            .map(|difference| number("difference", difference.value)),
    );
    let (columns, row): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
    context
        .sandbox()
        .save_rows(table, None, &columns, [Ok(row)], &turn.cancel)
}

fn details(tested: &Tested) -> Vec<String> {
    let statistic = if tested.statistic.is_finite() {
        rounded(tested.statistic)
    } else {
        "infinite".to_owned()
    };
    let groups = tested.groups.iter().take(GROUPS_SHOWN).map(|group| {
        let mean = group
            .mean
            .map(|mean| format!(", mean {}", rounded(mean)))
            .unwrap_or_default();
        format!("  {}: n {}{mean}", group.name, rounded(group.n as f64))
    });
    std::iter::once(format!(
        "Statistic {statistic}, p_value {}; {}",
        rounded(tested.p_value),
        tested.effect
    ))
    .chain(groups)
    .collect()
}
