//! Ollama's own `/api/chat`, which unlike its imitation of OpenAI takes a context size.

use std::net::Ipv6Addr;
use std::sync::OnceLock;

use dabble_core::{Error, ErrorKind};
use reqwest::Method;
use serde_json::{Value, json};

use super::openai::chat_reply::calls;
use super::{Env, Provider, append, count, items, limit, listed, text};
use crate::reply::Original;
use crate::transport::{Endpoint, Events, Fault, Service, Updates};
use crate::{Effort, Ending, Message, Options, Reply, Request, ToolSpec, Usage};

/// A local model takes memory for all of its window, so it gets no more than this unless the user says so.
const LOCAL_WINDOW: usize = 32_768;

pub(crate) struct Ollama {
    endpoint: Endpoint,
    model: String,
    effort: Option<Effort>,
    max_output_tokens: Option<u32>,
    /// The same on every request, since a change makes Ollama load the model again.
    num_ctx: OnceLock<usize>,
}

impl Provider for Ollama {
    const SERVICE: &'static Service = &Service {
        name: "ollama",
        url_variable: "OLLAMA_HOST",
        key_variable: "OLLAMA_API_KEY",
        not_found_hint: "`ollama list` shows the models that are there, and `ollama pull MODEL` fetches one",
    };

    fn new(model: &str, env: Env<'_>, options: &Options) -> Result<Self, Error> {
        let base = base_url(&env.get(Self::SERVICE.url_variable).unwrap_or_default());
        let mut endpoint = Endpoint::new(Self::SERVICE, &base, options)?;
        if let Some(key) = env.get(Self::SERVICE.key_variable) {
            endpoint.add_key("authorization", "Bearer ", &key)?;
        }
        Ok(Self {
            endpoint,
            model: model.to_owned(),
            effort: options.effort,
            max_output_tokens: options.max_output_tokens,
            num_ctx: options
                .context_tokens
                .map_or_else(OnceLock::new, OnceLock::from),
        })
    }

    fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    fn assumed_window(&self) -> usize {
        self.num_ctx.get().copied().unwrap_or(LOCAL_WINDOW)
    }

    async fn look_up_window(&self) -> Result<Option<usize>, Fault> {
        let post = self
            .endpoint
            .request(Method::POST, self.endpoint.url("api/show"));
        let about = Events::fetch(post.json(&json!({"model": self.model}))).await?;
        let info = &about["model_info"];
        let trained =
            limit(&info[format!("{}.context_length", text(&info["general.architecture"]))]);
        let is_hosted =
            about["remote_host"].is_string() || self.endpoint.base.host_str() == Some("ollama.com");
        let window = trained.map(|tokens| {
            if is_hosted {
                tokens as usize
            } else {
                LOCAL_WINDOW.min(tokens as usize)
            }
        });
        Ok(window.map(|window| *self.num_ctx.get_or_init(|| window)))
    }

    async fn list_models(&self) -> Result<Vec<String>, Fault> {
        let listing = self.endpoint.get(self.endpoint.url("api/tags")).await?;
        let names = listed(&listing, "models")?
            .iter()
            .filter_map(|model| model["name"].as_str().or(model["model"].as_str()));
        Ok(names
            .filter(|name| !name.contains("embed"))
            .map(str::to_owned)
            .collect())
    }

    async fn attempt(&self, request: &Request<'_>, updates: &Updates) -> Result<Reply, Fault> {
        self.check_fit(request)?;
        read(
            Events::send(
                self.endpoint
                    .post(self.endpoint.url("api/chat"), self.body(request)),
            )
            .await?,
            updates,
        )
        .await
    }
}

impl Ollama {
    /// Older versions ignore `truncate`, and would drop the start of a long prompt without a word.
    fn check_fit(&self, request: &Request<'_>) -> Result<(), Error> {
        let needed = request.estimated_tokens();
        let window = self.assumed_window();
        if needed <= window {
            return Ok(());
        }
        let message = format!(
            "the request is about {needed} tokens, and {} is given a window of {window}",
            self.endpoint
        );
        Err(Error::of(ErrorKind::Limit, message).hint("raise `context_tokens` under [model]"))
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let system = request
            .system()
            .map(|system| json!({"role": "system", "content": system}));
        let mut body = json!({
            "model": self.model,
            "messages": system.into_iter().chain(request.messages.iter().map(message)).collect::<Value>(),
            "stream": true,
            "truncate": false,
            "options": {"num_ctx": self.assumed_window()},
        });
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(ToolSpec::as_function).collect();
        }
        if let Some(most) = self.max_output_tokens {
            body["options"]["num_predict"] = most.into();
        }
        if let Some(effort) = self.effort {
            body["think"] = match effort {
                Effort::None => false.into(),
                Effort::Minimal | Effort::Low => "low".into(),
                Effort::Medium => "medium".into(),
                Effort::High | Effort::Xhigh | Effort::Max => "high".into(),
            };
        }
        body
    }
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::Assistant(reply) => reply_message(reply),
        Message::ToolResult {
            call_id,
            tool,
            text,
        } => {
            json!({"role": "tool", "content": text, "tool_name": tool, "tool_call_id": call_id})
        }
    }
}

