//! The sources that are files.

use dabble_testing::web::{WebServer, response};
use dabble_testing::{DeltaTable, Files};
use rust_xlsxwriter::Workbook;

use serde_json::json;

use super::{CASES, Gaps, check, writers};
use crate::files::arrow;
use crate::support::Workspace;

/// A type that is chosen from the values is the widest of its kind.
const WIDE_INTEGERS: (&str, &str) = ("integers", "BIGINT");
const WIDE_DECIMALS: (&str, &str) = ("decimals", "DECIMAL(38,10)");

pub const POSTGRES: Gaps = Gaps::NONE;

pub const MYSQL: Gaps = Gaps {
    absent: &["infinities", "nans", "intervals", "lists"],
    retyped: &[("booleans", "SMALLINT"), ("uuids", "VARCHAR")],
};

pub const MONGODB: Gaps = Gaps {
    absent: &[
        "dates",
        "old_dates",
        "times",
        "microseconds",
        "instants",
        "intervals",
    ],
    retyped: &[WIDE_INTEGERS, WIDE_DECIMALS, ("lists", "JSON")],
};

#[test]
fn duckdb() {
    let workspace = Workspace::new();
    for case in CASES {
        workspace.duckdb(
            "d.db",
            &format!("CREATE TABLE {} AS {}", case.name, case.select()),
        );
    }
    check(&workspace.sandbox("d.db"), Gaps::NONE);
}

#[test]
fn parquet() {
    check(&parquet_folder().sandbox("d"), PARQUET);
}

/// Parquet's intervals have no sign.
pub const PARQUET: Gaps = Gaps {
    absent: &["intervals"],
    retyped: &[],
};

/// In the folder `d`.
pub fn parquet_folder() -> Workspace {
    let workspace = Workspace::new();
    for case in PARQUET.cases() {
        workspace.parquet(&format!("d/{}.parquet", case.name), &case.select());
    }
    workspace
}

#[test]
fn postgres_script() {
    let workspace = Workspace::new();
    workspace.write(
        "d.sql",
        String::from_iter(POSTGRES.cases().map(writers::postgres_script)),
    );
    check(&workspace.sandbox("d.sql"), POSTGRES);
}

#[test]
fn mysql_script() {
    let workspace = Workspace::new();
    workspace.write(
        "d.sql",
        String::from_iter(MYSQL.cases().map(writers::mysql_script)),
    );
    check(&workspace.sandbox("d.sql"), MYSQL);
}

#[test]
fn arrow() {
    let gaps = Gaps {
        absent: &["intervals"],
        retyped: &[("uuids", "VARCHAR"), ("documents", "VARCHAR")],
    };
    let workspace = Workspace::new();
    let db = duckdb::Connection::open_in_memory().unwrap();
    for case in gaps.cases() {
        let batch = db
            .prepare(&case.select())
            .unwrap()
            .query_arrow([])
            .unwrap()
            .next()
            .unwrap();
        workspace.write(
            &format!("d/{}.feather", case.name),
            arrow::file(&batch, None),
        );
    }
    check(&workspace.sandbox("d"), gaps);
}

#[test]
fn delta() {
    let gaps = Gaps {
        absent: &["times", "intervals", "uuids", "documents"],
        retyped: &[],
    };
    let workspace = Workspace::new();
    for case in gaps.cases() {
        let kind = match case.data_type {
            "BIGINT" => json!("long"),
            "VARCHAR" => json!("string"),
            "BLOB" => json!("binary"),
            "TIMESTAMP" => json!("timestamp_ntz"),
            "TIMESTAMP WITH TIME ZONE" => json!("timestamp"),
            "BIGINT[]" => json!({"type": "array", "elementType": "long", "containsNull": true}),
            same => json!(same.to_lowercase()),
        };
        let mut table = DeltaTable::create(
            workspace.path("d").join(case.name),
            &[("id", json!("integer")), ("v", kind)],
            &[],
        );
        table.commit([table.add("a.parquet", &case.select(), json!({}))]);
    }
    check(&workspace.sandbox("d"), gaps);
}

