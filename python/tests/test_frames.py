import datetime as dt
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import dabble


def round_trip(frame):
    return dabble.connect(t=frame).sql("FROM t")


def test_arrow_comes_back_as_it_went():
    columns = [
        (-128, pa.int8()),
        (2**63 - 1, pa.int64()),
        (2**64 - 1, pa.uint64()),
        (0.1, pa.float32()),
        (float("inf"), pa.float64()),
        (Decimal("1234567890123456789012345678.0123456789"), pa.decimal128(38, 10)),
        (True, pa.bool_()),
        ("007", pa.string()),
        ("", pa.string()),
        (b"\0\xff", pa.binary()),
        (dt.date(1, 1, 1), pa.date32()),
        (1_001, pa.time64("ns")),
        (1_001, pa.timestamp("ns")),
        (1_001, pa.timestamp("us", "UTC")),
        (-1_001, pa.duration("us")),
        ([1, None], pa.list_(pa.int64())),
        ({"a": "x"}, pa.struct([("a", pa.string())])),
        ([("a", 1)], pa.map_(pa.string(), pa.int32())),
    ]
    table = pa.table({f'"{at}" é': pa.array([value, None], kind) for at, (value, kind) in enumerate(columns)})
    result = round_trip(table)
    assert result.to_arrow().equals(table)
    assert result.to_polars().equals(pl.from_arrow(table))
    assert pa.Table.from_pandas(result.to_pandas(), schema=table.schema).equals(table)
    assert round_trip(table.slice(0, 0)).to_arrow().schema == table.schema


def test_pandas_and_polars_come_back_as_they_went():
    frame = pd.DataFrame(
        {
            "id": pd.array([2**62 + 1, None], "Int64"),
            "n": [1, 2],
            "flag": pd.array([True, None], "boolean"),
            "text": ["NA", None],
            "at": pd.to_datetime(["2024-03-31 02:30:00.000000001", None]),
            "took": pd.to_timedelta(["400 days", None]).as_unit("us"),
        }
    )
    back = round_trip(frame).to_pandas()
    assert_frame_equal(back, frame)
    back.iloc[0] = back.iloc[1]
    assert round_trip(pl.from_pandas(frame)).to_polars().equals(pl.from_pandas(frame))


def test_an_index_is_kept_unless_it_only_counts_rows():
    frame = pd.DataFrame({"shop": ["a", "a", "b"], "year": [2024, 2025, 2024], "amount": [1, 2, 3]})
    db = dabble.connect(
        filtered=frame[frame.amount != 2],
        doubled=frame.set_index("shop", drop=False),
        series=frame.groupby("shop").amount.sum(),
        dated=frame.set_axis(pd.date_range("2024-01-01", periods=3)),
        wide=frame.pivot_table(index="shop", columns="year", values=["amount"]),
    )
    assert {name: list(columns) for name, columns in db.tables.items()} == {
        "filtered": ["shop", "year", "amount"],
        "doubled": ["shop", "year", "amount"],
        "series": ["shop", "amount"],
        "dated": ["index", "shop", "year", "amount"],
        "wide": ["shop", "amount_2024", "amount_2025"],
    }


@pytest.mark.parametrize(
    "values",
    [
        [1, "A"],
        [dt.datetime(2024, 1, 2), 45000],
        [dt.date(2024, 1, 1), dt.datetime(2024, 1, 2, 13, 30)],
        [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, tzinfo=dt.timezone.utc)],
        [dt.time(1, 2, tzinfo=dt.timezone.utc)],
        ["a", b"b"],
        [object()],
        [[dt.date(2024, 1, 1)], [dt.datetime(2024, 1, 2, 13, 30)]],
        [{"x": [1.5]}, {"x": [True]}],
        [pd.Timestamp("2024-01-01 00:00:00.000000001")],
        [pd.Timedelta(1_501)],
    ],
)
def test_a_column_that_would_change_is_named(values):
    for frame in [pd.DataFrame({"code": pd.Series(values, dtype=object)}), pl.Series("code", values, pl.Object)]:
        with pytest.raises(dabble.Error, match="column code"):
            dabble.connect(t=frame)


def test_nested_objects_may_have_nulls_and_a_type_for_each_field():
    values = [{"n": 1, "tags": ["a", None]}, {"n": float("nan"), "tags": None}, None]
    back = round_trip(pd.DataFrame({"x": values})).to_arrow()["x"].to_pylist()
    assert back == [values[0], {"n": None, "tags": None}, None]


