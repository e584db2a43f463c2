//! Anthropic's Messages API.

mod reply;
mod request;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use dabble_core::Error;
use reqwest::Url;

use super::{Env, Provider, limit, listed, text};
use crate::transport::{Endpoint, Events, Fault, ServerError, Service, Updates};
use crate::{Effort, Options, Reply, Request};

const HOST: &str = "api.anthropic.com";
/// The API demands a limit on output, and thinking counts towards it. This is what current models allow.
const ASSUMED_MAX_TOKENS: u32 = 128_000;
/// Every model allows this much.
const MIN_MAX_TOKENS: u32 = 4_000;

pub(crate) struct Anthropic {
    endpoint: Endpoint,
    model: String,
    effort: Option<Effort>,
    /// The user's limit on output.
    max_output_tokens: Option<u32>,
    /// The model's own limit, as far as we know it.
    max_tokens: AtomicU32,
    /// Whether the model is known to decide for itself when to think, if it is told to.
    can_think_adaptively: AtomicBool,
}

impl Provider for Anthropic {
    const SERVICE: &'static Service = &Service {
        name: "anthropic",
        url_variable: "ANTHROPIC_BASE_URL",
        key_variable: "ANTHROPIC_API_KEY",
        not_found_hint: "check the model's name, and ANTHROPIC_BASE_URL",
    };

    fn new(model: &str, env: Env<'_>, options: &Options) -> Result<Self, Error> {
        let base = env
            .get(Self::SERVICE.url_variable)
            .unwrap_or_else(|| format!("https://{HOST}"));
        let mut endpoint = Endpoint::new(Self::SERVICE, &base, options)?;
        if let Some(key) = env.get(Self::SERVICE.key_variable) {
            endpoint.add_key("x-api-key", "", &key)?;
        } else if let Some(token) = env.get("ANTHROPIC_AUTH_TOKEN") {
            endpoint.add_key("authorization", "Bearer ", &token)?;
        }
        endpoint.require_key_at(HOST)?;
        endpoint
            .headers
            .push(("anthropic-version", "2023-06-01".to_owned()));
        Ok(Self {
            endpoint,
            model: model.to_owned(),
            effort: options.effort,
            max_output_tokens: options.max_output_tokens,
            max_tokens: AtomicU32::new(ASSUMED_MAX_TOKENS),
            can_think_adaptively: AtomicBool::new(false),
        })
    }

    fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    fn assumed_window(&self) -> usize {
        1_000_000
    }

    async fn look_up_window(&self) -> Result<Option<usize>, Fault> {
        let about = self
            .endpoint
            .get(self.url(&format!("models/{}", self.model)))
            .await?;
        if let Some(most) = limit(&about["max_tokens"]) {
            self.max_tokens.store(most, Ordering::Relaxed);
        }
        let is_adaptive =
            about["capabilities"]["thinking"]["types"]["adaptive"]["supported"] == true;
        self.can_think_adaptively
            .store(is_adaptive, Ordering::Relaxed);
        Ok(limit(&about["max_input_tokens"]).map(|tokens| tokens as usize))
    }

    async fn list_models(&self) -> Result<Vec<String>, Fault> {
        let mut url = self.url("models");
        url.query_pairs_mut().append_pair("limit", "1000");
        let listing = self.endpoint.get(url).await?;
        let usable = listed(&listing, "data")?
            .iter()
            .filter(|model| model["lifecycle"] != "retired");
        Ok(usable.map(|model| text(&model["id"]).to_owned()).collect())
    }

    async fn attempt(&self, request: &Request<'_>, updates: &Updates) -> Result<Reply, Fault> {
        loop {
            let max_tokens = self
                .max_output_tokens
                .unwrap_or_else(|| self.max_tokens.load(Ordering::Relaxed));
            let post = self
                .endpoint
                .post(self.url("messages"), self.body(request, max_tokens));
            match Events::send(post).await {
                Ok(events) => return reply::read(events, updates).await,
                Err(Fault::Server(error)) if self.lower_max_tokens(&error, max_tokens) => {}
                Err(Fault::Server(error)) if request::give_up_thinking(&error, request) => {
                    updates.notice(
                        "anthropic no longer takes some earlier thinking; going on without it"
                            .to_owned(),
                    );
                }
                Err(fault) => return Err(fault),
            }
        }
    }
}

impl Anthropic {
    fn url(&self, path: &str) -> Url {
        let version = if self.endpoint.base_path().ends_with("/v1") {
            ""
        } else {
            "v1/"
        };
        self.endpoint.url(&format!("{version}{path}"))
    }

    /// Halves a limit of our own that was `sent` and refused. Returns whether it did.
    fn lower_max_tokens(&self, error: &ServerError, sent: u32) -> bool {
        let is_refused = ["max_tokens", "max_completion_tokens", "output"]
            .iter()
            .any(|word| error.refuses(word))
            && error.says(&["tokens"]);
        let can_lower = is_refused && self.max_output_tokens.is_none() && sent > MIN_MAX_TOKENS;
        if can_lower {
            self.max_tokens.fetch_min(sent / 2, Ordering::Relaxed);
        }
        can_lower
    }
}
