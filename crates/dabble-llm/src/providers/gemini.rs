//! Gemini's `streamGenerateContent`, at Google AI and at Vertex.

use dabble_core::Error;
use reqwest::Url;
use serde_json::{Value, json};

use super::{Env, Provider, count, items, join_turns, limit, listed, or_placeholder, text};
use crate::calls::{UNNAMED_TOOL, is_own_id};
use crate::reply::Original;
use crate::transport::{Endpoint, Events, Fault, Service, Updates};
use crate::{Effort, Ending, Message, Options, Reply, Request, ToolCall, ToolSpec, Usage};

const HOST: &str = "generativelanguage.googleapis.com";
/// Google's stand-in for the signature of a call that Gemini did not sign, such as one read out of text.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(crate) struct Gemini {
    endpoint: Endpoint,
    model: String,
    effort: Option<Effort>,
    max_output_tokens: Option<u32>,
}

impl Provider for Gemini {
    const SERVICE: &'static Service = &Service {
        name: "gemini",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variable: "GEMINI_API_KEY",
        not_found_hint: "check the model's name, and GOOGLE_GEMINI_BASE_URL",
    };

    fn new(model: &str, env: Env<'_>, options: &Options) -> Result<Self, Error> {
        let base = env
            .get(Self::SERVICE.url_variable)
            .or_else(|| env.get("GEMINI_BASE_URL"));
        let mut endpoint = Endpoint::new(
            Self::SERVICE,
            &base.unwrap_or_else(|| format!("https://{HOST}")),
            options,
        )?;
        if let Some(key) = env
            .get(Self::SERVICE.key_variable)
            .or_else(|| env.get("GOOGLE_API_KEY"))
        {
            endpoint.add_key("x-goog-api-key", "", &key)?;
        }
        endpoint.require_key_at(HOST)?;
        let model = model.strip_prefix("models/").unwrap_or(model).to_owned();
        Ok(Self {
            endpoint,
            model,
            effort: options.effort,
            max_output_tokens: options.max_output_tokens,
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
            .get(self.url(&format!("models/{}", self.model), None))
            .await?;
        Ok(limit(&about["inputTokenLimit"]).map(|tokens| tokens as usize))
    }

    async fn list_models(&self) -> Result<Vec<String>, Fault> {
        let listing = self
            .endpoint
            .get(self.url("models", Some(("pageSize", "1000"))))
            .await?;
        let chats = |model: &&Value| {
            model["supportedGenerationMethods"]
                .as_array()
                .is_none_or(|all| all.contains(&json!("generateContent")))
        };
        let names = listed(&listing, "models")?
            .iter()
            .filter(chats)
            .map(|model| text(&model["name"]));
        Ok(names
            .map(|name| name.trim_start_matches("models/").to_owned())
            .collect())
    }

    async fn attempt(&self, request: &Request<'_>, updates: &Updates) -> Result<Reply, Fault> {
        let url = self.url(
            &format!("models/{}:streamGenerateContent", self.model),
            Some(("alt", "sse")),
        );
        read(
            Events::send(self.endpoint.post(url, self.body(request))).await?,
            request.tools,
            updates,
        )
        .await
    }
}

impl Gemini {
    fn url(&self, path: &str, parameter: Option<(&str, &str)>) -> Url {
        // At Vertex, the base goes on after the version: `/v1/publishers/google`.
        let base = self.endpoint.base_path();
        let has_version = base.ends_with("/publishers/google")
            || ["/v1", "/v1beta", "/v1alpha"]
                .iter()
                .any(|version| base.ends_with(version));
        let mut url = self.endpoint.url(&format!(
            "{}{path}",
            if has_version { "" } else { "v1beta/" }
        ));
        if let Some((name, value)) = parameter {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    /// These neither sign their calls nor take a level of thinking.
    fn is_before_gemini_3(&self) -> bool {
        self.model.starts_with("gemini-1.") || self.model.starts_with("gemini-2.")
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let turns = join_turns(request.messages.iter().map(|message| self.turn(message)));
        let contents: Value = turns
            .into_iter()
            .map(|(role, parts)| json!({"role": role, "parts": parts}))
            .collect();
        let mut body = json!({"contents": contents});
        if let Some(system) = request.system() {
            body["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        if !request.tools.is_empty() {
            let declare = |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema});
            body["tools"] = json!([{"functionDeclarations": request.tools.iter().map(declare).collect::<Value>()}]);
        }
        if let Some(most) = self.max_output_tokens {
            body["generationConfig"]["maxOutputTokens"] = most.into();
        }
        if let Some(effort) = self.effort {
            body["generationConfig"]["thinkingConfig"] = self.thinking(effort);
        }
        body
    }

    fn thinking(&self, effort: Effort) -> Value {
        // The budgets are within what every model of Gemini 2.5 takes.
        let (level, budget) = match effort {
            Effort::None => return json!({"thinkingBudget": 0}),
            Effort::Minimal => ("MINIMAL", 512),
            Effort::Low => ("LOW", 2_048),
            Effort::Medium => ("MEDIUM", 8_192),
            Effort::High => ("HIGH", 24_576),
            Effort::Xhigh | Effort::Max => ("XHIGH", 24_576),
        };
        if self.is_before_gemini_3() {
            json!({"thinkingBudget": budget})
        } else {
            json!({"thinkingLevel": level})
        }
    }

    fn turn(&self, message: &Message) -> (&'static str, Vec<Value>) {
        match message {
            Message::User(text) => ("user", vec![json!({"text": or_placeholder(text)})]),
            Message::Assistant(reply) => ("model", self.reply_parts(reply)),
            Message::ToolResult {
                call_id,
                tool,
                text,
            } => {
                let mut result = json!({"name": tool, "response": {"output": text}});
                // Gemini gets back only the ids that it gave.
                if !is_own_id(call_id) {
                    result["id"] = call_id.as_str().into();
                }
                ("user", vec![json!({"functionResponse": result})])
            }
        }
    }

    fn reply_parts(&self, reply: &Reply) -> Vec<Value> {
        let mut parts = if let Original::Gemini(parts) = &reply.original {
            parts.clone()
        } else {
            Vec::new()
        };
        if parts.iter().filter(|part| is_call(part)).count() != reply.calls.len()
            || parts.is_empty()
        {
            // The calls were read out of the text, or the reply is not Gemini's.
            parts.retain(is_thought);
            let has_text = !reply.text.trim().is_empty() || reply.calls.is_empty();
            parts.extend(has_text.then(|| json!({"text": or_placeholder(&reply.text)})));
            parts.extend(
                reply
                    .calls
                    .iter()
                    .map(|call| json!({"functionCall": {"name": call.name, "args": call.arguments_to_send()}})),
            );
        }
        let first_call = parts.iter_mut().find(|part| is_call(part));
        if let Some(call) = first_call
            .filter(|call| call["thoughtSignature"].is_null() && !self.is_before_gemini_3())
        {
            call["thoughtSignature"] = UNSIGNED.into();
        }
        parts
    }
}

async fn read(mut events: Events, tools: &[ToolSpec], updates: &Updates) -> Result<Reply, Fault> {
    let mut reply = Reply::default();
    let mut parts = Vec::new();
    let mut last = None;
    while let Some(event) = events.next().await? {
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            return Ok(Reply {
                ending: Ending::Stopped(reason.to_owned()),
                ..reply
            });
        }
        if event["usageMetadata"].is_object() {
            reply.usage = usage(&event["usageMetadata"]);
        }
        let candidate = &event["candidates"][0];
        // A stream often ends with a part that is empty, which Gemini does not take back.
        for part in items(&candidate["content"]["parts"])
            .iter()
            .filter(|part| **part != json!({"text": ""}))
        {
            if is_call(part) {
                let call = &part["functionCall"];
                reply.calls.push(ToolCall::read(
                    call["id"].as_str(),
                    call["name"].as_str(),
                    &call["args"],
                ));
            } else if !is_thought(part) {
                reply.text += text(&part["text"]);
                updates.text(text(&part["text"]));
            }
            parts.push(part.clone());
        }
        if !matches!(
            text(&candidate["finishReason"]),
            "" | "FINISH_REASON_UNSPECIFIED"
        ) {
            events.mark_reply_whole();
            last = Some(candidate.clone());
        }
    }
    let last = last.ok_or_else(|| events.unfinished())?;
    match text(&last["finishReason"]) {
        "STOP" => {}
        "MALFORMED_FUNCTION_CALL" => reply
            .calls
            .push(malformed_call(text(&last["finishMessage"]), tools)),
        reason @ ("MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL") => {
            return Err(Fault::Malformed(reason.to_owned()));
        }
        reason @ ("MAX_TOKENS" | "CONTINUATION") => {
            reply.ending = Ending::TokenLimit(reason.to_owned())
        }
        reason => reply.ending = Ending::Stopped(reason.to_owned()),
    }
    Ok(Reply {
        original: Original::Gemini(parts),
        ..reply
    })
}

fn usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: count(&usage["promptTokenCount"]),
        output_tokens: count(&usage["candidatesTokenCount"])
            .saturating_add(count(&usage["thoughtsTokenCount"])),
        cached_tokens: count(&usage["cachedContentTokenCount"]),
    }
}

/// Gemini keeps back a call that it cannot parse, and at best quotes it in its message.
fn malformed_call(message: &str, tools: &[ToolSpec]) -> ToolCall {
    let named = tools
        .iter()
        .filter_map(|tool| Some((message.find(&tool.name)?, tool.name.as_str())))
        .min();
    let name = named.map_or(UNNAMED_TOOL, |(_, name)| name);
    ToolCall {
        id: String::new(),
        name: name.to_owned(),
        arguments: Err(or_placeholder(message).to_owned()),
    }
}

fn is_call(part: &Value) -> bool {
    part["functionCall"].is_object()
}

fn is_thought(part: &Value) -> bool {
    part["thought"] == true
}
