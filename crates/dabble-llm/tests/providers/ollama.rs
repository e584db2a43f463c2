use std::sync::Arc;

use dabble_core::ErrorKind;
use dabble_llm::testing::{Response, Server};
use dabble_llm::{Ending, Message, Model, Options};
use serde_json::json;

use crate::support::*;

fn ollama(
    responses: impl IntoIterator<Item = Response>,
    options: &Options,
) -> (Server, Arc<dyn Model>) {
    let server = Server::scripted(responses);
    let model = connect(
        "ollama:hf.co/a/b:8b",
        &[("OLLAMA_HOST", &server.url().replace("http://", ""))],
        options,
    )
    .unwrap();
    (server, model)
}

#[test]
fn calls_and_thinking_make_the_round_trip() {
    let function = json!({"name": "run_sql", "arguments": {"share": 0.25}});
    let first = json!({
        "message": {"role": "assistant", "content": "", "thinking": "Count them.", "tool_calls": [{"function": function}]},
        "done": true, "done_reason": "stop", "prompt_eval_count": 900, "eval_count": 40, "total_duration": 5191566416u64,
    });
    let (server, model) = ollama([Response::json(first), five("ollama")], &Options::default());

    let reply = ask(&model).unwrap();
    assert_eq!(reply.usage, usage(900, 40, 0));
    assert_eq!(
        send(&model, &with_results(question(), &reply))
            .unwrap()
            .text,
        "Five."
    );

    let sent = &server.requests()[1];
    let id = &reply.calls[0].id;
    let expected = json!({
        "model": "hf.co/a/b:8b",
        "stream": true,
        "truncate": false,
        "options": {"num_ctx": model.context_tokens()},
        "tools": [{"type": "function", "function": {"name": "run_sql", "description": "Runs a query.", "parameters": schema()}}],
        "messages": [
            {"role": "system", "content": SYSTEM},
            {"role": "user", "content": QUESTION},
            {"role": "assistant", "content": "", "thinking": "Count them.", "tool_calls": [{"id": id, "function": function}]},
            {"role": "tool", "content": "result 0", "tool_name": "run_sql", "tool_call_id": id},
        ],
    });
    assert_eq!((sent.path.as_str(), &sent.body), ("/api/chat", &expected));
}

#[test]
fn a_prompt_beyond_the_window_is_refused_rather_than_cut() {
    let (server, model) = ollama(
        [five("ollama")],
        &Options {
            context_tokens: Some(2048),
            ..Options::default()
        },
    );
    ask(&model).unwrap();
    let error = send(&model, &[Message::User("word ".repeat(2048))]).unwrap_err();

    let sent = server.requests();
    assert_eq!((error.kind, sent.len()), (ErrorKind::Limit, 1));
    assert_eq!(
        (model.context_tokens(), &sent[0].body["options"]["num_ctx"]),
        (2048, &json!(2048))
    );
}

#[test]
fn an_unfinished_reply_is_told_from_one_at_the_output_limit() {
    let reply = |done| {
        Response::json(json!({"message": {"content": "Fi"}, "done": done, "done_reason": "length"}))
    };
    let (_server, model) = ollama([reply(true), reply(false)], &retries(0));
    assert_eq!(
        ask(&model).unwrap().ending,
        Ending::TokenLimit("length".into())
    );
    assert_eq!(ask(&model).unwrap_err().kind, ErrorKind::Outage);
}

#[test]
fn a_missing_model_says_how_to_fetch_it() {
    let (_server, model) = ollama(
        [Response::json(json!({"error": "model 'b' not found"})).status(404)],
        &Options::default(),
    );
    let error = ask(&model).unwrap_err();
    assert!(
        error.message.ends_with("model 'b' not found")
            && error.hint.unwrap().contains("ollama pull")
    );
}
