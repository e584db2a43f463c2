//! S3, and the stores that speak its protocol.

mod httpfs;
mod settings;
mod views;

use std::path::PathBuf;

use dabble_core::{CancellationToken, Error, Result};
use dabble_store::{LoadOptions, Store};
pub(crate) use httpfs::access_for;
use object_store::ObjectStore;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use reqwest::Url;

use self::settings::{Keys, Settings, SignIn, is_region};
use super::bucket::{Bucket, Refusal, element, explain};
use super::selection::{Branch, Selection};
use super::service::{self, Connector, Service};
use super::{Lake, NOT_PARQUET};
use crate::kind::{Field, NamedReader, ServerKind};
use crate::live::net::{self, Net};
use crate::live::{Address, Login};

pub(crate) const STORE: ServerKind = ServerKind {
    name: "S3",
    schemes: &["s3", "s3a"],
    login: Login::Keys,
    secret_variables: &[
        ("AWS_ACCESS_KEY_ID", "access_key_id"),
        ("AWS_SECRET_ACCESS_KEY", "secret_access_key"),
        ("AWS_SESSION_TOKEN", "session_token"),
    ],
    can_be_anonymous: false,
    fields: &[
        Field::new("host", "Bucket", "my-lake"),
        Field::new("path", "Prefix", "exports/2024/"),
        Field::new("user", "Access key ID", ""),
        Field::new("password", "Secret access key", ""),
        Field::new("region", "Region", "eu-west-1").with_option("region"),
        Field::new("endpoint", "Endpoint, if not AWS", "http://localhost:9000")
            .with_option("endpoint"),
    ],
    tls_option: None,
    open,
    query: None,
};

/// What DuckDB needs to read objects where they are.
pub(super) struct InPlace {
    httpfs: PathBuf,
    settings: Settings,
}

fn open(address: &Address, store: &Store, options: &LoadOptions) -> Result<NamedReader> {
    let mut settings = Settings::of(address)?;
    let selection = list(&mut settings, address, &options.cancel)?;
    let httpfs = if options.live.copy {
        Err("as asked".to_owned())
    } else if !selection.branches.iter().any(Branch::may_be_parquet) {
        Err(NOT_PARQUET.to_owned())
    } else {
        httpfs::find(store, options)?
    };
    let in_place = httpfs.map(|httpfs| InPlace {
        httpfs,
        settings: settings.clone(),
    });
    Ok(Lake::named(settings, selection, in_place, address, store))
}

/// Also settles the region, if the user named none.
fn list(
    settings: &mut Settings,
    address: &Address,
    cancel: &CancellationToken,
) -> Result<Selection> {
    loop {
        let listed = Selection::list(&Bucket::open(settings, cancel)?, address)?;
        let refusal = match listed {
            Ok(selection) => return Ok(selection),
            Err(refusal) if is_wrong_region(&refusal) => refusal,
            Err(refusal) => return Err(refusal.error),
        };
        let told = match element(&refusal.said, "Region") {
            Some(region) => Some(region.to_owned()),
            None => settings.ask_region(cancel)?,
        };
        let region = told.filter(|region| is_region(region) && region != settings.region());
        if region.is_none() || settings.region.is_some() {
            let hint = format!(
                "add `?region={}`, or set AWS_REGION.",
                region.as_deref().unwrap_or("NAME")
            );
            let actual = region
                .map(|region| format!(" but in {region}"))
                .unwrap_or_default();
            return Err(Error::new(format!(
                "the bucket is not in the region {}{actual}",
                settings.region()
            ))
            .hint(hint));
        }
        settings.region = region;
    }
}

fn is_wrong_region(refusal: &Refusal) -> bool {
    [
        "redirect without LOCATION",
        "the region",
        "LocationConstraint",
    ]
    .iter()
    .any(|sign| refusal.said.contains(sign))
}

impl Settings {
    /// The keys in use now. They are empty for anonymous access.
    fn keys(&self, cancel: &CancellationToken) -> Result<Keys> {
        let store = self.store()?;
        let got = Net::new(cancel)?.run(async {
            store
                .credentials()
                .get_credential()
                .await
                .map_err(|error| explain(&error, self))
        })?;
        Ok(Keys {
            id: got.key_id.clone(),
            secret: got.secret_key.clone(),
            token: got.token.clone(),
        })
    }

