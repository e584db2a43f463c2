//! Errors, notes and warnings for someone who has only the page: controls take the place of options and commands.

use std::path::Path;

use dabble_core::{Error, ErrorKind, Note};
use dabble_project::FILE_NAME;
use dabble_sources::{FileOption, Source, offers_in};
use dabble_store::DatasetHandle;
use serde::Serialize;

use super::visitor::Visitor;

/// What parts one piece of advice from the next.
const CLAUSE_ENDS: [&str; 3] = [". ", "; ", ", or "];
/// Advice with one of these is for the terminal, or for the server's own settings.
const ELSEWHERE: [&str; 6] = [
    "`dabble ",
    "config.toml",
    "under [",
    "DABBLE_",
    "docs/",
    "by hand",
];
/// Comes before the advice in a warning of the load.
const HINT: &str = " Hint: ";

#[derive(Debug, Serialize)]
pub struct Problem {
    kind: ErrorKind,
    pub message: String,
    pub hint: Option<String>,
    fix: Option<Box<Fix>>,
}

/// The options that would mend it.
#[derive(Debug, Serialize)]
struct Fix {
    /// The handle of the file or the folder that they are for.
    file: String,
    options: Vec<&'static str>,
}

impl<E: Into<Error>> From<E> for Problem {
    fn from(error: E) -> Self {
        let Error {
            kind,
            mut message,
            mut hint,
            ..
        } = error.into();
        if kind != ErrorKind::Sql {
            message = without_variables(&message);
            hint = hint.as_deref().map(without_variables);
        }
        let hint = hint
            .map(|hint| usable_clauses(&hint, 0))
            .filter(|hint| !hint.is_empty());
        Self {
            kind,
            message: without_asides(&message),
            hint,
            fix: None,
        }
    }
}

impl Problem {
    /// `sources` are those that were being read, with each project's own in its place.
    pub fn of_load(error: Error, sources: &[Source], visitor: &Visitor) -> Self {
        let said = format!(
            "{} {}",
            error.message,
            error.hint.as_deref().unwrap_or_default()
        );
        Self {
            fix: Fix::of(&said, "", sources, visitor),
            ..error.into()
        }
    }

    /// Its message leaves out what the note is about.
    pub fn of_note(note: &Note, dataset: &DatasetHandle, visitor: &Visitor) -> Self {
        let sources = Vec::from_iter(dataset.sources().iter().flat_map(|source| source.parse()));
        let alias = dataset
            .table(&note.about)
            .map_or(&note.about, |table| &table.source);
        Self {
            fix: Fix::of(&note.text, alias, &sources, visitor),
            ..Self::of_text(&note.text)
        }
        .for_visitor(visitor)
    }

    /// On an answer or a query. One that repeats a note of the load has its fix.
    pub fn of_warning(warning: &str, dataset: &DatasetHandle, visitor: &Visitor) -> Self {
        let note = dataset
            .notes()
            .iter()
            .find(|note| note.to_string() == warning);
        let fix = note.and_then(|note| Self::of_note(note, dataset, visitor).fix);
        Self {
            fix,
            ..Self::of_text(warning)
        }
        .for_visitor(visitor)
    }

    /// With no advice, for a reader who cannot act on it.
    pub fn warning_alone(warning: &str, visitor: &Visitor) -> String {
        Self::of_text(warning).for_visitor(visitor).message
    }

    pub fn for_visitor(mut self, visitor: &Visitor) -> Self {
        self.message = visitor.without_paths(&self.message);
        self.hint = self.hint.map(|hint| visitor.without_paths(&hint));
        self
    }

    fn of_text(text: &str) -> Self {
        let (message, hint) = text.split_once(HINT).unwrap_or((text, ""));
        Error::new(usable_clauses(&without_line(&without_asides(message)), 1))
            .hint(hint)
            .into()
    }
}

impl Fix {
    /// `alias` is that of the source which the text is about, if that is known.
    fn of(text: &str, alias: &str, sources: &[Source], visitor: &Visitor) -> Option<Box<Self>> {
        let offers = offers_in(text);
        let member = &offers.first()?.member;
        let signs = |source: &Source| {
            let path = source.path_of_member(member)?;
            let quoted = if text.contains(source.location()) {
                source.location().len()
            } else {
                0
            };
            let has_member = member != Path::new("") && path.exists();
            let signs = (has_member, quoted, source.name() == alias);
            (signs != Default::default() || sources.len() == 1).then_some((signs, path))
        };
        let (_, path) = sources.iter().filter_map(signs).max()?;
        let options = offers
            .iter()
            .filter(|offer| offer.member == *member)
            .map(|offer| offer.name)
            .collect();
        Some(Box::new(Self {
            file: visitor.handle_of(&path)?,
            options,
        }))
    }
}

