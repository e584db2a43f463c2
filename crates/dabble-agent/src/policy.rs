//! What a conversation's planner is told, and what it may reach.

use dabble_sources::{Permits, Source};
use dabble_store::{DatasetHandle, LoadOptions};

pub struct Policy {
    /// Whether planners are told what users noted about the dataset.
    pub uses_notes: bool,
    /// Whether planners are offered `connect_datalake`, and may call it.
    pub may_connect: bool,
    /// Whether `train_model` may save a model where every conversation finds it.
    pub may_save_models: bool,
    /// Whether the planner is outside dabble. It then gets no first message, and has less room for a result.
    pub has_external_planner: bool,
    /// What `connect_datalake` may reach. Each question adds the sources that it names.
    pub permits: Permits,
    /// How `connect_datalake` loads.
    pub load_options: LoadOptions,
}

impl Policy {
    /// A planner may always go back to where it started, or to the bundled dataset.
    pub(crate) fn starting_on(dataset: &DatasetHandle) -> Self {
        let mut policy = Self {
            uses_notes: true,
            may_connect: true,
            may_save_models: true,
            has_external_planner: false,
            permits: Permits::default(),
            load_options: LoadOptions::default(),
        };
        policy.allow_return_to(dataset);
        policy.permits.allow(Source::bundled());
        policy
    }

    pub(crate) fn allow_return_to(&mut self, dataset: &DatasetHandle) {
        dataset
            .origin()
            .iter()
            .flat_map(|text| text.parse())
            .for_each(|source| self.permits.allow(source));
    }
}
