mod archives;
mod gcs;
mod web;
