//! Starts a worker, sends it requests, waits for its replies, and stops it.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use dabble_core::watchdog::POLL;
use dabble_core::{CancellationToken, Error, ErrorKind, NextStep, Result};

use crate::limits::{too_large, too_slow};
use crate::protocol::{Reply, Request, Setup, send};
use crate::{Isolation, Rows, SandboxOptions, Sink, WORKER_ARGUMENT, worker};

/// Dropping it stops the worker.
pub(super) struct WorkerClient {
    requests: Box<dyn Write + Send>,
    replies: Receiver<String>,
    process: Option<Child>,
}

impl WorkerClient {
    pub fn start(
        setup: &Setup,
        options: &SandboxOptions,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let (their_input, requests) = std::io::pipe()?;
        let (replies, their_output) = std::io::pipe()?;
        let process = match &options.isolation {
            Isolation::Worker(program) => Some(spawn(
                program,
                WORKER_ARGUMENT,
                their_input.into(),
                their_output.into(),
            )?),
            Isolation::None => {
                std::thread::spawn(move || worker::serve(their_input, their_output, false));
                None
            }
        };
        let mut client = Self {
            requests: Box::new(requests),
            replies: lines_of(replies),
            process,
        };
        _ = send(&mut client.requests, setup);
        let startup_options = SandboxOptions {
            time: options.time.max(Duration::from_secs(60)),
            ..options.clone()
        };
        match client.wait(&startup_options, cancel, &mut Rows::default()) {
            Ok(Reply::Failed(error)) => Err(error),
            Err(error) if error.kind == ErrorKind::Limit => Err(Error::new(
                "the query worker did not start",
            )
            .hint("raise `memory_mb` under [limits] in config.toml, or check the installation.")
            .next_step(NextStep::CheckInstallation)),
            started => started.map(|_| client),
        }
    }

    /// After an `Err` the worker cannot be used again; a query's own failure is a [`Reply::Failed`].
    pub fn call(
        &mut self,
        request: &Request,
        options: &SandboxOptions,
        cancel: &CancellationToken,
        sink: &mut dyn Sink,
    ) -> Result<Reply> {
        // A dead worker shows as the end of its replies.
        _ = send(&mut self.requests, request);
        self.wait(options, cancel, sink)
    }

    fn wait(
        &mut self,
        options: &SandboxOptions,
        cancel: &CancellationToken,
        sink: &mut dyn Sink,
    ) -> Result<Reply> {
        let mut waited = Duration::ZERO;
        loop {
            if cancel.is_cancelled() {
                return Err(Error::cancelled());
            } else if waited > options.time {
                return Err(too_slow(options.time));
            }
            let since = Instant::now();
            let received = self.replies.recv_timeout(POLL);
            waited += since.elapsed();
            match received.map(|line| serde_json::from_str(&line)) {
                Ok(Ok(Reply::Columns(columns))) => sink.columns(columns)?,
                Ok(Ok(Reply::Rows(rows))) => sink.rows(rows)?,
                Ok(Ok(last)) => return Ok(last),
                Ok(Err(error)) if !error.is_eof() => {
                    return Err(Error::new(format!(
                        "cannot read the query's result: {error}"
                    )));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => {
                    return Err(self.why_it_ended(options));
                }
            }
        }
    }

    /// At its memory cap a worker aborts or crashes; it is killed only from outside.
    fn why_it_ended(&mut self, options: &SandboxOptions) -> Error {
        let signal = self
            .process
            .as_mut()
            .and_then(|process| process.wait().ok()?.signal());
        match signal {
            Some(libc::SIGKILL | libc::SIGTERM) => Error::of(ErrorKind::Limit, "the query's process was killed").hint(
                "if nobody did that, the machine ran out of memory; lower `memory_mb` under [limits] in config.toml.",
            ),
            _ => too_large(options.memory_bytes),
        }
    }
}

impl Drop for WorkerClient {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

pub(super) fn spawn(program: &Path, argument: &str, input: Stdio, output: Stdio) -> Result<Child> {
    let mut command = Command::new(program);
    // Keys stay out of its environment, and Ctrl-C out of its process group: the parent decides what stops.
    let for_the_linker =
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().ends_with("LD_LIBRARY_PATH"));
    command
        .arg(argument)
        .env_clear()
        .envs(for_the_linker)
        .process_group(0);
    let started = command
        .stdin(input)
        .stdout(output)
        .stderr(Stdio::null())
        .spawn();
    started.map_err(|error| {
        Error::new(format!(
            "cannot start the query worker {}: {error}",
            program.display()
        ))
    })
}

fn lines_of(replies: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = mpsc::sync_channel(4);
    let replies = BufReader::with_capacity(1 << 16, replies);
    std::thread::spawn(move || {
        replies
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    lines
}
