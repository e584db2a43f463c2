//! Takes one question through every step, on one schema. Where its words have several meanings, it tries each.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use dabble_core::Error;
use dabble_core::text::mentions;
use dabble_sandbox::Rows;

use crate::analysis::{self, Request};
use crate::decline::{Cause, Stop};
use crate::plan::{Data, Earlier, Plan, Statement};
use crate::query::Query;
use crate::reading::{Contrast, Reading, Topic};
use crate::schema::Schema;
use crate::sql::Writer;
use crate::tags::{self, Kind, Tag, Tagger};
use crate::task::{self, ChartKind, Task};
use crate::values::Values;
use crate::{Decline, follow_up, grammar, resolve, shape, spelling, vocabulary, words};

/// In words.
const LONGEST_QUESTION: usize = 60;
/// How many ambiguities of one question are worked through, and how many meanings of each.
const MAX_DEPTH: usize = 3;
const MAX_MEANINGS: usize = 5;
/// Larger results are not compared, so readings that give them count as different.
const MAX_COMPARED_ROWS: u64 = 10_000;

pub(crate) struct Planner<'a> {
    pub schema: &'a Schema,
    data: Data<'a>,
    earlier: &'a [Earlier<'a>],
    /// Whether tables that it cannot join are sure to have no join.
    has_all_joins: bool,
    /// The values of all wordings so far. Rewordings mostly repeat the words of the first.
    values: RefCell<Values>,
    /// The earlier questions that have been read again, by their places.
    recalled: RefCell<HashMap<usize, Option<Understood>>>,
}

/// A question that has been planned.
#[derive(Clone)]
struct Understood {
    reading: Reading,
    task: Option<Task>,
    plan: Plan,
}

