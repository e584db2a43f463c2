"""Turns DataFrames into Arrow and back. Their libraries are slow to import, so each is imported where it is used."""

from __future__ import annotations

import importlib.util
import sys
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any, Protocol

from ._errors import Error

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Frame(Protocol):
    """A DataFrame of pandas or Polars, an Arrow table, or anything else that gives an Arrow stream."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def write(name: str, frame: Frame, file: IO[bytes]) -> None:
    import pyarrow

    try:
        batches = batches_of(name, frame)
        with pyarrow.ipc.new_stream(file, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as cause:
        message = f"cannot convert {name} to Arrow: {'; '.join(map(str, cause.args))}"
        raise Error(message, "give each column one name and one type, as with `.astype(str)`.", "usage") from None


def batches_of(name: str, frame: Any) -> pyarrow.RecordBatchReader:
    import pyarrow

    # Whoever made a DataFrame has imported its library.
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, (pandas.DataFrame, pandas.Series)):
        return from_pandas(pandas.DataFrame(frame)).to_reader()
    if not hasattr(frame, "__arrow_c_stream__"):
        hint = "give a DataFrame of pandas or Polars, an Arrow table, or a path. Collect a lazy frame first."
        raise Error(f"{name} is a {type(frame).__name__}, which dabble cannot read", hint, "usage")
    return pyarrow.RecordBatchReader.from_stream(frame)


def from_pandas(frame: pandas.DataFrame) -> pyarrow.Table:
    import pyarrow

    index = frame.index
    only_counts_rows = index.names == [None] and index.dtype.kind in "iu"
    frame = frame.reset_index(drop=only_counts_rows, allow_duplicates=True)
    # A pivot's columns have several levels.
    levels = (label if isinstance(label, tuple) else (label,) for label in frame.columns)
    names = ["_".join(str(level) for level in label if level != "") for label in levels]
    return pyarrow.Table.from_pandas(frame.set_axis(names, axis="columns"), preserve_index=False)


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
