use std::sync::{Arc, Mutex};

use dabble_core::Error;
use dabble_llm::testing::{Response, Server};
use dabble_llm::{
    CancellationToken, Message, Model, Options, Reply, Request, ToolSpec, Usage, connect_with_env,
};
use serde_json::{Value, json};

pub const KEY: &str = "sk-test-0123456789abcdef";
pub const SYSTEM: &str = "Answer from the data.";
pub const QUESTION: &str = "How many orders?";

/// The providers that need nothing but an address, each with the variables for its address and key.
pub const PROVIDERS: [(&str, &str, &str); 4] = [
    ("openai:m", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    ("anthropic:m", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    ("gemini:m", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    ("ollama:m", "OLLAMA_HOST", "OLLAMA_API_KEY"),
];

pub fn connect(
    spec: &str,
    env: &[(&str, &str)],
    options: &Options,
) -> Result<Arc<dyn Model>, Error> {
    connect_with_env(spec, options, &|name| {
        env.iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value.to_string())
    })
}

/// A reply that says "Five." in the wire format of `spec`.
pub fn five(spec: &str) -> Response {
    match spec.split(':').next() {
        Some("anthropic") => Response::json(
            json!({"content": [{"type": "text", "text": "Five."}], "stop_reason": "end_turn"}),
        ),
        Some("gemini") => Response::json(
            json!({"candidates": [{"content": {"parts": [{"text": "Five."}]}, "finishReason": "STOP"}]}),
        ),
        Some("ollama") => Response::json(
            json!({"message": {"role": "assistant", "content": "Five."}, "done": true}),
        ),
        _ => Response::openai_text("Five."),
    }
}

/// A stream that says "Five." in two pieces, in the wire format of `spec`. Its first two events hold "Fi" and no more.
pub fn five_streamed(spec: &str) -> Response {
    match spec.split(':').next() {
        Some("anthropic") => {
            let piece = |text| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
            Response::events([
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
                piece("Fi"),
                piece("ve."),
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
                json!({"type": "message_stop"}),
            ])
        }
        Some("gemini") => {
            let piece = |text, reason| json!({"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": reason}]});
            Response::events([
                piece("", None),
                piece("Fi", None),
                piece("ve.", Some("STOP")),
            ])
        }
        Some("ollama") => {
            let piece = |text, done| json!({"message": {"role": "assistant", "content": text}, "done": done});
            Response::lines([
                piece("", false),
                piece("Fi", false),
                piece("ve.", false),
                piece("", true),
            ])
        }
        _ => Response::openai_stream(&["", "Fi", "ve."], "stop"),
    }
}

/// A failure that may be tried again without a wait.
pub fn passing(status: u16, message: &str) -> Response {
    Response::error(status, message).header("retry-after", "0")
}

pub fn schema() -> Value {
    json!({"type": "object", "properties": {"sql": {"type": "string"}, "share": {"type": "number", "maximum": 0.5}}})
}

pub fn tools() -> Vec<ToolSpec> {
    vec![ToolSpec {
        name: "run_sql".into(),
        description: "Runs a query.".into(),
        schema: schema(),
    }]
}

pub fn usage(input_tokens: u64, output_tokens: u64, cached_tokens: u64) -> Usage {
    Usage {
        input_tokens,
        output_tokens,
        cached_tokens,
    }
}

pub fn question() -> Vec<Message> {
    vec![Message::User(QUESTION.into())]
}

pub fn ask(model: &Arc<dyn Model>) -> Result<Reply, Error> {
    send(model, &question())
}

/// The reply to the question, and each draft of it.
pub fn ask_with_drafts(model: &Arc<dyn Model>) -> (Result<Reply, Error>, Vec<String>) {
    let mut drafts = Vec::new();
    let request = Request {
        system: SYSTEM,
        messages: &question(),
        tools: &tools(),
        deadline: None,
    };
    let reply = model.stream(&request, &CancellationToken::new(), &mut |draft| {
        drafts.push(draft.to_owned())
    });
    (reply, drafts)
}

pub fn send(model: &Arc<dyn Model>, messages: &[Message]) -> Result<Reply, Error> {
    model.complete(
        &Request {
            system: SYSTEM,
            messages,
            tools: &tools(),
            deadline: None,
        },
        &CancellationToken::new(),
    )
}

/// `history`, then `reply`, then "result N" for each of its calls.
pub fn with_results(mut history: Vec<Message>, reply: &Reply) -> Vec<Message> {
    history.push(Message::Assistant(reply.clone()));
    history.extend(
        reply
            .calls
            .iter()
            .enumerate()
            .map(|(n, call)| Message::ToolResult {
                call_id: call.id.clone(),
                tool: call.name.clone(),
                text: format!("result {n}"),
            }),
    );
    history
}

pub fn openai(responses: impl IntoIterator<Item = Response>) -> (Server, Arc<dyn Model>) {
    let server = Server::scripted(responses);
    let model = server.connect_openai(&Options::default()).unwrap();
    (server, model)
}

pub fn retries(max_retries: u32) -> Options {
    Options {
        max_retries: Some(max_retries),
        ..Options::default()
    }
}

/// `options`, with its notices collected.
pub fn listening(options: Options) -> (Options, Arc<Mutex<Vec<String>>>) {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let noticed = lines.clone();
    (
        Options {
            on_notice: Some(Arc::new(move |line| {
                noticed.lock().unwrap().push(line.to_owned())
            })),
            ..options
        },
        lines,
    )
}
