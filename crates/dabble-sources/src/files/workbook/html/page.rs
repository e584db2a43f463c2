//! Follows a page's tags, with no tree, so that its size takes no memory.

use std::cell::RefCell;

use dabble_core::{Error, Result};
use dabble_store::limits;
use dabble_store::load::Job;
use html5ever::LocalName;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{Tag, TagKind, Token, TokenSink, TokenSinkResult};

use super::table::{Copied, Table};

/// Elements whose content is no HTML, and is not shown.
const RAW: [&str; 5] = ["script", "style", "title", "noscript", "iframe"];
/// Elements that end a word.
const BREAKS: [&str; 7] = ["br", "p", "div", "li", "hr", "dt", "dd"];
const STRUCK: [&str; 3] = ["s", "del", "strike"];
/// Those that the usual style sheets hide.
const HIDDEN_CLASSES: [&str; 4] = [
    "sortkey",
    "sr-only",
    "visually-hidden",
    "screen-reader-text",
];
const WITHOUT_END: [&str; 5] = ["br", "img", "input", "hr", "col"];

pub(super) struct Page<'a>(RefCell<State<'a>>);

struct State<'a> {
    job: &'a Job<'a>,
    /// The innermost one last.
    open: Vec<Table<'a>>,
    started: usize,
    copied: Vec<Copied>,
    /// The element whose text is being passed over, and how many of its name are open.
    hidden: Option<(LocalName, usize)>,
    error: Option<Error>,
}

impl<'a> Page<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self(RefCell::new(State {
            job,
            open: Vec::new(),
            started: 0,
            copied: Vec::new(),
            hidden: None,
            error: None,
        }))
    }

    /// The tables that have any text, in order.
    pub fn finish(self) -> Result<Vec<Copied>> {
        let mut state = self.0.into_inner();
        if let Some(error) = state.error {
            return Err(error);
        } else if !state.open.is_empty() {
            return Err(Error::new("it ends inside a table")
                .hint("it was cut short; save or download it again."));
        }
        state.copied.retain(|table| table.width > 0);
        state.copied.sort_by_key(|table| table.number);
        Ok(state.copied)
    }
}

impl TokenSink for Page<'_> {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut state = self.0.borrow_mut();
        if state.error.is_some() {
            return TokenSinkResult::Continue;
        }
        match token {
            Token::CharacterTokens(text) => state.text(&text),
            Token::TagToken(tag) => {
                state.error = state.tag(&tag).err();
                if tag.kind == TagKind::StartTag && !tag.self_closing && RAW.contains(&&*tag.name) {
                    return TokenSinkResult::RawData(RawKind::Rawtext);
                }
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

impl State<'_> {
    fn text(&mut self, text: &str) {
        if let (None, Some(table)) = (&self.hidden, self.open.last_mut()) {
            table.text(text);
        }
    }

    fn tag(&mut self, tag: &Tag) -> Result<()> {
        let starts = tag.kind == TagKind::StartTag;
        match &*tag.name {
            "table" if starts => self.start_table(tag)?,
            "table" => self.end_table()?,
            // A browser closes what is left open.
            "body" | "html" if !starts => {
                while !self.open.is_empty() {
                    self.end_table()?;
                }
            }
            "tr" | "td" | "th" | "caption" | "thead" | "tbody" | "tfoot" => {
                self.hidden = None;
                if let Some(table) = self.open.last_mut() {
                    table.part(tag)?;
                    if is_hidden(tag) {
                        table.note("rows or cells that the page hides are read too");
                    }
                }
            }
            _ => self.inline(tag, starts),
        }
        Ok(())
    }

    fn start_table(&mut self, tag: &Tag) -> Result<()> {
        if self.open.len() == limits::NESTING {
            return Err(limits::too_deep());
        }
        self.started += 1;
        crate::tree::check_count(self.started)?;
        self.hidden = None;
        if let Some(outer) = self.open.last_mut() {
            outer.holds_tables = true;
        }
        self.open
            .push(Table::new(self.started, attribute(tag, "id"), self.job)?);
        Ok(())
    }

    fn end_table(&mut self) -> Result<()> {
        self.hidden = None;
        self.copied
            .extend(self.open.pop().map(Table::finish).transpose()?);
        Ok(())
    }

    /// A tag inside a cell.
    fn inline(&mut self, tag: &Tag, starts: bool) {
        let name = &*tag.name;
        let Some(table) = self.open.last_mut() else {
            return;
        };
        // An option's end tag may be left out.
        self.hidden
            .take_if(|(hidden, _)| &**hidden == "option" && ["option", "select"].contains(&name));
        let has_content = starts && !tag.self_closing && !WITHOUT_END.contains(&name);
        match &mut self.hidden {
            Some((hidden, depth)) if *hidden == tag.name => {
                *depth = if starts { *depth + 1 } else { *depth - 1 };
                self.hidden.take_if(|(_, depth)| *depth == 0);
            }
            Some(_) => {}
            None if has_content && is_hidden(tag) => self.hidden = Some((tag.name.clone(), 1)),
            None if has_content && (STRUCK.contains(&name) || has_style(tag, "line-through")) => {
                table.note("text that is struck out is left out");
                self.hidden = Some((tag.name.clone(), 1));
            }
            None if BREAKS.contains(&name) => table.break_line(),
            None if !starts => {}
            // Its digits must not become those of the number before it.
            None if name == "sup" => table.text("^"),
            None if name == "input" => table.stand_in(input_value(tag)),
            None if name == "img" => table.stand_in(attribute(tag, "alt")),
            None => {}
        }
    }
}

/// What a browser does not show, such as a key to sort by, and the marks of Wikipedia's footnotes.
fn is_hidden(tag: &Tag) -> bool {
    let name = &*tag.name;
    let is_hiding =
        |class| HIDDEN_CLASSES.contains(&class) || (name == "sup" && class == "reference");
    RAW.contains(&name)
        || attribute(tag, "hidden").is_some()
        || has_style(tag, "display:none")
        || attribute(tag, "class")
            .unwrap_or_default()
            .split(' ')
            .any(is_hiding)
        || (name == "option" && attribute(tag, "selected").is_none())
}

fn has_style(tag: &Tag, style: &str) -> bool {
    attribute(tag, "style").is_some_and(|styles| styles.replace(' ', "").contains(style))
}

fn input_value(tag: &Tag) -> Option<&str> {
    match attribute(tag, "type").unwrap_or_default() {
        "checkbox" | "radio" => Some(attribute(tag, "checked").map_or("false", |_| "true")),
        "hidden" | "password" => None,
        _ => attribute(tag, "value"),
    }
}

pub(super) fn attribute<'a>(tag: &'a Tag, name: &str) -> Option<&'a str> {
    let found = tag
        .attrs
        .iter()
        .find(|attribute| &*attribute.name.local == name);
    found.map(|attribute| &*attribute.value)
}
