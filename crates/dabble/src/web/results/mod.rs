//! A turn's tables and charts. Each query's rows are computed once, and all that is shown or downloaded is read from that.

mod chart;
mod queries;
mod rows;

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
pub use chart::draw;
pub use queries::{OWN_QUERY, standalone};
pub use rows::{block, select};

use super::Server;

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/table", post(queries::look))
        .route("/edit", post(queries::edit))
        .route("/restore", post(queries::restore))
        .route("/rows", post(rows::rows))
        .route("/sort", post(rows::sort))
        .route("/download", post(rows::download))
        .route("/chart", post(chart::show))
        .route("/download-chart", post(chart::download))
}
