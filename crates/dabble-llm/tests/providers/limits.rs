use dabble_core::ErrorKind;
use dabble_llm::testing::{Response, Server};
use dabble_llm::{CancellationToken, Effort, Message, Options};
use serde_json::{Value, json};

use crate::support::*;

const OPENAI: usize = 0;
const ANTHROPIC: usize = 1;
const GEMINI: usize = 2;
const OLLAMA: usize = 3;

fn trained_for(tokens: u32) -> Value {
    json!({"model_info": {"general.architecture": "llama", "llama.context_length": tokens}})
}

#[test]
fn the_window_is_what_the_provider_tells() {
    for (provider, told, path, window) in [
        (
            OPENAI,
            json!({"data": [{"id": "n", "context_length": 1}, {"id": "m", "context_length": 9000}]}),
            "/models",
            9000,
        ),
        (
            OPENAI,
            json!({"data": [{"id": "m", "max_model_len": 8000}]}),
            "/models",
            8000,
        ),
        (
            OPENAI,
            json!({"data": [{"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 7000}}]}),
            "/models",
            7000,
        ),
        (
            OPENAI,
            json!({"data": [{"id": "m", "context_length": 0}]}),
            "/models",
            128_000,
        ),
        (
            ANTHROPIC,
            json!({"max_input_tokens": 200_000}),
            "/v1/models/m",
            200_000,
        ),
        (
            GEMINI,
            json!({"inputTokenLimit": 131_072}),
            "/v1beta/models/m",
            131_072,
        ),
        (OLLAMA, trained_for(8192), "/api/show", 8192),
        (OLLAMA, trained_for(1 << 20), "/api/show", 32_768),
    ] {
        let (spec, url_variable, _) = PROVIDERS[provider];
        let server = Server::scripted([five(spec)]).telling(Response::json(told));
        let model = connect(spec, &[(url_variable, &server.url())], &Options::default()).unwrap();
        model.look_up_limits(&CancellationToken::new());
        assert_eq!(model.context_tokens(), window, "{spec}");

        ask(&model).unwrap();
        let asked: Vec<_> = server
            .look_ups()
            .into_iter()
            .map(|request| request.path)
            .collect();
        assert_eq!(asked, [path]);
    }
}

#[test]
fn the_users_window_counts_for_more() {
    let server = Server::scripted([]).telling(Response::json(
        json!({"data": [{"id": "scripted", "context_length": 9}]}),
    ));
    let model = server
        .connect_openai(&Options {
            context_tokens: Some(5000),
            ..Options::default()
        })
        .unwrap();
    model.look_up_limits(&CancellationToken::new());
    assert_eq!(model.context_tokens(), 5000);
}

#[test]
fn a_request_that_is_too_long_lowers_the_window() {
    let (_server, model) = openai([Response::error(400, "prompt is too long")]);
    assert_eq!(
        send(&model, &[Message::User("word ".repeat(8000))])
            .unwrap_err()
            .kind,
        ErrorKind::Limit
    );
    assert!(
        (10_000..10_200).contains(&model.context_tokens()),
        "{}",
        model.context_tokens()
    );
}

#[test]
fn anthropic_tells_its_output_limit_and_how_a_model_thinks() {
    let told = json!({"max_tokens": 64_000, "capabilities": {"thinking": {"types": {"adaptive": {"supported": true}}}}});
    let server = Server::scripted([five("anthropic")]).telling(Response::json(told));
    let options = Options {
        effort: Some(Effort::Low),
        ..Options::default()
    };
    ask(&connect(
        "anthropic:m",
        &[("ANTHROPIC_BASE_URL", &server.url())],
        &options,
    )
    .unwrap())
    .unwrap();
    let sent = &server.requests()[0].body;
    assert_eq!(
        (&sent["max_tokens"], &sent["thinking"]),
        (&json!(64_000), &json!({"type": "adaptive"}))
    );
}

#[test]
fn a_listing_has_only_the_models_that_chat() {
    let gemini = |name, method| json!({"name": name, "supportedGenerationMethods": [method]});
    for (provider, told) in [
        (
            OPENAI,
            json!({"data": [{"id": "b", "created": 1}, {"id": "text-embedding-3"}, {"id": "a", "created": 2}]}),
        ),
        (
            ANTHROPIC,
            json!({"data": [{"id": "a"}, {"id": "b"}, {"id": "c", "lifecycle": "retired"}]}),
        ),
        (
            GEMINI,
            json!({"models": [gemini("models/a", "generateContent"), gemini("c", "embedContent"), {"name": "b"}]}),
        ),
        (
            OLLAMA,
            json!({"models": [{"name": "a"}, {"name": "nomic-embed-text"}, {"model": "b"}]}),
        ),
    ] {
        let (spec, url_variable, _) = PROVIDERS[provider];
        let server = Server::scripted([]).telling(Response::json(told));
        let model = connect(spec, &[(url_variable, &server.url())], &Options::default()).unwrap();
        assert_eq!(
            model.list_models(&CancellationToken::new()).unwrap(),
            ["a", "b"],
            "{spec}"
        );
    }
}
