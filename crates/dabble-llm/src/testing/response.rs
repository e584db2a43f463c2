//! What the test server answers, faults included.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    /// Sent one after another.
    pieces: Vec<String>,
    pub(super) delivery: Delivery,
}

#[derive(Clone, Debug)]
pub(super) enum Delivery {
    Whole,
    Half,
    Never,
    /// With this pause before each piece.
    Slow(Duration),
    /// The pieces from this index on wait at the barrier.
    Held(usize, Arc<Barrier>),
    /// The last piece, again and again.
    Endless,
}

impl Response {
    /// A Chat Completions reply that holds only text. Like the replies with calls, it reports 100 tokens in and 10 out.
    pub fn openai_text(text: &str) -> Self {
        Self::openai_message(json!({"role": "assistant", "content": text}), "stop")
    }

    /// A Chat Completions reply that calls one tool.
    pub fn openai_call(tool: &str, arguments: Value) -> Self {
        Self::openai_calls([(tool, arguments)])
    }

    /// A Chat Completions reply with parallel calls. Arguments given as a JSON string go out as they are, which is how
    /// to send malformed ones.
    pub fn openai_calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let calls = calls.into_iter().map(|(tool, arguments)| {
            let id = format!("call_{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
            json!({"id": id, "type": "function", "function": {"name": tool, "arguments": arguments}})
        });
        Self::openai_message(
            json!({"role": "assistant", "content": null, "tool_calls": calls.collect::<Value>()}),
            "tool_calls",
        )
    }

    /// A Chat Completions reply around any `message`.
    pub fn openai_message(message: Value, finish_reason: &str) -> Self {
        Self::json(json!({
            "id": "chatcmpl-scripted",
            "object": "chat.completion",
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }))
    }

    /// A Chat Completions stream of text in these pieces, and then its end.
    pub fn openai_stream(pieces: &[&str], finish_reason: &str) -> Self {
        let pieces = pieces
            .iter()
            .map(|text| json!({"choices": [{"delta": {"content": text}}]}));
        Self::events(
            pieces.chain([json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]})]),
        )
    }

    /// A stream of server-sent events. A string goes out as it is, such as `[DONE]`.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let frame = |event: Value| {
            format!(
                "data: {}\n\n",
                event
                    .as_str()
                    .map_or_else(|| event.to_string(), str::to_owned)
            )
        };
        Self::in_pieces(events.into_iter().map(frame)).header("content-type", "text/event-stream")
    }

    /// A stream of JSON lines.
    pub fn lines(lines: impl IntoIterator<Item = Value>) -> Self {
        Self::in_pieces(lines.into_iter().map(|line| format!("{line}\n")))
    }

    /// An error in the shape that most providers share.
    pub fn error(status: u16, message: &str) -> Self {
        Self::json(json!({"error": {"message": message}})).status(status)
    }

    /// A 200 with a JSON body.
    pub fn json(body: Value) -> Self {
        Self::raw(&body.to_string()).header("content-type", "application/json")
    }

    /// A 200 with any body, and no content type.
    pub fn raw(body: &str) -> Self {
        Self::in_pieces([body.to_owned()])
    }

    fn in_pieces(pieces: impl IntoIterator<Item = String>) -> Self {
        Self {
            status: 200,
            headers: Vec::new(),
            pieces: pieces.into_iter().collect(),
            delivery: Delivery::Whole,
        }
    }

    /// No answer, for as long as the client waits.
    pub fn hang() -> Self {
        Self {
            delivery: Delivery::Never,
            ..Self::raw("")
        }
    }

    #[must_use]
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Closes the connection halfway through the body.
    #[must_use]
    pub fn cut(self) -> Self {
        Self {
            delivery: Delivery::Half,
            ..self
        }
    }

    /// Ends a stream in good order after `count` pieces.
    #[must_use]
    pub fn first(mut self, count: usize) -> Self {
        self.pieces.truncate(count);
        self
    }

    /// Waits before each piece.
    #[must_use]
    pub fn slow(self, pause: Duration) -> Self {
        Self {
            delivery: Delivery::Slow(pause),
            ..self
        }
    }

    /// Sends `count` pieces, and the rest once the test too has reached `barrier`.
    #[must_use]
    pub fn held_after(self, count: usize, barrier: &Arc<Barrier>) -> Self {
        Self {
            delivery: Delivery::Held(count, barrier.clone()),
            ..self
        }
    }

    /// Repeats the last piece until the client hangs up.
    #[must_use]
    pub fn endless(self) -> Self {
        Self {
            delivery: Delivery::Endless,
            ..self
        }
    }

    pub(super) fn write_to(&self, stream: &mut impl Write) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} Scripted\r\nconnection: close\r\n", self.status);
        head.extend(
            self.headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n")),
        );
        let body = self.pieces.concat();
        if !matches!(self.delivery, Delivery::Endless) {
            head += &format!("content-length: {}\r\n", body.len());
        }
        stream.write_all(format!("{head}\r\n").as_bytes())?;
        if matches!(self.delivery, Delivery::Half) {
            return stream.write_all(&body.as_bytes()[..body.len() / 2]);
        }
        for (index, piece) in self.pieces.iter().enumerate() {
            match &self.delivery {
                Delivery::Slow(pause) => thread::sleep(*pause),
                Delivery::Held(count, barrier) if index == *count => _ = barrier.wait(),
                _ => {}
            }
            stream.write_all(piece.as_bytes())?;
        }
        while let (Delivery::Endless, Some(last)) = (&self.delivery, self.pieces.last()) {
            stream.write_all(last.as_bytes())?;
        }
        Ok(())
    }
}
