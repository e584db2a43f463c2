//! A load's progress and rate: a live line on a terminal, and a line now and then in a log.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use dabble_core::text::{bytes, count, shorten, thousands, visible};
use dabble_store::OnProgress;

const CLEAR_LINE: &str = "\r\x1b[2K";

/// Shows until it is dropped.
pub struct ProgressLine {
    latest: Arc<Mutex<Latest>>,
    drawing: Option<(Sender<()>, JoinHandle<()>)>,
}

#[derive(Default)]
struct Latest {
    item: String,
    rows: u64,
    bytes: u64,
}

impl ProgressLine {
    pub fn start() -> Self {
        let latest = Arc::new(Mutex::new(Latest::default()));
        let shown = latest.clone();
        let (stop, stopped) = mpsc::channel();
        let drawing = std::thread::spawn(move || {
            let started = Instant::now();
            let mut stderr = std::io::stderr();
            let is_terminal = stderr.is_terminal();
            let pause = Duration::from_millis(if is_terminal { 200 } else { 3_000 });
            let mut drawn = false;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let line = shown
                    .lock()
                    .map(|latest| latest.line(started.elapsed()))
                    .unwrap_or_default();
                let width = terminal_size::terminal_size_of(&stderr)
                    .map_or(80, |(width, _)| width.0.into());
                _ = if is_terminal {
                    write!(stderr, "{CLEAR_LINE}{}", shorten(&line, width - 1))
                } else {
                    writeln!(stderr, "{line}")
                };
                drawn = is_terminal;
            }
            _ = drawn.then(|| write!(stderr, "{CLEAR_LINE}"));
        });
        Self {
            latest,
            drawing: Some((stop, drawing)),
        }
    }

    pub fn listener(&self) -> OnProgress {
        let latest = self.latest.clone();
        Arc::new(move |progress| {
            if let Ok(mut latest) = latest.lock() {
                (latest.rows, latest.bytes) = (progress.rows, progress.bytes);
                if !progress.item.is_empty() {
                    progress.item.clone_into(&mut latest.item);
                }
            }
        })
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if let Some((stop, drawing)) = self.drawing.take() {
            drop(stop);
            _ = drawing.join();
        }
    }
}

impl Latest {
    fn line(&self, elapsed: Duration) -> String {
        let rate = |amount: u64| (amount as f64 / elapsed.as_secs_f64()) as u64;
        let rows = (self.rows > 0).then(|| {
            format!(
                "{} ({}/s)",
                count(self.rows, "row"),
                thousands(rate(self.rows))
            )
        });
        let read = (self.bytes > 0)
            .then(|| format!("{} ({}/s)", bytes(self.bytes), bytes(rate(self.bytes))));
        let parts: Vec<_> = [rows, read, Some(format!("{} s", elapsed.as_secs()))]
            .into_iter()
            .flatten()
            .collect();
        format!(
            "{}: {}",
            format!("Loading {}", visible(&shorten(&self.item, 30), &[])).trim(),
            parts.join(", ")
        )
    }
}
