//! A conversation that is in use: its dataset, its planner and its query worker.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant, SystemTime};

use dabble_agent::tools::Query;
use dabble_agent::{Conversation, Event, Llm};
use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_project::FILE_NAME;
use dabble_sandbox::Sandbox;
use dabble_store::DatasetHandle;

use super::stored::{Ran, Stored, no_such_result};
use crate::web::data::{self, Batch, Data};
use crate::web::download::Download;
use crate::web::lock;
use crate::web::planner::Recipient;

use crate::web::visitor::Visitor;

const RESULTS_OPEN: usize = 16;

pub type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

pub struct Session {
    pub visitor: Visitor,
    pub stored: Stored,
    /// Held for as long as a run or a load takes. Take it before `state`.
    conversation: Mutex<Conversation>,
    /// Held only briefly.
    state: Mutex<State>,
    /// Where the model's retries are told, during a run.
    pub(super) listener: Arc<Mutex<Option<Listener>>>,
    pub last_used: Mutex<Instant>,
}

pub struct State {
    /// The conversation's, for queries that need not wait for a run to end.
    sandbox: Arc<Sandbox>,
    /// Why its data cannot be had. The server's first dataset then stands in, only so that results can be read.
    lost: Option<Error>,
    /// When each of the dataset's projects had last changed, as it was loaded.
    stamps: Vec<Option<SystemTime>>,
    planner_edition: Option<u64>,
    /// The latest first, by their IDs.
    results: VecDeque<(String, Query)>,
    /// The scratch tables that gave way to the dataset's, until the page has been told.
    displaced: Vec<String>,
    pub batch: Option<Batch>,
    pub downloads: Vec<Download>,
    stop: CancellationToken,
}

