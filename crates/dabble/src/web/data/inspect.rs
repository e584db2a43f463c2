//! What the page shows of a dataset beyond its tables. Only the examples have to wait for a run to end.

use dabble_catalog::{Catalog, CatalogCache};
use serde::Deserialize;
use serde_json::json;

use super::reply::{Given, Reply, compute, spelled};
use super::sessions::Visit;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    Examples,
    Scratch,
    Joins,
    Profile(String),
}

pub async fn inspect(session: Visit, Given(aspect): Given<Aspect>) -> Reply {
    compute(move |cancel| {
        let sandbox = session.state().sandbox.clone();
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
