//! Each case in each source's own terms.

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document, doc};
use dabble_core::sql::literal;
use dabble_core::value::Scalar;
use dabble_core::value::calendar::parse_iso;
use dabble_testing::parse;
use rust_xlsxwriter::{ExcelDateTime, Format, Worksheet};
use serde_json::json;

use super::cases::Case;

pub fn csv(case: &Case) -> String {
    let line = |(id, value): (usize, Option<&str>)| match value {
        Some(text) => format!("{id},\"{}\"\n", text.replace('"', "\"\"")),
        None => format!("{id},\n"),
    };
    format!("id,v\n{}", String::from_iter(case.rows().map(line)))
}

pub fn json_lines(case: &Case) -> String {
    let is_bare =
        case.is_number() || ["booleans", "infinities", "documents", "lists"].contains(&case.name);
    let line = |(id, value): (usize, Option<&str>)| match value {
        Some(text) if is_bare => format!("{{\"id\": {id}, \"v\": {text}}}\n"),
        _ => format!("{}\n", json!({"id": id, "v": value})),
    };
    case.rows().map(line).collect()
}

pub fn sheet(case: &Case) -> Worksheet {
    let mut sheet = Worksheet::new();
    sheet.set_name(case.name).unwrap();
    sheet.write_row(0, 0, ["id", "v"]).unwrap();
    for (id, value) in case.rows() {
        let row = id as u32 + 1;
        sheet.write(row, 0, row - 1).unwrap();
        let Some(text) = value else { continue };
        let moment = || ExcelDateTime::parse_from_str(text).unwrap();
        let format = |pattern| Format::new().set_num_format(pattern);
        let written = match case.name {
            "booleans" => sheet.write(row, 1, text == "true"),
            "dates" => sheet.write_with_format(row, 1, moment(), &format("yyyy-mm-dd")),
            "timestamps" => {
                sheet.write_with_format(row, 1, moment(), &format("yyyy-mm-dd hh:mm:ss.000"))
            }
            _ if case.is_number() => sheet.write(row, 1, text.parse::<f64>().unwrap()),
            _ => sheet.write(row, 1, text),
        };
        written.unwrap();
    }
    sheet
}

pub fn sqlite_script(case: &Case) -> String {
    let declared = if case.name == "uuids" {
        "TEXT"
    } else {
        case.data_type
    };
    script(case, declared, |text| match case.name {
        "bytes" => format!("x'{text}'"),
        "infinities" => text.replace("Infinity", "9e999"),
        _ if case.is_number() || case.name == "booleans" => text.to_owned(),
        _ => literal(text),
    })
}

/// With INSERTs.
pub fn postgres_script(case: &Case) -> String {
    let declared = match case.data_type {
        "DOUBLE" => "double precision",
        "BLOB" => "bytea",
        same => same,
    };
    script(case, declared, |text| match case.name {
        "bytes" => format!("'\\x{text}'"),
        "lists" => literal(&text.replace('[', "{").replace(']', "}")),
        _ => literal(text),
    })
}

pub fn mysql_script(case: &Case) -> String {
    let declared = match case.name {
        "texts" | "empty_texts" => "text",
        "uuids" => "char(36)",
        "times" => "time(6)",
        "timestamps" | "microseconds" => "datetime(6)",
        "instants" => "timestamp NULL",
        _ => case.data_type,
    };
    let script = script(case, declared, |text| match (case.name, parse_iso(text)) {
        ("bytes", _) => format!("x'{text}'"),
        ("booleans", _) => text.to_owned(),
        // MariaDB takes no offset.
        (_, Some(Scalar::TimestampTz(micros))) => literal(&Scalar::Timestamp(micros).spell()),
        _ => literal(&text.replace('\\', "\\\\")),
    });
    format!("/*!40103 SET time_zone = '+00:00' */;\n{script}")
}

pub fn html(case: &Case) -> String {
    let row = |(id, value): (usize, Option<&str>)| {
        format!("<tr><td>{id}<td>{}", value.unwrap_or_default())
    };
    format!(
        "<table id={}><tr><th>id<th>v{}</table>",
        case.name,
        String::from_iter(case.rows().map(row))
    )
}

fn script(case: &Case, declared: &str, write: impl Fn(&str) -> String) -> String {
    format!(
        "CREATE TABLE {0} (id integer, v {declared});\nINSERT INTO {0} VALUES {1};\n",
        case.name,
        values(case, write)
    )
}

pub fn trino_select(case: &Case) -> String {
    let write = |text: &str| match case.name {
        "bytes" => format!("X'{text}'"),
        "lists" => format!("CAST(ARRAY{text} AS ARRAY(BIGINT))"),
        "times" | "documents" | "uuids" | "dates" | "old_dates" => {
            format!("{} {}", case.data_type, literal(text))
        }
        "timestamps" | "microseconds" | "instants" => format!("TIMESTAMP '{text}'"),
        _ => format!("CAST({} AS {})", literal(text), case.data_type),
    };
    format!("SELECT * FROM (VALUES {}) AS t(id, v)", values(case, write))
}

fn values(case: &Case, write: impl Fn(&str) -> String) -> String {
    let rows = case
        .rows()
        .map(|(id, value)| format!("({id}, {})", value.map_or("NULL".to_owned(), &write)));
    Vec::from_iter(rows).join(", ")
}

pub fn documents(case: &Case) -> Vec<Document> {
    let bytes = |subtype, text: &str| {
        Bson::Binary(Binary {
            subtype,
            bytes: hex::decode(text.replace('-', "")).unwrap(),
        })
    };
    let write = |text: &str| match case.name {
        "booleans" => Bson::Boolean(text == "true"),
        "integers" => Bson::Int32(text.parse().unwrap()),
        "bigints" => Bson::Int64(text.parse().unwrap()),
        "decimals" => Bson::Decimal128(text.parse().unwrap()),
        "doubles" | "infinities" | "nans" => Bson::Double(text.parse().unwrap()),
        "bytes" => bytes(BinarySubtype::Generic, text),
        "uuids" => bytes(BinarySubtype::Uuid, text),
        "documents" | "lists" => parse(text).try_into().unwrap(),
        _ => match parse_iso(text) {
            Some(Scalar::Timestamp(micros)) => {
                Bson::DateTime(bson::DateTime::from_millis(micros / 1000))
            }
            _ => text.into(),
        },
    };
    case.rows()
        .map(|(id, value)| doc! {"id": id as i32, "v": value.map(write)})
        .collect()
}
