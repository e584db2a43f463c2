use bson::{Binary, Bson, DateTime, Regex, Timestamp, doc, oid::ObjectId, spec::BinarySubtype};
use serde_json::{Value, json};

use super::{noted, read, tables};
use crate::support::Workspace;
use dabble_testing::Files;
use dabble_testing::parse;

#[test]
fn every_layout_gives_the_same_table() {
    let a = r#"{"id": 1, "day": "2024-01-31"}"#;
    let b = r#"{"id": 2, "day": "2024-02-01"}"#;
    let twin = json!([{"id": 1, "day": "2024-01-31"}, {"id": 2, "day": "2024-02-01"}]);
    for (content, note) in [
        (format!("[{a}, {b}]"), ""),
        (format!("\u{feff}// exported\n[\n{a},\n{b},\n]"), ""),
        (format!("{a}\r\n\r\n{b}"), ""),
        (format!("{a}{b}"), ""),
        (format!("[{a}]\n[{b}]"), ""),
        (
            format!(r#"{{"total": 2, "page": {{"items": [{a}, {b}]}}}}"#),
            "page.items, without total",
        ),
        (
            format!("[{a}, {b}]")
                .replace("2024-01-31", "31/01/2024")
                .replace("2024-02-01", "01/02/2024"),
            "day/month",
        ),
        (
            r#"[["id", "day"], [1, "2024-01-31"], [2, "2024-02-01"]]"#.to_owned(),
            "header=0",
        ),
        (
            r#"{"id": {"0": 1, "1": 2}, "day": {"0": "2024-01-31", "1": "2024-02-01"}}"#.to_owned(),
            "is a column",
        ),
        (
            r#"{"id": [1, 2], "day": ["2024-01-31", "2024-02-01"]}"#.to_owned(),
            "is a column",
        ),
        (
            r#"{"columns": ["id", "day"], "data": [[1, "2024-01-31"], [2, "2024-02-01"]]}"#
                .to_owned(),
            "`columns`",
        ),
    ] {
        assert_eq!(noted(read(&content, ""), note), twin, "{content}");
    }
}

#[test]
fn an_object_of_several_arrays_is_a_database() {
    let workspace = Workspace::new();
    workspace.write(
        "shop.json",
        r#"{"users": [{"id": 1}], "orders": [{"at": "2024-01-31T10:00:00Z"}]}"#,
    );
    assert_eq!(
        tables(&workspace, "s=shop.json"),
        [
            "s_users(id BIGINT)",
            "s_orders(at TIMESTAMP WITH TIME ZONE)"
        ]
    );
    assert_eq!(
        tables(&workspace, "shop.json?records=users"),
        ["shop(id BIGINT)"]
    );
    assert_eq!(
        tables(&workspace, "shop.json?records=."),
        ["shop(users JSON, orders JSON)"]
    );
    workspace.is_misused("shop.json?records=user", &["users, orders"]);
}

#[test]
fn numbers_are_exact_and_strings_stay_strings() {
    let content = r#"{"id": 9007199254740993, "x": 0.12345678901234567891, "zip": "12", "n": NaN, "deep": {"a b": [1e400]}}
                     {"id": 1, "x": 2, "zip": "7", "n": 3, "late": "NaN"}"#;
    let workspace = Workspace::new();
    workspace.write("t.json", content);
    let rows =
        r#"[[9007199254740993, "0.12345678901234567891", "12", null, "{\"a b\":[1e400]}", null]]"#;
    assert_eq!(
        workspace.rows(
            "t.json",
            "SELECT id, x::VARCHAR, zip, n, deep::VARCHAR, late FROM t LIMIT 1"
        ),
        parse(rows)
    );
    assert!(workspace.notes("t.json").contains("NaN"));
    workspace.write("t.json", r#"{"n": -Infinity, "day": "2024-01-31"}"#);
    assert_eq!(
        workspace.rows("t.json", "SELECT n, typeof(day) FROM t"),
        json!([["-Infinity", "DATE"]])
    );
}

#[test]
fn damage_is_refused_with_its_line() {
    read("{\"a\": 1}\n{\"a\": 2}\n{\"a\": x}\n", "").fails(&["line 3", "invalid JSON"]);
    read("[\n{\"a\": 1},\n{\"a\":\n tru}]", "").fails(&["line 4", "invalid JSON"]);
    read("[{\"a\": 1},\n{\"a\": 2}", "").fails(&["line 2", "cut short"]);
    read("{\"a\": 1}\n{\"a\": 1, \"a\": 2}", "").fails(&["line 2", "twice"]);
    read("{'a': 1, 'b': 2}\n", "").fails(&["line 1", "invalid JSON"]);
    let nested = |depth| {
        format!(
            r#"[{{"_id": {{"$numberInt": "1"}}, "a": {}1{}}}]"#,
            r#"{"a":"#.repeat(depth),
            "}".repeat(depth)
        )
    };
    read(nested(100_000), "").fails(&["256 levels"]);
    assert_eq!(
        Workspace::new()
            .write("t.json", nested(250))
            .rows("t.json", "SELECT _id FROM t"),
        json!([[1]])
    );
}

#[test]
fn mongoexport_gives_the_table_of_the_dump() {
    let document = |n: i32| {
        let fields = doc! {
            "_id": ObjectId::from_bytes([n as u8; 12]), "int": n, "long": (1i64 << 60) + 1, "double": f64::from(n),
            "nan": f64::NAN, "at": DateTime::from_millis(1_700_000_000_123 * i64::from(n - 1)),
            "old": DateTime::from_millis(-5), "text": "2024-01-31", "decimal": "1.10".parse::<bson::Decimal128>().unwrap(),
            "blob": Binary { subtype: BinarySubtype::Generic, bytes: vec![0, 255] },
            "uuid": Binary { subtype: BinarySubtype::Uuid, bytes: vec![7; 16] },
            "regex": Regex { pattern: bson::raw::cstr!("^a").into(), options: bson::raw::cstr!("i").into() },
            "tick": Timestamp { time: 1, increment: 2 }, "least": Bson::MinKey,
        };
        let mut document = fields.clone();
        document.insert("nested", vec![fields]);
        document
    };
    let workspace = Workspace::new();
    workspace.bson("t.bson", [document(1), document(2)]);
    let table = |data| (tables(&workspace, data), workspace.rows(data, "FROM t"));
    let dumped = table("t.bson");
    for export in [Bson::into_canonical_extjson, Bson::into_relaxed_extjson] {
        let [a, b] = [1, 2].map(|n| export(document(n).into()));
        workspace
            .write("lines/t.json", format!("{a}\n{b}\n"))
            .write("array/t.json", format!("{:#}", Value::from([a, b])));
        assert_eq!(table("lines/t.json"), dumped);
        assert_eq!(table("array/t.json"), dumped);
    }
}

#[test]
fn a_first_key_of_id_costs_no_digit() {
    let record = r#"{"_id":1,"x":0.12345678901234567891,"n":{"k":123456789012345678901234}}"#;
    let printed = read(record, "").json().to_string();
    assert!(
        printed.contains("0.12345678901234567891") && printed.contains("123456789012345678901234"),
        "{printed}"
    );
}

#[test]
fn the_index_of_a_split_frame_is_kept_unless_it_counts_the_rows() {
    let frame = |index| {
        read(
            format!(r#"{{"columns": ["n"], "index": {index}, "data": [[5], [6]]}}"#),
            "",
        )
        .json()
    };
    assert_eq!(
        frame(r#"["a", "b"]"#),
        json!([{"index": "a", "n": 5}, {"index": "b", "n": 6}])
    );
    assert_eq!(frame("[0, 1]"), json!([{"n": 5}, {"n": 6}]));
}

#[test]
fn columns_and_rows_and_pages_are_one_table() {
    let twin = json!([{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]);
    let [a, b] = [&twin[0], &twin[1]];
    for (content, note) in [
        (json!({"columns": ["id", "name"], "rows": [[1, "a"], [2, "b"]], "truncated": false}).to_string(), "without truncated"),
        (json!({"result": {"values": [[1, "a"], [2, "b"]], "fields": [{"name": "id"}, {"name": "name"}]}}).to_string(), "`result.fields`"),
        (json!([{"page": 1, "lastupdated": "2024"}, [a, b]]).to_string(), "1 page"),
        (json!([{"nextPageToken": "x", "items": [a]}, {"items": [b], "nextPageToken": null}]).to_string(), "2 pages"),
        ([json!({"data": [a], "has_more": true}), json!({"data": [b], "has_more": true}), json!({"data": [], "has_more": false})].map(|page| page.to_string()).join("\n"), "3 pages"),
    ] {
        assert_eq!(noted(read(&content, ""), note), twin, "{content}");
    }
}

#[test]
fn records_that_hold_lists_are_no_pages() {
    for content in [
        json!([{"page": 1, "lines": [{"n": 1}]}, {"page": 2, "lines": [{"n": 3}]}]),
        json!([{"id": 1, "page": 4, "lines": [{"n": 1}, {"n": 2}]}, {"id": 2, "page": 5, "lines": [{"n": 3}]}]),
        json!([{"total": 3, "lines": [{"n": 1}, {"n": 2}]}, {"total": 3, "lines": [{"n": 3}]}]),
        json!([{"page": 1, "lines": [{"n": 1}, {"n": 2}]}, {"page": 2, "lines": null}]),
    ] {
        let rows = noted(read(content.to_string(), ""), "");
        assert_eq!(rows[0]["lines"], content[0]["lines"].to_string());
        assert_eq!(rows.as_array().unwrap().len(), 2);
    }
}

#[test]
fn the_mongo_shells_spellings_read_as_an_export_does() {
    let id = "60f6d845caa1861dcf163100";
    let twin = json!([{"_id": id, "at": "2024-03-01T09:00:00", "n": 9007199254740993i64, "say": "it's \"Long(1)\"", "in": r#"{"k":5}"#}]);
    for content in [
        format!("/* 1 */\n{{\n \"_id\" : ObjectId(\"{id}\"),\n \"at\" : ISODate(\"2024-03-01T10:00:00.000+0100\"),\n \"n\" : NumberLong(9007199254740993), \"say\" : \"it's \\\"Long(1)\\\"\", \"in\": {{\"k\": NumberInt(5)}}\n}}\n"),
        format!("[\n {{ _id: ObjectId('{id}'), at: new Date(1709283600000), n: Long('9007199254740993'), say: 'it\\'s \"Long(1)\"', in: {{ k: 5 }} }}\n]"),
        json!({"_id": {"$oid": id}, "at": {"$date": 1709283600000i64}, "n": twin[0]["n"], "say": twin[0]["say"], "in": {"k": 5}}).to_string(),
    ] {
        assert_eq!(read(&content, "").json(), twin, "{content}");
    }
    read(format!("{{ _id: ObjectId('{id}'),\n deep: [Object] }}"), "")
        .fails(&["line 2", "invalid JSON"]);
}

#[test]
fn a_list_of_columns_may_repeat_a_name_and_must_stand_beside_rows() {
    let table = |content: Value| read(content.to_string(), "").json();
    assert_eq!(
        table(json!({"columns": ["id", "id"], "rows": [[1, 2]]})),
        json!([{"id": 1, "id_2": 2}])
    );
    assert_eq!(
        table(json!({"columns": [{"name": "id"}], "rows": []})),
        json!([])
    );
    assert_eq!(
        table(json!({"owner": "Ann", "fields": ["wheat", "corn"], "boundary": [[1, 2]]}))[0]["owner"],
        "Ann"
    );
}

#[test]
fn an_object_of_many_like_values_is_a_lookup_table() {
    let codes = r#"{"DE": "Germany", "FR": "France", "IT": "Italy", "ES": "Spain", "PL": null}"#;
    assert_eq!(
        noted(read(codes, ""), "a key and a value")[1],
        json!({"key": "FR", "value": "France"})
    );
    let record = r#"{"name": "Ann", "city": "Oslo", "role": "cook", "team": "A", "mood": "fine"}"#;
    assert_eq!(noted(read(record, ""), "")[0]["city"], "Oslo");
}

#[test]
fn a_negative_zero_keeps_its_sign_and_changes_no_type() {
    let file = read(
        r#"[{"a": -0.0, "b": -0.0}, {"a": 1.5, "b": 0.12345678901234567890}]"#,
        "",
    );
    assert_eq!(
        file.workspace.rows(
            &file.data,
            "SELECT a::VARCHAR, typeof(b), b = 0 FROM t LIMIT 1"
        ),
        json!([["-0.0", "DECIMAL(38,20)", true]])
    );
}
