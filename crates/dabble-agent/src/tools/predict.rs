use std::collections::BTreeMap;

use dabble_core::text::{count, numbered_if_taken, shorten, some_of};
use dabble_core::words::split_name;
use dabble_core::{Column, DataType, Result, Table, sql};
use dabble_ml::{Predictions, Task, Values};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::query_output::QueryData;
use super::{Artifacts, ModelUse, Output, Query, Tool};
use crate::modelling::frame;
use crate::modelling::shelf::Trained;
use crate::view::{self, labelled};
use crate::{Context, Turn};

/// Of the rows: where fewer lie just outside what a model learnt from, they are the tails that any sample has.
const MIN_OUTSIDE_SHARE: f64 = 0.02;

/// Applies a trained model to a table. Saves its columns as a scratch table, with `prediction` and, for classes, the
/// `probability` of the predicted class and a `probability_CLASS` of each.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Predict {
    /// The name that train_model was given.
    model: String,
    /// A table or scratch table with the model's features.
    table: String,
    /// The name of the scratch table.
    save_as: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PredictionData {
    #[serde(flatten)]
    query: QueryData,
    model: String,
    notes: Vec<String>,
}

impl Tool for Predict {
    type Data = PredictionData;

    const NAME: &'static str = "predict";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<PredictionData>> {
        let sandbox = context.sandbox();
        let name = self.save_as.to_lowercase();
        sandbox.check_scratch_name(&name)?;
        let trained = Trained::find(context, &self.model)?;
        let table = context.table(&self.table, &turn.cancel)?;
        let from = format!("FROM {}", sql::ident(&table.name));
        let mut batches = Vec::new();
        frame::read_batches(
            sandbox,
            &from,
            trained.fields(&table.name, &table.columns)?,
            &turn.cancel,
            |fields| {
                batches.push(
                    trained
                        .model
                        .predict(&trained.table(fields)?, &turn.cancel)?,
                );
                Ok(())
            },
        )?;

        let mut added = vec![Column::new(
            "prediction",
            trained.about.prediction_type.clone(),
        )];
        added.extend(
            (trained.model.report().task == Task::Classification)
                .then(|| Column::new("probability", DataType::Double)),
        );
        let mut notes = Vec::new();
        added.extend(class_columns(
            &trained.model.report().classes,
            &table,
            &mut notes,
        ));
        let warnings = [
            trained.warnings(),
            unseen(&batches),
            outside(&batches, table.rows),
        ]
        .concat();
        let beside = format!("SELECT {} {from}", making_room(&table, &added, &mut notes));
        sandbox.save_rows(
            &name,
            Some(&beside),
            &added,
            batches.iter().flat_map(rows).map(Ok),
            &turn.cancel,
        )?;
        if table.name == trained.about.table {
            notes.push("the model learnt from this table, so these predictions look better than new ones will".into());
        }

        let query = Query::of_table(context, &name, turn)?;
        let names = some_of(&Vec::from_iter(added.iter().map(|column| &column.name)), 6);
        let mut lines = vec![format!(
            "Saved {} as the scratch table {name}, with {names}.",
            count(query.rows.total, "row")
        )];
        lines.extend(labelled("Warning", &warnings).chain(labelled("Note", &notes)));
        let sample = view::sample(&query.rows, context.max_tool_output_bytes() / 2);
        lines.push(sample.text.clone());
        let mut output = query
            .into_output(context, view::ROWS)
            .showing("warnings", [&warnings[..], &sample.cuts].concat())
            .showing_rows(sample);
        output.text = lines.join("\n");
        output.data.warnings = warnings;
        output.data.saved_as = Some(name);
        Ok(output.map(|query| PredictionData {
            query,
            model: trained.name,
            notes,
        }))
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        let data = PredictionData::deserialize(data)?;
        let mut artifacts = data.query.into_computed_artifacts();
        artifacts.model = Some(ModelUse {
            name: data.model,
            was_trained: false,
            figures: Vec::new(),
        });
        Ok(artifacts)
    }
}

