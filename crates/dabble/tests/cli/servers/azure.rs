use dabble_testing::{DeltaTable, Files};
use serde_json::json;

use super::support::{assert_kept_secret, azure_container, variable};
use crate::support::Workspace;

#[test]
#[ignore = "needs Azurite"]
fn a_container_is_read_with_each_kind_of_login() {
    let [endpoint, key, token] = [
        "DABBLE_TEST_AZURE",
        "DABBLE_TEST_AZURE_KEY",
        "DABBLE_TEST_AZURE_SAS",
    ]
    .map(variable);
    let files = Workspace::new();
    for table in ["web/orders", "web/old/june", "web/old/may"] {
        DeltaTable::with_deletions(files.path("lake").join(table));
    }
    files
        .write("lake/web/shops.csv", "n\n1\n")
        .zip("lake/old.zip", &[("a.csv", "n\n5\n")]);
    azure_container("logins", &files.path("lake"));

    let connection = format!("AccountName=dabble;AccountKey={key};BlobEndpoint={endpoint}");
    let of_account = || {
        Workspace::new()
            .env("AZURE_STORAGE_ACCOUNT", "dabble")
            .env("AZURE_STORAGE_ENDPOINT", &endpoint)
    };
    for (workspace, url) in [
        (
            Workspace::new().env("AZURE_STORAGE_CONNECTION_STRING", &connection),
            "az://logins/web".to_owned(),
        ),
        (
            of_account().env("AZURE_STORAGE_SAS_TOKEN", &token),
            "az://logins/web".to_owned(),
        ),
        (
            Workspace::new().env("AZURE_STORAGE_KEY", &key),
            format!("abfss://logins@dabble.dfs.core.windows.net/web?endpoint={endpoint}"),
        ),
        (
            Workspace::new(),
            format!("az://dabble:{key}@logins/web?endpoint={endpoint}"),
        ),
    ] {
        let ran = workspace.run(&[
            "sql",
            "SELECT sum(id * n) AS ids FROM orders, shops",
            "-d",
            &url,
            "--format",
            "json",
        ]);
        assert_kept_secret(&workspace, &ran, &key);
        assert_kept_secret(&workspace, &ran, token.rsplit('=').next().unwrap());
        assert_eq!(ran.json(), json!([{"ids": 8}]));
    }

    let workspace = of_account().env("AZURE_STORAGE_KEY", &key);
    assert_eq!(
        workspace.rows("az://logins/old.zip", "FROM a"),
        json!([[5]])
    );
    assert_eq!(
        workspace.rows(
            "az://logins/web/orders?version=1",
            "SELECT sum(id) FROM orders"
        ),
        json!([[15]])
    );
    assert_eq!(
        workspace.rows("az://logins/web", "SHOW TABLES"),
        json!([["old_june"], ["old_may"], ["orders"], ["shops"]])
    );
    workspace
        .run(&["load", "az://logins/web/orders/customer=1"])
        .fails(&["a partition of a Delta table"]);
    workspace
        .run(&["load", "az://absent"])
        .fails(&["no container called absent"]);
    workspace
        .run(&["load", "az://logins?anonymous=true"])
        .fails(&["not public", "AZURE_STORAGE_KEY"]);
    workspace
        .run(&["load", "az://logins?account_key=d3Jvbmcga2V5"])
        .fails(&["turns the login down"]);
}
