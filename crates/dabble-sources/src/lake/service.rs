//! What differs between S3, Azure and GCS.

use dabble_core::{Error, Result};
use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use reqwest::Url;

use crate::live::{net, usage};

/// Where a bucket is, and who asks for it.
pub(super) trait Service: Send + Sync + 'static {
    fn name(&self) -> &'static str;

    /// The options of an address that are its own.
    fn options(&self) -> &'static [&'static str];

    /// As in `s3://lake`.
    fn bucket_url(&self) -> String;

    fn server(&self) -> Url;

    /// It must ask no metadata service for a login unless the user said so.
    fn client(&self) -> Result<Box<dyn ObjectStore>>;

    /// Words for the code in an error's XML, or else for its HTTP status.
    fn explain(&self, code: &str) -> Option<Error>;

    fn secrets(&self) -> Vec<&str>;
}

/// Has `object_store` use our HTTP client.
#[derive(Debug)]
pub(super) struct Connector(reqwest::Client);

impl Connector {
    pub fn to(server: &Url, roots: Option<&str>) -> Result<Self> {
        net::http_client(server, roots).map(Self)
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

pub(super) fn retries() -> RetryConfig {
    RetryConfig {
        max_retries: 4,
        retry_timeout: std::time::Duration::from_secs(9),
        ..RetryConfig::default()
    }
}

pub(super) fn parse_endpoint(text: &str) -> Result<Url> {
    let scheme = if text.contains("://") { "" } else { "https://" };
    Url::parse(&format!("{scheme}{text}"))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            usage(
                "the endpoint is no URL",
                "write one such as http://localhost:9000.",
            )
        })
}

pub(super) fn is_bucket_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._$".contains(c))
}

/// A header could not hold it.
pub(super) fn check_secrets<'a>(mut secrets: impl Iterator<Item = &'a str>) -> Result<()> {
    if secrets.any(|secret| !secret.is_ascii() || secret.contains(char::is_control)) {
        return Err(
            Error::new("the access key holds a character that no key has").hint("copy it again."),
        );
    }
    Ok(())
}

pub(super) fn unusable(error: object_store::Error) -> Error {
    Error::new(format!(
        "cannot use the login: {}",
        dabble_net::root_cause(&error)
    ))
    .hint("copy the key again.")
}
