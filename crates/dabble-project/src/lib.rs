//! What people write about their data: `dabble.toml`, documents, checked questions and report files.
//!
//! [`load`] is the way in. It puts a project's sources in its place, loads them, and annotates the dataset with what the
//! `file`, the dictionaries and the documents say. From then on the knowledge travels with the `DatasetHandle`.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

mod annotations;
mod cache;
pub mod checked;
mod dictionary;
pub mod documents;
pub mod expect;
mod file;
pub mod init;
mod lines;
mod load;
mod ranking;
pub mod report;
pub mod toml_text;
pub mod verify;

pub use file::{FILE_NAME, Key, Project};
pub use load::{OpenSandbox, load};
