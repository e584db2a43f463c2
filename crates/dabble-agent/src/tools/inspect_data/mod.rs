mod data;

use dabble_core::text::count;
use dabble_core::{Result, Table, sql};
use dabble_sandbox::Rows;
pub(super) use data::InspectionData;
use data::{DatasetData, Details, FamilyData, TableData};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::given;
use super::{Output, Tool};
use crate::remote::Sampled;
use crate::{Context, Turn, briefing, overview, remote, view};

/// Shows a table in full: each column's values and formats, and sample rows.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct InspectData {
    /// Leave it out to list all tables.
    table: Option<String>,
    /// Of a wide table, shows the columns whose names have these words.
    columns: Option<String>,
}

impl Tool for InspectData {
    type Data = InspectionData;

    const NAME: &'static str = "inspect_data";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<InspectionData>> {
        match given(&self.table) {
            Some(name) => match context.dataset().remote_table(name) {
                Some(table) => one_remote(context, table, turn),
                None => one(
                    context,
                    &context.table(name, &turn.cancel)?,
                    given(&self.columns),
                    turn,
                ),
            },
            None => all(context, turn),
        }
    }
}

fn all(context: &Context, turn: &Turn) -> Result<Output<InspectionData>> {
    let dataset = context.dataset();
    let tables = context.tables(&turn.cancel)?;
    let remote = dataset
        .remote_tables()
        .iter()
        .map(|table| TableData::remote(dataset, table));
    let tables: Vec<_> = tables.iter().map(TableData::local).chain(remote).collect();
    let heading = format!(
        "Dataset {} ({}), {}",
        dataset.name(),
        dataset.kind(),
        count(tables.len() as u64, "table")
    );
    let bytes = context.max_tool_output_bytes();
    // Our own planners have this in their first message.
    let briefing = if context.policy.has_external_planner {
        introduction(context, bytes * 2 / 3, turn)?
    } else {
        String::new()
    };
    let text = format!(
        "{heading}\n{briefing}{}",
        overview::schema(context, "", bytes - briefing.len(), turn)?
    );
    let catalog = context.catalog(&turn.cancel);
    let data = InspectionData {
        dataset: Some(DatasetData {
            name: dataset.name().to_owned(),
            kind: dataset.kind(),
            description: dataset.description().to_owned(),
        }),
        tables,
        families: Some(catalog.families().iter().map(FamilyData::from).collect()),
        notes: Some([dataset.notes(), context.unread_documents()].concat()),
        sample: None,
    };
    // Only the text has the user's notes, and what the columns hold.
    Ok(Output::new(text.clone(), data).showing("summary", text))
}

/// What people wrote, the named connections and the description, in at most `bytes`.
fn introduction(context: &Context, bytes: usize, turn: &Turn) -> Result<String> {
    const CUT: &str =
        "…\nCut: the rest of the description, which `dabble inspect --json` prints.\n";
    let mut lines = briefing::for_outside(context, bytes, &turn.cancel)?;
    let connections: Vec<_> = context.home().sources.connections().names().collect();
    if !connections.is_empty() {
        lines.push(format!(
            "Connections that connect_datalake knows: {}",
            connections.join(", ")
        ));
    }
    lines.extend(context.dataset().description().lines().map(str::to_owned));
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    if text.len() <= bytes {
        return Ok(text);
    }
    Ok(format!(
        "{}{CUT}",
        &text[..text.floor_char_boundary(bytes - CUT.len())]
    ))
}

