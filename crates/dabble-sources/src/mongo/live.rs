//! A running MongoDB. Each collection is fetched as mongodump would write it, and then read as that dump.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bson::{RawDocumentBuf, doc};
use dabble_core::text::{nearest, shorten, some_of};
use dabble_core::{CancellationToken, Error, ErrorKind, Result, conceal};
use dabble_store::load::{Identity, Job, Loader, LoginCheck, Reader};
use dabble_store::{DatasetKind, limits};
use futures_util::TryStreamExt;
use mongodb::Client;
use mongodb::error::ErrorKind as Cause;
use mongodb::options::{ClientOptions, ServerAddress};

use super::load_collection;
use crate::kind::{Field, NamedReader, ServerKind};
use crate::live::net::{self, Net};
use crate::live::{Address, Filter, Login};

const UNAUTHORIZED: i32 = 13;
const DOCUMENTS_PER_REPORT: u64 = 4096;
/// Valid options that the driver refuses. None changes what is read: a UUID of the old kind stays binary.
const IGNORED: [&str; 6] = [
    "compressors",
    "socketTimeoutMS",
    "timeoutMS",
    "uuidRepresentation",
    "waitQueueTimeoutMS",
    "zlibCompressionLevel",
];

pub(crate) const SERVER: ServerKind = ServerKind {
    name: "MongoDB",
    schemes: &["mongodb", "mongodb+srv"],
    login: Login::Password,
    secret_variables: &[],
    can_be_anonymous: true,
    fields: &[
        Field::new("host", "Host", "localhost:27017"),
        Field::new("path", "Database", "shop"),
        Field::USER,
        Field::PASSWORD,
        Field {
            label: "Only these collections",
            ..Field::TABLES
        },
        Field::new("auth_source", "Authentication database", "admin").with_option("authSource"),
    ],
    tls_option: Some(("tls", "true")),
    open: |address, _, _| {
        let name = address
            .segments()
            .pop()
            .unwrap_or_else(|| "mongodb".to_owned());
        Ok(NamedReader {
            name,
            reader: Box::new(Server(address.clone())),
        })
    },
    query: None,
};

struct Server(Address);

struct Collection {
    database: String,
    name: String,
    is_view: bool,
}

/// What became of one collection.
enum Fetched {
    Into(PathBuf),
    Forbidden,
    BrokenView(Error),
}

impl Reader for Server {
    fn identity(&self) -> Identity {
        Identity::of("mongodb")
    }

    fn path(&self) -> &Path {
        self.0.as_path()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Connector
    }

    fn check_login(&self, cancel: &CancellationToken) -> LoginCheck {
        let login = async {
            let (client, database) = self.connect().await?;
            let database = client.database(database.as_deref().unwrap_or("admin"));
            // Unlike a ping, this needs a login on a server that has users.
            let listed = database
                .list_collection_names()
                .authorized_collections(true)
                .await;
            client.shutdown().immediate(true).await;
            Ok(match listed {
                Ok(_) => LoginCheck::Passed,
                Err(error)
                    if matches!(*error.kind, Cause::Authentication { .. })
                        || is_forbidden(&error) =>
                {
                    LoginCheck::Refused(conceal(failure(error), self.0.secrets()))
                }
                Err(_) => LoginCheck::Unanswered,
            })
        };
        let in_time = async {
            tokio::time::timeout(limits::LOGIN_CHECK_TIME, login)
                .await
                .unwrap_or(Ok(LoginCheck::Unanswered))
        };
        Net::new(cancel)
            .and_then(|net| net.run(in_time))
            .unwrap_or(LoginCheck::Unanswered)
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let job = loader.job();
        let filter = Filter::of(&self.0)?;
        let fetched = Net::new(job.cancel())?.run(async {
            let (client, database) = self.connect().await?;
            let mut collections = list(&client, database).await?;
            filter.apply(&mut collections, |collection| {
                (&collection.database, &collection.name)
            })?;
            let mut fetched = Vec::new();
            let mut size = 0;
            for collection in collections {
                let outcome = fetch(&client, &collection, &filter, &mut size, job).await;
                let outcome = outcome
                    .map_err(|error| error.at(format_args!("collection {}", collection.name)))?;
                fetched.push((collection, outcome));
            }
            client.shutdown().immediate(true).await;
            Ok(fetched)
        });
        let fetched = fetched.map_err(|error| conceal(error, self.0.secrets()))?;

        let several = fetched
            .iter()
            .any(|(collection, _)| collection.database != fetched[0].0.database);
        let mut forbidden = Vec::new();
        for (Collection { database, name, .. }, outcome) in fetched {
            let path = if several {
                vec![database, name]
            } else {
                vec![name]
            };
            match outcome {
                Fetched::Forbidden => forbidden.push(path.join(".")),
                Fetched::BrokenView(error) => loader.skip_view(&path, error)?,
                Fetched::Into(file) => {
                    let place = format!("collection {}", path.join("."));
                    load_collection(loader, path, &file).map_err(|error| error.at(place))?;
                    std::fs::remove_file(file)?;
                }
            }
        }
        if !forbidden.is_empty() {
            loader.note(format!(
                "left out, as this user may not read them: {}",
                some_of(&forbidden, 20)
            ));
        }
        Ok(())
    }
}

