use std::process::Command;

use bson::{Decimal128, doc};
use dabble_testing::Files;
use serde_json::json;

use super::support::{Line, Mongo, assert_kept_secret, run, variable};
use crate::support::Workspace;

#[test]
#[ignore = "needs MongoDB"]
fn a_server_and_its_dump_give_the_same_tables() {
    let exact: Decimal128 = "12345678901234567890.123".parse().unwrap();
    let kinds = [
        doc! {"n": 1, "price": exact, "at": bson::DateTime::from_millis(1_700_000_000_123), "inner": {"tags": ["é", null]}},
        doc! {"n": i64::MAX, "mixed": "a"},
        doc! {"mixed": 1.5, "id": bson::oid::ObjectId::new()},
    ];
    let many: Vec<_> = (0..30_000)
        .map(|n| {
            if n < 29_999 {
                doc! {"n": n}
            } else {
                doc! {"n": 0.5, "late": true}
            }
        })
        .collect();
    let database = Mongo::create(
        "same",
        [
            doc! {"insert": "kinds", "documents": kinds.to_vec()},
            doc! {"insert": "many", "documents": many},
            doc! {"create": "none"},
        ],
    );
    let workspace = Workspace::new();
    run(Command::new("mongodump")
        .args(["--uri", &database.url, "--out"])
        .arg(workspace.path("dump")));
    let of_other_drivers =
        "&compressors=zstd,snappy&socketTimeoutMS=9000&timeoutMS=9000&uuidRepresentation=standard";
    let live = workspace.load(&format!("{}{of_other_drivers}", database.url));
    assert_eq!(live["tables"], workspace.load("dump/same")["tables"]);
    assert_eq!(live["tables"][1]["rows"], 30_000);
    for sql in ["FROM kinds", "FROM many ORDER BY _id"] {
        assert_eq!(
            workspace.rows(&database.url, sql),
            workspace.rows("dump/same", sql)
        );
    }
}

#[test]
#[ignore = "needs MongoDB"]
fn views_filters_rights_and_age() {
    let database = Mongo::create(
        "rights",
        [
            doc! {"insert": "open", "documents": [{"a": 1}, {"a": 0}]},
            doc! {"insert": "closed", "documents": [{"a": 2}]},
            doc! {"create": "some", "viewOn": "open", "pipeline": [{"$match": {"a": 1}}]},
            doc! {"create": "broken", "viewOn": "open", "pipeline": [{"$project": {"x": {"$divide": [1, "$a"]}}}]},
            doc! {"createRole": "narrow", "roles": [], "privileges": [
                {"resource": {"db": "rights", "collection": "open"}, "actions": ["find"]},
                {"resource": {"db": "rights", "collection": "closed"}, "actions": ["insert"]},
            ]},
            doc! {"createUser": "reader", "pwd": "p@ss/w:rd", "roles": ["narrow"]},
        ],
    );
    let workspace = Workspace::new();
    assert!(
        workspace
            .notes(&database.url)
            .contains("view broken is left out")
    );
    assert_eq!(
        workspace.rows(&database.url, "SELECT a FROM \"some\""),
        json!([[1]])
    );
    let everywhere = format!("{}&tables=rights.c*", variable("DABBLE_TEST_MONGODB"));
    assert_eq!(
        workspace.rows(&everywhere, "SHOW TABLES"),
        json!([["closed"]])
    );

    let narrow = format!("mongodb://reader:p%40ss%2Fw%3Ard@{}/rights", database.host);
    assert!(
        workspace
            .notes(&narrow)
            .contains("may not read them: closed")
    );
    database.run([doc! {"insert": "open", "documents": [{"a": 5}]}]);
    assert!(workspace.notes(&narrow).contains("this is a copy from"));
    assert_eq!(
        workspace.rows(&narrow, "SELECT count(*) FROM open"),
        json!([[2]])
    );
    assert_eq!(
        workspace
            .run(&["load", &narrow, "--refresh", "--json"])
            .json()["tables"][0]["rows"],
        3
    );

    let encrypted = format!(
        "{}&tls=true",
        database.url.replace("127.0.0.1", "localhost")
    );
    workspace.load(&format!(
        "{encrypted}&tlsCAFile={}",
        variable("DABBLE_TEST_CA")
    ));
    workspace
        .run(&[
            "load",
            &format!("{encrypted}&serverSelectionTimeoutMS=2000"),
        ])
        .fails(&["certificate", "tlsCAFile"]);
}

#[test]
#[ignore = "needs MongoDB"]
fn a_failure_is_clear_and_loses_nothing() {
    let documents: Vec<_> = (0..5_000)
        .map(|n| doc! {"n": n, "text": "x".repeat(300)})
        .collect();
    let database = Mongo::create("faults", [doc! {"insert": "big", "documents": documents}]);
    let workspace = Workspace::new();
    let line = Line::to(&database.host);
    let url = database.url.replace(&database.host, &line.host);
    let wrong = url.replace(&database.password, "wrong-password");
    assert_kept_secret(
        &workspace,
        &workspace
            .run(&["load", &wrong])
            .fails(&["refused the user or the password"]),
        "wrong-password",
    );
    workspace
        .run(&["load", &format!("mongodb://{}/faults", line.host)])
        .fails(&["requires authentication"]);
    workspace
        .run(&["load", &url.replace("/faults", "/falts")])
        .fails(&["no database falts", "did you mean faults?"]);
    workspace
        .run(&["load", &format!("{url}&tabels=big")])
        .exits(2, &["tabels"]);
    assert_kept_secret(
        &workspace,
        &workspace.run(&["load", &url]).ok(),
        &database.password,
    );
    workspace
        .run(&["load", &wrong])
        .fails(&["refused the user or the password"]);

    line.break_after(500_000);
    workspace.run(&["load", &url, "--refresh"]).fails(&[
        "collection big",
        "connection was lost",
        "Nothing was loaded",
    ]);
    assert_eq!(
        workspace.rows(&url, "SELECT count(*) FROM big"),
        json!([[5000]])
    );
    workspace
        .config("[limits]\ncopy_mb = 1")
        .run(&["load", &database.url])
        .fails(&["limit of 1.0 MiB"]);
}
