//! What the sandbox and its worker say to each other, a line of JSON each. Both ends are the same program.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use dabble_core::{Column, Error, Table};
use dabble_store::LakeAccess;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a worker attaches the dataset as.
pub(super) const DATASET: &str = "dataset";

/// What queries may use beside the tables. It is trusted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Extras {
    /// `CREATE MACRO` statements, each under the name that it defines.
    pub macros: Vec<(String, String)>,
    /// SELECTs by the name that queries know them under.
    pub views: Vec<(String, String)>,
}

/// The first line that a worker reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Setup {
    pub database: PathBuf,
    pub tables: Vec<String>,
    /// The files that the dataset's views read.
    pub files: Vec<PathBuf>,
    /// The worker cannot read these, but says where they are.
    pub remote_tables: Vec<RemoteTable>,
    pub scratch: PathBuf,
    /// For spilling, and for files on their way in and out.
    pub work: PathBuf,
    pub memory_bytes: u64,
    pub spill_bytes: u64,
    pub extras: Extras,
    /// The SELECTs of the dataset's tables that are in S3, and the means to read them.
    pub lake_views: Vec<(String, String)>,
    pub lakes: Option<LakeAccess>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RemoteTable {
    pub name: String,
    pub name_on_server: String,
    pub source: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    Query {
        sql: String,
        max_rows: Option<u64>,
        timeout: Option<Duration>,
    },
    /// At most `max_rows` rows come back, and fewer once they take `bytes`.
    QueryWithDigest {
        sql: String,
        max_rows: u64,
        bytes: u64,
    },
    Columns {
        sql: String,
        wanted: Vec<super::Wanted>,
    },
    Arrow {
        sql: String,
        file: PathBuf,
    },
    Parse {
        sql: String,
    },
    Unparse {
        node: String,
    },
    Save {
        name: String,
        sql: Option<String>,
        input_rows: Option<InputRows>,
        file: PathBuf,
    },
    ScratchTables,
}

impl Request {
    /// The query that it runs, or nothing.
    pub fn sql(&self) -> &str {
        match self {
            Self::Query { sql, .. }
            | Self::QueryWithDigest { sql, .. }
            | Self::Columns { sql, .. }
            | Self::Arrow { sql, .. } => sql,
            Self::Save { sql, .. } => sql.as_deref().unwrap_or_default(),
            Self::Parse { .. } | Self::Unparse { .. } | Self::ScratchTables => "",
        }
    }
}

/// Rows from outside: a line `{"cells": [...]}` each, with text or null for every column.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct InputRows {
    pub file: PathBuf,
    pub columns: Vec<Column>,
}

/// Any but `Columns` and `Rows` ends a request.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    Columns(Vec<Column>),
    Rows(Vec<Vec<Value>>),
    Count(u64),
    QueryWithDigest(u64, super::Digest),
    Text(String),
    Tables(Vec<Table>),
    Failed(Error),
}

impl Reply {
    pub fn count(self) -> u64 {
        if let Self::Count(count) = self {
            count
        } else {
            0
        }
    }

    pub fn text(self) -> String {
        if let Self::Text(text) = self {
            text
        } else {
            String::new()
        }
    }
}

pub(super) fn send(out: &mut dyn Write, message: &impl Serialize) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    out.write_all(&line)?;
    out.flush()
}
