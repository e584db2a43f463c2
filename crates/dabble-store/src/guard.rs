//! Checks a query against allow-lists, using DuckDB's own parse tree.

use std::collections::BTreeSet;

use dabble_core::text::shorten;
use dabble_core::{Error, ErrorKind, NextStep, Result};
use duckdb::Connection;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::db;

const NODES: [&str; 4] = [
    "SELECT_NODE",
    "SET_OPERATION_NODE",
    "RECURSIVE_CTE_NODE",
    "CTE_NODE",
];
const TABLE_FUNCTIONS: [&str; 7] = [
    "range",
    "generate_series",
    "unnest",
    "repeat",
    "repeat_row",
    "json_each",
    "json_tree",
];
/// The scalar functions that read the engine's state, or change it.
const DENIED_FUNCTIONS: &str = "current_setting getvariable getenv json_serialize_plan write_log sleep_ms pg_sleep \
    nextval currval setval get_block_size pg_get_viewdef pg_get_constraintdef format_type";
const DIALECT_HINT: &str =
    "the dialect is DuckDB's: \"double quotes\" for names, 'single quotes' for text.";

/// What a query names, its own CTEs and `information_schema` aside.
#[derive(Debug, Default)]
pub struct Used {
    pub tables: BTreeSet<String>,
    /// Each place where one of them is named with no schema.
    pub references: Vec<TableReference>,
    /// In lower case.
    pub functions: BTreeSet<String>,
    /// Whether it reads `information_schema`, or is SHOW TABLES.
    pub lists_tables: bool,
    pub has_parameters: bool,
}

#[derive(Debug)]
pub struct TableReference {
    pub name: String,
    /// The byte of the query at which the name starts, if the parser kept it.
    pub at: Option<usize>,
    pub has_alias: bool,
}

impl Used {
    /// A query with parameters can be parsed, but not run.
    pub fn check_is_bound(&self) -> Result<()> {
        if self.has_parameters {
            return Err(refused("the query has a parameter with no value")
                .hint("write the value into the query."));
        }
        Ok(())
    }
}

/// Checks SQL that comes from a source. It runs after file access is switched off.
pub fn check_select(db: &Connection, sql: &str) -> Result<()> {
    parse(db, sql)?.1.check_is_bound()
}

/// The tree of exactly one SELECT. The caller decides whether its tables are allowed.
pub fn parse(db: &Connection, sql: &str) -> Result<(Value, Used)> {
    if sql.contains('\0') {
        return Err(refused("the query holds a NUL character").hint("write it as chr(0)."));
    }
    let mut tree = serialize(db, sql)?;
    if tree["error"] == true {
        return Err(unparsed(db, &tree, sql));
    }
    let node = match tree["statements"].as_array_mut().map(Vec::as_mut_slice) {
        Some([statement]) => statement["node"].take(),
        Some([]) | None => return Err(refused("the query is empty").hint("write one SELECT.")),
        Some(_) => {
            return Err(refused("only one statement can run at a time")
                .hint("send each SELECT on its own."));
        }
    };
    let used = check_tree(&node)?;
    Ok((node, used))
}

/// Checks the tree of one SELECT, and returns what it names.
pub fn check_tree(node: &Value) -> Result<Used> {
    let mut walk = Walk::default();
    walk.node(node)?;
    Ok(walk.used)
}

fn serialize(db: &Connection, sql: &str) -> Result<Value> {
    let json: String = db
        .query_row(
            "SELECT json_serialize_sql(?::VARCHAR)::VARCHAR",
            [sql],
            |row| row.get(0),
        )
        .map_err(db::error)?;
    let mut reader = serde_json::Deserializer::from_str(&json);
    reader.disable_recursion_limit();
    Value::deserialize(&mut reader).map_err(|_| {
        refused("the query holds a number that is out of range")
            .hint("write it as text, with a cast.")
    })
}

