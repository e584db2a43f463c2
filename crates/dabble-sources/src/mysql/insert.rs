//! What an INSERT says before its rows.

use std::sync::Arc;

use dabble_core::{Error, Result};

use super::catalog::{Catalog, Column};
use super::lexer::Tokens;
use super::needs_mysql;
use super::settings::{self, Settings};
use super::types::MyType;
use super::values::Cursor;
use crate::sql::ScriptFile;

/// All that is needed to read the rows later, when the table and the settings may have changed.
pub(super) struct Insert {
    pub script: Arc<ScriptFile>,
    pub settings: Settings,
    /// The length of what stands before the rows.
    pub opening_length: usize,
    /// Whether it is `SET a = 1, b = 2`, and not `VALUES (1, 2)`.
    pub assigns: bool,
    pub given: Vec<Column>,
    pub omitted: Vec<Column>,
    pub on_repeat: OnRepeat,
    pub least_id: i64,
}

/// What becomes of a row whose key is there already.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum OnRepeat {
    Fail,
    Ignore,
    Replace,
    Update,
}

/// A statement up to its rows. `None` if it is no INSERT or REPLACE.
pub(super) fn opening<'a>(statement: &'a [u8], settings: &'a Settings) -> Result<Option<&'a [u8]>> {
    let mut cursor = Cursor::new(statement, settings);
    if !cursor.word("insert") && !cursor.word("replace") {
        return Ok(None);
    }
    let mut depth = 0;
    loop {
        let token = cursor.token();
        let is = |word: &str| token.eq_ignore_ascii_case(word.as_bytes());
        depth += i32::from(is("(")) - i32::from(is(")"));
        if is("select") {
            return Err(needs_mysql("INSERT ... SELECT"));
        } else if token.is_empty() {
            return Err(cursor.unexpected("VALUES"));
        } else if depth == 0
            && (is("values") || is("set") || (is("value") && cursor.clone().symbol(b'(')))
        {
            return Ok(Some(&statement[..statement.len() - cursor.rest.len()]));
        }
    }
}

impl Insert {
    /// Returns it with the place of its table, which is made up if the script does not create it.
    pub fn parse(
        statement: &[u8],
        opening_length: usize,
        script: &Arc<ScriptFile>,
        settings: &Settings,
        catalog: &mut Catalog,
    ) -> Result<(usize, Self)> {
        let (opening, rows) = statement.split_at(opening_length);
        let text = settings::decode(opening, settings.charset)?;
        let mut tokens = Tokens::with(&text, settings.quoting);
        let replaces = tokens.any_word(&["insert", "replace"]) == Some("replace");
        tokens.any_word(&["low_priority", "delayed", "high_priority"]);
        let on_repeat = if replaces {
            OnRepeat::Replace
        } else if tokens.word("ignore") {
            OnRepeat::Ignore
        } else {
            OnRepeat::Fail
        };
        tokens.word("into");
        let name = tokens.qualified()?;
        if tokens.word("partition") {
            tokens.skip()?;
        }
        let is_listed = tokens.is_symbol("(");
        let mut named = tokens.name_list()?;
        let assigns = tokens.word("set");
        let first_row = || first_row(Cursor::new(rows, settings), assigns, settings);
        if assigns {
            named = first_row()?;
        }

        let index = catalog.find(&name).unwrap_or_else(|| {
            catalog.tables.push(catalog.new_table(name));
            catalog.tables.len() - 1
        });
        let table = &mut catalog.tables[index];
        if table.view.is_some() {
            return Err(needs_mysql("an INSERT into a view"));
        } else if table.columns.is_empty() || table.is_undefined() {
            let names = if is_listed || !table.columns.is_empty() {
                named.clone()
            } else {
                first_row()?
            };
            for name in names {
                if table.position(&name).is_err() {
                    table
                        .columns
                        .push(Column::new(table.columns.len(), name, MyType::Unknown));
                }
            }
        }
        let given: Vec<_> = if is_listed || assigns {
            let column = |name: &String| Ok(table.columns[table.position(name)?].clone());
            named.iter().map(column).collect::<Result<_>>()?
        } else {
            table
                .columns
                .iter()
                .filter(|column| !column.is_invisible)
                .cloned()
                .collect()
        };
        let omitted: Vec<_> = table
            .columns
            .iter()
            .filter(|column| given.iter().all(|own| own.id != column.id))
            .cloned()
            .collect();
        if given.len() + omitted.len() > table.columns.len() {
            return Err(Error::new("a column is named twice")
                .hint("MySQL would refuse it too; correct the statement."));
        }
        let insert = Self {
            script: script.clone(),
            settings: settings.clone(),
            opening_length,
            assigns,
            given,
            omitted,
            on_repeat,
            least_id: table.next_id,
        };
        Ok((index, insert))
    }
}

/// A name for each value of the first row: the one that it is assigned to, or else its place.
fn first_row(mut cursor: Cursor<'_>, assigns: bool, settings: &Settings) -> Result<Vec<String>> {
    let mut names = Vec::new();
    if !assigns {
        cursor.expect(b'(')?;
    }
    while names.is_empty() || cursor.symbol(b',') {
        if assigns {
            let name = settings::decode(cursor.token(), settings.charset)?;
            names.push(Tokens::with(&name, settings.quoting).name()?);
            cursor.expect(b'=')?;
        } else {
            names.push(format!("column{}", names.len() + 1));
        }
        cursor.value(&mut Vec::new())?;
    }
    Ok(names)
}
