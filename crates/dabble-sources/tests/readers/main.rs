//! Every reader, on inputs that the tests make themselves.

mod conformance;
mod databases;
mod files;
mod fuzzed;
mod pieces;
mod support;
