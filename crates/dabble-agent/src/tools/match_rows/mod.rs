mod source;

use dabble_core::sql::ident;
use dabble_core::text::{count, thousands};
use dabble_core::{Column, DataType, Error, Result};
use dabble_match::{MAX_COLUMNS, Matches, Records, is_worth_comparing};
use dabble_ml::Finding;
use dabble_sandbox::as_text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use source::Source;

use super::analysis::{self, Analysis, AnalysisData};
use super::arguments::{given, position};
use super::input::Input;
use super::{Artifacts, Output, Tool};
use crate::{Context, Turn};

const PAIRS_SHOWN: usize = 5;
/// With more doubtful pairs than this for each duplicate, the count is rough.
const MANY_DOUBTS: f64 = 0.2;

/// Finds the rows that are of one real thing, despite typos and other formats. Saves each row's key and its `cluster`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MatchRows {
    /// A table or scratch table.
    table: String,
    /// A column that is different in every row.
    key: String,
    /// The columns that describe the thing. Left out, all that seem to.
    #[serde(default)]
    columns: Vec<String>,
    /// The name of the scratch table.
    save_as: Option<String>,
}

/// A row here is its key, and then its cells in the compared columns.
#[derive(Serialize, Deserialize)]
pub(crate) struct MatchData {
    /// How many different things there are. A row with no duplicate is a cluster too.
    clusters: usize,
    /// The rows beyond the first of each cluster.
    duplicates: usize,
    compared: Vec<String>,
    samples: Vec<Sample>,
    doubtful: Vec<Doubtful>,
    doubtful_count: usize,
}

#[derive(Serialize, Deserialize)]
struct Sample {
    cluster: u32,
    size: usize,
    rows: Vec<Vec<Value>>,
}

#[derive(Serialize, Deserialize)]
struct Doubtful {
    /// That they are one thing.
    chance: f64,
    is_joined: bool,
    rows: Vec<Vec<Value>>,
}

impl Tool for MatchRows {
    type Data = AnalysisData<MatchData>;

    const NAME: &'static str = "match_rows";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Self::Data>> {
        let saved = analysis::table_name(context, given(&self.save_as), Self::NAME)?;
        let mut finding = Finding::default();
        let source = self.source(context, &mut finding, turn)?;
        source.check_key()?;
        let input = Input::of(context, &source.in_order(), turn)?;
        let records = source.read(&input.first)?;
        let matches = records.find_matches(&turn.cancel)?;
        let found = source.with_examples(&matches)?;
        describe(&found, &records, &matches, &mut finding);

        let key = ident(&source.key.name);
        let keys = format!(
            "SELECT {key} FROM {} ORDER BY {key}",
            ident(&source.table.name)
        );
        let clusters = matches
            .clusters
            .iter()
            .map(|cluster| Ok(vec![Value::from(*cluster)]));
        let added = [Column::new("cluster", DataType::BigInt)];
        context
            .sandbox()
            .save_rows(&saved, Some(&keys), &added, clusters, &turn.cancel)?;
        Analysis {
            table: saved,
            tool: Self::NAME,
            input,
            finding,
            details: details(&found, &source.key.name),
            shown_rows: 0,
            found,
        }
        .into_output(context, turn)
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        analysis::artifacts(data)
    }
}

impl MatchRows {
    fn source<'a>(
        &self,
        context: &'a Context,
        finding: &mut Finding,
        turn: &'a Turn,
    ) -> Result<Source<'a>> {
        let table = context.table(&self.table, &turn.cancel)?;
        let column = |name: &String| Ok(table.columns[position(&table.columns, name)?].clone());
        let key = column(&self.key)?;
        let mut compared: Vec<Column> = self.columns.iter().map(column).collect::<Result<_>>()?;
        if compared.len() > MAX_COLUMNS {
            return Err(
                Error::new(format!("it compares up to {MAX_COLUMNS} columns"))
                    .hint("name those that tell things apart best."),
            );
        } else if compared.is_empty() {
            compared.extend(
                table
                    .columns
                    .iter()
                    .filter(|column| **column != key && is_worth_comparing(column))
                    .cloned(),
            );
            if compared.len() > MAX_COLUMNS {
                finding.warn(format!(
                    "only the first {MAX_COLUMNS} columns are compared; `columns` names others"
                ));
                compared.truncate(MAX_COLUMNS);
            }
        }
        if compared.is_empty() {
            return Err(
                Error::new(format!("{} has nothing to compare but its key", table.name))
                    .hint("name the columns as `columns`, the key too if it is a name."),
            );
        }
        Ok(Source {
            context,
            turn,
            table,
            key,
            compared,
        })
    }
}

fn describe(found: &MatchData, records: &Records, matches: &Matches, finding: &mut Finding) {
    let rows = count(matches.clusters.len() as u64, "row");
    finding.sentence = if found.duplicates == 0 {
        format!("No two of the {rows} seem to be of one thing.")
    } else {
        let verb = if found.duplicates == 1 {
            "is a duplicate"
        } else {
            "are duplicates"
        };
        format!(
            "The {rows} seem to be of {}, so {} {verb}.",
            count(found.clusters as u64, "thing"),
            thousands(found.duplicates as u64)
        )
    };
    if found.duplicates > 0 && !matches.unsteady.is_empty() {
        finding.sentence += &format!(
            " That holds only if their differing in {} does not matter.",
            matches.unsteady.join(" and ")
        );
    }
    if found.doubtful_count > 0 {
        finding.sentence += &format!(
            " There is doubt about {}.",
            count(found.doubtful_count as u64, "pair")
        );
    }
    finding.assume(format!("a thing is known by {}", found.compared.join(", ")));
    match &records.name_columns()[..] {
        [] => finding.warn(
            "no column holds a name, so rows that share a few rare values may be taken for one",
        ),
        names => finding.assume(format!(
            "another word or number in {} means another thing, unless codes such as an email agree",
            names.join(" or ")
        )),
    }
    if !matches.unsteady.is_empty() {
        finding.warn(format!(
            "the rows that were joined mostly differ in {}, which therefore counted for little; if \
             that tells things apart, they are no duplicates",
            matches.unsteady.join(" and ")
        ));
    }
    if found.doubtful_count > PAIRS_SHOWN
        && found.doubtful_count as f64 > MANY_DOUBTS * found.duplicates as f64
    {
        finding
            .warn("many pairs are doubtful, so the count is rough; more columns would settle them");
    }
}

fn details(found: &MatchData, key: &str) -> Vec<String> {
    let line = |row: &Vec<Value>| {
        format!(
            "  {}",
            Vec::from_iter(row.iter().map(|cell| as_text(cell).unwrap_or_default())).join(" | ")
        )
    };
    let mut lines = Vec::new();
    for sample in &found.samples {
        lines.push(format!(
            "Cluster {}, of {}:",
            sample.cluster,
            count(sample.size as u64, "row")
        ));
        lines.extend(sample.rows.iter().map(line));
    }
    for pair in &found.doubtful {
        lines.push(format!(
            "Doubtful, and {} (chance {:.2}):",
            if pair.is_joined {
                "joined"
            } else {
                "left apart"
            },
            pair.chance
        ));
        lines.extend(pair.rows.iter().map(line));
    }
    if !lines.is_empty() {
        lines.insert(
            0,
            format!("Examples, as {key} | {}", found.compared.join(" | ")),
        );
    }
    lines
}
