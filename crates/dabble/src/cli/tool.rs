use clap::Args;
use dabble_agent::tools;
use dabble_core::{ErrorKind, Result};
use serde_json::{Value, json};

use super::Status;
use super::app::{App, DataArgs, LlmArgs, SessionArgs};
use super::terminal::{self, BOLD, PLAIN};

/// Call one tool, as a planner would
#[derive(Args)]
pub struct Tool {
    /// The tool. Without one, the tools are listed
    name: Option<String>,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}", hide_default_value = true)]
    arguments: String,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    llm: LlmArgs,
    #[command(flatten)]
    session: SessionArgs,
    /// Print the structured data, not the text that a model would read
    #[arg(long)]
    json: bool,
}

impl Tool {
    pub fn run(self, app: &App) -> Result<Status> {
        let Some(name) = &self.name else {
            return self.list();
        };
        tools::check_name(name)?;
        let text = if self.arguments == "-" {
            std::io::read_to_string(std::io::stdin())?
        } else {
            self.arguments.clone()
        };
        let arguments = serde_json::from_str(&text)
            .ok()
            .filter(Value::is_object)
            .ok_or_else(|| tools::malformed(&text))?;
        let mut conversation = app.conversation(
            &self.data,
            app.llm(&self.llm)?,
            self.session.session.as_deref(),
        )?;
        // Here a person has typed the source.
        conversation.policy().permits.allow_anything();
        // A tool's failure is never wrong usage of the command.
        let output = conversation
            .call(name, arguments, &app.cancel)
            .map_err(|error| error.recast(ErrorKind::Usage, ErrorKind::Failed))?;
        if self.json {
            terminal::print_json(&output.data)
        } else {
            terminal::print(PLAIN, &output.text)
        }?;
        Ok(Status::Done)
    }

    fn list(&self) -> Result<Status> {
        let specs = tools::all_specs();
        if self.json {
            let spec = specs
                .iter()
                .map(|tool| json!({"name": tool.name, "description": tool.description, "schema": tool.schema}));
            return terminal::print_json(&spec.collect()).map(|()| Status::Done);
        }
        for tool in specs {
            terminal::print(BOLD, &tool.name)?;
            terminal::print(PLAIN, &format!("  {}", tool.description))?;
            for (name, field) in tool.schema["properties"].as_object().into_iter().flatten() {
                let is_required = tool.schema["required"]
                    .as_array()
                    .is_some_and(|all| all.contains(&json!(name)));
                let about = field["description"].as_str().unwrap_or_default();
                terminal::print(
                    PLAIN,
                    &format!("    {name}{}: {about}", if is_required { "" } else { "?" }),
                )?;
            }
        }
        Ok(Status::Done)
    }
}
