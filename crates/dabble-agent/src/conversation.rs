//! The one way in, for the terminal, the page, MCP, the benchmarks and the library.

use std::path::Path;

use dabble_core::{CancellationToken, Result};
use dabble_sandbox::{Rows, StoredResult};
use dabble_store::{DatasetHandle, LoadOptions};
use serde_json::Value;

use crate::session::Session;
use crate::tools::{self, Output};
use crate::{Answer, Context, DatasetRef, Event, History, Home, Llm, Policy, Question, Turn, run};

const CHECKED_EXAMPLES: usize = 3;

/// A dataset, a planner, and all that has been said and made so far.
pub struct Conversation {
    context: Context,
    history: History,
    last_result: Option<StoredResult>,
}

impl Conversation {
    /// Starts a temporary conversation, whose history and scratch tables are deleted on drop.
    pub fn new(home: &Home, dataset: DatasetHandle, llm: Llm) -> Result<Self> {
        Self::open(home, dataset, llm, Session::temporary(home)?)
    }

    /// Starts or resumes the conversation that is stored under `name`. `given` is the dataset that the user named, if
    /// any.
    pub fn named(
        home: &Home,
        name: &str,
        given: Option<DatasetHandle>,
        llm: Llm,
        load: &LoadOptions,
    ) -> Result<Self> {
        let (session, dataset) = Session::named(home, name, given, load)?;
        Self::open(home, dataset, llm, session)
    }

    /// Starts or resumes a conversation whose history and scratch tables are kept in `folder`.
    pub fn in_folder(home: &Home, folder: &Path, dataset: DatasetHandle, llm: Llm) -> Result<Self> {
        Self::open(home, dataset, llm, Session::in_folder(folder))
    }

    fn open(home: &Home, dataset: DatasetHandle, llm: Llm, session: Session) -> Result<Self> {
        Ok(Self {
            history: session.history(),
            context: Context::open(home, dataset, llm, session)?,
            last_result: None,
        })
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The scratch tables that were lost on resuming, because the dataset has tables of their names.
    pub fn displaced_at_start(&self) -> &[String] {
        &self.context.displaced_at_start
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn policy(&mut self) -> &mut Policy {
        &mut self.context.policy
    }

    /// Answers one question. `Err` only if the run could not be started; any later failure is an outcome.
    pub fn ask(
        &mut self,
        question: &Question,
        cancel: &CancellationToken,
        on_event: &mut dyn FnMut(&Event),
    ) -> Result<Answer> {
        self.last_result = None;
        // From here on, no model and no record sees a password that the user typed.
        let question = Question {
            text: self
                .context
                .policy
                .permits
                .redact_and_permit(&question.text),
            ..question.clone()
        };
        let mut answer = run::run(
            &mut self.context,
            &self.history,
            &question,
            cancel,
            on_event,
        )?;
        if let Err(error) = self.history.add(&question.text, &answer.report) {
            answer.report.warnings.push(format!(
                "later questions will not know of this one: {error}"
            ));
        }
        self.last_result = answer.result().map(|query| query.result.clone());
        Ok(answer)
    }

    /// Calls a tool outside any run, for a person or an outside planner.
    pub fn call(
        &mut self,
        tool: &str,
        arguments: Value,
        cancel: &CancellationToken,
    ) -> Result<Output> {
        let turn = Turn::new(self.context.home().config.budget(), cancel.clone());
        tools::call(&mut self.context, tool, arguments, &turn)
    }

    /// Runs a SELECT of the user's own, and returns its first rows.
    pub fn query(&mut self, sql: &str, cancel: &CancellationToken) -> Result<Rows> {
        self.last_result = None;
        let (result, first_rows) = self.context.sandbox().run_and_store(sql, cancel)?;
        self.last_result = Some(result);
        Ok(first_rows)
    }

    /// The result of the last question or [`Self::query`]; `None` if it failed.
    pub fn last_result(&self) -> Option<&StoredResult> {
        self.last_result.as_ref()
    }

    /// Forgets what was said, and its result. Scratch tables stay.
    pub fn start_over(&mut self) -> Result<()> {
        self.last_result = None;
        self.history.clear()
    }

    /// The user's own switch of datasets. Returns the scratch tables that the new one displaced.
    pub fn switch(&mut self, dataset: DatasetHandle) -> Result<Vec<String>> {
        let displaced = self.update(dataset)?;
        // What was said of other tables would mislead the planner.
        self.history.clear()?;
        Ok(displaced)
    }

    /// The same, for data that has only been added to or mended. What was said is kept.
    pub fn update(&mut self, dataset: DatasetHandle) -> Result<Vec<String>> {
        self.context.policy.allow_return_to(&dataset);
        self.context.switch_dataset(dataset)
    }

    pub fn set_llm(&mut self, llm: Llm) {
        self.context.llm = llm;
    }

    /// Loads the dataset again, after its project has changed. What was said is kept.
    pub fn reload(&mut self, options: &LoadOptions) -> Result<()> {
        let dataset = DatasetRef::of(self.context.dataset()).load(self.context.home(), options)?;
        self.context.switch_dataset(dataset).map(drop)
    }

    /// Questions that need no model: a few checked ones, and some that the built-in planner can answer.
    pub fn examples(&self, cancel: &CancellationToken) -> Vec<String> {
        let checked = self
            .context
            .dataset()
            .knowledge()
            .questions
            .iter()
            .take(CHECKED_EXAMPLES);
        let planned =
            dabble_builtin::examples(self.context.for_builtin(cancel)).unwrap_or_default();
        checked
            .map(|question| question.ask.clone())
            .chain(planned)
            .collect()
    }
}
