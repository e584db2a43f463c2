//! Writes the choice of a model into `config.toml`, and leaves the rest of the file as the user wrote it.

use std::path::Path;

use dabble_core::{At, Error, Result, write_atomically};
use dabble_llm::Effort;
use toml_edit::{DocumentMut, Item, TableLike, Value};

use super::Config;

/// A setting that is `None` stays as it is.
pub struct Choice<'a> {
    pub llm: &'a str,
    pub effort: Option<Effort>,
    pub text_tools: Option<bool>,
}

impl Config {
    pub fn save_choice(path: &Path, choice: &Choice<'_>) -> Result<()> {
        // The file may be a link into a folder of dotfiles.
        let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let before = super::read_text(path)?.unwrap_or_default();
        let after = with_choice(&before, choice).ok_or_else(|| {
            Error::new("it is no longer valid")
                .hint("`dabble doctor` tells what is wrong with it.")
                .reading(path)
        })?;
        let permissions = path.metadata().map(|found| found.permissions());
        write_atomically(path, after.as_bytes())?;
        permissions
            .map_or(Ok(()), |permissions| {
                std::fs::set_permissions(path, permissions)
            })
            .writing(path)
    }
}

fn with_choice(text: &str, choice: &Choice<'_>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    set(document.as_table_mut(), "llm", choice.llm.into());
    let effort = choice.effort.map(|effort| ("effort", effort.name().into()));
    for (key, value) in effort
        .into_iter()
        .chain(choice.text_tools.map(|is_on| ("text_tools", is_on.into())))
    {
        set(
            document
                .entry("model")
                .or_insert_with(toml_edit::table)
                .as_table_like_mut()?,
            key,
            value,
        );
    }
    // The crate writes every line end as LF.
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(
        document
            .to_string()
            .lines()
            .flat_map(|line| [line, line_end])
            .collect(),
    )
}

/// Keeps the comments around a value that is there.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(key, value.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_of_the_file_stays_however_it_is_written() {
        let choice = Choice {
            llm: "ollama:a\"b",
            effort: Some(Effort::Low),
            text_tools: None,
        };
        for (text, kept) in [
            ("", ""),
            (
                "# Mine.\nllm = 'stub' # For now.\n",
                "# Mine.\nllm = 'ollama:a\"b' # For now.\n",
            ),
            (
                "[limits]\nsteps = 3 # Few.\n",
                "[limits]\nsteps = 3 # Few.\n",
            ),
            ("model = { retries = 1 }\n", "retries = 1"),
            ("model.effort = 'max'\n", "model.effort"),
            ("\u{feff}[model.extra_body]\r\nseed = 1\r\n", "seed = 1\r\n"),
        ] {
            let saved = with_choice(text, &choice).unwrap();
            let config: Config = toml::from_str(&saved).unwrap();
            assert_eq!(
                (config.llm.as_deref(), config.model.effort),
                (Some(choice.llm), choice.effort)
            );
            assert!(saved.contains(kept), "{saved}");
        }
    }
}
