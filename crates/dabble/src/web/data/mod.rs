//! A conversation's data: choosing it, uploading it, and mending how it is read.
//!
//! An `upload` is a project in the visitor's folder. Files arrive in a `batch`, and `placing` says where each belongs.
//! Every change is an `attempt`, which is undone unless the data still loads.

mod attempt;
mod batch;
mod change;
mod describe;
mod inspect;
mod mend;
mod origin;
mod picker;
mod placing;
mod preview;
mod series;
mod upload;

use std::sync::Arc;

pub use attempt::Attempt;
use axum::Router;
use axum::routing::post;
pub use batch::Batch;
pub use describe::{describe, describe_lost};
pub use origin::{Data, load, sources_of};
pub use placing::safe_path;
pub use upload::PROJECT_FOLDER;

use super::Server;

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/choices", post(picker::list))
        .route("/open", post(picker::open))
        .route("/delete", post(picker::delete))
        .route("/begin", post(batch::begin))
        .route("/upload", post(batch::receive))
        .route("/sources", post(describe::sources))
        .route("/mend", post(mend::mend))
        .route("/preview", post(preview::show))
        .route("/inspect", post(inspect::inspect))
}