def test_a_category_is_read_as_its_values_would_be():
    months = pd.PeriodIndex(["2024-02", None], freq="M")
    moments = pd.to_datetime(["2024-01-01", None]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"month": months, "at": moments}).astype("category")
    assert round_trip(frame).to_arrow().to_pydict() == {
        "month": [dt.date(2024, 2, 1), None],
        "at": [dt.datetime(2023, 12, 31, 15, tzinfo=dt.timezone.utc), None],
    }
    assert list(frame.dtypes) == ["category", "category"]
    with pytest.raises(dabble.Error, match="column day mixes"):
        round_trip(pd.DataFrame({"day": pd.Categorical([dt.date(2024, 1, 1), dt.datetime(2024, 1, 2, 5)])}))


def test_an_enum_becomes_a_category(orders):
    column = dabble.connect(orders).sql("SELECT unnest(['b', NULL])::ENUM('b', 'a') AS kind").to_pandas().kind
    assert (list(column.cat.categories), list(column.cat.codes)) == (["b", "a"], [0, -1])


def test_a_time_that_no_frame_can_hold_is_refused(orders):
    db = dabble.connect(orders)
    for value in ["DATE 'infinity'", "TIMESTAMPTZ '-infinity'", "TIMESTAMP_NS 'infinity'", "TIME '24:00'"]:
        result = db.sql(f"SELECT {value} AS until")
        for convert in [result.to_pandas, result.to_polars]:
            with pytest.raises(dabble.Error, match="column until has"):
                convert()
    assert len(db.sql("SELECT DATE '9999-12-31', TIME '23:59:59.999999', NULL::TIMESTAMP").to_pandas()) == 1


def test_names_that_differ_only_in_case_are_refused():
    with pytest.raises(dabble.Error, match="two columns are called A"):
        dabble.connect(t=pa.table({"a": [1], "A": [2]}))
    with pytest.raises(dabble.Error, match="two fields of items are called"):
        dabble.connect(t=pa.table({"items": [[{"a": 1, "A": 2}]]}))


@pytest.mark.parametrize("zone", ["Europe/Paris", "+01:00"])
def test_a_zone_that_would_change_the_period_is_a_warning(zone):
    days = pd.to_datetime(["2024-01-01 00:30", "2024-02-01 00:30"]).as_unit("ns").tz_localize(zone)
    answer = dabble.connect(sales=pd.DataFrame({"day": days, "amount": [1, 2]})).ask("Total amount in 2024")
    assert "at that offset the query gives 3" in answer.warnings[0]


def test_a_total_of_nan_is_a_warning_and_is_not_passed_over():
    sales = pl.DataFrame({"region": ["a", "a", "b"], "amount": [1.0, float("nan"), 2.0]})
    answer = dabble.connect(sales=sales).ask("Total amount by region")
    assert "2 for each that has one" in answer.text
    assert "has NaN" in answer.warnings[0]


def test_nanoseconds_that_are_cut_from_a_duration_are_noted():
    db = dabble.connect(t=pa.table({name: pa.array([n], pa.duration("ns")) for name, n in [("a", 1_000), ("b", 1)]}))
    assert db.notes == ["t: column b has durations with nanoseconds, which are cut to microseconds"]


@pytest.mark.parametrize(
    ("expression", "kind", "value"),
    [
        ("sum(2)", pa.int64(), 2),
        ("1::HUGEINT << 100", pa.decimal128(38, 0), 2**100),
        ("'170141183460469231731687303715884105727'::HUGEINT", pa.string(), str(2**127 - 1)),
        (f"[{2**127 - 1}::HUGEINT]", pa.list_(pa.string()), [str(2**127 - 1)]),
        ("INTERVAL 3 DAY - INTERVAL 1 HOUR", pa.duration("us"), dt.timedelta(hours=71)),
        ("INTERVAL 1 YEAR", pa.month_day_nano_interval(), (12, 0, 0)),
        ("'12:00:00+02'::TIMETZ", pa.string(), "12:00:00+02"),
    ],
)
def test_a_type_that_arrow_lacks_keeps_its_value(orders, expression, kind, value):
    column = dabble.connect(orders).sql(f"SELECT {expression}").to_arrow().column(0)
    assert (column.type, column[0].as_py()) == (kind, value)


def test_it_lives_beside_the_duckdb_package():
    returned = round_trip(duckdb.sql("SELECT range AS n FROM range(5000)")).to_arrow()
    assert duckdb.from_arrow(returned).aggregate("sum(n)").fetchall() == [(4999 * 2500,)]
