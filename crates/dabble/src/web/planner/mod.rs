//! The server's planner, which its own user can change on the page. A key that is typed there stays in memory.

mod form;

use std::path::PathBuf;
use std::sync::Mutex;

use dabble_agent::{Choice, Config, Home, Llm, ModelSettings, provider};
use dabble_core::{At, Result, read_versioned, write_json};
use dabble_llm::{Effort, Login, OnNotice};
use dabble_sources::hide_secrets;
pub use form::routes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::lock;

const VERSION: u32 = 1;
const BUILTIN: &str = "builtin";

pub struct Planner(Mutex<Current>);

/// What answers questions, and where they are sent.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Planner")]
pub struct Recipient {
    /// As `--llm` takes it.
    name: String,
    /// The address that questions and rows go to, if they go anywhere.
    sends_to: Option<String>,
}

#[derive(Clone)]
struct Current {
    /// Counts the changes, so that a conversation can tell that its planner is out of date.
    edition: u64,
    name: String,
    settings: ModelSettings,
    /// The choice that was made before a restart, if it cannot be used until its key is typed again.
    waiting: Option<Remembered>,
}

/// A choice that rests on a typed key or address. In `config.toml`, it would send other commands to the wrong place.
#[derive(Clone, Serialize, Deserialize)]
struct Remembered {
    version: u32,
    llm: String,
    /// Without any secret.
    address: Option<String>,
    needs_key: bool,
    effort: Option<Effort>,
    text_tools: bool,
}

impl Planner {
    /// The one that `named` or `DABBLE_LLM` names, or else the page's last choice, or else that of `config.toml`.
    pub fn start(home: &Home, named: Option<&str>, effort: Option<Effort>) -> Result<Self> {
        let is_named =
            named.is_some() || std::env::var_os("DABBLE_LLM").is_some_and(|name| !name.is_empty());
        let remembered = if is_named {
            None
        } else {
            read_versioned::<Remembered>(&file(home), VERSION)?
        };
        let mut current = Current {
            edition: 0,
            name: BUILTIN.to_owned(),
            settings: home.config.model.clone(),
            waiting: None,
        };
        match remembered {
            None => current.name = home.llm(named, effort, None)?.name().to_owned(),
            Some(remembered) if remembered.needs_key => current.waiting = Some(remembered),
            Some(Remembered {
                llm,
                address,
                effort,
                text_tools,
                ..
            }) => {
                current.settings.login = Some(Login {
                    provider: provider(&llm).to_owned(),
                    address,
                    key: None,
                });
                current.settings.effort = effort;
                current.settings.text_tools = text_tools;
                current.name = llm;
            }
        }
        current.settings.effort = effort.or(current.settings.effort);
        Ok(Self(Mutex::new(current)))
    }

    pub fn name(&self) -> String {
        lock(&self.0).name.clone()
    }

    pub fn edition(&self) -> u64 {
        lock(&self.0).edition
    }

    /// Nothing is sent yet.
    pub fn connect(&self, home: &Home, on_notice: Option<OnNotice>) -> Result<Llm> {
        let Current { name, settings, .. } = lock(&self.0).clone();
        let mut home = home.clone();
        home.config.model = settings;
        home.llm(Some(&name), None, on_notice)
    }

    pub fn recipient(&self) -> Recipient {
        lock(&self.0).recipient()
    }

    /// For the page's form.
    pub fn describe(&self) -> Value {
        let current = lock(&self.0).clone();
        let Recipient { name, sends_to } = current.recipient();
        let Current {
            settings, waiting, ..
        } = current;
        let typed = settings.login.and_then(|login| login.address);
        json!({
            "name": name,
            "sends_to": sends_to,
            "address": typed.as_deref().map(hide_secrets),
            "effort": settings.effort,
            "waiting": waiting,
        })
    }

    /// Makes it the planner of every conversation, and that of the next start.
    fn choose(&self, home: &Home, llm: &str, settings: ModelSettings) -> Result<()> {
        let file = file(home);
        if let Some(Login { address, key, .. }) = &settings.login {
            let plain = address.as_deref().map(hide_secrets);
            let needs_key = key.is_some() || plain != *address;
            let remembered = Remembered {
                version: VERSION,
                llm: llm.to_owned(),
                address: plain,
                needs_key,
                effort: settings.effort,
                text_tools: settings.text_tools,
            };
            write_json(&file, &remembered)?;
        } else {
            home.check_extra_body_suits(llm)?;
            let text_tools = Some(settings.text_tools)
                .filter(|is_needed| *is_needed != home.config.model.text_tools);
            Config::save_choice(
                &home.config_path(),
                &Choice {
                    llm,
                    effort: settings.effort,
                    text_tools,
                },
            )?;
            if file.exists() {
                std::fs::remove_file(&file).writing(&file)?;
            }
        }
        let mut current = lock(&self.0);
        *current = Current {
            edition: current.edition + 1,
            name: llm.to_owned(),
            settings,
            waiting: None,
        };
        Ok(())
    }
}

impl Current {
    fn recipient(&self) -> Recipient {
        let login = self.settings.login.clone().unwrap_or_else(|| Login {
            provider: provider(&self.name).to_owned(),
            address: None,
            key: None,
        });
        Recipient {
            name: self.name.clone(),
            sends_to: dabble_llm::address_of(&login).ok(),
        }
    }
}

fn file(home: &Home) -> PathBuf {
    home.path().join("web/planner.json")
}
