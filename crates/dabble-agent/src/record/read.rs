//! Past runs, read back from their records.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;

use dabble_core::text::{count, shorten, some_of};
use dabble_core::{At, Error, Result};
use serde::{Deserialize, Serialize};

use super::{folder, path_of};
use crate::event::VERSION;
use crate::{DatasetRef, Event, Home, Outcome, tools};

/// A run as a list shows it.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub run: String,
    /// ISO 8601, in UTC.
    pub at: String,
    pub question: String,
    pub planner: String,
    /// The one that it started on.
    pub dataset: DatasetRef,
    /// None if it was killed, or still runs.
    pub outcome: Option<Outcome>,
}

/// The latest `most` runs, newest first. Only the first and the last line of those records are read, and a record
/// whose first line cannot be read is left out.
pub fn list(home: &Home, most: usize) -> Result<Vec<Summary>> {
    Ok(ids(home)?
        .into_iter()
        .filter_map(|run| summary(&path_of(home, &run), run))
        .take(most)
        .collect())
}

/// The events of the run with this ID, or with the only ID that starts so. The first is `Started`, and the last is
/// `Finished` unless the run is unfinished.
pub fn read(home: &Home, id: &str) -> Result<Vec<Event>> {
    let path = path_of(home, &find(home, id)?);
    events(&std::fs::read(&path).reading(&path)?).reading(&path)
}

/// Newest first.
fn ids(home: &Home) -> Result<Vec<String>> {
    let files = match folder(home).read_dir() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        files => files.reading(&folder(home))?,
    };
    let id = |file: std::fs::DirEntry| {
        Some(
            file.file_name()
                .to_str()?
                .strip_suffix(".jsonl")?
                .to_owned(),
        )
    };
    let mut ids: Vec<_> = files.flatten().filter_map(id).collect();
    ids.sort_unstable_by(|a, b| b.cmp(a));
    Ok(ids)
}

/// `id` is only compared with the names in the folder, and never becomes a path.
fn find(home: &Home, id: &str) -> Result<String> {
    let mut ids = ids(home)?;
    ids.retain(|run| !id.is_empty() && run.starts_with(id));
    match ids.as_slice() {
        [] => Err(
            Error::new(format!("there is no run {:?}", shorten(id, 100)))
                .hint("`dabble runs` lists them."),
        ),
        [only] | [.., only] if ids.len() == 1 || only == id => Ok(only.clone()),
        _ => Err(Error::new(format!(
            "{} start with {id}: {}",
            count(ids.len() as u64, "run"),
            some_of(&ids, 5)
        ))
        .hint("give more of the ID.")),
    }
}

fn events(record: &[u8]) -> Result<Vec<Event>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    // A line without its end was being written when the process was killed.
    let lines: Vec<_> = record
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| line.ends_with(b"\n"))
        .collect();
    let first = lines
        .first()
        .and_then(|line| serde_json::from_slice::<Versioned>(line).ok());
    if first.is_some_and(|first| first.version > VERSION) {
        return Err(Error::new("a newer dabble wrote it").hint("upgrade dabble."));
    }
    let damaged = |why: String| {
        Error::new(why).hint("the record is damaged; remove it, and ask the question again.")
    };
    let parse = |(line, number): (&&[u8], usize)| {
        event(line).map_err(|_| damaged(format!("line {number} is not an event")))
    };
    let events = lines
        .iter()
        .zip(1..)
        .map(parse)
        .collect::<Result<Vec<Event>>>()?;
    match events.first() {
        Some(Event::Started { .. }) => Ok(events),
        _ => Err(damaged(
            "it does not begin with the start of a run".to_owned(),
        )),
    }
}

fn event(line: &[u8]) -> Result<Event> {
    let mut event = serde_json::from_slice(line)?;
    if let Event::Returned {
        tool,
        data,
        artifacts,
        ..
    } = &mut event
        && !data.is_null()
    {
        **artifacts = tools::artifacts(tool, data)?;
    }
    Ok(event)
}