impl<'a> Planner<'a> {
    pub fn new(
        schema: &'a Schema,
        data: Data<'a>,
        earlier: &'a [Earlier<'a>],
        has_all_joins: bool,
    ) -> Self {
        Self {
            schema,
            data,
            earlier,
            has_all_joins,
            values: RefCell::default(),
            recalled: RefCell::default(),
        }
    }

    pub fn plan(&self, question: &str) -> Result<Plan, Stop> {
        Ok(self.understand(question, self.earlier, 0)?.plan)
    }

    /// Whether a question can be planned as it stands, and its query runs.
    pub fn can_answer(&self, question: &str) -> Result<bool, Error> {
        let tried = self.plan(question).and_then(|plan| {
            plan.statement()
                .map(|statement| self.rows(&statement.sql, 1))
                .transpose()
        });
        match tried {
            Ok(_) => Ok(true),
            Err(Stop::Decline(_)) => Ok(false),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    fn understand(
        &self,
        question: &str,
        earlier: &[Earlier<'_>],
        depth: usize,
    ) -> Result<Understood, Stop> {
        let decline = match self.as_worded(question, earlier) {
            Err(Stop::Decline(decline)) if depth < MAX_DEPTH => decline,
            done => return done,
        };
        let (span, wordings, is_sure) = match &decline.cause {
            Cause::Unknown(spans) => {
                return self
                    .respelled(question, spans, earlier, depth)
                    .unwrap_or(Err(decline.into()));
            }
            Cause::Ambiguous(span, wordings) => (span, wordings, wordings.len() <= MAX_MEANINGS),
            Cause::Unsure(span, wordings) => (span, wordings, false),
            _ => return Err(decline.into()),
        };
        let mut fitting = Vec::new();
        let mut suggestions = Vec::new();
        let mut is_settled = is_sure;
        for wording in wordings.iter().take(MAX_MEANINGS) {
            let reworded = replaced(question, span, wording);
            match self.understand(&reworded, earlier, depth + 1) {
                Ok(understood) => {
                    fitting.push(understood);
                    suggestions.push(reworded);
                }
                Err(Stop::Decline(other)) => {
                    is_settled &= other.cause == Cause::Joins && self.has_all_joins;
                    suggestions.extend(other.suggestions);
                }
                Err(failed) => return Err(failed),
            }
        }
        // Where one meaning alone fits the tables, or all give the same rows, there is nothing to guess.
        if is_settled && !fitting.is_empty() && self.agree(&fitting)? {
            return Ok(fitting.remove(0));
        }
        Err(Decline {
            suggestions,
            ..decline
        }
        .into())
    }

    /// `None` unless each of the unknown words can be mended.
    fn respelled(
        &self,
        question: &str,
        spans: &[Range<usize>],
        earlier: &[Earlier<'_>],
        depth: usize,
    ) -> Option<Result<Understood, Stop>> {
        let mut mended = question.to_owned();
        let mut changes = Vec::new();
        // One typo can hide a name of several words, so the others may need no mending.
        for span in spans.iter().rev() {
            if let Some(word) = spelling::mended(&question[span.clone()], self.schema) {
                changes.insert(0, format!("\"{}\" as \"{word}\"", &question[span.clone()]));
                mended.replace_range(span.clone(), &word);
            }
        }
        let mut understood =
            match (!changes.is_empty()).then(|| self.understand(&mended, earlier, depth + 1))? {
                Err(Stop::Decline(Decline {
                    cause: Cause::Unknown(_),
                    ..
                })) => return None,
                understood => understood,
            };
        if let Ok(understood) = &mut understood
            && let Some(statement) = understood.plan.statement_mut()
        {
            statement.sentence += &format!(" It took {}.", changes.join(" and "));
        }
        Some(understood)
    }

    fn agree(&self, readings: &[Understood]) -> Result<bool, Stop> {
        if readings.len() == 1 {
            return Ok(true);
        }
        let mut results = Vec::new();
        for understood in readings {
            match understood
                .plan
                .statement()
                .filter(|statement| !self.reads_a_part(&statement.sql))
                .map(|statement| self.rows(&statement.sql, MAX_COMPARED_ROWS))
            {
                None | Some(Err(Stop::Decline(_))) => return Ok(false),
                Some(result) => results.push(result?),
            }
        }
        Ok(results[1..]
            .iter()
            .all(|result| result.agrees_with(&results[0])))
    }

    fn as_worded(&self, question: &str, earlier: &[Earlier<'_>]) -> Result<Understood, Stop> {
        if let Some((request, subject)) = analysis::of(question, self.schema) {
            let plan = self.analysis(request, question, &subject)?;
            return Ok(Understood {
                reading: Reading::default(),
                task: None,
                plan,
            });
        }
        let (mut task, subject) = task::of(question);
        let tie = follow_up::tie(&subject);
        let mut tags = self.tags(&tie.rest)?;
        if matches!(task, Some(Task::Plot(_))) {
            task::read_axes(&mut tags);
        }
        let alone = grammar::parse(&tags, self.schema, None);
        let lacks_subject = alone
            .as_ref()
            .is_err_and(|decline| decline.cause == Cause::NoSubject);
        let reading = match earlier.split_last() {
            Some((last, before)) if lacks_subject || tie.follows_on(&tags) => {
                let last = self.recall(last, before)?;
                task = task.or(last.task);
                follow_up::read(&last.reading, &tags, &tie, self.schema)?
            }
            None if lacks_subject && (tie.is_stated || tags.is_empty()) => {
                return Err(
                    Decline::because("there is no earlier answer for this to change").into(),
                );
            }
            _ => alone?,
        };
        let plan = self.carry_out(task, reading.clone())?;
        Ok(Understood {
            reading,
            task,
            plan,
        })
    }

    /// Reads an earlier question again, so that nothing but the conversation has to be kept.
    fn recall(&self, last: &Earlier<'_>, before: &[Earlier<'_>]) -> Result<Understood, Stop> {
        if !self.recalled.borrow().contains_key(&before.len()) {
            let is_same = |understood: &Understood| {
                understood
                    .plan
                    .statement()
                    .is_some_and(|statement| last.sql.is_none_or(|sql| statement.sql == sql))
            };
            let understood = match self.understand(last.question, before, 0) {
                Err(Stop::Failed(error)) => return Err(error.into()),
                understood => understood.ok().filter(is_same),
            };
            self.recalled.borrow_mut().insert(before.len(), understood);
        }
        let recalled = self.recalled.borrow()[&before.len()].clone();
        recalled.ok_or_else(|| {
            Decline::because(
                "it can change only an answer that it gave itself; ask the whole question",
            )
            .into()
        })
    }

    fn tags(&self, question: &str) -> Result<Vec<Tag>, Stop> {
        let mut tags = self.unsettled_tags(question)?;
        tags::settle(&mut tags, self.schema)?;
        Ok(tags)
    }

    pub fn unsettled_tags(&self, question: &str) -> Result<Vec<Tag>, Stop> {
        let tokens = words::tokens(question);
        if tokens.len() > LONGEST_QUESTION {
            return Err(Decline::because(format!(
                "it reads questions of up to {LONGEST_QUESTION} words"
            ))
            .into());
        }
        let mut values = self.values.borrow_mut();
        let tag = |values: &Values| {
            Tagger {
                question,
                schema: self.schema,
                values,
                today: self.data.today,
            }
            .tags(&tokens)
        };
        let is_open = |tag: &Tag| {
            matches!(tag.kind, Kind::Unknown | Kind::Value)
                || (tag.kind == Kind::Column && !tag.meanings.is_exact() && !tag.values.is_empty())
        };
        let may_name_a_value = tokens
            .iter()
            .any(|token| token.is_proper || vocabulary::is_light_verb(&token.word))
            || tag(&values).iter().any(is_open);
        if may_name_a_value && let Some(sql) = values.query(question, &tokens, self.schema) {
            values.add(&self.rows(&sql, u64::MAX)?, self.schema);
        }
        Ok(tag(&values))
    }

    fn carry_out(&self, task: Option<Task>, mut reading: Reading) -> Result<Plan, Stop> {
        let schema = self.schema;
        let fitted = match task {
            Some(Task::Predict) => return Ok(Plan::Predict(task::target(&reading, schema)?)),
            Some(Task::Explain) => return Ok(Plan::Explain(task::target(&reading, schema)?)),
            Some(Task::Plot(_)) => task::fit_to_chart(&mut reading, schema),
            Some(Task::Tabulate) | None => None,
        };
        if matches!(reading.contrast, Some(Contrast::Growth(Some(_)))) {
            reading.topic.time = reading
                .topic
                .time
                .or(grammar::main_time(&reading.topic, schema));
        }
        let query = resolve::resolve(&reading, schema)?;
        let statement = self.statement(&query, &reading)?;
        let Some(Task::Plot(named)) = task else {
            return Ok(Plan::Query(statement));
        };
        let (kind, series) = match fitted {
            Some(ChartKind::Histogram) => (ChartKind::Histogram, None),
            Some(kind) => (named.unwrap_or(kind), None),
            None => {
                let columns = self.with_writer(&query, |writer| Ok(writer.outputs()?.len()))?;
                let (suited, series) = task::chart_of(&query, columns, schema)?;
                (named.unwrap_or(suited), series)
            }
        };
        Ok(Plan::Chart {
            statement,
            kind,
            series,
        })
    }

    /// `subject` is the question without the words that ask for the analysis.
    fn analysis(&self, request: Request, question: &str, subject: &str) -> Result<Plan, Stop> {
        let schema = self.schema;
        let tags = self.tags(subject)?;
        let reading = match request {
            Request::Duplicates if tags.is_empty() => {
                return Ok(analysis::duplicates(None, schema)?);
            }
            Request::Duplicates => {
                return Ok(analysis::duplicates(
                    Some(&grammar::parse(&tags, schema, None)?),
                    schema,
                )?);
            }
            // The cause may be in any parent, so the joins that nobody declared are needed too.
            Request::Why(_) if !self.has_all_joins => {
                return Err(Decline::of(Cause::Joins, "it has yet to look for joins").into());
            }
            Request::Why(_) => grammar::parse_as_latest(&tags, schema)?,
            // Like a follow-up, a test may ask for nothing: its groups and a flag are all read as conditions.
            Request::Difference | Request::Relation => {
                grammar::parse(&tags, schema, Some(&Topic::default()))?
            }
            Request::Forecast(_) => grammar::parse(&tags, schema, None)?,
        };
        let difference = words::tokens(question)
            .into_iter()
            .find(|token| token.word == "difference");
        if let Some(word) = difference.filter(|_| request == Request::Difference)
            && let Some(decline) = analysis::needs_subject(&reading, word.span, schema)
        {
            return Err(decline.into());
        }
        let prepared = analysis::prepare(request, reading, schema)?;
        let plain = self.statement(
            &resolve::resolve(&prepared.reading, schema)?,
            &prepared.reading,
        )?;
        let (sql, columns) =
            self.with_writer(&prepared.query, |writer| Ok(writer.cases(prepared.cases)?))?;
        let sentence = prepared.analysis.sentence(&plain.sentence);
        Ok(Plan::Analysis {
            statement: Statement {
                sql,
                sentence,
                ..plain
            },
            columns,
            analysis: prepared.analysis,
        })
    }

    fn with_writer<T>(
        &self,
        query: &Query,
        write: impl FnOnce(Writer<'_>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let shape = shape::shape(query, self.schema)?;
        let writer = Writer {
            schema: self.schema,
            shape: &shape,
            is_plain: false,
            metrics: &[],
        };
        let metrics = writer.metrics_as_sql(self.data.catalog)?;
        write(Writer {
            metrics: &metrics,
            ..writer
        })
    }

    /// Declines if the data does not bear out what the query takes for granted.
    fn statement(&self, query: &Query, reading: &Reading) -> Result<Statement, Stop> {
        self.with_writer(query, |writer| {
            let sql = writer.sql()?;
            for (check, otherwise) in writer.assumptions(&sql, reading)? {
                if self
                    .rows(&check, 1)?
                    .rows
                    .first()
                    .is_none_or(|row| row[0] != true)
                {
                    return Err(otherwise.into());
                } else if self.reads_a_part(&check) {
                    return Err(Decline::because(
                        "the answer would rest on something that it cannot check in all rows",
                    )
                    .into());
                }
            }
            Ok(Statement {
                sql,
                sentence: writer.sentence(),
                answer: writer.answer()?,
                warnings: [writer.caveats(), writer.metric_caveats()].concat(),
                metrics: writer
                    .metrics
                    .iter()
                    .map(|(id, _)| self.schema.column(*id).name.clone())
                    .collect(),
            })
        })
    }

    /// Whether a query sees only some rows of a remote table, and so proves nothing.
    fn reads_a_part(&self, sql: &str) -> bool {
        let dataset = self.data.sandbox.dataset();
        dataset
            .tables()
            .iter()
            .any(|table| dataset.is_partial(&table.name) && mentions(sql, &table.name))
    }

    fn rows(&self, sql: &str, most: u64) -> Result<Rows, Stop> {
        let result = self.data.sandbox.query(sql, Some(most), self.data.cancel);
        result
            .map_err(|error| Decline::of_failure(&error).map_or(Stop::Failed(error), Stop::Decline))
    }
}

/// The question with other words at `span`, and its spaces tidied.
pub(crate) fn replaced(question: &str, span: &Range<usize>, words: &str) -> String {
    let mut question = question.to_owned();
    question.replace_range(span.clone(), words);
    question
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace(" ?", "?")
}
