//! A database or a bucket of its own for each test, on the servers that `scripts/test-servers` started.

use std::io::Read;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use bson::Document;

use crate::support::{Desk, Ran};

pub fn variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; run these tests with scripts/test-servers"))
}

/// The password and the `host:port` of a URL.
pub fn login_of(url: &str) -> (String, String) {
    let (login, rest) = url.split_once('@').unwrap();
    (
        login.rsplit(':').next().unwrap().to_owned(),
        rest.split('/').next().unwrap().to_owned(),
    )
}

#[track_caller]
pub fn run(command: &mut Command) -> String {
    Ran::from(command.output().unwrap()).ok().stdout
}

pub struct Postgres {
    /// As the superuser.
    pub url: String,
    pub password: String,
    pub host: String,
}

impl Postgres {
    pub fn create(name: &str, script: &str) -> Self {
        let url = variable("DABBLE_TEST_POSTGRES");
        let (password, host) = login_of(&url);
        let server = Self {
            url,
            password,
            host,
        };
        server.sql(&format!("CREATE DATABASE {name}"));
        let database = Self {
            url: format!("{}/{name}", server.url.rsplit_once('/').unwrap().0),
            ..server
        };
        database.sql(script);
        database
    }

    #[track_caller]
    pub fn sql(&self, script: &str) -> String {
        run(Command::new("psql").args([
            "-XqAt",
            "-v",
            "ON_ERROR_STOP=1",
            "-d",
            &self.url,
            "-c",
            script,
        ]))
        .trim()
        .to_owned()
    }
}

pub struct Mongo {
    /// As the superuser.
    pub url: String,
    pub password: String,
    pub host: String,
    name: String,
}

impl Mongo {
    pub fn create(name: &str, commands: impl IntoIterator<Item = Document>) -> Self {
        let server = variable("DABBLE_TEST_MONGODB");
        let (password, host) = login_of(&server);
        let database = Self {
            url: server.replace("/?", &format!("/{name}?")),
            password,
            host,
            name: name.to_owned(),
        };
        database.run(commands);
        database
    }

    pub fn run(&self, commands: impl IntoIterator<Item = Document>) {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(async {
                let database = ::mongodb::Client::with_uri_str(&self.url)
                    .await
                    .unwrap()
                    .database(&self.name);
                for command in commands {
                    let reply = database.run_command(command).await.unwrap();
                    assert!(!reply.contains_key("writeErrors"), "{reply}");
                }
            });
    }
}

pub struct Bucket(String);

impl Bucket {
    pub fn create(name: &str) -> Self {
        let bucket = Self(name.to_owned());
        run(Self::curl().args(["-X", "PUT", &bucket.url("")]));
        bucket
    }

    /// A desk that has the keys, and a DuckDB without httpfs.
    pub fn desk() -> Desk {
        Desk::new()
            .env("AWS_ENDPOINT_URL", &variable("DABBLE_TEST_S3"))
            .env("AWS_REGION", &variable("DABBLE_TEST_S3_REGION"))
            .env("AWS_ACCESS_KEY_ID", &variable("DABBLE_TEST_S3_KEY"))
            .env("AWS_SECRET_ACCESS_KEY", &variable("DABBLE_TEST_S3_SECRET"))
    }

    /// Makes a desk's dabble run on the older DuckDB, for which there is an httpfs.
    pub fn with_views(desk: Desk) -> Desk {
        desk.env("LD_LIBRARY_PATH", &variable("DABBLE_TEST_DUCKDB_LIB"))
            .env("DABBLE_HTTPFS", &variable("DABBLE_TEST_HTTPFS"))
    }

    /// Uploads the files that DuckDB's `script` writes; `@/` in it stands for the bucket.
    pub fn put_with_duckdb(&self, script: &str) -> &Self {
        let folder = tempfile::tempdir().unwrap();
        let script = script.replace("@/", &format!("{}/", folder.path().display()));
        duckdb::Connection::open_in_memory()
            .unwrap()
            .execute_batch(&script)
            .unwrap();
        let mut curl = Self::curl();
        for file in files_below(folder.path()) {
            curl.arg("-T")
                .arg(&file)
                .arg(self.url(file.strip_prefix(folder.path()).unwrap().to_str().unwrap()));
        }
        run(&mut curl);
        self
    }

    pub fn put(&self, key: &str, content: &str) -> &Self {
        run(Self::curl().args(["-X", "PUT", "--data-binary", content, &self.url(key)]));
        self
    }

    pub fn delete(&self, key: &str) {
        run(Self::curl().args(["-X", "DELETE", &self.url(key)]));
    }

    /// Lets anyone fetch its objects, but not list them.
    pub fn publish(&self) {
        let resource = format!("arn:aws:s3:::{}/*", self.0);
        let rule = serde_json::json!({"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": resource});
        let policy = serde_json::json!({"Version": "2012-10-17", "Statement": [rule]}).to_string();
        run(Self::curl().args([
            "-X",
            "PUT",
            "--data-binary",
            &policy,
            &format!("{}?policy=", self.url("")),
        ]));
    }

    fn url(&self, key: &str) -> String {
        let escape = |byte: u8| match byte {
            b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
                char::from(byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        };
        format!(
            "{}/{}/{}",
            variable("DABBLE_TEST_S3"),
            self.0,
            key.bytes().map(escape).collect::<String>()
        )
    }

    fn curl() -> Command {
        let mut curl = Command::new("curl");
        curl.args([
            "-sSg",
            "--fail-with-body",
            "--noproxy",
            "*",
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
        ]);
        curl.arg("--aws-sigv4")
            .arg(format!("aws:amz:{}:s3", variable("DABBLE_TEST_S3_REGION")));
        curl.arg("--user").arg(format!(
            "{}:{}",
            variable("DABBLE_TEST_S3_KEY"),
            variable("DABBLE_TEST_S3_SECRET")
        ));
        curl
    }
}

fn files_below(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = folder
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_below(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// Checks that neither a command's output nor anything that dabble has stored holds `secret`.
#[track_caller]
pub fn assert_kept_secret(desk: &Desk, ran: &Ran, secret: &str) {
    assert!(!format!("{ran:?}").contains(secret), "{ran:#?}");
    for file in files_below(&desk.home())
        .into_iter()
        .filter(|file| !file.ends_with("config.toml"))
    {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(secret),
            "{file:?}"
        );
    }
}

/// A line to a test server that breaks for good once it has carried so many bytes back.
pub struct Line {
    pub host: String,
    left: Arc<AtomicI64>,
}

impl Line {
    pub fn to(server: &str) -> Self {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.to_owned());
        let line = Self {
            host: listener.local_addr().unwrap().to_string(),
            left: Arc::new(i64::MAX.into()),
        };
        let left = line.left.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, left) = (TcpStream::connect(&server).unwrap(), left.clone());
                let (mut requests, mut forwarded) =
                    (client.try_clone().unwrap(), server.try_clone().unwrap());
                std::thread::spawn(move || {
                    _ = std::io::copy(&mut requests, &mut forwarded);
                    forwarded.shutdown(Shutdown::Write)
                });
                std::thread::spawn(move || {
                    let mut buffer = [0; 8192];
                    while let Ok(length @ 1..) = (&server).read(&mut buffer)
                        && left.fetch_sub(length as i64, Relaxed) > 0
                        && std::io::Write::write_all(&mut &client, &buffer[..length]).is_ok()
                    {
                    }
                    client.shutdown(Shutdown::Both)
                });
            }
        });
        line
    }

    pub fn break_after(&self, bytes: i64) {
        self.left.store(bytes, Relaxed);
    }
}
