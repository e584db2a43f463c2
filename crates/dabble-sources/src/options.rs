//! The options of a source: what follows the `?` in its name. `MEMBER:name=value` is for part of a folder or a glob.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use dabble_core::text::{nearest, some_of};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::load::Identity;

/// A reader takes the options that it knows; any left over are an error.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Options(BTreeMap<String, String>);

impl FromIterator<(String, String)> for Options {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(options: I) -> Self {
        Self(options.into_iter().collect())
    }
}

impl Options {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn identity(&self) -> Identity {
        self.iter()
            .fold(Identity::of("options"), |identity, (name, value)| {
                identity.with(name, value)
            })
    }

    /// Adds `others`, which replace any of the same name.
    pub fn merge(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    /// Those that name a member, as `(member, name, value)`.
    fn of_members(&self) -> impl Iterator<Item = (&str, &str, &String)> {
        self.0.iter().filter_map(|(key, value)| {
            let (member, name) = key.rsplit_once(':')?;
            Some((member, name, value))
        })
    }

    /// Those that name no member.
    pub fn general(&self) -> Self {
        let general = self.0.iter().filter(|(key, _)| !key.contains(':'));
        Self(
            general
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        )
    }

    /// Those that name `file`, a folder above it or a glob that matches it. The longest name wins.
    pub fn only_for(&self, file: &Path) -> Self {
        let mut own: Vec<_> = self.of_members().collect();
        own.retain(|(member, ..)| includes(member, file));
        own.sort_by_key(|(member, ..)| member.len());
        own.into_iter()
            .map(|(_, name, value)| (name.to_owned(), value.clone()))
            .collect()
    }

    /// Those that name `file` itself. What is said of a folder or a glob is meant for its plain files.
    pub fn naming_database(&self, file: &Path) -> Self {
        let own = self
            .of_members()
            .filter(|(member, name, _)| Path::new(member) == file && *name != "ignore");
        own.map(|(_, name, value)| (name.to_owned(), value.clone()))
            .collect()
    }

    /// Whether merging them into `current` could bring in a file or a sheet that those leave out.
    pub fn may_widen(&self, current: &Self) -> bool {
        let has = |options: &Self, wanted: &str| {
            options
                .0
                .keys()
                .any(|key| key.rsplit(':').next() == Some(wanted))
        };
        let takes_back =
            |(_, name, value): (&str, &str, &String)| name == "ignore" && value != "true";
        self.of_members().any(takes_back) || (has(self, "sheet") && has(current, "sheet"))
    }

    /// The general ones, overruled by those for `file`.
    pub fn for_file(&self, file: &Path) -> Self {
        let mut options = self.general();
        options.merge(self.only_for(file));
        options
    }

    /// The same options, for one member alone.
    pub fn limited_to(&self, member: &Path) -> Self {
        let key = |name| format!("{}:{name}", member.display());
        Self(
            self.0
                .iter()
                .map(|(name, value)| (key(name), value.clone()))
                .collect(),
        )
    }

    /// Fails if an option names a member that is none of `files`.
    pub fn check_members(&self, files: &[&Path]) -> Result<()> {
        let mut members = self.of_members().map(|(member, ..)| member);
        let Some(unknown) = members.find(|member| !files.iter().any(|file| includes(member, file)))
        else {
            return Ok(());
        };
        let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let hint = match nearest(unknown, names.iter().map(AsRef::as_ref), 1).first() {
            Some(near) => format!("did you mean {near}?"),
            None => format!("its files are {}.", some_of(&names, 10)),
        };
        let message = format!("an option names {unknown:?}, which is none of its files or folders");
        Err(Error::of(ErrorKind::Usage, message).hint(hint))
    }

    /// Fails on any option that is not listed. `what` names the kind of source in the error.
    pub fn accept_only(&self, known: &[&str], what: &str) -> Result<()> {
        let Some(unknown) = self.0.keys().find(|name| !known.contains(&name.as_str())) else {
            return Ok(());
        };
        let hint = match nearest(unknown, known.iter().copied(), 1).first() {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => "it takes no options.".to_owned(),
            None => format!("its options are {}.", known.join(", ")),
        };
        Err(Error::of(
            ErrorKind::Usage,
            format!("{what} has no option `{unknown}`"),
        )
        .hint(hint))
    }

    pub fn encoding(&self) -> Result<Option<&'static encoding_rs::Encoding>> {
        let find = |label: &str| {
            encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Error::of(
                    ErrorKind::Usage,
                    format!("there is no encoding called {label:?}"),
                )
                .hint("use a name such as utf-8, utf-16le, windows-1252, iso-8859-2 or shift_jis.")
            })
        };
        self.get("encoding").map(find).transpose()
    }
}

/// As they follow a path, with the `?`.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, value)) in self.iter().enumerate() {
            let joint = if index == 0 { '?' } else { '&' };
            write!(f, "{joint}{}={}", escape_name(name), escape_value(value))?;
        }
        Ok(())
    }
}

fn includes(member: &str, file: &Path) -> bool {
    file.starts_with(member)
        || glob::Pattern::new(member).is_ok_and(|pattern| pattern.matches_path(file))
}

/// An option's name, with its member, as it is written after a path.
fn escape_name(name: &str) -> String {
    escape_value(name).replace('=', "%3D").replace('?', "%3F")
}

fn escape_value(value: &str) -> String {
    value.replace('%', "%25").replace('&', "%26")
}

/// Rewrites the options that a hint or a note suggests, such as `?skip=N`, so that they apply to `member` alone.
pub(crate) fn advice_for(member: &Path, text: &str) -> String {
    if member.as_os_str().is_empty() {
        return text.to_owned();
    }
    let member = escape_name(&member.to_string_lossy());
    let rewrite = |span: &str| match span.strip_prefix('?').filter(|_| span.contains('=')) {
        Some(options) => format!("?{member}:{}", options.replace('&', &format!("&{member}:"))),
        None => span.to_owned(),
    };
    text.split('`').map(rewrite).collect::<Vec<_>>().join("`")
}
