use dabble_core::text::{count, shorten};
use dabble_core::{Column, Error, Result, Table, sql};
use dabble_ml::Explanation;
use dabble_sandbox::{Rows, as_text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::arguments::given;
use super::{Output, Query, Tool};
use crate::modelling::shelf::Trained;
use crate::modelling::{figure, frame};
use crate::view::{self, labelled};
use crate::{Context, Turn};

/// Says what drives a trained model, as Shapley contributions of its features: overall, or for one row's prediction.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExplainModel {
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

/// What is said of the features, overall or for one row.
struct Account {
    /// The lines above the features.
    heading: Vec<String>,
    /// What the last column of `features` holds.
    detail: &'static str,
    /// Name, contribution and detail.
    features: Vec<(String, f64, Option<String>)>,
    data: Value,
}

impl Tool for ExplainModel {
    const NAME: &'static str = "explain_model";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output> {
        let (trained, mut notes) = (Trained::find(context, &self.model)?, Vec::new());
        let Account {
            heading,
            detail,
            features,
            mut data,
        } = match self.choose(context, &trained, &mut notes, turn)? {
            Some((place, select)) => one_row(context, &trained, &place, &select, turn)?,
            None => overall(&trained),
        };
        let save_as = given(&self.save_as).map(str::to_lowercase);
        let query = save_as.as_ref().map(|name| {
            let columns = [
                Column::new("feature", "VARCHAR"),
                Column::new("contribution", "DOUBLE"),
                Column::new(detail, "VARCHAR"),
            ];
            let rows = features
                .iter()
                .map(|(name, size, said)| Ok(vec![json!(name), json!(size), json!(said)]));
            context
                .sandbox()
                .save_rows(name, None, &columns, rows, &turn.cancel)?;
            Query::of_table(context, name, turn)
        });

        let (mut lines, warnings) = (heading, trained.warnings());
        lines.splice(
            0..0,
            labelled("Warning", &warnings).chain(labelled("Note", &notes)),
        );
        lines.extend(
            features
                .iter()
                .map(|(name, size, said)| match (detail, said.as_deref()) {
                    ("value", value) => {
                        let sign = if *size > 0.0 { "+" } else { "" };
                        format!(
                            "  {name} = {}: {sign}{}",
                            shorten(value.unwrap_or("NULL"), 60),
                            figure(*size)
                        )
                    }
                    (_, Some(direction)) => format!("  {name}: {} ({direction})", figure(*size)),
                    (_, None) => format!("  {name}: {}", figure(*size)),
                }),
        );
        let mut text = view::lines(lines, context.view_bytes(), "save_as keeps them all");
        text.extend(save_as.iter().map(|name| {
            format!("\nSaved as the scratch table {name} (feature, contribution, {detail}).")
        }));
        data["model"] = trained.name.into();
        data["warnings"] = warnings.into();
        data["notes"] = notes.into();
        data["saved_as"] = save_as.into();
        Ok(Output {
            query: query.transpose()?,
            ..Output::new(text, data)
        })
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
    let (importances, units) = (trained.model.importances(), units(trained));
    Account {
        heading: vec![format!(
            "What drives {}: the mean size of each feature's contribution, in {units}.",
            trained.name
        )],
        detail: "direction",
        features: importances
            .iter()
            .map(|of| (of.name.clone(), of.contribution, of.direction.clone()))
            .collect(),
        data: json!({"target": trained.model.report().target, "units": units, "features": importances}),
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

    let (target, units) = (&trained.model.report().target, units(trained));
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
        Some(class) if trained.about.prediction_type != "VARCHAR" => {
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
    let data = json!({
        "target": target,
        "units": units,
        "row": row,
        "prediction": prediction,
        "probability": probability,
        "base": base,
        "score": score,
        "features": features,
    });
    let features = features
        .into_iter()
        .map(|feature| (feature.name, feature.contribution, feature.value))
        .collect();
    Ok(Account {
        heading,
        detail: "value",
        features,
        data,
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
