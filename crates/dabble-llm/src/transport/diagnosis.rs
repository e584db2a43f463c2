//! From a [`Fault`] to an error that a person can act on, and the decision whether to try again.

use std::time::Duration;

use dabble_core::{Error, ErrorKind};

use super::events::MAX_MIB;
use super::retry::RetryPolicy;
use super::server_error::Cause;
use super::{Endpoint, Fault, ServerError, Service};

/// A server that asks for a longer wait is, for a person at a terminal, down.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const LONGEST_QUOTE: usize = 400;

pub(crate) struct Failure {
    pub error: Error,
    pub remedy: Remedy,
}

/// What can be done without the user.
pub(crate) enum Remedy {
    None,
    /// `trouble` completes a sentence that starts with the provider's name.
    Retry {
        trouble: String,
        after: Option<Duration>,
        policy: RetryPolicy,
    },
    TextTools,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            remedy: Remedy::None,
        }
    }
}

pub(super) fn diagnose(fault: Fault, endpoint: &Endpoint) -> Failure {
    let url_variable = endpoint.service.url_variable;
    let report = |said: &str| Report {
        endpoint,
        said: quote(said, endpoint),
        retry_after: None,
    };
    match fault {
        Fault::Server(error) => diagnose_server_error(&error, endpoint),
        Fault::Redirected(target) => {
            let hint = format!(
                "dabble sends keys and data only to the address you name; put the new one in {url_variable}"
            );
            report(&target.unwrap_or_default()).stop(ErrorKind::Config, "redirects elsewhere", hint)
        }
        Fault::Unreachable(cause) if cause.contains("certificate") => {
            let hint = format!(
                "check {url_variable}; a private authority must be among the system's root certificates"
            );
            report(&cause).stop(ErrorKind::Config, "is not trusted", hint)
        }
        Fault::Unreachable(cause) => {
            let hint = format!("check the network, that the server is running, and {url_variable}");
            report(&cause).retry(RetryPolicy::BRIEF, "cannot be reached", hint)
        }
        Fault::BrokeOff(cause) => report(&cause).retry(
            RetryPolicy::BRIEF,
            "broke off its reply",
            "check the network, or try again later",
        ),
        Fault::Garbled(body) => {
            let hint = format!(
                "check that {url_variable} names the API itself, and that no proxy answers in its place"
            );
            report(&body).retry(
                RetryPolicy::BRIEF,
                "sent something that is not a reply",
                hint,
            )
        }
        Fault::Malformed(reason) => report(&reason).retry(
            RetryPolicy::BRIEF,
            "could not read what its model wrote",
            "use another model",
        ),
        Fault::Silent => {
            let hint = "if the model is just slow, raise `timeout_seconds` under [model]";
            report("").retry(
                RetryPolicy::BRIEF,
                &format!("was silent for {}", seconds(endpoint.timeout)),
                hint,
            )
        }
        Fault::TooLarge => {
            let hint = format!(
                "if the model repeats itself without end, set `max_output_tokens` under [model]; otherwise check \
                 that {url_variable} names the API itself"
            );
            report("").stop(
                ErrorKind::Failed,
                &format!("sent a reply larger than the limit of {MAX_MIB} MiB"),
                hint,
            )
        }
        Fault::Final(error) => error.into(),
    }
}

fn diagnose_server_error(error: &ServerError, endpoint: &Endpoint) -> Failure {
    let Service {
        key_variable,
        not_found_hint,
        ..
    } = endpoint.service;
    let report = Report {
        endpoint,
        said: quote(&error.message, endpoint),
        retry_after: error.retry_after,
    };
    let with_status = |trouble: &str| match error.status {
        200 => trouble.to_owned(),
        status => format!("{trouble} ({status})"),
    };
    match error.cause() {
        Cause::Auth => {
            let hint = format!("check {key_variable}, and that it may use this model");
            report.stop(
                ErrorKind::Auth,
                &with_status("refused the credentials"),
                hint,
            )
        }
        Cause::Quota => {
            let hint = "check the account's plan, balance and spending limit, or use another model";
            report.stop(
                ErrorKind::Quota,
                &with_status("says that the quota is used up"),
                hint,
            )
        }
        Cause::TooLong => {
            let hint = "use a model with a larger window, or set `context_tokens` under [model] to what this one has";
            report.stop(
                ErrorKind::Limit,
                &with_status("finds the request too long"),
                hint,
            )
        }
        Cause::NoTools => {
            let hint = "set `text_tools = true` under [model]";
            Failure {
                remedy: Remedy::TextTools,
                ..report.stop(ErrorKind::Failed, &with_status("takes no tools"), hint)
            }
        }
        Cause::Filtered => {
            let hint = "reword the question, or use another model";
            report.stop(
                ErrorKind::Failed,
                &with_status("filtered the request"),
                hint,
            )
        }
        Cause::NotFound => report.stop(
            ErrorKind::Config,
            &with_status("has no such model or path"),
            *not_found_hint,
        ),
        Cause::Busy => report.retry(
            RetryPolicy::BUSY,
            &with_status("is busy"),
            "try again later, or raise `retries` under [model]",
        ),
        Cause::Failed => report.retry(
            RetryPolicy::BRIEF,
            &with_status("failed"),
            "try again later, or use another model",
        ),
        Cause::Rejected => {
            let hint = "check the model's name, and that it takes any --effort and settings under [model] that you gave";
            report.stop(
                ErrorKind::Failed,
                &with_status("rejected the request"),
                hint,
            )
        }
    }
}

/// Words every failure alike: who, what happened, and what the server said.
struct Report<'a> {
    endpoint: &'a Endpoint,
    said: String,
    retry_after: Option<Duration>,
}

impl Report<'_> {
    fn stop(&self, kind: ErrorKind, trouble: &str, hint: impl Into<String>) -> Failure {
        let colon = if self.said.is_empty() { "" } else { ": " };
        Error::of(
            kind,
            format!("{} {trouble}{colon}{}", self.endpoint, self.said),
        )
        .hint(hint)
        .into()
    }

    fn retry(&self, policy: RetryPolicy, trouble: &str, hint: impl Into<String>) -> Failure {
        if let Some(wait) = self.retry_after.filter(|wait| *wait > LONGEST_WAIT) {
            let trouble = format!("{trouble} and asks for a wait of {}", seconds(wait));
            let hint = format!(
                "dabble waits at most {}; try again later, or use another model",
                seconds(LONGEST_WAIT)
            );
            return self.stop(ErrorKind::Outage, &trouble, hint);
        }
        let remedy = Remedy::Retry {
            trouble: trouble.to_owned(),
            after: self.retry_after,
            policy,
        };
        Failure {
            remedy,
            ..self.stop(ErrorKind::Outage, trouble, hint)
        }
    }
}

/// A server's words as one short line that is safe to print.
pub(crate) fn quote(text: &str, endpoint: &Endpoint) -> String {
    // Hidden before it is cut, or half a key could survive.
    let text = endpoint.secrets.hide(text);
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let line = words.take(LONGEST_QUOTE).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

pub(super) fn seconds(duration: Duration) -> String {
    let seconds = duration.as_secs_f64();
    if seconds > 0.0 && seconds < 0.95 {
        format!("{seconds:.1} s")
    } else {
        format!("{seconds:.0} s")
    }
}
