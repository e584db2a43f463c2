"""What `connect` is given, as the server takes it."""

from __future__ import annotations

import os
import tempfile
from contextlib import ExitStack
from typing import IO

from . import _to_arrow
from ._errors import Error
from ._http import Client
from ._to_arrow import Frame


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
        if isinstance(source, str) and not os.path.exists(source.partition("?")[0]):
            alias, has_alias, location = source.partition("=")
            if has_alias and alias.isidentifier():
                return self._located(location, alias)
        return self._located(source, alias=None)

    def named(self, name: str, source: Frame | str | os.PathLike[str]) -> str:
        if not name.isidentifier():
            raise Error(f"{name!r} cannot be a table's name", "use letters, digits and `_`.", "usage")
        if isinstance(source, (str, os.PathLike)):
            return self._located(source, alias=name)
        with tempfile.TemporaryFile() as file:
            _to_arrow.write(name, source, file)
            file.seek(0)
            return self._upload(file, f"{name}.arrow")

    def _located(self, source: str | os.PathLike[str], alias: str | None) -> str:
        location = os.path.expanduser(source)
        path, _, options = (location, "", "") if os.path.exists(location) else location.partition("?")
        if self._leftovers is not None and os.path.isfile(path):
            with open(path, "rb") as file:
                return self._upload(file, os.path.basename(path), alias, options)
        if isinstance(source, os.PathLike) or os.path.exists(path):
            location = os.path.join(os.getcwd(), location)
        return f"{alias}={location}" if alias else location

    def _upload(self, content: IO[bytes], name: str, alias: str | None = None, options: str | None = None) -> str:
        dataset = self._client.upload(content, file=name, alias=alias, options=options)
        if self._leftovers is not None:
            self._leftovers.callback(self._client.discard, f"datasets/{dataset}")
        return dataset
