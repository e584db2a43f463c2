use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use dabble_core::ErrorKind;
use dabble_llm::testing::{Received, Response, Server};
use dabble_llm::{Model, Options};
use serde_json::json;

use crate::support::*;

const LOGIN: &str = "/v2/access-token/authorize";
const CHAT: &str = "/gateway/v1/chat/completions";

/// The service, with `chats` as its gateway's answers. The logins it gives are `login-number-1`, `login-number-2`...
fn service(chats: impl IntoIterator<Item = Response>) -> Server {
    let chats = Mutex::new(chats.into_iter().collect::<Vec<_>>());
    let logins = Mutex::new(0);
    Server::answering(move |request| match request.path.as_str() {
        LOGIN => {
            let mut logins = logins.lock().unwrap();
            *logins += 1;
            Response::json(json!({"access_token": format!("login-number-{logins}")}))
        }
        CHAT => chats.lock().unwrap().remove(0),
        _ => listing(request),
    })
}

fn listing(request: &Received) -> Response {
    let project = |name: &str, modality: &str| json!({"user_project_name": name, "project_name": format!("{name}_P1"), "metadata": {"modality": modality}});
    Response::json(match request.path.as_str() {
        "/v2/organization/user_organization" => {
            json!({"details": [{"name": "Acme", "organization_id": "O1"}]})
        }
        "/v2/users/workspaces" | "/v2/users/workspaces?organization_id=O1" => {
            json!({"success": true, "details": [{"user_workspace_name": "Sales", "workspace_name": "Sales & W1"}]})
        }
        "/v2/project/details/workspace?workspace_name=Sales+%26+W1" => {
            json!({"data": {"projects": [project("Churn", "tabular"), project("Chat", "text")]}})
        }
        "/v2/ai-models/get_all_models?project_name=Chat_P1" => {
            json!({"details": {"staged": [{"model_name": "old", "status": "inactive"}, {"model_name": "qwen", "status": "active"}]}})
        }
        _ => return Response::error(404, "no such path"),
    })
}

fn lexsi(server: &Server, overrides: &[(&str, &str)]) -> Arc<dyn Model> {
    let url = server.url();
    let usual = [
        ("LEXSI_API_URL", &*url),
        ("SDK_ACCESS_TOKEN", KEY),
        ("LEXSI_WORKSPACE_NAME", "Sales"),
        ("LEXSI_TEXT_PROJECT_NAME", "Chat"),
    ];
    connect("lexsi", &[overrides, &usual].concat(), &Options::default()).unwrap()
}

fn requests_to(server: &Server, path: &str) -> Vec<Received> {
    server
        .requests()
        .into_iter()
        .filter(|request| request.path == path)
        .collect()
}

#[test]
fn it_finds_the_project_once_and_calls_tools_through_text() {
    let call = "<tool_call>{\"name\": \"run_sql\", \"arguments\": {\"share\": 0.25}}</tool_call>";
    let server = service([
        Response::json(json!({"choices": [{"message": {"content": call}}]})),
        five("lexsi"),
    ]);
    let model = lexsi(&server, &[]);
    assert!(model.name() == "lexsi" && server.requests().is_empty());

    let reply = ask(&model).unwrap();
    assert_eq!(reply.calls[0].arguments, Ok(json!({"share": 0.25})));
    assert!(
        reply.usage.input_tokens > 100,
        "the tools' description is counted: {:?}",
        reply.usage
    );
    assert_eq!(
        send(&model, &with_results(question(), &reply))
            .unwrap()
            .text,
        "Five."
    );

    let mut sent = server.requests();
    assert_eq!(
        (sent.len(), &sent[0].body),
        (6, &json!({"access_token": KEY}))
    );
    assert!(
        sent[1..]
            .iter()
            .all(|request| request.header("authorization") == Some("Bearer login-number-1"))
    );
    let messages = sent[5].body["messages"].take();
    let roles: Vec<_> = messages
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["role"])
        .collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
    let expected = json!({
        "model": "qwen", "provider": "Lexsi", "project_name": "Chat_P1", "messages": null,
        "stream": true, "api_key": null, "session_id": null,
    });
    assert_eq!(sent[5].body, expected);
}

