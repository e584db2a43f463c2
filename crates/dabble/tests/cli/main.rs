//! End-to-end tests, which drive the `dabble` binary on fixtures that they make themselves.

mod agent;
mod bench;
mod builtin;
mod catalog;
mod chat;
mod connect;
mod doctor;
mod endings;
mod export;
mod folders;
mod library;
mod load;
mod mcp;
mod modelling;
mod pkdd;
mod reference;
mod release;
mod results;
mod runs;
mod sandbox;
mod serve;
mod servers;
mod setup;
mod store;
mod streaming;
mod support;
