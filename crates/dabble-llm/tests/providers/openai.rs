use std::collections::HashSet;
use std::sync::Barrier;
use std::thread;

use dabble_core::ErrorKind;
use dabble_llm::testing::{Response, Server};
use dabble_llm::{CancellationToken, Ending, Message, Options, Request};
use serde_json::json;

use crate::support::*;

#[test]
fn parallel_calls_and_reasoning_make_the_round_trip() {
    let details = json!([{"type": "reasoning.encrypted", "data": "b3BhcXVl", "index": 0}]);
    let calls = json!([
        {"type": "function", "id": "a", "function": {"name": "run_sql", "arguments": "{\"share\":0.25}"}},
        {"type": "function", "id": "b", "function": {"name": "run_sql", "arguments": "{\"sql\":\"SELECT 2\"}"}},
    ]);
    let message = json!({
        "role": "assistant", "content": "Looking.", "tool_calls": calls,
        "reasoning_content": "Count them.\n", "reasoning_details": details,
    });
    let first = Response::json(json!({
        "created": 1767225600.5,
        "choices": [{"message": message, "finish_reason": "tool_calls", "logprobs": {"content": [{"logprob": -0.31}]}}],
        "usage": {"prompt_tokens": 900, "completion_tokens": 40.0, "cost": 1.2e-4, "prompt_tokens_details": {"cached_tokens": 768}},
    }));
    let server = Server::scripted([first, Response::openai_text("Five.")]);
    let env = [
        ("OPENAI_BASE_URL", &*server.openai_base_url()),
        ("OPENAI_API_KEY", KEY),
    ];
    let model = connect("openai:gpt-x", &env, &Options::default()).unwrap();

    let reply = ask(&model).unwrap();
    assert_eq!(
        (reply.text.as_str(), reply.usage),
        ("Looking.", usage(900, 40, 768))
    );
    assert_eq!(reply.calls[0].arguments, Ok(json!({"share": 0.25})));
    assert_eq!(
        send(&model, &with_results(question(), &reply))
            .unwrap()
            .text,
        "Five."
    );

    let sent = &server.requests()[1];
    assert_eq!(
        (sent.method.as_str(), sent.path.as_str()),
        ("POST", "/v1/chat/completions")
    );
    assert_eq!(
        sent.header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
    let function =
        json!({"name": "run_sql", "description": "Runs a query.", "parameters": schema()});
    let messages = json!([
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": QUESTION},
        message,
        {"role": "tool", "tool_call_id": "a", "content": "result 0"},
        {"role": "tool", "tool_call_id": "b", "content": "result 1"},
    ]);
    let tools = json!([{"type": "function", "function": function}]);
    let expected = json!({
        "model": "gpt-x", "stream": true, "stream_options": {"include_usage": true}, "tools": tools, "messages": messages,
    });
    assert_eq!(sent.body, expected);
}

#[test]
fn a_models_name_changes_nothing_else() {
    for name in [
        "gpt-5-codex",
        "gpt-6",
        "claude-sonnet-5",
        "qwen-max",
        "o3-mini-high",
        "meta/llama:8b",
        "a::b",
    ] {
        let server = Server::scripted([Response::openai_text("Five.")]);
        let spec = format!("openai:{name}");
        let model = connect(
            &spec,
            &[("OPENAI_BASE_URL", &server.openai_base_url())],
            &Options::default(),
        )
        .unwrap();
        model
            .complete(
                &Request {
                    messages: &question(),
                    ..Request::default()
                },
                &CancellationToken::new(),
            )
            .unwrap();

        let sent = &server.requests()[0];
        assert_eq!(
            (
                model.name(),
                sent.path.as_str(),
                sent.header("authorization")
            ),
            (&*spec, "/v1/chat/completions", None)
        );
        let messages = json!([{"role": "user", "content": QUESTION}]);
        let counted = json!({"include_usage": true});
        assert_eq!(
            sent.body,
            json!({"model": name, "stream": true, "stream_options": counted, "messages": messages})
        );
    }
}

#[test]
fn malformed_arguments_spoil_only_their_own_call() {
    let arguments = [
        json!("{\"sql\": \"SELECT"),
        json!([1]),
        json!(""),
        json!("\"{\\\"sql\\\": \\\"x\\\"}\""),
    ];
    let (server, model) = openai([
        Response::openai_calls(arguments.map(|a| ("run_sql", a))),
        Response::openai_text("Five."),
    ]);

    let reply = ask(&model).unwrap();
    let read: Vec<_> = reply
        .calls
        .iter()
        .map(|call| call.arguments.clone())
        .collect();
    assert_eq!(
        read,
        [
            Err("{\"sql\": \"SELECT".into()),
            Err("[1]".into()),
            Ok(json!({})),
            Ok(json!({"sql": "x"}))
        ]
    );

    send(&model, &with_results(question(), &reply)).unwrap();
    assert_eq!(
        server.requests()[1].messages()[2]["tool_calls"][0]["function"]["arguments"],
        "{}"
    );
}

#[test]
fn ids_are_unique_though_the_server_omits_or_repeats_them() {
    let function = json!({"name": "run_sql", "arguments": {}});
    let calls = json!([{"function": function}, {"id": "0", "function": function}, {"id": "0", "function": function}]);
    let (_server, model) = openai(vec![
        Response::openai_message(
            json!({"tool_calls": calls}),
            "stop"
        );
        2
    ]);

    let first = ask(&model).unwrap();
    let second = send(&model, &with_results(question(), &first)).unwrap();
    let ids: HashSet<_> = first
        .calls
        .iter()
        .chain(&second.calls)
        .map(|call| call.id.as_str())
        .collect();
    assert!(
        ids.len() == 6 && ids.contains("0") && !ids.contains(""),
        "{ids:?}"
    );
}

#[test]
fn a_bare_reply_without_a_content_type_is_read_and_its_usage_estimated() {
    let (_server, model) = openai([Response::raw(
        r#"{"choices": [{"delta": {}, "message": {"content": "<think>Hm.</think>Five."}}]}"#,
    )]);
    let reply = ask(&model).unwrap();
    assert_eq!(reply.text, "Five.");
    assert!(
        (30..120).contains(&reply.usage.input_tokens)
            && (2..20).contains(&reply.usage.output_tokens),
        "{:?}",
        reply.usage
    );
}

#[test]
fn each_way_a_reply_can_end_is_told_apart() {
    let text = || json!({"content": [{"type": "text", "text": "Fi"}]});
    let old_call = json!({"function_call": {"name": "run_sql", "arguments": "{}"}});
    let end = |reason| json!({"choices": [{"delta": {}, "finish_reason": reason}]});
    let hidden_cut = json!({"choices": [{"delta": {}, "finish_reason": "stop", "native_finish_reason": "MAX_TOKENS"}]});
    let unconfirmed = Response::events([
        json!({"choices": [{"delta": {"content": "Fi"}}]}),
        json!("[DONE]"),
    ]);
    for (response, ending) in [
        (
            Response::openai_message(text(), "length"),
            Ending::TokenLimit("length".into()),
        ),
        (
            Response::openai_message(text(), "content_filter"),
            Ending::Stopped("content_filter".into()),
        ),
        (
            Response::openai_message(text(), "RECITATION"),
            Ending::Stopped("RECITATION".into()),
        ),
        (
            Response::openai_message(text(), "tool_calls"),
            Ending::LostCall,
        ),
        (
            Response::openai_message(json!({"refusal": "I will not."}), "stop"),
            Ending::Refused("I will not.".into()),
        ),
        (
            Response::openai_message(old_call, "function_call"),
            Ending::Complete,
        ),
        (unconfirmed, Ending::Unconfirmed),
        (
            Response::events([end("length"), end("stop")]),
            Ending::TokenLimit("length".into()),
        ),
        (
            Response::events([hidden_cut]),
            Ending::TokenLimit("MAX_TOKENS".into()),
        ),
    ] {
        let (_server, model) = openai([response]);
        assert_eq!(ask(&model).unwrap().ending, ending);
    }
}

#[test]
fn the_last_call_of_a_cut_reply_is_not_whole_though_it_parses() {
    let call = |sql| json!({"function": {"name": "run_sql", "arguments": {"sql": sql}}});
    let message = json!({"tool_calls": [call("SELECT 1"), call("SELECT * FROM orders")]});
    let (_server, model) = openai([Response::openai_message(message, "length")]);
    let are_whole: Vec<_> = ask(&model)
        .unwrap()
        .calls
        .iter()
        .map(|call| call.arguments.is_ok())
        .collect();
    assert_eq!(are_whole, [true, false]);
}

#[test]
fn a_streamed_message_goes_back_whole_with_fields_that_we_do_not_know() {
    let delta = |delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
    let signed = json!({"google": {"thought_signature": "c2ln"}});
    let opening = |index, id| json!({"index": index, "id": id, "type": "function", "function": {"name": "run_sql", "arguments": ""}});
    let more =
        |index, text| json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]});
    let stream = Response::events([
        json!({"choices": [], "prompt_filter_results": []}),
        delta(json!({"role": "assistant", "reasoning": "Count "})),
        delta(json!({"role": "assistant", "reasoning": "them.", "content": null})),
        delta(json!({"tool_calls": [opening(0, "a"), opening(1, "b")]})),
        delta(more(1, "{}")),
        delta(more(0, "{\"share\": ")),
        delta(more(0, "0.25}")),
        delta(json!({"tool_calls": [{"index": 0, "extra_content": signed}]})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 900, "completion_tokens": 40}}),
        json!("[DONE]"),
    ]);
    let (server, model) = openai([stream, five("openai")]);

    let reply = ask(&model).unwrap();
    assert_eq!(reply.usage, usage(900, 40, 0));
    send(&model, &with_results(question(), &reply)).unwrap();
    let calls = json!([
        {"id": "a", "type": "function", "function": {"name": "run_sql", "arguments": "{\"share\": 0.25}"}, "extra_content": signed},
        {"id": "b", "type": "function", "function": {"name": "run_sql", "arguments": "{}"}},
    ]);
    let expected = json!({"role": "assistant", "reasoning": "Count them.", "content": null, "tool_calls": calls});
    assert_eq!(server.requests()[1].messages()[2], expected);
}

