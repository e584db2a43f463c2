#!/usr/bin/env python3
"""Time dabble, DuckDB, Polars and chDB from a file that they have not seen to one answer.

    peers.py DABBLE FOLDER [FORMAT ...] [--scale 1.0] [--rounds 5] [--no-peers]

A peer either scans the file in place, or first keeps a copy for later questions, as dabble does. Every run is a
process of its own, and all must give the same answer. What a peer takes to be imported is not counted.
FOLDER keeps the generated files between runs. Install peers-requirements.txt first.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from timing import MIB, Cost, measure

QUESTION = "SELECT count(*), sum(qty), count(DISTINCT customer) FROM {}"
POLARS_QUESTION = "{}.select(polars.len(), polars.col('qty').sum().cast(int), polars.n_unique('customer')).collect()"

# No two rows are alike, so that nothing is gained from a larger file that repeats itself.
ORDERS = """
SELECT n AS id,
    'C-' || hash(n, 'customer') % 90000 AS customer,
    (hash(n, 'qty') % 50)::INTEGER AS qty,
    (hash(n, 'total') % 100000 / 100)::DECIMAL(9, 2) AS total,
    DATE '2020-01-01' + (hash(n, 'day') % 2000)::INTEGER AS day,
    concat_ws(' ', md5(n::VARCHAR), md5((n % 1000)::VARCHAR)) AS note
FROM range({rows}) numbers(n)
"""


def copy_with(options: str) -> Callable[[str, Path], None]:
    def write(orders: str, path: Path) -> None:
        import duckdb

        duckdb.sql(f"COPY ({orders}) TO '{path}' ({options})")

    return write


def write_report(orders: str, path: Path) -> None:
    """A title, semicolons and decimal commas, as a spreadsheet saves them in much of Europe."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as table, path.open("wb") as report:
        with_commas = f"SELECT * REPLACE (replace(total::VARCHAR, '.', ',') AS total) FROM ({orders})"
        copy_with("FORMAT csv, SEP ';', USE_TMP_FILE false")(with_commas, Path(table.name))
        report.write(b"Orders by customer\n\n")
        shutil.copyfileobj(table, report)


def write_workbook(orders: str, path: Path) -> None:
    import duckdb
    import xlsxwriter

    table = duckdb.sql(orders)
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, table.columns)
        for line, values in enumerate(table.fetchall(), 1):
            sheet.write_row(line, 0, values)


@dataclass
class Format:
    rows: int
    write: Callable[[str, Path], None]
    # How each peer reads it, if it can. The peers are told what dabble has to find out.
    polars: str
    duckdb: str | None = None
    chdb: str | None = None


FORMATS = {
    "csv": Format(
        3_000_000,
        copy_with("FORMAT csv"),
        polars="scan_csv('{}', try_parse_dates=True)",
        duckdb="read_csv('{}')",
        chdb="file('{}', CSVWithNames)",
    ),
    "messy.csv": Format(
        3_000_000,
        write_report,
        polars="scan_csv('{}', try_parse_dates=True, skip_lines=2, separator=';', decimal_comma=True)",
        duckdb="read_csv('{}', skip = 2, sep = ';', decimal_separator = ',')",
    ),
    "jsonl": Format(
        2_000_000,
        copy_with("FORMAT json"),
        polars="scan_ndjson('{}')",
        duckdb="read_json('{}')",
        chdb="file('{}', JSONEachRow)",
    ),
    "xlsx": Format(200_000, write_workbook, polars="read_excel('{}').lazy()"),
    "parquet": Format(
        10_000_000,
        copy_with("FORMAT parquet"),
        polars="scan_parquet('{}')",
        duckdb="read_parquet('{}')",
        chdb="file('{}', Parquet)",
    ),
}


@dataclass(frozen=True)
class Peer:
    module: str
    keeps_copy: bool
    # Python that prints the answer as a JSON array.
    program: str


