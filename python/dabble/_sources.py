"""What `connect` is given, as the server takes it."""

from __future__ import annotations

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from . import _frames
from ._errors import Error
from ._frames import Frame
from ._http import Client


class Sources:
    """Gives each source its entry in the request's `data`, and uploads what the server cannot read by itself."""

    def __init__(self, client: Client, leftovers: ExitStack | None) -> None:
        """`leftovers` deletes the uploads from a server that is not ours."""
        self._client = client
        self._leftovers = leftovers

    def unnamed(self, source: object) -> str:
        if not isinstance(source, (str, os.PathLike)):
            hint = "give a DataFrame its table's name, as in connect(orders=frame), and several paths one by one."
            raise Error(f"a {type(source).__name__} is not a path or a URL", hint, "usage")
        return self._located(source, alias=None)

    def named(self, name: str, source: Frame | str | os.PathLike[str]) -> str:
        if not name.isidentifier():
            raise Error(f"{name!r} cannot be a table's name", "use letters, digits and `_`.", "usage")
        if isinstance(source, (str, os.PathLike)):
            return self._located(source, alias=name)
        with tempfile.TemporaryFile() as file:
            _frames.write(name, source, file)
            file.seek(0)
            return self._upload(f"{name}.arrow", file)

    def _located(self, source: str | os.PathLike[str], alias: str | None) -> str:
        location = os.path.expanduser(source)
        if self._leftovers is not None and os.path.isfile(location):
            path = Path(location)
            with path.open("rb") as file:
                return self._upload(alias + "".join(path.suffixes) if alias else path.name, file)
        if isinstance(source, os.PathLike) or os.path.exists(location):
            location = os.path.abspath(location)
        return f"{alias}={location}" if alias else location

    def _upload(self, name: str, file: IO[bytes]) -> str:
        dataset = self._client.upload(name, file)
        if self._leftovers is not None:
            self._leftovers.callback(self._client.discard, f"datasets/{dataset}")
        return dataset
