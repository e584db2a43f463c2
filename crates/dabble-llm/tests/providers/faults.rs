use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use dabble_core::{Error, ErrorKind};
use dabble_llm::testing::{Response, Server};
use dabble_llm::{CancellationToken, Model, Options, Request};
use serde_json::json;

use crate::support::*;

fn failure(model: &Arc<dyn Model>, deadline: Option<Instant>, cancel: &CancellationToken) -> Error {
    model
        .complete(
            &Request {
                messages: &question(),
                deadline,
                ..Request::default()
            },
            cancel,
        )
        .unwrap_err()
}

#[test]
fn every_provider_recovers_from_each_passing_fault() {
    thread::scope(|scope| {
        for (spec, url_variable, _) in PROVIDERS {
            for (fault, trouble) in [
                (passing(429, "slow down"), "is busy (429)"),
                (
                    passing(
                        429,
                        "Rate limit reached; reduce the length of your requests",
                    ),
                    "is busy (429)",
                ),
                (passing(529, "Overloaded"), "is busy (529)"),
                (Response::error(500, "oops"), "failed (500)"),
                (five(spec).cut(), "broke off its reply"),
                (
                    Response::raw("{\"choices\": [{\"mess"),
                    "broke off its reply",
                ),
                (
                    Response::raw("<html>Welcome</html>"),
                    "sent something that is not a reply",
                ),
                (
                    Response::json(json!({"status": "ok"})),
                    "sent something that is not a reply",
                ),
                (
                    Response::json(json!([1.5])),
                    "sent something that is not a reply",
                ),
                (
                    Response::json(json!({"error": {"code": 502, "message": "upstream"}})),
                    "failed (502)",
                ),
            ] {
                scope.spawn(move || {
                    let server = Server::scripted([fault, five(spec)]);
                    let (options, lines) = listening(retries(1));
                    let model = connect(spec, &[(url_variable, &server.url())], &options).unwrap();
                    assert_eq!(ask(&model).unwrap().text, "Five.", "{spec} {trouble}");

                    let sent = server.requests();
                    let lines = lines.lock().unwrap();
                    assert_eq!(sent[0].body, sent[1].body);
                    let start = format!(
                        "{} {trouble}; trying again in ",
                        spec.trim_end_matches(":m")
                    );
                    assert!(
                        lines.len() == 1 && lines[0].starts_with(&start),
                        "{lines:?}"
                    );
                });
            }
        }
    });
}

