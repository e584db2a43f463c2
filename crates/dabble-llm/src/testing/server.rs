//! The test server: a thread per connection, one request on each.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use dabble_core::Error;
use serde_json::Value;

use super::Response;
use super::response::Delivery;
use crate::{Model, Options};

/// Listens on a free port of 127.0.0.1 until it is dropped.
///
/// Look-ups, which ask for a model's limits or for the list of models, are answered and recorded apart.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    answer: Box<dyn Fn(&Received) -> Response + Send + Sync>,
    look_up_answer: Mutex<Response>,
    received: Mutex<Vec<Received>>,
    stopped: AtomicBool,
}

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// With its query.
    pub path: String,
    /// The names are in lower case.
    pub headers: Vec<(String, String)>,
    /// Null unless the body is JSON.
    pub body: Value,
}

impl Server {
    /// Gives `responses` in order. After the last it answers 400, which no client tries again.
    pub fn scripted(responses: impl IntoIterator<Item = Response>) -> Self {
        let script = Mutex::new(responses.into_iter().collect::<VecDeque<_>>());
        Self::answering(move |_| {
            lock(&script)
                .pop_front()
                .unwrap_or_else(|| Response::error(400, "the script has ended"))
        })
    }

    /// Answers each request with `answer`, which may run on several threads at once.
    ///
    /// # Panics
    /// If there is no free port.
    pub fn answering(answer: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Self {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port on loopback");
        let address = listener
            .local_addr()
            .expect("a bound listener has an address");
        let shared = Arc::new(Shared {
            answer: Box::new(answer),
            look_up_answer: Mutex::new(Response::error(404, "no such path")),
            received: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let server = Self {
            address,
            shared: shared.clone(),
        };
        thread::spawn(move || {
            for stream in listener
                .incoming()
                .take_while(|_| !shared.stopped.load(Ordering::SeqCst))
                .flatten()
            {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(stream));
            }
        });
        server
    }

    /// Answers every look-up with `response`, in place of a 404.
    #[must_use]
    pub fn telling(self, response: Response) -> Self {
        *lock(&self.shared.look_up_answer) = response;
        self
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The value for `OPENAI_BASE_URL`.
    pub fn openai_base_url(&self) -> String {
        format!("{}/v1", self.url())
    }

    /// The model `openai:scripted`, pointed at this server, with no key.
    pub fn connect_openai(&self, options: &Options) -> Result<Arc<dyn Model>, Error> {
        crate::connect_with_env("openai:scripted", options, &|name| {
            (name == "OPENAI_BASE_URL").then(|| self.openai_base_url())
        })
    }

    /// Every request so far but the look-ups, oldest first. Each is recorded before it is answered.
    pub fn requests(&self) -> Vec<Received> {
        lock(&self.shared.received)
            .iter()
            .filter(|request| !request.is_look_up())
            .cloned()
            .collect()
    }

    pub fn look_ups(&self) -> Vec<Received> {
        lock(&self.shared.received)
            .iter()
            .filter(|request| request.is_look_up())
            .cloned()
            .collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that waits in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let request = Received::read(&mut BufReader::new(&stream))?;
        lock(&self.received).push(request.clone());
        let response = if request.is_look_up() {
            lock(&self.look_up_answer).clone()
        } else {
            (self.answer)(&request)
        };
        if matches!(response.delivery, Delivery::Never) {
            return io::copy(&mut stream, &mut io::sink()).map(drop);
        }
        response.write_to(&mut stream)
    }
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// The body's `messages`, if it has any.
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The text of the last message of a Chat Completions request: the question, or a tool's result.
    pub fn last_text(&self) -> &str {
        self.messages()
            .last()
            .and_then(|message| message["content"].as_str())
            .unwrap_or_default()
    }

    fn is_look_up(&self) -> bool {
        let is_about_models =
            self.method == "GET" && self.path.split(['/', '?']).any(|part| part == "models");
        is_about_models || self.path.ends_with("/api/show") || self.path.ends_with("/api/tags")
    }

    fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let head: Vec<String> = reader
            .lines()
            .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
            .collect::<io::Result<_>>()?;
        let (first, headers) = head.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut words = first.split(' ').map(str::to_owned);
        let headers = headers.iter().filter_map(|line| line.split_once(':'));
        let mut request = Self {
            method: words.next().unwrap_or_default(),
            path: words.next().unwrap_or_default(),
            headers: headers
                .map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
                .collect(),
            body: Value::Null,
        };
        let length = request
            .header("content-length")
            .and_then(|length| length.parse().ok())
            .unwrap_or(0);
        let mut body = Vec::new();
        reader.take(length).read_to_end(&mut body)?;
        request.body = serde_json::from_slice(&body).unwrap_or_default();
        Ok(request)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
