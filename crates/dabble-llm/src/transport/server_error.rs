//! An error as a server reports it, and what it means: by its code, then by its status, and only then by its words.

use std::time::{Duration, SystemTime};

use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};
use serde_json::Value;

/// Codes and types that say more than the status which they come with, in lower case. The first match counts.
const CODES: &[(&str, Cause)] = &[
    ("insufficient_quota", Cause::Quota),
    ("credit_balance_exhausted", Cause::Quota),
    ("spend_limit", Cause::Quota),
    ("usage_limit", Cause::Quota),
    ("billing_", Cause::Quota),
    ("exceeded_current_quota", Cause::Quota),
    ("budget_exceeded", Cause::Quota),
    ("perday", Cause::Quota),
    ("context_length_exceeded", Cause::TooLong),
    ("exceed_context_size", Cause::TooLong),
    ("request_too_large", Cause::TooLong),
    ("invalid_api_key", Cause::Auth),
    ("api_key_invalid", Cause::Auth),
    ("authentication_error", Cause::Auth),
    ("content_filter", Cause::Filtered),
    ("policy_violation", Cause::Filtered),
    ("bio_policy", Cause::Filtered),
    ("model_not_found", Cause::NotFound),
];
/// The status that a code stands for, where an error comes inside a successful response.
const STATUSES: &[(&str, u16)] = &[
    ("rate_limit", 429),
    ("too_many_requests", 429),
    ("overloaded", 529),
    ("service_unavailable", 503),
    ("server_error", 500),
    ("api_error", 500),
    ("timeout", 504),
    ("invalid_", 400),
];

// Words for the servers that have no code for these, in lower case.
const OUT_OF_QUOTA: &[&str] = &[
    "insufficient credits",
    "insufficient balance",
    "credit balance is too low",
    "api usage limits",
    "key limit exceeded",
    "free-models-per-day",
];
const BAD_KEY: &[&str] = &["api key not valid", "incorrect api key"];
const TOO_LONG: &[&str] = &[
    "context length",
    "context size",
    "context window",
    "context limit",
    "maximum model length",
    "maximum prompt length",
    "maximum number of tokens allowed",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "reduce the length",
    "request too large",
];
const TOOLS: &[&str] = &[
    "tools",
    "tool use",
    "tool choice",
    "tool_choice",
    "tool calling",
    "function calling",
];
const UNSUPPORTED: &[&str] = &[
    "not support",
    "n't support",
    "unsupported",
    "unrecognized",
    "unknown field",
    "unknown param",
    "unexpected keyword",
    "not enabled",
    "not permitted",
    "not allowed",
    "requires --",
    "no endpoints found",
];
const PASSING: &[&str] = &["overloaded", "rate limit", "try again", "timed out"];

/// Its text may hold a credential, so it has no `Debug`.
pub(crate) struct ServerError {
    /// 200 for an error inside a successful response, unless its code tells a better one.
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub message: String,
    /// In lower case.
    codes: Vec<String>,
    /// The field of the request that it is about.
    param: Option<String>,
    is_in_stream: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Auth,
    Quota,
    TooLong,
    NoTools,
    /// A content filter refused the prompt.
    Filtered,
    NotFound,
    Busy,
    /// A fault of the server's own, which may pass.
    Failed,
    Rejected,
}

