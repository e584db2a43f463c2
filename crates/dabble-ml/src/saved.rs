//! The saved form of a model: the line `dabble-model VERSION CRC32`, then the JSON that the checksum covers.

use dabble_core::Error;
use serde::{Deserialize, Serialize};

use crate::feature::Feature;
use crate::forest::Forest;
use crate::model::{Importance, Model, Report};
use crate::target::{Classes, outputs};

const MAGIC: &str = "dabble-model ";
const VERSION: u32 = 1;

/// Apart from [`Model`], so that there is no way to read one that skips the checks.
#[derive(Serialize, Deserialize)]
struct Body {
    report: Report,
    importances: Vec<Importance>,
    classes: Option<Classes>,
    features: Vec<Feature>,
    forests: Vec<Forest>,
}

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self {
            report,
            importances,
            classes,
            features,
            forests,
        } = self.clone();
        let body = Body {
            report,
            importances,
            classes,
            features,
            forests,
        };
        let json =
            serde_json::to_string(&body).expect("a model has no map, so it always serialises");
        format!("{MAGIC}{VERSION} {}\n{json}", checksum(&json)).into_bytes()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let damaged = |why: &str| {
            Error::new(format!("the saved model is damaged: {why}"))
                .hint("copy the file again, or train the model again.")
        };
        let Some(rest) = bytes.strip_prefix(MAGIC.as_bytes()) else {
            return Err(Error::new("this is not a saved dabble model")
                .hint("name a file that dabble saved a model to."));
        };
        let rest = String::from_utf8_lossy(rest);
        let (version, rest) = rest.split_once([' ', '\n']).unwrap_or((&rest, ""));
        match version.parse::<u32>() {
            Ok(VERSION) => {}
            Ok(version) if version > VERSION => {
                let message = format!(
                    "the model was saved in format {version}, and this dabble reads up to {VERSION}"
                );
                return Err(Error::new(message)
                    .hint("upgrade dabble, or train the model again with this version."));
            }
            _ => return Err(damaged("its first line has no version")),
        }
        let (sum, json) = rest.split_once('\n').unwrap_or_default();
        let json = json.trim_end();
        if sum.trim_end() != checksum(json) {
            return Err(damaged("it was cut short or changed"));
        }
        let body: Body = serde_json::from_str(json).map_err(|error| damaged(&error.to_string()))?;
        if !body.is_sound() {
            return Err(damaged("its parts do not fit together"));
        }
        let Body {
            report,
            importances,
            classes,
            features,
            forests,
        } = body;
        Ok(Self {
            report,
            importances,
            classes,
            features,
            forests,
        })
    }
}

impl Body {
    fn is_sound(&self) -> bool {
        let slots = || self.features.iter().map(Feature::slots).sum();
        !self.features.is_empty()
            && self.features.iter().all(Feature::is_sound)
            && self
                .classes
                .as_ref()
                .is_none_or(|classes| classes.count() >= 2)
            && self.forests.len() == outputs(self.classes.as_ref())
            && self.forests.iter().all(|forest| forest.is_sound(slots()))
    }
}

fn checksum(json: &str) -> String {
    format!("{:08x}", crc32fast::hash(json.as_bytes()))
}
