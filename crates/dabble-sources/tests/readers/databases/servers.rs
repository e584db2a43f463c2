//! MySQL and MariaDB, their dumps, and the script that filled them must all give the same tables.

use dabble_testing::Files;
use dabble_testing::servers::MySql;
use fastrand::Rng;

use super::mysql_views::SHOP;
use super::{names, types};
use crate::support::Workspace;

const ROWS: usize = 300;

type Draw = fn(&mut Rng) -> String;

/// Each type, with a way to draw a value of it as SQL.
const COLUMNS: &[(&str, Draw)] = &[
    ("tinyint(1)", |random| random.i8(..).to_string()),
    ("smallint unsigned", |random| random.u16(..).to_string()),
    ("mediumint", |random| {
        random.i32(-8_388_608..8_388_608).to_string()
    }),
    ("int unsigned zerofill", |random| {
        (random.u32(..) >> random.u32(..32)).to_string()
    }),
    ("bigint", |random| random.i64(..).to_string()),
    ("bigint unsigned", |random| random.u64(..).to_string()),
    ("decimal(12,3)", |random| {
        format!(
            "{}.{:04}",
            random.i32(-99_999..99_999),
            random.u32(..10_000)
        )
    }),
    ("decimal(38,20)", |random| {
        format!("{}.{}", random.i32(..), random.u64(..))
    }),
    ("decimal(65,30)", |random| {
        format!("{}.{}", random.i32(..), random.u32(..))
    }),
    ("float", |random| {
        format!("{}e{}", random.i32(-99_999..99_999), random.i32(-30..30))
    }),
    ("double", |random| {
        format!(
            "{:e}",
            (random.f64() - 0.5) * 10f64.powi(random.i32(-300..300))
        )
    }),
    ("bit(1)", |random| format!("b'{}'", random.u8(..2))),
    ("bit(64)", |random| random.u64(..).to_string()),
    ("year", |random| random.u32(1901..2156).to_string()),
    ("date", |random| {
        format!(
            "'{}'",
            if random.u8(..20) == 0 {
                "0000-00-00".to_owned()
            } else {
                day(random, 1000..10_000)
            }
        )
    }),
    ("date", |random| format!("'2020-05-{:02}'", random.u8(..20))),
    ("datetime", |random| {
        format!("'{} {}'", day(random, 1000..10_000), clock(random, 24))
    }),
    ("datetime", |random| {
        format!(
            "'2020-05-{:02} {:02}:00:00'",
            random.u8(..3),
            random.u8(..3)
        )
    }),
    ("double(9,2)", |random| (random.f64() * 1e6).to_string()),
    ("datetime(6)", |random| {
        format!(
            "'{} {}.{:06}'",
            day(random, 1000..10_000),
            clock(random, 24),
            random.u32(..1_000_000)
        )
    }),
    ("timestamp(3) NULL", |random| {
        format!(
            "'{} {}.{:03}'",
            day(random, 1971..2038),
            clock(random, 24),
            random.u32(..1000)
        )
    }),
    ("time", |random| format!("'{}'", clock(random, 24))),
    ("time(2)", |random| {
        format!(
            "'{}{}.{:02}'",
            ["", "-"][random.usize(..2)],
            clock(random, 838),
            random.u32(..100)
        )
    }),
    ("char(12)", text),
    ("varchar(12)", text),
    ("mediumtext", text),
    ("varchar(4) CHARACTER SET latin1", |random| {
        format!("'{}'", random.choice(["é", "€", "a b", "ß"]).unwrap())
    }),
    ("enum('new','it''s','a,b)')", |random| {
        random.u8(1..4).to_string()
    }),
    ("set('red','green','blue')", |random| {
        random.u8(..8).to_string()
    }),
    ("binary(6)", bytes),
    ("blob", bytes),
];

fn day(random: &mut Rng, years: std::ops::Range<u32>) -> String {
    format!(
        "{}-{:02}-{:02}",
        random.u32(years),
        random.u32(1..13),
        random.u32(1..29)
    )
}

