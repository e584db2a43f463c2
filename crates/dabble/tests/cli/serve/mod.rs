//! `dabble serve` over HTTP. `tests/browser` drives the page itself.

mod access;
mod data;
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
