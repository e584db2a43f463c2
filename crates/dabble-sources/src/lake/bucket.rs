//! Lists and fetches objects, and says what went wrong in plain words.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use dabble_core::text::{fingerprint, shorten};
use dabble_core::{At, CancellationToken, Error, ErrorKind, Result, conceal, create_private};
use dabble_store::load::{Identity, Job, source_changed_error};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::service::Service;
use crate::live::net::{self, Net};
use crate::tree;

const FETCHES_AT_ONCE: usize = 16;

pub(super) struct Bucket<'a> {
    service: &'a dyn Service,
    store: Box<dyn ObjectStore>,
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

/// Why a listing failed.
pub(super) struct Refusal {
    pub error: Error,
    /// The store's own words. They may hold a secret.
    pub said: String,
}

impl Refusal {
    /// Whether an object may be there to read all the same.
    pub fn is_denial(&self) -> bool {
        ["401", "403", "404"].contains(&status(&self.said).unwrap_or_default())
    }
}

impl<'a> Bucket<'a> {
    pub fn open(service: &'a dyn Service, cancel: &CancellationToken) -> Result<Self> {
        Ok(Self {
            service,
            store: service
                .client()
                .map_err(|error| conceal(error, service.secrets()))?,
            net: Net::new(cancel)?,
        })
    }

    /// The objects below a prefix whose keys `keep` picks, sorted.
    pub fn list(
        &self,
        prefix: &str,
        keep: impl Fn(&str) -> bool + Sync,
    ) -> Result<Result<Vec<Object>, Refusal>> {
        self.net.run(async {
            let mut listing = self.store.list(Some(&key(prefix)?));
            let mut objects = Vec::new();
            while let Some(listed) = listing.next().await {
                match listed {
                    Ok(meta) => {
                        objects.extend(keep(meta.location.as_ref()).then(|| Object::from(meta)))
                    }
                    Err(error) => {
                        return Ok(Err(Refusal {
                            error: explain(&error, self.service),
                            said: error.to_string(),
                        }));
                    }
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
                .map_err(|e| explain(&e, self.service))?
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
            "{}{} {} {object:?}",
            job.options.live.owner.as_deref().unwrap_or_default(),
            self.service.server(),
            self.service.bucket_url()
        );
        let cached = cache.join(fingerprint(identity, 32));
        let file = folder.join(&object.key);
        create_private(file.parent().unwrap_or(folder))?;
        if fs::hard_link(&cached, &file).is_ok() {
            // The time of last use decides what the cache drops first.
            _ = fs::File::open(&file).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(());
        }
        let failed =
            |error| explain(&error, self.service).at(format_args!("object {}", object.key));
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
}

pub(super) fn explain(error: &object_store::Error, service: &dyn Service) -> Error {
    let said = error.to_string();
    let cause = dabble_net::root_cause(error);
    let code = element(&said, "Code");
    let known = code
        .or(status(&said))
        .and_then(|code| service.explain(code));
    let explained = known.unwrap_or_else(|| match code {
        Some("PreconditionFailed" | "NoSuchKey" | "ConditionNotMet" | "BlobNotFound") => {
            source_changed_error()
        }
        Some(code) => {
            let message = element(&said, "Message").and_then(|message| message.lines().next());
            Error::new(format!(
                "the store says {code}: {}",
                shorten(message.unwrap_or_default(), 200)
            ))
        }
        None if said.contains("status code") || !said.contains("HTTP error") => {
            Error::new(shorten(cause.lines().next().unwrap_or_default(), 200)).hint(format!(
                "check the login, and that the endpoint speaks the API of {}.",
                service.name()
            ))
        }
        None if cause.contains("closed") || cause.contains("reset") => net::dropped(&cause),
        None if said.contains("error sending request") => {
            net::unreachable(service.server().authority(), &cause)
        }
        None => net::dropped(&cause),
    });
    conceal(explained, service.secrets())
}

fn status(said: &str) -> Option<&str> {
    said.split_once("status code: ")?.1.get(..3)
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
pub(super) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    xml.split_once(&format!("<{name}>"))?.1.split('<').next()
}
