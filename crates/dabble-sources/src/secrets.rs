//! Finds the passwords and keys in a user's message, and keeps them out of what is shown.

use crate::live::{Address, Login, is_in_scheme};
use crate::server_kinds;

const HIDDEN: &str = "[hidden]";
pub(crate) const QUOTES: [char; 3] = ['"', '\'', '`'];
pub(crate) const CLOSERS: &[char] = &['.', ',', ';', ':', '!', '?', ')', '>', '"', '\'', '`'];

/// The text without the passwords and keys of any connection that it names.
pub fn hide_secrets(text: &str) -> String {
    hide_variables(&take(text).0)
}

/// Hides the value in `API_KEY=...` and the like, as a README sets it.
fn hide_variables(mut rest: &str) -> String {
    const ENDINGS: [&str; 8] = [
        "PASSWORD",
        "PASSWD",
        "SECRET",
        "TOKEN",
        "API_KEY",
        "ACCESS_KEY",
        "SECRET_KEY",
        "PRIVATE_KEY",
    ];
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('=') {
        text += before;
        text.push('=');
        let length = match after.chars().next() {
            _ if !ENDINGS.iter().any(|ending| before.ends_with(ending))
                || after.trim_start_matches(QUOTES).starts_with(HIDDEN) =>
            {
                0
            }
            Some(quote @ ('"' | '\''))
                if let Some(end) = after[1..].lines().next().and_then(|line| line.find(quote)) =>
            {
                end + 2
            }
            _ => after
                .find(|c: char| c.is_whitespace() || c == '`')
                .unwrap_or(after.len()),
        };
        text += if length > 0 { HIDDEN } else { "" };
        rest = &after[length..];
    }
    text + rest
}

/// The message without its secrets, and the addresses in it with theirs.
pub(crate) fn take(message: &str) -> (String, Vec<Address>) {
    let (text, mut addresses) = take_addresses(message);
    let login =
        |address: &Address| server_kinds::by_scheme(address.scheme()).map(|kind| kind.login);
    let names_server = addresses
        .iter()
        .any(|address| login(address) == Some(Login::Password));
    let (text, loose) = take_loose_secrets(&text, names_server);
    for address in &mut addresses {
        let Some(kind) = server_kinds::by_scheme(address.scheme()) else {
            continue;
        };
        let takes_password = kind.login == Login::Password;
        let fits = |(name, _): &&(&str, String)| {
            kind.secret_variables
                .iter()
                .any(|(_, option)| option == name)
                || (takes_password && *name == "password")
        };
        let fitting: Vec<_> = loose.iter().filter(fits).collect();
        // Of two passwords, there is no telling which is whose.
        if !takes_password || fitting.len() == 1 {
            fitting
                .into_iter()
                .for_each(|(name, value)| address.add_secret(name, value));
        }
    }
    (text, addresses)
}

/// The text with each URL as it is shown, and the URLs themselves.
fn take_addresses(mut rest: &str) -> (String, Vec<Address>) {
    let mut text = String::new();
    let mut addresses = Vec::new();
    while let Some(mark) = rest.find("://") {
        let before = rest[..mark].trim_end_matches(is_in_scheme);
        let from = &rest[before.len()..];
        let quoted = QUOTES
            .iter()
            .find(|quote| before.ends_with(**quote))
            .and_then(|quote| from.split_once(*quote));
        let url = match quoted.filter(|(_, after)| {
            !after
                .split(char::is_whitespace)
                .next()
                .is_some_and(|run| run.contains('@'))
        }) {
            Some((url, _)) => url,
            None => first_url(from.split(char::is_whitespace).next().unwrap_or_default())
                .trim_end_matches(CLOSERS),
        };
        text += before;
        match server_kinds::parse(url) {
            Some(Ok(address)) => {
                text += &if address.secrets().next().is_some() {
                    address.to_string()
                } else {
                    url.to_owned()
                };
                addresses.push(address);
            }
            Some(Err(_)) if url.contains(['@', '=']) => {
                text += &format!("{}://{HIDDEN}", &rest[before.len()..mark])
            }
            _ => text += url,
        }
        rest = &from[url.len()..];
    }
    (text + rest, addresses)
}

/// Of URLs with only a comma or the like between them, the first. One that is an option's value stays in place.
fn first_url(run: &str) -> &str {
    let mut befores = run
        .match_indices("://")
        .skip(1)
        .map(|(mark, _)| run[..mark].trim_end_matches(is_in_scheme));
    befores
        .find(|before| !before.ends_with('=') && before.contains("://"))
        .unwrap_or(run)
}

