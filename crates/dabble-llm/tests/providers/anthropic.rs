use std::sync::Arc;

use dabble_llm::testing::{Response, Server};
use dabble_llm::{Ending, Message, Model, Options, Reply};
use serde_json::{Value, json};

use crate::support::*;

fn anthropic(responses: impl IntoIterator<Item = Response>) -> (Server, Arc<dyn Model>) {
    let server = Server::scripted(responses);
    let env = [
        ("ANTHROPIC_BASE_URL", &*server.url()),
        ("ANTHROPIC_API_KEY", KEY),
    ];
    let model = connect("anthropic:claude-x-max", &env, &Options::default()).unwrap();
    (server, model)
}

fn message(content: &Value, stop_reason: &str) -> Response {
    let usage = json!({"input_tokens": 10, "cache_creation_input_tokens": 90, "cache_read_input_tokens": 800, "output_tokens": 40});
    Response::json(
        json!({"type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason, "usage": usage}),
    )
}

#[test]
fn a_streamed_reply_goes_back_as_it_came_and_in_its_order() {
    let content = json!([
        {"type": "thinking", "thinking": "Count them.", "signature": "c2lnMQ=="},
        {"type": "redacted_thinking", "data": "b3BhcXVl"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "toolu_a", "name": "run_sql", "input": {"share": 0.25}, "caller": {"type": "direct"}},
        {"type": "thinking", "thinking": "", "signature": "c2lnMg=="},
        {"type": "tool_use", "id": "toolu_b", "name": "run_sql", "input": {}},
    ]);
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, kind, field: &str, piece| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: piece}});
    let thinking = || json!({"type": "thinking", "thinking": "", "signature": ""});
    let counted = json!({"input_tokens": 10, "cache_creation_input_tokens": 90, "cache_read_input_tokens": 800, "output_tokens": 1});
    let stream = Response::events([
        json!({"type": "message_start", "message": {"content": [], "usage": counted}}),
        start(0, thinking()),
        delta(0, "thinking_delta", "thinking", "Count "),
        delta(0, "thinking_delta", "thinking", "them."),
        delta(0, "signature_delta", "signature", "c2lnMQ=="),
        json!({"type": "ping"}),
        start(1, content[1].clone()),
        start(2, json!({"type": "text", "text": ""})),
        delta(2, "text_delta", "text", "Looking."),
        start(
            3,
            json!({"type": "tool_use", "id": "toolu_a", "name": "run_sql", "input": {}, "caller": {"type": "direct"}}),
        ),
        delta(3, "input_json_delta", "partial_json", "{\"share\": 0."),
        delta(3, "input_json_delta", "partial_json", "25}"),
        start(4, thinking()),
        delta(4, "signature_delta", "signature", "c2lnMg=="),
        start(5, content[5].clone()),
        delta(5, "input_json_delta", "partial_json", ""),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 40}}),
        json!({"type": "message_stop"}),
    ]);
    let (server, model) = anthropic([stream, five("anthropic")]);

    let reply = ask(&model).unwrap();
    assert_eq!(
        (reply.text.as_str(), reply.usage),
        ("Looking.", usage(900, 40, 800))
    );
    assert_eq!(reply.calls[0].arguments, Ok(json!({"share": 0.25})));
    assert_eq!(
        send(&model, &with_results(question(), &reply))
            .unwrap()
            .text,
        "Five."
    );

    let sent = &server.requests()[1];
    assert_eq!(sent.path, "/v1/messages");
    assert_eq!(
        (sent.header("x-api-key"), sent.header("anthropic-version")),
        (Some(KEY), Some("2023-06-01"))
    );
    let cached = json!({"type": "ephemeral"});
    let results = json!([
        {"type": "tool_result", "tool_use_id": "toolu_a", "content": "result 0"},
        {"type": "tool_result", "tool_use_id": "toolu_b", "content": "result 1", "cache_control": cached},
    ]);
    let expected = json!({
        "model": "claude-x-max",
        "max_tokens": 128_000,
        "stream": true,
        "system": [{"type": "text", "text": SYSTEM, "cache_control": cached}],
        "tools": [{"name": "run_sql", "description": "Runs a query.", "input_schema": schema()}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": QUESTION}]},
            {"role": "assistant", "content": content},
            {"role": "user", "content": results},
        ],
    });
    assert_eq!(sent.body, expected);
}