#[test]
fn the_organization_model_and_provider_can_be_named() {
    let server = service([five("lexsi")]);
    ask(&lexsi(
        &server,
        &[
            ("LEXSI_ORGANIZATION_NAME", "Acme"),
            ("LEXSI_MODEL", "m"),
            ("LEXSI_PROVIDER", "Other"),
        ],
    ))
    .unwrap();
    assert_eq!(
        requests_to(&server, "/v2/users/workspaces?organization_id=O1").len(),
        1
    );
    let chat = &requests_to(&server, CHAT)[0];
    assert_eq!(
        (&chat.body["model"], &chat.body["provider"]),
        (&json!("m"), &json!("Other"))
    );
}

#[test]
fn a_refused_login_is_renewed_once() {
    let refused = || {
        Response::json(
            json!({"details": format!("login-number-2 and login-number-3 of {KEY} expired")}),
        )
        .status(401)
    };
    let server = service([refused(), five("lexsi"), refused(), refused()]);
    let model = lexsi(&server, &[]);

    assert_eq!(ask(&model).unwrap().text, "Five.");
    assert_eq!(
        requests_to(&server, CHAT)[1].header("authorization"),
        Some("Bearer login-number-2")
    );

    let error = ask(&model).unwrap_err();
    assert_eq!(
        (error.kind, requests_to(&server, LOGIN).len()),
        (ErrorKind::Auth, 3)
    );
    assert!(
        error
            .message
            .ends_with("[hidden] and [hidden] of [hidden] expired"),
        "{error}"
    );
}

#[test]
fn a_login_is_renewed_when_it_has_expired_and_not_before() {
    for (expiry, logins) in [(1_000.5, 5), (1e11, 1)] {
        let jwt = format!(
            "head.{}.signature",
            URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string())
        );
        let server = Server::answering(move |request| match request.path.as_str() {
            LOGIN => Response::json(json!({"access_token": jwt})),
            CHAT => five("lexsi"),
            _ => listing(request),
        });
        let model = lexsi(&server, &[]);
        assert!(ask(&model).and(ask(&model)).is_ok());
        assert_eq!(requests_to(&server, LOGIN).len(), logins);
    }
}

#[test]
fn threads_share_one_login() {
    let server = service(vec![five("lexsi"); 4]);
    let model = lexsi(&server, &[]);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| ask(&model).unwrap());
        }
    });
    assert_eq!(
        (requests_to(&server, LOGIN).len(), server.requests().len()),
        (1, 8)
    );
}

#[test]
fn a_failure_with_status_200_is_an_error() {
    let failure = || Response::json(json!({"success": false, "details": "Model is not deployed"}));
    for (server, kind) in [
        (service([failure()]), ErrorKind::Failed),
        (Server::scripted([failure()]), ErrorKind::Auth),
    ] {
        let error = ask(&lexsi(&server, &[])).unwrap_err();
        assert!(
            error.kind == kind && error.message.ends_with(": Model is not deployed"),
            "{error:?}"
        );
    }
}

#[test]
fn an_outage_of_the_gateway_is_tried_again() {
    let server = service([passing(502, "upstream"), five("lexsi")]);
    assert_eq!(ask(&lexsi(&server, &[])).unwrap().text, "Five.");
}

#[test]
fn a_wrong_name_is_met_with_the_right_ones() {
    for (variable, value, hint) in [
        ("LEXSI_WORKSPACE_NAME", "Sails", "one of: Sales"),
        ("LEXSI_TEXT_PROJECT_NAME", "Chit", "one of: Churn, Chat"),
        ("LEXSI_TEXT_PROJECT_NAME", "Churn", "whose modality is text"),
    ] {
        let server = service([]);
        let error = ask(&lexsi(&server, &[(variable, value)])).unwrap_err();
        assert!(
            error.kind == ErrorKind::Config && error.message.contains(value),
            "{error:?}"
        );
        assert!(error.hint.unwrap().ends_with(hint));
    }
}