pub fn unparse(db: &Connection, node: &str) -> Result<String> {
    let tree = format!(r#"{{"error": false, "statements": [{{"node": {node}}}]}}"#);
    db.query_row("SELECT json_deserialize_sql(?::JSON)", [tree], |row| {
        row.get(0)
    })
    .map_err(db::error)
}

fn unparsed(db: &Connection, tree: &Value, sql: &str) -> Error {
    let said = text(&tree["error_message"]);
    if said.contains("Only SELECT") {
        let is_pivot = sql
            .to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| word == "pivot");
        let error = refused("only one SELECT is allowed");
        if is_pivot {
            return error.hint("PIVOT needs its values listed, as in `ON year IN (2023, 2024)`.");
        }
        return error.hint("the dataset never changes; to keep a result, use run_sql's `save_as`, or write it to a file.").next_step(NextStep::WriteResultToFile);
    }
    let place = text(&tree["position"])
        .parse::<usize>()
        .ok()
        .and_then(|at| Some((sql.get(..at)?, sql.get(at..)?)));
    let hint = place
        .and_then(|(before, rest)| keyword_as_alias(db, before, rest))
        .unwrap_or_else(|| DIALECT_HINT.to_owned());
    let place = place
        .filter(|(_, rest)| !rest.trim().is_empty())
        .map(|(before, rest)| {
            format!(
                " (line {}: {})",
                before.matches('\n').count() + 1,
                shorten(rest.lines().next().unwrap_or_default(), 40)
            )
        });
    Error::of(
        ErrorKind::Sql,
        format!(
            "cannot parse the query: {said}{}",
            place.unwrap_or_default()
        ),
    )
    .hint(hint)
}

/// The hint for a keyword that names a column without AS, as in `count(*) years`. The parser confirms the cure.
fn keyword_as_alias(db: &Connection, before: &str, rest: &str) -> Option<String> {
    let word = rest.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    let tree = serialize(db, &format!("{before}AS {rest}")).ok()?;
    // The query may have a second fault, well after this one.
    let next_word = before.len() + "AS ".len() + word.len() + 1;
    let gets_further = tree["error"] != true
        || text(&tree["position"])
            .parse::<usize>()
            .is_ok_and(|at| at > next_word && rest[word.len()..].trim_start().starts_with(','));
    (!word.is_empty() && gets_further)
        .then(|| format!("{word} is a keyword; to use it as a name, write `AS {word}`."))
}

fn refused(why: impl Into<String>) -> Error {
    Error::of(ErrorKind::Refused, why)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value
        .as_object()
        .into_iter()
        .flat_map(Map::iter)
        .map(|(key, value)| (key.as_str(), value))
}

#[derive(Default)]
struct Walk {
    /// The CTEs in scope, in lower case.
    ctes: Vec<String>,
    used: Used,
}

impl Walk {
    fn node(&mut self, node: &Value) -> Result<()> {
        let kind = text(&node["type"]);
        if !NODES.contains(&kind) {
            let statement = kind.split('_').next().unwrap_or_default();
            return Err(
                refused(format!("{statement} is not allowed, even inside a SELECT"))
                    .hint("write a plain SELECT."),
            );
        }
        let outer = self.ctes.len();
        // A CTE's body does not see its own name: there, that name still means the real table.
        for cte in node["cte_map"]["map"].as_array().into_iter().flatten() {
            self.any(&cte["value"])?;
            self.ctes.push(text(&cte["key"]).to_ascii_lowercase());
        }
        for (key, value) in fields(node) {
            match (kind, key) {
                (_, "cte_map") => {}
                (_, "from_table") => self.table(value)?,
                ("RECURSIVE_CTE_NODE", "right") => {
                    self.ctes.push(text(&node["cte_name"]).to_ascii_lowercase());
                    self.any(value)?;
                    self.ctes.pop();
                }
                _ => self.any(value)?,
            }
        }
        self.ctes.truncate(outer);
        Ok(())
    }

