//! OpenAI, Azure, and every server that imitates them: Responses or Chat Completions, as the server wants.

mod address;
mod chat;
pub(super) mod chat_reply;
mod dialect;
mod responses;

use std::sync::{Mutex, MutexGuard, PoisonError};

use address::Host;
use dabble_core::Error;
use dialect::Dialect;
use serde_json::Value;

use super::{Env, Provider, items, limit, listed, text};
use crate::transport::{Endpoint, Events, Fault, Service, Updates};
use crate::{Api, Effort, Options, Reply, Request};

/// Where a listing has a model's window: OpenRouter, vLLM, Groq, Mistral, LiteLLM and llama.cpp, in this order.
const WINDOW_PLACES: [&str; 6] = [
    "/context_length",
    "/max_model_len",
    "/context_window",
    "/max_context_length",
    "/max_input_tokens",
    "/meta/n_ctx",
];
/// A listing does not say what a model is for, so its name has to.
const NOT_FOR_CHAT: [&str; 11] = [
    "embed",
    "whisper",
    "tts",
    "transcribe",
    "audio",
    "realtime",
    "dall-e",
    "image",
    "sora",
    "moderation",
    "rerank",
];

pub(crate) struct OpenAi {
    endpoint: Endpoint,
    host: Host,
    model: String,
    effort: Option<Effort>,
    max_output_tokens: Option<u32>,
    dialect: Mutex<Dialect>,
}

impl Provider for OpenAi {
    const SERVICE: &'static Service = &Service {
        name: "openai",
        url_variable: "OPENAI_BASE_URL",
        key_variable: "OPENAI_API_KEY",
        not_found_hint: "check the model's name, and OPENAI_BASE_URL, which usually ends in /v1",
    };

    fn new(model: &str, env: Env<'_>, options: &Options) -> Result<Self, Error> {
        let (endpoint, host) = address::find(env, options)?;
        Ok(Self {
            dialect: Mutex::new(Dialect::new(host, options)),
            endpoint,
            host,
            model: model.to_owned(),
            effort: options.effort,
            max_output_tokens: options.max_output_tokens,
        })
    }

    fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// OpenAI tells no model's window. This is the input that its current ones take; a smaller one says so in an error.
    fn assumed_window(&self) -> usize {
        if self.host == Host::Other && self.dialect().api == Api::Chat {
            128_000
        } else {
            922_000
        }
    }

    async fn look_up_window(&self) -> Result<Option<usize>, Fault> {
        if self.host != Host::Other {
            return Ok(None);
        }
        let listing = self.endpoint.get(self.endpoint.url("models")).await?;
        let about = match items(&listing["data"]) {
            // llama.cpp answers with its one model, whatever name it is given.
            [only] if only["owned_by"] == "llamacpp" => Some(only),
            models => models.iter().find(|model| model["id"] == *self.model),
        };
        let window = WINDOW_PLACES
            .iter()
            .find_map(|place| limit(about?.pointer(place)?));
        Ok(window.map(|tokens| tokens as usize))
    }

    async fn list_models(&self) -> Result<Vec<String>, Fault> {
        let listing = self.endpoint.get(self.endpoint.url("models")).await?;
        let mut models: Vec<&Value> = listed(&listing, "data")?.iter().collect();
        models.sort_by_key(|model| std::cmp::Reverse(model["created"].as_u64()));
        let names = models
            .into_iter()
            .map(|model| text(&model["id"]).to_owned());
        Ok(names
            .filter(|name| !NOT_FOR_CHAT.iter().any(|word| name.contains(word)))
            .collect())
    }

    async fn attempt(&self, request: &Request<'_>, updates: &Updates) -> Result<Reply, Fault> {
        loop {
            let dialect = *self.dialect();
            let post = match dialect.api {
                Api::Responses => self.endpoint.post(
                    address::responses_url(&self.endpoint),
                    self.responses_body(request, dialect),
                ),
                Api::Chat => self.endpoint.post(
                    self.endpoint.url("chat/completions"),
                    self.chat_body(request, dialect),
                ),
            };
            match Events::send(post).await {
                Ok(events) if dialect.api == Api::Responses => {
                    return responses::read(events, updates).await;
                }
                Ok(events) => return chat_reply::read(events, updates).await,
                Err(Fault::Server(error)) => {
                    *self.dialect() = dialect.after(&error).ok_or(Fault::Server(error))?
                }
                Err(fault) => return Err(fault),
            }
        }
    }
}

impl OpenAi {
    fn dialect(&self) -> MutexGuard<'_, Dialect> {
        self.dialect.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
