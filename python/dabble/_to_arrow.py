"""Turns a DataFrame into Arrow, or says what would be lost."""

from __future__ import annotations

import datetime
import numbers
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import IO, TYPE_CHECKING, Any, Protocol

from ._errors import Error

if TYPE_CHECKING:
    import pandas
    import pyarrow


ONE_TYPE = "give the column one type, as with `.astype(str)`."
# Types whose values can share a column. The first that fits counts.
KINDS: list[tuple[Any, str]] = [
    (bool, "bool"),
    (numbers.Number, "number"),
    (str, "str"),
    (bytes, "bytes"),
    (datetime.datetime, "datetime"),
    (datetime.timedelta, "timedelta"),
    (Mapping, "dict"),
    (Collection, "list"),
]


class Frame(Protocol):
    """A DataFrame of pandas or Polars, an Arrow table, or anything else that gives an Arrow stream."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def write(name: str, frame: Frame, file: IO[bytes]) -> None:
    import pyarrow

    try:
        batches = batches_of(frame)
        check_names(batches.schema.names)
        for column in batches.schema:
            check_fields(column.name, column.type)
        with pyarrow.ipc.new_stream(file, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
    except Error as error:
        raise Error(f"cannot read {name}: {error.message}", error.hint, "usage") from None
    except pyarrow.ArrowException as cause:
        raise Error(f"cannot read {name}: {cause}") from None


def batches_of(frame: Any) -> pyarrow.RecordBatchReader:
    import pyarrow

    # Whoever made a DataFrame has imported its library.
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(frame, pandas.DataFrame | pandas.Series):
        return from_pandas(pandas.DataFrame(frame)).to_reader()
    if polars and isinstance(frame, polars.DataFrame | polars.Series):
        frame = polars.DataFrame(frame)
        for name in (name for name, kind in frame.schema.items() if kind == polars.Object):
            raise Error(f"column {name} holds Python objects", "convert it to text, or leave it out.")
        return frame.to_arrow().to_reader()
    if not hasattr(frame, "__arrow_c_stream__"):
        hint = "give a DataFrame of pandas or Polars, an Arrow table, or a path. Collect a lazy frame first."
        raise Error(f"it is a {type(frame).__name__}", hint)
    return pyarrow.RecordBatchReader.from_stream(frame)


def check_fields(column: str, kind: pyarrow.DataType) -> None:
    fields = [kind.field(at) for at in range(kind.num_fields)]
    check_names([field.name for field in fields], f"fields of {column}")
    for field in fields:
        check_fields(column, field.type)


def check_names(names: list[str], called: str = "columns") -> None:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise Error(f"two {called} are called {name}, case aside", "rename one; SQL could not tell them apart.")
        seen.add(name.lower())


def from_pandas(frame: pandas.DataFrame) -> pyarrow.Table:
    import pandas
    import pyarrow

    index = frame.index
    only_counts_rows = index.names == [None] and index.dtype.kind in "iu"
    repeats_columns = all(
        name in frame.columns and frame[name].equals(index.get_level_values(at).to_series(index))
        for at, name in enumerate(index.names)
    )
    frame = frame.reset_index(drop=only_counts_rows or repeats_columns, allow_duplicates=True)
    # A pivot's columns have several levels.
    levels = (label if isinstance(label, tuple) else (label,) for label in frame.columns)
    names = ["_".join(str(level) for level in label if level != "") for label in levels]
    check_names(names)
    frame = frame.set_axis(names, axis="columns")
    for name in names:
        column = frame[name]
        values = column.cat.categories if isinstance(column.dtype, pandas.CategoricalDtype) else column
        if values.dtype == object:
            check_objects(name, values.to_numpy())
        elif values is not column and isinstance(values.dtype, pandas.PeriodDtype | pandas.DatetimeTZDtype):
            # Arrow drops the frequency or the zone of a category.
            frame[name] = column.astype(values.dtype)
    try:
        return pyarrow.Table.from_pandas(frame, preserve_index=False)
    except (pyarrow.ArrowException, TypeError, ValueError) as cause:
        raise Error("; ".join(map(str, cause.args)), ONE_TYPE) from None
    except OverflowError:
        raise Error("it has an integer that int64 cannot hold", "convert its column to Decimal or to text.") from None


def check_objects(name: str, objects: Any) -> None:
    """Arrow would convert each value to the type of the first, and take a number among dates for a time in 1970."""
    import pandas

    values = pandas.Series(objects, dtype=object).dropna().to_numpy()
    values_by_type = {(type(value), getattr(value, "tzinfo", None) is not None): value for value in values}
    kinds = {kind_of(value) for value in values_by_type.values()}
    if len(kinds) > 1:
        raise Error(f"column {name} mixes {' and '.join(sorted(kinds))}", ONE_TYPE)
    if kinds == {"time with a zone"}:
        raise Error(f"column {name} has times of day with a zone, which Arrow lacks", ONE_TYPE)
    if kinds & {"datetime", "datetime with a zone", "timedelta"} and any(map(has_nanoseconds, values)):
        hint = "convert it with pandas.to_datetime or to_timedelta, or round it to microseconds."
        raise Error(f"column {name} has objects with nanoseconds, which would be cut", hint)
    if kinds == {"dict"}:
        by_key = defaultdict(list)
        for key, item in (pair for value in values for pair in value.items()):
            by_key[key].append(item)
        for key, items in by_key.items():
            check_objects(f"{name}.{key}", items)
    elif kinds == {"list"}:
        # An array with a dtype has one type already.
        lists = (value for value in values if getattr(value, "dtype", object) == object)
        check_objects(name, [item for items in lists for item in items])


def has_nanoseconds(value: object) -> bool:
    return bool(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def kind_of(value: object) -> str:
    general = (name for types, name in KINDS if isinstance(value, types))
    zone = "" if getattr(value, "tzinfo", None) is None else " with a zone"
    return next(general, type(value).__name__) + zone
