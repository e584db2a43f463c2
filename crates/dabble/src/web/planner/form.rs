//! The routes of the form that chooses a model.

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use dabble_agent::ModelSettings;
use dabble_core::Result;
use dabble_llm::{Effort, Login, Options};
use serde::Deserialize;
use serde_json::json;

use super::BUILTIN;
use crate::model_check;
use crate::web::reply::{Given, Reply};
use crate::web::visitor::Visitor;
use crate::web::{Server, lock};

/// Stands in for a key that has yet to be typed, since a provider with no key tells no address.
const SOME_KEY: &str = "a-key-that-is-never-sent";

/// It has no `Debug`, since it holds a key.
#[derive(Deserialize)]
struct Form {
    provider: String,
    #[serde(default)]
    address: String,
    #[serde(default)]
    key: String,
    #[serde(default)]
    model: String,
    effort: Option<Effort>,
}

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/providers", post(providers))
        .route("/destination", post(destination))
        .route("/models", post(models))
        .route("/choose", post(choose))
}

/// Those that a key and an address are enough for, and any other that the server's environment sets up.
async fn providers(visitor: Visitor) -> Reply {
    visitor
        .compute(|visitor, _| {
            visitor.check_is_local("change the planner")?;
            let offer = |offer: dabble_llm::ProviderInfo| {
                let login = Login {
                    provider: offer.provider.to_owned(),
                    address: None,
                    key: Some(SOME_KEY.to_owned()),
                };
                dabble_llm::address_of(&login).ok()?;
                Some(json!({"name": offer.provider, "needs_key": offer.address.is_err()}))
            };
            let providers = Vec::from_iter(dabble_llm::offers().into_iter().filter_map(offer));
            Ok(json!({"providers": providers, "efforts": Effort::ALL}))
        })
        .await
}

/// Where the form, as it is filled in, would send data. Nothing is sent.
async fn destination(visitor: Visitor, Given(form): Given<Form>) -> Reply {
    visitor
        .compute(move |visitor, _| {
            let login = form.login(visitor)?;
            let with_key = || {
                dabble_llm::address_of(&Login {
                    key: Some(SOME_KEY.to_owned()),
                    ..login.clone()
                })
            };
            Ok(json!(
                dabble_llm::address_of(&login).or_else(|_| with_key())?
            ))
        })
        .await
}

async fn models(visitor: Visitor, Given(form): Given<Form>) -> Reply {
    visitor
        .compute(move |visitor, cancel| {
            let options = for_trial(&form.settings(visitor)?);
            Ok(json!(dabble_llm::list_models(
                &form.provider,
                &options,
                cancel
            )?))
        })
        .await
}

/// Tries one tool call, which holds none of the user's data, and only then keeps the choice.
async fn choose(visitor: Visitor, Given(form): Given<Form>) -> Reply {
    visitor
        .compute(move |visitor, cancel| {
            let mut settings = form.settings(visitor)?;
            let llm = match form.model.trim() {
                "" => form.provider.clone(),
                model => format!("{}:{model}", form.provider),
            };
            if llm != BUILTIN {
                // What one model needed says nothing of another.
                settings.text_tools = false;
                settings.text_tools =
                    model_check::needs_text_tools(&llm, &for_trial(&settings), cancel, &|_| ())?;
            }
            let planner = &visitor.settings.planner;
            planner.choose(visitor.home(), &llm, settings)?;
            Ok(planner.describe())
        })
        .await
}

fn for_trial(settings: &ModelSettings) -> Options {
    Options {
        max_retries: Some(model_check::RETRIES),
        ..settings.options()
    }
}

impl Form {
    /// A key that was typed before serves again, but only for the same address.
    fn login(&self, visitor: &Visitor) -> Result<Login> {
        visitor.check_is_local("change the planner")?;
        let typed = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let address = typed(&self.address);
        let earlier = lock(&visitor.settings.planner.0).settings.login.clone();
        let earlier =
            earlier.filter(|login| login.provider == self.provider && login.address == address);
        let key = typed(&self.key).or_else(|| earlier?.key);
        Ok(Login {
            provider: self.provider.clone(),
            address,
            key,
        })
    }

    fn settings(&self, visitor: &Visitor) -> Result<ModelSettings> {
        let config = &visitor.home().config;
        let mut settings = config.model.clone();
        settings.login = Some(self.login(visitor)?)
            .filter(|login| login.address.is_some() || login.key.is_some());
        settings.effort = self.effort;
        if config
            .extra_body_provider()
            .is_some_and(|provider| provider != self.provider)
        {
            settings.extra_body.clear();
        }
        Ok(settings)
    }
}
