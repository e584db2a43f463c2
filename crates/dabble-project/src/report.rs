//! A report file: Markdown with queries, charts and `{{ NAME.column }}` values. This reads it, and runs nothing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use dabble_core::files::read_exact_text;
use dabble_core::knowledge::Line;
use dabble_core::text::{bytes, shorten};
use dabble_core::{At, Error, ErrorKind, Result, sql};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use serde::Deserialize;
use serde_json::Value;

use crate::lines::Lines;

/// Near the start of every rendered report, so that none is taken for a document.
pub const MARK: &str = "Made by dabble report";
/// Near the start of every exported run, and before any text of a user's.
pub const EXPORT_MARK: &str = "Exported by dabble runs";
pub const MARKDOWN: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);
/// The tools that a block can call.
pub const ANALYSES: [&str; 4] = ["stat_test", "forecast", "explain_change", "match_rows"];
const MAX_BYTES: u64 = 8 << 20;

#[derive(Debug)]
pub struct Template {
    pub text: String,
    /// The defaults of its parameters. `None` is NULL.
    pub params: BTreeMap<String, Option<String>>,
    /// In the order of the text.
    pub parts: Vec<Part>,
}

/// A stretch of the text that something else takes the place of.
#[derive(Debug)]
pub struct Part {
    pub span: Range<usize>,
    pub line: Line,
    pub kind: PartKind,
}

#[derive(Debug, PartialEq)]
pub enum PartKind {
    /// The front matter, or a comment.
    Hidden,
    Query {
        name: String,
        sql: String,
        is_hidden: bool,
    },
    /// A call to one of the [`ANALYSES`], whose table is then read as a query's is.
    Analysis {
        tool: String,
        name: String,
        arguments: Value,
        is_hidden: bool,
    },
    /// The arguments of `plot`.
    Chart(Value),
    Cell {
        query: String,
        column: String,
    },
    Param(String),
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    #[serde(default)]
    params: BTreeMap<String, Option<String>>,
}

/// Whether some text is a report: one to be run, or one that dabble wrote.
pub fn is_report(text: &str) -> bool {
    let opens_block = |line: &str| {
        let info = line
            .trim_start()
            .strip_prefix("```")
            .map(|rest| rest.trim_start_matches('`'));
        matches!(
            Vec::from_iter(info.unwrap_or_default().split_whitespace())[..],
            ["sql", _, ..] | ["chart"]
        ) || info
            .and_then(|info| info.split_once(' '))
            .is_some_and(|(tool, _)| ANALYSES.contains(&tool))
    };
    text.contains(MARK)
        || text.contains(&format!("<!-- {EXPORT_MARK}"))
        || text.lines().any(opens_block)
}

impl Template {
    pub fn read(path: &Path) -> Result<Self> {
        if path.metadata().reading(path)?.len() > MAX_BYTES {
            let message = format!("it is larger than the limit of {}", bytes(MAX_BYTES));
            return Err(Error::of(ErrorKind::Limit, message)
                .hint("a report is Markdown; data is named with -d.")
                .reading(path));
        }
        Self::parse(&read_exact_text(path).reading(path)?, path)
    }

