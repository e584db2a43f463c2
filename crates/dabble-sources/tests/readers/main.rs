//! Every reader, on inputs that the tests make themselves.

mod conformance;
mod containers;
mod databases;
mod files;
mod fuzzed;
mod pieces;
mod support;
