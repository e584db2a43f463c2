//! What every tool reaches data through.

use std::path::PathBuf;
use std::sync::Arc;

use dabble_catalog::{Catalog, Memo};
use dabble_core::{CancellationToken, Result, Table};
use dabble_sandbox::Sandbox;
use dabble_sources::Permits;
use dabble_store::{DatasetHandle, LoadOptions};

use crate::session::Session;
use crate::{Home, Llm, view};

/// The current dataset, and the scratch tables and models that outlast a switch.
pub struct Context {
    home: Home,
    llm: Llm,
    sandbox: Arc<Sandbox>,
    memo: Memo,
    session: Session,
    /// The runs that made its scratch tables and models, oldest first.
    pub(crate) built_by: Vec<String>,
    /// Whether planners are told what users noted about the dataset.
    pub uses_notes: bool,
    /// Whether planners are offered `connect_datalake`, and may call it.
    pub may_connect: bool,
    /// Whether the planner is outside dabble. It then gets no first message, and has less room for a result.
    pub is_planned_outside: bool,
    /// What `connect_datalake` may reach. Each question adds the sources that it names.
    pub permits: Permits,
    /// How `connect_datalake` loads.
    pub load_options: LoadOptions,
}

impl Context {
    /// A context whose scratch tables end with it.
    pub fn new(home: &Home, dataset: DatasetHandle, llm: Llm) -> Result<Self> {
        Self::open(home, dataset, llm, Session::temporary(home)?)
    }

    /// The context that all calls with this session name share. `given` is the dataset that the user named, if any.
    pub fn named(home: &Home, name: &str, given: Option<DatasetHandle>, llm: Llm, load: &LoadOptions) -> Result<Self> {
        let (session, dataset) = Session::named(home, name, given, load)?;
        Self::open(home, dataset, llm, session)
    }

    fn open(home: &Home, dataset: DatasetHandle, llm: Llm, session: Session) -> Result<Self> {
        // A planner may always go back to where it started, or to the bundled dataset.
        let mut permits = Permits::default();
        let origin = dataset.origin();
        origin.iter().map(String::as_str).chain(["pkdd"]).flat_map(str::parse).for_each(|source| permits.allow(source));
        let (sandbox, _) = sandbox_for(home, dataset, &session)?;
        let load_options = LoadOptions::default();
        Ok(Self {
            home: home.clone(),
            llm,
            sandbox,
            memo: Memo::default(),
            session,
            built_by: Vec::new(),
            uses_notes: true,
            may_connect: true,
            is_planned_outside: false,
            permits,
            load_options,
        })
    }

    /// Switches datasets; there is no other way. Returns the scratch tables that the new one displaced.
    pub fn assign(&mut self, dataset: DatasetHandle) -> Result<Vec<String>> {
        let (sandbox, displaced) = sandbox_for(&self.home, dataset, &self.session)?;
        self.session.remember(sandbox.dataset())?;
        (self.sandbox, self.memo) = (sandbox, Memo::default());
        Ok(displaced)
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn llm(&self) -> &Llm {
        &self.llm
    }

    pub fn dataset(&self) -> &DatasetHandle {
        self.sandbox.dataset()
    }

    pub fn sandbox(&self) -> &Arc<Sandbox> {
        &self.sandbox
    }

    pub fn catalog<'a>(&'a self, cancel: &'a CancellationToken) -> Catalog<'a> {
        Catalog::new(&self.sandbox, &self.memo, cancel)
    }

    /// A folder that lasts as long as the scratch tables do.
    pub fn session_folder(&self, name: &str) -> Result<PathBuf> {
        self.session.folder(name)
    }

    /// The dataset's tables, then the scratch tables.
    pub fn tables(&self, cancel: &CancellationToken) -> Result<Vec<Table>> {
        Ok([self.dataset().tables().to_vec(), self.sandbox.scratch_tables(cancel)?].concat())
    }

    /// A table of the dataset, a family or a scratch table, or else an error with the nearest names.
    pub fn table(&self, name: &str, cancel: &CancellationToken) -> Result<Table> {
        self.catalog(cancel).table(name)
    }

    /// How much text one tool call may put before the planner.
    pub(crate) fn view_bytes(&self) -> usize {
        if self.is_planned_outside {
            view::OUTSIDE_BYTES
        } else {
            self.llm.model().map_or(view::MOST_BYTES, view::bytes_for)
        }
    }
}

fn sandbox_for(home: &Home, dataset: DatasetHandle, session: &Session) -> Result<(Arc<Sandbox>, Vec<String>)> {
    let options = home.config.sandbox(home.isolation.clone());
    let extras = dabble_catalog::extras(&dataset);
    let sandbox = Sandbox::new(
        dataset,
        &session.folder("tables")?,
        extras,
        options,
        &home.store,
        Arc::new(home.sources.clone()),
    )?;
    let displaced = sandbox.drop_shadowed()?;
    Ok((Arc::new(sandbox), displaced))
}
