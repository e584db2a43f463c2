//! A planner's query that a tool reads from.

use std::time::Instant;

use dabble_core::text::thousands;
use dabble_core::{Column, Error, ErrorKind, Result, sql};
use dabble_sandbox::Rows;

use crate::modelling::frame::{self, Field};
use crate::{Context, Turn};

/// Enough for the checks on a result.
const FIRST_ROWS: u64 = 100;
/// The most rows that are read into memory.
const MAX_ROWS: u64 = 20_000_000;

/// Unlike a [`Query`](super::Query), its rows are not kept, since there may be very many.
pub(super) struct Input {
    pub sql: String,
    pub first: Rows,
    pub warnings: Vec<String>,
}

impl Input {
    pub fn of(context: &Context, query: &str, turn: &Turn) -> Result<Self> {
        let started = Instant::now();
        let input = Self::unchecked(context, query, turn)?;
        let checked =
            context
                .catalog(&turn.cancel)
                .check(&input.sql, &input.first, started.elapsed());
        Ok(Self {
            warnings: checked.warnings,
            ..input
        })
    }

    /// With no warnings.
    pub fn unchecked(context: &Context, query: &str, turn: &Turn) -> Result<Self> {
        let sql = context
            .catalog(&turn.cancel)
            .with_stored_names(query.trim())?;
        let sql = context
            .sandbox()
            .without_terminator(&sql, &turn.cancel)?
            .to_owned();
        let first = format!("FROM {} LIMIT {FIRST_ROWS}", sql::subquery(&sql));
        let first = context.sandbox().query(&first, None, &turn.cancel)?;
        Ok(Self {
            sql,
            first,
            warnings: Vec::new(),
        })
    }

    pub fn columns(&self) -> &[Column] {
        &self.first.columns
    }

    /// To stand after FROM.
    pub fn subquery(&self) -> String {
        sql::subquery(&self.sql)
    }

    /// Fills the fields with all its rows.
    pub fn read(&self, context: &Context, fields: &mut [Field], turn: &Turn) -> Result<()> {
        let rows = format!("FROM {} LIMIT {}", self.subquery(), MAX_ROWS + 1);
        if frame::read(context.sandbox(), &rows, fields, &turn.cancel)? as u64 > MAX_ROWS {
            let message = format!(
                "the query gives more than the limit of {} rows",
                thousands(MAX_ROWS)
            );
            return Err(Error::of(ErrorKind::Limit, message)
                .hint("aggregate in SQL, or take some rows with USING SAMPLE."));
        }
        Ok(())
    }
}