    fn table(&mut self, table: &Value) -> Result<()> {
        let kind = text(&table["type"]);
        match kind {
            "BASE_TABLE" => self.named_table(table)?,
            "TABLE_FUNCTION" => {
                let name = text(&table["function"]["function_name"]).to_lowercase();
                if !TABLE_FUNCTIONS.contains(&name.as_str()) {
                    return Err(refused(format!("the table function {} is not allowed", shorten(&name, 80))).hint(
                        format!(
                            "queries read the dataset's tables and information_schema, and may call {}.",
                            TABLE_FUNCTIONS.join(", ")
                        ),
                    ));
                }
            }
            "SHOW_REF"
                if table["query"].is_null()
                    && !text(&table["table_name"])
                        .trim_matches('"')
                        .eq_ignore_ascii_case("tables") =>
            {
                return Err(refused("of SHOW, only SHOW TABLES is allowed")
                    .hint("use DESCRIBE, or information_schema."));
            }
            "SHOW_REF" => self.used.lists_tables |= table["query"].is_null(),
            "JOIN" | "SUBQUERY" | "EXPRESSION_LIST" | "EMPTY" | "PIVOT" => {}
            _ => return Err(refused(format!("{kind} is not allowed after FROM"))),
        }
        fields(table).try_for_each(|(key, value)| match (kind, key) {
            ("JOIN", "left" | "right") | ("PIVOT", "source") => self.table(value),
            _ => self.any(value),
        })
    }

    fn named_table(&mut self, table: &Value) -> Result<()> {
        let name = text(&table["table_name"]);
        let path = table["qualified_name"]["path"]
            .as_array()
            .map(|path| path.iter().map(text).collect::<Vec<_>>());
        let mut path = path.unwrap_or_else(|| {
            vec![
                text(&table["catalog_name"]),
                text(&table["schema_name"]),
                name,
            ]
        });
        path.retain(|part| !part.is_empty());
        let qualifier = path[..path.len().saturating_sub(1)]
            .join(".")
            .to_ascii_lowercase();
        let is_cte = self.ctes.contains(&name.to_ascii_lowercase());
        if qualifier.is_empty() && !is_cte {
            self.used.references.push(TableReference {
                name: name.to_owned(),
                at: usize::deserialize(&table["query_location"]).ok(),
                has_alias: !text(&table["alias"]).is_empty(),
            });
        }
        match qualifier.as_str() {
            "" | "recurring" if is_cte => {}
            "information_schema" if dabble_core::sql::is_identifier(name) => {
                self.used.lists_tables = true
            }
            "" | "main" | "dataset" | "dataset.main" => {
                _ = self.used.tables.insert(name.to_owned())
            }
            _ => _ = self.used.tables.insert(path.join(".")),
        }
        Ok(())
    }

    fn any(&mut self, value: &Value) -> Result<()> {
        if let Some(items) = value.as_array() {
            return items.iter().try_for_each(|item| self.any(item));
        } else if text(&value["type"]).ends_with("_NODE") {
            return self.node(value);
        } else if value["class"] == "PARAMETER" {
            self.used.has_parameters = true;
        } else if let Some(function) = value["function_name"].as_str().map(str::to_lowercase) {
            if DENIED_FUNCTIONS
                .split_whitespace()
                .any(|denied| denied == function)
            {
                return Err(refused(format!("the function {function} is not allowed"))
                    .hint("queries read only the data."));
            }
            self.used.functions.insert(function);
        }
        fields(value).try_for_each(|(_, value)| self.any(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A new version of DuckDB may add macros that read its catalog.
    #[test]
    fn every_macro_that_reads_engine_state_is_denied() {
        let db = Connection::open_in_memory().unwrap();
        let sql = r"SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type = 'macro'
                    AND regexp_matches(macro_definition, 'duckdb_\w+\(|pragma_|current_setting|query_table|sleep_ms')";
        let mut macros = db.prepare(sql).unwrap();
        let macros: Vec<String> = macros
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect();
        assert!(!macros.is_empty());
        for name in macros {
            assert!(
                parse(&db, &format!("SELECT {name}(1)"))
                    .is_err_and(|error| error.kind == ErrorKind::Refused),
                "{name}"
            );
        }
    }
}
