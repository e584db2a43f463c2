//! Runs a task's own `validate.py`, unchanged, in a `python3` child.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use dabble_core::text::shorten;
use dabble_core::{At, CancellationToken, Error, Result};
use dabble_store::Store;
use serde::Deserialize;

use crate::Verdict;

/// All that a validator gets of the environment: what it takes to find Python and its packages.
const VARIABLES: [&str; 11] = [
    "PATH",
    "HOME",
    "LANG",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "PYTHONHOME",
    "PYTHONPATH",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
];
const REASON_CHARACTERS: usize = 2_000;

pub struct Validator<'a> {
    pub(super) root: PathBuf,
    pub(super) limit: Duration,
    store: &'a Store,
    cancel: &'a CancellationToken,
}

#[derive(Deserialize)]
struct Said {
    /// Null if it raised an exception.
    passed: Option<bool>,
    reason: String,
}

impl<'a> Validator<'a> {
    /// Fails without Python, before any model is paid for an answer that could not be checked.
    pub fn new(
        root: &Path,
        limit: Duration,
        store: &'a Store,
        cancel: &'a CancellationToken,
    ) -> Result<Self> {
        let root = root.canonicalize().reading(root)?;
        python_version().map(|_| Self {
            root,
            limit,
            store,
            cancel,
        })
    }

    pub(super) fn check(&self, query: &Path, answer: &str) -> Result<(Verdict, String)> {
        if self.cancel.is_cancelled() {
            return Err(Error::cancelled());
        } else if answer.trim().is_empty() {
            return Ok((Verdict::Wrong, "the answer is empty".to_owned()));
        }
        let work = self.store.work_dir()?;
        let answer_file = work.path().join("answer.txt");
        std::fs::write(&answer_file, answer).writing(&answer_file)?;
        let mut child = python(include_str!("call_validator.py"))
            .args([&self.root, &query.join("validate.py"), work.path()])
            .arg((self.limit.as_secs() + 10).to_string())
            .current_dir(&self.root)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Its own group can be ended whole, and Ctrl-C in the terminal does not look like a crash.
            .process_group(0)
            .spawn()
            .map_err(no_python)?;

        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            } else if self.cancel.is_cancelled() {
                end_group(&mut child);
                return Err(Error::cancelled());
            } else if started.elapsed() > self.limit {
                end_group(&mut child);
                return Ok((
                    Verdict::ValidatorHung,
                    format!("no verdict after {} s", self.limit.as_secs()),
                ));
            }
            std::thread::sleep(Duration::from_millis(5));
        };
        let said = std::fs::read(work.path().join("verdict.json")).unwrap_or_default();
        let said = serde_json::from_slice(&said).unwrap_or_else(|_| Said {
            passed: None,
            reason: format!("python3 ended without a verdict ({status})"),
        });
        let verdict = match said.passed {
            Some(true) => Verdict::Passed,
            Some(false) => Verdict::Wrong,
            None => Verdict::ValidatorCrashed,
        };
        Ok((verdict, shorten(&said.reason, REASON_CHARACTERS)))
    }
}

/// The version and path of the Python that validators run in.
pub fn python_version() -> Result<String> {
    let output = python(
        "import sys; print('%d.%d.%d' % sys.version_info[:3], 'at', sys.executable, end='')",
    )
    .output();
    let output = output.map_err(no_python)?;
    let found = String::from_utf8_lossy(&output.stdout).into_owned();
    match found
        .strip_prefix("3.")
        .and_then(|rest| rest.split('.').next()?.parse::<u32>().ok())
    {
        Some(9..) => Ok(found),
        Some(_) => Err(no_python(format!("it is {found}, which is too old"))),
        None => Err(no_python(
            String::from_utf8_lossy(&output.stderr)
                .lines()
                .next()
                .unwrap_or("it printed nothing"),
        )),
    }
}

fn python(program: &str) -> Command {
    let mut command = Command::new("python3");
    command.env_clear().envs(
        VARIABLES
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?))),
    );
    command
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env("PYTHONUTF8", "1")
        .args(["-c", program])
        .stdin(Stdio::null());
    command
}

fn no_python(cause: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "cannot run python3, which DAB's validators need: {cause}"
    ))
    .hint("install Python 3.9 or later, and put python3 on PATH.")
}

#[allow(unsafe_code)]
fn end_group(child: &mut Child) {
    // SAFETY: killpg touches no memory. The child leads the group and is not yet waited for, so the ID is still its.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
    _ = child.kill();
    _ = child.wait();
}
