//! What one browser tab has to itself.

use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use dabble_agent::{Context, Conversation, History};
use dabble_core::{CancellationToken, Error, Result, WorkDir};
use dabble_sandbox::Sandbox;
use dabble_store::DatasetHandle;
use serde_json::{Value, json};

use super::conversation::Transcript;
use super::download::Download;
use super::reply::Messages;
use super::results::Results;
use super::upload::Batch;
use super::{Settings, lock};

/// The datasets that a session can go back to.
const RECENT_DATASETS: usize = 8;
const NOTES_SENT: usize = 200;

pub struct Session {
    /// Held for as long as a run, a load or a tool takes. Take it before `state`.
    conversation: Mutex<Conversation>,
    /// Held only briefly.
    state: Mutex<State>,
    /// Where the model's retries are told, during a run.
    pub listener: Arc<Mutex<Option<Messages>>>,
    pub last_used: Mutex<Instant>,
}

pub struct State {
    pub current: Opened,
    /// The conversation's, for queries that need not wait for a run to end.
    pub sandbox: Arc<Sandbox>,
    /// The latest first.
    pub recent: Vec<Opened>,
    /// The conversation's.
    pub history: History,
    pub transcript: Transcript,
    pub results: Results,
    /// The IDs of the runs that this session made.
    pub runs: Vec<String>,
    pub batch: Option<Batch>,
    pub downloads: Vec<Download>,
    stop: CancellationToken,
}

#[derive(Clone)]
pub struct Opened {
    pub dataset: DatasetHandle,
    /// The uploaded files that it was made from, which adding a source reads again.
    pub uploads: Vec<Arc<WorkDir>>,
}

impl Session {
    pub fn new(settings: &Settings) -> Result<Self> {
        let listener = Arc::new(Mutex::new(None::<Messages>));
        let told = listener.clone();
        let on_notice = move |text: &str| {
            lock(&told)
                .iter()
                .for_each(|messages| messages.send(&json!({"is": "thought", "text": text})));
        };
        let llm = settings.home.llm(
            Some(&settings.planner),
            settings.effort,
            Some(Arc::new(on_notice)),
        )?;
        let mut conversation = Conversation::new(&settings.home, settings.first.clone(), llm)?;
        conversation.policy().load_options = settings.load.clone();
        if !settings.access.is_local() {
            conversation.policy().permits.ignore_messages();
        }
        let state = State {
            current: Opened::of(settings.first.clone()),
            sandbox: conversation.context().sandbox().clone(),
            recent: Vec::new(),
            history: conversation.history().clone(),
            transcript: Transcript::default(),
            results: Results::default(),
            runs: Vec::new(),
            batch: None,
            downloads: Vec::new(),
            stop: CancellationToken::new(),
        };
        Ok(Self {
            conversation: conversation.into(),
            state: state.into(),
            listener,
            last_used: Instant::now().into(),
        })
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

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Fires on the next [`State::stop`].
    pub fn stoppable(&self) -> CancellationToken {
        self.state().stop.child_token()
    }

    /// Ends the worker processes. The next query starts one again.
    pub fn stop_idle_worker(&self) {
        let state = self.state();
        state
            .results
            .sandboxes()
            .chain([&state.sandbox])
            .for_each(|sandbox| sandbox.stop_idle_worker());
    }
}

impl State {
    /// Takes note of the dataset that the context has now.
    pub fn follow(&mut self, context: &Context, uploads: Vec<Arc<WorkDir>>) {
        let opened = Opened {
            dataset: context.dataset().clone(),
            uploads,
        };
        self.recent
            .insert(0, std::mem::replace(&mut self.current, opened));
        self.recent
            .retain(|opened| opened.dataset.id() != context.dataset().id());
        self.recent.truncate(RECENT_DATASETS);
        std::mem::replace(&mut self.sandbox, context.sandbox().clone()).stop_idle_worker();
    }

    /// Stops the user's own queries along with a run, which may be waiting for the worker that they hold.
    pub fn stop(&mut self) {
        std::mem::take(&mut self.stop).cancel();
    }

    pub fn start_afresh(&mut self) -> Result<()> {
        self.stop();
        self.transcript = Transcript::default();
        self.results.clear();
        self.history.clear()
    }
}

impl Opened {
    pub fn of(dataset: DatasetHandle) -> Self {
        Self {
            dataset,
            uploads: Vec::new(),
        }
    }

    pub fn describe(&self) -> Value {
        let dataset = &self.dataset;
        json!({
            "id": dataset.id(),
            "name": dataset.name(),
            "kind": dataset.kind(),
            "synthetic": dataset.is_synthetic(),
            "description": dataset.description(),
            "tables": dataset.tables(),
            "remote_tables": dataset.remote_tables(),
            "notes": dataset.notes().iter().take(NOTES_SENT).collect::<Vec<_>>(),
            "note_count": dataset.notes().len(),
        })
    }
}
