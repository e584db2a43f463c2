"""Turns Arrow into DataFrames. Their libraries are slow to import, so each is imported where it is used."""

from __future__ import annotations

import importlib.util
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ._errors import Error

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

UNITS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def read(stream: bytes) -> pyarrow.Table:
    import pyarrow

    return pyarrow.ipc.open_stream(stream).read_all()


def to_pandas(table: pyarrow.Table) -> pandas.DataFrame:
    require("pandas")
    import pandas

    check_times(table)
    return pandas.DataFrame({name: pandas_column(table[name]) for name in table.column_names}, copy=False)


def pandas_column(column: Any) -> Any:
    """In the usual dtype wherever that holds each value as it is."""
    import pandas
    import pyarrow
    from pyarrow import types

    if types.is_dictionary(column.type):
        # An ENUM's codes are unsigned, which older releases of pyarrow cannot hand to pandas.
        column = column.cast(pyarrow.dictionary(pyarrow.int32(), column.type.value_type))
    # NumPy has no null for these, and would turn integers into floats, rounding the long ones.
    if column.null_count and (types.is_integer(column.type) or types.is_boolean(column.type)):
        nullable = pandas.array(column.slice(0, 0).to_numpy()).dtype
        return column.to_pandas(types_mapper=lambda _: nullable)
    if not types.is_nested(column.type):
        # This fails on a date or a time that Python's own types cannot hold.
        with suppress(ValueError):
            # Without the copy, some columns could not be written to.
            return column.to_pandas().copy()
    return pandas.Series(column, dtype=pandas.ArrowDtype(column.type))


def to_polars(table: pyarrow.Table) -> polars.DataFrame:
    require("polars")
    import polars

    for field in table.schema:
        if any(kind in str(field.type) for kind in ("month_day_nano_interval", "sparse_union")):
            message = f"Polars has no type for the column {field.name}, which is {field.type}"
            raise Error(message, "cast it to VARCHAR in the query, or use to_pandas().", "usage")
    check_times(table)
    return polars.DataFrame(table)


def check_times(table: pyarrow.Table) -> None:
    """A DataFrame would show infinity as some day, and 24:00 as 00:00 or as null."""
    import pyarrow
    import pyarrow.compute
    from pyarrow import types

    for name, column in zip(table.column_names, table.columns, strict=True):
        kind = column.type
        if types.is_time(kind):
            end, what = 24 * 60 * 60 * UNITS_A_SECOND[kind.unit], "the time 24:00"
        elif types.is_date(kind) or types.is_timestamp(kind):
            end, what = 2 ** (kind.bit_width - 1) - 1, "an infinite date"
        else:
            continue
        numbers = column.cast(pyarrow.int32() if kind.bit_width == 32 else pyarrow.int64())
        if (pyarrow.compute.max(pyarrow.compute.abs(numbers)).as_py() or 0) >= end:
            hint = "cast it to VARCHAR in the query, or turn that value into NULL with nullif()."
            raise Error(f"column {name} has {what}, which a DataFrame cannot hold", hint, "usage")


def require(library: str) -> None:
    if importlib.util.find_spec(library) is None:
        raise ImportError(f"this needs {library}; install it with `pip install {library}`", name=library)
