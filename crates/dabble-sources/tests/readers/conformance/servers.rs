//! The sources that are servers, and the dumps that their own tools make.

use std::process::Command;

use bson::doc;
use dabble_core::CancellationToken;
use dabble_testing::Files;
use dabble_testing::servers::{
    Bucket, Mongo, MySql, Postgres, Trino, azure_container, run, variable,
};

use super::files::{MONGODB, MYSQL, PARQUET, POSTGRES, parquet_folder};
use super::{Gaps, check, writers};
use crate::support::Workspace;

#[test]
#[ignore = "needs Postgres"]
fn postgres_live_remote_and_dumped() {
    let script = String::from_iter(POSTGRES.cases().map(writers::postgres_script));
    let database = Postgres::create("conformance", &script);
    let workspace = Workspace::new();
    check(&workspace.sandbox(&database.url), POSTGRES);

    for format in ["plain", "custom", "directory", "tar"] {
        run(Command::new("pg_dump")
            .args(["-d", &database.url, "-F", format, "-f"])
            .arg(workspace.path(format)));
        check(&workspace.sandbox(format), POSTGRES);
    }

    let remote = workspace.sandbox(&format!("pg={}?remote=true", database.url));
    for case in POSTGRES.cases() {
        let select = format!("SELECT * FROM {}", case.name);
        remote
            .save_remote(case.name, "pg", &select, &CancellationToken::new())
            .unwrap();
    }
    check(&remote, POSTGRES);
}

#[test]
#[ignore = "needs MySQL and MariaDB"]
fn mysql_live_remote_and_dumped() {
    for database in MySql::create_both(
        "conformance",
        &String::from_iter(MYSQL.cases().map(writers::mysql_script)),
    ) {
        // MariaDB's JSON is only a name for text.
        let retyped = &[
            ("booleans", "SMALLINT"),
            ("uuids", "VARCHAR"),
            ("documents", "VARCHAR"),
        ];
        let gaps = if database.is_mariadb {
            Gaps { retyped, ..MYSQL }
        } else {
            MYSQL
        };
        let workspace = Workspace::new();
        check(&workspace.sandbox(&database.url), gaps);
        database.dump(&workspace.path("d.sql"), &[]);
        check(&workspace.sandbox("d.sql"), gaps);

        let remote = workspace.sandbox(&format!("my={}?remote=true", database.url));
        for case in gaps.cases() {
            let select = format!("SELECT * FROM {}", case.name);
            remote
                .save_remote(case.name, "my", &select, &CancellationToken::new())
                .unwrap();
        }
        check(&remote, gaps);
    }
}

#[test]
#[ignore = "needs Azurite"]
fn azure() {
    let workspace = parquet_folder();
    let address = azure_container("conformance", &workspace.path("d"));
    check(
        &workspace.sandbox(&format!(
            "{address}&account_key={}",
            variable("DABBLE_TEST_AZURE_KEY")
        )),
        PARQUET,
    );
}

#[test]
#[ignore = "needs MongoDB"]
fn mongodb() {
    let inserts = MONGODB
        .cases()
        .map(|case| doc! {"insert": case.name, "documents": writers::documents(case)});
    let database = Mongo::create("conformance", inserts);
    check(&Workspace::new().sandbox(&database.url), MONGODB);
}

#[test]
#[ignore = "needs MinIO"]
fn s3() {
    let workspace = parquet_folder();
    let bucket = Bucket::create("conformance");
    bucket.put_folder(&workspace.path("d"));
    check(&workspace.sandbox(&bucket.address()), PARQUET);
}

#[test]
#[ignore = "needs Trino"]
fn trino() {
    // Trino has one type of interval for months and another for days.
    let gaps = Gaps {
        absent: &["intervals"],
        retyped: &[],
    };
    let workspace = Workspace::new();
    let cluster = workspace.sandbox(&format!("t={}", Trino::tiny()));
    for case in gaps.cases() {
        cluster
            .save_remote(
                case.name,
                "t",
                &writers::trino_select(case),
                &CancellationToken::new(),
            )
            .unwrap();
    }
    check(&cluster, gaps);
}
