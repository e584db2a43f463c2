"""What the servers of all protocols share: the requests that they get, and the turns that their model plays."""

import base64
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

KEY = "test-key-0123456789"
MODEL = "scripted"
WINDOW = 200_000


@dataclass
class Request:
    method: str
    path: str
    # The names are in lower case.
    headers: dict[str, str]
    body: Json


@dataclass
class Call:
    id: str
    name: str
    arguments: Json


@dataclass
class Turn:
    """One reply of the model, in no protocol's form."""

    number: int
    text: str
    calls: list[Call] = field(default_factory=list)

    @property
    def thought(self) -> str:
        return f"Thinking about step {self.number}."

    def signature(self, index: int = 0) -> str:
        return base64.b64encode(f"signed {self.number}.{index}".encode()).decode()


class Refusal(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Provider:
    """A server's protocol. It refuses what the real one refuses, and a history that is not as it sent it."""

    name: str
    llm: str

    def variables(self, url: str) -> dict[str, str]:
        raise NotImplementedError

    def look_up(self, request: Request) -> Json | None:
        """The answer to a request that is not for a reply."""
        return None

    def read(self, request: Request, turns: list[Turn]) -> list[str]:
        """Checks a request against the model's turns, and returns the results of the calls in it."""
        raise NotImplementedError

    def events(self, turn: Turn) -> Iterator[Json]:
        """Each is checked against the SDK's type."""
        raise NotImplementedError

    def frame(self, event: Json) -> str:
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    def ending(self) -> str:
        return ""

    def error(self, refusal: Refusal) -> Json:
        return {"error": {"message": str(refusal), "type": "invalid_request_error", "param": None, "code": None}}

    def mistakes(self) -> dict[str, Callable[[Request], object]]:
        """Ways to spoil a sound request, each under words of the refusal that it must get."""
        raise NotImplementedError


def refuse_unless(holds: object, message: str, status: int = 400) -> None:
    if not holds:
        raise Refusal(message, status)


def pieces(text: str) -> list[str]:
    return [text[start : start + 12] for start in range(0, len(text), 12)]


def turns_told(turns: list[Turn], results: int) -> list[Turn]:
    """The turns that a history with this many results must hold."""
    told: list[Turn] = []
    while sum(len(turn.calls) for turn in told) < results:
        told.append(turns[len(told)])
    return told
