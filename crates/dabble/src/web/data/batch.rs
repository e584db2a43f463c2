//! The files of one drop. They wait here until they load, so a choice that has to be made sends nothing twice.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use axum::Json;
use axum::body::Body;
use axum::extract::Query;
use dabble_core::text::{bytes, thousands};
use dabble_core::{At, Error, ErrorKind, Result, WorkDir};
use dabble_project::{FILE_NAME, Project, documents};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::json;
use tokio::task::block_in_place;

use super::upload::Upload;
use super::{Attempt, placing, safe_path};
use crate::web::conversations::{Session, Visit};
use crate::web::reply::{Given, Reply};
use crate::web::secret;
use crate::web::visitor::Visitor;

const MAX_FILES: usize = 10_000;
/// The folder of a project that new documents go into.
const DOCUMENTS: &str = "knowledge";

#[derive(Clone)]
pub struct Batch(Arc<Content>);

struct Content {
    id: String,
    upload: Upload,
    /// What a new upload is called.
    name: String,
    /// Each is in `folder` under its place in this list.
    files: Vec<Expected>,
    are_documents: bool,
    folder: WorkDir,
}

struct Expected {
    /// In the upload's project.
    path: PathBuf,
    announced: Announced,
}

#[derive(Deserialize)]
pub struct Begin {
    files: Vec<Announced>,
    destination: Destination,
}

#[derive(Deserialize)]
struct Announced {
    /// With the folders that were dropped around it.
    name: String,
    bytes: u64,
    /// When it last changed, in milliseconds since 1970.
    modified: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Destination {
    New,
    /// The upload with this ID.
    Upload(String),
    /// The same, for files that a model is to read.
    Documents(String),
    /// The handle of a folder to add them to, or of the file that the only one replaces.
    Place(String),
}

#[derive(Deserialize)]
pub struct Which {
    batch: String,
    file: usize,
}

/// Says what each file would replace. A new batch discards the last.
pub async fn begin(visit: Visit, Given(begin): Given<Begin>) -> Reply {
    visit.compute(move |session, _| {
        let batch = Batch::new(begin, &session.visitor)?;
        let project = batch.0.upload.project();
        let file = |file: &Expected| json!({"path": file.path, "replaces": project.join(&file.path).exists()});
        let reply = json!({"batch": batch.0.id, "files": Vec::from_iter(batch.0.files.iter().map(file))});
        let _discarded = session.state().batch.replace(batch);
        Ok(reply)
    })
    .await
}

pub async fn receive(visit: Visit, Query(which): Query<Which>, body: Body) -> Reply {
    let received = receive_file(&visit, which, body).await;
    received
        .map(|()| Json(json!({})))
        .map_err(|error| visit.caller.failure(error))
}

async fn receive_file(session: &Session, which: Which, body: Body) -> Result<()> {
    let batch = Batch::find(session, &which.batch)?;
    let Expected { path, announced } = batch.0.files.get(which.file).ok_or_else(cut_short)?;
    // It gets its name only when it is whole.
    let unfinished = batch.staged(which.file).with_extension("part");
    let file = File::create(&unfinished).writing(path)?;
    if write_body(body, &file, announced.bytes)
        .await
        .writing(path)?
        != Some(announced.bytes)
    {
        return Err(cut_short());
    }
    // A report tells how fresh its data is by this.
    _ = UNIX_EPOCH
        .checked_add(Duration::from_millis(announced.modified))
        .map(|time| file.set_modified(time));
    std::fs::rename(unfinished, batch.staged(which.file)).writing(path)
}

/// Returns the number of bytes, or `None` as soon as there are more than `most`.
pub async fn write_body(body: Body, mut file: &File, most: u64) -> Result<Option<u64>> {
    let mut chunks = body.into_data_stream();
    let mut written = 0;
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| cut_short())?;
        written += chunk.len() as u64;
        if written > most {
            return Ok(None);
        }
        block_in_place(|| file.write_all(&chunk))?;
    }
    Ok(Some(written))
}

impl Batch {
    fn new(Begin { files, destination }: Begin, visitor: &Visitor) -> Result<Self> {
        check_size(&files, visitor.settings.upload_bytes)?;
        let names = files
            .iter()
            .map(|file| safe_path(&file.name))
            .collect::<Result<Vec<_>>>()?;
        let (upload, paths) = destination.place(&names, visitor)?;
        let mut seen = BTreeSet::new();
        if let Some(twice) = paths.iter().find(|path| !seen.insert(*path)) {
            return Err(Error::new(format!(
                "two of the files would be called {}",
                twice.display()
            ))
            .hint("rename one."));
        }
        Ok(Self(Arc::new(Content {
            id: secret()?,
            upload,
            name: placing::name_for(&names),
            files: paths
                .into_iter()
                .zip(files)
                .map(|(path, announced)| Expected { path, announced })
                .collect(),
            are_documents: matches!(destination, Destination::Documents(_)),
            folder: visitor.home().store.work_dir()?,
        })))
    }

    pub fn find(session: &Session, id: &str) -> Result<Self> {
        let batch = session
            .state()
            .batch
            .clone()
            .filter(|batch| batch.0.id == id);
        batch.ok_or_else(|| {
            Error::new("the uploaded files are no longer there").hint("upload them again.")
        })
    }

