//! Lexsi's chat gateway, as its SDK speaks to it. It has no tool calls, so tools are always described in the prompt.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use dabble_core::{Error, ErrorKind};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};

use super::openai::chat_reply;
use super::{Env, Provider, items};
use crate::transport::{Endpoint, Events, Fault, Service, Updates, quote};
use crate::{Ending, Message, Options, Reply, Request};

const SERVICE: Service = Service {
    name: "lexsi",
    // Not the SDK's `XAI_API_URL`, which users of Grok set too.
    url_variable: "LEXSI_API_URL",
    key_variable: "SDK_ACCESS_TOKEN",
    not_found_hint: "check the model's name, and LEXSI_API_URL",
};
const ORGANIZATION: &str = "LEXSI_ORGANIZATION_NAME";
const WORKSPACE: &str = "LEXSI_WORKSPACE_NAME";
const PROJECT: &str = "LEXSI_TEXT_PROJECT_NAME";
/// A login this close to its end is renewed before use.
const EXPIRY_MARGIN_SECONDS: u64 = 30;

pub(crate) struct Lexsi {
    endpoint: Endpoint,
    access_token: String,
    organization: Option<String>,
    workspace: String,
    project: String,
    model: Option<String>,
    provider: String,
    max_output_tokens: Option<u32>,
    /// Held while logging in, so that threads share one login.
    jwt: Mutex<Option<String>>,
    target: OnceCell<Target>,
}

/// The project and the model under the names that the gateway knows.
struct Target {
    project: String,
    model: String,
}

impl Provider for Lexsi {
    const SERVICE: &'static Service = &SERVICE;
    const HAS_TOOLS: bool = false;
    const HAS_DEFAULT_MODEL: bool = true;

    /// An empty `model` leaves the choice to `LEXSI_MODEL`, and then to the project.
    fn new(model: &str, env: Env<'_>, options: &Options) -> Result<Self, Error> {
        let names = [SERVICE.key_variable, WORKSPACE, PROJECT];
        let [Some(access_token), Some(workspace), Some(project)] = names.map(|name| env.get(name))
        else {
            let missing = names
                .into_iter()
                .filter(|name| env.get(name).is_none())
                .collect::<Vec<_>>()
                .join(", ");
            let message = format!(
                "lexsi needs an access token, a workspace and a text project; not set: {missing}"
            );
            return Err(Error::of(ErrorKind::Config, message).hint(format!("set {missing}")));
        };
        let endpoint = Endpoint::new(
            &SERVICE,
            env.get(SERVICE.url_variable)
                .as_deref()
                .unwrap_or("https://api.lexsi.ai"),
            options,
        )?;
        if endpoint.has_header("authorization") {
            let message = format!(
                "{} holds a user or a password, which cannot be sent beside Lexsi's own login",
                SERVICE.url_variable
            );
            return Err(Error::of(ErrorKind::Config, message).hint("take them out of the URL"));
        }
        endpoint.secrets.remember(&access_token);
        Ok(Self {
            endpoint,
            access_token,
            organization: env.get(ORGANIZATION),
            workspace,
            project,
            model: (!model.is_empty())
                .then(|| model.to_owned())
                .or_else(|| env.get("LEXSI_MODEL")),
            provider: env
                .get("LEXSI_PROVIDER")
                .unwrap_or_else(|| "Lexsi".to_owned()),
            max_output_tokens: options.max_output_tokens,
            jwt: Mutex::default(),
            target: OnceCell::new(),
        })
    }

    fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    fn assumed_window(&self) -> usize {
        32_768
    }

    async fn look_up_window(&self) -> Result<Option<usize>, Fault> {
        Ok(None)
    }

    async fn list_models(&self) -> Result<Vec<String>, Fault> {
        self.models(&self.find_project().await?)
            .await?
            .iter()
            .map(|model| field(model, "model_name"))
            .collect()
    }

    async fn attempt(&self, request: &Request<'_>, updates: &Updates) -> Result<Reply, Fault> {
        let target = self.target.get_or_try_init(|| self.find_target()).await?;
        let system = request.system().map(|system| ("system", system));
        let turns = request.messages.iter().map(|message| match message {
            Message::User(text) | Message::ToolResult { text, .. } => ("user", text.as_str()),
            Message::Assistant(reply) => ("assistant", reply.text.as_str()),
        });
        let messages: Value = system
            .into_iter()
            .chain(turns)
            .map(|(role, text)| json!({"role": role, "content": text}))
            .collect();
        let mut body = json!({
            "model": target.model,
            "provider": self.provider,
            "project_name": target.project,
            "messages": messages,
            "stream": true,
            "api_key": null,
            "session_id": null,
        });
        if let Some(most) = self.max_output_tokens {
            body["max_tokens"] = most.into();
        }
        let post = || {
            self.endpoint.post(
                self.endpoint.url("gateway/v1/chat/completions"),
                body.clone(),
            )
        };
        let mut reply = chat_reply::read(self.send_logged_in(post).await?, updates).await?;
        // `[DONE]` is all that Lexsi's SDK waits for.
        if reply.ending == Ending::Unconfirmed {
            reply.ending = Ending::Complete;
        }
        Ok(reply)
    }
}

impl Lexsi {
    async fn find_target(&self) -> Result<Target, Fault> {
        let project = self.find_project().await?;
        let model = match &self.model {
            Some(model) => model.clone(),
            None => self.active_model(&project).await?,
        };
        Ok(Target { project, model })
    }

