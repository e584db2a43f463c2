//! The `dabble` binary: wiring and presentation only.

mod cli;
mod mcp;
mod output;
mod report;
mod trial;
mod web;

fn main() -> std::process::ExitCode {
    dabble::serve_if_worker();
    cli::main()
}
