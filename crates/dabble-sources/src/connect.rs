//! Decides which reader an address gets.

use dabble_core::Result;
use dabble_store::load::{Input, Plan, Reader, names};
use dabble_store::{LoadOptions, Store};

use crate::live::{Address, Service};
use crate::{mongo, postgres, s3, trino};

/// The reader, and the alias that it goes by unless the user gives one.
pub(super) fn reader(address: &Address, store: &Store, options: &LoadOptions) -> Result<(String, Box<dyn Reader>)> {
    let last_segment = |otherwise: &str| address.segments().pop().unwrap_or(otherwise.to_owned());
    let (name, reader): (_, Box<dyn Reader>) = match address.service()? {
        Service::S3 => {
            let lake = s3::Lake::list(address, store, options)?;
            (lake.name().to_owned(), Box::new(lake))
        }
        Service::Postgres => {
            let server = postgres::Server::new(address)?;
            (server.database().to_owned(), Box::new(server))
        }
        Service::Mongo => (last_segment("mongodb"), Box::new(mongo::Server(address.clone()))),
        Service::Trino => (last_segment("trino"), Box::new(trino::Cluster::new(address)?)),
    };
    Ok((names::plain(&name).to_lowercase(), reader))
}

/// The plan whose one table, called `name`, is what a server answers to a SELECT.
pub(crate) fn remote_query(address: &Address, sql: &str, name: &str) -> Result<Plan> {
    let sql = sql.to_owned();
    let reader: Box<dyn Reader> = match address.service()? {
        Service::Trino => Box::new(trino::Query { cluster: trino::Cluster::new(address)?, sql }),
        _ => Box::new(postgres::Query { address: address.clone(), sql }),
    };
    let input = Input { alias: name.to_owned(), alias_given: true, keeps_names: false, reader };
    Ok(Plan { name: name.to_owned(), description: String::new(), inputs: vec![input], notes: Vec::new() })
}
