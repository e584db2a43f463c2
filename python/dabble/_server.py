"""A server for this interpreter alone. It ends when its standard input closes, however the interpreter ends."""

from __future__ import annotations

import logging
import os
import subprocess
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path

from ._errors import Error

PROGRAM = Path(__file__).parent / "bin" / "dabble"
# The server gives its work ten seconds to end.
STOP_SECONDS = 15

running: weakref.WeakSet[PrivateServer] = weakref.WeakSet()


class PrivateServer:
    def __init__(self, flags: Sequence[str]) -> None:
        try:
            self._process = subprocess.Popen(
                [PROGRAM, "serve", "--private", "--port=0", *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                # Ctrl-C is for the run, and must not reach the server.
                start_new_session=True,
            )
        except OSError as cause:
            raise Error(f"cannot start {PROGRAM}: {cause.strerror}", "install dabble's wheel again.") from None
        running.add(self)
        assert self._process.stdout and self._process.stderr
        try:
            with self._process.stdout:
                self.link = self._process.stdout.readline()
            if not self.link.startswith("http"):
                raise failure_to_start(self._process.stderr.read())
        except BaseException:
            self.stop()
            self._process.stderr.close()
            raise
        threading.Thread(target=log, args=(self._process,), daemon=True).start()

    def stop(self) -> None:
        self.let_go()
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def let_go(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()


def log(process: subprocess.Popen[str]) -> None:
    assert process.stderr
    with process.stderr:
        for line in process.stderr:
            logging.getLogger("dabble").info("%s", line.rstrip())


def failure_to_start(said: str) -> Error:
    message, _, hint = said.strip().removeprefix("error: ").partition("\n hint: ")
    return Error(message or "dabble ended before it served", hint or None)


def let_go_of_all() -> None:
    for server in running:
        server.let_go()


# A forked child would hold the pipe open, and so keep the server alive.
os.register_at_fork(after_in_child=let_go_of_all)
