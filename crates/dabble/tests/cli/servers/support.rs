//! What the binary's tests need beside the servers themselves.

use dabble_testing::servers::files_below;
pub use dabble_testing::servers::{
    Bucket, Line, Mongo, MySql, Postgres, Trino, azure_container, login_of, run, variable,
};

use crate::support::{Ran, Workspace};

/// A workspace that has the keys, and a DuckDB without httpfs.
pub fn with_s3_keys() -> Workspace {
    Workspace::new()
        .env("AWS_ENDPOINT_URL", &variable("DABBLE_TEST_S3"))
        .env("AWS_REGION", &variable("DABBLE_TEST_S3_REGION"))
        .env("AWS_ACCESS_KEY_ID", &variable("DABBLE_TEST_S3_KEY"))
        .env("AWS_SECRET_ACCESS_KEY", &variable("DABBLE_TEST_S3_SECRET"))
}

/// Makes dabble run on the older DuckDB, for which there is an httpfs.
pub fn with_views(workspace: Workspace) -> Workspace {
    workspace
        .env("LD_LIBRARY_PATH", &variable("DABBLE_TEST_DUCKDB_LIB"))
        .env("DABBLE_HTTPFS", &variable("DABBLE_TEST_HTTPFS"))
}

/// Checks that neither a command's output nor anything that dabble has stored holds `secret`.
#[track_caller]
pub fn assert_kept_secret(workspace: &Workspace, ran: &Ran, secret: &str) {
    assert!(!format!("{ran:?}").contains(secret), "{ran:#?}");
    for file in files_below(&workspace.home())
        .into_iter()
        .filter(|file| !file.ends_with("config.toml"))
    {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(secret),
            "{file:?}"
        );
    }
}
