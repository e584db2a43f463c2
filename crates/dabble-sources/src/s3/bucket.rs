//! Lists and fetches objects, and says what went wrong in plain words.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use dabble_core::text::{fingerprint, shorten};
use dabble_core::{At, CancellationToken, Error, ErrorKind, Result, conceal, create_private};
use dabble_store::load::{Identity, Job, source_changed_error};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{HttpClient, HttpConnector};
use object_store::path::Path as Key;
use object_store::{
    ClientOptions, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig,
};

use super::settings::{Keys, Login, Settings, is_region};
use crate::live::net::{self, Net};
use crate::tree;

const FETCHES_AT_ONCE: usize = 16;

pub(super) struct Bucket<'a> {
    settings: &'a Settings,
    store: AmazonS3,
    http: reqwest::Client,
    net: Net,
}

#[derive(Debug)]
pub(super) struct Object {
    pub key: String,
    pub size: u64,
    etag: Option<String>,
}

impl Object {
    pub fn identity(&self) -> Identity {
        Identity::of("object")
            .with("key", &self.key)
            .with("size", self.size.to_string())
            .with_each("etag", &self.etag)
    }
}

pub(super) enum Failure {
    /// With the bucket's own region, if the server tells it.
    Region(Option<String>),
    Denied(Error),
    Other(Error),
}

#[derive(Debug)]
struct Shared(reqwest::Client);

impl HttpConnector for Shared {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

impl<'a> Bucket<'a> {
    pub fn open(settings: &'a Settings, cancel: &CancellationToken) -> Result<Self> {
        let server = settings.server();
        let http = net::http_client(&server, settings.ca_bundle.as_deref())?;
        let endpoint = if settings.is_path_style() {
            server.to_string()
        } else {
            format!("https://{}.{}", settings.bucket, server.authority())
        };
        let builder = AmazonS3Builder::new()
            .with_bucket_name(&settings.bucket)
            .with_region(settings.region())
            .with_endpoint(endpoint)
            .with_virtual_hosted_style_request(!settings.is_path_style())
            .with_http_connector(Shared(http.clone()))
            .with_retry(RetryConfig {
                max_retries: 4,
                retry_timeout: Duration::from_secs(9),
                ..RetryConfig::default()
            });
        let with_keys = |builder: AmazonS3Builder, Keys { id, secret, token }| {
            token
                .into_iter()
                .fold(builder, AmazonS3Builder::with_token)
                .with_access_key_id(id)
                .with_secret_access_key(secret)
        };
        let builder = match &settings.login {
            // With no keys at all, the builder would fall back on the machine's metadata service.
            Login::Anonymous => with_keys(builder, Keys::default()).with_skip_signature(true),
            Login::Keys(keys)
                if keys
                    .secrets()
                    .any(|part| !part.is_ascii() || part.contains(char::is_control)) =>
            {
                return Err(
                    Error::new("the access key holds a character that no key has")
                        .hint("copy it again."),
                );
            }
            Login::Keys(keys) => with_keys(builder, keys.clone()),
            Login::Role(role) => role.iter().fold(builder, |builder, (key, value)| {
                builder.with_config(*key, value)
            }),
        };
        let store = builder
            .build()
            .map_err(|error| Error::new(dabble_net::root_cause(&error)))?;
        Ok(Self {
            settings,
            store,
            http,
            net: Net::new(cancel)?,
        })
    }

    /// The keys in use now. They are empty for anonymous access.
    pub fn keys(&self) -> Result<Keys> {
        let got = self.net.run(async {
            self.store
                .credentials()
                .get_credential()
                .await
                .map_err(|e| self.error(&e))
        })?;
        Ok(Keys {
            id: got.key_id.clone(),
            secret: got.secret_key.clone(),
            token: got.token.clone(),
        })
    }

    /// The objects below a prefix whose keys `keep` picks, sorted.
    pub fn list(
        &self,
        prefix: &str,
        keep: impl Fn(&str) -> bool + Sync,
    ) -> Result<Result<Vec<Object>, Failure>> {
        self.net.run(async {
            let mut listing = self.store.list(Some(&key(prefix)?));
            let mut objects = Vec::new();
            while let Some(listed) = listing.next().await {
                match listed {
                    Ok(meta) => {
                        objects.extend(keep(meta.location.as_ref()).then(|| Object::from(meta)))
                    }
                    Err(error) => return Ok(Err(self.diagnose(&error).await)),
                }
                tree::check_count(objects.len())?;
            }
            objects.sort_by(|a, b| a.key.cmp(&b.key));
            Ok(Ok(objects))
        })
    }

    /// `None` if there is no such object, or it may not be seen.
    pub fn head(&self, name: &str) -> Result<Option<Object>> {
        self.net
            .run(async { Ok(self.store.head(&key(name)?).await.ok().map(Object::from)) })
    }

    pub fn starts_with(&self, object: &Object, magic: &[u8]) -> Result<bool> {
        let range = 0..object.size.min(magic.len() as u64);
        self.net.run(async {
            Ok(self
                .store
                .get_range(&key(&object.key)?, range)
                .await
                .map_err(|e| self.error(&e))?
                == magic)
        })
    }

