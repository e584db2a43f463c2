//! `dabble serve` over HTTP. `tests/browser` drives the page itself.

mod access;
mod api;
mod data;
mod knowledge;
mod results;
mod sessions;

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
    browser: String,
    conversation: String,
}

type Reply = http::Response<ureq::Body>;

impl Site {
    pub fn start(workspace: &Workspace, options: &[&str]) -> Self {
        workspace.write("first.csv", "n\n1\n");
        Self::on(workspace, "first.csv", options)
    }

    fn on(workspace: &Workspace, data: &str, options: &[&str]) -> Self {
        let mut process = workspace
            .command(&[&["serve", "--port", "0", "-d", data], options].concat())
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

    /// A new conversation, in a browser of its own.
    pub fn tab(&self) -> Tab<'_> {
        let browser = format!("{:032x}", fastrand::u128(..));
        let mut tab = Tab {
            site: self,
            browser,
            conversation: String::new(),
        };
        tab.conversation = tab.call("conversation/start", json!({}))["id"]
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
        self.send(
            "POST",
            &format!("/api/{route}"),
            &[
                ("dabble-page", "1"),
                ("dabble-conversation", &self.conversation),
            ],
            body,
        )
    }

    fn send(&self, method: &str, path: &str, more: &[(&str, &str)], body: &[u8]) -> Reply {
        let bearer = format!(
            "Bearer {}",
            self.site.link.split("#token=").nth(1).unwrap_or("none")
        );
        let headers = [
            ("content-type", "application/json"),
            ("dabble-visitor", &self.browser),
            ("authorization", &bearer),
        ];
        self.site
            .send(method, path, &[&headers, more].concat(), body)
    }

    /// As a program sends it to the API: a method and a path, in which `~` is the conversation's.
    fn request(&self, line: &str, body: &[u8]) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        let path = path.replace('~', &format!("conversations/{}", self.conversation));
        self.send(method, &format!("/v1/{path}"), &[], body)
    }

    /// The status, and the reply or the last event of a stream.
    pub fn api(&self, line: &str, body: Value) -> (u16, Value) {
        let reply = self.request(line, body.to_string().as_bytes());
        (
            reply.status().as_u16(),
            text(reply).lines().last().map_or(Value::Null, parse),
        )
    }

    pub fn get(&self, path: &str) -> Value {
        let (status, reply) = self.api(&format!("GET {path}"), Value::Null);
        assert_eq!(status, 200, "{reply}");
        reply
    }

    /// The ID of a listed dataset.
    pub fn choice(&self, name: &str) -> Value {
        let listed = self.get("datasets");
        let mut all = listed["datasets"].as_array().unwrap().iter();
        all.find(|dataset| dataset["name"] == name)
            .unwrap_or_else(|| panic!("{listed}"))["id"]
            .clone()
    }

    /// A turn of the API's, as the page shows it.
    fn shown(&self, turn: &Value) -> Value {
        self.call("conversation/turn", json!({"turn": turn["id"]}))["turn"].take()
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

    /// The same conversation and browser, at a server that has been started since.
    pub fn at<'a>(&self, site: &'a Site) -> Tab<'a> {
        Tab {
            site,
            browser: self.browser.clone(),
            conversation: self.conversation.clone(),
        }
    }

    /// Returns the dataset, or the failure.
    pub fn open(&self, what: Value) -> Value {
        self.load("data/open", json!({"what": what}))
    }

    fn load(&self, route: &str, request: Value) -> Value {
        let reply = self.call(route, request);
        reply
            .pointer("/conversation/dataset")
            .unwrap_or(&reply)
            .clone()
    }

    fn dataset(&self) -> Value {
        self.call("conversation/show", json!({}))["dataset"].take()
    }

    /// Sends the files, and returns their batch.
    fn send_files(&self, files: &[(&str, impl AsRef<[u8]>)], destination: Value) -> Value {
        let announced = files.iter().map(
            |(name, content)| json!({"name": name, "bytes": content.as_ref().len(), "modified": 86_400_000}),
        );
        let plan = self.call(
            "data/begin",
            json!({"files": Vec::from_iter(announced), "destination": destination}),
        );
        let batch = plan["batch"].as_str().unwrap_or_else(|| panic!("{plan}"));
        for (at, (_, content)) in files.iter().enumerate() {
            assert_eq!(
                self.post(
                    &format!("data/upload?batch={batch}&file={at}"),
                    content.as_ref()
                )
                .status(),
                200
            );
        }
        batch.into()
    }

    fn upload(&self, files: &[(&str, &str)]) -> Value {
        self.open(json!({"upload": self.send_files(files, json!("new"))}))
    }

    /// To the upload that the conversation has.
    fn add(&self, files: &[(&str, &str)]) -> Value {
        let batch = self.send_files(files, json!({"upload": self.dataset()["upload"]}));
        self.load(
            "data/open",
            json!({"what": {"upload": batch}, "keep_current": true}),
        )
    }

    /// Returns the turn, or the failure.
    pub fn ask(&self, question: &str) -> Value {
        let (_, reply) = self.api("POST ~/ask", json!({"question": question}));
        reply
            .get("turn")
            .map_or_else(|| reply.clone(), |turn| self.shown(turn))
    }

    /// Returns the figure with its first rows, or the failure.
    pub fn sql(&self, sql: &str) -> Value {
        match self.api("POST ~/sql", json!({"sql": sql})) {
            (200, turn) => self.figure(&self.shown(&turn)),
            (_, failure) => failure,
        }
    }

    /// A turn's last figure, with its first rows.
    fn figure(&self, turn: &Value) -> Value {
        let mut figure = turn["figures"]
            .as_array()
            .and_then(|all| all.last())
            .unwrap_or_else(|| panic!("{turn}"))
            .clone();
        figure["rows"] = self.call(
            "result/rows",
            json!({"result": figure["result"], "number": 0}),
        )["rows"]
            .take();
        figure
    }

    fn edit(&self, turn: &Value, sql: &str) -> Value {
        self.call("result/edit", json!({"place": place(turn), "sql": sql}))
    }

    /// The text of the file that a route offers.
    fn download(&self, route: &str, request: Value) -> String {
        let offered = self.call(route, request);
        let link = format!(
            "/{}",
            offered["link"]
                .as_str()
                .unwrap_or_else(|| panic!("{offered}"))
        );
        let content = text(self.site.send("GET", &link, &[], b""));
        assert_eq!(self.site.send("GET", &link, &[], b"").status(), 404);
        content
    }

    /// Asks, and returns the stream once the first tool has been called.
    fn start_asking(&self) -> impl Iterator<Item = Value> + use<> {
        let reply = self.request("POST ~/ask", br#"{"question": "Go on"}"#);
        let mut messages = BufReader::new(reply.into_body().into_reader())
            .lines()
            .map(|line| parse(&line.unwrap()));
        messages
            .find(|message| message["event"] == "called")
            .unwrap();
        messages
    }
}

/// Of a turn's last figure.
fn place(turn: &Value) -> Value {
    let last = turn["figures"].as_array().unwrap().len() - 1;
    json!({"turn": turn["id"], "figure": last, "result": turn["figures"][last]["result"]})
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