    /// Those with a default, and each other `$name` that its parts seem to use.
    pub fn all_params(&self) -> BTreeMap<String, Option<String>> {
        let parts = self
            .parts
            .iter()
            .filter(|part| part.kind != PartKind::Hidden);
        // Every second stretch between quotes is a string, as '$.key' is.
        let code = parts.flat_map(|part| self.text[part.span.clone()].split('\'').step_by(2));
        let after_signs = code.flat_map(|code| code.split('$').skip(1));
        let names = after_signs.filter_map(|rest| {
            rest.split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
        });
        let mut params = self.params.clone();
        for name in names.filter(|name| name.starts_with(char::is_alphabetic)) {
            if params.keys().all(|known| !known.eq_ignore_ascii_case(name)) {
                params.insert(name.to_owned(), None);
            }
        }
        params
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines = Lines::of(path, &text);
        let (start, params) = front_matter(&text).map_err(|error| lines.at(0).blame(error))?;
        let mut parts = Vec::from_iter((start > 0).then(|| Part {
            span: 0..start,
            line: lines.at(0),
            kind: PartKind::Hidden,
        }));
        // Code and comments hold no values.
        let mut verbatim = Vec::from_iter(parts.iter().map(|part| part.span.clone()));
        let mut events = Parser::new_ext(&text[start..], MARKDOWN).into_offset_iter();
        while let Some((event, span)) = events.next() {
            let mut span = start + span.start..start + span.end;
            let line = lines.at(span.start);
            let kind = match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    let inside = events.by_ref().map_while(|(event, _)| match event {
                        Event::Text(text) => Some(text.into_string()),
                        _ => None,
                    });
                    block(&info, &inside.collect::<String>()).map_err(|error| line.blame(error))?
                }
                Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => None,
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)
                    if text[span.clone()].trim_start().starts_with("<!--") =>
                {
                    let end = text[span.clone()].find("-->");
                    let end = end.ok_or_else(|| {
                        line.blame(
                            Error::new("the comment is never closed").hint("end it with -->."),
                        )
                    })?;
                    span.end = span.start + end + "-->".len();
                    Some(PartKind::Hidden)
                }
                _ => continue,
            };
            verbatim.push(span.clone());
            parts.extend(kind.map(|kind| Part { span, line, kind }));
        }
        for span in placeholders(&text)
            .filter(|found| !verbatim.iter().any(|span| span.contains(&found.start)))
        {
            let line = lines.at(span.start);
            let kind = placeholder(&text[span.clone()]).map_err(|error| line.blame(error))?;
            parts.push(Part { span, line, kind });
        }
        parts.sort_by_key(|part| part.span.start);
        check_names(&parts)?;
        Ok(Self {
            text,
            params,
            parts,
        })
    }
}

impl PartKind {
    /// The name that later parts read its rows by.
    pub fn table(&self) -> Option<&str> {
        match self {
            Self::Query { name, .. } | Self::Analysis { name, .. } => Some(name),
            _ => None,
        }
    }
}

/// Its length, and its parameters. Further down, a line of dashes is only a rule.
fn front_matter(text: &str) -> Result<(usize, BTreeMap<String, Option<String>>)> {
    let Some((yaml, rest)) = text
        .split_once('\n')
        .filter(|(first, _)| first.trim_end() == "---")
        .and_then(|(_, rest)| rest.split_once("\n---"))
    else {
        return Ok((0, BTreeMap::new()));
    };
    let read = serde_norway::from_str::<Option<FrontMatter>>(yaml).map_err(|error| {
        Error::new(format!("the front matter cannot be read: {error}"))
            .hint("under `params:`, write a line such as `  month: 2025-01` for each default. A parameter is one value.")
    })?;
    Ok((text.len() - rest.len(), read.unwrap_or_default().params))
}

/// `None` for a block that is only code to show.
fn block(info: &str, content: &str) -> Result<Option<PartKind>> {
    let info = info.to_lowercase();
    let words = Vec::from_iter(info.split_whitespace());
    let is_known = |kind: &str| kind == "sql" || ANALYSES.contains(&kind);
    let is_hidden = words.len() == 3;
    match words[..] {
        ["chart"] => {
            let example =
                r#"write it as {"sql": "FROM NAME", "kind": "bar", "x": "COLUMN", "y": "COLUMN"}."#;
            Ok(Some(PartKind::Chart(
                arguments("chart", content).map_err(|error| error.hint(example))?,
            )))
        }
        [kind, name] | [kind, name, "hide"]
            if is_known(kind) && sql::is_identifier(name) && name != "hide" =>
        {
            let name = name.to_owned();
            Ok(Some(if kind == "sql" {
                PartKind::Query {
                    name,
                    sql: content.trim().to_owned(),
                    is_hidden,
                }
            } else {
                PartKind::Analysis {
                    tool: kind.to_owned(),
                    name,
                    arguments: arguments(kind, content)?,
                    is_hidden,
                }
            }))
        }
        [kind, _, ..] if is_known(kind) || kind == "chart" => {
            let hint = "write `sql NAME`, `forecast NAME` or the like, perhaps with `hide`, or \
                `chart`, with only letters, digits and `_` in the name.";
            Err(Error::new(format!(
                "a block cannot start with `{}`",
                shorten(&info, 100)
            ))
            .hint(hint))
        }
        _ => Ok(None),
    }
}

