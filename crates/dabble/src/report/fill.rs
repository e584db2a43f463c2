//! Runs a report file's queries, analyses and charts.

use std::collections::{BTreeMap, BTreeSet};

use dabble_agent::tools::{Finding, Query};
use dabble_agent::{Conversation, Home};
use dabble_core::text::unknown;
use dabble_core::words::heading;
use dabble_core::{CancellationToken, Column, Error, ErrorKind, Result};
use dabble_project::report::{Part, PartKind, Template, placeholder, placeholders};
use dabble_store::DatasetHandle;
use serde_json::{Value, json};

use super::{Content, Filled, Params};
use crate::output::cells;

struct Filler<'a> {
    conversation: &'a mut Conversation,
    cancel: &'a CancellationToken,
    params: Params,
    used_params: BTreeSet<String>,
    results: BTreeMap<String, Query>,
    /// Those of the analyses, by their names.
    sentences: BTreeMap<String, String>,
    /// Those that belong to no table or chart that is shown.
    warnings: Vec<String>,
}

/// `given` overrules the template's defaults.
pub fn fill(
    template: &Template,
    given: &Params,
    conversation: &mut Conversation,
    cancel: &CancellationToken,
) -> Result<Filled> {
    let params = template.params.iter().chain(given);
    let mut filler = Filler {
        conversation,
        cancel,
        params: params
            .map(|(name, value)| (name.to_lowercase(), value.clone()))
            .collect(),
        used_params: BTreeSet::new(),
        results: BTreeMap::new(),
        sentences: BTreeMap::new(),
        warnings: Vec::new(),
    };
    // A summary at the top may quote a query from further down.
    let mut contents: Vec<_> = template.parts.iter().map(|_| Content::Nothing).collect();
    let mut order: Vec<_> = template.parts.iter().enumerate().collect();
    order.sort_by_key(|(_, part)| part.kind.table().is_none());
    for (at, part) in order {
        contents[at] = filler.content(part).map_err(|error| {
            part.line
                .blame(error.recast(ErrorKind::Usage, ErrorKind::Failed))
        })?;
    }
    let is_known = |name: &str| {
        filler.used_params.contains(&name.to_lowercase()) || template.params.contains_key(name)
    };
    if let Some(name) = given.keys().find(|name| !is_known(name)) {
        let known = filler.used_params.iter().map(String::as_str);
        return Err(unknown("parameter", name, known).recast(ErrorKind::Failed, ErrorKind::Usage));
    }
    let context = filler.conversation.context();
    let mut filled = Filled {
        source: template.text.clone(),
        parts: template
            .parts
            .iter()
            .map(|part| part.span.clone())
            .zip(contents)
            .collect(),
        about: about(context.home(), context.dataset(), given),
        warnings: filler.warnings,
    };
    filled.lift_load_warnings(context.dataset());
    Ok(filled)
}

