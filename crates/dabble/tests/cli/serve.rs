//! `dabble serve` over HTTP. `tests/browser` drives the page itself.

use std::io::{BufRead, BufReader, Read};
use std::process::Child;

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};
use ureq::http::{self, Request};

use crate::support::{Workspace, parse, wait_until};

const TOKEN: &str = "a-token-for-these-tests";
const ENDLESS: &str = "SELECT count(*) FROM range(1000000000000) t(n) WHERE hash(n) = 7";

pub struct Site {
    process: Child,
    link: String,
    origin: String,
}

pub struct Tab<'a> {
    site: &'a Site,
    session: String,
}

type Reply = http::Response<ureq::Body>;

impl Site {
    pub fn start(workspace: &Workspace, options: &[&str]) -> Self {
        workspace.write("first.csv", "n\n1\n");
        let mut process = workspace
            .command(&[&["serve", "--port", "0", "-d", "first.csv"], options].concat())
            .spawn()
            .unwrap();
        let link = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .expect("a link")
            .unwrap();
        let port = link.split([':', '/']).nth(4).unwrap();
        Self {
            process,
            origin: format!("http://127.0.0.1:{port}"),
            link,
        }
    }

    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        if method == "GET" {
            agent.run(request.body(()).unwrap())
        } else {
            agent.run(request.body(body).unwrap())
        }
        .unwrap()
    }

    pub fn tab(&self) -> Tab<'_> {
        let mut tab = Tab {
            site: self,
            session: String::new(),
        };
        tab.session = tab.call("session", json!({}))["session"]
            .as_str()
            .unwrap()
            .to_owned();
        tab
    }

    fn workers(&self) -> usize {
        let listed = std::process::Command::new("ps")
            .args(["-A", "-o", "ppid="])
            .output()
            .unwrap();
        let parents = String::from_utf8(listed.stdout).unwrap();
        parents
            .split_whitespace()
            .filter(|parent| *parent == self.process.id().to_string())
            .count()
    }

    /// Ends it as Ctrl-C would, and returns its log.
    pub fn stop(mut self) -> String {
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -INT {}", self.process.id())])
            .status()
            .unwrap();
        assert!(self.process.wait().unwrap().success());
        std::io::read_to_string(self.process.stderr.take().unwrap()).unwrap()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Tab<'_> {
    fn post(&self, route: &str, body: &[u8]) -> Reply {
        let bearer = format!(
            "Bearer {}",
            self.site.link.split("#token=").nth(1).unwrap_or("none")
        );
        let headers = [
            ("content-type", "application/json"),
            ("dabble-session", &self.session),
            ("authorization", &bearer),
        ];
        self.site
            .send("POST", &format!("/api/{route}"), &headers, body)
    }

    /// The reply, or the last message of a stream.
    pub fn call(&self, route: &str, body: Value) -> Value {
        parse(
            text(self.post(route, body.to_string().as_bytes()))
                .lines()
                .last()
                .unwrap(),
        )
    }

    pub fn open(&self, what: Value) -> Value {
        self.call("open", json!({"what": what}))
    }

    fn upload(&self, name: &str, content: &str) -> Value {
        assert_eq!(
            self.post(&format!("upload?batch=b&name={name}"), content.as_bytes())
                .status(),
            200
        );
        self.open(json!({"upload": "b"}))
    }

    pub fn sql(&self, sql: &str) -> Value {
        self.call("sql", json!({"sql": sql}))
    }

    /// Asks, and returns the stream once the first tool has been called.
    fn start_asking(&self) -> impl Iterator<Item = Value> + use<> {
        let reply = self.post("ask", br#"{"question": "Go on"}"#);
        let mut messages = BufReader::new(reply.into_body().into_reader())
            .lines()
            .map(|line| parse(&line.unwrap()));
        messages.find(|message| message["is"] == "called").unwrap();
        messages
    }
}

fn text(reply: Reply) -> String {
    let mut text = String::new();
    reply
        .into_body()
        .into_reader()
        .read_to_string(&mut text)
        .unwrap();
    text
}

#[track_caller]
fn assert_says(reply: &Value, words: &str) {
    assert!(
        reply.to_string().contains(words),
        "{words:?} is not in {reply}"
    );
}

/// Runs each question as SQL, and then says so.
fn obedient_model() -> Server {
    Server::answering(|request| match request.last_text().rsplit_once("Run: ") {
        Some((_, sql)) => Response::openai_call("run_sql", json!({"sql": sql.lines().next()})),
        None => Response::openai_text("Done."),
    })
}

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
    let (guest, other) = (site.tab(), site.tab());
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
fn the_scoreboard_shows_what_the_bench_measured() {
    let workspace = Workspace::new();
    workspace.run(&["bench", "pkdd", "--llm", "stub"]).ok();
    let site = Site::start(&workspace, &[]);
    assert_eq!(site.tab().call("board", json!({}))["rows"][0][0], "stub");
}

#[test]
fn the_picker_opens_saved_datasets_benchmark_folders_and_paths() {
    let workspace = Workspace::new();
    workspace
        .write("a.csv", "n\n2\n")
        .run(&["load", "a.csv", "--name", "kept"])
        .ok();
    workspace.write(
        "dab/query_shop/db_config.yaml",
        "db_clients: {shop: {db_type: sqlite, db_path: shop.db}}",
    );
    workspace.sqlite(
        "dab/query_shop/shop.db",
        "CREATE TABLE item(n); INSERT INTO item VALUES (3)",
    );
    let site = Site::start(&workspace, &["--dab-root", "dab"]);
    let tab = site.tab();
    let choices = tab.call("datasets", json!({}));
    let key = |name| {
        &choices
            .as_array()
            .unwrap()
            .iter()
            .find(|choice| choice["dataset"]["name"] == name)
            .unwrap()["key"]
    };

    assert_eq!(
        tab.open(json!({"choice": key("kept")}))["dataset"]["name"],
        "kept"
    );
    assert_eq!(
        tab.open(json!({"choice": key("pkdd")}))["dataset"]["synthetic"],
        true
    );
    tab.open(json!({"choice": key("shop")}));
    assert_says(&tab.open(json!({"data": "absent.csv"})), "no such file");
    tab.call(
        "open",
        json!({"what": {"data": "a.csv"}, "keep_current": true}),
    );
    assert_eq!(
        tab.sql("SELECT a.n * i.n FROM a, shop_item i")["rows"],
        json!([["6"]])
    );
}

#[test]
fn uploads_keep_to_their_folder_and_their_limit() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &["--max-upload-mb", "1"]);
    let tab = site.tab();
    for name in [
        "..%2Fa.csv",
        "%2Fa.csv",
        "a%2F..%2F..%2Fb.csv",
        "..%5Ca.csv",
        "",
        &"n".repeat(300),
    ] {
        assert_says(
            &tab.call(&format!("upload?batch=b&name={name}"), json!(1)),
            "cannot be the name",
        );
    }
    assert_eq!(
        tab.upload("a*%27%00.csv", "n\n5\n")["dataset"]["tables"][0]["rows"],
        1
    );
    assert_eq!(
        tab.upload("empty.csv", "")["error"]["message"],
        "cannot read empty.csv: it is empty"
    );

    assert_eq!(
        tab.post("upload?batch=c&name=1.csv", &[b'1'; 1 << 20])
            .status(),
        200
    );
    assert_eq!(tab.post("upload?batch=c&name=2.csv", b"2").status(), 413);
    assert_says(&tab.open(json!({"upload": "c"})), "no longer there");
}