    async fn find_project(&self) -> Result<String, Fault> {
        let mut within = None;
        if let Some(name) = &self.organization {
            let listing = self.get("v2/organization/user_organization", None).await?;
            let organization = self.pick(&listing["details"], "name", name, ORGANIZATION)?;
            within = Some(("organization_id", field(organization, "organization_id")?));
        }
        let listing = self.get("v2/users/workspaces", within).await?;
        let workspace = self.pick(
            &listing["details"],
            "user_workspace_name",
            &self.workspace,
            WORKSPACE,
        )?;

        let within = Some(("workspace_name", field(workspace, "workspace_name")?));
        let listing = self.get("v2/project/details/workspace", within).await?;
        let project = self.pick(
            &listing["data"]["projects"],
            "user_project_name",
            &self.project,
            PROJECT,
        )?;
        if project["metadata"]["modality"] != "text" {
            let message = format!(
                "`{}` is not a text project on {}",
                self.project, self.endpoint
            );
            return Err(Error::of(ErrorKind::Config, message)
                .hint(format!("set {PROJECT} to a project whose modality is text"))
                .into());
        }
        field(project, "project_name")
    }

    async fn models(&self, project: &str) -> Result<Vec<Value>, Fault> {
        let listing = self
            .get(
                "v2/ai-models/get_all_models",
                Some(("project_name", project.to_owned())),
            )
            .await?;
        Ok(items(&listing["details"]["staged"]).to_vec())
    }

    async fn active_model(&self, project: &str) -> Result<String, Fault> {
        let active = self
            .models(project)
            .await?
            .into_iter()
            .find(|model| model["status"] == "active");
        let active = active.ok_or_else(|| {
            let message = format!(
                "the project `{}` on {} has no active model",
                self.project, self.endpoint
            );
            Error::of(ErrorKind::Config, message)
                .hint("activate one there, or name one in LEXSI_MODEL")
        })?;
        field(&active, "model_name")
    }

    /// The entry of `list` whose `key` is `wanted`, which the user gave in `variable`.
    fn pick<'a>(
        &self,
        list: &'a Value,
        key: &str,
        wanted: &str,
        variable: &str,
    ) -> Result<&'a Value, Fault> {
        let entries = list
            .as_array()
            .ok_or_else(|| Fault::Garbled(format!("a list for {variable} was expected")))?;
        entries
            .iter()
            .find(|entry| entry[key] == wanted)
            .ok_or_else(|| {
                let names = entries
                    .iter()
                    .filter_map(|entry| entry[key].as_str())
                    .collect::<Vec<_>>()
                    .join(", ");
                let hint = if names.is_empty() {
                    format!(
                        "it lists none for this token; check {} and {ORGANIZATION}",
                        SERVICE.key_variable
                    )
                } else {
                    format!(
                        "set {variable} to one of: {}",
                        quote(&names, &self.endpoint)
                    )
                };
                Error::of(
                    ErrorKind::Config,
                    format!(
                        "{} does not know `{wanted}`, which {variable} names",
                        self.endpoint
                    ),
                )
                .hint(hint)
                .into()
            })
    }

    async fn get(&self, path: &str, parameter: Option<(&str, String)>) -> Result<Value, Fault> {
        let mut url = self.endpoint.url(path);
        if let Some((name, value)) = parameter {
            url.query_pairs_mut().append_pair(name, &value);
        }
        self.send_logged_in(|| self.endpoint.request(Method::GET, url.clone()))
            .await?
            .document()
            .await
    }

    async fn send_logged_in(&self, request: impl Fn() -> RequestBuilder) -> Result<Events, Fault> {
        let jwt = self.log_in(None).await?;
        match Events::send(request().bearer_auth(&jwt)).await {
            Err(Fault::Server(error)) if error.status == 401 => {
                Events::send(request().bearer_auth(self.log_in(Some(&jwt)).await?)).await
            }
            outcome => outcome,
        }
    }

    /// The current login, or a new one if that is about to expire or is the one that was `refused`.
    async fn log_in(&self, refused: Option<&str>) -> Result<String, Fault> {
        let mut current = self.jwt.lock().await;
        if let Some(jwt) = current
            .as_deref()
            .filter(|jwt| Some(*jwt) != refused && !expires_soon(jwt))
        {
            return Ok(jwt.to_owned());
        }
        let post = self
            .endpoint
            .request(Method::POST, self.endpoint.url("v2/access-token/authorize"));
        let mut answer =
            Events::fetch(post.json(&json!({"access_token": self.access_token}))).await;
        // The token is all that this request holds, so a refusal of any kind is about the token.
        if let Err(Fault::Server(error)) = &mut answer
            && matches!(error.status, 200 | 400 | 422)
        {
            error.status = 401;
        }
        let answer = answer?;
        // The body is not quoted: it may hold a login under some other name.
        let jwt = answer["access_token"]
            .as_str()
            .ok_or_else(|| Fault::Garbled("the login has no access_token".to_owned()))?;
        self.endpoint.secrets.remember(jwt);
        Ok(current.insert(jwt.to_owned()).clone())
    }
}

fn field(entry: &Value, key: &str) -> Result<String, Fault> {
    match &entry[key] {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(Fault::Garbled(format!("an entry has no {key}"))),
    }
}

/// A token whose expiry cannot be read is used until it is refused.
fn expires_soon(jwt: &str) -> bool {
    let expiry = || {
        let claims = URL_SAFE_NO_PAD
            .decode(jwt.split('.').nth(1)?.trim_end_matches('='))
            .ok()?;
        serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()
    };
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs();
    expiry().is_some_and(|expiry| expiry as u64 <= now + EXPIRY_MARGIN_SECONDS)
}
