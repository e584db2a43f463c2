//! The types that every source is sent, each with values from its edges.

pub struct Case {
    /// Also the name of its table, which has the columns `id` and `v`.
    pub name: &'static str,
    /// What `v` must be, unless the source declares a gap.
    pub data_type: &'static str,
    /// As DuckDB's cast reads them, but bytes are in hex. A last row holds NULL.
    pub values: &'static [&'static str],
}

const fn case(
    name: &'static str,
    data_type: &'static str,
    values: &'static [&'static str],
) -> Case {
    Case {
        name,
        data_type,
        values,
    }
}

pub const CASES: &[Case] = &[
    case("booleans", "BOOLEAN", &["true", "false"]),
    case("integers", "INTEGER", &["-2147483648", "0", "2147483647"]),
    case(
        "bigints",
        "BIGINT",
        &[
            "-9223372036854775808",
            "9007199254740993",
            "9223372036854775807",
        ],
    ),
    case(
        "decimals",
        "DECIMAL(30,10)",
        &[
            "-12345678901234567890.0123456789",
            "0.0000000001",
            "1.5000000000",
        ],
    ),
    case(
        "doubles",
        "DOUBLE",
        &[
            "0.1",
            "-1.7976931348623157e308",
            "5e-324",
            "0.30000000000000004",
        ],
    ),
    case("infinities", "DOUBLE", &["Infinity", "-Infinity", "1.5"]),
    case("nans", "DOUBLE", &["NaN", "1.5"]),
    case(
        "texts",
        "VARCHAR",
        &[
            "it's \"q\", \\ é 🙂\t\n;--",
            " padded ",
            "007",
            "NULL",
            "=1+1",
        ],
    ),
    case("empty_texts", "VARCHAR", &["", "x"]),
    case("bytes", "BLOB", &["00ff275c", "0a"]),
    case("dates", "DATE", &["2024-02-29", "1969-12-31", "9999-12-31"]),
    case(
        "old_dates",
        "DATE",
        &["0001-01-01", "1582-10-10", "1899-12-31"],
    ),
    case("times", "TIME", &["00:00:00", "23:59:59.999999"]),
    case(
        "timestamps",
        "TIMESTAMP",
        &["1969-12-31 23:59:59.999", "2038-01-19 03:14:08"],
    ),
    case("microseconds", "TIMESTAMP", &["2024-02-29 12:00:00.000001"]),
    case(
        "instants",
        "TIMESTAMP WITH TIME ZONE",
        &["2024-03-31 01:30:00+05:30", "1970-01-01 00:00:00-08:00"],
    ),
    case(
        "intervals",
        "INTERVAL",
        &["1 year 2 months 3 days 04:05:06.5", "-1 days"],
    ),
    case(
        "uuids",
        "UUID",
        &[
            "00000000-0000-0000-0000-000000000000",
            "ffffffff-ffff-4fff-bfff-fffffffffffe",
        ],
    ),
    case(
        "documents",
        "JSON",
        &[r#"{"a":[1,null,"é"],"n":9007199254740993}"#, "{}"],
    ),
    case("lists", "BIGINT[]", &["[1,null,-3]", "[]"]),
];

impl Case {
    /// Each row's id and value.
    pub fn rows(&self) -> impl Iterator<Item = (usize, Option<&'static str>)> {
        self.values
            .iter()
            .copied()
            .map(Some)
            .chain([None])
            .enumerate()
    }

    pub fn is_number(&self) -> bool {
        ["integers", "bigints", "decimals", "doubles"].contains(&self.name)
    }

    /// The table as a SELECT for DuckDB.
    pub fn select(&self) -> String {
        let rows = self.rows().map(|(id, value)| {
            let value = match value {
                None => "NULL".to_owned(),
                Some(hex) if self.name == "bytes" => format!("from_hex('{hex}')"),
                Some(text) => dabble_core::sql::literal(text),
            };
            format!("({id}, CAST({value} AS {}))", self.data_type)
        });
        format!(
            "SELECT * FROM (VALUES {}) AS expected(id, v)",
            Vec::from_iter(rows).join(", ")
        )
    }
}
