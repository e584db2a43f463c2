"""Has a released dabble write a DABBLE_HOME and print its JSON, so that tests can hold later ones to both.

Usage: make.py DABBLE FOLDER

FOLDER is named after the release's commit. It gets `home`, the `data` that was loaded, and `commands.jsonl`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

# Stands for the folder that the release ran in, so that no path of a real machine is kept.
PLACE = "/example"
# Fields that may hold another value of the same type: wording, ties, times, sizes, places and names of runs.
FREE_FIELDS = {
    *("answer", "reading", "hint", "text", "why", "detail", "reason", "warnings", "notes", "partial_because", "svg"),
    *("direction", "evidence", "units", "title", "sql", "frequent"),
    *("millis", "seconds", "search_ms", "at", "started", "last_used", "bytes", "commit", "version"),
    *("run", "id", "path", "folder", "submission", "traces", "sources", "origin"),
}
LABEL_ROWS = {"sql": "SELECT 'late again' AS text", "instruction": "The mood.", "columns": [{"name": "mood"}]}

CONFIG = """version = 1
llm = "builtin"

[limits]
steps = 30
cache_mb = 100

[model]
timeout_seconds = 60
retries = 0
context_tokens = 16000
text_tools = false

[connections]
targets = "../data/targets.csv"
"""
VALIDATOR = 'def validate(answer: str) -> tuple[bool, str]:\n    return "120" in answer, "looked for 120"\n'


def tool(name: str, session: str = "new", /, **arguments: object) -> list[str]:
    return ["tool", name, json.dumps(arguments), "-d", "shop", "--session", session, "--json"]


STORING = [
    ["load", "data/orders.csv", "data/customers.csv", "--name", "shop"],
    ["datasets", "note", "shop", "Amounts are in euros."],
    tool("run_sql", "kept", sql="FROM orders WHERE amount > 100", save_as="large"),
    tool("train_model", "kept", table="orders", target="status", name="in_session"),
    tool("train_model", "kept", table="orders", target="amount", name="saved", save=True),
    ["ask", "What is the total amount by status?", "-d", "shop"],
    ["ask", "Plot the total amount by status", "-d", "shop"],
    ["bench", "dab", "--dab-root", "data/dab", "--dataset", "yelp"],
    ["datasets", "prune"],
]
# These come first, and read what was stored.
OPENING = [
    ["datasets", "--json"],
    ["inspect", "-d", "shop", "--json"],
    ["sql", "FROM orders JOIN customers USING (customer_id) ORDER BY order_id LIMIT 3", "-d", "shop", "--format=json"],
    ["tool", "run_sql", '{"sql": "SELECT count(*), sum(amount) FROM large"}', "--session", "kept", "--json"],
    tool("predict", "kept", model="in_session", table="large", save_as="predicted"),
    tool("explain_model", model="saved", row=1),
    ["runs", "--json"],
    ["runs", "show", "last", "--json"],
    ["runs", "replay", "last", "--json"],
    ["bench", "board", "--json"],
]
OTHERS = [
    ["load", "data/targets.csv", "--json"],
    ["ask", "How many orders are there?", "-d", "shop", "--json"],
    ["ask", "Why is the sky blue?", "-d", "shop", "--json", "--llm", "openai:scripted"],
    ["ask", "How many?", "-d", "data/absent.csv", "--json"],
    ["sql", "SELECT 1.50 AS d, 0.5::DOUBLE AS f, DATE '2024-02-29' AS t, [1] AS l, {a: NULL} AS s", "-d", "shop"]
    + ["--format=json"],
    tool("inspect_data", table="customers"),
    tool("run_sql", sql="SELECT status, count(*) AS n FROM orders GROUP BY ALL ORDER BY 1", save_as="counts"),
    tool("find_relevant_tables", question="orders of customers"),
    tool("find_joins"),
    tool("search_values", text="zurich"),
    tool("train_model", table="orders", target="status", name="fresh"),
    tool("explain_model", model="fresh"),
    tool("plot", sql="FROM counts", kind="bar", x="status", y="n"),
    [*tool("text_to_sql", question="How many orders?"), "--llm", "openai:scripted"],
    [*tool("label_rows", **LABEL_ROWS, save_as="moods"), "--llm", "openai:scripted"],
    tool("connect_datalake", source="targets"),
    ["bench", "dab", "--dab-root", "data/dab", "--dataset", "yelp", "--json"],
    ["bench", "score", "--dab-root", "data/dab", "data/answers.json", "--json"],
    ["bench", "pkdd", "-d", "pkdd", "--query", "1", "--llm", "stub", "--json"],
    ["doctor", "--json"],
]


class Model(BaseHTTPRequestHandler):
    """Labels a row, declines a question about the sky, or else writes a query. `cli/release.rs` has its twin."""

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
        if asked.startswith("{"):
            text = json.dumps({"_key": json.loads(asked)["_key"], "mood": "bad"})
        else:
            text = "Cannot answer: there is no sky." if "sky" in asked else "SELECT 120 AS n"
        self.send_response(200)
        self.end_headers()
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def write_data(folder: Path) -> None:
    orders = ["order_id,customer_id,placed,amount,items,status"]
    for n in range(1, 121):
        items = 1 + n * 7 % 9
        status = "paid" if items < 7 else "refunded"
        orders.append(f"{n},{1 + n % 3},2024-{1 + n % 12:02}-{1 + n % 28:02},{items * 20 + n % 5}.50,{items},{status}")
    files = {
        "orders.csv": "\n".join(orders) + "\n",
        "customers.csv": "customer_id,name,city\n1,Ada,Zürich\n2,Bo,東京\n3,Cy,\n",
        "targets.csv": "year,target\n2024,9000\n",
        "answers.json": json.dumps([{"dataset": "yelp", "query": "1", "run": "0", "answer": "120"}]),
        "dab/query_yelp/db_config.yaml": "db_clients:\n  shop: {db_type: postgres, sql_file: shop.sql}\n",
        "dab/query_yelp/shop.sql": "CREATE TABLE visits (n integer);\nINSERT INTO visits VALUES (120);\n",
        "dab/query_yelp/db_description.txt": "A shop.\n",
        "dab/query_yelp/query1/query.json": '"What is the total n?"\n',
        "dab/query_yelp/query1/validate.py": VALIDATOR,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def pinned(value: Any, is_free: bool = False) -> Any:
    """`value`, with `<string>` or `<number>` for what a later release may change. So is any fraction it computes."""
    if isinstance(value, dict):
        return {name: pinned(field, is_free or name in FREE_FIELDS) for name, field in value.items()}
    if isinstance(value, list):
        return "<array>" if is_free else [pinned(item) for item in value]
    if isinstance(value, str) and is_free:
        return "<string>"
    if type(value) is int and is_free or type(value) is float and len(repr(value)) > len("99999.99"):
        return "<number>"
    return value


def main(dabble: str, folder: str) -> None:
    model = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as work:
        home, out = Path(work, "home"), Path(folder)
        variables = {name: text for name, text in os.environ.items() if name.endswith("PATH")}
        variables |= {"HOME": work, "DABBLE_HOME": str(home), "DABBLE_OFFLINE": "1"}
        variables |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1"}

        def run(arguments: list[str]) -> subprocess.CompletedProcess[str]:
            command = [os.path.abspath(dabble), *arguments]
            return subprocess.run(command, cwd=work, env=variables, capture_output=True, text=True, check=False)

        write_data(Path(work, "data"))
        home.mkdir()
        (home / "config.toml").write_text(CONFIG)
        for arguments in STORING:
            ran = run(arguments)
            assert ran.returncode == 0, ran
        shutil.copytree(Path(work, "data"), out / "data")
        shutil.copytree(home, out / "home", ignore=shutil.ignore_patterns("tmp"))
        for file in filter(Path.is_file, out.rglob("*")):
            if work.encode() in file.read_bytes():
                file.write_text(file.read_text().replace(work, PLACE))

        lines = []
        for arguments in OPENING + OTHERS:
            ran = run(arguments)
            assert ran.stdout, ran
            case = {"arguments": arguments, "status": ran.returncode, "prints": pinned(json.loads(ran.stdout))}
            lines.append(json.dumps(case, ensure_ascii=False))
        (out / "commands.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
