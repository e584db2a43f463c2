//! What a tool call made, in the same terms whichever tool it was.

use dabble_chart::Zoom;
use dabble_core::Result;
use dabble_ml::Finding;
use dabble_sandbox::{Digest, Rows};

/// Of a preview's longer side.
const PREVIEW_PIXELS: f32 = 1_200.0;

/// Read from the call's data, so a past run has the same as a live one.
#[derive(Debug, Clone, Default)]
pub struct Artifacts {
    pub result: Option<QueryResult>,
    pub chart: Option<Drawing>,
    pub model: Option<ModelUse>,
    /// What a test, a forecast or another analysis says of its result.
    pub finding: Option<Finding>,
    /// The scratch table that it saved.
    pub scratch_table: Option<String>,
    /// The scratch tables that gave way to a new dataset's tables.
    pub dropped_tables: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct QueryResult {
    /// The query, if running it is all that it takes to get these rows again.
    pub sql: Option<String>,
    /// The first rows.
    pub rows: Rows,
    /// Of all the rows.
    pub digest: Digest,
}

#[derive(Debug, Clone)]
pub struct Drawing {
    pub title: String,
    pub path: String,
    /// The chart in characters.
    pub text: String,
    pub svg: String,
}

/// A model that the call trained, applied or explained.
#[derive(Debug, Clone)]
pub struct ModelUse {
    pub name: String,
    pub was_trained: bool,
    /// The metrics and the features' contributions that the call gave.
    pub figures: Vec<(String, f64)>,
}

impl Drawing {
    /// Its SVG, and any PNG beside that.
    pub fn remove_files(&self) {
        _ = std::fs::remove_file(&self.path);
        _ = std::fs::remove_file(std::path::Path::new(&self.path).with_extension("png"));
    }

    /// A PNG small enough for a model to look at.
    pub fn preview(&self) -> Result<Vec<u8>> {
        dabble_chart::png(&self.svg, Zoom::Within(PREVIEW_PIXELS)).map(|png| png.bytes)
    }
}

impl Artifacts {
    /// The name of the scratch table or the model that later calls can build on.
    pub fn made(&self) -> Option<&str> {
        let trained = self.model.as_ref().filter(|model| model.was_trained);
        trained
            .map(|model| &*model.name)
            .or(self.scratch_table.as_deref())
    }

    pub fn row_count(&self) -> Option<u64> {
        self.result.as_ref().map(|result| result.rows.total)
    }
}