fn reply_message(reply: &Reply) -> Value {
    let mut message = match &reply.original {
        Original::Ollama(message) => message.clone(),
        _ => json!({"role": "assistant", "content": reply.text}),
    };
    if items(&message["tool_calls"]).len() != reply.calls.len() {
        // The calls were read out of the text.
        message["content"] = reply.text.as_str().into();
        message["tool_calls"] = vec![json!({"function": {}}); reply.calls.len()].into();
    }
    // A valid call is unchanged by this.
    for (sent, call) in message
        .get_mut("tool_calls")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .zip(&reply.calls)
    {
        sent["id"] = call.id.as_str().into();
        sent["function"]["name"] = call.name.as_str().into();
        sent["function"]["arguments"] = call.arguments_to_send();
    }
    message
}

async fn read(mut events: Events, updates: &Updates) -> Result<Reply, Fault> {
    let mut message = json!({"role": "assistant", "content": ""});
    let mut tool_calls = Vec::new();
    while let Some(event) = events.next().await? {
        let piece = &event["message"];
        for field in ["content", "thinking"]
            .into_iter()
            .filter(|field| piece[field].is_string())
        {
            append(&mut message[field], text(&piece[field]));
        }
        updates.text(text(&piece["content"]));
        // Each call comes whole.
        tool_calls.extend(
            items(&piece["tool_calls"])
                .iter()
                .filter(|call| call["function"].is_object())
                .cloned(),
        );
        if event["done"] == true {
            if !tool_calls.is_empty() {
                message["tool_calls"] = tool_calls.into();
            }
            return Ok(reply(message, &event));
        }
    }
    Err(events.unfinished())
}

fn reply(message: Value, last_event: &Value) -> Reply {
    Reply {
        text: text(&message["content"]).to_owned(),
        calls: calls(&message),
        usage: Usage {
            input_tokens: count(&last_event["prompt_eval_count"]),
            output_tokens: count(&last_event["eval_count"]),
            cached_tokens: count(&last_event["prompt_eval_cached_count"]),
        },
        ending: match text(&last_event["done_reason"]) {
            "" | "stop" | "tool_calls" => Ending::Complete,
            reason @ "length" => Ending::TokenLimit(reason.to_owned()),
            reason => Ending::Stopped(reason.to_owned()),
        },
        original: Original::Ollama(message),
    }
}

/// Reads `OLLAMA_HOST` as Ollama does: scheme, host and port are each optional, and the port is 11434 only when no
/// scheme is given.
fn base_url(setting: &str) -> String {
    let setting = setting.trim_matches(['"', '\'']).trim();
    let (scheme, rest, default_port) = match setting.split_once("://") {
        Some((scheme, rest)) => (scheme, rest, ""),
        None if setting == "ollama.com" => ("https", setting, ""),
        None => ("http", setting, ":11434"),
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (login, address) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let (host, port) = match address.rfind(':') {
        _ if address.parse::<Ipv6Addr>().is_ok() => (format!("[{address}]"), default_port),
        Some(colon) if !address.ends_with(']') => (address[..colon].to_owned(), &address[colon..]),
        _ => (address.to_owned(), default_port),
    };
    // The server reads the same variable, where these mean "every interface".
    let host = match host.as_str() {
        "" | "0.0.0.0" => "127.0.0.1",
        "[::]" => "[::1]",
        host => host,
    };
    format!("{scheme}://{login}{host}{port}{path}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_form_of_host_becomes_a_url() {
        for (setting, url) in [
            ("", "http://127.0.0.1:11434"),
            (":8080", "http://127.0.0.1:8080"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            ("box", "http://box:11434"),
            ("\"box:1\"", "http://box:1"),
            ("box/ollama", "http://box:11434/ollama"),
            ("::1", "http://[::1]:11434"),
            ("[::]", "http://[::1]:11434"),
            ("[::1]:9", "http://[::1]:9"),
            ("http://box", "http://box"),
            ("https://ann:pw@box/ollama/", "https://ann:pw@box/ollama/"),
            ("ollama.com", "https://ollama.com"),
        ] {
            assert_eq!(super::base_url(setting), url, "{setting:?}");
        }
    }
}
