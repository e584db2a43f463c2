//! Errors, notes and warnings as a caller reads them. On the page, controls take the place of options and commands.

use std::path::Path;

use dabble_core::{Error, ErrorKind, NextStep, Note};
use dabble_project::FILE_NAME;
use dabble_sources::{FileOption, Source, offers_in};
use dabble_store::DatasetHandle;
use schemars::JsonSchema;
use serde::Serialize;

use super::visitor::Visitor;
use crate::output::advice::hint_with_command;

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

/// Why a request failed.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct Problem {
    pub kind: Kind,
    /// The cause and the place.
    pub message: String,
    /// The way out.
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    fix: Option<Box<Fix>>,
    #[serde(skip)]
    next_step: Option<Box<NextStep>>,
}

/// Later releases may add kinds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ErrorKind")]
pub enum Kind {
    /// The request itself is malformed.
    Usage,
    Forbidden,
    NotFound,
    /// The request rests on something that has changed since.
    Conflict,
    Stopped,
    /// A query is wrong, or is not allowed.
    Query,
    /// A limit of time, memory, size or tokens was reached.
    Limit,
    /// A model's provider cannot be used.
    Provider,
    Failed,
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
        let error: Error = error.into();
        let kind = match error.kind {
            ErrorKind::Usage => Kind::Usage,
            ErrorKind::Forbidden => Kind::Forbidden,
            ErrorKind::NotFound => Kind::NotFound,
            ErrorKind::Conflict => Kind::Conflict,
            ErrorKind::Cancelled => Kind::Stopped,
            ErrorKind::Sql | ErrorKind::Refused => Kind::Query,
            ErrorKind::Limit | ErrorKind::Budget | ErrorKind::DiskFull => Kind::Limit,
            ErrorKind::Outage | ErrorKind::Auth | ErrorKind::Config | ErrorKind::Quota => {
                Kind::Provider
            }
            ErrorKind::Failed | ErrorKind::Newer | ErrorKind::ClosedPipe => Kind::Failed,
        };
        Self {
            kind,
            message: error.message,
            hint: error.hint,
            fix: None,
            next_step: error.next_step,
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
        .for_page(visitor)
    }

    /// On an answer or a query. One that repeats a note of the load has its fix.
    pub fn of_warning(warning: &str, dataset: Option<&DatasetHandle>, visitor: &Visitor) -> Self {
        let fix = dataset.and_then(|dataset| {
            let note = dataset
                .notes()
                .iter()
                .find(|note| note.to_string() == warning)?;
            Self::of_note(note, dataset, visitor).fix
        });
        Self {
            fix,
            ..Self::of_text(warning)
        }
        .for_page(visitor)
    }

    /// With no advice, for a reader who cannot act on it.
    pub fn warning_alone(warning: &str, visitor: &Visitor) -> String {
        Self::of_text(warning).for_page(visitor).message
    }

    pub fn for_page(self, visitor: &Visitor) -> Self {
        self.without_terminal_advice().without_paths(visitor)
    }

    /// A program's author has a terminal, and no controls.
    pub fn for_program(mut self, visitor: &Visitor) -> Self {
        self.fix = None;
        self.hint = hint_with_command(self.hint, self.next_step.as_deref());
        self.without_paths(visitor)
    }

    fn without_terminal_advice(mut self) -> Self {
        if self.kind != Kind::Query {
            self.message = without_variables(&self.message);
            self.hint = self.hint.as_deref().map(without_variables);
        }
        self.message = without_asides(&self.message);
        self.hint = self
            .hint
            .map(|hint| usable_clauses(&hint, 0))
            .filter(|hint| !hint.is_empty());
        self
    }

    fn without_paths(mut self, visitor: &Visitor) -> Self {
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
                    .without_terminal_advice()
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
