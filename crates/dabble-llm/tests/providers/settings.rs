use std::time::Duration;

use dabble_core::ErrorKind;
use dabble_llm::testing::Server;
use dabble_llm::{Effort, Options, Usage, estimate_tokens};
use serde_json::{Value, json};

use crate::support::*;

fn with_extra_body(fields: Value) -> Options {
    Options {
        extra_body: serde_json::from_value(fields).unwrap(),
        ..Options::default()
    }
}

/// The body of the request that `spec` makes with these options.
fn body(spec: &str, url_variable: &str, options: &Options) -> Value {
    let server = Server::scripted([five(spec)]);
    ask(&connect(spec, &[(url_variable, &server.url())], options).unwrap()).unwrap();
    server.requests().remove(0).body
}

#[test]
fn effort_and_the_output_limit_go_where_each_provider_takes_them() {
    let options = Options {
        effort: Some(Effort::High),
        max_output_tokens: Some(900),
        ..Options::default()
    };
    for ((spec, url_variable, _), (effort_place, effort, limit_place)) in
        PROVIDERS.into_iter().zip([
            ("/reasoning_effort", "high", "/max_tokens"),
            ("/output_config/effort", "high", "/max_tokens"),
            (
                "/generationConfig/thinkingConfig/thinkingLevel",
                "HIGH",
                "/generationConfig/maxOutputTokens",
            ),
            ("/think", "high", "/options/num_predict"),
        ])
    {
        let sent = body(spec, url_variable, &options);
        assert_eq!(
            (sent.pointer(effort_place), sent.pointer(limit_place)),
            (Some(&json!(effort)), Some(&json!(900)))
        );
        assert_eq!(
            body(spec, url_variable, &Options::default()).pointer(effort_place),
            None
        );
    }
}

#[test]
fn extra_fields_are_merged_into_the_body() {
    let sent = body(
        "ollama:m",
        "OLLAMA_HOST",
        &with_extra_body(json!({"keep_alive": "1h", "options": {"seed": 7}})),
    );
    assert_eq!(
        (&sent["keep_alive"], &sent["options"]),
        (&json!("1h"), &json!({"num_ctx": 32_768, "seed": 7}))
    );
}

#[test]
fn what_is_missing_is_named() {
    for (spec, named) in [
        ("gpt-x", "no model provider called `gpt-x`"),
        ("", "no model provider"),
        ("openai", "names no model"),
        ("ollama: ", "names no model"),
        ("openai:m", "OPENAI_API_KEY is not set"),
        ("anthropic:m", "ANTHROPIC_API_KEY is not set"),
        ("gemini:m", "GEMINI_API_KEY is not set"),
        (
            "lexsi",
            "not set: SDK_ACCESS_TOKEN, LEXSI_TEXT_PROJECT_NAME",
        ),
    ] {
        let env = [("OPENAI_API_KEY", " "), ("LEXSI_WORKSPACE_NAME", "Sales")];
        let error = connect(spec, &env, &Options::default()).unwrap_err();
        let kind = if named.contains("not set") {
            ErrorKind::Config
        } else {
            ErrorKind::Usage
        };
        assert!(
            error.kind == kind && error.message.contains(named) && error.hint.is_some(),
            "{error:?}"
        );
    }
}

#[test]
fn options_that_cannot_work_are_refused() {
    for options in [
        Options {
            timeout: Duration::ZERO,
            ..Options::default()
        },
        Options {
            context_tokens: Some(0),
            ..Options::default()
        },
        with_extra_body(json!({"messages": []})),
    ] {
        assert_eq!(
            connect("ollama:m", &[], &options).unwrap_err().kind,
            ErrorKind::Config
        );
    }
}

#[test]
fn a_base_url_may_end_in_a_slash_or_a_version() {
    for ((spec, url_variable, _), paths) in PROVIDERS.into_iter().zip([
        [("/v1/", "/v1/chat/completions"), ("", "/chat/completions")],
        [("/proxy/", "/proxy/v1/messages"), ("/v1/", "/v1/messages")],
        [
            ("/", "/v1beta/models/m:streamGenerateContent?alt=sse"),
            ("/v1", "/v1/models/m:streamGenerateContent?alt=sse"),
        ],
        [("/", "/api/chat"), ("/proxy", "/proxy/api/chat")],
    ]) {
        for (base, path) in paths {
            let server = Server::scripted([five(spec)]);
            ask(&connect(
                spec,
                &[(url_variable, &(server.url() + base))],
                &Options::default(),
            )
            .unwrap())
            .unwrap();
            assert_eq!(server.requests()[0].path, path);
        }
    }
}

#[test]
fn the_window_can_be_set_for_any_provider() {
    let options = Options {
        context_tokens: Some(5000),
        text_tools: true,
        ..Options::default()
    };
    for (spec, url_variable, _) in PROVIDERS {
        let server = Server::scripted([]);
        assert_eq!(
            connect(spec, &[(url_variable, &server.url())], &options)
                .unwrap()
                .context_tokens(),
            5000
        );
    }
}

#[test]
fn numbers_and_other_scripts_count_for_more_than_prose() {
    assert_eq!(
        ["", "many orders", "1024,99.5,7", "注文の数"].map(estimate_tokens),
        [0, 3, 6, 4]
    );
}

#[test]
fn usage_adds_up_without_overflow() {
    let mut total: Usage =
        serde_json::from_str(r#"{"input_tokens": 1, "output_tokens": 2}"#).unwrap();
    total += usage(u64::MAX, 3, 4);
    assert_eq!((total, total.total()), (usage(u64::MAX, 5, 4), u64::MAX));
}
