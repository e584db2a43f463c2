use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use dabble_agent::record::{Keeping, Past};
use dabble_agent::{Conversation, Question, notes};
use dabble_core::sql::ident;
use dabble_core::text::some_of;
use dabble_core::{Error, ErrorKind, Result, create_private};
use dabble_project::Project;
use dabble_sources::{Source, hide_secrets};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use super::app::{
    App, DataArgs, LlmArgs, LoadArgs, SessionArgs, project_to_change, summary, warn_of_displaced,
};
use super::runs::export::write_template;
use super::runs::keep::keep;
use super::terminal::{self, PLAIN};
use super::{Status, inspect, sql, steps};
use crate::output::Format;
use crate::output::export::Export;

const HELP: &str = "\
Type a question; a later one may follow up on it. Or:
  /use DATA...           switch to other data, named as -d takes it
  /tables [TABLE]        list the tables, or show one in full
  /sql [SELECT]          run a query, or show the last answer's
  /export FILE [TABLE]   write the last result, or a table, to a file
  /keep [QUESTION]       add the last answer to the project, as a checked question
  /note TEXT             add a note to the project, or else to your own notes on the data
  /report FILE.md        write the conversation as a file for `dabble report`
  /new                   forget the conversation so far
  /help                  show this
  /quit                  leave, as Ctrl-D does
Ctrl-C stops a question, and the chat goes on.";
const WAY_OUT: &str = "/export FILE writes them all";
const HISTORY_LINES: usize = 1_000;

/// Hold a conversation about a dataset
#[derive(Args)]
pub struct Chat {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    llm: LlmArgs,
    #[command(flatten)]
    session: SessionArgs,
}

/// A chat that is going on.
struct Prompt {
    app: App,
    load_args: LoadArgs,
    conversation: Conversation,
}

/// Where the lines come from.
enum Input {
    Typed {
        editor: Box<DefaultEditor>,
        history: PathBuf,
    },
    Piped,
}

impl Chat {
    /// From a pipe, the status is that of the last line that did not succeed.
    pub fn run(self, app: App) -> Result<Status> {
        self.data.check_leaves_stdin()?;
        let conversation = app.conversation(
            &self.data,
            app.llm(&self.llm)?,
            self.session.session.as_deref(),
        )?;
        let mut input = Input::open(&app)?;
        let is_typed = matches!(input, Input::Typed { .. });
        if is_typed {
            let dataset = summary(conversation.context().dataset());
            let planner = conversation.context().llm().name();
            terminal::status(&format!(
                "{dataset}. The planner is {planner}. /help lists the commands."
            ));
        }
        let mut chat = Prompt {
            app,
            load_args: self.data.load_args,
            conversation,
        };
        let mut status = Status::Done;
        loop {
            // With nothing to stop, a signal ends the program. At the prompt, Ctrl-C is a key and no signal.
            chat.app.cancel.cancel();
            let Some(line) = input.next(chat.conversation.context().dataset().name())? else {
                break;
            };
            chat.app.reset_cancel();
            match chat.handle(line.trim()) {
                Ok(None) => break,
                Ok(Some(Status::Done)) => {}
                Ok(Some(other)) => status = other,
                Err(error) if error.kind == ErrorKind::ClosedPipe => return Err(error),
                Err(error) => {
                    terminal::error(&error);
                    status = if error.kind == ErrorKind::Cancelled {
                        Status::Stopped
                    } else {
                        Status::Failed
                    };
                }
            }
        }
        Ok(if is_typed { Status::Done } else { status })
    }
}

