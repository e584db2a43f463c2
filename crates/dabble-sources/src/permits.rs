//! What a planner may connect to: what the user named, and nothing that text in the data suggests.

use std::collections::BTreeSet;
use std::path::Path;

use dabble_core::text::some_of;
use dabble_core::{Error, ErrorKind, Result, check_name};

use crate::live::variable;
use crate::secrets::{self, CLOSERS, QUOTES};
use crate::{Connections, Source, server_kinds};

/// The sources that a planner may connect to, beside the connections in the config file.
#[derive(Debug, Clone, Default)]
pub struct Permits {
    anything: bool,
    ignores_messages: bool,
    sources: Vec<Source>,
    /// The user's words and quotations, any of which may name a file or a saved dataset.
    words: BTreeSet<String>,
}

impl Permits {
    /// For when a person names the source, and no planner.
    pub fn allow_anything(&mut self) {
        self.anything = true;
    }

    /// For a guest of a server, whose messages must not reach its files or its logins.
    pub fn ignore_messages(&mut self) {
        self.ignores_messages = true;
    }

    pub fn allow(&mut self, source: Source) {
        self.sources.push(source);
    }

    /// Allows what a message of the user's names. Returns it without its secrets, fit for a model or a record.
    pub fn redact_and_permit(&mut self, message: &str) -> String {
        let (text, addresses) = secrets::take(message);
        if self.ignores_messages {
            return text;
        }
        self.sources.extend(
            addresses
                .into_iter()
                .filter(|address| server_kinds::of(address).is_ok())
                .map(Source::from),
        );
        let words = text
            .split_whitespace()
            .map(|word| word.trim_start_matches(['(', '<', '"', '\'', '`']));
        let words = words.map(|word| word.trim_end_matches(CLOSERS));
        let quotations = QUOTES
            .iter()
            .flat_map(|quote| text.split(*quote).skip(1).step_by(2));
        let sources = words
            .chain(quotations)
            .filter_map(|word| word.parse::<Source>().ok());
        self.words.extend(
            sources
                .filter(|source| source.address.is_none())
                .map(|source| source.location),
        );
        text
    }

    /// The source that `wanted` names, with its secrets, if it may be reached. The alias is the caller's choice.
    pub fn find(&self, wanted: &str, connections: &Connections) -> Result<Source> {
        let mut wanted: Source = wanted.trim().parse()?;
        let location = wanted.location.trim_end_matches('/');
        let is_same = |source: &Source| source.location.trim_end_matches('/') == location;
        let configured = connections
            .names()
            .filter_map(|name| connections.get(name)?.ok());
        if !self.anything
            && let Some(source) = self
                .sources
                .iter()
                .rev()
                .cloned()
                .chain(configured)
                .find(is_same)
        {
            if wanted.options != source.options && wanted.options.may_widen(&source.options) {
                return Err(Error::of(
                    ErrorKind::Refused,
                    "the user has left that file or sheet out",
                )
                .hint("ask the user to load it."));
            }
            let mut source = Source {
                alias: wanted.alias.or(source.alias.clone()),
                ..source
            };
            source.options.merge(wanted.options);
            return Ok(source);
        }
        // An everyday word may happen to be the name of a folder, too.
        let is_path = location.contains(['/', '.']) && location.contains(char::is_alphanumeric);
        let is_word = !is_path && !Path::new(&wanted.location).exists();
        let is_name = is_word && check_name(location, "a dataset").is_ok();
        let was_said = self
            .words
            .iter()
            .any(|word| word.trim_end_matches('/') == location);
        let is_connection = connections.names().any(|name| name == location);
        if self.anything || (was_said && (is_path || is_name)) || (is_word && is_connection) {
            if let Some((below, home)) = wanted.location.strip_prefix("~/").zip(variable("HOME")) {
                wanted.location = format!("{home}/{below}");
            }
            return Ok(wanted);
        }
        let known = self.known(connections);
        let known = if known.is_empty() {
            "none is named".to_owned()
        } else {
            format!("these are: {}", some_of(&known, 20))
        };
        Err(Error::of(ErrorKind::Refused, format!("the user has not named {}", wanted.location)).hint(format!(
            "only sources in the user's own message or under [connections] in config.toml can be reached, and {known}."
        )))
    }

    /// The connections and addresses that may be reached, as a planner should name them.
    pub fn known(&self, connections: &Connections) -> Vec<String> {
        let names = connections.names().map(str::to_owned);
        names
            .chain(self.sources.iter().map(Source::to_string))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::Address;

    fn connections() -> Connections {
        let named = [(
            "shop".to_owned(),
            "postgres://ann:configured@db/shop".to_owned(),
        )];
        named.into_iter().collect()
    }

    fn secrets(source: &Source) -> Vec<&str> {
        source.address.iter().flat_map(Address::secrets).collect()
    }

    #[test]
    fn options_may_change_how_a_source_is_read_but_not_how_much_of_it() {
        let mut permits = Permits::default();
        let given: Source = "/d?pay.csv:ignore=true&sheet=Public".parse().unwrap();
        permits.allow(given.clone());
        for (wanted, is_allowed) in [
            ("/d?dates=dmy", true),
            ("/d?pay.csv:ignore=false", false),
            ("/d?a.xlsx:sheet=Pay", false),
        ] {
            assert_eq!(
                permits.find(wanted, &connections()).is_ok(),
                is_allowed,
                "{wanted}"
            );
            let merged = wanted
                .parse::<Source>()
                .unwrap()
                .as_options_for(std::slice::from_ref(&given));
            assert_eq!(merged.is_some(), is_allowed, "{wanted}");
        }
    }

    #[test]
    fn only_what_the_user_named_is_found() {
        let mut permits = Permits::default();
        permits
            .redact_and_permit("Compare src * /* with 'my data/a.csv', s3://lake/p/ and postgres://bob@db/crm; the password is pw!");
        let found = |wanted| permits.find(wanted, &connections());
        assert_eq!(secrets(&found("c=postgres://bob@db/crm").unwrap()), ["pw!"]);
        assert_eq!(
            secrets(&found("postgres://ann@db/shop").unwrap()),
            ["configured"]
        );
        assert!(
            ["shop", "s3://lake/p", "my data/a.csv"]
                .into_iter()
                .all(|wanted| found(wanted).is_ok())
        );
        for wanted in [
            "s3://lake",
            "s3://lake/p/?endpoint=http://127.0.0.1:1",
            "postgres://bob@db/hr",
            "src",
            "/",
            "b.csv",
            "*",
            "/*",
        ] {
            assert_eq!(
                found(wanted).unwrap_err().kind,
                ErrorKind::Refused,
                "{wanted}"
            );
        }
    }
}
