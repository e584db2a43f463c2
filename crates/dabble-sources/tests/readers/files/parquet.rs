//! What a Parquet file's footer says of its values.

use std::fs::File;
use std::sync::Arc;

use base64::Engine;
use dabble_core::CancellationToken;
use dabble_testing::Files;
use duckdb::arrow::datatypes::{DataType, Field, Schema, TimeUnit, i256};
use parquet::data_type::{FixedLenByteArray, FixedLenByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::json;

use crate::support::Workspace;

fn with_footer(workspace: &Workspace, name: &str, select: &str, key: &str, value: &str) {
    let path = workspace.path(name);
    let copy = format!(
        "COPY ({select}) TO '{}' (KV_METADATA {{'{key}': '{value}'}})",
        path.display()
    );
    duckdb::Connection::open_in_memory()
        .unwrap()
        .execute_batch(&copy)
        .unwrap();
}

#[test]
fn a_named_range_index_is_a_column() {
    let workspace = Workspace::new();
    for (file, name, start, stop) in [
        ("t1", json!("id"), 10, 14),
        ("t2", json!("id"), 50, 54),
        ("u", json!(null), 7, 11),
    ] {
        let index = json!({"kind": "range", "name": name, "start": start, "stop": stop, "step": 2});
        let footer = json!({"index_columns": [index], "columns": []}).to_string();
        with_footer(
            &workspace,
            &format!("{file}.parquet"),
            "FROM range(2) t(v)",
            "pandas",
            &footer,
        );
    }
    assert_eq!(
        workspace.rows("t*.parquet", "FROM t"),
        json!([[10, 0], [12, 1], [50, 0], [52, 1]])
    );
    assert_eq!(workspace.rows("u.parquet", "FROM u"), json!([[0], [1]]));
}

#[test]
fn durations_and_periods_are_no_plain_numbers() {
    let workspace = Workspace::new();
    for (numpy_type, stored, expected) in [
        ("timedelta64[ns]", 5_400_000_000_000i64, "01:30:00"),
        ("period[M]", 649, "2024-02-01"),
        ("period[Q-MAR]", 216, "2023-04-01"),
        ("period[W-WED]", 2818, "2023-12-28"),
        ("period[W-SUN]", 2819, "2024-01-01"),
    ] {
        let footer = json!({"index_columns": [], "columns": [{"field_name": "v", "numpy_type": numpy_type}]});
        with_footer(
            &workspace,
            "t.parquet",
            &format!("SELECT {stored}::BIGINT AS v"),
            "pandas",
            &footer.to_string(),
        );
        assert_eq!(
            workspace.rows("t.parquet", "SELECT v::VARCHAR FROM t"),
            json!([[expected]])
        );
    }

    let schema = Schema::new(vec![Field::new(
        "v",
        DataType::Duration(TimeUnit::Millisecond),
        true,
    )]);
    let mut stream = Vec::new();
    arrow_ipc::writer::StreamWriter::try_new(&mut stream, &schema).unwrap();
    let footer = base64::engine::general_purpose::STANDARD.encode(stream);
    with_footer(
        &workspace,
        "t.parquet",
        "SELECT 1500::BIGINT AS v",
        "ARROW:schema",
        &footer,
    );
    assert_eq!(
        workspace.rows("t.parquet", "SELECT epoch(v) FROM t"),
        json!([[1.5]])
    );
}

/// One column of DECIMAL(76, 38), whose first value is NULL. `values` are written with 38 decimals and no point.
fn bignumeric(workspace: &Workspace, values: &[&str]) {
    let schema =
        parse_message_type("message m { optional fixed_len_byte_array(32) x (DECIMAL(76, 38)); }");
    let file = File::create(workspace.path("t.parquet")).unwrap();
    let mut writer =
        SerializedFileWriter::new(file, Arc::new(schema.unwrap()), Arc::default()).unwrap();
    let bytes = |digits: &&str| {
        FixedLenByteArray::from(i256::from_string(digits).unwrap().to_be_bytes().to_vec())
    };
    let values: Vec<_> = values.iter().map(bytes).collect();
    let levels: Vec<_> = (0..=values.len()).map(|row| i16::from(row > 0)).collect();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column
        .typed::<FixedLenByteArrayType>()
        .write_batch(&values, Some(&levels), None)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
}

#[test]
fn decimals_past_38_digits_lose_none() {
    let workspace = Workspace::new();
    let select = "SELECT list(x::VARCHAR), any_value(typeof(x)) FROM t";
    let large = format!("-1234567890123456789012{}", "0".repeat(36));
    bignumeric(&workspace, &[&large]);
    assert_eq!(
        workspace.rows("t.parquet", select),
        json!([[[null, "-12345678901234567890.12"], "DECIMAL(22,2)"]])
    );

    bignumeric(&workspace, &[&large, "1"]);
    let tiny = format!("0.{}1", "0".repeat(37));
    assert_eq!(
        workspace.rows("t.parquet", select),
        json!([[[null, "-12345678901234567890.12", tiny], "VARCHAR"]])
    );
}

#[test]
fn a_file_that_changes_under_a_dataset_stops_its_queries() {
    let workspace = Workspace::new();
    let hashes = |rows| format!("SELECT md5(range::VARCHAR) FROM range({rows})");
    workspace.parquet("t.parquet", &hashes(50_000));
    let sandbox = workspace.sandbox("t.parquet");
    let count = || sandbox.query("SELECT count(*) FROM t", None, &CancellationToken::new());
    assert_eq!(json!(count().unwrap().rows), json!([[50_000]]));
    workspace.parquet("t.parquet", &hashes(60_000));
    let error = count().unwrap_err().to_string();
    assert!(error.contains("t.parquet") && error.contains("has changed"));
    std::fs::remove_file(workspace.path("t.parquet")).unwrap();
    assert!(count().unwrap_err().to_string().contains("is gone"));
}

#[test]
fn files_keep_their_order_when_their_schemas_differ() {
    let workspace = Workspace::new();
    for (part, more) in ["", ", 'x' AS extra", ""].iter().enumerate() {
        workspace.parquet(
            &format!("part-{part}.parquet"),
            &format!("SELECT {part} AS part{more}"),
        );
    }
    assert_eq!(
        workspace.rows("t=part-*.parquet", "SELECT part FROM t"),
        json!([[0], [1], [2]])
    );
}
