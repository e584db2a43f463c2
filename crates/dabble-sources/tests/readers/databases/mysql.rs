use dabble_testing::{Files, gzip, parse};
use serde_json::json;

use super::{names, types};
use crate::support::Workspace;

const HEADER: &str = "-- MySQL dump 10.13  Distrib 8.0.36\n/*!40101 SET NAMES utf8mb4 */;\n";
const FOOTER: &str = "-- Dump completed on 2024-01-01\n";

fn script(content: impl AsRef<[u8]>) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("d.sql", content);
    workspace
}

#[test]
fn a_dump_keeps_its_bytes_and_follows_its_character_set() {
    let rows: &[u8] = b"/*!40101 SET NAMES latin1 */;
        CREATE TABLE `t` (`a` text, `b` blob, `f` bit(1), `m` bit(12), /*!50705 `g` geometry,*/ `n` bigint unsigned);
        INSERT INTO `t` VALUES ('K\xf6ln \x80\\n\\'',_binary '\xff\\0\\\\','\x01',0x0A27,/*!50705 0xE610000001,*/18446744073709551615),
        ('',X'',b'0',5,NULL,0000000042);\n";
    let workspace = script([HEADER.as_bytes(), rows, FOOTER.as_bytes()].concat());
    assert_eq!(
        workspace.rows("d.sql", "SELECT a, hex(b), f, m, hex(g), n::VARCHAR FROM t"),
        json!([
            [
                "Köln €\n'",
                "FF005C",
                true,
                2599,
                "01",
                "18446744073709551615"
            ],
            ["", "", false, 5, null, "42"]
        ])
    );
    assert!(workspace.notes("d.sql").contains("SRID 4326"));
}

#[test]
fn dates_and_times_that_only_mysql_has_are_kept_or_noted() {
    let workspace = script(
        "SET time_zone = '+02:00';
         CREATE TABLE `t` (d date, odd date, y year, long_time time, short_time time(1), moment timestamp);
         INSERT INTO t VALUES ('0000-00-00', '2020-05-00', 0000, '838:59:59', '9:30', '2024-01-01 02:00:00'),
                              ('2009/1/2', '2020-05-01', 69, '-01:30:00', '00:00:00.26', NULL);",
    );
    assert_eq!(
        types(&workspace, "d.sql", "t"),
        "d DATE, odd VARCHAR, y SMALLINT, long_time INTERVAL, short_time TIME, moment TIMESTAMP WITH TIME ZONE"
    );
    assert_eq!(
        workspace.rows(
            "d.sql",
            "SELECT d, odd, y, epoch(long_time)::INT, short_time, epoch(moment)::BIGINT FROM t"
        ),
        json!([
            [null, "2020-05-00", null, 3020399, "09:30:00", 1704067200],
            ["2009-01-02", "2020-05-01", 2069, -5400, "00:00:00.3", null]
        ])
    );
    assert!(
        workspace
            .notes("d.sql")
            .contains("column d has 1 zero date read as NULL")
    );
}

#[test]
fn a_written_script_gets_its_ids_defaults_and_members() {
    let workspace = script(
        r#"# the shop
        create database shop; use shop;
        create table items (id int auto_increment primary key, name varchar(9) not null default 'none',
            size enum('S','M') default 'M', tags set('a','b'), price decimal(5,2), bought date) auto_increment = 10;
        insert items (name, size, tags, price) value ("it's" ' new', 's', 'b,a', 1.005), (default, 2, 2, '3');
        insert into ITEMS values (20, N'x', null, '', -1e1, str_to_date('2/1/2020', '%d/%m/%Y')), (0, 'y', 'M', null, true, null);
        insert into items set name = 'z';
        insert into items () values ();
        alter table items add column stock int not null default 7 after id, drop tags, change name title varchar(20);"#,
    );
    assert_eq!(
        workspace.rows(
            "d.sql",
            "SELECT id, stock, title, size, price::VARCHAR, bought FROM items"
        ),
        json!([
            [10, 7, "it's new", "S", "1.01", null],
            [11, 7, "none", "M", "3.00", null],
            [20, 7, "x", null, "-10.00", "2020-01-02"],
            [21, 7, "y", "M", "1.00", null],
            [22, 7, "z", "M", null, null],
            [23, 7, "none", "M", null, null]
        ])
    );
}

#[test]
fn ids_and_lines_are_right_across_pieces() {
    let rows: String = (0..40_000)
        .map(|n| format!("INSERT INTO t (n, note) VALUES ({n}, 'some words;\\'');\n"))
        .collect();
    let table = "CREATE TABLE t (id int AUTO_INCREMENT, n int, note text);\n";
    let workspace = script(format!("{table}{rows}"));
    assert_eq!(
        workspace.rows(
            "d.sql",
            "SELECT count(*), count(*) FILTER (id = n + 1) FROM t"
        ),
        json!([[40_000, 40_000]])
    );
    workspace.write(
        "d.sql",
        format!("{table}{}", rows.replace("(30000,", "('many',")),
    );
    workspace.fails(
        "d.sql",
        &["line 30,002", "column n", "\"many\" is not a number"],
    );
}

#[test]
fn a_repeated_key_keeps_the_row_that_mysql_would() {
    let table = "CREATE TABLE `t` (k varchar(5) PRIMARY KEY, n int);\n";
    for (verb, kept) in [
        ("INSERT IGNORE", json!([["a", 1], ["b", 2]])),
        ("REPLACE", json!([["b", 2], ["A", 3]])),
    ] {
        let workspace = script(format!(
            "{table}{verb} INTO t VALUES ('a', 1), ('b', 2), ('A', 3);"
        ));
        assert_eq!(workspace.rows("d.sql", "FROM t"), kept);
    }
    let upsert = |key| {
        format!(
            "{table}INSERT INTO t VALUES ('a', 1), ('{key}', 2) ON DUPLICATE KEY UPDATE n = n + 1;"
        )
    };
    assert_eq!(
        script(upsert("b")).rows("d.sql", "SELECT sum(n) FROM t"),
        json!([[3]])
    );
    script(upsert("a")).fails("d.sql", &["repeat a key", "run the script in MySQL"]);
}

#[test]
fn a_key_that_mysql_would_not_repeat_is_a_warning() {
    let workspace = Workspace::new();
    workspace.write(
        "a.sql",
        "CREATE TABLE `t` (id int PRIMARY KEY); INSERT INTO t VALUES (1), (1);",
    );
    assert!(workspace.notes("a.sql").contains("the same primary key"));
}

#[test]
fn a_script_that_shows_its_dialect_only_in_strings_is_told_of_the_option() {
    let workspace = Workspace::new();
    workspace.write(
        "a.sql",
        r"CREATE TABLE t (s varchar(9)); INSERT INTO t VALUES ('O\'Neil');",
    );
    workspace.fails("a.sql", &["?dialect=mysql"]);
    assert_eq!(
        workspace.rows("a.sql?dialect=mysql", "FROM t"),
        json!([["O'Neil"]])
    );
}

#[test]
fn what_only_a_server_can_work_out_is_refused_by_its_line() {
    for (statement, words) in [
        ("UPDATE t SET n = 2", "this UPDATE"),
        ("DELETE FROM t WHERE n = 1", "this DELETE"),
        ("INSERT INTO t SELECT 2", "INSERT ... SELECT"),
        ("INSERT INTO t VALUES (rand())", "RAND()"),
        ("INSERT INTO t VALUES (1 + 1)", "there is `+`"),
        (
            "INSERT INTO t VALUES (1, 2)",
            "more values than its 1 column",
        ),
        ("CREATE TABLE u AS SELECT 1", "CREATE TABLE ... SELECT"),
        ("ALTER TABLE t MODIFY n date", "a new type"),
        ("LOAD DATA INFILE 'x' INTO TABLE t", "LOAD"),
        ("CALL refill()", "CALL"),
        ("source other.sql", "includes another file"),
        ("SET NAMES sjis", "sjis"),
    ] {
        script(format!(
            "CREATE TABLE `t` (n int);\nINSERT INTO t VALUES (1);\n{statement};\n"
        ))
        .fails("d.sql", &["line 3", words]);
    }
}

#[test]
fn a_dump_that_was_cut_anywhere_is_refused() {
    let whole = format!(
        "{HEADER}CREATE TABLE `t` (a text);\nINSERT INTO `t` VALUES ('x'),('y');\nINSERT INTO `t` VALUES ('z');\n{FOOTER}"
    );
    for end in (HEADER.len()..whole.len() - FOOTER.len()).step_by(5) {
        script(&whole[..end]).fails("d.sql", &["cut short"]);
    }
    script("-- phpMyAdmin SQL Dump\nSTART TRANSACTION;\nCREATE TABLE t (n int);\nINSERT INTO t VALUES (1);\n").fails("d.sql", &["COMMIT", "cut short"]);
}

#[test]
fn a_dump_reads_the_same_however_it_was_saved() {
    let dump = format!(
        "{HEADER}CREATE TABLE `t` (a text);\nINSERT INTO `t` VALUES\n('é'),\n('y');\n{FOOTER}"
    );
    let utf16 = format!("\u{feff}{dump}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let warned = format!(
        "mysqldump: [Warning] Using a password on the command line interface can be insecure.\n{dump}"
    );
    for saved in [
        gzip(&dump),
        utf16,
        dump.replace('\n', "\r\n").into(),
        warned.into(),
        format!("Enter password: {dump}").into(),
    ] {
        assert_eq!(script(saved).rows("d.sql", "FROM t"), json!([["é"], ["y"]]));
    }
    let workspace = script(b"CREATE TABLE `t` (a text);\nINSERT INTO t VALUES ('\xe9');");
    workspace.fails("d.sql", &["line 2", "?encoding=windows-1252"]);
    assert_eq!(
        workspace.rows("d.sql?encoding=windows-1252", "FROM t"),
        json!([["é"]])
    );
}

#[test]
fn keys_comments_and_databases_are_kept_but_not_the_servers_own() {
    let workspace = script(
        "USE `north`; CREATE TABLE t (id int COMMENT 'it''s; one', other int) COMMENT='Things';
         ALTER TABLE `t` ADD PRIMARY KEY (`ID`), ADD KEY `k` (`other`), ADD CONSTRAINT c FOREIGN KEY (other) REFERENCES south.t (id);
         USE `mysql`; CREATE TABLE user (secret text); INSERT INTO user VALUES ('hash');
         USE `south`; CREATE TABLE t (id int PRIMARY KEY) /*!50100 PARTITION BY HASH (id) PARTITIONS 2 */;",
    );
    let loaded = workspace.load("d.sql");
    assert_eq!(names(&loaded), ["north_t", "south_t"]);
    let north = &loaded["tables"][0];
    assert_eq!(
        json!([
            north["description"],
            north["columns"][0]["description"],
            north["primary_key"],
            north["foreign_keys"][0]["table"]
        ]),
        json!(["Things", "it's; one", ["id"], "south_t"])
    );
}

#[test]
fn routines_do_not_run_and_a_trigger_that_would_have_is_a_warning() {
    let workspace = script(
        "CREATE TABLE `t` (n int); CREATE TABLE log (n int);
         DELIMITER ;;
         CREATE DEFINER=`root`@`%` PROCEDURE p() BEGIN INSERT INTO t VALUES (9); END;;
         /*!50003 CREATE*/ /*!50003 TRIGGER logged AFTER INSERT ON t FOR EACH ROW INSERT INTO log VALUES (new.n) */;;
         DELIMITER ;
         INSERT INTO t VALUES (1);",
    );
    assert_eq!(workspace.rows("d.sql", "FROM t"), json!([[1]]));
    assert_eq!(
        workspace.notes("d.sql").trim(),
        "log: its rows are as the script gives them; in MySQL, the trigger logged would have changed them"
    );
}

#[test]
fn the_scripts_of_a_folder_share_a_dialect_and_rows_need_no_schema() {
    let workspace = Workspace::new();
    workspace
        .write("f/data.sql", r"INSERT INTO t VALUES ('a\'b');")
        .write("f/schema.sql", "CREATE TABLE t (a text) ENGINE=InnoDB;");
    assert_eq!(workspace.rows("f", "FROM t"), json!([["a'b"]]));
    assert_eq!(
        workspace.rows("f/data.sql?dialect=mysql", "SELECT column1 FROM t"),
        json!([["a'b"]])
    );
    workspace.write(
        "rows.sql",
        "INSERT INTO `t` (`n`, `day`, `code`) VALUES (1.5, '2024-02-29', '007');",
    );
    assert_eq!(
        workspace.rows("rows.sql", "SELECT n, day + 1, code FROM t"),
        parse(r#"[[1.5, "2024-03-01", "007"]]"#)
    );
}

#[test]
fn the_scripts_of_other_servers_are_refused_by_name() {
    script("USE [shop]\nGO\nCREATE TABLE [dbo].[t] ([n] int)\nGO\n")
        .fails("d.sql", &["SQL Server", "CSV"]);
    script("CREATE TABLE t (a VARCHAR2(5));\nINSERT INTO t VALUES ('x');")
        .fails("d.sql", &["Oracle", "CSV"]);
}
