//! How servers and object stores are loaded.

use std::time::Duration;

use dabble_core::text::bytes;
use dabble_core::{Error, ErrorKind};

#[derive(Debug, Clone)]
pub struct LiveOptions {
    /// Fetch S3 objects instead of reading them in place.
    pub copy: bool,
    /// Read servers again, even if their cached copies have not expired.
    pub refresh: bool,
    /// Never use a cached copy. While a server is down, a copy would be returned without checking the login.
    pub needs_login: bool,
    /// Whose copies these are, where people with different logins share a store. Nobody else is given them.
    pub owner: Option<String>,
    /// How long a copy of a server is used.
    pub max_age: Duration,
    /// The most that is copied from one source.
    pub copy_bytes: u64,
}

impl Default for LiveOptions {
    fn default() -> Self {
        Self {
            copy: false,
            refresh: false,
            needs_login: false,
            owner: None,
            max_age: Duration::from_secs(3600),
            copy_bytes: 20 << 30,
        }
    }
}

impl LiveOptions {
    /// `way_out` says how to copy less.
    pub fn check_size(&self, size: u64, way_out: &str) -> Result<(), Error> {
        if size <= self.copy_bytes {
            return Ok(());
        }
        let size = bytes(size);
        let limit = bytes(self.copy_bytes);
        Err(Error::of(
            ErrorKind::Limit,
            format!("a copy takes {size} or more, over the limit of {limit}"),
        )
        .hint(format!(
            "{way_out} The limit is `copy_mb` under [limits] in config.toml."
        )))
    }
}
