use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use dabble_testing::Files;
use serde_json::json;

use super::support::{Line, MySql, assert_kept_secret, variable};
use crate::support::{Workspace, wait_until};

const ORDERS: &str = "CREATE TABLE orders (id int PRIMARY KEY, total int); INSERT INTO orders VALUES (1, 5), (2, 7);";
/// 100,000 rows.
const MANY: &str = "CREATE TABLE digits (d int); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
    CREATE TABLE many AS SELECT a.d, repeat(b.d, 32) AS note FROM digits a, digits b, digits c, digits e, digits f;";

#[test]
#[ignore = "needs MySQL and MariaDB"]
fn each_user_gets_what_that_user_may_read() {
    let script = format!(
        "{ORDERS} CREATE TABLE people (id int, pay int, other int, FOREIGN KEY (other) REFERENCES orders (id)) COMMENT 'Staff';
         CREATE TABLE old (n int) ENGINE = MyISAM; CREATE TABLE hidden (n int);
         CREATE USER clerk@localhost IDENTIFIED BY 'pw-of-clerk';
         GRANT SELECT ON orders TO clerk@localhost; GRANT SELECT (id) ON people TO clerk@localhost;
         GRANT INSERT ON hidden TO clerk@localhost;"
    );
    for database in MySql::create_both("grants", &script) {
        let workspace = Workspace::new();
        let people =
            &workspace.load(&format!("{}?tables=people,o*&exclude=old", database.url))["tables"][1];
        assert_eq!(
            json!([people["description"], people["foreign_keys"][0]["table"]]),
            json!(["Staff", "orders"])
        );
        assert!(
            workspace
                .notes(&database.url)
                .contains("keep no snapshot, so writes during the copy may be in them: old")
        );

        let url = format!("mysql://clerk@{}/grants", database.host);
        workspace
            .run(&["load", &url])
            .fails(&["Access denied", "MYSQL_PWD"]);
        workspace.write(".my.cnf", "[client]\npassword=\"pw-of-clerk\"\n");
        let ran = workspace.run(&["load", &url]).exits(
            0,
            &["people: columns that this user may not read", "hidden"],
        );
        assert_kept_secret(&workspace, &ran, "pw-of-clerk");
        assert_eq!(
            workspace.rows(&url, "SELECT column_name FROM (DESCRIBE people)"),
            json!([["id"]])
        );
        workspace
            .run(&["load", &url.replace("clerk@", "clerk:wrong@")])
            .fails(&["Access denied"]);
    }
}

#[test]
#[ignore = "needs MySQL and MariaDB"]
fn all_tables_come_from_one_snapshot() {
    let script = format!("CREATE TABLE a (n int); CREATE TABLE z (n int); {MANY}");
    for database in MySql::create_both("snapshot", &script) {
        let is_done = AtomicBool::new(false);
        let rows = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    database.sql(
                        &"BEGIN; INSERT INTO a VALUES (1); INSERT INTO z VALUES (1); COMMIT;"
                            .repeat(50),
                    );
                }
            });
            wait_until(|| database.sql("SELECT count(*) FROM a") != "0");
            let ran = Workspace::new().run(&[
                "sql",
                "SELECT (FROM a SELECT count(*)) = count(*) AS same FROM z",
                "-d",
                &database.url,
                "--format",
                "json",
            ]);
            is_done.store(true, Relaxed);
            ran
        });
        assert_eq!(rows.json(), json!([{"same": true}]));
    }
}

#[test]
#[ignore = "needs MySQL and MariaDB"]
fn ssl_mode_decides_what_is_checked() {
    let script = format!(
        "{ORDERS} CREATE USER secure@localhost REQUIRE SSL; GRANT SELECT ON orders TO secure@localhost;"
    );
    let [mysql, mariadb] = MySql::create_both("tls", &script);
    let load = |url: String| Workspace::new().run(&["load", &url]);
    let secure = format!("mysql://secure@{}/tls", mysql.host);
    let named = secure.replace("127.0.0.1", "localhost");
    let roots = format!("ssl-ca={}", variable("DABBLE_TEST_CA"));
    load(secure.clone()).ok();
    load(format!("{secure}?ssl-mode=REQUIRED&charset=utf8mb4")).ok();
    load(format!("{named}?ssl-mode=VERIFY_IDENTITY&{roots}")).ok();
    load(format!("{secure}?ssl-mode=disabled")).fails(&["Access denied"]);
    load(format!("{secure}?{roots}")).fails(&["TLS", "name"]);
    load(format!("{named}?sslMode=VERIFY_CA")).fails(&["TLS", "ssl-ca=FILE"]);
    // With no TLS, a first login needs the server's key.
    mysql.sql(
        "CREATE USER plain@localhost IDENTIFIED BY 'pw'; GRANT SELECT ON orders TO plain@localhost",
    );
    load(format!("mysql://plain:pw@{}/tls?useSSL=false", mysql.host)).ok();
    load(format!("{}?ssl-mode=required", mariadb.url)).fails(&["does not speak TLS"]);
}

#[test]
#[ignore = "needs MySQL"]
fn a_broken_connection_loses_nothing_and_an_old_copy_says_so() {
    let database = MySql::create("broken", MANY);
    let line = Line::to(&database.host);
    let url = database.url.replace(&database.host, &line.host);
    let workspace = Workspace::new();
    workspace.load(&url);
    line.break_after(500_000);
    workspace
        .run(&["load", &url, "--refresh"])
        .fails(&["table many", "connection was lost"]);
    let count = workspace.run(&[
        "sql",
        "SELECT count(*) AS n FROM many",
        "-d",
        &url,
        "--format",
        "json",
    ]);
    assert_eq!(
        count
            .exits(0, &["a copy from", "cannot be reached now"])
            .json(),
        json!([{"n": 100_000}])
    );
    workspace
        .config("[limits]\ncopy_mb = 1")
        .run(&["load", &database.url])
        .fails(&["remote=true", "copy_mb"]);
}

#[test]
#[ignore = "needs MySQL and MariaDB"]
fn a_remote_query_only_reads_and_only_for_so_long() {
    for database in MySql::create_both("remote", &format!("{ORDERS} {MANY}")) {
        let workspace = Workspace::new();
        let url = format!("my={}?remote=true", database.url);
        let query =
            |sql: &str| workspace.tool("run_sql", json!({"sql": sql, "on": "my"}), &["-d", &url]);
        assert_eq!(
            query(r"SELECT sum(`total`) / 2, 'a\' FROM `remote`.`orders`").json()["rows"][0][1],
            r"a\"
        );
        assert_eq!(query("SELECT 5--2 -- no more").json()["rows"], json!([[7]]));
        assert!(
            query("SELECT '1,200.50' + 0").json()["warnings"]
                .to_string()
                .contains("MySQL warns")
        );
        query("DELETE FROM orders").fails(&["only one read-only SELECT"]);
        query("WITH t AS (SELECT 1) DELETE FROM orders").fails(&[]);
        query("SELECT user FROM mysql.user").fails(&["the server's own database"]);
        query("SELECT absent FROM orders").fails(&["Unknown column", "MySQL's dialect"]);
        assert_eq!(database.sql("SELECT count(*) FROM orders"), "2");

        workspace.config("[limits]\nquery_seconds = 1");
        query("SELECT max(concat(a.note, b.note)) AS endless FROM many a, many b")
            .fails(&["time limit of 1 s"]);
        wait_until(|| !database.sql("SHOW FULL PROCESSLIST").contains("endless"));
    }
}
