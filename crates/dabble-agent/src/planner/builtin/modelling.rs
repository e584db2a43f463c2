//! The calls behind "predict X" and "what drives X".

use dabble_builtin::Target;
use dabble_core::sql::name;
use dabble_ml::Task;
use serde_json::json;

use super::{Attempt, Stop, conclusion};
use crate::planner::Conclusion;
use crate::tools::{ExplainModel, Predict, TrainModel};

/// The name of the model that it trains.
const MODEL: &str = "builtin";
const FEATURES_NAMED: usize = 5;

impl Attempt<'_> {
    pub(super) fn predict(&self, target: &Target) -> Result<Conclusion, Stop> {
        let quality = self.train(target)?;
        let saved = self.context.free_name("predictions");
        self.call::<Predict>(json!({"model": MODEL, "table": target.table, "save_as": saved}))?;
        let (step, _) = self.query(&format!("SELECT * FROM {}", name(&saved)))?;
        let text = format!(
            "The table {saved} has a prediction for each row, those that the model learnt from \
             too. {quality}"
        );
        Ok(conclusion(text, reading(target), step))
    }

    pub(super) fn explain(&self, target: &Target) -> Result<Conclusion, Stop> {
        let quality = self.train(target)?;
        let arguments = json!({"model": MODEL, "save_as": self.context.free_name("drivers")});
        let (step, explained) = self.call::<ExplainModel>(arguments)?;
        let helpful = explained
            .features
            .iter()
            .filter(|feature| feature.contribution > 0.0);
        let names: Vec<_> = helpful
            .take(FEATURES_NAMED)
            .map(|feature| &*feature.name)
            .collect();
        let column = &target.column;
        let text = if names.is_empty() {
            format!("No other column helps to predict {column}. {quality}")
        } else {
            format!(
                "What predicts {column} best, in order: {}. That shows association, not cause. \
                 {quality}",
                names.join(", ")
            )
        };
        Ok(conclusion(text, reading(target), step))
    }

    /// Returns a sentence on how good the model is.
    fn train(&self, target: &Target) -> Result<String, Stop> {
        let arguments = json!({"table": target.table, "target": target.column, "name": MODEL});
        let (_, trained) = self.call::<TrainModel>(arguments)?;
        let (metric, called) = match trained.task {
            Task::Regression => ("r2", "R²"),
            Task::Classification => ("accuracy", "accuracy"),
        };
        let [ours, baseline] = [&trained.metrics, &trained.baseline]
            .map(|figures| figures.get(metric).copied().flatten().unwrap_or(f64::NAN));
        Ok(format!(
            "On held-out rows the model's {called} is {ours:.2}, against {baseline:.2} for a \
             constant guess."
        ))
    }
}

fn reading(Target { table, column }: &Target) -> String {
    format!("a model of {column} from the other columns of {table}.")
}