    /// Puts each object under `folder`, by its key. Those that `cache` has with the same ETag are not fetched again.
    pub fn fetch(
        &self,
        objects: &[&Object],
        cache: &Path,
        folder: &Path,
        job: &Job<'_>,
    ) -> Result<()> {
        create_private(cache)?;
        let fetches: Vec<_> = objects
            .iter()
            .map(|object| self.fetch_one(object, cache, folder, job))
            .collect();
        self.net.run(
            stream::iter(fetches)
                .buffer_unordered(FETCHES_AT_ONCE)
                .try_collect(),
        )
    }

    async fn fetch_one(
        &self,
        object: &Object,
        cache: &Path,
        folder: &Path,
        job: &Job<'_>,
    ) -> Result<()> {
        let identity = format!(
            "{} {} {object:?}",
            self.settings.server(),
            self.settings.bucket
        );
        let cached = cache.join(fingerprint(identity, 32));
        let file = folder.join(&object.key);
        create_private(file.parent().unwrap_or(folder))?;
        if fs::hard_link(&cached, &file).is_ok() {
            // The time of last use decides what the cache drops first.
            _ = fs::File::open(&file).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(());
        }
        let failed = |error| self.error(&error).at(format_args!("object {}", object.key));
        let unchanged = GetOptions {
            if_match: object.etag.clone(),
            ..GetOptions::default()
        };
        let mut parts = self
            .store
            .get_opts(&key(&object.key)?, unchanged)
            .await
            .map_err(failed)?
            .into_stream();
        let mut out = fs::File::create(&file).writing(&file)?;
        while let Some(part) = parts.try_next().await.map_err(failed)? {
            out.write_all(&part).writing(&file)?;
            job.report(&object.key, 0, part.len() as u64)?;
        }
        if out.metadata()?.len() != object.size {
            return Err(source_changed_error());
        }
        _ = fs::hard_link(&file, cached);
        Ok(())
    }

    async fn diagnose(&self, error: &object_store::Error) -> Failure {
        let said = error.to_string();
        if said.contains("redirect without LOCATION")
            || said.contains("the region")
            || said.contains("LocationConstraint")
        {
            let told = match element(&said, "Region") {
                Some(region) => Some(region.to_owned()),
                None => self.ask_region().await,
            };
            Failure::Region(
                told.filter(|region| is_region(region) && region != self.settings.region()),
            )
        } else if element(&said, "Code") == Some("AccessDenied") {
            Failure::Denied(self.error(error))
        } else {
            Failure::Other(self.error(error))
        }
    }

    /// AWS names a bucket's region in a header, even to a stranger.
    async fn ask_region(&self) -> Option<String> {
        let url = format!(
            "{}/{}",
            self.settings.server().as_str().trim_end_matches('/'),
            self.settings.bucket
        );
        let response = self.http.head(url).send().await.ok()?;
        Some(
            response
                .headers()
                .get("x-amz-bucket-region")?
                .to_str()
                .ok()?
                .to_owned(),
        )
    }

    fn error(&self, error: &object_store::Error) -> Error {
        const KEYS: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. On EC2, \
                            AWS_EC2_METADATA_DISABLED=false uses the machine's role.";
        let said = error.to_string();
        let cause = dabble_net::root_cause(error);
        let settings = self.settings;
        let told = |message: &str, hint: &str| Error::new(message).hint(hint);
        let explained = match element(&said, "Code") {
            Some("NoSuchBucket") => told(
                &format!("there is no bucket called {}", settings.bucket),
                "check its name, and the endpoint.",
            ),
            Some("InvalidAccessKeyId") => told("the store does not know this access key", KEYS),
            Some("SignatureDoesNotMatch") => told("the secret access key is wrong", KEYS),
            Some("ExpiredToken" | "InvalidToken" | "InvalidTokenId") => told(
                "the session token is wrong or has expired",
                "sign in again.",
            ),
            Some("AccessDenied") if matches!(settings.login, Login::Anonymous) => {
                told("it is not public, and no keys are set", KEYS)
            }
            Some("AccessDenied") => told(
                "access is denied",
                "the key needs s3:ListBucket and s3:GetObject there.",
            ),
            Some("PreconditionFailed" | "NoSuchKey") => source_changed_error(),
            Some(code) => Error::new(format!(
                "the store says {code}: {}",
                shorten(element(&said, "Message").unwrap_or_default(), 200)
            )),
            None if said.contains("status code") || !said.contains("HTTP error") => told(
                &shorten(cause.lines().next().unwrap_or_default(), 200),
                "check that the endpoint is that of an S3 API.",
            ),
            None if cause.contains("closed") || cause.contains("reset") => net::dropped(&cause),
            None if said.contains("error sending request") => {
                net::unreachable(settings.server().authority(), &cause)
            }
            None => net::dropped(&cause),
        };
        if let Login::Keys(keys) = &settings.login {
            conceal(explained, keys.secrets())
        } else {
            explained
        }
    }
}

impl From<ObjectMeta> for Object {
    fn from(meta: ObjectMeta) -> Self {
        Self {
            key: meta.location.into(),
            size: meta.size,
            etag: meta.e_tag,
        }
    }
}

/// Parsing refuses `..` and empty segments, so a key stays inside the folder that it is fetched into.
fn key(text: &str) -> Result<Key> {
    Key::parse(text)
        .map_err(|error| Error::of(ErrorKind::Usage, error.to_string()).hint("check the key."))
}

/// The text of the first XML element of that name.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    xml.split_once(&format!("<{name}>"))?.1.split('<').next()
}
