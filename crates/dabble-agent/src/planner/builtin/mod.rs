//! The planner that needs no key. It matches a question's words to the schema and the values, and declines when
//! any is left over.
//!
//! `words` → `tags` → `grammar` → a `reading` → its `shape` over the `joins` → the `writer`'s SQL, and a `sentence`.

mod answer;
mod decline;
mod examples;
mod grammar;
mod joins;
mod modelling;
mod reading;
mod schema;
mod sentence;
mod shape;
mod tags;
mod values;
mod vocabulary;
mod words;
mod writer;

use dabble_core::text::shorten;
use dabble_core::{Error, ErrorKind, Result};
use decline::Decline;
pub use examples::examples;
use joins::Joins;
use reading::Reading;
use schema::{Schema, TableId};
use serde_json::{Value, json};
use tags::{Kind, Tag};
use values::Values;
use writer::Writer;

use super::{Call, Conclusion, Move, Planner, Situation, Step};
use crate::Turn;
use crate::llm::CHOOSE_A_MODEL;

const LONGEST_QUESTION: usize = 60;
/// With more tables than this, values and joins are looked for only in those that the question names.
const MOST_TABLES: usize = 60;

pub(super) struct Builtin;

/// One pass over the question. It starts anew after each tool call, and finds the earlier results among the steps.
struct Attempt<'a> {
    steps: &'a [Step],
    schema: Schema,
}

/// What ends a pass early.
enum Halt {
    Call(&'static str, Value),
    Decline(Decline),
    Failed(Error),
}

impl From<Decline> for Halt {
    fn from(decline: Decline) -> Self {
        Self::Decline(decline)
    }
}

impl Planner for Builtin {
    fn next(
        &mut self,
        situation: &Situation<'_>,
        _: &Turn,
        _: &mut dyn FnMut(&str),
    ) -> Result<Move> {
        match Attempt::new(situation.steps)
            .and_then(|attempt| attempt.answer(&situation.question.text))
        {
            Ok(mut conclusion) => {
                let result = conclusion
                    .result
                    .and_then(|step| situation.steps.get(step as usize - 1)?.query());
                if let Some(query) =
                    result.filter(|query| situation.question.stands_alone && query.rows.total > 1)
                {
                    conclusion.text += &answer::every_row(&query.rows);
                }
                Ok(Move::Conclude(conclusion))
            }
            Err(Halt::Call(tool, arguments)) => Ok(Move::call(tool, arguments)),
            Err(Halt::Failed(error)) => Err(error),
            Err(Halt::Decline(Decline { reason, .. })) => Ok(Move::Conclude(Conclusion {
                declined: true,
                text: format!("The built-in planner cannot answer this: {reason}."),
                hint: Some(format!(
                    "reword it, with the names that `dabble inspect` shows, or {CHOOSE_A_MODEL}"
                )),
                ..Conclusion::default()
            })),
        }
    }
}

impl<'a> Attempt<'a> {
    fn new(steps: &'a [Step]) -> Result<Self, Halt> {
        let mut attempt = Self {
            steps,
            schema: Schema::new(Vec::new()),
        };
        let (_, inspected) = attempt.call("inspect_data", json!({}))?;
        let all = inspected["tables"].as_array().into_iter().flatten();
        let (local, remote): (Vec<_>, Vec<_>) =
            all.cloned().partition(|table| table["remote"].is_null());
        if local.is_empty() && !remote.is_empty() {
            return Err(Decline::because(
                "the tables are remote, and it writes no query for their server",
            )
            .into());
        }
        attempt.schema = Schema::new(
            serde_json::from_value(local.into()).map_err(|error| Halt::Failed(error.into()))?,
        );
        Ok(attempt)
    }

