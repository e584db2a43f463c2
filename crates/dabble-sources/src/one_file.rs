//! The reader for one file, by its format.

use std::path::Path;

use dabble_core::{Error, Result};
use dabble_store::load::Reader;

use crate::detect::Format;
use crate::{Options, duckdb, files, mongo, postgres, sqlite};

pub(super) fn reader(path: &Path, format: Format, options: &Options) -> Result<Box<dyn Reader>> {
    let postgres = |form| postgres::Dump::new(path, vec![(path.to_owned(), form)], options);
    let plain = |what, reader: Box<dyn Reader>| options.allow(&[], what).map(|()| reader);
    match format {
        Format::Sqlite => plain("a SQLite file", Box::new(sqlite::SqliteFile::new(path))),
        Format::DuckDb => plain("a DuckDB file", Box::new(duckdb::DuckDbFile::new(path))),
        Format::Bson => plain("a BSON file", Box::new(mongo::Dump::collection(path))),
        Format::MongoArchive => plain("a MongoDB archive", Box::new(mongo::Dump::archive(path))),
        Format::PostgresScript => Ok(Box::new(postgres(postgres::Form::Script)?)),
        Format::PostgresArchive => Ok(Box::new(postgres(postgres::Form::Custom)?)),
        Format::PostgresTar => Ok(Box::new(postgres(postgres::Form::Tar)?)),
        Format::Empty if mongo::is_dump(&[path.to_owned()]) => reader(path, Format::Bson, options),
        Format::Empty => Err(Error::new("it is empty").hint("the export or the copy probably failed; make it again.")),
        Format::Json | Format::Parquet | Format::Workbook | Format::Delimited => {
            Ok(Box::new(files::Files::single(path, format, options)?))
        }
    }
}
