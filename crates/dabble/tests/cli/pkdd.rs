//! The bundled dataset, and folders laid out as the PKDD'99 files are.

use std::sync::OnceLock;

use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::{Workspace, parse};

/// Invented rows, written as the published files write theirs.
const FILES: [(&str, &str); 8] = [
    (
        "account",
        "\"account_id\";\"district_id\";\"frequency\";\"date\"\n7;1;\"POPLATEK TYDNE\";960229",
    ),
    (
        "card",
        "\"card_id\";\"disp_id\";\"type\";\"issued\"\n1;70;\"gold\";970102 00:00:00",
    ),
    (
        "client",
        "\"client_id\";\"birth_number\";\"district_id\"\n1;\"056231\";1\n2;\"800115\";1",
    ),
    (
        "disp",
        "\"disp_id\";\"client_id\";\"account_id\";\"type\"\n70;1;7;\"OWNER\"\n71;2;7;\"DISPONENT\"",
    ),
    (
        "district",
        "A1;A2;A3;A4;A5;A6;A7;A8;A9;A10;A11;A12;A13;A14;A15;A16\n1;\"Lhota\";\"Prague\";9;1;2;3;4;5;50.5;9000;?;1.25;99;?;7",
    ),
    (
        "loan",
        "loan_id;account_id;date;amount;duration;payments;status\n1;7;970301;1200;12;100.00;\"A\"",
    ),
    (
        "order",
        "order_id;account_id;bank_to;account_to;amount;k_symbol\n1;7;\"AB\";\"12345678\";0.10;\" \"",
    ),
    (
        "trans",
        "trans_id;account_id;date;type;operation;amount;balance;k_symbol;bank;account\n\
         1;7;960229;\"PRIJEM\";\"VKLAD\";0.10;0.10;\"\";;\n\
         2;7;981231;\"VYDAJ\";\"PREVOD NA UCET\";0.30;-0.20;\"SIPO\";\"AB\";\"12345678\"",
    ),
];

fn with_originals(workspace: Workspace, folder: &str) -> Workspace {
    for (name, text) in FILES {
        workspace.write(
            &format!("{folder}/{name}.asc"),
            format!("{text}\n").replace('\n', "\r\n"),
        );
    }
    workspace
}

/// The stand-in's tables, and a read-only connection to a copy of its file. Built once for the tests that only look.
fn stand_in() -> (&'static Value, duckdb::Connection) {
    static BUILT: OnceLock<Value> = OnceLock::new();
    let copy = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("pkdd.duckdb");
    let loaded = BUILT.get_or_init(|| {
        let workspace = Workspace::new();
        let loaded = workspace.load("pkdd");
        std::fs::copy(loaded["path"].as_str().unwrap(), &copy).unwrap();
        loaded
    });
    let read_only = duckdb::Config::default()
        .access_mode(duckdb::AccessMode::ReadOnly)
        .unwrap();
    (
        loaded,
        duckdb::Connection::open_with_flags(copy, read_only).unwrap(),
    )
}

