//! The tools over the Model Context Protocol. Standard output carries the protocol and nothing else.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dabble_agent::{Conversation, outside, tools};
use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_llm::ToolSpec;
use dabble_net::Runtime;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::Mutex;

/// How long the handshake waits for the dataset, so as to describe it. Clients give up after ten seconds or more.
const PATIENCE: Duration = Duration::from_secs(3);

/// Locked while the dataset loads. Calls take their turns in the order in which they came.
type Shared = Arc<Mutex<Result<Conversation>>>;

struct Server {
    tools: Vec<Tool>,
    instructions: String,
    conversation: Shared,
}

/// Serves until the client leaves or `stop` fires. `open` runs beside the handshake, and must heed `stop`.
pub fn serve(
    specs: Vec<ToolSpec>,
    open: impl FnOnce() -> Result<Conversation> + Send + 'static,
    stop: &CancellationToken,
) -> Result<()> {
    // With no workers, calls that a client sends together run in the order sent.
    Runtime::without_workers()?.block_on(async {
        let conversation: Shared = Arc::new(Mutex::new(Err(Error::new(
            "the dataset could not be loaded",
        ))));
        let instructions = load(&conversation, open, stop).await?;
        let server = Server {
            tools: specs.into_iter().map(tool).collect(),
            instructions,
            conversation: conversation.clone(),
        };
        let served = match server
            .serve_with_ct(rmcp::transport::stdio(), stop.child_token())
            .await
        {
            Ok(service) => service
                .waiting()
                .await
                .map(drop)
                .map_err(|error| Error::new(error.to_string())),
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
                Ok(())
            }
            Err(error) => Err(Error::new(format!("the MCP handshake failed: {error}"))
                .hint("an MCP client starts this command; docs/guides/mcp-client.md has the lines to give it.")),
        };
        // Whatever still runs is stopped and waited for, so that no scratch table is left on disk.
        stop.cancel();
        let last = std::mem::replace(&mut *conversation.lock().await, Err(Error::cancelled()));
        served.and(
            last.err()
                .filter(|error| error.kind != ErrorKind::Cancelled)
                .map_or(Ok(()), Err),
        )
    })
}

/// Starts the load, and returns the instructions that can be given in time. A quick failure ends the command.
async fn load(
    conversation: &Shared,
    open: impl FnOnce() -> Result<Conversation> + Send + 'static,
    stop: &CancellationToken,
) -> Result<String> {
    let mut slot = conversation.clone().lock_owned().await;
    let stop = stop.clone();
    let loading = tokio::task::spawn_blocking(move || {
        *slot = open();
        let conversation = slot.as_mut().map_err(|error| error.clone())?;
        conversation.policy().has_external_planner = true;
        outside::instructions(conversation.context(), &stop)
    });
    match tokio::time::timeout(PATIENCE, loading).await {
        Ok(loaded) => loaded.map_err(|error| Error::new(error.to_string()))?,
        Err(_) => Ok(outside::instructions_while_loading()),
    }
}

/// A chart comes as a picture too.
fn success(output: tools::Output) -> CallToolResult {
    let picture = output
        .artifacts
        .chart
        .as_ref()
        .and_then(|chart| chart.preview().ok());
    let (text, data) = outside::fit(output);
    let picture = picture.map(|png| ContentBlock::image(STANDARD.encode(png), "image/png"));
    let mut result = CallToolResult::success(
        std::iter::once(ContentBlock::text(text))
            .chain(picture)
            .collect(),
    );
    result.structured_content = Some(data);
    result
}

fn tool(spec: ToolSpec) -> Tool {
    let annotations = ToolAnnotations::new()
        .read_only(!tools::has_effects(&spec.name))
        .destructive(false)
        .open_world(tools::reaches_outside(&spec.name));
    Tool::new(
        spec.name,
        spec.description,
        spec.schema.as_object().cloned().unwrap_or_default(),
    )
    .annotate(annotations)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("dabble", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        call: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        tools::check_name(&request.name)
            .map_err(|error| ErrorData::invalid_params(tools::failure_text(&error), None))?;
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        // A tool's failure is for the model to read, so it is a result and no error of the protocol.
        Ok(match self
            .run(request.name.into_owned(), arguments, call.ct.child_token())
            .await
        {
            Ok(result) => result,
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(tools::failure_text(&error))])
            }
        }
        .into())
    }
}

impl Server {
    async fn run(
        &self,
        name: String,
        arguments: Value,
        cancel: CancellationToken,
    ) -> Result<CallToolResult> {
        let _stop_if_abandoned = cancel.clone().drop_guard();
        let mut slot = cancel
            .run_until_cancelled(self.conversation.clone().lock_owned())
            .await
            .ok_or_else(Error::cancelled)?;
        let running = tokio::task::spawn_blocking(move || {
            let conversation = slot.as_mut().map_err(|error| error.clone())?;
            match conversation.call(&name, arguments, &cancel) {
                Ok(output) => Ok(success(output)),
                Err(error) if error.kind == ErrorKind::Refused && name == tools::CONNECT => {
                    let sources = conversation.context().home().sources.clone();
                    let known = conversation
                        .policy()
                        .permits
                        .known(sources.connections())
                        .join(", ");
                    Err(error.hint(format!(
                        "these can be reached: {known}. The user can add one under [connections] in config.toml, or \
                         start `dabble mcp` with --allow-connect."
                    )))
                }
                Err(error) => Err(error),
            }
        });
        running
            .await
            .map_err(|error| Error::new(error.to_string()))?
    }
}
