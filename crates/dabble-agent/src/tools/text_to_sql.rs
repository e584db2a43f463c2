use dabble_core::{Error, ErrorKind, Result};
use dabble_llm::{Message, Request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::query_output::QueryData;
use super::{Artifacts, Output, Query, Tool};
use crate::{Context, Question, Turn, briefing, prompt, view};

/// The first try, and the repairs.
const ATTEMPTS: usize = 4;

/// Writes a query for a question in plain language, runs it, and repairs it from its errors. For a self-contained
/// sub-question; if you know the SQL, call run_sql.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TextToSql {
    /// What the query should find.
    question: String,
}

impl Tool for TextToSql {
    type Data = QueryData;

    const NAME: &'static str = "text_to_sql";
    const NEEDS_MODEL: bool = true;

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<QueryData>> {
        let model = super::model(Self::NAME, context, turn)?;
        let question = Question::new(self.question);
        let system = prompt::text_to_sql();
        let mut messages = vec![Message::User(prompt::first_message(
            context,
            &question,
            &briefing::for_question(context, &question.text, &turn.cancel)?,
            &[],
            turn,
        )?)];
        let mut attempts = 0;
        loop {
            let mut reply = turn.complete(
                model,
                Request {
                    system: &system,
                    messages: &messages,
                    ..Request::default()
                },
            )?;
            // The start of a query may well run, and give a wrong result.
            reply.ending.check(model.name())?;
            let sql = prompt::unfenced(&reply.text).to_owned();
            attempts += 1;
            let error = match Query::run(context, &sql, None, turn) {
                Ok(mut query) => {
                    query.warnings.extend(reply.ending.warning());
                    let sql = query.sql.clone();
                    let output = query.into_output(context, view::ROWS);
                    return Ok(Output {
                        text: format!("{sql}\n\n{}", output.text),
                        ..output
                    });
                }
                Err(error) => error,
            };
            if !matches!(
                error.kind,
                ErrorKind::Sql | ErrorKind::Refused | ErrorKind::Limit
            ) {
                return Err(error);
            } else if attempts == ATTEMPTS {
                return Err(Error::new(format!(
                    "no query worked in {ATTEMPTS} attempts. The last was:\n{sql}\n{}",
                    error.message
                ))
                .hint("look at the tables with inspect_data, and write the query for run_sql."));
            }
            let repair = format!("{}\nWrite the corrected query.", view::error(&error));
            reply.calls.clear();
            messages.extend([Message::Assistant(reply), Message::User(repair)]);
        }
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        Ok(QueryData::deserialize(data)?.into_artifacts())
    }
}
