//! Who may use the server, and what a guest can reach.

use super::*;

#[test]
fn the_page_comes_whole_and_under_a_strict_policy() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let page = site.send("GET", "/", &[], b"");
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(
        policy.starts_with("default-src 'none'") && !policy.contains("unsafe"),
        "{policy}"
    );
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/web/page"))
        .unwrap()
        .flatten()
    {
        let name = file.file_name().into_string().unwrap();
        let path = if name == "index.html" {
            "/".to_owned()
        } else {
            format!("/page/{name}")
        };
        assert!(
            text(site.send("GET", &path, &[], b""))
                == std::fs::read_to_string(file.path()).unwrap(),
            "{name}"
        );
    }
    assert_eq!(
        site.send("GET", "/page/..%2Fmod.rs", &[], b"").status(),
        404
    );
}

#[test]
fn other_sites_and_other_names_are_refused() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let status =
        |headers: &[(&str, &str)]| site.send("POST", "/api/session", headers, b"").status();
    assert_eq!(
        status(&[("origin", &site.origin), ("sec-fetch-site", "same-origin")]),
        200
    );
    assert_eq!(
        status(&[("host", "localhost:9"), ("origin", "http://localhost:9")]),
        200
    );
    for headers in [
        &[("origin", "http://other.example")][..],
        &[("origin", "null")],
        &[("origin", "http://127.0.0.1:1")],
        &[("sec-fetch-site", "same-site")],
        &[
            ("host", "other.example"),
            ("origin", "http://other.example"),
        ],
        &[("host", "127.0.0.1.other.example")],
    ] {
        assert_eq!(status(headers), 403, "{headers:?}");
    }
    assert_eq!(
        site.send("GET", "/", &[("sec-fetch-site", "cross-site")], b"")
            .status(),
        200
    );
}

#[test]
fn any_other_address_needs_a_token() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &["--host", "0.0.0.0"]);
    assert_eq!(site.link.split_once("#token=").unwrap().1.len(), 32);
    for headers in [
        &[][..],
        &[("authorization", "Bearer ")],
        &[("authorization", "Bearer guess")],
    ] {
        assert_eq!(
            site.send("POST", "/api/session", headers, b"").status(),
            401
        );
    }
    assert_eq!(site.tab().sql("FROM first")["rows"], json!([["1"]]));
    Workspace::new()
        .env("DABBLE_TOKEN", "short")
        .run(&["serve"])
        .exits(2, &["too short"]);
}

#[test]
fn a_guest_names_no_path_and_sees_no_run_of_another() {
    let workspace = Workspace::new()
        .env("DABBLE_TOKEN", TOKEN)
        .env("DABBLE_LLM", "stub");
    workspace.write("private.csv", "n\n2\n");
    let site = Site::start(&workspace, &[]);
    let guest = site.tab();
    let other = site.tab();
    assert_says(&guest.open(json!({"data": "private.csv"})), "takes no path");
    for key in ["private.csv", "saved:private.csv", "dab:."] {
        assert_says(&guest.open(json!({"choice": key})), "no longer there");
    }
    assert_says(
        &guest.call("upload?batch=b&name=x/db_config.yaml", json!({})),
        "cannot be uploaded",
    );

    other.call("ask", json!({"question": "Mine"}));
    let run = &other.call("runs", json!({}))[0]["run"];
    assert_eq!(
        other.call("run", json!({"run": run}))["messages"][0]["question"],
        "Mine"
    );
    assert_eq!(guest.call("runs", json!({})), json!([]));
    assert_says(&guest.call("run", json!({"run": run})), "no such run");
    assert_says(&guest.open(json!({"run": run})), "no such run");
}

#[test]
fn only_a_local_question_can_send_the_planner_to_a_path() {
    let model =
        Server::answering(
            |request| match request.messages().last().unwrap()["role"].as_str() {
                Some("user") => {
                    Response::openai_call("connect_datalake", json!({"source": "private.csv"}))
                }
                _ => Response::openai_text("Done."),
            },
        );
    for (token, dataset) in [("", "private"), (TOKEN, "first")] {
        let workspace = Workspace::new()
            .with_model(&model)
            .env("DABBLE_TOKEN", token);
        workspace.write("private.csv", "n\n2\n");
        let site = Site::start(&workspace, &[]);
        let tab = site.tab();
        assert_eq!(
            tab.call("ask", json!({"question": "Open private.csv"}))["outcome"],
            "answered"
        );
        assert_eq!(tab.call("session", json!({}))["dataset"]["name"], dataset);
    }
}

#[test]
fn a_taken_port_is_a_clear_error() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    Workspace::new()
        .run(&[
            "serve",
            "--port",
            &taken.local_addr().unwrap().port().to_string(),
        ])
        .fails(&["--port"]);
}
