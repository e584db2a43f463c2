//! The options of a file as a form asks for them, and those that a note or a hint offers.

use std::path::PathBuf;

use dabble_core::text::percent_decoded;
use serde::Serialize;

/// `docs/files.md` describes each one.
#[derive(Serialize)]
pub struct FileOption {
    pub name: &'static str,
    label: &'static str,
    input: Input,
    /// Whether it suits so few files that a form shows it only where it is offered.
    is_rare: bool,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "values", rename_all = "snake_case")]
enum Input {
    /// Each value with its label.
    OneOf(&'static [(&'static str, &'static str)]),
    Number,
    Text,
    Columns,
}

/// An option that a note or a hint names as the way to overrule it.
#[derive(Debug, PartialEq)]
pub struct Offer {
    /// The file or subfolder that it is for. Empty for the whole source.
    pub member: PathBuf,
    pub name: &'static str,
}

#[rustfmt::skip]
pub const FILE_OPTIONS: &[FileOption] = &[
    usual("dates", "Dates such as 01/02/2024", Input::OneOf(&[
        ("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first"), ("text", "Keep as text"),
    ])),
    usual("decimal", "Decimal mark", Input::OneOf(&[("point", "Point: 1,234.5"), ("comma", "Comma: 1.234,5")])),
    usual("text", "Columns to keep as written", Input::Columns),
    usual("skip", "Lines above the header", Input::Number),
    usual("header", "Rows of the header", Input::Number),
    usual("footer", "Last rows to leave out (0 keeps totals as data)", Input::Number),
    usual("null", "Words that mean no value, with commas between", Input::Text),
    usual("sep", "Separator", Input::OneOf(&[
        ("comma", "Comma"), ("semicolon", "Semicolon"), ("tab", "Tab"), ("pipe", "Bar"), ("space", "Spaces"),
    ])),
    usual("encoding", "Encoding", Input::OneOf(&[
        ("utf-8", "UTF-8"), ("windows-1252", "Western European"), ("windows-1250", "Central European"),
        ("windows-1251", "Cyrillic"), ("windows-1253", "Greek"), ("windows-1254", "Turkish"),
        ("windows-1255", "Hebrew"), ("windows-1256", "Arabic"), ("windows-1257", "Baltic"), ("macintosh", "Mac Roman"),
        ("shift_jis", "Japanese"), ("euc-kr", "Korean"), ("gb18030", "Simplified Chinese"),
        ("big5", "Traditional Chinese"), ("utf-16le", "UTF-16"),
    ])),
    usual("quote", "Quotes around values", Input::OneOf(&[("double", "Double"), ("single", "Single"), ("none", "None")])),
    usual("bad_rows", "Rows with too many fields", Input::OneOf(&[
        ("aside", "Put them in a table of their own"), ("error", "Refuse the file"),
    ])),
    usual("split", "Several tables in one file or sheet", Input::OneOf(&[("true", "Split them"), ("false", "Read as one")])),
    usual("sheet", "The one sheet to load", Input::Text),
    rare("escape", "A backslash", Input::OneOf(&[("backslash", "Escapes what follows"), ("none", "Is kept")])),
    rare("comment", "Character that starts a comment, or none", Input::Text),
    rare("trim", "Spaces around values", Input::OneOf(&[("true", "Remove"), ("false", "Keep")])),
    rare("records", "JSON key of the rows (a dot keeps each value whole)", Input::Text),
    rare("version", "Version of the Delta table", Input::Number),
    rare("combine", "The folder's files", Input::OneOf(&[("true", "Join into one table"), ("false", "Keep apart")])),
    rare("ignore", "This file", Input::OneOf(&[("true", "Leave it out"), ("false", "Load it")])),
    rare("dialect", "The script is for", Input::OneOf(&[("postgres", "Postgres"), ("mysql", "MySQL")])),
];

const fn usual(name: &'static str, label: &'static str, input: Input) -> FileOption {
    FileOption {
        name,
        label,
        input,
        is_rare: false,
    }
}

const fn rare(name: &'static str, label: &'static str, input: Input) -> FileOption {
    FileOption {
        name,
        label,
        input,
        is_rare: true,
    }
}

impl FileOption {
    pub fn named(name: &str) -> Option<&'static Self> {
        FILE_OPTIONS.iter().find(|option| option.name == name)
    }
}

/// Notes and hints write an option in backticks, as it would follow the path: `?visits.csv:dates=dmy`.
pub fn offers_in(text: &str) -> Vec<Offer> {
    let written = text
        .split("`?")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('`')?.0));
    let mut offers = Vec::new();
    for (key, _) in written
        .flat_map(|options| options.split('&'))
        .filter_map(|option| option.split_once('='))
    {
        let (member, name) = key.rsplit_once(':').unwrap_or(("", key));
        let offer = FileOption::named(name).map(|option| Offer {
            member: percent_decoded(member).into(),
            name: option.name,
        });
        offers.extend(offer.filter(|offer| !offers.contains(offer)));
    }
    offers
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::files::Settings;
    use crate::options::advice_for;

    #[test]
    fn offers_are_read_back_with_their_member() {
        let member = "k=1/P&L: 100%.csv";
        let text = advice_for(
            Path::new(member),
            "joined (`?skip=N&header=N` overrules); `?skip=0`, `?region=x`",
        );
        assert_eq!(
            offers_in(&text),
            ["skip", "header"].map(|name| Offer {
                member: member.into(),
                name
            })
        );
    }

    #[test]
    fn every_value_in_a_form_is_one_that_a_file_takes() {
        for option in FILE_OPTIONS
            .iter()
            .filter(|option| option.name != "dialect")
        {
            let values = match option.input {
                Input::OneOf(values) => values.iter().map(|(value, _)| *value).collect(),
                _ => vec!["1"],
            };
            for value in values {
                Settings::new(
                    &[(option.name.to_owned(), value.to_owned())]
                        .into_iter()
                        .collect(),
                )
                .unwrap();
            }
        }
    }
}
