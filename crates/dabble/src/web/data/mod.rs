//! A conversation's data: choosing it, uploading it, and mending how it is read.
//!
//! An `upload` is a project in the visitor's folder. Files arrive in a `batch`, and `placing` says where each belongs.
//! Every change is an `attempt`, which is undone unless the data still loads.

mod attempt;
mod batch;
mod change;
mod choices;
mod describe;
mod inspect;
mod mend;
mod open;
mod origin;

mod placing;
mod preview;
mod series;
mod upload;

use std::sync::Arc;

pub use attempt::Attempt;
use axum::Router;
use axum::routing::post;
pub use batch::{Batch, write_body};
pub use choices::{Choice, Group};
pub use describe::{describe, describe_lost};
pub use origin::{Data, load, sources_of};
pub use placing::safe_path;
pub use upload::{PROJECT_FOLDER, Upload};

use super::Server;

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/open", post(open::open))
        .route("/begin", post(batch::begin))
        .route("/upload", post(batch::receive))
        .route("/sources", post(describe::sources))
        .route("/mend", post(mend::mend))
        .route("/preview", post(preview::show))
        .route("/inspect", post(inspect::inspect))
}