fn one_remote(context: &Context, table: &Table, turn: &Turn) -> Result<Output<InspectionData>> {
    let dataset = context.dataset();
    let sampled = Sampled::of(context, &[table], &turn.cancel)?;
    let mut data = TableData::remote(dataset, table);
    let lines = match sampled.samples.first() {
        Some(sample) => {
            let catalog = sampled.catalog(&turn.cancel);
            let profile = catalog.profile(sample)?;
            let is_partial = sampled.is_partial(&table.name);
            data = data.profiled(
                &profile.columns,
                Details {
                    sampled: is_partial,
                    family: None,
                },
            );
            let mut lines = remote::introduction(dataset, table);
            lines.push(if is_partial {
                format!(
                    "What follows is of its first {} only, which may be unlike the rest:",
                    count(sample.rows, "row")
                )
            } else {
                "What follows is of all its rows:".to_owned()
            });
            lines.extend(
                catalog
                    .describe(sample, &profile, true)
                    .lines()
                    .map(str::to_owned),
            );
            lines
        }
        None => remote::details(dataset, table),
    };
    let text = view::lines(
        lines,
        context.max_tool_output_bytes(),
        "run_sql with `on` shows the other columns",
    );
    let data = InspectionData {
        tables: vec![data],
        ..InspectionData::default()
    };
    Ok(Output::new(text, data))
}

fn one(
    context: &Context,
    table: &Table,
    words: Option<&str>,
    turn: &Turn,
) -> Result<Output<InspectionData>> {
    let name = sql::name(&table.name);
    let catalog = context.catalog(&turn.cancel);
    let profile = catalog.profile(table)?;
    let bytes = context.max_tool_output_bytes();
    let chosen = words
        .map(|words| catalog.columns_named(table, words))
        .transpose()?;
    let about = match &chosen {
        Some(chosen) => catalog.describe_columns(table, chosen)?,
        None => Some(catalog.describe(table, &profile, true))
            .filter(|about| about.len() <= bytes * 2 / 3)
            .unwrap_or_else(|| catalog.describe(table, &profile, false)),
    };
    let short = catalog.short_names()?.shorten(&name);
    let mut lines =
        Vec::from_iter((short != name).then(|| format!("Tools also know it as {short}.")));
    lines.extend(
        chosen
            .is_none()
            .then(|| catalog.describe_grain(table))
            .filter(|line| !line.is_empty())
            .map(|line| line.trim().to_owned()),
    );
    let member_of = catalog
        .family_of(&table.name)
        .map(|family| &family.table.name);
    lines.extend(member_of.map(|family| {
        format!("It is a member of the family {family}, which can be queried as one table.")
    }));
    let notes: Vec<_> = context
        .dataset()
        .notes()
        .iter()
        .filter(|note| note.about == table.name)
        .collect();
    lines.extend(notes.iter().map(|note| format!("Note: {}", note.text)));

    let sample = context.sandbox().query(
        &format!("FROM {name} LIMIT {}", view::SAMPLE_ROWS),
        None,
        &turn.cancel,
    )?;
    // The notes have their own room, or a wide table would push them out.
    let remarks = view::lines(lines, bytes / 3, "`dabble inspect` lists every note");
    let about = view::lines(
        about.lines().map(str::to_owned).collect(),
        bytes * 2 / 3 - remarks.len().min(bytes / 3),
        "`columns` finds the others by name",
    );
    let mut excerpt = view::sample(&sample, bytes / 3);
    let shown_sample = match &chosen {
        Some(chosen) => view::sample(&only_columns(&sample, chosen), bytes / 3).text,
        None => std::mem::take(&mut excerpt.text),
    };
    let parts = [about, remarks, shown_sample];
    let text = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n");
    let details = Details {
        sampled: profile.rows_read < table.rows,
        family: member_of.cloned(),
    };
    let data = InspectionData {
        dataset: None,
        tables: vec![TableData::local(table).profiled(&profile.columns, details)],
        families: Some(Vec::from_iter(
            catalog.family(&table.name).map(FamilyData::from),
        )),
        notes: Some(notes.into_iter().cloned().collect()),
        sample: Some(sample.rows),
    };
    Ok(Output::new(text, data).showing("sample", excerpt.rows))
}

fn only_columns(rows: &Rows, places: &[usize]) -> Rows {
    let cells = |row: &Vec<_>| places.iter().map(|&at| Value::clone(&row[at])).collect();
    Rows {
        columns: places.iter().map(|&at| rows.columns[at].clone()).collect(),
        rows: rows.rows.iter().map(cells).collect(),
        total: rows.total,
    }
}
