//! The planner that the user chose, and the models that go with it.

use std::sync::Arc;

use dabble_core::{Error, ErrorKind, Result};
use dabble_llm::{Effort, Model, OnNotice, Options};

use crate::{Config, provider};

pub(crate) const CHOOSE_A_MODEL: &str =
    "run `dabble setup` to choose a language model (--llm names one for a single command).";

#[derive(Debug, Clone)]
pub struct Llm {
    pub(crate) kind: Kind,
    effort: Option<Effort>,
    /// The model for `label_rows`, if it has one of its own. A missing key for it stops nothing else.
    label_model: Option<Result<Arc<dyn Model>>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Builtin,
    Stub,
    Model(Arc<dyn Model>),
}

impl Llm {
    pub const BUILTIN: Self = Self {
        kind: Kind::Builtin,
        effort: None,
        label_model: None,
    };
    pub const STUB: Self = Self {
        kind: Kind::Stub,
        effort: None,
        label_model: None,
    };

    /// Nothing is sent yet.
    pub(crate) fn connect(
        name: &str,
        config: &Config,
        effort: Option<Effort>,
        on_notice: Option<OnNotice>,
    ) -> Result<Self> {
        let extra_body_provider = config.extra_body_provider().unwrap_or(provider(name));
        let connect = |model: &str, mut options: Options| {
            options.on_notice = on_notice.clone();
            if provider(model) != extra_body_provider {
                options.extra_body.clear();
            }
            dabble_llm::connect(model, &options)
        };
        let label_model = config.model.label_model.as_deref().map(|model| {
            connect(model, config.model.shared_options()).map_err(|mut error| {
                error
                    .message
                    .insert_str(0, "`label_model` under [model] cannot be used: ");
                error
            })
        });
        if let Some(Err(
            misnamed @ Error {
                kind: ErrorKind::Usage,
                ..
            },
        )) = &label_model
        {
            return Err(misnamed.clone().recast(ErrorKind::Usage, ErrorKind::Failed));
        }
        let planner = match name {
            "builtin" => Self::BUILTIN,
            "stub" => Self::STUB,
            name => {
                let effort = effort.or(config.model.effort);
                let model = connect(
                    name,
                    Options {
                        effort,
                        ..config.model.options()
                    },
                )?;
                Self {
                    kind: Kind::Model(model),
                    effort,
                    label_model: None,
                }
            }
        };
        Ok(Self {
            label_model,
            ..planner
        })
    }

    pub fn name(&self) -> &str {
        match &self.kind {
            Kind::Builtin => "builtin",
            Kind::Stub => "stub",
            Kind::Model(model) => model.name(),
        }
    }

    /// The planner's model.
    pub fn model(&self) -> Option<&dyn Model> {
        if let Kind::Model(model) = &self.kind {
            Some(&**model)
        } else {
            None
        }
    }

    pub fn effort(&self) -> Option<Effort> {
        self.effort
    }

    /// The model that `label_model` names.
    pub fn label_model(&self) -> Option<Result<&dyn Model>> {
        self.label_model
            .as_ref()
            .map(|model| model.as_deref().map_err(Clone::clone))
    }
}