#[track_caller]
fn assert_none(db: &duckdb::Connection, offenders: &str) {
    let found: i64 = db
        .query_row(&format!("SELECT count(*) FROM ({offenders})"), [], |row| {
            row.get(0)
        })
        .unwrap();
    assert_eq!(found, 0, "{offenders}");
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn the_stand_in_has_the_published_counts_and_sound_keys() {
    let (loaded, db) = stand_in();
    let counts: Value = items(&loaded["tables"])
        .iter()
        .map(|table| json!([table["name"], table["rows"]]))
        .collect();
    let published = r#"[["account", 4500], ["card", 892], ["client", 5369], ["disp", 5369], ["district", 77],
        ["loan", 682], ["order", 6471], ["trans", 1056320]]"#;
    assert_eq!(
        (&counts, &loaded["kind"]),
        (&parse(published), &json!("bundled"))
    );

    let mut references = 0;
    for table in items(&loaded["tables"]) {
        // A JSON string is also a quoted identifier.
        let name = &table["name"];
        let key = &table["primary_key"][0];
        assert_none(
            &db,
            &format!("SELECT {key} FROM {name} GROUP BY 1 HAVING count({key}) <> 1"),
        );
        for key in items(&table["foreign_keys"]) {
            let from = &key["columns"][0];
            let parent = &key["table"];
            let to = &key["references"][0];
            assert_none(
                &db,
                &format!("FROM {name} c ANTI JOIN {parent} p ON c.{from} = p.{to}"),
            );
            references += 1;
        }
        assert!(
            items(&table["columns"])
                .iter()
                .all(|column| column["description"].is_string()),
            "{table}"
        );
    }
    assert_eq!(references, 8);
    assert_none(
        &db,
        "SELECT account_id FROM disp GROUP BY 1 HAVING count(*) FILTER (type = 'OWNER') <> 1",
    );
    assert_none(
        &db,
        "SELECT account_id FROM loan GROUP BY 1 HAVING count(*) > 1",
    );
}

#[test]
fn descriptions_list_exactly_the_codes_that_occur() {
    let (loaded, db) = stand_in();
    let mut coded = 0;
    for (table, column) in items(&loaded["tables"])
        .iter()
        .flat_map(|t| items(&t["columns"]).iter().map(move |c| (t, c)))
    {
        let description = column["description"].as_str().unwrap();
        let Some((first, _)) = description.split_once(" = ") else {
            continue;
        };
        let list = &description[first.rfind(". ").unwrap() + 2..];
        let mut listed: Vec<_> = list
            .split("; ")
            .map(|code| code.split_once(" = ").unwrap().0)
            .collect();
        listed.sort_unstable();
        let sql = format!(
            "SELECT string_agg(DISTINCT {0}, '|' ORDER BY {0}) FROM {1}",
            column["name"], table["name"]
        );
        assert_eq!(
            db.query_row(&sql, [], |row| row.get::<_, String>(0))
                .unwrap(),
            listed.join("|")
        );
        coded += 1;
    }
    assert_eq!(coded, 9);
}

#[test]
fn the_books_add_up() {
    let (_, db) = stand_in();
    for offenders in [
        "FROM trans QUALIFY balance <> sum(if(type = 'PRIJEM', amount, -amount)) \
         OVER (PARTITION BY account_id ORDER BY date, trans_id)",
        "FROM trans t JOIN account a USING (account_id) WHERE t.date < a.date OR year(t.date) > 1998 OR amount <= 0",
        "FROM card JOIN disp USING (disp_id) JOIN account USING (account_id) WHERE issued < date",
        "FROM client JOIN disp USING (client_id) JOIN account USING (account_id) WHERE date - birth_date < 14 * 365",
        "FROM trans t WHERE operation = 'VYBER KARTOU' AND NOT EXISTS \
         (FROM card JOIN disp d USING (disp_id) WHERE d.account_id = t.account_id AND issued < t.date)",
        // Every outgoing transfer has its order, and every order but a loan's is paid monthly to the end.
        "FROM (FROM trans WHERE operation = 'PREVOD NA UCET') t ANTI JOIN \"order\" o ON t.account_id = o.account_id \
         AND bank = bank_to AND account = account_to AND t.amount = o.amount",
        "SELECT order_id FROM \"order\" o LEFT JOIN trans t ON t.account_id = o.account_id AND account = account_to \
         WHERE o.k_symbol IS DISTINCT FROM 'UVER' GROUP BY 1 \
         HAVING count(trans_id) IS DISTINCT FROM datediff('month', min(date), DATE '1999-01-01')",
        "FROM loan l ANTI JOIN \"order\" o ON l.account_id = o.account_id AND k_symbol = 'UVER' AND o.amount = payments",
        "FROM (SELECT *, datediff('month', date, DATE '1998-12-31') AS months, (SELECT coalesce(sum(t.amount), 0) \
         FROM trans t WHERE t.account_id = l.account_id AND k_symbol = 'UVER') AS paid FROM loan l) \
         WHERE amount <> duration * payments OR (status IN ('A', 'B')) <> (months >= duration) \
         OR (status IN ('A', 'C')) <> (paid = least(months, duration) * payments)",
    ] {
        assert_none(&db, offenders);
    }
}

