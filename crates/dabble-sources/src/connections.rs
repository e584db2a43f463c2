//! The connections that `config.toml` names, and the secrets that this process has been given.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use dabble_core::{Error, ErrorKind, Result};
use dabble_store::load::names;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::live::{Address, variable};
use crate::{Source, server_kinds};

/// Sources by name. `${NAME}` in one stands for that environment variable.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Connections {
    named: BTreeMap<String, String>,
    /// A stored dataset has only the addresses of its sources; their secrets stay here, in memory.
    #[serde(skip)]
    used: Arc<Mutex<BTreeMap<String, Address>>>,
}

impl Connections {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named.keys().map(String::as_str)
    }

    /// What a connection says, with its variables and its secrets as they were written.
    pub fn text_of(&self, name: &str) -> Option<&str> {
        self.named.get(name).map(String::as_str)
    }

    pub fn insert(&mut self, name: &str, text: &str) {
        self.named.insert(name.to_owned(), text.to_owned());
    }

    /// What a source stands for: a connection for its name, and a URL with any secrets that are known for it.
    /// A file of the same name comes first, and a connection's relative path starts at `home`.
    pub(crate) fn complete(&self, source: &Source, home: &Path) -> Result<Source> {
        if source
            .address
            .as_ref()
            .is_some_and(|address| address.secrets().next().is_none())
        {
            return Ok(Source {
                address: Some(self.unlock(&source.location)?),
                ..source.clone()
            });
        }
        let named = source.saved_name().and_then(|name| self.get(name));
        let Some(mut named) = named.transpose()? else {
            return Ok(source.clone());
        };
        source.options.accept_only(&[], "a connection")?;
        if named.address.is_none() {
            named.location = home.join(&named.location).to_string_lossy().into_owned();
        }
        let alias = source.alias.clone().or(named.alias.clone());
        let connection = Some(names::sanitize(&source.location));
        Ok(Source {
            alias,
            no_table_prefix: source.no_table_prefix,
            connection,
            project: source.project.clone(),
            ..named
        })
    }

    pub(crate) fn get(&self, name: &str) -> Option<Result<Source>> {
        let source = expand(self.named.get(name)?).and_then(|text| text.parse());
        Some(
            source.map_err(|error: Error| {
                error.at(format_args!("the connection {name} in config.toml"))
            }),
        )
    }

    /// Keeps the secrets of an address that worked, for [`Self::unlock`].
    pub(crate) fn remember(&self, address: &Address) {
        self.used
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(address.to_string(), address.clone());
    }

    /// The same, with the logins that have been used so far, and with none that the original uses from now on.
    pub(crate) fn apart(&self) -> Self {
        let used = self
            .used
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        Self {
            named: self.named.clone(),
            used: Arc::new(Mutex::new(used)),
        }
    }

    /// Whether that address has been reached, so that the login for it is known.
    pub fn has_reached(&self, source: &Source) -> bool {
        self.used
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains_key(&source.location)
    }

    /// A stored address with its secrets, if this process or the config file has them.
    pub(crate) fn unlock(&self, stored: &str) -> Result<Address> {
        let used = self
            .used
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(stored)
            .cloned();
        let mut configured = self
            .names()
            .filter_map(|name| self.get(name)?.ok()?.address);
        match used.or_else(|| configured.find(|address| address.to_string() == stored)) {
            Some(address) => Ok(address),
            None => server_kinds::parse(stored)
                .unwrap_or_else(|| Err(Error::new("the dataset's record is damaged"))),
        }
    }
}

impl FromIterator<(String, String)> for Connections {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(named: I) -> Self {
        Self {
            named: named.into_iter().collect(),
            used: Arc::default(),
        }
    }
}

impl fmt::Debug for Connections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

/// A value that stands for a password or an option is encoded, so that it may hold any character.
fn expand(text: &str) -> Result<String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((name, after)) = after
            .split_once('}')
            .filter(|(name, _)| dabble_core::sql::is_identifier(name))
    {
        let value = variable(name).ok_or_else(|| {
            Error::of(ErrorKind::Usage, format!("{name} is not set"))
                .hint("set that environment variable.")
        })?;
        expanded += before;
        let is_value =
            expanded.contains("://") && (after.starts_with('@') || before.ends_with('='));
        expanded += &if is_value {
            utf8_percent_encode(&value, NON_ALPHANUMERIC).to_string()
        } else {
            value
        };
        rest = after;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_stays_with_whoever_used_it() {
        let source = |url: &str| url.parse::<Source>().unwrap();
        let server = Connections::default();
        let [ann, bob] = [server.apart(), server.apart()];
        let login = source("trino://ann:hunter2-hunter2@db.example/lake");
        ann.remember(login.address.as_ref().unwrap());
        let stored = source(&login.to_string());
        assert_eq!(
            [&ann, &bob, &server].map(|known| known.has_reached(&stored)),
            [true, false, false]
        );
        assert_eq!(
            [ann, bob].map(|known| known
                .unlock(stored.location())
                .unwrap()
                .secrets()
                .next()
                .is_some()),
            [true, false]
        );
    }
}
