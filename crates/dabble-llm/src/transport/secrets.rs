//! Credentials, remembered so that they can be blanked out of whatever a server says.

use std::sync::{PoisonError, RwLock};

use serde_json::{Map, Value};

const BLANK: &str = "[hidden]";
/// A shorter secret, such as the `x` that people give a local server, also occurs inside ordinary words.
const DISTINCTIVE_LENGTH: usize = 8;
const SECRET_NAMES: [&str; 7] = ["key", "token", "secret", "pass", "sig", "auth", "code"];

#[derive(Default)]
pub(crate) struct Secrets(RwLock<Vec<String>>);

impl Secrets {
    /// Remembers `secret` as it is, and as it would look inside JSON or a URL.
    pub(crate) fn remember(&self, secret: &str) {
        let in_json = Value::from(secret).to_string();
        let in_json = in_json.get(1..in_json.len() - 1).unwrap_or(secret);
        let mut in_url =
            percent_encoding::utf8_percent_encode(secret, percent_encoding::NON_ALPHANUMERIC)
                .to_string();
        for (escape, unreserved) in [("%2D", "-"), ("%2E", "."), ("%5F", "_"), ("%7E", "~")] {
            in_url = in_url.replace(escape, unreserved);
        }
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for form in [secret, in_json, &in_json.replace('/', "\\/"), &in_url] {
            if !form.is_empty() && !known.iter().any(|other| other == form) {
                known.push(form.to_owned());
            }
        }
        // Longest first, in case one secret holds another.
        known.sort_by_key(|form| std::cmp::Reverse(form.len()));
    }

    /// Remembers the value of a parameter whose name suggests a credential.
    pub(crate) fn remember_if_named_so(&self, name: &str, value: &str) {
        if SECRET_NAMES
            .iter()
            .any(|word| name.to_lowercase().contains(word))
        {
            self.remember(value);
        }
    }

    /// [`Self::remember_if_named_so`] for each field, at any depth.
    pub(crate) fn remember_fields(&self, fields: &Map<String, Value>) {
        for (name, value) in fields {
            match value {
                Value::String(text) => self.remember_if_named_so(name, text),
                Value::Object(inner) => self.remember_fields(inner),
                _ => {}
            }
        }
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        known.iter().fold(text.to_owned(), |text, secret| {
            if secret.len() < DISTINCTIVE_LENGTH {
                hide_word(&text, secret)
            } else {
                text.replace(secret, BLANK)
            }
        })
    }
}

fn hide_word(text: &str, word: &str) -> String {
    let mut hidden = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            hidden.push_str(&text[copied..start]);
            hidden.push_str(BLANK);
            copied = end;
        }
    }
    hidden + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_in_each_encoding() {
        let secrets = Secrets::default();
        secrets.remember("sk-a/b\"c+d");
        assert_eq!(
            secrets.hide(r#"sk-a/b"c+d sk-a/b\"c+d sk-a\/b\"c+d sk-a%2Fb%22c%2Bd"#),
            [BLANK; 4].join(" ")
        );
    }

    #[test]
    fn a_short_secret_leaves_other_words_whole() {
        let secrets = Secrets::default();
        secrets.remember("x");
        assert_eq!(
            secrets.hide("key x exceeds the max"),
            "key [hidden] exceeds the max"
        );
    }
}
