//! Sheets and files as people lay them out: several tables, label rows, and headers with groups.

use dabble_testing::Files;
use rust_xlsxwriter::{Format, Table, TableColumn, Workbook, Worksheet};
use serde_json::json;

use super::{read, tables};
use crate::support::Workspace;

/// Rows are written with `/` between them, and cells with commas.
fn fill(sheet: &mut Worksheet, rows: &str) {
    for (row, cells) in (0..).zip(rows.split('/')) {
        for (column, cell) in (0..).zip(cells.trim().split(',')) {
            match cell.parse::<f64>() {
                Ok(number) => sheet.write(row, column, number).unwrap(),
                Err(_) => sheet.write(row, column, cell).unwrap(),
            };
        }
    }
}

fn sheet_with(rows: &str, finish: impl FnOnce(&mut Worksheet)) -> Workspace {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    fill(sheet, rows);
    finish(sheet);
    let workspace = Workspace::new();
    workspace.write("t.xlsx", book.save_to_buffer().unwrap());
    workspace
}

/// Each table as `name(columns):rows`.
fn outline(workspace: &Workspace, data: &str) -> String {
    let dataset = workspace.try_load(data).unwrap();
    let tables = dataset.tables().iter().map(|table| {
        let columns: Vec<_> = table
            .columns
            .iter()
            .map(|column| column.name.as_str())
            .collect();
        format!("{}({}):{}", table.name, columns.join(","), table.rows)
    });
    tables.collect::<Vec<_>>().join(" ")
}

/// The same for a sheet and for the CSV that a spreadsheet program would save of it.
#[track_caller]
fn assert_outline(rows: &str, expected: &str) {
    let workspace = sheet_with(rows, |_| {});
    let width = rows
        .split('/')
        .map(|row| row.matches(',').count())
        .max()
        .unwrap();
    let line = |row: &str| {
        format!(
            "{}{}\n",
            row.trim(),
            ",".repeat(width - row.matches(',').count())
        )
    };
    workspace.write("t.csv", rows.split('/').map(line).collect::<String>());
    for data in ["t.xlsx", "t.csv"] {
        assert_eq!(outline(&workspace, data), expected, "{data}: {rows}");
    }
}

#[test]
fn stacked_tables_are_tables_of_their_own() {
    for (rows, expected) in [
        (
            "Sales / region,units / N,1 / S,2 // Returns (2024) / sku,why,n / a,late,3",
            "Sales(region,units):2 Returns_2024(sku,why,n):1",
        ),
        (
            "Staff / name,city / Ann,Rome / Bob,Oslo // Offices / office,land / HQ,Italy",
            "Staff(name,city):2 Offices(office,land):1",
        ),
        (
            "region,units / N,1 // sku,n / a,3 / b,4",
            "table_1(region,units):1 t(sku,n):2",
        ),
        (
            "Report // North / k,n / a,1 / Total,1 / South / k,n / b,2 / c,5",
            "North(k,n):1 South(k,n):2",
        ),
        (
            "k,n / a,1 / b,2 / Source: tills // Staff / (full time) // name,role / Ann,cook",
            "t(k,n):2 Staff(name,role):1",
        ),
        (
            "A / k,2023,2024 / a,1,2 // B / k,2023,2024 / b,3,4",
            "A(k,2023,2024):1 B(k,2023,2024):1",
        ),
    ] {
        assert_outline(rows, expected);
    }
}

#[test]
fn tables_side_by_side_are_tables_of_their_own() {
    for (rows, expected) in [
        (
            "Sales,,,Staff / k,n,,name,age / a,1,,Ann,30 / b,2,,Bob,41",
            "Sales(k,n):2 Staff(name,age):2",
        ),
        (
            "k,n,,name,age / a,1,,Ann,30 / b,2 / c,3",
            "t(k,n):3 table_2(name,age):1",
        ),
        (
            "day,n,,day,m / a,1,,c,3 / b,2,,d,4",
            "t(day,n):2 table_2(day,m):2",
        ),
        (
            "A,,,B / k,n,,k,m / a,1,,b,2 // C / x,y,z,w,v / c,1,2,3,4",
            "A(k,n):1 B(k,m):1 C(x,y,z,w,v):1",
        ),
    ] {
        assert_outline(rows, expected);
    }
}

