//! Finds DuckDB's official prebuilt library, fetching it once per user, and links to it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use base64::Engine;
use sha2::{Digest, Sha512};

const VERSION: &str = "2.0.0";
const NPM_VERSION: &str = "2.0.0-r.1";

struct Platform {
    target: &'static str,
    npm: &'static str,
    npm_sha512: &'static str,
    release: &'static str,
}

const PLATFORMS: &[Platform] = &[
    Platform {
        target: "x86_64-unknown-linux-gnu",
        npm: "linux-x64",
        npm_sha512: "0VdXZQlCnD6oWwJABkp3ihZGBic/6Ora4PQekHv9jwa4Fe2OVcgm0hGtn6yyNGhURVDzZllMITEF98zdo6ussQ==",
        release: "linux-amd64",
    },
    Platform {
        target: "aarch64-unknown-linux-gnu",
        npm: "linux-arm64",
        npm_sha512: "V+oOWVY8qq7t5Uh+j8Hf+iwb4pLx2GsxAso1oGBP7ubf38QN1FGoPclJ8ByZob+ZcLdSDgwlS7QUbMB9pnCi2A==",
        release: "linux-arm64",
    },
    Platform {
        target: "aarch64-apple-darwin",
        npm: "darwin-arm64",
        npm_sha512: "vay0TmtEaUM7Dm7z1nXlxy2KOcwlY3Xq+wAHRbkuOYmJu//qjcZBT7ijT4qE6m5qGyuLSOiq3w36ShCYApL4yg==",
        release: "osx-universal",
    },
    Platform {
        target: "x86_64-apple-darwin",
        npm: "darwin-x64",
        npm_sha512: "mkPKjf7YR6xk8r5nVyHYjbybrQxMW+mfXJwl2otSKi8bireJV+xaOodyxqzP2cqPB95rpIg1owfYjFfUyLi7NQ==",
        release: "osx-universal",
    },
];

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    if env::var_os("CARGO_FEATURE_BUNDLED").is_some() {
        return;
    }
    let target = env::var("TARGET").unwrap_or_default();
    let file = if target.contains("apple") {
        "libduckdb.dylib"
    } else {
        "libduckdb.so"
    };
    match locate(&target, file) {
        Ok(folder) => {
            println!("cargo::rerun-if-changed={}", folder.join(file).display());
            println!("cargo::rustc-link-search=native={}", folder.display());
            println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
            println!("cargo::metadata=lib_dir={}", folder.display());
        }
        Err(cause) => println!(
            "cargo::error=cannot get DuckDB {VERSION}: {cause}. Install npm or curl and build again, set \
             DUCKDB_LIB_DIR to a folder that holds {file}, or compile DuckDB in with `--features bundled`."
        ),
    }
}

fn locate(target: &str, file: &str) -> Result<PathBuf> {
    if let Some(folder) = env::var_os("DUCKDB_LIB_DIR").map(PathBuf::from) {
        if !folder.join(file).is_file() {
            return Err(format!(
                "DUCKDB_LIB_DIR is {}, which has no {file}",
                folder.display()
            )
            .into());
        }
        return Ok(folder.canonicalize()?);
    }
    // Not under target/: an installed binary has to outlive the build folder.
    let folder = user_data()?
        .join("dabble/lib")
        .join(format!("duckdb-{VERSION}-{target}"));
    if folder.join(file).is_file() {
        return Ok(folder);
    }
    let platform = PLATFORMS
        .iter()
        .find(|p| p.target == target)
        .ok_or(format!("none is built for {target}"))?;
    let staging = folder.join(format!("download-{}", std::process::id()));
    fs::create_dir_all(&staging)?;
    let package = format!("@duckdb/node-bindings-{}@{NPM_VERSION}", platform.npm);
    // A package with the wrong checksum is a reason to stop, not to look elsewhere.
    let library = match run(
        &staging,
        "npm",
        &["pack", "--silent", "--ignore-scripts", &package],
    ) {
        Ok(()) => from_package(platform, &staging, file),
        Err(npm) => from_release(platform, &staging, file)
            .map_err(|release| format!("{npm}; {release}").into()),
    };
    let published = library.and_then(|library| Ok(fs::rename(library, folder.join(file))?));
    fs::remove_dir_all(&staging)?;
    published.map(|()| folder)
}

fn user_data() -> Result<PathBuf> {
    let set = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let below_home = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".local/share"
    };
    Ok(set("XDG_DATA_HOME")
        .or_else(|| Some(set("HOME")?.join(below_home)))
        .ok_or("HOME is not set")?)
}

fn from_package(platform: &Platform, staging: &Path, file: &str) -> Result<PathBuf> {
    let archive = format!("duckdb-node-bindings-{}-{NPM_VERSION}.tgz", platform.npm);
    let digest = Sha512::digest(fs::read(staging.join(&archive))?);
    if base64::engine::general_purpose::STANDARD.encode(digest) != platform.npm_sha512 {
        return Err(format!("{archive} does not have the pinned checksum").into());
    }
    let member = format!("package/{file}");
    run(staging, "tar", &["-xzmf", &archive, &member])?;
    Ok(staging.join(member))
}

fn from_release(platform: &Platform, staging: &Path, file: &str) -> Result<PathBuf> {
    let url = format!(
        "https://install.duckdb.org/v{VERSION}/duckdb-shared-libs-{}.tar.gz",
        platform.release
    );
    run(
        staging,
        "curl",
        &[
            "-fsSL",
            "--proto",
            "=https",
            "--connect-timeout",
            "20",
            "-o",
            "release.tgz",
            &url,
        ],
    )?;
    run(staging, "tar", &["-xzmf", "release.tgz"])?;
    Ok(staging.join(file))
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .output()
        .map_err(|e| format!("{program}: {e}"))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(format!(
        "{program} failed ({})",
        said.lines().next().unwrap_or("no message")
    )
    .into())
}