impl Prompt {
    /// None ends the chat.
    fn handle(&mut self, line: &str) -> Result<Option<Status>> {
        match command(line) {
            None if line.is_empty() => {}
            None => return self.ask(line).map(Some),
            Some(("use", data)) => self.switch(data)?,
            Some(("tables", "")) => self.tables()?,
            Some(("tables", table)) => {
                let arguments = serde_json::json!({"table": table});
                let output = self
                    .conversation
                    .call("inspect_data", arguments, &self.app.cancel)?;
                terminal::print(PLAIN, &output.text)?;
            }
            Some(("sql", "")) => {
                let last = self
                    .conversation
                    .history()
                    .exchanges()?
                    .into_iter()
                    .rev()
                    .find_map(|exchange| exchange.sql);
                let none = || {
                    Error::new("no answer has had a query yet")
                        .hint("to run one, write it after /sql.")
                };
                terminal::print(PLAIN, &last.ok_or_else(none)?)?;
            }
            Some(("sql", select)) => {
                sql::show_table(&self.conversation.query(select, &self.app.cancel)?, WAY_OUT)?
            }
            Some(("export", rest)) => self.export(rest)?,
            Some(("keep", ask)) => self.keep(ask)?,
            Some(("note", note)) => self.note(note)?,
            Some(("report", file)) => match &arguments(file)[..] {
                [file] if file.ends_with(".md") => write_template(
                    &self.last_run()?.with_earlier(&self.app.home),
                    Some(file.as_ref()),
                )?,
                _ => return Err(Error::new("/report takes one file, which ends in .md")),
            },
            Some(("new", _)) => self.conversation.start_over()?,
            Some(("help", _)) => terminal::print(PLAIN, HELP)?,
            Some(("quit" | "exit", _)) => return Ok(None),
            Some((name, _)) => {
                return Err(
                    Error::new(format!("there is no command /{name}")).hint("/help lists them.")
                );
            }
        }
        Ok(Some(Status::Done))
    }

    fn ask(&mut self, text: &str) -> Result<Status> {
        let answer = self.conversation.ask(
            &Question::new(text),
            &self.app.cancel,
            &mut steps::listener(),
        )?;
        steps::show_answer(&answer, WAY_OUT)?;
        terminal::print(PLAIN, "")?;
        Ok(steps::status_of(answer.report.outcome))
    }

    fn switch(&mut self, data: &str) -> Result<()> {
        let data = arguments(data);
        if data.is_empty() {
            return Err(Error::new("/use needs data")
                .hint("name a file, folder, URL or saved dataset, or pkdd."));
        }
        let displaced = self
            .conversation
            .switch(self.app.load(&data, &self.load_args)?)?;
        // These may hold passwords, which the dataset's own record of its sources lacks.
        data.iter()
            .flat_map(|data| data.parse())
            .for_each(|source| self.conversation.policy().permits.allow(source));
        terminal::status(&format!(
            "Now using {}",
            summary(self.conversation.context().dataset())
        ));
        warn_of_displaced(&displaced);
        Ok(())
    }

    fn last_run(&self) -> Result<Past> {
        let last = self
            .conversation
            .history()
            .exchanges()?
            .pop()
            .and_then(|exchange| exchange.run);
        Past::read(
            &self.app.home,
            &last.ok_or_else(|| {
                Error::new("no question has been answered yet").hint("ask one first.")
            })?,
        )
    }

    fn keep(&mut self, ask: &str) -> Result<()> {
        let project = project_to_change(None, Some(self.conversation.context().dataset()))?;
        let keeping = Keeping {
            project: &project,
            ask: Some(ask).filter(|ask| !ask.is_empty()),
            expects_rows: true,
        };
        keep(&self.app, &self.last_run()?, &keeping)?;
        self.reload()
    }

    fn note(&mut self, note: &str) -> Result<()> {
        let dataset = self.conversation.context().dataset();
        if dataset.projects().is_empty() {
            notes::add(&self.app.home, dataset, note)?;
            terminal::status(&format!(
                "Added to your own notes on {}, which is no project",
                dataset.name()
            ));
            return Ok(());
        }
        let project = Project::open(&project_to_change(None, Some(dataset))?)?;
        project.add_note(&hide_secrets(note))?;
        terminal::status(&format!("Added to {}", project.path().display()));
        self.reload()
    }

    fn reload(&mut self) -> Result<()> {
        let mut options = self.app.load_options(&self.load_args);
        options.live.refresh = false;
        self.conversation.reload(&options)
    }

    fn export(&self, rest: &str) -> Result<()> {
        match &arguments(rest)[..] {
            [file] => {
                let none = || {
                    Error::new("there is no result to export")
                        .hint("ask a question or run /sql in this chat, or name a table too.")
                };
                sql::write_result(
                    &self.app,
                    self.conversation.last_result().ok_or_else(none)?,
                    file.as_ref(),
                )
            }
            [file, table] => {
                let context = self.conversation.context();
                let cancel = &self.app.cancel;
                let select = format!("FROM {}", ident(&context.table(table, cancel)?.name));
                let format = Format::of_file(file.as_ref())?;
                sql::write_file(
                    &Export::new(&self.app.home, context.sandbox(), &select, format, cancel),
                    file.as_ref(),
                )
            }
            _ => Err(Error::new("/export takes a file, and perhaps a table")
                .hint("quote a path that has spaces.")),
        }
    }

