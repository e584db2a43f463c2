//! S3 and the stores that speak its protocol. Parquet is read in place where DuckDB can; the rest is fetched.

mod bucket;
mod httpfs;
mod layout;
mod settings;
mod views;

use std::path::{Path, PathBuf};

use dabble_core::text::{bytes, count, some_of};
use dabble_core::{At, Result};
use dabble_store::load::{Identity, Loader, Reader};
use dabble_store::{DatasetKind, LoadOptions, Store};
pub(crate) use httpfs::access_for;

use self::bucket::{Bucket, Object};
use self::layout::{Group, Selection, Shape};
use self::settings::Settings;
use crate::detect::{Format, detect};
use crate::files::{Files, Grouping};
use crate::kind::{Connected, Field, ServerKind};
use crate::live::{Address, Filter, Login};
use crate::{Options, members, one_file};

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
        Field::new("region", "Region", "eu-west-1").setting("region"),
        Field::new("endpoint", "Endpoint, if not AWS", "http://localhost:9000").setting("endpoint"),
    ],
    tls_option: None,
    open: |address, store, options| {
        let lake = Lake::list(address, store, options)?;
        Ok(Connected {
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
        } else if !selection.groups.iter().any(Group::may_be_parquet) {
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
    fn copy(&self, bucket: &Bucket, groups: &[&Group], loader: &mut Loader<'_>) -> Result<()> {
        let objects: Vec<_> = groups.iter().flat_map(|group| &group.objects).collect();
        let (job, size) = (loader.job(), objects.iter().map(|object| object.size).sum());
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

        groups
            .iter()
            .try_for_each(|group| self.read_copy(group, &folder, loader))
            .map_err(|mut error| {
                error.message = error.message.replace(
                    &*folder.to_string_lossy(),
                    &format!("s3://{}", self.settings.bucket),
                );
                error
            })
    }

    /// Reads one table's files, under the name that its view would have.
    fn read_copy(&self, group: &Group, folder: &Path, loader: &mut Loader<'_>) -> Result<()> {
        let (mut plain, mut skipped) = (Vec::new(), Vec::new());
        for file in group.objects.iter().map(|object| folder.join(&object.key)) {
            match detect(&file).reading(&file) {
                Ok(
                    format
                    @ (Format::Json | Format::Parquet | Format::Workbook | Format::Delimited),
                ) => plain.push((file, format)),
                format if self.selection.shape == Shape::Object => {
                    return one_file::reader(&file, format?, &self.file_options)?
                        .read(loader)
                        .reading(&file);
                }
                Err(error) if group.may_be_parquet() => return Err(error),
                _ => skipped.push(file),
            }
        }
        if !skipped.is_empty() {
            loader.note(members::skipped_note(folder, &skipped));
        }
        let before = loader.tables().len();
        let options = self.file_options.clone().or("combine", "true");
        Files::several(folder, Grouping::Glob(folder.to_owned()), plain, &options)?.read(loader)?;
        loader.tables()[before..]
            .iter_mut()
            .for_each(|table| _ = table.path.splice(..0, group.path.clone()));
        Ok(())
    }
}

impl Reader for Lake {
    fn identity(&self) -> Identity {
        let objects = self
            .selection
            .groups
            .iter()
            .flat_map(|group| &group.objects);
        Identity::of("s3")
            .with("server", self.settings.server().as_str())
            .with_each("object", objects.map(Object::identity))
            .with_each(
                "left out",
                self.selection.left_out.iter().flat_map(|(_, names)| names),
            )
            .with_each("why it is copied", self.httpfs.as_ref().err())
    }

    fn path(&self) -> &Path {
        self.address.as_path()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Connector
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let bucket = Bucket::open(&self.settings, loader.job().cancel())?;
        for (why, names) in self
            .selection
            .left_out
            .iter()
            .filter(|(_, names)| !names.is_empty())
        {
            loader.note(format!("left out, {why}: {}", some_of(names, 10)));
        }
        let (mut viewed, mut copied) = (Vec::new(), Vec::new());
        for group in &self.selection.groups {
            if self.httpfs.is_ok()
                && self.file_options.is_empty()
                && views::is_possible(group, &bucket)?
            {
                viewed.push(group);
            } else {
                copied.push(group);
            }
        }
        if let (Ok(httpfs), false) = (&self.httpfs, viewed.is_empty()) {
            views::add(self, httpfs, &bucket, &viewed, loader)?;
        }
        if copied.is_empty() {
            Ok(())
        } else {
            self.copy(&bucket, &copied, loader)
        }
    }
}