impl Session {
    pub fn new(visitor: &Visitor, stored: Stored, dataset: Result<DatasetHandle>) -> Result<Self> {
        let conversation = match &dataset {
            Ok(dataset) => resume(visitor, &stored, dataset.clone())?,
            Err(_) => {
                let stand_in = visitor
                    .settings
                    .first
                    .clone()
                    .map_or_else(|| visitor.first_dataset(&CancellationToken::new()), Ok)?;
                Conversation::new(visitor.home(), stand_in, Llm::BUILTIN)?
            }
        };
        let state = State {
            sandbox: conversation.context().sandbox().clone(),
            stamps: dataset.as_ref().map(stamps).unwrap_or_default(),
            lost: dataset.err(),
            planner_edition: None,
            results: VecDeque::new(),
            displaced: conversation.displaced_at_start().to_vec(),
            batch: None,
            downloads: Vec::new(),
            stop: CancellationToken::new(),
        };
        Ok(Self {
            visitor: visitor.clone(),
            stored,
            conversation: conversation.into(),
            state: state.into(),
            listener: Arc::default(),
            last_used: Instant::now().into(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Waits for whatever is using the conversation.
    pub fn conversation(&self, cancel: &CancellationToken) -> Result<MutexGuard<'_, Conversation>> {
        while !cancel.is_cancelled() {
            match self.conversation.try_lock() {
                Ok(conversation) => return Ok(conversation),
                Err(TryLockError::Poisoned(conversation)) => return Ok(conversation.into_inner()),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
        Err(Error::cancelled())
    }

    /// Fails if its data cannot be had.
    pub fn sandbox(&self) -> Result<Arc<Sandbox>> {
        let state = self.state();
        state
            .lost
            .clone()
            .map_or_else(|| Ok(state.sandbox.clone()), Err)
    }

    pub fn dataset(&self) -> Result<DatasetHandle> {
        Ok(self.sandbox()?.dataset().clone())
    }

    /// Goes on with data that has been added to or mended.
    pub fn set_dataset(
        &self,
        conversation: &mut Conversation,
        dataset: DatasetHandle,
    ) -> Result<()> {
        let displaced = if self.sandbox().is_ok() {
            conversation.update(dataset)?
        } else {
            *conversation = resume(&self.visitor, &self.stored, dataset)?;
            self.state().planner_edition = None;
            conversation.displaced_at_start().to_vec()
        };
        self.state().displaced.extend(displaced);
        self.follow(conversation)
    }

    /// The scratch tables that have given way to the dataset's since this was last called.
    pub fn take_displaced(&self) -> Vec<String> {
        std::mem::take(&mut self.state().displaced)
    }

    /// Takes note of the dataset that the conversation has now.
    pub fn follow(&self, conversation: &Conversation) -> Result<()> {
        let sandbox = conversation.context().sandbox();
        let mut state = self.state();
        state.lost = None;
        state.stamps = stamps(sandbox.dataset());
        state.results.clear();
        std::mem::replace(&mut state.sandbox, sandbox.clone()).stop_idle_worker();
        drop(state);
        self.stored.change(|content| {
            content.data = Data::of(sandbox.dataset(), &self.visitor);
            Ok(())
        })
    }

    /// Loads the data again if one of its projects has changed, as in another conversation.
    pub fn follow_projects(&self, cancel: &CancellationToken) -> Result<()> {
        let seen = stamps(&self.dataset()?);
        if seen == self.state().stamps {
            return Ok(());
        }
        let mut conversation = self.conversation(cancel)?;
        let options = self.visitor.load_options(cancel);
        let dataset = data::load(
            &self.visitor,
            &data::sources_of(&self.dataset()?)?,
            &options,
        )?;
        self.set_dataset(&mut conversation, dataset)?;
        // A change during the load has yet to be followed.
        self.state().stamps = seen;
        Ok(())
    }

    /// Runs a question or a tool call on the data and the planner as they are now, and follows it to any other dataset.
    /// Nothing is sent unless the planner is still the `expected` one.
    pub fn with_planner<T>(
        &self,
        expected: Option<Recipient>,
        cancel: &CancellationToken,
        work: impl FnOnce(&mut Conversation) -> Result<T>,
    ) -> Result<T> {
        self.follow_projects(cancel)?;
        let mut conversation = self.conversation(cancel)?;
        self.follow_planner(&mut conversation)?;
        if expected.is_some_and(|expected| expected != self.visitor.settings.planner.recipient()) {
            return Err(Error::of(
                ErrorKind::Conflict,
                "the planner has been changed meanwhile, so nothing was sent",
            )
            .hint("see which it is now, then ask or connect again."));
        }
        let before = conversation.context().dataset().id().to_owned();
        let outcome = work(&mut conversation);
        if conversation.context().dataset().id() != before {
            self.follow(&conversation)?;
        }
        outcome
    }

    /// Gives the conversation the planner that the server has now.
    fn follow_planner(&self, conversation: &mut Conversation) -> Result<()> {
        let planner = &self.visitor.settings.planner;
        let edition = Some(planner.edition());
        if self.state().planner_edition != edition {
            let listener = self.listener.clone();
            let on_notice = move |text: &str| {
                lock(&listener).iter().for_each(|listener| {
                    listener(&Event::Thought {
                        text: text.to_owned(),
                    })
                });
            };
            conversation.set_llm(planner.connect(self.visitor.home(), Some(Arc::new(on_notice)))?);
            self.state().planner_edition = edition;
        }
        Ok(())
    }

    /// One of its results, with its first rows. Its SQL and warnings are not to be relied on.
    pub fn result(&self, id: &str, cancel: &CancellationToken) -> Result<Query> {
        let file = Some(self.stored.result_file(id)?)
            .filter(|file| file.is_file())
            .ok_or_else(no_such_result)?;
        let state = self.state();
        if let Some((_, query)) = state.results.iter().find(|(known, _)| known == id) {
            return Ok(query.clone());
        }
        let sandbox = state.sandbox.clone();
        drop(state);
        let query = Query::of_result("", sandbox.open_result(&file, cancel)?);
        self.hold_open(id, &query);
        Ok(query)
    }

    /// Gives the query's rows a file in the conversation, and holds them open, since they are about to be read.
    pub fn keep(&self, query: &Query) -> Result<Ran> {
        let ran = self.stored.keep(query)?;
        ran.result.iter().for_each(|id| self.hold_open(id, query));
        Ok(ran)
    }

    fn hold_open(&self, id: &str, query: &Query) {
        let results = &mut self.state().results;
        results.push_front((id.to_owned(), query.clone()));
        results.truncate(RESULTS_OPEN);
    }

    /// Removes a result's rows, and the turn that was only its query.
    pub fn forget_result(&self, id: &str) -> Result<()> {
        self.state().results.retain(|(known, _)| known != id);
        self.stored.change(|content| content.forget_result(id))
    }

    /// Fires on the next [`Self::stop`].
    pub fn stoppable(&self) -> CancellationToken {
        self.state().stop.child_token()
    }

    pub fn stop(&self) {
        std::mem::take(&mut self.state().stop).cancel();
    }

    /// The next query starts a worker again.
    pub fn stop_idle_worker(&self) {
        self.state().sandbox.stop_idle_worker();
    }
}

fn resume(visitor: &Visitor, stored: &Stored, dataset: DatasetHandle) -> Result<Conversation> {
    let mut conversation =
        Conversation::in_folder(visitor.home(), &stored.folder, dataset, Llm::BUILTIN)?;
    let policy = conversation.policy();
    policy.load_options = visitor.load_options(&CancellationToken::new());
    policy.load_options.live.owner = visitor.guest_name();
    if !visitor.is_local() {
        policy.permits.ignore_messages();
        policy.may_save_models = false;
    }
    Ok(conversation)
}

/// Every change that the page makes to a project ends by touching its file.
fn stamps(dataset: &DatasetHandle) -> Vec<Option<SystemTime>> {
    let stamp =
        |project: &std::path::PathBuf| project.join(FILE_NAME).metadata().ok()?.modified().ok();
    dataset.projects().iter().map(stamp).collect()
}