impl Server {
    /// Also returns the database that the URL names.
    async fn connect(&self) -> Result<(Client, Option<String>)> {
        let is_drivers = |option: &str| {
            option != "password"
                && !Filter::OPTIONS.contains(&option)
                && !IGNORED
                    .iter()
                    .any(|ignored| ignored.eq_ignore_ascii_case(option))
        };
        dabble_net::http::install_crypto();
        let mut options = ClientOptions::parse(self.0.spell(self.0.option("password"), is_drivers))
            .await
            .map_err(failure)?;
        options.app_name.get_or_insert_with(|| "dabble".to_owned());
        options
            .server_selection_timeout
            .get_or_insert(net::CONNECT_TIME);
        knock(
            &options.hosts,
            *options.connect_timeout.get_or_insert(net::CONNECT_TIME),
        )
        .await?;
        let database = options
            .default_database
            .clone()
            .filter(|name| name != "admin");
        Ok((Client::with_options(options).map_err(failure)?, database))
    }
}

/// Fails at once if no host takes a connection. The driver would keep trying until its time is up.
async fn knock(hosts: &[ServerAddress], patience: Duration) -> Result<()> {
    let knocks = hosts.iter().map(|server| {
        Box::pin(async move {
            let ServerAddress::Tcp { host, port } = server else {
                return Ok(());
            };
            let connecting = tokio::net::TcpStream::connect((host.as_str(), port.unwrap_or(27017)));
            let connected = tokio::time::timeout(patience, connecting).await;
            let connected =
                connected.map_err(|_| net::unreachable(server, "it does not answer"))?;
            connected
                .map(drop)
                .map_err(|error| net::unreachable(server, &dabble_net::root_cause(&error)))
        })
    });
    if hosts.is_empty() {
        Ok(())
    } else {
        futures_util::future::select_ok(knocks).await.map(drop)
    }
}

/// The collections of one database, or of all that the user may see, sorted.
async fn list(client: &Client, database: Option<String>) -> Result<Vec<Collection>> {
    let all_databases = async || {
        let mut names = client
            .list_database_names()
            .authorized_databases(true)
            .await
            .map_err(failure)?;
        names.retain(|name| !["admin", "config", "local"].contains(&name.as_str()));
        Ok::<_, Error>(names)
    };
    let mut collections = Vec::new();
    for database in if let Some(name) = &database {
        vec![name.clone()]
    } else {
        all_databases().await?
    } {
        // This form also answers a user who has rights to single collections.
        let command = doc! {"listCollections": 1, "nameOnly": true, "authorizedCollections": true};
        let mut listed = client
            .database(&database)
            .run_cursor_command(command)
            .await
            .map_err(failure)?;
        while let Some(entry) = listed.try_next().await.map_err(failure)? {
            let name = entry.get_str("name").unwrap_or_default().to_owned();
            let is_view = entry.get_str("type").is_ok_and(|kind| kind == "view");
            collections.extend((!name.starts_with("system.")).then(|| Collection {
                database: database.clone(),
                name,
                is_view,
            }));
        }
    }
    if let Some(wanted) = database.filter(|_| collections.is_empty()) {
        let others = all_databases().await.unwrap_or_default();
        let hint = match nearest(&wanted, others.iter().map(String::as_str), 1).first() {
            Some(near) => format!("did you mean {near}?"),
            None if others.is_empty() => "check the name, and what this user may read.".to_owned(),
            None => format!("the databases are {}.", some_of(&others, 20)),
        };
        return Err(Error::new(format!(
            "it shows this user no database {wanted} with collections"
        ))
        .hint(hint));
    }
    collections.sort_by(|a, b| (&a.database, &a.name).cmp(&(&b.database, &b.name)));
    Ok(collections)
}