#[test]
fn streamed_calls_that_share_an_index_or_have_none_stay_apart() {
    for index in [json!(0), json!(null)] {
        let call = |sql| {
            let function = json!({"name": "run_sql", "arguments": json!({"sql": sql}).to_string()});
            json!({"choices": [{"delta": {"tool_calls": [{"index": index, "function": function}]}}]})
        };
        let end = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
        let (_server, model) = openai([Response::events([call("a"), call("b"), end])]);
        let read: Vec<_> = ask(&model)
            .unwrap()
            .calls
            .into_iter()
            .map(|call| call.arguments)
            .collect();
        assert_eq!(read, [Ok(json!({"sql": "a"})), Ok(json!({"sql": "b"}))]);
    }
}

#[test]
fn what_a_server_refuses_of_our_own_accord_is_left_out_from_then_on() {
    let server = Server::scripted([
        Response::error(
            400,
            "Unrecognized request argument supplied: stream_options",
        ),
        Response::error(
            400,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        ),
        Response::error(
            400,
            "Your organization must be verified to stream this model.",
        ),
        five("openai"),
        five("openai"),
    ]);
    let model = server
        .connect_openai(&Options {
            max_output_tokens: Some(99),
            ..Options::default()
        })
        .unwrap();
    assert!(ask(&model).and(ask(&model)).is_ok());

    let last = &server.requests()[4].body;
    assert_eq!(
        (&last["stream"], &last["max_completion_tokens"]),
        (&json!(false), &json!(99))
    );
    assert_eq!(
        (last.get("stream_options"), last.get("max_tokens")),
        (None, None)
    );
}

#[test]
fn the_error_behind_a_gateway_is_shown_and_understood() {
    let raw = json!({"error": {"message": "Too many tokens.", "code": "context_length_exceeded"}})
        .to_string();
    let body = json!({"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}});
    let (_server, model) = openai([Response::json(body).status(400)]);
    let error = ask(&model).unwrap_err();
    assert!(
        error.kind == ErrorKind::Limit && error.message.ends_with("Too many tokens."),
        "{error:?}"
    );
}

#[test]
fn threads_are_served_at_the_same_time() {
    let all_arrived = Barrier::new(4);
    let server = Server::answering(move |request| {
        all_arrived.wait();
        Response::openai_text(request.last_text())
    });
    let model = &server.connect_openai(&retries(0)).unwrap();
    thread::scope(|scope| {
        for n in 0..4 {
            scope.spawn(move || {
                assert_eq!(
                    send(model, &[Message::User(n.to_string())]).unwrap().text,
                    n.to_string()
                )
            });
        }
    });
}

#[tokio::test]
async fn a_call_from_inside_another_runtime_works() {
    let (_server, model) = openai([Response::openai_text("Five.")]);
    assert_eq!(ask(&model).unwrap().text, "Five.");
}