#[test]
fn twenty_sessions_stay_apart_while_one_is_busy() {
    let model = obedient_model();
    let workspace = Workspace::new().with_model(&model);
    let site = &Site::start(&workspace, &[]);
    let busy = site.tab();
    let running = busy.post(
        "ask",
        json!({"question": format!("Run: {ENDLESS}")})
            .to_string()
            .as_bytes(),
    );
    std::thread::scope(|scope| {
        for n in 0..20 {
            scope.spawn(move || {
                let tab = site.tab();
                tab.upload("own.csv", &format!("n\n{n}\n"));
                let answer = tab.call("ask", json!({"question": "Run: FROM own"}));
                assert_eq!(
                    answer["table"]["rows"],
                    json!([[n.to_string()]]),
                    "{answer}"
                );
                assert_eq!(
                    tab.call("datasets", json!({}))
                        .to_string()
                        .matches("\"own\"")
                        .count(),
                    1
                );
            });
        }
    });
    busy.call("stop", json!({}));
    assert!(text(running).contains(r#""outcome":"stopped""#));
}

#[test]
fn stopping_or_leaving_ends_the_query() {
    let model = Server::answering(|_| Response::openai_call("run_sql", json!({"sql": ENDLESS})));
    let workspace = Workspace::new().with_model(&model);
    workspace.config("[limits]\nquery_seconds = 600");
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let messages = tab.start_asking();
    wait_until(|| site.workers() == 1);
    tab.call("stop", json!({}));
    assert_eq!(messages.last().unwrap()["outcome"], "stopped");
    assert_eq!(site.workers(), 0);

    drop(tab.start_asking());
    wait_until(|| {
        tab.call("runs", json!({}))
            .to_string()
            .matches("stopped")
            .count()
            == 2
    });
    assert_eq!(tab.sql("FROM first")["total"], 1);

    let _running = tab.start_asking();
    site.stop();
    assert_eq!(workspace.home().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn an_idle_session_is_freed_with_its_worker_and_its_files() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &["--idle-seconds", "3"]);
    let tab = site.tab();
    tab.upload("a.csv", "n\n1\n");
    assert_eq!(tab.sql("FROM a")["total"], 1);
    wait_until(|| {
        site.workers() == 0 && workspace.home().join("tmp").read_dir().unwrap().count() == 0
    });
    assert_eq!(tab.post("datasets", b"{}").status(), 410);
}

#[test]
fn a_query_that_blows_up_costs_only_itself() {
    let workspace = Workspace::new();
    workspace.config("[limits]\nmemory_mb = 512");
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    assert_says(&tab.sql("SELECT repeat('x', 4000000000)"), "memory");
    assert_says(
        &tab.sql("SELECT n || repeat('x', 1000000) FROM range(20000000) t(n) WHERE n % 20000 = 0"),
        "memory",
    );
    assert_eq!(tab.sql("FROM first")["rows"], json!([["1"]]));
}

#[test]
fn results_keep_their_digits_and_are_sorted_and_downloaded_whole() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let exact = tab.sql("SELECT 9007199254740993, 0.10, [12345678901234567890.5], NULL, ''");
    assert_eq!(
        exact["rows"],
        json!([[
            "9007199254740993",
            "0.10",
            "[12345678901234567890.5]",
            null,
            ""
        ]])
    );

    let first = tab.sql("SELECT n, '=' || n AS formula FROM range(2500) t(n); -- all of them");
    assert_eq!(
        (first["rows"].as_array().unwrap().len(), &first["total"]),
        (1000, &json!(2500))
    );
    let sort = json!({"column": 0, "descending": true});
    let all = tab.call(
        "rows",
        json!({"result": first["id"], "sort": sort, "rows": 10_000}),
    );
    assert_eq!(
        (&all["rows"][0][0], &all["rows"][2499][0], &all["more"]),
        (&json!("2499"), &json!("0"), &json!(false))
    );
    assert_says(
        &site
            .tab()
            .call("rows", json!({"result": first["id"], "rows": 1})),
        "no longer kept",
    );

    let prepared = tab.call(
        "export",
        json!({"result": first["id"], "sort": sort, "extension": "csv"}),
    );
    let link = format!("/{}", prepared["link"].as_str().unwrap());
    let csv = text(site.send("GET", &link, &[], b""));
    assert_eq!(
        (
            csv.lines().count(),
            csv.lines().nth(1).unwrap().replace('"', "")
        ),
        (2501, "2499,'=2499".to_owned())
    );
    assert_eq!(site.send("GET", &link, &[], b"").status(), 404);
}

#[test]
fn a_follow_up_knows_the_conversation_until_it_is_cleared() {
    let model = Server::answering(|_| Response::openai_text("Noted."));
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let recalls = |question: &str| {
        tab.call("ask", json!({"question": question}));
        model
            .requests()
            .last()
            .unwrap()
            .body
            .to_string()
            .contains("marmalade")
    };
    assert!(recalls("Think of marmalade") && recalls("And then?"));
    assert_eq!(
        tab.call("session", json!({}))["conversation"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    tab.call("clear", json!({}));
    assert!(!recalls("And now?"));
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

#[test]
fn a_download_never_has_the_rows_of_a_later_table_of_the_same_name() {
    let saving = |n: u8| {
        Response::openai_call(
            "run_sql",
            json!({"sql": format!("SELECT {n}"), "save_as": "tmp"}),
        )
    };
    let model = Server::scripted([
        saving(1),
        Response::openai_text("One."),
        saving(2),
        Response::openai_text("Two."),
    ]);
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let export = |answer: &Value| {
        tab.call(
            "export",
            json!({"result": answer["table"]["id"], "extension": "csv"}),
        )
    };
    let [first, second] =
        ["First?", "Second?"].map(|question| tab.call("ask", json!({"question": question})));
    let download = |answer| {
        text(site.send(
            "GET",
            &format!("/{}", export(answer)["link"].as_str().unwrap()),
            &[],
            b"",
        ))
    };
    assert_eq!([download(&first), download(&second)], ["1\n1\n", "2\n2\n"]);
}

#[test]
fn pages_sorts_and_downloads_all_read_the_same_rows() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let first =
        tab.sql("SELECT uuid()::VARCHAR AS id, (random() < 0.5)::INT AS side FROM range(5000)");
    let rows = |sort: Value| {
        tab.call(
            "rows",
            json!({"result": first["id"], "sort": sort, "rows": 5000}),
        )["rows"]
            .take()
    };
    let all = rows(Value::Null).as_array().unwrap().clone();
    assert_eq!(first["rows"], json!(all[..1000]));

    let sort = json!({"column": 1, "descending": false});
    let mut sorted = all;
    sorted.sort_by_key(|row| row[1].to_string());
    assert_eq!(rows(sort.clone()), json!(sorted));
    let prepared = tab.call(
        "export",
        json!({"result": first["id"], "sort": sort, "extension": "csv"}),
    );
    let csv = text(site.send(
        "GET",
        &format!("/{}", prepared["link"].as_str().unwrap()),
        &[],
        b"",
    ));
    assert!(
        csv.lines()
            .skip(1)
            .zip(&sorted)
            .all(|(line, row)| line.starts_with(row[0].as_str().unwrap()))
    );
}
