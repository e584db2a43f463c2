//! Models, statistical tests ([`stats`]), forecasts ([`forecast`]) and the parts of a change ([`change`]), on plain
//! columns. This crate is internal to dabble, and its API may change in any release.
//!
//! [`train`] goes through these steps, a module each:
//!
//! 1. `target` decides the task, and `split` holds rows out;
//! 2. `select` chooses the columns, `leak` looks for one that gives the target away, and `feature` turns each into
//!    numbers;
//! 3. `boost` grows a `forest`, with forust's tree learner;
//! 4. `metrics` and `explain` look at the held-out rows.
//!
//! The same table and options give the same [`Model`], on any number of cores. Nothing here knows about SQL.

mod boost;
pub mod change;
mod explain;
mod feature;
mod finding;
pub mod forecast;
mod forest;
mod leak;
mod metrics;
mod model;
mod range;
mod saved;
mod select;
mod split;
pub mod stats;
mod summary;
mod table;
mod target;
mod train;
mod words;

pub use dabble_core::CancellationToken;
pub use explain::{Contribution, Explanation};
pub use finding::Finding;
pub use metrics::Metric;
pub use model::{Importance, LeftOut, Model, Predictions, Report};
pub use range::Outside;
pub use split::HoldOut;
pub use table::{Table, Text, Values};
pub use target::Task;
pub use train::{Options, train};
