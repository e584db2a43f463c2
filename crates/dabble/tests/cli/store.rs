//! The cache, saved datasets, and what a load that dies leaves behind.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use dabble_testing::Files;
use serde_json::json;

use crate::support::{Ran, Workspace, wait_until};

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    for name in ["a.db", "b.db", "c.db"] {
        workspace.sqlite(name, "CREATE TABLE t (x); INSERT INTO t VALUES (1)");
    }
    workspace
}

/// A source whose load never ends.
fn endless(workspace: &Workspace) -> &'static str {
    workspace.sqlite(
        "endless.db",
        "CREATE VIEW v AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
    );
    "endless.db"
}

fn entries(workspace: &Workspace, folder: &str) -> usize {
    workspace
        .home()
        .join(folder)
        .read_dir()
        .map_or(0, Iterator::count)
}

fn listed(workspace: &Workspace) -> Vec<String> {
    let list = workspace.run(&["datasets", "--json"]).json();
    list.as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn unchanged_sources_are_a_hit_and_any_change_is_seen() {
    let workspace = workspace();
    assert_eq!(
        [
            workspace.load("a.db")["cached"].clone(),
            workspace.load("a.db")["cached"].clone()
        ],
        [false, true]
    );
    let modified = workspace
        .path("a.db")
        .metadata()
        .unwrap()
        .modified()
        .unwrap();
    workspace.sqlite("a.db", "UPDATE t SET x = 2");
    std::fs::File::open(workspace.path("a.db"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!(workspace.rows("a.db", "FROM t"), json!([[2]]));

    workspace
        .bson("dump/db/one.bson", [bson::doc! {"x": 1}])
        .load("dump");
    workspace.bson("dump/db/two.bson", [bson::doc! {"x": 2}]);
    assert_eq!(workspace.rows("dump", "FROM two"), json!([[2]]));
}

#[test]
fn a_saved_dataset_outlives_its_sources_and_pruning() {
    let workspace = workspace();
    workspace.run(&["load", "a.db", "--name", "kept"]).ok();
    workspace.load("b.db");
    std::fs::remove_file(workspace.path("a.db")).unwrap();
    workspace
        .run(&["datasets", "prune"])
        .exits(0, &["1 cached dataset"]);
    assert_eq!(
        (listed(&workspace), workspace.rows("kept", "FROM t")),
        (vec!["kept".to_owned()], json!([[1]]))
    );
    let joined = workspace.run(&[
        "sql",
        "-d",
        "k=kept",
        "-d",
        "b.db",
        "--format",
        "csv",
        "SELECT count(*) AS n FROM k_t JOIN b_t USING (x)",
    ]);
    assert_eq!(joined.ok().stdout, "n\n1\n");

    workspace
        .run(&["inspect", "-d", "kpet"])
        .fails(&["did you mean the saved dataset kept?"]);
    workspace
        .run(&["load", "b.db", "--name", "../x"])
        .exits(2, &["cannot be the name"]);
    workspace.run(&["datasets", "rm", "kept"]).ok();
    workspace
        .run(&["datasets", "rm", "kept"])
        .fails(&["no saved dataset"]);
}

#[test]
fn the_cap_removes_only_what_has_no_name() {
    let workspace = workspace();
    workspace.config("[limits]\ncache_mb = 0");
    workspace.run(&["load", "a.db", "--name", "kept"]).ok();
    workspace.load("b.db");
    workspace.load("c.db");
    assert_eq!(listed(&workspace), ["kept", "c"]);
}

#[test]
fn a_killed_load_leaves_no_dataset_and_no_litter_for_good() {
    let workspace = workspace();
    let mut child = workspace
        .command(&["load", endless(&workspace)])
        .spawn()
        .unwrap();
    wait_until(|| entries(&workspace, "tmp") == 1);
    workspace.load("a.db");
    assert_eq!(
        entries(&workspace, "tmp"),
        1,
        "a running load's folder must stay"
    );
    child.kill().unwrap();
    child.wait().unwrap();
    workspace.load("b.db");
    assert_eq!(
        (entries(&workspace, "tmp"), listed(&workspace).len()),
        (0, 2)
    );
}

#[test]
fn ctrl_c_stops_a_load() {
    let workspace = workspace();
    let child = workspace
        .command(&["load", endless(&workspace)])
        .spawn()
        .unwrap();
    wait_until(|| entries(&workspace, "tmp") == 1);
    assert!(
        Command::new("kill")
            .args(["-INT", &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    Ran::from(child.wait_with_output().unwrap()).exits(130, &["stopped"]);
    assert_eq!(
        (entries(&workspace, "tmp"), listed(&workspace).len()),
        (0, 0)
    );
}

#[test]
fn a_full_disk_changes_nothing() {
    let workspace = workspace();
    let mut dump = "CREATE TABLE t (x text);\nCOPY t FROM stdin;\n".to_owned();
    (0..20_000).for_each(|row| writeln!(dump, "{row:0200}").unwrap());
    workspace.write("big.sql", dump + "\\.\n");
    // A limit on the size of files stands in for the disk.
    let dabble = workspace.command(&[]);
    let mut limited = Command::new("sh");
    limited
        .args([
            "-c",
            "trap '' XFSZ; ulimit -f 1000; exec \"$0\" load big.sql",
        ])
        .arg(dabble.get_program());
    limited
        .envs(
            dabble
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .current_dir(workspace.path(""));
    Ran::from(limited.output().unwrap()).fails(&["the disk is full", "Nothing was loaded"]);
    assert_eq!(
        (entries(&workspace, "tmp"), listed(&workspace).len()),
        (0, 0)
    );
}

#[test]
fn loads_of_the_same_thing_at_once_all_succeed() {
    let workspace = workspace();
    let children: Vec<_> = (0..4)
        .map(|_| {
            workspace
                .command(&["sql", "-d", "a.db", "--format", "csv", "FROM t"])
                .spawn()
                .unwrap()
        })
        .collect();
    for child in children {
        assert_eq!(
            Ran::from(child.wait_with_output().unwrap()).ok().stdout,
            "x\n1\n"
        );
    }
    assert_eq!(
        (
            entries(&workspace, "tmp"),
            entries(&workspace, "datasets/stored")
        ),
        (0, 1)
    );
}

#[test]
fn a_damaged_cache_is_rebuilt_but_a_newer_saved_dataset_is_left_alone() {
    let workspace = workspace();
    let manifest = |data| {
        std::path::Path::new(workspace.load(data)["path"].as_str().unwrap())
            .with_file_name("dataset.json")
    };
    std::fs::write(manifest("a.db"), "{").unwrap();
    assert_eq!(workspace.rows("a.db", "FROM t"), json!([[1]]));
    workspace.run(&["load", "b.db", "--name", "later"]).ok();
    std::fs::write(manifest("later"), r#"{"version": 99}"#).unwrap();
    workspace
        .run(&["inspect", "-d", "later"])
        .fails(&["a newer dabble wrote it"]);
    workspace
        .run(&["load", "b.db"])
        .fails(&["a newer dabble wrote it"]);
}

#[test]
fn load_out_writes_one_file_for_duckdb_1_5() {
    let workspace = workspace();
    workspace.write(
        "s.sql",
        "CREATE TABLE t (x int); COMMENT ON COLUMN t.x IS 'it''s x'; INSERT INTO t VALUES (5);",
    );
    workspace
        .run(&["load", "s.sql", "a.db", "--out", "all.duckdb"])
        .ok();
    let db = duckdb::Connection::open(workspace.path("all.duckdb")).unwrap();
    let text = |sql| {
        db.query_row(sql, [], |row| row.get::<_, String>(0))
            .unwrap()
    };
    assert_eq!(text("SELECT (s_t.x + a_t.x)::VARCHAR FROM s_t, a_t"), "6");
    assert_eq!(
        text("SELECT comment FROM duckdb_columns() WHERE table_name = 's_t'"),
        "it's x"
    );
    assert!(
        text("SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'all'")
            .starts_with("v1.5")
    );
    workspace
        .run(&["load", "a.db", "--out", "a.db"])
        .fails(&["one of the sources"]);
}

#[test]
fn no_output_replaces_a_source_that_a_config_leads_to() {
    let workspace = workspace();
    workspace
        .write(
            "db_config.yaml",
            "db_clients: {shop: {db_type: sqlite, db_path: a.db}}",
        )
        .write("c.csv", "n\n1\n");
    workspace
        .run(&["load", "db_config.yaml", "--out", "a.db"])
        .fails(&["one of the sources"]);
    workspace.config(&format!(
        "[connections]\nc = {:?}\n",
        workspace.path("c.csv")
    ));
    workspace
        .run(&["sql", "SELECT 2", "-d", "c", "--out", "c.csv"])
        .fails(&["one of the sources"]);
    workspace
        .run(&["load", "a.db", "--out", "c.csv"])
        .exits(2, &["writes a DuckDB file"]);
}

fn cut_in_half(path: &Path) {
    let bytes = std::fs::read(path).unwrap();
    std::fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
}

#[test]
fn a_cut_cache_is_built_again_and_a_cut_saved_dataset_says_so() {
    let workspace = workspace();
    let database = |data| PathBuf::from(workspace.load(data)["path"].as_str().unwrap());
    cut_in_half(&database("a.db"));
    assert_eq!(workspace.rows("a.db", "FROM t"), json!([[1]]));

    for file in ["data.duckdb", "dataset.json"] {
        workspace.run(&["load", "a.db", "--name", "kept"]).ok();
        cut_in_half(&database("kept").with_file_name(file));
        workspace
            .run(&["datasets"])
            .exits(0, &["the saved dataset kept is damaged"]);
        assert_eq!(workspace.run(&["doctor"]).status, Some(1), "{file}");
    }
}

#[test]
fn a_saved_dataset_warns_once_its_sources_have_changed() {
    let workspace = Workspace::new();
    workspace
        .write("d/t.csv", "n\n1\n")
        .write("d/u.csv", "n\n1\n")
        .run(&["load", "d", "--name", "kept"])
        .ok();
    let ask = |more: &[&str]| workspace.run(&[&["sql", "FROM t", "-d", "kept"], more].concat());
    assert!(!ask(&["--refresh"]).ok().stderr.contains("warning"));

    std::fs::remove_file(workspace.path("d/u.csv")).unwrap();
    ask(&[]).exits(0, &["u.csv has changed since"]);
    workspace.write("d/t.csv", "n\n2\n");
    ask(&[]).exits(
        0,
        &[
            "warning: kept: it was saved on 20",
            "t.csv has changed since",
        ],
    );
    ask(&["--refresh"]).exits(2, &["--name kept"]);
}

#[test]
fn an_export_replaces_only_an_export_or_a_file_of_the_same_tables() {
    let workspace = workspace();
    workspace
        .write("other.csv", "n\n1\n")
        .duckdb("same.duckdb", "CREATE TABLE t (old INTEGER)")
        .duckdb(
            "mine.duckdb",
            "CREATE TABLE diary (day DATE); CREATE TABLE t (x INTEGER)",
        );
    let export = |data, out| workspace.run(&["load", data, "--out", out]);
    export("a.db", "same.duckdb").ok();
    export("other.csv", "same.duckdb").ok();
    export("a.db", "mine.duckdb").fails(&["another database, with diary"]);
    assert_eq!(workspace.rows("mine.duckdb", "FROM diary"), json!([]));
}
