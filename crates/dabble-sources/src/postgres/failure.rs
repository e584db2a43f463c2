//! What the Postgres driver reports, as our error.

use dabble_core::{Error, ErrorKind};
use tokio_postgres::error::SqlState;

use crate::live::net;
use crate::live::select::only_select;

pub(super) fn failure(error: tokio_postgres::Error) -> Error {
    let is_io = std::error::Error::source(&error).is_some_and(|cause| cause.is::<std::io::Error>());
    let Some(said) = error.as_db_error() else {
        let cause = dabble_net::root_cause(&error);
        return if error.is_closed() || is_io {
            net::dropped(&cause)
        } else {
            Error::new(format!("{error}: {cause}"))
        };
    };
    let told = Error::of(ErrorKind::Sql, format!("Postgres says: {}", said.message()));
    match *said.code() {
        SqlState::READ_ONLY_SQL_TRANSACTION => only_select(),
        SqlState::ADMIN_SHUTDOWN | SqlState::CRASH_SHUTDOWN => net::dropped(said.message()),
        SqlState::LOCK_NOT_AVAILABLE => {
            told.hint("another session holds a table locked; try again later.")
        }
        _ => said.hint().into_iter().fold(told, Error::hint),
    }
}