    fn answer(&self, question: &str) -> Result<Conclusion, Halt> {
        if let Some((task, rest)) = modelling::task(question) {
            return self.carry_out(task, rest);
        }
        let reading = grammar::parse(&self.tags(question)?, &self.schema)?;
        let (sql, sentence) = self.write(&reading)?;
        let (step, data) = self.query(&sql)?;
        Ok(Conclusion {
            text: answer::in_words(data),
            reading: Some(sentence),
            result: Some(step),
            ..Conclusion::default()
        })
    }

    fn tags(&self, question: &str) -> Result<Vec<Tag>, Halt> {
        let tokens = words::tokens(question);
        if tokens.len() > LONGEST_QUESTION {
            return Err(Decline::because(format!(
                "it reads questions of up to {LONGEST_QUESTION} words"
            ))
            .into());
        }
        let mut tags = tags::tags(question, &tokens, &self.schema, &Values::default());
        let may_be_value = tokens
            .iter()
            .any(|token| token.is_proper || vocabulary::is_light_verb(&token.word))
            || tags
                .iter()
                .any(|tag| matches!(tag.kind, Kind::Unknown | Kind::Value(_)));
        if may_be_value
            && let Some(sql) = Values::query(
                question,
                &tokens,
                &self.schema,
                &self.tables_to_search(&tags),
            )
        {
            let values = Values::read(self.call("run_sql", json!({"sql": sql}))?.1);
            tags = tags::tags(question, &tokens, &self.schema, &values);
        }
        tags::settle(&mut tags, &self.schema)?;
        Ok(tags)
    }

    fn tables_to_search(&self, tags: &[Tag]) -> Vec<TableId> {
        let all = 0..self.schema.tables.len();
        let is_named = |table: &TableId| {
            tags.iter()
                .any(|tag| tag.meanings.tables.iter().any(|(named, _)| named == table))
        };
        if all.len() <= MOST_TABLES {
            all.collect()
        } else {
            all.filter(is_named).take(MOST_TABLES).collect()
        }
    }

    /// The SQL of a reading, and the sentence that says it.
    fn write(&self, reading: &Reading) -> Result<(String, String), Halt> {
        let (schema, mut joins) = (&self.schema, Joins::declared(&self.schema));
        if shape::shape(reading.clone(), schema, &joins).is_err_and(|decline| decline.lacks_join) {
            let named: Vec<_> = reading
                .mentioned
                .iter()
                .map(|table| &schema.tables[*table].name)
                .collect();
            let arguments = if schema.tables.len() <= MOST_TABLES {
                json!({})
            } else {
                json!({"tables": named})
            };
            joins.add_found(schema, self.call("find_joins", arguments)?.1);
        }
        let shape = shape::shape(reading.clone(), schema, &joins)?;
        let writer = Writer {
            schema,
            shape: &shape,
        };
        let sql = writer.sql()?;
        for (check, otherwise) in writer.assumptions(&sql) {
            if self.query(&check)?.1["rows"][0][0] != true {
                return Err(otherwise.into());
            }
        }
        Ok((sql, writer.sentence()?))
    }

    /// Runs a query that the answer rests on.
    fn query(&self, sql: &str) -> Result<(u32, &'a Value), Halt> {
        self.call("run_sql", json!({"sql": sql}))
            .map_err(|halt| match halt {
                Halt::Failed(error) if error.kind == ErrorKind::Sql => {
                    let cause = shorten(error.message.lines().next().unwrap_or_default(), 200);
                    Decline::because(format!("the data does not fit its reading ({cause})")).into()
                }
                other => other,
            })
    }

    /// The number and the structured data of the step that made this call, or else the request to make it.
    fn call(&self, tool: &'static str, arguments: Value) -> Result<(u32, &'a Value), Halt> {
        let call = Call::new(tool, arguments.clone());
        let (step, number) = self
            .steps
            .iter()
            .zip(1..)
            .find(|(step, _)| step.call == call)
            .ok_or(Halt::Call(tool, arguments))?;
        Ok((number, step.data().map_err(Halt::Failed)?))
    }
}
