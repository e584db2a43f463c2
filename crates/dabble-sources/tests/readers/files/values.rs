use dabble_testing::Files;
use serde_json::json;

use super::{noted, read};
use crate::support::Workspace;

#[test]
fn a_type_holds_every_value_exactly() {
    let cases: &[(&str, &str, &str)] = &[
        ("1|2|2.5", "DOUBLE", "1.0|2.0|2.5"),
        ("1|NA|#DIV/0!", "BIGINT", "1||"),
        ("NA|US|DE", "VARCHAR", "NA|US|DE"),
        ("10|007|3", "VARCHAR", "10|007|3"),
        (
            "+4930123456|+4930123457|+4930123458",
            "VARCHAR",
            "+4930123456|+4930123457|+4930123458",
        ),
        (
            "555 123 456|555 123 457|555 123 458",
            "VARCHAR",
            "555 123 456|555 123 457|555 123 458",
        ),
        ("9007199254740993|1|2", "BIGINT", "9007199254740993|1|2"),
        (
            "9007199254740993|0.5|2",
            "DECIMAL(38,1)",
            "9007199254740993.0|0.5|2.0",
        ),
        (
            "123456789012345678901234567890|1|2",
            "DECIMAL(38,0)",
            "123456789012345678901234567890|1|2",
        ),
        (
            "1e300|9007199254740993|1",
            "VARCHAR",
            "1e300|9007199254740993|1",
        ),
        ("1e300|-inf|1.5E-3", "DOUBLE", "1e+300|-inf|0.0015"),
        ("$1,200.50|($3.00)|-", "DOUBLE", "1200.5|-3.0|"),
        ("$1|€2|$3", "VARCHAR", "$1|€2|$3"),
        ("12,5 %|3 %|100%", "DOUBLE", "12.5|3.0|100.0"),
        ("TRUE|false|N/A", "BOOLEAN", "true|false|"),
        (
            "13/04/21|30/11/20|14/01/99",
            "DATE",
            "2021-04-13|2020-11-30|1999-01-14",
        ),
        (
            "1/2/2024|1/13/2024 1:05 PM|3 Feb 2024",
            "TIMESTAMP",
            "2024-01-02 00:00:00|2024-01-13 13:05:00|2024-02-03 00:00:00",
        ),
        (
            "13/1/2024|1/13/2024|1/1/2024",
            "VARCHAR",
            "13/1/2024|1/13/2024|1/1/2024",
        ),
        (
            "2024-02-30|2024-01-01|2024-01-02",
            "VARCHAR",
            "2024-02-30|2024-01-01|2024-01-02",
        ),
        ("1.2.10|1.3.11|2.1.12", "VARCHAR", "1.2.10|1.3.11|2.1.12"),
    ];
    let workspace = Workspace::new();
    for (index, (values, ..)) in cases.iter().enumerate() {
        let rows: String = values
            .split('|')
            .map(|value| format!("x;{value}\n"))
            .collect();
        workspace.write(&format!("all/t{index}.csv"), format!("id;v\n{rows}"));
    }
    let select = |index| {
        format!(
            "SELECT {index}, any_value(typeof(v)), string_agg(coalesce(v::VARCHAR, ''), '|') FROM t{index}"
        )
    };
    let query = (0..cases.len())
        .map(select)
        .collect::<Vec<_>>()
        .join(" UNION ALL ")
        + " ORDER BY 1";
    let rows = workspace.rows("all", &query);
    for (index, (_, data_type, values)) in cases.iter().enumerate() {
        assert_eq!(rows[index], json!([index, data_type, values]));
    }
}

#[test]
fn what_is_ambiguous_is_refused_until_an_option_settles_it() {
    let dates = "day,n\n01/02/2024,1\n03/04/2024,2\n";
    read(dates, "").fails(&["column day", "01/02/2024", "dates=dmy", "dates=mdy"]);
    for (option, day) in [
        ("dmy", "2024-02-01"),
        ("mdy", "2024-01-02"),
        ("text", "01/02/2024"),
    ] {
        assert_eq!(
            noted(read(dates, &format!("?dates={option}")), "")[0]["day"],
            day
        );
    }
    for (number, point, comma) in [
        ("1,234", json!(1234), json!(1.234)),
        ("1.234", json!(1.234), json!(1234)),
    ] {
        let content = format!("id;n\na;{number}\n");
        read(&content, "").fails(&["column n", number, "decimal=point", "decimal=comma"]);
        assert_eq!(noted(read(&content, "?decimal=point"), "")[0]["n"], point);
        assert_eq!(noted(read(&content, "?decimal=comma"), "")[0]["n"], comma);
    }
}

