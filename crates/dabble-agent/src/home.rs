//! `DABBLE_HOME`: the settings and the store that every command starts from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dabble_core::{Error, Result};
use dabble_llm::{Effort, OnNotice};
use dabble_sandbox::{Isolation, Sandbox};
use dabble_sources::{Source, Sources};
use dabble_store::{DatasetHandle, LoadOptions, Store};

use crate::{Config, Llm, provider};

const CONFIG_FILE: &str = "config.toml";

#[derive(Debug, Clone)]
pub struct Home {
    pub store: Store,
    pub sources: Sources,
    pub config: Config,
    pub isolation: Isolation,
    /// What is loaded when no data is named.
    pub default_data: Source,
}

impl Home {
    /// `DABBLE_HOME`, or else the platform's data folder.
    pub fn default_path() -> Result<PathBuf> {
        variable("DABBLE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::data_dir()?.join("dabble")))
            .ok_or_else(|| {
                Error::new("there is no home folder to keep datasets in")
                    .hint("set DABBLE_HOME to a folder.")
            })
    }

    pub fn open(path: &Path, isolation: Isolation) -> Result<Self> {
        if path.exists() && !path.is_dir() {
            return Err(Error::new(format!("{} is not a folder", path.display()))
                .hint("set DABBLE_HOME to a folder."));
        }
        let config = Config::read(&path.join(CONFIG_FILE))?;
        let store = Store::new(path, config.cache_bytes());
        let sources = Sources::new(store.clone(), config.connections.clone());
        Ok(Self {
            store,
            sources,
            config,
            isolation,
            default_data: Source::bundled(),
        })
    }

    pub fn path(&self) -> &Path {
        self.store.home()
    }

    pub fn config_path(&self) -> PathBuf {
        self.path().join(CONFIG_FILE)
    }

    /// The dataset that `DATA` arguments name; with none, the default one.
    pub fn load(&self, data: &[String], options: &LoadOptions) -> Result<DatasetHandle> {
        let mut sources = data
            .iter()
            .map(|data| data.parse())
            .collect::<Result<Vec<Source>>>()?;
        if sources.is_empty() {
            sources.push(self.default_data.clone());
        }
        self.sources
            .read_pipes(&sources, &self.with_limits(options))?;
        self.load_sources(&sources, options)
    }

    pub fn load_sources(&self, sources: &[Source], options: &LoadOptions) -> Result<DatasetHandle> {
        let options = self.with_limits(options);
        let scratch = std::cell::OnceCell::new();
        dabble_project::load(&self.sources, sources, &options, &|dataset| {
            let folder = self.store.work_dir()?;
            self.sandbox(dataset.clone(), scratch.get_or_init(|| folder).path())
        })
    }

    /// With the limits on copies and on memory that the config file sets.
    pub fn with_limits(&self, options: &LoadOptions) -> LoadOptions {
        LoadOptions {
            live: self.config.live(&options.live),
            memory_bytes: Some(self.config.sandbox(self.isolation.clone()).memory_bytes),
            ..options.clone()
        }
    }

    /// `scratch` is the folder of its scratch tables.
    pub fn sandbox(&self, dataset: DatasetHandle, scratch: &Path) -> Result<Sandbox> {
        let options = self.config.sandbox(self.isolation.clone());
        let extras = dabble_catalog::extras(&dataset);
        Sandbox::new(
            dataset,
            scratch,
            extras,
            options,
            &self.store,
            Arc::new(self.sources.clone()),
        )
    }

    /// Refuses to save a model of another provider than the one that `extra_body` was written for.
    pub fn check_extra_body_suits(&self, llm: &str) -> Result<()> {
        match self.config.extra_body_provider() {
            Some(before) if ![before, "builtin"].contains(&provider(llm)) => {
                Err(Error::new(format!(
                    "`extra_body` under [model] is for {before}, and would now be sent with {llm}"
                ))
                .hint(format!(
                    "take it out of {}, and start again.",
                    self.config_path().display()
                )))
            }
            _ => Ok(()),
        }
    }

    /// The planner that `named` names, or else `DABBLE_LLM`, the config file, or `builtin`. Nothing is sent yet.
    pub fn llm(
        &self,
        named: Option<&str>,
        effort: Option<Effort>,
        on_notice: Option<OnNotice>,
    ) -> Result<Llm> {
        let from_variable = variable("DABBLE_LLM").map(|name| name.to_string_lossy().into_owned());
        let name = named
            .or(from_variable.as_deref())
            .or(self.config.llm.as_deref())
            .unwrap_or("builtin");
        Llm::connect(name.trim(), &self.config, effort, on_notice)
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
