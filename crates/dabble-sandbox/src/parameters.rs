//! Gives values to a query's `$name` parameters. The parser finds them, so one in a string or a comment stays text.

use dabble_core::{CancellationToken, Error, Result, sql};

use crate::Sandbox;

impl Sandbox {
    /// `query`, with a literal in each parameter's place. A value is never read as SQL.
    pub fn bind(
        &self,
        query: &str,
        mut value_of: impl FnMut(&str) -> Result<Option<String>>,
        cancel: &CancellationToken,
    ) -> Result<String> {
        let tree = self.parse(query, cancel)?;
        let mut parameters = tree.parameters();
        parameters.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        parameters.dedup();
        let mut bound = query.to_owned();
        for (at, name) in parameters {
            let written = format!("${name}");
            let span = at..at.saturating_add(written.len());
            if !query
                .get(span.clone())
                .is_some_and(|text| text.eq_ignore_ascii_case(&written))
            {
                return Err(Error::new("a parameter has no plain name").hint("write it as $name."));
            }
            bound.replace_range(span, &format!("({})", literal(value_of(name)?.as_deref())));
        }
        Ok(bound)
    }
}

/// DuckDB casts text to the type that its place needs, but would round 1.5 where it stands beside an integer.
fn literal(value: Option<&str>) -> String {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_number = |text: &str| {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'))
    };
    match value {
        None => "NULL".to_owned(),
        Some(number) if is_number(number) => number.to_owned(),
        Some(text) => sql::literal(text),
    }
}
