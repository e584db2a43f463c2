//! A report as one page. Its file may come from a stranger, so HTML in it stays text and its images are not fetched.

use dabble_project::report::{MARK, MARKDOWN};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use super::{Body, Figure, Filled};
use crate::output::cells::Grid;
use crate::output::html::{element, page, text};

const STYLE: &str = include_str!("page.css");
/// Marks the place of a table or a chart.
const BLOCK: &str = "dabble-block-";
/// In characters of a table: the text's column on a screen, and a sheet of paper each way.
const TEXT_WIDTH: usize = 80;
const PORTRAIT_WIDTH: usize = 82;
const LANDSCAPE_WIDTH: usize = 120;
const LINK_SCHEMES: [&str; 4] = ["https://", "http://", "mailto:", "#"];

/// `name` is its title if it has no heading.
pub fn write(report: &Filled, name: &str) -> String {
    let mut blocks = Vec::new();
    let markdown = report.text(|figure| {
        blocks.push(block(figure));
        format!("```{BLOCK}{}\n```", blocks.len() - 1)
    });
    let mut events = safe_events(&markdown, &blocks);
    let is_titled = matches!(
        events.first(),
        Some(Event::Start(Tag::Heading {
            level: HeadingLevel::H1,
            ..
        }))
    );
    let title_end = events
        .iter()
        .position(|event| is_titled && matches!(event, Event::End(TagEnd::Heading(_))));
    let words = events[..title_end.unwrap_or(0)]
        .iter()
        .filter_map(|event| match event {
            Event::Text(words) | Event::Code(words) => Some(&**words),
            _ => None,
        });
    let title = Some(words.collect::<String>()).filter(|title| !title.is_empty());
    let opening = text("p class=\"about\"", &report.about) + &warnings(&report.warnings);
    events.insert(
        title_end.map_or(0, |end| end + 1),
        Event::Html(opening.into()),
    );

    let mut body = String::new();
    pulldown_cmark::html::push_html(&mut body, events.into_iter());
    page(
        MARK,
        title.as_deref().unwrap_or(name),
        STYLE,
        &element("main", &body),
    )
}

fn safe_events<'a>(markdown: &'a str, blocks: &'a [String]) -> Vec<Event<'a>> {
    let mut safe = Vec::new();
    let mut events = Parser::new_ext(markdown, MARKDOWN).into_offset_iter();
    // Whether each open link keeps its tags.
    let mut links = Vec::new();
    while let Some((event, span)) = events.next() {
        let source = &markdown[span];
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info)))
                if let Some(block) = info
                    .strip_prefix(BLOCK)
                    .and_then(|at| blocks.get(at.parse::<usize>().ok()?)) =>
            {
                events.find(|(event, _)| matches!(event, Event::End(TagEnd::CodeBlock)));
                safe.push(Event::Html(block.as_str().into()));
            }
            Event::Start(Tag::HtmlBlock) => {
                events.find(|(event, _)| matches!(event, Event::End(TagEnd::HtmlBlock)));
                safe.push(Event::Html(text("p", source.trim()).into()));
            }

            Event::InlineHtml(html) if ["<br>", "<br/>", "<br />"].contains(&&*html) => {
                safe.push(Event::HardBreak)
            }
            Event::Html(html) | Event::InlineHtml(html) => safe.push(Event::Text(html)),
            Event::Start(Tag::Link {
                ref dest_url,
                link_type,
                ..
            }) => {
                let is_safe = link_type == pulldown_cmark::LinkType::Email
                    || LINK_SCHEMES
                        .iter()
                        .any(|scheme| dest_url.starts_with(scheme));
                links.push(is_safe);
                safe.extend(is_safe.then_some(event));
            }
            Event::End(TagEnd::Link) => safe.extend(links.pop().unwrap_or(false).then_some(event)),
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => {}
            other => safe.push(other),
        }
    }
    safe
}

fn block(figure: Figure<'_>) -> String {
    let shown = match figure.body {
        Body::Table(rows) => table(&Grid::of(rows)),
        // The drawing is our own, and has its text escaped.
        Body::Chart(drawing) => element("div class=\"chart\"", &drawing.svg),
        Body::Remark(remark) => text("p class=\"remark\"", remark),
    };
    let folded = figure
        .sql
        .map(|sql| element("details", &(text("summary", "SQL") + &text("pre", sql))))
        .unwrap_or_default();
    let said = figure
        .finding
        .map(|finding| text("p", &finding.sentence))
        .unwrap_or_default();
    let assumed = figure
        .finding
        .map(|finding| text("p class=\"remark\"", &finding.assumed()))
        .unwrap_or_default();
    element(
        "figure",
        &(said + &shown + &warnings(figure.warnings) + &assumed + &folded),
    ) + "\n"
}

fn table(grid: &Grid) -> String {
    let row = |tag: &str, cells: &[String]| {
        let cells = cells.iter().zip(&grid.is_number).map(|(cell, is_number)| {
            text(
                &format!("{tag}{}", if *is_number { " class=\"number\"" } else { "" }),
                cell,
            )
        });
        element("tr", &cells.collect::<String>()) + "\n"
    };
    let body: String = grid.rows.iter().map(|cells| row("td", cells)).collect();
    let table = element(
        "table",
        &(element("thead", &row("th", &grid.headings)) + &element("tbody", &body)),
    );
    let remark = grid
        .remark
        .iter()
        .map(|remark| text("p class=\"remark\"", remark));
    // Paper does not scroll, so a wide table is made smaller, and a very wide one is turned on its side.
    let width = grid.width();
    let (class, room) = match width {
        ..=TEXT_WIDTH => ("rows", PORTRAIT_WIDTH),
        _ if width * 4 <= PORTRAIT_WIDTH * 5 => ("rows wide", PORTRAIT_WIDTH),
        _ => ("rows wide landscape", LANDSCAPE_WIDTH),
    };
    let fit = (room as f64 / width.max(room) as f64 * 100.0).floor() / 100.0;
    element(
        &format!("div class=\"{class}\" style=\"--fit: {fit}; --width: {width}ch\""),
        &table,
    ) + &remark.collect::<String>()
}

fn warnings(warnings: &[String]) -> String {
    warnings
        .iter()
        .map(|warning| text("p class=\"warning\"", &format!("Warning: {warning}")))
        .collect()
}
