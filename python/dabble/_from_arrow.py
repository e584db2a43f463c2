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


def read(stream: bytes) -> pyarrow.Table:
    import pyarrow

    return pyarrow.ipc.open_stream(stream).read_all()


def to_pandas(table: pyarrow.Table) -> pandas.DataFrame:
    require("pandas")
    import pandas

    return pandas.DataFrame({name: pandas_column(table[name]) for name in table.column_names}, copy=False)


def pandas_column(column: Any) -> Any:
    """In the usual dtype wherever that holds each value as it is."""
    import pandas
    from pyarrow import types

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
    return polars.DataFrame(table)


def require(library: str) -> None:
    if importlib.util.find_spec(library) is None:
        raise ImportError(f"this needs {library}; install it with `pip install {library}`", name=library)