#[test]
fn lasting_failures_are_named_and_not_tried_again() {
    use ErrorKind::*;
    let coded = |status, code: &str| {
        Response::json(json!({"error": {"message": "No.", "code": code}})).status(status)
    };
    for (response, kind) in [
        (Response::error(401, "Incorrect API key"), Auth),
        (
            Response::error(400, "API key not valid. Please pass a valid API key."),
            Auth,
        ),
        (coded(429, "insufficient_quota"), Quota),
        (coded(429, "credit_balance_exhausted"), Quota),
        (coded(429, "organization_spend_limit_exceeded"), Quota),
        (coded(429, "project_spend_limit_exceeded"), Quota),
        (coded(429, "organization_usage_limit_exceeded"), Quota),
        (coded(429, "enforced_spend_limit_reached"), Quota),
        (Response::error(402, "No."), Quota),
        (
            Response::error(429, r#"RateLimitError: {"code": "insufficient_quota"}"#),
            Quota,
        ),
        (
            Response::error(400, "Your credit balance is too low"),
            Quota,
        ),
        (
            Response::error(400, "You have reached your specified API usage limits"),
            Quota,
        ),
        // The status and the code count for more than the words.
        (Response::error(401, "this key has no context window"), Auth),
        (
            Response::json(
                json!({"error": {"message": "context length", "code": "insufficient_quota"}}),
            )
            .status(400),
            Quota,
        ),
        (
            Response::error(429, "later").header("retry-after", "86400"),
            Outage,
        ),
        (
            Response::error(429, "later").header("retry-after", "1e400"),
            Outage,
        ),
        (
            Response::error(503, "later").header("retry-after", "Fri, 31 Dec 9999 23:59:59 GMT"),
            Outage,
        ),
        (coded(400, "context_length_exceeded"), Limit),
        (
            Response::error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
            Limit,
        ),
        (
            Response::error(
                400,
                "The input token count exceeds the maximum number of tokens allowed",
            ),
            Limit,
        ),
        (
            Response::error(500, "the request exceeds the available context size"),
            Limit,
        ),
        (Response::raw("<html>Too large</html>").status(413), Limit),
        (Response::error(404, "no such model"), Config),
        (Response::error(400, "temperature is out of range"), Failed),
    ] {
        for (spec, url_variable, _) in PROVIDERS {
            let server = Server::scripted([response.clone()]);
            let error =
                ask(&connect(spec, &[(url_variable, &server.url())], &Options::default()).unwrap())
                    .unwrap_err();
            assert_eq!((error.kind, server.requests().len()), (kind, 1), "{error}");
            assert!(
                error.message.contains(&server.url()) && error.hint.is_some(),
                "{error:?}"
            );
        }
    }
}

#[test]
fn retry_after_is_honoured_in_each_form() {
    let busy = || Response::error(429, "slow down");
    for (response, wait) in [
        (busy().header("retry-after", "4"), "4 s"),
        (
            busy()
                .header("retry-after-ms", "2000")
                .header("retry-after", "9"),
            "2 s",
        ),
        (
            busy()
                .header("date", "Thu, 01 Jan 2026 00:00:00 GMT")
                .header("retry-after", "Thu, 01 Jan 2026 00:00:03 GMT"),
            "3 s",
        ),
    ] {
        // Cancelling at the announcement spares the wait, and shows that a wait can be cancelled.
        let server = Server::scripted([response]);
        let cancel = CancellationToken::new();
        let announced = cancel.clone();
        let on_notice = move |line: &str| {
            assert_eq!(
                line,
                format!("openai is busy (429); trying again in {wait}")
            );
            announced.cancel();
        };
        let model = server
            .connect_openai(&Options {
                on_notice: Some(Arc::new(on_notice)),
                ..Options::default()
            })
            .unwrap();
        assert_eq!(
            (failure(&model, None, &cancel).kind, server.requests().len()),
            (ErrorKind::Cancelled, 1)
        );
    }
}

#[test]
fn the_wait_really_passes() {
    let (_server, model) = openai([
        Response::error(429, "slow down").header("retry-after", "0.6"),
        five("openai"),
    ]);
    let start = Instant::now();
    ask(&model).unwrap();
    assert!(start.elapsed() >= Duration::from_millis(600));
}

#[test]
fn retries_run_out() {
    let server = Server::answering(|_| passing(500, "the disk\nis \u{1b}[31mfull"));
    let error = ask(&server.connect_openai(&retries(2)).unwrap()).unwrap_err();
    assert_eq!(
        (error.kind, server.requests().len()),
        (ErrorKind::Outage, 3)
    );
    assert_eq!(
        error.to_string(),
        format!(
            "openai at {}/v1 failed (500): the disk is [31mfull (tried 3 times)",
            server.url()
        )
    );
}

#[test]
fn a_hang_times_out_and_is_tried_again() {
    let server = Server::answering(|_| Response::hang());
    let error = ask(&server
        .connect_openai(&Options {
            timeout: Duration::from_millis(100),
            ..retries(1)
        })
        .unwrap())
    .unwrap_err();
    assert_eq!(error.kind, ErrorKind::Outage);
    assert!(
        error
            .message
            .ends_with("was silent for 0.1 s (tried 2 times)"),
        "{error}"
    );
}

#[test]
fn cancelling_ends_a_request_in_flight_and_prevents_the_next() {
    let cancel = CancellationToken::new();
    let on_arrival = cancel.clone();
    let server = Server::answering(move |_| {
        on_arrival.cancel();
        Response::hang()
    });
    let model = server
        .connect_openai(&Options {
            timeout: Duration::from_secs(u32::MAX.into()),
            ..Options::default()
        })
        .unwrap();
    assert_eq!(failure(&model, None, &cancel).kind, ErrorKind::Cancelled);
    assert_eq!(
        (failure(&model, None, &cancel).kind, server.requests().len()),
        (ErrorKind::Cancelled, 1)
    );
}

#[test]
fn nothing_goes_past_the_deadline() {
    let (server, model) = openai([
        Response::error(429, "slow down").header("retry-after", "200"),
        Response::hang(),
    ]);
    let within = |millis| {
        failure(
            &model,
            Some(Instant::now() + Duration::from_millis(millis)),
            &CancellationToken::new(),
        )
    };

    assert_eq!(
        (within(0).kind, server.requests().len()),
        (ErrorKind::Budget, 0)
    );
    let early = within(100_000);
    assert!(
        early.kind == ErrorKind::Budget && early.message.contains("slow down"),
        "{early:?}"
    );
    assert_eq!(within(100).kind, ErrorKind::Budget);
}

#[test]
fn a_server_that_is_not_there_names_the_variable_to_check() {
    // Bound but not listening, so that connections are refused and no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();

    let error =
        ask(&connect("ollama:m", &[("OLLAMA_HOST", &address)], &retries(0)).unwrap()).unwrap_err();
    assert!(
        error
            .message
            .starts_with(&format!("ollama at http://{address} cannot be reached: ")),
        "{error}"
    );
    assert!(error.kind == ErrorKind::Outage && error.hint.unwrap().contains("OLLAMA_HOST"));
}