fn clock(random: &mut Rng, hours: u32) -> String {
    format!(
        "{:02}:{:02}:{:02}",
        random.u32(..hours),
        random.u32(..60),
        random.u32(..60)
    )
}

fn text(random: &mut Rng) -> String {
    let pieces = [
        "a", " ", "é", "😀", r"\'", "''", "\"", r"\\", r"\n", r"\r", r"\0", r"\Z", r"\%", ";",
        "),(", "/*", "-- ", "#", "`",
    ];
    format!(
        "'{}'",
        String::from_iter((0..random.usize(..5)).map(|_| random.choice(pieces).unwrap()))
    )
}

fn bytes(random: &mut Rng) -> String {
    let byte = |random: &mut Rng| {
        if random.bool() {
            random.u8(..)
        } else {
            random.choice(*b"\0'\"\\\n\r\x1a").unwrap()
        }
    };
    format!(
        "x'{}'",
        hex::encode(Vec::from_iter((0..random.usize(..7)).map(|_| byte(random))))
    )
}

fn seeded_script() -> String {
    let mut random = Rng::with_seed(7);
    let columns: String = COLUMNS
        .iter()
        .enumerate()
        .map(|(at, (kind, _))| format!(", c{at} {kind}"))
        .collect();
    let row = |id: usize| {
        let value = |(_, draw): &(&str, Draw)| {
            if random.u8(..10) == 0 {
                "NULL".to_owned()
            } else {
                draw(&mut random)
            }
        };
        format!(
            "({id}, {})",
            Vec::from_iter(COLUMNS.iter().map(value)).join(", ")
        )
    };
    format!(
        "SET sql_mode = '', time_zone = '+05:30'; CREATE TABLE `t` (id int PRIMARY KEY{columns}); INSERT INTO t VALUES {};",
        Vec::from_iter((0..ROWS).map(row)).join(",\n")
    )
}

#[test]
#[ignore = "needs MySQL and MariaDB"]
fn a_server_its_dumps_and_its_script_agree_in_every_cell() {
    let script = seeded_script();
    let workspace = Workspace::new();
    workspace.write("script.sql", &script);
    let table = |data: &str| {
        (
            types(&workspace, data, "t"),
            workspace.query(data, "FROM t ORDER BY id").rows,
        )
    };
    let (expected_types, expected) = table("script.sql");
    assert_eq!(expected.len(), ROWS);
    let assert_same = |data: &str, what: &str| {
        let (types, rows) = table(data);
        assert_eq!((&types, rows.len()), (&expected_types, ROWS), "{what}");
        for (row, expected) in rows.iter().zip(&expected) {
            assert_eq!(row, expected, "{what}");
        }
    };
    for server in MySql::create_both("seeded", &script) {
        assert_same(&server.url, &server.host);
        for options in [
            &["--opt"][..],
            &["--hex-blob", "--complete-insert", "--replace"],
            &["--skip-extended-insert", "--databases", "--insert-ignore"],
            &["--compact"],
            &[
                "--compatible=ansi",
                "--default-character-set=utf8mb4",
                "--single-transaction",
            ],
        ] {
            server.dump(&workspace.path("dump.sql"), options);
            assert_same(
                "dump.sql",
                &format!("{options:?} of MariaDB: {}", server.is_mariadb),
            );
        }
    }
}

#[test]
#[ignore = "needs MySQL and MariaDB"]
fn a_dumps_views_and_generated_columns_are_those_of_its_server() {
    let workspace = Workspace::new();
    for server in MySql::create_both("views", SHOP) {
        server.dump(&workspace.path("dump.sql"), &[]);
        let loaded = workspace.load(&server.url);
        assert_eq!(names(&loaded), ["by_city", "computed", "listed", "sales"]);
        for table in names(&loaded) {
            let sql = format!("SELECT COLUMNS(*)::VARCHAR FROM {table} ORDER BY ALL");
            assert!(
                !workspace.notes("dump.sql").contains("left out"),
                "{}",
                workspace.notes("dump.sql")
            );
            assert_eq!(
                workspace.rows("dump.sql", &sql),
                workspace.rows(&server.url, &sql),
                "{table}"
            );
        }
    }
}
