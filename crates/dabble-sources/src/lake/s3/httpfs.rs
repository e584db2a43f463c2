//! DuckDB's `httpfs` extension, and the secrets with which it reads a dataset's views.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dabble_core::sql::{literal, path_literal};
use dabble_core::text::{percent_decoded, shorten};
use dabble_core::{
    At, CancellationToken, Error, NextStep, Result, create_private, write_atomically,
};
use dabble_store::db::{self, interruptible, open_offline};
use dabble_store::{DatasetHandle, LakeAccess, Link, LoadOptions, Store};
use reqwest::Url;

use super::settings::{Keys, Settings};
use crate::lake::service::Service;
use crate::live::{Address, variable};

/// Names a build of the extension that the user vouches for, signed or not.
const OWN_BUILD: &str = "DABBLE_HTTPFS";
const INSTALL_TIME: Duration = Duration::from_secs(60);
/// How long a failed download is not tried again, so that each command does not wait for it.
const REST_TIME: Duration = Duration::from_secs(600);

/// The extension's file, which is downloaded if need be; or else why there is none.
pub(super) fn find(store: &Store, options: &LoadOptions) -> Result<Result<PathBuf, String>> {
    let cancel = &options.cancel;
    if let Some(own) = variable(OWN_BUILD).map(PathBuf::from) {
        return Ok(Ok(own.canonicalize().reading(&own)?));
    }
    let folder = store.home().join("extensions");
    let work = store.work_dir()?;
    let db = open_offline(1 << 28, work.path())?;
    create_private(&folder)?;
    db.execute_batch(&format!(
        "SET extension_directories = [{}]",
        path_literal(&folder)
    ))
    .map_err(db::error)?;
    let installed = || {
        let sql = "SELECT install_path FROM duckdb_extensions() WHERE extension_name = 'httpfs' AND installed";
        db.query_row(sql, [], |row| row.get::<_, String>(0))
            .ok()
            .map(PathBuf::from)
            .filter(|file| file.is_file())
    };
    if let Some(file) = installed() {
        return Ok(Ok(file));
    } else if variable("DABBLE_OFFLINE").is_some_and(|value| value != "0") {
        return Ok(Err(
            "as DABBLE_OFFLINE keeps dabble from downloading DuckDB's httpfs extension".to_owned(),
        ));
    }
    let marker = folder.join("httpfs-failed");
    let failed_at = marker.metadata().and_then(|marker| marker.modified());
    let is_resting = failed_at.is_ok_and(|at| at.elapsed().is_ok_and(|since| since < REST_TIME));
    if !is_resting || options.live.refresh {
        let (tried, _) = interruptible(&db, cancel, Some(INSTALL_TIME), || {
            db.execute_batch("INSTALL httpfs")
        });
        let cause = tried
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
        match installed() {
            Some(file) => return Ok(Ok(file)),
            None if cancel.is_cancelled() => return Err(Error::cancelled()),
            None => write_atomically(
                &marker,
                shorten(cause.lines().next().unwrap_or_default(), 200).as_bytes(),
            )?,
        }
    }
    let cause = std::fs::read_to_string(&marker).unwrap_or_default();
    Ok(Err(format!(
        "as DuckDB's httpfs extension could not be downloaded ({cause})"
    )))
}

/// It reaches nothing until it is granted a prefix.
pub(super) fn access_through(extension: &Path) -> LakeAccess {
    let may_be_unsigned = variable(OWN_BUILD).is_some();
    LakeAccess {
        extension: extension.to_owned(),
        may_be_unsigned,
        scopes: Vec::new(),
        statements: Vec::new(),
        secrets: Vec::new(),
    }
}

