//! A folder to run dabble in, with a home of its own, and the means to put fixtures there.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use dabble_llm::testing::Server;
use dabble_testing::Files;
pub use dabble_testing::parse;
use serde_json::Value;
use tempfile::TempDir;

pub struct Workspace {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            variables: Vec::new(),
        }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Makes the scripted server the planner.
    pub fn with_model(self, server: &Server) -> Self {
        self.env("DABBLE_LLM", "openai:scripted")
            .env("OPENAI_BASE_URL", &server.openai_base_url())
    }

    pub fn home(&self) -> PathBuf {
        self.path(".home")
    }

    pub fn config(&self, toml: &str) -> &Self {
        self.write(".home/config.toml", toml)
    }

    /// The command sees none of the variables of whoever runs the tests, so it finds no key and no server of theirs.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dabble"));
        let kept = std::env::vars_os()
            .filter(|(name, _)| name == "PATH" || name.to_string_lossy().ends_with("LIBRARY_PATH"));
        command
            .env_clear()
            .envs(kept)
            .env("HOME", self.folder.path());
        command
            .env("DABBLE_HOME", self.home())
            .env("DABBLE_OFFLINE", "1")
            .envs(self.variables.iter().cloned());
        command.args(arguments).current_dir(self.folder.path());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// A query's rows, as an array of arrays.
    #[track_caller]
    pub fn rows(&self, data: &str, sql: &str) -> Value {
        let objects = self
            .run(&["sql", "-d", data, "--format", "json", sql])
            .json();
        objects
            .as_array()
            .unwrap()
            .iter()
            .map(|row| Value::from_iter(row.as_object().unwrap().values().cloned()))
            .collect()
    }

    /// What `load --json` prints.
    #[track_caller]
    pub fn load(&self, data: &str) -> Value {
        self.run(&["load", data, "--json"]).json()
    }

    /// A load's notes, a line each.
    #[track_caller]
    pub fn notes(&self, data: &str) -> String {
        let line = |note: &Value| {
            format!(
                "{}: {}\n",
                note["about"].as_str().unwrap(),
                note["text"].as_str().unwrap()
            )
        };
        self.load(data)["notes"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }

    /// Calls a tool for its structured data. `more` holds further arguments, such as `-d`.
    pub fn tool(&self, name: &str, arguments: Value, more: &[&str]) -> Ran {
        self.run(&[&["tool", name, &arguments.to_string(), "--json"], more].concat())
    }
}

impl Files for Workspace {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0, &[])
    }

    /// Checks the status, and that standard error holds each of `words`.
    #[track_caller]
    pub fn exits(self, status: i32, words: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        for word in words {
            assert!(self.stderr.contains(word), "{word:?} is not in {self:#?}");
        }
        self
    }

    #[track_caller]
    pub fn fails(self, words: &[&str]) -> Self {
        self.exits(1, words)
    }

    /// The output of a command that succeeded.
    #[track_caller]
    pub fn json(self) -> Value {
        parse(&self.ok().stdout)
    }
}

#[track_caller]
pub fn assert_says(value: &Value, words: &str) {
    assert!(
        value.to_string().contains(words),
        "{words:?} is not in {value}"
    );
}

/// Waits for something that another process does.
#[track_caller]
pub fn wait_until(mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !happened() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The side that a person sees and types on, and the side that a program is given.
pub fn pseudo_terminal() -> (File, File) {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
    let terminal =
        File::from(rustix::fs::open(ptsname(&screen, []).unwrap(), flags, 0.into()).unwrap());
    (File::from(screen), terminal)
}
