//! What a kind of source declares of itself. `file_kinds.rs` and `server_kinds.rs` list them.

use std::path::Path;

use dabble_core::Result;
use dabble_store::load::Reader;
use dabble_store::{LoadOptions, Store};
use serde::Serialize;

use crate::Options;
use crate::live::{Address, Login};

pub(crate) type Opened = Result<Box<dyn Reader>>;

/// A file that is a database of its own, recognised by its first bytes.
#[derive(Debug)]
pub(crate) struct FileKind {
    /// As in "dabble reads SQLite files".
    pub plural: &'static str,
    pub matches_header: fn(head: &[u8]) -> bool,
    pub open: fn(&Path, &Options) -> Opened,
}

/// A server or an object store, which a URL names.
pub(crate) struct ServerKind {
    pub name: &'static str,
    /// The first is the usual one.
    pub schemes: &'static [&'static str],
    pub login: Login,
    /// The environment variables whose values people paste into a message, and the options that they stand for.
    pub secret_variables: &'static [(&'static str, &'static str)],
    /// Whether a URL with no login takes none from the environment either.
    pub can_be_anonymous: bool,
    /// What a form asks for.
    pub fields: &'static [Field],
    /// The option that requires TLS, with its value.
    pub tls_option: Option<(&'static str, &'static str)>,
    pub open: fn(&Address, &Store, &LoadOptions) -> Result<NamedReader>,
    /// Reads the result of a SELECT as one table, if the server can run queries for us.
    pub query: Option<fn(&Address, &str) -> Opened>,
}

pub(crate) struct NamedReader {
    /// What the source is called unless the user gives an alias.
    pub name: String,
    pub reader: Box<dyn Reader>,
}

/// A field of a form. `host`, `path`, `user` and `password` are the names of a URL's parts.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Field {
    pub name: &'static str,
    pub label: &'static str,
    pub example: &'static str,
    /// The option that it sets, unless it is a part of the URL itself.
    #[serde(skip)]
    pub(crate) option: Option<&'static str>,
}

impl Field {
    pub(crate) const USER: Self = Self::new("user", "User", "");
    pub(crate) const PASSWORD: Self = Self::new("password", "Password", "");
    pub(crate) const TABLES: Self =
        Self::new("tables", "Only these tables", "orders, customers").with_option("tables");

    pub(crate) const fn new(
        name: &'static str,
        label: &'static str,
        example: &'static str,
    ) -> Self {
        Self {
            name,
            label,
            example,
            option: None,
        }
    }

    pub(crate) const fn with_option(self, option: &'static str) -> Self {
        Self {
            option: Some(option),
            ..self
        }
    }
}