/// For all of a dataset's views, with the keys as they are now. `None` if it has no views.
pub(crate) fn access_for(
    dataset: &DatasetHandle,
    store: &Store,
    unlock: impl Fn(&str) -> Result<Address>,
    cancel: &CancellationToken,
) -> Result<Option<LakeAccess>> {
    let lakes = dataset.links().values().filter_map(|link| match link {
        Link::Lake {
            address,
            region,
            scope,
            ..
        } => Some((address, region, scope)),
        Link::Remote { .. } => None,
    });
    let lakes: BTreeSet<_> = lakes.collect();
    if lakes.is_empty() {
        return Ok(None);
    }
    let options = LoadOptions {
        cancel: cancel.clone(),
        ..LoadOptions::default()
    };
    let extension = find(store, &options)?.map_err(|why| {
        Error::new(format!("the tables in S3 cannot be read in place, {why}"))
            .hint("load a copy of them.")
            .next_step(NextStep::Copy)
    })?;
    let mut access = access_through(&extension);
    let mut endpoints = Vec::<(&String, _)>::new();
    for (address, region, scope) in lakes {
        let settings = Settings {
            region: Some(region.clone()),
            ..Settings::of(&unlock(address)?)?
        };
        // DuckDB chooses a secret by prefix alone, and would read one store in place of the other.
        let overlaps = |other: &str| other.starts_with(scope.as_str()) || scope.starts_with(other);
        if endpoints
            .iter()
            .any(|(other, endpoint)| overlaps(other) && *endpoint != settings.endpoint)
        {
            return Err(Error::new(format!("two different stores have {scope}"))
                .hint("load a copy of them.")
                .next_step(NextStep::Copy));
        }
        grant(&mut access, scope, &settings, settings.keys(cancel)?);
        endpoints.push((scope, settings.endpoint));
    }
    Ok(Some(access))
}

pub(super) fn grant(access: &mut LakeAccess, scope: &str, settings: &Settings, keys: Keys) {
    let server = settings.server();
    let fields = [
        ("KEY_ID", keys.id.as_str()),
        ("SECRET", &keys.secret),
        ("SESSION_TOKEN", keys.token.as_deref().unwrap_or_default()),
        ("REGION", settings.region()),
        (
            "ENDPOINT",
            &format!(
                "{}{}",
                server.authority(),
                server.path().trim_end_matches('/')
            ),
        ),
        (
            "URL_STYLE",
            if settings.is_path_style() {
                "path"
            } else {
                "vhost"
            },
        ),
        ("SCOPE", scope),
    ];
    access.statements.push(format!(
        "CREATE TEMPORARY SECRET lake_{} (TYPE s3, USE_SSL {}, {})",
        access.scopes.len(),
        server.scheme() == "https",
        fields
            .map(|(name, value)| format!("{name} {}", literal(value)))
            .join(", ")
    ));
    // The worker has no environment to find these in.
    let proxy = proxy_for(&server);
    let of_proxy = |part: &dyn Fn(&Url) -> Option<String>| proxy.as_ref().and_then(part);
    let inherited = [
        (
            "ca_cert_file",
            settings.ca_bundle.clone().or(variable("SSL_CERT_FILE")),
        ),
        (
            "http_proxy",
            of_proxy(&|proxy| {
                Some(format!(
                    "{}:{}",
                    proxy.host_str()?,
                    proxy.port_or_known_default()?
                ))
            }),
        ),
        (
            "http_proxy_username",
            of_proxy(&|proxy| proxy.password().map(|_| percent_decoded(proxy.username()))),
        ),
        (
            "http_proxy_password",
            of_proxy(&|proxy| proxy.password().map(percent_decoded)),
        ),
    ];
    let set =
        |(name, value): (&str, Option<String>)| Some(format!("SET {name} = {}", literal(&value?)));
    access
        .statements
        .extend(inherited.into_iter().filter_map(set));
    access.scopes.push(scope.to_owned());
    access.secrets.extend(keys.secrets().cloned());
}

fn proxy_for(server: &Url) -> Option<Url> {
    let either = |name: &str| variable(name).or(variable(&name.to_uppercase()));
    let host = format!(".{}", server.host_str()?);
    let exceptions = either("no_proxy").unwrap_or_default();
    let covers = |domain: &str| {
        domain == "*" || host.ends_with(&format!(".{}", domain.trim_start_matches('.')))
    };
    let is_direct =
        dabble_net::http::is_loopback(server) || exceptions.split(',').map(str::trim).any(covers);
    Url::parse(&either(&format!("{}_proxy", server.scheme())).filter(|_| !is_direct)?).ok()
}
