//! Plain files and Delta tables, singly, by glob or as a folder.

mod arrow;
pub(crate) mod constants;
#[cfg(feature = "delta")]
pub(crate) mod delta;
mod grid;
mod json;
mod opened;
mod parquet;
mod part;
mod settings;
mod values;
mod workbook;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use arrow::is_arrow;
use dabble_core::text::{count, some_of};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{Identity, Job, Loader, Reader, TablePath};
use opened::{Content, Opened};
use part::{FileTable, Part};
pub(crate) use part::{Notes, PathValues};
pub(crate) use settings::{Settings, is_ignored, is_option};
pub(crate) use workbook::html::is_html;

use crate::detect::Format;
use crate::options::advice_for;
use crate::tree::{Entry, Grouping, Piece, Scope, disk, names};
use crate::{Options, encoding, unpack};

/// A file with its format, or with the reason why it has none.
pub(super) type Member = (PathBuf, Result<Format>);

pub(super) struct Files {
    /// The file, the folder or the glob, as it was named.
    source_path: PathBuf,
    scope: Scope,
    /// The folder that the files' paths are taken from.
    root: PathBuf,
    /// For copies of objects, the prefix in their bucket that `root` stands for.
    prefix: Option<PathBuf>,
    files: Vec<Member>,
    options: Options,
    /// The options that name no member, parsed.
    settings: Arc<Settings>,
}

impl Files {
    pub fn on_disk(source_path: &Path, files: Vec<Member>, options: &Options) -> Result<Self> {
        let (scope, root) = match &files[..] {
            [(only, Ok(Format::Delta))] if only == source_path => {
                (Scope::File, only.parent().unwrap_or(only))
            }
            _ => (disk::scope_of(source_path), disk::root_of(source_path)),
        };
        // A file that is named alone has no members.
        let general = if scope == Scope::File {
            options.clone()
        } else {
            options.general()
        };
        if general.get("ignore").is_some() {
            return Err(Error::of(
                ErrorKind::Usage,
                "the option `ignore` is for a member of a folder",
            )
            .hint("name the member, as in `exports?old.csv:ignore=true`."));
        }
        if general.get("version").is_some()
            && !matches!(files[..], [(_, Ok(Format::Delta) | Err(_))])
        {
            return Err(Error::of(
                ErrorKind::Usage,
                "the option `version` is for one Delta table",
            )
            .hint("name the table's folder, or that member, as in `lake?orders:version=3`."));
        }
        Ok(Self {
            source_path: source_path.to_owned(),
            scope,
            root: root.to_owned(),
            prefix: None,
            files,
            options: options.clone(),
            settings: Arc::new(Settings::new(&general)?),
        })
    }

    /// Objects from below `prefix`, whose copies are in a folder that is laid out as the `bucket` is.
    pub fn copied(
        bucket: &Path,
        prefix: &Path,
        scope: Scope,
        files: Vec<Member>,
        options: &Options,
    ) -> Result<Self> {
        let files = Self::on_disk(&bucket.join(prefix), files, options)?;
        Ok(Self {
            scope: if files.scope == Scope::File {
                Scope::File
            } else {
                scope
            },
            prefix: Some(prefix.to_owned()),
            ..files
        })
    }

    /// Whether one odd file gives a warning, where it would otherwise stop the load.
    fn is_lenient(&self, job: &Job<'_>) -> bool {
        self.scope != Scope::File && !job.options.strict
    }

    fn part(&self, file: &Path) -> Result<Part> {
        let relative = disk::relative(file, &self.root);
        let own = self.options.only_for(&relative);
        let settings = if own.is_empty() {
            self.settings.clone()
        } else if own.get("combine").is_some() {
            return Err(Error::of(
                ErrorKind::Usage,
                "the option `combine` is for a whole source",
            )
            .hint("give it without a member, or name that folder as a source of its own."));
        } else {
            Arc::new(Settings::new(&self.options.for_file(&relative))?)
        };
        let key = self.prefix.clone().unwrap_or_default().join(&relative);
        Ok(Part {
            file: file.to_owned(),
            is_member: self.scope != Scope::File,
            relative,
            name: None,
            constants: constants::of_path(&key, &settings),
            settings,
            notes: Vec::new(),
        })
    }