/// Without remarks in brackets such as "(`?skip=N` overrules)".
fn without_asides(text: &str) -> String {
    let mut plain = text.to_owned();
    while let Some(start) = plain.find(" (`?") {
        let mut is_code = false;
        let closes = |c: char| {
            is_code ^= c == '`';
            c == ')' && !is_code
        };
        let Some(length) = plain[start..].find(closes) else {
            break;
        };
        plain.replace_range(start..=start + length, "");
    }
    plain
}

/// Without a remark such as "(dabble.toml, line 8)", since the page shows no such file.
fn without_line(text: &str) -> String {
    let around = text
        .split_once(&format!("{FILE_NAME}, line "))
        .and_then(|(before, after)| before.rsplit_once(" (").zip(after.split_once(')')));
    around.map_or_else(
        || text.to_owned(),
        |((before, _), (_, after))| format!("{before}{after}"),
    )
}

/// Without the clauses that the page cannot follow. The first `certain` stay, whatever they say.
fn usable_clauses(text: &str, certain: usize) -> String {
    let mut kept = String::new();
    let mut rest = text;
    let mut joint = "";
    for at in 0.. {
        let next = CLAUSE_ENDS
            .iter()
            .filter_map(|end| Some((rest.find(end)?, *end)))
            .min();
        let (length, end) = next.unwrap_or((rest.len(), ""));
        let clause = &rest[..length];
        if at < certain || !is_for_elsewhere(clause) {
            kept += if kept.is_empty() { "" } else { joint };
            kept += clause;
            joint = end;
        } else if end == ". " {
            joint = end;
        }
        if next.is_none() {
            break;
        }
        rest = &rest[length + end.len()..];
    }
    if text.ends_with('.') && !kept.is_empty() && !kept.ends_with('.') {
        kept.push('.');
    }
    kept
}

fn is_for_elsewhere(clause: &str) -> bool {
    let prose = || clause.split('`').step_by(2).flat_map(str::split_whitespace);
    let is_flag = |word: &str| {
        word.trim_start_matches('(')
            .strip_prefix("--")
            .is_some_and(|name| name.starts_with(char::is_alphabetic))
    };
    let sets_variable = clause.split("set ").skip(1).any(|rest| {
        rest.split_once('_')
            .is_some_and(|(start, _)| start.bytes().all(|byte| byte.is_ascii_uppercase()))
    });
    let sets_option = clause
        .split("set `")
        .skip(1)
        .any(|rest| rest.split('`').next().and_then(FileOption::named).is_some());
    ELSEWHERE.iter().any(|sign| clause.contains(sign))
        || prose().any(is_flag)
        || sets_variable
        || sets_option
        || !offers_in(clause).is_empty()
}

/// On the page, a provider's key and address are fields.
fn without_variables(text: &str) -> String {
    dabble_llm::offers()
        .iter()
        .fold(text.to_owned(), |text, offer| {
            text.replace(&format!(", and {} is not set", offer.key_variable), "")
                .replace(offer.key_variable, "the key")
                .replace(offer.url_variable, "the address")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_for_the_terminal_goes_and_the_rest_stays() {
        for (hint, left) in [
            (
                "add `?dates=dmy` or `?dates=mdy` to the path, or `?dates=text` to keep dates as written.",
                "",
            ),
            (
                "mend that line, or add `?a.csv:bad_rows=aside` to the path. If it is misread, set `sep` or `skip`.",
                "mend that line.",
            ),
            (
                "ask something narrower, or raise `steps` under [limits] in config.toml, or --max-steps of it.",
                "ask something narrower.",
            ),
            (
                "filter sooner; see `dabble doctor`. Then ask again.",
                "filter sooner. Then ask again.",
            ),
            (
                "add `?region=eu-west-1`, or set AWS_REGION.",
                "add `?region=eu-west-1`.",
            ),
            (
                "dump it again with `pg_dump --encoding=UTF8`.",
                "dump it again with `pg_dump --encoding=UTF8`.",
            ),
        ] {
            assert_eq!(
                Problem::from(Error::new("it failed").hint(hint))
                    .hint
                    .unwrap_or_default(),
                left
            );
        }
    }

    #[test]
    fn a_note_loses_its_options_and_never_its_point() {
        let plain = |text| Problem::of_text(text).message;
        assert_eq!(
            plain("skipped 2 lines (`?a (1).csv:skip=N` overrules), from \"A (b)\""),
            "skipped 2 lines, from \"A (b)\""
        );
        assert_eq!(
            plain("used a sample; the limit is `training_rows` in config.toml"),
            "used a sample"
        );
        assert_eq!(
            plain("they have changed (shop/dabble.toml, line 8): expected [1]"),
            "they have changed: expected [1]"
        );
        assert_eq!(
            plain("no row has the flag --force"),
            "no row has the flag --force"
        );
    }
}
