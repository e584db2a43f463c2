//! A response's body as a sequence of JSON values, of bounded size.
//!
//! Providers send server-sent events or JSON lines, and simple servers answer a request for a stream with one JSON
//! document. The content type is often wrong or missing, so each line is taken for what it is.

use std::collections::VecDeque;
use std::io::BufRead;

use reqwest::header::LOCATION;
use reqwest::{RequestBuilder, Response, Url};
use serde_json::{Value, json};

use super::{Fault, ServerError};

/// As sent, with the framing. A reply of 128,000 tokens that comes a token at a time takes about 40 MiB.
pub(super) const MAX_MIB: usize = 64;

pub(crate) struct Events {
    response: Response,
    bytes_read: usize,
    /// Read from the network, and not yet split into lines.
    unread: VecDeque<u8>,
    /// The `data:` lines of the current event.
    data: String,
    /// The lines that were no event. If there is no event at all, they are the document.
    other: String,
    /// How many values were returned, and how the last one began.
    count: usize,
    last: String,
    is_event_stream: bool,
    /// Whether the stream has marked the current event as an error, whatever its data says.
    is_error: bool,
    saw_done: bool,
    is_reply_whole: bool,
}

impl Events {
    /// Fails unless the status is a success.
    pub(crate) async fn send(request: RequestBuilder) -> Result<Self, Fault> {
        let response = request.send().await?;
        let status = response.status();
        let headers = response.headers().clone();
        if status.is_redirection() {
            let target = headers
                .get(LOCATION)
                .and_then(|value| Url::parse(value.to_str().ok()?).ok());
            return Err(Fault::Redirected(
                target.map(|url| url.origin().ascii_serialization()),
            ));
        }
        let mut events = Self {
            response,
            bytes_read: 0,
            unread: VecDeque::new(),
            data: String::new(),
            other: String::new(),
            count: 0,
            last: String::new(),
            is_event_stream: false,
            is_error: false,
            saw_done: false,
            is_reply_whole: false,
        };
        if status.is_success() {
            return Ok(events);
        }
        // The status says enough, even if its body breaks off.
        let mut body = String::new();
        while let Ok(Some(line)) = events.line().await {
            body += &line;
        }
        Err(Fault::Server(ServerError::from_response(
            status.as_u16(),
            &headers,
            &body,
        )))
    }

    /// The one document of a response that is no stream.
    pub(crate) async fn fetch(request: RequestBuilder) -> Result<Value, Fault> {
        Self::send(request).await?.document().await
    }

    pub(crate) async fn document(mut self) -> Result<Value, Fault> {
        self.next().await?.ok_or_else(|| self.unfinished())
    }

    /// The next JSON object. One that reports an error is a fault.
    pub(crate) async fn next(&mut self) -> Result<Option<Value>, Fault> {
        let value = match self.next_value().await {
            Ok(Some(value)) => value,
            Ok(None) => return Ok(None),
            Err(_) if self.is_reply_whole => return Ok(None),
            Err(fault) => return Err(fault),
        };
        let is_marked_only = self.is_error && value.get("error").is_none();
        let value = if is_marked_only {
            json!({"error": value})
        } else {
            value
        };
        if !value.is_object() {
            return Err(Fault::Garbled(value.to_string()));
        }
        if let Some(error) = ServerError::in_event(&value, self.is_event_stream || self.count > 0) {
            return Err(Fault::Server(error));
        }
        self.count += 1;
        Ok(Some(value))
    }

    /// Says that only a count of tokens may follow, so a connection that breaks from here on loses nothing.
    pub(crate) fn mark_reply_whole(&mut self) {
        self.is_reply_whole = true;
    }

    /// False for a body that is one document, as far as it has been read.
    pub(crate) fn is_stream(&self) -> bool {
        self.is_event_stream || self.count > 1
    }

    /// Whether the stream ended with `data: [DONE]`.
    pub(crate) fn saw_done(&self) -> bool {
        self.saw_done
    }

    /// The fault for a body that ended without a whole reply.
    pub(crate) fn unfinished(&self) -> Fault {
        if self.count == 1 && !self.is_event_stream {
            Fault::Garbled(self.last.clone())
        } else {
            Fault::BrokeOff(format!("it ends after {} bytes", self.bytes_read))
        }
    }

    async fn next_value(&mut self) -> Result<Option<Value>, Fault> {
        while !self.saw_done {
            let Some(line) = self.line().await? else {
                return self.at_end();
            };
            let text = line.trim_start_matches('\u{feff}').trim_end();
            let (field, data) = text
                .split_once(':')
                .map_or(("", ""), |(field, data)| (field, data.trim_start()));
            // llama.cpp once sent its errors in a field of that name.
            let is_error_field =
                field == "error" && (self.is_event_stream || data.starts_with('{'));
            self.is_error |= is_error_field || (field, data) == ("event", "error");
            if field == "data" || is_error_field {
                self.is_event_stream = true;
                self.saw_done = data == "[DONE]";
                if !self.saw_done {
                    self.data += data;
                }
            }
            if self.is_event_stream {
                // Other fields and comments say nothing that the data does not.
                if (text.is_empty() || self.saw_done) && !self.data.is_empty() {
                    return self.parse_data().map(Some);
                }
            } else if let Some(value) = self.json_line(text) {
                return Ok(Some(value));
            } else if !(text.is_empty() && self.other.is_empty()) {
                self.other += &line;
            }
        }
        Ok(None)
    }

    fn json_line(&mut self, text: &str) -> Option<Value> {
        let value = self
            .other
            .is_empty()
            .then(|| serde_json::from_str(text).ok())??;
        text.clone_into(&mut self.last);
        Some(value)
    }

    /// What is left once the body ends: an event without its blank line, or a document of several lines.
    fn at_end(&mut self) -> Result<Option<Value>, Fault> {
        if !self.is_event_stream {
            self.data = std::mem::take(&mut self.other);
        }
        if self.data.is_empty() {
            Ok(None)
        } else {
            self.parse_data().map(Some)
        }
    }

    fn parse_data(&mut self) -> Result<Value, Fault> {
        self.last = std::mem::take(&mut self.data);
        serde_json::from_str(&self.last).map_err(|error| {
            if error.is_eof() {
                Fault::BrokeOff(format!("it ends after {} bytes", self.bytes_read))
            } else {
                Fault::Garbled(std::mem::take(&mut self.last))
            }
        })
    }

    /// With its line break, unless it is the last.
    async fn line(&mut self) -> Result<Option<String>, Fault> {
        let mut line = Vec::new();
        loop {
            // Reading from memory cannot fail.
            _ = self.unread.read_until(b'\n', &mut line);
            if line.ends_with(b"\n") {
                break;
            }
            let Some(chunk) = self.response.chunk().await? else {
                break;
            };
            self.bytes_read += chunk.len();
            if self.bytes_read > MAX_MIB << 20 {
                return Err(Fault::TooLarge);
            }
            self.unread.extend(&chunk[..]);
        }
        Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned()))
    }
}
