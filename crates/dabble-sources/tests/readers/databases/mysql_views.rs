use dabble_testing::Files;
use serde_json::json;

use crate::support::Workspace;

/// Each of its views is also held against a real server's, in `servers.rs`.
pub const SHOP: &str = "
    CREATE TABLE `sales` (id int PRIMARY KEY, city varchar(9), code varchar(9) COLLATE utf8mb4_bin, n int, day date,
        twice bigint AS (n * 2) STORED, half int AS (n / 2), label varchar(30) AS (concat(city, '-', n)));
    INSERT INTO sales (id, city, code, n, day) VALUES
        (1, 'Köln', 'a', 2000000000, '2024-01-31'), (2, 'koln', 'A', 5, '2024-02-01'), (3, NULL, 'a', 0, NULL);
    CREATE VIEW by_city AS SELECT count(*) AS sold, count(DISTINCT code) AS codes FROM sales GROUP BY city;
    CREATE VIEW computed AS SELECT id, n * 2 AS big, n DIV 2 AS whole, 10 DIV n AS by_zero, n > 1 AS many,
        city = 'KOLN' AS same, city LIKE 'k%' AS alike, substr(city, 0) AS none, substring(city, -2, 1) AS one,
        length(city) AS bytes, date_format(day, '%Y-%m') AS period, datediff(day, '2024-01-01') AS days FROM sales;
    CREATE VIEW listed AS SELECT group_concat(id ORDER BY id DESC SEPARATOR '; ') AS ids, group_concat(bytes ORDER BY bytes) AS letters
        FROM computed WHERE many;";

#[test]
fn generated_columns_and_views_are_computed_as_in_mysql() {
    let workspace = Workspace::new();
    workspace.write("d.sql", SHOP);
    let rows = |sql| workspace.rows("d.sql", sql);
    assert_eq!(
        rows("SELECT twice, half, label FROM sales"),
        json!([
            [4_000_000_000_i64, 1_000_000_000, "Köln-2000000000"],
            [10, 3, "koln-5"],
            [0, 0, null]
        ]),
        "{}",
        workspace.notes("d.sql")
    );
    assert_eq!(rows("FROM by_city ORDER BY ALL"), json!([[1, 1], [2, 2]]));
    assert_eq!(
        rows("FROM computed WHERE id = 1"),
        json!([[
            1,
            4_000_000_000_i64,
            1_000_000_000,
            0,
            1,
            1,
            1,
            "",
            "l",
            5,
            "2024-01",
            30
        ]])
    );
    assert_eq!(rows("SELECT ids FROM listed"), json!([["2; 1"]]));
    // What is stored compares as any other table does.
    assert_eq!(
        rows("SELECT count(*) FROM computed WHERE one = 'L'"),
        json!([[0]])
    );
}

#[test]
fn what_duckdb_would_compute_otherwise_is_left_out() {
    let workspace = Workspace::new();
    workspace.write(
        "d.sql",
        "CREATE TABLE `t` (n int, most int AS (greatest(n, NULL))); INSERT INTO t (n) VALUES (1);
         CREATE VIEW either AS SELECT n || 0 FROM t;
         CREATE VIEW outside AS SELECT * FROM read_csv('/etc/hostname');
         CREATE VIEW named AS SELECT * FROM `/etc/hostname.csv`;",
    );
    assert_eq!(
        workspace.load("d.sql")["tables"].as_array().unwrap().len(),
        1
    );
    assert_eq!(workspace.rows("d.sql", "FROM t"), json!([[1]]));
    let notes = workspace.notes("d.sql");
    for words in [
        "column most is left out",
        "view either is left out: it uses ||",
        "view outside is left out",
        "view named is left out",
    ] {
        assert!(notes.contains(words), "{notes}");
    }
}

#[test]
fn a_date_as_a_number_and_the_order_of_an_enum_are_left_to_mysql() {
    let workspace = Workspace::new();
    workspace.write("a.sql", "CREATE TABLE `t` (g enum('low','high'), a date, b date, days int AS (b - a));
        INSERT INTO t (g, a, b) VALUES ('low', '2024-01-30', '2024-02-02');
        CREATE VIEW top AS SELECT a FROM t ORDER BY t.g DESC LIMIT 1;
        CREATE VIEW later AS SELECT g, a + INTERVAL 1 DAY AS next, cast(1.25 AS decimal) AS one FROM t ORDER BY a;");
    for words in ["a date as a number", "the order of an enum"] {
        assert!(workspace.notes("a.sql").contains(words), "{words}");
    }
    assert_eq!(
        workspace.rows("a.sql", "SELECT day(next), one FROM later"),
        json!([[31, 1]])
    );
}
