//! Large Parquet files are read where they are.

use dabble_testing::Files;
use serde_json::json;

use crate::support::Workspace;

const COUNT: &str = "SELECT count(*) FROM t";

/// Over 1 MiB, since hashes do not compress.
fn write_large(workspace: &Workspace, name: &str, rows: u32) {
    let select = format!("SELECT range AS id, md5(range::VARCHAR) AS hash FROM range({rows})");
    workspace.parquet(name, &select);
}

fn stored_bytes(workspace: &Workspace) -> u64 {
    let files = dabble_testing::servers::files_below(&workspace.home().join("datasets"));
    let sizes = files.iter().map(|file| file.metadata().unwrap().len());
    sizes.sum()
}

#[test]
fn a_file_takes_no_room_and_is_read_anew_when_it_changes() {
    let workspace = Workspace::new();
    for rows in [50_000, 60_000] {
        write_large(&workspace, "t.parquet", rows);
        assert_eq!(workspace.rows("t.parquet", COUNT), json!([[rows]]));
    }
    assert!(stored_bytes(&workspace) < 1 << 20);
}

#[test]
fn a_query_reads_no_file_by_its_path() {
    let workspace = Workspace::new();
    write_large(&workspace, "t.parquet", 50_000);
    let by_path = format!(
        "FROM read_parquet('{}')",
        workspace.path("t.parquet").display()
    );
    workspace
        .run(&["sql", "-d", "t.parquet", &by_path])
        .fails(&["read_parquet"]);
}

#[test]
fn links_and_odd_names_lead_to_the_same_rows() {
    let workspace = Workspace::new();
    write_large(&workspace, "real/its.parquet", 50_000);
    std::fs::rename(
        workspace.path("real/its.parquet"),
        workspace.path("real/it's.parquet"),
    )
    .unwrap();
    write_large(&workspace, "real/t[1].parquet", 50_000);
    write_large(&workspace, "real/t1.parquet", 60_000);
    std::os::unix::fs::symlink("real/it's.parquet", workspace.path("link.parquet")).unwrap();
    std::os::unix::fs::symlink("real", workspace.path("linked")).unwrap();
    for path in [
        "link.parquet",
        "linked/it's.parquet",
        "real/../real/./it's.parquet",
        "real/t[1].parquet",
    ] {
        let rows = workspace.rows(&format!("t={path}"), "SELECT count(hash) FROM t");
        assert_eq!(rows, json!([[50_000]]), "{path}");
    }
}

#[test]
fn an_unpacked_file_is_copied_wherever_it_was_unpacked() {
    let workspace = Workspace::new();
    write_large(&workspace, "t.parquet", 50_000);
    let packed = dabble_testing::gzip(std::fs::read(workspace.path("t.parquet")).unwrap());
    workspace.write("t.parquet.gz", packed).config("");
    std::fs::create_dir(workspace.path("other disk")).unwrap();
    std::os::unix::fs::symlink("../other disk", workspace.home().join("tmp")).unwrap();
    assert_eq!(workspace.rows("t.parquet.gz", COUNT), json!([[50_000]]));
}

#[test]
fn partitions_and_files_are_told_apart() {
    let workspace = Workspace::new();
    write_large(&workspace, "d/t/year=2023/part.parquet", 50_000);
    write_large(&workspace, "d/t/year=2024/part.parquet", 60_000);
    write_large(
        &workspace,
        "d/t/year=__HIVE_DEFAULT_PARTITION__/part.parquet",
        55_000,
    );
    assert_eq!(
        workspace.rows("d", "SELECT year, count(*) FROM t GROUP BY 1 ORDER BY 1"),
        json!([[2023, 50_000], [2024, 60_000], [null, 55_000]])
    );
    write_large(&workspace, "e/t_2023.parquet", 50_000);
    write_large(&workspace, "e/t_2024.parquet", 60_000);
    assert_eq!(
        workspace.rows(
            "t=e/t_*.parquet",
            "SELECT file, max(id) FROM t_by_file GROUP BY 1 ORDER BY 1"
        ),
        json!([["t_2023.parquet", 49_999], ["t_2024.parquet", 59_999]])
    );
    assert!(stored_bytes(&workspace) < 2 << 20);
}

#[test]
fn what_is_saved_or_written_out_outlives_the_file() {
    let workspace = Workspace::new();
    write_large(&workspace, "t.parquet", 50_000);
    workspace.rows("t.parquet", COUNT);
    workspace.run(&["load", "t.parquet", "--name", "kept"]).ok();
    workspace
        .run(&["load", "t.parquet", "--out", "out.duckdb"])
        .ok();
    std::fs::remove_file(workspace.path("t.parquet")).unwrap();
    for data in ["kept", "out.duckdb"] {
        let rows = workspace.rows(data, "SELECT count(hash) FROM t");
        assert_eq!(rows, json!([[50_000]]));
    }
}

#[test]
fn a_damaged_page_is_an_error_that_names_its_file() {
    let workspace = Workspace::new();
    write_large(&workspace, "t.parquet", 50_000);
    let mut bytes = std::fs::read(workspace.path("t.parquet")).unwrap();
    bytes[4..4000].fill(0xff);
    workspace.write("bad.parquet", bytes);
    workspace
        .run(&[
            "sql",
            "-d",
            "good=t.parquet",
            "-d",
            "bad.parquet",
            "SELECT sum(id) FROM bad",
        ])
        .fails(&["bad.parquet is damaged"]);
}
