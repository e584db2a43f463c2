//! Tests against real servers. They are ignored unless `scripts/test-servers` runs them.

mod azure;
mod dumps;
mod mongodb;
mod mysql;
mod page;
mod postgres;
mod postgres_tls;
mod remote;
mod s3;
mod support;
mod together;
mod trino;
