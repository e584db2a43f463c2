use std::sync::Arc;

use dabble_llm::testing::{Response, Server};
use dabble_llm::{Ending, Model, Options};
use serde_json::{Value, json};

use crate::support::*;

fn gemini(responses: impl IntoIterator<Item = Response>) -> (Server, Arc<dyn Model>) {
    let server = Server::scripted(responses);
    let env = [
        ("GOOGLE_GEMINI_BASE_URL", &*server.url()),
        ("GOOGLE_API_KEY", KEY),
    ];
    let model = connect("gemini:models/gemini-x", &env, &Options::default()).unwrap();
    (server, model)
}

fn candidate(parts: &Value, finish_reason: &str) -> Response {
    Response::json(json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish_reason, "avgLogprobs": -0.125}],
        "usageMetadata": {"promptTokenCount": 900, "candidatesTokenCount": 10, "thoughtsTokenCount": 30, "cachedContentTokenCount": 512},
    }))
}

#[test]
fn signatures_and_parallel_calls_make_the_round_trip() {
    let parts = json!([
        {"text": "Looking.", "thoughtSignature": "dGV4dA=="},
        {"functionCall": {"name": "run_sql", "args": {"share": 0.25}}, "thoughtSignature": "Y2FsbA=="},
        {"functionCall": {"id": "given", "name": "run_sql", "args": {"sql": "SELECT 2"}}},
    ]);
    let (server, model) = gemini([candidate(&parts, "STOP"), five("gemini")]);

    let reply = ask(&model).unwrap();
    assert_eq!(
        (reply.text.as_str(), reply.usage),
        ("Looking.", usage(900, 40, 512))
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
        (sent.path.as_str(), sent.header("x-goog-api-key")),
        (
            "/v1beta/models/gemini-x:streamGenerateContent?alt=sse",
            Some(KEY)
        )
    );
    let results = json!([
        {"functionResponse": {"name": "run_sql", "response": {"output": "result 0"}}},
        {"functionResponse": {"id": "given", "name": "run_sql", "response": {"output": "result 1"}}},
    ]);
    let expected = json!({
        "systemInstruction": {"parts": [{"text": SYSTEM}]},
        "tools": [{"functionDeclarations": [{"name": "run_sql", "description": "Runs a query.", "parametersJsonSchema": schema()}]}],
        "contents": [
            {"role": "user", "parts": [{"text": QUESTION}]},
            {"role": "model", "parts": parts},
            {"role": "user", "parts": results},
        ],
    });
    assert_eq!(sent.body, expected);
}

#[test]
fn a_call_that_gemini_could_not_parse_comes_back_malformed() {
    let said = "Malformed function call: print(default_api.run_sql(sql=";
    let broken =
        json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": said}]});
    let (server, model) = gemini([Response::json(broken), five("gemini")]);

    let reply = ask(&model).unwrap();
    assert_eq!(
        (reply.calls[0].name.as_str(), &reply.calls[0].arguments),
        ("run_sql", &Err(said.into()))
    );

    send(&model, &with_results(question(), &reply)).unwrap();
    let call = json!({"functionCall": {"name": "run_sql", "args": {}}, "thoughtSignature": "skip_thought_signature_validator"});
    assert_eq!(
        server.requests()[1].body["contents"][1]["parts"],
        json!([call])
    );
}

#[test]
fn thoughts_are_no_part_of_the_answer() {
    let (_server, model) = gemini([candidate(
        &json!([{"text": "Hm.", "thought": true}, {"text": "Fi"}]),
        "MAX_TOKENS",
    )]);
    let reply = ask(&model).unwrap();
    assert_eq!(
        (reply.text.as_str(), reply.ending),
        ("Fi", Ending::TokenLimit("MAX_TOKENS".into()))
    );
}

#[test]
fn a_reply_that_ends_early_names_its_reason() {
    let part = json!([{"text": "Fi"}]);
    for (response, ending) in [
        (
            Response::json(json!({"promptFeedback": {"blockReason": "SAFETY"}})),
            Ending::Stopped("SAFETY".into()),
        ),
        (
            candidate(&part, "RECITATION"),
            Ending::Stopped("RECITATION".into()),
        ),
        (
            candidate(&part, "CONTINUATION"),
            Ending::TokenLimit("CONTINUATION".into()),
        ),
    ] {
        let (_server, model) = gemini([response]);
        assert_eq!(ask(&model).unwrap().ending, ending);
    }
}

#[test]
fn a_reply_that_gemini_itself_finds_malformed_is_asked_for_again() {
    for reason in ["MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL"] {
        let (_server, model) =
            gemini([candidate(&json!([{"text": "Fo"}]), reason), five("gemini")]);
        assert_eq!(ask(&model).unwrap().text, "Five.");
    }
}

#[test]
fn a_quota_per_minute_is_waited_out_and_one_per_day_is_not() {
    let exceeded = |quota: &str, delay: &str| {
        let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]);
        Response::json(
            json!({"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}),
        )
        .status(429)
    };
    let (server, model) = gemini([
        exceeded("RequestsPerMinute", "0s"),
        five("gemini"),
        exceeded("RequestsPerDay", "0s"),
        exceeded("Other", "900s"),
    ]);
    assert_eq!(ask(&model).unwrap().text, "Five.");
    assert!(
        ask(&model)
            .unwrap_err()
            .message
            .contains("quota is used up")
    );
    assert!(
        ask(&model)
            .unwrap_err()
            .message
            .contains("asks for a wait of 900 s")
    );
    assert_eq!(server.requests().len(), 4);
}
