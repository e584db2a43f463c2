//! The ways in which two columns may spell one key, as plain SQL.

use dabble_core::Column;
use dabble_core::sql::literal;

use super::key::Key;

/// From the strictest to the loosest.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Spelling {
    Same,
    Text,
    Integer,
    Trimmed,
    Lowered,
    /// Without the prefix, the spaces and the punctuation.
    Squeezed {
        prefix: String,
        lowered: bool,
    },
    Digits,
}

impl Spelling {
    pub fn apply(&self, column: &Column, name: &str) -> String {
        let text = if column.is_text() {
            name.to_owned()
        } else {
            format!("CAST({name} AS VARCHAR)")
        };
        match self {
            Self::Same => name.to_owned(),
            Self::Text => text,
            Self::Integer | Self::Digits if column.is_number() => name.to_owned(),
            Self::Integer => format!("TRY_CAST({name} AS HUGEINT)"),
            Self::Digits => format!("TRY_CAST(regexp_extract({text}, '[0-9]+') AS HUGEINT)"),
            Self::Trimmed => format!("trim({text})"),
            Self::Lowered => format!("lower(trim({text}))"),
            Self::Squeezed { prefix, lowered } => {
                let bare = match prefix.chars().count() {
                    0 => text,
                    length => format!(
                        "CASE WHEN starts_with(trim({text}), {}) THEN substr(trim({text}), {}) ELSE {text} END",
                        literal(prefix),
                        length + 1
                    ),
                };
                let squeezed = format!("regexp_replace({bare}, '[^\\pL\\pN]', '', 'g')");
                if *lowered {
                    format!("lower({squeezed})")
                } else {
                    squeezed
                }
            }
        }
    }

    /// The strictest spelling in which DuckDB can compare two columns without failing on a value.
    pub fn strictest(a: &Column, b: &Column) -> Self {
        if a.data_type == b.data_type
            || (a.is_number() && b.is_number())
            || (a.is_moment() && b.is_moment())
        {
            Self::Same
        } else if (a.is_integer() && b.is_text()) || (a.is_text() && b.is_integer()) {
            Self::Integer
        } else {
            Self::Text
        }
    }

    /// The pairs worth trying for a child and its parent, the strictest first.
    pub fn ladder(child: &Key<'_>, parent: &Key<'_>) -> Vec<(Self, Self)> {
        let both = |spelling: Self| (spelling.clone(), spelling);
        let mut ladder = vec![both(Self::strictest(child.column, parent.column))];
        if !child.column.is_text() && !parent.column.is_text() {
            return ladder;
        }
        let are_numbered = child.numbered.is_some() && parent.numbered.is_some();
        if !child.column.is_number()
            && !parent.column.is_number()
            && (!are_numbered || child.numbered == parent.numbered)
        {
            ladder.extend([both(Self::Trimmed), both(Self::Lowered)]);
            let squeezed = |prefix: &str, lowered| Self::Squeezed {
                prefix: prefix.to_owned(),
                lowered,
            };
            ladder.extend([false, true].map(|lowered| both(squeezed("", lowered))));
            if child.prefix != parent.prefix && !are_numbered {
                ladder.push((
                    squeezed(&child.prefix, true),
                    squeezed(&parent.prefix, true),
                ));
            }
        }
        ladder.extend(are_numbered.then(|| both(Self::Digits)));
        ladder
    }
}
