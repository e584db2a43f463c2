//! A conversation on disk: `conversation.json`, a file for each result, and the history and scratch tables of its planner.
//! An answer's steps and wording are in its run's record.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use dabble_agent::Home;
use dabble_agent::record::{self, Past, PastStep};
use dabble_agent::tools::Query;
use dabble_core::text::mentions;
use dabble_core::{At, Error, ErrorKind, Result, create_private, read_versioned, write_json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::web::data::Data;
use crate::web::visitor::Visitor;
use crate::web::{is_id, secret, written_time};

pub const TITLE_CHARACTERS: usize = 200;
const VERSION: u32 = 1;
const FILE: &str = "conversation.json";
/// Each visit starts a conversation. One with no turn is removed once it has been unused for this long.
const EMPTY_ONES_STAY: Duration = Duration::from_hours(7 * 24);

pub struct Stored {
    pub id: String,
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Content {
    version: u32,
    /// The one that the user gave.
    pub title: Option<String>,
    /// ISO 8601, in UTC.
    pub changed: String,
    pub data: Data,
    pub turns: Vec<Turn>,
    /// The scratch tables that were last saved by a tool call outside any turn, each with the ID of its dataset.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    made_by_calls: BTreeMap<String, String>,
}

/// A question with its answer, or a query of the user's own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Turn {
    pub id: String,
    pub question: String,
    /// For a search, and for when the record is gone.
    pub answer: String,
    pub run: Option<String>,
    /// Whether the run was made elsewhere. Its record is then not ours to delete, and its scratch tables are not here.
    pub is_borrowed: bool,
    /// The ID of the dataset that it ended on.
    pub dataset: String,
    /// The scratch tables that it saved.
    pub made: Vec<String>,
    pub figures: Vec<Figure>,
}

/// A table with its SQL, and the charts of its rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Figure {
    /// The step of the run that gave it.
    pub step: Option<u32>,
    pub original: Ran,
    pub edit: Option<Ran>,
    pub sort: Option<Sort>,
    pub charts: Vec<Chart>,
}

