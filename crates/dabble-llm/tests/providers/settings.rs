use std::time::Duration;

use dabble_llm::testing::Server;
use dabble_llm::{ErrorKind, Options, Usage, estimate_tokens};

use crate::support::*;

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
        ("lexsi", "not set: SDK_ACCESS_TOKEN, LEXSI_TEXT_PROJECT_NAME"),
    ] {
        let env = [("OPENAI_API_KEY", " "), ("LEXSI_WORKSPACE_NAME", "Sales")];
        let error = connect(spec, &env, &Options::default()).unwrap_err();
        let kind = if named.contains("not set") { ErrorKind::Config } else { ErrorKind::Misnamed };
        assert!(error.kind == kind && error.message.contains(named) && error.hint.is_some(), "{error:?}");
    }
}

#[test]
fn options_that_cannot_work_are_refused() {
    for options in [
        Options { timeout: Duration::ZERO, ..Options::default() },
        Options { context_tokens: Some(0), ..Options::default() },
    ] {
        assert_eq!(connect("ollama:m", &[], &options).unwrap_err().kind, ErrorKind::Config);
    }
}

#[test]
fn a_base_url_may_end_in_a_slash_or_a_version() {
    for ((spec, url_variable, _), paths) in PROVIDERS.into_iter().zip([
        [("/v1/", "/v1/chat/completions"), ("", "/chat/completions")],
        [("/proxy/", "/proxy/v1/messages"), ("/v1/", "/v1/messages")],
        [("/", "/v1beta/models/m:generateContent"), ("/v1", "/v1/models/m:generateContent")],
        [("/", "/api/chat"), ("/proxy", "/proxy/api/chat")],
    ]) {
        for (base, path) in paths {
            let server = Server::scripted([five(spec)]);
            ask(&connect(spec, &[(url_variable, &(server.url() + base))], &Options::default()).unwrap()).unwrap();
            assert_eq!(server.requests()[0].path, path);
        }
    }
}

#[test]
fn the_window_can_be_set_for_any_provider() {
    let options = Options { context_tokens: Some(5000), text_tools: true, ..Options::default() };
    for (spec, url_variable, _) in PROVIDERS {
        let server = Server::scripted([]);
        assert_eq!(connect(spec, &[(url_variable, &server.url())], &options).unwrap().context_tokens(), 5000);
    }
}

#[test]
fn numbers_and_other_scripts_count_for_more_than_prose() {
    assert_eq!(["", "many orders", "1024,99.5,7", "注文の数"].map(estimate_tokens), [0, 3, 6, 4]);
}

#[test]
fn usage_adds_up_without_overflow() {
    let mut total: Usage = serde_json::from_str(r#"{"input_tokens": 1, "output_tokens": 2}"#).unwrap();
    total += usage(u64::MAX, 3, 4);
    assert_eq!((total, total.total()), (usage(u64::MAX, 5, 4), u64::MAX));
}
