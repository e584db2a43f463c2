"""Calls dabble's HTTP API. Each request has a connection of its own, since hanging up is what stops its work."""

from __future__ import annotations

import http.client
import json
import secrets
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any
from urllib.parse import urlencode, urlsplit

from ._errors import Error

CONNECT_SECONDS = 20
BLOCK_BYTES = 1 << 20


class Client:
    def __init__(self, link: str) -> None:
        """`link` is what `dabble serve` prints, with any token in it."""
        address, _, token = link.strip().partition("#token=")
        try:
            self._url = urlsplit(address)
            self._port = self._url.port
        except ValueError:
            raise not_a_link() from None
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise not_a_link()
        self._host = self._url.hostname
        self._headers = {"Dabble-Visitor": secrets.token_hex(16)}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def call(self, method: str, path: str, body: object = None) -> Any:
        with self._request(method, path, encoded(body)) as reply:
            return json.loads(reply.read() or "null")

    def discard(self, path: str) -> None:
        # It may be gone already, or the server may be.
        with suppress(Error):
            self.call("DELETE", path)

    def download(self, path: str) -> bytes:
        with self._request("GET", path, None) as reply:
            return reply.read()

    def upload(self, content: IO[bytes], **parameters: str | None) -> str:
        """Returns the ID of the new dataset."""
        path = f"datasets?{urlencode({name: value for name, value in parameters.items() if value})}"
        with self._request("POST", path, content, "application/octet-stream") as reply:
            return str(json.load(reply)["id"])

    def events(self, path: str, body: object) -> Generator[dict[str, Any], None, None]:
        with self._request("POST", path, encoded(body)) as reply:
            yield from map(json.loads, reply)

    @contextmanager
    def _request(
        self, method: str, path: str, body: bytes | IO[bytes] | None, content_type: str = "application/json"
    ) -> Iterator[http.client.HTTPResponse]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        connection = kind(self._host, self._port, timeout=CONNECT_SECONDS, blocksize=BLOCK_BYTES)
        try:
            connection.connect()
            # The server has its own limits on time.
            connection.sock.settimeout(None)
            try:
                headers = {**self._headers, "Content-Type": content_type}
                connection.request(method, f"{self._url.path.rstrip('/')}/v1/{path}", body, headers)
            except (BrokenPipeError, ConnectionResetError):
                # The server refused the body before its end, and its reply says why.
                pass
            with connection.getresponse() as reply:
                if reply.status >= http.HTTPStatus.MULTIPLE_CHOICES:
                    raise refusal(reply)
                yield reply
        except (OSError, http.client.HTTPException, json.JSONDecodeError) as cause:
            message = f"no proper reply from the server at {self._host}:{connection.port}: {cause}"
            raise Error(message, "check that it is dabble's, and still running. Then connect again.") from None
        finally:
            connection.close()


def encoded(body: object) -> bytes | None:
    try:
        return None if body is None else json.dumps(body, default=plain, allow_nan=False).encode()
    except ValueError as cause:
        raise Error(f"an argument cannot be sent: {cause}", "give a finite number, or None.", "usage") from None


def plain(value: Any) -> object:
    """NumPy's numbers and arrays and pandas' indexes as Python's own, and a date or the like as text."""
    if getattr(getattr(value, "dtype", None), "kind", None) == "M":
        # `tolist` would count a time's nanoseconds.
        value = value.astype(str)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def error_of(told: dict[str, Any]) -> Error:
    return Error(told["message"], told["hint"], told["kind"])


def refusal(reply: http.client.HTTPResponse) -> Error:
    try:
        return error_of(json.load(reply))
    except (ValueError, KeyError, TypeError):
        return Error(f"the server answered with status {reply.status}", "check that the link is dabble's.")


def not_a_link() -> Error:
    # The link is not repeated, since it may hold the token.
    return Error("`server` is not a link", "give what `dabble serve` prints, such as http://127.0.0.1:7860/.", "usage")