fn arguments(kind: &str, content: &str) -> Result<Value> {
    match serde_json::from_str::<Value>(content) {
        Ok(arguments) if arguments.is_object() => Ok(arguments),
        other => {
            let cause = other
                .err()
                .map_or("it is no object".to_owned(), |error| error.to_string());
            Err(Error::new(format!("the {kind} is not valid JSON: {cause}"))
                .hint("write the tool's arguments as one object."))
        }
    }
}

/// Each `{{ ... }}`, to the end of its line if it is never closed. A backslash before it makes it text.
pub fn placeholders(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    text.match_indices("{{").filter_map(move |(start, _)| {
        if start < from || text[..start].ends_with('\\') {
            return None;
        }
        let line = text[start..].lines().next().unwrap_or_default();
        from = start + line.find("}}").map_or(line.len(), |end| end + 2);
        Some(start..from)
    })
}

pub fn placeholder(written: &str) -> Result<PartKind> {
    let inner = written[2..].strip_suffix("}}").unwrap_or_default().trim();
    match (inner.strip_prefix('$'), inner.split_once('.')) {
        (Some(name), _) => Ok(PartKind::Param(name.to_owned())),
        (_, Some((query, column))) => Ok(PartKind::Cell { query: query.to_lowercase(), column: column.trim_matches('"').to_owned() }),
        _ => Err(Error::new(format!("{} names no value", shorten(written, 100)))
            .hint("write {{ NAME.column }} or {{ $param }}, or put a backslash before the braces to show them.")),
    }
}

fn check_names(parts: &[Part]) -> Result<()> {
    let mut lines = BTreeMap::new();
    for part in parts {
        if let Some(name) = part.kind.table()
            && let Some(other) = lines.insert(name, part.line.number)
        {
            let error = Error::new(format!("the query at line {other} is called {name} too"))
                .hint("give each query a name of its own.");
            return Err(part.line.blame(error));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Template> {
        Template::parse(text, Path::new("r.md"))
    }

    #[test]
    fn values_are_found_in_prose_but_not_in_code_or_comments() {
        let text = "---  \r\nparams:\r\n  zip: 01234\r\n  month:\r\n---\r\n# {{ $zip }} `{{ a.b }}` \\{{ c }}\r\n\r\n<!-- {{ d }} -->\r\n\r\n\
            ```SQL Top hide\r\nSELECT '{{ e }}'\r\n```\r\n```sql\r\nSELECT 2\r\n```\r\n*{{top.\"Net total\"}}*";
        let template = parse(text).unwrap();
        assert_eq!(
            Vec::from_iter(template.params),
            [("month".into(), None), ("zip".into(), Some("01234".into()))]
        );
        let query = PartKind::Query {
            name: "top".into(),
            sql: "SELECT '{{ e }}'".into(),
            is_hidden: true,
        };
        let cell = PartKind::Cell {
            query: "top".into(),
            column: "Net total".into(),
        };
        assert_eq!(
            Vec::from_iter(
                template
                    .parts
                    .into_iter()
                    .map(|part| (part.line.number, part.kind))
            ),
            [
                (1, PartKind::Hidden),
                (6, PartKind::Param("zip".into())),
                (8, PartKind::Hidden),
                (10, query),
                (16, cell)
            ]
        );
    }

    #[test]
    fn a_mistake_names_its_line() {
        for (text, said) in [
            ("\n{{ total }}", "r.md, line 2: {{ total }} names no value"),
            ("{{ a.b", "r.md, line 1: {{ a.b names no value"),
            ("```sql a-b\n```", "r.md, line 1: a block cannot start"),
            ("```sql hide\n```", "r.md, line 1: a block cannot start"),
            (
                "\n\n```chart\n{x}\n```",
                "r.md, line 3: the chart is not valid JSON",
            ),
            (
                "```sql a\n```\n```sql A\n```",
                "r.md, line 3: the query at line 1",
            ),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.message.starts_with(said), "{error}");
        }
    }
}
