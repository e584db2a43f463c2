use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use dabble_testing::Files;
use dabble_testing::web::{WebServer, response};
use serde_json::json;

use crate::support::Workspace;

#[test]
fn a_file_is_fetched_again_only_when_its_server_says_that_it_changed() {
    for (header, condition) in [
        ("etag", "if-none-match"),
        ("last-modified", "if-modified-since"),
    ] {
        let version = Arc::new(AtomicU32::new(1));
        let served = version.clone();
        let server = WebServer::start(move |request| match served.load(Relaxed) {
            now if request.contains(&format!("{condition}: \"{now}\"")) => {
                response("304 Not Modified", "")
            }
            now => response(
                &format!("200 OK\n{header}: \"{now}\""),
                format!("n\n{now}\n"),
            ),
        });
        let url = format!("http://{}/files/orders.csv", server.host);
        let workspace = Workspace::new();
        assert_eq!(workspace.rows(&url, "FROM orders"), json!([[1]]));
        assert!(workspace.try_load(&url).unwrap().was_cached());
        assert!(server.take_requests()[1].contains(condition));
        version.store(2, Relaxed);
        assert_eq!(workspace.rows(&url, "FROM orders"), json!([[2]]));
    }
}

#[test]
fn the_query_is_the_servers_and_the_options_follow_a_hash() {
    let server = WebServer::start(|_| response("200 OK", "day\n01/02/2024\n"));
    let url = format!("http://{}/a@1/export?raw&q=a+b%26&dates=dmy", server.host);
    let workspace = Workspace::new();
    workspace.fails(&url, &["/a@1/export?raw", "`#dates=dmy`"]);
    assert_eq!(
        workspace.rows(&format!("{url}#dates=dmy"), "FROM export"),
        json!([["2024-02-01"]])
    );
    assert!(server.take_requests()[1].starts_with("GET /a@1/export?raw&q=a+b%26&dates=dmy HTTP"));
    assert!(
        workspace
            .notes(&format!("{url}#text=day"))
            .contains("`dates` was sent to the server")
    );
}

#[test]
fn a_login_and_a_signature_go_to_their_own_host_alone() {
    let other = WebServer::start(|_| response("200 OK", "n\n1\n"));
    let elsewhere = format!("302 Found\nlocation: http://{}/c.csv", other.host);
    let own = WebServer::start(move |request| {
        response(
            if request.contains("/a.csv") {
                "301 Moved\nlocation: b.csv"
            } else {
                &elsewhere
            },
            "",
        )
    });
    let dataset = Workspace::new()
        .try_load(&format!("http://ann:hunter2@{}/a.csv?sig=s3cr3t", own.host))
        .unwrap();
    assert_eq!(
        dataset.sources(),
        [format!("http://ann@{}/a.csv?sig=REDACTED-4e73", own.host)]
    );

    let requests = own.take_requests();
    assert!(
        requests[0].contains("?sig=s3cr3t")
            && requests
                .iter()
                .all(|request| request.contains("authorization: Basic"))
    );
    let [request] = &other.take_requests()[..] else {
        panic!()
    };
    assert!(
        !request.contains("authorization") && !request.contains("s3cr3t"),
        "{request}"
    );
    Workspace::new().fails(&dataset.sources()[0], &["may be a secret", "whole URL"]);
}

#[test]
fn a_download_may_be_an_archive() {
    let workspace = Workspace::new();
    workspace.zip(
        "a.zip",
        &[("orders.csv", "n\n1\n"), ("shops.csv", "m\n2\n")],
    );
    let zip = std::fs::read(workspace.path("a.zip")).unwrap();
    let server = WebServer::start(move |_| response("200 OK", &zip));
    assert_eq!(
        workspace.rows(
            &format!("http://{}/download", server.host),
            "FROM orders, shops"
        ),
        json!([[1, 2]])
    );
}

#[test]
fn what_is_not_the_whole_file_is_refused() {
    for (answer, words) in [
        (response("404 Not Found", "n\n1\n"), "404 Not Found"),
        (response("206 Partial Content", "n\n1\n"), "206"),
        (
            response("302 Found\nlocation: /a.csv", ""),
            "redirects over 10 times",
        ),
        (
            response(
                "200 OK",
                "<!DOCTYPE html><table><tr><td>Sign in<tr><td>Name</table>",
            ),
            "a web page",
        ),
        (
            b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nn\n1\n".to_vec(),
            "connection was lost",
        ),
        (
            b"HTTP/1.1 200 OK\r\ncontent-length: 99000000000\r\n\r\n".to_vec(),
            "copy_mb",
        ),
    ] {
        let server = WebServer::start(move |_| answer.clone());
        let url = format!("http://{}/a.csv", server.host);
        Workspace::new().fails(&url, &[&url, words]);
    }
}
