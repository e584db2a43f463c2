//! Sends the same types and edge values through every source. Each source declares its gaps, and a gap that has closed
//! fails too, so the declarations stay true.

mod cases;
mod files;
mod servers;
mod writers;

use cases::{CASES, Case};
use dabble_core::CancellationToken;
use dabble_sandbox::Sandbox;
use serde_json::json;

/// Where a source falls short, by the names of the cases.
#[derive(Clone, Copy)]
struct Gaps {
    /// The source itself cannot hold these values.
    absent: &'static [&'static str],
    /// These arrive whole, but as another type.
    retyped: &'static [(&'static str, &'static str)],
}

impl Gaps {
    const NONE: Self = Self {
        absent: &[],
        retyped: &[],
    };

    fn cases(self) -> impl Iterator<Item = &'static Case> {
        CASES
            .iter()
            .filter(move |case| !self.absent.contains(&case.name))
    }

    fn type_of(self, case: &Case) -> &'static str {
        let retyped = self.retyped.iter().find(|(name, _)| *name == case.name);
        retyped.map_or(case.data_type, |(_, data_type)| data_type)
    }
}

/// Checks the table of each case for its type, and for exactly its values.
#[track_caller]
fn check(sandbox: &Sandbox, gaps: Gaps) {
    let query = |sql: &str| sandbox.query(sql, None, &CancellationToken::new()).unwrap();
    let mut faults = Vec::new();
    for case in gaps.cases() {
        let Case {
            name, data_type, ..
        } = case;
        let loaded = query(&format!("SELECT v FROM {name} ORDER BY id"));
        let loaded_type = loaded.columns[0].data_type.to_string();
        if loaded_type != gaps.type_of(case) {
            faults.push(format!("{name} are {loaded_type}"));
        }
        // MySQL has its own spacing for JSON.
        let compact = if *data_type == "JSON" { "json" } else { "" };
        let restored = query(&format!(
            "SELECT {compact}(TRY_CAST(v AS {data_type})) FROM {name} ORDER BY id"
        ));
        if restored.rows != query(&format!("SELECT v FROM ({}) ORDER BY id", case.select())).rows {
            faults.push(format!("{name} became {}", json!(loaded.rows)));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
