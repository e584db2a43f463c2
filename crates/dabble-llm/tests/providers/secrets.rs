use dabble_core::ErrorKind;
use dabble_llm::Options;
use dabble_llm::testing::{Response, Server};
use serde_json::json;

use crate::support::*;

#[test]
fn an_echoed_key_is_shown_nowhere() {
    // The padding puts the key across the point where a long message is cut.
    let echo = format!("bad key {KEY}");
    let at_the_cut = format!("{} {KEY}", "x".repeat(385));
    for (spec, url_variable, key_variable) in PROVIDERS {
        for (response, max_retries) in [
            (Response::error(401, &echo), 1),
            (passing(500, &echo), 1),
            (Response::error(400, &at_the_cut), 0),
            (Response::raw(&echo), 0),
        ] {
            let server = Server::answering(move |_| response.clone());
            let (options, lines) = listening(retries(max_retries));
            let model = connect(
                spec,
                &[(url_variable, &server.url()), (key_variable, KEY)],
                &options,
            )
            .unwrap();
            let shown = format!("{:?} {model:?} {lines:?}", ask(&model).unwrap_err());
            assert!(
                shown.contains("[hidden]") && !shown.contains(&KEY[..8]),
                "{shown}"
            );
            assert!(
                server.requests()[0]
                    .headers
                    .iter()
                    .any(|(_, value)| value.ends_with(KEY))
            );
        }
    }
}

#[test]
fn credentials_in_the_url_are_sent_and_shown_nowhere() {
    let server = Server::answering(|request| {
        Response::error(
            401,
            &format!(
                "hunter@2 {} {}",
                request.path,
                request.header("authorization").unwrap()
            ),
        )
    });
    let url = server.url().replace("://", "://ann:hunter%402@") + "/v1?api-key=in-the-query";
    let error = ask(&connect(
        "openai:m",
        &[("OPENAI_BASE_URL", &url)],
        &Options::default(),
    )
    .unwrap())
    .unwrap_err();

    let sent = &server.requests()[0];
    assert_eq!(sent.path, "/v1/chat/completions?api-key=in-the-query");
    assert_eq!(sent.header("authorization"), Some("Basic YW5uOmh1bnRlckAy"));
    let said = "[hidden] /v1/chat/completions?api-key=[hidden] Basic [hidden]";
    assert_eq!(
        error.message,
        format!(
            "openai at {}/v1 refused the credentials (401): {said}",
            server.url()
        )
    );
}

#[test]
fn a_broken_setting_is_not_quoted() {
    for env in [
        ("OPENAI_BASE_URL", "http://ann:hunter2@"),
        ("OPENAI_BASE_URL", "ann:hunter2@box"),
        ("OPENAI_API_KEY", "hunter2\nb"),
    ] {
        let error = connect("openai:m", &[env], &Options::default()).unwrap_err();
        let shown = format!("{error:?}");
        assert!(
            error.kind == ErrorKind::Config && shown.contains(env.0) && !shown.contains("hunter2"),
            "{shown}"
        );
    }
}

#[test]
fn a_redirect_to_another_server_is_not_followed() {
    let elsewhere = Server::scripted([]);
    for (spec, url_variable, key_variable) in PROVIDERS {
        let server = Server::scripted([Response::raw("")
            .status(307)
            .header("location", &format!("{}/?key={KEY}", elsewhere.url()))]);
        let error = ask(&connect(
            spec,
            &[(url_variable, &server.url()), (key_variable, KEY)],
            &Options::default(),
        )
        .unwrap())
        .unwrap_err();
        assert!(
            error.kind == ErrorKind::Config && error.message.ends_with(&elsewhere.url()),
            "{error:?}"
        );
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_redirect_within_the_server_is_followed_but_not_forever() {
    let moved = Response::raw("").status(308).header("location", "/moved");
    let (server, model) = openai(
        [moved.clone(), five("openai")]
            .into_iter()
            .chain(vec![moved; 20]),
    );
    assert_eq!(ask(&model).unwrap().text, "Five.");
    assert_eq!(
        (
            server.requests()[1].path.as_str(),
            server.requests()[1].last_text()
        ),
        ("/moved", QUESTION)
    );
    assert_eq!(ask(&model).unwrap_err().kind, ErrorKind::Config);
}

#[test]
fn a_key_among_the_extra_fields_is_shown_nowhere() {
    let server =
        Server::answering(|request| Response::error(400, &request.body["auth"].to_string()));
    let extra_body = serde_json::from_value(json!({"auth": {"api_key": KEY}})).unwrap();
    let error = ask(&server
        .connect_openai(&Options {
            extra_body,
            ..Options::default()
        })
        .unwrap())
    .unwrap_err();
    assert!(
        error.message.ends_with(r#"{"api_key":"[hidden]"}"#),
        "{error}"
    );
}
