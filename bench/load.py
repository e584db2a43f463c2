#!/usr/bin/env python3
"""Time a cold `dabble load` against the usual Python pipeline, in turn, and check that both hold the same rows.

    load.py DABBLE FOLDER [WORKLOAD ...] [--scale 1.0] [--rounds 3] [--no-baseline]

FOLDER keeps the generated workloads between runs. Install requirements.txt first.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
from timing import MIB, Cost, measure

HERE = Path(__file__).parent
WORKLOADS = ["sqlite", "pgdump", "bson", "many", "mixed"]


def digests(database: Path, json_columns: set[tuple[str, str]]) -> dict[str, object]:
    """Each table's row count and the sum of its rows' hashes. The two sides space their JSON differently."""
    with duckdb.connect(str(database), read_only=True) as db:
        listing = "SELECT table_name, list(column_name ORDER BY column_name) FROM duckdb_columns()"
        tables = db.execute(f"{listing} WHERE NOT internal GROUP BY ALL").fetchall()
        found: dict[str, object] = {}
        for table, columns in tables:
            cells = (f'json("{c}")::VARCHAR' if (table, c) in json_columns else f'"{c}"::VARCHAR' for c in columns)
            found[table] = (
                columns,
                db.execute(f'SELECT count(*), sum(hash({", ".join(cells)})) FROM "{table}"').fetchone(),
            )
        return found


def check_same_rows(dabble: str, dataset: Path, home: Path, theirs: Path) -> None:
    ours = home / "export.duckdb"
    command = [dabble, "load", str(dataset), "--out", str(ours), "--json"]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"DABBLE_HOME": str(home)})
    tables = json.loads(done.stdout)["tables"]
    json_columns = {(t["name"], c["name"]) for t in tables for c in t["columns"] if c["type"] == "JSON"}
    # Not in this process: a child's peak memory starts from that of its parent.
    with ProcessPoolExecutor(1) as elsewhere:
        left, right = elsewhere.map(digests, [ours, theirs], [json_columns] * 2)
    if differing := sorted(name for name in left.keys() | right.keys() if left.get(name) != right.get(name)):
        sys.exit(f"{dataset.name}: the two sides differ in {differing[:5]}")


def mib(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / MIB


def compare(dabble: str, dataset: Path, rounds: int, with_baseline: bool) -> str:
    ours: list[Cost] = []
    theirs: list[Cost] = []
    with tempfile.TemporaryDirectory(dir=dataset.parent) as scratch:
        home, reference = Path(scratch) / "home", Path(scratch) / "reference.duckdb"
        for _ in range(rounds):
            if with_baseline:
                theirs.append(
                    measure([sys.executable, str(HERE / "reference_load.py"), str(dataset), str(reference)], home)
                )
            shutil.rmtree(home, ignore_errors=True)
            ours.append(measure([dabble, "load", str(dataset)], home))
        stored = mib(home)
        cached = statistics.median(
            measure([dabble, "sql", "SELECT 1", "-d", str(dataset)], home).seconds for _ in range(5)
        )
        if with_baseline:
            check_same_rows(dabble, dataset, home, reference)

    seconds = statistics.median(cost.seconds for cost in ours)
    baseline = "- | - | -"
    if theirs:
        slow = statistics.median(cost.seconds for cost in theirs)
        baseline = f"{slow:.1f} s | {max(cost.peak_mib for cost in theirs):,.0f} MiB | {slow / seconds:.1f}"
    return (
        f"| {dataset.name.removeprefix('query_')} | {seconds:.2f} s | {max(cost.peak_mib for cost in ours):,.0f} MiB "
        f"| {baseline} | {mib(dataset):,.0f} MiB | {stored:,.0f} MiB | {cached * 1000:.0f} ms |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dabble")
    parser.add_argument("folder", type=Path)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--scale", default="1")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-baseline", action="store_true", help="for scales that the baseline cannot hold in memory")
    args = parser.parse_intermixed_args()
    folder = args.folder / f"scale-{float(args.scale):g}"
    make = [sys.executable, str(HERE / "make_workloads.py"), str(folder), "--scale", args.scale, *args.workloads]
    subprocess.run(make, check=True, stdout=subprocess.DEVNULL)

    print("| workload | dabble | its peak | baseline | its peak | times faster | sources | stored | cached `sql` |")
    print("|---|" + "---:|" * 8)
    for name in args.workloads:
        print(compare(args.dabble, folder / f"query_{name}", args.rounds, not args.no_baseline), flush=True)


if __name__ == "__main__":
    main()
