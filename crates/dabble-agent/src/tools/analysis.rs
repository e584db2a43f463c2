//! What `stat_test`, `forecast`, `explain_change` and `match_rows` share: each reads rows, saves a table, and says in a
//! sentence what it found.

use dabble_core::text::{count, visible};
use dabble_core::{Error, Result};
use dabble_ml::{Finding, Table};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::input::Input;
use super::query_output::QueryData;
use super::{Artifacts, Output, Query};
use crate::modelling::frame::{self, Field};
use crate::view::{self, labelled};
use crate::{Context, Turn};

/// What an analysis came to, once its table is saved.
pub(super) struct Analysis<Found> {
    pub table: String,
    pub tool: &'static str,
    pub input: Input,
    pub finding: Finding,
    /// Lines for a model, after the sentence.
    pub details: Vec<String>,
    /// How many of the table's rows a model sees.
    pub shown_rows: usize,
    pub found: Found,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AnalysisData<Found> {
    pub sentence: String,
    assumptions: Vec<String>,
    #[serde(flatten)]
    pub found: Found,
    #[serde(flatten)]
    table: QueryData,
}

/// The fields as a table, if no column was given twice.
pub(super) fn table(fields: Vec<Field>) -> Result<Table> {
    let repeated = fields.iter().enumerate().find(|(at, field)| {
        fields[..*at]
            .iter()
            .any(|earlier| earlier.name == field.name)
    });
    if let Some((_, field)) = repeated {
        return Err(Error::new(format!("{} is named twice", field.name))
            .hint("give each argument a column of its own."));
    }
    frame::table(fields)
}

/// The name to save under: the one given, or else the tool's own.
pub(super) fn table_name(context: &Context, given: Option<&str>, tool: &str) -> Result<String> {
    let name = given.map_or_else(|| context.free_name(tool), str::to_lowercase);
    context.sandbox().check_scratch_name(&name)?;
    Ok(name)
}

/// A number as a cell to save. As text, infinity can be saved too.
pub(super) fn cell(number: f64) -> Value {
    format!("{number:e}").into()
}

/// Rounds where a number of this size has so many digits, but keeps two decimals.
pub(super) fn round_like(number: f64, size: f64, digits: i32) -> f64 {
    let decimals = (digits - 1)
        .saturating_sub(size.log10().floor() as i32)
        .clamp(2, 30) as usize;
    // Adding zero turns -0 into 0.
    format!("{number:.decimals$}").parse().unwrap_or(number) + 0.0
}

impl<Found> Analysis<Found> {
    pub fn into_output(
        self,
        context: &Context,
        turn: &Turn,
    ) -> Result<Output<AnalysisData<Found>>> {
        let Finding {
            sentence,
            assumptions,
            warnings,
        } = self.finding;
        // The data's own words are in these, and must not pass for lines of ours.
        let plain =
            |lines: Vec<String>| Vec::from_iter(lines.iter().map(|line| visible(line, &[])));
        let sentence = visible(&sentence, &[]);
        let assumptions = plain(assumptions);

        let mut query = Query::of_table(context, &self.table, turn)?;
        // Whoever is shown the SQL behind the answer should see what was analysed.
        let origin = format!("{}, from the rows of:", self.tool);
        let comment = std::iter::once(&*origin).chain(self.input.sql.split(['\n', '\r']));
        query.sql.insert_str(
            0,
            &String::from_iter(comment.map(|line| format!("-- {line}\n"))),
        );
        query.warnings = [self.input.warnings, plain(warnings)].concat();

        let mut lines = vec![sentence.clone()];
        lines.extend(plain(self.details));
        let mut excerpt = view::rows(
            &query.rows,
            self.shown_rows,
            context.max_tool_output_bytes() / 2,
        );
        if self.shown_rows > 0 {
            lines.push(excerpt.text.clone());
        } else {
            excerpt.cuts.clear();
        }
        lines.push(format!(
            "Saved {} as the scratch table {} ({}).",
            count(query.rows.total, "row"),
            self.table,
            query.rows.names().join(", ")
        ));
        lines.extend(labelled("Warning", &query.warnings).chain(labelled("Assumed", &assumptions)));

        let warnings = query.warnings.clone();
        let mut output = query
            .into_output(context, view::ROWS)
            .showing("warnings", [&warnings[..], &excerpt.cuts].concat())
            .showing_rows(excerpt);
        output.text = lines.join("\n");
        output.data.warnings = warnings;
        output.data.saved_as = Some(self.table);
        Ok(output.map(|table| AnalysisData {
            sentence,
            assumptions,
            found: self.found,
            table,
        }))
    }
}

pub(super) fn artifacts(data: &Value) -> Result<Artifacts> {
    let AnalysisData {
        sentence,
        assumptions,
        table,
        ..
    } = AnalysisData::<()>::deserialize(data)?;
    let finding = Finding {
        sentence,
        assumptions,
        warnings: table.warnings.clone(),
    };
    Ok(Artifacts {
        finding: Some(finding),
        ..table.into_computed_artifacts()
    })
}
