//! A file at an `https://` or `http://` address. Its query is the server's, so its options follow a `#`.

mod cache;
mod request;

use std::path::Path;

use dabble_core::text::percent_decoded;
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::{DatasetKind, LoadOptions, Store};
use reqwest::{StatusCode, Url};

use self::cache::Cache;
use super::spool::{Spool, Spooled, Spooler};
use crate::kind::{Field, NamedReader, ServerKind};
use crate::live::net::{self, Net};
use crate::live::{Address, Login};
use crate::spec::split_options;
use crate::tree::names;
use crate::{Options, files};

/// Of a file's name.
const NAME_CHARACTERS: usize = 60;

pub(crate) const WEB: ServerKind = ServerKind {
    name: "HTTP",
    schemes: &["https", "http"],
    login: Login::Web,
    secret_variables: &[],
    can_be_anonymous: false,
    fields: &[
        Field::new("host", "URL of a file", "https://example.com/orders.csv"),
        Field::USER,
        Field::PASSWORD,
    ],
    tls_option: None,
    open,
    query: None,
};

fn open(address: &Address, store: &Store, options: &LoadOptions) -> Result<NamedReader> {
    let mut url = Url::parse(&address.web_url()?).map_err(|error| {
        Error::of(ErrorKind::Usage, format!("it is no valid URL: {error}"))
            .hint("copy the link again.")
    })?;
    let file_options = split_options(&format!("?{}", url.fragment().unwrap_or_default())).1;
    url.set_fragment(None);
    let name = file_name(&url);
    let spool = download(address, &url, &name, store, options)?;
    Ok(NamedReader {
        name: names::stem(Path::new(&name)),
        reader: Box::new(Spooled {
            spool,
            shown: address.as_path().to_owned(),
            kind: DatasetKind::Connector,
            notes: Vec::from_iter(note_on_query(&url, &file_options)),
            options: file_options,
            options_mark: '#',
        }),
    })
}

/// Asks the server each time, but fetches the file only if it has changed.
fn download(
    address: &Address,
    url: &Url,
    name: &str,
    store: &Store,
    options: &LoadOptions,
) -> Result<Spool> {
    let folder = store.work_dir()?;
    let cache = Cache::of(url, address.user(), store);
    let copy = folder.path().join(name);
    let known = (!options.live.refresh)
        .then(|| cache.link_to(&copy))
        .flatten();
    Net::new(&options.cancel)?.run(async {
        let validators = known.as_ref().map(|known| &known.validators);
        let mut response = request::get(address, url, validators).await?;
        if let Some(known) = known.filter(|_| response.status() == StatusCode::NOT_MODIFIED) {
            return Ok(Spool::new(folder, copy, known.digest));
        }
        request::check_status(&response, address)?;
        options
            .live
            .check_size(response.content_length().unwrap_or(0), Spooler::WAY_OUT)?;
        // It may be a link to the cache's file.
        _ = std::fs::remove_file(&copy);
        let mut spooler = Spooler::new(folder, name, options)?;
        let lost = |error| net::dropped(&dabble_net::root_cause(&error));
        while let Some(chunk) = response.chunk().await.map_err(lost)? {
            spooler.write(&chunk)?;
        }
        let spool = spooler.finish();
        cache.keep(&spool, &response)?;
        Ok(spool)
    })
}

/// The last part of the path, or else the host, with nothing that a file's name or a glob would trip on.
fn file_name(url: &Url) -> String {
    let last = url.path().rsplit('/').find(|part| !part.is_empty());
    let name = last.map_or_else(
        || url.host_str().unwrap_or_default().replace('.', "_"),
        percent_decoded,
    );
    let plain = |c: char| {
        if c.is_alphanumeric() || ".-".contains(c) {
            c
        } else {
            '_'
        }
    };
    let skipped = name.chars().count().saturating_sub(NAME_CHARACTERS);
    let name: String = name.chars().skip(skipped).map(plain).collect();
    match name.trim_start_matches('.') {
        "" => "download".to_owned(),
        name => name.to_owned(),
    }
}

/// For someone who wrote an option as they would after a path.
fn note_on_query(url: &Url, given: &Options) -> Option<String> {
    let (name, _) = url
        .query_pairs()
        .find(|(name, _)| files::is_option(name) && given.get(name).is_none())?;
    Some(format!(
        "`{name}` was sent to the server; to say how the file is read, end the URL in `#{name}=...`"
    ))
}
