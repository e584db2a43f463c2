//! The kinds of server and object store. Addresses, hints, secrets and forms all go by this list.

use dabble_core::{Error, ErrorKind, Result};

use crate::kind::ServerKind;
use crate::live::Address;
use crate::{mongo, postgres, s3, trino};

pub(crate) const ALL: &[&ServerKind] = &[
    &postgres::SERVER,
    &mongo::SERVER,
    &trino::SERVER,
    &s3::STORE,
];

/// `None` for text that is no URL. An error never repeats the text.
pub(crate) fn parse(text: &str) -> Option<Result<Address>> {
    Address::parse(text, |scheme| by_scheme(scheme).map(|kind| kind.login))
}

pub(crate) fn of(address: &Address) -> Result<&'static ServerKind> {
    by_scheme(address.scheme()).ok_or_else(|| {
        let schemes: Vec<_> = ALL
            .iter()
            .map(|kind| format!("{}://", kind.schemes[0]))
            .collect();
        Error::of(
            ErrorKind::Usage,
            format!(
                "dabble has no connector for {}:// addresses",
                address.scheme()
            ),
        )
        .hint(format!(
            "it connects to {}. Download or export anything else, and name the file.",
            schemes.join(", ")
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
