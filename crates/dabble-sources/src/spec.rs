//! The syntax of `DATA`: `[alias=]location[?[member:]option=value&...]`.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use dabble_core::text::percent_decoded;
use dabble_core::{Error, ErrorKind, Result};

use crate::live::Address;
use crate::tree::{Entry, Scope, disk};
use crate::{Options, ProjectFolder, server_kinds};

/// The name of the dataset that comes with dabble.
pub(crate) const BUNDLED: &str = "pkdd";
/// The location of standard input.
pub(crate) const STDIN: &str = "-";
/// The alias that asks for no prefix to table names.
pub const NO_ALIAS: &str = "_";

/// A file, a folder, a glob, a URL, or the name of a saved dataset or a connection, with an optional alias and options.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    pub(crate) alias: Option<String>,
    pub(crate) no_table_prefix: bool,
    /// A path, a name, or a URL with its secrets removed.
    pub(crate) location: String,
    pub(crate) options: Options,
    /// Whether the location is a dataset's name even where a file has it too.
    pub(crate) is_name: bool,
    pub(crate) address: Option<Address>,
    /// The connection in config.toml that it was expanded from.
    pub(crate) connection: Option<String>,
    /// The project that names it.
    pub(crate) project: Option<ProjectFolder>,
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A path that exists as written is never cut up: `year=2020/` is a folder, not an alias.
        let (alias, rest) = match text.split_once('=') {
            Some((alias, rest)) if is_alias(alias) && !starts_in_folder(text) => {
                (Some(alias.to_owned()), rest)
            }
            _ => (None, text),
        };
        let no_table_prefix = alias.as_deref() == Some(NO_ALIAS);
        let alias = alias.filter(|_| !no_table_prefix);
        if let Some(address) = server_kinds::parse(rest) {
            return Ok(Self {
                alias,
                no_table_prefix,
                ..address?.into()
            });
        } else if text
            .split_whitespace()
            .any(|word| word.starts_with("password="))
            && !Path::new(rest).exists()
        {
            return Err(Error::of(
                ErrorKind::Usage,
                "a connection is written as a URL, not as keywords",
            )
            .hint("write postgres://user:password@host/database."));
        }
        let (location, options) = match rest.split_once('?').zip(rest.find('=')) {
            Some(_) if !Path::new(rest).exists() => split_options(rest),
            _ => (rest, Options::default()),
        };
        // The text is not repeated, since it may hold a password.
        if location.contains("://") && !Path::new(location).exists() {
            return Err(Error::of(
                ErrorKind::Usage,
                "what comes before :// is not a scheme, nor an alias and a scheme",
            )
            .hint("write alias=postgres://host/database, with only letters, digits and `_` in the alias."));
        } else if location.is_empty() {
            return Err(
                Error::of(ErrorKind::Usage, format!("{text:?} names no data")).hint(
                    "give a file, a folder or a saved dataset's name, as in `sales=orders.csv`.",
                ),
            );
        }
        Ok(Self {
            alias,
            no_table_prefix,
            options,
            ..Self::at(location.to_owned())
        })
    }
}

impl From<Address> for Source {
    fn from(address: Address) -> Self {
        Self {
            address: Some(address.clone()),
            ..Self::at(address.to_string())
        }
    }
}

