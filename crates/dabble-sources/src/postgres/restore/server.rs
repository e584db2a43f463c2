//! A Postgres server that listens on a private socket, and goes away with this process.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use dabble_core::watchdog::POLL;
use dabble_core::{CancellationToken, Error, Result, WorkDir};
use postgres::{Client, Config, NoTls};

use crate::postgres::failure::failure;

const START_TIME: Duration = Duration::from_secs(60);
const ADMIN: &str = "dabble_admin";
const OWNER: &str = "dabble";
/// Postgres does not run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;

pub(super) struct Server {
    process: Child,
    folder: PathBuf,
    _work: WorkDir,
}

impl Server {
    pub fn start(cancel: &CancellationToken) -> Result<Self> {
        let programs = find_programs()?;
        // Not in the store: a socket's path must be short, and `nobody` must be able to reach it.
        let work = WorkDir::create(&std::env::temp_dir(), "dabble-postgres-")?;
        let folder = work.path().join("pg");
        std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700)
            .create(&folder)?;
        if is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY))?;
            std::fs::set_permissions(
                work.path(),
                std::os::unix::fs::PermissionsExt::from_mode(0o711),
            )?;
        }
        let initdb = command(&programs.join("initdb"), &folder)
            .args([
                "-D",
                "data",
                "-U",
                ADMIN,
                "--auth=trust",
                "--encoding=UTF8",
                "--locale=C",
                "--no-sync",
            ])
            .output()
            .map_err(|error| cannot_start(&programs, &error.to_string()))?;
        if !initdb.status.success() {
            return Err(cannot_start(
                &programs,
                &String::from_utf8_lossy(&initdb.stderr),
            ));
        }
        let log = work.path().join("log");
        let settings = [
            "listen_addresses=",
            "fsync=off",
            "full_page_writes=off",
            "autovacuum=off",
            "timezone=UTC",
        ];
        let process = command(&programs.join("postgres"), &folder)
            .args(["-D", "data", "-k"])
            .arg(&folder)
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log)?)
            .spawn()?;
        let mut server = Self {
            process,
            folder,
            _work: work,
        };
        let started = Instant::now();
        loop {
            if let Ok(mut admin) = server.connect_as(ADMIN, "postgres") {
                admin
                    .batch_execute(&format!("CREATE ROLE {OWNER} LOGIN"))
                    .map_err(failure)?;
                return Ok(server);
            } else if cancel.is_cancelled() {
                return Err(Error::cancelled());
            } else if server.process.try_wait()?.is_some() || started.elapsed() > START_TIME {
                return Err(cannot_start(
                    &programs,
                    &std::fs::read_to_string(log).unwrap_or_default(),
                ));
            }
            std::thread::sleep(POLL);
        }
    }

    pub fn create_database(&self, name: &str) -> Result<()> {
        self.connect_as(ADMIN, "postgres")?
            .batch_execute(&format!("CREATE DATABASE {name} OWNER {OWNER}"))
            .map_err(failure)
    }

    pub fn connect(&self, database: &str) -> Result<Client> {
        self.connect_as(OWNER, database)
    }

    pub fn config(&self, database: &str) -> tokio_postgres::Config {
        tokio_postgres::Config::new()
            .host_path(&self.folder)
            .user(OWNER)
            .dbname(database)
            .clone()
    }

    fn connect_as(&self, user: &str, database: &str) -> Result<Client> {
        Config::new()
            .host_path(&self.folder)
            .user(user)
            .dbname(database)
            .connect(NoTls)
            .map_err(failure)
    }

    /// Postgres's immediate shutdown, which also ends its other processes.
    pub fn halt(&self) {
        // SAFETY: the id is that of a child that has not been waited for, so it is still ours.
        unsafe { libc::kill(self.process.id() as libc::pid_t, libc::SIGQUIT) };
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if matches!(self.process.try_wait(), Ok(None)) {
            self.halt();
            _ = self.process.wait();
        }
    }
}

fn is_root() -> bool {
    // SAFETY: this call has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    // No PG* variable, and no key, reaches the server.
    command
        .current_dir(folder)
        .env_clear()
        .stdin(Stdio::null())
        .process_group(0);
    command
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH"));
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    #[cfg(target_os = "linux")]
    // SAFETY: prctl is safe to call between fork and exec.
    unsafe {
        command.pre_exec(|| {
            // Ends the server even if dabble is killed.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGQUIT);
            Ok(())
        });
    }
    command
}

/// The first folder on PATH that has the server's programs. Debian keeps them off PATH, so its folders follow.
fn find_programs() -> Result<PathBuf> {
    let mut debian: Vec<_> = glob::glob("/usr/lib/postgresql/*/bin")
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    debian.reverse();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = std::env::split_paths(&path).chain(debian);
    folders
        .find(|folder| folder.join("initdb").is_file() && folder.join("postgres").is_file())
        .ok_or_else(|| {
            Error::new(
                "a restore needs Postgres's programs `initdb` and `postgres`, and PATH has neither",
            )
            .hint("install the Postgres server, and add its bin folder to PATH.")
        })
}

fn cannot_start(programs: &Path, said: &str) -> Error {
    let cause = said
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or("no message");
    Error::new(format!(
        "the Postgres in {} does not start ({cause})",
        programs.display()
    ))
    .hint("put another version first on PATH. As root, the user `nobody` must be able to run it.")
}
