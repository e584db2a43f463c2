//! Trino's client protocol: POST a statement, follow `nextUri` until there is none, DELETE it to cancel.

use std::time::{Duration, Instant};

use dabble_core::text::shorten;
use dabble_core::{CancellationToken, Error, ErrorKind, Result, conceal};
use dabble_store::load::Identity;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde_json::Value;

use super::values::Kind;
use crate::live::net::{self, Net};
use crate::live::{Address, Filter, variable};

const OPTIONS: [&str; 5] = ["user", "password", "token", "tls", "sslrootcert"];
/// How long one request is tried again, while a gateway or the cluster is busy.
const RETRY_TIME: Duration = Duration::from_secs(20);

pub(super) struct Client {
    pub address: Address,
    pub catalog: String,
    pub schema: Option<String>,
    server: Url,
    user: String,
    password: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page {
    next_uri: Option<String>,
    pub columns: Option<Vec<Described>>,
    pub data: Option<Vec<Vec<Value>>>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
pub(super) struct Described {
    pub name: String,
    #[serde(rename = "typeSignature")]
    pub kind: Kind,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    message: Option<String>,
    error_type: Option<String>,
}

impl Client {
    /// A token says who logs in, as a user does.
    pub fn identity(&self) -> Identity {
        Identity::of("trino")
            .with("user", &self.user)
            .with_each("token", self.address.option("token"))
    }

    pub fn new(address: &Address) -> Result<Self> {
        address.other_options(&[]).accept_only(
            &[&OPTIONS[..], &Filter::OPTIONS, &["sample"]].concat(),
            "Trino",
        )?;
        let malformed = || {
            Error::of(ErrorKind::Usage, "it names no host and catalog")
                .hint("write trino://user@host:port/catalog/schema.")
        };
        // Trino folds every name to lower case.
        let mut names = address
            .segments()
            .into_iter()
            .map(|name| name.to_lowercase());
        let (Some(catalog), schema, None) = (names.next(), names.next(), names.next()) else {
            return Err(malformed());
        };
        let password = address
            .option("password")
            .map(str::to_owned)
            .or(variable("TRINO_PASSWORD"));
        let port = address.hosts_and_ports().next().and_then(|(_, port)| port);
        let has_secret = password.is_some() || address.option("token").is_some();
        let is_tls = address
            .switch("tls")?
            .unwrap_or(has_secret || matches!(port, Some(443 | 8443)));
        let (scheme, port) = if is_tls {
            ("https", "")
        } else {
            ("http", if port.is_none() { ":8080" } else { "" })
        };
        let server = Url::parse(&format!(
            "{scheme}://{}{port}/v1/statement",
            address.hosts()
        ));
        let server = server
            .ok()
            .filter(|_| !address.hosts().is_empty())
            .ok_or_else(malformed)?;
        let user = address
            .user()
            .map(str::to_owned)
            .or(variable("TRINO_USER"))
            .or(variable("USER"));
        Ok(Self {
            address: address.clone(),
            catalog,
            schema,
            server,
            user: user.unwrap_or("dabble".to_owned()),
            password,
        })
    }

    /// Gives each page of the result to `take`. A query that is not read to its end is cancelled on the cluster.
    pub fn run(
        &self,
        sql: &str,
        cancel: &CancellationToken,
        take: &mut (dyn FnMut(Page) -> Result<()> + Send),
    ) -> Result<()> {
        let net = Net::new(cancel)?;
        let http = net::http_client(&self.server, self.address.option("sslrootcert"))?;
        let mut next = None;
        let ran = net.run(async {
            let mut page = self.fetch(|| self.submit(&http, sql), false).await?;
            loop {
                next = page.next_uri.take().map(|uri| Url::parse(&uri).map_err(|_| not_trino())).transpose()?;
                if let Some(Failure { message, error_type }) = page.error {
                    let message = format!("Trino says: {}", shorten(&message.unwrap_or_default(), 1000));
                    return Err(match error_type.as_deref() {
                        Some("USER_ERROR") => Error::of(ErrorKind::Sql, message)
                            .hint("check the names, and write Trino's dialect with the tables' names on the cluster."),
                        _ => Error::new(message).hint("try again, or ask for less."),
                    });
                }
                take(page)?;
                let Some(uri) = &next else { return Ok(()) };
                page = self.fetch(|| self.request(&http, Method::GET, uri), true).await?;
            }
        });
        if let Some(uri) = &next {
            net.run_briefly(async { self.request(&http, Method::DELETE, uri).send().await });
        }
        ran.map_err(|error| {
            conceal(
                error,
                self.address.secrets().chain(self.password.as_deref()),
            )
        })
    }

    fn submit(&self, http: &reqwest::Client, sql: &str) -> RequestBuilder {
        let request = self
            .request(http, Method::POST, &self.server)
            .body(sql.to_owned());
        let session = [
            ("X-Trino-Source", "dabble"),
            ("X-Trino-Catalog", &self.catalog),
            ("X-Trino-Schema", self.schema.as_deref().unwrap_or_default()),
            ("X-Trino-Time-Zone", "UTC"),
            // Without this, Trino rounds times to milliseconds.
            ("X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME"),
        ];
        session
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .fold(request, |request, (name, value)| {
                request.header(name, value)
            })
    }

    /// Secrets go only to the server that the user named, wherever a reply points.
    fn request(&self, http: &reqwest::Client, method: Method, url: &Url) -> RequestBuilder {
        let request = http.request(method, url.clone());
        match (self.address.option("token"), &self.password) {
            _ if url.origin() != self.server.origin() => request.header("X-Trino-User", &self.user),
            // The token says who the user is.
            (Some(token), _) if self.address.user().is_none() => request.bearer_auth(token),
            (Some(token), _) => request
                .bearer_auth(token)
                .header("X-Trino-User", &self.user),
            (None, Some(password)) => request
                .basic_auth(&self.user, Some(password))
                .header("X-Trino-User", &self.user),
            (None, None) => request.header("X-Trino-User", &self.user),
        }
    }

    /// A page can be asked for twice, so once the query runs, a broken connection is tried again too.
    async fn fetch(&self, request: impl Fn() -> RequestBuilder, is_running: bool) -> Result<Page> {
        let started = Instant::now();
        let mut pause = Duration::from_millis(50);
        let mut breaks = 0;
        loop {
            let answered = async {
                let response = request().send().await?;
                let wait = response
                    .headers()
                    .get("retry-after")
                    .and_then(|seconds| seconds.to_str().ok()?.parse().ok());
                Ok::<_, reqwest::Error>((
                    response.status(),
                    wait.map(Duration::from_secs),
                    response.bytes().await?,
                ))
            };
            let (failure, wait) = match answered.await {
                // A proxy or a busy coordinator may give this.
                Ok((StatusCode::OK, wait, body)) if body.is_empty() && is_running => {
                    (net::dropped("the server keeps sending an empty page"), wait)
                }
                Ok((StatusCode::OK, _, body)) => {
                    return serde_json::from_slice(&body).map_err(|_| not_trino());
                }
                Ok((status, wait, body)) if matches!(status.as_u16(), 429 | 502..=504) => {
                    (refusal(status, &body), wait)
                }
                Ok((status, _, body)) => return Err(refusal(status, &body)),
                Err(error) if is_running && breaks < 5 => {
                    breaks += 1;
                    (net::dropped(&dabble_net::root_cause(&error)), None)
                }
                Err(error) if is_running => {
                    return Err(net::dropped(&dabble_net::root_cause(&error)));
                }
                Err(error) => return Err(self.unreachable(&dabble_net::root_cause(&error))),
            };
            let wait = wait.unwrap_or(pause).min(RETRY_TIME);
            if started.elapsed() + wait > RETRY_TIME {
                return Err(failure);
            }
            tokio::time::sleep(wait).await;
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }

    fn unreachable(&self, cause: &str) -> Error {
        let error = net::unreachable(self.server.origin().ascii_serialization(), cause);
        if cause.contains("certificate") {
            error.hint("name the certificate that signed the server's with `sslrootcert=FILE`.")
        } else if cause.contains("corrupt message") {
            error.hint("the server speaks plain HTTP; give no password, or add `tls=false`.")
        } else {
            error
        }
    }
}

fn refusal(status: StatusCode, body: &[u8]) -> Error {
    let said = String::from_utf8_lossy(body);
    let said = said
        .lines()
        .next()
        .filter(|line| !line.is_empty() && !line.starts_with('<'));
    let said = said
        .map(|line| format!(": {}", shorten(line, 200)))
        .unwrap_or_default();
    let error = Error::new(format!("the server answers {status}{said}"));
    match status.as_u16() {
        401 | 403 => error
            .hint("give the right user and password in the URL or in TRINO_PASSWORD, or a `token`.")
            .recast(ErrorKind::Failed, ErrorKind::Auth),
        429 | 500.. => error.hint("the cluster is busy or down; try again later."),
        _ => error.hint("check that the host and the port are those of Trino's coordinator."),
    }
}

fn not_trino() -> Error {
    Error::new("the server's reply is not Trino's")
        .hint("check that the host and the port are those of Trino's coordinator.")
}
