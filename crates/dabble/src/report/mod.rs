//! Runs a report file's queries and charts, and writes it as a page, as Markdown or as a workbook.

mod cells;
pub mod html;
pub mod markdown;
pub mod workbook;

use std::collections::{BTreeMap, BTreeSet};

use dabble_agent::Conversation;
use dabble_agent::tools::{Drawing, Query};
use dabble_core::text::unknown;
use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_project::report::{Part, PartKind, Template, placeholder, placeholders};
use serde_json::{Value, json};

/// `None` is NULL.
pub type Params = BTreeMap<String, Option<String>>;

/// A report with all its figures.
pub struct Filled<'a> {
    template: &'a Template,
    /// One for each of the template's parts.
    contents: Vec<Content>,
    /// Which data it is of, and of when.
    about: String,
    pub warnings: Vec<String>,
}

enum Content {
    Nothing,
    Text(String),
    Table {
        name: String,
        query: Query,
        is_hidden: bool,
    },
    /// With no drawing if there were no rows.
    Chart {
        drawing: Option<Drawing>,
        sql: String,
        warnings: Vec<String>,
    },
}

struct Filler<'a> {
    conversation: &'a mut Conversation,
    cancel: &'a CancellationToken,
    params: Params,
    used_params: BTreeSet<String>,
    results: BTreeMap<String, Query>,
    /// Those that belong to no table or chart that is shown.
    warnings: Vec<String>,
}

/// `given` overrules the template's defaults.
pub fn fill<'a>(
    template: &'a Template,
    given: &Params,
    conversation: &mut Conversation,
    cancel: &CancellationToken,
) -> Result<Filled<'a>> {
    let params = template.params.iter().chain(given);
    let mut filler = Filler {
        conversation,
        cancel,
        params: params
            .map(|(name, value)| (name.to_lowercase(), value.clone()))
            .collect(),
        used_params: BTreeSet::new(),
        results: BTreeMap::new(),
        warnings: Vec::new(),
    };
    // A summary at the top may quote a query from further down.
    let mut contents: Vec<_> = template.parts.iter().map(|_| Content::Nothing).collect();
    let mut order: Vec<_> = template.parts.iter().enumerate().collect();
    order.sort_by_key(|(_, part)| !matches!(part.kind, PartKind::Query { .. }));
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
    Ok(Filled {
        template,
        contents,
        about: filler.about(),
        warnings: filler.warnings,
    })
}

