use std::collections::BTreeMap;

use dabble_testing::Files;
use serde_json::json;

use super::support::{Bucket, Line, assert_kept_secret, variable, with_s3_keys, with_views};
use crate::support::Workspace;

const USERS: &str =
    "COPY (SELECT n AS id, 'user ' || n AS name FROM range(3) t(n)) TO '@/users.parquet';";

/// Each with a word of the note that says how it reads Parquet.
fn both_ways() -> [(Workspace, &'static str); 2] {
    [
        (with_s3_keys(), "copied from S3, as DABBLE_OFFLINE"),
        (with_views(with_s3_keys()), "read in place"),
    ]
}

#[test]
#[ignore = "needs MinIO"]
fn an_object_a_prefix_and_a_glob_read_the_same_both_ways() {
    Bucket::create("shapes")
        .put_with_duckdb(&format!(
            "{USERS} COPY (SELECT n, 2020 + n % 2 AS year, '0' || n % 3 AS zip FROM range(12) t(n))
                 TO '@/events' (FORMAT parquet, PARTITION_BY (year, zip));
             COPY (SELECT 1 AS a) TO '@/log 1+é.parquet'; COPY (SELECT 2 AS a, 'new' AS b) TO '@/log 2.parquet';
             COPY (SELECT 7 AS a) TO '@/unnamed' (FORMAT parquet);"
        ))
        .put("prices.csv", "id,price\n1,2.5\n")
        .put("spark/part-0.csv", "a\n1\n")
        .put("spark/part-1.csv", "a\n2\n")
        .put("events/_SUCCESS", "")
        .put("README.md", "About the data");
    for (workspace, way) in both_ways() {
        assert!(
            workspace.notes("s3://shapes").contains(way),
            "{}",
            workspace.notes("s3://shapes")
        );
        let sql = "SELECT name, price, (FROM unnamed) FROM lake_users JOIN lake_prices USING (id)"
            .replace("unnamed", "lake_unnamed");
        assert_eq!(
            workspace.rows("lake=s3://shapes/", &sql),
            json!([["user 1", 2.5, 7]])
        );
        assert_eq!(
            workspace.rows("s3://shapes/users.parquet", "SELECT count(*) FROM users"),
            json!([[3]])
        );
        assert_eq!(
            workspace.rows("s3://shapes/log *.parquet", "FROM log ORDER BY a"),
            json!([[1, null], [2, "new"]])
        );
        assert_eq!(
            workspace.rows(
                "s3://shapes?tables=e*,users",
                "FROM (SHOW TABLES) WHERE name <> 'events_by_file'"
            ),
            json!([["events"], ["users"]])
        );
        assert_eq!(
            workspace.rows("s3://shapes/spark", "SELECT sum(a) FROM spark"),
            json!([[3]])
        );
        for data in [
            "s3://shapes",
            "s3://shapes/events",
            "s3://shapes/events/**/*.parquet",
        ] {
            let sql =
                "SELECT year, zip, sum(n) FROM events WHERE year = 2021 GROUP BY ALL ORDER BY zip";
            assert_eq!(
                workspace.rows(data, sql),
                json!([[2021, "00", 12], [2021, "01", 8], [2021, "02", 16]]),
                "{data} {way}"
            );
        }
    }
}

#[test]
#[ignore = "needs MinIO"]
fn a_folder_has_the_same_tables_and_types_on_disk_and_in_a_bucket() {
    let files = [
        (
            "raw/orders/zip=01234/rate=1.5/on=13.01.2024/open=true/city=New%20York/0.parquet",
            "1 AS id, 9.5 AS total",
        ),
        (
            "raw/orders/zip=99999/rate=NA/on=01.02.2024/open=false/city=NULL/0.parquet",
            "2 AS id, 0.5 AS total",
        ),
        (
            "raw/users/year=2024/0.parquet",
            "1 AS id, 'Ann' AS name, 2024 AS year",
        ),
        ("raw/rates.parquet", "'EUR' AS currency"),
        ("part-0.parquet", "1 AS n"),
        ("part-1.parquet", "2 AS n"),
    ];
    let disk = Workspace::new();
    for (path, row) in files {
        disk.parquet(&format!("mirror/{path}"), &format!("SELECT {row}"));
    }
    Bucket::create("mirror").put_folder(&disk.path("mirror"));
    let everything = |workspace: &Workspace, data: &str| {
        let loaded = workspace.load(data);
        let tables = loaded["tables"].as_array().unwrap().iter().map(|table| {
            let name = table["name"].as_str().unwrap().to_owned();
            let rows = workspace.rows(data, &format!("FROM {name} ORDER BY ALL"));
            (name, (table["columns"].clone(), rows))
        });
        tables.collect::<BTreeMap<_, _>>()
    };
    let expected = everything(&disk, "mirror");
    assert_eq!(
        Vec::from_iter(expected.keys()),
        ["mirror", "raw_orders", "raw_rates", "raw_users"]
    );
    assert_eq!(
        expected["raw_orders"].1[0],
        json!([1, 9.5, "01234", 1.5, "2024-01-13", true, "New York"])
    );
    for (workspace, way) in both_ways() {
        assert!(workspace.notes("s3://mirror").contains(way));
        assert_eq!(everything(&workspace, "s3://mirror"), expected, "{way}");
    }
}

#[test]
#[ignore = "needs MinIO"]
fn a_listing_goes_past_a_thousand_objects() {
    Bucket::create("many").put_with_duckdb(
        "COPY (SELECT n, n AS part FROM range(1100) t(n)) TO '@/t' (FORMAT parquet, PARTITION_BY part)",
    );
    for (workspace, _) in both_ways() {
        assert_eq!(
            workspace.rows("s3://many", "SELECT count(*), sum(n), max(part) FROM t"),
            json!([[1100, 604_450, 1099]])
        );
    }
}

#[test]
#[ignore = "needs MinIO"]
fn objects_are_fetched_once_for_each_etag_and_within_a_limit() {
    let bucket = Bucket::create("etags");
    bucket
        .put_with_duckdb("COPY (SELECT md5(n::VARCHAR) FROM range(60000) t(n)) TO '@/big.parquet'")
        .put("small.csv", "a\n1\n");
    let line = Line::to(variable("DABBLE_TEST_S3").trim_start_matches("http://"));
    let workspace = with_s3_keys().env("AWS_ENDPOINT_URL", &format!("http://{}", line.host));
    let load = || workspace.run(&["load", "s3://etags", "--copy", "--json"]);
    line.break_after(200_000);
    load().fails(&["object ", "connection was lost", "Nothing was loaded"]);
    line.break_after(i64::MAX);
    assert_eq!(
        load().exits(0, &["2 objects", "as asked"]).json()["cached"],
        false
    );

    line.break_after(200_000);
    assert_eq!(load().json()["cached"], true);
    bucket.put("small.csv", "a\n2\n");
    assert_eq!(
        workspace.rows(
            "s3://etags",
            "SELECT a, count(*) FROM small, big GROUP BY a"
        ),
        json!([[2, 60_000]])
    );
    workspace.run(&["datasets", "prune"]).ok();
    assert_eq!(
        workspace.home().join("objects").read_dir().unwrap().count(),
        0
    );
    workspace.config("[limits]\ncopy_mb = 1");
    load().fails(&["limit of 1.0 MiB", "narrower prefix"]);
}

#[test]
#[ignore = "needs MinIO"]
fn views_copy_nothing_and_let_no_query_name_a_path() {
    let bucket = Bucket::create("locked");
    bucket.put_with_duckdb(USERS);
    let workspace = with_views(with_s3_keys());
    let loaded = workspace
        .run(&["load", "s3://locked", "--name", "lake"])
        .ok();
    assert_eq!(
        workspace.rows("lake", "SELECT count(*) FROM users"),
        json!([[3]])
    );
    assert_eq!(
        workspace.rows("again=lake", "SELECT count(*) FROM again_users"),
        json!([[3]])
    );
    assert!(!workspace.home().join("objects").exists());
    for (sql, why) in [
        ("FROM 's3://locked/users.parquet'", "cannot read files"),
        (
            "FROM read_parquet('s3://locked/users.parquet')",
            "not allowed",
        ),
        ("FROM glob('s3://locked/*')", "not allowed"),
        ("COPY users TO 's3://locked/new.parquet'", "SELECT"),
        ("FROM duckdb_secrets()", "not allowed"),
        (
            "SELECT current_setting('s3_secret_access_key')",
            "not allowed",
        ),
    ] {
        workspace.run(&["sql", "-d", "lake", sql]).fails(&[why]);
    }
    workspace
        .run(&["load", "s3://locked", "--out", "whole.duckdb"])
        .exits(0, &["copied from S3"]);

    bucket.delete("users.parquet");
    let failed = workspace
        .run(&["sql", "-d", "lake", "FROM users"])
        .fails(&["cannot read S3", "load it again"]);
    for secret in ["DABBLE_TEST_S3_KEY", "DABBLE_TEST_S3_SECRET"].map(variable) {
        assert_kept_secret(&workspace, &loaded, &secret);
        assert_kept_secret(&workspace, &failed, &secret);
    }
}

#[test]
#[ignore = "needs MinIO"]
fn a_key_that_reads_as_an_option_is_never_given_to_duckdb() {
    Bucket::create("odd-keys").put_with_duckdb("COPY (SELECT 1 AS a) TO '@/t?s3_region=x.parquet'");
    let workspace = with_views(with_s3_keys());
    let loaded = workspace.load("s3://odd-keys");
    assert_eq!(loaded["tables"][0]["rows"], 1);
    assert!(loaded["notes"].to_string().contains("copied from S3"));
}

#[test]
#[ignore = "needs MinIO"]
fn a_table_with_a_log_of_deleted_files_is_not_misread() {
    let bucket = Bucket::create("versioned");
    bucket
        .put_with_duckdb(USERS)
        .put("delta/part.csv", "a\n1\n")
        .put("delta/_delta_log/0.json", "{}");
    let workspace = with_s3_keys();
    assert_eq!(
        workspace.rows("s3://versioned", "SHOW TABLES"),
        json!([["users"]])
    );
    assert!(
        workspace
            .notes("s3://versioned")
            .contains("Delta table is incomplete")
    );
    workspace
        .run(&["load", "s3://versioned/delta"])
        .fails(&["Delta table is incomplete"]);
}

#[test]
#[ignore = "needs MinIO"]
fn keys_come_from_the_url_a_profile_a_program_or_nowhere() {
    let bucket = Bucket::create("logins");
    bucket.put_with_duckdb(USERS).publish();
    let [endpoint, key, secret] = [
        "DABBLE_TEST_S3",
        "DABBLE_TEST_S3_KEY",
        "DABBLE_TEST_S3_SECRET",
    ]
    .map(variable);
    for workspace in [Workspace::new(), with_views(Workspace::new())] {
        let count = |data: &str| {
            assert_eq!(
                workspace.rows(data, "SELECT count(*) FROM users"),
                json!([[3]]),
                "{data}"
            )
        };
        count(&format!(
            "s3://logins/users.parquet?endpoint={endpoint}&anonymous=true"
        ));
        workspace
            .run(&[
                "load",
                &format!("s3://logins?endpoint={endpoint}&anonymous=true"),
            ])
            .fails(&["no keys are set"]);
        // No region is named here, so the one that the store asks for is taken.
        let with_keys = format!("s3://{key}:{secret}@logins?endpoint={endpoint}");
        count(&with_keys);
        assert_kept_secret(
            &workspace,
            &workspace.run(&["inspect", "-d", &with_keys]).ok(),
            &secret,
        );

        workspace.write(
            "keys.json",
            json!({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret}).to_string(),
        );
        workspace.write(
            ".aws/credentials",
            format!("[default]\naws_access_key_id = {key}\naws_secret_access_key={secret}"),
        );
        workspace.write(
            ".aws/config",
            format!("[default]\nendpoint_url = {endpoint}\n[profile p]\nendpoint_url={endpoint}\ncredential_process = cat keys.json"),
        );
        count("s3://logins");
        count("s3://logins?profile=p");
    }
}

#[test]
#[ignore = "needs MinIO"]
fn a_failure_is_clear() {
    Bucket::create("faults")
        .put("t.csv", "a\n1\n")
        .put("cut/a.parquet", "PAR1\x01");
    for (data, words) in [
        ("s3://absent/t.csv", &["no bucket called absent"][..]),
        ("s3://faults/u.csv", &["s3://faults/u.csv", "no data there"]),
        ("s3://faults/*.json", &["no data there"]),
        (
            "s3://faults?region=us-west-2",
            &[
                "not in the region us-west-2 but in eu-west-1",
                "region=eu-west-1",
            ],
        ),
        (
            "s3://unknown-key:wrong-secret@faults",
            &["does not know this access key"],
        ),
    ] {
        let workspace = with_s3_keys();
        assert_kept_secret(
            &workspace,
            &workspace.run(&["load", data]).fails(words),
            "unknown-key",
        );
    }
    let workspace = with_s3_keys().env("AWS_SECRET_ACCESS_KEY", "wrong-secret");
    assert_kept_secret(
        &workspace,
        &workspace
            .run(&["load", "s3://faults"])
            .fails(&["secret access key is wrong"]),
        "wrong-secret",
    );
    for (workspace, _) in both_ways() {
        workspace
            .run(&["load", "s3://faults/cut"])
            .fails(&["s3://faults/cut/a.parquet"]);
    }
}
