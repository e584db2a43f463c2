//! `dabble setup`: choose a provider and a model, try one tool call, and save the choice.

mod menu;

use std::sync::Arc;

use clap::Args;
use dabble_agent::{Choice, Config, provider};
use dabble_core::{Error, ErrorKind, Result};
use dabble_llm::{Effort, Options, ProviderInfo};

use super::Status;
use super::app::{App, effort};
use super::terminal::{self, PLAIN};
use crate::model_check::{self, Stage};

const BUILTIN: &str = "builtin";

/// Choose a language model, try it, and save the choice
#[derive(Args)]
pub struct Setup {
    /// PROVIDER:MODEL or builtin, to be asked nothing; or PROVIDER, to list its models
    #[arg(long, value_name = "LLM")]
    llm: Option<String>,
    /// How much the model reasons before it replies [default: config.toml, the model's own]
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = effort())]
    effort: Option<Effort>,
}

impl Setup {
    pub fn run(self, app: &App) -> Result<Status> {
        // Nothing here needs an orderly stop, so Ctrl-C ends the program at once, also at a prompt.
        app.cancel.cancel();
        let settings = &app.home.config.model;
        let options = Options {
            effort: self.effort.or(settings.effort),
            max_retries: Some(model_check::RETRIES),
            on_notice: Some(Arc::new(terminal::note)),
            ..settings.options()
        };
        let offers = dabble_llm::offers();
        let named = match self.llm {
            Some(named) => named.trim().to_owned(),
            None => choose_provider(&offers)?,
        };
        let llm = match offers
            .iter()
            .find(|offer| offer.provider == named.trim_end_matches(':'))
        {
            Some(offer) => choose_model(offer, &options)?,
            None => named,
        };
        app.home.check_extra_body_suits(&llm)?;
        // What one model needed says nothing of another.
        let keeps_text_tools = options.text_tools
            && app
                .home
                .config
                .llm
                .as_ref()
                .is_none_or(|before| *before == llm);
        let text_tools = match llm.as_str() {
            BUILTIN => None,
            model => Some(model_check::needs_text_tools(
                model,
                &Options {
                    text_tools: keeps_text_tools,
                    ..options.clone()
                },
                &Default::default(),
                &|stage| show(model, stage),
            )?),
        };
        let text_tools = text_tools.filter(|is_needed| *is_needed != options.text_tools);

        let path = app.home.config_path();
        Config::save_choice(
            &path,
            &Choice {
                llm: &llm,
                effort: self.effort,
                text_tools,
            },
        )?;
        terminal::print(
            PLAIN,
            &format!("Saved {llm} as the planner, in {}.", path.display()),
        )?;
        say_what_else_counts(app, &llm, &offers);
        Ok(Status::Done)
    }
}

fn show(llm: &str, stage: Stage) {
    match stage {
        Stage::Trying => terminal::status(&format!("Trying a tool call with {llm}")),
        Stage::TryingAgain => terminal::note(&format!(
            "{llm} made no tool call; trying again with the tool in the prompt"
        )),
        Stage::Called(took) => {
            _ = terminal::print(
                PLAIN,
                &format!("{llm} made the call in {:.1} s.", took.as_secs_f64()),
            )
        }
    }
}

/// Nothing is contacted to make this menu.
fn choose_provider(offers: &[ProviderInfo]) -> Result<String> {
    let mut choices = Vec::new();
    let mut others = Vec::new();
    for ProviderInfo {
        provider,
        key_variable,
        address,
        ..
    } in offers
    {
        match address {
            Ok(address) => choices.push((*provider, format!("{provider}, at {address}"))),
            Err(error) if std::env::var_os(key_variable).is_some_and(|key| !key.is_empty()) => {
                terminal::warning(&format!("{provider} is not offered: {error}"));
            }
            Err(_) => others.push(format!("{key_variable} for {provider}")),
        }
    }
    choices.push((
        BUILTIN,
        format!("{BUILTIN}: no model, for plain questions only"),
    ));
    let lines: Vec<_> = choices.iter().map(|(_, line)| line.as_str()).collect();
    menu::show(
        "Who should answer? A model is sent your questions, table names and some rows.",
        &lines,
    )?;
    if !others.is_empty() {
        terminal::print(
            PLAIN,
            &format!(
                "For another provider, set its key and start again: {}.",
                others.join(", ")
            ),
        )?;
    }
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    let is_known = |typed: &str| offers.iter().any(|offer| provider(typed) == offer.provider);
    menu::ask("Provider", &names, is_known)?.ok_or_else(|| nothing_chosen("PROVIDER"))
}

/// Returns `PROVIDER:MODEL`.
fn choose_model(offer: &ProviderInfo, options: &Options) -> Result<String> {
    let provider = offer.provider;
    let models = match dabble_llm::list_models(provider, options, &Default::default()) {
        Ok(models) => models,
        // Many gateways have no list, and serve a model all the same.
        Err(error)
            if offer.address.is_ok()
                && matches!(error.kind, ErrorKind::Config | ErrorKind::Failed) =>
        {
            terminal::warning(&format!("cannot list the models: {error}"));
            Vec::new()
        }
        Err(error) => return Err(error),
    };
    let names: Vec<_> = models.iter().map(String::as_str).collect();
    if names.is_empty() {
        let way = if provider == "ollama" {
            "fetch one with `ollama pull MODEL`, and "
        } else {
            ""
        };
        terminal::print(
            PLAIN,
            &format!("{provider} lists no model; {way}type its name."),
        )?;
    } else {
        menu::show(&format!("The models of {provider}:"), &names)?;
    }
    let model = menu::ask("Model", &names, |_| true)?.ok_or_else(|| nothing_chosen(provider))?;
    Ok(format!(
        "{provider}:{}",
        model
            .strip_prefix(&format!("{provider}:"))
            .unwrap_or(&model)
    ))
}

fn nothing_chosen(provider: &str) -> Error {
    Error::of(ErrorKind::Usage, "nothing was chosen, so nothing is saved").hint(format!(
        "to be asked nothing, run `dabble setup --llm {provider}:MODEL`."
    ))
}

/// What would make the next question go otherwise than the trial did.
fn say_what_else_counts(app: &App, llm: &str, offers: &[ProviderInfo]) {
    if let Some(other) = std::env::var("DABBLE_LLM")
        .ok()
        .filter(|other| !["", llm].contains(&other.trim()))
    {
        terminal::warning(&format!(
            "DABBLE_LLM names {other}, and counts for more than this choice; unset it"
        ));
    }
    let Some(offer) = offers.iter().find(|offer| provider(llm) == offer.provider) else {
        return;
    };
    terminal::note(&format!(
        "no key or address is saved, so keep any that you set for {} in your environment",
        offer.provider
    ));
    let config = &app.home.config;
    let kept = config.model.particular_keys();
    if !kept.is_empty() && config.llm.as_deref().is_some_and(|before| before != llm) {
        terminal::note(&format!(
            "these stay under [model] as they were; see that they suit {llm}: {}",
            kept.join(", ")
        ));
    }
    terminal::status("Try it: dabble ask \"Which district has the most loans in default?\"");
}
