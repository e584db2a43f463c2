use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use dabble_agent::{Config, Conversation, Home, Llm};
use dabble_core::{At, Error, ErrorKind, Result};
use dabble_project::FILE_NAME;
use dabble_project::init::Draft;
use dabble_sources::{Sources, hide_secrets, offers_in};

use super::app::{App, DataArgs, show_notes, summary};
use super::{Status, terminal};

/// Start a project: write a dabble.toml for some data
#[derive(Args)]
#[command(mut_arg("data", |data| data.help(DATA_HELP)))]
pub struct Init {
    /// It is made if need be
    #[arg(default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    data: DataArgs,
}

const DATA_HELP: &str = "[ALIAS=] and a file, folder, glob, URL or connection; may be repeated [default: what FOLDER holds]";

impl Init {
    pub fn run(self, mut app: App) -> Result<Status> {
        let path = self.folder.join(FILE_NAME);
        if path.symlink_metadata().is_ok() {
            return Err(Error::new("it exists")
                .hint("edit it, or remove it to start again.")
                .writing(&path));
        }
        self.data
            .data
            .iter()
            .try_for_each(|data| check_is_no_copy(&app.home, data))?;
        let is_new = !self.folder.exists();
        std::fs::create_dir_all(&self.folder).writing(&self.folder)?;
        let drafted = self.draft(&mut app);
        if drafted.is_err() && is_new {
            _ = std::fs::remove_dir(&self.folder);
        }
        let (draft, text) = drafted?;

        let config = app.home.config_path();
        for name in &draft.new_connections {
            let source = draft.connections.text_of(name).unwrap_or_default();
            Config::save_connection(&config, name, source)?;
            let shown = hide_secrets(source);
            let secret = if shown == source {
                ""
            } else {
                ", with its password. ${VARIABLE} can take that one's place"
            };
            terminal::note(&format!(
                "{shown} is outside the project, so it is now the connection {name} in {}{secret}",
                config.display()
            ));
        }
        std::fs::File::create_new(&path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .writing(&path)?;
        terminal::status(&format!(
            "Wrote {}. In its folder, commands need no -d",
            path.display()
        ));
        Ok(Status::Done)
    }

    /// Nothing is written until the data has loaded.
    fn draft(&self, app: &mut App) -> Result<(Draft, String)> {
        let draft = Draft::new(
            &self.folder.canonicalize()?,
            &self.data.data,
            app.home.sources.connections(),
        )?;
        app.home.sources = Sources::new(app.home.store.clone(), draft.connections.clone());
        let dataset = app
            .home
            .sources
            .load(
                &draft.sources()?,
                &app.home
                    .with_limits(&app.load_options(&self.data.load_args)),
            )
            .map_err(|error| self.with_place_for_options(error))?;
        terminal::status(&format!("Loaded {}", summary(&dataset)));
        show_notes(&dataset);
        let conversation = Conversation::new(&app.home, dataset, Llm::BUILTIN)?;
        let text = draft.text(conversation.context().catalog(&app.cancel))?;
        Ok((draft, text))
    }

    /// A hint may tell to add an option to a path that the user never typed.
    fn with_place_for_options(&self, error: Error) -> Error {
        match error.hint.clone() {
            Some(hint) if self.data.data.is_empty() && !offers_in(&hint).is_empty() => {
                error.hint(format!("{hint} To give a path, name each source with -d."))
            }
            _ => error,
        }
    }
}

/// A project is rerun on fresh data, and a saved dataset never changes.
fn check_is_no_copy(home: &Home, data: &str) -> Result<()> {
    let name = data.rsplit('=').next().unwrap_or(data);
    match home
        .store
        .named(name)?
        .filter(|_| !PathBuf::from(name).exists())
    {
        None => Ok(()),
        Some(saved) => Err(Error::of(
            ErrorKind::Usage,
            format!("{name} is a saved dataset, and a project reads its sources"),
        )
        .hint(format!("name those: {}", saved.sources().join(" ")))),
    }
}
