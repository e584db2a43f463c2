//! The log that `DABBLE_LOG` asks for, on standard error.

use dabble_core::{Error, ErrorKind, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

pub fn start() -> Result<()> {
    let Some(setting) = std::env::var_os("DABBLE_LOG").filter(|setting| !setting.is_empty()) else {
        return Ok(());
    };
    let level: LevelFilter = setting.to_string_lossy().parse().map_err(|_| {
        Error::of(ErrorKind::Usage, "DABBLE_LOG names no level")
            .hint("set it to `info`, `debug` or `off`.")
    })?;
    // Libraries stay silent, since they log headers and bodies, which may hold secrets.
    let only_ours = Targets::new().with_target("dabble", level);
    let lines = fmt::layer()
        .with_ansi(false)
        .with_timer(fmt::time::uptime())
        .with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(lines)
        .with(only_ours)
        .init();
    Ok(())
}
