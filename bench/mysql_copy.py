#!/usr/bin/env python3
"""Time a live MySQL beside connector-x, and its dump beside a Postgres dump of like rows that is written as INSERTs.

    scripts/test-servers -- python bench/mysql_copy.py target/release/dabble

It needs the clients of both systems, and the packages of requirements.txt. The sides are timed as in postgres_copy.py.
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import postgres_copy
from postgres_copy import compare, psql, with_connectorx, with_dabble

SERIES = "(WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {rows}) SELECT n FROM s) s"
ORDERS = f"""
CREATE TABLE {{name}} (id int PRIMARY KEY, customer varchar(40), total decimal(12, 2), placed datetime, paid bool,
    note text);
INSERT INTO {{name}} SELECT n, concat('C-', n % 90000), n % 1000000 / 100, '2015-01-01' + INTERVAL 5 * n MINUTE,
    n % 2 = 0, if(n % 11 > 0, insert(sha2(n, 256), 33, 0, ' '), NULL) FROM {SERIES};
"""
NUMBERS = f"""
CREATE TABLE {{name}} (id int PRIMARY KEY, big bigint, root double, wave double, day date);
INSERT INTO {{name}} SELECT n, n * 7919, sqrt(n), sin(n), '2000-01-01' + INTERVAL n % 9000 DAY FROM {SERIES};
"""
TABLE_NAMES = "SELECT cast(table_name AS char) FROM information_schema.tables WHERE table_schema = database()"


def run_client(program: str, server: str, *arguments: str, script: str = "") -> None:
    url = urlsplit(server)
    login = ["--no-defaults", f"--host={url.hostname}", f"--port={url.port}", f"--user={url.username}"]
    variables = os.environ | {"MYSQL_PWD": url.password or ""}
    subprocess.run([program, *login, *arguments], input=script, text=True, env=variables, check=True)


def dump_postgres(server: str, database: str, script: str, file: Path) -> None:
    url = f"{server.rsplit('/', 1)[0]}/{database}"
    psql(server, f"CREATE DATABASE {database}")
    try:
        psql(url, script)
        subprocess.run(["pg_dump", "--rows-per-insert=1000", f"--file={file}", url], check=True)
    finally:
        psql(server, f"DROP DATABASE {database}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dabble", type=Path, help="a release build")
    parser.add_argument("--mysql", default=os.environ.get("DABBLE_TEST_MYSQL"), help="root's URL, with no database")
    parser.add_argument("--postgres", default=os.environ.get("DABBLE_TEST_POSTGRES"), help="a superuser's URL")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    if not (arguments.mysql and arguments.postgres):
        parser.error("run this under scripts/test-servers, or give --mysql and --postgres")

    print("| workload | rows | live | connector-x | ratio | its dump | Postgres's dump | ratio |")
    print("|---|" + "---:|" * 7)
    for name, script in postgres_copy.workloads(ORDERS, NUMBERS, arguments.rows).items():
        database = f"bench_{name}_{os.getpid()}"
        url = f"{arguments.mysql}/{database}"
        setup = f"CREATE DATABASE {database}; USE {database}; SET cte_max_recursion_depth = {arguments.rows};"
        run_client("mysql", arguments.mysql, script=setup + script)
        try:
            with tempfile.TemporaryDirectory() as folder:
                dump, peer = Path(folder, "mysql.sql"), Path(folder, "postgres.sql")
                run_client("mysqldump", arguments.mysql, "--set-gtid-purged=OFF", f"--result-file={dump}", database)
                like = postgres_copy.workloads(postgres_copy.ORDERS, postgres_copy.NUMBERS, arguments.rows)[name]
                dump_postgres(arguments.postgres, database, like, peer)
                load = partial(with_dabble, arguments.dabble)
                live = [partial(load, f"{url}?ssl-mode=disabled"), partial(with_connectorx, url, TABLE_NAMES)]
                rows, seconds = compare(arguments.turns, [*live, partial(load, str(dump)), partial(load, str(peer))])
            pairs = (f"{ours:.2f} s | {other:.2f} s | {ours / other:.2f}" for ours, other in (seconds[:2], seconds[2:]))
            print(f"| {name} | {rows:,} | {' | '.join(pairs)} |", flush=True)
        finally:
            run_client("mysql", arguments.mysql, script=f"DROP DATABASE {database}")


if __name__ == "__main__":
    main()
