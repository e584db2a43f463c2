//! From a model's name and the environment to a [`Model`].

use std::sync::Arc;

use dabble_core::{CancellationToken, Error, ErrorKind};

use crate::client::Client;
use crate::providers::{Anthropic, Env, Gemini, Lexsi, Ollama, OpenAi, Provider};
use crate::transport::Service;
use crate::{Login, Model, Options};

const PROVIDERS: [Entry; 5] = [
    Entry::of::<OpenAi>(),
    Entry::of::<Anthropic>(),
    Entry::of::<Gemini>(),
    Entry::of::<Ollama>(),
    Entry::of::<Lexsi>(),
];

/// A provider, as `dabble setup` shows it.
pub struct ProviderInfo {
    pub provider: &'static str,
    pub key_variable: &'static str,
    pub url_variable: &'static str,
    /// Its address without credentials, or why it cannot be used as the environment is.
    pub address: Result<String, Error>,
}

struct Entry {
    service: &'static Service,
    has_default_model: bool,
    address: fn(Env<'_>) -> Result<String, Error>,
    connect: Connect,
}

type Connect = fn(name: &str, model: &str, Env<'_>, &Options) -> Result<Arc<dyn Model>, Error>;

/// Connects to `lexsi` or `PROVIDER:MODEL` with the settings in the process's environment. Nothing is sent yet.
pub fn connect(spec: &str, options: &Options) -> Result<Arc<dyn Model>, Error> {
    connect_with_env(spec, options, &variable)
}

/// Like [`connect`], with `lookup` in place of the environment.
pub fn connect_with_env(
    spec: &str,
    options: &Options,
    lookup: &dyn Fn(&str) -> Option<String>,
) -> Result<Arc<dyn Model>, Error> {
    options.check()?;
    let spec = spec.trim();
    let (provider, model) = spec.split_once(':').unwrap_or((spec, ""));
    let entry = find(provider)?;
    if model.trim().is_empty() && !entry.has_default_model {
        return Err(
            Error::of(ErrorKind::Usage, format!("`{spec}` names no model")).hint(format!(
                "write it as {provider}:MODEL; `dabble setup --llm {provider}` lists the models"
            )),
        );
    }
    (entry.connect)(
        spec,
        model.trim(),
        Env(&entry.variables(options.login.as_ref(), lookup)),
        options,
    )
}

/// Every provider. Nothing is sent.
pub fn offers() -> Vec<ProviderInfo> {
    let offer = |entry: &Entry| ProviderInfo {
        provider: entry.service.name,
        key_variable: entry.service.key_variable,
        url_variable: entry.service.url_variable,
        address: (entry.address)(Env(&variable)),
    };
    PROVIDERS.iter().map(offer).collect()
}

/// Asks a provider for the names of its chat models.
pub fn list_models(
    provider: &str,
    options: &Options,
    cancel: &CancellationToken,
) -> Result<Vec<String>, Error> {
    let entry = find(provider)?;
    let variables = entry.variables(options.login.as_ref(), &variable);
    (entry.connect)(provider, "", Env(&variables), options)?.list_models(cancel)
}

/// Where requests would go with this login, without credentials. Nothing is sent.
pub fn address_of(login: &Login) -> Result<String, Error> {
    let entry = find(&login.provider)?;
    (entry.address)(Env(&entry.variables(Some(login), &variable)))
}

fn find(provider: &str) -> Result<&'static Entry, Error> {
    PROVIDERS
        .iter()
        .find(|entry| entry.service.name == provider)
        .ok_or_else(|| {
            Error::of(
                ErrorKind::Usage,
                format!("there is no model provider called `{provider}`"),
            )
            .hint(
                "use openai:MODEL, anthropic:MODEL, gemini:MODEL, ollama:MODEL or lexsi; \
             for another server of OpenAI's protocol, use openai:MODEL and set OPENAI_BASE_URL",
            )
        })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

impl Entry {
    /// The environment, with what a person typed for this provider in its place.
    fn variables<'a>(
        &'a self,
        login: Option<&'a Login>,
        lookup: &'a dyn Fn(&str) -> Option<String>,
    ) -> impl Fn(&str) -> Option<String> + 'a {
        let login = login.filter(|login| login.provider == self.service.name);
        move |name| match login {
            Some(Login { key: Some(key), .. }) if name == self.service.key_variable => {
                Some(key.clone())
            }
            Some(Login {
                address: Some(address),
                ..
            }) => (name == self.service.url_variable).then(|| address.clone()),
            _ => lookup(name),
        }
    }

    const fn of<P: Provider>() -> Self {
        Self {
            service: P::SERVICE,
            has_default_model: P::HAS_DEFAULT_MODEL,
            address: |env| Ok(P::new("", env, &Options::default())?.endpoint().address()),
            connect: |name, model, env, options| {
                Ok(Arc::new(Client::new(
                    name,
                    P::new(model, env, options)?,
                    options,
                )))
            },
        }
    }
}
