#!/usr/bin/env python3
"""Times a DataFrame's way into dabble and out again, beside the duckdb package in the same process.

Run it where dabble's wheel, pandas, Polars and duckdb are installed. docs/performance.md has the figures.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import numpy as np
import pandas as pd
import polars as pl

import dabble

seconds: dict[tuple[str, str], list[float]] = defaultdict(list)


def orders(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "customer": random.integers(0, 50_000, rows),
            "amount": random.random(rows) * 500,
            "paid": random.random(rows) < 0.9,
            "placed": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 10**8, rows), unit="s"),
            "country": random.choice(["Norway", "Sweden", "Portugal", "France"], rows),
            "reference": [f"order-{number:x}" for number in random.integers(0, 2**62, rows)],
        }
    )


@contextmanager
def timed(step: str, tool: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[step, tool].append(time.perf_counter() - started)


def one_round(library: str, frame: pd.DataFrame | pl.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DABBLE_HOME"] = folder
        with timed(f"{library} in", "dabble"):
            db = dabble.connect(orders=frame, llm="builtin")
        with db, timed(f"{library} out", "dabble"):
            result = db.sql("FROM orders")
            ours = result.to_pandas() if library == "pandas" else result.to_polars()
        with timed(f"{library} in", "duckdb"):
            peer = duckdb.connect(f"{folder}/peer.duckdb")
            peer.register("frame", frame)
            peer.execute("CREATE TABLE orders AS FROM frame")
        with peer, timed(f"{library} out", "duckdb"):
            theirs = peer.sql("FROM orders").df() if library == "pandas" else peer.sql("FROM orders").pl()
    if not all(list(returned["reference"]) == list(frame["reference"]) for returned in (ours, theirs)):
        raise SystemExit("the rows that came back differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    frame = orders(options.rows)
    for _ in range(options.rounds):
        one_round("pandas", frame)
        one_round("Polars", pl.from_pandas(frame))
    print("| step | dabble | duckdb | ratio |\n|---|---:|---:|---:|")
    for step in dict.fromkeys(step for step, _ in seconds):
        ours, theirs = (statistics.median(seconds[step, tool]) for tool in ("dabble", "duckdb"))
        print(f"| {step} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
