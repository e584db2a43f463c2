use dabble_testing::Files;
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use serde_json::json;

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
