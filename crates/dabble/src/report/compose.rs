//! Puts a report together from figures that are there already, and runs nothing.

use dabble_agent::tools::{Drawing, Query};

use super::{Content, Filled};
use crate::output::markdown::{escape, harmless};

impl Filled {
    pub fn titled(title: &str, about: String) -> Self {
        Self {
            source: format!("# {}\n\n", escape(title)),
            parts: Vec::new(),
            about,
            warnings: Vec::new(),
        }
    }

    pub fn add_heading(&mut self, heading: &str) {
        self.source += &format!("## {}\n\n", escape(heading));
    }

    pub fn add_text(&mut self, text: &str) {
        self.source += &format!(
            "{}\n\n",
            Vec::from_iter(text.lines().map(escape)).join("\\\n")
        );
    }

    /// It keeps its emphasis, lists and tables, and loses its links and HTML.
    pub fn add_markdown(&mut self, markdown: &str) {
        self.source += &format!("{}\n\n", harmless(markdown));
    }

    pub fn add_remark(&mut self, remark: &str) {
        self.source += &format!("*{}*\n\n", escape(remark));
    }

    pub fn add_chart(&mut self, drawing: Drawing, sql: &str, warnings: Vec<String>) {
        self.add(Content::Chart {
            drawing: Some(drawing),
            sql: sql.to_owned(),
            warnings,
        });
    }

    /// `name` is that of its sheet in a workbook, which also has the tables that are hidden.
    pub fn add_table(&mut self, name: String, query: Query, is_hidden: bool) {
        self.add(Content::Table {
            name,
            query,
            finding: None,
            is_hidden,
        });
    }

    fn add(&mut self, content: Content) {
        self.parts
            .push((self.source.len()..self.source.len(), content));
        self.source += "\n\n";
    }
}