    fn tables(&self) -> Result<()> {
        inspect::show_tables(&self.app, self.conversation.context())?;
        let scratch = self
            .conversation
            .context()
            .sandbox()
            .scratch_tables(&self.app.cancel)?;
        let names: Vec<_> = scratch.iter().map(|table| &table.name).collect();
        if names.is_empty() {
            Ok(())
        } else {
            terminal::print(PLAIN, &format!("Scratch tables: {}", some_of(&names, 50)))
        }
    }
}

/// A command's name and the rest of its line. A question may start with a path, which is none.
fn command(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (!name.contains(['/', '.'])).then(|| (name, rest.trim()))
}

/// Words as a shell would pass them, with quotes and `~/`. One path needs no quotes for its spaces.
fn arguments(text: &str) -> Vec<String> {
    let expand = |word: &str| match (word.strip_prefix("~/"), std::env::home_dir()) {
        (Some(below), Some(home)) => home.join(below).display().to_string(),
        _ => word.to_owned(),
    };
    if Path::new(&expand(text)).exists() {
        return vec![expand(text)];
    }
    let mut words = vec![String::new()];
    let mut quote = None;
    for c in text.chars() {
        match (quote, words.last_mut()) {
            (None, _) if c == '"' || c == '\'' => quote = Some(c),
            (Some(open), _) if c == open => quote = None,
            (None, _) if c.is_whitespace() => words.push(String::new()),
            (_, word) => word.into_iter().for_each(|word| word.push(c)),
        }
    }
    words
        .iter()
        .filter(|word| !word.is_empty())
        .map(|word| expand(word))
        .collect()
}

/// The line as the history may keep it.
fn without_secrets(line: &str) -> Option<String> {
    let hidden = hide_secrets(line);
    let Some(("use", data)) = command(line) else {
        return Some(hidden);
    };
    // In what is not even a source, there is no telling which part is the password.
    let is_sound = |data: &String| {
        data.parse::<Source>().is_ok() && (data.contains("://") || !data.contains('@'))
    };
    arguments(data).iter().all(is_sound).then_some(hidden)
}

impl Input {
    fn open(app: &App) -> Result<Self> {
        if !std::io::stdin().is_terminal() {
            return Ok(Self::Piped);
        }
        // The prompt stays out of redirected output.
        let behavior = if std::io::stdout().is_terminal() {
            Behavior::Stdio
        } else {
            Behavior::PreferTerm
        };
        let config = Config::builder()
            .behavior(behavior)
            .history_ignore_space(true)
            .max_history_size(HISTORY_LINES);
        let mut editor = config
            .and_then(|config| DefaultEditor::with_config(config.build()))
            .map_err(unreadable)?;
        create_private(app.home.path())?;
        let history = app.home.path().join("chat-history");
        _ = editor.load_history(&history);
        Ok(Self::Typed {
            editor: Box::new(editor),
            history,
        })
    }

    /// None at the end of the input.
    fn next(&mut self, dataset: &str) -> Result<Option<String>> {
        let Self::Typed { editor, history } = self else {
            return std::io::stdin()
                .lines()
                .next()
                .transpose()
                .map_err(|error| unreadable(error.into()));
        };
        let prompt = format!(
            "{}> ",
            dabble_core::text::visible(&dabble_core::text::shorten(dataset, 30), &[])
        );
        match editor.readline(&prompt) {
            Ok(line) => {
                let kept =
                    without_secrets(&line).map_or(Ok(false), |line| editor.add_history_entry(line));
                if let Err(error) = kept.and_then(|_| editor.append_history(history)) {
                    terminal::warning(&format!("cannot write {}: {error}", history.display()));
                }
                Ok(Some(line))
            }
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(error) => Err(unreadable(error)),
        }
    }
}

fn unreadable(error: ReadlineError) -> Error {
    Error::new(format!("cannot read the next line: {error}"))
        .hint("the chat takes lines of UTF-8 text.")
}
