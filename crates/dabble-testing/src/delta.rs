//! Writes a Delta table, commit by commit.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::Files;

pub struct DeltaTable {
    folder: PathBuf,
    next_version: u64,
}

impl Files for DeltaTable {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }
}

impl DeltaTable {
    /// Version 0, with no rows. Each column has a name and a type, as the log writes it.
    pub fn create(folder: PathBuf, columns: &[(&str, Value)], partitions: &[&str]) -> Self {
        let field = |(name, kind): &(&str, Value)| json!({"name": name, "type": kind, "nullable": true, "metadata": {}});
        let schema = json!({"type": "struct", "fields": Vec::from_iter(columns.iter().map(field))});
        let mut table = Self {
            folder,
            next_version: 0,
        };
        table.commit([
            Self::protocol(&["deletionVectors", "timestampNtz"]),
            json!({"metaData": {
                "id": "test", "format": {"provider": "parquet", "options": {}}, "schemaString": schema.to_string(),
                "partitionColumns": partitions, "configuration": {},
            }}),
        ]);
        table
    }

    /// With the columns `id` and `customer`. Its latest version has the ids 1, 3 and 4, and version 1 has 1, 2, 3 and 9.
    pub fn with_deletions(folder: PathBuf) -> Self {
        let mut table = Self::create(
            folder,
            &[("id", json!("long")), ("customer", json!("long"))],
            &["customer"],
        );
        let ids = |list: &str| format!("SELECT unnest([{list}])::BIGINT AS id");
        let first = table.add(
            "customer=1/a%20b.parquet",
            &ids("1, 2, 3"),
            json!({"customer": "1"}),
        );
        let second = table.add("customer=2/c.parquet", &ids("9"), json!({"customer": "2"}));
        table.commit([first.clone(), second.clone()]);
        let third = table.add("customer=2/d.parquet", &ids("4"), json!({"customer": "2"}));
        let thinned = table.without_row(&first, 1);
        table.commit([Self::remove(&first), thinned, Self::remove(&second), third]);
        table
    }

    pub fn protocol(features: &[&str]) -> Value {
        json!({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}})
    }

    /// Writes a file, and returns the action that adds it.
    pub fn add(&self, path: &str, select: &str, partition: Value) -> Value {
        let file = path.replace("%20", " ");
        self.parquet(&file, select);
        let size = self.path(&file).metadata().unwrap().len();
        json!({"add": {"path": path, "partitionValues": partition, "size": size, "modificationTime": 0, "dataChange": true}})
    }

    pub fn commit(&mut self, actions: impl IntoIterator<Item = Value>) {
        let lines: String = actions
            .into_iter()
            .map(|action| format!("{action}\n"))
            .collect();
        self.write(&format!("_delta_log/{:020}.json", self.next_version), lines);
        self.next_version += 1;
    }

    fn remove(add: &Value) -> Value {
        json!({"remove": {"path": add["add"]["path"], "dataChange": true}})
    }

    /// The same `add`, with a deletion vector: a roaring bitmap of one row, in a file whose UUID is all zeros.
    fn without_row(&self, add: &Value, row: u16) -> Value {
        const MAGIC: u32 = 1_681_511_377;
        const ROARING_COOKIE: u32 = 12_346;
        // One bitmap (a count of 64 bits) under the key 0, with one container of one value, which starts at byte 16.
        let words = [MAGIC, 1, 0, 0, ROARING_COOKIE, 1, 0, 16].map(u32::to_le_bytes);
        let vector = [words.as_flattened(), &row.to_le_bytes()].concat();
        let mut checksum = flate2::Crc::new();
        checksum.update(&vector);
        let file = [
            &[1][..],
            &(vector.len() as u32).to_be_bytes(),
            &vector,
            &checksum.sum().to_be_bytes(),
        ]
        .concat();
        self.write(
            "deletion_vector_00000000-0000-0000-0000-000000000000.bin",
            file,
        );
        let mut add = add.clone();
        add["add"]["deletionVector"] = json!({
            "storageType": "u", "pathOrInlineDv": "0".repeat(20), "offset": 1, "sizeInBytes": vector.len(), "cardinality": 1,
        });
        add
    }
}
