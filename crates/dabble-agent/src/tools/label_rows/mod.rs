mod batch;
mod cache;
mod field;

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use batch::{Item, Labeller};
use cache::Cache;
use dabble_core::text::{count, thousands};
use dabble_core::{Column, Error, Result, stop_if_cancelled};
use field::{Field, Fields};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Artifacts, Output, Query, Tool};
use crate::{Context, Turn, view};

/// Requests in flight at once.
const CONCURRENCY: usize = 4;

/// Has the language model read each row of a query and fill new typed columns: to classify prose, or to extract facts
/// that SQL cannot. Saves the query's columns and the new ones as a scratch table. Slow and limited in rows: filter
/// first, and select only a key and the text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LabelRows {
    /// A SELECT of the rows to read.
    sql: String,
    /// What to decide or extract for each row.
    instruction: String,
    /// The new columns.
    #[schemars(with = "Vec<Field>")]
    columns: Fields,
    /// The name of the scratch table.
    save_as: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LabelData {
    labelled: usize,
    failed: usize,
    cached: usize,
    saved_as: String,
    warnings: Vec<String>,
}

impl Tool for LabelRows {
    type Data = LabelData;

    const NAME: &'static str = "label_rows";
    const NEEDS_MODEL: bool = true;

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<LabelData>> {
        let model = super::model(Self::NAME, context, turn)?;
        let sandbox = context.sandbox();
        let name = self.save_as.to_lowercase();
        sandbox.check_scratch_name(&name)?;
        let most = context.home().config.label_rows();
        let input = sandbox.query(&self.sql, Some(most), &turn.cancel)?;
        if input.is_cut() {
            let rows = count(input.total, "row");
            let most = thousands(most);
            return Err(Error::new(format!("the query gives {rows}, and the budget for labelling is {most}")).hint(
                "filter first, or select DISTINCT text. The budget is `label_rows` under [limits] in config.toml.",
            ));
        }
        let fields = self.columns.checked(&input.columns)?;
        let labeller = Labeller::new(
            model,
            &self.instruction,
            &fields,
            view::bytes_for(model) * 2,
        );
        let items: Vec<_> = input
            .rows
            .iter()
            .map(|row| labeller.item(&input.names(), row))
            .collect();
        let (labels, cached, failure) = label(
            &labeller,
            &items,
            &Cache::open(context.home(), &labeller.task())?,
            turn,
        )?;

        let failed = items
            .iter()
            .filter(|item| !labels.contains_key(&item.key))
            .count();
        if let Some(failure) = failure
            .clone()
            .filter(|_| failed > 0 && failed == items.len())
        {
            return Err(failure);
        }
        let columns: Vec<Column> = input
            .columns
            .iter()
            .cloned()
            .chain(fields.iter().map(Field::column))
            .collect();
        let rows = input.rows.iter().zip(&items).map(|(row, item)| {
            Ok([
                row.clone(),
                labels
                    .get(&item.key)
                    .cloned()
                    .unwrap_or_else(|| vec![Value::Null; fields.len()]),
            ]
            .concat())
        });
        sandbox.save_rows(&name, None, &columns, rows, &turn.cancel)?;

        let mut query = Query::of_table(context, &name, turn)?;
        let why = failure.map_or(
            "the replies skipped them, or did not fit the columns".into(),
            |failure| failure.message,
        );
        let shortened = items.iter().filter(|item| item.is_shortened).count() as u64;
        query.warnings = Vec::from_iter(
            [
                (failed > 0).then(|| {
                    format!(
                        "{} could not be labelled ({why}); their new columns are NULL",
                        count(failed as u64, "row")
                    )
                }),
                (shortened > 0).then(|| {
                    format!(
                        "the model saw only the start of {}",
                        count(shortened, "long row")
                    )
                }),
            ]
            .into_iter()
            .flatten(),
        );
        query.save_as = Some(name.clone());
        let labelled = items.len() - failed;
        let mut text = format!(
            "Saved {name}: {labelled} model-labelled ({cached} from the cache), {failed} failed."
        );
        text.extend(
            query
                .warnings
                .iter()
                .map(|warning| format!("\nWarning: {warning}")),
        );
        text += &format!(
            "\n{}",
            view::sample(&query.rows, context.max_tool_output_bytes() / 3).text
        );
        let data = LabelData {
            labelled,
            failed,
            cached,
            saved_as: name,
            warnings: query.warnings.clone(),
        };
        Ok(Output {
            query: Some(query),
            ..Output::new(text, data)
        })
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        let data = LabelData::deserialize(data)?;
        Ok(Artifacts {
            scratch_table: Some(data.saved_as),
            warnings: data.warnings,
            ..Artifacts::default()
        })
    }
}

type Labels = HashMap<String, Vec<Value>>;

/// The labels by key, how many rows the cache had, and the failure that stopped the work, if one did.
fn label(
    labeller: &Labeller<'_>,
    items: &[Item],
    cache: &Cache,
    turn: &Turn,
) -> Result<(Labels, usize, Option<Error>)> {
    let labels = Mutex::new(cache.read());
    let known = |item: &Item| {
        labels
            .lock()
            .is_ok_and(|labels| labels.contains_key(&item.key))
    };
    let cached = items.iter().filter(|item| known(item)).count();
    let mut failure = None;
    // Rows that a reply skipped or got wrong are asked for once more, in smaller batches.
    for batch_rows in [20, 5] {
        let wanted: BTreeMap<_, _> = items
            .iter()
            .filter(|item| !known(item))
            .map(|item| (&item.key, item))
            .collect();
        let batches = Mutex::new(labeller.batches(wanted.into_values(), batch_rows));
        let work = || -> Result<()> {
            while let Some(batch) = batches.lock().ok().and_then(|mut batches| batches.pop()) {
                let found = labeller
                    .label(&batch, turn)
                    .inspect_err(|_| _ = batches.lock().map(|mut rest| rest.clear()))?;
                cache.append(&found)?;
                _ = labels.lock().map(|mut labels| labels.extend(found));
            }
            Ok(())
        };
        failure = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..CONCURRENCY).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .filter_map(|worker| worker.join().ok()?.err())
                .last()
        });
        if failure.is_some() {
            break;
        }
    }
    let failure = failure.or_else(|| labeller.early_ending());
    stop_if_cancelled(&turn.cancel)?;
    Ok((labels.into_inner().unwrap_or_default(), cached, failure))
}
