//! The planner that the user chose, and the models that go with it.

use std::sync::Arc;

use dabble_data::Result;
use dabble_llm::{Effort, Model, OnNotice, Options};

use crate::config::ModelSettings;
use crate::planner::{Builtin, ModelPlanner, Planner, Stub};
use crate::turn::from_model;

#[derive(Debug, Clone)]
pub struct Llm {
    kind: Kind,
    effort: Option<Effort>,
    /// The model for `label_rows`, if it has one of its own. A fault in its settings stops nothing else.
    label_model: Option<Result<Arc<dyn Model>>>,
}

#[derive(Debug, Clone)]
enum Kind {
    Builtin,
    Stub,
    Model(Arc<dyn Model>),
}

impl Llm {
    pub const BUILTIN: Self = Self { kind: Kind::Builtin, effort: None, label_model: None };
    pub const STUB: Self = Self { kind: Kind::Stub, effort: None, label_model: None };

    /// Nothing is sent yet.
    pub(crate) fn connect(name: &str, settings: &ModelSettings, on_notice: Option<OnNotice>) -> Result<Self> {
        let connect = |name: &str, options: Options| {
            dabble_llm::connect(name, &Options { on_notice: on_notice.clone(), ..options }).map_err(from_model)
        };
        let label_model = settings.label_model.as_deref().map(|label_model| {
            let is_same_provider = provider(label_model) == provider(name);
            connect(label_model, settings.label_options(is_same_provider)).map_err(|mut error| {
                error.message.insert_str(0, "`label_model` under [model] cannot be used: ");
                error
            })
        });
        let planner = match name {
            "builtin" => Self::BUILTIN,
            "stub" => Self::STUB,
            name => {
                let kind = Kind::Model(connect(name, settings.options())?);
                Self { kind, effort: settings.effort, label_model: None }
            }
        };
        Ok(Self { label_model, ..planner })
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
        if let Kind::Model(model) = &self.kind { Some(&**model) } else { None }
    }

    pub fn effort(&self) -> Option<Effort> {
        self.effort
    }

    /// The model that `label_model` names.
    pub fn label_model(&self) -> Option<Result<&dyn Model>> {
        self.label_model.as_ref().map(|model| model.as_deref().map_err(Clone::clone))
    }

    pub(crate) fn planner(&self) -> Box<dyn Planner> {
        match &self.kind {
            Kind::Builtin => Box::new(Builtin),
            Kind::Stub => Box::new(Stub),
            Kind::Model(model) => Box::new(ModelPlanner::new(model.clone())),
        }
    }
}

fn provider(model: &str) -> &str {
    model.split(':').next().unwrap_or_default().trim()
}
