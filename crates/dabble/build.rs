//! Tells the binary where the DuckDB library is, and which commit it is built from.

use std::path::Path;
use std::process::Command;

mod link_duckdb {
    include!("../link_duckdb.rs");

    pub fn to_this_machines_copy() {
        main();
    }
}

fn main() {
    // `scripts/release` sets this to where its archive keeps the library, relative to the binary.
    println!("cargo::rerun-if-env-changed=DABBLE_RPATH");
    match std::env::var("DABBLE_RPATH") {
        Ok(folder) => println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}"),
        Err(_) => link_duckdb::to_this_machines_copy(),
    }
    println!(
        "cargo::rustc-env=DABBLE_COMMIT={}",
        commit().unwrap_or_else(|| "unknown".to_owned())
    );
}

/// Only a commit, or a change to a file that would rebuild the binary anyway, runs this again.
fn commit() -> Option<String> {
    // A copy of the sources may sit inside some other repository.
    git(&["rev-parse", "--show-prefix"]).filter(|prefix| prefix == "crates/dabble/")?;
    let crates = Path::new("..")
        .read_dir()
        .ok()?
        .flatten()
        .map(|entry| entry.path().join("src"));
    let mut sources: Vec<_> = crates
        .filter(|src| src.is_dir())
        .map(|src| src.display().to_string())
        .collect();
    sources.push("../../Cargo.lock".to_owned());

    let branch = git(&["symbolic-ref", "HEAD"]).unwrap_or_else(|| "HEAD".to_owned());
    let heads = ["HEAD", "logs/HEAD", &branch].map(|name| git(&["rev-parse", "--git-path", name]));
    // Cargo takes a missing file for a changed one.
    for path in heads
        .iter()
        .flatten()
        .chain(&sources)
        .filter(|path| Path::new(path).exists())
    {
        println!("cargo::rerun-if-changed={path}");
    }
    let status = ["status", "--porcelain", "--"]
        .into_iter()
        .chain(sources.iter().map(String::as_str));
    let changes = git(&status.collect::<Vec<_>>())?;
    Some(
        git(&["rev-parse", "--short=12", "HEAD"])?
            + if changes.is_empty() { "" } else { "-modified" },
    )
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .arg("--no-optional-locks")
        .args(arguments)
        .output()
        .ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
