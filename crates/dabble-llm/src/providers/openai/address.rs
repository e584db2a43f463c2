//! Whose server the environment names, and how that server wants its key.

use dabble_core::Error;
use reqwest::Url;

use super::OpenAi;
use crate::Options;
use crate::providers::{Env, Provider};
use crate::transport::{Endpoint, Service};

const OPENAI_HOST: &str = "api.openai.com";
const AZURE: Service = Service {
    name: "openai",
    url_variable: "AZURE_OPENAI_ENDPOINT",
    key_variable: "AZURE_OPENAI_API_KEY",
    not_found_hint: "check AZURE_OPENAI_ENDPOINT, and that the model's name is that of a deployment there",
};
/// What follows a resource's name in its host, before the cloud's own ending.
const AZURE_DOMAINS: [&str; 3] = [
    "openai.azure",
    "cognitiveservices.azure",
    "services.ai.azure",
];
const DEPLOYMENTS: &str = "/deployments/";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Host {
    OpenAi,
    Azure,
    /// One of Azure's older addresses, which name a deployment and have only Chat Completions under them.
    AzureDeployment,
    Other,
}

pub(super) fn find(env: Env<'_>, options: &Options) -> Result<(Endpoint, Host), Error> {
    let openai = OpenAi::SERVICE;
    let base = env.get(openai.url_variable);
    let openai_key = env.get(openai.key_variable);
    let azure_base = env
        .get(AZURE.url_variable)
        .filter(|_| base.is_none() && openai_key.is_none());
    let mut endpoint = match &azure_base {
        Some(base) => Endpoint::new(&AZURE, base, options)?,
        None => Endpoint::new(
            openai,
            &base.unwrap_or_else(|| format!("https://{OPENAI_HOST}/v1")),
            options,
        )?,
    };
    let host = host_of(&endpoint.base, azure_base.is_some());
    if matches!(host, Host::Azure | Host::AzureDeployment) {
        if endpoint.base_path().is_empty() {
            endpoint.base.set_path("/openai/v1");
        }
        match env
            .get(AZURE.key_variable)
            .or(openai_key)
            .or_else(|| env.get("AZURE_OPENAI_AD_TOKEN"))
        {
            Some(token) if is_entra_token(&token) => {
                endpoint.add_key("authorization", "Bearer ", &token)?
            }
            Some(key) => endpoint.add_key("api-key", "", &key)?,
            None => {}
        }
    } else if let Some(key) = openai_key {
        endpoint.add_key("authorization", "Bearer ", &key)?;
        // Only Azure has this parameter, so the address is a gateway in front of it.
        if endpoint
            .base
            .query_pairs()
            .any(|(name, _)| name == "api-version")
            && !is_entra_token(&key)
        {
            endpoint.add_key("api-key", "", &key)?;
        }
    }
    endpoint.require_key_at(OPENAI_HOST)?;
    Ok((endpoint, host))
}

/// Azure has Responses beside its deployments and not under them, at an address that takes no dated version.
pub(super) fn responses_url(endpoint: &Endpoint) -> Url {
    let mut url = endpoint.url("responses");
    if let Some((above, _)) = endpoint
        .base_path()
        .split_once(DEPLOYMENTS)
        .filter(|(above, _)| above.ends_with("/openai"))
    {
        url.set_path(&format!("{above}/v1/responses"));
        url.set_query(None);
    }
    url
}

fn host_of(url: &Url, is_named_as_azure: bool) -> Host {
    let host = url.host_str().unwrap_or_default();
    let domain = host.split_once('.').map_or("", |(_, domain)| domain);
    let is_azure = domain.rsplit_once('.').is_some_and(|(name, cloud)| {
        AZURE_DOMAINS.contains(&name) && ["com", "us", "cn"].contains(&cloud)
    });
    if is_azure || is_named_as_azure {
        if url.path().contains(DEPLOYMENTS) {
            Host::AzureDeployment
        } else {
            Host::Azure
        }
    } else if host == OPENAI_HOST || domain == OPENAI_HOST {
        Host::OpenAi
    } else {
        Host::Other
    }
}

/// Those are JSON Web Tokens, and keys are not.
fn is_entra_token(secret: &str) -> bool {
    secret.starts_with("eyJ") && secret.matches('.').count() == 2
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing is sent: this only reads the settings.
    fn found(variables: &[(&str, &str)]) -> (Endpoint, Host) {
        let lookup = |name: &str| {
            variables
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, value)| value.to_string())
        };
        find(Env(&lookup), &Options::default()).unwrap()
    }

    #[test]
    fn an_address_tells_whose_server_it_is_and_where_the_key_goes() {
        for (base, host, headers) in [
            (
                "http://api.openai.com/v1",
                Host::OpenAi,
                &["authorization"][..],
            ),
            (
                "http://eu.api.openai.com/v1",
                Host::OpenAi,
                &["authorization"],
            ),
            (
                "http://shop.openai.azure.com/openai/v1/",
                Host::Azure,
                &["api-key"],
            ),
            (
                "http://shop.services.ai.azure.com",
                Host::Azure,
                &["api-key"],
            ),
            (
                "http://shop.openai.azure.us/openai/deployments/d?api-version=1",
                Host::AzureDeployment,
                &["api-key"],
            ),
            (
                "http://gateway.example/openai/deployments/d?api-version=1",
                Host::Other,
                &["authorization", "api-key"],
            ),
            (
                "http://box.westus.cloudapp.azure.com/v1",
                Host::Other,
                &["authorization"],
            ),
            (
                "http://api.openai.com.example/openai/v1",
                Host::Other,
                &["authorization"],
            ),
        ] {
            let (endpoint, found_host) =
                found(&[("OPENAI_BASE_URL", base), ("OPENAI_API_KEY", "key")]);
            let names: Vec<_> = endpoint.headers.iter().map(|(name, _)| *name).collect();
            assert_eq!((found_host, &names[..]), (host, headers), "{base}");
        }
    }

    #[test]
    fn azures_key_goes_to_azure_alone_and_its_tokens_go_as_bearers() {
        let elsewhere = found(&[
            ("OPENAI_BASE_URL", "http://box/v1"),
            ("AZURE_OPENAI_API_KEY", "key"),
        ])
        .0;
        assert!(elsewhere.headers.is_empty());
        let azure = found(&[
            ("AZURE_OPENAI_ENDPOINT", "http://box"),
            ("AZURE_OPENAI_AD_TOKEN", "eyJa.b.c"),
        ])
        .0;
        assert_eq!(
            azure.headers,
            [("authorization", "Bearer eyJa.b.c".to_owned())]
        );
    }

    #[test]
    fn responses_are_found_from_any_form_of_azures_address() {
        for path in [
            "",
            "/",
            "/openai/v1/",
            "/openai/deployments/d?api-version=1",
        ] {
            let endpoint = found(&[(
                "OPENAI_BASE_URL",
                &format!("http://shop.openai.azure.com{path}"),
            )])
            .0;
            assert_eq!(
                responses_url(&endpoint).as_str(),
                "http://shop.openai.azure.com/openai/v1/responses"
            );
        }
    }
}
