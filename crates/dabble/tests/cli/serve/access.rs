//! Who may use the server, and what a guest can reach.

use std::path::Path;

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
    let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/web/page"));
    let entries = |folder: &Path| {
        Vec::from_iter(
            folder
                .read_dir()
                .unwrap()
                .map(|entry| entry.unwrap().path()),
        )
    };
    let files = entries(root).into_iter().flat_map(|path| {
        if path.is_dir() {
            entries(&path)
        } else {
            vec![path]
        }
    });
    for file in files.filter(|file| !file.ends_with("types.js")) {
        let name = file.strip_prefix(root).unwrap().display().to_string();
        let path = if name == "index.html" {
            "/".to_owned()
        } else {
            format!("/page/{name}")
        };
        assert!(
            text(site.send("GET", &path, &[], b"")) == std::fs::read_to_string(&file).unwrap(),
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
    let status = |headers: &[(&str, &str)]| site.send("POST", "/api/enter", headers, b"").status();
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
        assert_eq!(
            site.send("GET", "/v1/datasets", headers, b"").status(),
            403,
            "{headers:?}"
        );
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
        assert_eq!(site.send("POST", "/api/enter", headers, b"").status(), 401);
        assert_eq!(site.send("GET", "/v1/tools", headers, b"").status(), 401);
    }
    let bearer = format!("Bearer {}", site.link.split_once("#token=").unwrap().1);
    let nameless = site.send(
        "GET",
        "/v1/conversations",
        &[("authorization", &bearer)],
        b"",
    );
    assert_eq!(nameless.status(), 401);
    assert_says(&parse(&text(nameless)), "dabble-visitor");
    assert_eq!(site.tab().sql("FROM first")["rows"], json!([["1"]]));
    Workspace::new()
        .env("DABBLE_TOKEN", "short")
        .run(&["serve"])
        .exits(2, &["too short"]);
}

#[test]
fn a_guest_names_no_path_and_changes_nothing_of_the_server() {
    let workspace = Workspace::new().env("DABBLE_TOKEN", TOKEN);
    workspace
        .write("private.csv", "n\n2\n")
        .run(&["load", "private.csv", "--name", "kept"])
        .ok();
    workspace
        .write("shop/dabble.toml", "version = 1")
        .write("shop/a.csv", "n\n1\n");
    let site = Site::on(&workspace, "shop", &[]);
    let guest = site.tab();
    let private = workspace.path("private.csv");
    let edition = &guest.call("knowledge/show", json!({}))["project"]["edition"];
    for (route, request) in [
        ("data/open", json!({"what": {"data": "private.csv"}})),
        ("data/preview", json!({"file": private, "options": {}})),
        (
            "data/preview",
            json!({"file": "../../../../private.csv", "options": {}}),
        ),
        (
            "data/mend",
            json!({"options": {workspace.path("shop/a.csv").to_str().unwrap(): {"header": "0"}}}),
        ),
        ("data/mend", json!({"what": {"save": "mine"}})),
        (
            "knowledge/set",
            json!({"edition": edition, "changes": [[["notes", 0], "Mine."]]}),
        ),
        ("knowledge/note", json!({"add": "Mine."})),
        (
            "knowledge/keep",
            json!({"ask": "How many?", "query": {"sql": "SELECT 1"}, "expects_rows": true}),
        ),
        (
            "knowledge/write",
            json!({"name": "mine.md", "text": "Mine."}),
        ),
        ("knowledge/score", json!({})),
        ("planner/choose", json!({"provider": "builtin"})),
        (
            "planner/models",
            json!({"provider": "openai", "address": site.origin, "key": "a-key"}),
        ),
        ("conversation/resume", json!({"run": "2"})),
    ] {
        assert_says(&guest.call(route, request), "a visitor with a token cannot");
    }
    let kept = format!("DELETE datasets/{}", guest.choice("kept").as_str().unwrap());
    assert_eq!(guest.api(&kept, Value::Null).0, 403);
    for (data, status) in [
        (private.to_str().unwrap(), 403),
        ("private.csv", 404),
        ("kept", 201),
    ] {
        assert_eq!(
            guest.api("POST conversations", json!({"data": [data]})).0,
            status,
            "{data}"
        );
    }
    assert_says(&guest.open(json!({"choice": "."})), "no longer there");
    let files = json!([{"name": "x/db_config.yaml", "bytes": 1, "modified": 0}]);
    assert_says(
        &guest.call("data/begin", json!({"files": files, "destination": "new"})),
        "cannot be uploaded",
    );
    assert!(
        !guest
            .call("data/sources", json!({}))
            .to_string()
            .contains(workspace.path("shop").to_str().unwrap())
    );
}

#[test]
fn a_guest_reaches_nothing_of_another() {
    let workspace = Workspace::new().env("DABBLE_TOKEN", TOKEN);
    let site = Site::start(&workspace, &[]);
    let guest = site.tab();
    let other = site.tab();
    let upload = &other.upload(&[("own.csv", "n\n5\n")])["upload"];
    let result = &other.sql("FROM own")["result"];
    other.ask("How many rows are there?");

    assert_eq!(
        guest.get("conversations"),
        json!({"conversations": [], "more": 0, "unreadable": 0})
    );
    assert_eq!(
        guest.call("conversation/earlier", json!({"text": ""})),
        json!([])
    );
    assert_says(&guest.open(json!({"choice": upload})), "no longer there");
    for request in [
        format!("GET conversations/{}", other.conversation),
        format!("DELETE conversations/{}", other.conversation),
        format!("DELETE datasets/{}", upload.as_str().unwrap()),
        format!("GET ~/results/{}/arrow", result.as_str().unwrap()),
    ] {
        assert_eq!(guest.api(&request, Value::Null).0, 404, "{request}");
    }
    assert_eq!(
        guest.api("POST conversations", json!({"data": [upload]})).0,
        404
    );
    assert!(
        guest
            .call("result/rows", json!({"result": result, "number": 0}))
            .get("rows")
            .is_none()
    );
    let borrowed = Tab {
        browser: guest.browser.clone(),
        ..other.at(&site)
    };
    assert_eq!(borrowed.post("conversation/show", b"{}").status(), 410);
    assert_eq!(other.sql("FROM own")["total"], 1);
}

#[test]
fn a_guest_keeps_the_answers_but_not_the_data_that_the_server_no_longer_offers() {
    let workspace = Workspace::new().env("DABBLE_TOKEN", TOKEN);
    workspace.write("next.csv", "n\n2\n");
    let before = Site::start(&workspace, &[]);
    let guest = before.tab();
    guest.sql("FROM first");

    let after = Site::on(&workspace, "next.csv", &[]);
    let guest = guest.at(&after);
    assert_says(&guest.sql("FROM first"), "no longer offers first");
    assert_says(
        &guest.ask("How many rows are there?"),
        "no longer offers first",
    );
    assert_eq!(
        guest.figure(&guest.call("conversation/show", json!({}))["turns"][0])["rows"],
        json!([["1"]])
    );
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
        assert_eq!(tab.ask("Open private.csv")["ending"]["outcome"], "answered");
        assert_eq!(tab.dataset()["name"], dataset);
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