impl Filler<'_> {
    fn content(&mut self, part: &Part) -> Result<Content> {
        match &part.kind {
            PartKind::Hidden => Ok(Content::Nothing),
            PartKind::Query {
                name,
                sql,
                is_hidden,
            } => {
                let query = self
                    .run(name, sql)
                    .map_err(|error| error.at(format_args!("the query {name}")))?;
                Ok(self.keep(name, query, None, *is_hidden))
            }
            PartKind::Analysis {
                tool,
                name,
                arguments,
                is_hidden,
            } => {
                let (query, finding) = self
                    .analyse(tool, name, arguments.clone())
                    .map_err(|error| error.at(format_args!("{tool} {name}")))?;
                Ok(self.keep(name, query, finding, *is_hidden))
            }
            PartKind::Chart(arguments) => self
                .draw(arguments.clone())
                .map_err(|error| error.at("the chart")),
            value => self.value(value).map(Content::Text),
        }
    }

    fn keep(
        &mut self,
        name: &str,
        query: Query,
        finding: Option<Finding>,
        is_hidden: bool,
    ) -> Content {
        for warning in query.warnings.iter().filter(|_| is_hidden) {
            self.warn(warning.clone());
        }
        self.results.insert(name.to_owned(), query.clone());
        self.sentences.extend(
            finding
                .iter()
                .map(|finding| (name.to_owned(), finding.sentence.clone())),
        );
        Content::Table {
            name: name.to_owned(),
            query,
            finding,
            is_hidden,
        }
    }

    fn check_name(&self, name: &str) -> Result<()> {
        let checked = self
            .conversation
            .context()
            .sandbox()
            .check_scratch_name(name);
        checked.map_err(|_| {
            Error::new("the data has a table of that name").hint("give the query another.")
        })
    }

    fn analyse(
        &mut self,
        tool: &str,
        name: &str,
        mut arguments: Value,
    ) -> Result<(Query, Option<Finding>)> {
        self.check_name(name)?;
        if let Some(sql) = arguments["sql"].as_str() {
            arguments["sql"] = self.bind(sql)?.into();
        }
        self.fill_arguments(&mut arguments)?;
        arguments["save_as"] = name.into();
        let output = self.conversation.call(tool, arguments, self.cancel)?;
        let query = output
            .query
            .ok_or_else(|| Error::new(format!("{tool} returned no rows")))?;
        Ok((query, output.artifacts.finding))
    }

    fn run(&mut self, name: &str, written: &str) -> Result<Query> {
        let sql = self.bind(written)?;
        self.check_name(name)?;
        let output = self
            .conversation
            .call("run_sql", json!({"sql": sql, "save_as": name}), self.cancel)
            .map_err(|error| with_param_hint(error, written))?;
        let mut query = output
            .query
            .ok_or_else(|| Error::new("run_sql returned no rows"))?;
        let is_no_number =
            |(cell, column): (&Value, &Column)| column.is_number() && cell.is_string();
        if query
            .rows
            .rows
            .iter()
            .any(|row| row.iter().zip(&query.rows.columns).any(is_no_number))
        {
            query.warnings.push(format!(
                "{name} has a figure that is infinite or no number, as after a division by zero"
            ));
        }
        Ok(query)
    }

    fn draw(&mut self, mut arguments: Value) -> Result<Content> {
        let sql = self.bind(arguments["sql"].as_str().ok_or_else(|| {
            Error::new("it has no \"sql\"").hint("add \"sql\": \"FROM NAME\".")
        })?)?;
        arguments["sql"] = sql.clone().into();
        self.fill_arguments(&mut arguments)?;
        // A quiet month is no failure.
        let rows = self.conversation.query(&sql, self.cancel)?;
        if rows.total == 0 {
            return Ok(Content::Chart {
                drawing: None,
                sql,
                warnings: Vec::new(),
            });
        }

        let artifacts = self
            .conversation
            .call("plot", arguments, self.cancel)?
            .artifacts;
        Ok(Content::Chart {
            drawing: artifacts.chart,
            sql,
            warnings: artifacts.warnings,
        })
    }

    /// Puts the values in place of each `{{ ... }}`. A query has parameters instead.
    fn fill_arguments(&mut self, arguments: &mut Value) -> Result<()> {
        for (_, argument) in arguments
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter(|(name, _)| *name != "sql")
        {
            if let Value::String(text) = argument {
                for span in Vec::from_iter(placeholders(text)).into_iter().rev() {
                    let value = self.value(&placeholder(&text[span.clone()])?)?;
                    text.replace_range(span, &value);
                }
            }
        }
        Ok(())
    }

    fn value(&mut self, wanted: &PartKind) -> Result<String> {
        let (name, column) = match wanted {
            PartKind::Cell { query, column } => (query, column),
            PartKind::Param(name) => {
                return Ok(self
                    .param(name)?
                    .unwrap_or_else(|| cells::NO_VALUE.to_owned()));
            }
            _ => unreachable!("only a placeholder has a value"),
        };
        if let Some(sentence) = self.sentences.get(name).filter(|_| column == "sentence") {
            return Ok(sentence.clone());
        }
        let query = self
            .results
            .get(name)
            .ok_or_else(|| unknown("result", name, self.results.keys().map(String::as_str)))?;
        let rows = &query.rows;
        let at = rows
            .columns
            .iter()
            .position(|known| known.name.eq_ignore_ascii_case(column));
        let at = at.ok_or_else(|| unknown("column", column, rows.names()).at(name))?;
        let Some(cell) = rows
            .rows
            .first()
            .map(|row| &row[at])
            .filter(|cell| !cell.is_null())
        else {
            self.warn(format!(
                "{name}.{column} has no value, and is shown as a dash"
            ));
            return Ok(cells::NO_VALUE.to_owned());
        };
        Ok(cells::Style::of_column(rows, at).show(cell))
    }

    fn bind(&mut self, sql: &str) -> Result<String> {
        let sandbox = self.conversation.context().sandbox().clone();
        let cancel = self.cancel;
        let bound = sandbox
            .bind(sql, |name| self.param(name), cancel)
            .map_err(|error| with_param_hint(error, sql))?;
        let tree = sandbox.parse(sql, cancel)?;
        for text in tree
            .expressions()
            .into_iter()
            .filter_map(|found| found.as_string())
        {
            if let Some(name) = self
                .params
                .keys()
                .find(|name| text.to_lowercase().contains(&format!("${name}")))
            {
                self.warn(format!(
                    "in '{text}', ${name} is text and no parameter; join the two with ||"
                ));
            }
        }
        Ok(bound)
    }

    fn param(&mut self, name: &str) -> Result<Option<String>> {
        self.used_params.insert(name.to_lowercase());
        self.params
            .get(&name.to_lowercase())
            .cloned()
            .ok_or_else(|| {
                Error::new(format!("${name} has no value")).hint(format!(
                    "add --param {name}=VALUE, or a default under `params:` at the top of the file."
                ))
            })
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// Which data a report is of, and of when.
pub fn about(home: &Home, dataset: &DatasetHandle, given: &Params) -> String {
    let date = home
        .sources
        .date_of(dataset)
        .and_then(|time| jiff::Timestamp::try_from(time).ok());
    let date = date.map(|date| {
        date.to_zoned(jiff::tz::TimeZone::system())
            .strftime(", as of %-d %B %Y")
            .to_string()
    });
    let params = given
        .iter()
        .filter_map(|(name, value)| Some(format!(" · {}: {}", heading(name), value.as_ref()?)));
    let name = dabble_agent::DatasetRef::of(dataset).label();
    format!(
        "Data: {name}{}{}",
        date.unwrap_or_default(),
        params.collect::<String>()
    )
}

/// DuckDB's own advice does not know that a value came from a parameter.
fn with_param_hint(error: Error, sql: &str) -> Error {
    let is_about_types = ["near \"$\"", "candidate function", "No function matches"]
        .iter()
        .any(|sign| error.message.contains(sign));
    if is_about_types && sql.contains('$') {
        return error.hint(
            "a parameter is text or a number: write $day::DATE for a date, and \
            INTERVAL ($n) DAY for a span.",
        );
    }
    error
}