fn rows(batch: &Predictions) -> impl Iterator<Item = Vec<Value>> {
    let predicted: Vec<Value> = match &batch.values {
        // As text, a whole number has no fraction, and so can be cast to any of the integer types.
        Values::Numbers(numbers) => numbers
            .iter()
            .map(|number| number.to_string().into())
            .collect(),
        Values::Booleans(flags) => flags.iter().map(|flag| (*flag).into()).collect(),
        Values::Text(labels) => labels.iter().map(Value::from).collect(),
        Values::Times(_) => unreachable!("training refuses a target of dates"),
    };
    predicted.into_iter().enumerate().map(|(row, prediction)| {
        [prediction]
            .into_iter()
            .chain(batch.probabilities.as_ref().map(|all| all[row].into()))
            .chain(
                batch.of_each_class[row]
                    .iter()
                    .map(|chance| Value::from(*chance)),
            )
            .collect()
    })
}

/// `probability_` and the words of each class. A note tells the class of a column whose name does not.
fn class_columns(classes: &[String], table: &Table, notes: &mut Vec<String>) -> Vec<Column> {
    let mut columns: Vec<Column> = Vec::new();
    let mut unclear = Vec::new();
    for class in classes {
        let wanted = format!("probability_{:.60}", split_name(class).join("_"));
        let name = numbered_if_taken(&wanted, |name| {
            table.column(name).is_some() || columns.iter().any(|column| column.name == name)
        });
        if name != format!("probability_{}", class.to_lowercase()) {
            unclear.push(format!("{name} is that of {:?}", shorten(class, 60)));
        }
        columns.push(Column::new(name, DataType::Double));
    }
    notes.extend((!unclear.is_empty()).then(|| unclear.join(", ")));
    columns
}

fn outside(batches: &[Predictions], all_rows: u64) -> Vec<String> {
    let mut found = BTreeMap::new();
    for outside in batches.iter().flat_map(|batch| &batch.outside) {
        let (rows, is_far) = found
            .entry((&outside.column, &outside.range))
            .or_insert((0, false));
        *rows += outside.rows as u64;
        *is_far |= outside.is_far;
    }
    found
        .retain(|_, (rows, is_far)| *is_far || *rows as f64 >= MIN_OUTSIDE_SHARE * all_rows as f64);
    let warning = |((column, range), (rows, _))| {
        format!(
            "in {}, {column:?} is outside the range that the model learnt from ({range}). It cannot \
             extend a trend, so those \
         predictions are unreliable; for the next periods of a series, use forecast",
            count(rows, "row")
        )
    };
    found.into_iter().map(warning).collect()
}

fn unseen(batches: &[Predictions]) -> Vec<String> {
    let mut rows = BTreeMap::new();
    for (name, more) in batches.iter().flat_map(|batch| &batch.unseen) {
        *rows.entry(name).or_insert(0) += *more as u64;
    }
    let warning = |(name, rows)| {
        format!(
            "in {}, {name:?} has a category that the model does not know",
            count(rows, "row")
        )
    };
    rows.into_iter().map(warning).collect()
}

/// The select list of the table's columns, with those renamed whose names the `added` ones take.
fn making_room(table: &Table, added: &[Column], notes: &mut Vec<String>) -> String {
    let mut renames = Vec::new();
    for Column { name, .. } in added.iter().filter_map(|column| table.column(&column.name)) {
        let mut free = format!("input_{name}");
        while table.column(&free).is_some() {
            free.insert_str(0, "input_");
        }
        notes.push(format!("the table's own {name} is now {free}"));
        renames.push(format!("{} AS {}", sql::ident(name), sql::ident(&free)));
    }
    if renames.is_empty() {
        "*".to_owned()
    } else {
        format!("* RENAME ({})", renames.join(", "))
    }
}
