//! Against a mock of GCS's XML API, since no emulator can be installed.

use dabble_testing::web::{WebServer, response};
use serde_json::json;

use crate::support::Workspace;

const CONTENT: &str = "n\n7\n";

fn bucket(request: &str) -> Vec<u8> {
    let error = |status, code| response(status, format!("<Error><Code>{code}</Code></Error>"));
    if !request.contains("authorization: Bearer t0ken-of-ann") {
        error("403 Forbidden", "AccessDenied")
    } else if !request.contains(" /lake") {
        error("404 Not Found", "NoSuchBucket")
    } else if request.contains("list-type=2") {
        let object = format!(
            "<Key>web/orders.csv</Key><LastModified>2024-01-01T00:00:00Z</LastModified><Size>{}</Size>",
            CONTENT.len()
        );
        response(
            "200 OK",
            format!(
                "<ListBucketResult><Contents>{object}<ETag>\"1\"</ETag></Contents></ListBucketResult>"
            ),
        )
    } else {
        response(
            "200 OK\netag: \"1\"\nlast-modified: Mon, 01 Jan 2024 00:00:00 GMT",
            CONTENT,
        )
    }
}

#[test]
fn a_prefix_is_listed_and_fetched_with_its_token() {
    let server = WebServer::start(bucket);
    let url =
        |place: &str, login: &str| format!("gs://{place}?endpoint=http://{}&{login}", server.host);
    let workspace = Workspace::new();
    assert_eq!(
        workspace.rows(&url("lake/web", "token=t0ken-of-ann"), "FROM orders"),
        json!([[7]])
    );
    workspace.fails(
        &url("pond", "token=t0ken-of-ann"),
        &["no bucket called pond"],
    );
    workspace.fails(
        &url("lake/web", "anonymous=true"),
        &["not public", "gcloud auth"],
    );
    assert!(
        !server
            .take_requests()
            .pop()
            .unwrap()
            .contains("authorization")
    );
    let error = workspace.fails(
        &url("lake/web", "token=t0ken-of-bob"),
        &["access is denied"],
    );
    assert!(!format!("{error:?}").contains("t0ken"));
}