    /// The tables of every file, and the errors of the files that are left out and are a part of no table.
    fn open_all(&self, loader: &mut Loader<'_>) -> Result<(Vec<Opened>, Vec<Error>)> {
        let job = loader.job();
        let mut opened = Vec::new();
        let mut unreadable = Vec::new();
        for (file, format) in &self.files {
            let part = self.part(file)?;
            match format
                .clone()
                .and_then(|format| open(file, format, &part, loader))
            {
                Ok(tables) => opened.extend(tables),
                Err(error) if self.is_lenient(job) && job.tolerates(&error) => {
                    unreadable.push((part.locate_error(error), part))
                }
                Err(error) => return Err(part.locate_error(error)),
            }
        }
        let mut stand_ins = Vec::new();
        let mut errors = Vec::new();
        for (error, part) in unreadable {
            match Opened::stand_ins(&part, &error, &opened) {
                none if none.is_empty() => errors.push(error),
                some => stand_ins.extend(some),
            }
        }
        if !stand_ins.is_empty() {
            opened.extend(stand_ins);
            opened.sort_by(|a, b| a.relative().cmp(b.relative()));
        }
        Ok((opened, errors))
    }

    /// Loads parts of one format as one table.
    fn load(&self, path: &TablePath, parts: &[Opened], loader: &mut Loader<'_>) -> Result<()> {
        let mut grids = Vec::new();
        let mut jsons = Vec::new();
        let mut parquets = Vec::new();
        let mut notes = Notes::default();
        for Opened { part, content } in parts {
            notes.add_for_file(part, parts.len(), &part.notes);
            match content {
                Content::Grid(grid) => grids.push((part, grid)),
                Content::Json(json) => jsons.push((part, json)),
                Content::Parquet(parquet) | Content::Delta(parquet) => {
                    parquets.push((part, parquet))
                }
                Content::Unreadable(error, _) => return Err(error.clone()),
            }
        }
        let settings = Settings {
            lenient: self.is_lenient(loader.job()),
            ..Settings::of_table(parts.iter().map(|opened| &*opened.part.settings))
        };
        let index = loader.tables().len();
        if !grids.is_empty() {
            grid::load(loader, path, &grids, &settings)?;
        } else if !jsons.is_empty() {
            json::load(loader, path, &jsons, &settings)?;
        } else {
            parquet::load(loader, path, &parquets, &settings)?;
        }

        let table = &mut loader.tables()[index];
        notes.attach_to(table);
        if let [only] = parts {
            table.files = vec![(only.part.label(), table.rows)];
        }
        if self.scope != Scope::File {
            let member = common_path(parts);
            let warnings = table.warnings.iter_mut().map(|(_, text)| text);
            for text in table.notes.iter_mut().chain(warnings) {
                *text = advice_for(member, text);
            }
        }
        table.notes.splice(..0, combined_note(parts));
        Ok(())
    }

    fn formats(&self) -> impl Iterator<Item = Format> {
        self.files.iter().flat_map(|(_, format)| format).copied()
    }
}

fn open(file: &Path, format: Format, part: &Part, loader: &mut Loader<'_>) -> Result<Vec<Opened>> {
    let settings = &part.settings;
    let job = loader.job();
    let mut notes = Vec::new();
    job.report(&part.label(), 0, 0)?;
    let found = match format {
        Format::Parquet => Content::wrap(vec![parquet::open(file, loader)?], Content::Parquet),
        Format::Arrow => Content::wrap(vec![arrow::open(file, loader)?], Content::Parquet),
        #[cfg(feature = "delta")]
        Format::Delta => Content::wrap(
            vec![delta::open(file, settings.version, loader)?],
            Content::Delta,
        ),
        #[cfg(not(feature = "delta"))]
        Format::Delta => {
            return Err(Error::new("this build of dabble reads no Delta table")
                .hint("build it with the feature `delta`."));
        }
        Format::Html => Content::wrap(
            workbook::html::open(file, part, loader, &mut notes)?,
            Content::Grid,
        ),
        Format::Workbook => Content::wrap(workbook::open(file, part, loader)?, Content::Grid),
        Format::Json => {
            let text = encoding::utf8(
                file,
                unpack::Piece::Value,
                settings.encoding,
                job,
                &mut notes,
            )?;
            Content::wrap(json::open(&text, settings, job)?, Content::Json)
        }
        _ => {
            let text = encoding::utf8(
                file,
                unpack::Piece::Line,
                settings.encoding,
                job,
                &mut notes,
            )?;
            Content::wrap(grid::of_text(text, part, job)?, Content::Grid)
        }
    };
    let opened = |table: FileTable<Content>| Opened {
        part: Part {
            name: table.name,
            notes: notes.iter().cloned().chain(table.notes).collect(),
            ..part.clone()
        },
        content: table.content,
    };
    Ok(found.into_iter().map(opened).collect())
}

