//! Tells whose SQL a script is, from its start.

use dabble_core::{Error, ErrorKind, Result};

use super::tokens::Token;
use crate::{Options, mysql, postgres};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Postgres,
    MySql,
    /// It shows no sign of either. It is read as the scripts beside it are, or else as Postgres's.
    Plain,
}

/// The words of a sign, where `#` is any number, and whose sign it is.
const SIGNS: [(&str, Writer); 28] = [
    ("`", Writer::MySql),
    ("auto_increment", Writer::MySql),
    (") engine =", Writer::MySql),
    ("default charset", Writer::MySql),
    ("default character set", Writer::MySql),
    ("int ( # )", Writer::MySql),
    ("int unsigned", Writer::MySql),
    ("bigint unsigned", Writer::MySql),
    ("tinyint ( # )", Writer::MySql),
    ("; insert ignore", Writer::MySql),
    ("; replace into", Writer::MySql),
    ("; lock tables", Writer::MySql),
    ("; delimiter", Writer::MySql),
    ("; set foreign_key_checks", Writer::MySql),
    ("; create database if not exists", Writer::MySql),
    ("[ dbo ]", Writer::SqlServer),
    ("table [", Writer::SqlServer),
    ("set ansi_nulls", Writer::SqlServer),
    ("set identity_insert", Writer::SqlServer),
    ("set nocount", Writer::SqlServer),
    ("identity ( # , # )", Writer::SqlServer),
    ("; go", Writer::SqlServer),
    ("varchar2 (", Writer::Oracle),
    ("number ( #", Writer::Oracle),
    ("set define off", Writer::Oracle),
    ("; rem inserting", Writer::Oracle),
    ("; alter session set", Writer::Oracle),
    ("; spool", Writer::Oracle),
];
/// The most tokens that a sign has.
const SIGN_LENGTH: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Writer {
    MySql,
    SqlServer,
    Oracle,
}

impl Dialect {
    /// `None` for text that is no script. One for a server whose SQL we do not read is refused.
    pub fn of(head: &str) -> Result<Option<Self>> {
        let opens_plainly = postgres::looks_like_script(head);
        if mysql::has_dump_header(head) {
            return Ok(Some(Self::MySql));
        } else if opens_plainly && head.contains("-- PostgreSQL database") {
            return Ok(Some(Self::Postgres));
        } else if !opens_plainly && !opens_otherwise(head) {
            return Ok(None);
        }
        let refuse = |name: &str, tool: &str| {
            Err(Error::new(format!("it is a script for {name}, which dabble does not read"))
                .hint(format!("run it there, and export the tables as CSV with {tool}; or query that server through Trino.")))
        };
        match writer_of(head) {
            Some(Writer::SqlServer) => refuse("SQL Server", "Management Studio"),
            Some(Writer::Oracle) => refuse("Oracle", "SQL Developer"),
            Some(Writer::MySql) => Ok(Some(Self::MySql)),
            // Only MySQL is left for `USE` and `#`.
            None if head.trim_start().starts_with('#') || head.lines().any(is_use) => {
                Ok(Some(Self::MySql))
            }
            None => Ok(opens_plainly.then_some(Self::Plain)),
        }
    }

    /// What the option `dialect` says.
    pub fn named(options: &Options) -> Result<Option<Self>> {
        match options.get("dialect") {
            None => Ok(None),
            Some("postgres" | "postgresql") => Ok(Some(Self::Postgres)),
            Some("mysql" | "mariadb") => Ok(Some(Self::MySql)),
            Some(other) => Err(Error::of(
                ErrorKind::Usage,
                format!("the option `dialect` cannot be {other:?}"),
            )
            .hint("it takes postgres or mysql.")),
        }
    }
}

fn is_use(line: &str) -> bool {
    let mut tokens = mysql::Tokens::new(line);
    tokens.word("use") && tokens.name().is_ok() && tokens.symbol(";")
}

/// Whether it starts as a script for another server may.
fn opens_otherwise(head: &str) -> bool {
    const OPENINGS: [&str; 11] = [
        "use",
        "set",
        "create",
        "drop",
        "insert",
        "replace",
        "lock",
        "delimiter",
        "if",
        "rem",
        "start",
    ];
    let mut tokens = mysql::Tokens::new(head);
    tokens.any_word(&OPENINGS).is_some() && !tokens.is_symbol(",") && !tokens.is_symbol(";") && {
        let head = head.to_ascii_lowercase();
        [
            "create table",
            "insert into",
            "insert ignore",
            "insert [",
            "replace into",
        ]
        .iter()
        .any(|statement| head.contains(statement))
    }
}

/// By the first sign outside its strings and comments.
fn writer_of(head: &str) -> Option<Writer> {
    let is_code = |line: &&str| !line.starts_with('#');
    let code: Vec<_> = head.lines().filter(is_code).collect();
    if code.iter().any(|line| line.trim_end() == "GO") && !head.contains("FROM stdin") {
        return Some(Writer::SqlServer);
    }
    let code = code.join("\n");
    let mut tokens = postgres::tokens::Tokens::new(&code, false);
    let mut recent = vec![";".to_owned()];
    loop {
        // What follows is rows, and no SQL.
        if tokens.words("from stdin") {
            return None;
        }
        recent.push(match tokens.take() {
            Token::End => return None,
            Token::Word(text) | Token::Symbol(text) => text.to_ascii_lowercase(),
            Token::Number(_) => "#".to_owned(),
            _ => String::new(),
        });
        recent.drain(..recent.len().saturating_sub(SIGN_LENGTH));
        let ends_in = |sign: &str| {
            let mut back = recent.iter().rev();
            sign.rsplit(' ')
                .all(|word| back.next().is_some_and(|own| own == word))
        };
        if let Some((_, writer)) = SIGNS.iter().find(|(sign, _)| ends_in(sign)) {
            return Some(*writer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_counts_only_in_code() {
        for (script, expected) in [
            ("CREATE TABLE `t` (n int);", "MySql"),
            (
                "create table t (n int auto_increment primary key);",
                "MySql",
            ),
            ("# Ann's shop\ncreate table t (n int);", "MySql"),
            (
                "CREATE DATABASE shop;\nUSE shop;\nCREATE TABLE t (n int);",
                "MySql",
            ),
            (
                "/*!40101 SET NAMES utf8 */;\nCREATE TABLE t (n int);",
                "MySql",
            ),
            (
                "CREATE TABLE t (engine text, number int); -- `\nINSERT INTO t VALUES ('`', 1);",
                "Plain",
            ),
            ("COPY t (a) FROM stdin;\n`\nGO\n\\.\n", "Plain"),
            (
                "USE [shop]\nGO\nCREATE TABLE [dbo].[t] (n int)\nGO\n",
                "SQL Server",
            ),
            (
                "USE shop;\nCREATE TABLE t (n int IDENTITY(1,1));",
                "SQL Server",
            ),
            ("CREATE TABLE t (a VARCHAR2(5));", "Oracle"),
            ("use,note\n1,create table\n", "None"),
            ("# made by: insert into\nid,n\n1,2\n", "None"),
        ] {
            let found = format!("{:?}", Dialect::of(script));
            assert!(found.contains(expected), "{script}: {found}");
        }
    }
}
