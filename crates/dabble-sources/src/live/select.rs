//! Holds a query for another engine to one SELECT.
//!
//! Engines differ on comments and on escapes, and a statement could hide in the difference. So comments are cut
//! out before the query is sent, and only the quoting that all engines read alike is allowed.

use dabble_core::sql::ident;
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::limits;

/// One statement that starts as a query does. What it may call is for each engine to check.
pub(crate) struct Select {
    pub sql: String,
    pub tokens: Vec<Token>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Token {
    /// In lower case, unless it was quoted.
    Name(String),
    Symbol(char),
    Literal,
}

impl Token {
    pub fn is(&self, word: &str) -> bool {
        matches!(self, Self::Name(name) if name == word)
    }
}

impl Select {
    pub fn check(text: &str) -> Result<Self> {
        Self::check_with(text, false)
    }

    /// For MySQL, a name may stand between backticks, and is sent in double quotes. Its `--` needs a space to be a comment.
    pub fn check_with(text: &str, is_mysql: bool) -> Result<Self> {
        if text.len() > limits::SQL_BYTES || text.contains('\0') {
            return Err(refused(
                "the query is too long, or holds a NUL character",
                "send a shorter, plain query.",
            ));
        }
        let mut select = Self {
            sql: String::new(),
            tokens: Vec::new(),
        };
        let mut rest = text;
        let mut is_over = false;
        while let Some(first) = rest.chars().next() {
            let is_minus = is_mysql
                && rest
                    .strip_prefix("--")
                    .is_some_and(|after| after.starts_with(|c: char| c > ' '));
            let blank = if is_minus { 0 } else { blank_length(rest)? };
            let length = match first {
                _ if blank > 0 => {
                    select.sql += if rest[..blank].ends_with('\n') {
                        "\n"
                    } else {
                        " "
                    };
                    blank
                }
                ';' => {
                    is_over = true;
                    1
                }
                _ if is_over => {
                    return Err(refused(
                        "only one statement can run at a time",
                        "send each SELECT on its own.",
                    ));
                }
                '`' if is_mysql => select.take_backticked(rest)?,
                _ => select.take(first, rest)?,
            };
            select.sql.extend(is_minus.then_some(' '));
            rest = &rest[length..];
        }
        let opening = select
            .tokens
            .iter()
            .find(|token| **token != Token::Symbol('('));
        let opens = ["select", "with", "values", "table"]
            .iter()
            .any(|word| opening.is_some_and(|token| token.is(word)));
        if !opens {
            return Err(only_select());
        }
        Ok(select)
    }

    fn take_backticked(&mut self, rest: &str) -> Result<usize> {
        let length = quoted_length(rest, '`')?;
        let name = rest[1..length - 1].replace("``", "`");
        // The spaces keep it from running into a quoted name beside it.
        self.sql += &format!(" {} ", ident(&name));
        self.tokens.push(Token::Name(name));
        Ok(length)
    }

    /// Appends the token that `rest` starts with, and returns its length.
    fn take(&mut self, first: char, rest: &str) -> Result<usize> {
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii();
        let odd_quoting = || {
            refused(
                "the query quotes text in a way that is not allowed",
                "write it as 'plain text'.",
            )
        };
        let (token, length) = match first {
            '$' | '`' | '\\' => return Err(odd_quoting()),
            '\'' | '"' => {
                let follows_e = self.tokens.last().is_some_and(|token| token.is("e"))
                    && self.sql.ends_with(['e', 'E']);
                if follows_e || self.sql.ends_with('&') {
                    return Err(odd_quoting());
                }
                let length = quoted_length(rest, first)?;
                let name = || Token::Name(rest[1..length - 1].replace("\"\"", "\""));
                (if first == '"' { name() } else { Token::Literal }, length)
            }
            // Digit by digit, since an engine may read `1e'...'` or `1select` as two tokens.
            '0'..='9' => (Token::Literal, 1),
            _ if is_in_word(first) => {
                let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
                let follows_digit =
                    self.sql.ends_with(|c: char| c.is_ascii_digit()) || self.sql.ends_with('.');
                if follows_digit && rest[length..].starts_with('\'') {
                    return Err(odd_quoting());
                }
                (Token::Name(rest[..length].to_ascii_lowercase()), length)
            }
            _ => (Token::Symbol(first), 1),
        };
        self.tokens.push(token);
        self.sql += &rest[..length];
        Ok(length)
    }
}

/// The length of the space or comment that `text` starts with.
fn blank_length(text: &str) -> Result<usize> {
    if text.starts_with("--") {
        Ok(text.find(['\n', '\r']).unwrap_or(text.len()))
    } else if let Some(comment) = text.strip_prefix("/*") {
        comment
            .find("*/")
            .map(|end| end + 4)
            .ok_or_else(|| unclosed("comment"))
    } else {
        Ok(usize::from(text.starts_with(|c: char| {
            c.is_ascii_whitespace() || c.is_ascii_control()
        })))
    }
}

fn quoted_length(text: &str, quote: char) -> Result<usize> {
    let mut length = 0;
    while text[length..].starts_with(quote) {
        length += text[length + 1..]
            .find(quote)
            .ok_or_else(|| unclosed("quote"))?
            + 2;
    }
    Ok(length)
}

fn unclosed(what: &str) -> Error {
    Error::of(
        ErrorKind::Sql,
        format!("cannot parse the query: a {what} is not closed"),
    )
    .hint("close it.")
}

pub(crate) fn only_select() -> Error {
    refused(
        "only one read-only SELECT is allowed",
        "dabble never changes a server; `save_as` keeps a result here.",
    )
}

/// A fault of the query itself is not a failure to read the server, and is not reported as one.
pub(crate) fn blame_query(error: Error) -> Error {
    match error.kind {
        ErrorKind::Sql | ErrorKind::Refused => error.needing_no_place(),
        _ => error,
    }
}

pub(crate) fn refused(why: impl Into<String>, hint: &str) -> Error {
    Error::of(ErrorKind::Refused, why).hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_the_last_semicolon_are_cut() {
        let select = Select::check("(SELECT 'a;--''' /* x */AS \"b;\"\"\") -- y\n; ;").unwrap();
        assert_eq!(select.sql.trim(), "(SELECT 'a;--'''  AS \"b;\"\"\")");
        assert!(select.tokens.contains(&Token::Name("b;\"".to_owned())));
        assert_eq!(
            Select::check("SELECT 1e3, date'2020-01-01' -/**/- 1")
                .unwrap()
                .sql,
            "SELECT 1e3, date'2020-01-01' - - 1"
        );
    }

    #[test]
    fn all_else_is_refused() {
        for sql in [
            "",
            "DELETE FROM t",
            "EXPLAIN ANALYZE DELETE FROM t",
            "/* SELECT */ DROP TABLE t",
            "SELECT 1; DROP TABLE t",
            "SELECT 1 --\r; DROP TABLE t",
            "SELECT E'\\''; DROP TABLE t --'",
            "SELECT 1e1e'\\''; DROP TABLE t --'",
            "SELECT $$'$$; DROP TABLE t --'",
            "SELECT U&\"d\\0062link\"()",
            "SELECT 'open",
        ] {
            assert!(Select::check(sql).is_err(), "{sql}");
        }
    }
}
