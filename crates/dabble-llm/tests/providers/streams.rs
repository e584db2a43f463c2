use std::sync::{Arc, Barrier};
use std::time::Duration;

use dabble_core::ErrorKind;
use dabble_llm::testing::{Response, Server};
use dabble_llm::{CancellationToken, Options, Request};
use serde_json::json;

use crate::support::*;

#[test]
fn text_shows_before_the_rest_is_sent() {
    for (spec, url_variable, _) in PROVIDERS {
        let seen = Arc::new(Barrier::new(2));
        let server = Server::scripted([five_streamed(spec).held_after(2, &seen)]);
        let model = connect(spec, &[(url_variable, &server.url())], &retries(0)).unwrap();

        let mut drafts = Vec::new();
        let mut on_draft = |draft: &str| {
            drafts.push(draft.to_owned());
            if draft == "Fi" {
                seen.wait();
            }
        };
        let request = Request {
            messages: &question(),
            ..Request::default()
        };
        let reply = model
            .stream(&request, &CancellationToken::new(), &mut on_draft)
            .unwrap();
        assert_eq!(
            (reply.text.as_str(), drafts),
            ("Five.", vec!["Fi".to_owned(), "Five.".to_owned()]),
            "{spec}"
        );
    }
}

#[test]
fn a_stream_that_breaks_off_is_withdrawn_and_tried_again() {
    for (spec, url_variable, _) in PROVIDERS {
        let half = || five_streamed(spec).first(2);
        let server = Server::scripted([
            half(),
            five_streamed(spec),
            half(),
            five_streamed(spec).cut(),
        ]);
        let model = connect(spec, &[(url_variable, &server.url())], &retries(1)).unwrap();

        let (reply, drafts) = ask_with_drafts(&model);
        assert_eq!(reply.unwrap().text, "Five.");
        assert_eq!(drafts, ["Fi", "", "Fi", "Five."], "{spec}");
        let error = ask(&model).unwrap_err();
        assert!(
            error.kind == ErrorKind::Outage && error.message.contains("broke off its reply"),
            "{error:?}"
        );
    }
}

#[test]
fn an_error_inside_a_stream_counts_as_its_status_would() {
    let then = |error| {
        Response::events([
            json!({"choices": [{"delta": {"content": "Fo"}}]}),
            json!({"error": error}),
        ])
    };
    let (_server, model) = openai([
        then(json!({"type": "overloaded_error", "message": "Overloaded"})),
        five("openai"),
        then(json!({"code": "insufficient_quota", "message": "No."})),
    ]);
    assert_eq!(ask(&model).unwrap().text, "Five.");
    assert_eq!(ask(&model).unwrap_err().kind, ErrorKind::Quota);
}

#[test]
fn an_error_is_no_end_however_a_stream_marks_it() {
    let half = json!({"choices": [{"delta": {"content": "Fo"}}]});
    for error in [
        r#"error: {"code": 500, "message": "boom"}"#,
        r#"data: {"object": "error", "message": "boom"}"#,
        "event: error\ndata: {\"message\": \"boom\"}",
    ] {
        let server = Server::scripted([Response::raw(&format!(
            "data: {half}\n\n{error}\n\ndata: [DONE]\n\n"
        ))]);
        let failure = ask(&server.connect_openai(&retries(0)).unwrap()).unwrap_err();
        assert!(
            failure.kind == ErrorKind::Outage && failure.message.ends_with("boom"),
            "{error}: {failure}"
        );
    }
}

#[test]
fn the_timeout_counts_silence_and_not_length() {
    let timeout = Duration::from_secs(1);
    let server = Server::scripted([
        Response::openai_stream(&["a"; 30], "stop").slow(timeout / 20),
        five_streamed("openai").held_after(2, &Arc::new(Barrier::new(2))),
    ]);
    let model = server
        .connect_openai(&Options {
            timeout,
            ..retries(0)
        })
        .unwrap();
    assert_eq!(ask(&model).unwrap().text.len(), 30);
    assert!(
        ask(&model)
            .unwrap_err()
            .message
            .ends_with("was silent for 1 s")
    );
}

#[test]
fn an_endless_reply_is_refused_and_not_asked_for_again() {
    let text = "a".repeat(1 << 20);
    for response in [
        Response::raw(&text),
        Response::openai_stream(&[&text], "stop").first(1),
    ] {
        let (server, model) = openai([response.endless()]);
        let error = ask(&model).unwrap_err();
        assert!(
            error.message.ends_with("larger than the limit of 64 MiB"),
            "{error}"
        );
        assert_eq!(
            (error.kind, server.requests().len()),
            (ErrorKind::Failed, 1)
        );
    }
}

#[test]
fn events_are_read_in_each_framing() {
    let piece = |text| json!({"choices": [{"delta": {"content": text}}]});
    let first = piece("Fü");
    let second = piece("nf.");
    let end = r#"{"choices": [{"delta": {}, "finish_reason": "stop"}]}"#;
    for body in [
        format!("\u{feff}data: {first}\r\n\r\ndata: {second}\r\n\r\ndata: {end}\r\n\r\n"),
        format!(
            ": waiting\n\nevent: chunk\nid: 1\ndata:{first}\n\n: still\ndata:{second}\n\ndata:{end}"
        ),
        format!(
            "data: {first}\n\ndata: {second}\n\ndata: {}\n\n",
            end.replace(", ", ",\ndata: ")
        ),
        format!("{first}\n{second}\n{end}\n"),
    ] {
        let (_server, model) = openai([Response::raw(&body)]);
        assert_eq!(ask(&model).unwrap().text, "Fünf.", "{body}");
    }
}
