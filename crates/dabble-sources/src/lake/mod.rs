//! Object stores. Objects are fetched and read as files, but for Parquet on S3, which DuckDB may read in place.

pub(crate) mod azure;
mod bucket;
mod delta;
pub(crate) mod gcs;
pub(crate) mod s3;
mod selection;
mod service;

use std::path::{Path, PathBuf};

use dabble_core::text::{bytes, count};
use dabble_core::{At, Error, Note, Result};
use dabble_store::load::{Identity, Input, Job, Loader, Members, Reader};
use dabble_store::{DatasetKind, LoadOptions, Store};

use self::bucket::{Bucket, Object};
use self::selection::{Branch, Selection};
use self::service::Service;
use crate::detect::{Format, detect};
use crate::files::{self, Files};
use crate::kind::NamedReader;
use crate::live::{Address, Filter};
use crate::tree::{self, Entry, Scope};
use crate::{Options, containers, local};

const NOT_PARQUET: &str = "as only plain Parquet is read in place";

struct Lake {
    address: Address,
    service: Box<dyn Service>,
    selection: Selection,
    /// How files are read, such as their encoding.
    file_options: Options,
    /// The means to read Parquet in place, or why objects are fetched instead.
    in_place: Result<s3::InPlace, String>,
    cache: PathBuf,
}

/// For a store whose objects are always fetched.
fn open_copied(
    service: impl Service,
    address: &Address,
    store: &Store,
    options: &LoadOptions,
) -> Result<NamedReader> {
    let bucket = Bucket::open(&service, &options.cancel)?;
    let selection = Selection::list(&bucket, address)?.map_err(|refusal| refusal.error)?;
    let why = Err("as only S3 is read in place".to_owned());
    Ok(Lake::named(service, selection, why, address, store))
}

impl Lake {
    /// The objects are listed by now: their ETags decide whether a stored dataset still holds.
    fn named(
        service: impl Service,
        selection: Selection,
        in_place: Result<s3::InPlace, String>,
        address: &Address,
        store: &Store,
    ) -> NamedReader {
        NamedReader {
            name: selection.name.clone(),
            reader: Box::new(Self {
                address: address.clone(),
                file_options: address
                    .other_options(&[service.options(), &Filter::OPTIONS].concat()),
                service: Box::new(service),
                selection,
                in_place,
                cache: store.object_cache(),
            }),
        }
    }

    /// Fetches objects into a `folder` that is laid out as the bucket is. `fetched` has those so far, and gets these.
    fn fetch<'a>(
        &self,
        bucket: &Bucket<'_>,
        objects: &[&'a Object],
        folder: &Path,
        fetched: &mut Vec<&'a Object>,
        job: &Job<'_>,
    ) -> Result<()> {
        let size = fetched
            .iter()
            .chain(objects)
            .map(|object| object.size)
            .sum();
        let way_out = format!(
            "it has to be copied, {}; name a narrower prefix or glob, or choose with `?tables=a,b`.",
            self.why_copied()
        );
        job.options.live.check_size(size, &way_out)?;
        bucket.fetch(objects, &self.cache, folder, job)?;
        fetched.extend(objects);
        Ok(())
    }

    fn why_copied(&self) -> &str {
        self.in_place
            .as_ref()
            .err()
            .map_or(NOT_PARQUET, String::as_str)
    }

    fn note_on_copy(&self, fetched: &[&Object]) -> String {
        format!(
            "{} ({}) copied from {}, {}",
            count(fetched.len() as u64, "object"),
            bytes(fetched.iter().map(|object| object.size).sum()),
            self.service.name(),
            self.why_copied()
        )
    }

