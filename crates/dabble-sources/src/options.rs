//! The options of a source: what follows the `?` in its name.

use std::collections::BTreeMap;

use dabble_core::text::nearest;
use dabble_core::{Error, ErrorKind, Result};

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
