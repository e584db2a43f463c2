use clap::Args;
use dabble_bench::{Tier, pkdd};
use dabble_core::Result;
use dabble_sources::Source;
use serde_json::json;

use super::RunArgs;
use crate::cli::Status;
use crate::cli::app::{App, LoadArgs};
use crate::cli::terminal::{self, DIM, PLAIN};

/// Run PKDD-Curated, 40 model-written questions on pkdd. The same command resumes a stopped run
#[derive(Args)]
pub struct Pkdd {
    /// The data, such as a folder of the original PKDD'99 files [default: pkdd]
    #[arg(short = 'd', long, value_name = "DATA")]
    data: Option<String>,
    /// A question to run, by its number; may be repeated [default: all]
    #[arg(long = "query", value_name = "N")]
    queries: Vec<u32>,
    /// Print all the questions with their reference SQL, and run nothing
    #[arg(long, conflicts_with_all = ["data", "queries"])]
    list: bool,
    #[command(flatten)]
    load_args: RunArgs,
}

impl Pkdd {
    pub fn run(self, app: &App) -> Result<Status> {
        if self.list {
            return list(self.load_args.json).map(|()| Status::Done);
        }
        self.load_args.run(app, Tier::Pkdd, |bench| {
            pkdd::run(
                bench,
                &match &self.data {
                    Some(data) => app.load(std::slice::from_ref(data), &LoadArgs::default())?,
                    None => app.home.load_sources(
                        &[Source::bundled()],
                        &app.load_options(&LoadArgs::default()),
                    )?,
                },
                &self.queries,
            )
        })
    }
}

fn list(as_json: bool) -> Result<()> {
    let questions = pkdd::questions()?;
    if as_json {
        let object = |curated: pkdd::Curated| {
            let pkdd::Curated {
                number,
                level,
                topic,
                text,
                sql,
                ordered,
                ..
            } = curated;
            json!({"query": number, "level": level, "topic": topic, "question": text, "sql": sql, "ordered": ordered})
        };
        return terminal::print_json(&questions.into_iter().map(object).collect());
    }
    questions.into_iter().try_for_each(
        |pkdd::Curated {
             number,
             level,
             topic,
             text,
             sql,
             ..
         }| {
            terminal::print(PLAIN, &format!("{number}. [{level}, {topic}] {text}"))?;
            terminal::print(DIM, &format!("{sql}\n"))
        },
    )
}