#[test]
fn earlier_behaviour_predicts_a_bad_loan_without_giving_it_away() {
    let (_, db) = stand_in();
    let auc = |score: &str| -> f64 {
        let sql = format!(
            "WITH scored AS (SELECT status IN ('B', 'D') AS bad, {score} AS score FROM loan l JOIN trans t \
             ON t.account_id = l.account_id AND t.date < l.date GROUP BY loan_id, status, payments) \
             SELECT avg((sign(b.score - g.score) + 1) / 2) FROM scored b, scored g WHERE b.bad AND NOT g.bad"
        );
        db.query_row(&sql, [], |row| row.get(0)).unwrap()
    };
    let burden = auc("payments / avg(balance)");
    let overdraft = auc("-min(balance)");
    let both = auc("8 * payments / avg(balance) + (min(balance) < 0)::INT");
    assert!(
        burden.min(overdraft) > 0.65 && burden.max(overdraft) < 0.85,
        "{burden} {overdraft}"
    );
    assert!((0.85..0.93).contains(&both), "{both}");
}

/// Stored answers rest on these rows. A change to them must also raise the stand-in's edition.
#[test]
fn the_rows_are_the_same_everywhere() {
    let (loaded, db) = stand_in();
    let rows = items(&loaded["tables"]).iter().map(|table| {
        format!(
            "SELECT md5_number_lower(concat_ws('|', *COLUMNS(*))) AS digest FROM {}",
            table["name"]
        )
    });
    let sql = format!(
        "SELECT bit_xor(digest) FROM ({})",
        rows.collect::<Vec<_>>().join(" UNION ALL ")
    );
    assert_eq!(
        db.query_row(&sql, [], |row| row.get::<_, u64>(0)).unwrap(),
        13_006_634_658_711_628_220
    );
}

#[test]
fn the_default_is_called_synthetic_until_the_originals_take_its_place() {
    let workspace = with_originals(Workspace::new(), "pkdd");
    let loans = || {
        workspace
            .run(&["sql", "SELECT count(*) AS n FROM loan", "--format", "csv"])
            .ok()
    };
    let ask = || {
        workspace
            .run(&["ask", "How many loans are there?", "--llm", "stub"])
            .stderr
    };
    assert_eq!(
        loans()
            .exits(
                0,
                &["pkdd (synthetic)", "note: pkdd: the rows are synthetic"]
            )
            .stdout,
        "n\n682\n"
    );
    assert!(ask().contains("about pkdd (synthetic)"));
    for command in [
        &["datasets"][..],
        &["inspect"],
        &["inspect", "loan"],
        &["tool", "inspect_data"],
    ] {
        assert!(
            workspace
                .run(command)
                .ok()
                .stdout
                .to_lowercase()
                .contains("synthetic"),
            "{command:?}"
        );
    }
    // The folder of that name is what -d means, and never what a session falls back to.
    assert_eq!(
        workspace.rows("pkdd", "SELECT count(*) FROM loan"),
        json!([[1]])
    );
    for _ in 0..2 {
        assert_eq!(
            workspace
                .tool("inspect_data", json!({}), &["--session", "s"])
                .json()["kind"],
            "bundled"
        );
    }

    workspace.run(&["load", "pkdd", "--name", "pkdd"]).ok();
    assert_eq!(loans().stdout, "n\n1\n");
    assert!(!(ask() + &workspace.run(&["inspect"]).ok().stdout).contains("synthetic"));
    workspace.run(&["datasets", "rm", "pkdd"]).ok();
    assert_eq!(loans().stdout, "n\n682\n");
}

