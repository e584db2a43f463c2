//! Reads a project's `dabble.toml`. It may come from a stranger, so nothing in it reaches outside its folder.

mod edit;
mod entries;
pub(crate) mod format;
mod sources;

use std::path::{Path, PathBuf};

use dabble_core::files::read_exact_text;
use dabble_core::knowledge::Line;
use dabble_core::text::{bytes, nearest};
use dabble_core::{At, Error, ErrorKind, Result, check_name};
use dabble_sources::{Connections, ProjectFolder, Source};
pub use entries::Key;
use format::{Format, Text, in_order};
use toml::Spanned;

use crate::lines::Lines;

pub const FILE_NAME: &str = "dabble.toml";
const VERSION: i64 = 1;
const MAX_BYTES: u64 = 16 << 20;
const KEYS_HINT: &str = "docs/projects.md lists the keys.";
/// The keys of `config.toml`, which are the user's alone to set.
const USERS_KEYS: [&str; 4] = ["llm", "model", "connections", "limits"];

#[derive(Debug)]
pub struct Project {
    pub(crate) folder: ProjectFolder,
    text: String,
    lines: Lines,
    pub(crate) format: Format,
}

impl Project {
    /// The folder of the project that `path` is, or whose file it is.
    pub fn folder_at(path: &Path) -> Option<PathBuf> {
        let file = if path.ends_with(FILE_NAME) {
            path.to_owned()
        } else {
            path.join(FILE_NAME)
        };
        let file = std::path::absolute(file)
            .ok()
            .filter(|file| file.is_file())?;
        file.parent()?.canonicalize().ok()
    }

    /// `folder` is as [`Self::folder_at`] gives it.
    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(FILE_NAME);
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut folder = ProjectFolder::new(folder, &name);
        folder.check_inside(&file)?;
        if file.metadata().reading(&file)?.len() > MAX_BYTES {
            let message = format!("it is larger than the limit of {}", bytes(MAX_BYTES));
            return Err(Error::of(ErrorKind::Limit, message)
                .hint("move long text into documents, and long results out of `expect`.")
                .reading(&file));
        }
        let text = read_exact_text(&file).reading(&file)?;
        let format = parse(&text).reading(&file)?;
        if let Some(name) = &format.name {
            folder.name.clone_from(name.get_ref());
        }
        let project = Self {
            folder,
            lines: Lines::of(&file, &text),
            text,
            format,
        };
        if let Some(name) = &project.format.name {
            project.at(name, check_name(name.get_ref(), "a project"))?;
        }
        Ok(project)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path.join(FILE_NAME)
    }

    /// Its files, without hidden ones and those that are links to elsewhere.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = self.folder.files();
        files.retain(|file| self.folder.check_inside(file).is_ok());
        files
    }

    /// With no `[sources]`, the folder itself is the data.
    pub fn sources(&self, connections: &Connections) -> Result<Vec<Source>> {
        if self.format.sources.is_empty() {
            return Ok(vec![self.folder.source("_", ".", connections)?]);
        }
        let entries = in_order(&self.format.sources).into_iter();
        let source = |(alias, data): (&Text, &Text)| {
            let source = self
                .folder
                .source(alias.get_ref(), data.get_ref(), connections);
            let is_misplaced = alias.get_ref().starts_with("fiscal_year_");
            self.at(
                data,
                source.map_err(|error| {
                    if is_misplaced {
                        error.hint("put this key above the first [heading].")
                    } else {
                        error
                    }
                }),
            )
        };
        entries.map(source).collect()
    }

    pub(crate) fn line_of<T>(&self, item: &Spanned<T>) -> Line {
        self.lines.at(item.span().start)
    }

    /// Gives a failure the line of the item that caused it. A mistake in the file is no misuse of the command.
    pub(crate) fn at<T, U>(&self, item: &Spanned<T>, result: Result<U>) -> Result<U> {
        result.map_err(|error| {
            self.line_of(item)
                .blame(error.recast(ErrorKind::Usage, ErrorKind::Failed))
        })
    }
}

fn parse(text: &str) -> Result<Format> {
    let mistake = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.map_or(0, |text| text.matches('\n').count()) + 1;
        explain(error.message()).at(format_args!("line {line}"))
    };
    match text.parse::<toml::Table>().map_err(mistake)?.get("version") {
        None => Err(Error::new("it has no version").hint("put `version = 1` on its first line.")),
        Some(version)
            if version
                .as_integer()
                .is_some_and(|version| version > VERSION) =>
        {
            Err(Error::of(ErrorKind::Newer, "it is for a newer dabble").hint("upgrade dabble."))
        }
        Some(_) => toml::from_str(text).map_err(mistake),
    }
}

/// Serde's message about a key, with the nearest of those that it expected.
fn explain(message: &str) -> Error {
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(key) = names
        .next()
        .filter(|_| message.starts_with("unknown field"))
    else {
        // A value is left out, since it may hold a password.
        let cause = match message
            .split_once("string \"")
            .zip(message.rsplit_once("\", expected"))
        {
            Some(((before, _), (_, expected))) => format!("{before}text, expected{expected}"),
            None => message.replace("missing field", "missing key"),
        };
        return Error::new(cause).hint(KEYS_HINT);
    };
    let known: Vec<_> = names.collect();
    let hint = match nearest(key, known.iter().copied(), 1).first() {
        _ if USERS_KEYS.contains(&key) => {
            "a project cannot choose the model, a connection or a limit; those belong in your own config.toml.".to_owned()
        }
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the keys there are {}. A key belongs to the last [heading] above it.", known.join(", ")),
    };
    Error::new(format!("there is no key `{key}`")).hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_has_its_line_and_the_way_out() {
        for (text, cause, hint) in [
            (
                "[metrics.a]\ntable = 't'\nwehre = 'x'",
                "line 4: there is no key `wehre`",
                "`where`",
            ),
            (
                "[metric.a]",
                "line 2: there is no key `metric`",
                "`metrics`",
            ),
            (
                "llm = 'openai:x'",
                "line 2: there is no key `llm`",
                "cannot choose the model",
            ),
            (
                "\n[[questions]]\nask = 'a'",
                "line 3: missing key `sql`",
                "keys",
            ),
            (
                "docs = 'postgres://a:hunter2@b'",
                "line 2: invalid type: text, expected a sequence",
                "keys",
            ),
            ("docs = [\n'a'\n'b']", "line 4", "keys"),
        ] {
            let error = parse(&format!("version = 1\n{text}")).unwrap_err();
            assert!(error.message.starts_with(cause), "{error}");
            assert!(error.hint.unwrap().contains(hint), "{text}");
        }
        assert_eq!(
            parse("version = 2\nnew = 1").unwrap_err().kind,
            ErrorKind::Newer
        );
        assert_eq!(parse("").unwrap_err().message, "it has no version");
    }
}