pub(crate) fn is_alias(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Into its name, with any member, and its value. A member such as `year=2024/a.csv` may have an `=` of its own.
fn split_option(text: &str) -> Option<(&str, &str)> {
    let is_name = |(name, _): &(&str, &str)| {
        !name.contains('?') && name.rsplit(':').next().is_some_and(is_alias)
    };
    let in_partition = text
        .rsplit_once('=')
        .filter(|(name, _)| name.contains('=') && name.contains(':'));
    in_partition
        .filter(is_name)
        .or(text.split_once('=').filter(is_name))
}

fn starts_in_folder(text: &str) -> bool {
    Path::new(text)
        .components()
        .next()
        .is_some_and(|first| Path::new(&first).exists())
}

/// Splits at the first `?` that a `name=` follows; any other is a glob's wildcard.
pub(crate) fn split_options(text: &str) -> (&str, Options) {
    for (at, _) in text.match_indices('?') {
        let pairs = text[at + 1..].split('&').map(split_option);
        if let Some(pairs) = pairs.collect::<Option<Vec<_>>>() {
            return (
                &text[..at],
                pairs
                    .into_iter()
                    .map(|(name, value)| (percent_decoded(name), percent_decoded(value)))
                    .collect(),
            );
        }
    }
    (text, Options::default())
}

impl Source {
    fn at(location: String) -> Self {
        Self {
            alias: None,
            no_table_prefix: false,
            location,
            options: Options::default(),
            address: None,
            connection: None,
            project: None,
            is_name: false,
        }
    }

    /// A file or folder, whatever characters its path holds.
    pub fn path(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        // A bare word could be a saved dataset's name.
        let location = if path.is_absolute() {
            path.to_owned()
        } else {
            Path::new(".").join(path)
        };
        Self::at(location.to_string_lossy().into_owned())
    }

    /// The saved dataset `pkdd`, or else the synthetic one, whatever the current folder holds.
    pub fn bundled() -> Self {
        Self::named(BUNDLED)
    }

    /// A saved dataset or a connection, even where a file has the same name.
    pub fn named(name: &str) -> Self {
        Self {
            is_name: true,
            ..Self::at(name.to_owned())
        }
    }

    /// Whether it has neither an alias nor options.
    pub fn is_bare(&self) -> bool {
        self.alias.is_none() && self.options.is_empty()
    }

    /// Its alias, or else what it is called after its path or its URL.
    pub fn name(&self) -> String {
        let location = self
            .location
            .split(['?', '#'])
            .next()
            .filter(|_| self.address.is_some());
        let given = self.alias.as_ref().or(self.connection.as_ref());
        given.cloned().unwrap_or_else(|| {
            crate::resolve::default_alias(Path::new(location.unwrap_or(&self.location)))
        })
    }

    pub fn is_url(&self) -> bool {
        self.address.is_some()
    }

    pub fn is_stdin(&self) -> bool {
        self.location == STDIN
    }

    pub fn unaliased(&self) -> Self {
        Self {
            alias: None,
            no_table_prefix: false,
            ..self.clone()
        }
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    /// The dataset's name that this may be. A file or folder of the same name comes first.
    pub(crate) fn saved_name(&self) -> Option<&str> {
        (self.is_name || !Path::new(&self.location).exists()).then_some(&self.location)
    }

    /// Whether both name the same data, whatever their aliases.
    fn is_same_as(&self, other: &Self) -> bool {
        self.with_absolute_path().location == other.with_absolute_path().location
            && self.options == other.options
    }

    /// Appends this source to `sources`, unless it is already there.
    pub fn add_to(self, sources: &mut Vec<Self>) {
        if !sources.iter().any(|kept| kept.is_same_as(&self)) {
            // A database that was the only source had no prefix to its tables. It keeps none, so that earlier queries
            // still work.
            if let [lone] = &mut sources[..] {
                lone.no_table_prefix = lone.alias.is_none();
            }
            sources.push(self);
        }
    }

    /// `sources`, with this one's options given to the files that it names among them: by path, by alias, or as a
    /// member of a folder. `None` if it has no options, names none, or could read more of it than before.
    pub fn as_options_for(&self, sources: &[Self]) -> Option<Vec<Self>> {
        let mut sources = sources.to_vec();
        let (source, options) = sources.iter_mut().find_map(|source| {
            let options = self
                .options_for(source)
                .filter(|options| !options.may_widen(&source.options))?;
            Some((source, options))
        })?;
        source.options.merge(options);
        Some(sources)
    }

    fn options_for(&self, source: &Self) -> Option<Options> {
        let files = Path::new(&source.location);
        // A source that is kept has a whole path, unless it is a name or a URL.
        if self.options.is_empty() || files.is_relative() {
            return None;
        }
        let named = Path::new(&self.location);
        let is_its_name = source.alias.as_ref() == Some(&self.location)
            || crate::resolve::default_alias(files) == self.location;
        let whole = std::path::absolute(named).ok()?;
        if is_its_name || whole == files || (!named.exists() && files.ends_with(named)) {
            return Some(self.options.clone());
        }
        let root = disk::root_of(files);
        let member = if named.exists() {
            whole.strip_prefix(root).ok()?
        } else {
            named
        };
        let is_member = disk::scope_of(files) != Scope::File
            && disk::tree(files)
                .ok()?
                .files
                .iter()
                .any(|file| file.relative().starts_with(member));
        is_member.then(|| self.options.limited_to(member))
    }

    /// The same source with an absolute path, so that it is found from any folder.
    pub(crate) fn with_absolute_path(&self) -> Self {
        if self.address.is_some() || self.is_stdin() || self.saved_name() == Some(BUNDLED) {
            return self.clone();
        }
        let whole =
            std::path::absolute(&self.location).map(|path| path.to_string_lossy().into_owned());
        Self {
            location: whole.unwrap_or_else(|_| self.location.clone()),
            ..self.clone()
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(alias) = self
            .alias
            .as_deref()
            .or(self.no_table_prefix.then_some(NO_ALIAS))
        {
            write!(f, "{alias}=")?;
        }
        write!(f, "{}{}", self.location, self.options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> (Option<String>, String, usize) {
        let source: Source = text.parse().unwrap();
        assert_eq!(source.to_string(), text);
        (source.alias, source.location, source.options.iter().count())
    }

    #[test]
    fn a_url_that_is_not_understood_keeps_its_password() {
        for text in [
            "my-db=postgres://ann:hunter2@db/shop",
            "postgresql+psycopg_async://ann:hunter2@db/shop",
        ] {
            let said = text
                .parse::<Source>()
                .map_or_else(|error| format!("{error:?}"), |source| source.to_string());
            assert!(!said.contains("hunter2"), "{said}");
        }
    }

    #[test]
    fn only_an_identifier_is_an_alias() {
        assert_eq!(parts("s=a/b.csv"), (Some("s".into()), "a/b.csv".into(), 0));
        assert_eq!(
            parts("lake/k=1/x.parquet"),
            (None, "lake/k=1/x.parquet".into(), 0)
        );
        assert_eq!(parts("a.csv?encoding=cp1252"), (None, "a.csv".into(), 1));
        assert_eq!(
            parts("s=log-??.csv?a=%26&b=;"),
            (Some("s".into()), "log-??.csv".into(), 2)
        );
        assert_eq!(
            parts("log-?.csv?k%3D1/a b.csv:dates=dmy&sep=:"),
            (None, "log-?.csv".into(), 2)
        );
    }
}
