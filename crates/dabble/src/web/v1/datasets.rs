//! Lists, uploads and deletes datasets.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use dabble_core::text::bytes;
use dabble_core::{Error, ErrorKind, Result};
use dabble_project::FILE_NAME;
use dabble_store::DatasetHandle;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use crate::web::Server;
use crate::web::data::{Choice, Group, Upload, safe_path, write_body};
use crate::web::reply::{Reply, refuse};
use crate::web::visitor::Visitor;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Datasets")]
pub struct List {
    datasets: Vec<Choice>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// The file's name, which its table is called after. It has no folder, and does not start with a dot.
    #[schemars(pattern(r"^[^./\\][^/\\]*$"), example = &"orders.csv")]
    file: String,
    /// What its tables' names start with, or its only table is called.
    alias: Option<String>,
    /// How to read it: what would follow the `?` of its path, such as `dates=dmy&sep=semicolon`.
    options: Option<String>,
}

pub async fn list(visitor: Visitor) -> Reply<Json<List>> {
    visitor
        .compute(|visitor, _| {
            Ok(List {
                datasets: Choice::all(visitor)?,
            })
        })
        .await
}

pub async fn upload(
    visitor: Visitor,
    Query(file): Query<File>,
    headers: HeaderMap,
    body: Body,
) -> Reply<(StatusCode, Json<Choice>)> {
    if headers
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"))
    {
        let error = Error::of(ErrorKind::Usage, "the body is a form")
            .hint("send the file itself, as curl's --data-binary does.");
        return Err(refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
    }
    match receive(&visitor, &file, body).await {
        Ok(upload) => Ok((
            StatusCode::CREATED,
            Json(Choice::of_upload(&upload, &visitor)),
        )),
        Err(error) if error.kind == ErrorKind::Limit => Err(visitor
            .failure(error)
            .with_status(StatusCode::PAYLOAD_TOO_LARGE)),
        Err(error) => Err(visitor.failure(error)),
    }
}

pub async fn delete(
    State(server): State<Arc<Server>>,
    visitor: Visitor,
    Path(id): Path<String>,
) -> Reply<StatusCode> {
    let deleted = visitor.compute(move |visitor, cancel| {
        let close = |uses_it: &dyn Fn(DatasetHandle) -> bool| {
            server
                .sessions
                .close(cancel, |session| session.dataset().is_ok_and(uses_it))
        };
        let choice = Choice::find(visitor, &id)?;
        match choice.group {
            Group::Upload => {
                let upload = Upload::find(visitor, &id)?;
                close(&|dataset| dataset.projects().contains(&upload.project()))?;
                upload.delete(visitor.home())?;
            }
            Group::Saved => {
                visitor.check_is_local("delete the server's datasets")?;
                close(&|dataset| dataset.saved_as() == Some(&choice.name))?;
                visitor.home().store.remove(&choice.name)?;
            }
            _ => {
                return Err(Error::of(
                    ErrorKind::Forbidden,
                    "only an upload or a saved dataset can be deleted",
                )
                .into());
            }
        }
        Ok(())
    });
    deleted.await.map(|_| StatusCode::NO_CONTENT)
}

async fn receive(visitor: &Visitor, file: &File, body: Body) -> Result<Upload> {
    // No schema can say all that is asked of a name, so the request itself counts as well formed.
    let name =
        safe_path(&file.file).map_err(|error| error.recast(ErrorKind::Usage, ErrorKind::Failed))?;
    if name.iter().count() > 1 || name.as_os_str().eq_ignore_ascii_case(FILE_NAME) {
        return Err(Error::new(format!(
            "{} is not the name of one file of data",
            name.display()
        ))
        .hint("leave out its folder. A project is uploaded on the page."));
    }
    let work = visitor.home().store.work_dir()?;
    let staged = work.path().join("upload");
    let limit = visitor.settings.upload_bytes;
    match write_body(body, &std::fs::File::create(&staged)?, limit).await? {
        None => Err(Error::of(
            ErrorKind::Limit,
            format!("the upload is over the limit of {}", bytes(limit)),
        )
        .hint("compress it, or start the server with a larger --max-upload-mb.")),
        Some(0) => Err(Error::new("it is empty")
            .hint("send the file as the body of the request.")
            .reading(&name)),
        Some(_) => block_in_place(|| {
            Upload::of_file(
                &staged,
                &name,
                file.alias.as_deref(),
                file.options.as_deref(),
                visitor,
            )
        }),
    }
}
