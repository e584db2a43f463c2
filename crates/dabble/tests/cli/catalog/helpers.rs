//! The SQL helpers.

use super::*;

#[test]
fn the_helpers_read_what_is_clear_and_nothing_else() {
    let cases = include_str!("helpers.tsv")
        .lines()
        .map(|line| line.split_once('\t').unwrap());
    let cases: Vec<_> = cases.collect();
    let cells: Vec<_> = cases
        .iter()
        .enumerate()
        .map(|(at, (call, _))| format!("coalesce(({call})::VARCHAR, 'NULL') AS c{at}"))
        .collect();
    let row = &shop().rows("d.duckdb", &format!("SELECT {}", cells.join(", ")))[0];
    for (at, (call, expected)) in cases.iter().enumerate() {
        assert_eq!(row[at], *expected, "{call}");
    }
}

/// A load sees a whole column, so it can also read some values for which a helper gives NULL.
#[test]
fn the_helpers_read_each_spelling_as_a_load_does() {
    let dates = "2024/1/31|31.1.2024|31. 01. 2024|31/01/24|1/31/99|31-JAN-24|31JAN2024|Jan. 31, 2024|\
                 Wed, January 31st, 2024|2024-Jan-31|2024年1月31日|1/13/2024, 12:05:06 pm|31.01.2024 08:30";
    let numbers =
        "1.234,50 €|($1,234.50)|$-5|5.00-|12,50-|−1\u{a0}234,5|1'234.5|1’234.5|12,34,567|1.5e3";
    let amounts = UNITS.iter().map(|unit| format!("12 {unit}"));
    let cases: Vec<_> = dates
        .split('|')
        .map(|text| ("parse_timestamp", text.to_owned()))
        .chain(
            numbers
                .split('|')
                .map(str::to_owned)
                .chain(amounts)
                .map(|text| ("parse_number", text)),
        )
        .collect();
    let workspace = Workspace::new();
    for (index, (_, text)) in cases.iter().enumerate() {
        workspace.write(
            &format!("d/t{index}.tsv"),
            format!("id\tloaded\n1\t{text}\n"),
        );
    }
    let disagreements = cases.iter().enumerate().map(|(index, (helper, text))| {
        let text = literal(text);
        format!("SELECT {text} FROM t{index} WHERE {helper}({text}) IS DISTINCT FROM loaded")
    });
    let sql = disagreements.collect::<Vec<_>>().join(" UNION ALL ");
    assert_eq!(workspace.rows("d", &sql), json!([]));
}
