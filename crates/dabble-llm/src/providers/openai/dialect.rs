//! Which variant of OpenAI's protocols a server accepts, learnt from its errors.

use super::address::Host;
use crate::transport::ServerError;
use crate::{Api, Options};

const NAMES_OF_RESPONSES: &[&str] = &["/responses", "responses api", "responses endpoint"];

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Dialect {
    pub api: Api,
    /// Whether the user chose the API, or the server has turned down the other one.
    is_api_settled: bool,
    pub streams: bool,
    /// Whether Chat Completions takes `stream_options`.
    pub counts_streamed_tokens: bool,
    /// Whether Responses takes `include` for encrypted reasoning.
    pub encrypts_reasoning: bool,
    /// The name of the limit on output in Chat Completions. Many imitators ignore the newer one.
    pub limit_field: &'static str,
}

impl Dialect {
    pub fn new(host: Host, options: &Options) -> Self {
        let usual_api = if matches!(host, Host::OpenAi | Host::Azure) {
            Api::Responses
        } else {
            Api::Chat
        };
        Self {
            api: options.api.unwrap_or(usual_api),
            is_api_settled: options.api.is_some(),
            streams: options
                .extra_body
                .get("stream")
                .is_none_or(|stream| stream != false),
            counts_streamed_tokens: true,
            encrypts_reasoning: true,
            limit_field: if host == Host::Other {
                "max_tokens"
            } else {
                "max_completion_tokens"
            },
        }
    }

    /// What to try after a request in this dialect was refused, if the dialect was to blame.
    pub fn after(self, error: &ServerError) -> Option<Self> {
        let is_refusal = matches!(error.status, 400 | 404 | 405 | 422 | 501);
        let names_responses = is_refusal && error.says(NAMES_OF_RESPONSES);
        let rules_out_chat =
            is_refusal && error.says(&["chat/completions"]) && error.says_unsupported();
        let lacks_path =
            matches!(error.status, 404 | 405 | 501) && !error.says(&["model", "deployment"]);
        let next = match self.api {
            Api::Chat if !self.is_api_settled && (names_responses || rules_out_chat) => Self {
                api: Api::Responses,
                ..self
            },
            // A gateway may pass on the advice to use Responses, and not have it.
            Api::Responses
                if !self.is_api_settled
                    && (lacks_path || names_responses && error.says_unsupported()) =>
            {
                Self {
                    api: Api::Chat,
                    is_api_settled: true,
                    ..self
                }
            }
            Api::Chat if error.refuses("stream_options") => Self {
                counts_streamed_tokens: false,
                ..self
            },
            Api::Chat if error.refuses("max_completion_tokens") => Self {
                limit_field: "max_completion_tokens",
                ..self
            },
            Api::Responses
                if error.refuses("include")
                    || error.says(&["encrypted content is not supported"]) =>
            {
                Self {
                    encrypts_reasoning: false,
                    ..self
                }
            }
            _ if error.refuses("stream") || error.refuses("streaming") => Self {
                streams: false,
                ..self
            },
            _ => self,
        };
        (next != self).then_some(next)
    }
}