/// `size` counts the bytes of all collections so far.
async fn fetch(
    client: &Client,
    from: &Collection,
    filter: &Filter,
    size: &mut u64,
    job: &Job<'_>,
) -> Result<Fetched> {
    let collection = client
        .database(&from.database)
        .collection::<RawDocumentBuf>(&from.name);
    let patience = if from.is_view && !filter.is_listed() {
        limits::VIEW_TIME
    } else {
        Duration::ZERO
    };
    let failed = |error: mongodb::error::Error| match *error.kind {
        _ if is_forbidden(&error) => Ok(Fetched::Forbidden),
        Cause::Command(ref said) if from.is_view && !said.code_name.contains("Shutdown") => {
            Ok(Fetched::BrokenView(failure(error)))
        }
        _ => Err(failure(error)),
    };
    let mut documents = match collection.find(doc! {}).max_time(patience).await {
        Ok(documents) => documents,
        Err(error) => return failed(error),
    };
    let (file, mut out) = job.temp_file()?;
    let mut count = 0;
    let mut reported = *size;
    loop {
        match documents.advance().await {
            Ok(true) => out.write_all(documents.current().as_bytes())?,
            Ok(false) => return Ok(out.flush().map(|()| Fetched::Into(file))?),
            Err(error) => return failed(error),
        }
        (count, *size) = (
            count + 1,
            *size + documents.current().as_bytes().len() as u64,
        );
        job.options
            .live
            .check_size(*size, "choose collections with `?tables=a,b`.")?;
        if count % DOCUMENTS_PER_REPORT == 0 {
            job.report(
                &from.name,
                0,
                *size - std::mem::replace(&mut reported, *size),
            )?;
        }
    }
}

fn is_forbidden(error: &mongodb::error::Error) -> bool {
    matches!(&*error.kind, Cause::Command(said) if said.code == UNAUTHORIZED)
}

/// The driver's failure as ours.
fn failure(error: mongodb::error::Error) -> Error {
    match &*error.kind {
        Cause::Authentication { .. } => Error::new("MongoDB refused the user or the password")
            .hint(
                "check both. A user who was made in the admin database needs `?authSource=admin`.",
            ),
        Cause::Command(said) if said.code == UNAUTHORIZED => {
            Error::new(format!("MongoDB says: {}", shorten(&said.message, 120)))
                .hint("give a user who may read it, as in mongodb://user:password@host/database.")
        }
        Cause::Command(said) => {
            Error::new(format!("MongoDB says: {}", shorten(&said.message, 300)))
        }
        Cause::InvalidArgument { message, .. } | Cause::InvalidTlsConfig { message, .. } => {
            Error::of(ErrorKind::Usage, message)
                .hint("the options are MongoDB's own, and `tables` and `exclude`.")
        }
        Cause::DnsResolve { message, .. } => {
            net::unreachable("the cluster", &shorten(message, 200))
        }
        Cause::ServerSelection { message, .. } => {
            let cause = message
                .split_once("Error: Kind: ")
                .map_or(message.as_str(), |(_, cause)| cause);
            let cause = shorten(cause.split(", labels").next().unwrap_or_default(), 200);
            Error::new(format!("no MongoDB server is ready: {cause}"))
                .hint("check `tls` and `tlsCAFile`. Through a tunnel to a replica set, add `directConnection=true`.")
        }
        Cause::Io(cause) => net::dropped(&dabble_net::root_cause(&**cause)),
        // This is how the driver reports a reply that breaks off.
        Cause::Bson(_) => net::dropped("a reply is incomplete"),
        Cause::ConnectionPoolCleared { .. } => net::dropped("the server went away"),
        other => Error::new(shorten(&other.to_string(), 300)),
    }
}
