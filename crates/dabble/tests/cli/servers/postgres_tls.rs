use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use dabble_testing::Files;
use serde_json::json;

use super::support::{Postgres, run, variable};
use crate::support::Workspace;

#[test]
#[ignore = "needs Postgres"]
fn sslmode_decides_what_is_checked() {
    let database = Postgres::create(
        "tls",
        "CREATE VIEW line AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    );
    let workspace = Workspace::new();
    let ca = variable("DABBLE_TEST_CA");
    let named = database.url.replace("127.0.0.1", "localhost");
    for (url, is_encrypted) in [
        (format!("{named}?sslmode=disable"), false),
        (named.clone(), true),
        (
            format!("{named}?sslmode=require&channel_binding=require"),
            true,
        ),
        (
            format!("{}?sslmode=verify-ca&sslrootcert={ca}", database.url),
            true,
        ),
        (
            format!("{named}?sslmode=verify-full&sslrootcert={ca}"),
            true,
        ),
    ] {
        assert_eq!(
            workspace.rows(&url, "FROM line"),
            json!([[is_encrypted]]),
            "{url}"
        );
    }
    workspace
        .run(&[
            "load",
            &format!("{}?sslmode=verify-full&sslrootcert={ca}", database.url),
        ])
        .fails(&["TLS", "not valid for"]);
    workspace
        .run(&["load", &format!("{named}?sslmode=verify-ca")])
        .fails(&["TLS", "sslrootcert"]);
    workspace
        .run(&["load", &format!("{named}?sslmode=yes")])
        .exits(2, &["verify-full"]);
}

/// OpenSSL's server stands in for a Postgres that is spoken to in TLS at once. What follows the handshake then fails.
#[test]
#[ignore = "needs OpenSSL"]
fn certificates_that_libpq_takes_are_taken() {
    let workspace = Workspace::new();
    let openssl = |arguments: &str| {
        let mut command = Command::new("openssl");
        command
            .args(arguments.split(' '))
            .current_dir(workspace.path(""));
        command
    };
    let make = "req -new -key key -subj /CN=localhost";
    run(&mut openssl("genrsa -out key"));
    run(&mut openssl("req -x509 -key key -subj /CN=ca -out ca"));
    run(&mut openssl(&format!("{make} -x509 -out own_root")));
    run(&mut openssl(&format!(
        "{make} -CA ca -CAkey key -addext basicConstraints=CA:false -out no_alt_name"
    )));
    run(&mut openssl(&format!(
        "{make} -CA ca -CAkey key -x509v1 -config /dev/null -out first_version"
    )));

    for (certificate, host, options, refusal) in [
        ("first_version -tls1_2", "localhost", "require", None),
        ("first_version", "localhost", "require", None),
        (
            "first_version",
            "localhost",
            "verify-ca&sslrootcert=ca",
            Some("X.509 version 1"),
        ),
        (
            "own_root",
            "localhost",
            "verify-full&sslrootcert=own_root",
            None,
        ),
        (
            "own_root",
            "localhost",
            "verify-ca&sslrootcert=ca",
            Some("invalid peer certificate"),
        ),
        (
            "no_alt_name",
            "localhost",
            "verify-full&sslrootcert=ca",
            None,
        ),
        (
            "no_alt_name",
            "127.0.0.1",
            "verify-full&sslrootcert=ca",
            Some("is for \"localhost\""),
        ),
    ] {
        let arguments = format!(
            "s_server -accept 127.0.0.1:0 -www -alpn postgresql -key key -cert {certificate}"
        );
        let mut server = openssl(&arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.strip_prefix("ACCEPT 127.0.0.1:")?.to_owned()))
            .unwrap();
        let url = format!(
            "postgres://ann@{host}:{port}/db?sslnegotiation=direct&connect_timeout=1&sslmode={options}"
        );
        let ran = workspace.run(&["load", &url]);
        server.kill().and_then(|()| server.wait()).unwrap();
        ran.fails(&[refusal.unwrap_or("it does not answer")]);
    }
}
