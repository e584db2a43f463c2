//! A model's Markdown as a tree of plain elements, for the page and the HTML report to build node by node.
//!
//! An element is `[tag, children...]`, and text is a string. There are no attributes, so nothing loads and nothing
//! leads anywhere: HTML stays text, and a link or an image shows its words and its address.

use dabble_agent::{Outcome, Report};
use dabble_core::text::{one_line, visible};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

/// Deeper elements give up their tags, and keep their text.
const DEEPEST: usize = 24;

struct Open {
    tag: &'static str,
    children: Vec<Value>,
    /// Text that follows the children.
    ending: Option<String>,
    /// Whether it is a list whose items show the numbers that they were written with.
    is_numbered: bool,
}

/// None unless a model wrote it.
pub fn answer(planner: &str, report: &Report) -> Option<Value> {
    is_markdown(planner, report).then(|| tree(&report.answer))
}

/// Whether a model wrote the answer. The built-in planner's answers and our own errors hold values as they are.
pub fn is_markdown(planner: &str, report: &Report) -> bool {
    let is_prose = matches!(report.outcome, Outcome::Answered | Outcome::Declined);
    is_prose && !report.checked && !["builtin", "stub"].contains(&planner)
}

/// Text that stays text wherever it is put into Markdown, on one line.
pub fn escape(text: &str) -> String {
    let text = visible(&one_line(text), &[]);
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        // These start a list or a heading, but only at the start of a line.
        let starts_block = match c {
            '-' | '+' | '=' => at == 0 && !after.starts_with(|c: char| c.is_ascii_digit()),
            '.' | ')' => {
                before.bytes().all(|byte| byte.is_ascii_digit())
                    && !after.starts_with(|c: char| c != ' ')
            }
            _ => false,
        };
        if starts_block || "\\`*_[]<>|&#~{".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The same Markdown with only the elements that the page shows, and nothing that could run on into what follows.
pub fn harmless(markdown: &str) -> String {
    written(tree(markdown).as_array().map_or(&[], Vec::as_slice))
        .trim()
        .to_owned()
}

fn written(nodes: &[Value]) -> String {
    let node = |node: &Value| match node.as_array().map(Vec::as_slice) {
        Some([Value::String(tag), children @ ..]) => element(tag, children),
        _ => {
            let text = node.as_str().unwrap_or_default();
            if text.trim().is_empty() {
                return text.replace(char::is_whitespace, " ");
            }
            let space = |is_there: bool| if is_there { " " } else { "" };
            format!(
                "{}{}{}",
                space(text.starts_with(' ')),
                escape(text),
                space(text.ends_with(' '))
            )
        }
    };
    nodes.iter().map(node).collect()
}

fn element(tag: &str, children: &[Value]) -> String {
    let inner = written(children);
    match tag {
        "strong" => format!("**{inner}**"),
        "em" => format!("*{inner}*"),
        "h4" => format!("### {inner}\n\n"),
        "p" | "div" | "blockquote" => format!("{inner}\n\n"),
        "br" => "\\\n".to_owned(),
        "pre" => {
            fenced(
                "text",
                &String::from_iter(children.iter().filter_map(Value::as_str)),
            ) + "\n\n"
        }
        "ul" | "table" => format!("\n{inner}\n"),
        "li" => format!("- {}\n", inner.trim().replace('\n', "\n  ")),
        "thead" => format!("|{inner}\n|{}\n", "---|".repeat(children.len())),
        "tr" => format!("|{inner}\n"),
        "th" | "td" => format!(" {inner} |"),
        _ => inner,
    }
}

/// A fenced block that its content cannot close.
pub fn fenced(info: &str, content: &str) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{info}\n{}\n{fence}", content.trim_end())
}

fn tree(markdown: &str) -> Value {
    let mut parents = Vec::<Open>::new();
    let mut open = Open::new("div");
    for (event, span) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            // Values such as `__init__` and `2*3*4` are no emphasis.
            Event::Start(Tag::Emphasis | Tag::Strong) if is_literal(markdown, &span) => {
                let mark = if matches!(event, Event::Start(Tag::Strong)) {
                    2
                } else {
                    1
                };
                let mark = markdown[span.start..span.start + mark].to_owned();
                let inner = Open {
                    children: vec![mark.clone().into()],
                    ending: Some(mark),
                    ..Open::new("span")
                };
                parents.push(std::mem::replace(&mut open, inner));
            }
            // The paragraphs of a loose list would part an item from its number.
            Event::Start(Tag::Paragraph)
                if open.tag == "div" && !parents.is_empty() && open.children.len() == 1 =>
            {
                parents.push(std::mem::replace(&mut open, Open::new("span")));
            }
            Event::Start(tag) => {
                let inner = open.child(tag, &markdown[span]);
                parents.push(std::mem::replace(&mut open, inner));
            }
            Event::End(_) => {
                let Some(parent) = parents.pop() else {
                    continue;
                };
                let Open {
                    tag,
                    mut children,
                    ending,
                    ..
                } = std::mem::replace(&mut open, parent);
                children.extend(ending.map(Value::from));
                if parents.len() < DEEPEST {
                    children = vec![[tag.into()].into_iter().chain(children).collect()];
                }
                open.children.extend(children);
            }
            Event::Code(text) => open.children.push(json!(["code", &*text])),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                open.children.push((&*text).into())
            }
            Event::SoftBreak | Event::HardBreak => open.children.push(json!(["br"])),
            Event::Rule => open.children.push(json!(["hr"])),
            _ => {}
        }
    }
    open.children.into()
}

