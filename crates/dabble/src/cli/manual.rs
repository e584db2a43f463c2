//! Shell completions and man pages, both made from the command line's own definition.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use dabble_core::{At, Result};

use super::{Cli, Status};

/// Print a shell's completion script
#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

/// Write the man pages into a folder
#[derive(Args)]
pub struct Man {
    folder: PathBuf,
}

impl Completions {
    pub fn run(self) -> Result<Status> {
        // The generator panics if it cannot write, as to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "dabble", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(Status::Done)
    }
}

impl Man {
    pub fn run(self) -> Result<Status> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .writing(&self.folder)?;
        Ok(Status::Done)
    }
}
