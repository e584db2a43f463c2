use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use dabble_core::{At, Error, Result};

use super::app::{App, DataArgs, LlmArgs};
use super::{Status, terminal};
use crate::web::{self, Access, Planner};

/// Serve a web page for loading data, asking questions and making reports, and an HTTP API
#[derive(Args)]
pub struct Serve {
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 7860)]
    port: u16,
    /// The address to listen on. Any but loopback needs a token: DABBLE_TOKEN, or a new one that is printed
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into(), value_parser = address)]
    host: IpAddr,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    llm: LlmArgs,
    /// A DataAgentBench checkout, whose datasets the picker then lists
    #[arg(long, value_name = "DIR")]
    dab_root: Option<PathBuf>,
    /// The most that one upload may hold, over all its files
    #[arg(long, value_name = "N", default_value = "4096")]
    max_upload_mb: NonZeroU32,
    /// Free the memory of a conversation that has been idle for this long. It stays on disk
    #[arg(long, value_name = "N", default_value = "14400")]
    idle_seconds: NonZeroU32,
    /// For the Python package: serve only the parent, keep no conversation or upload, and end with standard input.
    #[arg(long, hide = true, conflicts_with_all = ["host", "data"])]
    private: bool,
}

impl Serve {
    pub fn run(self, app: &App) -> Result<Status> {
        if self.private {
            return self.serve_parent(app);
        }
        let access = Access::at(self.host, std::env::var("DABBLE_TOKEN").ok())?;
        let planner = Planner::start(&app.home, self.llm.llm.as_deref(), self.llm.effort)?;
        self.dab_root
            .as_ref()
            .map(|root| root.read_dir().reading(root))
            .transpose()?;
        let listener = self.listen()?;
        let first = app.load(&self.data.data, &self.data.load_args)?;

        terminal::print(terminal::PLAIN, &access.link(listener.local_addr()?))?;
        terminal::status(&format!(
            "Open that link to ask {} about {}. Ctrl-C stops the server.",
            planner.name(),
            first.name()
        ));
        if !self.host.is_loopback() {
            terminal::warning(
                "this is plain HTTP; on a network that you do not trust, put a TLS proxy in front",
            );
        }
        let visitors = app.home.path().canonicalize()?.join("web");
        let settings = web::Settings {
            first: Some(first),
            ..self.settings(app, access, planner, visitors)
        };
        web::serve(listener, settings, &app.cancel).map(|()| Status::Done)
    }

    fn serve_parent(self, app: &App) -> Result<Status> {
        let access = Access::private()?;
        // The planner of a command, whatever was last chosen on the page.
        let llm = app.llm(&self.llm)?;
        let planner = Planner::start(&app.home, Some(llm.name()), self.llm.effort)?;
        let listener = self.listen()?;
        let visitors = app.home.store.work_dir()?;
        terminal::print(terminal::PLAIN, &access.link(listener.local_addr()?))?;

        // The pipe closes however the parent ends, even if it is killed.
        let stop = app.cancel.clone();
        std::thread::spawn(move || {
            _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            stop.cancel();
        });
        let settings = web::Settings {
            // Opening a conversation again would read its files again, which its owner does not expect.
            idle: Duration::MAX,
            upload_bytes: u64::MAX,
            ..self.settings(app, access, planner, visitors.path().canonicalize()?)
        };
        web::serve(listener, settings, &app.cancel).map(|()| Status::Done)
    }

    fn listen(&self) -> Result<TcpListener> {
        let address = SocketAddr::new(self.host, self.port);
        TcpListener::bind(address).map_err(|error| {
            Error::new(format!("cannot listen on {address}: {error}"))
                .hint("choose another port with --port; 0 takes a free one.")
        })
    }

    fn settings(
        self,
        app: &App,
        access: Access,
        planner: Planner,
        visitors: PathBuf,
    ) -> web::Settings {
        web::Settings {
            home: app.home.clone(),
            load: app.load_options(&self.data.load_args),
            access,
            planner,
            first: None,
            visitors,
            dab_root: self.dab_root,
            upload_bytes: u64::from(self.max_upload_mb.get()) << 20,
            idle: Duration::from_secs(self.idle_seconds.get().into()),
        }
    }
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    if text == "localhost" {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    text.parse()
        .map_err(|_| "give an IP address, such as 127.0.0.1 or 0.0.0.0")
}