#[test]
fn gaps_and_details_leave_one_table() {
    for (rows, expected) in [
        ("k,n / a,1 // b,2 // k,n / c,3", "t(k,n):3"),
        ("k,n // a,1 / b,2", "t(k,n):2"),
        (
            "name,dept,pay / Ann,HR,5 // Cy,IT,soon / Di,IT,7 / Ed,IT,9",
            "t(name,dept,pay):4",
        ),
        (
            "Name,Pay / Ann,5 / Bob,6 // Cy,TBD / Di,7 / Ed,9",
            "t(Name,Pay):5",
        ),
        (
            "name,mail,city / Ann,a@x,Rome / Zed / Carl,c@x / Dan,d@x,Bern",
            "t(name,mail,city):4",
        ),
        ("Region,East / Owner,(All) // k,n / a,1 / b,5", "t(k,n):2"),
        (
            "id,Contact by / ,Email,Phone / 1,Email / 2,,Phone",
            "t(id,Contact by Email,Contact by Phone):2",
        ),
        ("Year,(All) // k,n / a,1 / b,5", "t(k,n):2"),
        (
            "month,plan,,real,off / Jan,5,,4,1 / Feb,6 / Mar,7 / Apr,8 / May,4",
            "t(month,plan,real,off):5",
        ),
        (
            "name,city / Ann,Oslo // Bob,Rome / Cy,Bern",
            "t(name,city):3",
        ),
        (
            "Account:,DE12 / From:,2024-01-01 // day,what,n / 2024-01-02,tea,3",
            "t(day,what,n):1",
        ),
        (
            "Report,Sales / Made,2024-01-01 / Rows,2 // k,what,n / a,tea,3 / b,jam,4",
            "t(k,what,n):2",
        ),
        (
            "item,,q1,q2,,q3,q4 / a,,1,2,,3,4 / b,,5,6,,7,9",
            "t(item,q1,q2,q3,q4):2",
        ),
        (
            "k,n,,owner,note / a,1,,Ann,ok / b,2 / c,4,,Bob,late / d,9",
            "t(k,n,owner,note):4",
        ),
    ] {
        assert_outline(rows, expected);
    }
    let stacked = sheet_with("k,n / a,1 // sku,m / b,2", |_| {});
    assert_eq!(outline(&stacked, "t.xlsx?split=false"), "t(k,n):3");
}

#[test]
fn an_error_in_a_later_table_names_its_true_line() {
    read("k,n\n\"a\nb\",1\n\nsku,m\nb,2\nc,3\nd,4,5\n", "").fails(&["line 8 has 3 fields"]);
}

#[test]
fn a_defined_table_is_taken_as_defined() {
    let define = |has_totals| {
        move |sheet: &mut Worksheet| {
            let columns = ["name", "2024"].map(|name| TableColumn::new().set_header(name));
            let table = Table::new()
                .set_name("Pets")
                .set_columns(&columns)
                .set_total_row(has_totals);
            sheet
                .add_table(1, 0, 3 + u32::from(has_totals), 1, &table)
                .unwrap();
        }
    };
    let notes = sheet_with(
        "My pets / , / Rex,3,ask the vet / Tom,5 / Checked,7 // by Ann",
        define(true),
    );
    assert_eq!(outline(&notes, "t.xlsx"), "t(name,2024):2");
    assert_eq!(
        notes.rows("t.xlsx", "SELECT name FROM t_totals"),
        json!([["Checked"]])
    );
    assert!(notes.notes("t.xlsx").contains("without 3 cells around it"));

    let typed_on = sheet_with("/ , / Rex,3 / Tom,5 / Kit,1", define(false));
    assert!(typed_on.try_load("t.xlsx").unwrap().notes()[0].is_warning());
    let beside = sheet_with("/ ,,,food,kg / Rex,3,,meat,2 / Tom,5", define(false));
    assert_eq!(
        outline(&beside, "t.xlsx"),
        "t(name,2024):2 table_2(food,kg):1"
    );
}

