"""A conversation about some data, on a server of this interpreter's own or on one that is running."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from . import _from_arrow
from ._errors import DataWarning, Error
from ._http import Client, error_of
from ._results import Answer, Chart, Query, Result, ToolOutput
from ._server import PrivateServer
from ._sources import Sources
from ._text import visible
from ._to_arrow import Frame

if TYPE_CHECKING:
    import pyarrow
    from typing_extensions import Self


def connect(
    *data: str | os.PathLike[str],
    llm: str | None = None,
    flags: Sequence[str] = (),
    server: str | None = None,
    **named: Frame | str | os.PathLike[str],
) -> Connection:
    """Loads the data, and starts a conversation about it.

    Args:
        data: What `-d` takes: files, folders, projects, URLs and saved datasets. With none, and nothing named, the
            data is the current folder's project, or else the bundled bank.
        llm: The planner, as `--llm` takes it. By default, the one that `dabble setup` chose.
        flags: More flags of `dabble serve`, such as `--refresh`, `--strict` or `--effort=high`.
        server: The link of a running `dabble serve`, with any token. Files and DataFrames are uploaded to it.
        named: DataFrames, each of which becomes the table of its name; or sources, under their aliases.
    """
    check_options(llm, flags, server)
    with ExitStack() as cleanup:
        if server is None:
            private = PrivateServer([*flags, *([] if llm is None else [f"--llm={llm}"])])
            cleanup.callback(private.stop)
            client = Client(private.link)
        else:
            client = Client(server)
        # A private server removes all that it was given when it ends, and keeps the records of its runs.
        leftovers = None if server is None else cleanup
        sources = Sources(client, leftovers)
        entries = [*map(sources.unnamed, data), *map(sources.named, named, named.values())]
        started = client.call("POST", "conversations", {"data": entries})
        if leftovers is not None:
            leftovers.callback(client.discard, f"conversations/{started['id']}")
            check_planner(llm, started["planner"]["name"])
        for warning in started["warnings"]:
            warnings.warn(visible(warning), DataWarning, stacklevel=2)
        return Connection(client, started, cleanup.pop_all())


class Connection:
    """Made by `connect`. It is closed by `with`, by `close`, and when nothing refers to it any more."""

    def __init__(self, client: Client, started: dict[str, Any], cleanup: ExitStack) -> None:
        self._client = client
        self._id = started["id"]
        # Nothing is sent to another planner than this one.
        self._planner = started["planner"]
        self._name = started["dataset"]
        self._close = weakref.finalize(self, close_in, os.getpid(), cleanup)

    @property
    def tables(self) -> dict[str, dict[str, str]]:
        """Each table's columns, with their types."""
        tables = self._client.call("GET", self._path(""))["tables"]
        return {table["name"]: {column["name"]: column["type"] for column in table["columns"]} for table in tables}

    @property
    def notes(self) -> list[str]:
        """What the load left out, converted or guessed. Its warnings come first."""
        shown = self._client.call("GET", self._path(""))
        return [*shown["warnings"], *shown["notes"]]

    def ask(self, question: str, on_event: Callable[[dict[str, Any]], object] | None = None) -> Answer:
        """Answers a question, which may follow up on earlier ones. `on_event` gets each event of the HTTP API."""
        request = {"question": question, "planner": self._planner}
        with closing(self._client.events(self._path("/ask"), request)) as events:
            for event in events:
                if on_event is not None:
                    on_event(event)
                if event["event"] == "failed":
                    raise error_of(event["error"])
                if event["event"] == "finished":
                    return self._answer(event["turn"])
        raise Error("the server hung up before the answer", "check that it is still running. Then connect again.")

    def sql(self, select: str) -> Result:
        """Runs one SELECT, with the checks that a planner's query gets."""
        turn = self._client.call("POST", self._path("/sql"), {"sql": select})
        return Result(select, turn["warnings"], self._take(turn["result"]))

    def call(self, tool: str, /, **arguments: object) -> ToolOutput:
        """Calls a tool, as a planner would. What it saves with `save_as` is a table for later queries."""
        request = {"arguments": arguments, "planner": self._planner}
        output = self._client.call("POST", self._path(f"/tools/{quote(str(tool), safe='')}"), request)
        return ToolOutput(output["text"], output["data"], output["warnings"], charts_of(output))

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = f"asking {self._planner['name']}" if self._close.alive else "closed"
        return visible(f"<dabble.Connection to {self._name}, {state}>")

    def _path(self, rest: str) -> str:
        if not self._close.alive:
            raise Error("the connection is closed", "connect again.", "usage")
        return f"conversations/{self._id}{rest}"

    def _answer(self, turn: dict[str, Any]) -> Answer:
        if turn["error"]:
            raise error_of(turn["error"])
        result = turn["result"]
        return Answer(
            sql=result["sql"] if result else "",
            warnings=turn["warnings"],
            _table=self._take(result) if result and result["id"] else None,
            outcome=turn["outcome"],
            text=turn["answer"],
            hint=turn["hint"],
            suggestions=turn["suggestions"],
            reading=turn["reading"],
            definitions={used["name"]: used["text"] for used in turn["definitions"]},
            queries=[Query(query["sql"], query["on"], query["save_as"]) for query in turn["queries"]],
            charts=charts_of(turn),
            run=turn["run"],
        )

    def _take(self, result: dict[str, Any]) -> pyarrow.Table:
        """Moves the rows here, so that a long-lived connection does not fill the server's disk."""
        path = self._path(f"/results/{result['id']}")
        try:
            return _from_arrow.read(self._client.download(f"{path}/arrow"))
        finally:
            self._client.discard(path)


def charts_of(reply: dict[str, Any]) -> list[Chart]:
    return [Chart(chart["title"], chart["svg"]) for chart in reply["charts"]]


def check_options(llm: object, flags: object, server: object) -> None:
    is_right = {
        "llm": isinstance(llm, str | None),
        "flags": isinstance(flags, list | tuple) and all(isinstance(flag, str) for flag in flags),
        "server": isinstance(server, str | None),
    }
    for name in (name for name, right in is_right.items() if not right):
        form = 'a list, such as ["--refresh"]' if name == "flags" else "text"
        raise Error(f"`{name}` has to be {form}", "it is an option, so no table can have that name.", "usage")
    if server is not None and flags:
        raise Error("a running server has its own flags", "leave out `flags`, or `server`.", "usage")


def check_planner(wanted: str | None, actual: str) -> None:
    if wanted not in (None, actual):
        message = f"the server's planner is {actual}, and not {wanted}"
        raise Error(message, "leave out `llm`, or start the server with that one.", "conflict")


def close_in(process: int, cleanup: ExitStack) -> None:
    # A forked child that ends must leave its parent's conversation alone.
    if os.getpid() == process:
        cleanup.close()
