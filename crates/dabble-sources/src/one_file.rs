//! The reader for one file, by its format.

use std::path::Path;

use dabble_core::{Error, Result};
use dabble_store::load::Reader;

use crate::detect::Format;
use crate::{Options, files, mongo, postgres};

pub(super) fn reader(path: &Path, format: Format, options: &Options) -> Result<Box<dyn Reader>> {
    match format {
        Format::Database(kind) => (kind.open)(path, options),
        Format::PostgresScript => postgres::Dump::file(path, postgres::Form::Script, options),
        Format::Empty if mongo::is_dump(&[path.to_owned()]) => {
            (mongo::COLLECTION.open)(path, options)
        }
        Format::Empty => Err(Error::new("it is empty")
            .hint("the export or the copy probably failed; make it again.")),
        Format::Json | Format::Parquet | Format::Workbook | Format::Delimited => {
            Ok(Box::new(files::Files::single(path, format, options)?))
        }
    }
}
