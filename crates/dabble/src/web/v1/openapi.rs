//! A route with its description, and the OpenAPI document of them all.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, MethodRouter, on};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::web::Server;
use crate::web::visitor::KEY_HEADER;
use crate::web::wording::Problem;

pub const JSON: &str = "application/json";

const FAILURES: [(&str, &str); 10] = [
    ("400", "The request is malformed."),
    ("401", "The token or the visitor's key is missing or wrong."),
    (
        "403",
        "The caller may not do that, or the request came from another site.",
    ),
    ("404", "What the request names is not there."),
    (
        "409",
        "The work was stopped, or the planner is not the expected one.",
    ),
    ("413", "The body is too large."),
    ("415", "The body is not of the type that the route takes."),
    (
        "422",
        "The request was understood and failed: a wrong query, unreadable data, or a limit.",
    ),
    ("500", "dabble ran into a bug."),
    ("502", "A model's provider cannot be used."),
];

type Describe = fn(&mut SchemaGenerator) -> Schema;

pub struct Operation {
    id: &'static str,
    method: Method,
    path: String,
    handler: MethodRouter<Arc<Server>>,
    about: &'static str,
    query: Option<Describe>,
    body: Option<Content>,
    status: StatusCode,
    reply: Option<Content>,
}

struct Content {
    media_type: &'static str,
    schema: Describe,
}

impl Operation {
    /// Without more said, it takes no body and gives none.
    pub fn new<T: 'static>(
        id: &'static str,
        method: Method,
        path: impl Into<String>,
        handler: impl Handler<T, Arc<Server>>,
    ) -> Self {
        let filter = MethodFilter::try_from(method.clone()).expect("a standard method");
        Self {
            id,
            method,
            path: path.into(),
            handler: on(filter, handler),
            about: "",
            query: None,
            body: None,
            status: StatusCode::NO_CONTENT,
            reply: None,
        }
    }

    pub fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    /// Each field of `T` is a parameter.
    pub fn query<T: JsonSchema>(self) -> Self {
        Self {
            query: Some(T::json_schema),
            ..self
        }
    }

    pub fn takes<T: JsonSchema>(self) -> Self {
        Self {
            body: Some(Content::of::<T>(JSON)),
            ..self
        }
    }

    pub fn takes_bytes(self) -> Self {
        Self {
            body: Some(Content::bytes("application/octet-stream")),
            ..self
        }
    }

    pub fn gives<T: JsonSchema>(self) -> Self {
        self.gives_as::<T>(JSON)
    }

    pub fn gives_as<T: JsonSchema>(self, media_type: &'static str) -> Self {
        self.replying(StatusCode::OK, Content::of::<T>(media_type))
    }

    pub fn gives_bytes(self, media_type: &'static str) -> Self {
        self.replying(StatusCode::OK, Content::bytes(media_type))
    }

    pub fn creates<T: JsonSchema>(self) -> Self {
        self.replying(StatusCode::CREATED, Content::of::<T>(JSON))
    }

    fn replying(self, status: StatusCode, reply: Content) -> Self {
        Self {
            status,
            reply: Some(reply),
            ..self
        }
    }

    pub fn add_to(router: Router<Arc<Server>>, operation: Self) -> Router<Arc<Server>> {
        router.route(&operation.path, operation.handler)
    }

    fn describe(&self, requests: &mut SchemaGenerator, replies: &mut SchemaGenerator) -> Value {
        let mut success = json!({"description": self.status.canonical_reason()});
        if let Some(reply) = &self.reply {
            success["content"] = reply.describe(replies);
        }
        let mut described = json!({
            "operationId": self.id,
            "description": self.about,
            "parameters": self.parameters(requests),
            "responses": {self.status.as_str(): success},
        });
        let can_give = |status: &&str| self.body.is_some() || !["413", "415"].contains(status);
        for status in FAILURES
            .map(|(status, _)| status)
            .into_iter()
            .filter(can_give)
        {
            described["responses"][status] =
                json!({"$ref": format!("#/components/responses/{status}")});
        }
        if let Some(body) = &self.body {
            described["requestBody"] =
                json!({"required": true, "content": body.describe(requests)});
        }
        described
    }

    fn parameters(&self, generator: &mut SchemaGenerator) -> Vec<Value> {
        let in_path = self
            .path
            .split('/')
            .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters = Vec::from_iter(
            in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})),
        );
        let query = self
            .query
            .map_or(Value::Null, |describe| describe(generator).to_value());
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let is_required = query["required"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(name)));
            parameters.push(
                json!({"name": name, "in": "query", "required": is_required, "schema": schema}),
            );
        }
        parameters
    }
}

impl Content {
    fn of<T: JsonSchema>(media_type: &'static str) -> Self {
        Self {
            media_type,
            schema: SchemaGenerator::subschema_for::<T>,
        }
    }

    fn bytes(media_type: &'static str) -> Self {
        Self {
            media_type,
            schema: |_| json_schema!({"type": "string", "format": "binary"}),
        }
    }

    fn describe(&self, generator: &mut SchemaGenerator) -> Value {
        json!({self.media_type: {"schema": (self.schema)(generator)}})
    }
}

pub fn document(operations: &[Operation]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    // A field that a request may leave out is always there in a reply.
    let mut requests = settings.clone().for_deserialize().into_generator();
    let mut replies = settings.for_serialize().into_generator();
    let mut paths = json!({});
    for operation in operations {
        paths[format!("/v1{}", operation.path)][operation.method.as_str().to_lowercase()] =
            operation.describe(&mut requests, &mut replies);
    }
    let error = Content::of::<Problem>(JSON).describe(&mut replies);
    let failures = FAILURES.map(|(status, about)| {
        (
            status.to_owned(),
            json!({"description": about, "content": error}),
        )
    });
    let mut schemas = replies.take_definitions(true);
    schemas.extend(requests.take_definitions(true));
    schemas.sort_keys();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "dabble",
            "version": "1",
            "description": "Ask questions in plain language across databases and files. Later releases may add routes, \
                fields and events, so ignore what you do not know.",
        },
        "security": [{}, {"token": [], "visitor": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": Map::from_iter(failures),
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "Needed if the server's link holds a token."},
                "visitor": {
                    "type": "apiKey",
                    "in": "header",
                    "name": KEY_HEADER,
                    "description": "Needed along with a token: 32 hexadecimal digits that the caller makes up and keeps \
                        secret. Conversations and uploads belong to it.",
                },
            },
        },
    })
}