#[test]
fn html() {
    // A browser keeps neither line breaks nor padding.
    let gaps = Gaps {
        absent: &["nans", "texts", "empty_texts", "bytes"],
        retyped: CSV.retyped,
    };
    let workspace = Workspace::new();
    workspace.write("d.html", String::from_iter(gaps.cases().map(writers::html)));
    check(&workspace.sandbox("d.html"), gaps);
}

#[test]
fn csv_in_a_zip_at_a_url() {
    let workspace = Workspace::new();
    let files: Vec<_> = CSV
        .cases()
        .map(|case| (format!("{}.csv", case.name), writers::csv(case)))
        .collect();
    workspace.zip(
        "d.zip",
        &Vec::from_iter(files.iter().map(|(name, content)| (&**name, &**content))),
    );
    let zip = std::fs::read(workspace.path("d.zip")).unwrap();
    let server = WebServer::start(move |_| response("200 OK", &zip));
    check(
        &workspace.sandbox(&format!("http://{}/d.zip", server.host)),
        CSV,
    );
}

#[test]
fn sqlite() {
    let gaps = Gaps {
        absent: &["decimals", "nans", "intervals", "lists"],
        retyped: &[
            ("booleans", "BIGINT"),
            WIDE_INTEGERS,
            ("times", "VARCHAR"),
            ("uuids", "VARCHAR"),
            ("documents", "VARCHAR"),
        ],
    };
    let workspace = Workspace::new();
    workspace.sqlite(
        "d.db",
        &String::from_iter(gaps.cases().map(writers::sqlite_script)),
    );
    check(&workspace.sandbox("d.db"), gaps);
}

#[test]
fn mongodb_dump() {
    let workspace = Workspace::new();
    for case in MONGODB.cases() {
        workspace.bson(
            &format!("dump/{}.bson", case.name),
            writers::documents(case),
        );
    }
    check(&workspace.sandbox("dump"), MONGODB);
}

/// `NaN` is how programs write a missing number, and an empty field a missing text.
const CSV: Gaps = Gaps {
    absent: &["nans", "empty_texts", "bytes"],
    retyped: &[
        WIDE_INTEGERS,
        WIDE_DECIMALS,
        ("intervals", "VARCHAR"),
        ("uuids", "VARCHAR"),
        ("documents", "VARCHAR"),
        ("lists", "VARCHAR"),
    ],
};

#[test]
fn csv() {
    let workspace = Workspace::new();
    for case in CSV.cases() {
        workspace.write(&format!("d/{}.csv", case.name), writers::csv(case));
    }
    check(&workspace.sandbox("d"), CSV);
}

#[test]
fn json() {
    let gaps = Gaps {
        absent: &["nans", "bytes"],
        retyped: &[
            WIDE_INTEGERS,
            WIDE_DECIMALS,
            ("intervals", "VARCHAR"),
            ("uuids", "VARCHAR"),
            ("lists", "JSON"),
        ],
    };
    let workspace = Workspace::new();
    for case in gaps.cases() {
        workspace.write(&format!("d/{}.jsonl", case.name), writers::json_lines(case));
    }
    check(&workspace.sandbox("d"), gaps);
}

#[test]
fn xlsx() {
    let gaps = Gaps {
        absent: &[
            "bigints",
            "decimals",
            "infinities",
            "nans",
            "empty_texts",
            "bytes",
            "old_dates",
            "times",
            "microseconds",
            "instants",
            "intervals",
            "uuids",
            "documents",
            "lists",
        ],
        retyped: &[WIDE_INTEGERS],
    };
    let mut book = Workbook::new();
    for case in gaps.cases() {
        book.push_worksheet(writers::sheet(case));
    }
    let workspace = Workspace::new();
    workspace.write("d.xlsx", book.save_to_buffer().unwrap());
    // A cell has no quotes to say that its spaces are meant, so they are trimmed unless the user says so.
    assert!(workspace.notes("d.xlsx").contains("trim=false"));
    check(&workspace.sandbox("d.xlsx?trim=false"), gaps);
}