    /// Each of its files that would be at or below `path`: where it would be, and where it is.
    pub fn files_at<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (PathBuf, PathBuf)> + 'a {
        let project = self.0.upload.project();
        let files = self
            .0
            .files
            .iter()
            .enumerate()
            .map(move |(at, file)| (project.join(&file.path), self.staged(at)));
        files.filter(move |(place, staged)| {
            (place.starts_with(path) || path.starts_with(place)) && staged.exists()
        })
    }

    fn staged(&self, at: usize) -> PathBuf {
        self.0.folder.path().join(at.to_string())
    }

    /// Moves the files into their upload, and makes that one of the attempt's sources.
    pub fn apply(&self, attempt: &mut Attempt<'_>) -> Result<()> {
        let Content {
            upload,
            name,
            files,
            ..
        } = &*self.0;
        if !(0..files.len()).all(|at| self.staged(at).exists()) {
            return Err(cut_short());
        }
        let is_new = !upload.exists();
        if is_new {
            attempt.start_upload(upload, name)?;
        }
        let folder = upload.project();
        let change = attempt.change(&folder)?;
        for (at, file) in files.iter().enumerate() {
            change.put(&self.staged(at), &folder.join(&file.path))?;
        }
        match &files[..] {
            _ if files.iter().any(|file| file.path == Path::new(FILE_NAME)) => {}
            [first, ..] if is_new => {
                _ = Project::start(&folder, None, &placing::top(&first.path).to_string_lossy())?
            }
            _ => self.take_in(&folder, attempt.visitor)?,
        }
        upload.source().add_to(&mut attempt.sources);
        Ok(())
    }

    /// Makes a source or a document of each file that is part of no source.
    fn take_in(&self, folder: &Path, visitor: &Visitor) -> Result<()> {
        let connections = visitor.home().sources.connections();
        let mut sources = Project::open(folder)?.sources(connections)?;
        for Expected { path, .. } in &self.0.files {
            let file = folder.join(path);
            if self.0.are_documents && !documents::can_be_document(&file) {
                let hint = "a document is Markdown, text, Word, PDF or HTML. Add a table, even a data dictionary, under Sources.";
                return Err(Error::new(format!("{} is no document", path.display())).hint(hint));
            } else if self.0.are_documents || documents::is_document(&file) {
                Project::open(folder)?.list_document(&path.to_string_lossy())?;
            } else if sources
                .iter()
                .all(|source| source.member_at(&file).is_none())
            {
                // The outermost folder that no source is in, so that no table is loaded twice.
                let is_free = |outer: &&Path| {
                    sources
                        .iter()
                        .filter_map(|source| source.whole_path())
                        .all(|source| !source.starts_with(folder.join(outer)))
                };
                let outermost = path.ancestors().take_while(is_free).last().unwrap_or(path);
                Project::open(folder)?.add_source(&outermost.to_string_lossy(), connections)?;
                sources = Project::open(folder)?.sources(connections)?;
            }
        }
        Ok(())
    }
}

impl PartialEq for Batch {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Destination {
    /// The upload, and each file's path in its project.
    fn place(&self, names: &[PathBuf], visitor: &Visitor) -> Result<(Upload, Vec<PathBuf>)> {
        match self {
            Self::New => Ok((Upload::at(visitor, &secret()?), placing::first(names))),
            Self::Upload(id) => {
                let upload = Upload::find(visitor, id)?;
                let paths = placing::later(names, &upload.files());
                Ok((upload, paths))
            }
            Self::Documents(id) => {
                let upload = Upload::find(visitor, id)?;
                let documents = Vec::from_iter(
                    upload
                        .files()
                        .into_iter()
                        .filter(|file| documents::is_document(&upload.project().join(file))),
                );
                let known =
                    |name: &PathBuf| documents.iter().find(|file| file.ends_with(name)).cloned();
                let place =
                    |name: &PathBuf| known(name).unwrap_or_else(|| Path::new(DOCUMENTS).join(name));
                Ok((upload.clone(), names.iter().map(place).collect()))
            }
            Self::Place(handle) => {
                let place = visitor.path_of(handle)?;
                match (Upload::holding(&place, visitor), names) {
                    (Some((upload, below)), _) if place.is_dir() => {
                        Ok((upload, names.iter().map(|name| below.join(name)).collect()))
                    }
                    (Some((upload, below)), [_]) if place.is_file() => {
                        Ok((upload, vec![below.to_owned()]))
                    }
                    _ => Err(Error::new("that file or folder is no longer there")
                        .hint("reload the page.")),
                }
            }
        }
    }
}

fn check_size(files: &[Announced], limit: u64) -> Result<()> {
    let size = files
        .iter()
        .fold(0, |size, file| file.bytes.saturating_add(size));
    let too_much = |message: String| {
        Err(Error::of(ErrorKind::Limit, message)
            .hint("pack it into a zip archive, or add it in parts."))
    };
    if files.is_empty() {
        Err(Error::new("there is no file in that")
            .hint("choose files, or a folder that holds some."))
    } else if files.len() > MAX_FILES {
        too_much(format!(
            "an upload may hold {} files",
            thousands(MAX_FILES as u64)
        ))
    } else if size > limit {
        too_much(format!(
            "the upload is {}, over the limit of {}",
            bytes(size),
            bytes(limit)
        ))
    } else {
        Ok(())
    }
}

fn cut_short() -> Error {
    Error::new("the upload was cut short, or a file changed meanwhile")
        .hint("upload it again.")
        .needing_no_place()
}
