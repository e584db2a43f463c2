//! Runs one function in a process of its own, for work on users' files that may hang, crash or take all memory.

use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use dabble_core::watchdog::supervise;
use dabble_core::{CancellationToken, Error, ErrorKind, Result, stop_if_cancelled};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Isolation, client, worker};

const MEMORY_BYTES: u64 = 2 << 30;

/// Starts the worker's program with `argument`, upon which it must [`serve`] the same `work`. `None` if it crashed.
pub fn run<I: Serialize, O: DeserializeOwned>(
    isolation: &Isolation,
    argument: &str,
    work: fn(I) -> O,
    input: I,
    time: Duration,
    cancel: &CancellationToken,
) -> Result<Option<O>> {
    let Isolation::Worker(program) = isolation else {
        return Ok(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(input))).ok());
    };
    let request = serde_json::to_vec(&input)?;
    let (their_input, mut requests) = std::io::pipe()?;
    let (mut replies, their_output) = std::io::pipe()?;
    let process = Mutex::new(client::spawn(
        program,
        argument,
        Stdio::from(their_input),
        their_output.into(),
    )?);
    let process = || process.lock().unwrap_or_else(PoisonError::into_inner);
    let mut output = Vec::new();
    let (_, timed_out) = supervise(
        cancel,
        Some(time),
        || _ = process().kill(),
        || {
            requests
                .write_all(&request)
                .and_then(|()| requests.write_all(b"\n"))?;
            replies.read_to_end(&mut output)
        },
    );
    _ = process().wait();
    stop_if_cancelled(cancel)?;
    if timed_out {
        return Err(Error::of(
            ErrorKind::Limit,
            format!("reading it took over {} seconds", time.as_secs()),
        ));
    }
    // A library may have printed lines of its own before the reply.
    let reply = output
        .rsplit(|byte| *byte == b'\n')
        .next()
        .unwrap_or_default();
    Ok(serde_json::from_slice(reply).ok())
}

/// Reads one input, writes what `work` makes of it, and ends the process.
pub fn serve<I: DeserializeOwned, O: Serialize>(work: fn(I) -> O) -> ! {
    worker::limit_process(MEMORY_BYTES);
    let mut line = String::new();
    _ = std::io::stdin().read_line(&mut line);
    // The input stays open for as long as the parent lives.
    std::thread::spawn(|| {
        _ = std::io::stdin().read(&mut [0]);
        std::process::exit(1)
    });
    if let Ok(Ok(reply)) =
        serde_json::from_str(&line).map(|input| serde_json::to_string(&work(input)))
    {
        let mut out = std::io::stdout();
        _ = write!(out, "\n{reply}").and_then(|()| out.flush());
    }
    std::process::exit(0)
}
