//! One pass over a table's rows.
//!
//! Types are guessed from the first rows. When a later value needs another type, that column is converted, where this
//! gives exactly what reading it again would. Otherwise the rest is only surveyed, for a second pass.

use std::sync::mpsc::{self, Receiver};

use dabble_core::sql::ident;
use dabble_core::{Error, Result, threads};

use super::batch::{Batch, Spares};
use super::columns::{Columns, PieceColumns, Schema};
use super::feed::FeedRegistration;
use super::inserts::Inserts;
use super::pieces::{Context, Merge, Message, Pieces};
use super::queue::Queue;
use super::rows::Rows;
use crate::load::{Evidence, Loader, StagedTable};

/// Batches that the guess is made from.
const SAMPLE_BATCHES: usize = 8;
/// Converting this many values is quick, however narrow the table is.
const CHEAP_CELLS: u64 = 1 << 24;

pub(in crate::load) struct Pass<T> {
    /// What all the values showed.
    pub columns: Columns,
    /// `None` if the table lacks rows, and must be written again.
    pub rows: Option<u64>,
    pub found: T,
}

/// Creates the table from the pieces that `split` makes. With no `known` schema, one is guessed.
pub(in crate::load) fn write_table<'env, T: Merge + 'env>(
    loader: &Loader<'env>,
    staged: &StagedTable,
    known: Option<Schema>,
    split: impl FnOnce(&Pieces<'_, 'env, T>) -> Result<()> + Send,
) -> Result<Pass<T>> {
    let job = loader.job();
    let table = staged.sql();
    let spares = Spares::default();
    let context = Context {
        job,
        label: staged.path.join(".").into(),
        spares: spares.clone(),
    };
    let (order, pieces) = mpsc::sync_channel(job.threads());
    std::thread::scope(|scope| {
        let splitter = scope.spawn(move || Pieces::make(context, order, split));
        let writer = TableWriter {
            loader,
            table: &table,
            spares: &spares,
            inserts: Inserts::new(scope, job, &table, &spares),
            columns: Columns::default(),
            rows: 0,
            known,
            stage: Stage::Sampling(Vec::new()),
        };
        let pass = writer.write(pieces);
        let split = threads::join(splitter);
        pass.and_then(|pass| split.map(|()| pass))
    })
}

struct TableWriter<'scope, 'env> {
    loader: &'scope Loader<'scope>,
    table: &'scope str,
    spares: &'scope Spares,
    inserts: Inserts<'scope, 'env>,
    columns: Columns,
    /// Those before the batch at hand.
    rows: u64,
    known: Option<Schema>,
    stage: Stage,
}

enum Stage {
    Sampling(Vec<Batch>),
    Writing(Written),
    Surveying,
}

struct Written {
    schema: Schema,
    /// What the values in the table show.
    evidence: Vec<Evidence>,
    converted_cells: u64,
}

impl TableWriter<'_, '_> {
    fn write<T: Merge>(mut self, pieces: Receiver<Queue<Message<T>>>) -> Result<Pass<T>> {
        let mut found = T::default();
        for queue in pieces {
            let mut piece = PieceColumns::default();
            loop {
                match queue.receive().ok_or_else(Error::cancelled)? {
                    Message::Rows(rows) => self.add(rows, &mut piece)?,
                    Message::End(later) => break found.merge(later?),
                    Message::Placeholder(name) => break self.columns.fill_if_empty(name),
                }
            }
        }
        let is_whole = !matches!(self.stage, Stage::Surveying);
        if let Stage::Sampling(sample) = std::mem::replace(&mut self.stage, Stage::Surveying)
            && !self.columns.is_empty()
        {
            self.create(sample)?;
        }
        self.inserts.finish()?;
        Ok(Pass {
            columns: self.columns,
            rows: is_whole.then_some(self.rows),
            found,
        })
    }

    fn add(&mut self, rows: Rows, piece: &mut PieceColumns) -> Result<()> {
        let batch = self.columns.add(rows, piece);
        let rows = batch.rows as u64;
        self.stage = match std::mem::replace(&mut self.stage, Stage::Surveying) {
            Stage::Sampling(mut sample) => {
                sample.push(batch);
                if sample.len() < SAMPLE_BATCHES || self.columns.is_empty() {
                    Stage::Sampling(sample)
                } else {
                    let schema = self.create(Vec::new())?;
                    self.insert(sample, schema, 0)?
                }
            }
            Stage::Writing(written) => match self.convert(written)? {
                Some(written) => self.insert([batch], written.schema, written.converted_cells)?,
                None => Stage::Surveying,
            },
            Stage::Surveying => {
                self.spares.give(batch);
                Stage::Surveying
            }
        };
        self.rows += rows;
        Ok(())
    }

    /// Most tables are small, and for those one statement is quickest.
    fn create(&self, batches: Vec<Batch>) -> Result<Schema> {
        let schema = self.known.clone().unwrap_or_else(|| self.columns.schema());
        self.loader.job().make_room_for(schema.len())?;
        let (ours, theirs) = Queue::pair(0);
        for batch in batches.into_iter().filter(|batch| batch.rows > 0) {
            ours.send(batch, 0)?;
        }
        drop(ours);
        let feed = FeedRegistration::new(schema.clone(), theirs, self.spares.clone());
        let create = format!("CREATE TABLE {} AS FROM {}", self.table, feed.sql());
        self.loader.execute(&create).map(|()| schema)
    }

    fn insert(
        &mut self,
        batches: impl IntoIterator<Item = Batch>,
        schema: Schema,
        converted_cells: u64,
    ) -> Result<Stage> {
        for batch in batches {
            self.inserts.add(batch, &schema, self.loader.db())?;
        }
        Ok(Stage::Writing(Written {
            schema,
            evidence: self.columns.evidence().cloned().collect(),
            converted_cells,
        }))
    }

    /// Gives the table the types that its columns now need. `None` if it must be written again.
    fn convert(&mut self, written: Written) -> Result<Option<Written>> {
        let types = written.schema.iter().map(|(_, kind)| kind.clone());
        if self.known.is_some() || self.columns.types().eq(types) {
            return Ok(Some(written));
        }
        let schema = self.columns.schema();
        self.loader.job().make_room_for(schema.len())?;
        let Some(changes) = written.changes_to(&schema) else {
            return Ok(None);
        };
        let converted_cells = written.converted_cells + self.rows * changes.len() as u64;
        if converted_cells > CHEAP_CELLS.max(self.rows * written.schema.len() as u64) {
            return Ok(None);
        }
        tracing::debug!(columns = changes.len(), rows = self.rows, "converting");
        self.inserts.finish()?;
        let alter = |change: &String| format!("ALTER TABLE {} {change};", self.table);
        self.loader
            .execute(&changes.iter().map(alter).collect::<String>())?;
        Ok(Some(Written {
            schema,
            converted_cells,
            ..written
        }))
    }
}

impl Written {
    /// The clauses of ALTER TABLE, if each is exact.
    fn changes_to(&self, schema: &Schema) -> Option<Vec<String>> {
        let mut changes = Vec::new();
        for (index, (name, to)) in schema.iter().enumerate() {
            let column = ident(name);
            match self.schema.get(index) {
                None => changes.push(format!("ADD COLUMN {column} {to}")),
                Some((old_name, _)) if old_name != name => return None,
                Some((_, from)) if from == to => {}
                Some((_, from)) => {
                    let value = self.evidence[index].conversion(&column, from, to)?;
                    changes.push(format!("ALTER {column} TYPE {to} USING {value}"));
                }
            }
        }
        Some(changes)
    }
}
