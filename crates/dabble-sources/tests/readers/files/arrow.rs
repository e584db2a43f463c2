use std::collections::HashMap;
use std::sync::Arc;

use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use dabble_testing::Files;
use duckdb::arrow::array::*;
use duckdb::arrow::datatypes::{DataType, Field, Int8Type, Schema};
use serde_json::json;

use crate::databases::types;
use crate::support::Workspace;

fn batch() -> RecordBatch {
    let columns: [(&str, ArrayRef); 5] = [
        (
            "kind",
            Arc::new(DictionaryArray::<Int8Type>::from_iter([Some("a"), None])),
        ),
        ("at", Arc::new(TimestampSecondArray::from(vec![86_401, 0]))),
        ("day", Arc::new(Date64Array::from(vec![86_400_000, 0]))),
        ("clock", Arc::new(Time32SecondArray::from(vec![61, 0]))),
        (
            "took",
            Arc::new(DurationMillisecondArray::from(vec![1500, 0])),
        ),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn file(batch: &RecordBatch, compression: Option<CompressionType>) -> Vec<u8> {
    let options = IpcWriteOptions::default()
        .try_with_compression(compression)
        .unwrap();
    let mut writer =
        FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn stream() -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch().schema()).unwrap();
    writer.write(&batch()).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn files_and_streams_keep_the_types_that_parquet_lacks() {
    let files = [
        None,
        Some(CompressionType::LZ4_FRAME),
        Some(CompressionType::ZSTD),
    ]
    .map(|packed| file(&batch(), packed));
    for content in files.into_iter().chain([stream()]) {
        let workspace = Workspace::new();
        workspace.write("a", content);
        assert_eq!(
            types(&workspace, "a", "a"),
            "kind VARCHAR, at TIMESTAMP, day DATE, clock TIME, took INTERVAL"
        );
        assert_eq!(
            workspace.rows("a", "SELECT COLUMNS(*)::VARCHAR FROM a LIMIT 1"),
            json!([[
                "a",
                "1970-01-02 00:00:01",
                "1970-01-02",
                "00:01:01",
                "00:00:01.5"
            ]])
        );
    }
}

#[test]
fn arrows_own_extension_types_are_kept() {
    let extension = [("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())];
    let field = Field::new("id", DataType::FixedSizeBinary(16), false)
        .with_metadata(HashMap::from(extension));
    let ids = FixedSizeBinaryArray::try_from_iter([[7; 16]].iter()).unwrap();
    let batch =
        RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(ids)]).unwrap();
    let workspace = Workspace::new();
    workspace.write("a.arrow", file(&batch, None));
    assert_eq!(types(&workspace, "a.arrow", "a"), "id UUID");
}

#[test]
fn damage_is_an_error_and_a_missing_end_a_note() {
    let workspace = Workspace::new();
    let whole = file(&batch(), None);
    workspace
        .write("a", &whole[..whole.len() - 9])
        .fails("a", &["Arrow", "cut short"]);
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..20 {
        let mut damaged = whole.clone();
        damaged[random.usize(8..whole.len())] = 0x7f;
        _ = workspace.write("a", damaged).try_load("a");
    }
    workspace.write("a", &stream()[..stream().len() - 8]);
    assert!(workspace.notes("a").contains("no closing mark"));
}

#[test]
fn a_column_that_cannot_keep_its_name_is_noted() {
    let ones = || Arc::new(Int32Array::from(vec![1])) as ArrayRef;
    let batch = RecordBatch::try_from_iter([("n", ones()), ("N", ones())]).unwrap();
    let workspace = Workspace::new();
    workspace.write("a.arrow", file(&batch, None));
    assert_eq!(types(&workspace, "a.arrow", "a"), "n INTEGER, N_1 INTEGER");
    assert!(workspace.notes("a.arrow").contains("\"N\" is called N_1"));
}
