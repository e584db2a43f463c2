//! Cuts a document at its headings, and then into passages that are short enough to quote.

use dabble_core::text::one_line;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

const PASSAGE_BYTES: usize = 1_200;
/// Where to cut, from the best place to the worst.
const BREAKS: [&str; 4] = ["\n\n", "\n", ". ", " "];

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Section {
    pub heading: String,
    pub text: String,
}

impl Section {
    pub fn new(heading: &str, text: &str) -> Self {
        Self {
            heading: one_line(heading),
            text: text.replace("\r\n", "\n").trim().to_owned(),
        }
    }
}

pub(super) fn split(mut rest: &str) -> Vec<&str> {
    let mut passages = Vec::new();
    while !rest.is_empty() {
        let most = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
        let late_break = |mark: &&str| {
            most.rfind(mark)
                .filter(|at| *at > PASSAGE_BYTES / 3)
                .map(|at| at + mark.len())
        };
        let cut = BREAKS
            .iter()
            .find_map(late_break)
            .filter(|_| most.len() < rest.len());
        let (passage, after) = rest.split_at(cut.unwrap_or(most.len()));
        passages.push(passage.trim());
        rest = after.trim_start();
    }
    passages
}

pub(super) fn of_markdown(markdown: &str) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut heading = String::new();
    let mut is_in_heading = false;
    let mut start = 0;
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, span) in Parser::new_ext(markdown, options).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                sections.push(Section::new(&heading, &markdown[start..span.start]));
                heading.clear();
                is_in_heading = true;
                start = span.end;
            }
            Event::End(TagEnd::Heading(_)) => is_in_heading = false,
            Event::Text(text) | Event::Code(text) if is_in_heading => heading += &text,
            _ => {}
        }
    }
    sections.push(Section::new(&heading, &markdown[start..]));
    // A heading with nothing under it may be all that a document says on a matter.
    for section in sections
        .iter_mut()
        .filter(|section| section.text.is_empty())
    {
        section.text.clone_from(&section.heading);
    }
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_keep_every_word_and_their_heading() {
        let long = "Ünïcode words go on. ".repeat(200);
        let text = format!(
            "Intro\r\n\r\nRefunds\r\n---\r\n```\n# no heading\n```\n## `Long` one\n{long}{}",
            "é".repeat(2_000)
        );
        let sections = of_markdown(&text);
        let passages: Vec<_> = sections
            .iter()
            .flat_map(|section| {
                split(&section.text)
                    .into_iter()
                    .map(|text| (&*section.heading, text.to_owned()))
            })
            .collect();
        assert_eq!(passages[0], ("", "Intro".to_owned()));
        assert_eq!(
            passages[1],
            ("Refunds", "```\n# no heading\n```".to_owned())
        );
        assert!(passages[2].1.ends_with("go on."));
        assert!(
            passages[2..]
                .iter()
                .all(|(heading, text)| *heading == "Long one" && text.len() <= PASSAGE_BYTES)
        );
        let kept: String = passages[2..]
            .iter()
            .map(|(_, text)| text.replace(' ', ""))
            .collect();
        assert_eq!(kept, long.replace(' ', "") + &"é".repeat(2_000));
    }
}
