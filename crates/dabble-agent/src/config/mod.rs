//! `config.toml`. `docs/configuration.md` lists its keys.

mod choice;

use std::num::{NonZeroU32, NonZeroU64};
use std::path::Path;
use std::time::Duration;

pub use choice::Choice;
use dabble_core::{At, Error, Result};
use dabble_llm::{Api, Effort, Login, Options};
use dabble_sandbox::{Isolation, SandboxOptions};
use dabble_sources::Connections;
use dabble_store::LiveOptions;
use serde::Deserialize;
use serde_json::{Map, Value};

const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Absent means 1.
    version: u32,
    pub llm: Option<String>,
    pub limits: Limits,
    pub model: ModelSettings,
    pub connections: Connections,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub steps: Option<NonZeroU32>,
    pub tokens: Option<NonZeroU64>,
    pub run_seconds: Option<NonZeroU32>,
    pub query_seconds: Option<NonZeroU32>,
    pub memory_mb: Option<NonZeroU32>,
    pub spill_mb: Option<NonZeroU32>,
    pub cache_mb: Option<u32>,
    pub copy_mb: Option<NonZeroU32>,
    pub copy_minutes: Option<u32>,
    pub label_rows: Option<NonZeroU32>,
    pub training_rows: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    timeout_seconds: Option<NonZeroU32>,
    pub retries: Option<u32>,
    context_tokens: Option<usize>,
    max_output_tokens: Option<NonZeroU32>,
    pub effort: Option<Effort>,
    api: Option<Api>,
    pub extra_body: Map<String, Value>,
    pub text_tools: bool,
    pub label_model: Option<String>,
    /// It is never in the file.
    #[serde(skip)]
    pub login: Option<Login>,
}

/// What one run may spend.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// Tool calls.
    pub steps: u32,
    /// Input and output, over all requests.
    pub tokens: u64,
    pub time: Duration,
}

impl Config {
    /// The defaults, if there is no such file.
    pub fn read(path: &Path) -> Result<Self> {
        let Some(text) = read_text(path)? else {
            return Ok(Self::default());
        };
        let version = text
            .parse::<toml::Table>()
            .ok()
            .and_then(|table| table.get("version")?.as_integer());
        if version.is_some_and(|version| version > VERSION.into()) {
            return Err(Error::new("it is for a newer dabble")
                .hint("upgrade dabble.")
                .reading(path));
        }
        toml::from_str(&text).map_err(|error| {
            // The crate's own message quotes the line, which may hold a password.
            let line = error
                .span()
                .and_then(|span| text.get(..span.start))
                .map_or(0, |text| text.matches('\n').count());
            let cause = error
                .message()
                .split('"')
                .step_by(2)
                .collect::<Vec<_>>()
                .join("…");
            Error::new(format!("line {}: {cause}", line + 1))
                .hint("docs/configuration.md lists the keys.")
                .reading(path)
        })
    }

    /// The provider that `extra_body` was written for, if it is set and `llm` tells. It may hold that provider's key.
    pub fn extra_body_provider(&self) -> Option<&str> {
        let provider = self
            .llm
            .as_deref()
            .map(provider)
            .filter(|name| !["builtin", "stub"].contains(name));
        provider.filter(|_| !self.model.extra_body.is_empty())
    }

    pub fn budget(&self) -> Budget {
        Budget {
            steps: self.limits.steps.map_or(40, u32::from),
            tokens: self.limits.tokens.map_or(2_000_000, u64::from),
            time: seconds(self.limits.run_seconds).unwrap_or(Duration::from_secs(900)),
        }
    }

    pub(crate) fn sandbox(&self, isolation: Isolation) -> SandboxOptions {
        let defaults = SandboxOptions::new(isolation);
        let bytes = |megabytes: Option<NonZeroU32>| {
            megabytes.map(|megabytes| u64::from(megabytes.get()) << 20)
        };
        SandboxOptions {
            time: seconds(self.limits.query_seconds).unwrap_or(defaults.time),
            memory_bytes: bytes(self.limits.memory_mb).unwrap_or(defaults.memory_bytes),
            spill_bytes: bytes(self.limits.spill_mb).unwrap_or(defaults.spill_bytes),
            ..defaults
        }
    }

    pub(crate) fn cache_bytes(&self) -> u64 {
        u64::from(self.limits.cache_mb.unwrap_or(20 << 10)) << 20
    }

    /// `asked` with the limits that are set here.
    pub(crate) fn live(&self, asked: &LiveOptions) -> LiveOptions {
        LiveOptions {
            max_age: self
                .limits
                .copy_minutes
                .map_or(asked.max_age, |minutes| Duration::from_mins(minutes.into())),
            copy_bytes: self.limits.copy_mb.map_or(asked.copy_bytes, |megabytes| {
                u64::from(megabytes.get()) << 20
            }),
            ..asked.clone()
        }
    }

    pub(crate) fn label_rows(&self) -> u64 {
        self.limits
            .label_rows
            .map_or(20_000, |rows| rows.get().into())
    }

    /// Unless it is set, a million rows or 50 million cells, whichever is less.
    pub(crate) fn training_rows(&self, columns: usize) -> u64 {
        self.limits
            .training_rows
            .map_or(50_000_000 / columns.max(50) as u64, |rows| {
                rows.get().into()
            })
    }
}

impl ModelSettings {
    /// For the planner's model.
    pub fn options(&self) -> Options {
        Options {
            context_tokens: self.context_tokens,
            max_output_tokens: self.max_output_tokens.map(u32::from),
            effort: self.effort,
            text_tools: self.text_tools,
            ..self.shared_options()
        }
    }

    /// The keys that are set, among those that suit one model and not another.
    pub fn particular_keys(&self) -> Vec<&'static str> {
        let keys = [
            ("context_tokens", self.context_tokens.is_some()),
            ("max_output_tokens", self.max_output_tokens.is_some()),
            ("effort", self.effort.is_some()),
            ("api", self.api.is_some()),
            ("extra_body", !self.extra_body.is_empty()),
            ("label_model", self.label_model.is_some()),
        ];
        keys.into_iter()
            .filter_map(|(key, is_set)| is_set.then_some(key))
            .collect()
    }

    /// For any model. The planner's limits and effort need not suit another.
    pub(crate) fn shared_options(&self) -> Options {
        let defaults = Options::default();
        Options {
            timeout: seconds(self.timeout_seconds).unwrap_or(defaults.timeout),
            max_retries: self.retries,
            api: self.api,
            // It may hold a key, which is not for an address that someone typed.
            extra_body: if self
                .login
                .as_ref()
                .is_some_and(|login| login.address.is_some())
            {
                Map::new()
            } else {
                self.extra_body.clone()
            },
            login: self.login.clone(),
            ..defaults
        }
    }
}

/// Of `PROVIDER:MODEL`.
pub fn provider(model: &str) -> &str {
    model.split(':').next().unwrap_or_default().trim()
}

fn read_text(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        text => text.map(Some).reading(path),
    }
}

fn seconds(seconds: Option<NonZeroU32>) -> Option<Duration> {
    seconds.map(|seconds| Duration::from_secs(seconds.get().into()))
}
