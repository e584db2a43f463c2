//! The options that overrule what is guessed about a file.

use dabble_core::written::{Mark, Order};
use dabble_core::{Error, ErrorKind, Result};
use encoding_rs::Encoding;

use crate::Options;

const NAMES: &str = "bad_rows combine comment dates decimal encoding escape filename footer header ignore null \
                     quote records sep sheet skip split text trim version";

pub(crate) fn is_option(name: &str) -> bool {
    NAMES.split_whitespace().any(|known| known == name)
}

/// `None` leaves the choice to the file's content. `docs/files.md` describes each option.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    pub encoding: Option<&'static Encoding>,
    pub separator: Option<u8>,
    pub quote: Option<Option<u8>>,
    pub backslash: Option<bool>,
    pub comment: Option<Option<u8>>,
    pub skip: Option<u64>,
    pub header: Option<usize>,
    pub footer: Option<usize>,
    pub decimal: Option<Mark>,
    pub dates: Option<Order>,
    pub dates_as_text: bool,
    pub nulls: Option<Vec<String>>,
    pub text: Vec<String>,
    pub keep_spaces: bool,
    pub set_aside: bool,
    /// Whether a file or a sheet may hold several tables.
    pub split: Option<bool>,
    pub sheet: Option<String>,
    pub records: Option<String>,
    /// Of a Delta table.
    pub version: Option<u64>,
    pub combine: Option<bool>,
    pub filename: bool,
    /// The workbook says where the table ends, so no row is a remark.
    pub is_all_data: bool,
    /// An ambiguous column stays text, with a warning.
    pub lenient: bool,
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self> {
        options.accept_only(&NAMES.split_whitespace().collect::<Vec<_>>(), "a file")?;
        let switch = |name| switch(options, name);
        let list = |name| {
            options
                .get(name)
                .map(|list| list.split(',').map(str::to_owned).collect::<Vec<_>>())
        };
        let orders = [
            ("dmy", Some(Order::Dmy)),
            ("mdy", Some(Order::Mdy)),
            ("ymd", Some(Order::Ymd)),
            ("text", None),
        ];
        let dates = choice(options, "dates", &orders)?;
        let marks = [
            ("point", Mark::Point),
            ("comma", Mark::Comma),
            (".", Mark::Point),
            (",", Mark::Comma),
        ];
        let quotes = [
            ("double", Some(b'"')),
            ("single", Some(b'\'')),
            ("none", None),
        ];
        Ok(Self {
            encoding: options.encoding()?,
            separator: read(
                options,
                "sep",
                "one character, or tab, comma, semicolon, pipe or space",
                separator,
            )?,
            quote: choice(options, "quote", &quotes)?,
            backslash: choice(options, "escape", &[("backslash", true), ("none", false)])?,
            comment: read(
                options,
                "comment",
                "one character, or none",
                |text| match text.as_bytes() {
                    b"none" => Some(None),
                    &[byte] => Some(Some(byte)),
                    _ => None,
                },
            )?,
            skip: read(options, "skip", "a number of lines", |text| {
                text.parse().ok()
            })?,
            header: read(
                options,
                "header",
                "a number of rows, 0 for none",
                |text| match text {
                    "true" => Some(1),
                    "false" => Some(0),
                    _ => text.parse().ok().filter(|rows| *rows <= 100),
                },
            )?,
            footer: read(options, "footer", "a number of rows", |text| {
                text.parse::<u16>().ok().map(usize::from)
            })?,
            decimal: choice(options, "decimal", &marks)?,
            dates: dates.flatten(),
            dates_as_text: dates == Some(None),
            nulls: list("null"),
            text: list("text").unwrap_or_default(),
            keep_spaces: switch("trim")? == Some(false),
            set_aside: choice(options, "bad_rows", &[("aside", true), ("error", false)])?
                .unwrap_or(false),
            split: switch("split")?,
            sheet: options.get("sheet").map(str::to_owned),
            records: options.get("records").map(str::to_owned),
            version: read(options, "version", "the number of a version", |text| {
                text.parse().ok()
            })?,
            combine: switch("combine")?,
            filename: switch("filename")?.unwrap_or(false),
            is_all_data: false,
            lenient: false,
        })
    }

    /// What holds for a table whose files may each have options of their own.
    pub fn of_table<'a>(mut files: impl Iterator<Item = &'a Self>) -> Self {
        let mut table = files.next().cloned().unwrap_or_default();
        for file in files {
            table.decimal = table.decimal.filter(|_| table.decimal == file.decimal);
            table.dates = table.dates.filter(|_| table.dates == file.dates);
            if table.text != file.text {
                table.text.extend_from_slice(&file.text);
            }
        }
        table
    }

    pub fn keeps_as_text(&self, column: &str) -> bool {
        self.text
            .iter()
            .any(|name| name == "*" || name.eq_ignore_ascii_case(column))
    }
}

/// Whether a member's own options leave it out.
pub(crate) fn is_ignored(options: &Options) -> Result<bool> {
    Ok(switch(options, "ignore")? == Some(true))
}

fn switch(options: &Options, name: &str) -> Result<Option<bool>> {
    choice(options, name, &[("true", true), ("false", false)])
}

fn separator(text: &str) -> Option<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Some(b'\t'),
        b"comma" => Some(b','),
        b"semicolon" => Some(b';'),
        b"pipe" => Some(b'|'),
        b"space" => Some(b' '),
        &[byte] if !b"\"\r\n\0".contains(&byte) => Some(byte),
        _ => None,
    }
}

fn choice<T: Copy>(options: &Options, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let words: Vec<_> = choices
        .iter()
        .map(|(word, _)| format!("`{word}`"))
        .collect();
    read(options, name, &words.join(" or "), |text| {
        choices
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(text))
            .map(|(_, value)| *value)
    })
}

fn read<T>(
    options: &Options,
    name: &str,
    takes: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let refuse = |text: &str| {
        Error::of(
            ErrorKind::Usage,
            format!("the option `{name}` cannot be {text:?}"),
        )
        .hint(format!("it takes {takes}."))
    };
    options
        .get(name)
        .map(|text| parse(text).ok_or_else(|| refuse(text)))
        .transpose()
}
