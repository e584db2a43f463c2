use dabble_core::text::{count, shorten};
use dabble_core::{Column, DataType, Error, Result, Table, sql};
use dabble_ml::Explanation;
use dabble_sandbox::{Rows, as_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::arguments::given;
use super::{Artifacts, ModelUse, Output, Query, Tool};
use crate::modelling::shelf::Trained;
use crate::modelling::{figure, frame};
use crate::view::{self, labelled};
use crate::{Context, Turn};

/// Says what drives a trained model, as Shapley contributions of its features: overall, or for one row's prediction.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExplainModel {
    /// The name that train_model was given.
    model: String,
    /// The row to explain, by its place in the table, from 1.
    #[schemars(with = "Option<i64>")]
    row: Option<Value>,
    /// The row to explain, by a SQL condition that only it meets, such as `order_id = 17`.
    #[serde(rename = "where")]
    condition: Option<String>,
    /// The table of that row, if not the one that the model was trained on.
    table: Option<String>,
    /// Keeps `feature` and `contribution` as a scratch table of this name, to plot.
    save_as: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ExplanationData {
    target: String,
    units: String,
    /// None for the model overall.
    #[serde(flatten)]
    one_row: Option<RowPrediction>,
    pub features: Vec<Feature>,
    model: String,
    warnings: Vec<String>,
    notes: Vec<String>,
    saved_as: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct RowPrediction {
    row: Map<String, Value>,
    prediction: Value,
    probability: Option<f64>,
    base: f64,
    score: f64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Feature {
    pub name: String,
    pub contribution: f64,
    #[serde(flatten)]
    detail: Detail,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Detail {
    /// Overall: which way the feature moves the prediction, if it is one way.
    Direction(Option<String>),
    /// For one row: its value of the feature.
    Value(Option<String>),
}

/// What is said of the features, overall or for one row.
struct Account {
    /// The lines above the features.
    heading: Vec<String>,
    features: Vec<Feature>,
    one_row: Option<RowPrediction>,
}

impl Tool for ExplainModel {
    type Data = ExplanationData;

    const NAME: &'static str = "explain_model";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<ExplanationData>> {
        let trained = Trained::find(context, &self.model)?;
        let mut notes = Vec::new();
        let account = match self.choose(context, &trained, &mut notes, turn)? {
            Some((place, select)) => one_row(context, &trained, &place, &select, turn)?,
            None => overall(&trained),
        };
        let warnings = trained.warnings();
        let mut lines: Vec<_> = labelled("Warning", &warnings).collect();
        lines.extend(labelled("Note", &notes));
        lines.extend(account.heading);
        lines.extend(account.features.iter().map(Feature::line));
        let mut text = view::lines(
            lines,
            context.max_tool_output_bytes(),
            "save_as keeps them all",
        );

        let saved_as = given(&self.save_as).map(str::to_lowercase);
        let mut query = None;
        if let Some(name) = &saved_as {
            let detail = if account.one_row.is_some() {
                "value"
            } else {
                "direction"
            };
            let columns = [
                Column::new("feature", DataType::Varchar),
                Column::new("contribution", DataType::Double),
                Column::new(detail, DataType::Varchar),
            ];
            let rows = account.features.iter().map(|feature| Ok(feature.cells()));
            context
                .sandbox()
                .save_rows(name, None, &columns, rows, &turn.cancel)?;
            query = Some(Query::of_table(context, name, turn)?);
            text +=
                &format!("\nSaved as the scratch table {name} (feature, contribution, {detail}).");
        }
        let data = ExplanationData {
            target: trained.model.report().target.clone(),
            units: units(&trained),
            one_row: account.one_row,
            features: account.features,
            model: trained.name,
            warnings,
            notes,
            saved_as,
        };
        Ok(Output {
            query,
            ..Output::new(text, data)
        })
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        let data = ExplanationData::deserialize(data)?;
        let features = data
            .features
            .into_iter()
            .map(|feature| (feature.name, feature.contribution));
        Ok(Artifacts {
            model: Some(ModelUse {
                name: data.model,
                was_trained: false,
                figures: features.collect(),
            }),
            scratch_table: data.saved_as,
            warnings: data.warnings,
            ..Artifacts::default()
        })
    }
}

impl Feature {
    fn line(&self) -> String {
        let name = &self.name;
        let size = figure(self.contribution);
        match &self.detail {
            Detail::Value(value) => {
                let value = shorten(value.as_deref().unwrap_or("NULL"), 60);
                let sign = if self.contribution > 0.0 { "+" } else { "" };
                format!("  {name} = {value}: {sign}{size}")
            }
            Detail::Direction(Some(direction)) => format!("  {name}: {size} ({direction})"),
            Detail::Direction(None) => format!("  {name}: {size}"),
        }
    }

    fn cells(&self) -> Vec<Value> {
        let (Detail::Value(detail) | Detail::Direction(detail)) = &self.detail;
        vec![json!(self.name), json!(self.contribution), json!(detail)]
    }
}

impl ExplainModel {
    /// The row that was asked for, if one was: in words, and as a query. Beyond what the schema says, `row` may be a
    /// condition, or an object of values: a key or, if it has every feature, a row of its own.
    fn choose(
        &self,
        context: &Context,
        trained: &Trained,
        notes: &mut Vec<String>,
        turn: &Turn,
    ) -> Result<Option<(String, String)>> {
        let row = self.row.as_ref().filter(|row| *row != "");
        let condition = match (row, given(&self.condition)) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => {
                return Err(
                    Error::new("both row and where are given").hint("leave one of them out.")
                );
            }
            (Some(Value::Object(values)), _) if has_every_feature(values, trained) => {
                let cells = values
                    .iter()
                    .map(|(name, value)| format!("{} AS {}", literal(value), sql::ident(name)));
                return Ok(Some((
                    "the given row".to_owned(),
                    format!("SELECT {}", Vec::from_iter(cells).join(", ")),
                )));
            }
            (Some(Value::Object(key)), _) if !key.is_empty() => {
                let is = |value: &Value| if value.is_null() { "IS" } else { "=" };
                let tests = key.iter().map(|(name, value)| {
                    format!("{} {} {}", sql::name(name), is(value), literal(value))
                });
                tests.collect::<Vec<_>>().join(" AND ")
            }
            (Some(Value::String(text)), _) if text.trim().parse::<i64>().is_err() => text.clone(),
            (Some(number), _) => {
                return numbered(&self.table(context, trained, turn)?, number, notes).map(Some);
            }
            (None, Some(condition)) => condition.to_owned(),
        };
        let table = self.table(context, trained, turn)?.name;
        let select = format!("FROM {} WHERE ({condition}\n)", sql::ident(&table));
        Ok(Some((
            format!("the row of {table} where {}", shorten(&condition, 200)),
            select,
        )))
    }

    fn table(&self, context: &Context, trained: &Trained, turn: &Turn) -> Result<Table> {
        match given(&self.table) {
            Some(name) => context.table(name, &turn.cancel),
            None => context
                .table(&trained.about.table, &turn.cancel)
                .map_err(|error| {
                    error.hint(format!(
                        "{} was trained on it; name the table of the row with `table`.",
                        trained.name
                    ))
                }),
        }
    }
}

fn has_every_feature(values: &Map<String, Value>, trained: &Trained) -> bool {
    trained
        .model
        .columns()
        .all(|feature| values.keys().any(|name| name.eq_ignore_ascii_case(feature)))
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
        text => sql::literal(&as_text(text).unwrap_or_default()),
    }
}

fn numbered(table: &Table, row: &Value, notes: &mut Vec<String>) -> Result<(String, String)> {
    let written = as_text(row).unwrap_or_default();
    let Some(number) = written
        .trim()
        .parse::<u64>()
        .ok()
        .filter(|number| (*number).max(1) <= table.rows)
    else {
        let message = format!(
            "there is no row {}: {} has {}",
            shorten(&written, 60),
            table.name,
            count(table.rows, "row")
        );
        return Err(Error::new(message)
            .hint("rows count from 1. To pick one by its key, use `where`, as in \"id = 17\"."));
    };
    if number == 0 {
        notes.push("rows count from 1, so row 0 was taken to mean the first".to_owned());
    }
    let select = format!(
        "FROM {} LIMIT 1 OFFSET {}",
        sql::ident(&table.name),
        number.max(1) - 1
    );
    Ok((format!("row {} of {}", number.max(1), table.name), select))
}

fn overall(trained: &Trained) -> Account {
    let importances = trained.model.importances();
    let units = units(trained);
    Account {
        heading: vec![format!(
            "What drives {}: the mean size of each feature's contribution, in {units}.",
            trained.name
        )],
        features: importances
            .iter()
            .map(|of| Feature {
                name: of.name.clone(),
                contribution: of.contribution,
                detail: Detail::Direction(of.direction.clone()),
            })
            .collect(),
        one_row: None,
    }
}

fn one_row(
    context: &Context,
    trained: &Trained,
    place: &str,
    select: &str,
    turn: &Turn,
) -> Result<Account> {
    let found = context.sandbox().query(select, Some(1), &turn.cancel)?;
    if found.total != 1 {
        return Err(Error::new(format!(
            "looked for {place}, and found {}",
            count(found.total, "row")
        ))
        .hint("give a condition that exactly one row meets, such as one on its key."));
    }
    let mut fields = trained.fields(place, &found.columns)?();
    frame::read(context.sandbox(), select, &mut fields, &turn.cancel)?;
    let Explanation {
        class,
        probability,
        score,
        base,
        features,
    } = trained.model.explain_row(&trained.table(fields)?, 0)?;

    let target = &trained.model.report().target;
    let units = units(trained);
    let predicted = class.clone().unwrap_or_else(|| figure(score));
    let chance = probability
        .map(|chance| format!(", with probability {}", figure(chance)))
        .unwrap_or_default();
    let mut heading = vec![format!(
        "For {place}, {} predicts {target} = {predicted}{chance}.",
        trained.name
    )];
    heading.extend(other_columns(&found, trained));
    let favours = class
        .as_ref()
        .map(|class| format!("; above 0 speaks for {class}"))
        .unwrap_or_default();
    heading.push(format!(
        "Contributions in {units}, from a base of {} to {}{favours}:",
        figure(base),
        figure(score)
    ));
    let prediction = match class {
        Some(class) if trained.about.prediction_type != DataType::Varchar => {
            class.parse().unwrap_or_else(|_| json!(class))
        }
        Some(class) => json!(class),
        None => json!(score),
    };
    let row: Map<_, _> = found
        .names()
        .into_iter()
        .map(str::to_owned)
        .zip(found.rows[0].iter().cloned())
        .collect();
    let features = features.into_iter().map(|feature| Feature {
        name: feature.name,
        contribution: feature.contribution,
        detail: Detail::Value(feature.value),
    });
    Ok(Account {
        heading,
        features: features.collect(),
        one_row: Some(RowPrediction {
            row,
            prediction,
            probability,
            base,
            score,
        }),
    })
}

/// The row's key and true outcome, as a rule, by which a reader can tell that it is the row that was meant.
fn other_columns(found: &Rows, trained: &Trained) -> Option<String> {
    let is_feature = |name: &str| {
        trained
            .model
            .columns()
            .any(|feature| feature.eq_ignore_ascii_case(name))
    };
    let others = found
        .names()
        .into_iter()
        .zip(&found.rows[0])
        .filter(|(name, _)| !is_feature(name));
    let others = others.map(|(name, cell)| {
        format!(
            "{name} = {}",
            shorten(as_text(cell).as_deref().unwrap_or("NULL"), 60)
        )
    });
    let others: Vec<_> = others.collect();
    (!others.is_empty()).then(|| {
        format!(
            "Besides its features, the row has {}.",
            dabble_core::text::some_of(&others, 10)
        )
    })
}

fn units(trained: &Trained) -> String {
    match trained.model.report().classes.len() {
        0 => format!("units of {}", trained.model.report().target),
        2 => "log-odds".to_owned(),
        _ => "a class's score before the softmax".to_owned(),
    }
}