impl ServerError {
    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let error = Self::read(
            status,
            &serde_json::from_str(body).unwrap_or_else(|_| Value::from(body)),
        );
        Self {
            retry_after: delay_in_headers(headers).or(error.retry_after),
            ..error
        }
    }

    /// The error that a successful response or one of its events reports, if it reports one.
    pub(crate) fn in_event(event: &Value, is_in_stream: bool) -> Option<Self> {
        let has_error = event["error"].is_object()
            || event["error"].as_str().is_some_and(|text| !text.is_empty());
        if !has_error
            && event["type"] != "error"
            && event["object"] != "error"
            && event["success"] != false
        {
            return None;
        }
        let error = Self::read(200, event);
        let numbered = error
            .codes
            .iter()
            .find_map(|code| code.parse().ok().filter(|code| (400..600).contains(code)));
        Some(Self {
            status: numbered.or_else(|| error.by_code(STATUSES)).unwrap_or(200),
            is_in_stream,
            ..error
        })
    }

    fn read(status: u16, body: &Value) -> Self {
        // Gemini may wrap its error in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body
            .get("error")
            .filter(|error| error.is_object())
            .unwrap_or(body);
        let details = error["details"].as_array().map_or(&[][..], Vec::as_slice);
        let violations = details
            .iter()
            .filter_map(|detail| detail["violations"].as_array())
            .flatten();
        let codes = [
            &error["code"],
            &error["type"],
            &error["details"]["error_code"],
            &error["innererror"]["code"],
        ]
        .into_iter()
        .chain(details.iter().map(|detail| &detail["reason"]))
        .chain(violations.map(|violation| &violation["quotaId"]));
        // Gemini sends no header, but a detail such as `"retryDelay": "26s"`.
        let delay = details
            .iter()
            .find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'));
        let mut read = Self {
            status,
            retry_after: delay.and_then(parse_seconds),
            message: message_in(error),
            codes: codes
                .filter(|code| !code.is_null())
                .map(|code| as_text(code).to_lowercase())
                .collect(),
            param: error["param"].as_str().map(str::to_owned),
            is_in_stream: false,
        };
        // OpenRouter says only "Provider returned error", and puts the provider's own error here.
        if let Some(raw) = error["metadata"].get("raw").filter(|raw| !raw.is_null()) {
            let inner = Self::read(
                status,
                &serde_json::from_str(&as_text(raw)).unwrap_or_else(|_| raw.clone()),
            );
            read.message = format!("{}: {}", read.message, inner.message);
            read.codes.extend(inner.codes);
            read.param = read.param.or(inner.param);
        }
        read
    }

    pub(crate) fn cause(&self) -> Cause {
        if let Some(cause) = self.by_code(CODES) {
            return cause;
        }
        // A gateway quotes the provider's error in its message, under a code of its own.
        let quoted = self
            .message
            .split_once('{')
            .map_or_else(String::new, |(_, json)| json.to_lowercase());
        if let Some((_, cause)) = CODES.iter().find(|(code, _)| quoted.contains(code)) {
            return *cause;
        }
        match self.status {
            401 => Cause::Auth,
            402 => Cause::Quota,
            413 => Cause::TooLong,
            // Some services have no code that tells these from a refused key or a rate limit.
            403 | 429 if self.says(OUT_OF_QUOTA) => Cause::Quota,
            // A request that is larger than a whole minute's allowance never goes through.
            429 if self.retry_after.is_none() && self.says(&["request too large"]) => {
                Cause::TooLong
            }
            403 => Cause::Auth,
            429 | 503 | 529 => Cause::Busy,
            408 | 409 | 502 | 504 | 506.. => Cause::Failed,
            _ => self.cause_in_words(),
        }
    }

    /// For the statuses that servers give to anything: llama.cpp refuses tools with a 500, and OpenRouter with a 404.
    fn cause_in_words(&self) -> Cause {
        if self.says(OUT_OF_QUOTA) {
            Cause::Quota
        } else if self.says(BAD_KEY) {
            Cause::Auth
        } else if self.says(TOO_LONG) {
            Cause::TooLong
        } else if self.says(TOOLS) && self.says_unsupported() {
            Cause::NoTools
        } else {
            match self.status {
                404 | 405 => Cause::NotFound,
                500 => Cause::Failed,
                200 if self.is_in_stream || self.says(PASSING) => Cause::Failed,
                _ => Cause::Rejected,
            }
        }
    }

    /// Whether the server refuses the request over this field.
    pub(crate) fn refuses(&self, field: &str) -> bool {
        let mut words = self
            .message
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_named = self.param.as_deref() == Some(field)
            || words.any(|word| word.eq_ignore_ascii_case(field));
        matches!(self.status, 400 | 422) && is_named
    }

    /// Whether the message holds one of these phrases, which are in lower case.
    pub(crate) fn says(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    pub(crate) fn says_unsupported(&self) -> bool {
        self.says(UNSUPPORTED)
    }

    fn by_code<T: Copy>(&self, table: &[(&str, T)]) -> Option<T> {
        table
            .iter()
            .find(|(part, _)| self.codes.iter().any(|code| code.contains(part)))
            .map(|(_, meaning)| *meaning)
    }
}

fn message_in(error: &Value) -> String {
    let places = ["error", "details", "data", "detail"];
    let elsewhere = || {
        places
            .iter()
            .filter_map(|place| error.get(place))
            .find(|found| !found.is_null())
    };
    as_text(
        error
            .get("message")
            .filter(|message| !message.is_null())
            .or_else(elsewhere)
            .unwrap_or(error),
    )
}

fn as_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn delay_in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    if let Some(delay) = header("retry-after-ms").and_then(parse_seconds) {
        return Some(delay / 1000);
    }
    let value = header(RETRY_AFTER.as_str())?;
    parse_seconds(value).or_else(|| {
        // Measured on the server's clock where possible, since ours may differ.
        let now = header(DATE.as_str()).and_then(|date| httpdate::parse_http_date(date).ok());
        let until = httpdate::parse_http_date(value).ok()?;
        Some(
            until
                .duration_since(now.unwrap_or_else(SystemTime::now))
                .unwrap_or_default(),
        )
    })
}

fn parse_seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