def peers(kind: Format, file: Path, scratch: Path) -> list[Peer]:
    def polars_answer(frame: str) -> str:
        return f"print(list({POLARS_QUESTION.format(frame)}.row(0)))"

    def duckdb_answer(table: str) -> str:
        return f"print(list(db.sql({QUESTION.format(table)!r}).fetchall()[0]))"

    frame = f"polars.{kind.polars.format(file)}"
    copy = scratch / "copy"
    from_copy = polars_answer(f"polars.scan_parquet('{copy}')")
    found = [
        Peer("polars", False, polars_answer(frame)),
        Peer("polars", True, f"{frame}.sink_parquet('{copy}'); {from_copy}"),
    ]
    if kind.duckdb:
        table = kind.duckdb.format(file)
        keep = f"db = duckdb.connect('{copy}'); db.sql({f'CREATE TABLE t AS FROM {table}'!r})"
        found.append(Peer("duckdb", False, f"db = duckdb.connect(); {duckdb_answer(table)}"))
        found.append(Peer("duckdb", True, f"{keep}; {duckdb_answer('t')}; db.close()"))
    if kind.chdb:
        question = QUESTION.format(kind.chdb.format(file))
        found.append(Peer("chdb", False, f"print(chdb.query({question!r}, 'JSONCompactEachRow'))"))
    return found


def generate(name: str, rows: int, file: Path) -> None:
    partial = file.with_name(f"partial.{name}")
    FORMATS[name].write(ORDERS.format(rows=rows), partial)
    partial.rename(file)


def from_nothing(command: list[str], scratch: Path) -> Cost:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    return measure(command, scratch)


def import_seconds(module: str, scratch: Path) -> float:
    return min(from_nothing([sys.executable, "-c", f"import {module}"], scratch).seconds for _ in range(3))


def compare(dabble: str, file: Path, others: list[Peer], scratch: Path, rounds: int) -> str:
    """The cells of one row of the report."""
    ask = [dabble, "sql", "-d", f"t={file}", "--format", "json", QUESTION.format("t")]
    imports = {module: import_seconds(module, scratch) for module in {peer.module for peer in others}}
    first: list[Cost] = []
    later: list[float] = []
    theirs: dict[Peer, list[float]] = defaultdict(list)
    for _ in range(rounds):
        first.append(from_nothing(ask, scratch))
        later.append(measure(ask, scratch).seconds)
        answer = list(json.loads(first[-1].output)[0].values())
        for peer in others:
            run = from_nothing([sys.executable, "-c", f"import {peer.module}; {peer.program}"], scratch)
            if [int(number) for number in json.loads(run.output.strip().splitlines()[-1])] != answer:
                sys.exit(f"on {file.name}, dabble says {answer} and {peer.module} says {run.output}")
            theirs[peer].append(run.seconds - imports[peer.module])

    ours = median(run.seconds for run in first)

    def fastest(keeps_copy: bool) -> str:
        times = [(median(theirs[peer]), peer.module) for peer in others if peer.keeps_copy == keeps_copy]
        if not times:
            return "- | -"
        seconds, module = min(times)
        return f"{seconds:.2f} s, {module} | {ours / seconds:.2f}"

    peak = max(run.peak_mib for run in first)
    return f"{ours:.2f} s | {fastest(True)} | {fastest(False)} | {median(later):.2f} s | {peak:,.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dabble", help="a release build")
    parser.add_argument("folder", type=Path)
    parser.add_argument("formats", nargs="*", default=list(FORMATS), help=", ".join(FORMATS))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.formats if name not in FORMATS]:
        parser.error(f"there is no format {unknown[0]}")
    folder = (args.folder / f"scale-{args.scale:g}").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / "scratch"

    print("| file | dabble | fastest copy | ratio | fastest scan | ratio | dabble again | its peak |")
    print("|---|" + "---:|" * 7)
    for name in args.formats:
        kind, file = FORMATS[name], folder / f"orders.{name}"
        rows = round(kind.rows * args.scale)
        if name == "xlsx":
            # All that a sheet holds, less its header.
            rows = min(rows, (1 << 20) - 1)
        if not file.exists():
            # Not in this process: a child's peak memory starts from that of its parent.
            with ProcessPoolExecutor(1) as elsewhere:
                elsewhere.submit(generate, name, rows, file).result()
        others = [] if args.no_peers else peers(kind, file, scratch)
        cells = compare(args.dabble, file, others, scratch, args.rounds)
        print(f"| `{name}`: {rows:,} rows, {file.stat().st_size / MIB:,.0f} MiB | {cells} |", flush=True)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