fn is_literal(markdown: &str, span: &std::ops::Range<usize>) -> bool {
    let is_in_word = markdown[..span.start].ends_with(|c: char| c.is_ascii_alphanumeric());
    markdown[span.start..].starts_with('_') || is_in_word
}

impl Open {
    fn new(tag: &'static str) -> Self {
        Self {
            tag,
            children: Vec::new(),
            ending: None,
            is_numbered: false,
        }
    }

    fn child(&self, tag: Tag<'_>, source: &str) -> Self {
        Self::new(match tag {
            Tag::Paragraph | Tag::HtmlBlock => "p",
            Tag::Heading { .. } => "h4",
            Tag::BlockQuote(_) => "blockquote",
            Tag::CodeBlock(_) => "pre",
            // A browser would count the items itself, where the numbers may be years or tied ranks.
            Tag::List(Some(_)) => {
                return Self {
                    is_numbered: true,
                    ..Self::new("div")
                };
            }
            Tag::List(None) => "ul",
            Tag::Item if self.is_numbered => {
                let marker = source.split_whitespace().next().unwrap_or_default();
                return Self {
                    children: vec![format!("{marker} ").into()],
                    ..Self::new("div")
                };
            }
            Tag::Item => "li",
            Tag::Table(_) => "table",
            Tag::TableHead => "thead",
            Tag::TableRow => "tr",
            Tag::TableCell if self.tag == "thead" => "th",
            Tag::TableCell => "td",
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            Tag::Link {
                link_type: pulldown_cmark::LinkType::Autolink | pulldown_cmark::LinkType::Email,
                ..
            } => "span",
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                return Self {
                    ending: Some(format!(" ({dest_url})")),
                    ..Self::new("span")
                };
            }
            _ => "span",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn harmless_markdown_keeps_its_shape_and_loses_its_links() {
        let said = "**A** sold [most](http://x.example).\n\n- b\n  - c\n\n| d |\n|---|\n| e |\n\n```sql open";
        assert_eq!(
            harmless(said),
            "**A** sold most (http://x.example)\\.\n\n\n- b\n  - c\n\n\n| d |\n|---|\n| e |\n\n```text\n\n```"
        );
    }

    fn text(node: &Value) -> String {
        match node {
            Value::Array(element) => element[1..].iter().map(text).collect(),
            other => other.as_str().unwrap().to_owned(),
        }
    }

    #[test]
    fn structure_is_kept() {
        assert_eq!(
            tree("**5** `a`"),
            json!([["p", ["strong", "5"], " ", ["code", "a"]]])
        );
        assert_eq!(tree("- a\n- b"), json!([["ul", ["li", "a"], ["li", "b"]]]));
        assert_eq!(
            tree("|a|\n|-|\n|1|"),
            json!([["table", ["thead", ["th", "a"]], ["tr", ["td", "1"]]]])
        );
    }

    #[test]
    fn values_and_markup_stay_text() {
        for plain in [
            "<img src=x onerror=y>",
            "a <b>c</b>",
            "__init__",
            "2*3*4",
            "1998. That year",
        ] {
            assert_eq!(text(&tree(plain)[0]), plain);
        }
        assert_eq!(
            text(&tree("2019. a\n2023. b\n1. c\n1. d")[0]),
            "2019. a2023. b1. c1. d"
        );
        assert_eq!(
            tree("![a](b.png)"),
            json!([["p", ["span", "a", " (b.png)"]]])
        );
    }

    #[test]
    fn deep_nesting_is_flattened() {
        let nested = tree(&format!("{} deep", ">".repeat(5_000)));
        assert_eq!(
            (
                text(&nested[0]).as_str(),
                nested.to_string().matches('[').count()
            ),
            ("deep", DEEPEST + 1)
        );
    }
}
