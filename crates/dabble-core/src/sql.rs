//! Puts users' text into SQL as text.

use std::path::Path;

/// Always quoted; for SQL that people read, see [`name`].
pub fn ident(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn literal(text: &str) -> String {
    // The C API ends a statement at a NUL.
    let quoted = format!("'{}'", text.replace('\'', "''"));
    if text.contains('\0') {
        format!("({})", quoted.replace('\0', "' || chr(0) || '"))
    } else {
        quoted
    }
}

/// A query in parentheses, on lines of its own, since it may end in a comment.
pub fn subquery(query: &str) -> String {
    format!("(\n{query}\n)")
}

pub fn without_semicolon(query: &str) -> &str {
    query.trim_end_matches(|c: char| c == ';' || c.is_whitespace())
}

pub fn path_literal(path: &Path) -> String {
    literal(&path.to_string_lossy())
}

/// An identifier, quoted only where it has to be.
pub fn name(name: &str) -> String {
    let plain = is_identifier(name)
        && !KEYWORDS
            .split_whitespace()
            .any(|word| word.eq_ignore_ascii_case(name));
    if plain { name.to_owned() } else { ident(name) }
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The words that DuckDB does not take as a bare column or table name.
const KEYWORDS: &str = "all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by \
    case cast check collate collation column concurrently constraint create cross default \
    deferrable desc describe distinct do else end except false fetch for foreign freeze from full \
    glob group having ilike in initially inner intersect into is isnull join lambda lateral leading \
    left like limit natural not notnull null offset on only or order outer overlaps pivot \
    pivot_longer pivot_wider placing positional primary qualify references returning right select \
    semi show similar some summarize symmetric table tablesample then to trailing true union unique \
    unpack unpivot using variadic verbose when where window with";
