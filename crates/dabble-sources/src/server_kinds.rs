//! The kinds of server and object store. Addresses, hints, secrets and forms all go by this list.

use dabble_core::{Error, ErrorKind, Result};

use crate::kind::ServerKind;
use crate::live::Address;

pub(crate) const ALL: &[&ServerKind] = &[
    #[cfg(feature = "postgres")]
    &crate::postgres::SERVER,
    #[cfg(feature = "mysql")]
    &crate::mysql::SERVER,
    #[cfg(feature = "mongodb")]
    &crate::mongo::SERVER,
    &crate::trino::SERVER,
    #[cfg(feature = "s3")]
    &crate::lake::s3::STORE,
    #[cfg(feature = "s3")]
    &crate::lake::azure::STORE,
    #[cfg(feature = "s3")]
    &crate::lake::gcs::STORE,
    &crate::containers::WEB,
];

/// As in `Postgres, MongoDB`.
pub fn server_names() -> String {
    Vec::from_iter(ALL.iter().map(|kind| kind.name)).join(", ")
}

/// As in `postgres://, mongodb://`.
pub fn server_schemes() -> String {
    Vec::from_iter(ALL.iter().map(|kind| format!("{}://", kind.schemes[0]))).join(", ")
}

/// `None` for text that is no URL. An error never repeats the text.
pub(crate) fn parse(text: &str) -> Option<Result<Address>> {
    Address::parse(text, |scheme| by_scheme(scheme).map(|kind| kind.login))
}

pub(crate) fn of(address: &Address) -> Result<&'static ServerKind> {
    by_scheme(address.scheme()).ok_or_else(|| {
        Error::of(
            ErrorKind::Usage,
            format!(
                "dabble has no connector for {}:// addresses",
                address.scheme()
            ),
        )
        .hint(format!(
            "it connects to {}. Download or export anything else, and name the file.",
            server_schemes()
        ))
    })
}

/// A scheme that ends in `+` stands for any that starts so, since SQLAlchemy puts its driver there.
pub(crate) fn by_scheme(scheme: &str) -> Option<&'static ServerKind> {
    let is_it =
        |known: &&str| *known == scheme || known.ends_with('+') && scheme.starts_with(known);
    ALL.iter()
        .copied()
        .find(|kind| kind.schemes.iter().any(is_it))
}
