//! Turns records with named fields, such as documents, into a table. The schema comes from all of them.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use dabble_core::text::{count, shorten, thousands};
use dabble_core::value::{Cell, Scalar};
use dabble_core::{Error, Result};
use dabble_store::limits;
use dabble_store::load::{Job, Loader, RowWriter, StagedTable, TablePath};

/// The column for the fields that get none of their own.
const REST: &str = "_rest";

pub(super) trait Records: Sync {
    /// Gives each record's fields to `out`. May be called several times.
    fn read(&self, out: &mut dyn Fields) -> Result<()>;
}

pub(super) trait Fields {
    fn field(&mut self, key: &str, cell: Cell<'_>) -> Result<()>;
    /// Says that the field just given had invalid UTF-8.
    fn count_repair(&mut self, _key: &str) {}
    fn end_record(&mut self) -> Result<()>;
}

/// `placeholder` names the one column of a table whose records have no fields.
pub(super) fn load<'a>(
    loader: &'a mut Loader<'_>,
    path: TablePath,
    records: &dyn Records,
    placeholder: &str,
) -> Result<&'a mut StagedTable> {
    let mut too_wide = false;
    let added = loader.add_rows(path.clone(), |rows: &mut RowWriter<'_>| {
        let mut table = Table::new(rows, None);
        let read = records.read(&mut table);
        too_wide = table.keys.len() > limits::KEY_COLUMNS;
        if table.keys.is_empty() {
            table.rows.column(placeholder, None);
        }
        read
    });
    if let Err(error) = added {
        return if too_wide {
            load_wide(loader, path, records)
        } else {
            Err(error)
        };
    }
    Ok(loader.newest())
}

/// With thousands of keys, such as one per user or day, only the common ones make useful columns.
fn load_wide<'a>(
    loader: &'a mut Loader<'_>,
    path: TablePath,
    records: &dyn Records,
) -> Result<&'a mut StagedTable> {
    let mut census = Census {
        job: loader.job(),
        uses: HashMap::new(),
        records: 0,
    };
    records.read(&mut census)?;
    let keys = census.uses.len();
    let least = (census.records / 100).max(2).min(census.records);
    let mut common: Vec<_> = census
        .uses
        .into_iter()
        .filter(|(_, uses)| *uses >= least)
        .collect();
    common.sort_by(|a, b| {
        b.1.cmp(&a.1)
            .then_with(|| (b.0 == "_id").cmp(&(a.0 == "_id")))
            .then_with(|| a.0.cmp(&b.0))
    });
    let kept: HashSet<String> = common
        .into_iter()
        .map(|(key, _)| key)
        .filter(|key| key != REST)
        .take(limits::KEY_COLUMNS - 1)
        .collect();

    let staged = loader.add_rows(path, |rows: &mut RowWriter<'_>| {
        records.read(&mut Table::new(rows, Some(&kept)))
    })?;
    staged.notes.push(format!(
        "it has {} distinct keys, so only the {} that most records have became columns; \
         the others are in the JSON column {REST}, as in {REST}->>'key'",
        thousands(keys as u64),
        count(kept.len() as u64, "key"),
    ));
    Ok(staged)
}

struct Table<'a, 'w> {
    rows: &'a mut RowWriter<'w>,
    /// The keys that get columns, if not all do.
    kept: Option<&'a HashSet<String>>,
    keys: Vec<String>,
    columns: HashMap<String, usize>,
    /// Records mostly repeat one order of keys, so the column after the last one is tried first.
    expected: usize,
    rest: String,
}

impl<'a, 'w> Table<'a, 'w> {
    fn new(rows: &'a mut RowWriter<'w>, kept: Option<&'a HashSet<String>>) -> Self {
        Self {
            rows,
            kept,
            keys: Vec::new(),
            columns: HashMap::new(),
            expected: 0,
            rest: String::new(),
        }
    }

    fn column(&mut self, key: &str) -> usize {
        if let Some(&column) = self.columns.get(key) {
            return column;
        }
        let column = self.rows.column(key, None);
        self.keys.push(key.to_owned());
        self.columns.insert(key.to_owned(), column);
        column
    }
}

impl Fields for Table<'_, '_> {
    fn field(&mut self, key: &str, cell: Cell<'_>) -> Result<()> {
        if self.kept.is_some_and(|kept| !kept.contains(key)) {
            self.rest.push(if self.rest.is_empty() { '{' } else { ',' });
            self.rest += &format!("{}:{}", serde_json::Value::from(key), as_json(cell));
            return Ok(());
        }
        let is_expected = self
            .keys
            .get(self.expected)
            .is_some_and(|expected| expected == key);
        let column = if is_expected {
            self.expected
        } else {
            self.column(key)
        };
        if self.keys.len() > limits::KEY_COLUMNS {
            return Err(Error::new("too many keys"));
        } else if self.rows.is_set(column) {
            return Err(
                Error::new(format!("it has the key {:?} twice", shorten(key, 60)))
                    .hint("a column holds one value a row; remove one of the two."),
            );
        }
        self.expected = column + 1;
        self.rows.set(column, cell);
        Ok(())
    }

    fn count_repair(&mut self, key: &str) {
        let column = self
            .columns
            .get(key)
            .copied()
            .unwrap_or_else(|| self.column(REST));
        self.rows.count_repair(column);
    }

    fn end_record(&mut self) -> Result<()> {
        if !self.rest.is_empty() {
            let column = self.column(REST);
            self.rest.push('}');
            self.rows.set(column, Cell::Json(&self.rest));
            self.rest.clear();
        }
        self.expected = 0;
        self.rows.end_row()
    }
}

fn as_json(cell: Cell<'_>) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match cell {
        Cell::Null => "null".to_owned(),
        Cell::Json(json) => json.to_owned(),
        Cell::Blank(text) | Cell::Text(text) => quoted(text),
        Cell::Blob(bytes) => quoted(&base64::engine::general_purpose::STANDARD.encode(bytes)),
        Cell::Value(scalar) | Cell::Spelled(scalar, _) => match scalar {
            Scalar::Bool(_) | Scalar::Int(_) | Scalar::Decimal(_) => scalar.spell(),
            Scalar::Float(value) if value.is_finite() => scalar.spell(),
            _ => quoted(&scalar.spell()),
        },
    }
}

/// Counts in how many records each key stands.
struct Census<'a> {
    job: &'a Job<'a>,
    uses: HashMap<String, u64>,
    records: u64,
}

impl Fields for Census<'_> {
    fn field(&mut self, key: &str, _: Cell<'_>) -> Result<()> {
        match self.uses.get_mut(key) {
            Some(uses) => *uses += 1,
            None => _ = self.uses.insert(key.to_owned(), 1),
        }
        Ok(())
    }

    fn end_record(&mut self) -> Result<()> {
        self.records += 1;
        if self.records.is_multiple_of(4096) {
            self.job.report("", 0, 0)
        } else {
            Ok(())
        }
    }
}
