"""`explain_change` beside pandas, on 10 million rows of 10 columns with a fall planted in them."""

import statistics
import time
from typing import Any

import numpy as np
import pandas as pd
from binary import Dabble

ROWS = 10_000_000
VALUES = {"region": 8, "product": 200, "channel": 3, "plan": 4, "country": 40, "device": 5, "seller": 900, "size": 6}
CAUSES = {
    "one segment": {"region": "region 2"},
    "a pair": {"region": "region 2", "channel": "channel 1"},
}
MOST_SECONDS = 5.0
TURNS = 3


def sales(cause: dict[str, str]) -> Any:
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"day": np.datetime64("2024-05-01", "ms") + random.integers(0, 61, ROWS) * 86_400_000})
    for name, count in VALUES.items():
        frame[name] = pd.Categorical.from_codes(random.integers(0, count, ROWS), [f"{name} {n}" for n in range(count)])
    is_hit = (frame.day >= "2024-06-01") & np.all([frame[name] == value for name, value in cause.items()], axis=0)
    return frame.assign(amount=(random.gamma(2, 40, ROWS) * np.where(is_hit, 0.6, 1.0)).round(2))


def by_hand(file: Any) -> tuple[float, float]:
    """What an analyst would do: the change by each column alone. Returns the seconds, and the whole change."""
    started = time.perf_counter()
    frame = pd.read_parquet(file)
    signed = frame.amount.where(frame.day >= "2024-06-01", -frame.amount)
    parts = [signed.groupby(frame[name], observed=True).sum() for name in VALUES]
    return time.perf_counter() - started, float(parts[0].sum())


def compare(dabble: Dabble) -> bool:
    print(f"| planted in, median of {TURNS} | dabble | pandas, columns alone | ratio | found | parts less the whole |")
    print("|---|--:|--:|--:|---|--:|")
    met = True
    for name, cause in CAUSES.items():
        dabble.load(sales(cause))
        arguments = {"sql": "FROM cases", "period": "day", "before": "2024-05", "after": "2024-06", "value": "amount"}
        turns = [
            (dabble.timed("explain_change", **arguments), by_hand(dabble.work / "cases.parquet")) for _ in range(TURNS)
        ]
        ours, theirs = (statistics.median(seconds for seconds, _ in side) for side in zip(*turns, strict=True))
        (_, data), (_, whole) = turns[-1]
        found = {part["column"]: part["value"] for part in data["drivers"][0]["segment"]}
        gap = sum(driver["change"] for driver in data["drivers"]) - whole
        times = f"{ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f}"
        print(f"| {name} | {times} | {' and '.join(found.values())} | {gap:.2f} |", flush=True)
        met &= ours < MOST_SECONDS and found == cause and abs(gap) < 0.05
    return met