impl Filler<'_> {
    fn content(&mut self, part: &Part) -> Result<Content> {
        match &part.kind {
            PartKind::FrontMatter => Ok(Content::Nothing),
            PartKind::Query {
                name,
                sql,
                is_hidden,
            } => {
                let query = self
                    .run(name, sql)
                    .map_err(|error| error.at(format_args!("the query {name}")))?;
                if *is_hidden {
                    query
                        .warnings
                        .iter()
                        .for_each(|warning| self.warn(warning.clone()));
                }
                self.results.insert(name.clone(), query.clone());
                Ok(Content::Table {
                    name: name.clone(),
                    query,
                    is_hidden: *is_hidden,
                })
            }
            PartKind::Chart(arguments) => self
                .draw(arguments.clone())
                .map_err(|error| error.at("the chart")),
            value => self.value(value).map(Content::Text),
        }
    }

    fn run(&mut self, name: &str, sql: &str) -> Result<Query> {
        let sql = self.bind(sql)?;
        if self
            .conversation
            .context()
            .sandbox()
            .check_scratch_name(name)
            .is_err()
        {
            return Err(
                Error::new("the data has a table of that name").hint("give the query another.")
            );
        }
        let output =
            self.conversation
                .call("run_sql", json!({"sql": sql, "save_as": name}), self.cancel)?;
        let mut query = output
            .query
            .ok_or_else(|| Error::new("run_sql returned no rows"))?;
        self.keep_new(&mut query.warnings);
        Ok(query)
    }

    fn draw(&mut self, mut arguments: Value) -> Result<Content> {
        let sql = self.bind(arguments["sql"].as_str().ok_or_else(|| {
            Error::new("it has no \"sql\"").hint("add \"sql\": \"FROM NAME\".")
        })?)?;
        arguments["sql"] = sql.clone().into();
        if let Some(mut title) = arguments["title"].as_str().map(str::to_owned) {
            for span in Vec::from_iter(placeholders(&title)).into_iter().rev() {
                title.replace_range(span.clone(), &self.value(&placeholder(&title[span])?)?);
            }
            arguments["title"] = title.into();
        }
        // A quiet month is no failure.
        if self
            .conversation
            .query(&sql, self.cancel)
            .is_ok_and(|rows| rows.total == 0)
        {
            return Ok(Content::Chart {
                drawing: None,
                sql,
                warnings: Vec::new(),
            });
        }
        let mut artifacts = self
            .conversation
            .call("plot", arguments, self.cancel)?
            .artifacts;
        self.keep_new(&mut artifacts.warnings);
        Ok(Content::Chart {
            drawing: artifacts.chart,
            sql,
            warnings: artifacts.warnings,
        })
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
        let query = self
            .results
            .get(name)
            .ok_or_else(|| unknown("query", name, self.results.keys().map(String::as_str)))?;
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
        Ok(cells::Style::of(&rows.columns[at], [cell].into_iter()).show(cell))
    }

    fn bind(&mut self, sql: &str) -> Result<String> {
        let sandbox = self.conversation.context().sandbox().clone();
        let cancel = self.cancel;
        sandbox.bind(sql, |name| self.param(name), cancel)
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

    /// A warning of the load comes with every query, and is worth reading once.
    fn keep_new(&self, warnings: &mut Vec<String>) {
        warnings.retain(|warning| {
            self.results
                .values()
                .all(|earlier| !earlier.warnings.contains(warning))
        });
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn about(&self) -> String {
        let context = self.conversation.context();
        let dataset = context.dataset();
        let date = context
            .home()
            .sources
            .date_of(dataset)
            .and_then(|time| jiff::Timestamp::try_from(time).ok());
        let date = date.map(|date| {
            date.to_zoned(jiff::tz::TimeZone::system())
                .strftime(", as of %-d %B %Y")
                .to_string()
        });
        let params = self.params.iter().filter_map(|(name, value)| {
            Some(format!(" · {}: {}", cells::heading(name), value.as_ref()?))
        });
        let name = dabble_agent::DatasetRef::of(dataset).label();
        format!(
            "Data: {name}{}{}",
            date.unwrap_or_default(),
            params.collect::<String>()
        )
    }
}

impl Filled<'_> {
    pub fn all_warnings(&self) -> Vec<&String> {
        let of_parts = self.contents.iter().flat_map(|content| match content {
            Content::Table {
                query,
                is_hidden: false,
                ..
            } => &query.warnings[..],
            Content::Chart { warnings, .. } => warnings,
            _ => &[],
        });
        self.warnings.iter().chain(of_parts).collect()
    }

    /// The template's text with its values, and with what `block` writes for each table and chart that is shown.
    fn text(&self, mut block: impl FnMut(&Content) -> String) -> String {
        let source = &self.template.text;
        let mut text = String::new();
        let mut done = 0;
        for (part, content) in self.template.parts.iter().zip(&self.contents) {
            text += &source[done..part.span.start];
            done = part.span.end;
            match content {
                Content::Nothing
                | Content::Table {
                    is_hidden: true, ..
                } => {}
                Content::Text(value) => text += &crate::output::markdown::escape(value),
                shown => {
                    // In a list or a quotation, every line needs the indent of the first.
                    let line = &source[source[..part.span.start]
                        .rfind('\n')
                        .map_or(0, |end| end + 1)
                        ..part.span.start];
                    let indent = line.replace(|c| c != '>', " ");
                    text += &block(shown).replace('\n', &format!("\n{indent}"));
                }
            }
        }
        text + &source[done..]
    }
}
