//! Turns records with named fields, such as documents, into a table. The schema comes from all of them.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use base64::Engine;
use dabble_core::text::{count, shorten, thousands};
use dabble_core::value::{Cell, Scalar};
use dabble_core::{Error, Result};
use dabble_store::limits;
use dabble_store::load::{Job, Loader, RowWriter, StagedTable, TablePath};

/// The column for the fields that get none of their own.
const REST: &str = "_rest";

pub(super) trait Records: Sync {
    /// A run of records.
    type Piece: Send;
    /// Gives `take` all pieces, in order. May be called several times.
    fn split(&self, take: &mut dyn FnMut(Self::Piece) -> Result<()>) -> Result<()>;
    /// Gives each record's fields to `out`.
    fn read(&self, piece: Self::Piece, out: &mut impl Fields) -> Result<()>;
}

pub(super) trait Fields {
    fn field(&mut self, key: &str, cell: Cell<'_>) -> Result<()>;
    /// Says that the field just given had invalid UTF-8.
    fn count_repair(&mut self, _key: &str) -> Result<()> {
        Ok(())
    }
    fn end_record(&mut self) -> Result<()>;
}

/// `placeholder` names the one column of a table whose records have no fields.
pub(super) fn load<'a>(
    loader: &'a mut Loader<'_>,
    path: TablePath,
    records: &impl Records,
    placeholder: &str,
) -> Result<&'a mut StagedTable> {
    let all = Mutex::default();
    match write(loader, path.clone(), records, Keys::All(&all), placeholder) {
        Err(_)
            if all
                .into_inner()
                .is_ok_and(|keys| keys.len() > limits::KEY_COLUMNS) =>
        {
            load_wide(loader, path, records)
        }
        written => written.map(|()| loader.newest()),
    }
}

fn write(
    loader: &mut Loader<'_>,
    path: TablePath,
    records: &impl Records,
    keys: Keys<'_>,
    placeholder: &str,
) -> Result<()> {
    let added = loader.add_pieces(path, |pieces| {
        records.split(&mut |piece| {
            pieces.spawn(move |rows| records.read(piece, &mut Table::new(rows, keys)))
        })?;
        pieces.add_placeholder(placeholder)
    });
    added.map(|_| ())
}

/// With thousands of keys, such as one per user or day, only the common ones make useful columns.
fn load_wide<'a>(
    loader: &'a mut Loader<'_>,
    path: TablePath,
    records: &impl Records,
) -> Result<&'a mut StagedTable> {
    let mut census = Census {
        job: loader.job(),
        uses: HashMap::new(),
        records: 0,
    };
    records.split(&mut |piece| records.read(piece, &mut census))?;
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

    write(loader, path, records, Keys::Only(&kept), REST)?;
    let staged = loader.newest();
    staged.notes.push(format!(
        "it has {} distinct keys, so only the {} that most records have became columns; \
         the others are in the JSON column {REST}, as in {REST}->>'key'",
        thousands(keys as u64),
        count(kept.len() as u64, "key"),
    ));
    Ok(staged)
}

/// The keys that get columns.
#[derive(Clone, Copy)]
enum Keys<'a> {
    /// With those that any piece has met so far.
    All(&'a Mutex<HashSet<String>>),
    Only(&'a HashSet<String>),
}

struct Table<'a, 'w> {
    rows: &'a mut RowWriter<'w>,
    kept: Keys<'a>,
    keys: Vec<String>,
    columns: HashMap<String, usize>,
    /// Records mostly repeat one order of keys, so the column after the last one is tried first.
    expected: usize,
    rest: String,
}

impl<'a, 'w> Table<'a, 'w> {
    fn new(rows: &'a mut RowWriter<'w>, kept: Keys<'a>) -> Self {
        Self {
            rows,
            kept,
            keys: Vec::new(),
            columns: HashMap::new(),
            expected: 0,
            rest: String::new(),
        }
    }

    fn column(&mut self, key: &str) -> Result<usize> {
        if let Some(&column) = self.columns.get(key) {
            return Ok(column);
        } else if let Keys::All(all) = self.kept {
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            all.insert(key.to_owned());
            if all.len() > limits::KEY_COLUMNS {
                return Err(Error::new("too many keys"));
            }
        }
        let column = self.rows.column(key, None);
        self.keys.push(key.to_owned());
        self.columns.insert(key.to_owned(), column);
        Ok(column)
    }
}

impl Fields for Table<'_, '_> {
    #[inline]
    fn field(&mut self, key: &str, cell: Cell<'_>) -> Result<()> {
        if matches!(self.kept, Keys::Only(kept) if !kept.contains(key)) {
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
            self.column(key)?
        };
        if self.rows.is_set(column) {
            return Err(
                Error::new(format!("it has the key {:?} twice", shorten(key, 60)))
                    .hint("a column holds one value a row; remove one of the two."),
            );
        }
        self.expected = column + 1;
        self.rows.set(column, cell);
        Ok(())
    }

    fn count_repair(&mut self, key: &str) -> Result<()> {
        let column = self.column(if self.columns.contains_key(key) {
            key
        } else {
            REST
        })?;
        self.rows.count_repair(column);
        Ok(())
    }

    fn end_record(&mut self) -> Result<()> {
        if !self.rest.is_empty() {
            let column = self.column(REST)?;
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
