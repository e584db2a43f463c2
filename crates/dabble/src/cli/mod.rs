//! The command line: a file for each command.

mod app;
mod ask;
mod bench;
mod chat;
mod datasets;
mod doctor;
mod draft;
mod init;
mod inspect;
mod load;
mod log;
mod manual;
mod mcp;
mod progress;
mod report;
mod runs;
mod serve;
mod setup;
mod sql;
mod steps;
mod terminal;
mod test;
mod tool;

use std::process::ExitCode;

use app::App;
use clap::{Parser, Subcommand};
use dabble_core::{Error, ErrorKind, Result};

/// Ask questions in plain language across databases and files, and see the SQL behind each answer.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = format!("{EXAMPLES}\n\n{}", app::kinds_of_data()))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// What the binary was built from, as `build.rs` found it.
pub const COMMIT: &str = env!("DABBLE_COMMIT");

const EXAMPLES: &str = "\
Examples:
  dabble ask \"What is the average loan amount by region?\"
  dabble setup
  dabble ask \"Who ordered most?\" -d shop.sql -d crm=contacts.sqlite
  dabble sql \"SELECT count(*) FROM orders\" -d orders.csv";

#[derive(Subcommand)]
enum Command {
    Ask(ask::Ask),
    Chat(chat::Chat),
    Setup(setup::Setup),
    Sql(sql::Sql),
    Inspect(inspect::Inspect),
    Init(init::Init),
    Test(test::Test),
    Report(report::Report),
    Tool(tool::Tool),
    Load(load::Load),
    Datasets(datasets::Datasets),
    Runs(runs::Runs),
    Mcp(mcp::Mcp),
    Bench(bench::Bench),
    Doctor(doctor::Doctor),
    Completions(manual::Completions),
    #[command(hide = true)]
    Man(manual::Man),
    Serve(serve::Serve),
}

/// The process's exit code.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NoAnswer = 3,
    /// What shells report for Ctrl-C.
    Stopped = 130,
}

pub fn main() -> ExitCode {
    let status = parse()
        .and_then(|cli| run(cli.command))
        .unwrap_or_else(|error| {
            if error.kind == ErrorKind::ClosedPipe {
                return Status::Done;
            }
            terminal::error(&error);
            match error.kind {
                ErrorKind::Usage => Status::Usage,
                ErrorKind::Cancelled => Status::Stopped,
                _ => Status::Failed,
            }
        });
    ExitCode::from(status as u8)
}

fn parse() -> Result<Cli> {
    let is_question = || {
        std::env::args_os()
            .nth(1)
            .is_some_and(|first| first.to_string_lossy().contains(' '))
    };
    Cli::try_parse().map_err(|error| match error.kind() {
        clap::error::ErrorKind::InvalidSubcommand if is_question() => Error::of(
            ErrorKind::Usage,
            "that looks like a question, not a command",
        )
        .hint("put `ask` before it: dabble ask \"...\""),
        _ => error.exit(),
    })
}

fn run(command: Command) -> Result<Status> {
    log::start()?;
    match command {
        Command::Ask(command) => command.run(),
        Command::Chat(command) => command.run(App::open()?),
        Command::Setup(command) => command.run(&App::open()?),
        Command::Sql(command) => command.run(&App::open()?),
        Command::Inspect(command) => command.run(&App::open()?),
        Command::Init(command) => command.run(App::open()?),
        Command::Test(command) => command.run(&App::open()?),
        Command::Report(command) => command.run(App::open()?),
        Command::Tool(command) => command.run(&App::open()?),
        Command::Load(command) => command.run(&App::open()?),
        Command::Datasets(command) => command.run(&App::open()?),
        Command::Runs(command) => command.run(&App::open()?),
        Command::Mcp(command) => command.run(App::open()?),
        Command::Bench(command) => command.run(&App::open()?),
        Command::Doctor(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
        Command::Serve(command) => command.run(&App::open()?),
    }
}
