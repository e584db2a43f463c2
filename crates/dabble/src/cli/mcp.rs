use clap::Args;
use dabble_core::Result;

use super::Status;
use super::app::{App, DataArgs, LlmArgs};

/// Serve the tools to an MCP client, on standard input and output
#[derive(Args)]
#[command(mut_arg("llm", |llm| llm.help(LLM_HELP)))]
pub struct Mcp {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    llm: LlmArgs,
    /// Let connect_datalake reach any file or server that the client names, not only the named connections
    #[arg(long)]
    allow_connect: bool,
}

const LLM_HELP: &str = "PROVIDER:MODEL, for the tools that need a model of their own [default: DABBLE_LLM, config.toml, none]";

impl Mcp {
    pub fn run(self, app: App) -> Result<Status> {
        self.data.check_leaves_stdin()?;
        let llm = app.llm(&self.llm)?;
        let stop = app.cancel.clone();
        let specs = dabble_agent::tools::specs(&llm);
        let open = move || {
            let mut conversation = app.conversation(&self.data, llm, None)?;
            if self.allow_connect {
                conversation.policy().permits.allow_anything();
            }
            Ok(conversation)
        };
        crate::mcp::serve(specs, open, &stop).map(|()| Status::Done)
    }
}
