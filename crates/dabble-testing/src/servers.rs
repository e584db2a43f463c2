//! A database or a bucket of its own for each test, on the servers that `scripts/test-servers` started.

use std::io::Read;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use bson::Document;
use serde_json::Value;

use crate::parse;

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
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:#?}");
    String::from_utf8(output.stdout).unwrap()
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

pub struct MySql {
    /// As root.
    pub url: String,
    pub password: String,
    pub host: String,
    pub is_mariadb: bool,
    name: String,
}

impl MySql {
    pub fn create(name: &str, script: &str) -> Self {
        Self::on(&variable("DABBLE_TEST_MYSQL"), false, name, script)
    }

    /// The same database on MySQL and on MariaDB.
    pub fn create_both(name: &str, script: &str) -> [Self; 2] {
        [
            Self::create(name, script),
            Self::on(&variable("DABBLE_TEST_MARIADB"), true, name, script),
        ]
    }

    fn on(server: &str, is_mariadb: bool, name: &str, script: &str) -> Self {
        let (password, host) = login_of(server);
        let database = Self {
            url: format!("{server}/{name}"),
            password,
            host,
            is_mariadb,
            name: name.to_owned(),
        };
        run(database.client(["mysql", "mariadb"]).args([
            "-e",
            &format!("CREATE DATABASE {name} CHARACTER SET utf8mb4"),
        ]));
        database.sql(script);
        database
    }

    #[track_caller]
    pub fn sql(&self, script: &str) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, script).unwrap();
        let mut client = self.client(["mysql", "mariadb"]);
        run(client
            .args(["-N", "--default-character-set=utf8mb4", &self.name])
            .stdin(file.reopen().unwrap()))
        .trim()
        .to_owned()
    }

    /// With the server's own program.
    pub fn dump(&self, file: &Path, options: &[&str]) {
        run(self
            .client(["mysqldump", "mariadb-dump"])
            .args(options)
            .arg("--result-file")
            .arg(file)
            .arg(&self.name));
    }

    fn client(&self, programs: [&str; 2]) -> Command {
        let (host, port) = self.host.split_once(':').unwrap();
        let mut client = Command::new(programs[usize::from(self.is_mariadb)]);
        client
            .args(["--no-defaults", "-u", "root", "-h", host, "-P", port])
            .env("MYSQL_PWD", &self.password);
        client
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
        let commands = Vec::from_iter(commands);
        dabble_net::Runtime::without_workers()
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

pub struct Trino;

impl Trino {
    /// The address of the smallest TPC-H schema.
    pub fn tiny() -> String {
        format!("{}/tpch/tiny", variable("DABBLE_TEST_TRINO"))
    }

    /// Runs a statement that dabble would refuse.
    pub fn administer(sql: &str) {
        let request = |arguments: &[&str]| {
            parse(&run(Command::new("curl")
                .args(["-sS", "--noproxy", "*", "-H", "X-Trino-User: ann"])
                .args(arguments)))
        };
        let mut page = request(&[
            "-d",
            sql,
            &format!("http://{}/v1/statement", login_of(&Self::tiny()).1),
        ]);
        while let Some(next) = page["nextUri"].as_str() {
            page = request(&[next]);
        }
        assert_eq!(page["error"], Value::Null);
    }
}

pub struct Bucket(String);

impl Bucket {
    pub fn create(name: &str) -> Self {
        let bucket = Self(name.to_owned());
        run(Self::curl().args(["-X", "PUT", &bucket.url("")]));
        bucket
    }

    /// Uploads the files that DuckDB's `script` writes; `@/` in it stands for the bucket.
    pub fn put_with_duckdb(&self, script: &str) -> &Self {
        let folder = tempfile::tempdir().unwrap();
        let script = script.replace("@/", &format!("{}/", folder.path().display()));
        duckdb::Connection::open_in_memory()
            .unwrap()
            .execute_batch(&script)
            .unwrap();
        self.put_folder(folder.path())
    }

    pub fn put_folder(&self, folder: &Path) -> &Self {
        let mut curl = Self::curl();
        for file in files_below(folder) {
            curl.arg("-T")
                .arg(&file)
                .arg(self.url(file.strip_prefix(folder).unwrap().to_str().unwrap()));
        }
        run(&mut curl);
        self
    }

    pub fn put(&self, key: &str, content: &str) -> &Self {
        run(Self::curl().args(["-X", "PUT", "--data-binary", content, &self.url(key)]));
        self
    }

    /// With the endpoint and the keys in it.
    pub fn address(&self) -> String {
        let [endpoint, key, secret] = [
            "DABBLE_TEST_S3",
            "DABBLE_TEST_S3_KEY",
            "DABBLE_TEST_S3_SECRET",
        ]
        .map(variable);
        let region = variable("DABBLE_TEST_S3_REGION");
        format!(
            "s3://{key}:{secret}@{}?endpoint={endpoint}&region={region}",
            self.0
        )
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

/// A container on Azurite, with the files of a folder in it. Returns its address, without a login.
pub fn azure_container(name: &str, folder: &Path) -> String {
    let [endpoint, token] = ["DABBLE_TEST_AZURE", "DABBLE_TEST_AZURE_SAS"].map(variable);
    let curl = || {
        let mut curl = Command::new("curl");
        curl.args(["-sSg", "--fail-with-body", "--noproxy", "*", "-X", "PUT"]);
        curl
    };
    run(curl().args([
        "-d",
        "",
        &format!("{endpoint}/{name}?restype=container&{token}"),
    ]));
    for file in files_below(folder) {
        let key = file
            .strip_prefix(folder)
            .unwrap()
            .to_str()
            .unwrap()
            .replace(' ', "%20");
        run(curl()
            .args(["-H", "x-ms-blob-type: BlockBlob", "-T"])
            .arg(&file)
            .arg(format!("{endpoint}/{name}/{key}?{token}")));
    }
    format!("az://dabble@{name}/?endpoint={endpoint}")
}

pub fn files_below(folder: &Path) -> Vec<std::path::PathBuf> {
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

/// A line to a test server that breaks for good once it has carried so many bytes back.
pub struct Line {
    pub host: String,
    left: Arc<AtomicI64>,
}

impl Line {
    pub fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = server.to_owned();
        let line = Self {
            host: listener.local_addr().unwrap().to_string(),
            left: Arc::new(i64::MAX.into()),
        };
        let left = line.left.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(&server).unwrap();
                let left = left.clone();
                let mut requests = client.try_clone().unwrap();
                let mut forwarded = server.try_clone().unwrap();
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
