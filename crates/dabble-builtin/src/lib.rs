//! The grammar of the planner that needs no key: a question and a schema in, a query or a decline out. It matches a
//! question's words to the schema and the values, and declines when any is left over.
//!
//! [`plan`] goes through these steps, a module each:
//!
//! 1. `words` splits the question, and `tags` finds what each run of words can mean in the `schema` and the `values`;
//! 2. `grammar` parses the tags into a `reading`: outputs, conditions, groups and a rank;
//! 3. `shape` chooses the tables and the `joins` that the reading needs;
//! 4. `writer` makes the SQL, and `sentence` says it in words.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

mod decline;
mod examples;
mod grammar;
mod joins;
mod plan;
mod reading;
mod schema;
mod sentence;
mod shape;
mod tags;
mod task;
mod values;
mod vocabulary;
mod words;
mod writer;

pub use decline::Decline;
pub use examples::examples;
pub use joins::FoundJoin;
pub use plan::{Lookup, Plan, Query, plan};
pub use task::{ChartKind, Target};
