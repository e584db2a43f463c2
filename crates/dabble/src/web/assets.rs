//! The page's files, which are part of the binary.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};

macro_rules! embed {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed!(
    "api.js" "app.js" "bar.js" "board.js" "data/connect.js" "data/drop.js" "data/files.js" "data/joins.js"
    "data/loading.js" "data/notes.js" "data/picker.js" "data/reading.js" "data/sources.js" "data/tables.js"
    "data/upload.js" "icon.svg" "knowledge/definitions.js" "knowledge/descriptions.js" "knowledge/documents.js"
    "knowledge/entries.js" "knowledge/feedback.js" "knowledge/knowledge.js" "knowledge/questions.js"
    "knowledge/reports.js" "outline.js" "panel.js" "planner.js" "report.js" "result/cells.js" "result/chart.js" "result/editor.js"
    "result/figure.js" "result/table.js" "state.js" "styles/base.css" "styles/chart.css" "styles/conversation.css"
    "styles/data.css" "styles/dialogs.css" "styles/fields.css" "styles/layout.css" "styles/result.css"
    "talk/answer.js" "talk/composer.js" "talk/conversation.js" "talk/examples.js" "talk/list.js" "talk/steps.js"
    "talk/turn.js" "talk/welcome.js" "ui/dialog.js" "ui/dom.js" "ui/fields.js" "ui/icons.js" "ui/notices.js"
    "ui/tabs.js" "ui/theme.js" "ui/words.js"
);

pub async fn page() -> Html<&'static str> {
    Html(include_str!("page/index.html"))
}

pub async fn file(Path(name): Path<String>) -> Response {
    let Some((_, content)) = FILES.iter().find(|(known, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    ([(CONTENT_TYPE, kind)], *content).into_response()
}
