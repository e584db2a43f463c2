//! What queries may use beside the tables: SQL macros for messy values, and a view for each family.

use dabble_core::sql::ident;
use dabble_core::text::mentions;
use dabble_sandbox::Extras;
use dabble_store::DatasetHandle;

use crate::family::Families;

/// The macros, as a planner is told of them.
pub const HELPERS_GUIDE: &str = include_str!("guide.txt");

/// None uses another, so each can be exported alone.
const MACROS: [(&str, &str); 5] = [
    ("parse_timestamp", include_str!("parse_timestamp.sql")),
    ("parse_number", include_str!("parse_number.sql")),
    ("python_json", include_str!("python_json.sql")),
    ("normal_key", include_str!("normal_key.sql")),
    ("has_word", include_str!("has_word.sql")),
];

/// What to give the dataset's sandbox. It reads no data and no cache.
pub fn extras(dataset: &DatasetHandle) -> Extras {
    let families = Families::among(dataset.tables()).all;
    Extras {
        macros: MACROS
            .iter()
            .map(|(name, create)| ((*name).to_owned(), (*create).to_owned()))
            .collect(),
        views: families
            .iter()
            .map(|family| (family.table.name.clone(), family.select()))
            .collect(),
    }
}

/// The statements, without their semicolons, that plain DuckDB needs before it can run `sql`: the macros that it
/// calls and, given its dataset, the families that it names. They are temporary, so they work on a read-only file.
pub fn definitions(sql: &str, dataset: Option<&DatasetHandle>) -> Vec<String> {
    let macros = MACROS.iter().filter(|(name, _)| mentions(sql, name));
    let macros = macros.map(|(_, create)| create.trim_end().replacen("MACRO", "TEMP MACRO", 1));
    let families = Families::among(dataset.map_or(&[], DatasetHandle::tables)).all;
    let families = families
        .iter()
        .filter(|family| mentions(sql, &family.table.name));
    let views = families.map(|family| {
        format!(
            "CREATE OR REPLACE TEMP VIEW {} AS\n{}",
            ident(&family.table.name),
            family.select()
        )
    });
    macros.chain(views).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_gets_only_the_macros_that_it_calls() {
        let needed = definitions("SELECT PARSE_NUMBER(a), my_has_word(b) FROM t", None);
        assert_eq!(needed.len(), 1);
        assert!(needed[0].starts_with("CREATE OR REPLACE TEMP MACRO parse_number("));
    }

    #[test]
    fn the_guide_names_every_macro() {
        assert!(
            MACROS
                .iter()
                .all(|(name, _)| HELPERS_GUIDE.contains(&format!("- {name}(")))
        );
    }
}
