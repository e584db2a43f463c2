"""What a connection returns. Each holds all its rows, and so outlasts the connection."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from . import _display, _from_arrow
from ._errors import DataWarning, Error
from ._text import visible

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str = field(repr=False)

    def _repr_html_(self) -> str:
        return _display.html([self._part()])

    def _part(self) -> _display.Part:
        return _display.picture(self.title, self.svg)


@dataclass(frozen=True)
class Query:
    sql: str
    on: str | None
    """The remote source that ran it."""
    save_as: str | None
    """The scratch table that its rows were saved as."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The rows of a query. Each way of taking them issues its warnings, as `DataWarning`."""

    sql: str
    warnings: list[str]
    """What may make the rows wrong."""
    _table: pyarrow.Table | None

    def to_arrow(self) -> pyarrow.Table:
        return self._rows()

    def to_pandas(self) -> pandas.DataFrame:
        return _from_arrow.to_pandas(self._rows())

    def to_polars(self) -> polars.DataFrame:
        return _from_arrow.to_polars(self._rows())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        return self._rows().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return _display.text(self._parts())

    def _repr_html_(self) -> str:
        return _display.html(self._parts())

    def _rows(self) -> pyarrow.Table:
        if self._table is None:
            raise self._why_no_rows()
        for warning in self.warnings:
            warnings.warn(visible(warning), DataWarning, stacklevel=3)
        return self._table

    def _why_no_rows(self) -> Error:
        return Error("there are no rows")

    def _parts(self) -> list[_display.Part]:
        table = [] if self._table is None else [_display.table(self._table)]
        return [*table, *map(_display.warning, self.warnings)]


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Result):
    """How a question ended. `sql` is the query behind its table, or empty if it has none."""

    outcome: Literal["answered", "declined", "budget"]
    text: str
    """The answer, or why there is none."""
    hint: str | None
    suggestions: list[str]
    """Questions that could be answered in place of one that was declined."""
    reading: str | None
    """How the planner read the question, where it says so apart from the answer."""
    definitions: dict[str, str]
    """What a project defines, and the answer rests on."""
    queries: list[Query]
    """All that ran, in order."""
    charts: list[Chart]
    run: str
    """The ID of its record, as `dabble runs` takes it."""

    def _why_no_rows(self) -> Error:
        if self.outcome == "answered":
            return Error("the answer has no table", "read its `text`, or ask for rows.")
        return Error(f"there is no answer, and so no table: {self.text}", self.hint)

    def _parts(self) -> list[_display.Part]:
        heading = {"answered": "", "declined": "Declined: ", "budget": "No answer: "}[self.outcome]
        remarks = [
            *([f"Reading: {self.reading}"] if self.reading else []),
            *(f"Definition of {name}: {text}" for name, text in self.definitions.items()),
            *([f"Hint: {self.hint}"] if self.hint else []),
        ]
        groundwork = [query for query in self.queries if query.save_as and query.sql != self.sql]
        return [
            _display.prose(heading + self.text),
            *(chart._part() for chart in self.charts),
            *super()._parts(),
            *map(_display.remark, remarks),
            *(_display.code(f"-- saved as {query.save_as}\n{query.sql}") for query in groundwork),
            *([_display.code(self.sql)] if self.sql else []),
        ]


@dataclass(frozen=True, repr=False)
class ToolOutput:
    text: str
    """What a model would read, with the warnings."""
    data: Any
    """What `dabble tool --json` prints."""
    warnings: list[str]
    charts: list[Chart]

    def __repr__(self) -> str:
        return visible(self.text)

    def _repr_html_(self) -> str:
        charts = [chart._part() for chart in self.charts]
        return _display.html([*charts, *map(_display.warning, self.warnings)] if charts else [_display.code(self.text)])