#[test]
fn thinking_that_the_server_no_longer_takes_is_left_out_from_then_on() {
    let step = |signature: &str| {
        let call = json!({"type": "tool_use", "id": signature, "name": "run_sql", "input": {}});
        message(
            &json!([{"type": "thinking", "thinking": "", "signature": signature}, call]),
            "tool_use",
        )
    };
    let refusal = Response::error(
        400,
        "messages.1.content.0: Invalid `signature` in `thinking` block.",
    );
    let (server, model) = anthropic([step("old"), refusal, step("new"), five("anthropic")]);

    let history = with_results(question(), &ask(&model).unwrap());
    let history = with_results(history.clone(), &send(&model, &history).unwrap());
    assert_eq!(send(&model, &history).unwrap().text, "Five.");

    let last = &server.requests()[3];
    assert_eq!(last.messages()[1]["content"][0]["type"], "tool_use");
    assert_eq!(last.messages()[3]["content"][0]["signature"], "new");
}

#[test]
fn an_empty_turn_is_not_sent_empty() {
    let (server, model) = anthropic([five("anthropic")]);
    send(
        &model,
        &[
            Message::User(QUESTION.into()),
            Message::Assistant(Reply::default()),
            Message::User("Go on.".into()),
        ],
    )
    .unwrap();
    assert_eq!(
        server.requests()[0].messages()[1]["content"][0]["text"],
        "(empty)"
    );
}

#[test]
fn each_way_a_reply_can_end_is_told_apart() {
    for (reason, ending) in [
        ("end_turn", Ending::Complete),
        ("max_tokens", Ending::TokenLimit("max_tokens".into())),
        (
            "model_context_window_exceeded",
            Ending::TokenLimit("model_context_window_exceeded".into()),
        ),
        ("refusal", Ending::Refused("refusal".into())),
        ("pause_turn", Ending::Stopped("pause_turn".into())),
        ("tool_use", Ending::LostCall),
    ] {
        let (_server, model) =
            anthropic([message(&json!([{"type": "text", "text": "Fi"}]), reason)]);
        assert_eq!(ask(&model).unwrap().ending, ending);
    }
}

#[test]
fn thinking_that_was_cut_does_not_go_back() {
    let call = json!({"type": "tool_use", "id": "a", "name": "run_sql", "input": {}});
    let content = json!([call, {"type": "thinking", "thinking": "And th", "signature": ""}]);
    let (server, model) = anthropic([message(&content, "max_tokens"), five("anthropic")]);
    send(&model, &with_results(question(), &ask(&model).unwrap())).unwrap();
    assert_eq!(server.requests()[1].messages()[1]["content"], json!([call]));
}

#[test]
fn an_output_limit_that_we_assumed_is_lowered_until_it_is_taken() {
    let refusal = || {
        Response::error(
            400,
            "max_tokens: 128000 > 32000, which is the maximum allowed number of output tokens",
        )
    };
    let (server, model) = anthropic([refusal(), refusal(), five("anthropic"), five("anthropic")]);
    assert!(ask(&model).and(ask(&model)).is_ok());
    let limits: Vec<_> = server
        .requests()
        .iter()
        .map(|sent| sent.body["max_tokens"].clone())
        .collect();
    assert_eq!(limits, [128_000, 64_000, 32_000, 32_000]);
}

#[test]
fn a_gateway_may_take_a_bearer_token() {
    let server = Server::scripted([five("anthropic")]);
    let env = [
        ("ANTHROPIC_BASE_URL", &*server.url()),
        ("ANTHROPIC_AUTH_TOKEN", "t0ken"),
    ];
    ask(&connect("anthropic:m", &env, &Options::default()).unwrap()).unwrap();
    let sent = &server.requests()[0];
    assert_eq!(
        (sent.header("authorization"), sent.header("x-api-key")),
        (Some("Bearer t0ken"), None)
    );
}
