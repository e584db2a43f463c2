use dabble_catalog::Ranked;
use dabble_core::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Output, Tool};
use crate::{Context, Turn, remote, view};

const DEFAULT_LIMIT: usize = 10;

/// Ranks all tables for a question, by their names, columns, descriptions, values and joins.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FindRelevantTables {
    /// A question, or some words.
    question: String,
    /// How many tables to list; 10 if left out.
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RankingData {
    tables: Vec<Ranked>,
    search_ms: f64,
}

impl Tool for FindRelevantTables {
    type Data = RankingData;

    const NAME: &'static str = "find_relevant_tables";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<RankingData>> {
        let catalog = context.catalog(&turn.cancel);
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        let mut ranking = catalog.relevant_tables(&self.question, limit)?;
        // The two rankings have no common scale, so they take turns.
        for (at, ranked) in catalog
            .relevant_remote_tables(&self.question, limit)
            .into_iter()
            .enumerate()
        {
            ranking
                .tables
                .insert((2 * at + 1).min(ranking.tables.len()), ranked);
        }
        ranking.tables.truncate(limit);
        let brief = |name| match context.dataset().remote_table(name) {
            Some(table) => Ok(remote::line(context.dataset(), table)),
            None => catalog
                .table(name)
                .map(|table| catalog.brief_for_question(&table, &self.question)),
        };
        let names = catalog.short_names()?;
        let lines = ranking.tables.iter().map(|ranked| {
            Ok(names.shorten(&format!("{} -- {}", brief(&ranked.name)?, ranked.why)))
        });
        let text = match lines.collect::<Result<Vec<_>>>()? {
            lines if lines.is_empty() => {
                "No table matches. Try other words, search_values or inspect_data.".to_owned()
            }
            lines => view::lines(
                lines,
                context.max_tool_output_bytes(),
                "inspect_data shows one table in full",
            ),
        };
        Ok(Output::new(
            text,
            RankingData {
                tables: ranking.tables,
                search_ms: ranking.time.as_secs_f64() * 1e3,
            },
        ))
    }
}
