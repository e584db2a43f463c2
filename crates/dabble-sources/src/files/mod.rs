//! Plain files: CSV, JSON, Parquet and workbooks, singly, by glob or as a folder.

pub(crate) mod constants;
mod grid;
mod json;
mod opened;
mod parquet;
mod part;
mod settings;
mod symlink;
mod values;
mod workbook;

use std::path::{Path, PathBuf};

use dabble_core::text::count;
use dabble_core::{At, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{Identity, Loader, Reader, TablePath};
use grid::Grid;
use opened::{Content, Opened};
use part::{FileTable, Part};
pub(crate) use part::{Notes, PathValues};
pub(crate) use settings::Settings;

use crate::detect::Format;
use crate::tree::{Grouping, Piece, Scope, disk};
use crate::{Options, encoding};

pub(super) struct Files {
    /// The file, the folder or the glob, as it was named.
    source_path: PathBuf,
    scope: Scope,
    /// The folder that the files' paths are taken from.
    root: PathBuf,
    /// For copies of objects, the prefix in their bucket that `root` stands for.
    prefix: Option<PathBuf>,
    files: Vec<(PathBuf, Format)>,
    options: Options,
    /// The options, parsed.
    settings: Settings,
}

impl Files {
    pub fn on_disk(
        source_path: &Path,
        files: Vec<(PathBuf, Format)>,
        options: &Options,
    ) -> Result<Self> {
        Ok(Self {
            source_path: source_path.to_owned(),
            scope: disk::scope_of(source_path),
            root: disk::root_of(source_path).to_owned(),
            prefix: None,
            files,
            options: options.clone(),
            settings: Settings::new(options)?,
        })
    }

    /// Objects from below `prefix`, whose copies are in a folder that is laid out as the `bucket` is.
    pub fn copied(
        bucket: &Path,
        prefix: &Path,
        scope: Scope,
        files: Vec<(PathBuf, Format)>,
        options: &Options,
    ) -> Result<Self> {
        Ok(Self {
            scope,
            prefix: Some(prefix.to_owned()),
            ..Self::on_disk(&bucket.join(prefix), files, options)?
        })
    }

    fn open(&self, file: &Path, format: Format, loader: &mut Loader<'_>) -> Result<Vec<Opened>> {
        let settings = &self.settings;
        let job = loader.job();
        let relative = disk::relative(file, &self.root);
        let key = self.prefix.clone().unwrap_or_default().join(&relative);
        let label = relative.display().to_string();
        let mut notes = Vec::new();
        job.report(&label, 0, 0)?;
        let found = match format {
            Format::Parquet => Content::Parquet(parquet::open(file, loader)?).alone(),
            Format::Workbook => Content::wrap(
                workbook::open(file, &label, settings, loader)?,
                Content::Grid,
            ),
            Format::Json => {
                let text = encoding::utf8(file, settings.encoding, job, &mut notes)?;
                Content::wrap(json::open(&text, settings, job)?, Content::Json)
            }
            _ => {
                let text = encoding::utf8(file, settings.encoding, job, &mut notes)?;
                Content::Grid(Grid::of_text(text, &label, settings, &mut notes)?).alone()
            }
        };
        let part = |table: FileTable<Content>| Opened {
            part: Part {
                file: file.to_owned(),
                relative: relative.clone(),
                name: table.name,
                constants: constants::of_path(&key, settings),
                notes: notes.iter().cloned().chain(table.notes).collect(),
            },
            content: table.content,
        };
        Ok(found.into_iter().map(part).collect())
    }

    /// Loads parts of one format as one table.
    fn load(&self, path: &TablePath, parts: &[Opened], loader: &mut Loader<'_>) -> Result<()> {
        let mut grids = Vec::new();
        let mut jsons = Vec::new();
        let mut parquets = Vec::new();
        let mut notes = Notes::default();
        if parts.len() > 1 {
            let shape = parts[0].shape();
            let uneven = parts.iter().any(|part| !shape.same_columns(&part.shape()));
            let gaps = if uneven {
                "; a column that a file lacks is NULL"
            } else {
                ""
            };
            let files = count(parts.len() as u64, "file");
            notes.add(format!(
                "it holds {files}{gaps} (`?filename=true` adds their names, `?combine=false` keeps them separate)"
            ));
        }
        for Opened { part, content } in parts {
            notes.add_for_file(part, parts.len(), &part.notes);
            match content {
                Content::Grid(grid) => grids.push((part, grid)),
                Content::Json(json) => jsons.push((part, json)),
                Content::Parquet(parquet) => parquets.push((part, parquet)),
            }
        }
        let table = loader.tables().len();
        match parts[0].content {
            Content::Grid(_) => grid::load(loader, path, &grids, &self.settings)?,
            Content::Json(_) => json::load(loader, path, &jsons, &self.settings)?,
            Content::Parquet(_) => parquet::load(loader, path, &parquets, &self.settings)?,
        }
        notes.attach_to(&mut loader.tables()[table]);
        Ok(())
    }
}

impl Reader for Files {
    fn identity(&self) -> Identity {
        let grouping = match self.scope {
            Scope::File => None,
            Scope::Folder => Some(Identity::of("folder")),
            Scope::Glob => Some(Identity::of("glob").with_path("below", &self.root)),
        };
        let options = self
            .options
            .iter()
            .map(|(name, value)| Identity::of("option").with(name, value));
        Identity::of("files")
            .with_each("grouping", grouping)
            .with_each("option", options)
    }

    fn path(&self) -> &Path {
        &self.source_path
    }

    fn files(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(path, _)| path.clone()).collect()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Upload
    }

    fn has_native_duckdb_types(&self) -> bool {
        self.files
            .iter()
            .any(|(_, format)| matches!(format, Format::Parquet))
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let mut parts = Vec::new();
        for (file, format) in &self.files {
            parts.extend(self.open(file, *format, loader).reading(file)?);
        }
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
        tables
            .iter()
            .try_for_each(|(path, parts)| self.load(path, parts, loader))
    }
}
