"""Calls dabble's tools on a DataFrame."""

import io
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

DATA = ("-d", "cases", "--session", "bench")


@dataclass(frozen=True)
class Dabble:
    binary: Path
    work: Path

    def run(self, *arguments: str | Path) -> str:
        home = {"DABBLE_HOME": str(self.work / "home"), "DABBLE_OFFLINE": "1", "DABBLE_LLM": "builtin"}
        command = [self.binary, *arguments]
        done = subprocess.run(command, env=os.environ | home, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr)
        return done.stdout

    def load(self, frame: Any) -> None:
        """As the table `cases`."""
        file = self.work / "cases.parquet"
        frame.to_parquet(file, index=False)
        self.run("load", file, "--name", "cases")

    def tool(self, name: str, **arguments: object) -> Any:
        return json.loads(self.run("tool", name, json.dumps(arguments), *DATA, "--json"))

    def timed(self, name: str, **arguments: object) -> tuple[float, Any]:
        """The seconds of the whole command, and its data."""
        started = time.perf_counter()
        data = self.tool(name, **arguments)
        return time.perf_counter() - started, data

    def rows(self, sql: str) -> Any:
        return pd.read_csv(io.StringIO(self.run("sql", sql, *DATA, "--format", "csv")))
