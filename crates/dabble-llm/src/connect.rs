//! From a model's name and the environment to a [`Model`].

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::providers::{Anthropic, Env, Gemini, Lexsi, Ollama, OpenAi, Provider};
use crate::text_tools::{NativeFirst, TextTools};
use crate::transport::Remote;
use crate::{Error, ErrorKind, Model};

/// Connects to `lexsi` or `PROVIDER:MODEL` with the settings in the process's environment. Nothing is sent yet.
pub fn connect(spec: &str, options: &Options) -> Result<Arc<dyn Model>, Error> {
    connect_with_env(spec, options, &|name| std::env::var(name).ok())
}

/// Like [`connect`], with `lookup` in place of the environment.
pub fn connect_with_env(
    spec: &str,
    options: &Options,
    lookup: &dyn Fn(&str) -> Option<String>,
) -> Result<Arc<dyn Model>, Error> {
    options.check()?;
    let env = Env(lookup);
    let spec = spec.trim();
    let (provider, model) = spec.split_once(':').unwrap_or((spec, ""));
    let misnamed = |message: String, hint: &str| Error::new(ErrorKind::Misnamed, message).with_hint(hint);
    match (provider, model.trim()) {
        ("lexsi", model) => {
            let options = Options { text_tools: true, ..options.clone() };
            Ok(assemble(spec, Lexsi::new(model, env)?, &options))
        }
        ("openai" | "anthropic" | "gemini" | "ollama", "") => {
            Err(misnamed(format!("`{spec}` names no model"), &format!("write it as {provider}:MODEL")))
        }
        ("openai", model) => Ok(assemble(spec, OpenAi::new(model, env)?, options)),
        ("anthropic", model) => Ok(assemble(spec, Anthropic::new(model, env)?, options)),
        ("gemini", model) => Ok(assemble(spec, Gemini::new(model, env)?, options)),
        ("ollama", model) => Ok(assemble(spec, Ollama::new(model, env, options.context_tokens)?, options)),
        _ => Err(misnamed(
            format!("there is no model provider called `{provider}`"),
            "use openai:MODEL, anthropic:MODEL, gemini:MODEL, ollama:MODEL or lexsi; \
             for another server of OpenAI's protocol, use openai:MODEL and set OPENAI_BASE_URL",
        )),
    }
}

fn assemble(name: &str, provider: impl Provider, options: &Options) -> Arc<dyn Model> {
    let remote = Arc::new(Remote::new(name, provider, options));
    if options.text_tools { Arc::new(TextTools::new(remote)) } else { Arc::new(NativeFirst::new(remote)) }
}

/// Hears a line such as "openai is busy (429); trying again in 2 s".
pub type OnRetry = Arc<dyn Fn(&str) + Send + Sync>;

/// Settings that apply to every provider.
#[derive(Clone)]
pub struct Options {
    /// The limit on one attempt, from connecting to the last byte of the reply.
    pub timeout: Duration,
    /// Attempts after the first.
    pub max_retries: u32,
    /// The model's window, where the provider's usual one is wrong.
    pub context_tokens: Option<usize>,
    /// Describe tools in the prompt, even if the server would take native ones.
    pub text_tools: bool,
    pub on_retry: Option<OnRetry>,
}

impl Options {
    fn check(&self) -> Result<(), Error> {
        if self.timeout.is_zero() {
            return Err(Error::config(
                "the model's timeout is zero",
                "set `timeout_seconds` under [model] to 1 or more",
            ));
        }
        if self.context_tokens == Some(0) {
            let hint = "set `context_tokens` under [model] to the size of the model's window, or leave it out";
            return Err(Error::config("the model's context window is zero", hint));
        }
        Ok(())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(300),
            max_retries: 4,
            context_tokens: None,
            text_tools: false,
            on_retry: None,
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("timeout", &self.timeout)
            .field("max_retries", &self.max_retries)
            .field("context_tokens", &self.context_tokens)
            .field("text_tools", &self.text_tools)
            .finish_non_exhaustive()
    }
}
