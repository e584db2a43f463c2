use std::collections::BTreeMap;

use dabble_core::text::{count, some_of, thousands};
use dabble_core::{Column, DataType, Error, ErrorKind, Result, Table, sql};
use dabble_ml::{HoldOut, Importance, LeftOut, Metric, Options, Values};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arguments::{given, position};
use super::{Artifacts, ModelUse, Output, Tool};
use crate::modelling::frame::{self, Field};
use crate::modelling::shelf::{self, About, Trained};
use crate::modelling::{dates, figure};
use crate::view::{self, labelled};
use crate::{Context, Turn};

/// Trains gradient-boosted trees to predict one column of a table from the others, and scores them on held-out rows
/// beside a baseline. First build one row per case with run_sql's save_as, from what was known before the outcome.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TrainModel {
    /// A table or scratch table.
    table: String,
    /// The column to predict.
    target: String,
    /// A name for the model.
    name: String,
    /// Columns not to learn from.
    #[serde(default)]
    exclude: Vec<String>,
    /// Columns to learn from though they look like identifiers.
    #[serde(default)]
    keep: Vec<String>,
    /// Left out, the target's values decide.
    task: Option<Task>,
    /// Holds out the latest rows by this column, not random ones.
    time_column: Option<String>,
    /// Holds out whole groups of rows that share this column's value.
    group_column: Option<String>,
    /// Another seed holds out other rows.
    #[serde(default)]
    seed: u32,
    /// Keeps the model for later sessions too. Only if the user asks.
    #[serde(default)]
    save: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Task {
    Classification,
    Regression,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TrainingData {
    model: String,
    table: String,
    target: String,
    pub task: dabble_ml::Task,
    classes: Vec<String>,
    pub metrics: Metrics,
    pub baseline: Metrics,
    training_rows: usize,
    held_out_rows: usize,
    features: Vec<Importance>,
    left_out: Vec<LeftOut>,
    warnings: Vec<String>,
    notes: Vec<String>,
    /// Where the model was saved, if it was.
    path: Option<String>,
}

/// By name. One that the rows leave undefined is null.
type Metrics = IndexMap<String, Option<f64>>;

impl Tool for TrainModel {
    type Data = TrainingData;

    const NAME: &'static str = "train_model";
    const HAS_EFFECTS: bool = true;

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<TrainingData>> {
        let name = shelf::name(&self.name)?;
        if self.save && !context.policy.may_save_models {
            return Err(Error::of(
                ErrorKind::Forbidden,
                "a saved model would be shared with everyone who uses this server",
            )
            .hint("leave out `save`. The model lasts as long as the conversation."));
        }
        let table = context.table(&self.table, &turn.cancel)?;
        let target = &table.columns[position(&table.columns, &self.target)?];
        let mut options = self.options(&table.columns)?;
        let mut notes = Vec::new();
        let mut fields = self.fields(context, &table, target, &mut options, turn)?;
        let rows = rows_to_read(context, &table, target, fields.len(), &mut notes, turn)?;
        // A query may save the same rows in any order, and the order decides which are held out.
        let rows = if table.source == "scratch" {
            rows + " ORDER BY ALL"
        } else {
            rows
        };
        frame::read(context.sandbox(), &rows, &mut fields, &turn.cancel)?;
        let (text, dates) = find_dates(&mut fields, target, &mut notes)?;

        let model = dabble_ml::train(&frame::table(fields)?, &target.name, &options, &turn.cancel)?;
        let prediction_type = match model.report().task {
            dabble_ml::Task::Regression => DataType::Double,
            _ if target.is_number() || target.data_type == DataType::Boolean => {
                target.data_type.clone()
            }
            _ if target.is_duration() => DataType::Double,
            _ => DataType::Varchar,
        };
        notes.extend(model.report().notes.iter().cloned());
        let about = About {
            version: shelf::VERSION,
            table: table.name.clone(),
            prediction_type,
            text,
            dates,
        };
        let trained = Trained { name, about, model };
        trained.keep_in_session(context)?;
        let saved = self.save.then(|| trained.save(context)).transpose()?;
        notes.extend(saved.as_ref().map(|(_, replaced)| {
            format!(
                "saved the model for later sessions{}",
                if *replaced {
                    ", in place of one of that name"
                } else {
                    ""
                }
            )
        }));
        Ok(output(
            context,
            &trained,
            &notes,
            saved.map(|(path, _)| path.display().to_string()),
        ))
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        let data = TrainingData::deserialize(data)?;
        let metrics = data
            .metrics
            .into_iter()
            .map(|(name, value)| (name, value.unwrap_or_default()));
        let features = data
            .features
            .into_iter()
            .map(|feature| (feature.name, feature.contribution));
        Ok(Artifacts {
            model: Some(ModelUse {
                name: data.model,
                was_trained: true,
                figures: metrics.chain(features).collect(),
            }),
            warnings: data.warnings,
            ..Artifacts::default()
        })
    }
}

impl TrainModel {
    /// With every column under the name that the table has for it.
    fn options(&self, columns: &[Column]) -> Result<Options> {
        let spelled = |name: &str| position(columns, name).map(|index| columns[index].name.clone());
        let all_spelled = |names: &[String]| {
            names
                .iter()
                .map(|name| spelled(name))
                .collect::<Result<Vec<_>>>()
        };
        let hold_out = match (given(&self.time_column), given(&self.group_column)) {
            (None, None) => HoldOut::Random,
            (Some(time), None) => HoldOut::Time(spelled(time)?),
            (None, Some(group)) => HoldOut::Group(spelled(group)?),
            (Some(_), Some(_)) => {
                return Err(
                    Error::new("rows are held out by time or by group, not both")
                        .hint("leave out time_column or group_column."),
                );
            }
        };
        let task = self.task.map(|task| match task {
            Task::Classification => dabble_ml::Task::Classification,
            Task::Regression => dabble_ml::Task::Regression,
        });
        let exclude = all_spelled(&self.exclude)?;
        let keep = all_spelled(&self.keep)?;
        Ok(Options {
            task,
            hold_out,
            exclude,
            keep,
            seed: self.seed.into(),
            max_rows: usize::MAX,
        })
    }

    /// The columns to read. An excluded one is among them, and stays in `options`, only if it has another use.
    fn fields(
        &self,
        context: &Context,
        table: &Table,
        target: &Column,
        options: &mut Options,
        turn: &Turn,
    ) -> Result<Vec<Field>> {
        let splits_by = |name: &String| matches!(&options.hold_out, HoldOut::Time(by) | HoldOut::Group(by) if by == name);
        let unread: Vec<_> = options
            .exclude
            .extract_if(.., |name| *name != target.name && !splits_by(name))
            .collect();
        options.keep.retain(|name| !unread.contains(name));
        let has_long_labels =
            self.task != Some(Task::Regression) && has_long_labels(context, table, target, turn)?;
        let read = table
            .columns
            .iter()
            .enumerate()
            .filter(|(_, column)| !unread.contains(&column.name));
        let fields = read.map(|(index, column)| {
            // As doubles, two long whole numbers may be equal.
            let is_group = matches!(&options.hold_out, HoldOut::Group(by) if *by == column.name);
            let as_text = if column == target {
                has_long_labels
            } else {
                is_group
            };
            if as_text {
                Field::text(&table.columns, index)
            } else {
                Field::of(&table.columns, index)
            }
        });
        Ok(fields.collect())
    }
}

fn has_long_labels(context: &Context, table: &Table, target: &Column, turn: &Turn) -> Result<bool> {
    if !target.is_integer() {
        return Ok(false);
    }
    let target = sql::ident(&target.name);
    let table = sql::ident(&table.name);
    let select = format!(
        "SELECT max(abs({target}::DOUBLE)) >= 2 ** 53 AND approx_count_distinct({target}) <= 100 FROM {table}"
    );
    Ok(context.sandbox().query(&select, None, &turn.cancel)?.rows[0][0] == true)
}

/// The query for the table or, above the limit, for a sample of the rows that have a target.
fn rows_to_read(
    context: &Context,
    table: &Table,
    target: &Column,
    columns: usize,
    notes: &mut Vec<String>,
    turn: &Turn,
) -> Result<String> {
    let from = format!("FROM {}", sql::ident(&table.name));
    let most = context.home().config.training_rows(columns);
    let counts = format!(
        "SELECT count(*), count({}) {from}",
        sql::ident(&target.name)
    );
    let counts = context.sandbox().query(&counts, None, &turn.cancel)?;
    let [all, usable] = [0, 1].map(|index| counts.rows[0][index].as_u64().unwrap_or_default());
    if all <= most {
        return Ok(from);
    } else if usable < all {
        notes.push(format!(
            "left out {} without a value of {:?}",
            count(all - usable, "row"),
            target.name
        ));
    }
    let from = format!("{from} WHERE {} IS NOT NULL", sql::ident(&target.name));
    if usable <= most {
        return Ok(from);
    }
    let sample = count(most, "row");
    let all = thousands(usable);
    notes.push(format!(
        "used a random sample of about {sample}, out of {all}; the limit is `training_rows` in config.toml"
    ));
    // USING SAMPLE gives other rows each time that it runs on several threads.
    Ok(format!(
        "{from} QUALIFY hash(row_number() OVER ()) % {usable} < {most}"
    ))
}

/// Returns the columns that stay text, and those that are dates.
fn find_dates(
    fields: &mut [Field],
    target: &Column,
    notes: &mut Vec<String>,
) -> Result<(Vec<String>, BTreeMap<String, String>)> {
    let mut text = Vec::new();
    let mut dates = BTreeMap::new();
    for field in fields.iter_mut().filter(|field| field.name != target.name) {
        let format = field.find_dates(notes)?;
        match field.values {
            Values::Text(_) => text.push(field.name.clone()),
            Values::Times(_) => {
                _ = dates.insert(
                    field.name.clone(),
                    format.unwrap_or_else(|| dates::ISO.to_owned()),
                )
            }
            _ => {}
        }
    }
    Ok((text, dates))
}

fn output(
    context: &Context,
    trained: &Trained,
    notes: &[String],
    path: Option<String>,
) -> Output<TrainingData> {
    let Trained { name, about, model } = trained;
    let report = trained.model.report();
    let warnings = trained.warnings();
    let by_name = |value: fn(&Metric) -> f64| -> Metrics {
        report
            .metrics
            .iter()
            .map(|metric| (metric.name.clone(), Some(value(metric))))
            .collect()
    };
    let (task, baseline) = match report.task {
        dabble_ml::Task::Classification => (
            format!("classes {}", some_of(&report.classes, 10)),
            "always the shares of the classes",
        ),
        dabble_ml::Task::Regression => ("regression".to_owned(), "always the mean"),
    };
    let training = count(report.training_rows as u64, "row");
    let held_out = count(report.held_out_rows as u64, "held-out row");
    let mut lines = vec![format!(
        "Trained {name} to predict {} ({task}) on {training} of {}.",
        report.target, about.table
    )];
    lines.extend(labelled("Warning", &warnings));
    lines.push(format!("On {held_out}, beside the baseline ({baseline}):"));
    lines.extend(report.metrics.iter().map(|metric| {
        format!(
            "  {} {} (baseline {})",
            metric.name,
            figure(metric.model),
            figure(metric.baseline)
        )
    }));
    let features: Vec<_> = model
        .importances()
        .iter()
        .map(|feature| &feature.name)
        .collect();
    lines.push(format!(
        "Features, most important first: {}",
        some_of(&features, 15)
    ));
    lines.extend(
        report
            .left_out
            .iter()
            .map(|left| format!("Left out {}: {}", left.column, left.reason)),
    );
    lines.extend(labelled("Note", notes));
    let data = TrainingData {
        model: name.clone(),
        table: about.table.clone(),
        target: report.target.clone(),
        task: report.task,
        classes: report.classes.clone(),
        metrics: by_name(|metric| metric.model),
        baseline: by_name(|metric| metric.baseline),
        training_rows: report.training_rows,
        held_out_rows: report.held_out_rows,
        features: model.importances().to_vec(),
        left_out: report.left_out.clone(),
        warnings,
        notes: notes.to_vec(),
        path,
    };
    Output::new(
        view::lines(
            lines,
            context.max_tool_output_bytes(),
            "train on fewer columns to see them all",
        ),
        data,
    )
}