#[test]
fn the_name_is_no_path() {
    let workspace = Workspace::new();
    workspace.run(&["load", "./pkdd"]).fails(&["no such file"]);
    workspace
        .run(&["load", "pkkd"])
        .fails(&["did you mean", "pkdd"]);
    workspace
        .run(&["load", "pkdd?encoding=utf-8"])
        .exits(2, &["the bundled dataset has no option"]);
    workspace
        .run(&["load", "pkdd", "absent"])
        .fails(&["called absent"]);
}

#[test]
fn the_originals_convert_to_the_same_layout() {
    let workspace = with_originals(Workspace::new(), "bank");
    workspace.write("bank/guide.txt", "about");
    let layout = |loaded: &Value| -> Vec<Value> {
        let parts = |table: &Value| {
            ["name", "columns", "primary_key", "foreign_keys"].map(|part| table[part].clone())
        };
        items(&loaded["tables"]).iter().flat_map(parts).collect()
    };
    assert_eq!(layout(&workspace.load("bank")), layout(stand_in().0));

    assert_eq!(
        workspace.rows("bank", "FROM client"),
        json!([[1, "F", "1905-12-31", 1], [2, "M", "1980-01-15", 1]])
    );
    assert_eq!(
        workspace.rows("bank", "SELECT issued FROM card"),
        json!([["1997-01-02"]])
    );
    assert_eq!(
        workspace.rows("bank", "SELECT district_id, A12, A13, A15 FROM district"),
        json!([[1, null, 1.25, null]])
    );
    assert_eq!(
        workspace.rows("bank", "SELECT date, balance, k_symbol, account FROM trans"),
        parse(r#"[["1996-02-29", 0.10, null, null], ["1998-12-31", -0.20, "SIPO", 12345678]]"#)
    );
    let notes = workspace.notes("bank");
    for note in [
        "client: gender and birth_date come from birth_number",
        "district: column A12 has 1 `?` value read as NULL",
        "order: column k_symbol has 1 blank value read as NULL",
        "trans: it has 2 rows; the published file has 1,056,320",
        "left out: guide.txt",
    ] {
        assert!(notes.contains(note), "{note} is not in {notes}");
    }
}

#[test]
fn a_bad_line_is_named() {
    for (table, line, cause) in [
        (
            "account",
            "8;1;\"POPLATEK TYDNE\";970229",
            "line 3: date is \"970229\"",
        ),
        ("account", "8;1;\"POPLATEK TY", "line 3: the quotes"),
        ("account", "8;1", "line 3: it has 2 fields, not 4"),
        (
            "account",
            "?;1;\"POPLATEK TYDNE\";970101",
            "line 3: it has no account_id",
        ),
        (
            "account",
            "3000000000;1;\"POPLATEK TYDNE\";970101",
            "line 3: account_id is",
        ),
        ("card", "2;71;\"gold\";970102 12:30:00", "line 3: issued is"),
        (
            "client",
            "3;\"803115\";1",
            "line 4: birth_number is \"803115\"",
        ),
        (
            "loan",
            "2;7;970301;1200;12;100.005;\"A\"",
            "line 3: payments is \"100.005\"",
        ),
        ("loan", &"9".repeat(5000), "line 3: it is longer than"),
    ] {
        let workspace = with_originals(Workspace::new(), "bank");
        let (_, good) = FILES.iter().find(|(name, _)| *name == table).unwrap();
        workspace.write(&format!("bank/{table}.asc"), format!("{good}\n{line}"));
        workspace
            .run(&["load", "bank"])
            .fails(&[&format!("{table}.asc: {cause}"), "Nothing was loaded"]);
    }
    let workspace = with_originals(Workspace::new(), "bank");
    for headless in ["1;70;\"gold\";970102", ""] {
        workspace
            .write("bank/card.asc", headless)
            .run(&["load", "bank"])
            .fails(&["card.asc: line 1: the header is"]);
    }
    std::fs::remove_file(workspace.path("bank/card.asc")).unwrap();
    workspace
        .run(&["load", "bank"])
        .fails(&["but not card.asc"]);
}
