//! Google Cloud Storage.

use std::path::Path;

use dabble_core::{At, Error, Result};
use object_store::ObjectStore;
use object_store::gcp::GoogleCloudStorageBuilder;
use reqwest::Url;

use super::service::{self, Connector, Service, is_bucket_name, parse_endpoint};
use crate::kind::{Field, ServerKind};
use crate::live::{Address, Login, usage, variable};

pub(crate) const STORE: ServerKind = ServerKind {
    name: "GCS",
    schemes: &["gs", "gcs"],
    login: Login::Account,
    secret_variables: &[("GOOGLE_OAUTH_ACCESS_TOKEN", "token")],
    can_be_anonymous: false,
    fields: &[
        Field::new("host", "Bucket", "my-lake"),
        Field::new("path", "Prefix", "exports/2024/"),
        Field::new("password", "Access token", ""),
    ],
    tls_option: None,
    open: |address, store, options| {
        super::open_copied(Settings::of(address, variable)?, address, store, options)
    },
    query: None,
};

/// What `gcloud auth application-default login` writes, below the user's home.
const GCLOUD_FILE: &str = ".config/gcloud/application_default_credentials.json";

/// It has no `Debug`, as it holds a token.
struct Settings {
    bucket: String,
    endpoint: Url,
    sign_in: SignIn,
}

#[cfg_attr(test, derive(Debug, PartialEq))]
enum SignIn {
    Anonymous,
    Token(String),
    /// The file of a service account's key, or of a user's login.
    File(String),
    /// The machine's own account, which its metadata service gives.
    Machine,
}

impl Settings {
    fn of(address: &Address, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        if !is_bucket_name(address.hosts()) {
            return Err(usage("it names no bucket", "write gs://bucket/prefix."));
        }
        let emulator = variable("STORAGE_EMULATOR_HOST").map(|host| {
            if host.contains("://") {
                host
            } else {
                format!("http://{host}")
            }
        });
        let endpoint = address.option("endpoint").or(emulator.as_deref());
        Ok(Self {
            bucket: address.hosts().to_owned(),
            endpoint: parse_endpoint(endpoint.unwrap_or("storage.googleapis.com"))?,
            sign_in: SignIn::of(address, emulator.is_some(), variable)?,
        })
    }
}

impl SignIn {
    /// An emulator is sent no login from the environment.
    fn of(
        address: &Address,
        is_emulated: bool,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let variable = |name| variable(name).filter(|_| !is_emulated);
        let given = address.option("token").or(address.option("password"));
        let token = given
            .map(str::to_owned)
            .or(variable("GOOGLE_OAUTH_ACCESS_TOKEN"));
        let of_gcloud = variable("HOME").map(|home| format!("{home}/{GCLOUD_FILE}"));
        let file = variable("GOOGLE_APPLICATION_CREDENTIALS")
            .or(variable("GOOGLE_SERVICE_ACCOUNT"))
            .or(of_gcloud.filter(|file| Path::new(file).exists()));
        match address.option("login") {
            _ if address.switch("anonymous")? == Some(true) => Ok(Self::Anonymous),
            Some("managed") => Ok(Self::Machine),
            Some(_) => Err(usage(
                "there is no such `login`",
                "write `login=managed`, or leave it out.",
            )),
            None => Ok(token
                .map(Self::Token)
                .or(file.map(Self::File))
                .unwrap_or(Self::Anonymous)),
        }
    }
}

impl Service for Settings {
    fn name(&self) -> &'static str {
        STORE.name
    }

    fn options(&self) -> &'static [&'static str] {
        &["anonymous", "endpoint", "login", "password", "token"]
    }

    fn bucket_url(&self) -> String {
        format!("gs://{}", self.bucket)
    }

    fn server(&self) -> Url {
        self.endpoint.clone()
    }

    fn client(&self) -> Result<Box<dyn ObjectStore>> {
        service::check_secrets(self.secrets().into_iter())?;
        let builder = GoogleCloudStorageBuilder::new()
            .with_bucket_name(&self.bucket)
            .with_base_url(self.endpoint.as_str().trim_end_matches('/'))
            .with_http_connector(Connector::to(&self.endpoint, None)?)
            .with_retry(service::retries());
        let build = |builder: GoogleCloudStorageBuilder| builder.build().map_err(service::unusable);
        Ok(Box::new(match &self.sign_in {
            // With no login at all, the builder would fall back on the machine's metadata service.
            SignIn::Anonymous => build(builder.with_bearer_token("").with_skip_signature(true))?,
            SignIn::Token(token) => build(builder.with_bearer_token(token))?,
            SignIn::File(file) => {
                build(builder.with_application_credentials(file)).reading(Path::new(file))?
            }
            SignIn::Machine => build(builder)?,
        }))
    }

    fn explain(&self, code: &str) -> Option<Error> {
        const LOG_IN: &str = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS; or add \
                              `?login=managed` for the machine's account.";
        let no_bucket = format!("there is no bucket called {}", self.bucket);
        let (message, hint) = match (code, &self.sign_in) {
            ("NoSuchBucket", _) => (&*no_bucket, "check its name."),
            ("AccessDenied" | "AuthenticationRequired" | "401" | "403", SignIn::Anonymous) => {
                ("it is not public, and no login is set", LOG_IN)
            }
            ("AuthenticationRequired" | "401", _) => ("the login is wrong or has expired", LOG_IN),
            ("AccessDenied" | "403", _) => (
                "access is denied",
                "the account needs the role Storage Object Viewer there.",
            ),
            _ => return None,
        };
        Some(Error::new(message).hint(hint))
    }

    fn secrets(&self) -> Vec<&str> {
        match &self.sign_in {
            SignIn::Token(token) => vec![token],
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_machine_is_asked_only_when_the_address_says_so() {
        let sign_in = |url: &str, set: &[&str]| {
            let variable = |name: &str| set.contains(&name).then(|| "x".to_owned());
            let address = crate::server_kinds::parse(url).unwrap().unwrap();
            Settings::of(&address, variable).unwrap().sign_in
        };
        let file = "GOOGLE_APPLICATION_CREDENTIALS";
        assert_eq!(sign_in("gs://lake", &["HOME"]), SignIn::Anonymous);
        assert_eq!(sign_in("gs://lake", &[file]), SignIn::File("x".to_owned()));
        assert_eq!(
            sign_in("gs://lake", &[file, "STORAGE_EMULATOR_HOST"]),
            SignIn::Anonymous
        );
        assert_eq!(
            sign_in("gs://:t@lake", &[file]),
            SignIn::Token("t".to_owned())
        );
        assert_eq!(sign_in("gs://lake?login=managed", &[]), SignIn::Machine);
    }
}
