//! Writes the choice of a model, or a connection, into `config.toml`, and leaves the rest of the file as the user wrote it.

use std::path::Path;

use dabble_core::files::replace_text;
use dabble_core::{Error, Result};
use dabble_llm::Effort;
use dabble_project::toml_text::{edit_toml, set_value};

use super::Config;

/// A setting that is `None` stays as it is.
pub struct Choice<'a> {
    pub llm: &'a str,
    pub effort: Option<Effort>,
    pub text_tools: Option<bool>,
}

impl Config {
    pub fn save_choice(path: &Path, choice: &Choice<'_>) -> Result<()> {
        edit(path, |text| with_choice(text, choice))
    }

    pub fn save_connection(path: &Path, name: &str, source: &str) -> Result<()> {
        edit(path, |text| {
            edit_toml(text, |document| {
                let connections = document
                    .entry("connections")
                    .or_insert_with(toml_edit::table);
                set_value(connections.as_table_like_mut()?, name, source.into());
                Some(())
            })
        })
    }
}

fn edit(path: &Path, change: impl FnOnce(&str) -> Option<String>) -> Result<()> {
    let before = super::read_text(path)?.unwrap_or_default();
    let after = change(&before).ok_or_else(|| {
        Error::new("it is no longer valid")
            .hint("`dabble doctor` tells what is wrong with it.")
            .reading(path)
    })?;
    replace_text(path, &after)
}

fn with_choice(text: &str, choice: &Choice<'_>) -> Option<String> {
    edit_toml(text, |document| {
        set_value(document.as_table_mut(), "llm", choice.llm.into());
        let effort = choice.effort.map(|effort| ("effort", effort.name().into()));
        for (key, value) in effort
            .into_iter()
            .chain(choice.text_tools.map(|is_on| ("text_tools", is_on.into())))
        {
            set_value(
                document
                    .entry("model")
                    .or_insert_with(toml_edit::table)
                    .as_table_like_mut()?,
                key,
                value,
            );
        }
        Some(())
    })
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
