//! Reads the rows to match, and those to show.

use std::collections::HashMap;

use dabble_core::sql::ident;
use dabble_core::text::{count, shorten, thousands};
use dabble_core::{Column, Error, ErrorKind, Result, Table};
use dabble_match::{MAX_ROWS, Matches, Records};
use dabble_sandbox::{Rows, Wanted};
use serde_json::Value;

use super::{Doubtful, MatchData, PAIRS_SHOWN, Sample};
use crate::{Context, Turn};

const CLUSTERS_SHOWN: usize = 5;
const ROWS_SHOWN_OF_EACH: usize = 4;
const CELL_CHARACTERS: usize = 60;

/// A table's rows in the order of their key, so that the clusters do not depend on how it is stored.
pub(super) struct Source<'a> {
    pub context: &'a Context,
    pub turn: &'a Turn,
    pub table: Table,
    pub key: Column,
    pub compared: Vec<Column>,
}

impl Source<'_> {
    pub fn check_key(&self) -> Result<()> {
        let Self { table, key, .. } = self;
        let counts = format!(
            "SELECT count(*), count(DISTINCT {}) FROM {}",
            ident(&key.name),
            ident(&table.name)
        );
        let counts = self
            .context
            .sandbox()
            .query(&counts, None, &self.turn.cancel)?;
        let [rows, keys] = [0, 1].map(|at| counts.rows[0][at].as_u64().unwrap_or_default());
        let number_them =
            "save a table with row_number() OVER () beside its columns, and name that as the key.";
        if rows < 2 {
            Err(Error::new(format!(
                "there is too little data: {} has {}",
                table.name,
                count(rows, "row")
            ))
            .hint("it takes two rows to match."))
        } else if rows > MAX_ROWS as u64 {
            let message = format!(
                "{} has {}, and the limit is {}",
                table.name,
                count(rows, "row"),
                thousands(MAX_ROWS as u64)
            );
            Err(Error::of(ErrorKind::Limit, message)
                .hint("save a part of it, such as one country, and match that."))
        } else if keys < rows {
            let message = format!(
                "{} is no key: it has {} in {}",
                key.name,
                count(keys, "value"),
                count(rows, "row")
            );
            Err(Error::new(message).hint(number_them))
        } else if key.name.eq_ignore_ascii_case("cluster") {
            Err(
                Error::new("the key cannot be called cluster, as the saved column is")
                    .hint(number_them),
            )
        } else {
            Ok(())
        }
    }

    fn select(&self) -> String {
        let columns = std::iter::once(&self.key)
            .chain(&self.compared)
            .map(|column| dabble_core::sql::name(&column.name));
        format!(
            "SELECT {} FROM {}",
            Vec::from_iter(columns).join(", "),
            dabble_core::sql::name(&self.table.name)
        )
    }

    pub fn in_order(&self) -> String {
        format!("{} ORDER BY 1", self.select())
    }

    pub fn read(&self, first: &Rows) -> Result<Records> {
        let samples = first.rows.iter().map(|row| {
            row[1..]
                .iter()
                .map(|cell| cell.as_str().unwrap_or_default())
                .collect()
        });
        let mut records = Records::new(&self.compared, &Vec::from_iter(samples));
        let wanted = Vec::from_iter((1..=self.compared.len()).map(Wanted::Text));

        self.context.sandbox().stream_columns(
            &self.in_order(),
            &wanted,
            &self.turn.cancel,
            &mut |chunk| {
                for row in 0..chunk[0].rows() {
                    records.push(chunk.iter().map(|cells| cells.text(row)));
                }
                Ok(())
            },
        )?;
        Ok(records)
    }

    pub fn with_examples(&self, matches: &Matches) -> Result<MatchData> {
        let samples = matches.samples(CLUSTERS_SHOWN);
        let pairs = &matches.doubtful[..matches.doubtful.len().min(PAIRS_SHOWN)];
        let shown = samples
            .iter()
            .flat_map(|rows| rows.iter().take(ROWS_SHOWN_OF_EACH))
            .chain(pairs.iter().flat_map(|pair| &pair.rows));
        let cells = self.rows_at(shown)?;
        let rows = |rows: &[usize]| {
            Vec::from_iter(
                rows.iter()
                    .take(ROWS_SHOWN_OF_EACH)
                    .filter_map(|row| cells.get(row).cloned()),
            )
        };
        let sample = |members: &Vec<usize>| Sample {
            cluster: matches.clusters[members[0]],
            size: members.len(),
            rows: rows(members),
        };
        let doubtful = pairs.iter().map(|pair| Doubtful {
            chance: (f64::from(pair.chance) * 100.0).round() / 100.0,
            is_joined: matches.clusters[pair.rows[0]] == matches.clusters[pair.rows[1]],
            rows: rows(&pair.rows),
        });
        Ok(MatchData {
            clusters: matches.cluster_count(),
            duplicates: matches.duplicates(),
            compared: self
                .compared
                .iter()
                .map(|column| column.name.clone())
                .collect(),
            samples: samples.iter().map(sample).collect(),
            doubtful: doubtful.collect(),
            doubtful_count: matches.doubtful.len(),
        })
    }

    fn rows_at<'a>(
        &self,
        places: impl Iterator<Item = &'a usize>,
    ) -> Result<HashMap<usize, Vec<Value>>> {
        let places = Vec::from_iter(places.map(usize::to_string)).join(", ");
        let place = format!("row_number() OVER (ORDER BY {}) - 1", ident(&self.key.name));
        let sql = format!(
            "SELECT {place}, * FROM ({}) QUALIFY list_contains([{places}], {place})",
            self.select()
        );
        let rows = self
            .context
            .sandbox()
            .query(&sql, None, &self.turn.cancel)?
            .rows;
        let shortened = |cell: Value| {
            cell.as_str()
                .map(|text| shorten(text, CELL_CHARACTERS).into())
                .unwrap_or(cell)
        };
        let entry = |mut row: Vec<Value>| {
            (
                row.remove(0).as_u64().unwrap_or_default() as usize,
                row.into_iter().map(shortened).collect(),
            )
        };
        Ok(rows.into_iter().map(entry).collect())
    }
}
