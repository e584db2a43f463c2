mod batch;
mod cache;
mod counts;
mod field;
mod work;

use std::collections::HashMap;

use batch::{Item, Labeller};
use cache::Cache;
use counts::Counts;
use dabble_core::text::{count, thousands};
use dabble_core::{Column, Error, ErrorKind, Result};
use field::{Field, Fields};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Artifacts, Output, Query, Tool};
use crate::{Context, Turn, view};

/// Has a language model read each row and fill new columns: to classify prose, or extract facts that SQL cannot. Slow:
/// filter first, and select only a key and the text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LabelRows {
    /// A SELECT of the rows.
    sql: String,
    /// What to decide or extract.
    instruction: String,
    /// The new columns.
    #[schemars(with = "Vec<Field>")]
    columns: Fields,
    /// The scratch table for the rows and their new columns.
    save_as: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LabelData {
    labelled: usize,
    failed: usize,
    cached: usize,
    saved_as: String,
    warnings: Vec<String>,
    #[serde(default)]
    counts: Vec<Counts>,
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
        let sql = context.catalog(&turn.cancel).with_stored_names(&self.sql)?;
        let input = sandbox.query(&sql, Some(most), &turn.cancel)?;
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
        let work::Done {
            labels,
            cached,
            failure,
        } = work::label(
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
        query.warnings = warnings(&items, failed, failure);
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
        let given = || items.iter().filter_map(|item| labels.get(&item.key));
        let countable = fields
            .iter()
            .enumerate()
            .filter(|(_, field)| field.is_countable());
        let counts: Vec<_> = countable
            .map(|(at, field)| Counts::of(&field.name, given().filter_map(|row| row.get(at))))
            .collect();
        text.extend(counts.iter().map(|counts| format!("\n{}", counts.line())));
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
            counts,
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

fn warnings(items: &[Item], failed: usize, failure: Option<Error>) -> Vec<String> {
    let mut warnings = Vec::new();
    if failed > 0 {
        let rows = count(failed as u64, "row");
        let why = failure.as_ref().map_or(
            "the replies skipped them, or did not fit the columns",
            |failure| &failure.message,
        );
        let mut warning =
            format!("{rows} could not be labelled ({why}); their new columns are NULL");
        if failure.is_some_and(|failure| failure.kind == ErrorKind::Budget) {
            warning +=
                ". The labels so far are cached, so the same call in a new run goes on from here";
        }
        warnings.push(warning);
    }
    let shortened = items.iter().filter(|item| item.is_shortened).count() as u64;
    if shortened > 0 {
        warnings.push(format!(
            "the model saw only the start of {}",
            count(shortened, "long row")
        ));
    }
    warnings
}
