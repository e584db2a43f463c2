//! The grammar of the planner that needs no key: a question and a schema in, a query or a decline out. It matches a
//! question's words to the schema and the values, and declines when any is left over.
//!
//! [`plan`] goes through these steps, a module each:
//!
//! 1. `words` splits the question, and `tags` finds what each run of words can mean in the `schema` and the `values`;
//! 2. `grammar` parses the tags into a `reading`: what the words say. A `follow_up` changes the last reading;
//! 3. `resolve` decides from the grain what is added up and over what, which gives a typed `query`;
//! 4. `shape` chooses the tables and the `joins` that the query needs;
//! 5. `sql` writes it, and `sentence` says it in words.
//!
//! A question for a chart or a model (`task`), or for an `analysis`, loses the words that say so first.
//!
//! Where words have several meanings, each is spelled out in a question of its own and planned in turn. Where they have
//! none, `suggest` looks for questions nearby.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

mod analysis;
mod answer;
mod decline;
mod examples;
mod fiscal;
mod follow_up;
mod grammar;
mod joins;
mod periods;
mod plan;
mod planner;
mod query;
mod reading;
mod resolve;
mod schema;
mod sentence;
mod shape;
mod spelling;
mod sql;
mod suggest;
mod tags;
mod task;
mod values;
mod vocabulary;
mod words;

pub use analysis::{Analysis, Duplicates, Test};
pub use answer::Answer;
pub use decline::Decline;
pub use examples::examples;
pub use plan::{Data, Earlier, Plan, Statement, plan};
pub use task::{ChartKind, Target};
