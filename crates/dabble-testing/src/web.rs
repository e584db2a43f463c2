//! A web server on loopback, whose answers a test gives as text.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

pub struct WebServer {
    /// As in `127.0.0.1:4000`.
    pub host: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl WebServer {
    /// `answer` is given each request's head, in which the names of headers are in lower case.
    pub fn start(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            host: listener.local_addr().unwrap().to_string(),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                requests.lock().unwrap().push(head.clone());
                _ = stream.write_all(&answer(&head));
            }
        });
        server
    }

    /// The heads of those since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

/// `head` is the status, and then any headers, a line each.
pub fn response(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!(
        "HTTP/1.1 {head}\nconnection: close\ncontent-length: {}\n\n",
        body.len()
    );
    [head.replace('\n', "\r\n").as_bytes(), body].concat()
}