fn summary(path: &Path, run: String) -> Option<Summary> {
    #[derive(Deserialize)]
    struct Ending {
        outcome: Outcome,
    }
    let file = File::open(path).ok()?;
    let mut first = String::new();
    BufReader::new(&file).read_line(&mut first).ok()?;
    let Event::Started {
        at,
        question,
        planner,
        dataset,
        ..
    } = serde_json::from_str(&first).ok()?
    else {
        return None;
    };
    let ending = last_line(&file).and_then(|line| serde_json::from_slice::<Ending>(&line).ok());
    Some(Summary {
        run,
        at,
        question,
        planner,
        dataset,
        outcome: ending.map(|ending| ending.outcome),
    })
}

/// None unless it is whole, and follows another.
fn last_line(file: &File) -> Option<Vec<u8>> {
    let size = file.metadata().ok()?.len();
    let mut wanted = 8 << 10;
    loop {
        let mut tail = vec![0; size.min(wanted) as usize];
        file.read_exact_at(&mut tail, size.saturating_sub(wanted))
            .ok()?;
        match tail
            .strip_suffix(b"\n")?
            .iter()
            .rposition(|byte| *byte == b'\n')
        {
            Some(end) => return Some(tail.split_off(end + 1)),
            None if wanted >= size => return None,
            None => wanted *= 8,
        }
    }
}

#[cfg(test)]
mod tests {
    use dabble_sandbox::Isolation;
    use serde_json::json;

    use super::*;

    const RETURNED: &str = concat!(
        r#"{"event":"returned","step":1,"tool":"run_sql","text":"","data":{"sql":"","#,
        r#""columns":["a","b"],"types":["DECIMAL(2,2)","HUGEINT"],"row_count":1,"#,
        r#""rows":[[0.10,170141183460469231731687303715884105727]],"truncated":false,"#,
        r#""text_is_cut":false,"warnings":[],"digest":{"exact":"","rounded":"","ordered":""}},"#,
        r#""millis":1}"#,
    );

    fn started(version: u32) -> String {
        let dataset = json!({"name": "shop", "kind": "upload", "id": "1", "origin": []});
        json!({"event": "started", "version": version, "run": "r", "at": "t", "question": "q", "planner": "stub",
               "dataset": dataset})
        .to_string()
    }

    fn home() -> (tempfile::TempDir, Home) {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::open(folder.path(), Isolation::None).unwrap();
        assert!(list(&home, 9).unwrap().is_empty());
        let finished = json!({"event": "finished", "run": "r", "outcome": "declined", "answer": "no".repeat(50_000),
            "queries": [], "warnings": [], "steps": 1, "usage": dabble_llm::Usage::default(), "millis": 2});
        for (run, record) in [
            ("a1", format!("{}\n{RETURNED}\n{finished}\n", started(1))),
            (
                "a2",
                format!("{}\n{RETURNED}\n{{\"event\":\"fini", started(1)),
            ),
            (
                "b",
                format!("{}\n{{\"event\":\"dreamt\"}}\n", started(VERSION + 1)),
            ),
            ("c", String::new()),
            ("../outside", format!("{}\n", started(1))),
        ] {
            dabble_core::write_atomically(&path_of(&home, run), record.as_bytes()).unwrap();
        }
        (folder, home)
    }

    #[test]
    fn runs_are_listed_newest_first() {
        let (_folder, home) = home();
        let listed = |most| {
            Vec::from_iter(
                list(&home, most)
                    .unwrap()
                    .into_iter()
                    .map(|run| (run.run, run.outcome)),
            )
        };
        assert_eq!(
            listed(9),
            [
                ("b".into(), None),
                ("a2".into(), None),
                ("a1".into(), Some(Outcome::Declined))
            ]
        );
        assert_eq!(listed(1).len(), 1);
    }

    #[test]
    fn a_record_is_read_exactly_or_refused() {
        let (_folder, home) = home();
        assert!(matches!(
            read(&home, "a1").unwrap()[..],
            [_, _, Event::Finished(_)]
        ));
        let cut = read(&home, "a2").unwrap();
        assert_eq!(
            serde_json::to_string(cut.last().unwrap()).unwrap(),
            RETURNED
        );
        for (id, said) in [
            ("a", "2 runs start with"),
            ("b", "a newer dabble"),
            ("c", "does not begin"),
            ("", "no run"),
            ("../outside", "no run"),
        ] {
            assert!(read(&home, id).unwrap_err().message.contains(said), "{id}");
        }
    }
}
