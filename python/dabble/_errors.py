from __future__ import annotations

from ._text import visible


class Error(Exception):
    """A failure: `message` has the cause and the place, and `hint` the way out.

    `kind` is one of usage, forbidden, not_found, conflict, stopped, query, limit, provider and failed.
    """

    # What a traceback calls it.
    __module__ = "dabble"

    def __init__(self, message: str, hint: str | None = None, kind: str = "failed") -> None:
        super().__init__(message, hint, kind)
        self.message = message
        self.hint = hint
        self.kind = kind

    def __str__(self) -> str:
        return visible(f"{self.message}\nhint: {self.hint}" if self.hint else self.message)


class DataWarning(UserWarning):
    """Something that may make a result wrong, such as a file that was left out or a join that repeats rows."""
