use std::io::{Cursor, Read, Write};

use dabble_testing::Files;
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{noted, read, tables};
use crate::support::Workspace;

#[test]
fn a_sheet_is_read_as_its_author_sees_it() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    let plain = Format::new();
    let format = |code| Format::new().set_num_format(code);
    sheet
        .merge_range(0, 1, 0, 6, "Sales in 2024", &plain)
        .unwrap();
    sheet.merge_range(2, 1, 3, 1, "region", &plain).unwrap();
    sheet
        .merge_range(2, 2, 2, 3, "sold", &plain)
        .unwrap()
        .write_row(3, 2, ["kg", "on"])
        .unwrap();
    sheet
        .write_row(2, 4, ["zip", "at", "share"])
        .unwrap()
        .merge_range(4, 1, 5, 1, "North", &plain)
        .unwrap();
    for (row, kg) in [(4, 1.234), (5, 2.0)] {
        sheet
            .write(row, 2, kg)
            .unwrap()
            .write_with_format(row, 4, 1234, &format("00000"))
            .unwrap();
        sheet
            .write_with_format(
                row,
                3,
                ExcelDateTime::from_ymd(2024, 2, row as u8).unwrap(),
                &format("m/d/yy"),
            )
            .unwrap();
        sheet
            .write_with_format(
                row,
                5,
                ExcelDateTime::from_hms(9, 30, 0).unwrap(),
                &format("h:mm"),
            )
            .unwrap();
    }
    sheet
        .write(4, 6, Formula::new("1/0").set_result("#DIV/0!"))
        .unwrap()
        .write(5, 6, 0.5)
        .unwrap();
    sheet
        .write(6, 1, "Total")
        .unwrap()
        .write(6, 2, 3.234)
        .unwrap();
    let file = read(book.save_to_buffer().unwrap(), "");
    for words in ["skipped 2 rows", "row 7", "#DIV/0!", "merged"] {
        assert!(file.notes().contains(words), "{words}");
    }
    let row = |kg, on, share| json!({"region": "North", "sold kg": kg, "sold on": on, "zip": "01234", "at": "09:30:00", "share": share});
    assert_eq!(
        file.json(),
        json!([
            row(1.234, "2024-02-04", None),
            row(2.0, "2024-02-05", Some(0.5))
        ])
    );
}

#[test]
fn each_visible_sheet_with_cells_is_a_table() {
    let mut book = Workbook::new();
    for name in ["Sales 2024", "Costs", "Secret"] {
        let sheet = book
            .add_worksheet()
            .set_name(name)
            .unwrap()
            .set_hidden(name == "Secret");
        sheet
            .write(0, 0, "n")
            .unwrap()
            .write(1, 0, name.len() as u32)
            .unwrap();
    }
    book.add_worksheet().set_name("Spare").unwrap();
    let workspace = Workspace::new();
    let bytes = book.save_to_buffer().unwrap();
    workspace.write("b.xlsx", &bytes);
    assert_eq!(
        tables(&workspace, "s=b.xlsx"),
        ["s_sales_2024(n BIGINT)", "s_costs(n BIGINT)"]
    );
    let notes = workspace.notes("b.xlsx");
    assert!(
        notes.contains("left out: Secret") && notes.contains("\"Spare\" of b.xlsx is empty"),
        "{notes}"
    );
    assert_eq!(noted(read(&bytes, "?sheet=secret"), ""), json!([{"n": 6}]));
    read(&bytes, "?sheet=Tax").is_misused(&["Costs"]);
    read(&bytes[..bytes.len() / 2], "").fails(&["cut short"]);
}

#[test]
fn a_zip_that_is_no_workbook_is_refused() {
    let mut bytes = Workbook::new().save_to_buffer().unwrap();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(b"xl/") {
            bytes[at] = b'y';
        }
    }
    read(bytes, "").fails(&["no workbook", "unpack"]);
}

#[test]
fn a_cell_keeps_the_type_that_it_was_given() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    let hours = Format::new().set_num_format("[h]:mm");
    sheet.write_row(0, 0, ["v", "paid", "shift"]).unwrap();
    for (row, v, paid, days) in [(1, "1.1", "1.50", 0.25), (2, "1.10", "2.25", 0.5)] {
        sheet.write_row(row, 0, [v, paid]).unwrap();
        sheet.write_with_format(row, 2, days, &hours).unwrap();
    }
    let file = read(book.save_to_buffer().unwrap(), "");
    assert_eq!(
        file.workspace
            .rows(&file.data, "SELECT v, paid, epoch(shift + shift) FROM t"),
        json!([["1.1", 1.5, 43_200.0], ["1.10", 2.25, 86_400.0]])
    );
}

/// A zip file whose parts are not compressed.
fn stored(parts: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in parts {
        zip.start_file(name, options).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_changed_byte_is_found_by_its_checksum() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet
        .write(0, 0, "amount")
        .unwrap()
        .write(1, 0, 7654)
        .unwrap();
    let mut zip = ZipArchive::new(Cursor::new(book.save_to_buffer().unwrap())).unwrap();
    let whole = stored((0..zip.len()).map(|index| {
        let mut part = zip.by_index(index).unwrap();
        let mut content = Vec::new();
        part.read_to_end(&mut content).unwrap();
        (part.name().unwrap().into_owned(), content)
    }));
    assert_eq!(read(&whole, "").json(), json!([{"amount": 7654}]));
    for text in ["7654", "amount"] {
        let mut changed = whole.clone();
        let at = whole
            .windows(text.len())
            .position(|bytes| bytes == text.as_bytes());
        changed[at.unwrap()] = b'1';
        read(changed, "").fails(&["damaged", "checksum"]);
    }
}

fn ods(rows: &str) -> Vec<u8> {
    let table = format!(r#"<table:table table:name="S">{rows}</table:table>"#);
    let content = format!(
        "<office:document-content><office:body>{table}</office:body></office:document-content>"
    );
    let parts = [
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &content),
    ];
    stored(parts.map(|(name, content)| (name.to_owned(), content.into())))
}

#[test]
fn repeats_in_an_ods_file_count_towards_its_limit_unless_they_are_empty() {
    let row = |rows: u32, cell: &str| {
        format!(
            r#"<table:table-row table:number-rows-repeated="{rows}"><table:table-cell {cell}/></table:table-row>"#
        )
    };
    let seven = r#"office:value-type="float" office:value="7""#;
    let many = r#"table:number-columns-repeated="999""#;
    let padded = ods(&(row(2, seven) + &row(1_000_000, many)));
    assert_eq!(
        read(padded, "").json(),
        json!([{"column1": 7}, {"column1": 7}])
    );
    read(ods(&row(100_000, &format!("{seven} {many}"))), "").fails(&["limit of 10,000,000 cells"]);
}
