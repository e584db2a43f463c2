//! Puts together what a model is told. The wording is in `prompts/`.

use dabble_catalog::HELPERS_GUIDE;
use dabble_core::Result;
use dabble_core::text::shorten;

use crate::{Context, Exchange, Question, Turn, overview};

pub(crate) const LABEL_ROWS: &str = include_str!("prompts/label_rows.txt");
const STANDS_ALONE: &str = include_str!("prompts/stands_alone.txt");
const SQL: &str = include_str!("prompts/sql.txt");
/// Of a conversation, only the last exchanges are repeated.
const EXCHANGES: usize = 8;

pub(crate) fn system() -> String {
    with_sql_guide(include_str!("prompts/system.txt"))
}

pub(crate) fn text_to_sql() -> String {
    with_sql_guide(include_str!("prompts/text_to_sql.txt"))
}

pub(crate) fn with_sql_guide(prompt: &str) -> String {
    format!("{prompt}\n{SQL}{HELPERS_GUIDE}")
}

/// The first message: the dataset, then the question. What repeats between questions comes first, for the cache.
pub(crate) fn first_message(
    context: &Context,
    question: &Question,
    briefing: &str,
    earlier: &[Exchange],
    turn: &Turn,
) -> Result<String> {
    let dataset = context.dataset();
    let bytes = context.max_tool_output_bytes();
    let earlier = earlier.iter().rev().take(EXCHANGES).rev().map(|exchange| {
        let sql = exchange
            .sql
            .as_ref()
            .map(|sql| format!("\nSQL: {}", shorten(sql, bytes / 12)))
            .unwrap_or_default();
        format!(
            "Q: {}\nA: {}{sql}",
            shorten(&exchange.question, bytes / 12),
            shorten(&exchange.answer, bytes / 12)
        )
    });
    let sections = [
        (
            format!("Dataset {}", dataset.name()),
            shorten(dataset.description(), bytes * 2),
        ),
        ("Background".to_owned(), question.background.clone()),
        (String::new(), briefing.to_owned()),
        (
            "Tables".to_owned(),
            overview::schema(context, &question.text, bytes, turn)?,
        ),
        (
            "Connections that connect_datalake knows".to_owned(),
            context
                .home()
                .sources
                .connections()
                .names()
                .collect::<Vec<_>>()
                .join(", "),
        ),
        (
            "Earlier in this conversation".to_owned(),
            earlier.collect::<Vec<_>>().join("\n\n"),
        ),
        (
            "Form of the answer".to_owned(),
            if question.stands_alone {
                STANDS_ALONE
            } else {
                ""
            }
            .to_owned(),
        ),
        ("Today".to_owned(), today()),
        ("Question".to_owned(), question.text.clone()),
    ];
    Ok(under_headings(&sections))
}

/// Leaves out the sections that are empty. One with no heading has its own.
pub(crate) fn under_headings(sections: &[(impl AsRef<str>, String)]) -> String {
    let filled = sections.iter().filter(|(_, text)| !text.trim().is_empty());
    let section = |(heading, text): &(_, String)| match AsRef::<str>::as_ref(heading) {
        "" => text.trim().to_owned(),
        heading => format!("# {heading}\n{}", text.trim()),
    };
    filled.map(section).collect::<Vec<_>>().join("\n\n")
}

/// In UTC, as `current_date` is in a query.
fn today() -> String {
    jiff::Timestamp::now().strftime("%A %Y-%m-%d").to_string()
}

/// The last fenced block of a reply, or else all of it.
pub(crate) fn unfenced(reply: &str) -> &str {
    let block = reply
        .split("```")
        .skip(1)
        .step_by(2)
        .last()
        .unwrap_or(reply);
    let is_language = |word: &&str| {
        word.len() < block.len() && ["sql", "duckdb"].contains(&word.to_lowercase().as_str())
    };
    block
        .split_whitespace()
        .next()
        .filter(is_language)
        .map_or(block, |word| &block.trim_start()[word.len()..])
        .trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sql_is_found_with_or_without_a_fence() {
        for reply in [
            "SELECT 1",
            "Here:\n```sql\nSELECT 1\n```\nDone.",
            "```SELECT 1```",
            "```\nSELECT 2\n``` or ```SQL SELECT 1",
        ] {
            assert_eq!(unfenced(reply), "SELECT 1");
        }
    }
}