#[test]
fn the_rest_of_the_file_may_settle_it() {
    assert_eq!(
        noted(read("a,b\n01/02/2024,01/13/2024\n", ""), "month/day/year")[0]["a"],
        "2024-01-02"
    );
    assert_eq!(
        noted(read("a;b\n1.234;0,5\n", ""), "decimal=point")[0],
        json!({"a": 1234, "b": 0.5})
    );
    assert_eq!(
        noted(read("a,b\n\"1,234\",x\n", ""), "decimal=comma")[0]["a"],
        1234
    );
    assert_eq!(noted(read("a,b\n1.234,x\n", ""), "")[0]["a"], 1.234);
}

#[test]
fn options_name_the_nulls_and_the_text() {
    let content = "id,n\n1,5\n2,6\n3,tbd\n";
    assert_eq!(
        noted(read(content, ""), "\"tbd\" among its numbers")[0]["n"],
        "5"
    );
    assert_eq!(
        noted(read(content, "?null=tbd&text=id"), "")[2],
        json!({"id": "3", "n": null})
    );
    assert_eq!(read("id,n\n1,5\n2,NA\n", "?null=").json()[1]["n"], "NA");
}

/// The type of the column `name`, which has these values.
fn type_of(name: &str, values: &str) -> String {
    let rows: String = values
        .split(' ')
        .map(|value| format!("x,\"{value}\"\n"))
        .collect();
    let file = read(format!("k,{name}\n{rows}"), "");
    file.workspace.try_load(&file.data).unwrap().tables()[0].columns[1]
        .data_type
        .to_string()
}

#[test]
fn versions_and_codes_stay_text_and_prices_do_not() {
    for (name, values, expected) in [
        ("appVersion", "1.1 1.2", "VARCHAR"),
        ("version", "1 2", "BIGINT"),
        ("section_no", "1.1 1.10", "VARCHAR"),
        ("sku", "1e5 200", "VARCHAR"),
        ("v", "2.10 2.8 2.9", "VARCHAR"),
        ("v", "1E5 12E3 700", "VARCHAR"),
        ("v", "1.5 1.50 2.25 3", "DOUBLE"),
        ("v", "2.9 2.10 2.05", "DOUBLE"),
        ("v", "1E5 1E-3", "DOUBLE"),
        ("python", "3.10 3.11 3.8", "VARCHAR"),
        ("v", "1.9 1.10 2.25", "DOUBLE"),
        ("cost_per_sku", "12.50 7.99", "DOUBLE"),
        ("cross_section", "0.75 1.50", "DOUBLE"),
        ("unit_price", "2.9 2.10", "DOUBLE"),
        ("item_height", "1.1 1.10", "DOUBLE"),
        ("customer_id", "10.0 20.0", "DOUBLE"),
    ] {
        assert_eq!(type_of(name, values), expected, "{name}: {values}");
    }
    assert!(
        read("v\n1.1\n1.10\n", "")
            .notes()
            .contains("1.1 and 1.10, which are one number")
    );
    assert_eq!(
        read("version\n1.10\n", "?decimal=point").json(),
        json!([{"version": 1.1}])
    );
}

#[test]
fn durations_are_intervals() {
    for (name, values, expected) in [
        ("v", "9:30:00 26:00:00", "INTERVAL"),
        ("v", "PT1H -PT5M", "INTERVAL"),
        ("call_duration", "00:01:30 00:02:00", "INTERVAL"),
        ("start", "00:01:30 00:02:00", "TIME"),
        ("v", "9:30 26:00", "VARCHAR"),
    ] {
        assert_eq!(type_of(name, values), expected, "{name}: {values}");
    }
    assert!(
        read("duration\n03:45\n", "")
            .notes()
            .contains("may be minutes and seconds")
    );
    let file = read("k,v\na,9:30:00.5\nb,1 days 02:00:00\n", "");
    assert_eq!(
        file.workspace.rows(&file.data, "SELECT epoch(v) FROM t"),
        json!([[34_200.5], [93_600.0]])
    );
}

#[test]
fn amounts_with_commas_are_numbers_beside_points_and_lists_are_not() {
    let first = |value: &str| read(format!("a,b\n\"{value}\",1.5\n"), "").json()[0]["a"].take();
    assert_eq!(
        [first("-3,5"), first("12,50"), first("1,2")],
        [json!(-3.5), json!(12.5), json!("1,2")]
    );
}
