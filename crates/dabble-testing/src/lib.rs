//! Input files for tests, and databases on the servers that `scripts/test-servers` starts.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

mod delta;
pub mod servers;
pub mod web;

use std::io::Write;
use std::path::PathBuf;

pub use delta::DeltaTable;
use serde_json::Value;

/// Writes files into a test's own folder.
pub trait Files {
    fn path(&self, name: &str) -> PathBuf;

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    fn sqlite(&self, name: &str, script: &str) -> &Self {
        rusqlite::Connection::open(self.path(name))
            .unwrap()
            .execute_batch(script)
            .unwrap();
        self
    }

    fn parquet(&self, name: &str, select: &str) {
        self.write(name, "");
        let copy = format!(
            "COPY ({select}) TO '{}' (FORMAT parquet)",
            self.path(name).display()
        );
        duckdb::Connection::open_in_memory()
            .unwrap()
            .execute_batch(&copy)
            .unwrap();
    }

    fn zip(&self, name: &str, members: &[(&str, &str)]) -> &Self {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (member, content) in members {
            zip.start_file(*member, zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(content.as_bytes()).unwrap();
        }
        self.write(name, zip.finish().unwrap().into_inner())
    }

    fn duckdb(&self, name: &str, script: &str) -> &Self {
        duckdb::Connection::open(self.path(name))
            .unwrap()
            .execute_batch(script)
            .unwrap();
        self
    }

    fn bson(&self, name: &str, documents: impl IntoIterator<Item = bson::Document>) -> &Self {
        self.write(
            name,
            documents
                .into_iter()
                .flat_map(|document| document.to_vec().unwrap())
                .collect::<Vec<_>>(),
        )
    }
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(content.as_ref()).unwrap();
    packed.finish().unwrap()
}

/// For numbers with more digits than `json!` keeps.
#[track_caller]
pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}
