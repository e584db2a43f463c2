use std::sync::Arc;

use dabble_core::ErrorKind;
use dabble_llm::testing::{Response, Server};
use dabble_llm::{Api, Effort, Ending, Model, Options};
use serde_json::{Value, json};

use crate::support::*;

const USE_RESPONSES: &str = "Function tools with reasoning_effort are not supported for gpt-x in /v1/chat/completions. \
                             To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

fn responses(script: impl IntoIterator<Item = Response>) -> (Server, Arc<dyn Model>) {
    let server = Server::scripted(script);
    let model = server
        .connect_openai(&Options {
            api: Some(Api::Responses),
            ..retries(1)
        })
        .unwrap();
    (server, model)
}

fn message(phase: &str, text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
    json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": phase, "content": content})
}

fn completed(output: &[Value]) -> Response {
    let usage = json!({"input_tokens": 900, "output_tokens": 40, "input_tokens_details": {"cached_tokens": 768}});
    let items = output
        .iter()
        .map(|item| json!({"type": "response.output_item.done", "item": item}));
    let response = json!({"status": "completed", "error": null, "output": output, "usage": usage});
    Response::events(items.chain([json!({"type": "response.completed", "response": response})]))
}

fn five() -> Response {
    completed(&[message("final_answer", "Five.")])
}

fn paths(server: &Server) -> Vec<String> {
    server
        .requests()
        .into_iter()
        .map(|request| request.path)
        .collect()
}

#[test]
fn nothing_is_stored_and_each_item_goes_back_as_it_came() {
    let output = [
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "b3BhcXVl"}),
        message("commentary", "Looking."),
        json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "run_sql", "arguments": "{\"share\": 0.25}"}),
    ];
    let server = Server::scripted([completed(&output), five()]);
    let options = Options {
        api: Some(Api::Responses),
        effort: Some(Effort::Low),
        max_output_tokens: Some(99),
        ..retries(0)
    };
    let model = server.connect_openai(&options).unwrap();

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

    let expected = json!({
        "model": "scripted",
        "store": false,
        "stream": true,
        "include": ["reasoning.encrypted_content"],
        "reasoning": {"effort": "low"},
        "max_output_tokens": 99,
        "instructions": SYSTEM,
        "tools": [{"type": "function", "name": "run_sql", "description": "Runs a query.", "parameters": schema(), "strict": false}],
        "input": [
            {"type": "message", "role": "user", "content": QUESTION},
            output[0], output[1], output[2],
            {"type": "function_call_output", "call_id": "a", "output": "result 0"},
        ],
    });
    assert_eq!(
        (
            server.requests()[1].path.as_str(),
            &server.requests()[1].body
        ),
        ("/v1/responses", &expected)
    );
}

#[test]
fn a_server_that_asks_for_responses_gets_them_from_then_on_with_native_tools() {
    for said in [USE_RESPONSES, USE_RESPONSES.split(". ").next().unwrap()] {
        let (server, model) = openai([Response::error(400, said), five(), five()]);
        assert!(ask(&model).and(ask(&model)).is_ok());
        assert_eq!(
            paths(&server),
            ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
        );
        assert_eq!(server.requests()[2].body["tools"][0]["name"], "run_sql");
    }
}

#[test]
fn a_gateway_that_passes_on_the_advice_but_lacks_responses_gets_tools_as_text() {
    let refusal = || Response::error(400, USE_RESPONSES);
    let (server, model) = openai([
        refusal(),
        Response::error(404, "Not Found"),
        refusal(),
        Response::openai_text("Five."),
    ]);
    assert_eq!(ask(&model).unwrap().text, "Five.");
    assert_eq!(paths(&server)[2..], ["/v1/chat/completions"; 2]);
}

#[test]
fn the_users_choice_of_api_stands() {
    for (api, refusal, path) in [
        (
            Api::Chat,
            Response::error(400, "This model is only supported in v1/responses"),
            "/v1/chat/completions",
        ),
        (
            Api::Responses,
            Response::error(404, "Not Found"),
            "/v1/responses",
        ),
    ] {
        let server = Server::scripted([refusal]);
        ask(&server
            .connect_openai(&Options {
                api: Some(api),
                ..Options::default()
            })
            .unwrap())
        .unwrap_err();
        assert_eq!(paths(&server), [path]);
    }
}

#[test]
fn azure_gets_responses_and_its_own_key_header() {
    let server = Server::scripted([five()]);
    let env = [
        ("AZURE_OPENAI_ENDPOINT", &*server.url()),
        ("AZURE_OPENAI_API_KEY", KEY),
    ];
    ask(&connect("openai:deployed", &env, &Options::default()).unwrap()).unwrap();
    let sent = &server.requests()[0];
    assert_eq!(sent.path, "/openai/v1/responses");
    assert_eq!(
        (sent.header("api-key"), sent.header("authorization")),
        (Some(KEY), None)
    );
}

#[test]
fn commentary_is_no_part_of_an_answer() {
    let (_server, model) = responses([completed(&[
        message("commentary", "I will count."),
        message("final_answer", "Five."),
    ])]);
    assert_eq!(ask(&model).unwrap().text, "Five.");
}

#[test]
fn each_way_a_reply_can_end_is_told_apart() {
    let incomplete = |reason| {
        let response = json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": [message("", "Fi")]});
        Response::events([json!({"type": "response.incomplete", "response": response})])
    };
    let refusal =
        json!({"type": "message", "content": [{"type": "refusal", "refusal": "I will not."}]});
    for (response, ending) in [
        (
            incomplete("max_output_tokens"),
            Ending::TokenLimit("max_output_tokens".into()),
        ),
        (
            incomplete("content_filter"),
            Ending::Stopped("content_filter".into()),
        ),
        (
            completed(&[json!({"type": "message", "status": "incomplete"})]),
            Ending::Stopped("incomplete".into()),
        ),
        (completed(&[refusal]), Ending::Refused("I will not.".into())),
    ] {
        assert_eq!(ask(&responses([response]).1).unwrap().ending, ending);
    }
}

#[test]
fn a_stream_that_fails_or_breaks_off_is_never_a_reply() {
    let half = json!({"type": "response.output_text.delta", "delta": "Fo"});
    let failed = |code| json!({"type": "response.failed", "response": {"status": "failed", "error": {"code": code, "message": "No."}}});
    for events in [vec![half.clone()], vec![half, failed("server_error")]] {
        let (reply, drafts) = ask_with_drafts(&responses([Response::events(events), five()]).1);
        assert_eq!(
            (reply.unwrap().text.as_str(), drafts),
            ("Five.", vec!["Fo".to_owned(), String::new()])
        );
    }
    let (_server, model) = responses([Response::events([failed("insufficient_quota")])]);
    assert_eq!(ask(&model).unwrap_err().kind, ErrorKind::Quota);
}
