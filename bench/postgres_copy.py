#!/usr/bin/env python3
"""Copy one Postgres database with dabble, DuckDB's own scanner and connector-x, in turn, and compare the times.

    scripts/test-servers -- python bench/postgres_copy.py target/release/dabble

It needs `psql`, and the packages of requirements.txt. dabble is timed as a whole process, and the scanner from ATTACH
until its file is closed. connector-x only fills Arrow tables in memory, from one range of ids for each core.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import connectorx
import duckdb
from timing import measure

ORDERS = """
CREATE TABLE {name} AS SELECT n AS id, ('C-' || n % 90000)::varchar(40) AS customer,
    (n % 1000000 / 100.0)::numeric(12, 2) AS total, timestamp '2015-01-01' + n * interval '5 minutes' AS placed,
    n % 2 = 0 AS paid, CASE WHEN n % 11 > 0 THEN md5(n::text) || ' ' || md5((-n)::text) END AS note
FROM generate_series(1, {rows}) n;
"""
NUMBERS = """
CREATE TABLE {name} AS SELECT n AS id, n::int8 * 7919 AS big, sqrt(n::float8) AS root, sin(n) AS wave,
    date '2000-01-01' + n % 9000 AS day FROM generate_series(1, {rows}) n;
"""
TABLE_NAMES = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'"


def workloads(orders: str, numbers: str, rows: int) -> dict[str, str]:
    return {
        "orders": orders.format(name="orders", rows=rows),
        "numbers": numbers.format(name="numbers", rows=rows),
        "small_tables": "".join(orders.format(name=f"t{n}", rows=max(1, rows // 1000)) for n in range(200)),
    }


def psql(url: str, script: str) -> None:
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", url], input=script, text=True, check=True)


def with_dabble(binary: Path, url: str, folder: Path) -> tuple[float, int]:
    run = measure([str(binary), "load", url, "--json"], folder)
    return run.seconds, sum(table["rows"] for table in json.loads(run.output)["tables"])


def with_scanner(url: str, folder: Path) -> tuple[float, int]:
    package = importlib.util.find_spec("duckdb_extension_postgres_scanner")
    if not package or not package.origin:
        sys.exit("install duckdb-extension-postgres-scanner")
    rows = 0
    with duckdb.connect(str(folder / "copy.duckdb")) as db:
        db.load_extension(str(next(Path(package.origin).parent.rglob("*.duckdb_extension"))))
        started = time.perf_counter()
        db.execute(f"ATTACH '{url}' AS server (TYPE postgres, READ_ONLY, SCHEMA 'public'); BEGIN")
        for (table,) in db.execute("SELECT table_name FROM duckdb_tables() WHERE database_name = 'server'").fetchall():
            rows += db.execute(f"CREATE TABLE {table} AS FROM server.{table}").fetchall()[0][0]
        db.commit()
    return time.perf_counter() - started, rows


def with_connectorx(url: str, listing: str, _folder: Path) -> tuple[float, int]:
    """In ranges or whole, whichever is faster."""
    tables = connectorx.read_sql(url, listing, return_type="arrow")[0].to_pylist()

    def copy(**ranges: object) -> tuple[float, int]:
        started = time.perf_counter()
        copies = [connectorx.read_sql(url, f"SELECT * FROM {table}", return_type="arrow", **ranges) for table in tables]
        return time.perf_counter() - started, sum(map(len, copies))

    return min(copy(), copy(partition_on="id", partition_num=os.cpu_count()))


def compare(turns: int, sides: list[Callable[[Path], tuple[float, int]]]) -> tuple[int, list[float]]:
    """The rows, and the median seconds of each side. A side is given an empty folder."""
    runs = []
    for _ in range(turns):
        with tempfile.TemporaryDirectory() as folder:
            runs.append([side(Path(tempfile.mkdtemp(dir=folder))) for side in sides])
    counts = {rows for turn in runs for _, rows in turn}
    if len(counts) != 1:
        sys.exit(f"the copies differ in their rows: {counts}")
    return counts.pop(), [statistics.median(seconds for seconds, _ in side) for side in zip(*runs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dabble", type=Path, help="a release build")
    parser.add_argument("--server", default=os.environ.get("DABBLE_TEST_POSTGRES"), help="a superuser's URL")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    if not arguments.server:
        parser.error("run this under scripts/test-servers, or give --server")

    print("| workload | rows | dabble | DuckDB's scanner | ratio | connector-x | ratio |")
    print("|---|" + "---:|" * 6)
    for name, script in workloads(ORDERS, NUMBERS, arguments.rows).items():
        database = f"bench_{name}_{os.getpid()}"
        url = f"{arguments.server.rsplit('/', 1)[0]}/{database}?sslmode=disable"
        psql(arguments.server, f"CREATE DATABASE {database}")
        try:
            psql(url, f"{script} VACUUM ANALYZE;")
            sides = [partial(with_dabble, arguments.dabble, url), partial(with_scanner, url)]
            rows, (ours, *theirs) = compare(arguments.turns, [*sides, partial(with_connectorx, url, TABLE_NAMES)])
            peers = " | ".join(f"{seconds:.2f} s | {ours / seconds:.2f}" for seconds in theirs)
            print(f"| {name} | {rows:,} | {ours:.2f} s | {peers} |", flush=True)
        finally:
            psql(arguments.server, f"DROP DATABASE {database} WITH (FORCE)")


if __name__ == "__main__":
    main()
