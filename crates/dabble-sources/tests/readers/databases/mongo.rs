use bson::spec::BinarySubtype;
use bson::{Binary, Bson, DateTime, Decimal128, Document, doc, oid::ObjectId};
use serde_json::json;

use super::{names, types};
use crate::support::Workspace;
use dabble_testing::Files;
use dabble_testing::gzip;
use dabble_testing::parse;

const ID: &str = "5ca4bbc7a2dd94ee5816238c";

#[test]
fn values_are_exact_and_nested_ones_plain() {
    let workspace = Workspace::new();
    let id = ObjectId::parse_str(ID).unwrap();
    let when = DateTime::from_millis(1_577_836_800_500);
    let price: Decimal128 = "12345678901234567890.10".parse().unwrap();
    let bytes = Binary {
        subtype: BinarySubtype::Generic,
        bytes: vec![255],
    };
    let document = doc! {"_id": id, "when": when, "price": price, "ok": true, "raw": bytes, "in": {"id": id, "at": [when], "p": price}};
    workspace.bson("c.bson", [document]);
    assert_eq!(
        types(&workspace, "c.bson", "c"),
        "_id VARCHAR, when TIMESTAMP, price DECIMAL(38,2), ok BOOLEAN, raw BLOB, in JSON"
    );
    let row = &workspace.rows("c.bson", "FROM c")[0];
    let flat = parse(&format!(
        r#"["{ID}", "2020-01-01T00:00:00.5", 12345678901234567890.10, true, "/w=="]"#
    ));
    assert_eq!(row.as_array().unwrap()[..5], flat.as_array().unwrap()[..]);
    let nested = parse(&format!(
        r#"{{"id": "{ID}", "at": ["2020-01-01T00:00:00.5Z"], "p": 12345678901234567890.10}}"#
    ));
    assert_eq!(parse(row[5].as_str().unwrap()), nested);
}

#[test]
fn the_schema_comes_from_all_documents() {
    let workspace = Workspace::new();
    let last = doc! {"n": 0.5, "late": "here", "N": 1, "mixed": {"a": 1}};
    workspace.bson(
        "c.bson",
        (0..20_000).map(|n| doc! {"n": n, "mixed": n}).chain([last]),
    );
    assert_eq!(
        types(&workspace, "c.bson", "c"),
        "n DOUBLE, mixed VARCHAR, late VARCHAR, N_2 BIGINT"
    );
    assert_eq!(
        workspace.rows("c.bson", "FROM c OFFSET 19999"),
        json!([
            [19999.0, "19999", null, null],
            [0.5, "{\"a\":1}", "here", 1]
        ])
    );
}

#[test]
fn thousands_of_keys_stay_usable() {
    let workspace = Workspace::new();
    workspace.bson(
        "c.bson",
        (0..3_000).map(|n| doc! {"_id": n, format!("day{n}"): n}),
    );
    assert_eq!(
        workspace.rows(
            "c.bson",
            "SELECT _id, _rest->>'day2999' FROM c WHERE _id = 2999"
        ),
        json!([[2999, "2999"]])
    );
    assert!(workspace.notes("c.bson").contains("3,001 distinct keys"));
}

#[test]
fn a_dump_of_several_databases_skips_what_is_no_data() {
    let workspace = Workspace::new();
    let one = [doc! {"x": 1}];
    workspace
        .bson("dump/a/caf%C3%A9s.bson", one.clone())
        .bson("dump/oplog.bson", one.clone())
        .bson("dump/admin/system.version.bson", one.clone());
    workspace
        .write("dump/a/empty.bson", "")
        .write("dump/b/packed.bson.gz", gzip(one[0].to_vec().unwrap()));
    assert_eq!(
        names(&workspace.load("m=dump")),
        ["m_a_cafés", "m_a_empty", "m_b_packed"]
    );
    let notes = workspace.notes("m=dump");
    assert!(
        notes.contains("oplog") && notes.contains("system.version"),
        "{notes}"
    );
}

#[test]
fn damage_and_depth_are_refused_with_the_place() {
    let workspace = Workspace::new();
    let whole = doc! {"text": "0123456789"}.to_vec().unwrap().repeat(3);
    workspace
        .write("cut.bson", &whole[..whole.len() - 4])
        .fails("cut.bson", &["cut.bson", "byte"]);
    let nested = |depth| {
        (0..depth).fold(
            Document::new(),
            |inner, _| doc! {"a": Bson::Document(inner)},
        )
    };
    workspace.bson("fine.bson", [nested(200)]).load("fine.bson");
    workspace
        .bson("deep.bson", [nested(300)])
        .fails("deep.bson", &["limit of 256 levels"]);
}
