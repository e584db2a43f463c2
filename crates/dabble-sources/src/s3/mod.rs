//! S3 and the stores that speak its protocol. Parquet is read in place where DuckDB can; the rest is fetched.

mod bucket;
mod httpfs;
mod selection;
mod settings;
mod views;

use std::path::{Path, PathBuf};

use dabble_core::text::{bytes, count};
use dabble_core::{At, Result};
use dabble_store::load::{Identity, Loader, Reader};
use dabble_store::{DatasetKind, LoadOptions, Store};
pub(crate) use httpfs::access_for;

use self::bucket::{Bucket, Object};
use self::selection::{Branch, Selection};
use self::settings::Settings;
use crate::detect::detect;
use crate::files::{self, Files};
use crate::kind::{Field, NamedReader, ServerKind};
use crate::live::{Address, Filter, Login};
use crate::tree::{self, Entry, Scope};
use crate::{Options, local};

const NOT_PARQUET: &str = "as only plain Parquet is read in place";

pub(crate) const STORE: ServerKind = ServerKind {
    name: "S3",
    schemes: &["s3", "s3a"],
    login: Login::Keys,
    secret_variables: &[
        ("AWS_ACCESS_KEY_ID", "access_key_id"),
        ("AWS_SECRET_ACCESS_KEY", "secret_access_key"),
        ("AWS_SESSION_TOKEN", "session_token"),
    ],
    can_be_anonymous: false,
    fields: &[
        Field::new("host", "Bucket", "my-lake"),
        Field::new("path", "Prefix", "exports/2024/"),
        Field::new("user", "Access key ID", ""),
        Field::new("password", "Secret access key", ""),
        Field::new("region", "Region", "eu-west-1").with_option("region"),
        Field::new("endpoint", "Endpoint, if not AWS", "http://localhost:9000")
            .with_option("endpoint"),
    ],
    tls_option: None,
    open: |address, store, options| {
        let lake = Lake::list(address, store, options)?;
        Ok(NamedReader {
            name: lake.selection.name.clone(),
            reader: Box::new(lake),
        })
    },
    query: None,
};

pub(super) struct Lake {
    address: Address,
    settings: Settings,
    selection: Selection,
    /// How files are read, such as their encoding.
    file_options: Options,
    /// DuckDB's extension, or why objects are fetched instead.
    httpfs: Result<PathBuf, String>,
    cache: PathBuf,
}

impl Lake {
    /// Lists the objects now: their ETags decide whether a stored dataset still holds.
    pub fn list(address: &Address, store: &Store, options: &LoadOptions) -> Result<Self> {
        let file_options =
            address.other_options(&[&Settings::OPTIONS[..], &Filter::OPTIONS].concat());
        let mut settings = Settings::of(address)?;
        let selection = Selection::list(&mut settings, address, &options.cancel)?;
        let httpfs = if options.live.copy {
            Err("as asked".to_owned())
        } else if !selection.branches.iter().any(Branch::may_be_parquet) {
            Err(NOT_PARQUET.to_owned())
        } else {
            httpfs::find(store, &options.cancel)?
        };
        Ok(Self {
            address: address.clone(),
            settings,
            selection,
            file_options,
            httpfs,
            cache: store.object_cache(),
        })
    }

    /// Fetches objects into a folder that is laid out as the bucket is, and reads them as files.
    fn copy(&self, bucket: &Bucket, branches: &[&Branch], loader: &mut Loader<'_>) -> Result<()> {
        let objects: Vec<_> = branches
            .iter()
            .flat_map(|branch| branch.objects())
            .collect();
        let job = loader.job();
        let size = objects.iter().map(|object| object.size).sum();
        let why = self
            .httpfs
            .as_ref()
            .err()
            .map_or(NOT_PARQUET, String::as_str);
        let way_out = format!(
            "it has to be copied, {why}; name a narrower prefix or glob, or choose with `?tables=a,b`."
        );
        job.options.live.check_size(size, &way_out)?;
        let folder = job.temp_path();
        bucket.fetch(&objects, &self.cache, &folder, job)?;
        loader.note(format!(
            "{} ({}) copied from S3, {why}",
            count(objects.len() as u64, "object"),
            bytes(size)
        ));

        self.read_copies(branches, &folder, loader)
            .map_err(|mut error| {
                error.message = error.message.replace(
                    &*folder.to_string_lossy(),
                    &format!("s3://{}", self.settings.bucket),
                );
                error
            })
    }

    fn read_copies(
        &self,
        branches: &[&Branch],
        folder: &Path,
        loader: &mut Loader<'_>,
    ) -> Result<()> {
        let Selection { scope, root, .. } = &self.selection;
        let members = branches.iter().flat_map(|branch| &branch.members);
        let names: Vec<_> = members.map(Entry::relative).collect();
        self.file_options.check_members(&names)?;
        let mut plain = Vec::new();
        let mut skipped = Vec::new();
        for branch in branches {
            for member in &branch.members {
                let file = folder.join(&member.object.key);
                if files::is_ignored(&self.file_options.only_for(member.relative()))? {
                    continue;
                }
                match detect(&file, &self.file_options.for_file(member.relative())) {
                    Ok(format) if format.is_table_file() => plain.push((file, Ok(format))),
                    format if *scope == Scope::File => {
                        let reader =
                            local::file_reader(&file, format.reading(&file)?, &self.file_options)?;
                        return reader.read(loader).reading(&file);
                    }
                    Err(error) if branch.may_be_parquet() => plain.push((file, Err(error))),
                    _ => skipped.push(member.relative().to_owned()),
                }
            }
        }
        if !skipped.is_empty() {
            loader.note(format!(
                "left out as no plain table (a database is read when it is named alone): {}",
                tree::listed(&skipped)
            ));
        }
        Files::copied(folder, Path::new(root), *scope, plain, &self.file_options)?.read(loader)
    }
}

impl Reader for Lake {
    fn identity(&self) -> Identity {
        Identity::of("s3")
            .with("server", self.settings.server().as_str())
            .with_each("object", self.selection.objects().map(Object::identity))
            .with("root", &self.selection.root)
            .with_each("note", &self.selection.notes)
            .with_each("why it is copied", self.httpfs.as_ref().err())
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

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let bucket = Bucket::open(&self.settings, loader.job().cancel())?;
        for note in &self.selection.notes {
            loader.note(note);
        }
        let copied = match &self.httpfs {
            Ok(httpfs) if self.file_options.is_empty() => {
                views::add(self, httpfs, &bucket, loader)?
            }
            _ => self.selection.branches.iter().collect(),
        };
        if copied.is_empty() {
            Ok(())
        } else {
            self.copy(&bucket, &copied, loader)
        }
    }
}