    fn copy(
        &self,
        bucket: &Bucket<'_>,
        branches: &[&Branch],
        folder: &Path,
        loader: &mut Loader<'_>,
    ) -> Result<()> {
        let job = loader.job();
        let Selection { scope, root, .. } = &self.selection;
        let (delta_tables, plain): (Vec<&Branch>, Vec<_>) = branches
            .iter()
            .partition(|branch| branch.delta_table.is_some());
        let members = plain
            .iter()
            .flat_map(|branch| &branch.members)
            .map(Entry::relative);
        let names: Vec<_> = members
            .chain(
                delta_tables
                    .iter()
                    .flat_map(|branch| branch.delta_table.as_deref()),
            )
            .collect();
        self.file_options.check_members(&names)?;

        let mut fetched = Vec::new();
        let objects: Vec<_> = plain.iter().flat_map(|branch| branch.objects()).collect();
        self.fetch(bucket, &objects, folder, &mut fetched, job)?;
        let mut files = Vec::new();
        for branch in delta_tables {
            let table = branch.delta_table.clone().unwrap_or_default();
            if files::is_ignored(&self.file_options.only_for(&table))? {
                continue;
            }
            let copy: PathBuf = folder.join(root).join(&table).components().collect();
            let version = files::Settings::new(&self.file_options.for_file(&table))?.version;
            let fetch = |objects: &[_]| self.fetch(bucket, objects, folder, &mut fetched, job);
            match delta::fetch(branch, &copy, version, fetch) {
                Err(error) if !job.tolerates(&error) => return Err(error),
                outcome => files.push((copy, outcome.map(|()| Format::Delta))),
            }
        }
        loader.note(self.note_on_copy(&fetched));

        let mut skipped = Vec::new();
        for branch in plain {
            for member in &branch.members {
                let file = folder.join(&member.object.key);
                if files::is_ignored(&self.file_options.only_for(member.relative()))? {
                    continue;
                }
                match detect(&file, &self.file_options.for_file(member.relative())) {
                    Ok(format) if format.is_table_file() => files.push((file, Ok(format))),
                    format if *scope == Scope::File => {
                        let reader =
                            local::file_reader(&file, format.reading(&file)?, &self.file_options)?;
                        return reader.read(loader).reading(&file);
                    }
                    Err(error) if branch.may_be_parquet() => files.push((file, Err(error))),
                    _ => skipped.push(member.relative().to_owned()),
                }
            }
        }
        if !skipped.is_empty() {
            loader.note(format!(
                "left out as no plain table (a database or an archive is read when it is named alone): {}",
                tree::listed(&skipped)
            ));
        }
        files.sort_by(|(a, _), (b, _)| a.cmp(b));
        Files::copied(folder, Path::new(root), *scope, files, &self.file_options)?.read(loader)
    }
}

impl Reader for Lake {
    fn identity(&self) -> Identity {
        Identity::of("objects")
            .with("server", self.service.server().as_str())
            .with_each("object", self.selection.objects().map(Object::identity))
            .with("root", &self.selection.root)
            .with_each("note", &self.selection.notes)
            .with_each("why it is copied", self.in_place.as_ref().err())
    }

    fn path(&self) -> &Path {
        self.address.as_path()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Connector
    }

    /// The identity has every object's ETag, so it changes when they do.
    fn expires(&self) -> bool {
        false
    }

    /// One object that is named alone may be an archive.
    fn unpack(&self, input: &Input, job: &Job<'_>) -> Result<Option<Members>> {
        let objects: Vec<_> = self.selection.objects().collect();
        let ([object], Scope::File) = (&objects[..], self.selection.scope) else {
            return Ok(None);
        };
        if !tree::names::is_archive(&object.key) {
            return Ok(None);
        }
        let folder = job.temp_path();
        let bucket = Bucket::open(&*self.service, job.cancel())?;
        self.fetch(&bucket, &objects, &folder, &mut Vec::new(), job)?;
        let rewordings = [containers::instead_of(
            &folder,
            self.service.bucket_url().as_ref(),
        )];
        let mut members = containers::members(
            input,
            &folder.join(&object.key),
            &self.file_options,
            &rewordings,
        )?;
        members
            .notes
            .push(Note::new(&input.alias, self.note_on_copy(&objects)));
        Ok(Some(members))
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        for note in &self.selection.notes {
            loader.note(note);
        }
        let bucket = Bucket::open(&*self.service, loader.job().cancel())?;
        let copied = match &self.in_place {
            Ok(in_place) if self.file_options.is_empty() => {
                in_place.add_views(self, &bucket, loader)?
            }
            _ => self.selection.branches.iter().collect(),
        };
        if copied.is_empty() {
            return Ok(());
        }
        let folder = loader.job().temp_path();
        self.copy(&bucket, &copied, &folder, loader)
            .map_err(|mut error: Error| {
                error.message = error
                    .message
                    .replace(&*folder.to_string_lossy(), &self.service.bucket_url());
                error
            })
    }
}
