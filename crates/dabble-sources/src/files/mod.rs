//! Plain files: CSV, JSON, Parquet and workbooks, singly, by glob or as a folder.

pub(crate) mod constants;
mod grid;
mod json;
mod parquet;
mod part;
mod settings;
mod values;
mod workbook;

use std::path::{Path, PathBuf};

use dabble_core::sql::literal;
use dabble_core::text::count;
use dabble_core::{At, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{Identity, Loader, Reader, TablePath};
use grid::Grid;
pub(crate) use part::Notes;
use part::{Content, Found, Part};
pub(crate) use settings::Settings;

use crate::detect::Format;
use crate::tree::{Grouping, Piece, Scope, disk};
use crate::{Options, encoding};

pub(super) struct Files {
    /// The file, the folder or the glob, as it was named.
    named: PathBuf,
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
    pub fn on_disk(named: &Path, files: Vec<(PathBuf, Format)>, options: &Options) -> Result<Self> {
        Ok(Self {
            named: named.to_owned(),
            scope: disk::scope_of(named),
            root: disk::root_of(named).to_owned(),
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

    fn open(&self, file: &Path, format: Format, loader: &mut Loader<'_>) -> Result<Vec<Part>> {
        let settings = &self.settings;
        let job = loader.job();
        let relative = disk::relative(file, &self.root);
        let key = self.prefix.clone().unwrap_or_default().join(&relative);
        let label = relative.display().to_string();
        let mut notes = Vec::new();
        job.report(&label, 0, 0)?;
        let found: Found = match format {
            Format::Parquet => vec![(
                None,
                Content::Parquet(parquet::open(file, loader)?),
                Vec::new(),
            )],
            Format::Workbook => workbook::open(file, &label, settings, loader)?,
            Format::Json => json::open(
                &encoding::utf8(file, settings.encoding, job, &mut notes)?,
                settings,
                job,
            )?,
            _ => {
                let text = encoding::utf8(file, settings.encoding, job, &mut notes)?;
                vec![(
                    None,
                    Content::Grid(Grid::of_text(text, &label, settings, &mut notes)?),
                    Vec::new(),
                )]
            }
        };
        let part = |(name, content, own): (_, _, Vec<String>)| Part {
            file: file.to_owned(),
            relative: relative.clone(),
            name,
            content,
            constants: constants::of_path(&key, settings),
            notes: notes.iter().cloned().chain(own).collect(),
        };
        Ok(found.into_iter().map(part).collect())
    }

    /// Loads parts of one format as one table.
    fn load(&self, path: &TablePath, parts: &[Part], loader: &mut Loader<'_>) -> Result<()> {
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
                "it holds {files}{gaps} (`?filename=true` adds their names, `?combine=false` parts them)"
            ));
        }
        for part in parts {
            notes.add_of(part, parts.len(), &part.notes);
            match &part.content {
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
        notes.give(&mut loader.tables()[table]);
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
        &self.named
    }

    fn files(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(path, _)| path.clone()).collect()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Upload
    }

    fn has_any_type(&self) -> bool {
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

/// Links `file` as `name`, and returns that for SQL. DuckDB would take a file's own name for a pattern, and
/// guess its compression from it.
fn link(file: &Path, name: &Path) -> Result<String> {
    std::os::unix::fs::symlink(std::path::absolute(file)?, name).writing(name)?;
    Ok(literal(&glob::Pattern::escape(&name.to_string_lossy())))
}
