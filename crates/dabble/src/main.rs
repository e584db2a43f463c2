//! The `dabble` binary: wiring and presentation only.

mod cli;
mod mcp;
mod model_check;
mod output;
mod report;
mod web;

fn main() -> std::process::ExitCode {
    dabble::serve_if_worker();
    cli::main()
}
