//! The worker process, which reads requests and writes replies.
#![allow(unsafe_code)]

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc;

use dabble_core::watchdog::POLL;

use crate::engine::Engine;
use crate::protocol::{Reply, Request, Setup, send};

/// The one argument that a worker process is started with.
pub const WORKER_ARGUMENT: &str = "--dabble-query-worker";

/// Parse trees nest thousands deep before DuckDB refuses them.
const STACK_BYTES: usize = 64 << 20;

/// Serves queries on standard input and output until the parent goes away.
pub fn run_worker() -> ! {
    serve(std::io::stdin(), std::io::stdout(), true);
    std::process::exit(0)
}

pub(super) fn serve(
    input: impl Read,
    mut output: impl Write + Send + 'static,
    is_own_process: bool,
) {
    let mut lines = BufReader::new(input).lines().map_while(Result::ok);
    let Some(Ok(setup)) = lines
        .next()
        .map(|line| serde_json::from_str::<Setup>(&line))
    else {
        return;
    };
    if is_own_process {
        limit_process(setup.memory_bytes);
    }
    let mut engine = match Engine::open(setup) {
        Ok(engine) => engine,
        Err(error) => return send(&mut output, &Reply::Failed(error)).unwrap_or(()),
    };
    let interrupt = engine.interrupt_handle();
    let (sender, requests) = mpsc::channel::<Request>();
    let answering = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            send(&mut output, &Reply::Count(0))?;
            requests.into_iter().try_for_each(|request| {
                let last = engine.answer(request, &mut |reply| Ok(send(&mut output, &reply)?));
                send(&mut output, &last.unwrap_or_else(Reply::Failed))
            })
        });
    let Ok(answering) = answering else { return };
    // This thread only reads, so that it sees the parent leave even while a query runs.
    _ = lines
        .map_while(|line| serde_json::from_str(&line).ok())
        .try_for_each(|request| sender.send(request));
    drop(sender);
    while !is_own_process && !answering.is_finished() {
        interrupt.interrupt();
        std::thread::sleep(POLL);
    }
}

/// DuckDB's own limit does not cover single values, so the operating system keeps the real one.
pub(super) fn limit_process(memory_bytes: u64) {
    for (resource, most) in [(libc::RLIMIT_DATA, memory_bytes), (libc::RLIMIT_CORE, 0)] {
        // SAFETY: the pointer is to a live rlimit. The call fails only if a stricter limit is set already.
        unsafe {
            libc::setrlimit(
                resource,
                &libc::rlimit {
                    rlim_cur: most,
                    rlim_max: most,
                },
            )
        };
    }
}

pub(super) fn physical_memory() -> u64 {
    // SAFETY: sysconf only reads its argument.
    let (pages, page) = unsafe {
        (
            libc::sysconf(libc::_SC_PHYS_PAGES),
            libc::sysconf(libc::_SC_PAGESIZE),
        )
    };
    pages.max(0) as u64 * page.max(0) as u64
}