    /// AWS names a bucket's region in a header, even to a stranger.
    fn ask_region(&self, cancel: &CancellationToken) -> Result<Option<String>> {
        let server = self.server();
        let url = format!("{}/{}", server.as_str().trim_end_matches('/'), self.bucket);
        let request = net::http_client(&server, self.ca_bundle.as_deref())?.head(url);
        let response = Net::new(cancel)?.run(async { Ok(request.send().await.ok()) })?;
        let header = response
            .as_ref()
            .and_then(|response| response.headers().get("x-amz-bucket-region"));
        Ok(header
            .and_then(|region| region.to_str().ok())
            .map(str::to_owned))
    }

    fn store(&self) -> Result<AmazonS3> {
        service::check_secrets(self.secrets().into_iter())?;
        let server = self.server();
        let endpoint = if self.is_path_style() {
            server.to_string()
        } else {
            format!("https://{}.{}", self.bucket, server.authority())
        };
        let builder = AmazonS3Builder::new()
            .with_bucket_name(&self.bucket)
            .with_region(self.region())
            .with_endpoint(endpoint)
            .with_virtual_hosted_style_request(!self.is_path_style())
            .with_http_connector(Connector::to(&server, self.ca_bundle.as_deref())?)
            .with_retry(service::retries());
        let with_keys = |builder: AmazonS3Builder, Keys { id, secret, token }| {
            token
                .into_iter()
                .fold(builder, AmazonS3Builder::with_token)
                .with_access_key_id(id)
                .with_secret_access_key(secret)
        };
        let builder = match &self.sign_in {
            // With no keys at all, the builder would fall back on the machine's metadata service.
            SignIn::Anonymous => with_keys(builder, Keys::default()).with_skip_signature(true),
            SignIn::Keys(keys) => with_keys(builder, keys.clone()),
            SignIn::Role(role) => role.iter().fold(builder, |builder, (key, value)| {
                builder.with_config(*key, value)
            }),
        };
        builder.build().map_err(service::unusable)
    }
}

impl Service for Settings {
    fn name(&self) -> &'static str {
        STORE.name
    }

    fn options(&self) -> &'static [&'static str] {
        &Self::OPTIONS
    }

    fn bucket_url(&self) -> String {
        format!("s3://{}", self.bucket)
    }

    fn server(&self) -> Url {
        self.endpoint.clone().unwrap_or_else(|| self.aws_endpoint())
    }

    fn client(&self) -> Result<Box<dyn ObjectStore>> {
        Ok(Box::new(self.store()?))
    }

    fn explain(&self, code: &str) -> Option<Error> {
        const KEYS: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. On EC2, \
                            AWS_EC2_METADATA_DISABLED=false uses the machine's role.";
        let no_bucket = format!("there is no bucket called {}", self.bucket);
        let (message, hint) = match code {
            "NoSuchBucket" => (&*no_bucket, "check its name, and the endpoint."),
            "InvalidAccessKeyId" => ("the store does not know this access key", KEYS),
            "SignatureDoesNotMatch" => ("the secret access key is wrong", KEYS),
            "ExpiredToken" | "InvalidToken" | "InvalidTokenId" => (
                "the session token is wrong or has expired",
                "sign in again.",
            ),
            "AccessDenied" if matches!(self.sign_in, SignIn::Anonymous) => {
                ("it is not public, and no keys are set", KEYS)
            }
            "AccessDenied" => (
                "access is denied",
                "the key needs s3:ListBucket and s3:GetObject there.",
            ),
            _ => return None,
        };
        Some(Error::new(message).hint(hint))
    }

    fn secrets(&self) -> Vec<&str> {
        match &self.sign_in {
            SignIn::Keys(keys) => keys.secrets().map(String::as_str).collect(),
            SignIn::Anonymous | SignIn::Role(_) => Vec::new(),
        }
    }
}
