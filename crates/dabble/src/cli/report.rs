use std::path::PathBuf;

use clap::Args;
use dabble_agent::Llm;
use dabble_core::files::read_text;
use dabble_core::{At, Error, ErrorKind, Result};
use dabble_project::Project;
use dabble_project::report::{MARK, Template, is_report};
use dabble_sources::{Folder, Source};
use dabble_store::DatasetHandle;

use super::app::{App, DataArgs, current_project};
use super::{Status, terminal};
use crate::output::export::{check_destination, replace_file};
use crate::report::{self, Format, Params};

/// Run a Markdown file's queries and charts, and write it as a page, as Markdown or as a workbook
#[derive(Args)]
pub struct Report {
    #[arg(value_name = "FILE.md")]
    file: PathBuf,
    #[command(flatten)]
    data: DataArgs,
    /// A value for $NAME in the queries; may be repeated
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = param)]
    params: Vec<(String, String)>,
    /// The file to write: .html, .md or .xlsx. It stays as it was if a query fails
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Report {
    pub fn run(self, mut app: App) -> Result<Status> {
        let format = Format::of(&self.out)?;
        let template = Template::read(&self.file)?;
        let file = self.file.canonicalize()?;
        if self.out.canonicalize().is_ok_and(|out| out == file) {
            return Err(Error::of(ErrorKind::Usage, "it is the report's own file")
                .hint("name another.")
                .writing(&self.out));
        }
        if let Some(project) =
            current_project().or_else(|| file.ancestors().find_map(Project::folder_at))
        {
            app.home.default_data = Source::path(project);
        } else if self.data.data.is_empty() {
            terminal::note("there is no -d and no project, so the data is the bundled pkdd");
        }
        let mut conversation = app.conversation(&self.data, Llm::BUILTIN, None)?;
        let dataset = conversation.context().dataset().clone();
        check_destination(&app.home, &dataset, &self.out)?;
        self.check_out(&format, &app, &dataset).writing(&self.out)?;

        let params: Params = self
            .params
            .iter()
            .cloned()
            .map(|(name, value)| (name, Some(value)))
            .collect();
        let filled = report::fill(&template, &params, &mut conversation, &app.cancel)?;
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let notes = replace_file(
            &app.home,
            &dataset,
            &self.out,
            &app.cancel,
            |staged, folder| filled.write(format, &name, staged, folder, &app.cancel),
        )?;
        filled
            .all_warnings()
            .into_iter()
            .for_each(|warning| terminal::warning(warning));
        notes.iter().for_each(|note| terminal::note(note));
        terminal::status(&format!("Wrote {}", self.out.display()));
        Ok(Status::Done)
    }

    /// Refuses to replace what people wrote, and to leave a workbook where the next load would take it for data.
    fn check_out(&self, format: &Format, app: &App, dataset: &DatasetHandle) -> Result<()> {
        let out = std::path::absolute(&self.out)?;
        let folder = out
            .parent()
            .and_then(|folder| folder.canonicalize().ok())
            .unwrap_or_default();
        let is_source = |source: &Folder| {
            source
                .path
                .canonicalize()
                .is_ok_and(|source| folder.starts_with(source))
        };
        match format {
            Format::Workbook if app.home.sources.folders_of(dataset).iter().any(is_source) => Err(
                Error::new("its folder is a source, so it would be loaded as data")
                    .hint("write it elsewhere."),
            ),
            Format::Markdown
                if read_text(&out).is_ok_and(|old| is_report(&old) && !old.contains(MARK)) =>
            {
                Err(Error::new("it is another report's own file").hint("name another."))
            }
            _ => Ok(()),
        }
    }
}

fn param(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((
        name.trim().trim_start_matches('$').to_owned(),
        value.to_owned(),
    ))
}