#[test]
fn label_rows_describe_the_columns() {
    for labels in [
        "Response ID,How many years?,How satisfied are you?\n",
        "Response ID,How many years?,How satisfied are you?\n\"{\"\"ImportId\"\":\"\"id\"\"}\",\"{\"\"ImportId\"\":\"\"1\"\"}\",\"{\"\"ImportId\"\":\"\"2\"\"}\"\n",
    ] {
        let file = read(format!("id,Q1,Q2\n{labels}R_1,4,5\n"), "");
        assert_eq!(file.json(), json!([{"id": "R_1", "Q1": 4, "Q2": 5}]));
        let columns = &file.workspace.load(&file.data)["tables"][0]["columns"];
        assert_eq!(columns[2]["description"], "How satisfied are you?");
    }
    let census = read(
        "GEO_ID,NAME,B01_001E\nGeography,Area Name,Estimate!!Total:\n04US01,Alabama,5028092\n",
        "",
    );
    assert_eq!(census.json()[0]["B01_001E"], 5_028_092);
    let gaps = read(
        "name,a,b\nAnn Lee,did not come,did not come\nBob,1,2\nCy,3,4\n",
        "",
    );
    assert_eq!(gaps.json()[0]["name"], "Ann Lee");
}

#[test]
fn a_group_name_ends_with_its_block() {
    for (rows, expected) in [
        (
            ",Men,,Women / k,old,young,old,young,all / a,1,2,3,4,9",
            "t(k,Men old,Men young,Women old,Women young,all):1",
        ),
        (
            ",Sold / k,q1,q2,remark / a,1,2,fine / b,3,4,late",
            "t(k,Sold q1,Sold q2,remark):2",
        ),
        (
            ",Sold / k,q1,q2,,stock / a,1,2,,7 / b,3,4,,8",
            "t(k,Sold q1,Sold q2,stock):2",
        ),
    ] {
        assert_outline(rows, expected);
    }
    let merged = sheet_with("/ k,q1,q2,stock / a,1,2,7 / b,3,4,8", |sheet| {
        sheet
            .merge_range(0, 1, 0, 2, "Sold", &Format::new())
            .unwrap();
    });
    assert_eq!(outline(&merged, "t.xlsx"), "t(k,Sold q1,Sold q2,stock):2");
}

#[test]
fn hidden_rows_are_read_with_a_note() {
    let workspace = sheet_with("k,n / a,1 / b,5", |sheet| {
        sheet.set_row_hidden(2).unwrap().set_row_hidden(9).unwrap();
    });
    assert_eq!(tables(&workspace, "t.xlsx"), ["t(k VARCHAR, n BIGINT)"]);
    assert!(
        workspace
            .notes("t.xlsx")
            .contains("it includes 1 row that the sheet hides")
    );
}

#[test]
fn the_last_row_of_a_header_may_have_gaps() {
    for (rows, expected) in [
        (
            ",v,v / ,sum,mean / region / N,5,2.5 / S,8,4",
            "t(region,v sum,v mean):2",
        ),
        (
            ",yr,2023,2024 / region,sku / N,a,5,6 / S,b,7,9",
            "t(region,sku,2023,2024):2",
        ),
        (
            "Price,Close,Open / Ticker,A,B / Date / 2024-01-02,5.5,6.5 / 2024-01-03,7.5,9.5",
            "t(Date,Close A,Open B):2",
        ),
        (
            "id,Contact by,,Why / ,Email,Phone,Response / 1,Email,,far / 2,,Phone,near",
            "t(id,Contact by Email,Contact by Phone,Why Response):2",
        ),
    ] {
        assert_outline(rows, expected);
    }
}

#[test]
fn a_first_row_without_figures_is_data() {
    for rows in [
        "S1,not measured,below limit",
        "S1,sample was lost,still in the lab",
    ] {
        let file = read(
            format!("id,ph,lead\n{rows}\nS2,7.1,0.2\nS3,7.0,0.3\nS4,6.9,0.1\n"),
            "",
        );
        assert_eq!(file.json()[0]["id"], "S1");
    }
}

#[test]
fn too_many_sections_are_one_table_with_a_warning() {
    let sections: String = (0..105)
        .map(|n| format!("// Part {n} / k,n / a,1 "))
        .collect();
    let workspace = sheet_with(&format!(", / a,1 {sections}"), |sheet| {
        sheet.add_table(0, 0, 1, 1, &Table::new()).unwrap();
    });
    assert!(workspace.notes("t.xlsx").contains("over 100 sections"));
    assert_eq!(tables(&workspace, "t.xlsx").len(), 2);
}
