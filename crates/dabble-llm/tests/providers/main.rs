//! Every provider against a loopback server that speaks its wire format.

mod anthropic;
mod faults;
mod gemini;
mod lexsi;
mod limits;
mod ollama;
mod openai;
mod responses;
mod secrets;
mod settings;
mod streams;
mod support;
mod text_tools;
