//! What the page shows of a dataset beyond its tables. Only the examples have to wait for a run to end.

use dabble_catalog::{Catalog, CatalogCache};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::web::conversations::Visit;
use crate::web::reply::{Given, Reply};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    Examples,
    Scratch,
    Joins,
    Profile(String),
}

pub async fn inspect(visit: Visit, Given(aspect): Given<Aspect>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let sandbox = session.sandbox()?;
            let memo = CatalogCache::default();
            let catalog = Catalog::new(&sandbox, &memo, cancel);
            Ok(match aspect {
                Aspect::Joins => spelled(&json!(catalog.joins(&[])?)),
                Aspect::Profile(table) => {
                    spelled(&json!(catalog.profile(&catalog.table(&table)?)?.columns))
                }
                Aspect::Scratch => json!(sandbox.scratch_tables(cancel)?),
                Aspect::Examples => json!(session.conversation(cancel)?.examples(cancel)),
            })
        })
        .await
}

/// Turns every number into its digits, which JavaScript would round to a double.
fn spelled(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::Array(items) => items.iter().map(spelled).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (name.clone(), spelled(value)))
            .collect(),
        other => other.clone(),
    }
}
