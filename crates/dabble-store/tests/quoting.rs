//! Holds the quoting of names and text to DuckDB itself.

use dabble_core::sql::{ident, literal, name};

#[test]
fn every_keyword_of_duckdb_works_as_a_name() {
    let db = duckdb::Connection::open_in_memory().unwrap();
    let mut keywords = db
        .prepare("SELECT keyword_name FROM duckdb_keywords()")
        .unwrap();
    for word in keywords
        .query_map([], |row| row.get::<_, String>(0))
        .unwrap()
    {
        let word = word.unwrap();
        let sql = format!(
            "WITH {0} AS (SELECT 7 AS {1}) SELECT {2} FROM {2} WHERE {2} = 7",
            ident(&word),
            ident(&word),
            name(&word)
        );
        assert_eq!(
            db.query_row(&sql, [], |row| row.get::<_, i32>(0)).ok(),
            Some(7),
            "{word}"
        );
    }
}

#[test]
fn a_literal_holds_quotes_and_nul() {
    let db = duckdb::Connection::open_in_memory().unwrap();
    let text = "it's\0 \\ -- \"so\"";
    assert_eq!(
        db.query_row(&format!("SELECT {}", literal(text)), [], |row| row
            .get::<_, String>(0))
            .unwrap(),
        text
    );
}
