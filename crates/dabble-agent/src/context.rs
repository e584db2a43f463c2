//! What every tool reaches data through.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use dabble_catalog::{Catalog, CatalogCache};
use dabble_core::text::numbered_if_taken;
use dabble_core::value::calendar::days_since_epoch;
use dabble_core::{CancellationToken, Note, Result, Table};
use dabble_project::documents::Library;
use dabble_sandbox::Sandbox;
use dabble_store::DatasetHandle;

use crate::remote::Samples;
use crate::session::Session;
use crate::{Home, Llm, Policy, view};

/// The current dataset, and the scratch tables and models that outlast a switch.
pub struct Context {
    home: Home,
    pub(crate) llm: Llm,
    sandbox: Arc<Sandbox>,
    catalog_cache: CatalogCache,
    library: OnceLock<Library>,
    pub(crate) samples: Samples,
    /// The scratch tables that gave way to the first dataset's tables, when a stored session was resumed.
    pub(crate) displaced_at_start: Vec<String>,
    session: Session,
    pub(crate) policy: Policy,
}

impl Context {
    /// A context whose scratch tables end with it.
    pub(crate) fn new(home: &Home, dataset: DatasetHandle, llm: Llm) -> Result<Self> {
        Self::open(home, dataset, llm, Session::temporary(home)?)
    }

    pub(crate) fn open(
        home: &Home,
        dataset: DatasetHandle,
        llm: Llm,
        session: Session,
    ) -> Result<Self> {
        let (sandbox, displaced_at_start) = sandbox_for(home, dataset, &session)?;
        Ok(Self {
            displaced_at_start,
            ..Self::around(home, sandbox, llm, session)
        })
    }

    pub(crate) fn around(home: &Home, sandbox: Arc<Sandbox>, llm: Llm, session: Session) -> Self {
        Self {
            home: home.clone(),
            llm,
            policy: Policy::starting_on(sandbox.dataset()),
            sandbox,
            catalog_cache: CatalogCache::default(),
            library: OnceLock::new(),
            samples: Samples::default(),
            displaced_at_start: Vec::new(),
            session,
        }
    }

    /// Switches datasets; there is no other way. Returns the scratch tables that the new one displaced.
    pub(crate) fn switch_dataset(&mut self, dataset: DatasetHandle) -> Result<Vec<String>> {
        let (sandbox, displaced) = sandbox_for(&self.home, dataset, &self.session)?;
        self.session.remember(sandbox.dataset())?;
        self.sandbox = sandbox;
        self.catalog_cache = CatalogCache::default();
        self.library = OnceLock::new();
        self.samples = Samples::default();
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
        Catalog::new(&self.sandbox, &self.catalog_cache, cancel)
    }

    /// The dataset's documents, which are read when they are first needed.
    pub fn library(&self, cancel: &CancellationToken) -> Result<&Library> {
        if let Some(library) = self.library.get() {
            return Ok(library);
        }
        let library = Library::read(self.dataset(), &self.home.isolation, cancel)?;
        Ok(self.library.get_or_init(|| library))
    }

    /// A warning on each document that cannot be read. There are none until something has needed the documents.
    pub(crate) fn unread_documents(&self) -> &[Note] {
        self.library.get().map_or(&[], |library| &library.warnings)
    }

    /// What the built-in planner may look at. Its today is the user's.
    pub(crate) fn for_builtin<'a>(
        &'a self,
        cancel: &'a CancellationToken,
    ) -> dabble_builtin::Data<'a> {
        let today = jiff::Zoned::now().date();
        dabble_builtin::Data {
            catalog: self.catalog(cancel),
            sandbox: &self.sandbox,
            cancel,
            today: days_since_epoch(
                today.year().into(),
                today.month().into(),
                today.day().into(),
            )
            .unwrap_or_default(),
        }
    }

    /// A folder that lasts as long as the scratch tables do.
    pub fn session_folder(&self, name: &str) -> Result<PathBuf> {
        self.session.folder(name)
    }

    /// The dataset's tables, then the scratch tables.
    pub fn tables(&self, cancel: &CancellationToken) -> Result<Vec<Table>> {
        Ok([
            self.dataset().tables().to_vec(),
            self.sandbox.scratch_tables(cancel)?,
        ]
        .concat())
    }

    /// A table of the dataset, a family or a scratch table, or else an error with the nearest names.
    pub fn table(&self, name: &str, cancel: &CancellationToken) -> Result<Table> {
        self.catalog(cancel).table(name)
    }

    /// A name for a scratch table that no table of the dataset has.
    pub(crate) fn free_name(&self, wanted: &str) -> String {
        numbered_if_taken(wanted, |name| {
            self.sandbox.check_scratch_name(name).is_err()
        })
    }

    /// How much text one tool call may put before the planner.
    pub(crate) fn max_tool_output_bytes(&self) -> usize {
        if self.policy.has_external_planner {
            view::OUTSIDE_BYTES
        } else {
            self.llm.model().map_or(view::MAX_BYTES, view::bytes_for)
        }
    }
}

fn sandbox_for(
    home: &Home,
    dataset: DatasetHandle,
    session: &Session,
) -> Result<(Arc<Sandbox>, Vec<String>)> {
    let sandbox = home.sandbox(dataset, &session.folder("tables")?)?;
    let displaced = sandbox.drop_shadowed()?;
    Ok((Arc::new(sandbox), displaced))
}