/// The one file of a table, or else the nearest folder that holds them all.
fn common_path(parts: &[Opened]) -> &Path {
    let holds_all = |path: &&Path| parts.iter().all(|part| part.relative().starts_with(path));
    let mut paths = parts[0].relative().ancestors();
    paths.find(holds_all).unwrap_or(Path::new(""))
}

fn combined_note(parts: &[Opened]) -> Option<String> {
    let [first, _, ..] = parts else { return None };
    let shape = first.shape();
    let gaps = if parts.iter().all(|part| shape.same_columns(&part.shape())) {
        ""
    } else {
        "; a column that a file lacks is NULL"
    };
    let files = count(parts.len() as u64, "file");
    Some(format!(
        "it holds {files}{gaps} (`?combine=false` keeps them separate)"
    ))
}

/// A file that cannot be read, and what is left out with it.
struct Failure {
    error: Error,
    fate: String,
}

impl Failure {
    fn of_file(error: Error) -> Self {
        Self {
            error,
            fate: "The whole file is left out.".to_owned(),
        }
    }

    fn of_table(mut error: Error, parts: &[Opened]) -> Self {
        if parts.len() == 1 {
            return Self::of_file(error);
        }
        let files: Vec<_> = parts.iter().map(|opened| opened.part.label()).collect();
        let named = files.iter().filter(|file| error.message.contains(*file));
        let file = named
            .max_by_key(|file| file.len())
            .map_or("FILE", String::as_str);
        let way_out = advice_for(
            Path::new(file),
            "`?ignore=true` loads the table without that file.",
        );
        error.hint = Some(format!("{} {way_out}", error.hint.unwrap_or_default()));
        Self {
            error,
            fate: format!("The table of {} is left out.", some_of(&files, 5)),
        }
    }
}

impl Reader for Files {
    fn identity(&self) -> Identity {
        let grouping = match self.scope {
            Scope::File => None,
            Scope::Folder => Some(Identity::of("folder")),
            Scope::Glob => Some(Identity::of("glob").with_path("below", &self.root)),
        };
        Identity::of("files")
            .with_each("grouping", grouping)
            .with("options", self.options.identity())
    }

    fn path(&self) -> &Path {
        &self.source_path
    }

    fn files(&self) -> Vec<PathBuf> {
        let own = |(path, format): &Member| match format {
            Ok(Format::Delta) => [
                disk::files_at(path),
                disk::files_at(&path.join(names::DELTA_LOG)),
            ]
            .concat(),
            _ => vec![path.clone()],
        };
        self.files.iter().flat_map(own).collect()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Upload
    }

    fn has_native_duckdb_types(&self) -> bool {
        self.formats().any(Format::is_columnar)
    }

    fn can_read_in_place(&self) -> bool {
        self.formats()
            .any(|format| matches!(format, Format::Parquet))
    }

    fn may_be_left_out(&self) -> bool {
        true
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let job = loader.job();
        let (parts, errors) = self.open_all(loader)?;
        let mut failures: Vec<_> = errors.into_iter().map(Failure::of_file).collect();
        let grouping = Grouping {
            scope: self.scope,
            combine: self.settings.combine,
            in_object_store: self.prefix.is_some(),
        };
        let tables = grouping.tables(parts);
        let by_shape = self.scope == Scope::Glob && self.settings.combine.is_none();
        if by_shape && tables.len() > 1 && self.files.len() > 1 {
            let tables = count(tables.len() as u64, "table");
            loader
                .note(format!("its files differ in shape, so they make {tables} (`?combine=true` joins them by name)"));
        }
        for (path, parts) in &tables {
            let before = loader.tables().len();
            match self.load(path, parts, loader) {
                Ok(()) => {}
                Err(error) if self.is_lenient(job) && job.tolerates(&error) => {
                    loader.keep_tables(before)?;
                    failures.push(Failure::of_table(
                        error.reading(&self.root.join(common_path(parts))),
                        parts,
                    ));
                }
                Err(error) => return Err(error),
            }
        }
        // A workbook stands in for each sheet of its neighbour.
        failures.dedup_by(|a, b| a.error.message == b.error.message);
        for Failure { error, fate } in &failures {
            // A warning is kept with the dataset, and read where the whole path means nothing.
            let mut error = error.clone();
            error.message = error
                .message
                .replacen(&*self.root.join("").to_string_lossy(), "", 1);
            loader.warn_of_failure(&error, fate);
        }
        match failures.into_iter().next() {
            Some(first) if loader.tables().is_empty() => Err(first.error),
            _ => Ok(()),
        }
    }
}