/// A query, and what it gave.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ran {
    pub sql: String,
    /// The ID of the file with its rows. Without one, only the run's record has some of them.
    pub result: Option<String>,
    pub rows: u64,
    /// Those that the answer does not have.
    pub warnings: Vec<String>,
    /// The ID of the dataset that it ran on.
    pub dataset: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sort {
    pub column: usize,
    pub descending: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Chart {
    pub step: u32,
    /// Those of `plot`.
    pub arguments: Value,
}

/// Which figure of a conversation.
#[derive(Deserialize)]
pub struct Place {
    pub turn: String,
    pub figure: usize,
    /// The one that the page shows there. Another tab may have put another in its place.
    pub result: Option<String>,
}

impl Stored {
    pub fn create(visitor: &Visitor, data: Data) -> Result<Self> {
        let long_ago = written_time(SystemTime::now() - EMPTY_ONES_STAY);
        for (stored, content) in Self::all(visitor) {
            if content.turns.is_empty() && content.changed < long_ago {
                _ = fs::remove_dir_all(stored.folder);
            }
        }
        let stored = Self::at(visitor, &secret()?);
        let changed = written_time(SystemTime::now());
        write_json(
            &stored.folder.join(FILE),
            &Content {
                version: VERSION,
                title: None,
                changed,
                data,
                turns: Vec::new(),
                made_by_calls: BTreeMap::new(),
            },
        )?;
        Ok(stored)
    }

    pub fn find(visitor: &Visitor, id: &str) -> Result<Self> {
        Some(Self::at(visitor, id))
            .filter(|stored| is_id(id) && stored.folder.join(FILE).is_file())
            .ok_or_else(gone)
    }

    /// Those that can be read, the latest first.
    pub fn all(visitor: &Visitor) -> Vec<(Self, Content)> {
        let folders = root(visitor).read_dir().into_iter().flatten().flatten();
        let stored = folders.map(|folder| Self::at(visitor, &folder.file_name().to_string_lossy()));
        let mut all = Vec::from_iter(
            stored.filter_map(|stored| stored.read().ok().map(|content| (stored, content))),
        );
        all.sort_by(|(_, a), (_, b)| b.changed.cmp(&a.changed));
        all
    }

    /// With those that are damaged, or that a newer dabble wrote.
    pub fn count(visitor: &Visitor) -> usize {
        let folders = root(visitor).read_dir().into_iter().flatten().flatten();
        folders
            .filter(|folder| folder.path().join(FILE).is_file())
            .count()
    }

    fn at(visitor: &Visitor, id: &str) -> Self {
        Self {
            id: id.to_owned(),
            folder: root(visitor).join(id),
        }
    }

    pub fn read(&self) -> Result<Content> {
        read_versioned(&self.folder.join(FILE), VERSION)?.ok_or_else(gone)
    }

    /// Also removes the results that it no longer shows.
    pub fn change<T>(&self, change: impl FnOnce(&mut Content) -> Result<T>) -> Result<T> {
        // The file is replaced by each write, so the lock is on its folder.
        let folder = File::open(&self.folder).map_err(|_| gone())?;
        folder.lock().writing(&self.folder)?;
        let mut content = self.read()?;
        let before = content.results();
        let outcome = change(&mut content)?;
        write_json(&self.folder.join(FILE), &content)?;
        let after = content.results();
        for result in before.iter().filter(|result| !after.contains(result)) {
            _ = self.result_file(result).map(fs::remove_file);
        }
        Ok(outcome)
    }

    pub fn put(&self, turn: &Turn) -> Result<()> {
        self.change(|content| {
            content.put(turn);
            Ok(())
        })
    }

    /// Takes note of a tool call, and of any scratch table that it saved from this dataset.
    pub fn note_call(&self, made: Option<&str>, dataset: &str) -> Result<()> {
        self.change(|content| {
            content.changed = written_time(SystemTime::now());
            content
                .made_by_calls
                .extend(made.map(|name| (name.to_owned(), dataset.to_owned())));
            Ok(())
        })
    }

    /// Gives the query's rows a file here.
    pub fn keep(&self, query: &Query) -> Result<Ran> {
        let id = secret()?;
        let file = self.result_file(&id)?;
        file.parent().map_or(Ok(()), create_private)?;
        query.result.save_as(&file)?;
        Ok(Ran {
            sql: query.sql.clone(),
            result: Some(id),
            rows: query.rows.total,
            warnings: query.warnings.clone(),
            dataset: query.result.sandbox().dataset().id().to_owned(),
        })
    }

    pub fn result_file(&self, id: &str) -> Result<PathBuf> {
        is_id(id)
            .then(|| self.folder.join(format!("results/{id}.duckdb")))
            .ok_or_else(no_such_result)
    }

    /// With the records and the charts of its runs, which hold its questions and rows too.
    pub fn delete(&self, home: &Home) -> Result<()> {
        let turns = self.read().map(|content| content.turns).unwrap_or_default();
        for run in turns
            .into_iter()
            .filter(|turn| !turn.is_borrowed)
            .filter_map(|turn| turn.run)
        {
            let steps = Past::read(home, &run)
                .map(|past| past.steps)
                .unwrap_or_default();
            for drawing in steps.into_iter().filter_map(|step| step.artifacts?.chart) {
                drawing.remove_files();
            }
            _ = fs::remove_file(record::path_of(home, &run));
        }
        fs::remove_dir_all(&self.folder).writing(&self.folder)
    }
}

impl Content {
    pub fn title(&self) -> &str {
        self.title
            .as_deref()
            .or(self.turns.first().map(|turn| &*turn.question))
            .unwrap_or_default()
    }

    /// Whether its title, questions, answers and SQL have each word of a search.
    pub fn is_found_by(&self, search: &str) -> bool {
        has_words(&self.words(), search)
    }

    fn words(&self) -> String {
        let mut words = vec![self.title()];
        for turn in &self.turns {
            words.extend([&*turn.question, &turn.answer]);
            words.extend(turn.figures.iter().map(|figure| &*figure.shown().sql));
        }
        words.join("\n")
    }

    /// Adds the turn, or puts it in the place of the one with its ID.
    pub fn put(&mut self, turn: &Turn) {
        self.changed = written_time(SystemTime::now());
        self.made_by_calls
            .retain(|name, _| !turn.made.contains(name));
        match self.turns.iter_mut().find(|known| known.id == turn.id) {
            Some(known) => known.clone_from(turn),
            None => self.turns.push(turn.clone()),
        }
    }

    pub fn turn(&self, id: &str) -> Result<&Turn> {
        self.turns
            .iter()
            .find(|turn| turn.id == id)
            .ok_or_else(out_of_date)
    }

    pub fn figure(&self, place: &Place) -> Result<&Figure> {
        let figure = self.turn(&place.turn)?.figures.get(place.figure);
        figure
            .filter(|figure| figure.shown().result == place.result)
            .ok_or_else(out_of_date)
    }

    pub fn turn_mut(&mut self, id: &str) -> Result<&mut Turn> {
        self.turns
            .iter_mut()
            .find(|turn| turn.id == id)
            .ok_or_else(out_of_date)
    }

    pub fn figure_mut(&mut self, place: &Place) -> Result<&mut Figure> {
        self.figure(place)?;
        Ok(&mut self.turn_mut(&place.turn)?.figures[place.figure])
    }

    pub fn forget_result(&mut self, id: &str) -> Result<()> {
        let has_it = |figure: &Figure| figure.original.result.as_deref() == Some(id);
        let at = self
            .turns
            .iter()
            .position(|turn| turn.figures.iter().any(has_it))
            .ok_or_else(no_such_result)?;
        let turn = &mut self.turns[at];
        if turn.run.is_none() {
            self.turns.remove(at);
        } else {
            turn.figures
                .iter_mut()
                .filter(|figure| has_it(figure))
                .for_each(|figure| figure.original.result = None);
        }
        Ok(())
    }

    /// A warning for each scratch table that `sql` reads, and that was saved from other data than `dataset`.
    pub fn stale_scratch_tables(&self, sql: &str, dataset: &str) -> Vec<String> {
        let by_turns = self
            .turns
            .iter()
            .flat_map(|turn| turn.made.iter().map(|name| (name, &turn.dataset)));
        let saved_from = BTreeMap::from_iter(by_turns.chain(&self.made_by_calls));
        let stale = saved_from
            .into_iter()
            .filter(|(name, from)| *from != dataset && reads(sql, name));
        stale.map(|(name, _)| format!("the scratch table {name} was saved before the data last changed, and has the rows of then")).collect()
    }

    fn results(&self) -> Vec<String> {
        let figures = self.turns.iter().flat_map(|turn| &turn.figures);
        figures
            .flat_map(|figure| figure.edit.iter().chain([&figure.original]))
            .filter_map(|ran| ran.result.clone())
            .collect()
    }
}

impl Turn {
    /// Its run, if it has one whose record is still there.
    pub fn past(&self, home: &Home) -> Option<Past> {
        Past::read(home, self.run.as_ref()?).ok()
    }
}

impl Figure {
    pub fn of(original: Ran) -> Self {
        Self {
            step: None,
            original,
            edit: None,
            sort: None,
            charts: Vec::new(),
        }
    }

    pub fn step_in<'a>(&self, past: Option<&'a Past>) -> Option<&'a PastStep> {
        past?.step(self.step?)
    }

    pub fn shown(&self) -> &Ran {
        self.edit.as_ref().unwrap_or(&self.original)
    }
}

pub fn has_words(text: &str, search: &str) -> bool {
    let text = text.to_lowercase();
    search
        .to_lowercase()
        .split_whitespace()
        .all(|word| text.contains(word))
}

/// Whether the query names the table, and has no CTE of that name.
fn reads(sql: &str, table: &str) -> bool {
    mentions(sql, table) && !sql.to_lowercase().contains(&format!("{table} as ("))
}

fn root(visitor: &Visitor) -> PathBuf {
    visitor.folder.join("conversations")
}

pub fn gone() -> Error {
    Error::of(ErrorKind::NotFound, "that conversation is not here")
        .hint("it was deleted, or another visitor made it.")
}

pub fn no_such_result() -> Error {
    Error::of(ErrorKind::NotFound, "that result is not here")
        .hint("it was deleted, or replaced in another tab. Run its query again.")
}

pub fn out_of_date() -> Error {
    Error::of(ErrorKind::Conflict, "this has been changed in another tab").hint("reload the page.")
}