/// Takes out what follows `PGPASSWORD=` and the like, and in a message about a server, what follows "password".
fn take_loose_secrets(message: &str, names_server: bool) -> (String, Vec<(&'static str, String)>) {
    let lower = message.to_ascii_lowercase();
    let mut found = Vec::new();
    let variables = server_kinds::ALL
        .iter()
        .flat_map(|kind| kind.secret_variables)
        .copied();
    for (label, option) in variables.chain(names_server.then_some(("password", "password"))) {
        for (start, _) in lower.match_indices(&label.to_ascii_lowercase()) {
            let before = &lower[..start];
            let end = start + label.len();
            let after = lower[end..].trim_start_matches(QUOTES).trim_start();
            let is_announced = ["with ", "and ", "the ", ", "]
                .iter()
                .any(|word| before.ends_with(word));
            let value = ["=", ":", "is "]
                .iter()
                .find_map(|link| after.strip_prefix(link));
            let value = value.or((is_announced && lower[end..].starts_with(' ')).then_some(after));
            if let Some(value) =
                value.filter(|_| !before.ends_with(|c: char| c.is_alphanumeric() || c == '_'))
            {
                found.extend(
                    value_at(message, message.len() - value.trim_start().len())
                        .map(|span| (span, option)),
                );
            }
        }
    }
    found.sort_by_key(|(span, _)| span.start);
    let mut text = String::new();
    let mut secrets = Vec::new();
    let mut copied = 0;
    for (span, option) in found {
        if span.start >= copied {
            text = text + &message[copied..span.start] + HIDDEN;
            copied = span.end;
            secrets.push((option, message[span].to_owned()));
        }
    }
    (text + &message[copied..], secrets)
}

/// The quotation or word at `start`, unless it reads as part of a question about a column of passwords.
fn value_at(text: &str, start: usize) -> Option<std::ops::Range<usize>> {
    const ORDINARY: &str =
        "null not empty missing set column columns field fields hash hashes is in of for [hidden]";
    let rest = &text[start..];
    if let Some((quoted, _)) = QUOTES
        .iter()
        .find_map(|quote| rest.strip_prefix(*quote)?.split_once(*quote))
    {
        return Some(start + 1..start + 1 + quoted.len());
    }
    let word = rest
        .split_whitespace()
        .next()?
        .trim_end_matches(['.', ',', ';', '?', ')']);
    let is_ordinary = ORDINARY
        .split(' ')
        .any(|ordinary| ordinary.eq_ignore_ascii_case(word));
    (!is_ordinary && !word.is_empty()).then(|| start..start + word.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_message_loses_its_secrets_and_nothing_else() {
        for (message, hidden) in [
            (
                "Use postgres://ann:s3cr3t@db/shop, please.",
                "Use postgres://ann@db/shop, please.",
            ),
            (
                "\"mongodb://a:b c@db/x\" or (s3://K:S@lake/p)?",
                "\"mongodb://a@db/x\" or (s3://lake/p)?",
            ),
            (
                "trino://a:b@c/d,mysql://e:f@g/h",
                "trino://a@c/d,mysql://e@g/h",
            ),
            ("postgres://ann:pw@db:port/shop", "postgres://[hidden]"),
            (
                "postgres://ann@db/shop with password hunter2.",
                "postgres://ann@db/shop with password [hidden].",
            ),
            (
                "AWS_SECRET_ACCESS_KEY='a b' s3://lake",
                "AWS_SECRET_ACCESS_KEY='[hidden]' s3://lake",
            ),
            (
                "https://ghp_0123456789abcdefgh@example.org/a.csv",
                "https://example.org/a.csv",
            ),
            (
                "https://example.org/?keyword=a&code=DE&jwt=s%2B",
                "https://example.org/?keyword=a&code=DE&jwt=REDACTED-e984",
            ),
            (
                "az://lake AZURE_STORAGE_ACCESS_KEY=k AZURE_CLIENT_SECRET=s",
                "az://lake AZURE_STORAGE_ACCESS_KEY=[hidden] AZURE_CLIENT_SECRET=[hidden]",
            ),
        ] {
            assert_eq!(hide_secrets(message), hidden);
            assert_eq!(hide_secrets(hidden), hidden);
        }
        for harmless in [
            "See https://example.org/a@b?q=1+2 and count users whose password is 'abc'",
            "In postgres://db/shop, whose password is null?",
            "s3://lake/?endpoint=http://127.0.0.1:1 :// x://",
        ] {
            assert_eq!(hide_secrets(harmless), harmless);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_message_comes_to_an_end(parts in proptest::collection::vec("s3|postgres|://|password|[ é:@'\"=.?/]", 0..16)) {
            let message = parts.concat();
            prop_assert!(message.contains("://") || hide_secrets(&message) == message);
            hide_secrets(&message);
        }
    }
}
